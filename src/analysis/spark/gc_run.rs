//! [`GcRun`]: what the join needs to know about one JVM process, apart from its individual pauses.
//!
//! Timestamps are on the wall clock of the log, which can differ from the driver's.

use super::PauseInterval;
use crate::event::{Event, ExitReason, GcKind, Nanos, Time};

/// The lifetime and the totals of one run.
#[derive(Clone, Debug, Default)]
pub struct GcRun {
    /// Whether the log shows the JVM's start. If not, the pauses before `first_event_time` are unknown.
    pub has_start: bool,
    /// When the JVM started. `None` if the log has no wall clock, or neither an uptime nor the start.
    pub jvm_start_time: Option<Nanos>,
    pub first_event_time: Option<Nanos>,
    pub last_event_time: Option<Nanos>,
    pub exit_reason: Option<ExitReason>,
    /// The start of the pause inside which the log ends.
    pub unfinished_pause_start: Option<Time>,
    pub pause_count: u64,
    /// The number of pauses that have no wall-clock timestamp.
    untimed_pause_count: u64,
    pub pause_time: Nanos,
    /// The part of `pause_time` that explicit GC requests caused.
    pub explicit_pause_time: Nanos,
    pub longest_pause: Nanos,
    /// The highest heap usage after any collection, which is an upper bound on the live set.
    pub peak_after_gc_bytes: Option<u64>,
}

impl GcRun {
    /// Updates the run with `event`. Returns the interval of a pause that has a wall-clock timestamp.
    pub fn record_event(&mut self, event: &Event<'_>) -> Option<PauseInterval> {
        match *event {
            Event::JvmStart(timestamp) => {
                self.has_start = true;
                self.record_timestamp(timestamp.fill_missing_clocks(Time::from_uptime(0)));
            }
            Event::JvmExit(timestamp, reason) => {
                self.record_timestamp(timestamp);
                self.exit_reason = Some(reason);
                if reason == ExitReason::InPause {
                    self.unfinished_pause_start.get_or_insert(timestamp);
                }
            }
            Event::Pause(pause) => {
                self.record_timestamp(pause.end.saturating_sub(pause.duration));
                self.record_timestamp(pause.end);
                self.pause_count += 1;
                self.untimed_pause_count += u64::from(pause.end.get_wall_time().is_none());
                self.pause_time = self.pause_time.saturating_add(pause.duration);
                self.longest_pause = self.longest_pause.max(pause.duration);
                let start = pause.end.get_wall_time()?.saturating_sub(pause.duration);
                let is_cycle_pause = pause.kind == GcKind::Cycle;
                return Some(PauseInterval { start, duration: pause.duration, is_cycle_pause });
            }
            Event::Cycle(cycle) => self.record_timestamp(cycle.end),
            Event::Safepoint(safepoint) => self.record_timestamp(safepoint.end),
            Event::ExplicitGcPause(_, duration) => {
                self.explicit_pause_time = self.explicit_pause_time.saturating_add(duration);
            }
            Event::Heap(heap) => self.peak_after_gc_bytes = self.peak_after_gc_bytes.max(Some(heap.after)),
            _ => {}
        }
        None
    }

    /// Updates the times of the first and last event, and derives the JVM's start if it is unknown. Ignores a
    /// `timestamp` without the wall clock.
    fn record_timestamp(&mut self, timestamp: Time) {
        let Some(wall) = timestamp.get_wall_time() else { return };
        self.first_event_time.get_or_insert(wall);
        self.last_event_time = self.last_event_time.max(Some(wall));
        if self.jvm_start_time.is_none() {
            self.jvm_start_time = timestamp.get_uptime().and_then(|uptime| wall.checked_sub(uptime));
        }
    }

    /// Whether no event has shown a JVM's start, a pause or a wall-clock timestamp.
    pub fn is_empty(&self) -> bool {
        !self.has_start && self.pause_count == 0 && self.first_event_time.is_none()
    }

    /// Whether most of its pauses cannot be placed on the wall clock.
    pub fn lacks_wall_clock(&self) -> bool {
        self.untimed_pause_count > self.pause_count / 2
    }
}
