//! Imports arbitrary bytes as the rows of a CSV export.

#![no_main]

mod import_harness;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The prefix selects the importer, and the seeds select it by themselves.
    import_harness::import_bytes([b"_time,_raw,host\n", bytes].concat());
    import_harness::import_bytes(bytes.to_vec());
});
