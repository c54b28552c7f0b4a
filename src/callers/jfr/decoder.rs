//! Decodes JFR's primitive values from one chunk.
//!
//! [`ChunkDecoder`] reads through a buffer of [`BUFFER_BYTES`], so memory use does not depend on the size of a file.
//! Every read is checked against the end of the current event.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::DecodeError;

/// The size of the buffer. It starts at a multiple of its size, so that following the chain of checkpoint events
/// backwards needs no more reads than scanning forwards.
const BUFFER_BYTES: u64 = 32 << 10;

// The first byte of a string, which selects its encoding.
const STRING_NULL: u8 = 0;
const STRING_EMPTY: u8 = 1;
const STRING_POOL_KEY: u8 = 2;
const STRING_UTF8: u8 = 3;
const STRING_UTF16: u8 = 4;
const STRING_LATIN1: u8 = 5;

const OVERRUN_ERROR: DecodeError = DecodeError::Corrupt("a value extends beyond the end of its event");

/// Bytes that can be read at any offset.
pub trait RandomAccess {
    /// Fills `buffer` with the bytes at `offset`.
    fn fill_buffer(&self, buffer: &mut [u8], offset: u64) -> Result<(), DecodeError>;
}

impl RandomAccess for Arc<File> {
    fn fill_buffer(&self, buffer: &mut [u8], offset: u64) -> Result<(), DecodeError> {
        self.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => DecodeError::Truncated,
            _ => DecodeError::Io(error),
        })
    }
}

impl RandomAccess for &[u8] {
    fn fill_buffer(&self, buffer: &mut [u8], offset: u64) -> Result<(), DecodeError> {
        let bytes = usize::try_from(offset).ok().and_then(|offset| self.get(offset..)?.get(..buffer.len()));
        buffer.copy_from_slice(bytes.ok_or(DecodeError::Truncated)?);
        Ok(())
    }
}

/// The two fields with which every event starts.
pub struct EventHeader {
    pub type_id: u64,
    /// The offset after the event's last byte. It is greater than the event's own offset.
    pub end: u64,
}

/// A cursor in one chunk. Offsets count from the start of the chunk, and `position <= limit <= chunk_size`.
pub struct ChunkDecoder<'a> {
    file: &'a dyn RandomAccess,
    /// The offset of the chunk in `file`.
    file_offset: u64,
    chunk_size: u64,
    buffer: Vec<u8>,
    /// The offset of `buffer[0]`.
    buffer_start: u64,
    /// The offset of the next byte to read.
    position: u64,
    /// The end of the current event.
    limit: u64,
}

impl<'a> ChunkDecoder<'a> {
    /// Creates a cursor for the chunk of `chunk_size` bytes at `file_offset` in `file`.
    pub fn new(file: &'a dyn RandomAccess, file_offset: u64, chunk_size: u64) -> Self {
        ChunkDecoder {
            file,
            file_offset,
            chunk_size,
            buffer: Vec::new(),
            buffer_start: 0,
            position: 0,
            limit: chunk_size,
        }
    }

    /// Returns the offset of the next byte.
    pub fn get_position(&self) -> u64 {
        self.position
    }

    /// Moves to the offset `start`, and restricts reading to the bytes before `end`.
    #[inline]
    pub fn select_range(&mut self, start: u64, end: u64) -> Result<(), DecodeError> {
        if start > end || end > self.chunk_size {
            return Err(DecodeError::Corrupt("an event is outside its chunk"));
        }
        self.position = start;
        self.limit = end;
        Ok(())
    }

    /// Reads the header of the event at the offset `start`, and restricts reading to that event.
    #[inline]
    pub fn enter_event(&mut self, start: u64) -> Result<EventHeader, DecodeError> {
        self.select_range(start, self.chunk_size)?;
        let end = start.saturating_add(self.read_varint()?);
        self.select_range(self.position, end)?;
        Ok(EventHeader { type_id: self.read_varint()?, end })
    }

    #[inline]
    pub fn read_byte(&mut self) -> Result<u8, DecodeError> {
        if self.position >= self.limit {
            return Err(OVERRUN_ERROR);
        }
        let index = usize::try_from(self.position.wrapping_sub(self.buffer_start)).unwrap_or(usize::MAX);
        let byte = match self.buffer.get(index) {
            Some(&byte) => byte,
            None => self.refill_buffer()?,
        };
        self.position += 1;
        Ok(byte)
    }

    /// Reads an integer of any type. Each byte has seven bits, low bits first, but a ninth byte has eight.
    #[inline]
    pub fn read_varint(&mut self) -> Result<u64, DecodeError> {
        let mut value = 0;
        for shift in (0..8).map(|index| index * 7) {
            let byte = self.read_byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Ok(value | u64::from(self.read_byte()?) << 56)
    }

    /// Reads the length of a sequence. Each item has at least one byte, so it cannot exceed the rest of the event.
    pub fn read_item_count(&mut self) -> Result<u64, DecodeError> {
        let count = self.read_varint()?;
        if count > self.limit - self.position { Err(OVERRUN_ERROR) } else { Ok(count) }
    }

    pub fn skip_bytes(&mut self, length: u64) -> Result<(), DecodeError> {
        if length > self.limit - self.position {
            return Err(OVERRUN_ERROR);
        }
        self.position += length;
        Ok(())
    }

    /// Reads a string, and returns its first `max_length` code units. A string in a constant pool is returned as empty.
    pub fn read_string(&mut self, max_length: u64) -> Result<String, DecodeError> {
        match self.read_byte()? {
            STRING_NULL | STRING_EMPTY => Ok(String::new()),
            STRING_POOL_KEY => self.read_varint().map(|_| String::new()),
            STRING_UTF8 => Ok(String::from_utf8_lossy(&self.read_byte_array(max_length)?).into_owned()),
            STRING_UTF16 => {
                let mut code_units = Vec::new();
                for index in 0..self.read_item_count()? {
                    let code_unit = self.read_varint()? as u16;
                    if index < max_length {
                        code_units.push(code_unit);
                    }
                }
                Ok(String::from_utf16_lossy(&code_units))
            }
            STRING_LATIN1 => Ok(self.read_byte_array(max_length)?.into_iter().map(char::from).collect()),
            _ => Err(DecodeError::Corrupt("a string has an unknown encoding")),
        }
    }

    /// Reads a length and that many bytes, and returns the first `max_length` of them.
    fn read_byte_array(&mut self, max_length: u64) -> Result<Vec<u8>, DecodeError> {
        let length = self.read_item_count()?;
        let mut bytes = vec![0; length.min(max_length) as usize];
        for byte in &mut bytes {
            *byte = self.read_byte()?;
        }
        self.skip_bytes(length.saturating_sub(max_length))?;
        Ok(bytes)
    }

    /// Loads the block that contains `position` into the buffer, and returns the byte at `position`.
    #[cold]
    fn refill_buffer(&mut self) -> Result<u8, DecodeError> {
        let index = self.position % BUFFER_BYTES;
        self.buffer_start = self.position - index;
        self.buffer.resize(BUFFER_BYTES.min(self.chunk_size - self.buffer_start) as usize, 0);
        if let Err(error) = self.file.fill_buffer(&mut self.buffer, self.file_offset + self.buffer_start) {
            self.buffer.clear();
            return Err(error);
        }
        self.buffer.get(index as usize).copied().ok_or(OVERRUN_ERROR)
    }
}
