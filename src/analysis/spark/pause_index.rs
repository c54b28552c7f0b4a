//! [`PauseIndex`], which answers how long a JVM was paused in any interval of the wall clock.

use std::ops::Range;

use crate::event::Nanos;
use crate::sorting::CompactSort;

/// One pause on the wall clock of its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PauseInterval {
    pub start: Nanos,
    pub duration: Nanos,
    /// Whether it belongs to a concurrent cycle, as G1's Remark does. Before JDK 20, Spark's `JVM GC Time` omits those.
    pub is_cycle_pause: bool,
}

impl PauseInterval {
    pub fn get_end(&self) -> Nanos {
        self.start.saturating_add(self.duration)
    }
}

/// An amount of pause time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PauseTime {
    pub total: Nanos,
    /// The part of `total` in pauses of concurrent cycles.
    pub in_cycles: Nanos,
}

impl PauseTime {
    /// Returns the sum of `self` and the part of `pause` before `end`.
    fn add_part_before(self, pause: &PauseInterval, end: Nanos) -> PauseTime {
        let duration = pause.duration.min(end.saturating_sub(pause.start));
        let cycle_duration = if pause.is_cycle_pause { duration } else { 0 };
        // Pauses do not overlap and end within the range of `Nanos`, so their sum cannot overflow.
        PauseTime { total: self.total + duration, in_cycles: self.in_cycles + cycle_duration }
    }
}

/// The pauses of one run with their cumulative durations.
#[derive(Debug, Default)]
pub struct PauseIndex {
    /// Sorted by start, without overlaps.
    pauses: Vec<PauseInterval>,
    /// For each of `pauses`, the sum of those before it.
    earlier_times: Vec<PauseTime>,
}

impl PauseIndex {
    /// Sorts `pauses` and computes their cumulative durations. Timestamps are rounded to milliseconds, so consecutive
    /// pauses can seem to overlap. The later one is then delayed, which preserves its duration.
    pub fn new(mut pauses: Vec<PauseInterval>) -> PauseIndex {
        pauses.sort_compactly_by_key(|pause| pause.start);
        let mut earlier_times = Vec::with_capacity(pauses.len());
        let mut sum = PauseTime::default();
        let mut previous_end = 0;
        for pause in &mut pauses {
            pause.start = pause.start.max(previous_end);
            previous_end = pause.get_end();
            earlier_times.push(sum);
            sum = sum.add_part_before(pause, previous_end);
        }
        PauseIndex { pauses, earlier_times }
    }

    /// Returns the pauses in order of their start.
    pub fn get_pauses(&self) -> &[PauseInterval] {
        &self.pauses
    }

    /// Returns the pauses in order of their start.
    pub fn into_pauses(self) -> Vec<PauseInterval> {
        self.pauses
    }

    /// Returns the pause time within `interval`.
    pub fn compute_overlap(&self, interval: Range<Nanos>) -> PauseTime {
        let before_start = self.sum_pauses_before(interval.start);
        let before_end = self.sum_pauses_before(interval.end);
        PauseTime {
            total: before_end.total.saturating_sub(before_start.total),
            in_cycles: before_end.in_cycles.saturating_sub(before_start.in_cycles),
        }
    }

    /// Returns the pause time before `time`, including the elapsed part of a pause that contains it.
    fn sum_pauses_before(&self, time: Nanos) -> PauseTime {
        let last_index = self.pauses.partition_point(|pause| pause.start < time).checked_sub(1);
        last_index
            .map_or_default(|index| self.earlier_times[index].add_part_before(&self.pauses[index], time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_pause(start: Nanos, duration: Nanos) -> PauseInterval {
        PauseInterval { start, duration, is_cycle_pause: false }
    }

    #[test]
    fn compute_overlap_equals_sum_over_each_pause() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut pauses: Vec<_> = (0..200).map(|index| build_pause(index * 50, random.u64(..=50))).collect();
        random.shuffle(&mut pauses);
        let index = PauseIndex::new(pauses.clone());
        for _ in 0..1000 {
            let start = random.u64(..11_000);
            let end = start + random.u64(..500);
            let overlaps =
                pauses.iter().map(|pause| pause.get_end().min(end).saturating_sub(pause.start.max(start)));
            assert_eq!(index.compute_overlap(start..end).total, overlaps.sum::<Nanos>(), "{start}..{end}");
        }
    }

    #[test]
    fn overlapping_pauses_keep_their_durations_without_overflow() {
        let index = PauseIndex::new(vec![build_pause(10, 10), build_pause(19, 10)]);
        assert_eq!(index.compute_overlap(0..100).total, 20);
        let index = PauseIndex::new(vec![build_pause(0, Nanos::MAX), build_pause(1, Nanos::MAX)]);
        assert_eq!(index.compute_overlap(0..Nanos::MAX).total, Nanos::MAX);
    }
}
