//! The time window of `--since` and `--until`, and the position of each event relative to it.
//!
//! A [`TimeWindow`] has up to two [`WindowBound`]s, each on the wall clock or on the JVM's uptime. Both are
//! inclusive. A [`WindowClassifier`] assigns a [`WindowPosition`] to each event of one input, by the time at
//! which the event ended.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::analysis::formatting::format_timestamp;
use crate::clock::get_wall_time;
use crate::event::{Event, Nanos, Time};

/// The value of `--since` or `--until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowBound {
    /// Nanoseconds since the Unix epoch.
    WallClock(Nanos),
    /// Nanoseconds since the start of the JVM. It applies to each run separately.
    Uptime(Nanos),
}

/// The error for text that is not a [`WindowBound`]. clap adds the flag and the rejected value to the message.
#[derive(Debug, thiserror::Error)]
#[error(
    "expected a date and time (2027-01-04T02:30:00+01:00; UTC unless it has an offset), an uptime (90s, 2h), \
     or a relative time (\"2h ago\")"
)]
pub struct ParseWindowBoundError;

impl FromStr for WindowBound {
    type Err = ParseWindowBoundError;

    fn from_str(text: &str) -> Result<WindowBound, ParseWindowBoundError> {
        if let Some(age) = text.strip_suffix("ago").and_then(|text| parse_duration(text.trim_end())) {
            return Ok(WindowBound::WallClock(get_wall_time().saturating_sub(age)));
        }
        if let Some(uptime) = parse_duration(text) {
            return Ok(WindowBound::Uptime(uptime));
        }
        parse_unix_nanos(text).map(WindowBound::WallClock).ok_or(ParseWindowBoundError)
    }
}

/// Parses a number of seconds such as `5047.1`, or a duration with units such as `1h30m`.
fn parse_duration(text: &str) -> Option<Nanos> {
    let plain_seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = plain_seconds.or_else(|| humantime::parse_duration(text).ok())?;
    Nanos::try_from(duration.as_nanos()).ok()
}

/// Parses an ISO 8601 date with an optional time and an optional offset. Without an offset, it is in UTC.
fn parse_unix_nanos(text: &str) -> Option<Nanos> {
    let timestamp = match text.parse::<Timestamp>() {
        Ok(timestamp) => timestamp,
        Err(_) => TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok()?,
    };
    Nanos::try_from(timestamp.as_nanosecond()).ok()
}

impl fmt::Display for WindowBound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let timestamp = match *self {
            WindowBound::WallClock(wall) => Time::from_wall_time(wall),
            WindowBound::Uptime(uptime) => Time::from_uptime(uptime),
        };
        formatter.write_str(&format_timestamp(timestamp))
    }
}

impl WindowBound {
    /// Whether both bounds are on the same clock, and `self` is later than `other`.
    pub(super) fn is_later_than(self, other: WindowBound) -> bool {
        let is_same_clock = std::mem::discriminant(&self) == std::mem::discriminant(&other);
        is_same_clock && self.get_nanos() > other.get_nanos()
    }

    fn get_nanos(self) -> Nanos {
        match self {
            WindowBound::WallClock(nanos) | WindowBound::Uptime(nanos) => nanos,
        }
    }

    /// Returns the value of `timestamp` on the clock of this bound, if it has that clock.
    fn select_clock(self, timestamp: Time) -> Option<Nanos> {
        match self {
            WindowBound::WallClock(_) => timestamp.get_wall_time(),
            WindowBound::Uptime(_) => timestamp.get_uptime(),
        }
    }

    /// Returns how `timestamp` is ordered relative to this bound, if it has the bound's clock.
    fn compare_timestamp(self, timestamp: Time) -> Option<Ordering> {
        Some(self.select_clock(timestamp)?.cmp(&self.get_nanos()))
    }

    /// Converts this bound to a timestamp with all the clocks of `reference`, by shifting `reference` to
    /// the bound. Returns `None` if `reference` lacks the bound's clock.
    fn convert_to_time(self, reference: Time) -> Option<Time> {
        let reference_nanos = self.select_clock(reference)?;
        let distance = reference_nanos.abs_diff(self.get_nanos());
        Some(if reference_nanos > self.get_nanos() {
            reference.saturating_sub(distance)
        } else {
            reference.saturating_add(distance)
        })
    }
}

/// The position of an event relative to a window. Within a run, events normally pass through the variants
/// in ascending order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum WindowPosition {
    /// No event of the current run has had the clocks of the window's bounds yet.
    #[default]
    Unknown,
    Before,
    Inside,
    After,
}

/// The bounds of `--since` and `--until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeWindow {
    pub since: Option<WindowBound>,
    pub until: Option<WindowBound>,
}

impl TimeWindow {
    /// Whether the window has at least one bound.
    pub fn is_bounded(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    /// Returns the window with only its bounds on the uptime. Unlike a date, those apply to the logs of any other time.
    pub fn keep_uptime_bounds(self) -> TimeWindow {
        let is_uptime = |bound: &WindowBound| matches!(bound, WindowBound::Uptime(_));
        TimeWindow { since: self.since.filter(is_uptime), until: self.until.filter(is_uptime) }
    }

    /// Returns the position of `timestamp`, or `None` if it lacks the clock of either bound.
    pub fn classify_timestamp(&self, timestamp: Time) -> Option<WindowPosition> {
        let is_before = match self.since {
            Some(since) => since.compare_timestamp(timestamp)?.is_lt(),
            None => false,
        };
        let is_after = match self.until {
            Some(until) => until.compare_timestamp(timestamp)?.is_gt(),
            None => false,
        };
        if is_before {
            Some(WindowPosition::Before)
        } else if is_after {
            Some(WindowPosition::After)
        } else {
            Some(WindowPosition::Inside)
        }
    }
}

impl fmt::Display for TimeWindow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.since, self.until) {
            (Some(since), Some(until)) => write!(formatter, "since {since} until {until}"),
            (Some(since), None) => write!(formatter, "since {since}"),
            (None, Some(until)) => write!(formatter, "until {until}"),
            (None, None) => Ok(()),
        }
    }
}

/// Classifies the events of one input, which it must be given in the order of the log.
#[derive(Debug, Clone)]
pub struct WindowClassifier {
    pub window: TimeWindow,
    /// The position of the latest event of the current run that had the window's clocks.
    latest_position: WindowPosition,
    /// Whether there has been an event of GC activity, such as a pause or a safepoint.
    has_gc_events: bool,
    /// Whether any event has had the window's clocks.
    has_classified_event: bool,
}

impl WindowClassifier {
    pub fn new(window: TimeWindow) -> WindowClassifier {
        WindowClassifier {
            window,
            latest_position: WindowPosition::Unknown,
            has_gc_events: false,
            has_classified_event: false,
        }
    }

    /// Returns the position of `event`. An event without a usable timestamp has the position of the
    /// previous event.
    ///
    /// `on_bound_crossed` receives the timestamp of each bound that lies between the previous event of the same run and
    /// `event`. Updates `latest_position`, which a `JvmStart` resets and a `JvmExit` leaves unchanged.
    #[inline]
    pub fn classify_event(
        &mut self,
        event: &Event<'_>,
        mut on_bound_crossed: impl FnMut(Time),
    ) -> WindowPosition {
        if !self.window.is_bounded() {
            return WindowPosition::Inside;
        }
        // An exit is selected by its own timestamp. It crosses no bound, because the covered time of a run
        // ends with its last GC event.
        if let Event::JvmExit(timestamp, _) = *event {
            return self.window.classify_timestamp(timestamp).unwrap_or(self.latest_position);
        }
        // An attribution can be emitted long after its request, so it does not change the position either.
        if let Event::CallerPause(request) = event {
            return self.window.classify_timestamp(request.end).unwrap_or(WindowPosition::Unknown);
        }
        if event.begins_run() {
            self.latest_position = WindowPosition::Unknown;
        }
        let Some(timestamp) = get_event_timestamp(event) else { return self.latest_position };
        self.has_gc_events |= !event.begins_run();
        let Some(mut position) = self.window.classify_timestamp(timestamp) else {
            return self.latest_position;
        };
        // An explicit GC request has the timestamp of its start, but it can be logged at its end, after
        // events with later timestamps.
        if let Event::ExplicitGcRequested(..) = event {
            position = position.max(self.latest_position);
        }

        let bounds =
            [(self.window.since, WindowPosition::Inside), (self.window.until, WindowPosition::After)];
        for (bound, position_after_bound) in bounds {
            let is_crossed = self.latest_position != WindowPosition::Unknown
                && self.latest_position < position_after_bound
                && position >= position_after_bound;
            if is_crossed && let Some(bound_time) = bound.and_then(|bound| bound.convert_to_time(timestamp)) {
                on_bound_crossed(bound_time);
            }
        }
        self.latest_position = position;
        self.has_classified_event = true;
        position
    }

    /// Whether the log has had GC events, but no event with the clocks of the window's bounds.
    pub fn is_clock_missing(&self) -> bool {
        self.has_gc_events && !self.has_classified_event
    }
}

/// Returns the timestamp of a JVM's start or of an event of GC activity, and `None` for any other event.
/// The timestamp itself has no clock if the log has none.
#[inline]
pub fn get_event_timestamp(event: &Event<'_>) -> Option<Time> {
    match *event {
        Event::JvmStart(timestamp)
        | Event::ExplicitGcRequested(timestamp, _)
        | Event::AllocationStall(timestamp, _)
        | Event::RelocationStall(timestamp, _)
        | Event::Failure(timestamp, _) => Some(timestamp),
        Event::Pause(pause) => Some(pause.end),
        Event::Phase(phase) => Some(phase.end),
        Event::Cycle(cycle) => Some(cycle.end),
        Event::Safepoint(safepoint) => Some(safepoint.end),
        Event::Heap(heap) => Some(heap.end),
        _ => None,
    }
}
