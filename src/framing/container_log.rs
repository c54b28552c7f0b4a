//! Decodes the log formats of container runtimes: CRI, Docker JSON and `kubectl logs --timestamps`.
//!
//! A runtime splits a long line into pieces, and interleaves the pieces of stdout and stderr.
//! [`ContainerLogDecoder`] rejoins them within each stream. A line in no such format passes through unchanged.
//!
//! Log shippers write Docker's keys too, but whole lines without a newline, and they add fields. A JSON entry without a
//! newline is therefore a piece only if it has Docker's own layout, or if an earlier entry had a newline.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::Line;
use super::byte_search::{find_any, limit_length};
use super::date_time::starts_with_date_time;
use super::lines::PartialLine;
use crate::event::Sink;

/// The length of `2027-01-02T17:14:19`.
const MIN_TIMESTAMP_LENGTH: usize = 19;
/// The length of `2027-01-02T17:14:19.458123456+01:00`.
const MAX_TIMESTAMP_LENGTH: usize = 35;

/// Storage for a line that cannot be borrowed from the chunk.
#[derive(Default)]
pub struct LineBuffers {
    unescaped_text: Vec<u8>,
    joined_line: Vec<u8>,
}

/// The output stream of a container. The discriminant is an index into `ContainerLogDecoder::partial_lines`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum OutputStream {
    Stdout,
    Stderr,
}

/// One entry of a container log: a whole line of the container's output, or a part of one.
#[derive(Debug, PartialEq)]
struct LinePiece<'a> {
    timestamp: &'a [u8],
    stream: OutputStream,
    text: &'a [u8],
    ends_line: bool,
}

/// The state of container log decoding for one log.
#[derive(Clone, Debug, Default)]
pub struct ContainerLogDecoder {
    /// The incomplete line of each [`OutputStream`].
    partial_lines: [PartialLine; 2],
    /// Whether any line was in a container runtime's own format.
    pub is_detected: bool,
}

impl ContainerLogDecoder {
    pub fn has_buffered_pieces(&self) -> bool {
        self.partial_lines.iter().any(|line| !line.is_empty())
    }

    /// Returns the container's line in `raw_line` and sets `is_detected`, or returns `raw_line` itself if it is in no
    /// container format.
    ///
    /// A piece that does not end its line is buffered, and gives empty text. A joined line that exceeds
    /// `max_line_bytes` gives empty text too, and emits `OverlongLine` once. Until `is_detected` is set, a JSON entry
    /// without a newline is a whole line and does not set it, unless it has `DOCKER_PIECE_BYTES`.
    #[inline]
    pub fn decode_line<'a>(
        &mut self,
        raw_line: &'a [u8],
        max_line_bytes: usize,
        buffers: &'a mut LineBuffers,
        sink: &mut impl Sink,
    ) -> Line<'a> {
        let piece = match raw_line.first() {
            Some(b'{') => parse_docker_entry(raw_line, &mut buffers.unescaped_text),
            Some(b'2') => parse_cri_entry(raw_line),
            _ => None,
        };
        let Some(piece) = piece else { return Line { text: raw_line, container_timestamp: &[] } };
        // A shipper removes each newline, so its log never shows the signs of Docker's own.
        if !self.is_detected && !piece.ends_line && raw_line.starts_with(b"{") && !has_docker_layout(raw_line)
        {
            return Line { text: piece.text, container_timestamp: piece.timestamp };
        }
        self.is_detected = true;
        let partial_line = &mut self.partial_lines[piece.stream as usize];
        if !piece.ends_line {
            partial_line.append_piece(piece.text, max_line_bytes, sink);
            return Line { text: &[], container_timestamp: piece.timestamp };
        }
        let text = partial_line.complete_line(piece.text, max_line_bytes, &mut buffers.joined_line, sink);
        Line { text, container_timestamp: piece.timestamp }
    }

    /// Removes and returns the unterminated line of each stream.
    pub fn take_partial_lines(&mut self) -> [Vec<u8>; 2] {
        self.partial_lines.each_mut().map(PartialLine::take_bytes)
    }
}

/// Parses `2027-01-02T17:14:19.458123456Z stdout F text`, or the same without the stream and the flag.
///
/// The flag is `F` for a piece that ends its line, and `P` for any other.
#[inline]
fn parse_cri_entry(line: &[u8]) -> Option<LinePiece<'_>> {
    // JDK 8 begins a line with `2027-01-02T17:14:19.458+0000:`.
    let has_jdk8_date = line.get(28) == Some(&b':') && matches!(line[23], b'+' | b'-');
    if has_jdk8_date || !starts_with_date_time(line) {
        return None;
    }
    let timestamp_length =
        find_any(limit_length(line, MAX_TIMESTAMP_LENGTH + 1), MIN_TIMESTAMP_LENGTH, *b" ")?;
    let timestamp = &line[..timestamp_length];
    let fields = &line[timestamp_length + 1..];
    let stdout_line = LinePiece { timestamp, stream: OutputStream::Stdout, text: fields, ends_line: true };
    if let Some(text) = fields.strip_prefix(b"stdout F ") {
        return Some(LinePiece { text, ..stdout_line });
    }
    let [b's', b't', b'd', letter @ (b'o' | b'e'), _, _, b' ', flag @ (b'F' | b'P'), text @ ..] = fields
    else {
        return Some(stdout_line);
    };
    let stream = if *letter == b'e' { OutputStream::Stderr } else { OutputStream::Stdout };
    Some(LinePiece { timestamp, stream, text: text.trim_prefix(b" "), ends_line: *flag == b'F' })
}

/// The fields of a Docker JSON entry other than its text.
struct DockerMetadata<'a> {
    stream: &'a [u8],
    timestamp: &'a [u8],
}

/// Parses `{"log":"text\n","stream":"stdout","time":"2027-01-02T17:14:19.458123456Z"}`.
///
/// The piece's text is stored in `unescaped_text`.
#[inline(never)]
fn parse_docker_entry<'a>(line: &'a [u8], unescaped_text: &'a mut Vec<u8>) -> Option<LinePiece<'a>> {
    let log_value = line.strip_prefix(br#"{"log":"#);
    let metadata = match log_value.and_then(|value| parse_common_docker_entry(value, unescaped_text)) {
        Some(metadata) => metadata,
        None if has_log_key(line) => parse_any_docker_entry(line, unescaped_text)?,
        None => return None,
    };
    let stream = if metadata.stream == b"stderr" { OutputStream::Stderr } else { OutputStream::Stdout };
    let terminated_text = unescaped_text.strip_suffix(b"\n").map(|text| text.trim_suffix(b"\r"));
    Some(LinePiece {
        timestamp: metadata.timestamp,
        stream,
        text: terminated_text.unwrap_or(unescaped_text),
        ends_line: terminated_text.is_some(),
    })
}

/// Whether the JSON object in `line` begins with its text and ends with a timestamp in UTC, as Docker's entries do.
pub fn has_docker_layout(line: &[u8]) -> bool {
    line.starts_with(br#"{"log":"#) && line.ends_with(br#"Z"}"#)
}

/// Whether the JSON object in `line` has the key under which Docker and log shippers store a line.
pub fn has_log_key(line: &[u8]) -> bool {
    static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(br#""log":"#));
    FINDER.find(line).is_some()
}

/// Parses an entry with any fields and escapes, and stores its text in `unescaped_text`.
fn parse_any_docker_entry<'a>(line: &'a [u8], unescaped_text: &mut Vec<u8>) -> Option<DockerMetadata<'a>> {
    #[derive(Deserialize)]
    struct DockerEntry<'a> {
        // Bytes, because the application's output need not be UTF-8.
        #[serde(with = "serde_bytes")]
        log: Vec<u8>,
        #[serde(default)]
        stream: &'a [u8],
        #[serde(default)]
        time: &'a [u8],
    }
    let entry: DockerEntry<'a> = serde_json::from_slice(line).ok()?;
    *unescaped_text = entry.log;
    Some(DockerMetadata { stream: entry.stream, timestamp: entry.time })
}

/// Parses an entry with Docker's three default fields and only ASCII escapes, from the value of `log` on.
///
/// Stores its text in `unescaped_text`. A JSON parser would take longer than all other parsing together.
#[inline]
fn parse_common_docker_entry<'a>(
    log_value: &'a [u8],
    unescaped_text: &mut Vec<u8>,
) -> Option<DockerMetadata<'a>> {
    unescaped_text.clear();
    let rest = unescape_json_string(log_value.strip_prefix(b"\"")?, unescaped_text)?;
    let (stream, rest) = rest.strip_prefix(br#"","stream":""#)?.split_at_checked("stdout".len())?;
    let timestamp = rest.strip_prefix(br#"","time":""#)?.strip_suffix(br#""}"#)?;
    Some(DockerMetadata { stream, timestamp })
}

/// Appends the content of a JSON string to `unescaped_text`. `rest` follows its opening quote. Returns the text from its
/// closing quote on, or `None` if it has none or has an escape that `parse_ascii_escape` rejects.
#[inline]
pub fn unescape_json_string<'a>(mut rest: &'a [u8], unescaped_text: &mut Vec<u8>) -> Option<&'a [u8]> {
    while !rest.starts_with(b"\"") {
        let (literal_text, escape) = rest.split_at(find_any(rest, 0, *b"\\\"")?);
        unescaped_text.extend_from_slice(literal_text);
        rest = escape;
        if let [b'\\', escape @ ..] = escape {
            let (byte, after_escape) = parse_ascii_escape(escape)?;
            unescaped_text.push(byte);
            rest = after_escape;
        }
    }
    Some(rest)
}

/// Parses the JSON escape after a backslash. Returns the byte that it stands for, and the text after it.
///
/// Returns `None` for `\/`, `\b`, `\f`, a character outside ASCII, and an invalid escape.
#[inline]
fn parse_ascii_escape(escape: &[u8]) -> Option<(u8, &[u8])> {
    match escape {
        [b'n', rest @ ..] => Some((b'\n', rest)),
        [b'r', rest @ ..] => Some((b'\r', rest)),
        [b't', rest @ ..] => Some((b'\t', rest)),
        [byte @ (b'"' | b'\\'), rest @ ..] => Some((*byte, rest)),
        [b'u', b'0', b'0', high_digit @ b'0'..=b'7', low_digit, rest @ ..] => {
            let low_bits = char::from(*low_digit).to_digit(16)? as u8;
            Some(((high_digit - b'0') << 4 | low_bits, rest))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn docker_entry_gives_the_same_piece_with_and_without_extra_fields() {
        for log in [r#"a\u003c\u0026\u003e\u001b\t\\\"b\r\n"#, r"caf\u00e9 \u2028\/\n", r"no end\r", ""] {
            let [default_entry, extended_entry] = ["", r#""attrs":{"tag":"app"},"#].map(|extra_fields| {
                format!(r#"{{"log":"{log}","stream":"stderr",{extra_fields}"time":"then"}}"#)
            });
            assert_eq!(
                parse_docker_entry(default_entry.as_bytes(), &mut Vec::new()).unwrap(),
                parse_docker_entry(extended_entry.as_bytes(), &mut Vec::new()).unwrap(),
                "{log}"
            );
        }
    }
}
