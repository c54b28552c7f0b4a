//! Cuts a text into [`Piece`]s, wherever one of several concatenated files can have begun.
//!
//! A *segment* is a sequence of lines in which the time does not go back and no JVM starts. A segment can still skip a
//! file, which shows only as a gap in time. So segments are cut again at the largest gaps of the text.
//!
//! A *leading line* has no timestamp and belongs to the next timestamped line, as JDK 8's `{Heap before GC` does.

use std::io::BufRead;
use std::ops::Range;

use super::{Clock, MAX_TIME_REGRESSION};
use crate::event::{LogPosition, Nanos, SECOND, Time};
use crate::import::Error;
use crate::import::gc_text::{contains_marker, is_leading_line, parse_position};
use crate::import::readers::visit_lines;
use crate::parser::PositionParser;
use crate::sorting::CompactSort;

/// When there are this many pieces, the half of them that follow the smallest gaps are merged into their predecessors.
const MAX_PIECES: usize = 4096;
/// A text with more segments than this is no concatenation, but the output of JVMs that ran at the same time.
const MAX_SEGMENTS: usize = 1024;
/// How far two lines of one run can disagree on the run's start time.
pub const START_TIME_TOLERANCE: Nanos = SECOND;

/// Adjacent lines of one segment.
#[derive(Clone, Debug)]
pub struct Piece {
    /// Its bytes. The pieces of a text cover all of it.
    pub range: Range<u64>,
    pub begins_segment: bool,
    /// Whether it begins with a JVM's header. It is false until the caller sets it.
    pub starts_jvm: bool,
    /// The clocks of its first timestamped line.
    pub first_time: Time,
    /// The first and the highest value of the text's clock.
    pub clock_range: Range<Nanos>,
    /// The largest difference between two adjacent values of that clock.
    pub max_gap: Nanos,
    /// The number of different values of that clock.
    pub timestamp_count: usize,
    pub first_gc_id: Option<u32>,
    pub max_gc_id: Option<u32>,
}

impl Piece {
    /// Returns the time from the end of this piece to the start of `next`.
    pub fn get_gap_before(&self, next: &Piece) -> Nanos {
        next.clock_range.start.saturating_sub(self.clock_range.end)
    }

    /// Extends this piece with `next`, which follows it directly.
    pub fn append_piece(&mut self, next: &Piece) {
        let is_new_timestamp = next.clock_range.start != self.clock_range.end;
        self.max_gap = self.max_gap.max(next.max_gap).max(self.get_gap_before(next));
        self.range.end = next.range.end;
        self.clock_range.end = self.clock_range.end.max(next.clock_range.end);
        self.timestamp_count += next.timestamp_count - usize::from(!is_new_timestamp);
        self.first_gc_id = self.first_gc_id.or(next.first_gc_id);
        self.max_gc_id = self.max_gc_id.max(next.max_gc_id);
    }
}

/// Returns the pieces of the text in `reader`, or `None` if it has more than [`MAX_SEGMENTS`] segments or a line above
/// the size limit of a row.
pub fn cut_into_pieces(reader: &mut dyn BufRead, clock: Clock) -> Result<Option<Vec<Piece>>, Error> {
    let mut cutter = PieceCutter::default();
    let result = visit_lines(reader, &mut |line| {
        cutter.add_line(line, clock);
        if cutter.segment_count > MAX_SEGMENTS { Err(Error::from_message(String::new())) } else { Ok(()) }
    });
    match result {
        // The parser skips a line that is too long, such as a hole.
        Err(Error::Limit(_)) => Ok(None),
        _ if cutter.segment_count > MAX_SEGMENTS => Ok(None),
        result => result.map(|()| Some(cutter.into_pieces())),
    }
}

#[derive(Default)]
struct PieceCutter {
    pieces: Vec<Piece>,
    segment_count: usize,
    /// The offset of the next line.
    offset: u64,
    /// The offset of the first line since the latest timestamp that belongs to the next timestamp.
    leading_line_offset: Option<u64>,
    /// Whether a line since the latest timestamp can be the first of a JVM's header.
    has_header_line: bool,
    /// The time at which the JVM of the latest timestamped line started.
    start_time: Option<Nanos>,
    /// A gap up to this size begins no piece.
    max_uncut_gap: Nanos,
    parser: PositionParser,
}

impl PieceCutter {
    /// Adds `line` to the last piece, or begins a piece with it and its leading lines: at a gap above `max_uncut_gap`,
    /// or as a new segment at a step back in time, another start time or a header. A line without a value of `clock` is
    /// only examined for a leading line or a header. Merges pieces once there are `MAX_PIECES`.
    fn add_line(&mut self, line: &[u8], clock: Clock) {
        let line_start = self.offset;
        self.offset += line.len() as u64;
        let LogPosition { time, gc_id, .. } = parse_position(line, &mut self.parser);
        let Some(value) = clock.select_value(time) else {
            if is_leading_line(line) {
                self.leading_line_offset.get_or_insert(line_start);
                self.has_header_line |= contains_marker(line, " VM (");
            }
            return;
        };
        let has_header_line =
            std::mem::take(&mut self.has_header_line) || gc_id.is_none() && contains_marker(line, "] Using ");
        let start_times =
            std::mem::replace(&mut self.start_time, time.get_jvm_start_time()).zip(self.start_time);
        let is_other_jvm = start_times.is_some_and(|(old, new)| old.abs_diff(new) > START_TIME_TOLERANCE);
        let start = self.leading_line_offset.take().unwrap_or(line_start);
        let mut piece = Piece {
            range: start..self.offset,
            begins_segment: true,
            starts_jvm: false,
            first_time: time,
            clock_range: value..value,
            max_gap: 0,
            timestamp_count: 1,
            first_gc_id: gc_id,
            max_gc_id: gc_id,
        };
        if let Some(previous) = self.pieces.last_mut() {
            previous.range.end = start;
            let is_step_back = value.saturating_add(MAX_TIME_REGRESSION) < previous.clock_range.end;
            // A JVM logs other lines before and after `Using`, so that begins a segment only after a collection.
            let is_header = has_header_line && (clock == Clock::Wall || previous.max_gc_id.is_some());
            piece.begins_segment = is_step_back || is_other_jvm || is_header;
            if !piece.begins_segment && previous.get_gap_before(&piece) <= self.max_uncut_gap {
                return previous.append_piece(&piece);
            }
        } else {
            piece.range.start = 0;
        }
        self.segment_count += usize::from(piece.begins_segment);
        self.pieces.push(piece);
        if self.pieces.len() >= MAX_PIECES {
            self.merge_close_pieces();
        }
    }

    /// Sets `max_uncut_gap` to the median gap, and merges the adjacent pieces of a segment whose gap is at most that.
    fn merge_close_pieces(&mut self) {
        let cuts = self.pieces.array_windows().filter(|[_, next]| !next.begins_segment);
        let mut gaps: Vec<Nanos> = cuts.map(|[previous, next]| previous.get_gap_before(next)).collect();
        gaps.sort_compactly();
        let max_uncut_gap = gaps.get(gaps.len() / 2).copied().unwrap_or(0);
        self.max_uncut_gap = max_uncut_gap;
        self.pieces.dedup_by(|next, previous| {
            let is_merged = !next.begins_segment && previous.get_gap_before(next) <= max_uncut_gap;
            if is_merged {
                previous.append_piece(next);
            }
            is_merged
        });
    }

    fn into_pieces(mut self) -> Vec<Piece> {
        if let Some(last_piece) = self.pieces.last_mut() {
            last_piece.range.end = self.offset;
        }
        self.pieces
    }
}
