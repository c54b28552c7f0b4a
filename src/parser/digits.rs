//! Parses decimal numbers, eight digits at a time, because most of a GC log is numbers.
//!
//! A "word" is eight bytes of text in a little-endian `u64`, so the first character is in the lowest byte.
//! A number with more than 19 digits is rejected, because it may not fit in a `u64`.

/// Multiplying a byte by this repeats it in each byte of a word.
const REPEAT_BYTE: u64 = u64::MAX / 0xff;

const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

const MAX_DIGIT_COUNT: usize = 19;

/// Eight bytes of text, classified.
#[derive(Clone, Copy)]
struct DigitWord {
    /// Each byte that was a digit holds its value, from 0 to 9.
    values: u64,
    /// Each byte that was not a digit has its top bit set. All other bits are clear.
    non_digit_mask: u64,
}

#[inline]
fn parse_digit(byte: u8) -> Option<u64> {
    let value = u64::from(byte).wrapping_sub(b'0'.into());
    (value <= 9).then_some(value)
}

/// Returns the value of each digit in `bytes`, and a mask of the bytes that are not digits.
#[inline]
fn classify_word(bytes: &[u8; 8]) -> DigitWord {
    let values = u64::from_le_bytes(*bytes) ^ (REPEAT_BYTE * b'0' as u64);
    // The addition carries into a byte's top bit if its low seven bits are 10 or more.
    let carries = (values & (REPEAT_BYTE * 0x7f)) + REPEAT_BYTE * (0x80 - 10);
    DigitWord { values, non_digit_mask: (carries | values) & (REPEAT_BYTE * 0x80) }
}

/// Returns the number that the eight digit values in `values` represent.
#[inline]
fn combine_digits(values: u64) -> u64 {
    let two_digit_groups = (values.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let four_digit_groups = (two_digit_groups.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    four_digit_groups.wrapping_mul(1 + (10_000 << 32)) >> 32
}

/// Parses the digits at the start of `text`. Returns their value and the text after them.
///
/// Returns `None` if there are no digits, or more than `MAX_DIGIT_COUNT`.
#[inline(always)] // Saves 8% of the instructions on the jdk17-g1-minimal benchmark.
pub fn parse_integer(text: &[u8]) -> Option<(u64, &[u8])> {
    let Some(&[first, second, third, fourth]) = text.first_chunk() else { return parse_any_integer(text) };
    // Up to three digits are faster to parse one by one.
    let first = parse_digit(first)?;
    let Some(second) = parse_digit(second) else { return Some((first, &text[1..])) };
    let Some(third) = parse_digit(third) else { return Some((first * 10 + second, &text[2..])) };
    if parse_digit(fourth).is_none() {
        return Some(((first * 10 + second) * 10 + third, &text[3..]));
    }
    parse_long_integer(text)
}

/// Like [`parse_integer`], and faster for a number that usually has more than three digits.
#[inline(always)] // It is the end of `parse_integer`.
pub fn parse_long_integer(text: &[u8]) -> Option<(u64, &[u8])> {
    let Some(DigitWord { values, non_digit_mask: mask @ 1.. }) = text.first_chunk().map(classify_word) else {
        return parse_any_integer(text);
    };
    // The count is below 8. The `& 7` lets the compiler drop the bounds check.
    let digit_count = (mask.trailing_zeros() / 8) & 7;
    let value = combine_digits(values.wrapping_shl(64 - 8 * digit_count));
    (digit_count > 0).then_some((value, &text[digit_count as usize..]))
}

/// The slow path of [`parse_integer`], for a number of eight or more digits or near the end of `text`.
#[inline]
fn parse_any_integer(text: &[u8]) -> Option<(u64, &[u8])> {
    let (value, digit_count) = accumulate_digits(text);
    let rest = text.get(digit_count..)?;
    (1..=MAX_DIGIT_COUNT).contains(&digit_count).then_some((value, rest))
}

/// Returns the value of the digits at the start of `text`, modulo 2^64, and their count.
#[inline(never)]
fn accumulate_digits(text: &[u8]) -> (u64, usize) {
    let mut value = 0u64;
    let mut rest = text;
    while let Some((bytes, tail)) = rest.split_first_chunk() {
        let word = classify_word(bytes);
        let digit_count = word.non_digit_mask.trailing_zeros() / 8;
        let digits = word.values.checked_shl(64 - 8 * digit_count).unwrap_or(0);
        value = value.wrapping_mul(POWERS_OF_TEN[digit_count as usize]).wrapping_add(combine_digits(digits));
        if word.non_digit_mask != 0 {
            return (value, text.len() - rest.len() + digit_count as usize);
        }
        rest = tail;
    }
    while let [byte, tail @ ..] = rest
        && let Some(digit) = parse_digit(*byte)
    {
        value = value.wrapping_mul(10).wrapping_add(digit);
        rest = tail;
    }
    (value, text.len() - rest.len())
}

/// Parses the digits at the end of `text`. Returns their value and the text before them.
///
/// Returns `None` if there are no digits, or more than `MAX_DIGIT_COUNT`.
#[inline]
pub fn parse_integer_suffix(text: &[u8]) -> Option<(u64, &[u8])> {
    if let [head @ .., last] = text
        && !head.last().is_some_and(u8::is_ascii_digit)
    {
        return Some((parse_digit(*last)?, head));
    }
    if let Some(DigitWord { values, non_digit_mask: mask @ 1.. }) = text.last_chunk().map(classify_word) {
        let digit_count = mask.leading_zeros() / 8;
        let digits = values & !(u64::MAX >> (8 * digit_count));
        return (digit_count > 0)
            .then(|| (combine_digits(digits), &text[..text.len() - digit_count as usize]));
    }
    let mut value = 0u64;
    let mut weight = 1u64;
    let mut head = text;
    while let [rest @ .., byte] = head
        && let Some(digit) = parse_digit(*byte)
    {
        value = value.wrapping_add(digit.wrapping_mul(weight));
        weight = weight.wrapping_mul(10);
        head = rest;
    }
    (1..=MAX_DIGIT_COUNT).contains(&(text.len() - head.len())).then_some((value, head))
}

/// Parses all of `text` as a decimal separator and digits, and returns the digits as an integer: 123 for `.123`.
///
/// The separator is `.` or `,`, depending on the JVM's locale.
#[inline(always)] // Saves 2% of the instructions on the jdk21-shenandoah-minimal benchmark.
pub fn parse_fraction_digits(text: &[u8]) -> Option<u64> {
    let [b'.' | b',', digits @ ..] = text else { return None };
    if let Ok(bytes) = text.try_into() {
        return parse_three_decimals(bytes);
    }
    let mut value = 0;
    let mut remaining_digits = digits;
    if let Some((bytes, rest)) = text.split_first_chunk() {
        let word = classify_word(bytes);
        // Only the lowest byte, which is the separator, may be a non-digit.
        if word.non_digit_mask != 0x80 {
            return None;
        }
        value = combine_digits(word.values & !0xff);
        remaining_digits = rest;
    }
    for &byte in remaining_digits {
        value = value.wrapping_mul(10).wrapping_add(parse_digit(byte)?);
    }
    Some(value)
}

/// Parses the last three of `bytes` as digits. This is [`classify_word`] and [`combine_digits`] in 32 bits.
#[inline]
fn parse_three_decimals(bytes: [u8; 4]) -> Option<u64> {
    let values = (u32::from_le_bytes(bytes) ^ 0x3030_3030) & !0xff;
    if (values.wrapping_add(0x7676_7676) | values) & 0x8080_8080 != 0 {
        return None;
    }
    let two_digit_groups = (values.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff;
    Some((two_digit_groups.wrapping_mul(1 + (100 << 16)) >> 16).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_of_any_length_is_parsed_as_prefix_and_as_suffix() {
        for length in 1..=MAX_DIGIT_COUNT {
            let digits = &"9081726354908172635"[..length];
            for other_text in [&b""[..], b"/", b":", b"\xb9 and more text"] {
                let expected = Some((digits.parse().unwrap(), other_text));
                assert_eq!(parse_integer(&[digits.as_bytes(), other_text].concat()), expected);
                assert_eq!(parse_integer_suffix(&[other_text, digits.as_bytes()].concat()), expected);
            }
        }
    }

    #[test]
    fn three_decimals_are_parsed_only_if_each_is_a_digit() {
        for index in 1..4 {
            for byte in 0..=u8::MAX {
                let mut text = *b".907";
                text[index] = byte;
                let expected =
                    byte.is_ascii_digit().then(|| str::from_utf8(&text[1..]).unwrap().parse().unwrap());
                assert_eq!(parse_fraction_digits(&text), expected, "{text:?}");
            }
        }
    }

    #[test]
    fn text_without_digits_at_the_parsed_end_is_rejected() {
        assert_eq!(parse_integer(b"x12345678"), None);
        assert_eq!(parse_integer_suffix(b"12345678x"), None);
    }
}
