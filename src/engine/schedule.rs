//! Decides when a target is polled without a notification, and limits the share of time that a costly task takes.

use std::time::{Duration, Instant};

/// How often a timer polls while a condition holds, and for how long after the last sign of that condition.
struct TimerRule {
    interval: Duration,
    duration: Duration,
}

/// A circular log keeps its lines for one pass only.
const CIRCULAR_LOG: TimerRule =
    TimerRule { interval: Duration::from_millis(5), duration: Duration::from_secs(1) };
/// inotify does not announce the writes of another host, as on NFS.
const UNANNOUNCED_WRITES: TimerRule =
    TimerRule { interval: Duration::from_millis(100), duration: Duration::from_secs(60) };
/// If such a log is also rotating, its archives may soon be overwritten.
const UNANNOUNCED_ROTATION: TimerRule =
    TimerRule { interval: Duration::from_millis(10), duration: Duration::from_secs(1) };
/// JFR flushes once a second, and deletes its chunks when the JVM exits. A call follows its pause by a flush or two.
const RECORDING: TimerRule = TimerRule { interval: Duration::from_secs(1), duration: Duration::from_secs(6) };

/// A task rests for this multiple of the time that it took.
const REST_FACTOR: u32 = 20;
const MAX_REST: Duration = Duration::from_secs(10);
/// A task that takes less than this needs no rest.
const NEGLIGIBLE_DURATION: Duration = Duration::from_micros(500);

/// What a poll that has read new lines shows about a target.
#[derive(Clone, Copy, Debug, Default)]
pub struct PollActivity {
    /// Whether no notification had announced the lines.
    pub is_unannounced: bool,
    pub has_rotated: bool,
    pub is_circular: bool,
    pub has_recording: bool,
}

/// For each [`TimerRule`], the last time at which its condition held.
#[derive(Debug, Default)]
pub struct PollSchedule {
    circular_log: Option<Instant>,
    unannounced_writes: Option<Instant>,
    unannounced_rotation: Option<Instant>,
    recording: Option<Instant>,
}

impl PollSchedule {
    pub fn record_activity(&mut self, activity: PollActivity, now: Instant) {
        for (time, is_shown) in [
            (&mut self.circular_log, activity.is_circular),
            (&mut self.unannounced_writes, activity.is_unannounced),
            (&mut self.unannounced_rotation, activity.is_unannounced && activity.has_rotated),
            (&mut self.recording, activity.has_recording),
        ] {
            if is_shown {
                *time = Some(now);
            }
        }
    }

    /// Stops the timers for unannounced writes, because those were only read ahead of their notifications.
    pub fn clear_unannounced_writes(&mut self) {
        self.unannounced_writes = None;
        self.unannounced_rotation = None;
    }

    /// Returns the time of the next poll, or `None` if notifications and sweeps are sufficient.
    pub fn get_next_poll_time(&self, now: Instant) -> Option<Instant> {
        let rules = [
            (self.circular_log, CIRCULAR_LOG),
            (self.unannounced_writes, UNANNOUNCED_WRITES),
            (self.unannounced_rotation, UNANNOUNCED_ROTATION),
            (self.recording, RECORDING),
        ];
        let active_rules =
            rules.into_iter().filter(|(time, rule)| time.is_some_and(|time| now - time < rule.duration));
        active_rules.map(|(_, rule)| now + rule.interval).min()
    }

    /// Whether writes have recently come without a notification.
    pub fn has_unannounced_writes(&self, now: Instant) -> bool {
        self.unannounced_writes.is_some_and(|time| now - time < UNANNOUNCED_WRITES.duration)
    }
}

/// A task whose duty cycle stays small, however long it takes.
#[derive(Debug, Default)]
pub struct ThrottledTask {
    /// The earliest time of the next run.
    not_before: Option<Instant>,
    /// The time for which a run has been requested.
    requested_time: Option<Instant>,
}

impl ThrottledTask {
    /// Requests a run at `time`, unless an earlier one has been requested.
    pub fn request_run(&mut self, time: Instant) {
        self.requested_time = Some(self.requested_time.map_or(time, |requested| requested.min(time)));
    }

    /// Returns the requested time or the end of the rest, whichever is later. `None` if no run is requested.
    pub fn get_due_time(&self) -> Option<Instant> {
        self.requested_time.max(self.not_before).filter(|_| self.requested_time.is_some())
    }

    pub fn is_resting(&self, now: Instant) -> bool {
        self.not_before.is_some_and(|time| now < time)
    }

    pub fn clear_request(&mut self) {
        self.requested_time = None;
    }

    /// Starts the rest after a run that took `duration` and ended at `now`. It does not clear the request.
    pub fn record_run(&mut self, duration: Duration, now: Instant) {
        let rest = duration.saturating_sub(NEGLIGIBLE_DURATION) * REST_FACTOR;
        self.not_before = Some(now + rest.min(MAX_REST));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn announced_writes_need_no_timer() {
        let mut schedule = PollSchedule::default();
        let now = Instant::now();
        schedule.record_activity(PollActivity { has_rotated: true, ..PollActivity::default() }, now);
        assert_eq!(schedule.get_next_poll_time(now), None);
    }

    #[test]
    fn timer_uses_the_shortest_interval_of_the_rules_that_have_not_expired() {
        let mut schedule = PollSchedule::default();
        let start = Instant::now();
        schedule.record_activity(
            PollActivity { is_unannounced: true, has_rotated: true, ..PollActivity::default() },
            start,
        );
        let get_interval =
            |elapsed| schedule.get_next_poll_time(start + elapsed).map(|time| time - (start + elapsed));
        assert_eq!(get_interval(Duration::ZERO), Some(UNANNOUNCED_ROTATION.interval));
        assert_eq!(get_interval(UNANNOUNCED_ROTATION.duration), Some(UNANNOUNCED_WRITES.interval));
        assert_eq!(get_interval(UNANNOUNCED_WRITES.duration), None);
    }

    #[test]
    fn slow_task_is_delayed_in_proportion_to_its_duration() {
        let mut task = ThrottledTask::default();
        let now = Instant::now();
        task.record_run(Duration::from_millis(10) + NEGLIGIBLE_DURATION, now);
        assert_eq!(task.get_due_time(), None);
        task.request_run(now);
        assert_eq!(task.get_due_time(), Some(now + Duration::from_millis(200)));
    }
}
