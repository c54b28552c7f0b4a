//! Joins a Spark application with the GC logs of its executors.
//!
//! [`summarize_application`] works in these steps:
//!
//! 1. `matching` assigns a run of a GC log to each executor: by `log_path`, or else by the evidence in `clock`.
//! 2. `join` takes one executor at a time, and computes each task's overlap with its pauses.
//! 3. `settings`, `findings` and `notes` interpret the result, and `schema` holds it.
//!
//! Tasks and pauses stay in a [`RecordStore`] that the caller supplies. Memory follows the number of stages and
//! executors, and the pauses of one executor.

mod clock;
mod diagnosis;
mod findings;
mod gc_run;
mod join;
mod log_path;
mod matching;
mod notes;
mod pause_index;
pub mod schema;
mod settings;
pub mod timeline;
mod top_list;

use std::io;

pub use self::findings::{SPARK_FINDING_IDS, format_stage_id};
pub use self::gc_run::GcRun;
pub use self::join::GC_BOUND_RATIO;
pub use self::pause_index::PauseInterval;
use self::schema::{SparkSummary, summarize_executors, summarize_stages};
use self::timeline::SparkTimeline;
use super::schema::JvmSummary;
use crate::spark::{Application, SparkTask};

/// One run of one of the GC logs that the user passed.
#[derive(Clone, Copy)]
pub struct LoggedRun<'a> {
    /// The summary of the whole log, which can have other runs too.
    pub jvm: &'a JvmSummary,
    /// The absolute form of the log's name. A relative name can omit the directories that identify an executor.
    pub absolute_path: &'a str,
    pub run: &'a GcRun,
}

/// Storage for the records whose number grows with the logs.
pub trait RecordStore {
    /// Returns the pauses of the run at `run_index` in the list that [`summarize_application`] received.
    fn load_pauses(&self, run_index: usize) -> io::Result<Vec<PauseInterval>>;

    /// Calls `on_task` for each task of the executor at `executor_index` in [`Application::executors`].
    fn visit_tasks(&self, executor_index: usize, on_task: &mut dyn FnMut(&SparkTask)) -> io::Result<()>;
}

/// Computes the summary of `application` from `runs`, and adds a lane for each executor to `timeline` if there is one.
/// Fails only if `store` does.
pub fn summarize_application(
    application: &Application,
    runs: &[LoggedRun<'_>],
    store: &dyn RecordStore,
    timeline: Option<&mut SparkTimeline>,
) -> io::Result<SparkSummary> {
    let matching = matching::match_runs(application, runs, store)?;
    let join = join::join_application(application, runs, &matching, store, timeline)?;
    let problems = diagnosis::detect_problems(&join);
    let settings = settings::recommend_settings(&join, &problems);
    Ok(SparkSummary {
        application: application.into(),
        executors: summarize_executors(&join),
        stages: summarize_stages(&join),
        findings: findings::describe_problems(&join, &problems, &settings),
        notes: notes::build_notes(&join, &matching.unmatched_logs, &settings),
        unmatched_logs: matching.unmatched_logs,
        settings: settings.values,
    })
}
