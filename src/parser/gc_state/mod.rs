//! Relates the pauses and phases of one run to cycles, explicit requests and the heap, for both log formats.
//!
//! [`GcState`] receives each parsed pause and phase, and emits its events. Each collector has a file that adds
//! its rules as methods. A pause is emitted exactly once, and an explicit request is counted exactly once however
//! many collections it starts.

mod allocation;
mod cms;
mod cycle;
mod evidence;
mod exhaustion;
mod g1;
mod request;
mod shenandoah;
mod zgc;

use self::allocation::AllocationTracker;
use self::cycle::OpenCycle;
pub use self::evidence::PendingEvidence;
use self::exhaustion::ExhaustionDetector;
use self::g1::G1State;
use self::request::Trigger;
use self::shenandoah::ShenandoahState;
pub use self::shenandoah::{is_shenandoah_cycle_name, is_shenandoah_trigger_reason};
pub use self::zgc::ZgcCycleScope;
use self::zgc::ZgcState;
use super::parsed_pause::ParsedPause;
use super::size::SizeChange;
use crate::event::{Collector, Event, ExplicitGcCause, Failure, GcKind, Heap, Pause, Sink, Time};
use crate::state::schema::gc_state::GcStateRecord;
use crate::state::schema::parser::omit_default;

/// Generational ZGC runs a minor and a major cycle at once. The other collectors run one cycle.
const MAX_OPEN_CYCLES: usize = 2;

/// The collector's state in one run.
#[derive(Clone, Debug, Default)]
pub struct GcState {
    collector: Option<Collector>,
    /// The trigger of a collection that has not begun.
    trigger: Option<Trigger>,
    /// The cycles that have begun and not ended, oldest first.
    cycles: Vec<OpenCycle>,
    pub allocation: AllocationTracker,
    pub exhaustion: ExhaustionDetector,
    pub evidence: PendingEvidence,
    /// A failure that was logged before the end line of its pause.
    pending_failure: Option<Failure>,
    g1: G1State,
    shenandoah: ShenandoahState,
    zgc: ZgcState,
}

impl GcState {
    /// Returns the state of a JVM that has just started, whose heap is empty.
    pub fn for_new_jvm() -> GcState {
        GcState { allocation: AllocationTracker::for_empty_heap(), ..GcState::default() }
    }

    #[inline]
    pub fn get_collector(&self) -> Option<Collector> {
        self.collector
    }

    /// Records a `collector` that the log identifies with certainty, and emits it if it has changed.
    pub fn set_collector(&mut self, collector: Collector, sink: &mut impl Sink) {
        if self.collector != Some(collector) {
            self.collector = Some(collector);
            sink.handle_event(Event::Collector(collector));
        }
    }

    /// Records and emits a `collector` that a line suggests, unless the collector is known. A rotated log has no
    /// header.
    #[inline]
    pub fn infer_collector(&mut self, collector: Collector, sink: &mut impl Sink) {
        if self.collector.is_none() {
            self.set_collector(collector, sink);
        }
    }

    /// Records a failure in the current pause. It is emitted when the pause ends.
    pub fn set_pending_failure(&mut self, failure: Failure) {
        self.pending_failure = Some(failure);
    }

    /// Emits the events of a pause that has ended: any failure, the pause, its collections, its subphases and its
    /// heap sizes.
    ///
    /// Infers the collector if it is unknown, and applies its rules, which can open or end cycles and requests.
    /// Shenandoah's rules can change the kind in `record` to `Full`.
    #[inline(always)] // Saves 1% of the instructions on the jdk7-parallel-minimal benchmark.
    pub fn record_pause(&mut self, record: &mut ParsedPause<'_>, sink: &mut impl Sink) {
        if self.collector.is_none()
            && let Some(collector) = identify_collector(record)
        {
            self.set_collector(collector, sink);
        }
        if let Some(failure) = self.pending_failure.take().or(record.failure) {
            sink.handle_event(Event::Failure(record.pause.end, failure));
        }
        match (self.collector, record.pause.kind) {
            (Some(Collector::Shenandoah), _) => self.record_shenandoah_pause(record, sink),
            (Some(Collector::Zgc), GcKind::Cycle) => self.record_zgc_pause(record, sink),
            (Some(Collector::Cms), GcKind::Cycle) => self.record_cms_cycle_pause(record, sink),
            (_, GcKind::Cycle) => self.record_g1_cycle_pause(record, sink),
            (Some(Collector::Cms), _) if record.get_most_severe_kind() == GcKind::Full => {
                self.interrupt_cms_cycle(record, sink)
            }
            _ => {}
        }
        if record.get_most_severe_kind() == GcKind::Full {
            // Shenandoah logs the cause on the trigger's line.
            let trigger = self.trigger.as_ref().filter(|_| self.collector == Some(Collector::Shenandoah));
            let cause = trigger.map_or(record.pause.cause, |trigger| trigger.cause.as_bytes());
            self.exhaustion.record_full_gc_cause(cause);
        }
        if record.pause.kind != GcKind::Cycle {
            self.record_collection(record, sink);
        }
        self.evidence.emit_subphases(record.pause.duration, sink);
        if let Some(sizes) = record.heap {
            self.record_pause_heap(record.pause.end, record.get_most_severe_kind(), sizes, sink);
        }
    }

    /// Emits a pause that is a whole collection, as opposed to a part of a cycle.
    ///
    /// Also emits its collections, and attributes it to its trigger or explicit request if it has one.
    #[inline(always)] // Saves 2% of the instructions on the jdk7-parallel-minimal benchmark.
    fn record_collection(&mut self, record: &ParsedPause<'_>, sink: &mut impl Sink) {
        let cause = record.pause.cause;
        if self.trigger.is_none() && !record.starts_cycle && ExplicitGcCause::from_cause(cause).is_none() {
            emit_collection(record, cause, sink);
        } else {
            self.record_triggered_collection(record, sink);
        }
    }

    /// The slow path of [`Self::record_collection`], for a pause that involves a trigger or an explicit request.
    ///
    /// Emits the pause and its collections, with the matching trigger's cause if `record` has none. Then attributes it
    /// to its request, and sets a new trigger if it starts another collection.
    #[inline(never)]
    fn record_triggered_collection(&mut self, record: &ParsedPause<'_>, sink: &mut impl Sink) {
        let trigger = self.take_matching_trigger(record, sink);
        let cause = match &trigger {
            Some(trigger) if record.pause.cause.is_empty() => trigger.cause.as_bytes(),
            _ => record.pause.cause,
        };
        emit_collection(record, cause, sink);
        self.attribute_collection(record, trigger, sink);
    }

    /// Emits the heap's `sizes` around a pause of `kind` that ended at `end`, its spaces, and the bytes allocated
    /// before it. Emits a failure if a Full GC left the heap exhausted.
    ///
    /// The sizes give the live set after a mixed, degenerated or Full GC, and after the first young collection that
    /// follows a CMS cycle. Also updates `exhaustion`, and clears `is_old_swept` at a young collection.
    #[inline(always)] // Saves 3% of the instructions on the jdk7-parallel-minimal benchmark.
    pub fn record_pause_heap(&mut self, end: Time, kind: GcKind, sizes: SizeChange, sink: &mut impl Sink) {
        let is_live_set = match kind {
            GcKind::Young => std::mem::take(&mut self.allocation.is_old_swept),
            GcKind::Cycle => false,
            GcKind::Mixed | GcKind::Degenerated | GcKind::Full => true,
        };
        sink.handle_event(Event::Heap(Heap { is_live_set, ..build_heap_event(end, sizes) }));
        self.evidence.emit_spaces(sink);
        self.allocation.record_collection(sizes.before, sizes.after, sink);
        if kind == GcKind::Full {
            self.exhaustion.record_full_gc(end, sizes, self.collector, sink);
        } else {
            self.exhaustion.record_partial_collection();
        }
    }

    /// Ends the open cycles and requests, because the log or the run has ended.
    ///
    /// Emits the end of each request. Only Shenandoah's cycles are emitted, because they have no end line. Other cycles
    /// and the pending trigger are discarded.
    pub fn flush_pending_events(&mut self, sink: &mut impl Sink) {
        if self.collector == Some(Collector::Shenandoah) {
            self.end_shenandoah_cycles(sink);
        }
        self.discard_trigger(sink);
        for cycle in std::mem::take(&mut self.cycles) {
            cycle.finish_request(sink);
        }
    }

    pub fn to_record(&self) -> GcStateRecord {
        GcStateRecord {
            collector: self.collector,
            trigger: self.trigger.as_ref().map(Trigger::to_record),
            cycles: self.cycles.iter().map(OpenCycle::to_record).collect(),
            allocation: omit_default(self.allocation.to_record()),
            exhaustion: omit_default(self.exhaustion.to_record()),
            evidence: omit_default(self.evidence.to_record()),
            pending_failure: self.pending_failure,
            g1: omit_default(self.g1.to_record()),
            shenandoah: omit_default(self.shenandoah.to_record()),
            zgc: omit_default(self.zgc.to_record()),
        }
    }

    pub fn from_record(record: GcStateRecord) -> GcState {
        GcState {
            collector: record.collector,
            trigger: record.trigger.map(Trigger::from_record),
            cycles: record.cycles.into_iter().take(MAX_OPEN_CYCLES).map(OpenCycle::from_record).collect(),
            allocation: record.allocation.map_or_default(AllocationTracker::from_record),
            exhaustion: record.exhaustion.map_or_default(ExhaustionDetector::from_record),
            evidence: record.evidence.map_or_default(PendingEvidence::from_record),
            pending_failure: record.pending_failure,
            g1: record.g1.map_or_default(G1State::from_record),
            shenandoah: record.shenandoah.map_or_default(ShenandoahState::from_record),
            zgc: record.zgc.map_or_default(ZgcState::from_record),
        }
    }
}

/// Returns the event for a collection that ended at `end`. The caller sets `is_live_set` if only the live set remains.
#[inline]
fn build_heap_event(end: Time, sizes: SizeChange) -> Heap {
    Heap { end, before: sizes.before, after: sizes.after, committed: sizes.capacity, is_live_set: false }
}

/// Emits the pause of `record`, its collection and any nested collection, all with `cause`.
#[inline(always)] // Saves 2% of the instructions on the jdk17-g1-minimal benchmark.
fn emit_collection(record: &ParsedPause<'_>, cause: &[u8], sink: &mut impl Sink) {
    let end = record.pause.end;
    sink.handle_event(Event::Pause(Pause { kind: record.get_most_severe_kind(), cause, ..record.pause }));
    sink.handle_event(Event::Collection { end, kind: record.pause.kind, cause });
    if let Some(kind) = record.nested_kind {
        sink.handle_event(Event::Collection { end, kind, cause });
    }
}

/// Returns the collector, if only one can have logged the name or cause of `record`.
fn identify_collector(record: &ParsedPause<'_>) -> Option<Collector> {
    let Pause { kind, name, cause, .. } = record.pause;
    match name {
        b"Initial Mark" if kind == GcKind::Cycle => Some(Collector::Cms),
        b"Mark Start" | b"Mark End" | b"Relocate Start" => Some(Collector::Zgc),
        _ if kind == GcKind::Degenerated || name.starts_with(b"Init ") || name.starts_with(b"Final ") => {
            Some(Collector::Shenandoah)
        }
        _ if name == b"Cleanup"
            || kind == GcKind::Mixed
            || record.starts_cycle
            || cause.starts_with(b"G1 ") =>
        {
            Some(Collector::G1)
        }
        _ if cause == b"Ergonomics" => Some(Collector::Parallel),
        _ => None,
    }
}
