//! The rules for Shenandoah. A `Trigger` line names the cause of the next collection.
//!
//! Up to JDK 27, no line marks the end of a cycle. It ends with its last known pause or phase, or when the next one
//! begins. Later releases log `Concurrent GC` around each cycle, and its pauses and phases only with `gc+phases`.

use super::request::{Trigger, open_request};
use super::{GcState, OpenCycle, build_heap_event};
use crate::event::{Collector, Event, Failure, GcKind, Generation, Heap, Nanos, Phase, Sink, Time};
use crate::framing::byte_search::find_text_after;
use crate::parser::digits::parse_integer;
use crate::parser::duration::MAX_DURATION;
use crate::parser::inline_bytes::InlineBytes;
use crate::parser::parsed_pause::ParsedPause;
use crate::parser::size::SizeChange;
use crate::parser::title::{Title, split_note};
use crate::state::schema::gc_state::ShenandoahRecord;

#[derive(Clone, Debug, Default)]
pub struct ShenandoahState {
    /// Whether the current degenerated pause has become a Full GC. Its end line still says "Degenerated".
    is_upgraded_to_full: bool,
    /// Whether cycles end with "Concurrent reset after collect", as on JDK 25.
    has_final_reset: bool,
    /// Whether cycles end with a `Concurrent GC` line, as they do after JDK 27.
    has_cycle_lines: bool,
    /// The GC id of the cycle that ended last. A later line with this id does not reopen the cycle.
    last_ended_gc_id: Option<u32>,
}

impl ShenandoahState {
    pub fn to_record(&self) -> ShenandoahRecord {
        ShenandoahRecord {
            is_upgraded_to_full: self.is_upgraded_to_full,
            has_final_reset: self.has_final_reset,
            has_cycle_lines: self.has_cycle_lines,
            last_ended_gc_id: self.last_ended_gc_id,
        }
    }

    pub fn from_record(record: ShenandoahRecord) -> ShenandoahState {
        ShenandoahState {
            is_upgraded_to_full: record.is_upgraded_to_full,
            has_final_reset: record.has_final_reset,
            has_cycle_lines: record.has_cycle_lines,
            last_ended_gc_id: record.last_ended_gc_id,
        }
    }
}

impl GcState {
    /// Whether the collector is Shenandoah or unknown.
    #[inline]
    pub fn may_be_shenandoah(&self) -> bool {
        matches!(self.collector, None | Some(Collector::Shenandoah))
    }

    /// Parses the `text` after the word `Trigger`, and makes its cause pending for the next collection.
    /// Also ends the open cycles, and opens a request if the cause is an explicit GC.
    ///
    /// Examples are `: Explicit GC request (System.gc())` and ` (Young): Free (2M) is below minimum threshold`.
    ///
    /// Does nothing if `text` has another syntax, or the collector is known to be another one.
    pub fn parse_shenandoah_trigger(&mut self, text: &[u8], time: Time, sink: &mut impl Sink) {
        let after_generation = split_note(text.trim_ascii_start()).map_or(text, |(_, rest)| rest);
        let Some(reason) = after_generation.strip_prefix(b": ") else { return };
        if !self.may_be_shenandoah() {
            return;
        }
        // The word is `request` or `Request`, depending on the JDK.
        let cause = match find_text_after(reason, b"equest ").and_then(split_note) {
            Some((cause, _)) => cause,
            None => Title::parse(reason.trim_prefix(b"Handle ")).name,
        };
        self.end_shenandoah_cycles(sink);
        let request = open_request(cause, time, sink);
        self.replace_trigger(Trigger { cause: InlineBytes::new(cause), time, request }, sink);
    }

    /// Records that the current degenerated pause has become a Full GC, if `message` says so.
    pub fn parse_shenandoah_upgrade(&mut self, message: &[u8]) {
        if message.ends_with(b"Upgrade To Full GC") || message.ends_with(b"upgrading to Full GC") {
            self.shenandoah.is_upgraded_to_full = true;
        }
    }

    /// Emits a pause of a cycle and adds it to that cycle, after ending any other. Ends the cycle if this is its last
    /// step. `Final Roots` can also emit the live set.
    ///
    /// For a degenerated or Full GC, ends the open cycles and leaves the pause for the caller to emit. A degenerated GC
    /// also emits a failure, and its kind in `record` becomes `Full` if it was upgraded.
    pub(super) fn record_shenandoah_pause(&mut self, record: &mut ParsedPause<'_>, sink: &mut impl Sink) {
        let is_upgraded_to_full = std::mem::take(&mut self.shenandoah.is_upgraded_to_full);
        if record.pause.kind != GcKind::Cycle {
            self.end_shenandoah_cycles(sink);
            if record.pause.kind == GcKind::Degenerated {
                sink.handle_event(Event::Failure(record.pause.end, Failure::Degenerated));
                if is_upgraded_to_full {
                    record.pause.kind = GcKind::Full;
                }
            }
            return;
        }
        let pause = record.pause;
        self.switch_to_shenandoah_cycle(
            pause.gc_id,
            pause.name,
            pause.end.saturating_sub(pause.duration),
            sink,
        );
        self.record_cycle_pause(record, sink);
        if let Some(cycle) = self.find_cycle(pause.gc_id) {
            cycle.has_init_mark |= is_init_mark(pause.name);
            cycle.is_finishing |= matches!(pause.name, b"Final Update Refs" | b"Final Traversal");
        }
        let ShenandoahState { has_final_reset, has_cycle_lines, .. } = self.shenandoah;
        if matches!(pause.name, b"Final Roots" | b"Final Evac") && !has_final_reset && !has_cycle_lines {
            if pause.name == b"Final Roots" {
                self.emit_abbreviated_cycle_live_set(pause.gc_id, sink);
            }
            self.end_shenandoah_cycles(sink);
        }
    }

    /// Records that each cycle of this run ends with a `Concurrent GC` line, and with no pause or phase before it.
    pub fn expect_shenandoah_cycle_lines(&mut self) {
        self.shenandoah.has_cycle_lines = true;
    }

    /// Ends the cycle `gc_id` at its line `Concurrent GC 300M->50M(1024M) 100.000ms`, which has the heap `sizes`.
    ///
    /// Emits the sizes unless the cycle's cleanup phases have given them. They do not show what was allocated during
    /// the cycle, so the allocated bytes are unknown.
    #[inline(never)]
    fn end_logged_shenandoah_cycle(
        &mut self,
        gc_id: Option<u32>,
        line: Phase<'_>,
        sizes: Option<SizeChange>,
        sink: &mut impl Sink,
    ) {
        self.shenandoah.has_cycle_lines = true;
        self.switch_to_shenandoah_cycle(gc_id, line.name, line.end.saturating_sub(line.duration), sink);
        let Some(mut cycle) = self.cycles.pop() else { return };
        self.shenandoah.last_ended_gc_id = gc_id;
        cycle.emit_end(line.end, Some(line.duration), sink);
        if let Some(sizes) = sizes.filter(|_| cycle.used_bytes_after_cleanup.is_none()) {
            let is_young_only = cycle.is_young_only || line.generation == Some(Generation::Young);
            // A cycle that was cancelled has freed nothing.
            let is_live_set = !is_young_only && sizes.after <= sizes.before;
            sink.handle_event(Event::Heap(Heap { is_live_set, ..build_heap_event(line.end, sizes) }));
            self.allocation.reset_baseline();
            self.exhaustion.record_partial_collection();
        }
    }

    /// Parses the row `Pacing    9905 us` of a cycle's statistics, which sums the delays of all threads in that cycle.
    /// Returns `None` for any other `message`, and under another collector.
    #[inline]
    pub fn parse_shenandoah_pacing(&self, message: &[u8]) -> Option<Nanos> {
        let value =
            message.strip_prefix(b"Pacing  ").filter(|_| self.collector == Some(Collector::Shenandoah))?;
        let (microseconds, b" us") = parse_integer(value.trim_ascii_start())? else { return None };
        microseconds.checked_mul(1000).filter(|&duration| duration <= MAX_DURATION)
    }

    /// Emits a concurrent phase and adds it to its cycle, after ending any other. Ends the cycle if this is its last
    /// phase.
    ///
    /// Within a cycle, also emits the heap sizes in `title`, the allocated bytes, and the live set if the phase shows
    /// it. The phase `uncommit` is only emitted, and affects no cycle. `Concurrent GC` is a whole cycle, and no phase.
    #[inline(always)] // Saves 2% of the instructions on the jdk21-shenandoah-minimal benchmark.
    pub fn record_shenandoah_phase(
        &mut self,
        gc_id: Option<u32>,
        mut title: Title<'_>,
        end: Time,
        duration: Nanos,
        sink: &mut impl Sink,
    ) {
        let mut phase = Phase { end, duration, generation: None, name: title.name };
        while let Some(note) = title.take_note() {
            match note {
                b"Young" | b"YOUNG" => phase.generation = Some(Generation::Young),
                b"Old" | b"OLD" => phase.generation = Some(Generation::Old),
                _ => {}
            }
        }
        // Memory is uncommitted between cycles, so this phase belongs to none.
        if phase.name == b"uncommit" {
            return sink.handle_event(Event::Phase(phase));
        }
        if is_shenandoah_cycle_name(phase.name) {
            phase.generation =
                phase.generation.or(phase.name.starts_with(b"Young").then_some(Generation::Young));
            return self.end_logged_shenandoah_cycle(gc_id, phase, title.parse_heap_sizes(), sink);
        }
        let is_final_reset = phase.name == b"reset after collect";
        // The JDKs that have a final reset also run these two steps concurrently, and log them earlier.
        self.shenandoah.has_final_reset |=
            is_final_reset || matches!(phase.name, b"Init Update Refs" | b"Final Roots");
        self.switch_to_shenandoah_cycle(gc_id, phase.name, end.saturating_sub(duration), sink);

        let is_young_only = phase.generation == Some(Generation::Young);
        // Only old marking overlaps other cycles, and a generation label on every phase would triple the series.
        phase.generation = phase.generation.filter(|_| phase.name == b"marking");
        self.record_cycle_phase(gc_id, phase, sink);

        let Some(cycle) = self.find_cycle(gc_id) else { return };
        cycle.is_young_only |= is_young_only;
        let is_final_cleanup = cycle.is_finishing && phase.name == b"cleanup";
        if let Some(sizes) = title.parse_heap_sizes() {
            cycle.used_bytes_after_cleanup = Some(sizes.after);
            let is_live_set = is_final_cleanup && !cycle.is_young_only;
            sink.handle_event(Event::Heap(Heap { is_live_set, ..build_heap_event(end, sizes) }));
            self.allocation.record_collection(sizes.before, sizes.after, sink);
            self.exhaustion.record_partial_collection();
        }
        if is_final_reset {
            self.emit_abbreviated_cycle_live_set(gc_id, sink);
        }
        let is_last_phase = is_final_reset || is_final_cleanup && !self.shenandoah.has_final_reset;
        if is_last_phase && !self.shenandoah.has_cycle_lines {
            self.end_shenandoah_cycles(sink);
        }
    }

    /// Emits the live set if the cycle `gc_id`, which has run its last step, has skipped evacuation.
    ///
    /// A cycle does so if it finds enough regions that are all garbage. Its first cleanup then left the live set.
    fn emit_abbreviated_cycle_live_set(&mut self, gc_id: Option<u32>, sink: &mut impl Sink) {
        if let Some(cycle) = self.find_cycle(gc_id)
            && !cycle.is_finishing
            && !cycle.is_young_only
            && let Some(bytes) = cycle.used_bytes_after_cleanup
        {
            sink.handle_event(Event::HeapLive(bytes));
        }
    }

    /// Ends any other cycle, and opens the one to which the pause or phase `name` belongs, unless that has ended.
    #[inline]
    fn switch_to_shenandoah_cycle(
        &mut self,
        gc_id: Option<u32>,
        name: &[u8],
        start: Time,
        sink: &mut impl Sink,
    ) {
        let is_current_cycle = gc_id.is_some() && matches!(&self.cycles[..], [cycle] if cycle.gc_id == gc_id);
        if !is_current_cycle {
            self.replace_shenandoah_cycle(gc_id, name, start, sink);
        }
    }

    /// The slow path of [`Self::switch_to_shenandoah_cycle`], for a `gc_id` that is `None` or not the open cycle's.
    ///
    /// Ends the open cycles if one is another cycle, and opens the cycle `gc_id` unless it is open or has ended.
    #[inline(never)]
    fn replace_shenandoah_cycle(
        &mut self,
        gc_id: Option<u32>,
        name: &[u8],
        start: Time,
        sink: &mut impl Sink,
    ) {
        // JDK 8 has no GC ids, so only the name shows that a new cycle begins.
        let is_first_step_without_id = gc_id.is_none() && (name == b"reset" || is_init_mark(name));
        let is_other_cycle =
            |cycle: &OpenCycle| cycle.gc_id != gc_id || is_first_step_without_id && cycle.has_init_mark;
        if self.cycles.iter().any(is_other_cycle) {
            self.end_shenandoah_cycles(sink);
        }
        if is_first_step_without_id || gc_id.is_some() && gc_id != self.shenandoah.last_ended_gc_id {
            self.ensure_cycle_is_open(gc_id, start, sink);
        }
    }

    /// Ends each open cycle with its latest pause or phase. One that was cancelled before Init Mark is discarded.
    pub(super) fn end_shenandoah_cycles(&mut self, sink: &mut impl Sink) {
        while let Some(mut cycle) = self.cycles.pop() {
            self.shenandoah.last_ended_gc_id = cycle.gc_id;
            if cycle.has_init_mark {
                cycle.emit_end(cycle.latest_end, None, sink);
            } else {
                cycle.finish_request(sink);
            }
        }
    }
}

/// The texts that can follow the word `Trigger` in the messages of all Shenandoah releases.
const TRIGGER_REASONS: [&[u8]; 9] = [
    b": Explicit GC request",
    b": Implicit GC request",
    b": Handle Allocation Failure",
    b": Metadata GC Threshold",
    b": Average GC time",
    b": Time since last GC",
    b": Allocated since last cycle",
    b": Learning ",
    b": Free (",
];
/// Whether `name` is the first pause of a cycle. The traversal mode of older JDKs has its own name for it.
fn is_init_mark(name: &[u8]) -> bool {
    matches!(name, b"Init Mark" | b"Init Traversal")
}

/// Whether the `text` after the word `Trigger` is one of [`TRIGGER_REASONS`]. Applications log that word too.
pub fn is_shenandoah_trigger_reason(text: &[u8]) -> bool {
    TRIGGER_REASONS.iter().any(|reason| text.starts_with(reason))
}

/// Whether `name`, which follows the word `Concurrent`, is that of a whole cycle.
#[inline(always)] // Saves 1% of the instructions on the jdk21-shenandoah-minimal benchmark.
pub fn is_shenandoah_cycle_name(name: &[u8]) -> bool {
    matches!(name, b"GC" | b"Young GC" | b"Old GC" | b"Global GC")
}
