//! Decides whether a line shows that a JVM of JDK 7 or 8 writes to its stream.

use super::header::LegacyHeaderLine;
use super::record_start::{RecordStart, is_record_start};
use super::{SAFEPOINT_TOKEN, SAFEPOINT_TOKEN_INDEX, timestamp};
use crate::event::Time;
use crate::framing::byte_search::{find_all, find_any};
use crate::parser::format::Evidence;
use crate::parser::safepoint::STOPPED_PREFIX;
use crate::parser::timestamp::TimestampParser;

/// Returns the evidence that `line` gives: as a header line, or by its first record or safepoint message.
pub fn detect_evidence(line: &[u8]) -> Option<Evidence> {
    if LegacyHeaderLine::parse(line).is_some() {
        return Some(Evidence::Distinctive);
    }
    for index in find_all(line, [b'[', SAFEPOINT_TOKEN]) {
        if let (before, [b'[', after @ ..]) = line.split_at(index) {
            if is_record_start(after) || RecordStart::parse_with_unknown_word(before, after).is_some() {
                return grade_record(before, after);
            }
        } else if let Some((before, message)) =
            line.split_at_checked(index.wrapping_sub(SAFEPOINT_TOKEN_INDEX))
            && message.starts_with(STOPPED_PREFIX)
        {
            // JDK 9 to 12 log the same message, but after decorators or with no timestamp.
            return has_timestamp(before).then_some(Evidence::Distinctive);
        }
    }
    None
}

/// Returns the evidence of a possible record, given the text `before` and `after` its `[`: `Distinctive` with a
/// timestamp, `Message` if the line ends as a record does or has Shenandoah's metaspace sizes, and otherwise
/// `Fragment`. Returns `None` if the bracket closes without a section or a duration in seconds.
fn grade_record(before: &[u8], after: &[u8]) -> Option<Evidence> {
    if has_timestamp(before) {
        return Some(Evidence::Distinctive);
    }
    if [&b" secs]"[..], b" ms]", b", start]"].iter().any(|ending| after.ends_with(ending)) {
        return Some(Evidence::Message);
    }
    // An application's `[GC (monitor)]` is closed at once, and has no duration.
    let content = match find_any(after, 0, *b"[]") {
        Some(index) if after[index] == b']' => &after[..index],
        _ => return Some(Evidence::Fragment),
    };
    if content.ends_with(b" ms") && after[content.len()..].starts_with(b"], [Metaspace: ") {
        return Some(Evidence::Message);
    }
    content.ends_with(b" secs").then_some(Evidence::Fragment)
}

/// Whether `text` ends with a date or an uptime in JDK 8's syntax.
fn has_timestamp(text: &[u8]) -> bool {
    timestamp::parse_suffix(text, &mut TimestampParser::default()) != Time::default()
}
