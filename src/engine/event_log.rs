//! Writes long pauses, explicit GCs, failures and exits to the exporter's own log, which outlives a pod's GC log.

use std::collections::VecDeque;

use jiff::Timestamp;
use parking_lot::Mutex;
use tracing::{info, warn};

use crate::event::{
    Caller, Event, ExitReason, ExplicitGcCause, ExplicitGcRequest, Failure, GcKind, MILLISECOND, Nanos,
    Pause, SECOND, Time, to_seconds,
};
use crate::stats::{Snapshot, build_cause_label};

/// JFR reports a call within about a second of its collection.
const CALLER_TIMEOUT: Nanos = 5 * SECOND;
const MAX_PENDING_REQUESTS: usize = 20;

/// A token bucket for log lines.
struct RateLimiter {
    /// The time between lines once the burst is used up.
    interval: Nanos,
    burst_size: u64,
    /// The time up to which tokens have been used.
    used_until: Nanos,
    /// The number of lines that were left out since the last one.
    suppressed_count: u64,
}

/// Allows one line.
struct LinePermit {
    /// The number of lines that were left out before it, if any.
    suppressed_count: Option<u64>,
}

impl RateLimiter {
    fn new(interval: Nanos, burst_size: u64) -> Mutex<RateLimiter> {
        Mutex::new(RateLimiter { interval, burst_size, used_until: 0, suppressed_count: 0 })
    }

    /// Takes a token. If none is left, counts the line as suppressed and returns `None`.
    fn acquire_permit(&mut self, now: Nanos) -> Option<LinePermit> {
        let earliest_time = now.saturating_sub(self.burst_size * self.interval);
        let used_until = self.used_until.clamp(earliest_time, now) + self.interval;
        if used_until > now {
            self.suppressed_count += 1;
            return None;
        }
        self.used_until = used_until;
        let suppressed_count = std::mem::take(&mut self.suppressed_count);
        Some(LinePermit { suppressed_count: (suppressed_count > 0).then_some(suppressed_count) })
    }
}

/// The rate limits that all targets share. Exits have none.
pub struct EventLogLimits {
    pauses: Mutex<RateLimiter>,
    /// A JVM that thrashes has many long pauses, which must not suppress its failures.
    failures: Mutex<RateLimiter>,
}

impl Default for EventLogLimits {
    fn default() -> EventLogLimits {
        EventLogLimits {
            pauses: RateLimiter::new(SECOND, 20),
            failures: RateLimiter::new(100 * MILLISECOND, 1000),
        }
    }
}

/// One target's requests that wait for JFR to name their caller, each with the time at which it was read.
pub type PendingRequests = VecDeque<(ExplicitGcRequest, Nanos)>;

/// Logs the events of one target.
pub struct TargetEventLogger<'a> {
    pub limits: &'a EventLogLimits,
    pub pending_requests: &'a mut PendingRequests,
    /// The `jvm` label.
    pub jvm: &'a str,
    /// Pauses from this duration on are logged.
    pub long_pause: Nanos,
    pub has_jfr: bool,
    pub now: Nanos,
}

impl TargetEventLogger<'_> {
    /// Logs `event` if it is a long pause, a failure, an exit or an explicit GC. With JFR, a `System.gc()` request is
    /// held until a `CallerPause` with the same end and pause time names its caller.
    #[inline]
    pub fn log_event(&mut self, event: &Event<'_>) {
        match *event {
            Event::Pause(ref pause) if pause.duration >= self.long_pause => self.log_long_pause(pause),
            Event::Failure(time, failure) => self.log_failure(time, failure),
            Event::JvmExit(time, reason) => self.log_exit(time, reason),
            Event::ExplicitGcCompleted(request) => {
                let can_have_caller = self.has_jfr && request.cause == ExplicitGcCause::SystemGc;
                if can_have_caller && self.pending_requests.len() < MAX_PENDING_REQUESTS {
                    self.pending_requests.push_back((request, self.now));
                } else {
                    self.log_request(request, None);
                }
            }
            Event::CallerPause(attributed) => {
                let index = self.pending_requests.iter().position(|(request, _)| {
                    request.end == attributed.end && request.pause_time == attributed.pause_time
                });
                if let Some((request, _)) = index.and_then(|index| self.pending_requests.remove(index)) {
                    self.log_request(request, Some(attributed.caller));
                }
            }
            _ => {}
        }
    }

    /// Logs the requests whose caller has not been named in time.
    pub fn log_expired_requests(&mut self) {
        self.log_requests_read_before(self.now.saturating_sub(CALLER_TIMEOUT));
    }

    /// Logs the pending requests, the target's totals and those of each caller, before the exporter exits.
    pub fn log_summary(&mut self, snapshot: &Snapshot) {
        self.log_requests_read_before(Nanos::MAX);
        let totals = &snapshot.totals;
        info!(
            jvm = self.jvm,
            pauses = totals.pauses.summary.count,
            pause_seconds = to_seconds(totals.pauses.summary.sum),
            recent_max_pause_seconds = to_seconds(snapshot.recent_max_pause),
            full_pauses = totals.pause_kinds[GcKind::Full as usize].count,
            explicit_gcs = totals.explicit_gcs.iter().map(|cost| cost.count).fold(0, u64::saturating_add),
            requests_without_caller = snapshot.requests_without_caller,
            "summary"
        );
        for caller in totals.callers.get_rows() {
            info!(
                jvm = self.jvm,
                caller = caller.frame,
                call_site = caller.call_site,
                calls = caller.cost.count,
                pause_seconds = to_seconds(caller.cost.pause_time),
                "caller of System.gc()"
            );
        }
    }

    /// Removes the pending requests that were read before `time`, and logs them without a caller.
    fn log_requests_read_before(&mut self, time: Nanos) {
        while let Some((request, _)) = self.pending_requests.pop_front_if(|(_, read_time)| *read_time < time)
        {
            self.log_request(request, None);
        }
    }

    fn log_long_pause(&self, pause: &Pause<'_>) {
        let Some(permit) = self.limits.pauses.lock().acquire_permit(self.now) else { return };
        warn!(
            jvm = self.jvm,
            at = format_time(pause.end),
            seconds = to_seconds(pause.duration),
            kind = pause.kind.as_label(),
            cause = build_cause_label(pause.cause),
            suppressed = permit.suppressed_count,
            "long pause"
        );
    }

    fn log_request(&self, request: ExplicitGcRequest, caller: Option<Caller<'_>>) {
        let Some(permit) = self.limits.pauses.lock().acquire_permit(self.now) else { return };
        info!(
            jvm = self.jvm,
            at = format_time(request.end),
            seconds = to_seconds(request.pause_time),
            cause = request.cause.as_label(),
            caller = caller.map(|caller| caller.frame),
            call_site = caller.map(|caller| caller.call_site),
            suppressed = permit.suppressed_count,
            "explicit GC"
        );
    }

    fn log_failure(&self, time: Time, failure: Failure) {
        let Some(permit) = self.limits.failures.lock().acquire_permit(self.now) else { return };
        warn!(
            jvm = self.jvm,
            at = format_time(time),
            reason = failure.as_label(),
            suppressed = permit.suppressed_count,
            "GC failure"
        );
    }

    fn log_exit(&self, time: Time, reason: ExitReason) {
        if reason == ExitReason::CleanExit {
            info!(jvm = self.jvm, at = format_time(time), reason = reason.as_label(), "JVM exited");
        } else {
            warn!(jvm = self.jvm, at = format_time(time), reason = reason.as_label(), "JVM exited");
        }
    }
}

/// Formats `time` as text that can be searched for in the GC log: the wall clock, or else the uptime.
fn format_time(time: Time) -> Option<String> {
    let timestamp = time.get_wall_time().and_then(|wall| Timestamp::from_nanosecond(wall.into()).ok());
    let wall_text = timestamp.map(|timestamp| format!("{timestamp:.3}"));
    wall_text.or(time.get_uptime().map(|uptime| format!("{:.3}s", to_seconds(uptime))))
}
