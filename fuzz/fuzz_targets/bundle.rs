//! Imports arbitrary bytes as a tar or zip bundle, which can be compressed.

#![no_main]

mod import_harness;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    import_harness::import_bytes(bytes.to_vec());
});
