//! Imports arbitrary bytes as JSON that begins with a row of an export.

#![no_main]

mod import_harness;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The prefix selects the importer, and the seeds select it by themselves.
    import_harness::import_bytes([br#"{"events":[{"message":"[1.0s][info][gc] Using G1"},"#, bytes].concat());
    import_harness::import_bytes(bytes.to_vec());
});
