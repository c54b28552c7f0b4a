//! Parses the decorators of a unified log line: the bracketed fields before its message.
//!
//! The user selects any subset, but their order is fixed: `time`, `utctime`, `uptime`, `timemillis`,
//! `uptimemillis`, `timenanos`, `uptimenanos`, then host name, process id, thread id, level and tags.
//! A field has no name, so each clock is recognized by its syntax.

use crate::event::{MILLISECOND, Nanos, SECOND, Time};
use crate::framing::byte_search::{find_all, find_any};
use crate::parser::digits::{parse_integer, parse_long_integer};
use crate::parser::duration::UPTIME;
use crate::parser::timestamp::{HOTSPOT_DATE_LENGTH, TimestampParser, split_hotspot_date};

/// The start of the year 2000. `timemillis` and `uptimemillis` have the same syntax, but no uptime is this long.
const MIN_WALL_TIME: Nanos = 946_684_800 * SECOND;

/// The unparsed sources of a line's time and level.
pub struct Decorators<'a> {
    /// The line up to its message, such as `[0.991s][info][gc]`. It can have a prefix, or be empty.
    pub text: &'a [u8],
    /// The timestamp that a container runtime gave the line, or empty.
    pub container_timestamp: &'a [u8],
}

impl<'a> Decorators<'a> {
    /// Returns the time at which the line was logged.
    #[inline(always)] // Saves 2% of the instructions on the jdk25-zgc-minimal benchmark.
    pub fn parse_time(&self, timestamps: &mut TimestampParser) -> Time {
        self.parse_default_decorators().unwrap_or_else(|| self.parse_clocks(timestamps).0)
    }

    /// Returns the line's time, or `None` at debug and trace level, where subphases look like pauses and phases.
    #[inline(always)] // Saves 2% of the instructions on the jdk17-g1-minimal benchmark.
    pub fn parse_time_unless_verbose(&self, timestamps: &mut TimestampParser) -> Option<Time> {
        if let Some(time) = self.parse_default_decorators() {
            return Some(time);
        }
        let (time, other_fields) = self.parse_clocks(timestamps);
        (!contains_verbose_level(other_fields)).then_some(time)
    }

    /// Returns the first wall-clock time and the first uptime, and the fields that were not parsed.
    ///
    /// If no decorator has a wall-clock time, `container_timestamp` supplies it.
    #[inline(never)]
    fn parse_clocks(&self, timestamps: &mut TimestampParser) -> (Time, &'a [u8]) {
        self.parse_dated_decorators(timestamps).unwrap_or_else(|| self.search_clocks(timestamps))
    }

    /// The fast path of [`Self::parse_clocks`], for a date that is followed by an uptime or by a field that is not a
    /// clock. Returns `None` if [`Self::search_clocks`] must decide.
    #[inline]
    fn parse_dated_decorators(&self, timestamps: &mut TimestampParser) -> Option<(Time, &'a [u8])> {
        let mut fields @ [b'[', ..] = self.text else { return None };
        let wall = timestamps.parse_hotspot_date(take_date_field(&mut fields)?)?;
        match parse_long_integer(fields.strip_prefix(b"[")?) {
            // The field is a host name, a level, tags, or the id of a process or thread.
            None | Some((_, [b']', ..])) => Some((Time::from_wall_time(wall), fields)),
            Some((integer_part, rest)) => {
                let (uptime, clock, other_fields) = parse_numeric_clock(integer_part, rest)?;
                (clock == NumericClock::Uptime).then(|| (Time::new(Some(uptime), Some(wall)), other_fields))
            }
        }
    }

    /// The slow path of [`Self::parse_clocks`], for any decorators after any prefix.
    #[inline(never)]
    fn search_clocks(&self, timestamps: &mut TimestampParser) -> (Time, &'a [u8]) {
        let starts_with_clock = matches!(self.text, [b'[', b'0'..=b'9', ..]);
        let mut fields = if starts_with_clock { self.text } else { strip_line_prefix(self.text) };
        let mut wall = None;
        let mut uptime = None;
        while !fields.is_empty() {
            let previous_length = fields.len();
            while let Some(date) = take_date_field(&mut fields) {
                wall = wall.or_else(|| timestamps.parse_hotspot_date(date));
            }
            let length_after_dates = fields.len();
            if let [b'[', text @ ..] = fields
                && let Some((integer_part, rest)) = parse_integer(text)
                && let Some((value, clock, next_fields)) = parse_numeric_clock(integer_part, rest)
            {
                fields = next_fields;
                if clock == NumericClock::WallTime {
                    wall = wall.or(Some(value));
                } else {
                    uptime = uptime.or(Some(value));
                }
                if clock == NumericClock::UptimeNanos {
                    break;
                }
            }
            let was_clock = fields.len() < previous_length;
            let is_past_clocks = match (wall, uptime) {
                (Some(_), Some(_)) => true,
                (None, None) => starts_with_info_level(fields) || starts_with_verbose_level(fields),
                _ => fields.len() == length_after_dates || !matches!(fields, [_, b'0'..=b'9', ..]),
            };
            if is_past_clocks {
                break;
            }
            // A log shipper can put its own bracketed fields before the clocks.
            if !was_clock {
                fields = find_any(fields, 1, *b"[").map_or(&[], |index| &fields[index..]);
            }
        }
        if wall.is_none() && !self.container_timestamp.is_empty() {
            wall = timestamps.parse_rfc3339(self.container_timestamp);
        }
        (Time::new(uptime, wall), fields)
    }

    /// The fast path for HotSpot's default, `[3.322s][info][gc]`. Returns the line's time.
    ///
    /// Returns `None` for any other layout or level, and if the line has a container timestamp.
    #[inline(always)] // Saves 2% of the instructions on the jdk25-zgc-minimal benchmark.
    fn parse_default_decorators(&self) -> Option<Time> {
        let text = self.text.strip_prefix(b"[")?;
        // A date has its first hyphen at this index.
        if text.get("2027".len()) == Some(&b'-') || !self.container_timestamp.is_empty() {
            return None;
        }
        let (integer_part, rest @ [b'.', ..]) = parse_integer(text)? else { return None };
        let (uptime, rest) = UPTIME.parse_after_integer(integer_part, rest)?;
        let unit_and_level = rest.first_chunk()?;
        (unit_and_level == b"s][info]" || unit_and_level == b"s][info ").then(|| Time::from_uptime(uptime))
    }
}

/// If `fields` starts like `[2027-01-02T17:14:19.458+0000]`, removes that field and returns its date.
#[inline]
fn take_date_field<'a>(fields: &mut &'a [u8]) -> Option<&'a [u8; HOTSPOT_DATE_LENGTH]> {
    let (date, rest) = split_hotspot_date(fields.get(1..)?)?;
    *fields = skip_field_end(rest)?;
    Some(date)
}

/// What a decorator that is a number with a unit measures.
#[derive(PartialEq)]
enum NumericClock {
    /// `timemillis`.
    WallTime,
    /// `uptime` or `uptimemillis`.
    Uptime,
    /// `timenanos` or `uptimenanos`, after which no clock can follow.
    UptimeNanos,
}

/// Parses `[3.322s]`, `[3322ms]` or `[3322000000ns]`, given its `integer_part` and the `text` after that.
///
/// Returns the value, its clock and the following fields.
#[inline(always)] // Saves 2% of the instructions on the jdk17-g1-all-decorators benchmark.
fn parse_numeric_clock(integer_part: u64, text: &[u8]) -> Option<(Nanos, NumericClock, &[u8])> {
    match text {
        [b'.' | b',', ..] => {
            let (uptime, rest) = UPTIME.parse_after_integer(integer_part, text)?;
            Some((uptime, NumericClock::Uptime, skip_field_end(rest.strip_prefix(b"s")?)?))
        }
        [b'm', b's', rest @ ..] => {
            let value = integer_part.checked_mul(MILLISECOND)?;
            let clock = if value >= MIN_WALL_TIME { NumericClock::WallTime } else { NumericClock::Uptime };
            Some((value, clock, skip_field_end(rest)?))
        }
        // `timenanos` counts from the machine's boot, so an `uptimenanos` that follows it takes precedence.
        [b'n', b's', rest @ ..] => {
            let next_fields = skip_field_end(rest)?;
            match next_fields.get(1..).and_then(parse_integer) {
                Some((uptime, [b'n', b's', rest @ ..])) => {
                    Some((uptime, NumericClock::UptimeNanos, skip_field_end(rest)?))
                }
                _ => Some((integer_part, NumericClock::UptimeNanos, next_fields)),
            }
        }
        _ => None,
    }
}

/// Returns `text` without the padding and the `]` with which it must start.
#[inline]
fn skip_field_end(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"]").or_else(|| text.trim_ascii_start().strip_prefix(b"]"))
}

#[inline]
fn starts_with_info_level(fields: &[u8]) -> bool {
    fields.starts_with(b"[info") && matches!(fields.get("[info".len()), Some(b']' | b' '))
}

/// Whether the first of `fields` is the level `debug` or `trace`.
#[inline]
fn starts_with_verbose_level(fields: &[u8]) -> bool {
    (fields.starts_with(b"[debug") || fields.starts_with(b"[trace"))
        && matches!(fields.get("[debug".len()), Some(b']' | b' '))
}

/// Whether any of `fields` is the level `debug` or `trace`. Returns `false` if they start with `info`.
#[inline(never)]
fn contains_verbose_level(fields: &[u8]) -> bool {
    if starts_with_info_level(fields) {
        return false;
    }
    // The search is for the `b` of `debug` and the `r` of `trace`, which few other fields contain.
    find_all(fields, *b"br").any(|index| {
        let offset_in_field = if fields[index] == b'b' { "[de".len() } else { "[t".len() };
        index.checked_sub(offset_in_field).is_some_and(|start| starts_with_verbose_level(&fields[start..]))
    })
}

/// Returns the adjacent bracketed fields at the end of `text`, without a prefix that a log shipper added.
pub fn strip_line_prefix(text: &[u8]) -> &[u8] {
    let mut start = text.len();
    while text[..start].ends_with(b"]")
        && let Some(index) = memchr::memrchr(b'[', &text[..start])
    {
        start = index;
    }
    &text[start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn new_decorators(text: &str) -> Decorators<'_> {
        Decorators { text: text.as_bytes(), container_timestamp: &[] }
    }

    #[test]
    fn each_clock_is_recognized_by_its_syntax() {
        for (text, uptime, wall) in [
            ("[0,126s][info][gc]", Some(126_000_000), None),
            ("[1798910059458ms][14ms  ]", Some(14_000_000), Some(1_798_910_059_458_000_000)),
            ("shipper: [2.000s ][debug]", Some(2_000_000_000), None),
            (
                "[pod][1970-01-01T01:00:02.000+0100][1970-01-01T00:00:02.000+0000][1.000s]",
                Some(1_000_000_000),
                Some(2_000_000_000),
            ),
            ("[host][12][debug][gc]", None, None),
            ("[900000000ns][14ns][7s-host][12][debug][gc]", Some(14), None),
            ("[1970-01-01T00:00:02.500+0000][trace  ]", None, Some(2_500_000_000)),
        ] {
            let expected = Time::new(uptime, wall);
            let mut timestamps = TimestampParser::default();
            assert_eq!(new_decorators(text).parse_time(&mut timestamps), expected, "{text}");
            let is_verbose = text.contains("debug") || text.contains("trace");
            let time = new_decorators(text).parse_time_unless_verbose(&mut timestamps);
            assert_eq!(time, (!is_verbose).then_some(expected), "{text}");
        }
    }

    #[test]
    fn fast_paths_agree_with_the_search_for_any_sequence_of_fields() {
        let fields = [
            "[2027-01-02T17:14:19.458+0100]",
            "[2027-01-02T16:14:19,458+0000 ]",
            "[2027-13-02T17:14:19.458+0000]",
            "[3.322s]",
            "[123456789,322s ]",
            "[1798910059458ms]",
            "[3322ms]",
            "[3322000000ns]",
            "[99999999999999999999ms]",
            "[24343]",
            "[24 ]",
            "[7s-host]",
            "[information]",
            "[info]",
            "[info ]",
            "[debug]",
            "[gc]",
            "prefix: ",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut timestamps = TimestampParser::default();
        for _ in 0..20_000 {
            let text: String = (0..rng.usize(..5)).map(|_| fields[rng.usize(..fields.len())]).collect();
            let container_timestamp: &[u8] = if rng.bool() { b"2027-01-02T17:14:20.5Z" } else { b"" };
            let decorators = Decorators { text: text.as_bytes(), container_timestamp };
            let (expected, other_fields) = decorators.search_clocks(&mut timestamps);
            assert_eq!(decorators.parse_time(&mut timestamps), expected, "{text}");
            let expected = (!contains_verbose_level(other_fields)).then_some(expected);
            assert_eq!(decorators.parse_time_unless_verbose(&mut timestamps), expected, "{text}");
        }
    }
}
