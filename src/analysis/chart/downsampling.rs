//! [`DownsampledPoints`], the points of one series in bounded memory.
//!
//! All points are kept up to a limit. Beyond it, the axis is divided into intervals whose width is a power of two, and
//! the points of each interval are merged into one.

use crate::event::Nanos;
use crate::sorting::CompactSort;

/// A point that can stand for several.
pub(super) trait ChartPoint {
    fn get_position(&self) -> Nanos;

    /// Makes this point also stand for `other`, which is then dropped.
    fn merge_point(&mut self, other: &mut Self);
}

/// At most twice `max_count` points.
pub(super) struct DownsampledPoints<T> {
    points: Vec<T>,
    max_count: usize,
    /// The number of leading points that are sorted and have an interval each. It is 0 until the first downsampling.
    downsampled_count: usize,
    /// The index of the point that the latest point was added as or merged into.
    latest_index: usize,
    width_log2: u32,
}

impl<T: ChartPoint> DownsampledPoints<T> {
    pub fn new(max_count: usize) -> DownsampledPoints<T> {
        DownsampledPoints {
            points: Vec::new(),
            max_count,
            downsampled_count: 0,
            latest_index: 0,
            width_log2: 0,
        }
    }

    /// Adds `point`, or merges it into a point of its interval. Downsamples first if there is no room for it.
    #[inline]
    pub fn add_point(&mut self, mut point: T) {
        if let Some(index) = self.find_point(point.get_position()) {
            self.latest_index = index;
            return self.points[index].merge_point(&mut point);
        }
        if self.points.len() >= 2 * self.max_count {
            self.reduce_point_count();
        }
        self.latest_index = self.points.len();
        self.points.push(point);
    }

    /// Returns at most `max_count` points, sorted by position.
    pub fn into_points(mut self) -> Vec<T> {
        self.reduce_point_count();
        self.points.shrink_to_fit();
        self.points
    }

    /// Returns the index of a point in the interval of `position`: the latest one, the one after that, or a
    /// downsampled one. Returns `None` before the first downsampling.
    #[inline]
    fn find_point(&self, position: Nanos) -> Option<usize> {
        let get_interval = |point: &T| point.get_position() >> self.width_log2;
        let interval = position >> self.width_log2;
        let downsampled_points = &self.points[..self.downsampled_count];
        let last_interval = get_interval(downsampled_points.last()?);
        for index in [self.latest_index, self.latest_index + 1] {
            if self.points.get(index).is_some_and(|point| get_interval(point) == interval) {
                return Some(index);
            }
        }
        // The position goes back only if runs overlap.
        (interval <= last_interval)
            .then(|| downsampled_points.binary_search_by_key(&interval, get_interval).ok())?
    }

    /// Sorts the points, and merges those of each interval if there are more than `max_count`. Doubles the width of the
    /// intervals until at most that many remain.
    #[cold]
    fn reduce_point_count(&mut self) {
        if !self.points.is_sorted_by_key(T::get_position) {
            self.points.sort_compactly_by_key(T::get_position);
        }
        while self.points.len() > self.max_count {
            let width_log2 = self.width_log2;
            self.points.dedup_by(|later, earlier| {
                let is_same_interval =
                    later.get_position() >> width_log2 == earlier.get_position() >> width_log2;
                if is_same_interval {
                    earlier.merge_point(later);
                }
                is_same_interval
            });
            if self.points.len() <= self.max_count || width_log2 == Nanos::BITS - 1 {
                break;
            }
            self.width_log2 += 1;
        }
        self.downsampled_count = self.points.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A position, and the number of points that it stands for.
    struct CountingPoint(Nanos, usize);

    impl ChartPoint for CountingPoint {
        fn get_position(&self) -> Nanos {
            self.0
        }

        fn merge_point(&mut self, other: &mut CountingPoint) {
            self.1 += other.1;
        }
    }

    #[test]
    fn points_of_overlapping_runs_are_each_merged_once_into_a_nearby_point() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut series = DownsampledPoints::new(100);
        let mut expected_counts = [0; 16];
        for _ in 0..20 {
            for position in (random.u64(..1 << 16)..1 << 16).step_by(random.usize(1..50)) {
                series.add_point(CountingPoint(position, 1));
                expected_counts[(position >> 12) as usize] += 1;
            }
        }
        let points = series.into_points();

        assert!((50..=100).contains(&points.len()) && points.is_sorted_by_key(|point| point.0));
        let mut counts = [0; 16];
        points.iter().for_each(|point| counts[(point.0 >> 12) as usize] += point.1);
        assert_eq!(counts, expected_counts);
    }
}
