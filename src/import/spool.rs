//! Stores imported text outside memory.
//!
//! All logs of a report share one unlinked file, the [`TextSpool`], so that their number is not bounded by the
//! descriptor limit. A [`StoredText`] is a sequence of byte ranges of a file, so it is reordered without a copy.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Error;
use crate::fs_util::read_at_offset;

/// An unlinked temporary file to which any thread can append.
#[derive(Default)]
pub struct TextSpool {
    /// The file and its length. `None` until the first append.
    file: Mutex<Option<(Arc<File>, u64)>>,
}

impl TextSpool {
    /// Writes `block` to the file, and appends its range to `text`.
    pub fn append_block(&self, block: &[u8], text: &mut StoredText) -> Result<(), Error> {
        let (file, range) = self.allocate_range(block.len() as u64).map_err(Error::TemporaryFile)?;
        file.write_all_at(block, range.start).map_err(Error::TemporaryFile)?;
        text.file = Some(file);
        text.append_range(range);
        Ok(())
    }

    /// Reserves `byte_count` bytes at the end of the file, which is created on first use. Returns the file and the
    /// range.
    fn allocate_range(&self, byte_count: u64) -> io::Result<(Arc<File>, Range<u64>)> {
        let mut slot = self.file.lock();
        let (file, length) = match &mut *slot {
            Some(entry) => entry,
            None => slot.insert((Arc::new(tempfile::tempfile()?), 0)),
        };
        *length += byte_count;
        Ok((Arc::clone(file), *length - byte_count..*length))
    }
}

/// The concatenation of some byte ranges of one file.
#[derive(Clone, Default)]
pub struct StoredText {
    /// `None` only if there are no extents.
    file: Option<Arc<File>>,
    extents: Vec<Extent>,
}

/// One range of a [`StoredText`].
#[derive(Clone)]
struct Extent {
    file_range: Range<u64>,
    /// The offset within the text at which it ends.
    text_end: u64,
}

impl StoredText {
    /// Returns the present content of `file`.
    pub fn from_file(file: Arc<File>) -> io::Result<StoredText> {
        let length = file.metadata()?.len();
        Ok(StoredText { file: Some(file), extents: vec![Extent { file_range: 0..length, text_end: length }] })
    }

    pub fn len(&self) -> u64 {
        self.extents.last().map_or(0, |extent| extent.text_end)
    }

    fn append_range(&mut self, file_range: Range<u64>) {
        let text_end = self.len() + (file_range.end - file_range.start);
        self.extents.push(Extent { file_range, text_end });
    }

    /// Reverses the order of the blocks that were appended.
    pub fn reverse_blocks(&mut self) {
        for extent in std::mem::take(&mut self.extents).into_iter().rev() {
            self.append_range(extent.file_range);
        }
    }

    /// Returns the concatenation of `ranges` of this text.
    pub fn select_ranges(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> StoredText {
        let mut selection = StoredText { file: self.file.clone(), extents: Vec::new() };
        for mut range in ranges {
            while let Some(file_range) = self.map_to_file(range.clone()) {
                range.start += file_range.end - file_range.start;
                selection.append_range(file_range);
            }
        }
        selection
    }

    /// Returns the file's range for the longest contiguous prefix of `range`, or `None` if that is empty.
    fn map_to_file(&self, range: Range<u64>) -> Option<Range<u64>> {
        let extent =
            self.extents.get(self.extents.partition_point(|extent| extent.text_end <= range.start))?;
        let start = extent.file_range.end - (extent.text_end - range.start);
        let length = range.end.min(extent.text_end) - range.start;
        (length > 0).then(|| start..start + length)
    }

    /// Reads up to `max_length` bytes from `offset`.
    pub fn read_range(&self, offset: u64, max_length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; max_length];
        let mut length = 0;
        while let count @ 1.. = self.read_at(&mut bytes[length..], offset + length as u64)? {
            length += count;
        }
        bytes.truncate(length);
        Ok(bytes)
    }

    /// Reads from `offset` up to the end of its extent at most.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self.file.as_ref().zip(self.map_to_file(offset..offset + buffer.len() as u64)) {
            Some((file, range)) => {
                read_at_offset(file, &mut buffer[..(range.end - range.start) as usize], range.start)
            }
            None => Ok(0),
        }
    }

    pub fn into_reader(self) -> impl Read + Send {
        StoredTextReader { text: self, offset: 0 }
    }
}

struct StoredTextReader {
    text: StoredText,
    offset: u64,
}

impl Read for StoredTextReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}
