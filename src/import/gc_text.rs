//! What the importers need to know about the text of GC logs: how to recognize it, and in which order it is written.

use crate::event::{Event, LogPosition};
use crate::framing::byte_search::{find_all, find_any, find_text_after, limit_length};
use crate::parser::{Parser, PositionParser};

/// Text that GC logs have, and other logs rarely do.
const GC_MARKERS: [&str; 14] = [
    "GC(",
    "[GC",
    "][gc",
    "[Full GC",
    "[CMS-concurrent",
    "Safepoint \"",
    "][safepoint",
    "Total time for which",
    "Server VM (",
    "CommandLine flags:",
    "<verbosegc",
    "<gc-",
    "<exclusive-",
    "[Incremental GC",
];

/// Text of the lines without a timestamp that JDK 8 writes before the timestamped line that they belong to.
const LEADING_LINE_MARKERS: [&str; 4] =
    ["GC log file created", "OpenJDK ", "Java HotSpot(TM)", "{Heap before"];

/// Text of the lines that can share a timestamp, in the order in which HotSpot writes them.
const MARKERS_BY_RANK: [&[&str]; 11] = [
    &["Server VM (", "] Using "],
    &["Memory: ", "Version: "],
    &["CommandLine flags:"],
    &["{Heap before"],
    &["[gc,start", "[GC pause", "[GC (", "[Full GC"],
    &["Desired survivor"],
    &["[Parallel Time"],
    &["regions: ", "[Eden:"],
    &[" Pause "],
    &["[Times:", "User="],
    &["Safepoint \"", "Total time for which"],
];

/// The timestamps and the GC id of a line are within this many bytes of its start.
const MAX_POSITION_BYTES: usize = 512;

/// Whether `text` contains one of `markers`, each of which begins with one of `first_bytes`. For one line, building a
/// substring searcher for each marker would cost many times as much.
#[inline]
fn contains_any<const N: usize>(text: &[u8], first_bytes: [u8; N], markers: &[&str]) -> bool {
    find_all(text, first_bytes).any(|index| {
        let rest = &text[index..];
        // Comparing two bytes first saves nearly all calls of `memcmp`.
        let mut markers = markers.iter().map(|marker| marker.as_bytes());
        markers.any(|marker| rest.first_chunk::<2>() == marker.first_chunk() && rest.starts_with(marker))
    })
}

/// Whether `text`, which can have several lines, looks like a part of a GC log.
pub fn is_gc_text(text: &[u8]) -> bool {
    contains_any(text, *b"G[]STC<", &GC_MARKERS)
}

/// Whether `line` belongs to the next timestamped line, and not to the previous one.
pub fn is_leading_line(line: &[u8]) -> bool {
    contains_any(line, *b"GOJ{", &LEADING_LINE_MARKERS)
}

/// Whether the short `text` contains `marker`.
pub fn contains_marker(text: &[u8], marker: &str) -> bool {
    find_text_after(text, marker.as_bytes()).is_some()
}

/// Returns the index of the first entry of `MARKERS_BY_RANK` that `line` matches, which rises among the lines of one
/// header or pause.
pub fn get_line_rank(line: &[u8]) -> Option<usize> {
    MARKERS_BY_RANK.iter().position(|markers| markers.iter().any(|marker| contains_marker(line, marker)))
}

/// Parses the position of the first line of `text`.
pub fn parse_position(text: &[u8], parser: &mut PositionParser) -> LogPosition {
    match find_any(text, 0, *b"\n") {
        Some(line_end) => parser.parse_line(&text[..=line_end]),
        // A Docker entry is decoded only as a whole.
        None if text.starts_with(b"{") => parser.parse_line(&[text, b"\n"].concat()),
        None => parser.parse_line(&[limit_length(text, MAX_POSITION_BYTES), b"\n"].concat()),
    }
}

/// Counts the pause, phase, cycle, safepoint, heap and CPU events that the parser finds in `text`. Callers choose the
/// interpretation of a file that gives the most.
pub fn count_measurements(text: &[u8]) -> usize {
    let mut count = 0;
    let mut sink: &mut dyn FnMut(Event<'_>) = &mut |event| {
        count += usize::from(matches!(
            event,
            Event::Pause(_)
                | Event::Phase(_)
                | Event::Cycle(_)
                | Event::Safepoint(_)
                | Event::Heap(_)
                | Event::Cpu(_)
        ));
    };
    let mut parser = Parser::default();
    parser.parse_chunk(text, &mut sink);
    parser.finish_log(&mut sink);
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_marker_is_found_by_its_first_byte() {
        assert_eq!(GC_MARKERS.iter().find(|marker| !is_gc_text(marker.as_bytes())), None);
        assert_eq!(LEADING_LINE_MARKERS.iter().find(|marker| !is_leading_line(marker.as_bytes())), None);
    }
}
