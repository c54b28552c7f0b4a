//! Buffers output that grows with the log, and that cannot be written in the order in which it is produced.
//!
//! A [`Spool`] stores any number of append-only [`SpoolStream`]s, from any thread. Each stream collects
//! records into blocks and remembers where the spool has stored them. The spool keeps up to
//! [`MAX_MEMORY_BYTES`] in memory and the rest in one unnamed temporary file, so it needs at most one file
//! descriptor however many logs are read.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The size at which the spool's memory is moved to the temporary file.
const MAX_MEMORY_BYTES: usize = 2 << 20;
/// The default size at which a stream passes its buffered records to the spool as one block.
const BLOCK_BYTES: usize = 32 << 10;

/// A handle to the storage that all streams share. Clones refer to the same storage.
#[derive(Clone, Debug, Default)]
pub struct Spool {
    storage: Arc<Mutex<SpoolStorage>>,
}

impl Spool {
    /// Creates an empty stream that is stored in this spool.
    pub fn create_stream(&self) -> SpoolStream {
        self.create_stream_with_blocks(BLOCK_BYTES)
    }

    /// Creates an empty stream that buffers `block_bytes`. A small size suits many streams that are written together.
    pub fn create_stream_with_blocks(&self, block_bytes: usize) -> SpoolStream {
        SpoolStream {
            spool: self.clone(),
            block_bytes,
            block_ranges: Vec::new(),
            buffer: Vec::new(),
            first_error: None,
        }
    }

    fn lock_storage(&self) -> MutexGuard<'_, SpoolStorage> {
        self.storage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One sequence of bytes, whose first `file_length` bytes are in `file` and whose rest is in `memory`.
/// A block is never split between the two.
#[derive(Debug, Default)]
struct SpoolStorage {
    /// Created when `memory` first overflows. It has no name, so it is deleted when the process exits.
    file: Option<File>,
    file_length: u64,
    memory: Vec<u8>,
}

impl SpoolStorage {
    /// Appends `block`, and returns its offsets. First moves `memory` to the file if it would exceed
    /// `MAX_MEMORY_BYTES`.
    fn append_block(&mut self, block: &[u8]) -> io::Result<Range<u64>> {
        if self.memory.len() + block.len() > MAX_MEMORY_BYTES {
            self.move_memory_to_file()?;
        }
        let start = self.file_length + self.memory.len() as u64;
        self.memory.extend_from_slice(block);
        Ok(start..start + block.len() as u64)
    }

    /// Appends `memory` to the temporary file, which is created on first use, and clears `memory`.
    fn move_memory_to_file(&mut self) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        file.write_all_at(&self.memory, self.file_length)?;
        self.file_length += self.memory.len() as u64;
        self.memory.clear();
        Ok(())
    }

    /// Reads the block at `range`, which [`SpoolStorage::append_block`] has returned.
    fn read_block(&self, range: &Range<u64>) -> io::Result<Vec<u8>> {
        let mut block = vec![0; (range.end - range.start) as usize];
        match &self.file {
            Some(file) if range.start < self.file_length => file.read_exact_at(&mut block, range.start)?,
            _ => {
                let mut remaining_memory = &self.memory[(range.start - self.file_length) as usize..];
                remaining_memory.read_exact(&mut block)?;
            }
        }
        Ok(block)
    }
}

/// A sequence of records in a [`Spool`]. Append them, call [`SpoolStream::finish_writing`], and then read them.
#[derive(Debug)]
pub struct SpoolStream {
    spool: Spool,
    block_bytes: usize,
    /// The offsets of this stream's blocks in the spool, in order.
    block_ranges: Vec<Range<u64>>,
    /// The records that have not been passed to the spool yet.
    buffer: Vec<u8>,
    /// Records are appended from event callbacks, which cannot return an error. After an error, all
    /// further records are discarded.
    first_error: Option<io::Error>,
}

impl SpoolStream {
    /// Appends one record, which `write_record` adds to the end of the buffer that it is given. A full buffer is passed
    /// to the spool, and any error is deferred until `finish_writing`.
    pub fn append_record(&mut self, write_record: impl FnOnce(&mut Vec<u8>)) {
        write_record(&mut self.buffer);
        if self.buffer.len() >= self.block_bytes {
            self.flush_buffer();
        }
    }

    /// Appends a record of integers, which [`SpoolStream::visit_integers`] reads.
    pub fn append_integers(&mut self, record: &[u64]) {
        self.append_record(|buffer| buffer.extend(record.iter().flat_map(|value| value.to_ne_bytes())));
    }

    /// Calls `on_record` for each record, in order. All records must consist of `N` integers.
    pub fn visit_integers<const N: usize>(&self, mut on_record: impl FnMut([u64; N])) -> io::Result<()> {
        for block in self.read_blocks() {
            let block = block?;
            let (integers, _) = block.as_chunks();
            for record in integers.as_chunks().0 {
                on_record(record.map(u64::from_ne_bytes));
            }
        }
        Ok(())
    }

    /// Stores the buffered records in the spool as one block, and clears the buffer. An error is kept in `first_error`,
    /// and records are discarded from then on.
    fn flush_buffer(&mut self) {
        if !self.buffer.is_empty() && self.first_error.is_none() {
            match self.spool.lock_storage().append_block(&self.buffer) {
                Ok(range) => self.block_ranges.push(range),
                Err(error) => self.first_error = Some(error),
            }
        }
        self.buffer.clear();
    }

    /// Makes all appended records readable and frees the buffer, or returns the first error that storing
    /// them caused.
    pub fn finish_writing(&mut self) -> io::Result<()> {
        self.flush_buffer();
        self.buffer = Vec::new();
        self.first_error.take().map_or(Ok(()), Err)
    }

    /// Yields the stream's bytes in order, as blocks that each contain whole records.
    pub fn read_blocks(&self) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        self.block_ranges.iter().map(|range| self.spool.lock_storage().read_block(range))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_streams_are_read_back_separately_from_memory_and_file() {
        let spool = Spool::default();
        let mut streams = [spool.create_stream(), spool.create_stream()];
        let mut expected_contents = [Vec::new(), Vec::new()];
        for index in 0..6000 {
            let record = index.to_string().repeat(300);
            streams[index % 2].append_record(|buffer| buffer.extend(record.bytes()));
            expected_contents[index % 2].extend(record.bytes());
        }

        for (stream, expected) in streams.iter_mut().zip(expected_contents) {
            stream.finish_writing().unwrap();
            assert!(stream.read_blocks().flat_map(Result::unwrap).eq(expected));
        }
        let storage = spool.lock_storage();
        assert!(storage.file_length > 0);
        assert!(storage.memory.len() <= MAX_MEMORY_BYTES);
    }
}
