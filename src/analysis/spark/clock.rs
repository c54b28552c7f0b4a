//! Compares the clock of a GC log with the driver's, which timestamps the tasks.
//!
//! An *offset* is the log's clock minus the driver's, in nanoseconds. There are two kinds of evidence:
//!
//! - [`ClockOffsetRange`]: a JVM starts after its application and before it registers, and outlives its successful tasks.
//! - [`GcTimeSample`]: a task's `JVM GC Time` equals its overlap with the pauses, but only for the right log and
//!   offset.

use super::LoggedRun;
use super::pause_index::PauseIndex;
use super::top_list::TopList;
use crate::event::{Collector, ExitReason, MILLISECOND, Nanos, SECOND};
use crate::spark::{Application, Executor, SparkTask, TaskOutcome};

/// A difference between two timestamps. It cannot overflow.
pub type Offset = i128;

/// An executor is assumed to register within this time of its JVM's start.
pub const MAX_REGISTRATION_DELAY: Offset = 120 * SECOND as Offset;
/// A bound can be missed by this much without showing that the clocks differ.
const BOUND_TOLERANCE: Offset = 250 * MILLISECOND as Offset;
/// A JVM can log for this long after its removal. A worker sends SIGKILL after 10 s, and Kubernetes after 30 s.
const MAX_SHUTDOWN_DELAY: Offset = 60 * SECOND as Offset;
/// With an unknown offset of more than this, the overlaps of tasks and pauses are not reported.
const MAX_UNCORRECTED_OFFSET: Offset = 5 * SECOND as Offset;

const MAX_SAMPLED_TASKS: usize = 32;
/// Some offset would fit fewer tasks by chance.
const MIN_PAUSED_TASKS_FOR_CORRECTION: usize = 3;
/// Spark rounds `JVM GC Time` to this.
const GC_TIME_RESOLUTION: Nanos = MILLISECOND;
/// A task runs on its executor for this much less at each end than the driver records.
const SCHEDULING_DELAY: Offset = 50 * MILLISECOND as Offset;
/// Synchronized clocks can still differ by this much.
const CLOCK_PRECISION: Offset = 10 * MILLISECOND as Offset;
/// Up to this relative error, a log agrees with the sample.
pub const MAX_MATCHING_ERROR: f64 = 0.05;
/// From this relative error on, a log contradicts the sample.
pub const MIN_CONTRADICTING_ERROR: f64 = 0.3;
/// A correction must reduce the error to this, and divide it by at least [`MIN_ERROR_REDUCTION`].
const MAX_CORRECTED_ERROR: f64 = 0.1;
const MIN_ERROR_REDUCTION: f64 = 4.0;
/// The number of offsets that each of the two passes of a search tries.
const SEARCH_STEP_COUNT: Offset = 2000;

/// The offsets that the lifetimes of an executor and a run allow.
#[derive(Clone, Copy, Debug)]
pub struct ClockOffsetRange {
    min: Offset,
    max: Offset,
}

impl ClockOffsetRange {
    /// Derives the bounds from the JVM's start, first event and clean exit in `log`, and the driver's times for
    /// `application` and `executor`. Widens each by [`BOUND_TOLERANCE`]. A side without evidence is unbounded.
    pub fn new(application: &Application, executor: &Executor, log: &LoggedRun<'_>) -> ClockOffsetRange {
        let run = log.run;
        let subtract = |log_time: Option<Nanos>, driver_time: Option<Nanos>| {
            Some(Offset::from(log_time?) - Offset::from(driver_time?))
        };
        let removal_time = executor.removal.as_ref().map(|removal| removal.time);
        let application_start = application.start_time.filter(|_| !executor.is_driver());
        let exit_time = run.last_event_time.filter(|_| run.exit_reason == Some(ExitReason::CleanExit));
        let lower_bounds = [
            subtract(run.jvm_start_time, executor.added_time),
            subtract(run.first_event_time, removal_time.or(application.end_time))
                .map(|min| min - MAX_SHUTDOWN_DELAY),
        ];
        let upper_bounds = [
            subtract(run.jvm_start_time.or(run.first_event_time), application_start),
            subtract(exit_time, executor.last_success_launch_time),
        ];
        ClockOffsetRange {
            min: lower_bounds.into_iter().flatten().max().unwrap_or(-Offset::from(Nanos::MAX))
                - BOUND_TOLERANCE,
            max: upper_bounds.into_iter().flatten().min().unwrap_or(Offset::from(Nanos::MAX))
                + BOUND_TOLERANCE,
        }
    }

    /// Returns the allowed offset that is nearest to zero.
    pub fn get_smallest_offset(self) -> Offset {
        if self.min > 0 { self.min } else { self.max.min(0) }
    }
}

/// Whether `log` can be that of `executor` if their clocks agree.
pub fn are_lifetimes_compatible(application: &Application, executor: &Executor, log: &LoggedRun<'_>) -> bool {
    let is_later_by = |later: Option<Nanos>, earlier: Option<Nanos>, delay: Offset| {
        later.zip(earlier).is_some_and(|(later, earlier)| Offset::from(later) - Offset::from(earlier) > delay)
    };
    let removal_time = executor.removal.as_ref().map(|removal| removal.time);
    let registers_too_late = !executor.is_driver()
        && is_later_by(executor.added_time, log.run.jvm_start_time, MAX_REGISTRATION_DELAY);
    log.run.first_event_time.is_some()
        && !registers_too_late
        && !is_later_by(log.run.last_event_time, removal_time, MAX_SHUTDOWN_DELAY)
        && ClockOffsetRange::new(application, executor, log).get_smallest_offset() == 0
}

/// The result of comparing a log's clock with the driver's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClockComparison {
    /// Nothing shows a difference.
    #[default]
    Agrees,
    /// This offset makes the log agree with the tasks' `JVM GC Time`, and is applied.
    Corrected(Offset),
    /// The offset is unknown, but at least this far from zero. It is not applied.
    Differs(Offset),
    /// The lifetimes agree, but the tasks' `JVM GC Time` contradicts the log at every offset.
    GcTimeDiffers,
}

impl ClockComparison {
    /// Returns the offset to apply, or `None` if the clocks differ by too much for any overlap to be meaningful.
    pub fn get_offset(self) -> Option<Offset> {
        match self {
            ClockComparison::Corrected(offset) => Some(offset),
            ClockComparison::Differs(offset) if offset.abs() > MAX_UNCORRECTED_OFFSET => None,
            _ => Some(0),
        }
    }
}

/// Returns `time` plus `offset`, limited to the range of [`Nanos`].
pub fn shift_time(time: Nanos, offset: Offset) -> Nanos {
    (Offset::from(time) + offset).clamp(0, Nanos::MAX.into()) as Nanos
}

#[derive(Clone, Copy)]
struct SampledTask {
    launch_time: Nanos,
    finish_time: Nanos,
    gc_time: Nanos,
}

/// The successful tasks of one executor that have the highest `JVM GC Time`.
pub struct GcTimeSample {
    tasks: Vec<SampledTask>,
}

impl GcTimeSample {
    /// Samples the tasks that `visit_tasks` passes to its argument.
    pub fn collect_from_tasks<E>(
        visit_tasks: impl FnOnce(&mut dyn FnMut(&SparkTask)) -> Result<(), E>,
    ) -> Result<GcTimeSample, E> {
        let mut tasks = TopList::new(MAX_SAMPLED_TASKS);
        visit_tasks(&mut |task| {
            if let (TaskOutcome::Succeeded, Some(gc_time)) = (task.outcome, task.jvm_gc_time) {
                let SparkTask { launch_time, finish_time, .. } = *task;
                tasks.insert(
                    (gc_time, task.get_duration()),
                    SampledTask { launch_time, finish_time, gc_time },
                );
            }
        })?;
        Ok(GcTimeSample { tasks: tasks.into_items() })
    }

    /// Returns the difference between the tasks' GC times and their overlaps with `pauses`, relative to the larger of
    /// the two. Returns `None` if neither shows a pause, or if they are not comparable. The tasks are shifted by
    /// `offset`, and those before the start of an incomplete log are skipped.
    pub fn compute_error(&self, log: &LoggedRun<'_>, pauses: &PauseIndex, offset: Offset) -> Option<f64> {
        // The management beans of these collectors also count concurrent time.
        let counts_concurrent_time =
            matches!(log.jvm.collector, Some(Collector::Zgc | Collector::Shenandoah | Collector::Cms));
        if counts_concurrent_time || !log.jvm.pauses_are_logged {
            return None;
        }
        let logged_from = log.run.first_event_time.filter(|_| !log.run.has_start).unwrap_or(0);
        let mut error = 0.0;
        let mut total = 0.0;
        for task in &self.tasks {
            if shift_time(task.launch_time, offset) < logged_from {
                continue;
            }
            let compute_overlap = |margin: Offset| {
                pauses.compute_overlap(
                    shift_time(task.launch_time, offset - margin)
                        ..shift_time(task.finish_time, offset + margin),
                )
            };
            let inner_overlap = compute_overlap(-SCHEDULING_DELAY);
            let min_gc_time = inner_overlap.total.saturating_sub(inner_overlap.in_cycles);
            let nearest_value = task.gc_time.max(min_gc_time).min(compute_overlap(CLOCK_PRECISION).total);
            error += task.gc_time.abs_diff(nearest_value).saturating_sub(GC_TIME_RESOLUTION) as f64;
            total += task.gc_time.max(nearest_value) as f64;
        }
        (total > 0.0).then(|| error / total)
    }

    /// Compares the clock of `log`, whose pauses are `pauses`, with the driver's. If the error at offset zero is too
    /// high and enough tasks were paused, searches `bounds` for a correction.
    pub fn compare_clocks(
        &self,
        log: &LoggedRun<'_>,
        pauses: &PauseIndex,
        bounds: ClockOffsetRange,
    ) -> ClockComparison {
        let error = self.compute_error(log, pauses, 0);
        if error.is_some_and(|error| error <= MAX_MATCHING_ERROR) {
            return ClockComparison::Agrees;
        }
        let smallest_offset = bounds.get_smallest_offset();
        let has_enough_tasks = self.count_paused_tasks() >= MIN_PAUSED_TASKS_FOR_CORRECTION;
        let max_error = MAX_CORRECTED_ERROR.min(error.unwrap_or(1.0) / MIN_ERROR_REDUCTION);
        if has_enough_tasks
            && let Some((offset, corrected_error)) = self.search_offset(log, pauses, bounds)
            && corrected_error <= max_error
        {
            return ClockComparison::Corrected(offset);
        }
        if smallest_offset != 0 {
            ClockComparison::Differs(smallest_offset)
        } else if has_enough_tasks && error.is_some_and(|error| error >= MIN_CONTRADICTING_ERROR) {
            ClockComparison::GcTimeDiffers
        } else {
            ClockComparison::Agrees
        }
    }

    /// Returns the number of sampled tasks that report any GC time.
    pub fn count_paused_tasks(&self) -> usize {
        self.tasks.iter().filter(|task| task.gc_time > 0).count()
    }

    /// Returns the offset within `bounds` that has the lowest error, and that error. It searches in coarse steps, and
    /// then in fine steps around the best of those.
    ///
    /// Returns `None` if the log lacks the JVM's start, because some offsets would then exclude most of the sample.
    pub fn search_offset(
        &self,
        log: &LoggedRun<'_>,
        pauses: &PauseIndex,
        bounds: ClockOffsetRange,
    ) -> Option<(Offset, f64)> {
        log.run.jvm_start_time.filter(|_| log.run.has_start)?;
        let coarse_width = (bounds.max - bounds.min).clamp(0, MAX_REGISTRATION_DELAY);
        let (coarse_offset, _) = self.scan_offsets(log, pauses, bounds.min, coarse_width);
        let fine_width = Offset::from(2 * SECOND);
        Some(self.scan_offsets(log, pauses, coarse_offset - fine_width / 2, fine_width))
    }

    /// Tries offsets from `start` to `start + width`. Returns the middle of the first range of offsets that has the
    /// lowest error, and that error.
    fn scan_offsets(
        &self,
        log: &LoggedRun<'_>,
        pauses: &PauseIndex,
        start: Offset,
        width: Offset,
    ) -> (Offset, f64) {
        let step = (width / SEARCH_STEP_COUNT).max(MILLISECOND.into());
        let mut best_range = start..=start;
        let mut best_error = f64::INFINITY;
        for offset in (0..=width / step).map(|index| start + index * step) {
            let error = self.compute_error(log, pauses, offset).unwrap_or(f64::INFINITY);
            if error < best_error {
                best_error = error;
                best_range = offset..=offset;
            } else if error == best_error && *best_range.end() == offset - step {
                best_range = *best_range.start()..=offset;
            }
        }
        (best_range.start().midpoint(*best_range.end()), best_error)
    }
}
