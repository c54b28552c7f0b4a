//! Derives one set of Spark properties that addresses all of an application's problems.
//!
//! An executor is *affected* if a [`Problem`] names it, or if its own log has a finding above `info`. The heap is the
//! largest that any affected executor needs. JVM options come from one executor, because those of two can conflict.

use std::collections::BTreeMap;

use super::diagnosis::{Problem, compute_heap_for_usage, get_current_heap, round_heap};
use super::join::{ApplicationJoin, JoinedExecutor};
use crate::analysis::options::format_option_size;
use crate::analysis::schema::{OptionChanges, Severity, SizingVerdict};
use crate::event::{Nanos, SECOND};
use crate::spark::{ClusterManager, SparkProperties, WithheldOptions};

pub const MEMORY_KEY: &str = "spark.executor.memory";
/// The heap in local mode, where the driver runs the tasks.
pub const DRIVER_MEMORY_KEY: &str = "spark.driver.memory";
pub const OVERHEAD_KEY: &str = "spark.executor.memoryOverhead";
pub const CORES_KEY: &str = "spark.executor.cores";
pub const PARTITIONS_KEY: &str = "spark.sql.shuffle.partitions";
pub const TIMEOUT_KEY: &str = "spark.network.timeout";
pub const EXTRA_OPTIONS_KEY: &str = "spark.executor.extraJavaOptions";
pub const DEFAULT_OPTIONS_KEY: &str = "spark.executor.defaultJavaOptions";

/// The largest heap with compressed object pointers. A slightly larger one holds fewer objects.
const MAX_COMPRESSED_OOPS_HEAP_BYTES: u64 = 31 << 30;
/// Below this usage after collections, relative to the heap, pauses are not caused by a lack of heap.
const MIN_HEAP_PRESSURE_RATIO: f64 = 0.3;
const DEFAULT_NETWORK_TIMEOUT_SECONDS: u64 = 120;
/// The findings of a JVM whose pauses are long because of its host.
const HOST_FINDING_IDS: [&str; 2] = ["cpu_starvation", "swapping"];
/// The JVM options that `spark.executor.memory` replaces. Spark refuses `-Xmx`.
const HEAP_SIZE_PREFIXES: [&str; 5] = ["-Xmx", "-Xms", "-XX:MaxHeapSize", "-XX:MaxRAM", "-XX:InitialRAM"];
/// The JVM options whose values may not fit into a smaller heap.
const MIN_HEAP_PREFIXES: [&str; 4] = ["-Xms", "-Xmn", "-XX:InitialHeapSize", "-XX:NewSize"];

/// The recommended changes.
#[derive(Debug, Default)]
pub struct Settings {
    /// By property name.
    pub values: BTreeMap<&'static str, String>,
    /// The changes that the user must make in `spark.executor.extraJavaOptions`, because its value cannot be printed.
    pub manual_options: OptionChanges,
}

/// Returns the settings for `problems`. They are empty for a healthy application that is not oversized.
pub fn recommend_settings(join: &ApplicationJoin<'_>, problems: &[Problem]) -> Settings {
    let mut settings = Settings::default();
    let affected = list_affected_executors(join, problems);
    let mut options = select_option_changes(&affected);
    let mut heap_bytes = get_current_heap(join);
    let memory_key = if join.application.is_local() { DRIVER_MEMORY_KEY } else { MEMORY_KEY };

    if let [Problem::Oversized { sufficient_bytes, .. }] = *problems {
        heap_bytes = Some(sufficient_bytes);
        settings.values.insert(memory_key, format_option_size(sufficient_bytes));
        options.remove.extend(MIN_HEAP_PREFIXES.map(str::to_owned));
    } else if let Some(current_bytes) = heap_bytes
        && let Some(required_bytes) = compute_required_heap(join, problems, &affected, current_bytes)
    {
        let new_bytes = settings.divide_heap_and_cores(join, current_bytes, required_bytes);
        if new_bytes != current_bytes {
            settings.values.insert(memory_key, format_option_size(new_bytes));
        }
        heap_bytes = Some(new_bytes);
        // The size was chosen for the old heap.
        options.add.retain(|option| !option.starts_with("-Xmn"));
    }
    settings.recommend_timeout(join, problems);
    if let Some(properties) = join.application.properties.as_ref().filter(|_| !join.application.is_local()) {
        settings.recommend_overhead(properties, problems, heap_bytes.unwrap_or(0));
        settings.recommend_partitions(join, properties, problems);
        // A heap that starts small collects often until it has grown. Spark's image for Kubernetes sets `-Xms` itself.
        let needs_initial_size = properties.cluster_manager != ClusterManager::Kubernetes
            && affected
                .iter()
                .filter_map(|joined| joined.log)
                .any(|log| log.jvm.sizing.verdict == SizingVerdict::Grow);
        if let Some(bytes) = heap_bytes.filter(|_| needs_initial_size) {
            options.add.insert(0, format!("-Xms{}", format_option_size(bytes)));
            options.remove.push("-Xms".to_owned());
        }
        if properties.extra_java_options.withheld == WithheldOptions::Unknown
            && is_removal_required(problems, &options)
        {
            settings.manual_options = options;
        } else {
            settings.recommend_java_options(properties, options);
        }
    } else {
        settings.manual_options.add = options.add;
    }
    settings
}

/// Whether an executor would fail to start if it kept an option that `changes` removes: a second collector, or an
/// initial size above the smaller heap.
fn is_removal_required(problems: &[Problem], changes: &OptionChanges) -> bool {
    matches!(problems, [Problem::Oversized { .. }])
        || changes.remove.iter().any(|prefix| prefix.starts_with("-XX:+Use"))
}

/// Returns the executors that one of `problems` names, or whose log has a finding above `info`. Omits those with a
/// custom resource profile, which the properties do not size.
fn list_affected_executors<'a>(
    join: &'a ApplicationJoin<'a>,
    problems: &[Problem],
) -> Vec<&'a JoinedExecutor<'a>> {
    let mut is_named = vec![false; join.executors.len()];
    for index in problems.iter().filter_map(Problem::get_executor_index) {
        is_named[index] = true;
    }
    let mut affected = Vec::new();
    for (joined, is_named) in join.executors.iter().zip(is_named) {
        let has_finding = joined.log.is_some_and(|log| log.jvm.get_max_severity() > Some(Severity::Info));
        if (is_named || has_finding) && !joined.executor.has_custom_profile {
            affected.push(joined);
        }
    }
    affected
}

/// Returns the option changes of the most paused of the `affected` executors, without those that size or dump the heap.
fn select_option_changes(affected: &[&JoinedExecutor<'_>]) -> OptionChanges {
    let logs = affected.iter().filter_map(|joined| joined.log);
    let mut options = logs.max_by_key(|log| log.run.pause_time).map_or_default(|log| log.jvm.options.clone());
    // A cache that fills resembles a leak, and a heap dump from each executor can fill the workers' disks.
    options.add.retain(|option| !is_heap_size_option(option) && option != "-XX:+HeapDumpOnOutOfMemoryError");
    options.remove.retain(|prefix| !is_heap_size_option(prefix));
    options
}

fn is_heap_size_option(option: &str) -> bool {
    HEAP_SIZE_PREFIXES.iter().any(|prefix| option.starts_with(prefix))
}

/// Returns the largest heap that the log of an `affected` executor recommends or that one of `problems` needs, rounded
/// up. A problem that the heap's size causes at least doubles it. Returns `None` if no executor needs more than
/// `current_bytes`.
fn compute_required_heap(
    join: &ApplicationJoin<'_>,
    problems: &[Problem],
    affected: &[&JoinedExecutor<'_>],
    current_bytes: u64,
) -> Option<u64> {
    let logs = affected.iter().filter_map(|joined| joined.log);
    let sizings = logs.map(|log| &log.jvm.sizing).filter(|sizing| sizing.verdict == SizingVerdict::Grow);
    let mut required_bytes = sizings.filter_map(|sizing| sizing.heap_bytes).max();
    for problem in problems {
        let Some(joined) = problem.get_executor_index().map(|index| &join.executors[index]) else { continue };
        if !joined.executor.has_custom_profile && is_caused_by_heap_size(problem, joined, current_bytes) {
            let used_bytes =
                joined.log.and_then(|log| log.jvm.sizing.peak_live_bytes.or(log.run.peak_after_gc_bytes));
            let bytes = compute_heap_for_usage(used_bytes.unwrap_or(0)).max(current_bytes.saturating_mul(2));
            required_bytes = required_bytes.max(Some(bytes));
        }
    }
    required_bytes.filter(|&bytes| bytes > current_bytes).map(round_heap)
}

/// Whether a heap of more than `heap_bytes` would relieve `problem`, which `joined` shows.
fn is_caused_by_heap_size(problem: &Problem, joined: &JoinedExecutor<'_>, heap_bytes: u64) -> bool {
    let Some(log) = joined.log else { return matches!(problem, Problem::OutOfHeap { .. }) };
    let is_explicit = log.run.explicit_pause_time > log.run.pause_time / 2;
    let is_host_overloaded = log.jvm.findings.iter().any(|finding| HOST_FINDING_IDS.contains(&finding.id));
    let has_other_cause =
        is_explicit || (is_host_overloaded && log.jvm.sizing.verdict != SizingVerdict::Grow);
    let used_ratio = log.run.peak_after_gc_bytes.unwrap_or(0) as f64 / heap_bytes as f64;
    let has_heap_pressure = used_ratio >= MIN_HEAP_PRESSURE_RATIO;
    match problem {
        Problem::OutOfHeap { .. } => true,
        Problem::LostInPause { .. } => has_heap_pressure && !has_other_cause,
        // If the log suggests no other remedy, a larger young generation at least makes collections rarer.
        Problem::Straggler { .. } | Problem::GcBoundStage { .. } => {
            !has_other_cause
                && (has_heap_pressure || log.jvm.options.add.iter().all(|option| is_heap_size_option(option)))
        }
        Problem::ContainerKilled { .. } | Problem::Oversized { .. } => false,
    }
}

impl Settings {
    /// Returns the heap that gives each task its share of `required_bytes`. Beyond the limit of compressed pointers,
    /// recommends fewer cores in place of a larger heap.
    fn divide_heap_and_cores(
        &mut self,
        join: &ApplicationJoin<'_>,
        current_bytes: u64,
        required_bytes: u64,
    ) -> u64 {
        let max_bytes = current_bytes.max(MAX_COMPRESSED_OOPS_HEAP_BYTES);
        let cores_per_task =
            join.application.properties.as_ref().map_or(1, |properties| properties.cores_per_task);
        let core_counts = join.application.executors.iter().filter_map(|executor| executor.core_count);
        let task_slot_count = u64::from(core_counts.max().unwrap_or(1) / cores_per_task);
        if required_bytes <= max_bytes || task_slot_count <= 1 || join.application.is_local() {
            return required_bytes;
        }
        let bytes_per_task = required_bytes / task_slot_count;
        let new_slot_count = (max_bytes / bytes_per_task).clamp(1, task_slot_count - 1);
        self.values.insert(CORES_KEY, (new_slot_count * u64::from(cores_per_task)).to_string());
        max_bytes.max(bytes_per_task)
    }

    /// Doubles the overhead after a container was killed. Otherwise raises only an explicit overhead that is less than
    /// Spark's default for a changed heap of `heap_bytes`. Sets nothing if the cluster manager has no containers.
    fn recommend_overhead(&mut self, properties: &SparkProperties, problems: &[Problem], heap_bytes: u64) {
        let default_bytes = properties.compute_default_overhead(heap_bytes);
        let explicit_bytes = properties.explicit_overhead_bytes;
        let overhead_bytes =
            if problems.iter().any(|problem| matches!(problem, Problem::ContainerKilled { .. })) {
                explicit_bytes.unwrap_or(default_bytes).saturating_mul(2).max(default_bytes)
            } else if self.values.contains_key(MEMORY_KEY)
                && explicit_bytes.is_some_and(|bytes| bytes < default_bytes)
            {
                default_bytes
            } else {
                return;
            };
        if properties.cluster_manager != ClusterManager::Other {
            self.values.insert(OVERHEAD_KEY, format_option_size(overhead_bytes));
        }
    }

    /// Doubles the partitions if a stage that they size is GC-bound or ran out of heap. That does not help a straggler,
    /// whose key stays in one partition, or a stage whose partitions adaptive execution has coalesced.
    fn recommend_partitions(
        &mut self,
        join: &ApplicationJoin<'_>,
        properties: &SparkProperties,
        problems: &[Problem],
    ) {
        let Some(partition_count) = properties.shuffle_partition_count else { return };
        let mut tasks = problems.iter().filter_map(|problem| match *problem {
            Problem::GcBoundStage { task } => Some(task.task),
            Problem::OutOfHeap { executor_index } => join.executors[executor_index].failed_task,
            _ => None,
        });
        let has_large_partitions = tasks.any(|task| {
            let stage = &join.application.stages[task.stage_index];
            stage.reads_sql_shuffle && stage.partition_count == partition_count
        });
        if has_large_partitions {
            self.values.insert(PARTITIONS_KEY, partition_count.saturating_mul(2).to_string());
        }
    }

    /// Sets the timeout to twice the longest silence or pause of an executor that was lost in a pause. Rounds it up to
    /// whole minutes, and to at least Spark's default.
    fn recommend_timeout(&mut self, join: &ApplicationJoin<'_>, problems: &[Problem]) {
        let get_duration = |problem: &Problem| -> Option<Nanos> {
            let Problem::LostInPause { executor_index, silence } = *problem else { return None };
            Some(silence.max(join.executors[executor_index].log?.run.longest_pause))
        };
        if let Some(duration) = problems.iter().filter_map(get_duration).max() {
            let seconds =
                (2 * duration.div_ceil(SECOND)).next_multiple_of(60).max(DEFAULT_NETWORK_TIMEOUT_SECONDS);
            self.values.insert(TIMEOUT_KEY, format!("{seconds}s"));
        }
    }

    /// Applies `changes` to the user's extra options. If those cannot be printed, a new value would drop some of them,
    /// so the additions go into the default options, which Spark combines with the extra ones. If neither property can
    /// express the changes, stores them in `manual_options`.
    fn recommend_java_options(&mut self, properties: &SparkProperties, mut changes: OptionChanges) {
        let extra_options = &properties.extra_java_options;
        let default_options = &properties.default_java_options;
        let is_already_set = |option: &&String| extra_options.printable.contains(option);
        let unchanged_options: Vec<String> = changes.add.iter().filter(is_already_set).cloned().collect();
        changes.add.retain(|option| !unchanged_options.contains(option));
        let is_removed = |option: &&String| {
            changes.remove.iter().any(|prefix| option.starts_with(prefix))
                && !unchanged_options.contains(option)
        };
        let removed_options: Vec<String> =
            extra_options.printable.iter().filter(is_removed).cloned().collect();
        if changes.add.is_empty() && removed_options.is_empty() {
            return;
        }
        // The logged extra options begin with the default ones, which a new value must not repeat and cannot remove.
        let is_default = |option: &&String| default_options.printable.contains(option);
        if extra_options.withheld == WithheldOptions::Absent
            && !removed_options.iter().any(|option| is_default(&option))
        {
            let kept_options =
                extra_options.printable.iter().filter(|option| !is_removed(option) && !is_default(option));
            let options: Vec<String> = kept_options.chain(&changes.add).cloned().collect();
            self.values.insert(EXTRA_OPTIONS_KEY, options.join(" "));
        } else if removed_options.is_empty() && default_options.withheld == WithheldOptions::Absent {
            self.values.insert(
                DEFAULT_OPTIONS_KEY,
                [&default_options.printable[..], &changes.add].concat().join(" "),
            );
        } else {
            self.manual_options = OptionChanges { add: changes.add, remove: removed_options };
        }
    }
}
