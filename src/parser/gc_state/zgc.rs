//! The rules for ZGC. Every pause belongs to a cycle.
//!
//! Only a cycle's end line is certain to name its cause, so an explicit request is counted at that line.

use super::request::{attribute_pause, open_request};
use super::{GcState, build_heap_event};
use crate::event::{Collector, Event, Generation, Heap, HeapSpace, Pause, Phase, Sink, Time};
use crate::framing::byte_search::find_all;
use crate::parser::digits::parse_integer_suffix;
use crate::parser::duration::{SECONDS_3_DECIMALS, ends_with_duration};
use crate::parser::parsed_pause::ParsedPause;
use crate::parser::size::{SizeChange, parse_size};
use crate::parser::title::split_note;
use crate::state::schema::gc_state::ZgcRecord;

/// The part of the heap that a ZGC cycle collects.
#[derive(Clone, Copy, PartialEq)]
pub enum ZgcCycleScope {
    /// `Minor Collection`.
    YoungGeneration,
    /// `Major Collection`, or `Garbage Collection` without generations.
    WholeHeap,
}

/// The progress through the tables of heap statistics that follow a cycle.
#[derive(Clone, Debug, Default)]
pub struct ZgcState {
    /// The heap's occupancy at the end of relocation, from its `Used:` row until its `Reclaimed:` row.
    used_bytes: Option<u64>,
    /// Whether the next `Used:` row describes the whole heap, as opposed to one generation.
    is_in_heap_table: bool,
}

impl ZgcState {
    pub fn to_record(&self) -> ZgcRecord {
        ZgcRecord { used_bytes: self.used_bytes, is_in_heap_table: self.is_in_heap_table }
    }

    pub fn from_record(record: ZgcRecord) -> ZgcState {
        ZgcState { used_bytes: record.used_bytes, is_in_heap_table: record.is_in_heap_table }
    }
}

impl GcState {
    /// Parses the start or end line of a cycle. `text` follows the word `Collection`.
    ///
    /// A start line has only a cause, such as `(Warmup)`. An end line also has heap sizes or `Aborted`.
    ///
    /// A start line opens the cycle. An end line removes it, emits its explicit request, the cycle and its heap sizes,
    /// and tests for an exhausted heap. A malformed end line emits `UnrecognizedLine`. Either line infers ZGC.
    #[inline]
    pub fn parse_zgc_cycle_line(
        &mut self,
        gc_id: u32,
        scope: ZgcCycleScope,
        text: &[u8],
        time: Time,
        sink: &mut impl Sink,
    ) {
        let gc_id = Some(gc_id);
        let Some((cause, rest)) = split_note(text.trim_ascii_start()) else { return };
        self.infer_collector(Collector::Zgc, sink);
        let rest = rest.trim_prefix(b" ");
        if rest.is_empty() {
            self.ensure_cycle_is_open(gc_id, time, sink).cause.set_text(cause);
            return;
        }
        let sizes = SizeChange::find_first(rest);
        if sizes.is_none() && !rest.starts_with(b"Aborted") {
            return sink.handle_event(Event::UnrecognizedLine);
        }
        // Only generational ZGC logs the duration.
        let logged_duration = SECONDS_3_DECIMALS.parse_suffix(text, b"s").map(|(duration, _)| duration);
        if logged_duration.is_none() && ends_with_duration(text, b"s") {
            self.cycles.retain(|cycle| cycle.gc_id != gc_id);
            return sink.handle_event(Event::UnrecognizedLine);
        }
        let index = self.find_or_append_cycle(gc_id, time.saturating_sub(logged_duration.unwrap_or(0)));
        let cycle = &mut self.cycles[index];
        cycle.cause.set_text(cause);
        if let Some(mut request) = open_request(cause, cycle.start, sink) {
            if let Some(duration) = cycle.pause_duration {
                let all_pauses = Pause { gc_id, ..ParsedPause::without_title(time, duration).pause };
                attribute_pause(&mut request, &all_pauses, sink);
            }
            cycle.request = Some(request);
        }
        cycle.emit_end(time, logged_duration, sink);
        self.remove_cycle(index);
        let Some(sizes) = sizes else { return };
        let is_live_set = scope == ZgcCycleScope::WholeHeap;
        sink.handle_event(Event::Heap(Heap {
            committed: None,
            is_live_set,
            ..build_heap_event(time, sizes)
        }));
        self.evidence.emit_spaces(sink);
        match scope {
            ZgcCycleScope::YoungGeneration => self.exhaustion.record_partial_collection(),
            ZgcCycleScope::WholeHeap => {
                self.exhaustion.record_zgc_cycle(time, parse_last_percentage(text).unwrap_or(0), sink)
            }
        }
    }

    /// Emits a pause, and adds it to its cycle, which it opens if necessary.
    pub(super) fn record_zgc_pause(&mut self, record: &ParsedPause<'_>, sink: &mut impl Sink) {
        let pause = &record.pause;
        self.ensure_zgc_cycle_is_open(pause.gc_id, pause.end.saturating_sub(pause.duration), sink);
        self.record_cycle_pause(record, sink);
    }

    /// Emits a concurrent phase, and adds it to the cycle `gc_id`, which it opens if necessary.
    pub fn record_zgc_phase(&mut self, gc_id: Option<u32>, phase: Phase<'_>, sink: &mut impl Sink) {
        self.ensure_zgc_cycle_is_open(gc_id, phase.end.saturating_sub(phase.duration), sink);
        self.record_cycle_phase(gc_id, phase, sink);
    }

    /// Opens the cycle `gc_id` at `start`, unless it is open or `gc_id` is `None`.
    fn ensure_zgc_cycle_is_open(&mut self, gc_id: Option<u32>, start: Time, sink: &mut impl Sink) {
        if gc_id.is_some() {
            self.ensure_cycle_is_open(gc_id, start, sink);
        }
    }

    /// Parses a `row` of the heap statistics of a cycle of `scope`, without its indentation.
    ///
    /// `Capacity:` emits the committed size, `Promoted:` the promoted bytes, and `Live:` the marked bytes of a
    /// whole-heap cycle. The whole heap's `Used:` is stored until `Reclaimed:`, which emits the allocated bytes and
    /// updates `exhaustion`. The application allocates during a cycle, so allocation can be derived only from the
    /// reclaimed bytes here. Any other `Used:` is stored as the sizes of `generation`.
    pub fn parse_zgc_table_row(
        &mut self,
        scope: ZgcCycleScope,
        generation: Option<Generation>,
        row: &[u8],
        sink: &mut impl Sink,
    ) {
        if let Some(columns) = row.strip_prefix(b"Capacity:") {
            self.zgc.is_in_heap_table = true;
            if let Some(bytes) = parse_relocate_end_column(columns) {
                sink.handle_event(Event::HeapCommitted(bytes));
            }
        } else if let Some(columns) = row.strip_prefix(b"Used:") {
            if std::mem::take(&mut self.zgc.is_in_heap_table) {
                self.zgc.used_bytes = parse_relocate_end_column(columns);
            } else if let Some(generation) = generation {
                self.record_zgc_generation(generation, columns);
            }
        } else if let Some(columns) = row.strip_prefix(b"Reclaimed:") {
            if let Some(used_bytes) = self.zgc.used_bytes.take()
                && let Some(reclaimed_bytes) = parse_relocate_end_column(columns)
            {
                self.exhaustion.record_zgc_reclaimed(reclaimed_bytes);
                self.allocation.record_collection(
                    used_bytes.saturating_add(reclaimed_bytes),
                    used_bytes,
                    sink,
                );
            }
        } else if let Some(bytes) = row.strip_prefix(b"Promoted:").and_then(parse_relocate_end_column) {
            sink.handle_event(Event::Promoted(bytes));
        } else if scope == ZgcCycleScope::WholeHeap
            // Both generations begin marking together. Later columns omit what has been promoted since.
            && let Some(bytes) = row.strip_prefix(b"Live:").and_then(parse_mark_end_column)
        {
            sink.handle_event(Event::MarkedLive(generation, bytes));
        }
    }

    /// Stores the usage of `generation` at "Mark Start" and "Relocate End" from the `columns` of its `Used:` row.
    fn record_zgc_generation(&mut self, generation: Generation, columns: &[u8]) {
        let space = match generation {
            Generation::Young => HeapSpace::Young,
            Generation::Old => HeapSpace::Old,
        };
        if let Some((before, _)) = parse_size(columns.trim_ascii_start())
            && let Some(after) = parse_relocate_end_column(columns)
        {
            self.evidence.record_space(space, SizeChange { before, after, capacity: None });
        }
    }
}

/// Parses the second column, "Mark End".
fn parse_mark_end_column(columns: &[u8]) -> Option<u64> {
    parse_column_after(columns, 0)
}

/// Parses the fourth column, "Relocate End".
fn parse_relocate_end_column(columns: &[u8]) -> Option<u64> {
    parse_column_after(columns, 2)
}

/// Parses the size that follows the cell `previous_index` of `-   -   2M (1%)   15M (8%)`. Each cell ends with `-` or
/// `)`.
fn parse_column_after(columns: &[u8], previous_index: usize) -> Option<u64> {
    let previous_cell_end = find_all(columns, *b"-)").nth(previous_index)?;
    parse_size(columns[previous_cell_end + 1..].trim_ascii_start()).map(|(bytes, _)| bytes)
}

/// Parses the last percentage in `text`: 4 for `20M(10%)->8M(4%) 0.015s`.
fn parse_last_percentage(text: &[u8]) -> Option<u64> {
    let index = text.iter().rposition(|&byte| byte == b'%')?;
    parse_integer_suffix(&text[..index]).map(|(percent, _)| percent)
}
