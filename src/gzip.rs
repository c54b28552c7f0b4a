//! Compresses HTTP bodies with gzip, and reuses one compressor's memory for all that do not overlap.
//!
//! A compressor's tables are the daemon's largest allocation. Allocating them for each scrape fragments the heap, which
//! then keeps twice their size resident.

use std::cell::Cell;
use std::io::{self, Write};
use std::mem;

use flate2::write::ZlibEncoder;
use flate2::{Compress, Compression};

/// The compressor finds repetitions within 8 KiB, because a line of a scrape resembles the lines just before it.
const WINDOW_BITS: u8 = 13;

thread_local! {
    /// The encoder of the body that was finished last, until another body takes it.
    static IDLE_ENCODER: Cell<Option<ZlibEncoder<Vec<u8>>>> = const { Cell::new(None) };
}

/// Compresses one body.
pub struct GzipCompressor(ZlibEncoder<Vec<u8>>);

impl GzipCompressor {
    pub fn new() -> GzipCompressor {
        let create_encoder = || {
            ZlibEncoder::new_with_compress(Vec::new(), Compress::new_gzip(Compression::fast(), WINDOW_BITS))
        };
        GzipCompressor(IDLE_ENCODER.take().unwrap_or_else(create_encoder))
    }

    /// Appends `bytes` to the body.
    pub fn write_input(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    /// Removes and returns the compressed bytes so far. They can be empty while the compressor buffers its input.
    pub fn take_output(&mut self) -> Vec<u8> {
        mem::take(self.0.get_mut())
    }

    /// Ends the body, and returns the compressed bytes that have not been taken.
    pub fn finish_output(mut self) -> io::Result<Vec<u8>> {
        let output = self.0.reset(Vec::new())?;
        IDLE_ENCODER.set(Some(self.0));
        Ok(output)
    }
}

/// Compresses all of `bytes` as one body.
pub fn compress_bytes(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = GzipCompressor::new();
    compressor.write_input(bytes)?;
    compressor.finish_output()
}

#[cfg(test)]
mod tests {
    use flate2::read::GzDecoder;

    use super::*;

    #[test]
    fn each_body_is_a_whole_gzip_stream_after_finished_and_abandoned_ones() {
        for line_count in [1, 100_000, 0, 3] {
            let mut abandoned_compressor = GzipCompressor::new();
            abandoned_compressor.write_input(b"abandoned").unwrap();
            for _ in 0..2 {
                let expected: String = (0..line_count).map(|index| format!("series {index}\n")).collect();
                let mut compressor = GzipCompressor::new();
                compressor.write_input(expected.as_bytes()).unwrap();
                let output = [compressor.take_output(), compressor.finish_output().unwrap()].concat();
                assert_eq!(io::read_to_string(GzDecoder::new(&output[..])).unwrap(), expected);
            }
        }
    }
}
