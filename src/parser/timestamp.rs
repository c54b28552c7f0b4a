//! Parses wall-clock timestamps to nanoseconds since the Unix epoch.
//!
//! [`TimestampParser`] calls the date library only when the minute or the time zone changes. The results do not
//! depend on that cache, so it is not saved. Without it, the jdk17-g1-all-decorators benchmark needs twice
//! the instructions.

use jiff::Timestamp;

use super::duration::SECONDS_9_DECIMALS;
use crate::event::{MILLISECOND, Nanos};
use crate::framing::date_time::starts_with_date_time;

/// The length of `2027-01-02T17:14:`.
const MINUTE_PREFIX_LENGTH: usize = 17;

/// The length of HotSpot's `2027-01-02T17:14:19.458+0000`.
pub const HOTSPOT_DATE_LENGTH: usize = 28;

/// The text of a time zone, padded with NULs: `Z`, `+0100` or `+01:00`.
type ZoneText = [u8; 6];

/// Splits `text` after the HotSpot date with which it starts.
#[inline]
pub fn split_hotspot_date(text: &[u8]) -> Option<(&[u8; HOTSPOT_DATE_LENGTH], &[u8])> {
    text.split_first_chunk().filter(|(date, _)| starts_with_date_time(*date))
}

/// Parses timestamps, and caches the start of the latest one's minute.
#[derive(Clone, Debug, Default)]
pub struct TimestampParser {
    minute_prefix: [u8; MINUTE_PREFIX_LENGTH],
    zone: ZoneText,
    /// The time that `minute_prefix` and `zone` stand for.
    minute_start: Nanos,
}

impl TimestampParser {
    /// Parses HotSpot's `2027-01-02T17:14:19.458+0000`.
    #[inline]
    pub fn parse_hotspot_date(&mut self, date: &[u8; HOTSPOT_DATE_LENGTH]) -> Option<Nanos> {
        let [.., second1, second2, _, milli1, milli2, milli3, sign, zone1, zone2, zone3, zone4] = *date;
        let mut milliseconds = 0;
        for digit in [second1, second2, milli1, milli2, milli3] {
            milliseconds = milliseconds * 10 + Nanos::from(digit & 0xf);
        }
        self.add_minute_start(date, milliseconds * MILLISECOND, [sign, zone1, zone2, zone3, zone4, 0])
    }

    /// Parses an RFC 3339 timestamp, as container runtimes write it.
    #[inline(never)]
    pub fn parse_rfc3339(&mut self, timestamp: &[u8]) -> Option<Nanos> {
        let (offset_in_minute, zone_text) =
            SECONDS_9_DECIMALS.parse_prefix(timestamp.get(MINUTE_PREFIX_LENGTH..)?)?;
        let zone = match *zone_text {
            [letter] => [letter, 0, 0, 0, 0, 0],
            [sign, zone1, zone2, zone3, zone4] => [sign, zone1, zone2, zone3, zone4, 0],
            _ => zone_text.try_into().ok()?,
        };
        self.add_minute_start(timestamp, offset_in_minute, zone)
    }

    /// Returns the time of `timestamp`, whose seconds and time zone are `offset_in_minute` and `zone`.
    ///
    /// Parses and caches the start of the minute if the minute or `zone` has changed. Returns `None` if that fails.
    #[inline]
    fn add_minute_start(
        &mut self,
        timestamp: &[u8],
        offset_in_minute: Nanos,
        zone: ZoneText,
    ) -> Option<Nanos> {
        let minute_prefix = timestamp.first_chunk()?;
        if *minute_prefix != self.minute_prefix || zone != self.zone {
            let minute_start = parse_minute_start(minute_prefix, zone)?;
            *self = TimestampParser { minute_prefix: *minute_prefix, zone, minute_start };
        }
        self.minute_start.checked_add(offset_in_minute)
    }
}

/// Returns the start of the minute `minute_prefix` in `zone`, or `None` if that is invalid or before the epoch.
///
/// It does not receive the seconds, so that damaged ones give the same result with and without the cache.
#[cold]
fn parse_minute_start(minute_prefix: &[u8], zone: ZoneText) -> Option<Nanos> {
    let text = [minute_prefix, b"00", &zone].concat();
    let timestamp: Timestamp = str::from_utf8(&text).ok()?.trim_end_matches('\0').parse().ok()?;
    timestamp.as_nanosecond().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_minute_is_not_used_for_another_zone_or_an_invalid_date() {
        let mut parser = TimestampParser::default();
        assert_eq!(parser.parse_hotspot_date(b"1970-01-01T01:00:01.500+0000"), Some(3_601_500_000_000));
        assert_eq!(parser.parse_hotspot_date(b"1970-01-01T01:00:02,250+0000"), Some(3_602_250_000_000));
        assert_eq!(parser.parse_hotspot_date(b"1970-01-01T01:00:02.250+0100"), Some(2_250_000_000));
        assert_eq!(parser.parse_rfc3339(b"1970-01-01T01:00:02.000000001Z"), Some(3_602_000_000_001));
        assert_eq!(parser.parse_hotspot_date(b"1970-13-01T01:00:02.250+0100"), None);
    }
}
