//! Compares two orders of one text by parsing both.
//!
//! The lines of JVMs that share a stream go back and forth in time, as those of concatenated files do. Reordering them
//! gives one JVM's lines to another, which the parser sees as additional JVMs or as gaps in the GC ids.

use std::cmp::Ordering;

use crate::event::Event;
use crate::import::spool::StoredText;
use crate::import::{BUFFER_BYTES, Error};
use crate::parser::Parser;

/// JVMs that alternate at least this often write to one stream at the same time.
const MIN_CONCURRENT_SWITCH_COUNT: usize = 4;

/// How often the parser finds that a line does not continue the previous one.
#[derive(Default)]
struct DiscontinuityCounts {
    /// The JVMs after the first one, and the gaps in the GC ids.
    break_count: usize,
    /// The returns to an earlier JVM.
    switch_count: usize,
}

/// Whether `reordered_text` has fewer breaks than `original_text`, or as many if that has no concurrent JVMs.
pub fn is_reordering_better(original_text: &StoredText, reordered_text: &StoredText) -> Result<bool, Error> {
    let original = count_discontinuities(original_text)?;
    let reordered = count_discontinuities(reordered_text)?;
    Ok(match reordered.break_count.cmp(&original.break_count) {
        Ordering::Less => true,
        Ordering::Equal => original.switch_count < MIN_CONCURRENT_SWITCH_COUNT,
        Ordering::Greater => false,
    })
}

fn count_discontinuities(text: &StoredText) -> Result<DiscontinuityCounts, Error> {
    let mut counts = DiscontinuityCounts::default();
    // The `dyn` type shares the compiled copy of the parser that other callers use.
    let mut sink: &mut dyn FnMut(Event<'_>) = &mut |event| match event {
        Event::JvmAdded { .. } | Event::MissedCollections(_) => counts.break_count += 1,
        Event::JvmSwitch(_) => counts.switch_count += 1,
        _ => {}
    };
    let mut parser = Parser::default();
    for offset in (0..text.len()).step_by(BUFFER_BYTES) {
        parser.parse_chunk(&text.read_range(offset, BUFFER_BYTES)?, &mut sink);
    }
    parser.finish_log(&mut sink);
    Ok(counts)
}
