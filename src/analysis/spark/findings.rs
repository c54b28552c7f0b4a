//! Describes each [`Problem`] as a finding, with its evidence and the recommended settings that address it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::diagnosis::{MeanTask, Problem, get_current_heap};
use super::join::{ApplicationJoin, JoinedExecutor, PausedTask};
use super::schema::SparkFinding;
use super::settings::{
    CORES_KEY, DEFAULT_OPTIONS_KEY, DRIVER_MEMORY_KEY, EXTRA_OPTIONS_KEY, MEMORY_KEY, OVERHEAD_KEY,
    PARTITIONS_KEY, Settings, TIMEOUT_KEY,
};
use crate::analysis::formatting::{format_count, format_percentage, format_rounded_duration, format_size};
use crate::analysis::schema::{Finding, FindingValue, Seconds, Severity, SummaryTimestamp};
use crate::event::{ExitReason, Nanos, Time};
use crate::sorting::CompactSort;
use crate::spark::{OutOfMemoryKind, RemovalCause, SparkTask, Stage};

const OUT_OF_HEAP_ID: &str = "executor_out_of_heap";
const LOST_IN_PAUSE_ID: &str = "executor_lost_in_pause";
const CONTAINER_KILLED_ID: &str = "executor_container_killed";
const STRAGGLER_ID: &str = "gc_straggler";
const GC_BOUND_STAGE_ID: &str = "gc_bound_stage";
const OVERSIZED_ID: &str = "oversized_executors";
/// The id of each finding about a Spark application.
pub const SPARK_FINDING_IDS: [&str; 6] =
    [OUT_OF_HEAP_ID, LOST_IN_PAUSE_ID, CONTAINER_KILLED_ID, STRAGGLER_ID, GC_BOUND_STAGE_ID, OVERSIZED_ID];

/// The limit on findings with one id. The most severe and costly ones are kept.
const MAX_FINDINGS_PER_ID: usize = 5;
/// From this share of its task time in pauses, a GC-bound stage is critical.
const CRITICAL_PAUSED_RATIO: f64 = 0.5;
/// The properties that give each task more heap.
const HEAP_KEYS: [&str; 4] = [MEMORY_KEY, DRIVER_MEMORY_KEY, CORES_KEY, PARTITIONS_KEY];

/// Returns the findings for `problems`, in descending order of severity and then of cost. A lost executor precedes the
/// stages that it slowed. Keeps [`MAX_FINDINGS_PER_ID`] for each id, the last of which says how many were omitted.
pub fn describe_problems(
    join: &ApplicationJoin<'_>,
    problems: &[Problem],
    settings: &Settings,
) -> Vec<SparkFinding> {
    let writer = FindingWriter { join, settings };
    let mut findings: Vec<SparkFinding> =
        problems.iter().map(|problem| writer.describe_problem(problem)).collect();
    findings.sort_compactly_by_key(|SparkFinding { finding, .. }| {
        Reverse((finding.severity, finding.id.starts_with("executor_"), finding.cost_seconds))
    });
    for id in SPARK_FINDING_IDS {
        let total_count = findings.iter().filter(|finding| finding.finding.id == id).count();
        let mut rank = 0;
        findings.retain_mut(|SparkFinding { finding, .. }| {
            rank += usize::from(finding.id == id);
            if finding.id == id && rank == MAX_FINDINGS_PER_ID && total_count > rank {
                finding.evidence +=
                    &format!(" {} more findings of this kind are not listed.", total_count - rank);
            }
            finding.id != id || rank <= MAX_FINDINGS_PER_ID
        });
    }
    findings
}

/// Formats a stage as Spark's UI does: `2`, or `2.1` for a retry.
pub fn format_stage_id(id: i64, attempt: i64) -> String {
    if attempt == 0 { id.to_string() } else { format!("{id}.{attempt}") }
}

fn describe_stage(stage: &Stage) -> String {
    let name = stage.name.as_ref().map_or_default(|name| format!(" ({name})"));
    format!("stage {}{name}", format_stage_id(stage.id, stage.attempt))
}

fn convert_time(wall: Nanos) -> Option<SummaryTimestamp> {
    Some(SummaryTimestamp(Time::from_wall_time(wall)))
}

/// Returns a finding without texts, times or values.
fn create_finding(id: &'static str, title: &'static str, severity: Severity) -> Finding {
    Finding {
        id,
        title,
        severity,
        start: None,
        end: None,
        values: BTreeMap::new(),
        cost_seconds: None,
        evidence: String::new(),
        recommendation: String::new(),
    }
}

struct FindingWriter<'a> {
    join: &'a ApplicationJoin<'a>,
    settings: &'a Settings,
}

impl FindingWriter<'_> {
    /// Builds the finding for `problem`, with its stage, task and executor. Its times default to those of the task.
    fn describe_problem(&self, problem: &Problem) -> SparkFinding {
        let executors = &self.join.executors;
        let mut finding = match *problem {
            Problem::OutOfHeap { executor_index } => self.describe_out_of_heap(&executors[executor_index]),
            Problem::LostInPause { executor_index, silence } => {
                self.describe_lost_in_pause(&executors[executor_index], silence)
            }
            Problem::ContainerKilled { executor_index } => {
                self.describe_container_kill(&executors[executor_index])
            }
            Problem::Straggler { task, other_tasks } => self.describe_straggler(task, other_tasks),
            Problem::GcBoundStage { task } => self.describe_gc_bound_stage(task),
            Problem::Oversized { heap_bytes, peak_used_bytes, .. } => {
                self.describe_oversized(heap_bytes, peak_used_bytes)
            }
        };
        let joined = problem.get_executor_index().map(|index| &executors[index]);
        let task = match *problem {
            Problem::Straggler { task, .. } | Problem::GcBoundStage { task } => Some(task.task),
            _ => joined.and_then(|joined| joined.failed_task),
        };
        finding.start = finding.start.or_else(|| convert_time(task?.launch_time));
        finding.end = finding.end.or_else(|| convert_time(task?.finish_time));
        let stage = task.as_ref().map(|task| self.get_stage(task));
        SparkFinding {
            finding,
            stage_id: stage.map(|stage| stage.id),
            attempt: stage.map(|stage| stage.attempt),
            task_id: task.map(|task| task.id),
            executor: joined.map(|joined| joined.executor.id.clone()),
        }
    }

    fn get_stage(&self, task: &SparkTask) -> &Stage {
        &self.join.application.stages[task.stage_index]
    }

    /// Returns the sentence `Set KEY=VALUE and KEY=VALUE. ` for those of `keys` that have a recommended value. It is
    /// empty if none has.
    fn format_assignments(&self, keys: &[&str]) -> String {
        let values = &self.settings.values;
        let assignments: Vec<String> =
            keys.iter().filter_map(|key| Some(format!("{key}={}", values.get(key)?))).collect();
        if assignments.is_empty() { String::new() } else { format!("Set {}. ", assignments.join(" and ")) }
    }

    /// Returns the sentences that say how to shorten the pauses of `joined`.
    fn recommend_for_pauses(&self, joined: &JoinedExecutor<'_>) -> String {
        if joined.executor.has_custom_profile {
            return "Raise the memory in the stage's ResourceProfile, which overrides spark.executor.memory. ".to_owned();
        }
        let mut text = self.format_assignments(&HEAP_KEYS);
        if let Some(key) = [EXTRA_OPTIONS_KEY, DEFAULT_OPTIONS_KEY]
            .iter()
            .find(|key| self.settings.values.contains_key(*key))
        {
            text += &format!("Apply the recommended {key}. ");
        }
        let has_more_heap = HEAP_KEYS.iter().any(|key| self.settings.values.contains_key(key));
        if let Some(core_count @ 2..) = joined.executor.core_count.filter(|_| has_more_heap) {
            text += &format!(
                "If there is no more memory, lower {CORES_KEY}: the tasks of {core_count} cores share one heap. "
            );
        }
        if let Some(log) = joined.log
            && let Some(cause) = log.jvm.findings.first().filter(|_| !has_more_heap)
        {
            text += &format!("The report of {} has the cause, {}. ", log.jvm.name, cause.id);
        }
        text
    }

    /// Returns `Executor 3 WHAT while it ran task 7 of stage 2 (NAME).`, with the parts that are known.
    fn describe_loss(&self, joined: &JoinedExecutor<'_>, what_happened: &str) -> String {
        let task = joined.failed_task.map_or_default(|task| {
            format!(" while it ran task {} of {}", task.id, describe_stage(self.get_stage(&task)))
        });
        let reason = (joined.executor.removal.as_ref()).map_or_default(|removal| {
            format!(" Spark reported: {}.", removal.reason.trim_end_matches(['.', ' ']))
        });
        format!("Executor {} {what_happened}{task}.{reason}", joined.executor.id)
    }

    /// Builds the critical finding for an executor that ran out of heap. Its cost is the failed task's duration.
    fn describe_out_of_heap(&self, joined: &JoinedExecutor<'_>) -> Finding {
        let mut finding = create_finding(OUT_OF_HEAP_ID, "An executor ran out of heap", Severity::Critical);
        finding.evidence = self.describe_loss(joined, "ran out of heap");
        if joined.executor.out_of_memory == Some(OutOfMemoryKind::Heap) {
            finding.evidence += " A task failed with java.lang.OutOfMemoryError.";
        } else if joined
            .executor
            .removal
            .as_ref()
            .is_some_and(|removal| removal.cause == RemovalCause::OutOfMemoryError)
        {
            finding.evidence += " Exit code 52 is an OutOfMemoryError.";
        }
        if let Some(used_bytes) = joined.log.and_then(|log| log.run.peak_after_gc_bytes) {
            let heap =
                get_current_heap(self.join).map_or_default(|bytes| format!(" of {}", format_size(bytes)));
            finding.evidence +=
                &format!(" Up to {}{heap} were in use after a collection.", format_size(used_bytes));
            finding.values.insert("peak_used_bytes", FindingValue::Integer(used_bytes));
        }
        finding.cost_seconds = joined.failed_task.map(|task| Seconds(task.get_duration()));
        finding.recommendation = self.recommend_for_pauses(joined)
            + "If the same partition fails again, it has too much data: split its key, aggregate before the shuffle, or \
               cache less.";
        finding
    }

    /// Builds the critical finding for an executor that sent no heartbeat for `silence`. Its cost is the pause time in
    /// that period.
    fn describe_lost_in_pause(&self, joined: &JoinedExecutor<'_>, silence: Nanos) -> Finding {
        let mut finding =
            create_finding(LOST_IN_PAUSE_ID, "An executor was lost in a GC pause", Severity::Critical);
        finding.evidence = self.describe_loss(joined, "missed its heartbeats in a GC pause");
        finding.values.insert("heartbeat_gap_seconds", FindingValue::Duration(Seconds(silence)));
        if let Some(paused_time) = joined.silent_pause_time {
            finding.evidence +=
                &format!(" It was paused for {} of that time.", format_rounded_duration(paused_time));
        }
        if joined.log.is_some_and(|log| log.run.unfinished_pause_start.is_some()) {
            finding.evidence += " Its log ends inside the pause.";
        }
        if joined.get_exit_reason() == Some(ExitReason::HeapExhausted) {
            finding.evidence += " Its heap was full.";
        }
        finding.cost_seconds = joined.silent_pause_time.map(Seconds);
        finding.recommendation = self.recommend_for_pauses(joined)
            + &self.format_assignments(&[TIMEOUT_KEY])
            + "A longer timeout keeps the executor, but does not shorten the pause. If its heap was not full, check the \
               host for swapping and CPU throttling.";
        finding
    }

    /// Builds the finding for a killed container. It is critical if Spark names the memory limit, and otherwise a
    /// warning.
    fn describe_container_kill(&self, joined: &JoinedExecutor<'_>) -> Finding {
        let is_certain = joined
            .executor
            .removal
            .as_ref()
            .is_some_and(|removal| removal.cause == RemovalCause::MemoryLimit);
        let severity = if is_certain { Severity::Critical } else { Severity::Warning };
        let mut finding = create_finding(CONTAINER_KILLED_ID, "An executor's container was killed", severity);
        let what_happened =
            if is_certain { "exceeded its memory limit" } else { "probably exceeded its memory limit" };
        finding.evidence = self.describe_loss(joined, what_happened);
        finding.cost_seconds = joined.failed_task.map(|task| Seconds(task.get_duration()));
        finding.recommendation = self.format_assignments(&[OVERHEAD_KEY])
            + "The limit also covers native buffers, threads and Python workers, so a larger heap does not help.";
        finding
    }

    /// Builds the warning that compares the straggler `paused` with `other_tasks`. Its cost is the task's paused time.
    fn describe_straggler(&self, paused: PausedTask, other_tasks: MeanTask) -> Finding {
        let joined = &self.join.executors[paused.task.executor_index];
        let mut finding =
            create_finding(STRAGGLER_ID, "GC pauses made a task a straggler", Severity::Warning);
        finding.evidence = format!(
            "Task {} of {} took {} on executor {}, and was paused for {} of that. The stage's other tasks took {} and \
             were paused for {} on average.",
            paused.task.id,
            describe_stage(self.get_stage(&paused.task)),
            format_rounded_duration(paused.task.get_duration()),
            joined.executor.id,
            format_rounded_duration(paused.paused_time),
            format_rounded_duration(other_tasks.duration),
            format_rounded_duration(other_tasks.paused_time),
        );
        finding.values = BTreeMap::from([
            ("task_seconds", FindingValue::Duration(Seconds(paused.task.get_duration()))),
            ("paused_seconds", FindingValue::Duration(Seconds(paused.paused_time))),
            ("mean_task_seconds", FindingValue::Duration(Seconds(other_tasks.duration))),
        ]);
        finding.cost_seconds = Some(Seconds(paused.paused_time));
        finding.recommendation = self.recommend_for_pauses(joined)
            + "If this task has much more data than the others, split its key. More partitions do not divide one key.";
        finding
    }

    /// Builds the finding for the stage whose most paused task is `paused`. It is critical from
    /// [`CRITICAL_PAUSED_RATIO`].
    fn describe_gc_bound_stage(&self, paused: PausedTask) -> Finding {
        let joined = &self.join.executors[paused.task.executor_index];
        let totals = &self.join.stage_totals[paused.task.stage_index];
        let ratio = totals.get_paused_ratio().unwrap_or(0.0);
        let severity = if ratio >= CRITICAL_PAUSED_RATIO { Severity::Critical } else { Severity::Warning };
        let mut finding = create_finding(GC_BOUND_STAGE_ID, "A stage is GC-bound", severity);
        finding.evidence = format!(
            "In {}, {} ran for {}, of which {} ({}) was in GC pauses. The most paused was task {} on executor {}, with {}.",
            describe_stage(self.get_stage(&paused.task)),
            format_count(totals.measured_task_count, "task"),
            format_rounded_duration(totals.measured_task_time),
            format_rounded_duration(totals.paused_time),
            format_percentage(ratio),
            paused.task.id,
            joined.executor.id,
            format_rounded_duration(paused.paused_time),
        );
        finding.values = BTreeMap::from([
            ("task_seconds", FindingValue::Duration(Seconds(totals.measured_task_time))),
            ("paused_seconds", FindingValue::Duration(Seconds(totals.paused_time))),
            ("paused_ratio", FindingValue::Ratio(ratio)),
        ]);
        finding.start = totals.first_launch_time.and_then(convert_time);
        finding.end = convert_time(totals.last_finish_time);
        finding.cost_seconds = Some(Seconds(totals.paused_time));
        finding.recommendation = self.recommend_for_pauses(joined)
            + "If a task holds its whole partition in memory, use more partitions.";
        finding
    }

    /// Builds the `info` finding for executors that used only `peak_used_bytes` of `heap_bytes`.
    fn describe_oversized(&self, heap_bytes: u64, peak_used_bytes: u64) -> Finding {
        let mut finding = create_finding(OVERSIZED_ID, "The executors are oversized", Severity::Info);
        finding.evidence = format!(
            "Each executor has {} of heap, but none had more than {} in use after a collection, and no task spilled.",
            format_size(heap_bytes),
            format_size(peak_used_bytes),
        );
        finding.values = BTreeMap::from([
            ("heap_bytes", FindingValue::Integer(heap_bytes)),
            ("peak_used_bytes", FindingValue::Integer(peak_used_bytes)),
        ]);
        finding.recommendation = self.format_assignments(&HEAP_KEYS)
            + "That suffices for this run's stages and input. Check a run with the largest input first.";
        finding
    }
}
