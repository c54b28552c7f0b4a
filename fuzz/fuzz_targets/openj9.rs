//! Parses arbitrary bytes as the rest of an OpenJ9 log.

#![no_main]

mod format_check;

const FIRST_LINE: &[u8] = b"<initialized id=\"1\" timestamp=\"2026-03-02T09:00:00.000\">\n";

libfuzzer_sys::fuzz_target!(|input: &[u8]| format_check::check_format(FIRST_LINE, input));
