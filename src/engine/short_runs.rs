//! Implements the source key `discard_overlapping_runs_shorter_than`.
//!
//! A Kubernetes exec probe that starts a JVM inherits the logging flag, and leaves one log every few seconds. A
//! [`ShortRunFilter`] removes a new log from the discovery's result while an earlier run of its target is running, for
//! at most the minimum duration. inotify's report that the writer has closed a log shows the end of its run, also after
//! `kill -9`.
//!
//! Invariants:
//! - A log is deleted only if it is one small file, this process has seen its writer close it, and an included run of
//!   its target was running at every discovery until then.
//! - A log that has been included stays included while any of its files exists, so rotation does not affect it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::error_counters::Warning;
use crate::clock::{get_wall_time, to_nanos};
use crate::discovery::{DirectoryCache, DiscoveredTarget, Discovery, Freshness, ListedFile, RotationSet};
use crate::event::Nanos;
use crate::fs_util::{get_parent_directory, is_not_found};
use crate::platform::FileEventKind;
use crate::sorting::CompactSort;

/// A log of at least this length is never deleted. Its writer may have closed it in order to rotate it.
const MIN_RETAINED_BYTES: u64 = 1 << 20;
/// The capacity of [`CloseTimes`].
const MAX_CLOSED_FILES: usize = 4096;

/// For each file of a source that a writer has closed, the wall-clock time at which inotify reported that.
#[derive(Clone, Default)]
pub struct CloseTimes(HashMap<PathBuf, Nanos>);

impl CloseTimes {
    /// Records a directory event about `path`. `kind` is `None` for a creation, deletion or rename, which removes the
    /// entry: a JVM that rotates its log closes the file and then renames it.
    pub fn record_event(&mut self, path: PathBuf, kind: Option<FileEventKind>) {
        match kind {
            None => _ = self.0.remove(&path),
            Some(FileEventKind::ClosedByWriter) => {
                if self.0.len() >= MAX_CLOSED_FILES {
                    self.remove_oldest_entry();
                }
                self.0.insert(path, get_wall_time());
            }
            Some(_) => {}
        }
    }

    fn remove_oldest_entry(&mut self) {
        let oldest_time = self.0.values().copied().min();
        self.0.retain(|_, time| Some(*time) != oldest_time);
    }

    /// Whether a writer has closed one of a log's `files` since the last write to any of them. JDK 8 reopens an existing
    /// file without a directory event, so only a later write shows the new run.
    fn is_log_closed(&self, files: &[ListedFile]) -> bool {
        let close_time = files.iter().filter_map(|file| self.0.get(&*file.path).copied()).max();
        close_time.is_some() && close_time >= get_last_write_time(files)
    }
}

/// What the filter has decided about one log.
#[derive(Clone, Copy, PartialEq)]
enum LogVerdict {
    /// It is read. Its run counts as running if it is not closed and was written after `unobserved_write_time`, which
    /// is its modification time at the first discovery: a close before that has not been observed.
    Included { unobserved_write_time: Option<Nanos> },
    /// It overlaps a running run. It is included at this time, unless its writer closes it before.
    PendingUntil(Instant),
    /// Its run was short, and it is to be deleted.
    Discarded,
}

/// One log of a target during a discovery.
struct ExaminedLog {
    path: PathBuf,
    files: Vec<ListedFile>,
    /// `None` for a new log.
    previous_verdict: Option<LogVerdict>,
    is_closed: bool,
}

/// Holds back, and deletes, the logs of one source's short runs.
pub struct ShortRunFilter {
    min_duration: Duration,
    /// The verdict for each log of the previous discovery. `None` before the first discovery.
    verdicts: Option<HashMap<PathBuf, LogVerdict>>,
}

/// What the engine has to do after [`ShortRunFilter::filter_discovery`].
#[derive(Default)]
pub struct FilterOutcome {
    /// When the next pending log is due, which needs another discovery.
    pub next_due_time: Option<Instant>,
    /// The failures to delete a log.
    pub warnings: Vec<Warning>,
}

/// Returns the files of the log at `log_path`. A log that cannot be listed has none.
fn list_log_files(log_path: &Path, cache: &DirectoryCache) -> Vec<ListedFile> {
    RotationSet::from_log_path(log_path, &[], cache, Freshness::Exact).map_or_default(|set| set.files)
}

fn get_last_write_time(files: &[ListedFile]) -> Option<Nanos> {
    files.iter().map(|file| file.stat.modified).max()
}

/// Returns the earliest creation time of `files`. A file without one contributes its modification time.
fn get_creation_time(files: &[ListedFile]) -> Option<Nanos> {
    files.iter().map(|file| file.stat.inode.created.unwrap_or(file.stat.modified)).min()
}

impl ShortRunFilter {
    pub fn new(min_duration: Duration) -> ShortRunFilter {
        ShortRunFilter { min_duration, verdicts: None }
    }

    /// Removes from `discovery` the logs that are not included, and the targets that then have none. Deletes the logs of
    /// short runs.
    pub fn filter_discovery(
        &mut self,
        discovery: &mut Discovery,
        close_times: &CloseTimes,
        cache: &DirectoryCache,
        now: Instant,
    ) -> FilterOutcome {
        let mut verdicts = HashMap::new();
        let mut outcome = FilterOutcome::default();
        for target in &mut discovery.targets {
            let mut has_running_predecessor = false;
            for log in self.examine_logs(target, close_times, cache) {
                let verdict = self.decide_verdict(&log, has_running_predecessor, now);
                match verdict {
                    LogVerdict::Included { unobserved_write_time } => {
                        has_running_predecessor |=
                            !log.is_closed && get_last_write_time(&log.files) > unobserved_write_time;
                    }
                    LogVerdict::PendingUntil(due_time) => {
                        outcome.next_due_time = outcome.next_due_time.into_iter().chain([due_time]).min();
                    }
                    LogVerdict::Discarded => match delete_files(&log.files) {
                        // The verdict is forgotten, because a later run can have the same process id.
                        Ok(()) => continue,
                        Err(warning) => outcome.warnings.push(warning),
                    },
                }
                verdicts.insert(log.path, verdict);
            }
            target.log_paths.retain(|path| matches!(verdicts.get(path), Some(LogVerdict::Included { .. })));
        }
        discovery.targets.retain(|target| !target.log_paths.is_empty());
        self.verdicts = Some(verdicts);
        outcome
    }

    /// Returns the logs of `target`: first the included ones, then the others in the order of their creation.
    fn examine_logs(
        &self,
        target: &DiscoveredTarget,
        close_times: &CloseTimes,
        cache: &DirectoryCache,
    ) -> Vec<ExaminedLog> {
        let examine_log = |path: &PathBuf| {
            let files = list_log_files(path, cache);
            let previous_verdict = self.verdicts.as_ref().and_then(|verdicts| verdicts.get(path).copied());
            let is_closed = close_times.is_log_closed(&files);
            ExaminedLog { path: path.clone(), files, previous_verdict, is_closed }
        };
        let mut logs: Vec<ExaminedLog> = target.log_paths.iter().map(examine_log).collect();
        logs.sort_compactly_by_key(|log| {
            let is_included = matches!(log.previous_verdict, Some(LogVerdict::Included { .. }));
            (!is_included, get_creation_time(&log.files))
        });
        logs
    }

    /// Returns the verdict for `log`. `has_running_predecessor` is whether an earlier, included run of its target is
    /// running. The first discovery includes every log, because it cannot tell which runs have overlapped.
    fn decide_verdict(&self, log: &ExaminedLog, has_running_predecessor: bool, now: Instant) -> LogVerdict {
        if self.verdicts.is_none() {
            return LogVerdict::Included { unobserved_write_time: get_last_write_time(&log.files) };
        }
        let included = LogVerdict::Included { unobserved_write_time: None };
        match log.previous_verdict {
            Some(verdict @ LogVerdict::Included { .. }) => verdict,
            // An earlier deletion has failed.
            Some(LogVerdict::Discarded) if log.is_closed => LogVerdict::Discarded,
            _ if !has_running_predecessor || self.is_evidently_long(&log.files) => included,
            _ if log.is_closed => LogVerdict::Discarded,
            Some(LogVerdict::PendingUntil(due_time)) if due_time <= now => included,
            Some(verdict @ LogVerdict::PendingUntil(_)) => verdict,
            _ => now.checked_add(self.min_duration).map_or(included, LogVerdict::PendingUntil),
        }
    }

    /// Whether the metadata of a log's `files` rules out a short run: the log has been rotated, is large, or was written
    /// at least the minimum duration after its creation.
    fn is_evidently_long(&self, files: &[ListedFile]) -> bool {
        let is_long = |file: &ListedFile| {
            let written_nanos =
                file.stat.inode.created.map(|created| file.stat.modified.saturating_sub(created));
            file.stat.length >= MIN_RETAINED_BYTES || written_nanos >= Some(to_nanos(self.min_duration))
        };
        files.len() > 1 || files.iter().any(is_long)
    }
}

/// Deletes `files`. The warning names only their directory, so that it is logged once for all logs in it.
fn delete_files(files: &[ListedFile]) -> Result<(), Warning> {
    for file in files {
        if let Err(error) = fs::remove_file(&file.path)
            && !is_not_found(&error)
        {
            let directory = get_parent_directory(&file.path);
            return Err(Warning::without_counter(format!(
                "cannot delete the logs of short runs in {directory:?}: {error}; \
                 discard_overlapping_runs_shorter_than needs write access to that directory"
            )));
        }
    }
    Ok(())
}
