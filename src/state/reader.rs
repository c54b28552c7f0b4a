//! Reads a state file of any released format version.

use std::collections::BTreeMap;
use std::io::BufRead;

use super::error::FormatError;
use super::journal::{COMMIT_LINE_BYTES, JournalIndex, JournalLine};
use super::lines::{LineReader, verify_checksum};
use super::schema::entry::{
    CommitRecord, FORMAT_NAME, FORMAT_VERSION, FormatRecord, OwnerRecord, RecordChange, RecordKey,
    SavedTarget,
};
use super::schema::target::{CheckpointRecord, TargetIdentityRecord, TargetRecord, TargetRunRecord};
use super::v1;
use crate::sorting::CollectMap;

/// The content of a state file.
#[derive(Debug, Default)]
pub struct SavedState {
    /// The exporter that wrote it.
    pub owner: OwnerRecord,
    /// The boot during which it can have been behind what was shown. `None` after a clean exit, and for version 1.
    pub unsynced_boot_id: Option<String>,
    /// The targets, by id.
    pub targets: BTreeMap<u64, SavedTarget>,
    /// Where each record is in the file. `None` for version 1, which cannot be appended to.
    pub(super) index: Option<JournalIndex>,
}

/// The records of a target while the journal is replayed.
#[derive(Default)]
struct PartialTarget {
    identity: Option<TargetIdentityRecord>,
    target: Option<Box<TargetRecord>>,
    runs: BTreeMap<u64, Box<TargetRunRecord>>,
    checkpoints: BTreeMap<u64, CheckpointRecord>,
}

/// Reads a whole state file, and migrates version 1. Omits a target that lacks its identity or target record.
pub fn read_state(input: impl BufRead) -> Result<SavedState, FormatError> {
    let mut lines = LineReader::new(input);
    if read_version(&mut lines)? == 1 {
        let (owner, targets) = v1::read_state(lines)?;
        return Ok(SavedState { owner, targets: (0..).zip(targets).collect_map(), ..SavedState::default() });
    }
    let commit: CommitRecord = lines.parse_line()?;
    lines.checksum.reset();
    let mut index = JournalIndex::new(lines.read_line()?);
    let owner = lines.parse_line()?;
    let mut targets: BTreeMap<u64, PartialTarget> = BTreeMap::new();
    while index.length < commit.length {
        let line_length = lines.read_line()?;
        if line_length == 0 {
            return Err(FormatError::Truncated { actual: index.length, expected: commit.length });
        }
        let (target_id, change): (u64, RecordChange) = lines.parse_line()?;
        index.add_line(JournalLine::new(target_id, &change, line_length));
        targets.entry(target_id).or_default().apply_change(change);
    }
    verify_checksum(&lines.checksum, commit.crc32)?;
    index.checksum = lines.checksum;
    let complete_targets =
        targets.into_iter().filter_map(|(id, PartialTarget { identity, target, runs, checkpoints })| {
            Some((id, SavedTarget { identity: identity?, target: target?, runs, checkpoints }))
        });
    let targets = complete_targets.collect_map();
    Ok(SavedState { owner, unsynced_boot_id: commit.unsynced_boot_id, targets, index: Some(index) })
}

/// Reads only which exporter wrote a state file.
pub(super) fn read_owner(input: impl BufRead) -> Result<OwnerRecord, FormatError> {
    let mut lines = LineReader::new(input);
    if read_version(&mut lines)? == 1 {
        return v1::parse_owner(&lines);
    }
    lines.read_line()?;
    lines.parse_line()
}

/// Reads the first line, and returns its format version. Fails for another format or an unsupported version.
fn read_version(lines: &mut LineReader<impl BufRead>) -> Result<u32, FormatError> {
    let line_length = lines.read_line()?;
    if line_length == 0 {
        return Err(FormatError::Empty);
    }
    match lines.parse_line()? {
        FormatRecord { format, .. } if format != FORMAT_NAME => Err(FormatError::OtherFormat),
        FormatRecord { version: FORMAT_VERSION, .. } if line_length != COMMIT_LINE_BYTES => {
            Err(FormatError::InvalidLine { line_number: 1 })
        }
        FormatRecord { version: version @ 1..=FORMAT_VERSION, .. } => Ok(version),
        FormatRecord { version, .. } => Err(FormatError::UnknownVersion(version)),
    }
}

impl PartialTarget {
    /// Replaces or removes one record. Removing the identity or the target record removes all records.
    fn apply_change(&mut self, change: RecordChange) {
        match change {
            RecordChange::Identity(record) => self.identity = Some(record),
            RecordChange::Target(record) => self.target = Some(record),
            RecordChange::Run(id, record) => _ = self.runs.insert(id, record),
            RecordChange::Checkpoint(id, record) => _ = self.checkpoints.insert(id, record),
            RecordChange::Remove(RecordKey::Identity | RecordKey::Target) => *self = PartialTarget::default(),
            RecordChange::Remove(RecordKey::Run(id)) => _ = self.runs.remove(&id),
            RecordChange::Remove(RecordKey::Checkpoint(id)) => _ = self.checkpoints.remove(&id),
        }
    }
}
