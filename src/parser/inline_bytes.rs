//! A byte string of fixed capacity, for a cause or name that must outlive its line without a heap allocation.

use arrayvec::ArrayVec;

use crate::framing::byte_search::limit_length;

/// HotSpot's causes and names are far shorter than this.
const CAPACITY: usize = 64;

/// Up to [`CAPACITY`] bytes. Longer text is truncated.
#[derive(Clone, Debug, Default)]
pub struct InlineBytes(ArrayVec<u8, CAPACITY>);

impl InlineBytes {
    #[inline]
    pub fn new(text: &[u8]) -> InlineBytes {
        let mut bytes = InlineBytes::default();
        bytes.set_text(text);
        bytes
    }

    /// Replaces the content with the first `CAPACITY` bytes of `text`.
    #[inline]
    pub fn set_text(&mut self, text: &[u8]) {
        self.0.clear();
        // An empty slice can have a dangling address, from which even a copy of zero bytes is slow.
        if !text.is_empty() {
            _ = self.0.try_extend_from_slice(limit_length(text, CAPACITY));
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Returns a string with one character for each byte, because a log has no declared encoding.
    pub fn to_record(&self) -> String {
        self.0.iter().copied().map(char::from).collect()
    }

    /// The inverse of [`Self::to_record`]. A character above U+00FF becomes `?`.
    pub fn from_record(record: &str) -> InlineBytes {
        let bytes = record.chars().map(|character| u8::try_from(character).unwrap_or(b'?'));
        InlineBytes(bytes.take(CAPACITY).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn record_round_trip_preserves_any_bytes_up_to_capacity() {
        for text in [&b""[..], b"System.gc()", b"caf\xe9 \xf0\x9f", &[b'x'; 2 * CAPACITY]] {
            let record = InlineBytes::new(text).to_record();
            assert_eq!(InlineBytes::from_record(&record).as_bytes(), &text[..text.len().min(CAPACITY)]);
        }
    }
}
