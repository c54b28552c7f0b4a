//! Parses safepoint messages: the "stopped" message of JDK 7 to 12, and the `Safepoint` message of later JDKs.

use super::digits::{parse_integer, parse_long_integer};
use super::duration::{MAX_DURATION, SECONDS_7_DECIMALS};
use crate::event::{Safepoint, Time};
use crate::framing::byte_search::{find_any, find_text_after};

/// The start of a safepoint message of JDK 7 to 12.
pub const STOPPED_PREFIX: &[u8] = b"Total time for which application threads were stopped: ";

/// Parses the `text` after [`STOPPED_PREFIX`]: `0.0003514 seconds, Stopping threads took: 0.0000590 seconds`.
///
/// JDK 7 logs only the first value. Returns the safepoint and the text that remains to be parsed.
///
/// Returns `None` if the first value is malformed, or either exceeds `MAX_DURATION`. If the second value is cut off,
/// the safepoint has no `time_to_safepoint`.
#[inline(always)] // Saves 1% of the instructions on the jdk8-cms-detailed benchmark.
pub fn parse_stopped_message<'a>(
    text: &'a [u8],
    operation: &'a [u8],
    end: Time,
) -> Option<(Safepoint<'a>, &'a [u8])> {
    let (duration, rest) = SECONDS_7_DECIMALS.parse_prefix(text)?;
    let rest = rest.strip_prefix(b" seconds")?;
    if let Some(text) = rest.strip_prefix(b", Stopping threads took: ") {
        if let Some((time_to_safepoint, rest @ [b' ', ..])) = SECONDS_7_DECIMALS.parse_prefix(text) {
            return Some((
                Safepoint { end, operation, duration, time_to_safepoint: Some(time_to_safepoint) },
                rest,
            ));
        }
        // A complete value that cannot be parsed is out of range. Otherwise another thread interrupted the line.
        let length = text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',')).count();
        if length > 0 && text[length..].starts_with(b" seconds") {
            return None;
        }
    }
    Some((Safepoint { end, operation, duration, time_to_safepoint: None }, rest))
}

/// Parses the `text` after `Safepoint "`, from JDK 13 on. Fields are found by name, because they vary by release.
///
/// Returns `None` if the time to safepoint or the total is missing or exceeds `MAX_DURATION`.
pub fn parse_safepoint_fields(text: &[u8], end: Time) -> Option<Safepoint<'_>> {
    let (operation, fields) = text.split_at(find_any(text, 0, *b"\"")?);
    let (time_to_safepoint, rest) = parse_integer(find_text_after(fields, b"Reaching safepoint: ")?)?;
    let (duration, rest) = parse_long_integer(find_text_after(rest, b"Total: ")?)?;
    let is_valid = rest.starts_with(b" ns") && duration.max(time_to_safepoint) <= MAX_DURATION;
    is_valid.then_some(Safepoint { end, operation, duration, time_to_safepoint: Some(time_to_safepoint) })
}
