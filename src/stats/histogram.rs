//! Summaries and histograms of durations.
//!
//! A [`DurationSummary`] has a count and a sum. A [`Histogram`] also counts each observation in a classic bucket, whose
//! bounds the caller passes, and in a Prometheus native bucket. It stores only the range of buckets that is in use.

use super::bucket_counts::BucketCounts;
use crate::event::{Nanos, SECOND};
use crate::state::schema::stats::{DurationSummaryRecord, HistogramRecord};

/// The schema of the native buckets. Each power of two has 2^3 buckets, so their bounds are 9% apart.
pub const NATIVE_SCHEMA: i32 = 3;

/// An octave is the range from one power of two to the next. One second in nanoseconds is in this octave.
const SECOND_OCTAVE: u32 = SECOND.ilog2();

/// The native bucket bounds in that octave, 2^(-7/8) to 2^0 seconds, normalized: shifted left until their top bit is
/// set. The bounds of every other octave normalize to the same values.
const NORMALIZED_BOUNDS: [u64; 1 << NATIVE_SCHEMA] = {
    // 2^(1/8) to 2^(8/8).
    let factors: [f64; 8] = [
        1.090_507_732_665_257_7,
        1.189_207_115_002_721,
        1.296_839_554_651_009_6,
        std::f64::consts::SQRT_2,
        1.542_210_825_407_940_7,
        1.681_792_830_507_429,
        1.834_008_086_409_342_4,
        2.0,
    ];
    let mut bounds = [0; 8];
    let mut index = 0;
    while index < bounds.len() {
        bounds[index] = (factors[index] / 2.0 * (SECOND << SECOND.leading_zeros()) as f64) as u64;
        index += 1;
    }
    bounds
};

/// A lookup table by the four bits after the top bit of a normalized duration, which select a sixteenth of an octave.
/// Each entry has the number of [`NORMALIZED_BOUNDS`] below that range, and the next bound. A range has at most one.
const BOUNDS_BY_LEADING_BITS: [(i16, u64); 16] = {
    let mut table = [(0, 0); 16];
    let mut index = 0;
    let mut lower_count = 0;
    while index < table.len() {
        let range_start = (16 + index as u64) << 59;
        if lower_count < NORMALIZED_BOUNDS.len() && NORMALIZED_BOUNDS[lower_count] < range_start {
            lower_count += 1;
        }
        let next_bound =
            if lower_count < NORMALIZED_BOUNDS.len() { NORMALIZED_BOUNDS[lower_count] } else { u64::MAX };
        table[index] = (lower_count as i16, next_bound);
        index += 1;
    }
    table
};

/// The count and the sum of observed durations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DurationSummary {
    /// The number of observations.
    pub count: u64,
    /// The sum of their durations.
    pub sum: Nanos,
}

impl DurationSummary {
    /// Adds one observation.
    #[inline]
    pub fn record_duration(&mut self, duration: Nanos) {
        self.merge_from(&DurationSummary { count: 1, sum: duration });
    }

    /// Adds all observations of `other`.
    #[inline]
    pub fn merge_from(&mut self, other: &DurationSummary) {
        self.count = self.count.wrapping_add(other.count);
        self.sum = self.sum.saturating_add(other.sum);
    }

    pub(super) fn to_record(self) -> DurationSummaryRecord {
        DurationSummaryRecord { count: self.count, sum: self.sum }
    }

    pub(super) fn from_record(record: DurationSummaryRecord) -> DurationSummary {
        DurationSummary { count: record.count, sum: record.sum }
    }
}

/// Counts of durations by bucket. The owner stores the classic bounds, because many histograms share them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Histogram {
    /// The count and the sum of all observations.
    pub summary: DurationSummary,
    /// The count of each classic bucket, not cumulative, up to the highest bucket in use.
    classic: BucketCounts,
    /// The native bucket index of `native[0]`.
    native_offset: i16,
    /// The counts of consecutive native buckets. An observation of zero has no native bucket, and is only in `summary`.
    native: BucketCounts,
}

impl Histogram {
    /// Adds one observation. `bounds` are the upper bounds of the classic buckets.
    #[inline]
    pub fn record_duration(&mut self, duration: Nanos, bounds: &[Nanos]) {
        self.summary.record_duration(duration);
        // Frequent events are short, so a linear search is faster than a binary search.
        self.add_to_classic_bucket(bounds.iter().take_while(|&&bound| bound < duration).count(), 1);
        if duration > 0 {
            self.add_to_native_bucket(compute_native_index(duration), 1);
        }
    }

    /// Adds all observations of `other`, which must have the same classic bounds.
    pub fn merge_from(&mut self, other: &Histogram) {
        self.summary.merge_from(&other.summary);
        for (index, count) in other.classic.iter().enumerate() {
            self.add_to_classic_bucket(index, count);
        }
        for (index, count) in other.iter_native_buckets() {
            self.add_to_native_bucket(index, count);
        }
    }

    /// Moves the classic counts from `old_bounds` to `new_bounds`. The cumulative count of a bound in both stays exact.
    ///
    /// Each count moves to the first bucket whose bound is at least its old bound.
    pub fn change_bounds(&mut self, old_bounds: &[Nanos], new_bounds: &[Nanos]) {
        for (index, count) in std::mem::take(&mut self.classic).iter().enumerate() {
            let upper_bound = old_bounds.get(index).copied().unwrap_or(Nanos::MAX);
            self.add_to_classic_bucket(new_bounds.partition_point(|&bound| bound < upper_bound), count);
        }
    }

    /// Returns the cumulative count of each classic bucket. The iterator is infinite and repeats the total.
    pub fn iter_cumulative_counts(&self) -> impl Iterator<Item = u64> {
        self.classic.iter().chain(std::iter::repeat(0)).scan(0u64, |total, count| {
            *total = total.wrapping_add(count);
            Some(*total)
        })
    }

    /// Returns the index and count of each native bucket that is not empty, in ascending order.
    pub fn iter_native_buckets(&self) -> impl Iterator<Item = (i16, u64)> {
        (self.native_offset..=i16::MAX).zip(self.native.iter()).filter(|&(_, count)| count > 0)
    }

    pub(super) fn to_record(&self) -> HistogramRecord {
        HistogramRecord {
            count: self.summary.count,
            sum: self.summary.sum,
            classic_counts: self.classic.iter().collect(),
            native_offset: self.native_offset,
            native_counts: self.native.iter().collect(),
        }
    }

    pub(super) fn from_record(record: HistogramRecord) -> Histogram {
        Histogram {
            summary: DurationSummary { count: record.count, sum: record.sum },
            classic: BucketCounts::from_counts(record.classic_counts),
            native_offset: record.native_offset,
            native: BucketCounts::from_counts(record.native_counts),
        }
    }

    #[inline]
    fn add_to_classic_bucket(&mut self, index: usize, count: u64) {
        if self.classic.try_add(index, count).is_none() {
            self.classic.add_with_padding(0, index, count);
        }
    }

    #[inline]
    fn add_to_native_bucket(&mut self, index: i16, count: u64) {
        let offset = usize::from(index.wrapping_sub(self.native_offset).cast_unsigned());
        if self.native.try_add(offset, count).is_none() {
            self.add_to_new_native_bucket(index, count);
        }
    }

    /// Extends `native` to include the bucket `index`, and adds `count` to that bucket.
    #[cold]
    fn add_to_new_native_bucket(&mut self, index: i16, count: u64) {
        let old_offset = if self.native.iter().next().is_none() { index } else { self.native_offset };
        self.native_offset = old_offset.min(index);
        let prefix_length = usize::from(old_offset.abs_diff(self.native_offset));
        self.native.add_with_padding(prefix_length, usize::from(index.abs_diff(self.native_offset)), count);
    }
}

/// Returns the native bucket index of `duration`, which must not be zero: `ceil(log2(seconds) * 2^NATIVE_SCHEMA)`.
///
/// It uses integers, which take a third of the time of floating-point numbers.
#[inline]
fn compute_native_index(duration: Nanos) -> i16 {
    let octave = (duration | 1).ilog2();
    let normalized = duration << (63 - octave);
    let (lower_count, next_bound) = BOUNDS_BY_LEADING_BITS[(normalized >> 59) as usize % 16];
    let first_index_of_octave = ((octave as i16 - SECOND_OCTAVE as i16 - 1) << NATIVE_SCHEMA) + 1;
    first_index_of_octave + lower_count + i16::from(next_bound < normalized)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::to_seconds;

    #[test]
    fn compute_native_index_equals_floating_point_formula() {
        let around_bounds = (-200..100).flat_map(|index| {
            let bound = (2f64.powf(f64::from(index) / 8.0) * SECOND as f64) as Nanos;
            [bound - 1, bound, bound + 1]
        });
        for duration in
            (1..4000).map(|step| step * step * 7919).chain(around_bounds).chain([1, 2, 3, Nanos::MAX])
        {
            let expected = (to_seconds(duration).log2() * 8.0).ceil() as i16;
            assert_eq!(compute_native_index(duration), expected, "{duration} ns");
        }
    }

    #[test]
    fn counts_beyond_16_bits_are_exact_and_survive_a_record() {
        let mut histogram = Histogram::default();
        for duration in std::iter::repeat_n(SECOND, 70_000).chain([SECOND / 2, 2 * SECOND]) {
            histogram.record_duration(duration, &[SECOND / 2, SECOND]);
        }
        assert_eq!(histogram.iter_cumulative_counts().take(3).collect::<Vec<_>>(), [1, 70_001, 70_002]);
        assert_eq!(histogram.iter_native_buckets().collect::<Vec<_>>(), [(-8, 1), (0, 70_000), (8, 1)]);
        assert_eq!(Histogram::from_record(histogram.to_record()), histogram);
    }

    #[test]
    fn change_bounds_keeps_cumulative_count_of_shared_bounds() {
        let mut histogram = Histogram::default();
        for duration in [1, 10, 11, 20, 25, 99] {
            histogram.record_duration(duration, &[10, 20, 30]);
        }
        histogram.change_bounds(&[10, 20, 30], &[15, 20, 40]);
        assert_eq!(histogram.iter_cumulative_counts().take(4).collect::<Vec<_>>(), [2, 4, 5, 6]);
    }
}
