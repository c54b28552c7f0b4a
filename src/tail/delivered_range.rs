//! [`DeliveredRange`], the bytes of one file that the tailer has delivered, so that another thread can read them again.
//!
//! The ranges come from the checkpoints. They therefore have the order and the run that placement has determined,
//! leave out copies, and are the same after a restart.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::checkpoint::{Checkpoint, RunId};
use super::context::TailContext;
use super::log_file::LogFile;
use super::tailer::Tailer;
use crate::event::Nanos;
use crate::fs_util::{FileError, Inode};

/// The delivered bytes of one file. Offsets count decompressed bytes.
#[derive(Clone, Debug, Hash)]
pub struct DeliveredRange {
    path: Arc<Path>,
    inode: Inode,
    /// From the first byte after any hole to the checkpoint.
    pub offsets: Range<u64>,
    /// The end of the file's first lines, which include any header of its JVM.
    pub head_end: u64,
    /// The file's modification time.
    pub modified: Nanos,
    /// Whether reaching an offset requires decompressing everything before it.
    pub is_compressed: bool,
}

impl DeliveredRange {
    fn from_checkpoint(checkpoint: &Checkpoint) -> DeliveredRange {
        DeliveredRange {
            path: Arc::clone(&checkpoint.file.path),
            inode: checkpoint.file.stat.inode,
            offsets: checkpoint.identity.start_offset..checkpoint.offset,
            head_end: checkpoint.identity.get_end_offset().min(checkpoint.offset),
            modified: checkpoint.file.stat.modified,
            is_compressed: checkpoint.is_compressed(),
        }
    }

    /// Reads `offsets` of the file through `buffer`, and passes each chunk to `on_chunk`. Reads less or nothing if the
    /// file has been truncated or renamed since the last poll.
    pub fn read_chunks(
        &self,
        mut offsets: Range<u64>,
        buffer: &mut [u8],
        context: &TailContext,
        on_chunk: &mut dyn FnMut(&[u8]),
    ) -> Result<(), FileError> {
        let Some(mut file) = LogFile::open(&self.path, self.inode, context)? else { return Ok(()) };
        while !offsets.is_empty() {
            let max_length = (offsets.end - offsets.start).min(buffer.len() as u64) as usize;
            let length = file.read_at(&mut buffer[..max_length], offsets.start)?;
            if length == 0 {
                break;
            }
            on_chunk(&buffer[..length]);
            offsets.start += length as u64;
        }
        Ok(())
    }
}

impl Tailer {
    /// Lists the delivered ranges of those files of `run_id` that are still in their rotation set, newest first.
    pub fn list_delivered_ranges(&self, run_id: RunId) -> impl Iterator<Item = DeliveredRange> {
        let current_id = self.runs.get(&run_id).map(|run| run.checkpoint_id);
        let ids = std::iter::successors(current_id, |&id| {
            self.checkpoints.get(id)?.previous_id.filter(|&previous_id| previous_id < id)
        });
        let checkpoints = ids.filter_map(|id| self.checkpoints.get(id));
        checkpoints.filter(|checkpoint| checkpoint.is_listed()).map(DeliveredRange::from_checkpoint)
    }

    /// Whether the current file of `run_id` has been deleted or overwritten, and no other file continues the run.
    pub fn is_run_file_deleted(&self, run_id: RunId) -> bool {
        self.get_run_file_status(run_id) == super::RunFileStatus::Deleted
            && !self.get_current_checkpoint(run_id).is_some_and(Checkpoint::is_listed)
    }
}
