//! Infers from a run's events what its logging flags enable.
//!
//! [`LogCapabilities`] has one field for each capability. A capability is false only after an event that would have
//! shown it.

use crate::event::{Collector, Event, GcKind, Safepoint};
use crate::state::schema::stats::LogCapabilitiesRecord;

/// The capabilities of a log. Each is `None` until the log shows whether it is enabled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogCapabilities {
    /// Whether pauses are logged. False for a log of safepoints alone and, under plain `-Xlog:gc`, for ZGC and for
    /// Shenandoah after JDK 27.
    pub pauses: Option<bool>,
    /// Whether the start of a pause is logged, so that a pause in progress is visible.
    pub pause_starts: Option<bool>,
    /// Whether concurrent phases are logged. False for G1 under plain `-Xlog:gc`, and for JDK 8's CMS without details.
    pub concurrent_phases: Option<bool>,
    /// Whether causes are logged. False for JDK 7 without `-XX:+PrintGCCause`.
    pub causes: Option<bool>,
    /// Whether all safepoints are logged. False for OpenJ9, which logs only those of the collector.
    pub safepoints: Option<bool>,
    /// The number of pauses and cycles so far, saturating at 255.
    collection_count: u8,
}

impl LogCapabilities {
    /// The number of collections after which a log without a safepoint line is known not to log safepoints. That
    /// line follows its pause, and up to three collections can share one safepoint.
    const COLLECTIONS_WITHOUT_SAFEPOINT: u8 = 4;

    /// Updates the capabilities with what `event` shows. `collector` is the run's collector before that event.
    #[inline(always)] // Saves 10% of the instructions on the jdk7-parallel-minimal benchmark.
    pub fn record_event(&mut self, event: &Event<'_>, collector: Option<Collector>) {
        match *event {
            // Except for ZGC, the log tag that names the collector also logs its pauses.
            Event::Collector(collector) if collector != Collector::Zgc => self.pauses = Some(true),
            Event::Pause(pause) => {
                // Shenandoah can log its Full GCs while it omits the pauses of its cycles.
                let is_outside_cycle =
                    collector == Some(Collector::Shenandoah) && pause.kind != GcKind::Cycle;
                if !(is_outside_cycle && self.pauses == Some(false)) {
                    self.pauses = Some(true);
                }
                // A log can begin between the start of a pause and its end.
                record_observation(&mut self.pause_starts, pause.has_start_line);
                if matches!(pause.kind, GcKind::Young | GcKind::Mixed) {
                    record_observation(&mut self.causes, !pause.cause.is_empty());
                }
                self.record_collection();
            }
            Event::Phase(_) => self.concurrent_phases = Some(true),
            Event::Cycle(cycle) => {
                // Shenandoah's header does not show whether it logs pauses. It logs them with the tag of its phases.
                let has_no_steps = cycle.pause_time.is_none() && self.concurrent_phases != Some(true);
                if has_no_steps && collector == Some(Collector::Shenandoah) {
                    self.pauses = Some(false);
                }
                self.pauses.get_or_insert(false);
                self.pause_starts.get_or_insert(false);
                self.concurrent_phases.get_or_insert(false);
                self.record_collection();
            }
            Event::Collection { cause: [_, ..], kind: GcKind::Cycle | GcKind::Degenerated, .. } => {
                self.causes = Some(true)
            }
            // JDK 7 logs the cause `System` even without `-XX:+PrintGCCause`.
            Event::Collection { cause: cause @ [_, ..], kind: GcKind::Full, .. } if cause != b"System" => {
                self.causes = Some(true)
            }
            Event::Safepoint(safepoint) => {
                self.safepoints = Some(safepoint.operation != Safepoint::EXCLUSIVE_SECTION_OPERATION);
                // A pause is logged before its safepoint. Without a name, any safepoint may have been a GC's.
                if self.pauses.is_none() && (safepoint.operation.is_empty() || safepoint.is_gc_operation()) {
                    self.pauses = Some(false);
                }
            }
            _ => {}
        }
    }

    /// Counts a pause or cycle. Sets an unknown `safepoints` to false at `COLLECTIONS_WITHOUT_SAFEPOINT`.
    #[inline]
    fn record_collection(&mut self) {
        self.collection_count = self.collection_count.saturating_add(1);
        if self.collection_count >= Self::COLLECTIONS_WITHOUT_SAFEPOINT {
            self.safepoints.get_or_insert(false);
        }
    }

    /// Returns the label value and the state of each capability.
    pub fn list_labeled_capabilities(&self) -> [(&'static str, Option<bool>); 5] {
        [
            ("pauses", self.pauses),
            ("pause_starts", self.pause_starts),
            ("concurrent_phases", self.concurrent_phases),
            ("causes", self.causes),
            ("safepoints", self.safepoints),
        ]
    }

    pub(super) fn to_record(self) -> LogCapabilitiesRecord {
        LogCapabilitiesRecord {
            pauses: self.pauses,
            pause_starts: self.pause_starts,
            concurrent_phases: self.concurrent_phases,
            causes: self.causes,
            safepoints: self.safepoints,
            collection_count: self.collection_count,
        }
    }

    pub(super) fn from_record(record: LogCapabilitiesRecord) -> LogCapabilities {
        LogCapabilities {
            pauses: record.pauses,
            pause_starts: record.pause_starts,
            concurrent_phases: record.concurrent_phases,
            causes: record.causes,
            safepoints: record.safepoints,
            collection_count: record.collection_count,
        }
    }
}

/// Updates `capability` for an event that could have shown it. Once one event has shown it, it stays true.
#[inline]
fn record_observation(capability: &mut Option<bool>, is_shown: bool) {
    if is_shown || capability.is_none() {
        *capability = Some(is_shown);
    }
}
