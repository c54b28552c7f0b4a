//! [`SparkSummary`] and its parts: every value that the output shows about a Spark application.
//!
//! The serialized field names are the keys under `spark` in `report --format json`, which are a public API that
//! `docs/spark.md` documents. `None` stands for a value that the logs do not provide.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use serde::Serialize;

use super::clock::ClockComparison;
use super::join::ApplicationJoin;
use crate::analysis::schema::{Finding, Seconds};
use crate::event::{ExitReason, SECOND};
use crate::sorting::CompactSort;
use crate::spark::Application;

/// The result of joining an event log with GC logs.
#[derive(Debug, Serialize)]
pub struct SparkSummary {
    pub application: ApplicationSummary,
    /// In ascending order of id.
    pub executors: Vec<ExecutorSummary>,
    /// The stage attempts in which a task ended, in descending order of paused time.
    pub stages: Vec<StageSummary>,
    /// In descending order of severity, and then of cost.
    pub findings: Vec<SparkFinding>,
    /// The recommended value of each Spark property that should change.
    pub settings: BTreeMap<&'static str, String>,
    pub unmatched_logs: Vec<UnmatchedLog>,
    /// Sentences that say what the other fields lack or assume, and how to fix that.
    pub notes: Vec<String>,
}

impl SparkSummary {
    /// Whether there is no finding although logs show the pauses of some tasks.
    pub fn is_free_of_findings(&self) -> bool {
        self.findings.is_empty() && self.stages.iter().any(|stage| stage.paused_seconds.is_some())
    }
}

#[derive(Debug, Serialize)]
pub struct ApplicationSummary {
    pub id: Option<String>,
    pub name: Option<String>,
    /// The version of Spark.
    pub version: Option<String>,
}

impl From<&Application> for ApplicationSummary {
    fn from(application: &Application) -> ApplicationSummary {
        ApplicationSummary {
            id: application.id.clone(),
            name: application.name.clone(),
            version: application.version.clone(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct ExecutorSummary {
    pub id: String,
    /// The name of its GC log.
    pub jvm: Option<String>,
    pub matched_by: Option<MatchMethod>,
    /// The log's clock minus the driver's, if the pauses were shifted by that much.
    pub clock_offset_seconds: Option<f64>,
    /// The start of Spark's reason for removing it.
    pub removed_reason: Option<String>,
    /// How its GC log ends.
    pub exit_reason: Option<ExitReason>,
    #[serde(rename = "tasks")]
    pub task_count: u64,
    pub task_seconds: Seconds,
    /// The sum over its tasks, so a pause counts once for each task that it stopped.
    pub paused_seconds: Option<Seconds>,
}

/// The evidence by which a log was assigned to an executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchMethod {
    Path,
    Time,
}

#[derive(Debug, Serialize)]
pub struct StageSummary {
    pub stage_id: i64,
    pub attempt: i64,
    pub name: Option<String>,
    #[serde(rename = "tasks")]
    pub task_count: u64,
    pub task_seconds: Seconds,
    /// The number of tasks whose pauses a log shows. `paused_seconds` covers only those.
    #[serde(rename = "measured_tasks")]
    pub measured_task_count: u64,
    pub paused_seconds: Option<Seconds>,
    /// `paused_seconds` divided by the duration of the measured tasks.
    pub paused_ratio: Option<f64>,
    /// The sum of Spark's own `JVM GC Time`, which lost tasks do not have.
    pub jvm_gc_seconds: Seconds,
    pub most_paused_task: Option<TaskSummary>,
}

#[derive(Debug, Serialize)]
pub struct TaskSummary {
    pub task_id: u64,
    pub executor: String,
    #[serde(rename = "seconds")]
    pub duration: Seconds,
    pub paused_seconds: Seconds,
}

/// A finding with the stage, task and executor that it is about.
#[derive(Debug, Serialize)]
pub struct SparkFinding {
    #[serde(flatten)]
    pub finding: Finding,
    pub stage_id: Option<i64>,
    pub attempt: Option<i64>,
    pub task_id: Option<u64>,
    pub executor: Option<String>,
}

/// A GC log that belongs to no executor.
#[derive(Debug, Serialize)]
pub struct UnmatchedLog {
    pub jvm: String,
    pub reason: UnmatchedReason,
}

/// Why a GC log belongs to no executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum UnmatchedReason {
    /// Its path names an executor or container that the event log does not have.
    UnknownExecutor,
    /// Its path names another application.
    OtherApplication,
    /// Its path names an executor that another log fits better.
    Duplicate,
    /// Its path names no executor, and it has no wall-clock timestamps.
    NoWallClock,
    /// Its path names no executor, and its times fit none.
    NoExecutorAtThatTime,
    /// Its path names no executor, and its times do not single one out.
    Ambiguous,
}

/// Orders numeric ids by their value.
pub(super) fn compare_executor_ids(left: &str, right: &str) -> Ordering {
    (left.len(), left).cmp(&(right.len(), right))
}

/// Summarizes each executor, in ascending order of id.
pub(super) fn summarize_executors(join: &ApplicationJoin<'_>) -> Vec<ExecutorSummary> {
    let mut summaries = Vec::with_capacity(join.executors.len());
    for joined in &join.executors {
        summaries.push(ExecutorSummary {
            id: joined.executor.id.clone(),
            jvm: joined.log.map(|log| log.jvm.name.clone()),
            matched_by: joined.match_method,
            clock_offset_seconds: match joined.clock {
                ClockComparison::Corrected(offset) => Some(offset as f64 / SECOND as f64),
                _ => None,
            },
            removed_reason: joined.executor.removal.as_ref().map(|removal| removal.reason.clone()),
            exit_reason: joined.get_exit_reason(),
            task_count: joined.totals.task_count,
            task_seconds: Seconds(joined.totals.task_time),
            paused_seconds: joined.is_measurable.then_some(Seconds(joined.totals.paused_time)),
        });
    }
    summaries.sort_compactly_by(|left, right| compare_executor_ids(&left.id, &right.id));
    summaries
}

/// Summarizes each stage that has a task, in descending order of paused time. Stages without a measured task come last,
/// in descending order of Spark's own GC time.
pub(super) fn summarize_stages(join: &ApplicationJoin<'_>) -> Vec<StageSummary> {
    let stages = join.application.stages.iter().zip(&join.stage_totals);
    let mut summaries = Vec::new();
    for (stage, totals) in stages.filter(|(_, totals)| totals.task_count > 0) {
        summaries.push(StageSummary {
            stage_id: stage.id,
            attempt: stage.attempt,
            name: stage.name.clone(),
            task_count: totals.task_count,
            task_seconds: Seconds(totals.task_time),
            measured_task_count: totals.measured_task_count,
            paused_seconds: totals.get_paused_time().map(Seconds),
            paused_ratio: totals.get_paused_ratio(),
            jvm_gc_seconds: Seconds(totals.jvm_gc_time),
            most_paused_task: totals.most_paused_task.map(|paused| TaskSummary {
                task_id: paused.task.id,
                executor: join.application.executors[paused.task.executor_index].id.clone(),
                duration: Seconds(paused.task.get_duration()),
                paused_seconds: Seconds(paused.paused_time),
            }),
        });
    }
    summaries.sort_compactly_by_key(|stage| {
        (Reverse((stage.paused_seconds, stage.jvm_gc_seconds)), stage.stage_id, stage.attempt)
    });
    summaries
}
