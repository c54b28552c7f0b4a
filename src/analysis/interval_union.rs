//! [`IntervalUnion`], which counts the time of overlapping intervals once.
//!
//! Under ZGC, many threads stall at the same time, and a stall can enclose a pause. The sum of their durations can
//! therefore exceed the elapsed time.

use std::collections::VecDeque;
use std::ops::Range;

use crate::event::Nanos;

/// How many disjoint intervals are kept. An overlap with an older one is counted twice.
const MAX_INTERVALS: usize = 256;

/// The union of the latest intervals.
#[derive(Clone, Debug, Default)]
pub struct IntervalUnion {
    /// Disjoint, and sorted.
    intervals: VecDeque<Range<Nanos>>,
}

impl IntervalUnion {
    /// Adds `interval`, and calls `on_new_part` with each part of it that the union did not contain.
    #[inline]
    pub fn add_interval(&mut self, interval: Range<Nanos>, on_new_part: &mut dyn FnMut(Range<Nanos>)) {
        if self.intervals.back().is_some_and(|last| last.end > interval.start) {
            self.merge_interval(interval, on_new_part);
        } else {
            if !interval.is_empty() {
                on_new_part(interval.clone());
            }
            self.intervals.push_back(interval);
        }
        if self.intervals.len() > MAX_INTERVALS {
            self.intervals.pop_front();
        }
    }

    /// Inserts `interval` in place of those that it overlaps, and calls `on_new_part` with the parts between those.
    #[inline(never)]
    fn merge_interval(&mut self, interval: Range<Nanos>, on_new_part: &mut dyn FnMut(Range<Nanos>)) {
        let later_count = self.intervals.iter().rev().take_while(|known| known.end > interval.start).count();
        let index = self.intervals.len() - later_count;
        let mut merged = interval.clone();
        let mut uncounted_start = interval.start;
        while self.intervals.get(index).is_some_and(|known| known.start < interval.end)
            && let Some(known) = self.intervals.remove(index)
        {
            if uncounted_start < known.start {
                on_new_part(uncounted_start..known.start);
            }
            uncounted_start = known.end;
            merged = merged.start.min(known.start)..merged.end.max(known.end);
        }
        if uncounted_start < interval.end {
            on_new_part(uncounted_start..interval.end);
        }
        self.intervals.insert(index, merged);
    }
}

/// Splits `interval` at the multiples of `width`. Yields the index of each bucket that it overlaps, and the overlap.
pub fn split_into_buckets(interval: Range<Nanos>, width: Nanos) -> impl Iterator<Item = (u64, Nanos)> {
    (interval.start / width..interval.end.div_ceil(width)).map(move |index| {
        let bucket_start = index * width;
        let overlap_end = interval.end.min(bucket_start.saturating_add(width));
        (index, overlap_end.saturating_sub(interval.start.max(bucket_start)))
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn add_interval_reports_each_covered_point_once_in_any_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut union = IntervalUnion::default();
            let mut expected_points = BTreeSet::new();
            let mut points = Vec::new();
            for _ in 0..20 {
                let start = random.u64(0..200);
                let interval = start..start + random.u64(0..30);
                expected_points.extend(interval.clone());
                union.add_interval(interval, &mut |part| points.extend(part));
            }
            points.sort_unstable();
            assert_eq!(points, Vec::from_iter(expected_points));
        }
    }

    #[test]
    fn split_into_buckets_returns_overlap_with_each_bucket() {
        assert_eq!(Vec::from_iter(split_into_buckets(7..31, 10)), [(0, 3), (1, 10), (2, 10), (3, 1)]);
    }
}
