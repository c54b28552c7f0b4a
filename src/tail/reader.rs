//! Reads a file from its checkpoint, and detects when the bytes before the checkpoint have changed.

use std::ops::Range;

use super::checkpoint::{Checkpoint, ReadMode};
use super::context::LogSyntax;
use super::digest::{Digest, TailDigest};
use super::file_head::{FileHead, IdentityKind};
use super::log_file::LogFile;
use crate::event::{CircularLogPosition, NewLineRange};
use crate::fs_util::FileError;

/// How much of a circular log identifies one pass. That must include a timestamp, because the first line has a
/// resolution of one second.
const CIRCULAR_IDENTITY_BYTES: u64 = 4 << 10;

/// The result of one read.
pub enum ReadResult {
    /// This range of the buffer has new bytes.
    Data(Range<usize>),
    /// The file has no new bytes.
    End,
    /// The file has no new bytes, and has been deleted.
    Deleted,
    /// The file no longer has the content of the checkpoint.
    Overwritten,
}

/// The open current file of a run.
pub struct FileReader {
    pub file: LogFile,
    state: ReaderState,
    /// For a circular log, the bytes that the previous read found after the checkpoint.
    bytes_after_offset: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum ReaderState {
    /// The file's identity has not been compared with the checkpoint's.
    Unverified,
    Verified,
    /// The JVM has returned to the start of a circular log. The end of the previous pass is still intact.
    FinishingPass,
}

impl FileReader {
    pub fn new(file: LogFile) -> FileReader {
        FileReader { file, state: ReaderState::Unverified, bytes_after_offset: Vec::new() }
    }

    /// Whether it has begun to read a compressed file. A read at another offset would then restart the decompression.
    pub fn is_decompressing(&self) -> bool {
        self.file.is_compressed() && self.state == ReaderState::Verified
    }

    /// Reads the bytes after `checkpoint` into `buffer`, and advances `checkpoint`. Also updates its metadata, identity
    /// and mode. A compressed checkpoint becomes `CompressedFinished` on any result other than `Data` or
    /// `FileError::Io`. Returns `Overwritten` also at the end of a circular log's previous pass, and if only one of the
    /// file and `checkpoint` is compressed.
    pub fn read_next(
        &mut self,
        checkpoint: &mut Checkpoint,
        buffer: &mut [u8],
        syntax: &LogSyntax,
    ) -> Result<ReadResult, FileError> {
        if self.file.is_compressed() != checkpoint.is_compressed() {
            return Ok(ReadResult::Overwritten);
        }
        if checkpoint.is_compressed() {
            let result = self.read_compressed(checkpoint, buffer);
            // A failed system call can succeed later, unlike the decompression of corrupt data.
            if !matches!(result, Ok(ReadResult::Data(_)) | Err(FileError::Io { .. })) {
                checkpoint.mode = ReadMode::CompressedFinished;
            }
            return result;
        }
        match self.read_plain(checkpoint, buffer, syntax)? {
            ReadResult::End if self.state == ReaderState::FinishingPass => Ok(ReadResult::Overwritten),
            // Bytes that were written between the read and the deletion are still unread.
            ReadResult::Deleted if checkpoint.get_backlog_bytes() > 0 => {
                self.read_plain(checkpoint, buffer, syntax)
            }
            result => Ok(result),
        }
    }

    /// Reads the tail of `checkpoint` and the bytes after it from an uncompressed file, and updates `checkpoint`.
    /// Returns `Overwritten` if the file no longer has that tail or fails `verify_identity`.
    fn read_plain(
        &mut self,
        checkpoint: &mut Checkpoint,
        buffer: &mut [u8],
        syntax: &LogSyntax,
    ) -> Result<ReadResult, FileError> {
        // One system call reads the old tail and the new bytes, so that no truncation can occur between the two.
        let tail_length = checkpoint.tail.digest.length;
        let end = self.file.read_at(buffer, checkpoint.get_tail_offset())?;
        if !checkpoint.tail.digest.is_prefix_of(&buffer[..end]) {
            return Ok(ReadResult::Overwritten);
        }
        // The identity is verified once for each change of the file, and not for each read of a backlog.
        let is_in_backlog = end == buffer.len() && checkpoint.get_backlog_bytes() > 0;
        let mut is_deleted = false;
        if self.state == ReaderState::Unverified || self.state == ReaderState::Verified && !is_in_backlog {
            let status = self.file.read_stat()?;
            is_deleted = status.is_deleted;
            if self.state == ReaderState::Unverified || status.stat != checkpoint.file.stat {
                if !self.verify_identity(checkpoint, syntax)? {
                    return Ok(ReadResult::Overwritten);
                }
                checkpoint.file.stat = status.stat;
            }
        }
        let new_range = match checkpoint.mode {
            ReadMode::Circular(position) => {
                self.advance_circular(checkpoint, position, &buffer[..end], syntax)?
            }
            _ => {
                advance_checkpoint(checkpoint, buffer, tail_length..end);
                tail_length..end
            }
        };
        Ok(match (new_range.is_empty(), is_deleted) {
            (false, _) => ReadResult::Data(new_range),
            (true, false) => ReadResult::End,
            (true, true) => ReadResult::Deleted,
        })
    }

    /// Returns whether the file can be read on from `checkpoint`, and updates `self.state`. If the file still has the
    /// checkpoint's identity, a partial one is extended. If not, only a circular log can be read on, to the end of its
    /// previous pass.
    fn verify_identity(
        &mut self,
        checkpoint: &mut Checkpoint,
        syntax: &LogSyntax,
    ) -> Result<bool, FileError> {
        if !checkpoint.identity.is_in_file(&mut self.file)? {
            let head = FileHead::from_file(&mut self.file, syntax)?;
            self.state = ReaderState::FinishingPass;
            return Ok(head.is_some_and(|head| head.info.is_circular));
        }
        self.state = ReaderState::Verified;
        if checkpoint.identity.kind == IdentityKind::Partial
            && checkpoint.mode == ReadMode::Plain
            && let Some(head) = FileHead::from_file(&mut self.file, syntax)?
        {
            // The file can have been overwritten since the comparison above.
            if checkpoint.identity.is_in_file(&mut self.file)? {
                checkpoint.set_head(&head);
            }
        }
        Ok(true)
    }

    /// Advances `checkpoint` within `bytes`, which begin with its tail. Returns the range of the new lines. Also
    /// updates `bytes_after_offset`, and extends the identity up to `CIRCULAR_IDENTITY_BYTES`.
    fn advance_circular(
        &mut self,
        checkpoint: &mut Checkpoint,
        mut position: CircularLogPosition,
        bytes: &[u8],
        syntax: &LogSyntax,
    ) -> Result<Range<usize>, FileError> {
        let start = checkpoint.tail.digest.length;
        let NewLineRange { lines, stable_length } =
            (syntax.find_new_lines)(&bytes[start..], &self.bytes_after_offset, &mut position);
        checkpoint.mode = ReadMode::Circular(position);
        advance_checkpoint(checkpoint, bytes, start..start + stable_length);

        // The next read compares the bytes that are not stable yet with the same old bytes as this read did.
        let unstable_bytes = &bytes[start + stable_length..];
        let old_bytes = &mut self.bytes_after_offset;
        old_bytes.drain(..stable_length.min(old_bytes.len()));
        old_bytes.extend_from_slice(unstable_bytes.get(old_bytes.len()..).unwrap_or_default());

        // The bytes after the offset are about to be overwritten, so the identity covers only those before it.
        let identity_length = checkpoint.offset.min(CIRCULAR_IDENTITY_BYTES) as usize;
        if self.state == ReaderState::Verified && checkpoint.identity.digest.length < identity_length {
            let head = self.file.read_range(0, identity_length)?;
            if checkpoint.identity.digest.is_prefix_of(&head) {
                checkpoint.identity.digest = Digest::from_bytes(&head);
            }
        }
        Ok(start + lines.start..start + lines.end)
    }

    /// Decompresses the bytes after `checkpoint` into `buffer`, and advances `checkpoint`. The first call also resets
    /// its metadata and mode, and returns `Overwritten` if the file lacks its tail.
    fn read_compressed(
        &mut self,
        checkpoint: &mut Checkpoint,
        buffer: &mut [u8],
    ) -> Result<ReadResult, FileError> {
        if self.state == ReaderState::Unverified {
            checkpoint.file.stat = self.file.read_stat()?.stat;
            checkpoint.mode = ReadMode::Compressed;
            if !checkpoint.is_tail_in_file(&mut self.file)? {
                return Ok(ReadResult::Overwritten);
            }
            self.state = ReaderState::Verified;
        }
        let length = self.file.read_at(buffer, checkpoint.offset)?;
        advance_checkpoint(checkpoint, buffer, 0..length);
        Ok(if length == 0 { ReadResult::End } else { ReadResult::Data(0..length) })
    }
}

/// Advances the offset of `checkpoint` over `new_range`, and recomputes its tail digest. The bytes of `buffer` before
/// that range precede it in the file.
fn advance_checkpoint(checkpoint: &mut Checkpoint, buffer: &[u8], new_range: Range<usize>) {
    checkpoint.offset = checkpoint.offset.saturating_add(new_range.len() as u64);
    if new_range.end > 0 {
        checkpoint.tail = TailDigest::from_bytes(&buffer[..new_range.end]);
    }
}
