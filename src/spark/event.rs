//! The fields of Spark's JSON events that are parsed. All other fields are skipped without being decoded.
//!
//! One struct, [`RawEvent`], has the fields of all events, so that a line is parsed once. Timestamps are milliseconds
//! since the Unix epoch on the driver's clock.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::properties::RawProperties;

/// The events that are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    LogStart,
    EnvironmentUpdate,
    ApplicationStart,
    ApplicationEnd,
    ExecutorAdded,
    ExecutorRemoved,
    /// `StageSubmitted` or `StageCompleted`. Both describe the stage.
    Stage,
    TaskEnd,
}

impl EventKind {
    /// Returns the kind of the event called `name`, or `None` if that event is not used.
    pub fn from_name(name: &[u8]) -> Option<EventKind> {
        Some(match name.strip_prefix(b"SparkListener")? {
            b"TaskEnd" => EventKind::TaskEnd,
            b"StageSubmitted" | b"StageCompleted" => EventKind::Stage,
            b"ExecutorAdded" => EventKind::ExecutorAdded,
            b"ExecutorRemoved" => EventKind::ExecutorRemoved,
            b"LogStart" => EventKind::LogStart,
            b"EnvironmentUpdate" => EventKind::EnvironmentUpdate,
            b"ApplicationStart" => EventKind::ApplicationStart,
            b"ApplicationEnd" => EventKind::ApplicationEnd,
            _ => return None,
        })
    }
}

/// Whether `line_start` shows an event that is not used. Spark writes the name first, so such a line needs no parsing.
pub fn is_unused_event(line_start: &[u8]) -> bool {
    find_leading_name(line_start).is_some_and(|name| EventKind::from_name(name).is_none())
}

/// Returns `NAME` if `line_start` begins with `{"Event":"NAME"`.
fn find_leading_name(line_start: &[u8]) -> Option<&[u8]> {
    let value = line_start.strip_prefix(b"{\"Event\":")?.trim_ascii_start().strip_prefix(b"\"")?;
    Some(&value[..memchr::memchr(b'"', value)?])
}

/// One line of an event log. Fields that its event does not have are `None` or zero.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawEvent<'a> {
    #[serde(rename = "Event", borrow)]
    pub name: Cow<'a, str>,
    #[serde(rename = "Timestamp")]
    pub timestamp: Option<u64>,
    #[serde(rename = "Spark Version")]
    pub spark_version: Option<String>,
    #[serde(rename = "Spark Properties")]
    pub spark_properties: Option<Box<RawProperties>>,
    #[serde(rename = "App ID")]
    pub application_id: Option<String>,
    #[serde(rename = "App Name")]
    pub application_name: Option<String>,
    #[serde(rename = "Executor ID")]
    pub executor_id: Option<String>,
    #[serde(rename = "Executor Info")]
    pub executor_info: Option<Box<RawExecutorInfo>>,
    #[serde(rename = "Removed Reason")]
    pub removed_reason: Option<String>,
    #[serde(rename = "Stage Info")]
    pub stage_info: Option<Box<RawStageInfo>>,
    #[serde(rename = "Properties")]
    pub stage_properties: Option<RawStageProperties>,
    #[serde(rename = "Stage ID")]
    pub stage_id: Option<i64>,
    #[serde(rename = "Stage Attempt ID")]
    pub stage_attempt: i64,
    #[serde(rename = "Task End Reason", borrow)]
    pub task_end_reason: RawTaskEndReason<'a>,
    #[serde(rename = "Task Info", borrow)]
    pub task_info: Option<RawTaskInfo<'a>>,
    #[serde(rename = "Task Metrics")]
    pub task_metrics: Option<RawTaskMetrics>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawExecutorInfo {
    #[serde(rename = "Total Cores")]
    pub core_count: Option<u32>,
    #[serde(rename = "Resource Profile Id")]
    pub resource_profile_id: i64,
    #[serde(rename = "Log Urls")]
    pub log_urls: RawContainerReference,
    #[serde(rename = "Attributes")]
    pub attributes: RawContainerReference,
}

/// The entry of `Attributes` or `Log Urls` that contains the id of a YARN container.
#[derive(Default, Deserialize)]
pub struct RawContainerReference {
    #[serde(rename = "CONTAINER_ID")]
    pub container_id: Option<String>,
    #[serde(rename = "stdout")]
    pub stdout_url: Option<String>,
}

#[derive(Deserialize)]
pub struct RawStageInfo {
    #[serde(rename = "Stage ID")]
    pub id: i64,
    #[serde(rename = "Stage Attempt ID", default)]
    pub attempt: i64,
    #[serde(rename = "Stage Name")]
    pub name: Option<String>,
    #[serde(rename = "Number of Tasks", default)]
    pub partition_count: u64,
    #[serde(rename = "Parent IDs", default)]
    pub parent_ids: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct RawStageProperties {
    #[serde(rename = "spark.sql.execution.id")]
    pub sql_execution_id: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawTaskEndReason<'a> {
    #[serde(rename = "Reason", borrow)]
    pub name: Cow<'a, str>,
    #[serde(rename = "Class Name")]
    pub exception_class: Option<String>,
    #[serde(rename = "Description")]
    pub exception_message: Option<String>,
    #[serde(rename = "Loss Reason")]
    pub loss_reason: Option<String>,
}

#[derive(Deserialize)]
pub struct RawTaskInfo<'a> {
    #[serde(rename = "Task ID")]
    pub id: u64,
    #[serde(rename = "Executor ID", borrow)]
    pub executor_id: Cow<'a, str>,
    #[serde(rename = "Launch Time")]
    pub launch_time: u64,
    #[serde(rename = "Finish Time")]
    pub finish_time: u64,
}

#[derive(Deserialize)]
pub struct RawTaskMetrics {
    #[serde(rename = "JVM GC Time")]
    pub jvm_gc_millis: Option<i64>,
    #[serde(rename = "Disk Bytes Spilled", default)]
    pub spilled_bytes: i64,
}
