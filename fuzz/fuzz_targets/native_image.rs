//! Parses arbitrary bytes as the rest of a Native Image log.

#![no_main]

mod format_check;

const FIRST_LINE: &[u8] = b"[0.026s] GC(0) Using Serial GC\n";

libfuzzer_sys::fuzz_target!(|input: &[u8]| format_check::check_format(FIRST_LINE, input));
