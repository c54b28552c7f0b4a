//! [`Coverage`], the time that a log covers. It is the denominator of every ratio and rate.
//!
//! A run is covered from the JVM's start to its last event. If the log does not show the start, the
//! run is covered from its first event. The gaps between runs are not covered.

use crate::event::{Nanos, Time};

/// The covered time of all runs so far.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// The start of the first run. It has neither clock until an event has a timestamp.
    pub start: Time,
    /// The end of the latest run's last event. It has neither clock until an event has a timestamp.
    pub end: Time,
    run_start: RunStart,
    /// The total duration of the runs before the current one. `None` if none of them had a clock.
    earlier_runs_duration: Option<Nanos>,
}

/// What is known about the start of the current run.
#[derive(Clone, Copy, Debug, Default)]
enum RunStart {
    /// The log has not shown the JVM's start. The run starts with its first event.
    #[default]
    Unknown,
    /// The log has shown the JVM's start without a timestamp, as JDK 8's header does. The run starts
    /// at uptime zero, which the first event with a timestamp locates on the wall clock.
    AtUptimeZero,
    Known(Time),
}

impl Coverage {
    /// Records the start of a JVM. The previous run must have been ended with [`Coverage::end_run`].
    pub fn start_run(&mut self, timestamp: Time) {
        self.record_interval(timestamp, 0);
        if !self.has_run_start() {
            self.run_start = RunStart::AtUptimeZero;
        }
    }

    /// Extends the current run by an event that took `duration` and ended at `end`. The first event with a timestamp
    /// also sets the run's start.
    #[inline]
    pub fn record_interval(&mut self, end: Time, duration: Nanos) {
        match self.run_start {
            RunStart::Known(_) => {
                self.end = Time::new(
                    self.end.get_uptime().max(end.get_uptime()),
                    self.end.get_wall_time().max(end.get_wall_time()),
                );
            }
            _ if end == Time::default() => {}
            RunStart::AtUptimeZero => self.record_first_interval(end, end.get_uptime().unwrap_or(duration)),
            RunStart::Unknown => self.record_first_interval(end, duration),
        }
    }

    /// Makes the current run span the `duration` before `end`. For the first run, also sets `start`.
    fn record_first_interval(&mut self, end: Time, duration: Nanos) {
        let start = end.saturating_sub(duration);
        self.run_start = RunStart::Known(start);
        self.end = end;
        if self.start == Time::default() {
            self.start = start;
        }
    }

    /// Adds the current run to the earlier runs. The next event starts a new run.
    pub fn end_run(&mut self) {
        self.earlier_runs_duration = self.get_duration();
        self.run_start = RunStart::Unknown;
    }

    /// Whether the current run has had an event with a timestamp.
    pub fn has_run_start(&self) -> bool {
        matches!(self.run_start, RunStart::Known(_))
    }

    /// Returns the covered time of all runs, or `None` if the log has no clock.
    pub fn get_duration(&self) -> Option<Nanos> {
        let current_run_duration = match self.run_start {
            RunStart::Known(start) => self.end.duration_since(start),
            RunStart::Unknown | RunStart::AtUptimeZero => None,
        };
        current_run_duration.into_iter().chain(self.earlier_runs_duration).reduce(Nanos::saturating_add)
    }

    /// Returns `duration` divided by the covered time, or `None` if no time is covered.
    ///
    /// The result is capped at 1: timestamps are rounded, so pauses can add up to more than the covered time.
    pub fn get_ratio(&self, duration: Nanos) -> Option<f64> {
        let covered_duration = self.get_duration().filter(|&covered| covered > 0)?;
        Some((duration as f64 / covered_duration as f64).min(1.0))
    }
}
