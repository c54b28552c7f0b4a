//! [`ChartData`]: the pauses, the heap occupancy and the overhead of one JVM, on a common axis.
//!
//! [`ChartRecorder`] passes events to one series for each chart. A series keeps every value up to a limit, and beyond
//! it the extreme values of equal intervals, so its memory does not grow with the log.

mod downsampling;
mod heap_series;
mod overhead_series;
mod pause_series;

use std::ops::Range;

pub use self::heap_series::HeapPoint;
use self::heap_series::HeapSeries;
pub use self::overhead_series::OverheadBar;
use self::overhead_series::OverheadSeries;
use self::pause_series::PauseSeries;
pub use self::pause_series::{PauseLabel, RetainedPauses};
use super::axis::{AxisClock, TimeAxis, get_event_interval};
use crate::event::{Event, Nanos, Time};

/// The number of runs that are kept apart. Beyond it, the two with the shortest gap are shown as one.
const MAX_RUNS: usize = 256;
/// The upper limit on the points of the heap chart, which is a few for each pixel.
const MAX_HEAP_POINTS: usize = 2000;

/// What the charts and the tables of single pauses show. All positions are on one [`TimeAxis`].
#[derive(Debug, Default)]
pub struct ChartData {
    pub clock: AxisClock,
    /// The intervals in which a JVM ran, sorted by their start.
    pub runs: Vec<Range<Nanos>>,
    pub pauses: RetainedPauses,
    /// Sorted by position.
    pub heap: Vec<HeapPoint>,
    /// Sorted by position. Empty if the log has no clock.
    pub overhead: Vec<OverheadBar>,
}

impl ChartData {
    /// Returns the interval from the start of the first run to the end of the last, or `None` without events.
    pub fn get_extent(&self) -> Option<Range<Nanos>> {
        Some(self.runs.first()?.start..self.runs.iter().map(|run| run.end).max()?)
    }
}

/// Builds a [`ChartData`] from the events of runs that are recorded one after another.
pub struct ChartRecorder {
    axis: TimeAxis,
    ended_runs: Vec<Range<Nanos>>,
    /// `None` until the current run has had a located event.
    current_run: Option<Range<Nanos>>,
    pauses: PauseSeries,
    heap: HeapSeries,
    overhead: OverheadSeries,
}

impl ChartRecorder {
    /// Creates a recorder whose series each keep about `max_points` values. Explicit pauses do not count.
    pub fn new(max_points: usize) -> ChartRecorder {
        ChartRecorder {
            axis: TimeAxis::default(),
            ended_runs: Vec::new(),
            current_run: None,
            pauses: PauseSeries::new(max_points),
            heap: HeapSeries::new(max_points.min(MAX_HEAP_POINTS)),
            overhead: OverheadSeries::default(),
        }
    }

    /// Extends the current run by `event`, and passes it to the series that show it. The start or the exit of a JVM
    /// ends the current run.
    pub fn record_event(&mut self, event: &Event<'_>) {
        match *event {
            Event::Pause(ref pause) => {
                let position = self.extend_run(pause.end, pause.duration);
                self.pauses.record_pause(pause, position);
                self.overhead.record_interval(position, pause.duration);
            }
            Event::AllocationStall(end, duration) => {
                let position = self.extend_run(end, duration);
                self.overhead.record_interval(position, duration);
            }
            Event::Cycle(ref cycle) => {
                self.extend_run(cycle.end, cycle.duration.unwrap_or(0));
                self.pauses.assign_cycle_cause(cycle);
            }
            Event::Heap(ref heap) => {
                let is_untimed = heap.end == Time::default();
                let position =
                    if is_untimed { self.axis.get_max_position() } else { self.extend_run(heap.end, 0) };
                self.heap.record_heap(heap, position);
            }
            Event::HeapLive(live_bytes) => self.heap.record_live_set(live_bytes),
            Event::CallerPause(request) => self.pauses.record_call_site(request),
            Event::JvmExit(..) => self.end_run(),
            _ => {
                if event.begins_run() {
                    self.end_run();
                }
                if let Some((end, duration)) = get_event_interval(event) {
                    self.extend_run(end, duration);
                }
            }
        }
    }

    /// Ends the current run. The charts have a gap from here to the next event. Beyond [`MAX_RUNS`], merges the two
    /// runs with the shortest gap.
    pub fn end_run(&mut self) {
        let Some(run) = self.current_run.take() else { return };
        self.axis.end_run();
        self.overhead.end_run();
        let runs = &mut self.ended_runs;
        runs.insert(runs.partition_point(|earlier| earlier.start <= run.start), run);
        let get_gap = |&index: &usize| runs[index].start.saturating_sub(runs[index - 1].end);
        if runs.len() > MAX_RUNS
            && let Some(index) = (1..runs.len()).min_by_key(get_gap)
        {
            let later_run = runs.remove(index);
            runs[index - 1].end = runs[index - 1].end.max(later_run.end);
        }
    }

    /// Ends the current run, downsamples each series to its limit, and returns the result.
    pub fn into_data(mut self) -> ChartData {
        self.end_run();
        let clock = self.axis.get_clock();
        let has_clock = clock != AxisClock::EventCount;
        ChartData {
            clock,
            pauses: self.pauses.into_pauses(),
            heap: self.heap.into_points(),
            overhead: if has_clock { self.overhead.into_bars(&self.ended_runs) } else { Vec::new() },
            runs: self.ended_runs,
        }
    }

    /// Extends the current run by an event that took `duration` and ended at `end`. Returns the position of `end`.
    #[inline]
    fn extend_run(&mut self, end: Time, duration: Nanos) -> Nanos {
        let position = self.axis.locate_timestamp(end);
        let run = self.current_run.get_or_insert(position.saturating_sub(duration)..position);
        *run = run.start.min(position)..run.end.max(position);
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{GcKind, MILLISECOND, Pause, SECOND};

    fn build_pause(wall_seconds: u64, duration: Nanos, cause: &[u8]) -> Event<'_> {
        Event::Pause(Pause {
            end: Time::from_wall_time(wall_seconds * SECOND),
            duration,
            kind: GcKind::Young,
            generation: None,
            name: b"",
            cause,
            gc_id: None,
            has_start_line: false,
        })
    }

    #[test]
    fn downsampling_keeps_longest_pause_and_every_explicit_pause() {
        let mut recorder = ChartRecorder::new(100);
        for index in 1..=100_000 {
            let duration = if index == 12_345 { 800 * MILLISECOND } else { 5 * MILLISECOND };
            recorder.record_event(&build_pause(index, duration, b"Allocation Failure"));
            if (12_000..12_500).contains(&index) {
                recorder.record_event(&build_pause(index, MILLISECOND, b"System.gc()"));
            }
        }
        let pauses = recorder.into_data().pauses.points;

        assert_eq!(pauses.iter().filter(|pause| pause.label.is_explicit).count(), 500);
        assert!((550..=600).contains(&pauses.len()), "{} pauses", pauses.len());
        let longest = pauses.iter().max_by_key(|pause| pause.duration).unwrap();
        assert_eq!((longest.position, longest.duration), (12_345 * SECOND, 800 * MILLISECOND));
    }

    #[test]
    fn overhead_bars_lie_within_runs_and_sum_to_pause_time() {
        let mut recorder = ChartRecorder::new(100);
        for run_start in [1000, 90_000] {
            recorder.record_event(&Event::JvmStart(Time::from_wall_time(run_start * SECOND)));
            for index in 1..=1000 {
                recorder.record_event(&build_pause(run_start + 3 * index, 2 * SECOND, b""));
            }
        }
        let data = recorder.into_data();

        assert_eq!(data.runs, [1000 * SECOND..4000 * SECOND, 90_000 * SECOND..93_000 * SECOND]);
        let mut total_seconds = 0.0;
        for OverheadBar { interval, ratio } in &data.overhead {
            assert!(data.runs.iter().any(|run| run.start <= interval.start && interval.end <= run.end));
            total_seconds += ratio * ((interval.end - interval.start) / SECOND) as f64;
        }
        assert!((total_seconds - 4000.0).abs() < 0.001, "{total_seconds} s");
    }
}
