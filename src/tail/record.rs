//! Converts a tailer's runs and checkpoints to and from the records of the state file.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkpoint::{Checkpoint, CheckpointId, Presence, ReadMode, RunId};
use super::continuation::RunProgress;
use super::digest::{Digest, TAIL_DIGEST_BYTES, TailDigest};
use super::file_head::{Identity, IdentityKind};
use super::log::{LogKind, Member, MemberStatus};
use super::tailer::{RunCursor, Tailer};
use crate::discovery::{FileRole, ListedFile};
use crate::event::CircularLogPosition;
use crate::fs_util::{FileStat, Inode};
use crate::state::schema::entry::{RecordChange, RecordKey};
use crate::state::schema::target::{
    CheckpointRecord, DigestRecord, FileStatRecord, IdentityKindRecord, PathRecord, PresenceRecord,
    ReadModeRecord, RunCursorRecord,
};

impl Tailer {
    /// Restores the checkpoints, and adds their logs and listed files. Call it before [`Tailer::restore_run`].
    pub fn restore_checkpoints(&mut self, records: BTreeMap<u64, CheckpointRecord>) {
        for (id, record) in records {
            let id = CheckpointId(id);
            let kind = if record.log_path.is_some() { LogKind::RotationSet } else { LogKind::MovedFile };
            let log_path = PathBuf::from(record.log_path.clone().unwrap_or_else(|| record.path.clone()));
            let log = self.get_or_add_log(&log_path, kind);
            let checkpoint = Checkpoint::from_record(record, Arc::clone(&log.path), kind);
            if checkpoint.is_listed() {
                log.members.push(Member::new(checkpoint.file.clone(), MemberStatus::Tailed(id), 0));
                self.file_count += 1;
            }
            self.next_run_id = self.next_run_id.max(checkpoint.run_id.0.wrapping_add(1));
            self.checkpoints.insert_with_id(id, checkpoint);
        }
    }

    /// Restores a run, which first replays the `replay_length` bytes before its checkpoint. Adds its log if that is
    /// new. If it is running and its file is listed, adds its checkpoint to `restored_checkpoint_ids`.
    pub fn restore_run(
        &mut self,
        run_id: RunId,
        record: RunCursorRecord,
        progress: RunProgress,
        replay_length: u64,
    ) {
        let log = self.get_or_add_log(&PathBuf::from(record.log_path), LogKind::RotationSet);
        log.run_ids.push(run_id);
        let run = RunCursor {
            log_path: Arc::clone(&log.path),
            checkpoint_id: CheckpointId(record.checkpoint_id),
            process_id: record.process_id,
            progress,
            reader: None,
            replay_length,
        };
        if !progress.has_ended && self.checkpoints.get(run.checkpoint_id).is_some_and(Checkpoint::is_listed) {
            self.restored_checkpoint_ids.push(run.checkpoint_id);
        }
        self.runs.insert(run_id, Box::new(run));
        self.next_run_id = self.next_run_id.max(run_id.0.wrapping_add(1));
    }

    /// Returns the record of the cursor of `run_id`.
    pub fn get_run_record(&self, run_id: RunId) -> Option<RunCursorRecord> {
        let run = self.runs.get(&run_id)?;
        let log_path = PathRecord::from(&*run.log_path);
        Some(RunCursorRecord { log_path, checkpoint_id: run.checkpoint_id.0, process_id: run.process_id })
    }

    /// Whether a checkpoint has changed since the last [`Tailer::take_changes`].
    pub fn has_unsaved_changes(&self) -> bool {
        self.checkpoints.has_unsaved_changes()
    }

    /// Makes the next [`Tailer::take_changes`] return every checkpoint.
    pub fn mark_all_unsaved(&mut self) {
        self.checkpoints.mark_all_unsaved();
    }

    /// Returns the changes to checkpoints since the last call.
    pub fn take_changes(&mut self) -> impl Iterator<Item = RecordChange> {
        self.checkpoints.take_unsaved_ids().into_iter().map(|id| match self.checkpoints.get(id) {
            Some(checkpoint) => {
                let kind = self.logs.get(&checkpoint.log_path).map_or(LogKind::RotationSet, |log| log.kind);
                RecordChange::Checkpoint(id.0, checkpoint.to_record(kind))
            }
            None => RecordChange::Remove(RecordKey::Checkpoint(id.0)),
        })
    }
}

impl Checkpoint {
    fn to_record(&self, log_kind: LogKind) -> CheckpointRecord {
        let FileStat { inode, length, modified } = self.file.stat;
        CheckpointRecord {
            run_id: self.run_id.0,
            previous_id: self.previous_id.map(|id| id.0),
            log_path: (log_kind == LogKind::RotationSet).then(|| PathRecord::from(&*self.log_path)),
            path: PathRecord::from(&*self.file.path),
            stat: FileStatRecord {
                device: inode.device,
                inode: inode.number,
                created: inode.created,
                length,
                modified,
            },
            presence: match self.presence {
                Presence::Listed => PresenceRecord::Listed,
                Presence::Unlisted(since) => PresenceRecord::Unlisted(since),
                Presence::Overwritten(since) => PresenceRecord::Overwritten(since),
            },
            was_active: self.was_active,
            start_offset: self.identity.start_offset,
            identity: self.identity.digest.into(),
            identity_kind: match self.identity.kind {
                IdentityKind::Partial => IdentityKindRecord::Partial,
                IdentityKind::Generic => IdentityKindRecord::Generic,
                IdentityKind::Unique => IdentityKindRecord::Unique,
            },
            line_checksums: self.identity.line_checksums,
            first_wall_time: self.first_wall_time,
            offset: self.offset,
            tail: self.tail.digest.into(),
            unterminated_length: self.tail.unterminated_length.and_then(|length| length.try_into().ok()),
            last_line: self.tail.last_line.map(Into::into),
            mode: match self.mode {
                ReadMode::Plain => ReadModeRecord::Plain,
                ReadMode::Circular(CircularLogPosition { latest_uptime, is_at_record }) => {
                    ReadModeRecord::Circular { latest_uptime, is_at_record }
                }
                ReadMode::Compressed => ReadModeRecord::Gzip,
                ReadMode::CompressedFinished => ReadModeRecord::GzipFinished,
            },
        }
    }

    /// Converts `record` for the log at `log_path`. Derives the file's role from its name, and limits the tail digest's
    /// lengths to valid values. The result has no claim.
    fn from_record(record: CheckpointRecord, log_path: Arc<Path>, log_kind: LogKind) -> Checkpoint {
        let FileStatRecord { device, inode, created, length, modified } = record.stat;
        let stat = FileStat { inode: Inode { device, number: inode, created }, length, modified };
        let path: Arc<Path> = PathBuf::from(record.path).into();
        let get_name = |path: &Path| path.file_name().unwrap_or_default().as_bytes().to_vec();
        let role = FileRole::from_name(&get_name(&path), &get_name(&log_path));
        let role = role.filter(|_| log_kind == LogKind::RotationSet).unwrap_or(FileRole::Archive);
        let kind = match record.identity_kind {
            IdentityKindRecord::Partial => IdentityKind::Partial,
            IdentityKindRecord::Generic => IdentityKind::Generic,
            IdentityKindRecord::Unique => IdentityKind::Unique,
        };
        let mut tail_digest = Digest::from(record.tail);
        tail_digest.length = tail_digest.length.min(TAIL_DIGEST_BYTES);
        let unterminated_length = record.unterminated_length.map(usize::from);
        Checkpoint {
            run_id: RunId(record.run_id),
            previous_id: record.previous_id.map(CheckpointId),
            log_path,
            file: ListedFile { path, role, stat },
            presence: match record.presence {
                PresenceRecord::Listed => Presence::Listed,
                PresenceRecord::Unlisted(since) => Presence::Unlisted(since),
                PresenceRecord::Overwritten(since) => Presence::Overwritten(since),
            },
            was_active: record.was_active,
            overwritten_inode: None,
            identity: Identity {
                start_offset: record.start_offset,
                digest: record.identity.into(),
                kind,
                line_checksums: record.line_checksums,
            },
            first_wall_time: record.first_wall_time,
            offset: record.offset,
            tail: TailDigest {
                digest: tail_digest,
                unterminated_length: unterminated_length.filter(|&length| length < tail_digest.length),
                last_line: record.last_line.map(Into::into),
            },
            mode: match record.mode {
                ReadModeRecord::Plain => ReadMode::Plain,
                ReadModeRecord::Circular { latest_uptime, is_at_record } => {
                    ReadMode::Circular(CircularLogPosition { latest_uptime, is_at_record })
                }
                ReadModeRecord::Gzip => ReadMode::Compressed,
                ReadModeRecord::GzipFinished => ReadMode::CompressedFinished,
            },
            claim: None,
            read_prefix: None,
        }
    }
}

impl From<Digest> for DigestRecord {
    fn from(digest: Digest) -> DigestRecord {
        DigestRecord(digest.length.try_into().unwrap_or(u16::MAX), digest.crc32)
    }
}

impl From<DigestRecord> for Digest {
    fn from(DigestRecord(length, crc32): DigestRecord) -> Digest {
        Digest { length: length.into(), crc32 }
    }
}
