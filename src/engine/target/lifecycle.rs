//! Decides when a run has ended, and when its target is shown.
//!
//! The parser ends a run at its exit lines, and at another JVM's start in the same file. This module ends it when its
//! writer has closed the log, when the log has been deleted, or when it has a successor in another file. If that
//! turns out to be wrong, the run goes on with its next line, and no pause is lost.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::Target;
use super::context::{PollContext, PollOptions};
use super::poll::FeedSettings;
use super::run::{PauseState, Run, RunStatus};
use super::writers::{FileEvent, WriterClose};
use crate::discovery::ProcessStatus;
use crate::event::{LogClosure, Nanos, SECOND};
use crate::parser::LogStart;
use crate::platform::FileEventKind;
use crate::tail::{PollDepth, RunFileStatus, RunId};

/// A rotation also closes and deletes files, so a run ends only if no file has continued it after this long.
const END_GRACE_PERIOD: Nanos = SECOND;
/// How long a run must have been silent before a later run is taken for its successor.
const MIN_SILENCE_BEFORE_SUCCESSOR: Nanos = 60 * SECOND;
/// The longest uptime of a JVM whose open and close of the log can be mistaken for those of a tool.
const MAX_BRIEF_RUN_UPTIME: Nanos = 2 * SECOND;
/// How long an ended target stays in the scrape after it was first shown as ended.
const ENDED_TARGET_RETENTION: Nanos = 300 * SECOND;
/// The difference that is allowed between the clocks of a log, its file system and this process.
const CLOCK_TOLERANCE: Nanos = SECOND;

/// What happens to the counters once the backlog that a target had at the start has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BacklogPolicy {
    /// They are kept.
    #[default]
    Count,
    /// They are kept. The log appeared while this process was running, so its lines are new.
    CountAsNew,
    /// They are reset if the start of a run is missing, because an earlier exporter may have shown more.
    CountIfStartIsPresent,
    /// They are reset if the file of a running run is missing, because a process without state may have shown more.
    CountIfFilesArePresent,
    /// They are reset.
    Discard,
}

/// The state of a target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lifecycle {
    /// This process has not yet read its logs to their end, so it is not shown.
    CatchingUp { policy: BacklogPolicy, first_shown_as_ended: Option<Nanos> },
    /// It has a run that is not known to have ended, an empty log, or a running process.
    Running,
    /// All its runs have ended.
    Ended { first_shown: Option<Nanos> },
}

impl Default for Lifecycle {
    fn default() -> Lifecycle {
        Lifecycle::from_policy(BacklogPolicy::default())
    }
}

impl Lifecycle {
    pub fn from_policy(policy: BacklogPolicy) -> Lifecycle {
        Lifecycle::CatchingUp { policy, first_shown_as_ended: None }
    }

    /// Whether the lines that are being read have only just been written: the target has caught up, or its policy is
    /// `CountAsNew`.
    pub fn is_reading_new_lines(self) -> bool {
        !matches!(self, Lifecycle::CatchingUp { policy, .. } if policy != BacklogPolicy::CountAsNew)
    }

    /// Restarts the time for which an ended target stays in the scrape, because its counters have changed.
    pub fn restart_retention(&mut self) {
        match self {
            Lifecycle::CatchingUp { first_shown_as_ended: first_shown, .. }
            | Lifecycle::Ended { first_shown } => {
                *first_shown = None;
            }
            Lifecycle::Running => {}
        }
    }

    pub fn get_first_shown_as_ended(self) -> Option<Nanos> {
        match self {
            Lifecycle::CatchingUp { first_shown_as_ended, .. } => first_shown_as_ended,
            Lifecycle::Ended { first_shown } => first_shown,
            Lifecycle::Running => None,
        }
    }
}

/// For each running run without a file, since when that has been the case.
pub(super) type PendingEnds = BTreeMap<RunId, Nanos>;

/// The latest activity among other runs, which makes them successors.
#[derive(Clone, Copy, Default)]
struct SuccessorEvidence {
    /// The first write of the latest run that has had a collection.
    collecting_run_start: Option<(Nanos, RunId)>,
    /// The last write of any run.
    last_write: Option<(Nanos, RunId)>,
}

impl Target {
    /// Whether this process has read the target's logs to their end, so that its counters can be shown.
    pub fn has_caught_up(&self) -> bool {
        !matches!(self.lifecycle, Lifecycle::CatchingUp { .. })
    }

    /// Returns what happens to the counters at the end of the backlog. `None` once that has been reached.
    pub fn get_backlog_policy(&self) -> Option<BacklogPolicy> {
        match self.lifecycle {
            Lifecycle::CatchingUp { policy, .. } => Some(policy),
            Lifecycle::Running | Lifecycle::Ended { .. } => None,
        }
    }

    /// Whether all runs have ended.
    pub fn has_ended(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Ended { .. })
    }

    /// Returns the time from which an ended target is no longer shown.
    pub fn get_retirement_time(&self) -> Option<Nanos> {
        self.lifecycle.get_first_shown_as_ended().map(|time| time.saturating_add(ENDED_TARGET_RETENTION))
    }

    /// Records `now` as the time at which a scrape first showed the target as ended, if it has ended and has no such
    /// time.
    pub fn record_scrape(&mut self, now: Nanos) {
        if let Lifecycle::Ended { first_shown: first_shown @ None } = &mut self.lifecycle {
            *first_shown = Some(now);
            self.is_unsaved = true;
        }
    }

    /// Makes the next poll begin like the first after a restart, and closes all files.
    pub fn suspend_tailing(&mut self) {
        self.tailer.close_all_files();
        self.writers = Default::default();
        let policy = self.get_backlog_policy().unwrap_or_default();
        self.lifecycle =
            Lifecycle::CatchingUp { policy, first_shown_as_ended: self.lifecycle.get_first_shown_as_ended() };
    }

    /// Resets the counters at the end of the backlog, or at `now` if the target has caught up.
    pub fn discard_counters(&mut self, now: Nanos) {
        match &mut self.lifecycle {
            Lifecycle::CatchingUp { policy, .. } => *policy = BacklogPolicy::Discard,
            Lifecycle::Running | Lifecycle::Ended { .. } => self.reset_counters(now),
        }
        self.is_unsaved = true;
    }

    /// Changes the backlog policy `Count` to `CountIfFilesArePresent`. Any other policy is kept.
    pub fn require_complete_backlog(&mut self) {
        if let Lifecycle::CatchingUp { policy: policy @ BacklogPolicy::Count, .. } = &mut self.lifecycle {
            *policy = BacklogPolicy::CountIfFilesArePresent;
            self.is_unsaved = true;
        }
    }

    /// Records an event of one of its files, and queues the poll that it calls for.
    pub fn record_file_event(&mut self, event: FileEvent) {
        match event.kind {
            FileEventKind::Written | FileEventKind::ClosedByWriter => {
                self.tailer.queue_written_file(&event.log_path, event.inode)
            }
            FileEventKind::MetadataChanged => _ = self.tailer.queue_log(&event.log_path, PollDepth::Metadata),
            FileEventKind::Opened | FileEventKind::ClosedByReader => {}
        }
        self.writers.record_event(event);
    }

    /// Forgets what events have shown about writers, except pending closes, because some events were lost.
    pub fn forget_writers(&mut self) {
        self.writers.retain_files(|_| false);
    }

    /// Returns when the next run ends unless a file continues it.
    pub fn get_next_end_time(&self) -> Option<Nanos> {
        // Runs do not expire during the catch-up, which an unreadable file can prolong without limit.
        if !self.has_caught_up() {
            return None;
        }
        let first_time = self.pending_ends.values().copied().chain(self.writers.get_first_close_time()).min();
        first_time.map(|time| time.saturating_add(END_GRACE_PERIOD))
    }

    /// Whether a running run cannot write, because its file system is full. It examines the current run only.
    pub fn is_disk_full(&self) -> bool {
        self.runs.list_running_ids().next().is_some_and(|run_id| self.tailer.is_run_file_system_full(run_id))
    }

    /// Whether the current run's log ends inside a pause that it may have been unable to finish logging.
    pub fn is_pause_state_unknown(&self) -> bool {
        self.get_current_run().is_some_and(|run| run.timeline.pause == PauseState::Unknown)
    }

    /// Moves `counters_start` back to `time`, but only during the target's first catch-up. A `time` of 0 is unknown.
    pub(super) fn lower_counters_start(&mut self, time: Nanos) {
        if !self.has_caught_up() && self.history_end.is_none() && time > 0 {
            self.counters_start = Some(self.counters_start.map_or(time, |start| start.min(time)));
        }
    }

    /// Updates the running runs of `polled_logs`, which have been read to their end. During the catch-up, ends
    /// superseded runs and applies the backlog policy; it returns early for finished logs, and if an active file is
    /// unreadable while the policy can reset the counters. Then ends the exited and expired runs, updates
    /// `history_end`, and removes the runs whose checkpoints have expired.
    pub(super) fn update_lifecycle(
        &mut self,
        polled_logs: &[Arc<Path>],
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) {
        let now = options.now;
        let running_ids = polled_logs.iter().flat_map(|log_path| self.tailer.list_running_runs(log_path));
        for run_id in running_ids.collect::<Vec<RunId>>() {
            self.examine_running_run(run_id, context, now);
        }
        if !self.has_caught_up() {
            // An active file that cannot be read yet still has its backlog ahead.
            let may_reset =
                !matches!(self.get_backlog_policy(), Some(BacklogPolicy::Count | BacklogPolicy::CountAsNew));
            if may_reset && self.tailer.has_unreadable_active_file() {
                return;
            }
            self.end_superseded_runs(context, options);
            if !context.is_live() {
                return;
            }
            self.finish_backlog(context, now);
        }
        self.end_exited_runs(context, options);
        self.end_expired_runs(now.saturating_sub(END_GRACE_PERIOD), context, options);
        // Every log that is still to be discovered has appeared since `discovery_time`.
        let appearance_time = options.discovery_time.saturating_sub(CLOCK_TOLERANCE);
        self.history_end = self.newest_counted_time.map(|time| time.min(appearance_time));
        for run_id in self.tailer.remove_expired_entries(now) {
            self.runs.remove(run_id);
        }
    }

    /// Ends the runs whose file was closed or deleted up to `time`.
    pub fn end_expired_runs(
        &mut self,
        time: Nanos,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) {
        let closes = self.writers.take_closes_until(time);
        let mut run_ids: Vec<RunId> = closes.iter().filter_map(|close| self.find_exited_run(close)).collect();
        let deleted_runs = self.pending_ends.extract_if(.., |_, since| *since <= time);
        run_ids.extend(deleted_runs.map(|(run_id, _)| run_id));
        for run_id in run_ids {
            self.end_run(run_id, context, options);
        }
        self.update_target_status();
    }

    /// Ends the runs that have a successor, and forgets the writers of files that are not open. The cost grows with the
    /// number of runs.
    pub fn end_superseded_runs(&mut self, context: &PollContext, options: &mut PollOptions<'_, '_>) {
        let mut evidence = SuccessorEvidence::default();
        for (run_id, run) in self.runs.iter().filter(|(_, run)| run.get_status() != RunStatus::Historical) {
            evidence.last_write = evidence.last_write.max(Some((run.last_write_time, run_id)));
            let start = run.timeline.has_collected.then_some((run.first_write_time, run_id));
            evidence.collecting_run_start = evidence.collecting_run_start.max(start);
        }
        let is_superseded = |run_id: &RunId| self.is_superseded(*run_id, evidence, context, options.now);
        for run_id in self.runs.list_running_ids().filter(is_superseded).collect::<Vec<RunId>>() {
            self.end_run(run_id, context, options);
        }
        self.writers.retain_files(|inode| self.tailer.is_file_open(inode));
        self.update_target_status();
    }

    /// During the catch-up, ends the running run that wrote last if the new run `run_id` is its successor, so that
    /// events stay in order.
    pub(super) fn end_predecessor(
        &mut self,
        run_id: RunId,
        first_write_time: Nanos,
        has_collected: bool,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) {
        let start = Some((first_write_time, run_id));
        let evidence =
            SuccessorEvidence { collecting_run_start: start.filter(|_| has_collected), last_write: start };
        let predecessor_id = self.runs.list_running_ids().next().filter(|_| !self.has_caught_up());
        if let Some(predecessor_id) =
            predecessor_id.filter(|&id| self.is_superseded(id, evidence, context, options.now))
        {
            self.end_run(predecessor_id, context, options);
        }
    }

    /// Whether `evidence` has another run that was active after the last write of `run_id` and, for live logs, `run_id`
    /// is also abandoned. If `run_id` has had a collection, that run must have started after the write and have had one
    /// too, unlike `java -version`.
    fn is_superseded(
        &self,
        run_id: RunId,
        evidence: SuccessorEvidence,
        context: &PollContext,
        now: Nanos,
    ) -> bool {
        let Some(run) = self.runs.get(run_id) else { return false };
        let successor =
            if run.timeline.has_collected { evidence.collecting_run_start } else { evidence.last_write };
        successor.is_some_and(|(time, successor_id)| {
            successor_id != run_id && (time, successor_id) > (run.last_write_time, run_id)
        }) && (!context.is_live() || self.is_abandoned(run_id, run, now))
    }

    /// Whether `run` has been silent for `MIN_SILENCE_BEFORE_SUCCESSOR`, and no writer is known to hold its file.
    fn is_abandoned(&self, run_id: RunId, run: &Run, now: Nanos) -> bool {
        now.saturating_sub(run.last_write_time) >= MIN_SILENCE_BEFORE_SUCCESSOR
            && !self.tailer.get_run_file(run_id).is_some_and(|file| self.writers.is_held(file.inode))
    }

    /// Gives `run_id` a pending end if its log is closed by an exit, or its file is deleted, or unlisted and abandoned;
    /// otherwise removes its pending end. Updates its pause state, which becomes `Unknown` in a pause if the file is
    /// deleted or its file system is full. Does nothing for finished logs.
    fn examine_running_run(&mut self, run_id: RunId, context: &PollContext, now: Nanos) {
        let Some(run) = self.runs.get(run_id).filter(|_| context.is_live()) else { return };
        let file_status = self.tailer.get_run_file_status(run_id);
        let modified = self.tailer.get_run_file(run_id).map_or(now, |file| file.modified);
        if self.get_log_closure(run_id) == Some(LogClosure::Exit) {
            self.pending_ends.entry(run_id).or_insert(modified.min(now));
        } else if file_status == RunFileStatus::Deleted
            || file_status == RunFileStatus::Unlisted && self.is_abandoned(run_id, run, now)
        {
            self.pending_ends.entry(run_id).or_insert(now);
        } else {
            self.pending_ends.remove(&run_id);
        }
        let Some(run) = self.runs.get_transient_mut(run_id) else { return };
        run.update_pause_state(modified);
        let is_paused = matches!(run.timeline.pause, PauseState::PausedSince(_));
        if is_paused && (file_status == RunFileStatus::Deleted || self.tailer.is_run_file_system_full(run_id))
        {
            run.timeline.pause = PauseState::Unknown;
        }
    }

    /// Returns `Rotation` or `Exit` if the log of `run_id` ends with a closing tag. If the log does not show which of
    /// the two applies, only a numbered file is taken to have been rotated.
    fn get_log_closure(&self, run_id: RunId) -> Option<LogClosure> {
        Some(match self.runs.get(run_id)?.parser.get_log_closure()? {
            LogClosure::RotationOrExit if self.tailer.is_run_file_numbered(run_id) => LogClosure::Rotation,
            LogClosure::RotationOrExit => LogClosure::Exit,
            closure => closure,
        })
    }

    /// Returns the run whose JVM's exit `close` shows. Returns `None` for a rotation. A close after a brief open counts
    /// only if the run was found since that open, and its uptime is at most `MAX_BRIEF_RUN_UPTIME`.
    fn find_exited_run(&self, close: &WriterClose) -> Option<RunId> {
        let run_id = self.tailer.find_closed_run(&close.log_path, close.inode, close.time)?;
        let run =
            self.runs.get(run_id).filter(|_| self.get_log_closure(run_id) != Some(LogClosure::Rotation))?;
        let is_whole_life = |open_time: Nanos| {
            run.found_time >= open_time
                && run.timeline.last_event_time.get_uptime() <= Some(MAX_BRIEF_RUN_UPTIME)
        };
        close.brief_open_time.is_none_or(is_whole_life).then_some(run_id)
    }

    /// Makes the parser of `run_id` emit the end of the run, tells the tailer, and closes the run's file.
    pub(super) fn end_run(
        &mut self,
        run_id: RunId,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) {
        if self.runs.get(run_id).is_none() {
            return;
        }
        if self.is_run_of_running_process(run_id) {
            self.end_run_with_deferred_exit(run_id, context, options);
        } else {
            self.run_parser(run_id, FeedSettings::without_file(context), options, |parser, sink| {
                parser.end_run(sink)
            });
        }
        self.report_run_progress(run_id);
        self.tailer.close_run_file(run_id);
    }

    /// Ends the catch-up: resets the counters if the backlog policy requires it, limits `counters_start` to `now` for
    /// live logs, and switches to `Running` or `Ended`. Does nothing if the target has caught up.
    pub(super) fn finish_backlog(&mut self, context: &PollContext, now: Nanos) {
        let Lifecycle::CatchingUp { policy, first_shown_as_ended } = self.lifecycle else { return };
        let must_reset = match policy {
            BacklogPolicy::Count | BacklogPolicy::CountAsNew => false,
            BacklogPolicy::CountIfStartIsPresent => {
                self.runs.iter().any(|(_, run)| run.parser.get_log_start() == Some(LogStart::MidRun))
            }
            BacklogPolicy::CountIfFilesArePresent => self.tailer.has_missing_restored_file(),
            BacklogPolicy::Discard => true,
        };
        if must_reset {
            self.reset_counters(now);
        }
        if context.is_live() {
            self.is_unsaved |= self.counters_start.is_none() || policy != BacklogPolicy::Count;
            self.counters_start = Some(self.counters_start.map_or(now, |start| start.min(now)));
        }
        self.lifecycle = Lifecycle::Ended { first_shown: first_shown_as_ended };
        self.update_target_status();
    }

    /// Sets the lifecycle to `Running` if the target has a running run or a discovered JVM that has not exited, or is a
    /// configured target with files and no runs; otherwise to `Ended`. Does nothing during the catch-up.
    fn update_target_status(&mut self) {
        let is_running_without_run = match self.get_process_status() {
            Some(status) => status != ProcessStatus::Exited,
            None => self.runs.is_empty() && self.tailer.get_file_count() > 0,
        };
        let is_running = is_running_without_run || self.runs.list_running_ids().next().is_some();
        match self.lifecycle {
            Lifecycle::Running if !is_running => self.lifecycle = Lifecycle::Ended { first_shown: None },
            Lifecycle::Ended { first_shown } if is_running => {
                self.is_unsaved |= first_shown.is_some();
                self.lifecycle = Lifecycle::Running;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fs_util::Inode;

    #[test]
    fn close_schedules_the_end_of_a_run_only_after_the_catch_up() {
        let mut target = Target::default();
        target.record_file_event(FileEvent {
            log_path: Path::new("gc.log").into(),
            inode: Inode::default(),
            kind: FileEventKind::ClosedByWriter,
            time: 5 * SECOND,
        });
        assert_eq!(target.get_next_end_time(), None);
        target.lifecycle = Lifecycle::Running;
        assert_eq!(target.get_next_end_time(), Some(5 * SECOND + END_GRACE_PERIOD));
    }
}
