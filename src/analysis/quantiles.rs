//! Estimates percentiles of durations, in memory that does not grow with the number of observations.
//!
//! A [`QuantileSketch`] is accurate to 1%, and uses the nearest-rank definition of a percentile.

use crate::event::Nanos;

/// A sketch's bucket is identified by the exponent and the first 6 of the 52 mantissa bits of a duration
/// as an `f64`. The midpoint of a bucket is therefore within 1/128 of every value in it.
const DROPPED_MANTISSA_BITS: u32 = 52 - 6;
/// The identifying bits of the bucket at index 0, which starts at 1 ns.
const FIRST_BUCKET_BITS: u64 = 1f64.to_bits() >> DROPPED_MANTISSA_BITS;

/// A histogram of durations with 64 buckets for each power of two.
#[derive(Clone, Debug, Default)]
pub struct QuantileSketch {
    /// The number of observations in each bucket, up to the highest bucket that has one.
    bucket_counts: Vec<u64>,
    /// The exact maximum of the observations.
    pub max: Nanos,
}

impl QuantileSketch {
    /// Adds one observation.
    #[inline]
    pub fn record_duration(&mut self, duration: Nanos) {
        let bucket_bits = (duration as f64).to_bits() >> DROPPED_MANTISSA_BITS;
        let index = bucket_bits.saturating_sub(FIRST_BUCKET_BITS) as usize;
        if index >= self.bucket_counts.len() {
            self.bucket_counts.resize(index + 1, 0);
        }
        self.bucket_counts[index] += 1;
        self.max = self.max.max(duration);
    }

    /// Adds all observations of `other`.
    pub fn merge_from(&mut self, other: &QuantileSketch) {
        self.bucket_counts.resize(self.bucket_counts.len().max(other.bucket_counts.len()), 0);
        for (count, other_count) in self.bucket_counts.iter_mut().zip(&other.bucket_counts) {
            *count += other_count;
        }
        self.max = self.max.max(other.max);
    }

    /// Estimates the shortest duration that `percent` percent of the observations do not exceed.
    /// Returns zero if there are no observations.
    pub fn estimate_percentile(&self, percent: u64) -> Nanos {
        let total_count = self.bucket_counts.iter().sum();
        let rank = compute_nearest_rank(total_count, percent);
        if rank >= total_count {
            return self.max;
        }
        let indexed_counts = self.bucket_counts.iter().enumerate();
        let buckets = indexed_counts.map(|(index, &count)| (compute_sketch_midpoint(index), count));
        find_value_at_rank(buckets, rank).map_or(self.max, |midpoint| midpoint.min(self.max))
    }
}

/// Returns the midpoint of the sketch bucket at `index`: its identifying bits, followed by a 1 bit.
fn compute_sketch_midpoint(index: usize) -> Nanos {
    let bucket_bits = FIRST_BUCKET_BITS + index as u64;
    f64::from_bits((2 * bucket_bits + 1) << (DROPPED_MANTISSA_BITS - 1)) as Nanos
}

/// Returns the 1-based rank of the percentile `percent` among `total_count` sorted observations.
fn compute_nearest_rank(total_count: u64, percent: u64) -> u64 {
    total_count.saturating_mul(percent).div_ceil(100).max(1)
}

/// Returns the value of the bucket that contains the observation with the 1-based `rank`. `buckets` are
/// pairs of a value and its count, in ascending order of value.
fn find_value_at_rank(buckets: impl Iterator<Item = (Nanos, u64)>, rank: u64) -> Option<Nanos> {
    let mut cumulative_count = 0u64;
    for (value, count) in buckets {
        cumulative_count = cumulative_count.saturating_add(count);
        if cumulative_count >= rank {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Generates durations of at least 1024 ns, spread over all orders of magnitude.
    fn generate_duration() -> impl Strategy<Value = Nanos> {
        (1000..u64::MAX, 0..50u32).prop_map(|(bits, shift)| bits >> shift | 1024)
    }

    proptest! {
        #[test]
        fn sketch_percentile_is_within_one_percent_of_exact_value(
            mut durations in prop::collection::vec(generate_duration(), 1..300),
            percent in 1..=100usize,
        ) {
            let mut sketch = QuantileSketch::default();
            for &duration in &durations {
                sketch.record_duration(duration);
            }
            durations.sort_unstable();
            let expected = durations[(durations.len() * percent).div_ceil(100) - 1];
            prop_assert!(sketch.estimate_percentile(percent as u64).abs_diff(expected) <= expected / 100);
        }
    }
}
