//! Parses the decimal durations that HotSpot prints, to nanoseconds.
//!
//! Each [`DurationFormat`] has a fast path for the number of decimals that HotSpot uses, and accepts up to nine.
//! Every format except [`UPTIME`] rejects a value above [`MAX_DURATION`], so no such value reaches a sum.

use super::digits::{parse_fraction_digits, parse_integer, parse_integer_suffix};
use crate::event::{Cpu, MILLISECOND, Nanos, SECOND};

/// The longest pause, phase, cycle, safepoint, stall or CPU time that is accepted: 30 days. A longer one comes
/// from a clock error or a damaged line, and would dominate every sum.
pub const MAX_DURATION: Nanos = 30 * 24 * 3600 * SECOND;

/// The unit and precision of one kind of duration.
#[derive(Clone, Copy)]
pub struct DurationFormat {
    unit: Nanos,
    /// The number of decimals that HotSpot prints.
    decimal_count: usize,
    /// A larger value is rejected like a malformed one.
    max: Nanos,
}

/// `3.322`: the seconds since the JVM's start.
pub const UPTIME: DurationFormat = DurationFormat { unit: SECOND, decimal_count: 3, max: Nanos::MAX };
/// `0.015`: the phases of CMS on JDK 8, and the cycles of ZGC.
pub const SECONDS_3_DECIMALS: DurationFormat = DurationFormat::new(SECOND, 3);
/// `0.0421337`: the pauses and safepoints of JDK 7 and 8.
pub const SECONDS_7_DECIMALS: DurationFormat = DurationFormat::new(SECOND, 7);
/// `19.458123456`: the seconds in a container runtime's timestamp.
pub const SECONDS_9_DECIMALS: DurationFormat = DurationFormat::new(SECOND, 9);
/// `25.813`: the pauses and phases of a unified log.
pub const MILLISECONDS: DurationFormat = DurationFormat::new(MILLISECOND, 3);
/// `0.02`: CPU times.
const CPU_SECONDS: DurationFormat = DurationFormat::new(SECOND, 2);

impl DurationFormat {
    const fn new(unit: Nanos, decimal_count: usize) -> DurationFormat {
        DurationFormat { unit, decimal_count, max: MAX_DURATION }
    }

    /// Parses the duration at the start of `text`. Returns it and the text after it.
    #[inline(always)] // Saves the image 7% of the instructions on the jdk8-cms-detailed benchmark.
    pub fn parse_prefix(self, text: &[u8]) -> Option<(Nanos, &[u8])> {
        let (integer_part, rest) = parse_integer(text)?;
        self.parse_after_integer(integer_part, rest)
    }

    /// Like [`Self::parse_prefix`], for a caller that has parsed `integer_part`. `text` follows those digits.
    #[inline(always)] // Saves 9% of the instructions on the jdk25-zgc-minimal benchmark.
    pub fn parse_after_integer(self, integer_part: u64, text: &[u8]) -> Option<(Nanos, &[u8])> {
        if let Some((fraction_text, rest)) = text.split_at_checked(1 + self.decimal_count)
            && !rest.first().is_some_and(u8::is_ascii_digit)
            && let Some(fraction) = parse_fraction_digits(fraction_text)
        {
            return Some((self.convert_to_nanos(integer_part, fraction)?, rest));
        }
        let (duration, fraction_length) = self.parse_fraction_any_precision(integer_part, text)?;
        Some((duration, text.get(fraction_length..)?))
    }

    /// Parses the duration before the `suffix` with which `text` must end. Returns it and the text before it.
    #[inline(always)] // Saves 13% of the instructions on the jdk7-parallel-minimal benchmark.
    pub fn parse_suffix<'a>(self, text: &'a [u8], suffix: &[u8]) -> Option<(Nanos, &'a [u8])> {
        let text = text.strip_suffix(suffix)?;
        let fraction_start = text.len().wrapping_sub(1 + self.decimal_count);
        if let Some((head, fraction_text)) = text.split_at_checked(fraction_start)
            && let Some(fraction) = parse_fraction_digits(fraction_text)
            && let Some((integer_part, head)) = parse_integer_suffix(head)
        {
            return Some((self.convert_to_nanos(integer_part, fraction)?, head));
        }
        let (duration, duration_start) = self.parse_suffix_any_precision(text)?;
        Some((duration, text.get(..duration_start)?))
    }

    /// Combines `integer_part` with a `fraction` that has this format's number of decimals.
    ///
    /// Returns `None` if the result exceeds `max`.
    #[inline(always)] // Saves 2% of the instructions on the jdk25-parallel-safepoints benchmark.
    fn convert_to_nanos(self, integer_part: u64, fraction: u64) -> Option<Nanos> {
        let max_integer_part = self.max / self.unit;
        // This test also rules out an overflow.
        let is_in_range =
            integer_part < max_integer_part || integer_part == max_integer_part && fraction == 0;
        let fraction_unit = self.unit / 10u64.pow(self.decimal_count as u32);
        is_in_range.then(|| integer_part * self.unit + fraction * fraction_unit)
    }

    /// The slow path for a `text` that starts with up to nine decimals or with none.
    ///
    /// Returns the duration and the length of its fraction, including the separator.
    #[cold]
    fn parse_fraction_any_precision(self, integer_part: u64, text: &[u8]) -> Option<(Nanos, usize)> {
        let mut duration = integer_part.checked_mul(self.unit)?;
        let mut fraction_length = 0;
        if let [b'.' | b',', digits @ ..] = text
            && let Some((fraction, rest)) = parse_integer(digits)
        {
            let missing_decimal_count = 9usize.checked_sub(digits.len() - rest.len())?;
            let billionths = fraction * 10u64.pow(missing_decimal_count as u32);
            duration = duration.checked_add(billionths / (SECOND / self.unit))?;
            fraction_length = text.len() - rest.len();
        }
        (duration <= self.max).then_some((duration, fraction_length))
    }

    /// The slow path for a `text` that ends with a duration. Returns the duration and the index of its start.
    #[cold]
    fn parse_suffix_any_precision(self, text: &[u8]) -> Option<(Nanos, usize)> {
        let (_, before_last_digits) = parse_integer_suffix(text)?;
        let integer_end = match before_last_digits {
            [.., b'0'..=b'9', b'.' | b','] => before_last_digits.len() - 1,
            _ => text.len(),
        };
        let (integer_text, fraction_text) = text.split_at(integer_end);
        let (integer_part, head) = parse_integer_suffix(integer_text)?;
        let (duration, _) = self.parse_fraction_any_precision(integer_part, fraction_text)?;
        Some((duration, head.len()))
    }
}

/// Parses the milliseconds at the start of `text`, which have one or two decimals as in G1's tables of subphases.
/// Returns the duration and the text after it.
#[inline]
pub fn parse_rounded_milliseconds(text: &[u8]) -> Option<(Nanos, &[u8])> {
    let (integer_part, rest) = parse_integer(text)?;
    let (hundredths, rest) = match rest {
        [b'.' | b',', first @ b'0'..=b'9', second @ b'0'..=b'9', rest @ ..] => {
            ((first - b'0') * 10 + (second - b'0'), rest)
        }
        [b'.' | b',', first @ b'0'..=b'9', rest @ ..] => ((first - b'0') * 10, rest),
        _ => return None,
    };
    let is_in_range = integer_part < MAX_DURATION / MILLISECOND;
    is_in_range.then(|| (integer_part * MILLISECOND + Nanos::from(hundredths) * (MILLISECOND / 100), rest))
}

/// Whether `text` ends with a digit and then `unit`, as a duration of any size does.
pub fn ends_with_duration(text: &[u8], unit: &[u8]) -> bool {
    matches!(text.strip_suffix(unit), Some([.., b'0'..=b'9']))
}

/// Parses three CPU times such as `User=0.02s Sys=0.00s Real=0.03s`. Returns them and the text after the last digit.
///
/// `labels` are the texts before the user time, the system time and the real time.
#[inline(always)] // Saves 2% of the instructions on the jdk25-parallel-safepoints benchmark.
pub fn parse_cpu_times<'a>(text: &'a [u8], labels: [&[u8]; 3]) -> Option<(Cpu, &'a [u8])> {
    let [user_label, system_label, real_label] = labels;
    let (user, rest) = CPU_SECONDS.parse_prefix(text.strip_prefix(user_label)?)?;
    let (system, rest) = CPU_SECONDS.parse_prefix(rest.strip_prefix(system_label)?)?;
    let (real, rest) = CPU_SECONDS.parse_prefix(rest.strip_prefix(real_label)?)?;
    Some((Cpu { user, system, real }, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_parsed_as_prefix_and_suffix(format: DurationFormat, number: &str, expected_duration: Nanos) {
        for other_text in [&b""[..], b", ", b" and more text "] {
            let expected = Some((expected_duration, other_text));
            assert_eq!(format.parse_prefix(&[number.as_bytes(), other_text].concat()), expected, "{number}");
            assert_eq!(format.parse_suffix(&[other_text, number.as_bytes(), b"s"].concat(), b"s"), expected);
        }
    }

    #[test]
    fn every_format_accepts_up_to_nine_decimals_and_both_separators() {
        for format in [UPTIME, SECONDS_7_DECIMALS, SECONDS_9_DECIMALS, MILLISECONDS, CPU_SECONDS] {
            for integer_part in [0, 7, 42, 1_234_567] {
                assert_parsed_as_prefix_and_suffix(
                    format,
                    &integer_part.to_string(),
                    integer_part * format.unit,
                );
                for decimal_count in 1..=9 {
                    let decimals = &"908172635"[..decimal_count];
                    let billionths: u64 = format!("{decimals:0<9}").parse().unwrap();
                    let expected = integer_part * format.unit + billionths / (SECOND / format.unit);
                    assert_parsed_as_prefix_and_suffix(
                        format,
                        &format!("{integer_part}.{decimals}"),
                        expected,
                    );
                    assert_parsed_as_prefix_and_suffix(
                        format,
                        &format!("{integer_part},{decimals}"),
                        expected,
                    );
                }
            }
        }
    }

    #[test]
    fn uptime_is_not_limited_to_30_days() {
        assert_parsed_as_prefix_and_suffix(UPTIME, "123456789.500", 123_456_789_500 * MILLISECOND);
    }

    #[test]
    fn overflow_and_ten_decimals_are_rejected() {
        assert_eq!(MILLISECONDS.parse_prefix(b"99999999999999999ms"), None);
        assert_eq!(MILLISECONDS.parse_suffix(b"99999999999999999.000ms", b"ms"), None);
        assert_eq!(UPTIME.parse_prefix(b"123456789012345678901s"), None);
        assert_eq!(UPTIME.parse_prefix(b"1.1234567890s"), None);
    }
}
