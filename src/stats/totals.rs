//! The counters of one target.
//!
//! [`Totals::record_event`] adds one event. Counters continue across runs, and decrease only through
//! [`Totals::reset_counters`]. Their size is bounded, because each label that comes from a log has a maximum number of
//! rows.

use std::sync::Arc;

use super::buckets;
use super::caller_table::CallerTable;
use super::histogram::{DurationSummary, Histogram};
use super::label_map::{LabelMap, build_label_value};
use crate::event::{
    Event, ExitReason, ExplicitGcCause, Failure, GcKind, Generation, Nanos, Pause, SubphaseDurations,
};

/// The count and pause time of the explicit GCs of one cause, or of the calls of one caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExplicitGcCost {
    /// The number of requests or calls.
    pub count: u64,
    /// The pause time that is attributed to them.
    pub pause_time: Nanos,
}

/// All counters of one target.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// The upper bounds of the classic buckets of `pauses`.
    pub pause_bounds: Arc<[Nanos]>,
    /// Every stop-the-world pause.
    pub pauses: Histogram,
    /// The same pauses, indexed by [`GcKind`].
    pub pause_kinds: [DurationSummary; GcKind::ALL.len()],
    /// The pauses of kind [`GcKind::Cycle`], by generation and name.
    pub cycle_pause_phases: LabelMap<Option<Generation>, DurationSummary>,
    /// Concurrent phases, by generation and name.
    pub phases: LabelMap<Option<Generation>, Histogram>,
    /// The durations of concurrent cycles.
    pub cycles: Histogram,
    /// The total duration of each cycle's own pauses.
    pub cycle_pauses: Histogram,
    /// The number of collections, by kind and cause.
    pub collections: LabelMap<GcKind, u64>,
    /// Explicit GC requests, indexed by [`ExplicitGcCause`].
    pub explicit_gcs: [ExplicitGcCost; ExplicitGcCause::ALL.len()],
    /// Calls of `System.gc()`, by caller and call site.
    pub callers: CallerTable,
    /// The durations of safepoints, including the time to safepoint.
    pub safepoints: Histogram,
    /// The time to safepoint of each safepoint.
    pub times_to_safepoint: Histogram,
    /// Safepoints, by VM operation.
    pub operations: LabelMap<(), DurationSummary>,
    /// ZGC's allocation stalls.
    pub stalls: Histogram,
    /// ZGC's relocation stalls, and Shenandoah's pacing delays.
    pub relocation_stalls: DurationSummary,
    /// What pauses were spent on, where the log shows it.
    pub subphases: SubphaseDurations,
    /// The number of failures, indexed by [`Failure`].
    pub failures: [u64; Failure::ALL.len()],
    /// The number of bytes allocated. `None` until the log shows a value.
    pub allocated: Option<u64>,
    /// The number of bytes promoted. `None` until the log shows a value.
    pub promoted: Option<u64>,
    /// The user and the system CPU time of pauses. `None` until the log shows a value.
    pub cpu: Option<[Nanos; 2]>,
    /// The number of JVM starts that the log shows.
    pub jvm_starts: u64,
    /// The number of runs that ended, indexed by [`ExitReason`].
    pub jvm_exits: [u64; ExitReason::ALL.len()],
    /// The number of lines that resemble a pause or phase, but could not be parsed.
    pub unrecognized_lines: u64,
    /// The number of lines that were dropped because they exceed the length limit.
    pub overlong_lines: u64,
    /// The number of GC ids that are missing from the log.
    pub missed_collections: u64,
    /// The number of bytes of log read, after decompression.
    pub read_bytes: u64,
}

impl Totals {
    /// Sets the bounds of the classic buckets of `pauses`, and moves the existing counts into them.
    pub fn set_pause_bounds(&mut self, bounds: &Arc<[Nanos]>) {
        self.pauses.change_bounds(&self.pause_bounds, bounds);
        self.pause_bounds = Arc::clone(bounds);
    }

    /// Sets every counter to zero. An optional counter that has a value stays `Some`, so it keeps its series.
    pub fn reset_counters(&mut self) {
        *self = Totals {
            pause_bounds: Arc::clone(&self.pause_bounds),
            allocated: self.allocated.and(Some(0)),
            promoted: self.promoted.and(Some(0)),
            cpu: self.cpu.and(Some([0; 2])),
            ..Totals::default()
        };
    }

    /// Adds `event` to the counters. A map that has `max_rows` rows counts new label values as `other`.
    #[inline(always)] // Saves 6% of the instructions on the jdk17-g1-minimal benchmark.
    pub fn record_event(&mut self, event: &Event<'_>, max_rows: usize) {
        match *event {
            Event::Pause(pause) => self.record_pause(pause, max_rows),
            Event::Phase(phase) => {
                let build_label = || build_phase_label(phase.generation, phase.name);
                self.phases
                    .get_or_insert(phase.generation, phase.name, || max_rows, build_label)
                    .record_duration(phase.duration, &buckets::PHASE);
            }
            Event::Cycle(cycle) => {
                if let Some(duration) = cycle.duration {
                    self.cycles.record_duration(duration, &buckets::CYCLE);
                }
                if let Some(pause_time) = cycle.pause_time {
                    self.cycle_pauses.record_duration(pause_time, &buckets::STOPPED_TIME);
                }
            }
            Event::Subphases(durations) => self.subphases.merge_from(durations),
            Event::RelocationStall(_, duration) => self.relocation_stalls.record_duration(duration),
            Event::Collection { kind, cause, .. } => self.record_collection(kind, cause, max_rows),
            Event::ExplicitGcRequested(_, cause) => {
                increment_counter(&mut self.explicit_gcs[cause as usize].count, 1)
            }
            Event::ExplicitGcPause(cause, duration) => {
                increment_counter(&mut self.explicit_gcs[cause as usize].pause_time, duration)
            }
            Event::Safepoint(safepoint) => {
                self.safepoints.record_duration(safepoint.duration, &buckets::STOPPED_TIME);
                if let Some(time_to_safepoint) = safepoint.time_to_safepoint {
                    self.times_to_safepoint.record_duration(time_to_safepoint, &buckets::STOPPED_TIME);
                }
                let operation = safepoint.operation;
                self.operations
                    .get_or_insert((), operation, || max_rows, || build_label_value(operation))
                    .record_duration(safepoint.duration);
            }
            Event::AllocationStall(_, duration) => {
                self.stalls.record_duration(duration, &buckets::STOPPED_TIME)
            }
            Event::Failure(_, failure) => increment_counter(&mut self.failures[failure as usize], 1),
            Event::Allocated(bytes) => increment_counter(self.allocated.get_or_insert(0), bytes),
            Event::Promoted(bytes) => increment_counter(self.promoted.get_or_insert(0), bytes),
            Event::Cpu(cpu) => {
                let [user, system] = self.cpu.get_or_insert_default();
                increment_counter(user, cpu.user);
                increment_counter(system, cpu.system);
            }
            Event::JvmStart(_) => increment_counter(&mut self.jvm_starts, 1),
            Event::JvmExit(_, reason) => increment_counter(&mut self.jvm_exits[reason as usize], 1),
            Event::MissedCollections(count) => increment_counter(&mut self.missed_collections, count.into()),
            Event::UnrecognizedLine => increment_counter(&mut self.unrecognized_lines, 1),
            Event::OverlongLine => increment_counter(&mut self.overlong_lines, 1),
            Event::ExplicitGcCalls(calls) => self.callers.record_calls(calls, max_rows),
            Event::CallerPause(request) => self.callers.record_request(request, max_rows),
            _ => {}
        }
    }

    /// Adds `pause` to the histogram and to its kind's summary. A cycle's pause is also added to its phase's row.
    #[inline(always)] // Saves 3% of the instructions on the jdk17-g1-minimal benchmark.
    fn record_pause(&mut self, pause: Pause<'_>, max_rows: usize) {
        self.pauses.record_duration(pause.duration, &self.pause_bounds);
        self.pause_kinds[pause.kind as usize].record_duration(pause.duration);
        if pause.kind == GcKind::Cycle {
            self.get_cycle_pause_summary(pause.generation, pause.name, max_rows)
                .record_duration(pause.duration);
        }
    }

    /// Returns the row for the pauses of cycles that have this `generation` and `name`.
    fn get_cycle_pause_summary(
        &mut self,
        generation: Option<Generation>,
        name: &[u8],
        max_rows: usize,
    ) -> &mut DurationSummary {
        self.cycle_pause_phases.get_or_insert(
            generation,
            name,
            || max_rows,
            || build_phase_label(generation, name),
        )
    }

    /// Counts a collection by `kind` and `cause`. The limit `max_rows` is doubled for a Full GC, and does not apply to
    /// an explicit cause.
    #[inline(always)] // Saves 1% of the instructions on the jdk8-parallel-safepoints benchmark.
    fn record_collection(&mut self, kind: GcKind, cause: &[u8], max_rows: usize) {
        // Alerts select explicit causes and Full GCs, so other causes must not use up their rows. The explicit
        // causes are a closed set and need no limit.
        let get_max_rows = || match ExplicitGcCause::from_cause(cause) {
            Some(_) => usize::MAX,
            None if kind == GcKind::Full => max_rows.saturating_mul(2),
            None => max_rows,
        };
        increment_counter(
            self.collections.get_or_insert(kind, cause, get_max_rows, || build_cause_label(cause)),
            1,
        );
    }

    /// Returns the number of concurrent cycles, including those whose duration the log does not show.
    pub fn count_cycles(&self) -> u64 {
        let cycle_rows = self.collections.get_rows().iter().filter(|row| row.group == GcKind::Cycle);
        let collection_count = cycle_rows.map(|row| row.value).fold(0, u64::saturating_add);
        // OpenJ9's concurrent scavenge is a cycle whose collection has the kind `Young`.
        collection_count.max(self.cycles.summary.count)
    }

    /// Returns the number of observations that were counted as `other` because a map was full.
    pub fn get_overflow_count(&self) -> u64 {
        let overflow_counts = [
            self.cycle_pause_phases.get_overflow_count(),
            self.phases.get_overflow_count(),
            self.collections.get_overflow_count(),
            self.callers.get_overflow_count(),
            self.operations.get_overflow_count(),
        ];
        overflow_counts.into_iter().fold(0, u64::saturating_add)
    }
}

#[inline]
fn increment_counter(counter: &mut u64, amount: u64) {
    *counter = counter.saturating_add(amount);
}

/// Converts a cause in a log to a label value.
pub fn build_cause_label(cause: &[u8]) -> String {
    ExplicitGcCause::from_cause(cause)
        .map_or_else(|| build_label_value(cause), |explicit| explicit.as_label().to_owned())
}

/// Converts the `name` of a phase to a label value, with its generation as a prefix: `mark`, or `old_mark`.
pub fn build_phase_label(generation: Option<Generation>, name: &[u8]) -> String {
    generation.map_or_else(
        || build_label_value(name),
        |generation| format!("{}_{}", generation.as_label(), build_label_value(name)),
    )
}
