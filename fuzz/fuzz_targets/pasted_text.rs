//! Imports arbitrary bytes as text that can be escaped, wrapped, reversed or concatenated.

#![no_main]

mod import_harness;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    import_harness::import_bytes(bytes.to_vec());
});
