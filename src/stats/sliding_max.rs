//! The longest pause in a sliding window of five minutes.
//!
//! [`SlidingMax`] holds at most [`MAX_CANDIDATES`] pauses. It never reads the clock: the caller passes each timestamp.

use crate::event::{Nanos, SECOND};
use crate::state::schema::stats::SlidingMaxRecord;

/// The length of the window.
const WINDOW: Nanos = 300 * SECOND;
/// A pause that ends more than this after the current time is dated in the future, and is outside the window.
const MAX_CLOCK_SKEW: Nanos = 60 * SECOND;
const MAX_CANDIDATES: usize = 32;

/// The wall-clock end and the duration of a pause.
type PauseCandidate = (Nanos, Nanos);

/// The pauses that can still be the longest of the window, because no later pause is as long.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SlidingMax(Vec<PauseCandidate>);

impl SlidingMax {
    /// Records a pause that ended at the wall-clock timestamp `end`.
    ///
    /// Removes the last candidates that are neither later nor longer, and evicts others if the list is full.
    #[inline]
    pub fn record_pause(&mut self, end: Nanos, duration: Nanos) {
        let is_superseded = |&mut (last_end, last_duration): &mut PauseCandidate| {
            last_end <= end && last_duration <= duration
        };
        while self.0.pop_if(is_superseded).is_some() {}
        if self.0.len() >= MAX_CANDIDATES {
            self.evict_candidates(end);
        }
        self.0.push((end, duration));
    }

    /// Removes the expired candidates, and as many others as necessary to add a pause that ended at `now`.
    ///
    /// Candidates in the future of `now` keep at most half of the capacity. They are not all evicted, because they are
    /// valid if the new pause comes from an old file.
    #[cold]
    fn evict_candidates(&mut self, now: Nanos) {
        self.0.retain(|&(end, _)| !is_expired(end, now));
        self.0.sort_unstable();
        let mut future = self.0.split_off(self.0.partition_point(|&(end, _)| !is_in_future(end, now)));
        reduce_candidates(&mut future, MAX_CANDIDATES / 2);
        reduce_candidates(&mut self.0, MAX_CANDIDATES - 1 - future.len());
        // The next pauses are compared with the end of the list, so the future candidates must not be there.
        self.0.splice(..0, future);
    }

    /// Returns the duration of the longest pause that ended in the window before `now`, or zero.
    pub fn get_max_duration(&self, now: Nanos) -> Nanos {
        let in_window = self.0.iter().filter(|&&(end, _)| !is_expired(end, now) && !is_in_future(end, now));
        in_window.map(|&(_, duration)| duration).max().unwrap_or(0)
    }

    /// Releases the capacity that evicted candidates have left.
    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    /// Converts to the form in the state file.
    pub fn to_record(&self) -> SlidingMaxRecord {
        SlidingMaxRecord(self.0.clone())
    }

    /// Restores from the state file.
    pub fn from_record(record: SlidingMaxRecord) -> SlidingMax {
        let mut candidates = record.0;
        candidates.truncate(MAX_CANDIDATES);
        SlidingMax(candidates)
    }
}

/// Whether a pause that ended at `end` has left the window at `now`.
fn is_expired(end: Nanos, now: Nanos) -> bool {
    now.saturating_sub(end) >= WINDOW
}

/// Whether `end` is more than `MAX_CLOCK_SKEW` after `now`.
fn is_in_future(end: Nanos, now: Nanos) -> bool {
    end.saturating_sub(now) > MAX_CLOCK_SKEW
}

/// Reduces `candidates`, which are sorted by their end, to at most `max_count`. The longest pause is always kept.
fn reduce_candidates(candidates: &mut Vec<PauseCandidate>, max_count: usize) {
    for index in (1..candidates.len()).rev() {
        if candidates[index - 1].1 <= candidates[index].1 {
            candidates.remove(index - 1);
        }
    }
    // A candidate is the maximum from its predecessor's expiry to its own. Evict the one with the shortest such time.
    while candidates.len() > max_count
        && let Some(index) =
            (1..candidates.len()).min_by_key(|&index| candidates[index].0 - candidates[index - 1].0)
    {
        candidates.remove(index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn get_max_duration_returns_shorter_later_pause_after_longest_expires() {
        let mut sliding_max = SlidingMax::default();
        for (end, duration) in [(1000, 9), (1100, 2), (1200, 5), (1250, 1)] {
            sliding_max.record_pause(end * SECOND, duration);
        }
        let max_durations = [1299, 1301, 1501, 1551].map(|now| sliding_max.get_max_duration(now * SECOND));
        assert_eq!(max_durations, [9, 5, 1, 0]);
    }

    #[test]
    fn get_max_duration_ignores_pause_that_ends_more_than_a_minute_after_now() {
        let mut sliding_max = SlidingMax::default();
        sliding_max.record_pause(1061 * SECOND, 9);
        sliding_max.record_pause(1000 * SECOND, 2);
        assert_eq!(sliding_max.get_max_duration(1000 * SECOND), 2);
        assert_eq!(sliding_max.get_max_duration(1001 * SECOND), 9);
    }

    #[test]
    fn full_list_of_future_pauses_does_not_hide_current_pauses() {
        let mut sliding_max = SlidingMax::default();
        for index in 0..100 {
            sliding_max.record_pause((1_000_000 + index) * SECOND, 5000 - index);
        }
        // The durations fall, so each pause is the maximum when its predecessor expires.
        for index in 0..100 {
            let now = (1000 + 30 * index) * SECOND;
            sliding_max.record_pause(now, 1000 - index);
            assert_eq!(sliding_max.get_max_duration(now), 1000 - index.saturating_sub(9), "pause {index}");
            assert!(sliding_max.0.len() <= MAX_CANDIDATES);
        }
    }

    #[test]
    fn pauses_from_old_file_do_not_evict_current_maximum() {
        let mut sliding_max = SlidingMax::default();
        sliding_max.record_pause(1_000_000 * SECOND, 7);
        for index in 0..100 {
            sliding_max.record_pause((1000 + index) * SECOND, 1000 - index);
        }
        assert_eq!(sliding_max.get_max_duration(1_000_000 * SECOND), 7);
    }
}
