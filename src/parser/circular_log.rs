//! Finds the new lines of a circular log: a file that JDK 8 overwrites in place (`NumberOfGCLogFiles=1`).
//!
//! Lines from the previous pass over the file follow the new lines, and have lower uptimes. Therefore everything
//! before the line with the highest uptime is new. That line itself can end with old bytes.

use super::legacy::{header, timestamp};
use super::timestamp::TimestampParser;
use crate::event::{CircularLogPosition, NewLineRange};

/// The length of the fractional part of a pause's duration. No other number in the log has seven decimals.
const DURATION_FRACTION_LENGTH: usize = ".0012345".len();

/// The text with which the last line of a record can end.
const RECORD_ENDINGS: [&[u8]; 5] = [b"secs]", b"seconds", b"start]", b"abort]", b" ms]"];

/// Returns the range of `bytes` that was written since the poll that `position` describes, and advances `position`.
///
/// `previous_bytes` is what the same file offsets held at that poll. It can be shorter than `bytes`.
///
/// The range omits a last record that is still being written. If no line has a new uptime, the range is empty, or is
/// the first line if that is the header of a new pass.
pub fn find_new_lines(
    bytes: &[u8],
    previous_bytes: &[u8],
    position: &mut CircularLogPosition,
) -> NewLineRange {
    let consumed_length = if position.is_at_record { find_record_end(bytes) } else { Some(0) };
    let Some(consumed_length) = consumed_length else { return NewLineRange::default() };
    let Some(offset) = find_latest_line(&bytes[consumed_length..], position) else {
        let first_line_length = memchr::memchr(b'\n', bytes).map_or(0, |index| index + 1);
        let is_header = header::is_circular_log_header(&bytes[..first_line_length]);
        let new_length = if is_header { first_line_length } else { 0 };
        return NewLineRange { lines: 0..new_length, stable_length: new_length };
    };
    let record_start = consumed_length + offset;
    let record_end = find_record_end(&bytes[record_start..])
        .map(|length| record_start + length)
        .filter(|&end| has_new_duration(&bytes[..end], record_start, previous_bytes));
    // The last bytes of even a new record can be old, so the next poll starts at the record and finds its end again.
    position.is_at_record = record_end.is_some();
    NewLineRange { lines: consumed_length..record_end.unwrap_or(record_start), stable_length: record_start }
}

/// Whether the last duration in `bytes[record_start..]` differs from the same offsets of `previous_bytes`. Only its
/// decimals are compared. Returns false if there is no duration.
///
/// During a pause, the rest of an old line completes the half-written line, and supplies its old duration.
fn has_new_duration(bytes: &[u8], record_start: usize, previous_bytes: &[u8]) -> bool {
    let is_fraction =
        |text: &[u8]| matches!(text, [b'.' | b',', digits @ ..] if digits.iter().all(u8::is_ascii_digit));
    let Some(offset) = bytes[record_start..].windows(DURATION_FRACTION_LENGTH).rposition(is_fraction) else {
        return false;
    };
    let fraction_start = record_start + offset;
    let fraction_range = fraction_start..fraction_start + DURATION_FRACTION_LENGTH;
    previous_bytes.get(fraction_range.clone()) != bytes.get(fraction_range)
}

/// Returns the offset of the line with the highest uptime if that line is new, and stores the uptime in `position`.
fn find_latest_line(bytes: &[u8], position: &mut CircularLogPosition) -> Option<usize> {
    let mut timestamps = TimestampParser::default();
    let mut latest_line_start = None;
    let mut is_first_uptime = true;
    let mut line_start = 0;
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        let prefix_length = line.len() - timestamp::skip_prefix(line).len();
        if let Some(uptime) = timestamp::parse_suffix(&line[..prefix_length], &mut timestamps).get_uptime() {
            // The last old line has the same uptime as the position at which a pass starts. An equal uptime is
            // therefore new only on the first line, or after a line that is new.
            let can_equal_be_new = is_first_uptime || latest_line_start.is_some();
            if uptime > position.latest_uptime || uptime == position.latest_uptime && can_equal_be_new {
                position.latest_uptime = uptime;
                latest_line_start = Some(line_start);
            }
            is_first_uptime = false;
        }
        line_start += line.len();
    }
    latest_line_start
}

/// Returns the offset after the first line of `bytes` that ends a record.
fn find_record_end(bytes: &[u8]) -> Option<usize> {
    let ends_record = |text: &[u8]| RECORD_ENDINGS.iter().any(|ending| text.ends_with(ending));
    let newline_index =
        memchr::memchr_iter(b'\n', bytes).find(|&index| ends_record(bytes[..index].trim_ascii_end()))?;
    Some(newline_index + 1)
}
