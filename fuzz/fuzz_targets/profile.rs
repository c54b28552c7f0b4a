//! Parses arbitrary bytes as async-profiler's output.

#![no_main]

use gc_exporter::callers::profile::{ProfileEnd, parse_profile};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let end = if text.len() % 2 == 0 { ProfileEnd::Final } else { ProfileEnd::Open };
    parse_profile(text, end, &mut |_, _| {});
});
