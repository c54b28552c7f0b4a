//! Reads chunk headers.
//!
//! The JVM rewrites the header of its current chunk in place at every flush. A [`ChunkHeader`] is a consistent copy of
//! one, and all the bytes that it declares exist in the file.

use super::decoder::{ChunkDecoder, RandomAccess};
use super::{DecodeError, EventSpan};
use crate::event::{Nanos, SECOND};

/// The length of a header, which is also the offset of the chunk's first event.
pub const HEADER_BYTES: u64 = 68;

/// The maximum number of chunks in a file. At JFR's default of 12 MB for a chunk, such a file has about 100 GB.
const MAX_CHUNKS: usize = 8192;

const MAGIC: &[u8] = b"FLR\0";
const SUPPORTED_MAJOR_VERSION: u16 = 2;

// The offsets of a header's fields. Integers are big-endian.
const MAJOR_VERSION_OFFSET: usize = 4;
const SIZE_OFFSET: usize = 8;
const CHECKPOINT_POINTER_OFFSET: usize = 16;
const METADATA_POINTER_OFFSET: usize = 24;
const START_TIMESTAMP_OFFSET: usize = 32;
const DURATION_OFFSET: usize = 40;
const START_TICKS_OFFSET: usize = 48;
const TICKS_PER_SECOND_OFFSET: usize = 56;
const STATE_OFFSET: usize = 64;
const FLAGS_OFFSET: usize = 67;

const STATE_FINISHED: u8 = 0;
const STATE_UPDATING: u8 = 255;
/// The flag that is set if integers are encoded as varints.
const VARINT_FLAG: u8 = 1;

/// Identifies a chunk by its start, and orders chunks by time. A copy of a chunk has the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChunkId {
    /// The start since the Unix epoch.
    pub start_timestamp: Nanos,
    /// The start on JFR's clock.
    pub start_ticks: u64,
}

/// The fields of a chunk's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkHeader {
    /// The offset of the chunk in its file.
    pub file_offset: u64,
    /// The number of bytes flushed so far. Apart from the header, they never change.
    pub size: u64,
    /// The offset of the newest checkpoint event in the chunk.
    pub checkpoint_offset: u64,
    /// The offset of the newest metadata event in the chunk.
    pub metadata_offset: u64,
    pub id: ChunkId,
    /// Whether the JVM has closed the chunk.
    pub is_finished: bool,
    /// The time that the flushed bytes cover.
    duration: Nanos,
    /// Greater than zero.
    ticks_per_second: u64,
}

impl ChunkHeader {
    /// Creates a decoder for this chunk of `file`.
    pub fn create_decoder<'a>(&self, file: &'a dyn RandomAccess) -> ChunkDecoder<'a> {
        ChunkDecoder::new(file, self.file_offset, self.size)
    }

    /// Converts two values of JFR's tick counter to a span in nanoseconds.
    pub fn convert_ticks(&self, start_ticks: u64, end_ticks: u64) -> EventSpan {
        let to_nanos = |ticks: u64| {
            let nanos = u128::from(ticks) * u128::from(SECOND) / u128::from(self.ticks_per_second);
            Nanos::try_from(nanos).unwrap_or(Nanos::MAX)
        };
        let epoch = self.id.start_timestamp.saturating_sub(to_nanos(self.id.start_ticks));
        EventSpan { epoch, start: to_nanos(start_ticks), end: to_nanos(end_ticks) }
    }

    /// Returns the span from the start of the chunk to its last flush.
    pub fn get_flushed_span(&self) -> EventSpan {
        let chunk_start = self.convert_ticks(self.id.start_ticks, self.id.start_ticks);
        EventSpan { end: chunk_start.start.saturating_add(self.duration), ..chunk_start }
    }
}

/// Returns the headers of the chunks in `file`, and the error that prevented reading further ones, if any.
pub fn read_all_headers(
    file: &dyn RandomAccess,
    file_length: u64,
) -> (Vec<ChunkHeader>, Option<DecodeError>) {
    let mut headers = Vec::new();
    let mut file_offset = 0;
    while file_offset < file_length {
        match read_header(file, file_offset) {
            Ok(Some(_)) if headers.len() == MAX_CHUNKS => {
                return (headers, Some(DecodeError::Corrupt("it has more than 8192 chunks")));
            }
            Ok(Some(header)) => {
                headers.push(header);
                file_offset += header.size;
                // The bytes after an unfinished chunk belong to its next flush, unless they are another header.
                if !header.is_finished && !matches!(read_header(file, file_offset), Ok(Some(_))) {
                    break;
                }
            }
            Ok(None) => break,
            Err(DecodeError::NotRecording) if file_offset > 0 => {
                return (headers, Some(DecodeError::Corrupt("a chunk has no valid header")));
            }
            Err(error) => return (headers, Some(error)),
        }
    }
    (headers, None)
}

/// Reads the header at `file_offset`. Returns `None` before the chunk's first flush, and during a flush.
///
/// Fails with `NotRecording` for a wrong magic number, version or integer encoding, with `Corrupt` for an invalid size
/// or tick frequency, and with `Truncated` if the file ends inside the chunk.
pub fn read_header(file: &dyn RandomAccess, file_offset: u64) -> Result<Option<ChunkHeader>, DecodeError> {
    let mut magic = [0; MAGIC.len()];
    file.fill_buffer(&mut magic, file_offset)?;
    if magic != MAGIC {
        return Err(DecodeError::NotRecording);
    }
    // The JVM sets the state to `STATE_UPDATING`, writes the fields, and sets a new state. If two reads are equal and
    // have another state, no update happened during or between them.
    let mut bytes = [0; HEADER_BYTES as usize];
    let mut reread_bytes = [0; HEADER_BYTES as usize];
    file.fill_buffer(&mut bytes, file_offset)?;
    file.fill_buffer(&mut reread_bytes, file_offset)?;
    let get_u64 = |offset: usize| u64::from_be_bytes(std::array::from_fn(|index| bytes[offset + index]));
    let header = ChunkHeader {
        file_offset,
        size: get_u64(SIZE_OFFSET),
        checkpoint_offset: get_u64(CHECKPOINT_POINTER_OFFSET),
        metadata_offset: get_u64(METADATA_POINTER_OFFSET),
        id: ChunkId {
            start_timestamp: get_u64(START_TIMESTAMP_OFFSET),
            start_ticks: get_u64(START_TICKS_OFFSET),
        },
        is_finished: bytes[STATE_OFFSET] == STATE_FINISHED,
        duration: get_u64(DURATION_OFFSET),
        ticks_per_second: get_u64(TICKS_PER_SECOND_OFFSET),
    };
    if bytes != reread_bytes || bytes[STATE_OFFSET] == STATE_UPDATING || header.metadata_offset == 0 {
        return Ok(None);
    }
    let major_version = u16::from_be_bytes([bytes[MAJOR_VERSION_OFFSET], bytes[MAJOR_VERSION_OFFSET + 1]]);
    if major_version != SUPPORTED_MAJOR_VERSION || bytes[FLAGS_OFFSET] & VARINT_FLAG == 0 {
        return Err(DecodeError::NotRecording);
    }
    if header.size <= HEADER_BYTES || header.ticks_per_second == 0 {
        return Err(DecodeError::Corrupt("a chunk header has an invalid size or tick frequency"));
    }
    // Reading the chunk's last byte verifies that the file holds the whole chunk.
    let last_byte_offset =
        file_offset.checked_add(header.size - 1).filter(|&offset| offset < i64::MAX as u64);
    file.fill_buffer(&mut [0], last_byte_offset.ok_or(DecodeError::Truncated)?)?;
    Ok(Some(header))
}
