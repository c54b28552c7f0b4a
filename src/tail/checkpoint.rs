//! The read position in each file, and the table that finds it by inode or by content.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::digest::{Digest, TailDigest};
use super::file_head::{FileHead, Identity, IdentityKind};
use super::file_owners::FileClaim;
use super::log_file::LogFile;
use super::read_prefix::{PrefixKey, RESERVATION_DURATION, ReadPrefix, ReadPrefixes};
use crate::confinement::is_confined;
use crate::discovery::ListedFile;
use crate::event::{CircularLogPosition, Nanos};
use crate::fs_util::{FileError, FileStat, Inode};
use crate::small_collections::SmallMap;

/// Identifies a run within its target. A run that was found later has a higher id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

/// Identifies a checkpoint within its target. A file that was placed later has a higher id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckpointId(pub u64);

/// How a file is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadMode {
    /// The writer appends to the file.
    Plain,
    /// JDK 8 overwrites the file in place (`NumberOfGCLogFiles=1`). Each pass has its own checkpoint.
    Circular(CircularLogPosition),
    /// A compressed file with unread content.
    Compressed,
    /// A compressed file that has been read to its end, or to an error.
    CompressedFinished,
}

/// Whether the bytes of a checkpoint can still be found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    /// The last listing had the file.
    Listed,
    /// Since this time, the file has been deleted or has had a name outside the rotation set.
    Unlisted(Nanos),
    /// Since this time, the inode has had other content.
    Overwritten(Nanos),
}

/// How far one file has been read. It moves with the content: to a renamed file, a copy or a compressed copy.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub run_id: RunId,
    /// The checkpoint of the run's previous file.
    pub previous_id: Option<CheckpointId>,
    /// The key of the log that lists the file.
    pub log_path: Arc<Path>,
    /// The file's path and role when it was last listed, and its metadata when its content was last verified.
    pub file: ListedFile,
    pub presence: Presence,
    /// Whether the content has ever been under an active name.
    pub was_active: bool,
    /// The inode from which the content was copied before that inode was overwritten.
    pub overwritten_inode: Option<Inode>,
    pub identity: Identity,
    /// The first wall-clock timestamp in the file.
    pub first_wall_time: Option<Nanos>,
    /// The bytes before this offset have been delivered or skipped.
    pub offset: u64,
    /// Covers the bytes before `offset`.
    pub tail: TailDigest,
    pub mode: ReadMode,
    pub claim: Option<Arc<FileClaim>>,
    /// Keeps the bytes before `offset` recorded in `ReadPrefixes`. `None` unless its log was discovered.
    pub read_prefix: Option<Arc<ReadPrefix>>,
}

impl Checkpoint {
    pub fn is_listed(&self) -> bool {
        self.presence == Presence::Listed
    }

    /// Whether the file still has an active name, which proves that it has not been rotated.
    pub fn is_at_active_name(&self) -> bool {
        self.is_listed() && self.file.role.is_active()
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.mode, ReadMode::Compressed | ReadMode::CompressedFinished)
    }

    pub fn get_missing_since(&self) -> Option<Nanos> {
        match self.presence {
            Presence::Listed => None,
            Presence::Unlisted(since) | Presence::Overwritten(since) => Some(since),
        }
    }

    /// Whether `listed` has taken the inode or the path at which this checkpoint's content was.
    pub fn is_replaced_by(&self, listed: &ListedFile) -> bool {
        let inode = listed.stat.inode;
        self.overwritten_inode == Some(inode)
            || !self.is_listed() && (self.file.stat.inode == inode || self.file.path == listed.path)
    }

    /// Returns the number of unread bytes as of the last verification. An unfinished compressed file counts with its
    /// whole stored size, and a circular log as 0.
    pub fn get_backlog_bytes(&self) -> u64 {
        match self.mode {
            ReadMode::Plain => self.file.stat.length.saturating_sub(self.offset),
            ReadMode::Compressed => self.file.stat.length,
            ReadMode::Circular(_) | ReadMode::CompressedFinished => 0,
        }
    }

    /// Takes the identity and the first wall-clock timestamp from `head`.
    pub fn set_head(&mut self, head: &FileHead) {
        self.identity = head.identity;
        self.first_wall_time = head.info.position.time.get_wall_time();
    }

    /// Returns the offset of the first byte that `tail` covers.
    pub fn get_tail_offset(&self) -> u64 {
        self.offset.saturating_sub(self.tail.digest.length as u64)
    }

    /// If its log was discovered, returns the prefix of `file` that another target has read beyond `offset`.
    pub fn find_longer_prefix(
        &self,
        prefixes: &ReadPrefixes,
        file: &mut LogFile,
    ) -> Result<Option<Arc<ReadPrefix>>, FileError> {
        let Some(keys) = self.list_prefix_keys() else { return Ok(None) };
        prefixes.find_prefix_ending_after(self.offset, keys, &self.identity, file)
    }

    /// If its log was discovered, records the bytes before `offset` in `prefixes`, once its identity is complete.
    /// `read_time` is when the last of them were read, or `None` for a restored checkpoint.
    pub fn record_read_prefix(&mut self, prefixes: &ReadPrefixes, read_time: Option<Nanos>) {
        let is_identity_complete = self.identity.kind != IdentityKind::Partial;
        let Some(keys) = self.list_prefix_keys().filter(|_| is_identity_complete) else { return };
        let backlog_read_time = read_time.filter(|_| self.get_backlog_bytes() > 0);
        let prefix = ReadPrefix {
            identity: self.identity,
            end_offset: self.offset,
            tail: self.tail,
            reserved_until: backlog_read_time.map_or(0, |time| time.saturating_add(RESERVATION_DURATION)),
        };
        self.read_prefix = Some(prefixes.record_prefix(keys, prefix));
    }

    /// Returns the keys of its file in `ReadPrefixes`, or `None` if its log is circular or was not discovered.
    fn list_prefix_keys(&self) -> Option<[PrefixKey; 2]> {
        let can_be_shared = is_confined(&self.log_path) && !matches!(self.mode, ReadMode::Circular(_));
        can_be_shared.then(|| PrefixKey::list_keys(self.file.stat.inode, &self.identity, &self.log_path))
    }

    /// Whether `file` has the last bytes that were read, at the same offset.
    pub fn is_tail_in_file(&self, file: &mut LogFile) -> Result<bool, FileError> {
        file.has_digest_before(self.offset, self.tail.digest)
    }
}

/// The checkpoints of one target, with their indices and the changes that have not been saved.
#[derive(Default)]
pub struct CheckpointTable {
    checkpoints: SmallMap<CheckpointId, Box<Checkpoint>>,
    next_id: u64,
    by_inode: SmallMap<Inode, CheckpointId>,
    by_unique_identity: SmallMap<Digest, CheckpointId>,
    missing_ids: BTreeSet<CheckpointId>,
    unsaved_ids: BTreeSet<CheckpointId>,
}

impl CheckpointTable {
    /// Inserts `checkpoint` under a new id, marks it as unsaved, and returns that id.
    pub fn add(&mut self, checkpoint: Checkpoint) -> CheckpointId {
        let id = CheckpointId(self.next_id);
        self.insert_with_id(id, checkpoint);
        self.unsaved_ids.insert(id);
        id
    }

    /// Inserts a checkpoint that has been saved under `id`. Call it in the order of the ids. It replaces any earlier
    /// checkpoint in the index of unique identities.
    pub fn insert_with_id(&mut self, id: CheckpointId, checkpoint: Checkpoint) {
        self.next_id = self.next_id.max(id.0.wrapping_add(1));
        // Of the checkpoints that were placed with one identity, the latest has the run's high-water mark.
        self.by_unique_identity.remove(&checkpoint.identity.digest);
        self.add_to_indices(id, &checkpoint);
        self.checkpoints.insert(id, Box::new(checkpoint));
    }

    pub fn get(&self, id: CheckpointId) -> Option<&Checkpoint> {
        self.checkpoints.get(&id).map(Box::as_ref)
    }

    /// Calls `change` on the checkpoint `id`, updates the indices, and marks the checkpoint as unsaved if its path,
    /// metadata, run, presence, identity, offset or mode changed. Returns `None` if there is no such checkpoint.
    pub fn update<T>(&mut self, id: CheckpointId, change: impl FnOnce(&mut Checkpoint) -> T) -> Option<T> {
        let mut checkpoint = self.checkpoints.remove(&id)?;
        let get_saved_fields = |checkpoint: &Checkpoint| {
            let ListedFile { path, stat, .. } = checkpoint.file.clone();
            (
                path,
                stat,
                checkpoint.run_id,
                checkpoint.presence,
                checkpoint.identity,
                checkpoint.offset,
                checkpoint.mode,
            )
        };
        let old_fields = get_saved_fields(&checkpoint);
        self.remove_from_indices(id, &checkpoint);
        let result = change(&mut checkpoint);
        self.add_to_indices(id, &checkpoint);
        if get_saved_fields(&checkpoint) != old_fields {
            self.unsaved_ids.insert(id);
        }
        self.checkpoints.insert(id, checkpoint);
        Some(result)
    }

    /// Removes the checkpoint `id`, and marks the removal as unsaved.
    pub fn remove(&mut self, id: CheckpointId) {
        if let Some(checkpoint) = self.checkpoints.remove(&id) {
            self.remove_from_indices(id, &checkpoint);
            self.unsaved_ids.insert(id);
        }
    }

    /// Returns the checkpoint whose file is `inode`, unless that file has been overwritten.
    pub fn find_by_inode(&self, inode: Inode) -> Option<CheckpointId> {
        self.by_inode.get(&inode).copied()
    }

    /// Returns the checkpoint that is indexed under `identity`. `None` if `identity` is not unique.
    pub fn find_by_unique_identity(&self, identity: &Identity) -> Option<CheckpointId> {
        let id = self.by_unique_identity.get(&identity.digest).copied();
        id.filter(|_| identity.kind == IdentityKind::Unique)
    }

    pub fn list_ids(&self) -> impl Iterator<Item = CheckpointId> {
        self.checkpoints.keys().copied()
    }

    /// Lists the checkpoints that are not [`Presence::Listed`], oldest first.
    pub fn list_missing_ids(&self) -> impl DoubleEndedIterator<Item = CheckpointId> {
        self.missing_ids.iter().copied()
    }

    pub fn has_listed_checkpoint(&self) -> bool {
        self.checkpoints.len() > self.missing_ids.len()
    }

    pub fn has_unsaved_changes(&self) -> bool {
        !self.unsaved_ids.is_empty()
    }

    pub fn mark_all_unsaved(&mut self) {
        self.unsaved_ids.extend(self.checkpoints.keys());
    }

    /// Returns the checkpoints that were added, changed or removed since the last call.
    pub fn take_unsaved_ids(&mut self) -> BTreeSet<CheckpointId> {
        std::mem::take(&mut self.unsaved_ids)
    }

    /// Indexes `id` by inode unless it is overwritten, by a unique identity unless another checkpoint has that entry,
    /// and as missing unless it is listed.
    fn add_to_indices(&mut self, id: CheckpointId, checkpoint: &Checkpoint) {
        if !matches!(checkpoint.presence, Presence::Overwritten(_)) {
            self.by_inode.insert(checkpoint.file.stat.inode, id);
        }
        if checkpoint.identity.kind == IdentityKind::Unique {
            self.by_unique_identity.get_or_insert_with(checkpoint.identity.digest, || id);
        }
        if !checkpoint.is_listed() {
            self.missing_ids.insert(id);
        }
    }

    fn remove_from_indices(&mut self, id: CheckpointId, checkpoint: &Checkpoint) {
        let FileStat { inode, .. } = checkpoint.file.stat;
        if self.by_inode.get(&inode) == Some(&id) {
            self.by_inode.remove(&inode);
        }
        if self.by_unique_identity.get(&checkpoint.identity.digest) == Some(&id) {
            self.by_unique_identity.remove(&checkpoint.identity.digest);
        }
        self.missing_ids.remove(&id);
    }
}
