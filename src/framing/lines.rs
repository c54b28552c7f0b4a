//! Splits decoded text into lines at each `\n` and `\r`.
//!
//! [`LineSplitter`] borrows a line from its chunk where it can. Only a line that spans chunks is copied, into a
//! [`PartialLine`], which never holds more than `max_line_bytes`.

use std::cell::LazyCell;

use super::byte_search::find_unprintable;
use super::normalize;
use crate::event::{Event, Sink};

/// The start of a line whose end has not arrived.
#[derive(Clone, Debug, Default)]
pub struct PartialLine {
    /// Empty while `is_overlong` is set.
    bytes: Vec<u8>,
    /// Whether the line has exceeded the length limit, so that the rest of it is skipped.
    is_overlong: bool,
}

impl PartialLine {
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether no line has begun. An overlong line has begun, although its bytes are not kept.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && !self.is_overlong
    }

    /// Ends the line and returns its bytes, which are empty if it was overlong.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::take(self).bytes
    }

    /// Removes `prefix` from the start of the line, if it is there.
    pub fn remove_prefix(&mut self, prefix: &[u8]) {
        if self.bytes.starts_with(prefix) {
            self.bytes.drain(..prefix.len());
        }
    }

    /// Appends `piece`. Emits [`Event::OverlongLine`] as soon as the line exceeds the limit, since it may never end.
    pub fn append_piece(&mut self, piece: &[u8], max_line_bytes: usize, sink: &mut impl Sink) {
        if self.is_overlong {
            return;
        }
        if self.bytes.len() + piece.len() > max_line_bytes {
            *self = PartialLine { bytes: Vec::new(), is_overlong: true };
            sink.handle_event(Event::OverlongLine);
        } else {
            self.bytes.extend_from_slice(piece);
        }
    }

    /// Ends the line with `last_piece` and returns it. A line that has earlier pieces is stored in `joined_line`.
    ///
    /// The result is empty if the line is overlong. If `last_piece` makes it so, emits [`Event::OverlongLine`].
    #[inline]
    pub fn complete_line<'a>(
        &mut self,
        last_piece: &'a [u8],
        max_line_bytes: usize,
        joined_line: &'a mut Vec<u8>,
        sink: &mut impl Sink,
    ) -> &'a [u8] {
        if self.is_empty() && last_piece.len() <= max_line_bytes {
            return last_piece;
        }
        self.join_pieces(last_piece, max_line_bytes, joined_line, sink);
        joined_line
    }

    /// Appends `last_piece`, which can emit [`Event::OverlongLine`], and moves the line to `joined_line`.
    #[cold]
    fn join_pieces(
        &mut self,
        last_piece: &[u8],
        max_line_bytes: usize,
        joined_line: &mut Vec<u8>,
        sink: &mut impl Sink,
    ) {
        self.append_piece(last_piece, max_line_bytes, sink);
        *joined_line = self.take_bytes();
    }
}

/// Splits the text of one stream into lines.
#[derive(Clone, Debug, Default)]
pub struct LineSplitter {
    /// The text after the latest line terminator.
    pub partial_line: PartialLine,
}

impl LineSplitter {
    /// Calls `handle_line` for each line that ends in `text`, without its terminator. A line can be empty.
    ///
    /// Removes each line's leading NULs and markup, and buffers an unterminated last line. A line that exceeds
    /// `max_line_bytes` emits [`Event::OverlongLine`], and is passed as empty.
    #[inline]
    pub fn split_text<S: Sink>(
        &mut self,
        text: &[u8],
        max_line_bytes: usize,
        sink: &mut S,
        mut handle_line: impl FnMut(&[u8], &mut S),
    ) {
        let mut joined_line = Vec::new();
        let mut normalized_line = Vec::new();
        let has_markup = LazyCell::new(|| normalize::contains_markup(text));
        let mut unprintable_indices = find_unprintable(text, 0);
        let mut line_start = 0;
        while let Some(index) = unprintable_indices.next() {
            let mut line = &text[line_start..index];
            let mut line_end = index;
            // The first line can begin in an earlier chunk.
            let is_first_line = line_start == 0;
            let is_plain_line = matches!(text[index], b'\n' | b'\r') && line.len() <= max_line_bytes;
            if is_first_line || !is_plain_line {
                std::hint::cold_path();
                let Some(distance) = memchr::memchr2(b'\n', b'\r', &text[index..]) else { break };
                line_end += distance;
                unprintable_indices = find_unprintable(text, line_end + 1);
                let last_piece = trim_leading_nuls(&text[line_start..line_end]);
                line = self.partial_line.complete_line(last_piece, max_line_bytes, &mut joined_line, sink);
                if is_first_line || *has_markup {
                    line = normalize::remove_markup(line, &mut normalized_line);
                }
            }
            handle_line(line, sink);
            line_start = line_end + 1;
        }
        self.partial_line.append_piece(trim_leading_nuls(&text[line_start..]), max_line_bytes, sink);
    }
}

/// Removes the NULs before a line. JDK 8 keeps its file offset after a `copytruncate`, which leaves a sparse hole.
#[inline]
fn trim_leading_nuls(piece: &[u8]) -> &[u8] {
    if piece.first() != Some(&0) {
        return piece;
    }
    let nul_count = piece.iter().position(|&byte| byte != 0).unwrap_or(piece.len());
    &piece[nul_count..]
}
