//! An open log file, plain or compressed. Offsets count decompressed bytes.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use super::context::{CHUNK_BYTES, OpenFileGuard, TailContext};
use super::digest::Digest;
use crate::compression::{Compression, MAGIC_BYTES};
use crate::fs_util::{self, FileError, FileStat, Inode, PositionalReader, read_at_offset};
use crate::platform::find_first_data_offset;

/// The length of the field that ends gzip data, and holds the decompressed length modulo 2^32.
const GZIP_LENGTH_FIELD_BYTES: usize = 4;

/// An open file. Reading a compressed file backwards restarts its decompression.
pub struct LogFile {
    path: Arc<Path>,
    file: Arc<File>,
    encoding: FileEncoding,
    _guard: OpenFileGuard,
}

enum FileEncoding {
    Plain,
    Compressed { compression: Compression, stream: Option<Box<DecompressedStream>>, max_length: u64 },
}

struct DecompressedStream {
    decoder: Box<dyn Read + Send>,
    /// The offset of the decoder's next byte.
    offset: u64,
    /// An error that occurred after the bytes of the previous read.
    deferred_error: Option<io::Error>,
}

/// The metadata of an open file.
pub struct OpenFileStat {
    pub stat: FileStat,
    pub is_deleted: bool,
}

impl LogFile {
    /// Opens the file at `path`. Returns `None` if that is missing, not a regular file, or no longer `inode`.
    pub fn open(path: &Arc<Path>, inode: Inode, context: &TailContext) -> Result<Option<LogFile>, FileError> {
        let file = match fs_util::open_regular_file(path) {
            Ok((file, metadata)) if FileStat::from(&metadata).inode == inode => file,
            Ok(_) => return Ok(None),
            Err(error) if fs_util::is_not_found(&error) || error.kind() == fs_util::NOT_REGULAR => {
                return Ok(None);
            }
            Err(error) => return Err(FileError::from_io(path, error)),
        };
        LogFile::from_file(Arc::new(file), path, context).map(Some)
    }

    /// Detects the encoding again, for a file that had too few bytes when it was opened.
    pub fn reopen(self, context: &TailContext) -> Result<LogFile, FileError> {
        LogFile::from_file(self.file, &self.path, context)
    }

    /// Detects from its first bytes whether `file` is compressed, and counts it among the open files of that kind.
    fn from_file(file: Arc<File>, path: &Arc<Path>, context: &TailContext) -> Result<LogFile, FileError> {
        let mut magic = [0; MAGIC_BYTES];
        read_at_offset(&file, &mut magic, 0).map_err(|error| FileError::from_io(path, error))?;
        let (encoding, counter) = if let Some(compression) = Compression::from_magic(&magic) {
            let max_length = context.settings.max_decompressed_bytes;
            (
                FileEncoding::Compressed { compression, stream: None, max_length },
                &context.resources.compressed_files,
            )
        } else {
            (FileEncoding::Plain, &context.resources.plain_files)
        };
        Ok(LogFile { path: Arc::clone(path), file, encoding, _guard: counter.add_file() })
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.encoding, FileEncoding::Compressed { .. })
    }

    /// Reads from `offset`, and returns the number of bytes. That is less than the length of `buffer` only at the end
    /// of the file or before an error. For a compressed file, an `offset` above `max_decompressed_bytes` is an error.
    pub fn read_at(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, FileError> {
        let FileEncoding::Compressed { compression, stream, max_length } = &mut self.encoding else {
            return read_at_offset(&self.file, buffer, offset)
                .map_err(|error| FileError::from_io(&self.path, error));
        };
        if offset > *max_length {
            return Err(FileError::TooLarge { path: self.path.to_path_buf(), limit: *max_length });
        }
        stream.take_if(|stream| stream.offset > offset);
        let stream = stream.get_or_insert_with(|| {
            let source =
                BufReader::with_capacity(CHUNK_BYTES / 2, PositionalReader::new(Arc::clone(&self.file)));
            let decoder = compression.create_decoder(Box::new(source));
            Box::new(DecompressedStream { decoder, offset: 0, deferred_error: None })
        });
        stream.read_at(buffer, offset).map_err(|source| FileError::from_stream(&self.path, source))
    }

    /// Reads up to `max_length` bytes from `offset`.
    pub fn read_range(&mut self, offset: u64, max_length: usize) -> Result<Vec<u8>, FileError> {
        let mut bytes = vec![0; max_length];
        let length = self.read_at(&mut bytes, offset)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    /// Whether the bytes at `offset` are those of `digest`.
    pub fn has_digest_at(&mut self, offset: u64, digest: Digest) -> Result<bool, FileError> {
        Ok(digest.is_prefix_of(&self.read_range(offset, digest.length)?))
    }

    /// Whether the bytes that end at `end_offset` are those of `digest`.
    pub fn has_digest_before(&mut self, end_offset: u64, digest: Digest) -> Result<bool, FileError> {
        self.has_digest_at(end_offset.saturating_sub(digest.length as u64), digest)
    }

    pub fn read_stat(&self) -> Result<OpenFileStat, FileError> {
        let metadata = self.file.metadata().map_err(|error| FileError::from_io(&self.path, error))?;
        Ok(OpenFileStat { stat: FileStat::from(&metadata), is_deleted: metadata.nlink() == 0 })
    }

    /// Returns the end of the hole that a plain sparse file begins with, rounded down to a block, or 0.
    pub fn find_first_data_block(&self) -> u64 {
        if self.is_compressed() { 0 } else { find_first_data_offset(&self.file) }
    }

    /// Whether this compressed file of `stored_length` bytes decompresses to `length` bytes. Compares the length field
    /// of a gzip trailer, modulo 2^32. Decompresses any other format, and gzip with zero padding. False after an error.
    pub fn has_decompressed_length(&mut self, stored_length: u64, length: u64) -> bool {
        if let FileEncoding::Compressed { compression: Compression::Gzip, .. } = self.encoding {
            let mut field = [0; GZIP_LENGTH_FIELD_BYTES];
            let offset = stored_length.saturating_sub(field.len() as u64);
            let is_read = read_at_offset(&self.file, &mut field, offset).is_ok();
            let is_padded = is_read && field == [0; GZIP_LENGTH_FIELD_BYTES];
            if !is_padded {
                return is_read && u32::from_le_bytes(field) == length as u32;
            }
        }
        let mut count_bytes_at = |offset| self.read_range(offset, 1).ok().map(|bytes| bytes.len());
        length.checked_sub(1).is_none_or(|offset| count_bytes_at(offset) == Some(1))
            && count_bytes_at(length) == Some(0)
    }

    /// Whether the file system has no block left for an unprivileged writer. False if it is read-only or cannot be
    /// queried.
    pub fn is_file_system_full(&self) -> bool {
        rustix::fs::fstatvfs(&*self.file).is_ok_and(|stat| {
            let is_read_only = stat.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY);
            stat.f_blocks > 0 && stat.f_bavail == 0 && !is_read_only
        })
    }
}

impl DecompressedStream {
    /// Skips forward to `offset`, which must not precede `self.offset`, and decompresses into `buffer`. Returns the
    /// number of bytes. An error after some bytes is deferred to the next call.
    fn read_at(&mut self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if let Some(error) = self.deferred_error.take() {
            return Err(error);
        }
        let skipped_length = offset - self.offset;
        // If the skip fails, this offset makes the next read restart the decompression.
        self.offset = u64::MAX;
        if io::copy(&mut (&mut self.decoder).take(skipped_length), &mut io::sink())? < skipped_length {
            return Ok(0);
        }
        let mut length = 0;
        while length < buffer.len() {
            match self.decoder.read(&mut buffer[length..]) {
                Ok(0) => break,
                Ok(count) => length += count,
                Err(error) if length == 0 => return Err(error),
                Err(error) => {
                    self.deferred_error = Some(error);
                    break;
                }
            }
        }
        self.offset = offset + length as u64;
        Ok(length)
    }
}
