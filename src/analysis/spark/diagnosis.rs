//! Decides which [`Problem`]s an application has. `findings` describes them, and `settings` addresses them.

use super::join::{ApplicationJoin, GC_BOUND_RATIO, JoinedExecutor, PausedTask, TaskTotals};
use crate::analysis::schema::Severity;
use crate::analysis::sizing::MEBIBYTE;
use crate::event::{ExitReason, Nanos, SECOND};
use crate::spark::{ClusterManager, OutOfMemoryKind, RemovalCause};

/// The heap that Spark reserves for itself.
const RESERVED_HEAP_BYTES: u64 = 300 * MEBIBYTE;
/// Spark's default, below which no size is recommended.
const MIN_HEAP_BYTES: u64 = 1024 * MEBIBYTE;
const HEAP_ROUNDING_BYTES: u64 = 256 * MEBIBYTE;
/// A recommended heap is at least this multiple of the peak usage after a collection.
const HEAP_PER_USED_BYTE: u64 = 3;

/// The default of `spark.executor.heartbeatInterval`, plus the time that the driver takes to remove an executor.
const HEARTBEAT_INTERVAL: Nanos = 11 * SECOND;

/// A straggler takes at least this multiple of the mean duration of its stage's other tasks.
const MIN_STRAGGLER_DURATION_FACTOR: f64 = 1.5;
/// It is paused for at least this multiple of their mean paused time.
const MIN_STRAGGLER_PAUSE_FACTOR: f64 = 2.0;
/// Pauses explain at least this share of a straggler's delay.
const MIN_EXPLAINED_DELAY_RATIO: f64 = 1.0 / 3.0;
/// A straggler's delay is at least this share of its stage's elapsed time.
const MIN_STAGE_DELAY_RATIO: f64 = 0.1;
const MIN_STRAGGLER_PAUSED_TIME: Nanos = SECOND;
const MIN_STAGE_PAUSED_TIME: Nanos = 2 * SECOND;
/// The pauses of a GC-bound stage are at least this share of the whole application's task time.
const MIN_APPLICATION_TIME_RATIO: f64 = 0.01;
/// Executors are oversized only if their tasks spend less than this share of their time in pauses.
const MAX_OVERSIZED_PAUSED_RATIO: f64 = 0.05;

/// One problem. Indices refer to the lists of an [`ApplicationJoin`].
#[derive(Clone, Copy, Debug)]
pub enum Problem {
    OutOfHeap {
        executor_index: usize,
    },
    /// `silence` is the time for which the driver received no heartbeat.
    LostInPause {
        executor_index: usize,
        silence: Nanos,
    },
    ContainerKilled {
        executor_index: usize,
    },
    Straggler {
        task: PausedTask,
        other_tasks: MeanTask,
    },
    /// `task` is the stage's most paused task.
    GcBoundStage {
        task: PausedTask,
    },
    Oversized {
        heap_bytes: u64,
        peak_used_bytes: u64,
        sufficient_bytes: u64,
    },
}

impl Problem {
    /// Returns the index of the executor that shows the problem best.
    pub fn get_executor_index(&self) -> Option<usize> {
        match *self {
            Problem::OutOfHeap { executor_index }
            | Problem::LostInPause { executor_index, .. }
            | Problem::ContainerKilled { executor_index } => Some(executor_index),
            Problem::Straggler { task, .. } | Problem::GcBoundStage { task } => {
                Some(task.task.executor_index)
            }
            Problem::Oversized { .. } => None,
        }
    }
}

/// The means of some tasks.
#[derive(Clone, Copy, Debug)]
pub struct MeanTask {
    pub duration: Nanos,
    pub paused_time: Nanos,
}

/// Returns the problems of the executors, followed by those of the stages. If there are none, returns `Oversized` if
/// that applies.
pub fn detect_problems(join: &ApplicationJoin<'_>) -> Vec<Problem> {
    let mut problems: Vec<Problem> =
        (0..join.executors.len()).filter_map(|index| diagnose_loss(join, index)).collect();
    for totals in &join.stage_totals {
        let straggler = detect_straggler(totals);
        // One straggler can raise the share of its whole stage, although most tasks are hardly paused.
        let is_widespread =
            straggler.is_none() || totals.gc_bound_task_count * 2 > totals.measured_task_count;
        problems.extend(straggler);
        problems.extend(detect_gc_bound_stage(totals, &join.totals).filter(|_| is_widespread));
    }
    if problems.is_empty() {
        problems.extend(detect_oversized_executors(join));
    }
    problems
}

/// Returns the memory-related reason for which the executor at `executor_index` was lost, if there is one.
///
/// Spark's own evidence of an `OutOfMemoryError` comes first, because the last Full GC often frees the heap.
fn diagnose_loss(join: &ApplicationJoin<'_>, executor_index: usize) -> Option<Problem> {
    let joined = &join.executors[executor_index];
    let cause = joined.executor.removal.as_ref().map(|removal| removal.cause);
    let is_exhausted = joined.get_exit_reason() == Some(ExitReason::HeapExhausted);
    let properties = join.application.properties.as_ref();
    let has_container =
        properties.is_some_and(|properties| properties.cluster_manager != ClusterManager::Other);
    let out_of_heap = Some(Problem::OutOfHeap { executor_index });
    match cause {
        _ if joined.executor.out_of_memory == Some(OutOfMemoryKind::Heap) => out_of_heap,
        Some(RemovalCause::OutOfMemoryError) if joined.executor.out_of_memory.is_none() => out_of_heap,
        Some(RemovalCause::HeartbeatTimeout(silence)) if is_silence_explained(joined, silence) => {
            Some(Problem::LostInPause { executor_index, silence })
        }
        Some(RemovalCause::MemoryLimit) => Some(Problem::ContainerKilled { executor_index }),
        Some(RemovalCause::Planned) => None,
        Some(_) if is_exhausted => out_of_heap,
        Some(RemovalCause::Killed) if has_container => Some(Problem::ContainerKilled { executor_index }),
        // The event log of a killed driver can end before the executor's removal.
        None if is_exhausted && join.application.end_time.is_none() => out_of_heap,
        _ => None,
    }
}

/// Whether pauses took half of the `silence` before a heartbeat timeout. In a short silence, a fifth suffices if the
/// rest is the normal interval between two heartbeats. If the pause time in the silence is unknown, the log's longest
/// pause or an unfinished pause decides.
fn is_silence_explained(joined: &JoinedExecutor<'_>, silence: Nanos) -> bool {
    let min_paused_time = silence.saturating_sub(HEARTBEAT_INTERVAL).clamp(silence / 5, silence / 2);
    match joined.silent_pause_time {
        Some(paused_time) => paused_time > min_paused_time,
        // The pauses cannot be placed in time, but the log still shows their lengths and its own end.
        None => joined.log.is_some_and(|log| {
            log.run.unfinished_pause_start.is_some() || log.run.longest_pause > min_paused_time
        }),
    }
}

/// Returns `Straggler` if the most paused task of a stage is much slower than the others, because of its pauses.
fn detect_straggler(totals: &TaskTotals) -> Option<Problem> {
    let task = totals.most_paused_task?;
    let duration = task.task.get_duration();
    let other_tasks = MeanTask {
        duration: (totals.task_time - duration).checked_div(totals.task_count - 1)?,
        paused_time: (totals.paused_time - task.paused_time) / (totals.measured_task_count - 1).max(1),
    };
    let delay = duration.saturating_sub(other_tasks.duration) as f64;
    let extra_paused_time = task.paused_time.saturating_sub(other_tasks.paused_time);
    let stage_duration = totals.last_finish_time - totals.first_launch_time?;
    let is_straggler = duration as f64 >= other_tasks.duration as f64 * MIN_STRAGGLER_DURATION_FACTOR
        && task.paused_time as f64 >= other_tasks.paused_time as f64 * MIN_STRAGGLER_PAUSE_FACTOR
        && extra_paused_time >= MIN_STRAGGLER_PAUSED_TIME
        && extra_paused_time as f64 >= delay * MIN_EXPLAINED_DELAY_RATIO
        && delay >= stage_duration as f64 * MIN_STAGE_DELAY_RATIO;
    is_straggler.then_some(Problem::Straggler { task, other_tasks })
}

/// Returns `GcBoundStage` if the paused time in the stage's `totals` reaches [`GC_BOUND_RATIO`],
/// [`MIN_STAGE_PAUSED_TIME`] and [`MIN_APPLICATION_TIME_RATIO`].
fn detect_gc_bound_stage(totals: &TaskTotals, application_totals: &TaskTotals) -> Option<Problem> {
    let is_gc_bound = totals.get_paused_ratio()? >= GC_BOUND_RATIO
        && totals.paused_time >= MIN_STAGE_PAUSED_TIME
        && totals.paused_time as f64
            >= application_totals.measured_task_time as f64 * MIN_APPLICATION_TIME_RATIO;
    is_gc_bound.then_some(Problem::GcBoundStage { task: totals.most_paused_task? })
}

/// Returns `Oversized` if two thirds of the heap would suffice and tasks are rarely paused. That needs the log of every
/// executor that ran a task, because skewed data can fill just one of them. A spill, a failed task or a finding above
/// `info` rules it out. Executors with a custom resource profile are ignored.
fn detect_oversized_executors(join: &ApplicationJoin<'_>) -> Option<Problem> {
    let mut peak_used_bytes = None;
    for joined in join
        .executors
        .iter()
        .filter(|joined| joined.totals.task_count > 0 && !joined.executor.has_custom_profile)
    {
        let log = joined.log?;
        let is_partly_logged =
            joined.is_measurable && joined.totals.measured_task_count < joined.totals.task_count;
        let needs_memory = joined.executor.has_spilled || joined.failed_task.is_some();
        if is_partly_logged || needs_memory || log.jvm.get_max_severity() > Some(Severity::Info) {
            return None;
        }
        peak_used_bytes = peak_used_bytes.max(log.run.peak_after_gc_bytes);
    }
    let peak_used_bytes = peak_used_bytes?;
    let heap_bytes = get_current_heap(join)?;
    let sufficient_bytes =
        round_heap(compute_heap_for_usage(peak_used_bytes).saturating_add(RESERVED_HEAP_BYTES));
    let is_oversized = sufficient_bytes <= heap_bytes / 3 * 2
        && join.totals.get_paused_ratio().is_none_or(|ratio| ratio < MAX_OVERSIZED_PAUSED_RATIO);
    is_oversized.then_some(Problem::Oversized { heap_bytes, peak_used_bytes, sufficient_bytes })
}

/// Returns `spark.executor.memory`. In local mode, or without the properties, returns the largest heap in a log.
pub fn get_current_heap(join: &ApplicationJoin<'_>) -> Option<u64> {
    let properties = join.application.properties.as_ref().filter(|_| !join.application.is_local());
    let logged_heaps = join.executors.iter().filter_map(|joined| joined.log?.jvm.heap.max_bytes);
    properties.and_then(|properties| properties.executor_memory_bytes).or_else(|| logged_heaps.max())
}

/// Returns the heap in which `used_bytes` of surviving objects cause few collections.
pub fn compute_heap_for_usage(used_bytes: u64) -> u64 {
    used_bytes.saturating_mul(HEAP_PER_USED_BYTE)
}

/// Rounds `bytes` up to a size that can be recommended.
pub fn round_heap(bytes: u64) -> u64 {
    bytes.max(MIN_HEAP_BYTES).checked_next_multiple_of(HEAP_ROUNDING_BYTES).unwrap_or(bytes)
}
