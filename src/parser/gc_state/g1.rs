//! The rules for G1's cycles. A young pause triggers a cycle, whose own pauses are Remark and Cleanup.

use super::GcState;
use crate::event::{Collector, Nanos, Phase, Sink, Time};
use crate::parser::parsed_pause::ParsedPause;
use crate::state::schema::gc_state::G1Record;

#[derive(Clone, Debug, Default)]
pub struct G1State {
    /// Whether the log shows the subphases of "Concurrent Mark", which are then emitted instead of that phase.
    has_mark_subphases: bool,
}

impl G1State {
    pub fn to_record(&self) -> G1Record {
        G1Record { has_mark_subphases: self.has_mark_subphases }
    }

    pub fn from_record(record: G1Record) -> G1State {
        G1State { has_mark_subphases: record.has_mark_subphases }
    }
}

impl GcState {
    /// Opens the cycle `gc_id` at `start`. If `gc_id` is `None`, first ends any open cycle that has no id.
    ///
    /// Sets the collector to G1 if it is unknown.
    pub fn begin_g1_cycle(&mut self, gc_id: Option<u32>, start: Time, sink: &mut impl Sink) {
        self.infer_collector(Collector::G1, sink);
        // JDK 8 has no ids, so an earlier cycle whose end was never logged would be mistaken for this one.
        if gc_id.is_none() {
            self.end_g1_cycle(None, start, None, sink);
        }
        let cycle = self.ensure_cycle_is_open(gc_id, start, sink);
        // The tag of this line also logs the pauses, so a cycle that is aborted before Remark has had none.
        cycle.pause_duration.get_or_insert(0);
    }

    /// Emits and removes the cycle `gc_id`, which ended at `end`. Sets the collector to G1 if it is unknown.
    ///
    /// A cycle that is not open is emitted only with a `logged_duration`.
    pub fn end_g1_cycle(
        &mut self,
        gc_id: Option<u32>,
        end: Time,
        logged_duration: Option<Nanos>,
        sink: &mut impl Sink,
    ) {
        self.infer_collector(Collector::G1, sink);
        if logged_duration.is_some() || self.is_cycle_open(gc_id) {
            let index = self.find_or_append_cycle(gc_id, Time::default());
            self.cycles[index].emit_end(end, logged_duration, sink);
            self.remove_cycle(index);
        }
    }

    /// Discards the pending trigger and ends its request, for a "Concurrent Undo Cycle", which does not count as a
    /// cycle.
    pub fn record_g1_undo_cycle(&mut self, sink: &mut impl Sink) {
        self.discard_trigger(sink);
    }

    /// Emits a Remark or Cleanup pause, and adds it to its cycle. A pause with a GC id opens that cycle if necessary.
    /// On JDK 8, Cleanup ends the cycle.
    pub(super) fn record_g1_cycle_pause(&mut self, record: &ParsedPause<'_>, sink: &mut impl Sink) {
        let pause = &record.pause;
        if pause.gc_id.is_some() {
            self.ensure_cycle_is_open(pause.gc_id, pause.end.saturating_sub(pause.duration), sink);
        }
        self.record_cycle_pause(record, sink);
        if pause.gc_id.is_none() && pause.name == b"Cleanup" {
            self.end_g1_cycle(None, pause.end, None, sink);
        }
    }

    /// Emits a concurrent phase, and adds it to the cycle `gc_id` if that is open.
    ///
    /// Skips the phase `Mark` once the run has logged one of its subphases.
    pub fn record_g1_phase(&mut self, gc_id: Option<u32>, phase: Phase<'_>, sink: &mut impl Sink) {
        // From JDK 17 on, "Concurrent Mark" can include the Remark pause, and an aborted mark logs only subphases.
        self.g1.has_mark_subphases |= matches!(phase.name, b"Mark From Roots" | b"Preclean");
        if !(self.g1.has_mark_subphases && phase.name == b"Mark") {
            self.record_cycle_phase(gc_id, phase, sink);
        }
    }
}
