//! Parses the messages of `gc+phases` that say what a pause is spent on. They precede the pause's end line.
//!
//! These are most lines of a detailed log, so each function dispatches on a message's first bytes and never searches.
//! Only steps that do not contain each other are added. Steps that are not listed count as [`Subphase::Other`].

use crate::event::Subphase;
use crate::parser::duration::{MILLISECONDS, parse_rounded_milliseconds};
use crate::parser::gc_state::PendingEvidence;
use crate::parser::young_collection::parse_g1_worker_row;

/// Parses an indented row of G1's table for a young pause, such as `  Evacuate Collection Set: 21.58ms`.
///
/// At info level, all of the evacuation counts as copying. The rows at debug level follow it, and divide it up.
#[inline]
pub fn parse_g1_table_row(message: &[u8], evidence: &mut PendingEvidence) {
    let (subphase, value) = match message.get(2) {
        Some(b'E') if let Some(value) = message.strip_prefix(b"  Evacuate Collection Set: ") => {
            (Subphase::Copy, value)
        }
        Some(b'E') if let Some(value) = message.strip_prefix(b"  Evacuate Optional Collection Set: ") => {
            (Subphase::Copy, value)
        }
        Some(b'M') if let Some(value) = message.strip_prefix(b"  Merge Heap Roots: ") => {
            (Subphase::RememberedSet, value)
        }
        Some(b'M') if let Some(value) = message.strip_prefix(b"  Merge Optional Heap Roots: ") => {
            (Subphase::RememberedSet, value)
        }
        Some(b' ') if let Some(row) = message.strip_prefix(b"    ") => {
            return parse_g1_debug_row(row, evidence);
        }
        _ => return,
    };
    if let Some((duration, b"ms")) = parse_rounded_milliseconds(value) {
        evidence.add_subphase(subphase, duration);
    }
}

/// Adds the subphase of a `row` of G1's table at debug level, without its indentation, to `evidence`. The workers' copy
/// time replaces that of the info level.
#[inline(never)]
fn parse_g1_debug_row(row: &[u8], evidence: &mut PendingEvidence) {
    match parse_g1_worker_row(row) {
        Some((Subphase::Copy, duration)) => evidence.replace_subphase(Subphase::Copy, duration),
        Some((subphase, duration)) => evidence.add_subphase(subphase, duration),
        None if row.first() == Some(&b'R') => parse_step(row, evidence),
        None => {}
    }
}

/// Parses the end line of a step of a Full GC, a Remark pause or Parallel's young pause, such as
/// `Phase 4: Compact heap 17.046ms`. Ignores any other `message`.
#[inline(never)]
pub fn parse_step(message: &[u8], evidence: &mut PendingEvidence) {
    if !message.ends_with(b"ms") {
        return;
    }
    // Only a Full GC of Serial, CMS or G1 numbers its steps.
    let name = match message.strip_prefix(b"Phase ") {
        Some([_, b':', b' ', name @ ..]) => name,
        _ => message,
    };
    let Some(subphase) = classify_step(name) else { return };
    let Some((duration, [.., b' '])) = MILLISECONDS.parse_suffix(message, b"ms") else { return };
    match subphase {
        // Both the reference processor and its caller log this step.
        Subphase::References => evidence.replace_subphase(subphase, duration),
        _ => evidence.add_subphase(subphase, duration),
    }
}

/// Returns the subphase of the step whose name begins `text`, or `None` if that step is not counted.
fn classify_step(text: &[u8]) -> Option<Subphase> {
    let has_name = |name: &[u8]| text.starts_with(name);
    // Parallel's steps at debug level repeat the first words of the steps that enclose them.
    let is_name = |name: &[u8]| matches!(text.strip_prefix(name), Some([b' ', b'0'..=b'9', ..]));
    Some(match text.first()? {
        b'A' if is_name(b"Adjust pointers") || is_name(b"Adjust Pointers") || is_name(b"Adjust Roots") => {
            Subphase::Copy
        }
        b'C' if has_name(b"Class Unloading") => Subphase::ClassUnloading,
        b'C' if has_name(b"Compact heap") || is_name(b"Compaction Phase") || has_name(b"Compute new ") => {
            Subphase::Copy
        }
        b'F' if is_name(b"Forward") => Subphase::Copy,
        b'F' if is_name(b"Finalize Marking") => Subphase::Other,
        b'M' if has_name(b"Move objects") => Subphase::Copy,
        b'P' if has_name(b"Prepare for compaction") || has_name(b"Prepare compaction") => Subphase::Copy,
        b'R' if has_name(b"Reference Processing") => Subphase::References,
        b'R' if has_name(b"Rescan (") => Subphase::Roots,
        b'S' if is_name(b"Scavenge") => Subphase::Copy,
        b'S' if has_name(b"Scrub S") => Subphase::ClassUnloading,
        _ => return None,
    })
}
