//! Reads each event of a target's recordings once, oldest chunk first.
//!
//! Several files can hold a copy of one chunk, such as a repository and a dump. [`RecordingReader`] therefore keeps
//! its checkpoints by [`ChunkId`] and not by path: one for each of the newest chunks, and a high-water mark for all
//! older ones.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::catalog::ChunkCatalog;
use super::chunk::{ChunkPosition, ChunkReader};
use super::header::{ChunkHeader, ChunkId};
use super::{DecodeError, RecordingItem};
use crate::callers::Error;
use crate::state::schema::callers::{ChunkCheckpointRecord, ChunkIdRecord, RecordingsRecord};

/// The number of chunks that have their own checkpoint.
const MAX_CHECKPOINTS: usize = 32;
/// The part of the byte budget that opening a chunk uses. It is about the size of the chunk's metadata.
const CHUNK_OPEN_COST_BYTES: usize = 100_000;

/// The read positions in all chunks.
#[derive(Debug, Default)]
struct ChunkCheckpoints {
    /// Sorted by chunk id, oldest first.
    positions: Vec<(ChunkId, ChunkPosition)>,
    /// The chunks up to this one have been read, unless they are in `positions`.
    high_water_mark: Option<ChunkId>,
}

impl ChunkCheckpoints {
    /// Whether the chunk `header` has data after its checkpoint or, if it has none, is newer than `high_water_mark`.
    fn has_unread_events(&self, header: &ChunkHeader) -> bool {
        match self.positions.iter().rfind(|(chunk_id, _)| *chunk_id == header.id) {
            Some((_, position)) => position.has_unread_events(header),
            None => Some(header.id) > self.high_water_mark,
        }
    }

    /// Returns the position in the chunk `chunk_id`, which is the chunk's start if it has no checkpoint yet.
    ///
    /// An insertion at `MAX_CHECKPOINTS` evicts the oldest checkpoint, and raises `high_water_mark` to its chunk.
    fn get_or_insert_position(&mut self, chunk_id: ChunkId) -> &mut ChunkPosition {
        if let Some(index) = self.positions.iter().rposition(|(other_id, _)| *other_id == chunk_id) {
            return &mut self.positions[index].1;
        }
        if self.positions.len() >= MAX_CHECKPOINTS {
            let (oldest_id, _) = self.positions.remove(0);
            self.high_water_mark = self.high_water_mark.max(Some(oldest_id));
        }
        let index = self.positions.partition_point(|(other_id, _)| *other_id < chunk_id);
        self.positions.insert(index, (chunk_id, ChunkPosition::default()));
        &mut self.positions[index].1
    }
}

/// The chunk that is being read, and the path of its file.
#[derive(Debug)]
struct OpenChunk {
    path: PathBuf,
    reader: ChunkReader<Arc<File>>,
}

/// Reads the JFR recordings of one target. Only `checkpoints` is saved in the state file.
#[derive(Debug, Default)]
pub struct RecordingReader {
    checkpoints: ChunkCheckpoints,
    catalog: ChunkCatalog,
    /// The active chunk stays open between flushes, so that its metadata and stacks are not decoded again.
    open_chunk: Option<OpenChunk>,
    /// Every chunk of a JDK before 17 lacks `jdk.SystemGC`, so that error is reported for only one file.
    has_reported_missing_event_type: bool,
}

impl RecordingReader {
    /// Updates the catalog with the new files and flushes under `paths`. Appends at most one error per path to
    /// `errors`.
    pub fn discover_chunks(&mut self, paths: &[PathBuf], errors: &mut Vec<Error>) {
        self.catalog.discover_chunks(paths, errors);
    }

    /// Reads the next item, and subtracts the cost from `byte_budget`. Returns `None` after the last chunk that
    /// [`discover_chunks`](Self::discover_chunks) has found.
    ///
    /// A call that only opens a chunk, scans events or skips a failed chunk returns `RecordingItem::NoEvent`.
    ///
    /// Advances the chunk's checkpoint, and appends a failed chunk's error to `errors`. After the last chunk, closes
    /// the open one unless it is active.
    pub fn read_next_item(
        &mut self,
        byte_budget: &mut usize,
        errors: &mut Vec<Error>,
    ) -> Option<RecordingItem> {
        if let Some(chunk) = &mut self.open_chunk
            && self.checkpoints.has_unread_events(chunk.reader.get_header())
        {
            let header = *chunk.reader.get_header();
            let position = self.checkpoints.get_or_insert_position(header.id);
            match chunk.reader.read_next_item(position, byte_budget) {
                Ok(item) => return Some(item),
                Err(error) => {
                    let path = chunk.path.clone();
                    self.skip_failed_chunk(&path, &header, error, errors);
                }
            }
        }
        let oldest_unread =
            self.catalog.find_oldest_chunk(|header| self.checkpoints.has_unread_events(header));
        let Some((path, header)) = oldest_unread else {
            self.open_chunk.take_if(|chunk| !self.catalog.is_active_chunk(chunk.reader.get_header()));
            return None;
        };
        if let Err(error) = self.switch_to_chunk(&path, header, byte_budget) {
            self.skip_failed_chunk(&path, &header, error, errors);
        }
        Some(RecordingItem::NoEvent)
    }

    /// Makes the chunk `header` of the file at `path` the open chunk, and charges `byte_budget` for opening it.
    ///
    /// If that chunk is active and already open, only updates its header, at no cost.
    fn switch_to_chunk(
        &mut self,
        path: &Path,
        header: ChunkHeader,
        byte_budget: &mut usize,
    ) -> Result<(), DecodeError> {
        if let Some(chunk) = &mut self.open_chunk
            && chunk.path == path
            && chunk.reader.get_header().id == header.id
            && chunk.reader.get_header().file_offset == header.file_offset
            && self.catalog.is_active_chunk(&header)
        {
            return chunk.reader.update_header(header);
        }
        *byte_budget = byte_budget.saturating_sub(CHUNK_OPEN_COST_BYTES);
        let file = self.catalog.open_chunk_file(path, &header)?;
        self.open_chunk = Some(OpenChunk { path: path.into(), reader: ChunkReader::new(file, header)? });
        Ok(())
    }

    /// Closes the chunk `header`, in which `error` occurred, and skips it until the file at `path` changes.
    ///
    /// Appends `error` to `errors` at most once for each path, and `MissingEventType` at most once for all paths.
    fn skip_failed_chunk(
        &mut self,
        path: &Path,
        header: &ChunkHeader,
        error: DecodeError,
        errors: &mut Vec<Error>,
    ) {
        self.open_chunk = None;
        self.catalog.skip_failed_chunk(path, header, &error);
        if matches!(error, DecodeError::MissingEventType) {
            if self.has_reported_missing_event_type {
                return;
            }
            self.has_reported_missing_event_type = true;
        }
        self.catalog.report_error_once(path, error, errors);
    }

    pub fn to_record(&self) -> RecordingsRecord {
        let convert_id = |chunk_id: ChunkId| ChunkIdRecord(chunk_id.start_timestamp, chunk_id.start_ticks);
        let checkpoints = self.checkpoints.positions.iter().map(|&(chunk_id, position)| {
            let ChunkPosition { batch_start, batch_end, yielded_count } = position;
            ChunkCheckpointRecord { chunk_id: convert_id(chunk_id), batch_start, batch_end, yielded_count }
        });
        RecordingsRecord {
            checkpoints: checkpoints.collect(),
            high_water_mark: self.checkpoints.high_water_mark.map(convert_id),
        }
    }

    pub fn from_record(record: RecordingsRecord) -> RecordingReader {
        let restore_id =
            |ChunkIdRecord(start_timestamp, start_ticks)| ChunkId { start_timestamp, start_ticks };
        let positions = record.checkpoints.into_iter().map(|checkpoint| {
            let ChunkCheckpointRecord { chunk_id, batch_start, batch_end, yielded_count } = checkpoint;
            (restore_id(chunk_id), ChunkPosition { batch_start, batch_end, yielded_count })
        });
        let checkpoints = ChunkCheckpoints {
            positions: positions.collect(),
            high_water_mark: record.high_water_mark.map(restore_id),
        };
        RecordingReader { checkpoints, ..RecordingReader::default() }
    }
}
