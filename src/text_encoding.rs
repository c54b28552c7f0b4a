//! Byte-order marks, and the decoding of the text files that have one.

/// U+FEFF as UTF-8, which is also what a UTF-16 byte-order mark is decoded to.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The encoding of a text file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextEncoding {
    /// UTF-8 or any other superset of ASCII.
    AsciiCompatible,
    Utf16Le,
    Utf16Be,
}

impl TextEncoding {
    /// Returns the encoding of a file that begins with `head`, and `head` without its byte-order mark.
    pub fn split_byte_order_mark(head: &[u8]) -> (TextEncoding, &[u8]) {
        match head {
            [0xff, 0xfe, rest @ ..] => (TextEncoding::Utf16Le, rest),
            [0xfe, 0xff, rest @ ..] => (TextEncoding::Utf16Be, rest),
            _ => (TextEncoding::AsciiCompatible, head.trim_prefix(BYTE_ORDER_MARK)),
        }
    }

    /// Decodes `bytes`, and replaces each invalid sequence with U+FFFD. A superset of ASCII is taken to be UTF-8.
    pub fn decode_lossily(self, bytes: &[u8]) -> String {
        match self {
            TextEncoding::AsciiCompatible => String::from_utf8_lossy(bytes).into_owned(),
            TextEncoding::Utf16Le => String::from_utf16le_lossy(bytes),
            TextEncoding::Utf16Be => String::from_utf16be_lossy(bytes),
        }
    }
}

/// Decodes a whole file, which is UTF-8 unless it has a byte-order mark of UTF-16.
pub fn decode_text_file(bytes: &[u8]) -> String {
    let (encoding, content) = TextEncoding::split_byte_order_mark(bytes);
    encoding.decode_lossily(content)
}
