//! Decides when the next sweep begins. A sweep polls everything, in case a notification is missing.
//!
//! A sweep becomes *due* one interval after the previous one, and a scrape that finds it due includes it. A timer
//! starts it at that time only if something depends on polling, such as a log on NFS. Otherwise the timer waits
//! [`DEFERRAL_FACTOR`] intervals, so an idle process rarely wakes, and none sweeps between regular scrapes.

use std::time::{Duration, Instant};

const MIN_INTERVAL: Duration = Duration::from_secs(3);
const MIN_INTERVAL_WITHOUT_INOTIFY: Duration = Duration::from_millis(50);
const MAX_INTERVAL: Duration = Duration::from_secs(60);
const INTERVAL_PER_FILE: Duration = Duration::from_millis(10);
const INTERVAL_PER_FILE_WITHOUT_INOTIFY: Duration = Duration::from_millis(1);
const DEFERRAL_FACTOR: u32 = 10;

/// Whether notifications are sufficient to read a target or a source without loss. The better case is first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum WatchCoverage {
    /// Everything is watched, and is on a local file system.
    #[default]
    Complete,
    /// Some change can come without a notification.
    Partial,
}

impl WatchCoverage {
    pub fn from_completeness(is_complete: bool) -> WatchCoverage {
        if is_complete { WatchCoverage::Complete } else { WatchCoverage::Partial }
    }
}

/// The time of the next sweep. The default is that of a sweep that has just begun.
#[derive(Debug, Default)]
pub struct SweepSchedule {
    /// The end of the last sweep, and the interval after it. `None` while a sweep is in progress.
    last_end: Option<(Instant, Duration)>,
    /// The worst coverage that a poll or a discovery has found since the last sweep began.
    coverage: WatchCoverage,
}

impl SweepSchedule {
    pub fn record_coverage(&mut self, coverage: WatchCoverage) {
        self.coverage = self.coverage.max(coverage);
    }

    /// Starts the interval after a sweep of `file_count` files that has ended at `now`.
    pub fn record_end(&mut self, file_count: usize, inotify_coverage: WatchCoverage, now: Instant) {
        let file_count = file_count.try_into().unwrap_or(u32::MAX);
        let interval = match inotify_coverage {
            WatchCoverage::Complete => INTERVAL_PER_FILE.saturating_mul(file_count).max(MIN_INTERVAL),
            WatchCoverage::Partial => {
                INTERVAL_PER_FILE_WITHOUT_INOTIFY.saturating_mul(file_count).max(MIN_INTERVAL_WITHOUT_INOTIFY)
            }
        };
        self.last_end = Some((now, interval.min(MAX_INTERVAL)));
        self.record_coverage(inotify_coverage);
    }

    /// Whether a scrape at `now` has to include a sweep.
    pub fn is_due(&self, now: Instant) -> bool {
        self.last_end.is_some_and(|(end_time, interval)| end_time + interval <= now)
    }

    /// Returns when a sweep begins if no scrape comes first. `None` while one is in progress.
    pub fn get_deadline(&self) -> Option<Instant> {
        let (end_time, interval) = self.last_end?;
        Some(match self.coverage {
            WatchCoverage::Complete => end_time + interval * DEFERRAL_FACTOR,
            WatchCoverage::Partial => end_time + interval,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complete_coverage_defers_the_timer_but_not_the_sweep_of_a_scrape() {
        let mut schedule = SweepSchedule::default();
        let now = Instant::now();
        schedule.record_end(1, WatchCoverage::Complete, now);
        assert_eq!(schedule.get_deadline(), Some(now + Duration::from_secs(30)));
        assert!(!schedule.is_due(now + Duration::from_secs(2)));
        assert!(schedule.is_due(now + Duration::from_secs(3)));
    }

    #[test]
    fn partial_coverage_that_is_found_between_sweeps_advances_the_timer() {
        let mut schedule = SweepSchedule::default();
        let now = Instant::now();
        schedule.record_end(1000, WatchCoverage::Complete, now);
        schedule.record_coverage(WatchCoverage::Partial);
        schedule.record_coverage(WatchCoverage::Complete);
        assert_eq!(schedule.get_deadline(), Some(now + Duration::from_secs(10)));
    }

    #[test]
    fn timer_is_not_deferred_without_inotify() {
        let mut schedule = SweepSchedule::default();
        let now = Instant::now();
        schedule.record_end(1, WatchCoverage::Partial, now);
        assert_eq!(schedule.get_deadline(), Some(now + Duration::from_millis(50)));
    }
}
