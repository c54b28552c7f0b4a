//! Finds bytes within a line, with inlined SIMD comparisons.
//!
//! Lines are short and matches are dense, so the overhead of a `memchr` call would exceed the cost of its search.
//! The comparisons of one block or group are written out, because a build that is optimized for size unrolls no loop.

use wide::{i8x16, u8x16};

/// The number of bytes that are compared at once. A shorter text is searched one byte at a time.
pub const BLOCK_LENGTH: usize = 16;

/// Returns a mask in which bit `i` is set if `block[i]` is one of `needles`.
#[inline]
fn match_block<const N: usize>(block: &[u8; BLOCK_LENGTH], needles: [u8; N]) -> u32 {
    const { assert!(N <= 7, "a search has at most 7 needles") };
    let block = u8x16::from_array(*block);
    let match_needle =
        |index: usize| needles.get(index).map_or_default(|&needle| block.simd_eq(u8x16::splat(needle)));
    let matches = match_needle(0)
        | match_needle(1)
        | match_needle(2)
        | match_needle(3)
        | match_needle(4)
        | match_needle(5)
        | match_needle(6);
    matches.to_bitmask()
}

/// Returns the index of the first byte of `text` at or after `start` that is one of `needles`.
#[inline]
pub fn find_any<const N: usize>(text: &[u8], mut start: usize, needles: [u8; N]) -> Option<usize> {
    let Some(last_block) = text.last_chunk() else {
        return (start..text.len()).find(|&index| needles.iter().any(|&needle| needle == text[index]));
    };
    let last_block_start = text.len() - BLOCK_LENGTH;
    while start < last_block_start {
        let mask = match_block(text[start..].first_chunk()?, needles);
        if mask != 0 {
            return Some(start + mask.trailing_zeros() as usize);
        }
        start += BLOCK_LENGTH;
    }
    // The last block overlaps bytes before `start`, whose bits are shifted out.
    let overlap = (start - last_block_start).min(BLOCK_LENGTH);
    let mask = u64::from(match_block(last_block, needles)) >> overlap;
    (mask != 0).then(|| start + mask.trailing_zeros() as usize)
}

/// Returns the index of each byte of `text` that is one of `needles`, in ascending order.
#[inline]
pub fn find_all<const N: usize>(text: &[u8], needles: [u8; N]) -> MatchIndices<'_, N> {
    MatchIndices { text, needles, start: 0 }
}

/// The iterator that [`find_all`] returns.
pub struct MatchIndices<'a, const N: usize> {
    text: &'a [u8],
    needles: [u8; N],
    start: usize,
}

impl<const N: usize> Iterator for MatchIndices<'_, N> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let index = find_any(self.text, self.start, self.needles)?;
        self.start = index + 1;
        Some(index)
    }
}

/// Returns the index of each control character and each non-ASCII byte of `text` at or after `start`, in ascending
/// order. In a GC log these are only the line terminators, so one pass finds the lines and rules out anything unusual.
#[inline]
pub fn find_unprintable(text: &[u8], start: usize) -> UnprintableIndices<'_> {
    UnprintableIndices { text, next_group_start: start, mask: 0 }
}

/// The number of bytes that one mask of [`UnprintableIndices`] covers.
const GROUP_LENGTH: usize = u64::BITS as usize;

/// The iterator that [`find_unprintable`] returns.
pub struct UnprintableIndices<'a> {
    text: &'a [u8],
    next_group_start: usize,
    /// The matches that remain in the group before `next_group_start`.
    mask: u64,
}

impl Iterator for UnprintableIndices<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            let rest = self.text.get(self.next_group_start..)?;
            self.mask = rest.first_chunk().map_or_else(|| match_last_group(rest), match_unprintable);
            self.next_group_start += GROUP_LENGTH;
        }
        let index = self.next_group_start - GROUP_LENGTH + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(index)
    }
}

/// Returns a mask in which bit `i` is set if `group[i]` is a control character below the space, or is not ASCII.
#[inline]
fn match_unprintable(group: &[u8; GROUP_LENGTH]) -> u64 {
    let (blocks, _) = group.as_chunks::<BLOCK_LENGTH>();
    let match_printable = |index: usize| {
        // A non-ASCII byte is negative as a signed number.
        let is_printable = u8x16::from_array(blocks[index]).cast_signed().simd_gt(i8x16::splat(0x1f));
        u64::from(is_printable.to_bitmask()) << (index * BLOCK_LENGTH)
    };
    !(match_printable(0) | match_printable(1) | match_printable(2) | match_printable(3))
}

/// Like [`match_unprintable`], for a `text` that is shorter than a group.
#[cold]
fn match_last_group(text: &[u8]) -> u64 {
    let mut group = [b' '; GROUP_LENGTH];
    group[..text.len()].copy_from_slice(text);
    match_unprintable(&group)
}

/// Returns at most the first `max_length` bytes of `text`.
///
/// A search that is repeated along a line must be bounded with this, or its total cost would be quadratic.
#[inline]
pub fn limit_length(text: &[u8], max_length: usize) -> &[u8] {
    &text[..text.len().min(max_length)]
}

/// Returns the part of `text` after the first occurrence of `label`.
#[inline(always)] // Saves 4% of the instructions on the jdk17-g1-all-decorators benchmark.
pub fn find_text_after<'a>(text: &'a [u8], label: &[u8]) -> Option<&'a [u8]> {
    for index in find_all(text, [*label.first()?]) {
        if let Some(rest) = text[index..].strip_prefix(label) {
            return Some(rest);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_all_agrees_with_memchr_at_every_length() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in 0..70 {
            let text: Vec<u8> = (0..length).map(|_| rng.u8(b'a'..=b'e')).collect();
            let expected: Vec<usize> = memchr::memchr2_iter(b'a', b'c', &text).collect();
            assert_eq!(find_all(&text, *b"ac").collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn find_unprintable_agrees_with_a_scalar_search_at_every_length() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let text: Vec<u8> = (0..length).map(|_| rng.u8(..)).collect();
            let start = rng.usize(..=length);
            let is_unprintable = |&index: &usize| !(b' '..=0x7f).contains(&text[index]);
            let expected: Vec<usize> = (start..length).filter(is_unprintable).collect();
            assert_eq!(find_unprintable(&text, start).collect::<Vec<_>>(), expected);
        }
    }
}
