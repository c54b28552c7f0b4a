//! [`ApplicationRecorder`], which builds an [`Application`] from its events.
//!
//! Any event can be missing, so a stage or an executor is created by the first event that names it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::event::{EventKind, RawEvent, RawExecutorInfo, RawTaskEndReason};
use super::task_ids::TaskIdSet;
use super::{
    Application, Executor, OutOfMemoryKind, Removal, RemovalCause, SparkProperties, SparkTask, Stage,
    TaskOutcome,
};
use crate::event::{MILLISECOND, Nanos};

/// The length at which names and ids are truncated. A SQL stage can have its whole query as its name.
const MAX_NAME_BYTES: usize = 500;
/// The starts of the messages with which HotSpot reports a full heap.
const HEAP_ERROR_PREFIXES: [&str; 2] = ["Java heap space", "GC overhead limit exceeded"];

/// The state of reading one event log.
pub struct ApplicationRecorder<'a> {
    pub application: Application,
    on_task: &'a mut dyn FnMut(&SparkTask),
    executor_indices: BTreeMap<String, usize>,
    /// By stage id and attempt.
    stage_indices: BTreeMap<(i64, i64), usize>,
    ended_task_ids: TaskIdSet,
}

impl<'a> ApplicationRecorder<'a> {
    /// Creates a recorder that calls `on_task` once for each task id that has a `TaskEnd`.
    pub fn new(on_task: &'a mut dyn FnMut(&SparkTask)) -> ApplicationRecorder<'a> {
        ApplicationRecorder {
            application: Application::default(),
            on_task,
            executor_indices: BTreeMap::new(),
            stage_indices: BTreeMap::new(),
            ended_task_ids: TaskIdSet::default(),
        }
    }

    /// Updates the application with `event`. Returns `None` if the event lacks a field that its `kind` requires.
    pub fn record_event(&mut self, kind: EventKind, event: &RawEvent<'_>) -> Option<()> {
        let timestamp = event.timestamp.map(convert_millis);
        if let Some(time) = timestamp {
            self.extend_time_range(time..time);
        }
        match kind {
            EventKind::TaskEnd => self.record_task_end(event)?,
            EventKind::Stage => self.record_stage(event)?,
            EventKind::LogStart => {
                self.application.version = event.spark_version.as_deref().map(truncate_name)
            }
            EventKind::EnvironmentUpdate => {
                self.application.properties =
                    Some(SparkProperties::from_raw(event.spark_properties.as_ref()?));
            }
            EventKind::ApplicationStart => {
                self.application.id = event.application_id.as_deref().map(truncate_name);
                self.application.name = event.application_name.as_deref().map(truncate_name);
                self.application.start_time = timestamp;
            }
            EventKind::ApplicationEnd => self.application.end_time = Some(timestamp?),
            EventKind::ExecutorAdded => {
                let index = self.get_or_add_executor(event.executor_id.as_ref()?);
                let executor = &mut self.application.executors[index];
                executor.added_time = timestamp;
                record_executor_info(executor, event.executor_info.as_ref()?);
            }
            EventKind::ExecutorRemoved => {
                let index = self.get_or_add_executor(event.executor_id.as_ref()?);
                let reason = event.removed_reason.as_deref().unwrap_or_default();
                record_removal(&mut self.application.executors[index], timestamp?, reason);
            }
        }
        Some(())
    }

    /// Adds or updates the stage that `event` describes. Returns `None` if it has no `Stage Info`.
    fn record_stage(&mut self, event: &RawEvent<'_>) -> Option<()> {
        let info = event.stage_info.as_ref()?;
        let index = self.get_or_add_stage(info.id, info.attempt);
        let stage = &mut self.application.stages[index];
        stage.name = info.name.as_deref().map(truncate_name);
        stage.partition_count = info.partition_count;
        // Only `StageSubmitted` has properties.
        if let Some(properties) = &event.stage_properties {
            stage.reads_sql_shuffle = properties.sql_execution_id.is_some() && !info.parent_ids.is_empty();
        }
        Some(())
    }

    /// Updates the task's executor and the time range, and passes the task to `on_task`. A loss reason also records the
    /// executor's removal. Ignores a repeated task id. Returns `None` if `Task Info` or `Stage ID` is missing.
    fn record_task_end(&mut self, event: &RawEvent<'_>) -> Option<()> {
        let info = event.task_info.as_ref()?;
        let stage_id = event.stage_id?;
        // The finished map tasks of a lost executor get a second `TaskEnd`, with the reason `Resubmitted`.
        if !self.ended_task_ids.insert(info.id) {
            return Some(());
        }
        let metrics = event.task_metrics.as_ref();
        let jvm_gc_millis = metrics.and_then(|metrics| u64::try_from(metrics.jvm_gc_millis?).ok());
        let reason = &event.task_end_reason;
        let out_of_memory = classify_out_of_memory(reason);
        let task = SparkTask {
            id: info.id,
            stage_index: self.get_or_add_stage(stage_id, event.stage_attempt),
            executor_index: self.get_or_add_executor(&info.executor_id),
            launch_time: convert_millis(info.launch_time),
            finish_time: convert_millis(info.finish_time.max(info.launch_time)),
            jvm_gc_time: jvm_gc_millis.map(convert_millis),
            outcome: match &*reason.name {
                "Success" | "Resubmitted" => TaskOutcome::Succeeded,
                "ExecutorLostFailure" => TaskOutcome::ExecutorFailed,
                _ if out_of_memory.is_some() => TaskOutcome::ExecutorFailed,
                _ => TaskOutcome::Failed,
            },
        };

        let executor = &mut self.application.executors[task.executor_index];
        executor.out_of_memory = out_of_memory.or(executor.out_of_memory);
        executor.has_spilled |= metrics.is_some_and(|metrics| metrics.spilled_bytes > 0);
        if task.outcome == TaskOutcome::Succeeded {
            executor.last_success_launch_time = executor.last_success_launch_time.max(Some(task.launch_time));
        }
        // If the lost task aborts the application, the log can end before `ExecutorRemoved`.
        if let Some(loss_reason) = &reason.loss_reason {
            record_removal(executor, task.finish_time, loss_reason);
        }
        self.extend_time_range(task.launch_time..task.finish_time);
        (self.on_task)(&task);
        Some(())
    }

    fn extend_time_range(&mut self, interval: Range<Nanos>) {
        let range = self.application.time_range.get_or_insert(interval.clone());
        range.start = range.start.min(interval.start);
        range.end = range.end.max(interval.end);
    }

    /// Returns the index of the executor with `id`.
    fn get_or_add_executor(&mut self, id: &str) -> usize {
        let id = &id[..id.floor_char_boundary(MAX_NAME_BYTES)];
        if let Some(&index) = self.executor_indices.get(id) {
            return index;
        }
        let index = self.application.executors.len();
        self.application.executors.push(Executor { id: id.to_owned(), ..Executor::default() });
        self.executor_indices.insert(id.to_owned(), index);
        index
    }

    /// Returns the index of the stage with `id` and `attempt`.
    fn get_or_add_stage(&mut self, id: i64, attempt: i64) -> usize {
        let stages = &mut self.application.stages;
        *self.stage_indices.entry((id, attempt)).or_insert_with(|| {
            stages.push(Stage { id, attempt, ..Stage::default() });
            stages.len() - 1
        })
    }
}

fn convert_millis(millis: u64) -> Nanos {
    millis.saturating_mul(MILLISECOND)
}

fn truncate_name(name: &str) -> String {
    name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned()
}

/// Copies the cores, the use of a resource profile and the YARN container's id from `info`. Without that attribute, the
/// id comes from the log URL.
fn record_executor_info(executor: &mut Executor, info: &RawExecutorInfo) {
    executor.core_count = info.core_count;
    executor.has_custom_profile = info.resource_profile_id != 0;
    // A YARN log URL ends in `/node/containerlogs/CONTAINER/USER/stdout?start=-4096`.
    let stdout_url = info.log_urls.stdout_url.as_deref().unwrap_or_default();
    let id_from_url = stdout_url.split('/').find(|segment| segment.starts_with("container_"));
    executor.container_id = info.attributes.container_id.as_deref().or(id_from_url).map(truncate_name);
}

/// Records that `executor` was lost at `time`. Of several reports, keeps the first time and the first specific reason.
fn record_removal(executor: &mut Executor, time: Nanos, reason: &str) {
    let removal = executor.removal.get_or_insert_with(|| Removal::new(time, reason));
    if removal.cause == RemovalCause::Other
        && let specific_removal = Removal::new(removal.time, reason)
        && specific_removal.cause != RemovalCause::Other
    {
        *removal = specific_removal;
    }
    removal.last_report_time = removal.last_report_time.max(time);
}

/// Returns whether the task's `OutOfMemoryError` is about the heap or another resource. Returns `None` if `reason` has
/// no such error, or no message.
fn classify_out_of_memory(reason: &RawTaskEndReason<'_>) -> Option<OutOfMemoryKind> {
    if reason.exception_class.as_deref()? != "java.lang.OutOfMemoryError" {
        return None;
    }
    let message = reason.exception_message.as_deref()?;
    let is_heap = HEAP_ERROR_PREFIXES.iter().any(|prefix| message.starts_with(prefix));
    Some(if is_heap { OutOfMemoryKind::Heap } else { OutOfMemoryKind::Other })
}
