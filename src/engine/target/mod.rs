//! One target: its files, its runs and its counters, advanced by a synchronous poll.
//!
//! The daemon and the commands both read logs through [`Target`], so they count alike. A target knows nothing of
//! labels, threads or timers.

mod context;
mod excerpt;
mod inactive_gauges;
mod lifecycle;
mod poll;
mod process;
mod record;
mod run;
mod run_table;
mod sink;
mod statistics;
mod writers;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

pub use self::context::{Observer, PollContext, PollOptions, PollOutcome, ReadError};
pub(crate) use self::excerpt::{ExcerptItem, LogExcerpt};
pub use self::lifecycle::BacklogPolicy;
use self::lifecycle::{Lifecycle, PendingEnds};
use self::process::ProcessState;
pub use self::run::Run;
use self::run_table::RunTable;
pub use self::statistics::TargetStatistics;
pub use self::writers::FileEvent;
use self::writers::WriterTracker;
use crate::callers::Callers;
use crate::event::Nanos;
pub use crate::platform::FileEventKind;
use crate::stats::{SlidingMax, Totals};
use crate::tail::{Tailer, TargetId};

/// The runs of one set of labels, and what has been counted for them.
#[derive(Default)]
pub struct Target {
    /// Its files. Queue the logs to read here before each [`Target::poll_logs`].
    pub tailer: Tailer,
    runs: RunTable,
    totals: Arc<Totals>,
    recent_pauses: SlidingMax,
    /// `None` until a poll has a source of callers.
    callers: Option<Box<Callers>>,
    /// The log's clock minus JFR's.
    clock_offset: Option<i64>,
    /// The limits on label values under which `totals` was last shown.
    label_limits: Option<[usize; 5]>,
    lifecycle: Lifecycle,
    /// The time from which `totals` counts. It is final once the backlog has been read.
    counters_start: Option<Nanos>,
    /// The time of the newest line that has been counted.
    newest_counted_time: Option<Nanos>,
    /// The lines of a new run that were logged before this time are history. `None` until series can be shown.
    history_end: Option<Nanos>,
    /// Whether any run has had a GC line.
    has_gc_lines: bool,
    /// Whether one of the fields above has changed since it was last saved.
    is_unsaved: bool,
    /// Whether the last poll had a source of callers.
    has_caller_inputs: bool,
    /// `None` unless discovery has found its JVM through `/proc`.
    process: Option<ProcessState>,
    writers: WriterTracker,
    pending_ends: PendingEnds,
    /// The logs that the unfinished poll has begun.
    polled_logs: Vec<Arc<Path>>,
}

impl Target {
    /// Creates a target without logs. If `selected_names` is not empty, it reads only the files with those names.
    pub fn new(id: TargetId, selected_names: Vec<OsString>, policy: BacklogPolicy) -> Target {
        Target {
            tailer: Tailer::new(id, selected_names),
            lifecycle: Lifecycle::from_policy(policy),
            is_unsaved: true,
            ..Target::default()
        }
    }

    /// Returns its counters.
    pub fn get_totals(&self) -> &Totals {
        &self.totals
    }

    /// Whether any of its runs has had a GC line.
    pub fn has_gc_lines(&self) -> bool {
        self.has_gc_lines
    }

    /// Returns the run that the gauges describe: the running run that wrote last, or else the run that wrote last.
    pub fn get_current_run(&self) -> Option<&Run> {
        self.runs.get(self.runs.get_current_id()?)
    }

    /// Returns the path of the file of the run that the gauges describe, or else of the target's first file.
    pub fn get_current_file_path(&self) -> Option<&Path> {
        let run_file = self.runs.get_current_id().and_then(|run_id| self.tailer.get_run_file(run_id));
        run_file.map(|file| file.path).or_else(|| self.tailer.list_file_paths().next())
    }

    /// Whether the JVM of the current run overwrites its one file in place.
    pub fn is_circular(&self) -> bool {
        self.runs.get_current_id().is_some_and(|run_id| self.tailer.is_run_circular(run_id))
    }

    /// Sets every counter to zero at `now`.
    pub fn reset_counters(&mut self, now: Nanos) {
        Arc::make_mut(&mut self.totals).reset_counters();
        self.counters_start = Some(now);
        self.is_unsaved = true;
    }
}
