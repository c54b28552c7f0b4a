//! The time intervals of calls and requests, each on the clock of its own input.
//!
//! A [`PendingCall`] has a [`JfrInterval`], and a [`PendingRequest`] has a [`LogInterval`]. The two clocks differ by an
//! unknown offset that drifts. In this module and its siblings, "offset" always means the log's clock minus JFR's.

use crate::callers::jfr::EventSpan;
use crate::callers::stack::CallerId;
use crate::event::{self, Nanos, Time};

/// Microseconds. They are precise enough for matching, and sums of a few converted [`Nanos`] cannot overflow.
pub type Micros = i64;

/// One millisecond.
pub const MILLISECOND: Micros = 1_000;
/// One second.
pub const SECOND: Micros = 1_000_000;
/// If the epoch of JFR's clock changes by more than this and the drift, the events are from another run.
const MAX_EPOCH_JITTER: Micros = 250 * MILLISECOND;

/// Converts from nanoseconds.
pub fn to_micros(nanos: Nanos) -> Micros {
    (nanos / 1_000) as Micros
}

/// Returns how much the offset can change in the time `elapsed`: 200 ppm, twice the error of a poor oscillator.
pub fn get_max_drift(elapsed: Micros) -> Micros {
    elapsed.abs() / 5_000
}

/// One of the log's clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogClock {
    Wall,
    Uptime,
}

/// An interval on one of the log's clocks.
#[derive(Clone, Copy, Debug)]
pub struct LogInterval {
    pub clock: LogClock,
    pub start: Micros,
    pub end: Micros,
}

impl LogInterval {
    /// Returns `None` if the log has no timestamps. The wall clock is preferred, because it also distinguishes runs.
    pub fn new(start: Time, end: Time) -> Option<LogInterval> {
        let build_interval = |clock, start: Option<Nanos>, end: Option<Nanos>| {
            Some(LogInterval { clock, start: to_micros(start?), end: to_micros(end?) })
        };
        build_interval(LogClock::Wall, start.get_wall_time(), end.get_wall_time())
            .or_else(|| build_interval(LogClock::Uptime, start.get_uptime(), end.get_uptime()))
    }

    pub fn get_duration(self) -> Micros {
        self.end - self.start
    }
}

/// An interval on JFR's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct JfrInterval {
    /// The sequence number of the recorded run.
    pub run: u32,
    /// The wall-clock timestamp from which `start` and `end` count.
    pub epoch: Micros,
    pub start: Micros,
    pub end: Micros,
}

impl JfrInterval {
    /// Converts `span`, which follows `previous` in the recordings, and detects whether it belongs to a new run.
    pub fn from_span(span: EventSpan, previous: JfrInterval) -> JfrInterval {
        let epoch = to_micros(span.epoch);
        let end = to_micros(span.end);
        // Each chunk reads the wall clock again, so the epoch drifts even within one run.
        let is_new_run = (epoch - previous.epoch).abs() > MAX_EPOCH_JITTER + get_max_drift(end);
        let run = previous.run.wrapping_add(is_new_run.into());
        JfrInterval { run, epoch, start: to_micros(span.start), end }
    }

    pub fn get_duration(self) -> Micros {
        self.end - self.start
    }

    /// Returns the end as an uptime and a wall-clock timestamp.
    pub fn get_end_time(self) -> Time {
        let to_nanos = |micros: Micros| Nanos::try_from(micros).unwrap_or(0).saturating_mul(1_000);
        Time::new(Some(to_nanos(self.end)), Some(to_nanos(self.epoch + self.end)))
    }

    /// Returns the value of `clock` when JFR's clock is zero, assuming that the two clocks agree.
    pub fn get_nominal_offset(self, clock: LogClock) -> Micros {
        match clock {
            LogClock::Wall => self.epoch,
            LogClock::Uptime => 0,
        }
    }

    /// Returns the offset minus the nominal offset, assuming that this and `log_interval` ended at the same instant.
    pub fn get_skew(self, log_interval: LogInterval) -> Micros {
        log_interval.end - self.end - self.get_nominal_offset(log_interval.clock)
    }

    /// Returns the largest skew that the two clocks of one JVM can have at the end of this interval.
    pub fn get_max_skew(self) -> Micros {
        SECOND + get_max_drift(self.end)
    }
}

/// A `jdk.SystemGC` event.
#[derive(Clone, Debug)]
pub struct PendingCall {
    /// The time from the call to its return.
    pub interval: JfrInterval,
    /// The lowest and highest GC id of the collections that JFR recorded entirely within `interval`.
    pub gc_ids: Option<(u32, u32)>,
    pub caller_id: CallerId,
}

/// The collections that the log shows for one `System.gc()`.
#[derive(Clone, Debug)]
pub struct PendingRequest {
    /// The sequence number of the logged run.
    pub run: u32,
    /// The start of the first collection.
    pub start: Time,
    /// The end of the last collection.
    pub end: Time,
    /// From `start` to `end`. `None` if the log has no timestamps.
    pub interval: Option<LogInterval>,
    /// The GC id of the first collection.
    pub gc_id: Option<u32>,
    /// The sum of the request's pauses.
    pub pause_time: Nanos,
    /// A call that encloses this request but was matched to another one. The request is attributed to it if no other
    /// call matches.
    pub fallback_call: Option<Box<PendingCall>>,
}

impl PendingRequest {
    pub fn new(run: u32, request: &event::ExplicitGcRequest) -> PendingRequest {
        PendingRequest {
            run,
            start: request.start,
            end: request.end,
            interval: LogInterval::new(request.start, request.end),
            gc_id: request.gc_ids.map(|(first_id, _)| first_id),
            pause_time: request.pause_time,
            fallback_call: None,
        }
    }

    /// Returns the minimum time for which the request blocked its caller.
    pub fn get_duration(&self) -> Micros {
        let pause_time = to_micros(self.pause_time);
        let interval_duration = self.interval.map_or(0, LogInterval::get_duration);
        // Pause times are logged in microseconds and timestamps only in milliseconds, so the former are preferred.
        if interval_duration > pause_time + MILLISECOND { interval_duration } else { pause_time }
    }
}
