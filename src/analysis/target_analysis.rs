//! [`TargetAnalysis`], the per-event state from which findings are derived.
//!
//! It holds what the totals of [`crate::stats`] do not: the time that the log covers, and
//! statistics that relate several events. Its size is bounded.

use super::coverage::Coverage;
use super::finding_stats::FindingStats;
use crate::event::{Event, ExitReason, Time};

/// The analysis of one target's runs, which it expects one after another.
#[derive(Clone, Debug, Default)]
pub struct TargetAnalysis {
    pub(super) coverage: Coverage,
    pub(super) finding_stats: FindingStats,
    /// How the newest run ended. `None` while it has not.
    pub(super) exit_reason: Option<ExitReason>,
    /// The timestamp of the last line before that exit.
    pub(super) exit_time: Time,
}

impl TargetAnalysis {
    /// Updates the analysis with `event`. Events must be recorded in the order of the log. A `JvmStart` or `JvmAdded`
    /// ends the current run. Those two and a pause clear the exit reason.
    #[inline(always)]
    pub fn record_event(&mut self, event: &Event<'_>) {
        match *event {
            Event::JvmStart(timestamp) => {
                self.end_run();
                self.coverage.start_run(timestamp);
                self.exit_reason = None;
            }
            Event::JvmAdded { .. } => {
                self.end_run();
                self.exit_reason = None;
            }
            Event::JvmExit(timestamp, reason) => {
                self.exit_reason = Some(reason);
                self.exit_time = timestamp;
            }
            Event::Pause(ref pause) => {
                self.coverage.record_interval(pause.end, pause.duration);
                // An exit that a pause follows was that of an earlier, overlapping run, or was inferred wrongly.
                self.exit_reason = None;
            }
            Event::Phase(ref phase) => self.coverage.record_interval(phase.end, phase.duration),
            Event::Cycle(ref cycle) => self.coverage.record_interval(cycle.end, cycle.duration.unwrap_or(0)),
            Event::Safepoint(ref safepoint) => {
                self.coverage.record_interval(safepoint.end, safepoint.duration)
            }
            Event::AllocationStall(end, duration) => self.coverage.record_interval(end, duration),
            // An explicit GC request precedes its pauses, so it can be the first event of a run.
            Event::ExplicitGcRequested(timestamp, _) if !self.coverage.has_run_start() => {
                self.extend_coverage(timestamp)
            }
            _ => {}
        }
        self.finding_stats.record_event(event);
    }

    /// Ends the current run. The events that follow belong to a new one.
    #[cold]
    pub(crate) fn end_run(&mut self) {
        self.coverage.end_run();
        self.finding_stats.end_run();
    }

    /// Extends the current run's covered time, the denominator of ratios and rates, to include `timestamp`.
    pub(crate) fn extend_coverage(&mut self, timestamp: Time) {
        self.coverage.record_interval(timestamp, 0);
    }

    /// Returns the pause time divided by the covered time, or `None` if no time is covered.
    pub(crate) fn get_pause_ratio(&self) -> Option<f64> {
        self.coverage.get_ratio(self.finding_stats.pauses.sum)
    }

    /// Returns the time of pauses and allocation stalls divided by the covered time, or `None` if no time is covered.
    pub(crate) fn get_overhead_ratio(&self) -> Option<f64> {
        let stats = &self.finding_stats;
        self.coverage.get_ratio(stats.pauses.sum.saturating_add(stats.overhead.stalled_time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::signals::Signal;
    use crate::event::{ExitReason, Failure, GcKind, Nanos, Pause, SECOND};

    fn build_timestamp(uptime: Nanos) -> Time {
        Time::from_uptime(uptime)
    }

    fn build_pause(uptime: Nanos, duration: Nanos) -> Event<'static> {
        Event::Pause(Pause {
            end: build_timestamp(uptime),
            duration,
            kind: GcKind::Young,
            generation: None,
            name: b"",
            cause: b"",
            gc_id: None,
            has_start_line: false,
        })
    }

    #[test]
    fn heap_exhausted_event_does_not_replace_pending_failure() {
        let mut analysis = TargetAnalysis::default();
        analysis.record_event(&Event::Failure(build_timestamp(SECOND), Failure::ConcurrentMode));
        analysis.record_event(&Event::Failure(build_timestamp(SECOND), Failure::HeapExhausted));
        analysis.record_event(&build_pause(SECOND, 700));

        let failure_pauses = analysis.finding_stats.signals.get_durations(Signal::ConcurrentModeFailure);
        assert_eq!(failure_pauses.count, 1);
        assert_eq!(failure_pauses.sum, 700);
    }

    #[test]
    fn jvm_exit_event_does_not_change_pause_ratio() {
        let mut analysis = TargetAnalysis::default();
        analysis.record_event(&Event::JvmStart(build_timestamp(0)));
        analysis.record_event(&build_pause(4 * SECOND, SECOND));
        analysis.record_event(&Event::JvmExit(build_timestamp(100 * SECOND), ExitReason::CleanExit));

        assert_eq!(analysis.get_pause_ratio(), Some(0.25));
    }
}
