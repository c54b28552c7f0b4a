//! Lists a log, and matches its files with checkpoints by inode. The remaining files are queued for placement.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkpoint::{CheckpointId, CheckpointTable, Presence};
use super::context::TailContext;
use super::continuation::RunProgress;
use super::digest::Digest;
use super::file_head::{FileHead, IdentityKind};
use super::log::{Log, LogKind, Member, MemberStatus, PollDepth};
use super::log_file::LogFile;
use super::order::{FileSortKey, sort_files};
use super::scan::read_last_position;
use super::tailer::{LogPoll, PollReport, TailEvent, Tailer};
use crate::compression::COMPRESSED_EXTENSIONS;
use crate::discovery::{FileRole, Freshness, ListedFile, RotationSet};
use crate::event::{LogPosition, Nanos};
use crate::fs_util::{FileError, FileStat, Inode};
use crate::sorting::CompactSort;

/// A rotation takes microseconds, so a few attempts find two listings that agree.
const MAX_LISTING_ATTEMPTS: usize = 8;
/// Up to this many files of a log stay open from their listing to their placement.
const MAX_OPEN_UNPLACED_FILES: usize = 8;

/// A file was renamed or deleted while its log was being examined.
struct ConcurrentRotation;

impl Tailer {
    /// Whether the log at `log_path` must be listed: it has errors or no listing, or a directory or a member's metadata
    /// has changed. Of a running run's current file only the inode is compared, and only if a reusable listing is
    /// stale. `PollDepth::Quick` skips the archives that are tailed or are copies of a tailed file.
    pub(super) fn has_log_changed(&self, log_path: &Path, depth: PollDepth) -> bool {
        let Some(log) = self.logs.get(log_path) else { return false };
        if log.has_errors || log.directories.is_empty() {
            return true;
        }
        let mut is_listing_stale = false;
        for (directory, version) in &log.directories {
            if !version.is_current(directory) {
                // Unrelated files can change a large directory all the time. A rotation also shows in the active file.
                if !version.is_reusable() || !log.members.iter().any(|member| member.file.role.is_active()) {
                    return true;
                }
                is_listing_stale = true;
            }
        }
        // A file that is written or truncated in place does not change its directory.
        log.members.iter().any(|member| {
            let read_stat = || FileStat::from_path(&member.file.path).ok();
            match member.status {
                MemberStatus::Tailed(id) if self.is_running_checkpoint(id) => {
                    is_listing_stale && read_stat().map(|stat| stat.inode) != Some(member.file.stat.inode)
                }
                MemberStatus::Tailed(_) | MemberStatus::Duplicate(Some(_))
                    if depth == PollDepth::Quick && !member.file.role.is_opened_by_jvm() =>
                {
                    false
                }
                _ => read_stat() != Some(member.file.stat),
            }
        })
    }

    /// Lists the log of `poll`, updates its members and checkpoints, and queues its unread runs and unplaced files in
    /// `poll`. Errors are added to `report`. If a rotation interfered, requests another listing and returns `Yield`.
    pub(super) fn reconcile_log(
        &mut self,
        poll: &mut LogPoll,
        depth: PollDepth,
        context: &TailContext,
        now: Nanos,
        report: &mut PollReport,
    ) -> Option<TailEvent> {
        let mut log = self.logs.remove(&poll.log_path)?;
        poll.unplaced_indices.clear();
        let result = match self.list_stable_files(&log, depth, context) {
            Ok(Ok(mut set)) => {
                report.errors.append(&mut set.errors);
                log.directories = set.directories;
                // The file with the base name shares the log's copy of its path.
                if let Some(file) = set.files.first_mut().filter(|file| file.path == log.path) {
                    file.path = Arc::clone(&log.path);
                }
                self.file_count -= log.members.len();
                self.match_files(&mut log, set.files, poll, context, now, report);
                self.file_count += log.members.len();
                queue_unplaced_members(&log, &self.checkpoints, poll, context)
            }
            Ok(Err(ConcurrentRotation)) => Err(ConcurrentRotation),
            // The files are not known to be missing, and the open ones can still be read.
            Err(error) => {
                report.errors.push(error);
                Ok(())
            }
        };
        // A file is placed only after the runs have been read up to the time at which it had bytes.
        let is_running = |run_id: &&_| self.runs.get(*run_id).is_some_and(|run| !run.progress.has_ended);
        poll.unread_run_ids.extend(log.run_ids.iter().filter(is_running));
        let mut queued_run_ids = HashSet::new();
        poll.unread_run_ids.retain(|run_id| queued_run_ids.insert(*run_id));
        self.logs.insert(Arc::clone(&log.path), log);
        result.err().map(|ConcurrentRotation| {
            poll.pending_listing = Some(PollDepth::Listing);
            TailEvent::Yield
        })
    }

    /// Lists `log` until two listings agree, because a rotation during a listing can hide a file. One listing suffices
    /// if it equals the known members or the logs are not live. Returns `ConcurrentRotation` after
    /// `MAX_LISTING_ATTEMPTS`.
    fn list_stable_files(
        &self,
        log: &Log,
        depth: PollDepth,
        context: &TailContext,
    ) -> Result<Result<RotationSet, ConcurrentRotation>, FileError> {
        if log.kind == LogKind::MovedFile {
            return Ok(Ok(RotationSet::from_file_path(&log.path)));
        }
        let list_files = |freshness| {
            RotationSet::from_log_path(
                &log.path,
                &self.selected_names,
                &context.resources.directories,
                freshness,
            )
        };
        // A log without runs has no position to lose, and discovery has just listed its directory.
        let freshness = if log.run_ids.is_empty() { Freshness::Recent } else { Freshness::Exact };
        let mut set =
            list_files(if depth == PollDepth::Listing { Freshness::Exact } else { Freshness::Recent })?;
        let get_key = |file: &ListedFile| (Arc::clone(&file.path), file.stat.inode);
        let is_unchanged =
            set.files.iter().map(get_key).eq(log.members.iter().map(|member| get_key(&member.file)));
        if is_unchanged || !context.settings.is_live {
            return Ok(Ok(set));
        }
        for _ in 0..MAX_LISTING_ATTEMPTS {
            let next_set = list_files(freshness)?;
            if next_set.has_same_files(&set) {
                return Ok(Ok(next_set));
            }
            set = next_set;
        }
        Ok(Err(ConcurrentRotation))
    }

    /// Replaces the members of `log` with `files`. A file with a checkpoint's inode and content takes that checkpoint,
    /// and the log's other checkpoints become `Unlisted`. Each other file gets its status from its head, which is read
    /// again only if needed. An open file without a checkpoint that was written and then deleted remains a member. Read
    /// errors are added to `report`.
    fn match_files(
        &mut self,
        log: &mut Log,
        files: Vec<ListedFile>,
        poll: &mut LogPoll,
        context: &TailContext,
        now: Nanos,
        report: &mut PollReport,
    ) {
        let old_members = std::mem::replace(&mut log.members, Vec::with_capacity(files.len()));
        let mut old_members: HashMap<Inode, Member> =
            old_members.into_iter().map(|member| (member.file.stat.inode, member)).collect();
        let mut missing_ids: HashSet<CheckpointId> =
            old_members.values().filter_map(Member::get_checkpoint_id).collect();
        let mut unmatched_files = Vec::new();
        for file in files {
            let old_member = old_members.remove(&file.stat.inode);
            let id = self.checkpoints.find_by_inode(file.stat.inode);
            if let Some(id) = id.filter(|&id| self.relocate_checkpoint(id, log, &file, poll, context, now)) {
                missing_ids.remove(&id);
                log.members.push(Member::new(file, MemberStatus::Tailed(id), now));
            } else {
                let old_member = old_member.filter(|member| member.get_checkpoint_id().is_none());
                unmatched_files.push((log.members.len(), old_member.as_ref().map(|member| member.file.stat)));
                let new_member = || Member::new(file.clone(), MemberStatus::Incomplete, now);
                log.members.push(Member { file: file.clone(), ..old_member.unwrap_or_else(new_member) });
            }
        }
        for id in missing_ids {
            self.checkpoints.update(id, |checkpoint| {
                if checkpoint.is_listed() && checkpoint.log_path == log.path {
                    checkpoint.presence = Presence::Unlisted(now);
                }
            });
        }
        // A file that was open but empty can have been written and deleted since.
        for mut member in old_members.into_values() {
            if let Some(Ok(status)) = member.open_file.as_ref().map(LogFile::read_stat)
                && status.is_deleted
                && status.stat != member.file.stat
            {
                member.file.stat = status.stat;
                member.file.role = FileRole::Archive;
                unmatched_files.push((log.members.len(), None));
                log.members.push(member);
                log.directories.clear();
            }
        }
        let can_stay_open = unmatched_files.len() <= MAX_OPEN_UNPLACED_FILES;
        let can_continue_run = !log.run_ids.is_empty() || log.members.len() > 1;
        let is_unrotated = log.is_unrotated();
        for (index, old_stat) in unmatched_files {
            let member = &mut log.members[index];
            let is_new_archive = old_stat.is_none() && !member.file.role.is_active();
            // A truncation of the base file is found only when it is read, and then the log is listed again.
            member.is_late_archive = is_unrotated && (member.is_late_archive || is_new_archive);
            let is_status_valid = old_stat == Some(member.file.stat)
                && match member.status {
                    MemberStatus::Unreadable | MemberStatus::Renamed | MemberStatus::Tailed(_) => false,
                    // A copy takes over from an original that has gone missing.
                    MemberStatus::Duplicate(Some(id)) => self.checkpoints.get(id).is_some_and(|checkpoint| {
                        checkpoint.get_missing_since().is_none_or(|since| since < now)
                    }),
                    _ => true,
                };
            if !is_status_valid {
                member.status = read_member_status(member, context).unwrap_or_else(|error| {
                    report.errors.push(error);
                    member.was_unreadable = true;
                    MemberStatus::Unreadable
                });
            }
            // A prolog, or the first few bytes of a line, do not show which run it belongs to.
            if let MemberStatus::Unplaced(head) = &member.status
                && can_continue_run
                && context.settings.is_live
                && (head.info.has_only_prolog || head.is_incomplete && !head.info.begins_line)
            {
                member.status = MemberStatus::Incomplete;
            }
            let is_compressed = member.open_file.as_ref().is_some_and(LogFile::is_compressed);
            if is_compressed || !can_stay_open || context.is_over_open_file_limit() {
                member.open_file = None;
            }
        }
    }

    /// Moves the checkpoint `id` to `file`, which has its inode. If the content is no longer the same, marks the
    /// checkpoint as `Overwritten` instead, and returns false. The content of a run's current file is not compared
    /// here, because its reader does that: the run is queued in `poll` if the file has changed or has a backlog. An
    /// earlier file that has grown becomes a new, queued run, without a `RunFound` event.
    fn relocate_checkpoint(
        &mut self,
        id: CheckpointId,
        log: &mut Log,
        file: &ListedFile,
        poll: &mut LogPoll,
        context: &TailContext,
        now: Nanos,
    ) -> bool {
        let is_current = self.get_run_at_checkpoint(id).is_some();
        let Some(checkpoint) = self.checkpoints.get(id) else { return false };
        let run_id = checkpoint.run_id;
        let has_changed = checkpoint.file.stat != file.stat;
        let has_grown = !checkpoint.is_compressed() && file.stat.length > checkpoint.offset;
        if is_current && (has_changed || checkpoint.get_backlog_bytes() > 0) {
            poll.unread_run_ids.push_back(run_id);
        } else if has_changed {
            let verify_content = || -> Result<bool, FileError> {
                let Some(mut open_file) = LogFile::open(&file.path, file.stat.inode, context)? else {
                    return Ok(true);
                };
                Ok(checkpoint.identity.is_in_file(&mut open_file)?
                    && checkpoint.is_tail_in_file(&mut open_file)?)
            };
            // An unreadable file is not known to have changed.
            if !verify_content().unwrap_or(true) {
                self.checkpoints.update(id, |checkpoint| checkpoint.presence = Presence::Overwritten(now));
                return false;
            }
            self.checkpoints.update(id, |checkpoint| checkpoint.file.stat = file.stat);
            if has_grown {
                // Its run has moved on to another file, so a second JVM writes this one.
                tracing::debug!(path = ?file.path, "an earlier file has grown, and becomes a run of its own");
                let new_run_id = self.add_run(log, id, None, RunProgress::default());
                self.checkpoints.update(id, |checkpoint| checkpoint.run_id = new_run_id);
                poll.unread_run_ids.push_back(new_run_id);
            }
        }
        if !is_current {
            self.complete_identity(id, file, context);
        }
        self.move_checkpoint(id, log, file, context);
        true
    }

    /// Extends the identity of checkpoint `id` if it covers less than has been read, as one of format version 1 does.
    fn complete_identity(&mut self, id: CheckpointId, file: &ListedFile, context: &TailContext) {
        let is_incomplete = self.checkpoints.get(id).is_some_and(|checkpoint| {
            checkpoint.identity.kind == IdentityKind::Partial
                && checkpoint.identity.get_end_offset() < checkpoint.offset
        });
        if is_incomplete
            && let Ok(Some(mut open_file)) = LogFile::open(&file.path, file.stat.inode, context)
            && let Ok(Some(head)) = FileHead::from_file(&mut open_file, &context.syntax)
        {
            self.checkpoints.update(id, |checkpoint| checkpoint.set_head(&head));
        }
    }
}

/// Reads the head of a file that has no checkpoint, and leaves the file open in `member`. Returns `Unplaced`,
/// `Incomplete` if the file has no readable content yet, or `Renamed` if it is no longer at its path.
fn read_member_status(member: &mut Member, context: &TailContext) -> Result<MemberStatus, FileError> {
    let file = match member.open_file.take() {
        Some(file) => Some(file.reopen(context)?),
        None => LogFile::open(&member.file.path, member.file.stat.inode, context)?,
    };
    let Some(file) = file else { return Ok(MemberStatus::Renamed) };
    let file = member.open_file.insert(file);
    let head = match FileHead::from_file(file, &context.syntax) {
        // The compressor has not written its first block yet.
        Err(FileError::Decompression { source, .. })
            if context.settings.is_live && source.kind() == std::io::ErrorKind::UnexpectedEof =>
        {
            None
        }
        result => result?,
    };
    Ok(head.map_or(MemberStatus::Incomplete, |head| MemberStatus::Unplaced(Box::new(head))))
}

/// Queues the unplaced members of `log` in the order in which they were written. Copies of files with a checkpoint come
/// first. Returns `ConcurrentRotation` if a member is `Renamed`.
fn queue_unplaced_members(
    log: &Log,
    checkpoints: &CheckpointTable,
    poll: &mut LogPoll,
    context: &TailContext,
) -> Result<(), ConcurrentRotation> {
    // Each group has the members that begin with the same collection, and so are copies of each other.
    let mut groups: Vec<Vec<(usize, FileSortKey<'_>)>> = Vec::new();
    let mut group_indices: HashMap<Digest, usize> = HashMap::new();
    let mut partial_copy_indices = Vec::new();
    for (index, member) in log.members.iter().enumerate() {
        match &member.status {
            // A copy comes first, because it can have unread lines of a run that another file continues.
            MemberStatus::Unplaced(head) if checkpoints.find_by_unique_identity(&head.identity).is_some() => {
                poll.unplaced_indices.push_back(index);
            }
            MemberStatus::Unplaced(head) if may_be_partial_copy(log, &member.file, head) => {
                partial_copy_indices.push(index);
            }
            MemberStatus::Unplaced(head) => {
                let group_index = match head.identity.kind {
                    IdentityKind::Unique => {
                        *group_indices.entry(head.identity.digest).or_insert(groups.len())
                    }
                    IdentityKind::Partial | IdentityKind::Generic => groups.len(),
                };
                groups.resize_with(groups.len().max(group_index + 1), Vec::new);
                groups[group_index].push((index, FileSortKey { file: &member.file, head: &head.info }));
            }
            MemberStatus::Renamed => return Err(ConcurrentRotation),
            _ => {}
        }
    }
    // A group is sorted by the member that is most likely the original.
    for group in groups.iter_mut().filter(|group| group.len() > 1) {
        // A compressor deletes its input only when its output is complete.
        let compressed_paths: HashSet<PathBuf> = group
            .iter()
            .flat_map(|(_, key)| COMPRESSED_EXTENSIONS.map(|name| key.file.path.with_added_extension(name)))
            .collect();
        group.sort_compactly_by_key(|(_, FileSortKey { file, .. })| {
            (
                compressed_paths.contains(&*file.path),
                Reverse((file.role.is_active(), file.stat.modified, file.stat.length)),
            )
        });
    }
    let keys: Vec<FileSortKey<'_>> = groups.iter().filter_map(|group| Some(group.first()?.1)).collect();
    let read_end = |key_index: usize| -> Option<LogPosition> {
        let ListedFile { path, stat, .. } = keys[key_index].file;
        read_last_position(&mut LogFile::open(path, stat.inode, context).ok()??, &context.syntax).ok()
    };
    let order = sort_files(&keys, |key_index| read_end(key_index).unwrap_or_default());
    poll.unplaced_indices
        .extend(order.into_iter().flat_map(|group_index| &groups[group_index]).map(|(index, _)| index));
    // These are recognized only once their original has a checkpoint.
    poll.unplaced_indices.extend(partial_copy_indices);
    Ok(())
}

/// Whether `file`, which has `head`, can be an incomplete copy of the unplaced base file of `log`: it has no active
/// name and no collection, ends within a line, and has the same first lines.
fn may_be_partial_copy(log: &Log, file: &ListedFile, head: &FileHead) -> bool {
    let Some(base) = log.members.first().filter(|member| member.file.role == FileRole::Base) else {
        return false;
    };
    let MemberStatus::Unplaced(base_head) = &base.status else { return false };
    head.identity.kind == IdentityKind::Partial
        && !file.role.is_active()
        && head.ends_within_line(file.stat.length)
        && head.identity.start_offset == base_head.identity.start_offset
        && head.identity.has_same_first_lines(&base_head.identity)
}
