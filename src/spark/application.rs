//! [`Application`] and its parts: what an event log says, as plain data.
//!
//! Timestamps are nanoseconds since the Unix epoch on the driver's clock.

use std::ops::Range;

use super::{Removal, SparkProperties};
use crate::event::Nanos;

/// One Spark application, without its tasks.
#[derive(Debug, Default)]
pub struct Application {
    /// The id, such as `app-20270104101750-0000`. `None` if the log's first events are missing.
    pub id: Option<String>,
    /// The name that the user gave it.
    pub name: Option<String>,
    /// The version of Spark.
    pub version: Option<String>,
    /// When the driver created its `SparkContext`, which precedes the start of every executor's JVM.
    pub start_time: Option<Nanos>,
    /// `None` if the application is running, or its driver was killed.
    pub end_time: Option<Nanos>,
    /// From the earliest to the latest timestamp of the events and tasks. `None` if there is none.
    pub time_range: Option<Range<Nanos>>,
    /// `None` if the log has no `EnvironmentUpdate`.
    pub properties: Option<SparkProperties>,
    /// In the order of their first event. [`Task::executor_index`] refers to this list.
    pub executors: Vec<Executor>,
    /// In the order of their first event. [`Task::stage_index`] refers to this list.
    pub stages: Vec<Stage>,
    /// What the log lacks.
    pub gaps: EventLogGaps,
}

impl Application {
    /// Whether the driver's JVM runs the tasks.
    pub fn is_local(&self) -> bool {
        matches!(self.executors.as_slice(), [executor] if executor.is_driver())
    }
}

/// The parts of an event log that are missing or unreadable.
#[derive(Debug, Default)]
pub struct EventLogGaps {
    /// The number of files that end inside a line or a compressed block.
    pub truncated_file_count: u64,
    /// The number of files that are missing from a rolling directory.
    pub missing_file_count: u64,
    /// The number of complete lines that are not valid events, or exceed the length limit.
    pub invalid_line_count: u64,
    /// Whether the history server has removed finished jobs and dead executors.
    pub is_compacted: bool,
}

/// One executor, which is one JVM process.
#[derive(Debug, Default)]
pub struct Executor {
    /// A number, or `driver` in local mode.
    pub id: String,
    /// The number of cores that its tasks share.
    pub core_count: Option<u32>,
    /// Whether a resource profile sets its memory and cores, in place of the application's properties.
    pub has_custom_profile: bool,
    /// The id of its YARN container.
    pub container_id: Option<String>,
    /// When it registered with the driver, which is seconds after its JVM's start.
    pub added_time: Option<Nanos>,
    /// `None` if it ran until the end of the application or of the log.
    pub removal: Option<Removal>,
    /// The latest launch of a task that succeeded. The JVM was running at that time.
    pub last_success_launch_time: Option<Nanos>,
    /// The type of the last `OutOfMemoryError` that failed one of its tasks.
    pub out_of_memory: Option<OutOfMemoryKind>,
    /// Whether one of its tasks spilled to disk for lack of execution memory.
    pub has_spilled: bool,
}

impl Executor {
    /// Whether the driver's JVM runs the tasks, as in local mode.
    pub fn is_driver(&self) -> bool {
        self.id == "driver"
    }
}

/// The resource that an `OutOfMemoryError` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutOfMemoryKind {
    /// The Java heap.
    Heap,
    /// Metaspace, direct buffers, threads or the maximum length of an array. A larger heap is no remedy.
    Other,
}

/// One attempt of a stage.
#[derive(Debug, Default)]
pub struct Stage {
    /// The stage's id.
    pub id: i64,
    /// The number of the attempt, from 0.
    pub attempt: i64,
    /// The call site, such as `count at Job.java:38`.
    pub name: Option<String>,
    /// The number of partitions that the attempt had to compute.
    pub partition_count: u64,
    /// Whether it belongs to a SQL query and reads the output of a shuffle.
    pub reads_sql_shuffle: bool,
}

/// One task that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SparkTask {
    /// The id, which is unique in the application. A retry has a new one.
    pub id: u64,
    /// The index of its stage in [`Application::stages`].
    pub stage_index: usize,
    /// The index of its executor in [`Application::executors`].
    pub executor_index: usize,
    /// When the driver sent it to the executor.
    pub launch_time: Nanos,
    /// When the driver learned of its end. It is not before `launch_time`.
    pub finish_time: Nanos,
    /// Spark's `JVM GC Time`: the collection time of the whole JVM while the task ran. `None` for a lost task.
    pub jvm_gc_time: Option<Nanos>,
    /// How it ended.
    pub outcome: TaskOutcome,
}

impl SparkTask {
    /// Returns the time from its launch to its finish.
    pub fn get_duration(&self) -> Nanos {
        self.finish_time.saturating_sub(self.launch_time)
    }
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
pub enum TaskOutcome {
    /// It returned its result.
    Succeeded,
    /// It was running when its executor was lost, or it threw an `OutOfMemoryError`, which ends the executor.
    ExecutorFailed,
    /// It failed for another reason, or was killed.
    Failed,
}
