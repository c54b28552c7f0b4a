//! The bars of the overhead chart: the share of each interval with a pause or an allocation stall.

use std::ops::Range;

use crate::analysis::interval_union::{IntervalUnion, split_into_buckets};
use crate::event::{Nanos, SECOND};

/// The number of intervals into which the covered time is divided at most.
const MAX_BARS: u64 = 300;

/// The overhead in one interval. It begins and ends within a run.
#[derive(Clone, Debug)]
pub struct OverheadBar {
    pub interval: Range<Nanos>,
    /// The overhead divided by the time in `interval` during which a JVM ran.
    pub ratio: f64,
}

/// The overhead in one interval of an [`OverheadSeries`].
struct OverheadBucket {
    /// The interval's start divided by its width.
    number: u64,
    overhead: Nanos,
}

/// The overhead in intervals of equal width. The width doubles when there are too many.
pub(super) struct OverheadSeries {
    run_intervals: IntervalUnion,
    /// The intervals that have any overhead, in order.
    buckets: Vec<OverheadBucket>,
    /// The index of the bucket that was updated last.
    latest_index: usize,
    width: Nanos,
}

impl Default for OverheadSeries {
    fn default() -> OverheadSeries {
        OverheadSeries {
            run_intervals: IntervalUnion::default(),
            buckets: Vec::new(),
            latest_index: 0,
            width: SECOND,
        }
    }
}

impl OverheadSeries {
    /// Records a pause or a stall that took `duration` and ended at the position `end`, without the parts that the
    /// run's earlier intervals cover. Widens the buckets first if there would be too many.
    pub fn record_interval(&mut self, end: Nanos, duration: Nanos) {
        while self.buckets.len() as u64 > 2 * MAX_BARS || duration / (MAX_BARS + 1) >= self.width {
            self.double_width();
        }
        self.run_intervals.add_interval(end.saturating_sub(duration)..end, &mut |part| {
            for (number, overlap) in split_into_buckets(part, self.width) {
                if self.buckets.get(self.latest_index).is_none_or(|bucket| bucket.number != number) {
                    self.latest_index = find_or_insert_bucket(&mut self.buckets, number);
                }
                let overhead = &mut self.buckets[self.latest_index].overhead;
                *overhead = overhead.saturating_add(overlap);
            }
        });
    }

    /// Forgets the intervals of the current run, because those of another JVM can overlap them.
    pub fn end_run(&mut self) {
        self.run_intervals = IntervalUnion::default();
    }

    /// Returns the bars of the intervals with overhead, clipped to `runs`, which is sorted by start.
    pub fn into_bars(mut self, runs: &[Range<Nanos>]) -> Vec<OverheadBar> {
        let covered_duration = sum_durations(runs.iter().cloned());
        while covered_duration / self.width > MAX_BARS {
            self.double_width();
        }
        let build_bar = |&OverheadBucket { number, overhead }| {
            let start = number * self.width;
            let end = start.saturating_add(self.width);
            let overlaps = runs.iter().map(|run| run.start.max(start)..run.end.min(end));
            let overlaps = overlaps.filter(|overlap| !overlap.is_empty());
            let interval = overlaps.clone().reduce(|first, next| first.start..first.end.max(next.end))?;
            Some(OverheadBar { interval, ratio: (overhead as f64 / sum_durations(overlaps) as f64).min(1.0) })
        };
        self.buckets.iter().filter_map(build_bar).collect()
    }

    /// Doubles `width`, and merges each pair of buckets.
    fn double_width(&mut self) {
        self.width = self.width.saturating_mul(2);
        for OverheadBucket { number, overhead } in std::mem::take(&mut self.buckets) {
            let index = find_or_insert_bucket(&mut self.buckets, number / 2);
            self.buckets[index].overhead = self.buckets[index].overhead.saturating_add(overhead);
        }
    }
}

/// Returns the index of the bucket `number` in the sorted `buckets`. Inserts an empty one if there is none.
fn find_or_insert_bucket(buckets: &mut Vec<OverheadBucket>, number: u64) -> usize {
    buckets.binary_search_by_key(&number, |bucket| bucket.number).unwrap_or_else(|index| {
        buckets.insert(index, OverheadBucket { number, overhead: 0 });
        index
    })
}

fn sum_durations(intervals: impl Iterator<Item = Range<Nanos>>) -> Nanos {
    intervals.map(|interval| interval.end - interval.start).fold(0, Nanos::saturating_add)
}
