//! Reads a state file line by line, and computes its checksum.

use std::io::{BufRead, Read};

use serde::de::DeserializeOwned;

use super::decoder::decode_record;
use super::error::FormatError;

/// Far above the length of any real line. It keeps a corrupt file from being read as one line.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// A reader that holds one line at a time.
pub struct LineReader<R> {
    input: R,
    line: Vec<u8>,
    line_number: u64,
    /// Covers the lines since the last reset.
    pub checksum: crc32fast::Hasher,
}

impl<R: BufRead> LineReader<R> {
    pub fn new(input: R) -> LineReader<R> {
        LineReader { input, line: Vec::new(), line_number: 0, checksum: crc32fast::Hasher::new() }
    }

    /// Reads the next line, and returns its length with the newline. That is 0 at the end of the file.
    pub fn read_line(&mut self) -> Result<u64, FormatError> {
        self.line.clear();
        self.line_number += 1;
        let length = (&mut self.input).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)?;
        self.checksum.update(&self.line);
        Ok(length as u64)
    }

    /// Parses the line that was read last.
    pub fn parse_line<T: DeserializeOwned>(&self) -> Result<T, FormatError> {
        decode_record(&self.line).ok_or(FormatError::InvalidLine { line_number: self.line_number })
    }

    pub fn is_at_end(&mut self) -> Result<bool, FormatError> {
        Ok(self.input.fill_buf()?.is_empty())
    }
}

/// Compares the checksum of a file's content with the one that was saved.
pub fn verify_checksum(checksum: &crc32fast::Hasher, expected: u32) -> Result<(), FormatError> {
    let actual = checksum.clone().finalize();
    if actual == expected { Ok(()) } else { Err(FormatError::Checksum { actual, expected }) }
}
