//! Restores the order of rotated files that were concatenated, as by `cat gc.log*`.
//!
//! 1. `sampling` reads a few lines, and ends the work unless the time goes back somewhere other than at a JVM's start.
//! 2. `pieces` reads the whole text, and cuts it wherever a file can have begun.
//! 3. `runs` joins the pieces that continue each other into runs.
//! 4. `verification` keeps the original order if the parser finds that more consistent.
//!
//! The text is changed only if that puts a run's pieces, or runs that do not overlap, in order. Runs that follow each
//! other, and JVMs that write to one stream at the same time, are left as they are.

mod pieces;
mod runs;
mod sampling;
mod verification;

use std::io::BufReader;

use self::pieces::cut_into_pieces;
use self::runs::order_pieces;
use self::sampling::find_regressing_clock;
use self::verification::is_reordering_better;
use super::spool::StoredText;
use super::{BUFFER_BYTES, Error};
use crate::event::{FileHeadInfo, MILLISECOND, Nanos, Time};
use crate::parser::parse_file_head;

/// How far the time can go back within a file, because threads race to write their lines.
const MAX_TIME_REGRESSION: Nanos = 20 * MILLISECOND;
/// How much of a file is parsed in order to find a JVM's header.
const HEADER_BYTES: usize = 4 << 10;

/// The clock by which the lines of a text are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Clock {
    /// It is preferred, because it cannot be set.
    Uptime,
    Wall,
}

impl Clock {
    fn select_value(self, time: Time) -> Option<Nanos> {
        match self {
            Clock::Uptime => time.get_uptime(),
            Clock::Wall => time.get_wall_time(),
        }
    }
}

/// Returns `text` with its files in the order in which they were written, and a newline after an unterminated last
/// line. Returns `None` if it has that order, is a circular log, or cannot be cut into pieces.
pub fn restore_file_order(text: &StoredText) -> Result<Option<StoredText>, Error> {
    let Some(clock) = find_regressing_clock(text)? else { return Ok(None) };
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, text.clone().into_reader());
    let Some(mut pieces) = cut_into_pieces(&mut reader, clock)? else { return Ok(None) };
    for piece in pieces.iter_mut().filter(|piece| piece.begins_segment) {
        piece.starts_jvm = parse_head(text, piece.range.start)?.starts_jvm;
    }
    let Some(mut order) = order_pieces(&pieces) else { return Ok(None) };
    // An unterminated last line would be joined with the first line of the next piece.
    let terminator = text.read_range(text.len() - 1, 1)?;
    let newline = text.read_range(0, HEADER_BYTES)?.iter().position(|&byte| byte == b'\n');
    if terminator != b"\n"
        && let Some(newline_offset) = newline.map(|index| index as u64)
        && let Some(index) = order.iter().position(|range| range.end == text.len())
    {
        order.insert(index + 1, newline_offset..newline_offset + 1);
    }
    let reordered_text = text.select_ranges(order);
    Ok(is_reordering_better(text, &reordered_text)?.then_some(reordered_text))
}

/// Parses the lines at `offset` as the head of a file.
fn parse_head(text: &StoredText, offset: u64) -> Result<FileHeadInfo, Error> {
    Ok(parse_file_head(&text.read_range(offset, HEADER_BYTES)?))
}
