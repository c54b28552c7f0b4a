//! Splits the bytes of a log into lines, without interpreting them.
//!
//! [`Framer`] runs four steps: `encoding` decodes UTF-16, `lines` splits the text, `normalize` removes `grep`'s
//! highlights and no-break spaces, and `container_log` unwraps the CRI and Docker formats. The result is a [`Line`].
//!
//! The same bytes give the same lines, however they are split into chunks. No buffer exceeds the caller's
//! `max_line_bytes`: a longer line is dropped, and reported once as [`Event::OverlongLine`].

pub(crate) mod byte_search;
mod container_log;
pub(crate) mod date_time;
pub(crate) mod encoding;
mod lines;
pub(crate) mod normalize;
pub(crate) mod stream;

use self::container_log::{ContainerLogDecoder, LineBuffers};
pub use self::container_log::{has_docker_layout, has_log_key, unescape_json_string};
use self::encoding::TextDecoder;
use self::lines::LineSplitter;
use crate::event::{Event, Sink};
use crate::state::schema::parser::EncodingRecord;
use crate::text_encoding::BYTE_ORDER_MARK;

/// The default for the longest line. Docker's 16 KiB pieces can grow sixfold when they are escaped.
pub const DEFAULT_MAX_LINE_BYTES: usize = 128 << 10;

/// One line of a log.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The line without its terminator and without a container runtime's fields. It can be empty.
    pub text: &'a [u8],
    /// The RFC 3339 timestamp that a container runtime gave the line. It is empty in any other log.
    pub container_timestamp: &'a [u8],
}

/// Converts the chunks of one stream to lines, and buffers the line that is incomplete.
#[derive(Clone, Debug, Default)]
pub struct Framer {
    decoder: TextDecoder,
    splitter: LineSplitter,
    container_log: ContainerLogDecoder,
}

impl Framer {
    /// Restores a framer with empty buffers. [`Framer::replay_bytes`] fills them.
    pub fn from_record(encoding: Option<EncodingRecord>, is_container_log: bool) -> Framer {
        let mut framer = Framer { decoder: TextDecoder::from_record(encoding), ..Framer::default() };
        framer.container_log.is_detected = is_container_log;
        framer
    }

    /// Calls `handle_line` for each line that ends in `chunk`.
    ///
    /// Buffers an unterminated last line. Emits [`Event::OverlongLine`] for a line that exceeds `max_line_bytes`.
    pub fn split_chunk<S: Sink>(
        &mut self,
        chunk: &[u8],
        max_line_bytes: usize,
        sink: &mut S,
        handle_line: impl FnMut(Line<'_>, &mut S),
    ) {
        let text = self.decode_chunk(chunk);
        self.split_text(&text, max_line_bytes, sink, handle_line);
    }

    /// Decodes the next chunk of the current file. Pass the result to [`Framer::split_text`].
    pub fn decode_chunk<'a>(&mut self, chunk: &'a [u8]) -> std::borrow::Cow<'a, [u8]> {
        self.decoder.decode_chunk(chunk)
    }

    /// Removes the decoder's buffered bytes, and returns them with a newline that terminates the last line of a file.
    /// Half of a UTF-16 code unit is dropped. Pass the result to [`Framer::split_text`].
    pub fn take_final_text(&mut self) -> Vec<u8> {
        let mut text = self.decoder.take_remaining_text();
        text.push(b'\n');
        text
    }

    /// Calls `handle_line` for each line that ends in the decoded `text`.
    ///
    /// Buffers an unterminated last line. Emits [`Event::OverlongLine`] for a line that exceeds `max_line_bytes`.
    #[inline]
    pub fn split_text<S: Sink>(
        &mut self,
        text: &[u8],
        max_line_bytes: usize,
        sink: &mut S,
        mut handle_line: impl FnMut(Line<'_>, &mut S),
    ) {
        let mut buffers = LineBuffers::default();
        self.splitter.split_text(text, max_line_bytes, sink, |raw_line, sink| {
            let line = self.container_log.decode_line(raw_line, max_line_bytes, &mut buffers, sink);
            handle_line(line, sink);
        });
    }

    /// Removes and returns the unterminated lines of a container's stdout and stderr. Either can be empty.
    pub fn take_container_lines(&mut self) -> [Vec<u8>; 2] {
        self.container_log.take_partial_lines()
    }

    /// Prepares for the first bytes of a file, which can have its own byte-order mark.
    pub fn begin_file(&mut self) {
        self.decoder.reset_encoding();
    }

    /// Rebuilds the buffers from `bytes`, the last bytes that were fed before [`Framer::from_record`].
    pub fn replay_bytes(&mut self, bytes: &[u8], max_line_bytes: usize) {
        let text = self.decoder.decode_chunk(bytes);
        let mut buffers = LineBuffers::default();
        let mut discard_event = |_: Event<'_>| {};
        self.splitter.split_text(&text, max_line_bytes, &mut discard_event, |raw_line, sink| {
            // In any other log, the tail of the first line could be mistaken for a container's piece.
            if self.container_log.is_detected {
                let raw_line = raw_line.trim_prefix(BYTE_ORDER_MARK);
                self.container_log.decode_line(raw_line, max_line_bytes, &mut buffers, sink);
            }
        });
        // The encoding was already known, so the decoder did not remove the byte-order mark.
        self.splitter.partial_line.remove_prefix(BYTE_ORDER_MARK);
    }

    /// Returns the start of the line that is still being written.
    pub fn get_partial_line(&self) -> &[u8] {
        self.splitter.partial_line.as_bytes()
    }

    /// Returns the current file's encoding, or `None` if too few of its bytes have been fed.
    pub fn get_encoding(&self) -> Option<EncodingRecord> {
        self.decoder.to_record()
    }

    /// Whether any line was in a container runtime's format.
    pub fn is_container_log(&self) -> bool {
        self.container_log.is_detected
    }

    /// Whether a partial line, an undecoded byte or a container's piece is buffered, or an overlong line is skipped.
    pub fn has_buffered_bytes(&self) -> bool {
        !self.splitter.partial_line.is_empty()
            || self.decoder.has_undecoded_bytes()
            || self.has_buffered_pieces()
    }

    /// Whether a line that a container runtime split into pieces is incomplete.
    pub fn has_buffered_pieces(&self) -> bool {
        self.container_log.has_buffered_pieces()
    }
}
