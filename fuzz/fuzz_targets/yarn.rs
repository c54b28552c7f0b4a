//! Imports arbitrary bytes as the output of `yarn logs`.

#![no_main]

mod import_harness;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The prefix selects the importer, and the seeds select it by themselves.
    import_harness::import_bytes(
        [b"Container: container_1 on n0\nLogType:stdout\nLogContents:\n", bytes].concat(),
    );
    import_harness::import_bytes(bytes.to_vec());
});
