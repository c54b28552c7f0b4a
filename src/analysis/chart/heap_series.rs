//! The points of the heap chart: the occupancy before and after each collection, and the live set.

use super::downsampling::{ChartPoint, DownsampledPoints};
use crate::event::{Heap, Nanos};

/// One collection, or the extreme values of neighbouring ones.
#[derive(Clone, Copy, Debug)]
pub struct HeapPoint {
    pub position: Nanos,
    pub max_bytes_before_gc: u64,
    pub min_bytes_after_gc: u64,
    /// The lowest occupancy after a collection that included the old generation.
    pub min_live_bytes: Option<u64>,
}

impl ChartPoint for HeapPoint {
    fn get_position(&self) -> Nanos {
        self.position
    }

    fn merge_point(&mut self, other: &mut HeapPoint) {
        self.max_bytes_before_gc = self.max_bytes_before_gc.max(other.max_bytes_before_gc);
        self.min_bytes_after_gc = self.min_bytes_after_gc.min(other.min_bytes_after_gc);
        self.min_live_bytes = self.min_live_bytes.into_iter().chain(other.min_live_bytes).min();
    }
}

/// Builds the points of the heap chart.
pub(super) struct HeapSeries {
    points: DownsampledPoints<HeapPoint>,
    /// The latest collection. It is not in `points`, because a later line can give its live set.
    latest: Option<HeapPoint>,
}

impl HeapSeries {
    pub fn new(max_points: usize) -> HeapSeries {
        HeapSeries { points: DownsampledPoints::new(max_points), latest: None }
    }

    /// Adds the point of `heap` at `position`.
    pub fn record_heap(&mut self, heap: &Heap, position: Nanos) {
        self.store_latest_point();
        self.latest = Some(HeapPoint {
            position,
            max_bytes_before_gc: heap.before,
            min_bytes_after_gc: heap.after,
            min_live_bytes: heap.is_live_set.then_some(heap.after),
        });
    }

    /// Sets the live set of the last recorded collection.
    pub fn record_live_set(&mut self, live_bytes: u64) {
        if let Some(point) = &mut self.latest {
            point.min_live_bytes = Some(live_bytes);
        }
    }

    /// Returns at most `max_points` points, sorted by position.
    pub fn into_points(mut self) -> Vec<HeapPoint> {
        self.store_latest_point();
        self.points.into_points()
    }

    #[inline]
    fn store_latest_point(&mut self) {
        if let Some(point) = self.latest.take() {
            self.points.add_point(point);
        }
    }
}
