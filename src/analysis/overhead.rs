//! [`OverheadTracker`]: the time for which any allocation was stalled, and the minute with the most pause time.

use super::signals::TimeRange;
use crate::event::{Nanos, SECOND, Time};

const MINUTE: Nanos = 60 * SECOND;

/// The statistics of overhead that depend on when pauses and stalls occurred.
#[derive(Clone, Debug, Default)]
pub struct OverheadTracker {
    /// The time in which at least one allocation was stalled. Stalls of several threads overlap.
    pub stalled_time: Nanos,
    /// The highest total of the recorded pauses that ended within one minute of the log's clock.
    pub worst_minute_pause_time: Nanos,
    /// The end of the last pause in that minute.
    worst_minute_end: Time,
    /// The minute in which the latest pause ended, counted from the zero of the log's clock.
    current_minute: u64,
    current_minute_pause_time: Nanos,
    /// The start and end of the latest interval of overlapping stalls.
    stall_interval: (Nanos, Nanos),
    /// The end of the interval before that. No later stall is counted before it.
    previous_stall_end: Nanos,
}

impl OverheadTracker {
    /// Adds a pause to the minute in which it ended, if it has a timestamp, and updates the worst minute.
    #[inline]
    pub fn record_pause(&mut self, end: Time, duration: Nanos) {
        let Some(position) = end.get_uptime().or(end.get_wall_time()) else { return };
        let minute = position / MINUTE;
        if minute != self.current_minute {
            self.current_minute = minute;
            self.current_minute_pause_time = 0;
        }
        self.current_minute_pause_time = self.current_minute_pause_time.saturating_add(duration);
        if self.current_minute_pause_time > self.worst_minute_pause_time {
            self.worst_minute_pause_time = self.current_minute_pause_time;
            self.worst_minute_end = end;
        }
    }

    /// Adds the part of a stall that no earlier stall covers to `stalled_time`. A stall without a timestamp counts in
    /// full.
    pub fn record_stall(&mut self, end: Time, duration: Nanos) {
        let Some(stall_end) = end.get_uptime().or(end.get_wall_time()) else {
            self.stalled_time = self.stalled_time.saturating_add(duration);
            return;
        };
        let stall_start = stall_end.saturating_sub(duration).max(self.previous_stall_end).min(stall_end);
        let (interval_start, interval_end) = self.stall_interval;
        let added_time = if stall_start >= interval_end {
            self.previous_stall_end = interval_end;
            self.stall_interval = (stall_start, stall_end);
            stall_end - stall_start
        } else {
            self.stall_interval = (interval_start.min(stall_start), interval_end.max(stall_end));
            (self.stall_interval.1 - self.stall_interval.0) - (interval_end - interval_start)
        };
        self.stalled_time = self.stalled_time.saturating_add(added_time);
    }

    /// Returns the minute that ends with the last pause of `worst_minute_pause_time`.
    pub fn get_worst_minute(&self) -> TimeRange {
        TimeRange { start: self.worst_minute_end.saturating_sub(MINUTE), end: self.worst_minute_end }
    }

    /// Resets the state that depends on the current run's clock.
    pub fn end_run(&mut self) {
        *self = OverheadTracker {
            stalled_time: self.stalled_time,
            worst_minute_pause_time: self.worst_minute_pause_time,
            worst_minute_end: self.worst_minute_end,
            ..OverheadTracker::default()
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stalled_time_counts_overlapping_stalls_once() {
        let mut tracker = OverheadTracker::default();
        for (end, duration) in [(100, 40), (100, 30), (110, 60), (200, 10)] {
            tracker.record_stall(Time::from_uptime(end), duration);
        }
        assert_eq!(tracker.stalled_time, 70);
    }
}
