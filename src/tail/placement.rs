//! Decides what a file without a checkpoint is: a copy, the continuation of a run, or a new run.
//!
//! The evidence is used in this order: the file's identity, a claim of another target, the last bytes of a run that
//! the file has replaced, and the file's position relative to each run's high-water mark.

use std::sync::Arc;

use super::candidate::{Candidate, MAX_COPY_DURATION, Placement};
use super::checkpoint::{Checkpoint, Presence, ReadMode, RunId};
use super::context::TailContext;
use super::continuation::RunProgress;
use super::copies::is_separate_run;
use super::digest::{Digest, TailDigest};
use super::file_head::{FileHead, IdentityKind};
use super::log::{Log, LogKind, Member, MemberStatus, PollDepth};
use super::log_file::LogFile;
use super::reader::FileReader;
use super::scan::{ResumeOffset, read_last_position};
use super::tailer::{LogPoll, PollReport, RunOrigin, TailEvent, Tailer};
use crate::discovery::ListedFile;
use crate::event::{CircularLogPosition, Nanos};
use crate::fs_util::FileError;

impl Tailer {
    /// Removes the member `index` from the front of the unplaced members of `poll`, and places it. Returns the
    /// resulting event, if any. An error is added to `report`, and makes the member `Unreadable`.
    pub(super) fn place_member(
        &mut self,
        poll: &mut LogPoll,
        index: usize,
        context: &TailContext,
        now: Nanos,
        report: &mut PollReport,
    ) -> Option<TailEvent> {
        poll.unplaced_indices.pop_front();
        let mut log = self.logs.remove(&poll.log_path)?;
        let event =
            self.try_place_member(poll, &mut log, index, context, now, report).unwrap_or_else(|error| {
                report.errors.push(error);
                log.members[index].status = MemberStatus::Unreadable;
                None
            });
        self.logs.insert(Arc::clone(&log.path), log);
        event
    }

    /// Decides the placement of the member `index` and applies it: sets the member's status, adds or moves its
    /// checkpoint, and queues its run in `poll` if the file is that run's current one. A foreign file is added to
    /// `report`. Returns no event for a duplicate, a foreign file or a replacement. If the file is no longer at its
    /// path, requests another listing and returns `Yield`.
    fn try_place_member(
        &mut self,
        poll: &mut LogPoll,
        log: &mut Log,
        index: usize,
        context: &TailContext,
        now: Nanos,
        report: &mut PollReport,
    ) -> Result<Option<TailEvent>, FileError> {
        let Some(member) = log.members.get_mut(index) else { return Ok(None) };
        let MemberStatus::Unplaced(head) = &member.status else { return Ok(None) };
        let head = **head;
        let listed = member.file.clone();
        let Member { was_unreadable, is_late_archive, .. } = *member;
        let is_recent = now.saturating_sub(member.first_seen) < MAX_COPY_DURATION;
        let file = match member.open_file.take() {
            Some(file) => Some(file),
            None => LogFile::open(&listed.path, listed.stat.inode, context)?,
        };
        let Some(mut file) = file else {
            poll.pending_listing = Some(PollDepth::Listing);
            return Ok(Some(TailEvent::Yield));
        };
        let mut candidate =
            Candidate { log, listed: &listed, head: &head, file: &mut file, is_late_archive, is_recent };
        let placement = self.decide_placement(&mut candidate, context)?;
        tracing::debug!(path = ?listed.path, length = listed.stat.length, identity = ?head.identity.kind, ?placement, "placed a file");

        let is_read_in_passes = head.info.is_circular && context.settings.is_live && !file.is_compressed();
        let mut checkpoint = create_checkpoint(log, &listed, &head, &file);
        let (id, event) = match placement {
            Placement::Duplicate(id) => {
                log.members[index].status = MemberStatus::Duplicate(id);
                return Ok(None);
            }
            Placement::Foreign(target_id) => {
                report.moved_files.push((target_id, listed.path));
                log.members[index].status = MemberStatus::Foreign;
                return Ok(None);
            }
            Placement::Replacement(id) => {
                self.checkpoints.update(id, |original| {
                    let is_finished = file.is_compressed()
                        && file.has_decompressed_length(listed.stat.length, original.offset);
                    original.mode = if is_finished { ReadMode::CompressedFinished } else { checkpoint.mode };
                    original.file.stat = listed.stat;
                    // With a wrong offset from the state file, the reader would reject the file and place it again
                    // forever.
                    original.identity.start_offset = head.identity.start_offset;
                    if original.identity.kind == IdentityKind::Partial {
                        original.set_head(&head);
                    }
                });
                (id, None)
            }
            Placement::NextFile(run_id) => {
                if is_read_in_passes {
                    checkpoint.begin_circular_pass(self.find_circular_position(run_id, &mut file, context));
                }
                let event = TailEvent::FileChanged { run_id, begins_line: head.info.begins_line };
                (self.continue_run(run_id, checkpoint), Some(event))
            }
            Placement::Overlap(run_id, ResumeOffset::Exact(offset)) => {
                checkpoint.offset = offset;
                checkpoint.tail = self.get_current_checkpoint(run_id).map_or_default(|current| current.tail);
                (self.continue_run(run_id, checkpoint), Some(TailEvent::FileRewritten(run_id)))
            }
            Placement::Overlap(run_id, ResumeOffset::LaterLines(offset)) => {
                checkpoint.offset = offset;
                (
                    self.continue_run(run_id, checkpoint),
                    Some(TailEvent::FileChanged { run_id, begins_line: true }),
                )
            }
            Placement::NewRun => {
                if is_read_in_passes {
                    checkpoint.begin_circular_pass(CircularLogPosition::default());
                }
                let origin =
                    RunOrigin { head: head.info, stat: listed.stat, is_late_archive, was_unreadable };
                checkpoint.run_id = RunId(self.next_run_id);
                let id = self.checkpoints.add(checkpoint);
                let run_id = self.add_run(log, id, head.info.process_id, RunProgress::default());
                (id, Some(TailEvent::RunFound(run_id, origin)))
            }
        };
        log.members[index].status = MemberStatus::Tailed(id);
        self.move_checkpoint(id, log, &listed, context);
        if let Some(checkpoint) = self.checkpoints.get(id)
            && let Some(run) = self.runs.get_mut(&checkpoint.run_id).filter(|run| run.checkpoint_id == id)
        {
            // A compressed file is opened again when its turn comes, because few can be open at a time.
            run.reader = (!file.is_compressed()).then(|| Box::new(FileReader::new(file)));
            poll.unread_run_ids.push_back(checkpoint.run_id);
        }
        Ok(event)
    }

    /// Returns what `candidate` is, from the evidence that the module comment lists. Changes no run or checkpoint.
    fn decide_placement(
        &self,
        candidate: &mut Candidate<'_>,
        context: &TailContext,
    ) -> Result<Placement, FileError> {
        let same_head_id = self.checkpoints.find_by_unique_identity(&candidate.head.identity);
        let same_head_checkpoint = same_head_id.and_then(|id| self.checkpoints.get(id));
        if same_head_checkpoint.is_some_and(|original| is_separate_run(candidate.listed, original))
            && !candidate.head.info.is_circular
        {
            return Ok(Placement::NewRun);
        }
        if let Some(id) = self.find_original(candidate)?
            && let Some(placement) = self.place_copy(candidate, id, context)?
        {
            return Ok(placement);
        }
        let Candidate { log, listed, head, .. } = *candidate;
        let file_owners = &context.resources.file_owners;
        if let Some(owner) =
            file_owners.find_previous_owner(self.target_id, &log.path, listed, head, candidate.file)
        {
            return Ok(Placement::Foreign(owner));
        }
        let has_no_collection = head.identity.kind == IdentityKind::Partial;
        if log.kind == LogKind::MovedFile || has_no_collection && self.is_partial_copy(log, listed, head) {
            return Ok(Placement::Duplicate(None));
        }
        self.place_by_position(candidate, context)
    }

    /// Returns the position from which the next pass over the circular log of `run_id` begins. Its uptime is the latest
    /// of the previous pass: from the checkpoint if that is circular, otherwise from the end of `file`, or else 0.
    fn find_circular_position(
        &self,
        run_id: RunId,
        file: &mut LogFile,
        context: &TailContext,
    ) -> CircularLogPosition {
        let latest_uptime = match self.get_current_checkpoint(run_id).map(|checkpoint| checkpoint.mode) {
            Some(ReadMode::Circular(position)) => Some(position.latest_uptime),
            // The last lines of the first pass are still at the end of the file.
            _ => {
                read_last_position(file, &context.syntax).ok().and_then(|position| position.time.get_uptime())
            }
        };
        CircularLogPosition { latest_uptime: latest_uptime.unwrap_or(0), is_at_record: false }
    }
}

impl Checkpoint {
    /// Switches to circular reading from `position`, and resets the identity to an empty, partial one.
    fn begin_circular_pass(&mut self, position: CircularLogPosition) {
        self.mode = ReadMode::Circular(position);
        // The head includes old lines, which are about to be overwritten.
        self.identity.digest = Digest::default();
        self.identity.kind = IdentityKind::Partial;
    }
}

/// Returns a checkpoint at the first byte of `file` after any hole. The caller must set its `run_id`.
fn create_checkpoint(log: &Log, listed: &ListedFile, head: &FileHead, file: &LogFile) -> Checkpoint {
    Checkpoint {
        run_id: RunId::default(),
        previous_id: None,
        log_path: Arc::clone(&log.path),
        file: listed.clone(),
        presence: Presence::Listed,
        was_active: listed.role.is_active(),
        overwritten_inode: None,
        identity: head.identity,
        first_wall_time: head.info.position.time.get_wall_time(),
        offset: head.identity.start_offset,
        tail: TailDigest::default(),
        mode: if file.is_compressed() { ReadMode::Compressed } else { ReadMode::Plain },
        claim: None,
        read_prefix: None,
    }
}
