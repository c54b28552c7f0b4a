//! Searches a rewritten file for a run's high-water mark.

use std::cmp::Ordering;

use super::context::{CHUNK_BYTES, LogSyntax};
use super::continuation::{MAX_REORDERING, compare_with_mark, is_before_mark};
use super::digest::{TAIL_DIGEST_BYTES, TailDigest};
use super::log_file::LogFile;
use crate::event::LogPosition;
use crate::fs_util::FileError;

/// A digest of fewer bytes can match by chance.
const MIN_SEARCHED_TAIL_BYTES: usize = 48;
/// How much of the end of a plain file is searched for its last position.
const LAST_POSITION_BYTES: u64 = 16 << 10;

/// Where the unread part of a file begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResumeOffset {
    /// The run's last bytes end at this offset.
    Exact(u64),
    /// The run's last bytes are not in the file. From this offset on, all lines are later than the mark.
    LaterLines(u64),
}

/// How much of a file is searched.
#[derive(Clone, Copy, PartialEq)]
pub enum ScanExtent {
    /// Up to the first line that is clearly later than the mark.
    UpToMark,
    /// All of it, because it can have lines of several runs.
    WholeFile,
}

/// One whole line of a file.
struct ScannedLine<'a> {
    offset: u64,
    position: LogPosition,
    /// Holds the line, and at least [`TAIL_DIGEST_BYTES`] on each side as far as the file has them.
    window: &'a [u8],
    /// The range of the line in `window`, including its newline.
    range: std::ops::Range<usize>,
}

/// Searches `file` from `start_offset` for the bytes of `tail`, and otherwise for the lines after `mark`.
///
/// Returns `None` if the file lacks those bytes, and ends with lines at or before `mark`.
pub fn find_high_water_mark(
    file: &mut LogFile,
    start_offset: u64,
    tail: TailDigest,
    mark: LogPosition,
    extent: ScanExtent,
    syntax: &LogSyntax,
) -> Result<Option<ResumeOffset>, FileError> {
    let mut result = None;
    // The offset of the last line that is later than the mark, unless an earlier line has followed it.
    let mut last_later_offset = None;
    scan_lines(file, start_offset, syntax, |line| {
        match compare_with_mark(line.position, mark) {
            Some(Ordering::Greater) => {
                last_later_offset = Some(line.offset);
                if result.is_none() {
                    result = Some(ResumeOffset::LaterLines(line.offset));
                }
            }
            Some(Ordering::Less | Ordering::Equal) => {
                last_later_offset = None;
                result = None;
            }
            None => {}
        }
        let end_offset = find_tail_end(&line, tail).filter(|&end_offset| {
            // An application can repeat its output, so bytes without a timestamp do not match after a later line.
            last_later_offset.is_none_or(|offset| offset + tail.digest.length as u64 >= end_offset)
        });
        if let Some(offset) = end_offset {
            result = Some(ResumeOffset::Exact(offset));
            return false;
        }
        extent == ScanExtent::WholeFile || !is_before_mark(mark, line.position, MAX_REORDERING)
    })?;
    Ok(result)
}

/// Returns the offset at which the bytes of `tail` end, if `line` is the last whole line in them. Never matches fewer
/// than `MIN_SEARCHED_TAIL_BYTES`.
fn find_tail_end(line: &ScannedLine<'_>, tail: TailDigest) -> Option<u64> {
    let end = line.range.end + tail.unterminated_length?;
    // If the file begins within those bytes, their last line has to be enough.
    let digest = if end < tail.digest.length { tail.last_line? } else { tail.digest };
    let is_match = digest.length >= MIN_SEARCHED_TAIL_BYTES
        && digest.is_prefix_of(&line.window[end.checked_sub(digest.length)?..]);
    is_match.then(|| line.offset + (end - line.range.start) as u64)
}

/// Returns the last value of each clock, and the last GC id, in the last `LAST_POSITION_BYTES` of `file`. A compressed
/// file is decompressed in full.
pub fn read_last_position(file: &mut LogFile, syntax: &LogSyntax) -> Result<LogPosition, FileError> {
    let mut start_offset = file.read_stat()?.stat.length.saturating_sub(LAST_POSITION_BYTES);
    if file.is_compressed() {
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut length = 0;
        while let count @ 1.. = file.read_at(&mut buffer, length)? {
            length += count as u64;
        }
        start_offset = length.saturating_sub(LAST_POSITION_BYTES);
    }
    let mut last = LogPosition::default();
    scan_lines(file, start_offset, syntax, |ScannedLine { position, .. }| {
        last.time = position.time.fill_missing_clocks(last.time);
        last.local_time = position.local_time.or(last.local_time);
        last.gc_id = position.gc_id.or(last.gc_id);
        true
    })?;
    Ok(last)
}

/// Calls `visit` for each whole line from `start_offset` on, until it returns false. Very long lines are skipped.
fn scan_lines(
    file: &mut LogFile,
    start_offset: u64,
    syntax: &LogSyntax,
    mut visit: impl FnMut(ScannedLine<'_>) -> bool,
) -> Result<(), FileError> {
    let mut window = Vec::new();
    let mut window_offset = start_offset;
    let mut line_start = 0;
    loop {
        let chunk = file.read_range(window_offset + window.len() as u64, CHUNK_BYTES)?;
        window.extend_from_slice(&chunk);
        let lookahead_length = if chunk.is_empty() { 0 } else { TAIL_DIGEST_BYTES };
        let search_end = window.len().saturating_sub(lookahead_length).max(line_start);
        while let Some(index) = memchr::memchr(b'\n', &window[line_start..search_end]) {
            let range = line_start..line_start + index + 1;
            let offset = window_offset + line_start as u64;
            line_start = range.end;
            let position = (syntax.parse_line_position)(&window[range.clone()]);
            if !visit(ScannedLine { offset, position, window: &window, range }) {
                return Ok(());
            }
        }
        if chunk.is_empty() {
            return Ok(());
        }
        line_start = line_start.max(search_end.saturating_sub(CHUNK_BYTES));
        let discarded_length = line_start.saturating_sub(TAIL_DIGEST_BYTES);
        window.drain(..discarded_length);
        window_offset += discarded_length as u64;
        line_start -= discarded_length;
    }
}
