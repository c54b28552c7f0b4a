//! Parses the sizes that HotSpot prints, to bytes: single ones, and a [`SizeChange`] such as `12M->1M(94M)`.

use super::digits::{parse_fraction_digits, parse_integer, parse_integer_suffix};
use crate::event::{HeapSpace, MetaspaceUsage, SpaceUsage};
use crate::framing::byte_search::{find_any, limit_length};
use crate::state::schema::gc_state::SizeChangeRecord;

/// The search for the `)` after a capacity or a percentage stops after this many bytes.
const MAX_CAPACITY_LENGTH: usize = 32;
/// The search for the start of a size with its capacity stops after this many bytes.
const MAX_SIZE_LENGTH: usize = 48;

/// The number of bytes that each unit letter stands for. It is zero for any other character.
const UNIT_BYTES: [u32; 256] = {
    let mut unit_bytes = [0; 256];
    unit_bytes[b'B' as usize] = 1;
    unit_bytes[b'K' as usize] = 1 << 10;
    unit_bytes[b'M' as usize] = 1 << 20;
    unit_bytes[b'G' as usize] = 1 << 30;
    unit_bytes
};

/// Returns the number of bytes that `B`, `K`, `M` or `G` stands for, or `None` for any other `letter`.
#[inline]
fn parse_unit(letter: u8) -> Option<u64> {
    let bytes = u64::from(UNIT_BYTES[usize::from(letter)]);
    (bytes > 0).then_some(bytes)
}

/// Parses the size at the start of `text`, such as `12M` or G1's `2667.0K`. Returns it and the text after it.
#[inline(always)] // Saves 4% of the instructions on the jdk17-g1-minimal benchmark.
pub fn parse_size(text: &[u8]) -> Option<(u64, &[u8])> {
    let (integer_part, after_integer) = parse_integer(text)?;
    let (&letter, rest) = after_integer.split_first()?;
    if let Some(unit) = parse_unit(letter) {
        return Some((integer_part.checked_mul(unit)?, rest));
    }
    let (&[separator, digit, letter], rest) = after_integer.split_first_chunk()?;
    let tenths = parse_fraction_digits(&[separator, digit])?;
    let unit = parse_unit(letter)?;
    Some((integer_part.checked_mul(unit)?.checked_add(tenths * unit / 10)?, rest))
}

/// The occupancy of the heap or of one space around a collection, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeChange {
    pub before: u64,
    pub after: u64,
    /// The capacity after the collection. ZGC logs a percentage instead.
    pub capacity: Option<u64>,
}

impl SizeChange {
    /// Returns these sizes as those of metaspace, whose logged capacity can be its reserved address space.
    pub fn to_metaspace_usage(self) -> MetaspaceUsage {
        MetaspaceUsage { before: Some(self.before), after: self.after, committed: None }
    }

    /// Parses the start of `text`: `12M->1M(94M)`, `18K(21K)->2K(21K)` or ZGC's `20M(10%)->8M(4%)`.
    #[inline(always)] // Saves 2% of the instructions on the jdk17-g1-minimal benchmark.
    pub fn parse_prefix(text: &[u8]) -> Option<SizeChange> {
        let (before, rest) = parse_size(text)?;
        SizeChange::parse_after_first_size(before, rest)
    }

    /// Like [`Self::parse_prefix`], for a caller that has parsed `before`. `rest` follows that size.
    #[inline(always)] // It is the body of `parse_prefix`.
    pub fn parse_after_first_size(before: u64, mut rest: &[u8]) -> Option<SizeChange> {
        if rest.first() == Some(&b'(') {
            let closing_index = find_any(limit_length(rest, MAX_CAPACITY_LENGTH), 0, *b")")?;
            rest = &rest[closing_index + 1..];
        }
        let (sizes, _) = SizeChange::parse_after_arrow(before, rest.strip_prefix(b"->")?)?;
        Some(sizes)
    }

    /// Parses the size change at the start of `text` or, if there is none, at its first `>`.
    pub fn find_first(text: &[u8]) -> Option<SizeChange> {
        if let Some(sizes) = SizeChange::parse_prefix(text) {
            return Some(sizes);
        }
        let index = find_any(text, 0, *b">")?;
        let (_, sizes, _) = SizeChange::parse_around_arrow(&text[..index], &text[index + 1..])?;
        Some(sizes)
    }

    /// Parses the `text` after `->`. Returns the size change, and the text after its last size.
    #[inline(always)] // Saves 2% of the instructions on the jdk17-g1-minimal benchmark.
    fn parse_after_arrow(before: u64, text: &[u8]) -> Option<(SizeChange, &[u8])> {
        let (after, rest) = parse_size(text)?;
        if let [b'(', capacity_text @ ..] = rest
            && let Some((capacity, rest)) = parse_size(capacity_text)
        {
            return Some((SizeChange { before, after, capacity: Some(capacity) }, rest));
        }
        Some((SizeChange { before, after, capacity: None }, rest))
    }

    /// Parses the size change whose `>` lies between `left` and `right`.
    ///
    /// Returns the text before it, the size change, and the text after its last size.
    #[inline(always)] // Saves 3% of the instructions on the jdk8-parallel-detailed benchmark.
    pub fn parse_around_arrow<'a>(
        left: &'a [u8],
        right: &'a [u8],
    ) -> Option<(&'a [u8], SizeChange, &'a [u8])> {
        let (before, head) = parse_size_suffix(left.strip_suffix(b"-")?)?;
        let (sizes, rest) = SizeChange::parse_after_arrow(before, right)?;
        Some((head, sizes, rest))
    }

    /// Returns these sizes as those of `space`.
    #[inline]
    pub fn to_space_usage(self, space: HeapSpace) -> SpaceUsage {
        SpaceUsage { space, before: self.before, after: self.after, capacity: self.capacity }
    }

    /// Returns the sizes of this space and `other` together.
    #[inline]
    pub fn saturating_add(self, other: SizeChange) -> SizeChange {
        self.combine_sizes(other, u64::saturating_add)
    }

    /// Returns the sizes of this space without its `part`.
    #[inline]
    pub fn saturating_sub(self, part: SizeChange) -> SizeChange {
        self.combine_sizes(part, u64::saturating_sub)
    }

    /// Applies `combine` to each pair of sizes. The result has a capacity only if both have one.
    #[inline]
    fn combine_sizes(self, other: SizeChange, combine: impl Fn(u64, u64) -> u64) -> SizeChange {
        SizeChange {
            before: combine(self.before, other.before),
            after: combine(self.after, other.after),
            capacity: self.capacity.zip(other.capacity).map(|(own, other)| combine(own, other)),
        }
    }

    /// Returns the decrease in occupancy, or 0 if it grew.
    pub fn get_freed_bytes(self) -> u64 {
        self.before.saturating_sub(self.after)
    }
}

/// Parses the last word of `text` as a size. Returns it and the text before it.
#[inline(always)] // Saves 2% of the instructions on the jdk8-parallel-detailed benchmark.
fn parse_size_suffix(text: &[u8]) -> Option<(u64, &[u8])> {
    if let [digits @ .., letter] = text
        && let Some(unit) = parse_unit(*letter)
        && let Some((integer_part, head @ ([] | [.., b' ']))) = parse_integer_suffix(digits)
    {
        return Some((integer_part.checked_mul(unit)?, head));
    }
    parse_any_size_suffix(text)
}

/// The slow path of [`parse_size_suffix`], for a size with a decimal or a capacity: `2667.0K`, `18K(21K)`.
#[cold]
fn parse_any_size_suffix(text: &[u8]) -> Option<(u64, &[u8])> {
    let word_length = text.iter().rev().take(MAX_SIZE_LENGTH).take_while(|&&byte| byte != b' ').count();
    let (head, word) = text.split_at(text.len() - word_length);
    let (bytes, rest) = parse_size(word)?;
    matches!(rest, [] | [b'(', .., b')']).then_some((bytes, head))
}

impl From<SizeChange> for SizeChangeRecord {
    fn from(sizes: SizeChange) -> SizeChangeRecord {
        SizeChangeRecord(sizes.before, sizes.after, sizes.capacity)
    }
}

impl From<SizeChangeRecord> for SizeChange {
    fn from(SizeChangeRecord(before, after, capacity): SizeChangeRecord) -> SizeChange {
        SizeChange { before, after, capacity }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_change_is_parsed_in_the_notation_of_every_collector() {
        for (text, expected) in [
            ("2K->1K(4K)", Some((2048, 1024, Some(4096)))),
            ("1,5K(2.0K)->0.0B(3.0K)", Some((1536, 0, Some(3072)))),
            ("2M(10%)->1M(4%)", Some((2 << 20, 1 << 20, None))),
            ("20108K(96704K)->", None),
        ] {
            let expected = expected.map(|(before, after, capacity)| SizeChange { before, after, capacity });
            assert_eq!(SizeChange::parse_prefix(text.as_bytes()), expected);
            assert_eq!(SizeChange::find_first(format!("Heap: {text}").as_bytes()), expected);
        }
    }
}
