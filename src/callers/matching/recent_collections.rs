//! The latest collections of any cause, as the log and JFR each recorded them.
//!
//! Both inputs use the same GC ids. [`RecentCollections`] uses them to find the collections within a call, and to
//! estimate the skew between the two clocks.

use std::collections::VecDeque;

use super::clock_alignment::TIMESTAMP_TOLERANCE;
use super::intervals::{JfrInterval, LogInterval, Micros};

/// The number of collections kept for each input. It covers the second by which a live recording lags the log.
pub const MAX_RECENT_COLLECTIONS: usize = 32;
/// The number of collections from which the skew is estimated.
const SKEW_SAMPLE_COUNT: usize = 5;

/// The GC id and interval of each input's latest collections, oldest first.
#[derive(Debug, Default)]
pub struct RecentCollections {
    pub in_log: VecDeque<(u32, LogInterval)>,
    pub in_jfr: VecDeque<(u32, JfrInterval)>,
}

impl RecentCollections {
    /// Appends a collection to `in_log`, and evicts the oldest if that is full.
    pub fn record_log_collection(&mut self, gc_id: u32, interval: LogInterval) {
        push_bounded(&mut self.in_log, (gc_id, interval));
    }

    /// Appends a collection to `in_jfr`, and evicts the oldest if that is full.
    pub fn record_jfr_collection(&mut self, gc_id: u32, interval: JfrInterval) {
        push_bounded(&mut self.in_jfr, (gc_id, interval));
    }

    /// Returns the lowest and highest GC id of the collections that JFR recorded entirely within `call`.
    pub fn find_gc_ids_within(&self, call: JfrInterval) -> Option<(u32, u32)> {
        let is_within = |interval: &JfrInterval| {
            interval.run == call.run && interval.start >= call.start && interval.end <= call.end
        };
        let gc_ids = self.in_jfr.iter().filter(|(_, interval)| is_within(interval)).map(|(gc_id, _)| *gc_id);
        gc_ids.clone().min().zip(gc_ids.max())
    }

    /// Returns the log's clock minus JFR's, as the median skew of the last collections that both inputs have.
    pub fn estimate_skew(&self) -> Option<Micros> {
        let newest_first = self.in_jfr.iter().rev();
        let skews = newest_first.filter_map(|&(gc_id, interval)| self.measure_skew(gc_id, interval));
        let mut skews: Vec<Micros> = skews.take(SKEW_SAMPLE_COUNT).collect();
        skews.sort_unstable();
        skews.get(skews.len() / 2).copied()
    }

    /// Returns the skew at the end of the collection `gc_id`, or `None` if the log does not have that collection.
    ///
    /// Also returns `None` if the two durations differ or the skew is too large, as for a collection of another run.
    fn measure_skew(&self, gc_id: u32, jfr_interval: JfrInterval) -> Option<Micros> {
        let &(_, log_interval) = self.in_log.iter().rfind(|(log_gc_id, _)| *log_gc_id == gc_id)?;
        // A collection of another run can have the same GC id, so the duration and the skew must be plausible too.
        let log_duration = log_interval.get_duration();
        let duration_error = (log_duration - jfr_interval.get_duration()).abs();
        let has_same_duration = duration_error <= TIMESTAMP_TOLERANCE + log_duration / 10;
        let skew = jfr_interval.get_skew(log_interval);
        (has_same_duration && skew.abs() <= jfr_interval.get_max_skew()).then_some(skew)
    }
}

/// Appends `item`, and evicts the oldest item if `queue` has [`MAX_RECENT_COLLECTIONS`].
fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() >= MAX_RECENT_COLLECTIONS {
        queue.pop_front();
    }
    queue.push_back(item);
}
