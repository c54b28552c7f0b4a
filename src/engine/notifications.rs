//! Turns inotify's events into polls and discoveries, at a cost that does not grow with the rate of events.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::monitor::PollScope;
use super::request::Request;
use super::scheduler::Engine;
use super::source::SourceState;
use super::sweep::WatchCoverage;
use super::target::{FileEvent, FileEventKind};
use super::watcher::{DirectorySubscriber, WatchEvent};
use crate::clock::Now;
use crate::config::Source;
use crate::discovery::{list_base_names, list_sequence_names};
use crate::tail::TargetId;

/// While events keep coming, they are read this often. A scrape reads them first, so it is not delayed.
const READ_INTERVAL: Duration = Duration::from_millis(100);
/// The delay of a discovery, in which `cp -p` can set a new file's modification time.
const DISCOVERY_DELAY: Duration = Duration::from_millis(10);
/// A directory with more unrelated events than this in one read is left to the sweeps for [`NOISY_DIRECTORY_TIMEOUT`].
const MAX_UNRELATED_EVENTS: usize = 200;
const NOISY_DIRECTORY_TIMEOUT: Duration = Duration::from_secs(30);
/// How many events wait for one target's poll. They only accumulate while its file system hangs.
const MAX_PENDING_FILE_EVENTS: usize = 4096;

/// Limits how often one inotify instance is read.
#[derive(Default)]
pub struct ReadThrottle {
    /// When events that could have waited were last read.
    last_read_time: Option<Instant>,
    paused_until: Option<Instant>,
}

impl ReadThrottle {
    /// Returns the time until which the instance should not wake the engine, if that is after `now`.
    pub fn get_pause_end(&self, now: Instant) -> Option<Instant> {
        self.paused_until.filter(|time| now < *time)
    }

    /// Pauses reading for `READ_INTERVAL` if the previous call was less than two intervals before `now`.
    fn record_deferrable_events(&mut self, now: Instant) {
        if self.last_read_time.replace(now).is_some_and(|time| now - time < 2 * READ_INTERVAL) {
            self.paused_until = Some(now + READ_INTERVAL);
        }
    }
}

/// The throttles of both inotify instances.
#[derive(Default)]
pub struct NotificationThrottle {
    pub directories: ReadThrottle,
    pub files: ReadThrottle,
}

/// What an event in a directory means to a source.
enum DirectoryChange {
    /// A file of this log of this target has appeared, disappeared or changed its permissions.
    LogChanged(TargetId, Arc<Path>),
    /// A writer has closed a file of this target.
    FileClosed(TargetId),
    /// The source's matches can have changed.
    MatchesChanged,
    Unrelated,
}

impl Engine {
    /// Reads the queued events of both inotify instances and the exits of JVMs, without blocking.
    pub fn read_notifications(&mut self, now: Now) {
        self.read_directory_events(now);
        self.read_file_events(now);
        self.read_exit_events();
    }

    /// Reads the queued events of the instances that are not being throttled.
    pub(super) fn read_unthrottled_notifications(&mut self, now: Now) {
        self.read_exit_events();
        if self.throttle.directories.get_pause_end(now.instant).is_none() {
            self.read_directory_events(now);
        }
        if self.throttle.files.get_pause_end(now.instant).is_none() {
            self.read_file_events(now);
        }
    }

    /// Adds the queued file events to their targets' requests, and queues the polls. An overflow starts a sweep.
    fn read_file_events(&mut self, now: Now) {
        let services = Arc::clone(&self.services);
        let Some(watches) = &services.watcher.files else { return };
        let mut has_events = false;
        let result = watches.read_events(|WatchEvent { subscriber, kind, .. }| {
            has_events = true;
            let Some(kind) = kind else { return };
            let Some(slot) = self.registry.slots.get_mut(&subscriber.target_id) else { return };
            let event = FileEvent {
                log_path: Arc::clone(&subscriber.log_path),
                inode: subscriber.inode,
                kind,
                time: now.wall,
            };
            let request = &mut slot.request;
            if request.file_events.len() >= MAX_PENDING_FILE_EVENTS {
                request.has_lost_events = true;
            } else if request.file_events.last() != Some(&event) {
                // The exporter's own open of a log is the only event of an idle target, and waits for its next poll.
                request.file_events.reserve_exact(usize::from(request.file_events.is_empty()));
                request.file_events.push(event);
            }
            if !matches!(kind, FileEventKind::Opened | FileEventKind::ClosedByReader) {
                self.request_poll(subscriber.target_id, PollScope::NotifiedLogs);
            }
        });
        if has_events {
            self.throttle.files.record_deferrable_events(now.instant);
        }
        if result.is_err() {
            self.registry.slots.values_mut().for_each(|slot| slot.request.has_lost_events = true);
            self.handle_request(Request::Sweep, now);
        }
    }

    /// Requests the polls and discoveries that the queued directory events call for, and stops watching noisy
    /// directories. An overflow starts a sweep.
    fn read_directory_events(&mut self, now: Now) {
        let services = Arc::clone(&self.services);
        let config = Arc::clone(&self.config);
        let Some(watches) = &services.watcher.directories else { return };
        let mut unrelated_counts: HashMap<(usize, Arc<Path>), usize> = HashMap::new();
        let mut has_related_events = false;
        let mut path = PathBuf::new();
        let result = watches.read_events(|event| {
            let DirectorySubscriber { source_index, path: directory } = event.subscriber;
            let Some((state, source)) =
                self.sources.get(*source_index).zip(config.sources.get(*source_index))
            else {
                return;
            };
            match classify_directory_event(&event, state, source, &mut path) {
                DirectoryChange::Unrelated => {
                    *unrelated_counts.entry((*source_index, Arc::clone(directory))).or_default() += 1;
                    return;
                }
                DirectoryChange::MatchesChanged => {
                    self.request_discovery(*source_index, now.instant + DISCOVERY_DELAY)
                }
                DirectoryChange::FileClosed(id) => self.request_poll(id, PollScope::RecentLogs),
                DirectoryChange::LogChanged(id, log_path) => {
                    self.registry
                        .slots
                        .get_mut(&id)
                        .into_iter()
                        .for_each(|slot| _ = slot.request.changed_logs.insert(Arc::clone(&log_path)));
                    self.request_poll(id, PollScope::NotifiedLogs);
                }
            }
            if self.sources.get_mut(*source_index).is_some_and(|state| state.record_close_event(&event)) {
                self.request_discovery(*source_index, now.instant + DISCOVERY_DELAY);
            }
            has_related_events = true;
        });
        if !has_related_events && !unrelated_counts.is_empty() {
            self.throttle.directories.record_deferrable_events(now.instant);
        }
        for ((source_index, directory), _) in
            unrelated_counts.into_iter().filter(|(_, count)| *count > MAX_UNRELATED_EVENTS)
        {
            if let Some(state) = self.sources.get_mut(source_index) {
                state.watches.remove(&directory);
                state.noisy_directories.insert(directory, now.instant + NOISY_DIRECTORY_TIMEOUT);
                self.sweep.record_coverage(WatchCoverage::Partial);
            }
        }
        if result.is_err() {
            self.handle_request(Request::Sweep, now);
        }
    }
}

/// Classifies `event` for one source. `path` is a buffer that is reused for every event.
fn classify_directory_event(
    event: &WatchEvent<'_, DirectorySubscriber>,
    state: &SourceState,
    source: &Source,
    path: &mut PathBuf,
) -> DirectoryChange {
    // The event is about the directory itself.
    let Some(name) = event.name else { return DirectoryChange::MatchesChanged };
    let mut set_file_name = |name: &[u8]| {
        path.clear();
        path.extend([event.subscriber.path.as_os_str(), OsStr::from_bytes(name)]);
        state.logs.get(path.as_path())
    };
    let is_close = event.kind == Some(FileEventKind::ClosedByWriter);
    let base_log = list_base_names(name.as_bytes()).find_map(|base| set_file_name(base.name));
    let base_log =
        base_log.or_else(|| list_sequence_names(name.as_bytes()).find_map(|name| set_file_name(&name)));
    match set_file_name(name.as_bytes()).or(base_log) {
        Some((id, _)) if is_close && base_log.is_none() => DirectoryChange::FileClosed(*id),
        Some((id, log_path)) => DirectoryChange::LogChanged(*id, Arc::clone(log_path)),
        None if source.patterns.list_patterns().any(|pattern| pattern.is_affected_by(path)) => {
            DirectoryChange::MatchesChanged
        }
        None => DirectoryChange::Unrelated,
    }
}
