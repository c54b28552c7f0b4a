//! What a target's files show about the end of its runs, and the removal of what no longer has a file.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::checkpoint::{CheckpointId, ReadMode, RunId};
use super::context::{TailContext, TailResources};
use super::log::{LogKind, Member, MemberStatus};
use super::tailer::Tailer;
use crate::discovery::{FileRole, ListedFile};
use crate::event::{Nanos, SECOND};
use crate::fs_util::Inode;
use crate::sorting::CompactSort;

/// How long the checkpoint of a missing file is kept in case a copy appears, if the target has other files.
const MISSING_FILE_RETENTION: Nanos = 180 * SECOND;
/// How many checkpoints of missing archives are kept. Fast rotation deletes many.
const MAX_MISSING_ARCHIVES: usize = 64;
/// How many logs stay in `recent_logs` although they have not been read within [`RECENT_LOG_WINDOW`].
const MAX_IDLE_RECENT_LOGS: usize = 4;
const RECENT_LOG_WINDOW: Nanos = 60 * SECOND;
/// A file that appears within this time of a writer's close is the result of a rotation.
const MAX_ROTATION_DURATION: Nanos = 2 * SECOND;

/// Whether a run's next lines can be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunFileStatus {
    /// Its current file is in its rotation set.
    Listed,
    /// Its current file is open, but has been renamed out of its rotation set.
    Unlisted,
    /// Its current file is gone, but its next lines can appear in a file with an active name.
    Rotating,
    /// Its current file has been deleted, overwritten or compressed.
    Deleted,
}

/// A file that can get new lines.
pub struct WatchedFile<'a> {
    /// Its current path.
    pub path: &'a Path,
    /// Its inode.
    pub inode: Inode,
    /// Its modification time when it was last read or listed.
    pub modified: Nanos,
}

impl<'a> From<&'a ListedFile> for WatchedFile<'a> {
    fn from(file: &'a ListedFile) -> WatchedFile<'a> {
        WatchedFile { path: &file.path, inode: file.stat.inode, modified: file.stat.modified }
    }
}

impl Tailer {
    /// Returns the status of the current file of `run_id`.
    pub fn get_run_file_status(&self, run_id: RunId) -> RunFileStatus {
        let Some((run, checkpoint)) = self.runs.get(&run_id).zip(self.get_current_checkpoint(run_id)) else {
            return RunFileStatus::Deleted;
        };
        let log = self.logs.get(&run.log_path);
        if checkpoint.is_listed() && checkpoint.mode != ReadMode::CompressedFinished {
            RunFileStatus::Listed
        } else if run.reader.is_some() {
            RunFileStatus::Unlisted
        } else if log.is_some_and(|log| log.has_errors || log.members.iter().any(Member::is_awaiting_lines)) {
            RunFileStatus::Rotating
        } else {
            RunFileStatus::Deleted
        }
    }

    /// Returns the run whose writer closed the file `inode` of `log_path` at `close_time`, unless it only rotated. For
    /// an active file without a checkpoint, that is the running run whose current file was placed last.
    pub fn find_closed_run(&self, log_path: &Path, inode: Inode, close_time: Nanos) -> Option<RunId> {
        let log = self.logs.get(log_path)?;
        let is_rotation = log.members.iter().any(|member| {
            member.is_awaiting_lines() && member.first_seen.abs_diff(close_time) <= MAX_ROTATION_DURATION
        });
        if is_rotation {
            return None;
        }
        if let Some(id) = self.checkpoints.find_by_inode(inode) {
            return self
                .get_run_at_checkpoint(id)
                .and(self.checkpoints.get(id))
                .map(|checkpoint| checkpoint.run_id);
        }
        // The JVM has written nothing since its log was rotated.
        log.members.iter().find(|member| member.file.stat.inode == inode && member.is_awaiting_lines())?;
        let running_runs = self.list_runs(log).filter(|(_, run, _)| !run.progress.has_ended);
        running_runs.max_by_key(|(_, run, _)| run.checkpoint_id).map(|(run_id, _, _)| run_id)
    }

    /// Lists the runs of the log at `log_path` that have not ended.
    pub fn list_running_runs(&self, log_path: &Path) -> impl Iterator<Item = RunId> {
        let runs = self.logs.get(log_path).into_iter().flat_map(|log| self.list_runs(log));
        runs.filter(|(_, run, _)| !run.progress.has_ended).map(|(run_id, _, _)| run_id)
    }

    /// Returns the path and the inode of the current file of `run_id`.
    pub fn get_run_file(&self, run_id: RunId) -> Option<WatchedFile<'_>> {
        Some(WatchedFile::from(&self.get_current_checkpoint(run_id)?.file))
    }

    /// Whether the current file of `run_id` has a name from OpenJ9's rotation.
    pub fn is_run_file_numbered(&self, run_id: RunId) -> bool {
        self.get_current_checkpoint(run_id)
            .is_some_and(|checkpoint| checkpoint.file.role == FileRole::Numbered)
    }

    /// Whether the JVM overwrites the current file of `run_id` in place.
    pub fn is_run_circular(&self, run_id: RunId) -> bool {
        self.get_current_checkpoint(run_id)
            .is_some_and(|checkpoint| matches!(checkpoint.mode, ReadMode::Circular(_)))
    }

    /// Whether the file system of the open current file of `run_id` is full.
    pub fn is_run_file_system_full(&self, run_id: RunId) -> bool {
        let reader = self.runs.get(&run_id).and_then(|run| run.reader.as_ref());
        reader.is_some_and(|reader| reader.file.is_file_system_full())
    }

    /// Closes the current file of `run_id`. It is opened again if it changes.
    pub fn close_run_file(&mut self, run_id: RunId) {
        if let Some(run) = self.runs.get_mut(&run_id) {
            run.reader = None;
        }
    }

    /// Closes all files, releases the claims on them, and discards the poll in progress.
    pub fn close_all_files(&mut self) {
        self.current_poll = None;
        // The next poll has to list each log, in order to queue its unplaced files again.
        self.logs.values_mut().for_each(|log| log.directories.clear());
        self.runs.values_mut().for_each(|run| run.reader = None);
        self.logs.values_mut().flat_map(|log| &mut log.members).for_each(|member| member.open_file = None);
        for id in self.checkpoints.list_ids().collect::<Vec<_>>() {
            self.checkpoints.update(id, |checkpoint| checkpoint.claim = None);
        }
    }

    /// Claims the file of every checkpoint, so that other targets recognize it if it has been moved.
    pub fn claim_all_files(&mut self, resources: &TailResources) {
        for id in self.checkpoints.list_ids().collect::<Vec<_>>() {
            self.renew_claim(id, resources);
        }
    }

    /// Tells other targets how far the files of a restored target have been read, even if it is never polled.
    pub fn share_read_prefixes(&mut self, resources: &TailResources) {
        for id in self.checkpoints.list_ids().collect::<Vec<_>>() {
            self.checkpoints
                .update(id, |checkpoint| checkpoint.record_read_prefix(&resources.read_prefixes, None));
        }
    }

    fn renew_claim(&mut self, id: CheckpointId, resources: &TailResources) {
        self.checkpoints.update(id, |checkpoint| {
            let log_kind = self.logs.get(&checkpoint.log_path).map_or(LogKind::RotationSet, |log| log.kind);
            checkpoint.renew_claim(self.target_id, log_kind, resources);
        });
    }

    /// Lists the files of the log at `log_path` that can get new lines.
    pub fn list_watched_files(&self, log_path: &Path) -> impl Iterator<Item = WatchedFile<'_>> {
        let members = self.logs.get(log_path).into_iter().flat_map(|log| &log.members);
        let can_grow = |member: &&Member| match member.status {
            MemberStatus::Tailed(id) => {
                let is_compressed =
                    self.checkpoints.get(id).is_some_and(|checkpoint| checkpoint.is_compressed());
                member.file.role.is_opened_by_jvm()
                    || self.get_run_at_checkpoint(id).is_some() && !is_compressed
            }
            MemberStatus::Duplicate(Some(_)) | MemberStatus::Foreign => member.file.role.is_opened_by_jvm(),
            _ => true,
        };
        members.filter(can_grow).map(|member| WatchedFile::from(&member.file))
    }

    /// Whether `inode` is the open current file of a run.
    pub fn is_file_open(&self, inode: Inode) -> bool {
        let run = self.checkpoints.find_by_inode(inode).and_then(|id| self.get_run_at_checkpoint(id));
        run.is_some_and(|run| run.reader.is_some())
    }

    /// Lists the paths of all files, as of the last listings.
    pub fn list_file_paths(&self) -> impl Iterator<Item = &Path> {
        self.logs.values().flat_map(|log| &log.members).map(|member| &*member.file.path)
    }

    /// Returns the number of files, as of the last listings.
    pub fn get_file_count(&self) -> usize {
        self.file_count
    }

    /// Whether the target has a file other than those that were moved here from another target.
    pub fn has_own_files(&self) -> bool {
        let mut members = self.logs.values().flat_map(|log| &log.members);
        self.checkpoints.has_listed_checkpoint()
            || members.any(|member| !matches!(member.status, MemberStatus::Foreign))
    }

    /// Whether the file that a running run was reading when it was restored cannot be found.
    pub fn has_missing_restored_file(&self) -> bool {
        self.restored_checkpoint_ids
            .iter()
            .any(|&id| self.checkpoints.get(id).is_none_or(|checkpoint| !checkpoint.is_listed()))
    }

    /// Whether a recent log has an active file that cannot be read, or cannot be listed at all.
    pub fn has_unreadable_active_file(&self) -> bool {
        self.recent_logs.as_slice().iter().filter_map(|path| self.logs.get(path)).any(|log| {
            let is_unreadable = |member: &Member| matches!(member.status, MemberStatus::Unreadable);
            log.has_errors && log.run_ids.is_empty()
                || log.members.iter().any(|member| member.file.role.is_active() && is_unreadable(member))
        })
    }

    /// Records that a poll at `now` has read new lines of `run_id`, which keeps its log among the recent ones.
    pub fn record_activity(&mut self, run_id: RunId, now: Nanos) {
        if let Some(log) = self.runs.get(&run_id).and_then(|run| self.logs.get_mut(&run.log_path)) {
            log.last_read_time = Some(now);
        }
    }

    /// Removes the log at `log_path` if it has no files, runs or errors. Otherwise renews its outdated claims and adds
    /// it to `recent_logs`.
    pub(super) fn finish_log_poll(&mut self, log_path: &Arc<Path>, context: &TailContext) {
        let Some(log) = self.logs.get(log_path) else { return };
        if log.members.is_empty() && log.run_ids.is_empty() && !log.has_errors {
            self.logs.remove(log_path);
            self.recent_logs.remove(log_path);
            return;
        }
        // Reading can have extended the identity that a claim holds.
        let outdated_claims = self.list_runs(log).filter(|(_, _, checkpoint)| {
            checkpoint.claim.as_ref().is_some_and(|claim| claim.identity != checkpoint.identity)
        });
        for id in outdated_claims.map(|(_, run, _)| run.checkpoint_id).collect::<Vec<_>>() {
            self.renew_claim(id, &context.resources);
        }
        self.recent_logs.insert(Arc::clone(log_path));
    }

    /// Removes idle logs from `recent_logs`, and the checkpoints of files that stay missing. An ended run is removed
    /// with its current checkpoint. Returns the removed runs. Keeps all checkpoints while the target has no file.
    pub fn remove_expired_entries(&mut self, now: Nanos) -> Vec<RunId> {
        self.trim_recent_logs(now);
        // A volume that is unmounted takes all files with it, and can bring them all back.
        if self.file_count == 0 {
            return Vec::new();
        }
        let mut archive_count = 0;
        let mut expired_ids = Vec::new();
        for id in self.checkpoints.list_missing_ids().rev() {
            let missing_since =
                self.checkpoints.get(id).and_then(|checkpoint| checkpoint.get_missing_since());
            let is_old =
                missing_since.is_some_and(|since| now.saturating_sub(since) > MISSING_FILE_RETENTION);
            let is_expired = match self.get_run_at_checkpoint(id) {
                Some(run) => is_old && run.progress.has_ended,
                None => {
                    archive_count += 1;
                    is_old || archive_count > MAX_MISSING_ARCHIVES
                }
            };
            if is_expired {
                expired_ids.push(id);
            }
        }
        if expired_ids.is_empty() {
            return Vec::new();
        }
        let copied_ids = self.list_copied_checkpoints();
        let mut removed_run_ids = Vec::new();
        for id in expired_ids.into_iter().filter(|id| !copied_ids.contains(id)) {
            let run_id = self
                .get_run_at_checkpoint(id)
                .and(self.checkpoints.get(id))
                .map(|checkpoint| checkpoint.run_id);
            self.checkpoints.remove(id);
            if let Some(run_id) = run_id {
                self.remove_run(run_id);
                removed_run_ids.push(run_id);
            }
        }
        removed_run_ids
    }

    /// Returns the checkpoints that are needed in order to recognize a listed file as a copy.
    fn list_copied_checkpoints(&self) -> HashSet<CheckpointId> {
        let members = self.logs.values().flat_map(|log| &log.members);
        let get_original_id = |member: &Member| match member.status {
            MemberStatus::Duplicate(id) => id,
            _ => None,
        };
        members.filter_map(get_original_id).collect()
    }

    /// Removes `run_id` from the runs and from its log. Its checkpoints remain.
    pub(super) fn remove_run(&mut self, run_id: RunId) {
        let log = self.runs.remove(&run_id).and_then(|run| self.logs.get_mut(&run.log_path));
        if let Some(log) = log {
            log.run_ids.retain(|other_id| *other_id != run_id);
        }
    }

    /// Removes from `recent_logs` the logs that have not been read within `RECENT_LOG_WINDOW`, except for the latest
    /// `MAX_IDLE_RECENT_LOGS` of them.
    fn trim_recent_logs(&mut self, now: Nanos) {
        if self.recent_logs.as_slice().len() <= MAX_IDLE_RECENT_LOGS {
            return;
        }
        let logs = self.recent_logs.as_slice().iter().filter_map(|path| self.logs.get(path));
        let idle_logs = logs
            .filter(|log| log.last_read_time.is_none_or(|time| now.saturating_sub(time) > RECENT_LOG_WINDOW));
        let mut idle_logs: Vec<_> = idle_logs.collect();
        idle_logs.sort_compactly_by_key(|log| Reverse((log.last_read_time, log.get_modification_time())));
        let removed_paths: HashSet<&Path> =
            idle_logs.into_iter().skip(MAX_IDLE_RECENT_LOGS).map(|log| &*log.path).collect();
        self.recent_logs.retain(|path| !removed_paths.contains(&**path));
    }
}
