//! [`CycleSpool`], which buffers the rows of `--cycles` until the report is written.
//!
//! The number of cycles grows with the log, so they are stored in a [`SpoolStream`], as concatenated JSON values.

use std::io;

use super::spool::{Spool, SpoolStream};
use crate::analysis::cycles::CompletedCycle;

/// The cycles of one JVM. Append them, call [`CycleSpool::finish_writing`], and then read them.
#[derive(Debug)]
pub struct CycleSpool {
    stream: SpoolStream,
}

impl CycleSpool {
    /// Creates an empty list of cycles that is stored in `spool`.
    pub fn new(spool: &Spool) -> CycleSpool {
        CycleSpool { stream: spool.create_stream() }
    }

    /// Appends `cycle`. An I/O error is deferred until [`CycleSpool::finish_writing`].
    pub fn append_cycle(&mut self, cycle: &CompletedCycle) {
        // Serializing strings and integers to a `Vec` cannot fail.
        self.stream.append_record(|buffer| _ = serde_json::to_writer(buffer, cycle));
    }

    /// Makes all appended cycles readable, or returns the first error that storing them caused.
    pub fn finish_writing(&mut self) -> io::Result<()> {
        self.stream.finish_writing()
    }

    /// Yields the cycles in the order in which they were appended.
    pub fn read_cycles(&self) -> impl Iterator<Item = io::Result<CompletedCycle>> {
        self.stream.read_blocks().flat_map(|block| match block {
            Ok(bytes) => deserialize_cycles(&bytes),
            Err(error) => vec![Err(error)],
        })
    }
}

fn deserialize_cycles(bytes: &[u8]) -> Vec<io::Result<CompletedCycle>> {
    let cycles = serde_json::Deserializer::from_slice(bytes).into_iter();
    cycles.map(|cycle| cycle.map_err(io::Error::from)).collect()
}
