//! Parses the timestamp before a record of JDK 7 or 8: `2027-01-02T17:14:19.458+0000: 3.322: #12: `.
//!
//! Its fields are the date, the uptime and the GC id. Each is optional and ends with `: `.

use crate::event::Time;
use crate::framing::date_time::starts_with_date_time;
use crate::parser::digits::{parse_integer, parse_integer_suffix};
use crate::parser::duration::UPTIME;
use crate::parser::timestamp::{HOTSPOT_DATE_LENGTH, TimestampParser, split_hotspot_date};

/// Parses the timestamp at the end of `text`. It works backwards, because another thread's can precede it.
#[inline(always)] // Saves 3% of the instructions on the jdk7-parallel-minimal benchmark.
pub fn parse_suffix(text: &[u8], timestamps: &mut TimestampParser) -> Time {
    let mut fields = strip_separator(text);
    // Skip the GC ids. There can be several, from several threads.
    while !ends_with_three_decimals(fields)
        && let Some((_, [head @ .., b'#'])) = parse_integer_suffix(fields)
    {
        fields = strip_separator(head);
    }
    let mut uptime = None;
    // Interleaved output can leave `500: ` of `276.500: `, or put another thread's `#2` before an uptime's digits.
    if ends_with_three_decimals(fields)
        && let Some((value, head)) = UPTIME.parse_suffix(fields, b"")
        && !head.ends_with(b"#")
    {
        uptime = Some(value);
        fields = strip_separator(head);
    }
    let date = fields.last_chunk::<HOTSPOT_DATE_LENGTH>().filter(|date| starts_with_date_time(*date));
    Time::new(uptime, date.and_then(|date| timestamps.parse_hotspot_date(date)))
}

/// Returns `text` without its final `: `. If it has none, it does not end with a field, and the result is empty.
#[inline]
fn strip_separator(text: &[u8]) -> &[u8] {
    text.strip_suffix(b": ").unwrap_or_default()
}

/// Whether the fourth byte from the end of `text` is a decimal separator. The three bytes after it are not tested.
#[inline]
fn ends_with_three_decimals(text: &[u8]) -> bool {
    matches!(text, [.., b'.' | b',', _, _, _])
}

/// Whether `text` ends with a digit and `: `, as every field of a timestamp does.
#[inline]
pub fn ends_with_timestamp(text: &[u8]) -> bool {
    matches!(text, [.., b'0'..=b'9', b':', b' '])
}

/// Returns `line` without the timestamp fields at its start.
#[inline]
pub fn skip_prefix(mut line: &[u8]) -> &[u8] {
    while let Some([b':', b' ', rest @ ..]) = skip_field_value(line) {
        line = rest;
    }
    line
}

/// Returns the text after the date, GC id or number with which `text` starts.
#[inline]
fn skip_field_value(text: &[u8]) -> Option<&[u8]> {
    let skip_digits = |text| parse_integer(text).map(|(_, rest)| rest);
    if let Some((_, rest)) = split_hotspot_date(text) {
        return Some(rest);
    }
    if let Some(gc_id) = text.strip_prefix(b"#") {
        return skip_digits(gc_id);
    }
    match skip_digits(text)? {
        [b'.' | b',', decimals @ ..] => skip_digits(decimals),
        rest => Some(rest),
    }
}
