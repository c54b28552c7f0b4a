//! Parses what `tail` needs to know about a file without counting it: its first lines, and the position of a line.

use super::digits::parse_integer;
use super::legacy::{header, timestamp};
use super::timestamp::TimestampParser;
use super::unified::decorators::{self, Decorators};
use super::{LogStart, Parser, native_image, openj9, to_dyn_sink};
use crate::event::{Event, FileHeadInfo, LogPosition, Time};
use crate::framing::byte_search::find_text_after;
use crate::framing::date_time::starts_with_date_time;
use crate::framing::{DEFAULT_MAX_LINE_BYTES, Framer, Line};

/// Parses the first bytes of a file, up to the end of its first collection.
pub fn parse_file_head(bytes: &[u8]) -> FileHeadInfo {
    let mut info = FileHeadInfo::default();
    let mut parser = Parser::default();
    let mut length = 0;
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        let mut has_collection = false;
        parser.parse_chunk(
            line,
            &mut to_dyn_sink(&mut |event| {
                has_collection |= matches!(event, Event::Pause(_) | Event::Cycle(_))
            }),
        );
        length += line.len();
        // Only a header proves a start, and only before the first collection. The parser also infers a start from that.
        info.starts_jvm |= parser.has_header() && parser.get_log_start() == Some(LogStart::JvmStart);
        if has_collection {
            info.first_collection_end = Some(length);
            break;
        }
    }
    parse_first_positions(bytes, &mut info);
    info.has_only_prolog = openj9::is_prolog(bytes);
    info.begins_line |= info.starts_jvm;
    info
}

/// Parses the positions of single lines. One instance is faster for many lines, because it caches the latest date.
#[derive(Default)]
pub struct PositionParser {
    timestamps: TimestampParser,
}

impl PositionParser {
    /// Parses the position of one line, which includes its newline.
    pub fn parse_line(&mut self, bytes: &[u8]) -> LogPosition {
        let mut position = LogPosition::default();
        visit_lines(&mut Framer::default(), bytes, &mut |line| {
            position = get_position(line, &mut self.timestamps)
        });
        position
    }
}

/// Parses the position of one line, which includes its newline.
pub fn parse_line_position(bytes: &[u8]) -> LogPosition {
    PositionParser::default().parse_line(bytes)
}

/// Sets `begins_line`, `is_circular` and `process_id` of `info` from the first line of `bytes`, and `position` from the
/// first value of each clock and the first GC id.
///
/// `position` ignores a first line that may be the rest of a line in the previous file.
fn parse_first_positions(bytes: &[u8], info: &mut FileHeadInfo) {
    let mut framer = Framer::default();
    let mut timestamps = TimestampParser::default();
    let mut is_first_line = true;
    let mut length = 0;
    let mut pieces = bytes.split_inclusive(|&byte| byte == b'\n').chain([&b"\n"[..]]);
    // JDK 8 writes the start of a pause without a newline, so the last line is ended too.
    while (info.position.time == Time::default() || info.first_collection_end.is_none_or(|end| length < end))
        && let Some(piece) = pieces.next()
    {
        length += piece.len();
        visit_lines(&mut framer, piece, &mut |line| {
            let position = get_position(line, &mut timestamps);
            if std::mem::take(&mut is_first_line) {
                let has_whole_timestamp = line.text.starts_with(b"[") || starts_with_date_time(line.text);
                info.begins_line = line.text.starts_with(b"GC(")
                    || line.text.starts_with(b"<?xml ")
                    || !line.container_timestamp.is_empty()
                    || has_whole_timestamp && position.time != Time::default();
                info.is_circular = header::is_circular_log_header(line.text);
                info.process_id = parse_process_id(line.text);
                // The line can be the rest of one, with the first digits of its uptime in the previous file.
                if !info.begins_line {
                    return;
                }
            }
            let first = &mut info.position;
            first.time = first.time.fill_missing_clocks(position.time);
            first.local_time = first.local_time.or(position.local_time);
            first.gc_id = first.gc_id.or(position.gc_id);
        });
    }
}

/// Calls `visit` for each line that ends in `bytes` and is not empty.
fn visit_lines(framer: &mut Framer, bytes: &[u8], visit: &mut dyn FnMut(Line<'_>)) {
    framer.split_chunk(bytes, DEFAULT_MAX_LINE_BYTES, &mut to_dyn_sink(&mut |_| {}), |line, _| {
        if !line.text.is_empty() {
            visit(line);
        }
    });
}

/// Returns the position of `line` in any format. A container runtime's timestamp stands in for a missing wall clock.
pub(super) fn get_position(line: Line<'_>, timestamps: &mut TimestampParser) -> LogPosition {
    let Line { text, container_timestamp } = line;
    let mut position = openj9::parse_position(text)
        .or_else(|| native_image::parse_position(text))
        .unwrap_or_else(|| get_hotspot_position(text, timestamps));
    if position.time.get_wall_time().is_none() && starts_with_date_time(container_timestamp) {
        position.time = position.time.with_wall_time(timestamps.parse_rfc3339(container_timestamp));
    }
    position
}

/// Returns the timestamps that `text` begins with, in either of HotSpot's formats, and its GC id.
fn get_hotspot_position(text: &[u8], timestamps: &mut TimestampParser) -> LogPosition {
    let legacy_prefix = &text[..text.len() - timestamp::skip_prefix(text).len()];
    let time = match find_decorators(text).filter(|_| legacy_prefix.is_empty()) {
        Some(text) => Decorators { text, container_timestamp: &[] }.parse_time(timestamps),
        None => timestamp::parse_suffix(legacy_prefix, timestamps),
    };
    let gc_id = find_text_after(text, b"GC(").and_then(parse_integer).and_then(|(id, _)| id.try_into().ok());
    LogPosition { time, gc_id, local_time: None }
}

/// Returns the adjacent bracketed fields that end at the first `] ` of `line`, or `None` if it has no `] `.
fn find_decorators(line: &[u8]) -> Option<&[u8]> {
    let message = find_text_after(line, b"] ")?;
    Some(decorators::strip_line_prefix(&line[..line.len() - message.len() - " ".len()]))
}

/// Returns the first decorator of `line` that is a plain number.
fn parse_process_id(line: &[u8]) -> Option<u32> {
    find_decorators(line)?.split(|&byte| byte == b'[').find_map(|field| match parse_integer(field)? {
        (number, rest) if rest.trim_ascii_start() == b"]" => number.try_into().ok(),
        _ => None,
    })
}
