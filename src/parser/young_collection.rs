//! Parses the details of a young collection that both of HotSpot's formats log in the same words: the rows of G1's
//! worker times, and the tenuring threshold.

use super::digits::{parse_integer, parse_integer_suffix};
use super::duration::parse_rounded_milliseconds;
use crate::event::{Event, Nanos, Sink, Subphase};

/// Parses a row such as `Object Copy (ms): Min: 8.0, Avg: 10.5, …`. Returns its subphase and the workers' average.
///
/// The workers run at the same time, so their averages are parts of the pause's duration. Returns `None` for a row
/// that belongs to [`Subphase::Other`].
#[inline]
pub fn parse_g1_worker_row(row: &[u8]) -> Option<(Subphase, Nanos)> {
    let (subphase, values) = match row.first()? {
        b'E' => (Subphase::Roots, row.strip_prefix(b"Ext Root Scanning (ms): ")?),
        b'C' => match row.strip_prefix(b"Code Root Scanning (ms): ") {
            Some(values) => (Subphase::Roots, values),
            None => (Subphase::Roots, row.strip_prefix(b"Code Root Scan (ms): ")?),
        },
        b'U' => (Subphase::RememberedSet, row.strip_prefix(b"Update RS (ms): ")?),
        b'S' => match row.strip_prefix(b"Scan RS (ms): ") {
            Some(values) => (Subphase::RememberedSet, values),
            None => (Subphase::RememberedSet, row.strip_prefix(b"Scan Heap Roots (ms): ")?),
        },
        b'O' => (Subphase::Copy, row.strip_prefix(b"Object Copy (ms): ")?),
        _ => return None,
    };
    Some((subphase, parse_worker_average(values)?))
}

/// Parses the average in `Min: 8.0, Avg: 10.5, …`, or the time of a single worker, which JDK 8 logs as ` 10.5]`.
#[inline]
fn parse_worker_average(values: &[u8]) -> Option<Nanos> {
    let values = values.trim_ascii_start();
    let Some(minimum) = values.strip_prefix(b"Min: ") else {
        let (duration, rest) = parse_rounded_milliseconds(values)?;
        return matches!(rest, [] | [b']']).then_some(duration);
    };
    let (_, rest) = parse_rounded_milliseconds(minimum.trim_ascii_start())?;
    let (average, _) = parse_rounded_milliseconds(rest.strip_prefix(b", Avg: ")?.trim_ascii_start())?;
    Some(average)
}

/// Emits the threshold of `Desired survivor size 1048576 bytes, new threshold 7 (max 15)`, if `before` and `after`
/// surround its `(`. A unified log has `(max threshold 15)`.
#[inline(never)]
pub fn parse_tenuring_threshold(before: &[u8], after: &[u8], sink: &mut impl Sink) {
    if let Some((current, head)) = before.strip_suffix(b" ").and_then(parse_integer_suffix)
        && head.ends_with(b" new threshold ")
        && let Some(text) = after.strip_prefix(b"max ")
        && let Some((max, _)) = parse_integer(text.trim_prefix(b"threshold "))
        && let (Ok(current), Ok(max)) = (current.try_into(), max.try_into())
    {
        sink.handle_event(Event::TenuringThreshold { current, max });
    }
}
