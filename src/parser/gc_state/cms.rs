//! The rules for the cycles of CMS. A cycle lasts from Initial Mark to the end of the reset phase, unless a
//! Full GC interrupts it.

use super::GcState;
use crate::event::{Event, ExplicitGcCause, Failure, Phase, Sink, Time};
use crate::parser::parsed_pause::ParsedPause;

impl GcState {
    /// Emits an Initial Mark or Remark pause, and adds it to its cycle.
    ///
    /// Initial Mark ends any open cycle and begins another. Remark ends a JDK 8 cycle that has logged no phases.
    pub(super) fn record_cms_cycle_pause(&mut self, record: &ParsedPause<'_>, sink: &mut impl Sink) {
        let pause = &record.pause;
        if pause.name == b"Initial Mark" {
            self.end_cms_cycle(None, sink);
            self.ensure_cycle_is_open(pause.gc_id, pause.end.saturating_sub(pause.duration), sink);
        }
        self.record_cycle_pause(record, sink);
        // Without `-XX:+PrintGCDetails`, JDK 8 logs no phases, so Remark is the cycle's last line.
        let has_no_phases =
            self.find_cycle(None).is_some_and(|cycle| Some(cycle.work_duration) == cycle.pause_duration);
        if pause.name == b"Remark" && has_no_phases {
            self.end_cms_cycle(None, sink);
        }
    }

    /// Ends the open cycle at the start of the Full GC in `record`.
    ///
    /// First emits a concurrent mode failure if the cycle has a GC id and has not ended its sweep, unless the Full GC
    /// is explicit.
    pub(super) fn interrupt_cms_cycle(&mut self, record: &ParsedPause<'_>, sink: &mut impl Sink) {
        let pause = &record.pause;
        // A unified log has the words "concurrent mode failure" only at debug level, so the failure is inferred.
        let has_unfinished_cycle =
            self.cycles.iter().any(|cycle| cycle.gc_id.is_some() && !cycle.is_finishing);
        if has_unfinished_cycle && ExplicitGcCause::from_cause(pause.cause).is_none() {
            sink.handle_event(Event::Failure(pause.end, Failure::ConcurrentMode));
        }
        self.end_cms_cycle(Some(pause.end.saturating_sub(pause.duration)), sink);
    }

    /// Emits a concurrent phase, and adds it to the cycle `gc_id` if that is open.
    ///
    /// The sweep marks that cycle as finishing. The reset ends it, so that the next young collection gives the live
    /// set.
    pub fn record_cms_phase(&mut self, gc_id: Option<u32>, phase: Phase<'_>, sink: &mut impl Sink) {
        self.record_cycle_phase(gc_id, phase, sink);
        let Some(cycle) = self.find_cycle(gc_id) else { return };
        cycle.is_finishing |= phase.name.eq_ignore_ascii_case(b"sweep");
        if phase.name.eq_ignore_ascii_case(b"reset") {
            self.end_cms_cycle(None, sink);
            self.allocation.is_old_swept = true;
        }
    }

    /// Emits and removes each open cycle. It ends at `interruption_time` or, if that is `None`, with its latest pause
    /// or phase.
    fn end_cms_cycle(&mut self, interruption_time: Option<Time>, sink: &mut impl Sink) {
        for mut cycle in self.cycles.drain(..) {
            let end = interruption_time.unwrap_or(cycle.latest_end);
            cycle.emit_end(end, None, sink);
        }
    }
}
