//! A target in the daemon: its poll, with the watches, timers, warnings and log lines that go with it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::error_counters::{ActiveWarnings, ErrorCounterKey, Warning};
use super::event_log::{PendingRequests, TargetEventLogger};
use super::registry::Binding;
use super::schedule::{PollActivity, PollSchedule};
use super::sweep::WatchCoverage;
use super::target::{
    BacklogPolicy, FileEvent, FileEventKind, Observer, PollContext, PollOptions, PollOutcome, Target,
};
use super::task::Services;
use super::watcher::{FileSubscriber, Subscription};
use crate::callers::CallerInputPaths;
use crate::clock::{Now, to_nanos};
use crate::config::Config;
use crate::event::{Event, Nanos};
use crate::fs_util::FileStat;
use crate::small_collections::SmallMap;
use crate::tail::{PollDepth, TargetId};

/// How much of one target's backlog is read before other targets are polled: about a millisecond of work.
const POLL_BUDGET_BYTES: usize = 1 << 20;
/// How much of the end of a backlog at the start goes to the event log.
const OBSERVED_BACKLOG_BYTES: u64 = 8 << 20;

/// Which logs of a target a poll examines, beside those that notifications name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum PollScope {
    /// No others.
    #[default]
    NotifiedLogs,
    /// Those that were written last.
    RecentLogs,
    /// Every file of every log.
    AllLogs,
    /// The same, for the last time before the exporter exits. A closed or deleted file ends its run at once.
    Final,
}

/// What has happened to a target since its last poll began.
#[derive(Default)]
pub struct PollRequest {
    pub scope: PollScope,
    pub has_new_binding: bool,
    pub has_lost_events: bool,
    pub file_events: Vec<FileEvent>,
    /// The logs in whose rotation sets a file has appeared, disappeared or changed its permissions.
    pub changed_logs: HashSet<Arc<Path>>,
    /// The paths to which files of the target have been moved.
    pub moved_files: Vec<Arc<Path>>,
}

/// The arguments of one poll, apart from its request.
pub struct MonitorContext<'a> {
    pub target_id: TargetId,
    pub binding: &'a Binding,
    /// The `jvm` label.
    pub jvm: &'a str,
    pub config: &'a Config,
    pub services: &'a Services,
    /// The time up to which discovery has found every log of the target.
    pub discovery_time: Nanos,
    pub now: Now,
}

/// What the engine has to do after a poll.
#[derive(Default)]
pub struct MonitorOutcome {
    pub has_rotated: bool,
    /// The time of the next poll, if no notification or sweep comes first.
    pub next_poll_time: Option<Instant>,
    pub moved_files: Vec<(TargetId, Arc<Path>)>,
    pub coverage: WatchCoverage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum MonitorState {
    /// No file is open, watched or claimed.
    #[default]
    Suspended,
    /// The last poll ran out of budget.
    InBacklog,
    /// The last poll reached the end of the logs.
    AtEnd,
}

/// A target, and what the daemon keeps beside it.
#[derive(Default)]
pub struct TargetMonitor {
    pub target: Target,
    pub warnings: ActiveWarnings,
    state: MonitorState,
    schedule: PollSchedule,
    /// The watched files of each log.
    watches: SmallMap<Arc<Path>, Vec<Subscription<FileSubscriber>>>,
    pending_requests: PendingRequests,
    /// The errors since the last poll that left no backlog.
    pending_warnings: Vec<Warning>,
    is_disk_full: bool,
}

impl TargetMonitor {
    pub fn new(target: Target) -> TargetMonitor {
        TargetMonitor { target, ..TargetMonitor::default() }
    }

    pub fn has_backlog(&self) -> bool {
        self.state == MonitorState::InBacklog
    }

    pub fn is_suspended(&self) -> bool {
        self.state == MonitorState::Suspended
    }

    /// Closes the target's files, and drops its watches, timers and warnings. The counters remain.
    pub fn suspend_polling(&mut self) {
        self.target.suspend_tailing();
        *self = TargetMonitor::new(std::mem::take(&mut self.target));
    }

    /// Claims the target's files before polling resumes, so that no other target counts one that has been moved.
    pub fn claim_files_if_suspended(&mut self, services: &Services) {
        if self.is_suspended() {
            self.target.tailer.claim_all_files(&services.resources);
        }
    }

    /// Reads about [`POLL_BUDGET_BYTES`] of new data at most, and updates the watches, warnings and poll timer. Only
    /// queues the logs if the target's discovered JVM has finished and it still has log paths.
    pub fn poll_target(
        &mut self,
        request: PollRequest,
        context: &MonitorContext<'_>,
        poll_context: &mut PollContext,
    ) -> MonitorOutcome {
        let MonitorContext { binding, services, now, .. } = *context;
        let scope = request.scope;
        let has_write_event = request.file_events.iter().any(|event| event.kind == FileEventKind::Written);
        // On NFS, another host can write to one file of the target while this host writes to another.
        if has_write_event
            && self.schedule.has_unannounced_writes(now.instant)
            && self.has_only_local_watches()
        {
            self.schedule.clear_unannounced_writes();
        }
        let is_write_announced = has_write_event
            || request.has_new_binding
            || !request.changed_logs.is_empty()
            || self.state != MonitorState::AtEnd;
        self.claim_files_if_suspended(services);
        self.queue_logs(request, binding);
        // What is written at the path of an exited JVM's log belongs to another JVM, which can have another target.
        if self.target.has_finished_process() && !binding.discovered.log_paths.is_empty() {
            return MonitorOutcome::default();
        }
        let outcome = self.read_logs(scope, context, poll_context);
        self.state = if outcome.has_backlog { MonitorState::InBacklog } else { MonitorState::AtEnd };
        if outcome.closed_file_count > 0 {
            services.counters.add_count(ErrorCounterKey::OPEN_FILES, outcome.closed_file_count);
        }
        if outcome.byte_count > 0 {
            // A scrape or timer can be ahead of a notification, so only a sweep shows that there is none.
            let can_be_unannounced =
                scope == PollScope::AllLogs || self.schedule.has_unannounced_writes(now.instant);
            let activity = PollActivity {
                is_unannounced: can_be_unannounced && !is_write_announced,
                has_rotated: outcome.has_rotated,
                is_circular: self.target.is_circular(),
                has_recording: !binding.discovered.jfr_paths.is_empty(),
            };
            self.schedule.record_activity(activity, now.instant);
        }
        // A JVM that cannot write causes no notification. One that writes has space.
        if scope >= PollScope::AllLogs || self.is_disk_full || self.target.is_pause_state_unknown() {
            self.is_disk_full = self.target.is_disk_full();
        }
        self.update_warnings(&outcome, context);
        let has_new_watch = self.update_watches(&outcome.polled_logs, context);

        let end_time = self
            .target
            .get_next_end_time()
            .map(|time| now.instant + Duration::from_nanos(time.saturating_sub(now.wall)));
        // A line can have been written between the last read and the new watch.
        let immediate_time = (outcome.has_backlog || has_new_watch).then_some(now.instant);
        let next_poll_time = [immediate_time, end_time, self.schedule.get_next_poll_time(now.instant)]
            .into_iter()
            .flatten()
            .min();
        MonitorOutcome {
            has_rotated: outcome.has_rotated,
            next_poll_time,
            moved_files: outcome.moved_files,
            coverage: self.get_watch_coverage(scope, context),
        }
    }

    /// Returns `Partial` if the target has recordings or profiles, which are not watched, or has an unreadable file.
    /// With a `scope` of all logs, also if one of its files is not local.
    fn get_watch_coverage(&self, scope: PollScope, context: &MonitorContext<'_>) -> WatchCoverage {
        let needs_polling = context.binding.has_callers
            || self.warnings.as_slice().iter().any(Warning::is_unreadable_file)
            || scope >= PollScope::AllLogs && !self.has_only_local_watches();
        WatchCoverage::from_completeness(!needs_polling)
    }

    fn has_only_local_watches(&self) -> bool {
        self.watches.values().flatten().all(Subscription::is_local)
    }

    /// Logs the pending requests and the totals, before the exporter exits.
    pub fn log_summary(&mut self, jvm: &str, services: &Services, now: Nanos) {
        let mut logger = TargetEventLogger {
            limits: &services.event_log_limits,
            pending_requests: &mut self.pending_requests,
            jvm,
            long_pause: Nanos::MAX,
            has_jfr: false,
            now,
        };
        logger.log_summary(&self.target.get_statistics().to_snapshot(now));
    }

    /// Queues the logs that `request` selects in the tailer, adds new logs of `binding`, and applies the file events.
    fn queue_logs(&mut self, request: PollRequest, binding: &Binding) {
        let target = &mut self.target;
        if let Some(status) = binding.discovered.process {
            target.set_process_status(status);
        }
        let is_full_poll = request.scope >= PollScope::AllLogs || self.state == MonitorState::Suspended;
        if is_full_poll {
            target.tailer.queue_all_logs();
        } else if request.scope == PollScope::RecentLogs {
            target.tailer.queue_recent_logs();
        }
        let mut has_unknown_log = target.tailer.get_file_count() == 0;
        for log_path in &request.changed_logs {
            has_unknown_log |= !target.tailer.queue_log(log_path, PollDepth::Listing);
        }
        if is_full_poll || request.has_new_binding || has_unknown_log {
            target.tailer.add_logs(&binding.discovered.log_paths);
        }
        request.moved_files.iter().for_each(|path| target.tailer.add_moved_file(path));
        request.file_events.into_iter().for_each(|event| target.record_file_event(event));
        if request.has_lost_events {
            target.forget_writers();
        }
    }

    /// Polls the queued logs, passes their events to the event log, and counts limit hits. At the end
    /// of the logs, `AllLogs` also ends superseded runs, and `Final` also those with a closed or deleted file.
    fn read_logs(
        &mut self,
        scope: PollScope,
        context: &MonitorContext<'_>,
        poll_context: &mut PollContext,
    ) -> PollOutcome {
        let MonitorContext { binding, jvm, config, services, now, discovery_time, .. } = *context;
        let discovered = &binding.discovered;
        let target = &mut self.target;
        let mut logger = TargetEventLogger {
            limits: &services.event_log_limits,
            pending_requests: &mut self.pending_requests,
            jvm,
            long_pause: to_nanos(config.long_pause),
            has_jfr: !discovered.jfr_paths.is_empty(),
            now: now.wall,
        };
        let is_logged = !matches!(
            target.get_backlog_policy(),
            Some(BacklogPolicy::CountIfStartIsPresent | BacklogPolicy::Discard)
        );
        let is_observed = is_logged
            && (target.has_caught_up() || target.tailer.get_backlog_bytes() <= OBSERVED_BACKLOG_BYTES);
        let mut observer = |event: &Event<'_>| logger.log_event(event);
        let caller_inputs =
            CallerInputPaths { jfr: &discovered.jfr_paths, profiles: &discovered.profile_paths };
        let mut options = PollOptions {
            caller_inputs: binding.has_callers.then_some(caller_inputs),
            byte_budget: POLL_BUDGET_BYTES,
            now: now.wall,
            discovery_time,
            observer: is_observed.then_some(&mut observer as &mut Observer<'_>),
        };
        let old_overlong_count = target.get_totals().overlong_lines;
        let old_overflow_count = target.get_totals().get_overflow_count();
        let outcome = target.poll_logs(poll_context, &mut options);
        if !outcome.has_backlog && scope >= PollScope::AllLogs {
            target.end_superseded_runs(poll_context, &mut options);
        }
        if !outcome.has_backlog && scope == PollScope::Final {
            target.end_expired_runs(Nanos::MAX, poll_context, &mut options);
        }
        logger.log_expired_requests();
        let totals = target.get_totals();
        for (key, count) in [
            (ErrorCounterKey::LINE_BYTES, totals.overlong_lines.saturating_sub(old_overlong_count)),
            (ErrorCounterKey::LABEL_VALUES, totals.get_overflow_count().saturating_sub(old_overflow_count)),
        ] {
            if count > 0 {
                services.counters.add_count(key, count);
            }
        }
        outcome
    }

    /// Collects the errors of `outcome`, and replaces the active warnings once the poll is complete.
    fn update_warnings(&mut self, outcome: &PollOutcome, context: &MonitorContext<'_>) {
        self.pending_warnings.extend(outcome.errors.iter().map(Warning::from));
        // A poll that has examined no log says nothing about the errors of the logs.
        if outcome.has_backlog || outcome.polled_logs.is_empty() && self.pending_warnings.is_empty() {
            return;
        }
        let mut warnings = std::mem::take(&mut self.pending_warnings);
        warnings.extend(self.get_logging_warning(context.jvm));
        self.warnings.replace_all(warnings, &context.services.counters);
    }

    /// Returns what keeps the current run's log from showing pauses.
    fn get_logging_warning(&self, jvm: &str) -> Option<Warning> {
        let run = self.target.get_current_run()?;
        if self.is_disk_full {
            let message =
                format!("{jvm:?} cannot write its GC log, because the file system is full; free some space");
            return Some(Warning::with_counter(ErrorCounterKey::DISK_FULL, message));
        }
        if run.get_gauges().capabilities.pauses == Some(false) {
            let message =
                format!("{jvm:?} logs no pauses: ZGC shows them only with -Xlog:gc* or -Xlog:gc,gc+phases");
            return Some(Warning::without_counter(message));
        }
        if run.has_unsupported_format() {
            let message = format!("{jvm:?} cannot be read: {}", run.get_diagnosis()?);
            return Some(Warning::with_counter(ErrorCounterKey::NOT_A_GC_LOG, message));
        }
        // Most of a node's containers are not JVMs.
        let diagnosis =
            run.get_diagnosis().filter(|_| run.is_other_file_type() && !run.is_container_log())?;
        Some(Warning::with_counter(
            ErrorCounterKey::NOT_A_GC_LOG,
            format!("{jvm:?} has no GC log so far: {diagnosis}"),
        ))
    }

    /// Watches the files of `polled_logs` that can grow, and removes their obsolete watches. Returns whether a watch is
    /// new; its log is then queued again.
    fn update_watches(&mut self, polled_logs: &[Arc<Path>], context: &MonitorContext<'_>) -> bool {
        let tailer = &mut self.target.tailer;
        let mut has_new_watch = false;
        for log_path in polled_logs {
            let mut watches = self.watches.remove(log_path).unwrap_or_default();
            let mut unwatched_files: HashMap<_, _> =
                tailer.list_watched_files(log_path).map(|file| (file.inode, file.path)).collect();
            // A file that was renamed out of its rotation set is still read while it is open.
            watches.retain(|watch| {
                let inode = watch.get_subscriber().inode;
                unwatched_files.remove(&inode).is_some() || tailer.is_file_open(inode)
            });
            let old_count = watches.len();
            watches.reserve_exact(unwatched_files.len());
            watches.extend(unwatched_files.into_iter().filter_map(|(inode, path)| {
                let subscriber =
                    FileSubscriber { target_id: context.target_id, log_path: Arc::clone(log_path), inode };
                let watch = context.services.watcher.watch_file(path, subscriber)?;
                // The path can have been given to another file since it was listed.
                FileStat::from_path(path).is_ok_and(|stat| stat.inode == inode).then_some(watch)
            }));
            if watches.len() > old_count {
                tailer.queue_log(log_path, PollDepth::Metadata);
                has_new_watch = true;
            }
            if !watches.is_empty() {
                self.watches.insert(Arc::clone(log_path), watches);
            }
        }
        has_new_watch
    }
}
