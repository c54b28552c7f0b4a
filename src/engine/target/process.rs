//! Applies to a discovered target what the system says about its JVM.
//!
//! The log of a configured source is the only evidence of its JVM. A discovered target also has a
//! [`ProcessStatus`], which ends its runs without a grace period and keeps it running without a log. A log
//! that is closed or deleted while its JVM runs ends its run, but the exit is counted only when the JVM exits.

use super::context::{PollContext, PollOptions};
use super::poll::FeedSettings;
use super::run::{History, Run};
use super::{BacklogPolicy, Target};
use crate::discovery::{ProcessLog, ProcessStatus};
use crate::event::{Event, ExitReason, MILLISECOND, Nanos, SECOND, Sink, Time};
use crate::tail::{RunId, RunOrigin};

/// The time that is allowed for reading the existing lines of an overlapping log.
const OVERLAP_READ_DURATION: Nanos = SECOND;
/// How far a JVM's `start_time` can be too early: two ticks of the kernel's clock. No JVM finishes a collection that
/// soon after its start.
const START_TIME_UNCERTAINTY: Nanos = 20 * MILLISECOND;

/// What is known about the JVM of a discovered target.
#[derive(Clone, Copy, Debug)]
pub(super) struct ProcessState {
    status: ProcessStatus,
    /// Whether the runs that precede `status` have been ended.
    has_ended_earlier_runs: bool,
    deferred_exit: Option<DeferredExit>,
}

/// The exit of a run that has ended while its JVM was running.
#[derive(Clone, Copy, Debug)]
struct DeferredExit {
    run_id: RunId,
    time: Time,
    reason: ExitReason,
}

impl Target {
    /// Records the status of the target's JVM. It takes effect once the next poll has read the logs to their end.
    pub fn set_process_status(&mut self, status: ProcessStatus) {
        if self.get_process_status() != Some(status) {
            let deferred_exit = self.process.and_then(|process| process.deferred_exit);
            self.process = Some(ProcessState { status, has_ended_earlier_runs: false, deferred_exit });
        }
    }

    /// Returns the status of the target's JVM. `None` for the target of a configured source.
    pub fn get_process_status(&self) -> Option<ProcessStatus> {
        self.process.map(|process| process.status)
    }

    /// Whether its JVM has exited, and a poll has read the logs to their end since.
    pub fn has_finished_process(&self) -> bool {
        self.process
            .is_some_and(|process| process.status == ProcessStatus::Exited && process.has_ended_earlier_runs)
    }

    /// Ends the runs of JVMs that have exited: all of them, or those that were last written before the running JVM's
    /// start. It does so once for each status.
    pub(super) fn end_exited_runs(&mut self, context: &PollContext, options: &mut PollOptions<'_, '_>) {
        let Some(process) = self.process.as_mut().filter(|process| !process.has_ended_earlier_runs) else {
            return;
        };
        process.has_ended_earlier_runs = true;
        let end_time = match process.status {
            ProcessStatus::Running { start_time, .. } => start_time,
            ProcessStatus::Exited => Nanos::MAX,
        };
        self.count_deferred_exit(end_time, context, options);
        let has_exited = |&run_id: &RunId| {
            let has_collected = self.runs.get(run_id).is_some_and(|run| run.timeline.has_collected);
            let earliest_write_time = compute_earliest_write_time(end_time, has_collected);
            self.tailer.get_run_file(run_id).is_none_or(|file| file.modified < earliest_write_time)
        };
        for run_id in self.runs.list_running_ids().filter(has_exited).collect::<Vec<RunId>>() {
            self.end_run(run_id, context, options);
        }
    }

    /// Whether `run_id` is the only running run, and was written by a JVM that is known to be running.
    pub(super) fn is_run_of_running_process(&self, run_id: RunId) -> bool {
        let Some(ProcessStatus::Running { start_time, .. }) = self.get_process_status() else { return false };
        self.runs.list_running_ids().eq([run_id])
            && self.runs.get(run_id).is_some_and(|run| !run.precedes_jvm(start_time))
    }

    /// Makes the parser of `run_id` end its run, and stores the exit instead of counting it.
    pub(super) fn end_run_with_deferred_exit(
        &mut self,
        run_id: RunId,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) {
        let mut deferred_exit = None;
        self.run_parser(run_id, FeedSettings::without_file(context), options, |parser, run_sink| {
            let mut handle_event = |event: Event<'_>| match event {
                Event::JvmExit(time, reason) => deferred_exit = Some(DeferredExit { run_id, time, reason }),
                _ => run_sink.handle_event(event),
            };
            let sink: &mut dyn FnMut(Event<'_>) = &mut handle_event;
            parser.end_run(&mut { sink });
        });
        if let Some(process) = &mut self.process {
            process.deferred_exit = deferred_exit;
        }
    }

    /// Counts and removes the deferred exit if its run was last written before `end_time`. It is not counted if the JVM
    /// has written a log since, because that has its own exit.
    fn count_deferred_exit(
        &mut self,
        end_time: Nanos,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) {
        let Some(process) = &mut self.process else { return };
        let has_exited =
            |exit: &mut DeferredExit| self.runs.get(exit.run_id).is_none_or(|run| run.precedes_jvm(end_time));
        let Some(DeferredExit { run_id, time, reason }) = process.deferred_exit.take_if(has_exited) else {
            return;
        };
        if self.runs.get_current_id() == Some(run_id) && self.runs.list_running_ids().next().is_none() {
            self.run_parser(run_id, FeedSettings::without_file(context), options, |_, sink| {
                sink.handle_event(Event::JvmExit(time, reason));
            });
        }
    }

    /// Makes the lines that an overlapping log has at `now` history. It is for a log without dates, which does not show
    /// which of them have been counted.
    pub(super) fn find_overlap_history(&self, now: Nanos) -> Option<History> {
        matches!(self.get_process_status()?, ProcessStatus::Running { log: ProcessLog::Overlapping, .. })
            .then_some(History::ModifiedBefore(now.saturating_add(OVERLAP_READ_DURATION)))
    }

    /// Makes a file history if it was complete before the running JVM's start. It applies to a target that has
    /// counted nothing, if discovery has run before: another target can then have counted the archives.
    pub(super) fn find_history_before_process(&self, origin: &RunOrigin) -> Option<History> {
        let ProcessStatus::Running { start_time, .. } = self.get_process_status()? else { return None };
        let has_earlier_discovery =
            self.lifecycle.is_reading_new_lines() || self.get_backlog_policy() == Some(BacklogPolicy::Count);
        let earliest_write_time =
            compute_earliest_write_time(start_time, origin.head.first_collection_end.is_some());
        let is_history = has_earlier_discovery && origin.stat.modified < earliest_write_time;
        is_history.then_some(History::ModifiedBefore(earliest_write_time))
    }
}

impl Run {
    /// Whether a JVM that started at `start_time` cannot have written the last line of this run.
    fn precedes_jvm(&self, start_time: Nanos) -> bool {
        self.last_write_time < compute_earliest_write_time(start_time, self.timeline.has_collected)
    }
}

/// Returns a lower bound on the last write to a log of the JVM that started at `start_time`. If the log has a
/// collection, the bound also excludes the writes of a JVM that was killed immediately before that start.
fn compute_earliest_write_time(start_time: Nanos, has_collection: bool) -> Nanos {
    if has_collection { start_time.saturating_add(START_TIME_UNCERTAINTY) } else { start_time }
}
