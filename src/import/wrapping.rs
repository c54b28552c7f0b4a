//! Rejoins the lines that a mail client, an editor or a terminal has wrapped at a fixed width.
//!
//! A line continues the previous one if it does not begin a record, and would not have fitted there. A wrapping is
//! accepted only if the parser finds more in the rejoined head than in the original.

use std::ops::RangeInclusive;

use bstr::ByteSlice;

use super::gc_text::count_measurements;
use crate::framing::DEFAULT_MAX_LINE_BYTES;
use crate::framing::byte_search::find_all;
use crate::framing::date_time::starts_with_date_time;
use crate::sorting::CompactSort;

/// The widths at which text is wrapped in practice.
const PLAUSIBLE_WIDTHS: RangeInclusive<usize> = 30..=250;
/// A few lines can exceed the width, such as those with a long path, so this percentile of the lengths is tried too.
const USUAL_WIDTH_PERCENTILE: usize = 95;

/// Where a line was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BreakKind {
    /// At the last space that fits.
    BetweenWords,
    /// At the last column.
    AtColumn,
}

/// How a text was wrapped.
#[derive(Clone, Copy, Debug)]
pub struct Wrapping {
    kind: BreakKind,
    width: usize,
}

impl Wrapping {
    /// Returns the wrapping for which the parser finds the most measurements in the rejoined `head`, or `None` if none
    /// gives more than `head` itself.
    pub fn from_head(head: &[u8]) -> Option<Wrapping> {
        let mut lengths: Vec<usize> = head.lines().map(<[u8]>::len).collect();
        lengths.sort_compactly();
        let mut widths = vec![*lengths.last()?, lengths[lengths.len() * USUAL_WIDTH_PERCENTILE / 100]];
        widths.dedup();
        let mut best_wrapping = None;
        let mut best_count = None;
        for width in widths {
            for kind in [BreakKind::BetweenWords, BreakKind::AtColumn] {
                let wrapping = Wrapping { kind, width };
                let Some(text) = wrapping.rejoin_text(head) else { continue };
                let count = count_measurements(&text);
                if count > *best_count.get_or_insert_with(|| count_measurements(head)) {
                    best_wrapping = Some(wrapping);
                    best_count = Some(count);
                }
            }
        }
        best_wrapping
    }

    /// Returns `text` with its lines rejoined, or `None` if no line continues another or the width is not in
    /// `PLAUSIBLE_WIDTHS`.
    fn rejoin_text(self, text: &[u8]) -> Option<Vec<u8>> {
        if !PLAUSIBLE_WIDTHS.contains(&self.width) {
            return None;
        }
        let mut joiner = LineJoiner::new(self);
        let mut joined_text = Vec::with_capacity(text.len());
        let mut has_continuation = false;
        for line in text.lines() {
            match joiner.add_line(line) {
                Some(complete_line) => {
                    joined_text.extend_from_slice(complete_line);
                    joined_text.push(b'\n');
                }
                None => has_continuation = true,
            }
        }
        joined_text.extend_from_slice(joiner.get_last_line());
        has_continuation.then_some(joined_text)
    }
}

/// Rejoins the lines of one text.
pub struct LineJoiner {
    wrapping: Wrapping,
    /// The line that the next one can continue.
    open_line: Vec<u8>,
    /// The length of the last part of `open_line`.
    last_part_length: usize,
    /// How many brackets of `open_line` are not closed. The sections of a JDK 8 record have timestamps too.
    open_bracket_count: usize,
    complete_line: Vec<u8>,
}

impl LineJoiner {
    pub fn new(wrapping: Wrapping) -> LineJoiner {
        LineJoiner {
            wrapping,
            open_line: Vec::new(),
            last_part_length: 0,
            open_bracket_count: 0,
            complete_line: Vec::new(),
        }
    }

    /// Adds the next `line`, which has no terminator. Returns the previous line, unless `line` continues it.
    pub fn add_line(&mut self, line: &[u8]) -> Option<&[u8]> {
        let is_continuation = self.is_continuation(line);
        if !is_continuation {
            std::mem::swap(&mut self.open_line, &mut self.complete_line);
            self.open_line.clear();
            self.open_bracket_count = 0;
        } else if self.is_space_lost() {
            self.open_line.push(b' ');
        }
        self.open_line.extend_from_slice(line);
        self.last_part_length = line.len();
        let count_byte = |byte: u8| find_all(line, [byte]).count();
        self.open_bracket_count =
            (self.open_bracket_count + count_byte(b'[')).saturating_sub(count_byte(b']'));
        (!is_continuation).then_some(&self.complete_line)
    }

    /// Returns the line that [`Self::add_line`] has not returned yet.
    pub fn get_last_line(&self) -> &[u8] {
        &self.open_line
    }

    /// Whether `line` continues `open_line`: that is incomplete, its last part had no room for the start of `line`, and
    /// either it has an open bracket or `line` cannot be the start of a line.
    fn is_continuation(&self, line: &[u8]) -> bool {
        let Wrapping { kind, width } = self.wrapping;
        let is_full = match kind {
            BreakKind::BetweenWords => {
                let indentation = line.len() - line.trim_ascii_start().len();
                let word_end =
                    line[indentation..].find_byte(b' ').map_or(line.len(), |length| indentation + length);
                // `fold -s` counts the space after a word as a part of it.
                self.last_part_length + " ".len() + word_end >= width
            }
            // A trailing space can have been trimmed.
            BreakKind::AtColumn => (width - 1..=width).contains(&self.last_part_length),
        };
        let can_begin_line =
            begins_record(line, &self.open_line) || kind == BreakKind::BetweenWords && line.starts_with(b" ");
        is_full
            && !line.is_empty()
            && (1..DEFAULT_MAX_LINE_BYTES).contains(&self.open_line.len())
            && (self.open_bracket_count > 0 || !can_begin_line)
            && !is_complete(&self.open_line)
    }

    /// Whether the break after `open_line` has replaced a space.
    fn is_space_lost(&self) -> bool {
        match self.wrapping.kind {
            BreakKind::BetweenWords => !self.open_line.ends_with(b" "),
            BreakKind::AtColumn => self.last_part_length < self.wrapping.width,
        }
    }
}

/// Whether `line` begins with a timestamp or GC id, as the first part of `previous_line` does.
fn begins_record(line: &[u8], previous_line: &[u8]) -> bool {
    let starts_with_uptime = |text: &[u8]| {
        let digit_count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        digit_count > 0 && matches!(text[digit_count..], [b'.' | b',', _, _, _, b':', ..])
    };
    // In a log with dates, an uptime is the second timestamp of a line, or that of a section in a JDK 8 record.
    let has_dates = starts_with_date_time(previous_line.trim_prefix(b"["));
    let is_uptime = matches!(line, [b'[', b'0'..=b'9', ..]) || starts_with_uptime(line);
    starts_with_date_time(line.trim_prefix(b"["))
        || is_uptime && !has_dates
        || line.starts_with(b"GC(") && previous_line.starts_with(b"GC(")
}

/// Whether `line` ends with the duration that is the last word of a unified pause or safepoint.
fn is_complete(line: &[u8]) -> bool {
    let is_safepoint_total = || {
        let mut words = line.rsplit(|&byte| byte == b' ');
        words.next() == Some(b"ns") && words.nth(1) == Some(b"Total:")
    };
    matches!(line, [.., b'0'..=b'9', b'm', b's']) || is_safepoint_total()
}
