//! Appends changes to a state file, and compacts it.
//!
//! An append takes effect when the first line is overwritten with the new length and checksum. That is one system
//! call, so a process that is killed leaves either the old or the new state.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};

use super::schema::entry::{CommitRecord, FORMAT_NAME, FORMAT_VERSION, OwnerRecord, RecordChange, RecordKey};

/// The length of the first line, with its padding and newline.
pub const COMMIT_LINE_BYTES: u64 = 192;
/// Superseded records are left in the file until they exceed both this and the size of the current ones.
const MIN_COMPACTED_BYTES: u64 = 32 << 10;
const WRITE_BUFFER_BYTES: usize = 32 << 10;

/// Encoded changes that are saved together.
#[derive(Default)]
pub struct ChangeBatch {
    bytes: Vec<u8>,
    lines: Vec<JournalLine>,
}

/// What the index needs to know about one line of the file.
#[derive(Clone, Copy)]
pub struct JournalLine {
    target_id: u64,
    key: RecordKey,
    is_removal: bool,
    length: u64,
}

impl JournalLine {
    /// Describes the line of `length` bytes that encodes `change` for the target `target_id`.
    pub fn new(target_id: u64, change: &RecordChange, length: u64) -> JournalLine {
        let is_removal = matches!(change, RecordChange::Remove(_));
        JournalLine { target_id, key: change.get_key(), is_removal, length }
    }
}

impl ChangeBatch {
    /// Adds a change to a record of the target `target_id`.
    pub fn add_change(&mut self, target_id: u64, change: &RecordChange) {
        let start = self.bytes.len();
        // Encoding into memory fails only for a map whose keys are not strings, which the schema does not have.
        _ = serde_json::to_writer(&mut self.bytes, &(target_id, change));
        self.bytes.push(b'\n');
        let length = (self.bytes.len() - start) as u64;
        self.lines.push(JournalLine::new(target_id, change, length));
    }

    /// Drops the batch, and returns the memory of a large one to the system.
    pub fn release_memory(mut self) {
        // After glibc has freed a large block, it keeps later blocks of that size in the heap, where they stay
        // resident. It does not do so if the block was shrunk first.
        self.bytes.clear();
        self.bytes.shrink_to(1);
    }

    /// Whether the batch has no change.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }
}

/// Where the current version of each record is. Offsets count from the end of the first line.
#[derive(Debug, Default)]
pub struct JournalIndex {
    records: BTreeMap<(u64, RecordKey), Range<u64>>,
    /// The committed length.
    pub length: u64,
    /// Covers the committed bytes.
    pub checksum: crc32fast::Hasher,
    /// The total length of the current records.
    current_bytes: u64,
    /// The total length of the records that were removed since the last compaction.
    removed_bytes: u64,
}

impl JournalIndex {
    pub fn new(owner_line_length: u64) -> JournalIndex {
        JournalIndex { length: owner_line_length, ..JournalIndex::default() }
    }

    /// Appends `line` to the index, and drops the record that it supersedes or removes. Removing an identity
    /// removes all records of the target. The caller updates `checksum`.
    pub fn add_line(&mut self, line: JournalLine) {
        let JournalLine { target_id, key, is_removal, length } = line;
        let last_key =
            if is_removal && key == RecordKey::Identity { RecordKey::Checkpoint(u64::MAX) } else { key };
        let old_ranges = self.records.extract_if((target_id, key)..=(target_id, last_key), |_, _| true);
        let old_bytes: u64 = old_ranges.map(|(_, range)| range.end - range.start).sum();
        self.current_bytes -= old_bytes;
        if !is_removal {
            self.records.insert((target_id, key), self.length..self.length + length);
            self.current_bytes += length;
        } else if !matches!(key, RecordKey::Checkpoint(_)) {
            // Each rotation removes a checkpoint and adds another, which does not shrink the state.
            self.removed_bytes += old_bytes;
        }
        self.length += length;
    }

    fn add_batch(&mut self, batch: &ChangeBatch) {
        for line in &batch.lines {
            self.add_line(*line);
        }
        self.checksum.update(&batch.bytes);
    }
}

/// An open state file of the current format version.
pub struct Journal {
    pub file: File,
    pub index: JournalIndex,
}

impl Journal {
    /// Writes `owner` to the empty `file`. Nothing is committed yet.
    pub fn create(file: File, owner: &OwnerRecord) -> io::Result<Journal> {
        let mut line = serde_json::to_vec(owner)?;
        line.push(b'\n');
        file.write_all_at(&line, COMMIT_LINE_BYTES)?;
        let mut index = JournalIndex::new(line.len() as u64);
        index.checksum.update(&line);
        Ok(Journal { file, index })
    }

    /// Writes `batch` after the committed bytes. Nothing is committed yet.
    pub fn append_batch(&mut self, batch: &ChangeBatch) -> io::Result<()> {
        self.file.write_all_at(&batch.bytes, COMMIT_LINE_BYTES + self.index.length)?;
        self.index.add_batch(batch);
        Ok(())
    }

    /// Writes the current records of `source` after the committed bytes. Nothing is committed yet.
    pub fn copy_records(&mut self, source: &Journal) -> io::Result<()> {
        let mut file = &self.file;
        io::Seek::seek(&mut file, io::SeekFrom::Start(COMMIT_LINE_BYTES + self.index.length))?;
        let mut output = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
        let mut line = Vec::new();
        for (&(target_id, key), range) in &source.index.records {
            line.resize((range.end - range.start) as usize, 0);
            source.file.read_exact_at(&mut line, COMMIT_LINE_BYTES + range.start)?;
            output.write_all(&line)?;
            self.index.add_line(JournalLine { target_id, key, is_removal: false, length: line.len() as u64 });
            self.index.checksum.update(&line);
        }
        output.flush()
    }

    /// Commits everything that has been written.
    pub fn write_commit_record(&self, unsynced_boot_id: Option<&str>) -> io::Result<()> {
        let record = CommitRecord {
            format: FORMAT_NAME.to_owned(),
            version: FORMAT_VERSION,
            length: self.index.length,
            crc32: self.index.checksum.clone().finalize(),
            unsynced_boot_id: unsynced_boot_id.map(str::to_owned),
        };
        let mut line = serde_json::to_vec(&record)?;
        line.resize(COMMIT_LINE_BYTES as usize - 1, b' ');
        line.push(b'\n');
        self.file.write_all_at(&line, 0)
    }

    /// Whether the file no longer has a name, so that a restart would not find it.
    pub fn is_deleted(&self) -> bool {
        !self.file.metadata().is_ok_and(|metadata| metadata.nlink() > 0)
    }

    /// Whether superseded or removed records take enough space to be worth a rewrite.
    ///
    /// Each rewrite follows a comparable amount of appends or removals, so its amortized cost follows the changes.
    pub fn needs_compaction(&self) -> bool {
        let JournalIndex { length, current_bytes, removed_bytes, .. } = self.index;
        length - current_bytes > current_bytes.max(MIN_COMPACTED_BYTES) || removed_bytes > current_bytes / 64
    }
}
