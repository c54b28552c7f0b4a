//! Decompresses arbitrary bytes as gzip, xz or zstd.

#![no_main]

use std::io::{self, Cursor, Read};

use gc_exporter::compression::decompress_stream;

const MAX_DECOMPRESSED_BYTES: u64 = 4 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok((reader, _)) = decompress_stream(Box::new(Cursor::new(bytes.to_vec()))) {
        _ = io::copy(&mut reader.take(MAX_DECOMPRESSED_BYTES), &mut io::sink());
    }
});
