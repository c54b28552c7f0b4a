//! [`PauseStatistics`]: accurate pause percentiles, the longest pauses, and non-GC safepoints by operation.
//!
//! Their size is bounded.

use super::TargetAnalysis;
use super::duration_stats::DurationStats;
use super::formatting::{decode_log_text, format_pause_name};
use super::quantiles::QuantileSketch;
use crate::event::{Cycle, Event, GcKind, Nanos, Pause, Time};
use crate::stats::LabelMap;

const MAX_LONGEST_PAUSES: usize = 10;
/// The number of distinct VM operations that are kept by name. Further ones are counted as `other`.
const MAX_OPERATIONS: usize = 64;

/// One of the longest pauses of a log. It is an owned copy of a [`Pause`].
#[derive(Clone, Debug)]
pub struct LongPause {
    pub end: Time,
    pub duration: Nanos,
    pub kind: GcKind,
    pub name: String,
    pub cause: String,
    pub gc_id: Option<u32>,
    /// Whether `cause` is to be taken from the cycle with the same `gc_id`. ZGC can log the cause only at
    /// the end of a cycle.
    awaits_cause: bool,
}

/// The statistics that are kept in addition to a [`TargetAnalysis`].
#[derive(Debug, Default)]
pub struct PauseStatistics {
    /// The durations of the pauses, indexed by [`GcKind`].
    pub(super) durations_by_kind: [QuantileSketch; GcKind::ALL.len()],
    /// The longest pauses, in descending order of duration.
    pub(super) longest_pauses: Vec<LongPause>,
    /// The non-GC safepoints, by the name of their VM operation. The name is empty if it is not logged.
    pub(super) non_gc_operations: LabelMap<(), DurationStats>,
}

impl PauseStatistics {
    /// Updates the statistics with `event`. `analysis` must have recorded every earlier event, but not
    /// `event` itself.
    #[inline(always)] // Part of a 2% saving on the text report of the jdk7-parallel-minimal benchmark.
    pub fn record_event(&mut self, event: &Event<'_>, analysis: &TargetAnalysis) {
        match event {
            Event::Pause(pause) => {
                self.durations_by_kind[pause.kind as usize].record_duration(pause.duration);
                let shortest_retained = self.longest_pauses.get(MAX_LONGEST_PAUSES - 1);
                if shortest_retained.is_none_or(|shortest| pause.duration > shortest.duration) {
                    self.insert_long_pause(pause);
                }
            }
            Event::Cycle(cycle) => self.assign_cycle_cause(cycle),
            Event::JvmStart(_) | Event::JvmAdded { .. } => {
                // GC ids restart, so no later cycle belongs to these pauses.
                for pause in &mut self.longest_pauses {
                    pause.awaits_cause = false;
                }
            }
            Event::Safepoint(safepoint) => {
                if let Some(duration) = analysis.finding_stats.get_non_gc_duration(safepoint) {
                    let name = safepoint.operation;
                    let stats = self.non_gc_operations.get_or_insert(
                        (),
                        name,
                        || MAX_OPERATIONS,
                        || decode_log_text(name),
                    );
                    stats.record_duration(duration);
                }
            }
            _ => {}
        }
    }

    /// Returns the durations of the pauses of all kinds.
    pub fn merge_durations(&self) -> QuantileSketch {
        let mut durations = QuantileSketch::default();
        self.durations_by_kind.iter().for_each(|kind_durations| durations.merge_from(kind_durations));
        durations
    }

    /// Inserts `pause` into `longest_pauses`, and evicts the shortest one if the list is full.
    #[cold]
    fn insert_long_pause(&mut self, pause: &Pause<'_>) {
        let long_pause = LongPause {
            end: pause.end,
            duration: pause.duration,
            kind: pause.kind,
            name: format_pause_name(pause),
            cause: decode_log_text(pause.cause),
            gc_id: pause.gc_id,
            awaits_cause: pause.kind == GcKind::Cycle && pause.gc_id.is_some() && pause.cause.is_empty(),
        };
        let index = self.longest_pauses.partition_point(|retained| retained.duration >= pause.duration);
        self.longest_pauses.insert(index, long_pause);
        self.longest_pauses.truncate(MAX_LONGEST_PAUSES);
    }

    /// Copies the cause of `cycle` to those of its pauses in `longest_pauses` that have none.
    #[inline(never)]
    fn assign_cycle_cause(&mut self, cycle: &Cycle<'_>) {
        for pause in &mut self.longest_pauses {
            if pause.awaits_cause && pause.gc_id == cycle.gc_id {
                pause.cause = decode_log_text(cycle.cause);
                pause.awaits_cause = false;
            }
        }
    }
}
