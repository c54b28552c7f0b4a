//! Compares short byte strings, such as causes and names, for which a call of `memcmp` costs more than the comparison.

/// Whether `left` and `right` have the same bytes.
#[inline(always)] // Saves the image 3% of the instructions on the jdk21-shenandoah-minimal benchmark.
pub fn is_same_text(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len()
        && match left.len() {
            0..4 => left.iter().eq(right),
            4..8 => have_same_ends::<4>(left, right),
            8..16 => have_same_ends::<8>(left, right),
            16..32 => have_same_ends::<16>(left, right),
            32..64 => have_same_ends::<32>(left, right),
            _ => left == right,
        }
}

/// Whether the first `N` bytes and the last `N` bytes of `left` equal those of `right`.
#[inline(always)] // Saves 2% of the instructions on the jdk17-g1-minimal benchmark.
fn have_same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
    left.first_chunk::<N>() == right.first_chunk::<N>() && left.last_chunk::<N>() == right.last_chunk::<N>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn difference_is_found_at_every_index_and_length() {
        for length in 0..70 {
            let text = vec![b'a'; length];
            assert!(is_same_text(&text, &text.clone()));
            assert!(!is_same_text(&text, &vec![b'a'; length + 1]));
            for index in 0..length {
                let mut other_text = text.clone();
                other_text[index] = b'b';
                assert!(!is_same_text(&text, &other_text), "index {index} of {length}");
            }
        }
    }
}
