//! Decompresses and decodes the head of a file, and detects its [`Layout`] from that alone. File names are not used.

use std::io::{self, BufRead, Cursor, Read};

use bstr::ByteSlice;

use super::bundle::BundleFormat;
use super::export::{DelimitedLayout, JsonLayout};
use super::gc_text::is_gc_text;
use super::pasted::{self, PastedLayout};
use super::readers::{BoundedReader, FailingReader, ReadAllowance, Utf16Reader};
use super::rows::RowCollector;
use super::{ByteStream, Error, Limit, yarn};
use crate::compression::decompress_stream;
use crate::text_encoding::BYTE_ORDER_MARK;

/// The size of a head that has GC text.
const HEAD_BYTES: usize = 16 << 10;
/// The size of a head that begins with other text, such as an application's output.
const EXTENDED_HEAD_BYTES: usize = 512 << 10;
/// The offset of `ustar` in a tar archive.
const TAR_MAGIC_OFFSET: usize = 257;

/// How the logs of a file are packaged.
#[derive(Clone, Debug)]
pub enum Layout {
    Bundle(BundleFormat),
    Text(TextLayout),
}

/// How the lines of a log are embedded in a text.
#[derive(Clone, Debug)]
pub enum TextLayout {
    /// As the parser reads them, or not at all.
    Plain,
    Json(JsonLayout),
    Delimited(DelimitedLayout),
    Yarn,
    Pasted(PastedLayout),
}

/// The content of a file, of which the head has been read.
pub struct SniffedContent {
    /// The first bytes, decompressed and in UTF-8.
    pub head: Vec<u8>,
    /// The bytes after `head`.
    remainder: ByteStream,
    pub layout: Layout,
    /// Whether the file is compressed or in UTF-16, so that offsets in the content are not those of the file.
    pub is_encoded: bool,
    /// Whether `head` has text of a GC log.
    pub has_gc_text: bool,
}

impl SniffedContent {
    /// Reads the head of `stream`, decompressed and in UTF-8, and detects its layout. A head without GC text or NULs is
    /// extended to `EXTENDED_HEAD_BYTES`. An error after the first bytes is deferred to the reader of the content.
    pub fn from_stream(stream: ByteStream, max_decompressed_bytes: u64) -> io::Result<SniffedContent> {
        let (mut remainder, compression) = decompress_stream(stream)?;
        if compression.is_some() {
            let allowance = ReadAllowance::new(max_decompressed_bytes);
            let limit = Limit::DecompressedBytes(max_decompressed_bytes);
            remainder = Box::new(BoundedReader { source: remainder, allowance, limit });
        }
        let mut content = SniffedContent {
            head: Vec::new(),
            remainder,
            layout: Layout::Text(TextLayout::Plain),
            is_encoded: compression.is_some(),
            has_gc_text: false,
        };
        content.extend_head(HEAD_BYTES);
        if let Some(format) = detect_bundle_format(&content.head) {
            return Ok(SniffedContent { layout: Layout::Bundle(format), ..content });
        }
        if matches!(content.head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            let encoded_text = Cursor::new(std::mem::take(&mut content.head)).chain(content.remainder);
            content.remainder = Box::new(Utf16Reader::new(Box::new(encoded_text)));
            content.is_encoded = true;
            content.extend_head(HEAD_BYTES);
        }
        content.has_gc_text = is_gc_text(&content.head);
        if !content.has_gc_text && !content.head.contains(&0) {
            content.extend_head(EXTENDED_HEAD_BYTES);
            content.has_gc_text = is_gc_text(&content.head);
        }
        content.layout = Layout::Text(detect_text_layout(content.head.trim_prefix(BYTE_ORDER_MARK)));
        Ok(content)
    }

    /// Reads until `head` has `length` bytes, or the content ends. A read error is deferred to `remainder`.
    fn extend_head(&mut self, length: usize) {
        let missing_length = length.saturating_sub(self.head.len());
        self.head.reserve(missing_length);
        if let Err(error) = (&mut self.remainder).take(missing_length as u64).read_to_end(&mut self.head) {
            self.remainder = Box::new(FailingReader(Some(error)));
        }
    }

    /// Returns a reader of the whole content.
    pub fn into_reader(self) -> ByteStream {
        Box::new(Cursor::new(self.head).chain(self.remainder))
    }

    /// Returns a noun phrase for the layout, or `None` if the file is plain or has no sign of a GC log.
    pub fn describe_layout(&self) -> Option<&'static str> {
        Some(match &self.layout {
            Layout::Bundle(BundleFormat::Tar) => "a tar archive",
            Layout::Bundle(BundleFormat::Zip) => "a zip archive",
            Layout::Text(TextLayout::Pasted(layout)) => layout.describe_damage(),
            Layout::Text(TextLayout::Yarn) => "the output of `yarn logs`",
            Layout::Text(TextLayout::Json(_)) if self.has_gc_text => "a JSON export",
            Layout::Text(TextLayout::Delimited(_)) if self.has_gc_text => "a CSV or TSV export",
            Layout::Text(_) => return None,
        })
    }
}

impl TextLayout {
    /// Reads a text of this layout to its end, and adds its rows to `rows`.
    pub fn collect_rows(&self, reader: &mut dyn BufRead, rows: &mut RowCollector<'_>) -> Result<(), Error> {
        if reader.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
            reader.consume(BYTE_ORDER_MARK.len());
        }
        match self {
            TextLayout::Plain => PastedLayout::default().collect_rows(reader, rows),
            TextLayout::Json(layout) => layout.collect_rows(reader, rows),
            TextLayout::Delimited(layout) => layout.collect_rows(reader, rows),
            TextLayout::Yarn => yarn::collect_rows(reader, rows),
            TextLayout::Pasted(layout) => layout.collect_rows(reader, rows),
        }
    }
}

fn detect_bundle_format(head: &[u8]) -> Option<BundleFormat> {
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        return Some(BundleFormat::Zip);
    }
    let tar_magic = head.get(TAR_MAGIC_OFFSET..)?;
    (tar_magic.starts_with(b"ustar\0") || tar_magic.starts_with(b"ustar  \0")).then_some(BundleFormat::Tar)
}

/// Returns the first layout that matches `head`, of JSON, `yarn logs`, delimited and pasted text, or else `Plain`.
fn detect_text_layout(head: &[u8]) -> TextLayout {
    if let Some(layout) = JsonLayout::from_head(head) {
        return TextLayout::Json(layout);
    }
    // The last line of a head can be cut short.
    let whole_lines = head.rfind_byte(b'\n').map_or(head, |line_end| &head[..=line_end]);
    if yarn::is_yarn_output(whole_lines) {
        TextLayout::Yarn
    } else if JsonLayout::has_lines_after_preamble(whole_lines) {
        TextLayout::Json(JsonLayout::Lines)
    } else if let Some(layout) = DelimitedLayout::from_head(whole_lines) {
        TextLayout::Delimited(layout)
    } else {
        pasted::detect_layout(whole_lines).map_or(TextLayout::Plain, TextLayout::Pasted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Any part of a log can be the head of a rotated file, and must then be read as it is.
    #[test]
    fn every_part_of_a_recorded_log_is_plain() {
        for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/logs")).unwrap() {
            let path = entry.unwrap().path().join("gc.log");
            let Ok(log) = std::fs::read(&path) else { continue };
            let lines: Vec<&[u8]> = log.lines_with_terminator().take(600).collect();
            for part in [10, 40, 150].into_iter().flat_map(|line_count| lines.chunks(line_count)) {
                let head = part.concat();
                let layout = detect_text_layout(&head);
                assert!(matches!(layout, TextLayout::Plain), "{path:?}: {layout:?} for\n{}", head.as_bstr());
            }
        }
    }
}
