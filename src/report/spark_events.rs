//! [`SparkEvents`], which reads `--spark-events` and joins it with the reports of the GC logs.
//!
//! The event log is read once. Its tasks are spooled by executor, because a task's log is known only after all tasks
//! have been seen.

use std::io;
use std::path::{self, Path};

use super::{Error, ReportFormat};
use crate::analysis::spark::timeline::SparkTimeline;
use crate::analysis::spark::{LoggedRun, PauseInterval, RecordStore, summarize_application};
use crate::render::JvmReport;
use crate::render::pause_spool::SpooledRun;
use crate::render::spark::SparkReport;
use crate::render::spool::{Spool, SpoolStream};
use crate::sorting::CompactSort;
use crate::spark::{Application, SparkTask, TaskOutcome, read_event_log};

/// Each executor buffers one block of tasks, which stays below 4 KiB with its last record.
const TASK_BLOCK_BYTES: usize = 3000;
/// The stored form of a task without `JVM GC Time`.
const MISSING_GC_TIME: u64 = u64::MAX;

/// An event log that has been read.
pub struct SparkEvents {
    application: Application,
    /// By executor index. It can end before the executors that have no task.
    task_streams: Vec<SpoolStream>,
}

impl SparkEvents {
    /// Reads the event log at `path`.
    pub fn from_path(path: &Path) -> Result<SparkEvents, Error> {
        let spool = Spool::default();
        let mut task_streams = Vec::new();
        let application = read_event_log(path, &mut |task| {
            if task_streams.len() <= task.executor_index {
                task_streams.resize_with(task.executor_index + 1, || {
                    spool.create_stream_with_blocks(TASK_BLOCK_BYTES)
                });
            }
            task_streams[task.executor_index].append_integers(&encode_task(task));
        })?;
        task_streams.iter_mut().try_for_each(SpoolStream::finish_writing).map_err(Error::Spool)?;
        Ok(SparkEvents { application, task_streams })
    }

    /// Joins the application with the runs of `reports`. The result has a timeline if `format` shows one.
    pub fn build_report(&self, reports: &[JvmReport], format: ReportFormat) -> Result<SparkReport, Error> {
        // The notes list logs in this order.
        let mut reports: Vec<&JvmReport> = reports.iter().collect();
        reports.sort_compactly_by_key(|report| &report.summary.name);
        let absolute_paths: Vec<String> =
            reports.iter().map(|report| convert_to_absolute(&report.summary.name)).collect();
        let mut store = SpoolStore { task_streams: &self.task_streams, runs: Vec::new() };
        let mut runs = Vec::new();
        for (report, absolute_path) in reports.iter().zip(&absolute_paths) {
            for spooled_run in &report.runs {
                runs.push(LoggedRun { jvm: &report.summary, absolute_path, run: &spooled_run.run });
                store.runs.push(spooled_run);
            }
        }
        let mut timeline = (format == ReportFormat::Html).then(|| SparkTimeline::new(&self.application));
        let summary = summarize_application(&self.application, &runs, &store, timeline.as_mut())
            .map_err(Error::Spool)?;
        Ok(SparkReport { summary, timeline })
    }
}

/// Returns `name` as an absolute path, or unchanged if the working directory is unknown.
fn convert_to_absolute(name: &str) -> String {
    path::absolute(name).map_or_else(|_| name.to_owned(), |path| path.to_string_lossy().into_owned())
}

fn encode_task(task: &SparkTask) -> [u64; 6] {
    let gc_time = task.jvm_gc_time.unwrap_or(MISSING_GC_TIME);
    [task.id, task.stage_index as u64, task.launch_time, task.finish_time, gc_time, task.outcome as u64]
}

fn decode_task(record: [u64; 6], executor_index: usize) -> SparkTask {
    let [id, stage_index, launch_time, finish_time, gc_time, outcome] = record;
    SparkTask {
        id,
        stage_index: stage_index as usize,
        executor_index,
        launch_time,
        finish_time,
        jvm_gc_time: (gc_time != MISSING_GC_TIME).then_some(gc_time),
        outcome: TaskOutcome::from_repr(outcome as usize).unwrap_or(TaskOutcome::Failed),
    }
}

struct SpoolStore<'a> {
    task_streams: &'a [SpoolStream],
    runs: Vec<&'a SpooledRun>,
}

impl RecordStore for SpoolStore<'_> {
    fn load_pauses(&self, run_index: usize) -> io::Result<Vec<PauseInterval>> {
        self.runs[run_index].load_pauses()
    }

    fn visit_tasks(&self, executor_index: usize, on_task: &mut dyn FnMut(&SparkTask)) -> io::Result<()> {
        let Some(stream) = self.task_streams.get(executor_index) else { return Ok(()) };
        stream.visit_integers(|record| on_task(&decode_task(record, executor_index)))
    }
}
