//! Parses the lines that follow the record of a G1 pause on JDK 7 and 8: its table of subphases, and its sizes.
//!
//! The sizes are the table's last row, so the subphases are emitted there.

use super::{LegacyParser, is_record_start};
use crate::event::{Event, GcKind, HeapSpace, MetaspaceUsage, Sink, Subphase};
use crate::framing::byte_search::find_text_after;
use crate::parser::duration::parse_rounded_milliseconds;
use crate::parser::gc_state::{GcState, PendingEvidence};
use crate::parser::size::SizeChange;
use crate::parser::young_collection::parse_g1_worker_row;

impl LegacyParser {
    /// Stores the subphase of a table `row` such as `Ref Proc: 0.3 ms]` in `evidence`, if a young pause precedes it.
    /// Returns whether it is such a row.
    #[inline]
    pub(super) fn parse_g1_table_row(&self, row: &[u8], evidence: &mut PendingEvidence) -> bool {
        if self.g1_table_pause_duration.is_none() {
            return false;
        }
        if let Some((subphase, duration)) = parse_g1_worker_row(row) {
            evidence.add_subphase(subphase, duration);
            return true;
        }
        // Early updates of JDK 7 log the workers' rows in another form. This row alone would be misleading.
        if let Some(value) = row.strip_prefix(b"Ref Proc: ").or_else(|| row.strip_prefix(b"Ref Enq: "))
            && evidence.has_subphases()
            && let Some((duration, _)) = parse_rounded_milliseconds(value)
        {
            evidence.add_subphase(Subphase::References, duration);
            return true;
        }
        false
    }

    /// Emits the subphases, heap sizes, spaces, promotion and metaspace of the latest pause. `text` follows `[Eden: `:
    ///
    /// `12.0M(12.0M)->0.0B(10.0M) Survivors: 0.0B->2048.0K Heap: 12.0M(96.0M)->2667.0K(96.0M)]`
    ///
    /// The heap sizes need `pause_without_sizes`, which this clears. Only a young pause emits promoted bytes.
    #[inline(never)]
    pub(super) fn parse_g1_sizes(&mut self, text: &[u8], gc: &mut GcState, sink: &mut impl Sink) {
        if let Some(duration) = self.g1_table_pause_duration.take() {
            gc.evidence.emit_subphases(duration, sink);
        }
        let Some(heap_text) = find_text_after(text, b"Heap: ") else { return };
        let pause = self.pause_without_sizes.take();
        if let Some(heap) = SizeChange::parse_prefix(heap_text) {
            // The record of a Full GC has its own heap sizes.
            if let Some((end, kind)) = pause {
                gc.record_pause_heap(end, kind, heap, sink);
            }
            if let Some(old) = emit_spaces(text, heap, sink)
                && matches!(pause, Some((_, GcKind::Young)))
            {
                sink.handle_event(Event::Promoted(old.after.saturating_sub(old.before)));
            }
        }
        let Some(section) = find_text_after(heap_text, b"[") else { return };
        if let Some(sizes) = section.strip_prefix(b"Metaspace: ").and_then(SizeChange::parse_prefix) {
            sink.handle_event(Event::Metaspace(sizes.to_metaspace_usage()));
        } else if let Some(sizes) = section.strip_prefix(b"Perm: ").and_then(SizeChange::parse_prefix) {
            sink.handle_event(Event::Metaspace(MetaspaceUsage {
                committed: sizes.capacity,
                ..sizes.to_metaspace_usage()
            }));
        }
    }
}

/// Emits the spaces in the `text` after `[Eden: `. Returns the old generation's sizes, which are the rest of `heap`.
fn emit_spaces(text: &[u8], heap: SizeChange, sink: &mut impl Sink) -> Option<SizeChange> {
    let eden = SizeChange::parse_prefix(text)?;
    let survivors = SizeChange::parse_prefix(find_text_after(text, b"Survivors: ")?)?;
    // Eden's target size excludes the survivor regions that are in use.
    let young = eden.saturating_add(SizeChange { capacity: Some(survivors.after), ..survivors });
    let old = SizeChange { capacity: None, ..heap.saturating_sub(young) };
    sink.handle_event(Event::HeapSpace(young.to_space_usage(HeapSpace::Young)));
    sink.handle_event(Event::HeapSpace(survivors.to_space_usage(HeapSpace::Survivor)));
    sink.handle_event(Event::HeapSpace(old.to_space_usage(HeapSpace::Old)));
    Some(old)
}

/// If `line` is like `   [Clear CT: 0.1 ms]`, returns the text after its `[`. Most lines of a G1 log are.
#[inline(always)] // Saves 1% of the instructions on the jdk8-g1-detailed benchmark.
pub fn strip_table_indentation(line: &[u8]) -> Option<&[u8]> {
    let indented = line.strip_prefix(b"   ")?;
    let after_bracket = match indented.first()? {
        b'[' => indented.get(1..),
        _ if let Some(text) = indented.strip_prefix(b"   [") => Some(text),
        _ => indented.strip_prefix(b"      ["),
    };
    // If the log was pasted as a code block, records and their continuation lines are indented too.
    let text = after_bracket?;
    let ends_like_row = matches!(text, [.., b'0'..=b'9', b']'] | [.., b'm', b's', b']']);
    (ends_like_row && !(may_be_record(text) && is_record_start(text))).then_some(text)
}

/// Whether the `text` after a `[` has the first bytes of a record. This test rules out nearly every row of the table.
#[inline]
fn may_be_record(text: &[u8]) -> bool {
    // The patterns are `GC`, but not `GC Worker`, and `Full`, `CMS`, `Concurrent` and `Pause`.
    match text {
        [b'G', b'C', b' ', b'W', ..] => false,
        [b'G' | b'F', b'C' | b'u', ..]
        | [b'C', b'M', ..]
        | [b'C', b'o', b'n', ..]
        | [b'P', b'a', b'u', ..] => true,
        _ => false,
    }
}
