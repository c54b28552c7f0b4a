//! Detects a live set that keeps growing during a run, which suggests a memory leak.
//!
//! [`LiveSetHistory`] keeps a bounded number of points, each the lowest sample of an interval, because floating
//! garbage inflates individual samples. The *floor* at a point is the lowest value from there to the end: the memory
//! that was never freed again. A leak is a floor that rises through every quarter of some final part of the run. A
//! cache that has warmed up fails that test in its last quarter.
//!
//! A Full GC also frees the floating garbage, so after concurrent cycles it lowers the floor although no live object
//! was released. Near the end of a run, it can therefore confirm the size of a growth but not test its steadiness.

use super::signals::TimeRange;
use crate::event::{Nanos, SECOND, Time, to_seconds};

/// The number of points from which neighbours are merged.
const MAX_POINT_COUNT: usize = 48;
/// The number of points that a trend needs.
const MIN_POINT_COUNT: usize = 4;
/// The increase must reach all three of these: a ratio of the initial live set, a ratio of the heap, and a size.
const MIN_INCREASE_TO_LIVE_SET_RATIO: f32 = 0.15;
const MIN_INCREASE_TO_HEAP_RATIO: f32 = 0.05;
const MIN_INCREASE_BYTES: f32 = 2e6;
/// The share of the increase that each quarter of a growth must contribute. Its last eighth must contribute a third
/// of this.
const MIN_QUARTER_SHARE: f32 = 0.08;
/// The share of all pairs of points in which the later point must be the higher one.
const MIN_RISING_PAIR_SHARE: f32 = 0.85;
/// A live set that occupies this ratio of the heap has no room to grow further.
const FULL_HEAP_RATIO: f32 = 0.8;
/// The shortest growth that is not taken for an application's start.
const MIN_GROWTH_SECONDS: f32 = 600.0;
/// The same, if the live set reaches half of the heap.
const MIN_FAST_GROWTH_SECONDS: f32 = 60.0;
/// The same, if it also begins after the live set has been constant for this long.
const MIN_MID_RUN_GROWTH_SECONDS: f32 = 15.0;
/// In a log without a clock, each sample counts as this many seconds.
const UNTIMED_SAMPLE_SECONDS: f32 = 5.0;

/// A sustained increase of the live set within one run.
#[derive(Clone, Copy, Debug)]
pub struct LiveSetGrowth {
    pub initial_bytes: u64,
    pub final_bytes: u64,
    /// The times of `initial_bytes` and `final_bytes`.
    pub range: TimeRange,
    /// The size of the heap, or zero if it is not known.
    pub heap_bytes: u64,
}

/// The kind of collection that a sample comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleSource {
    /// A concurrent cycle, whose sample can include garbage.
    Cycle,
    /// A Full GC, whose sample is exact.
    FullGc,
}

/// The lowest sample of one interval.
#[derive(Clone, Copy, Debug)]
struct LiveSetPoint {
    /// The time from the run's first sample to the interval's first.
    seconds: f32,
    bytes: f32,
    source: SampleSource,
}

impl LiveSetPoint {
    /// Takes the size and source of `other` if its size is lower.
    fn merge_point(&mut self, other: LiveSetPoint) {
        if other.bytes < self.bytes {
            *self = LiveSetPoint { seconds: self.seconds, ..other };
        }
    }
}

/// The live set of one run over time.
#[derive(Clone, Debug, Default)]
pub struct LiveSetHistory {
    /// The timestamp of the first sample.
    origin: Time,
    sample_count: u32,
    /// In ascending order of time. There are at most [`MAX_POINT_COUNT`].
    points: Vec<LiveSetPoint>,
}

impl LiveSetHistory {
    /// Adds a sample to the latest point, or begins a new point if that one is old enough. A full history first merges
    /// two of its points.
    pub fn record_sample(&mut self, timestamp: Time, live_bytes: u64, source: SampleSource) {
        if self.points.is_empty() {
            self.origin = timestamp;
            self.points.reserve_exact(MAX_POINT_COUNT);
        }
        let sample = LiveSetPoint { seconds: self.get_seconds(timestamp), bytes: live_bytes as f32, source };
        self.sample_count = self.sample_count.saturating_add(1);
        if let Some(latest) = self.points.last_mut()
            && sample.seconds - latest.seconds <= sample.seconds / MAX_POINT_COUNT as f32
        {
            latest.merge_point(sample);
            return;
        }
        if self.points.len() == MAX_POINT_COUNT {
            self.merge_closest_points();
        }
        self.points.push(sample);
    }

    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// Returns the lowest sample in the second half of the history, or `None` if it is empty.
    pub fn find_recent_minimum(&self) -> Option<u64> {
        let half_seconds = self.points.last()?.seconds / 2.0;
        self.points.iter().filter(|point| point.seconds >= half_seconds).map(|point| point.bytes as u64).min()
    }

    /// Returns the seconds from the first sample to `timestamp`. Without a clock, estimates them from the sample count.
    fn get_seconds(&self, timestamp: Time) -> f32 {
        match timestamp.duration_since(self.origin) {
            Some(elapsed) => to_seconds(elapsed) as f32,
            None => self.sample_count as f32 * UNTIMED_SAMPLE_SECONDS,
        }
    }

    /// Merges the two neighbouring points whose intervals together are the shortest.
    fn merge_closest_points(&mut self) {
        let get_length = |index: &usize| self.points[index + 2].seconds - self.points[*index].seconds;
        let indexes = 0..self.points.len() - 2;
        let index = indexes.min_by(|left, right| get_length(left).total_cmp(&get_length(right))).unwrap_or(0);
        let removed_point = self.points.remove(index + 1);
        self.points[index].merge_point(removed_point);
    }

    /// Returns the longest growth that lasts until the end of the run, or until the heap was full.
    ///
    /// `heap_bytes` is zero if the heap's size is not known. `run_end` is the time of the run's latest collection.
    pub fn detect_growth(&self, heap_bytes: u64, run_end: Time) -> Option<LiveSetGrowth> {
        let heap = heap_bytes as f32;
        let mut floor = compute_floor(&self.points);
        let last_point = *floor.last()?;
        // The samples that class loading causes during the start say nothing about a much longer run.
        if last_point.seconds < self.get_seconds(run_end) / 2.0 {
            return None;
        }
        // A full heap ends the growth, unless the application goes on for long with the same live set.
        let plateau_index = floor.partition_point(|point| point.bytes < 0.98 * last_point.bytes);
        if last_point.bytes >= FULL_HEAP_RATIO * heap
            && floor[plateau_index].seconds >= last_point.seconds / 2.0
        {
            floor.truncate(plateau_index + 1);
        }

        let (first, last) =
            self.find_longest_growth(&floor, heap).or_else(|| self.find_growth_before_late_full_gc(heap))?;
        let get_timestamp =
            |seconds: f32| self.origin.saturating_add((f64::from(seconds) * SECOND as f64) as Nanos);
        Some(LiveSetGrowth {
            initial_bytes: first.bytes as u64,
            final_bytes: last.bytes as u64,
            range: TimeRange { start: get_timestamp(first.seconds), end: get_timestamp(last.seconds) },
            heap_bytes,
        })
    }

    /// Returns the first and last point of the longest growth that lasts until the end of `floor`.
    fn find_longest_growth(&self, floor: &[LiveSetPoint], heap: f32) -> Option<(LiveSetPoint, LiveSetPoint)> {
        let last_start = floor.len().checked_sub(MIN_POINT_COUNT)?;
        (0..=last_start).find_map(|start| self.evaluate_growth(floor, start, heap))
    }

    /// Returns the first and last point of a growth that concurrent cycles show until a late Full GC, if no later sample
    /// falls below its minimum increase. The first point is an upper bound, so that increase is not floating garbage.
    ///
    /// A Full GC is late if it is in the last quarter of the history, and too few points remain for a trend of their own.
    fn find_growth_before_late_full_gc(&self, heap: f32) -> Option<(LiveSetPoint, LiveSetPoint)> {
        let last = *self.points.last()?;
        let first_late_index = self.points.len().checked_sub(MIN_POINT_COUNT - 1)?.max(1);
        let full_gc_index = (first_late_index..self.points.len()).find(|&index| {
            self.points[index - 1].source == SampleSource::Cycle
                && self.points[index].source == SampleSource::FullGc
                && self.points[index].seconds >= 0.75 * last.seconds
        })?;
        let (earlier_points, late_points) = self.points.split_at(full_gc_index);
        let (first, _) = self.find_longest_growth(&compute_floor(earlier_points), heap)?;
        let min_bytes = first.bytes + compute_min_increase(first.bytes, heap);
        late_points.iter().all(|point| point.bytes >= min_bytes).then_some((first, last))
    }

    /// Returns the first and last point of the growth in `floor[start..]`, if it is large, long and steady.
    fn evaluate_growth(
        &self,
        floor: &[LiveSetPoint],
        start: usize,
        heap: f32,
    ) -> Option<(LiveSetPoint, LiveSetPoint)> {
        let window = &floor[start..];
        let (first, last) = (window[0], window[window.len() - 1]);
        let increase = last.bytes - first.bytes;
        let min_increase = compute_min_increase(first.bytes, heap);
        // No later sample confirms the last point, so the growth must also be large without it.
        let is_large = window[window.len() - 2].bytes - first.bytes >= min_increase * 2.0 / 3.0
            && increase >= min_increase;

        // A cache that is emptied periodically rises at the end too, but not above its earlier peaks.
        let earlier_points = self.points[..start].iter().filter(|point| point.seconds >= last.seconds / 10.0);
        let earlier_peak = earlier_points.map(|point| point.bytes).fold(0.0, f32::max);
        let is_new_peak = last.bytes - earlier_peak >= min_increase;

        let onset_index = window.partition_point(|point| point.bytes <= first.bytes + increase / 50.0);
        let onset = window[onset_index.saturating_sub(1)];
        let is_growth = is_large
            && is_new_peak
            && is_long_enough(floor, onset, heap)
            && has_enough_points(window)
            && is_steady(window)
            && get_rising_pair_share(&self.points[start..floor.len()]) >= MIN_RISING_PAIR_SHARE;
        is_growth.then_some((onset, last))
    }
}

/// Returns `points` with each size replaced by the lowest size from there to the end.
fn compute_floor(points: &[LiveSetPoint]) -> Vec<LiveSetPoint> {
    let mut floor = points.to_vec();
    for index in (1..floor.len()).rev() {
        floor[index - 1].bytes = floor[index - 1].bytes.min(floor[index].bytes);
    }
    floor
}

/// Returns the smallest increase from `initial_bytes` that counts as growth in a heap of `heap` bytes.
fn compute_min_increase(initial_bytes: f32, heap: f32) -> f32 {
    (MIN_INCREASE_TO_LIVE_SET_RATIO * initial_bytes)
        .max(MIN_INCREASE_TO_HEAP_RATIO * heap)
        .max(MIN_INCREASE_BYTES)
}

/// Whether `window` has [`MIN_POINT_COUNT`] points if those of its first quarter count as one.
///
/// An application's start causes several collections in quick succession, such as ZGC's three `Warmup` cycles. They say
/// nothing about the later trend.
fn has_enough_points(window: &[LiveSetPoint]) -> bool {
    let (first, last) = (window[0], window[window.len() - 1]);
    let quarter_end_seconds = first.seconds + (last.seconds - first.seconds) / 4.0;
    let later_point_count = window.iter().filter(|point| point.seconds > quarter_end_seconds).count();
    later_point_count + 1 >= MIN_POINT_COUNT
}

/// Whether a growth from `onset` to the end of `floor` lasts too long to be an application's start or a short burst of
/// work.
fn is_long_enough(floor: &[LiveSetPoint], onset: LiveSetPoint, heap: f32) -> bool {
    let last = floor[floor.len() - 1];
    let seconds = last.seconds - onset.seconds;
    if last.bytes < heap / 2.0 {
        return seconds >= MIN_GROWTH_SECONDS.max(last.seconds / 5.0);
    }
    let earlier_point =
        floor.iter().rfind(|point| point.seconds <= onset.seconds - MIN_MID_RUN_GROWTH_SECONDS);
    let was_constant =
        earlier_point.is_some_and(|point| onset.bytes - point.bytes <= (last.bytes - onset.bytes) / 10.0);
    let is_mid_run = was_constant && onset.bytes >= last.bytes / 5.0;
    seconds >= if is_mid_run { MIN_MID_RUN_GROWTH_SECONDS } else { MIN_FAST_GROWTH_SECONDS }
}

/// Whether the floor in `window`, which has at least two points, rises in each quarter and in its last eighth.
fn is_steady(window: &[LiveSetPoint]) -> bool {
    let (first, last) = (window[0], window[window.len() - 1]);
    let interpolate_bytes = |fraction: f32| {
        let seconds = first.seconds + fraction * (last.seconds - first.seconds);
        let index = window.partition_point(|point| point.seconds <= seconds).clamp(1, window.len() - 1);
        let (left, right) = (window[index - 1], window[index]);
        left.bytes + (right.bytes - left.bytes) * (seconds - left.seconds) / (right.seconds - left.seconds)
    };
    let get_share =
        |from: f32, to: f32| (interpolate_bytes(to) - interpolate_bytes(from)) / (last.bytes - first.bytes);
    [0.0, 0.25, 0.5, 0.75].into_iter().all(|from| get_share(from, from + 0.25) >= MIN_QUARTER_SHARE)
        && get_share(0.875, 1.0) >= MIN_QUARTER_SHARE / 3.0
}

/// Returns the share of the unequal pairs of `points` in which the later point is the higher one.
fn get_rising_pair_share(points: &[LiveSetPoint]) -> f32 {
    let mut rising_count = 0u16;
    let mut falling_count = 0u16;
    for (index, earlier) in points.iter().enumerate() {
        for later in &points[index + 1..] {
            rising_count += u16::from(later.bytes > earlier.bytes);
            falling_count += u16::from(later.bytes < earlier.bytes);
        }
    }
    f32::from(rising_count) / f32::from(rising_count + falling_count)
}
