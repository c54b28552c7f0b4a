//! [`RecentActivity`]: how much a JVM was stopped or stalled during the last minutes of its log.
//!
//! [`ActivityRecorder`] derives it from events, and dates it on the wall clock even if the log has only uptimes. The
//! result does not depend on the present time. [`RecentActivity::compute_window`] evaluates it for any later time, so
//! a log that has not grown need not be read again.

use std::collections::BTreeMap;
use std::ops::Range;

use super::axis::{AxisClock, TimeAxis, get_event_interval};
use super::interval_union::{IntervalUnion, split_into_buckets};
use crate::event::{Event, Failure, Nanos, SECOND};

/// The length of the recent window.
pub const RECENT_WINDOW: Nanos = 300 * SECOND;
/// The resolution of a [`RecentActivity`]. The start of the window is rounded up to a multiple of it.
const BUCKET_WIDTH: Nanos = 5 * SECOND;
/// An event that ends this long before an earlier line shows that the clock was set back. The end of a cycle can be
/// reported with a shorter lag.
const MAX_EVENT_LAG: Nanos = RECENT_WINDOW;
/// The number of equal intervals for which [`WindowStatistics`] has a ratio.
pub const TREND_LENGTH: usize = 30;

/// The values of one interval.
#[derive(Clone, Copy, Debug, Default)]
struct ActivityBucket {
    overhead: Nanos,
    max_pause: Nanos,
}

/// The activity in the [`RECENT_WINDOW`] before the last event of a log. Its times are since the Unix epoch.
#[derive(Clone, Debug, Default)]
pub struct RecentActivity {
    /// The buckets with a pause or a stall, by their start divided by [`BUCKET_WIDTH`].
    buckets: BTreeMap<u64, ActivityBucket>,
    /// From the start of the first recorded event to the end of the last. `None` if no event has a timestamp.
    pub span: Option<Range<Nanos>>,
    /// The last time at which a collection left the heap full, or an allocation failed.
    exhaustion_time: Option<Nanos>,
}

/// The activity in the [`RECENT_WINDOW`] before one point in time.
#[derive(Clone, Debug, Default)]
pub struct WindowStatistics {
    /// The share of `covered_duration` with a pause or an allocation stall. `None` if the log has no clock.
    pub overhead_ratio: Option<f64>,
    /// The part of the window that follows the first recorded event.
    pub covered_duration: Nanos,
    /// The longest pause, which can be the one in progress, or 0.
    pub max_pause: Nanos,
    /// The overhead ratio of each interval of the window, oldest first.
    pub trend: [f32; TREND_LENGTH],
    /// The time since the heap was last exhausted, if that was within the window.
    pub exhaustion_age: Option<Nanos>,
}

impl RecentActivity {
    /// Returns the statistics of the window that ends at `now`. `pause_start` is the start of a pause in progress.
    pub fn compute_window(&self, now: Nanos, pause_start: Option<Nanos>) -> WindowStatistics {
        let first_index = now.saturating_sub(RECENT_WINDOW) / BUCKET_WIDTH + 1;
        let window_start = first_index * BUCKET_WIDTH;
        let mut statistics = WindowStatistics {
            exhaustion_age: self.exhaustion_time.map(|time| now.saturating_sub(time)),
            ..WindowStatistics::default()
        };
        statistics.exhaustion_age.take_if(|age| *age > RECENT_WINDOW);
        let Some(span) = &self.span else { return statistics };

        let buckets = self.buckets.range(first_index..);
        let current_pause = pause_start.map_or(now, |start| start.max(window_start))..now;
        let completed_parts = buckets.clone().map(|(&index, bucket)| (index, bucket.overhead));
        let interval_width = RECENT_WINDOW / TREND_LENGTH as u64;
        let mut total_overhead: Nanos = 0;
        for (index, overhead) in completed_parts.chain(split_into_buckets(current_pause, BUCKET_WIDTH)) {
            let trend_index = index.saturating_sub(first_index).saturating_mul(BUCKET_WIDTH) / interval_width;
            statistics.trend[(trend_index as usize).min(TREND_LENGTH - 1)] +=
                overhead as f32 / interval_width as f32;
            total_overhead = total_overhead.saturating_add(overhead);
        }
        let current_pause_age = pause_start.map_or(0, |start| now.saturating_sub(start));
        statistics.max_pause =
            buckets.map(|(_, bucket)| bucket.max_pause).fold(current_pause_age, Nanos::max);
        statistics.covered_duration = now.saturating_sub(window_start.max(span.start));
        let ratio = total_overhead as f64 / statistics.covered_duration.max(1) as f64;
        statistics.overhead_ratio = Some(ratio.min(1.0));
        statistics
    }

    /// Returns the time from the first recorded event to the last, or `None` if no event has a timestamp.
    pub fn get_span_duration(&self) -> Option<Nanos> {
        self.span.as_ref().map(|span| span.end.saturating_sub(span.start))
    }
}

/// The clocks of the system that date the last event of a run's files.
#[derive(Clone, Copy, Debug, Hash)]
pub struct RunDating {
    /// The modification time of the last file. No event is later.
    pub modified: Nanos,
    /// The modification time that the file had when the last event was first read.
    pub last_event_time: Nanos,
}

/// The values of one second of the run that is being recorded.
#[derive(Clone, Copy, Debug, Default)]
struct RecordedSecond {
    bucket: ActivityBucket,
    /// The index of the first event that ends in this second.
    first_event_index: Option<u64>,
}

/// The activity in the files of one run, at positions on its own axis.
#[derive(Default)]
struct UndatedActivity {
    axis: TimeAxis,
    overhead_intervals: IntervalUnion,
    /// The seconds of the last [`RECENT_WINDOW`], by their position.
    seconds: BTreeMap<u64, RecordedSecond>,
    first_position: Option<Nanos>,
    /// The highest position since the clock was last set back.
    last_position: Nanos,
    exhaustion_position: Option<Nanos>,
}

/// Builds a [`RecentActivity`]. Record the events of each run's files, and then call [`Self::date_run`].
#[derive(Default)]
pub struct ActivityRecorder {
    run: UndatedActivity,
    activity: RecentActivity,
    /// For each second of the dated runs, the lowest index of an event in it.
    first_event_indices: BTreeMap<Nanos, u64>,
    event_count: u64,
}

impl ActivityRecorder {
    /// Adds `event` to the current run's seconds, if it has a timestamp. Evicts the seconds before the recent window
    /// and, if the clock was set back, those after `event`.
    pub fn record_event(&mut self, event: &Event<'_>) {
        let event_index = self.event_count;
        self.event_count += 1;
        let run = &mut self.run;
        if event.begins_run() {
            run.axis.end_run();
        }
        let Some((end, duration)) = get_event_interval(event) else { return };
        let position = run.axis.locate_timestamp(end);
        let start = position.saturating_sub(duration.min(RECENT_WINDOW));
        run.first_position = Some(run.first_position.map_or(start, |first| first.min(start)));
        if position < run.last_position.saturating_sub(MAX_EVENT_LAG) {
            run.seconds.retain(|&index, _| index <= position / SECOND);
            run.last_position = position;
        }
        run.last_position = run.last_position.max(position);
        let second = run.seconds.entry(position / SECOND).or_default();
        second.first_event_index.get_or_insert(event_index);
        match event {
            Event::Pause(_) => second.bucket.max_pause = second.bucket.max_pause.max(duration),
            Event::Failure(_, Failure::HeapExhausted | Failure::OutOfMemory) => {
                run.exhaustion_position = Some(position)
            }
            _ => {}
        }
        if let Event::Pause(_) | Event::AllocationStall(..) = event {
            run.overhead_intervals.add_interval(start..position, &mut |part| {
                for (index, overlap) in split_into_buckets(part, SECOND) {
                    run.seconds.entry(index).or_default().bucket.overhead += overlap;
                }
            });
        }
        let first_retained_index = run.last_position.saturating_sub(RECENT_WINDOW) / SECOND;
        while let Some(oldest) = run.seconds.first_entry().filter(|entry| *entry.key() < first_retained_index)
        {
            oldest.remove();
        }
    }

    /// Converts the events since the last call to the wall clock, and adds them to the activity. The last event is
    /// dated by its wall clock, capped at `dating.modified`, or else at `dating.last_event_time`.
    pub fn date_run(&mut self, dating: RunDating) {
        let run = std::mem::take(&mut self.run);
        let Some(first_position) = run.first_position else { return };
        let last_position = run.last_position;
        let end = match run.axis.get_clock() {
            AxisClock::WallClock => last_position.min(dating.modified),
            AxisClock::Uptime | AxisClock::EventCount => dating.last_event_time,
        };
        let convert_position = |position: Nanos| end.saturating_sub(last_position.saturating_sub(position));
        let activity = &mut self.activity;
        for (index, second) in run.seconds {
            let time = convert_position(index * SECOND);
            let bucket = activity.buckets.entry(time / BUCKET_WIDTH).or_default();
            bucket.overhead = bucket.overhead.saturating_add(second.bucket.overhead);
            bucket.max_pause = bucket.max_pause.max(second.bucket.max_pause);
            if let Some(event_index) = second.first_event_index {
                self.first_event_indices.entry(time).or_insert(event_index);
            }
        }
        activity.exhaustion_time =
            activity.exhaustion_time.max(run.exhaustion_position.map(convert_position));
        let start = convert_position(first_position);
        let earlier_span = activity.span.take().unwrap_or(start..end);
        activity.span = Some(earlier_span.start.min(start)..earlier_span.end.max(end));
    }

    /// Returns the activity, and the number of recorded events that precede its window.
    pub fn into_activity(mut self) -> (RecentActivity, u64) {
        let window_start =
            self.activity.span.as_ref().map_or(0, |span| span.end.saturating_sub(RECENT_WINDOW));
        self.activity.buckets.retain(|&index, _| index >= window_start / BUCKET_WIDTH);
        let indices_in_window = self.first_event_indices.range(window_start..).map(|(_, &index)| index);
        (self.activity, indices_in_window.min().unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Time;

    const END_TIME: Nanos = 1_800_000_000 * SECOND;

    /// Records stalls, each given as its end uptime and its duration in seconds. The last one ends at `END_TIME`.
    fn record_stalls(stalls: impl IntoIterator<Item = (u64, u64)>) -> (RecentActivity, u64) {
        let mut recorder = ActivityRecorder::default();
        for (end, duration) in stalls {
            let end = Time::from_uptime(end * SECOND);
            recorder.record_event(&Event::AllocationStall(end, duration * SECOND));
        }
        recorder.date_run(RunDating { modified: END_TIME, last_event_time: END_TIME });
        recorder.into_activity()
    }

    #[test]
    fn overhead_counts_simultaneous_stalls_once_and_leaves_the_window() {
        let (activity, earlier_event_count) = record_stalls([(10, 5), (1000, 10), (1000, 59), (1000, 20)]);
        assert_eq!(earlier_event_count, 1);
        assert_eq!(activity.compute_window(END_TIME, None).overhead_ratio, Some(0.2));
        assert_eq!(activity.compute_window(END_TIME + RECENT_WINDOW, None).overhead_ratio, Some(0.0));
    }

    #[test]
    fn overhead_of_short_log_is_relative_to_its_first_event() {
        let (activity, _) = record_stalls([(1002, 2), (1010, 2)]);
        assert_eq!(activity.compute_window(END_TIME, None).overhead_ratio, Some(0.4));
    }

    #[test]
    fn timestamp_in_the_future_does_not_hide_later_stalls() {
        let (activity, _) = record_stalls([(10, 0), (1_000_000, 1), (1000, 59)]);
        assert_eq!(activity.compute_window(END_TIME, None).overhead_ratio, Some(0.2));
    }

    #[test]
    fn overhead_includes_pause_in_progress() {
        let (activity, _) = record_stalls([(10, 0), (1000, 0)]);
        let statistics = activity.compute_window(END_TIME + 1000 * SECOND, Some(END_TIME));
        assert_eq!(statistics.overhead_ratio, Some(1.0));
    }
}
