//! Recognizes a file that repeats the first lines of a file with a checkpoint, and decides which of them is read.

use super::candidate::{Candidate, Placement, scan_for_mark};
use std::cmp::Ordering;

use super::checkpoint::{Checkpoint, CheckpointId, Presence, RunId};
use super::context::TailContext;
use super::continuation::compare_with_mark;
use super::file_head::{FileHead, IdentityKind};
use super::log::{Log, PollDepth};
use super::scan::{ResumeOffset, ScanExtent, read_last_position};
use super::tailer::{LogPoll, Tailer};
use crate::discovery::ListedFile;
use crate::fs_util::FileError;

/// From this length on, equal content without a collection is taken to be a copy.
const MIN_DISTINCTIVE_LENGTH: u64 = 4 << 10;
/// How many of a log's latest runs, and of the latest missing files, are compared with a file's first bytes.
const MAX_COMPARED_CHECKPOINTS: usize = 16;

impl Tailer {
    /// Returns the checkpoint of the file whose first lines `candidate` repeats. Returns `None` for a circular log. A
    /// non-unique identity matches only with further evidence of a copy.
    pub(super) fn find_original(
        &self,
        candidate: &mut Candidate<'_>,
    ) -> Result<Option<CheckpointId>, FileError> {
        let identity = candidate.head.identity;
        if candidate.head.info.is_circular {
            return Ok(None);
        }
        if let Some(id) = self.checkpoints.find_by_unique_identity(&identity) {
            return Ok(Some(id));
        }
        let current_ids = self.list_runs(candidate.log).rev().map(|(_, run, _)| run.checkpoint_id);
        // No archive from state format 1 has a unique identity yet, and all are missing if their device has changed.
        let length = candidate.listed.stat.length;
        let has_same_length =
            |id| self.checkpoints.get(id).is_some_and(|other| other.file.stat.length == length);
        let missing_ids = self.checkpoints.list_missing_ids().rev().enumerate();
        let missing_ids =
            missing_ids.filter(|&(index, id)| index < MAX_COMPARED_CHECKPOINTS || has_same_length(id));
        let missing_ids = missing_ids.map(|(_, id)| id).take(2 * MAX_COMPARED_CHECKPOINTS);
        for id in current_ids.take(MAX_COMPARED_CHECKPOINTS).chain(missing_ids) {
            if let Some(original) = self.checkpoints.get(id)
                && original.identity.kind != IdentityKind::Unique
                && original.identity.start_offset == identity.start_offset
                && original.identity.digest.length > 0
                && is_likely_copy(candidate, original)
                && !is_separate_run(candidate.listed, original)
                && original.identity.is_in_file(candidate.file)?
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Places a file that begins like the file of checkpoint `id`, as a replacement, a duplicate or an overlap. Returns
    /// `None` if it is not a copy after all.
    pub(super) fn place_copy(
        &self,
        candidate: &mut Candidate<'_>,
        id: CheckpointId,
        context: &TailContext,
    ) -> Result<Option<Placement>, FileError> {
        let Some(original) = self.checkpoints.get(id) else { return Ok(None) };
        let run = self.get_run_at_checkpoint(id);
        let length = candidate.listed.stat.length;
        let duplicate = Some(Placement::Duplicate(Some(id)));
        // A file that was renamed out of its rotation set can still be open.
        let is_original_readable = original.is_listed() || run.is_some_and(|run| run.reader.is_some());
        if candidate.file.is_compressed() {
            let has_same_length = candidate.file.has_decompressed_length(length, original.offset);
            // An error means that the compressor is still writing the file.
            let mut has_unread_bytes = || {
                original.is_tail_in_file(candidate.file).unwrap_or(false)
                    && candidate.file.read_range(original.offset, 1).is_ok_and(|bytes| !bytes.is_empty())
            };
            let can_replace = if has_same_length {
                !is_original_readable
            } else {
                run.is_some() && !original.is_at_active_name() && has_unread_bytes()
            };
            return Ok(if can_replace { Some(Placement::Replacement(id)) } else { duplicate });
        }
        if original.is_tail_in_file(candidate.file)? {
            let is_longer = length > original.offset;
            let takes_active_name = candidate.listed.role.is_active() && !original.is_at_active_name();
            let can_replace = match run {
                Some(_) => !is_original_readable || is_longer || takes_active_name,
                None => !is_original_readable && !is_longer,
            };
            return Ok(if can_replace { Some(Placement::Replacement(id)) } else { duplicate });
        }
        let is_shorter = length < original.offset;
        let is_proven_copy = original.identity.kind == IdentityKind::Unique;
        let Some(run) = run
            .filter(|_| !original.is_listed() && (!is_shorter || original.is_replaced_by(candidate.listed)))
        else {
            // A file that differs from an intact original was written by another JVM.
            return Ok(duplicate.filter(|_| is_shorter || !original.is_listed() && is_proven_copy));
        };
        // This avoids scanning a large copy each time that it grows.
        let is_incomplete_copy = is_shorter
            && compare_with_mark(read_last_position(candidate.file, &context.syntax)?, run.progress.position)
                == Some(Ordering::Less);
        let resume_offset = if is_incomplete_copy {
            None
        } else {
            scan_for_mark(candidate, run, original, ScanExtent::WholeFile, context)?
        };
        let is_same_run =
            is_proven_copy || original.first_wall_time.is_some() || candidate.head.info.starts_jvm;
        Ok(match resume_offset {
            None => duplicate.filter(|_| is_proven_copy || candidate.is_recent),
            Some(ResumeOffset::LaterLines(_)) if !is_same_run => None,
            // Without dates, the lines of an earlier JVM in an incomplete copy look later than the mark.
            Some(ResumeOffset::LaterLines(_))
                if is_shorter && run.progress.has_restarted && original.first_wall_time.is_none() =>
            {
                duplicate
            }
            Some(offset) => Some(Placement::Overlap(original.run_id, offset)),
        })
    }

    /// Whether `listed`, which has no collection yet, is the start of a copy of a run's current file in `log`.
    pub(super) fn is_partial_copy(&self, log: &Log, listed: &ListedFile, head: &FileHead) -> bool {
        let first_wall_time = head.info.position.time.get_wall_time().filter(|_| head.info.starts_jvm);
        // A JVM writes the lines of its header whole.
        let ends_within_line = head.ends_within_line(listed.stat.length);
        self.list_runs(log).any(|(_, _, checkpoint)| {
            let is_backup = !listed.role.is_active() && checkpoint.is_at_active_name();
            let is_overwritten = !checkpoint.is_listed() && checkpoint.is_replaced_by(listed);
            let is_shorter = listed.stat.length < checkpoint.identity.get_end_offset();
            let has_same_start = first_wall_time.is_some() && checkpoint.first_wall_time == first_wall_time;
            checkpoint.identity.has_same_first_lines(&head.identity)
                && (is_backup || has_same_start || is_overwritten && ends_within_line && is_shorter)
        })
    }

    /// Discards a new run whose first collection, which followed `old_offset`, shows that its file is a copy. Returns
    /// whether it did. The run's checkpoint is then removed too, and a listing is requested in `poll`, so that the file
    /// is placed again.
    pub(super) fn discard_if_copy(&mut self, poll: &mut LogPoll, run_id: RunId, old_offset: u64) -> bool {
        let Some(id) = self.runs.get(&run_id).map(|run| run.checkpoint_id) else { return false };
        let Some(checkpoint) = self.checkpoints.get(id) else { return false };
        let is_copy = old_offset < checkpoint.identity.get_end_offset()
            && checkpoint.previous_id.is_none()
            && checkpoint.log_path == poll.log_path
            && self.checkpoints.find_by_unique_identity(&checkpoint.identity).is_some_and(|original_id| {
                let original = self.checkpoints.get(original_id).filter(|_| original_id != id);
                original.is_some_and(|original| !is_separate_run(&checkpoint.file, original))
            });
        if is_copy {
            self.checkpoints.remove(id);
            self.remove_run(run_id);
            poll.pending_listing = Some(PollDepth::Listing);
        }
        is_copy
    }
}

/// Whether `listed` was written by a JVM of its own, although it begins like the file of `original`.
///
/// Without wall-clock timestamps, two runs can log the same lines. Both then opened a file under an active name,
/// and the first file still exists.
pub(super) fn is_separate_run(listed: &ListedFile, original: &Checkpoint) -> bool {
    original.first_wall_time.is_none()
        && original.was_active
        && original.is_listed()
        && original.overwritten_inode != Some(listed.stat.inode)
        && listed.role.is_active()
        && !(listed.stat.has_preserved_time() && listed.stat.modified == original.file.stat.modified)
}

/// Whether `candidate` is a copy of `original`, given that it repeats first lines that have no collection.
///
/// JVMs that exit before their first collection can all write the same few lines.
fn is_likely_copy(candidate: &Candidate<'_>, original: &Checkpoint) -> bool {
    let listed = candidate.listed;
    let is_original_in_place =
        original.is_at_active_name() || matches!(original.presence, Presence::Overwritten(_));
    // An identity from state format 1 can include a collection without being marked as unique.
    let covers_collection = candidate.head.identity.kind == IdentityKind::Unique
        && candidate.head.identity.digest.length <= original.identity.digest.length;
    covers_collection
        || original.first_wall_time.is_some()
        || original.offset >= MIN_DISTINCTIVE_LENGTH
        || candidate.file.is_compressed()
        || listed.stat.has_preserved_time() && listed.stat.modified == original.file.stat.modified
        || original.is_replaced_by(listed)
        || !listed.role.is_active() && is_original_in_place
}
