//! The lines of a state file: a commit header, the owner, and then a journal of entries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::target::{CheckpointRecord, PathRecord, TargetIdentityRecord, TargetRecord, TargetRunRecord};

/// The value of the `format` key.
pub const FORMAT_NAME: &str = "gc-exporter-state";
/// The format version that this release writes.
pub const FORMAT_VERSION: u32 = 2;

/// The keys that the first line has in every format version.
#[derive(Deserialize)]
pub struct FormatRecord {
    /// [`FORMAT_NAME`].
    pub format: String,
    /// The format version.
    pub version: u32,
}

/// The first line. It is padded to a fixed length, and overwritten after each append.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommitRecord {
    /// [`FORMAT_NAME`].
    pub format: String,
    /// [`FORMAT_VERSION`].
    pub version: u32,
    /// The number of bytes after this line that are committed. Any further bytes are an interrupted append.
    pub length: u64,
    /// The CRC-32 of those bytes.
    pub crc32: u32,
    /// The boot during which an exporter can have shown more than has reached the disk. `None` after a clean exit.
    pub unsynced_boot_id: Option<String>,
}

/// The second line: the exporter that wrote the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerRecord {
    /// Its listen address, as configured.
    pub listen_address: String,
    /// The log patterns of its sources, apart from those that it has never been able to search.
    pub patterns: Vec<PathRecord>,
}

/// Which record of a target an entry is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKey {
    /// Its [`TargetIdentityRecord`]. Removing that removes the whole target.
    Identity,
    /// Its [`TargetRecord`].
    Target,
    /// The [`TargetRunRecord`] with this id.
    Run(u64),
    /// The [`CheckpointRecord`] with this id.
    Checkpoint(u64),
}

/// A change to one record of a target. Each further line is an array of a target's id and one change.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordChange {
    /// Replaces its identity.
    Identity(TargetIdentityRecord),
    /// Replaces its counters.
    Target(Box<TargetRecord>),
    /// Replaces the run with this id.
    Run(u64, Box<TargetRunRecord>),
    /// Replaces the checkpoint with this id.
    Checkpoint(u64, CheckpointRecord),
    /// Removes a record.
    Remove(RecordKey),
}

impl RecordChange {
    /// Returns the key of the record that is replaced or removed.
    pub fn get_key(&self) -> RecordKey {
        match *self {
            RecordChange::Identity(_) => RecordKey::Identity,
            RecordChange::Target(_) => RecordKey::Target,
            RecordChange::Run(id, _) => RecordKey::Run(id),
            RecordChange::Checkpoint(id, _) => RecordKey::Checkpoint(id),
            RecordChange::Remove(key) => key,
        }
    }
}

/// All records of one target.
#[derive(Debug)]
pub struct SavedTarget {
    /// Its identity.
    pub identity: TargetIdentityRecord,
    /// Its counters.
    pub target: Box<TargetRecord>,
    /// Its runs, by id.
    pub runs: BTreeMap<u64, Box<TargetRunRecord>>,
    /// Its checkpoints, by id.
    pub checkpoints: BTreeMap<u64, CheckpointRecord>,
}
