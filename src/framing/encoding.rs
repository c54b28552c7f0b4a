//! Detects a file's encoding from its byte-order mark, and converts UTF-16 to UTF-8.
//!
//! [`TextDecoder`] passes any other file through unchanged, because a log can mix several supersets of ASCII.
//! It buffers at most two bytes.

use std::borrow::Cow;

use crate::state::schema::parser::EncodingRecord;
use crate::text_encoding::{BYTE_ORDER_MARK, TextEncoding};

/// Decodes the chunks of one file at a time.
#[derive(Clone, Debug, Default)]
pub struct TextDecoder {
    /// `None` until enough bytes have arrived to rule out a byte-order mark.
    encoding: Option<TextEncoding>,
    /// The start of a possible byte-order mark, or the first byte of a UTF-16 code unit.
    undecoded_bytes: Vec<u8>,
}

impl TextDecoder {
    /// Forgets the encoding, so that the next bytes are tested for a byte-order mark.
    pub fn reset_encoding(&mut self) {
        self.encoding = None;
    }

    pub fn has_undecoded_bytes(&self) -> bool {
        !self.undecoded_bytes.is_empty()
    }

    /// Returns the text of the file's next chunk, without a byte-order mark.
    ///
    /// The first bytes select the encoding. A partial mark or UTF-16 code unit is buffered for the next call.
    pub fn decode_chunk<'a>(&mut self, chunk: &'a [u8]) -> Cow<'a, [u8]> {
        match self.encoding {
            Some(TextEncoding::AsciiCompatible) => chunk.into(),
            _ => self.detect_and_decode(chunk).into(),
        }
    }

    /// Empties the buffer at the end of a file. Returns its bytes, unless they are half of a UTF-16 code unit.
    pub fn take_remaining_text(&mut self) -> Vec<u8> {
        let bytes = std::mem::take(&mut self.undecoded_bytes);
        if self.encoding.is_none() { bytes } else { Vec::new() }
    }

    /// Returns `chunk` as ASCII-compatible bytes, and detects the encoding first if it is unknown.
    ///
    /// A partial byte order mark or UTF-16 code unit stays in `undecoded_bytes` for the next call.
    #[cold]
    fn detect_and_decode(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.undecoded_bytes);
        bytes.extend_from_slice(chunk);
        if self.encoding.is_none() {
            let may_be_partial_mark = bytes.len() < BYTE_ORDER_MARK.len() && !bytes.is_ascii();
            if bytes.is_empty() || may_be_partial_mark {
                self.undecoded_bytes = bytes;
                return Vec::new();
            }
            let (encoding, content) = TextEncoding::split_byte_order_mark(&bytes);
            let mark_length = bytes.len() - content.len();
            self.encoding = Some(encoding);
            bytes.drain(..mark_length);
        }
        let Some(utf16 @ (TextEncoding::Utf16Le | TextEncoding::Utf16Be)) = self.encoding else {
            return bytes;
        };
        let even_length = bytes.len() - bytes.len() % 2;
        self.undecoded_bytes = bytes.split_off(even_length);
        utf16.decode_lossily(&bytes).into_bytes()
    }

    pub fn to_record(&self) -> Option<EncodingRecord> {
        self.encoding.map(|encoding| match encoding {
            TextEncoding::AsciiCompatible => EncodingRecord::AsciiCompatible,
            TextEncoding::Utf16Le => EncodingRecord::Utf16Le,
            TextEncoding::Utf16Be => EncodingRecord::Utf16Be,
        })
    }

    pub fn from_record(record: Option<EncodingRecord>) -> TextDecoder {
        let encoding = record.map(|encoding| match encoding {
            EncodingRecord::AsciiCompatible => TextEncoding::AsciiCompatible,
            EncodingRecord::Utf16Le => TextEncoding::Utf16Le,
            EncodingRecord::Utf16Be => TextEncoding::Utf16Be,
        });
        TextDecoder { encoding, undecoded_bytes: Vec::new() }
    }
}
