//! Parses arbitrary bytes as a JFR recording.

#![no_main]

libfuzzer_sys::fuzz_target!(|recording: &[u8]| {
    _ = gc_exporter::callers::jfr::parse_recording(recording, &mut |_, _| {});
});
