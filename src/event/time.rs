//! Durations and timestamps, in integer nanoseconds. All arithmetic on a [`Time`] saturates.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A duration in nanoseconds. Sums of integers are exact in any order of addition.
pub type Nanos = u64;

/// One millisecond.
pub const MILLISECOND: Nanos = 1_000_000;
/// One second.
pub const SECOND: Nanos = 1_000_000_000;

/// Converts to seconds, the unit of the metrics.
pub fn to_seconds(nanos: Nanos) -> f64 {
    nanos as f64 / SECOND as f64
}

/// The value of a clock that the log does not have.
const MISSING_CLOCK: Nanos = Nanos::MAX;

/// A timestamp on each of the clocks that the log has. A clock that reaches `Nanos::MAX` counts as missing.
///
/// The fields are not `Option`s, so that a timestamp fits into two registers. Nearly every event has one.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Time {
    uptime_or_missing: Nanos,
    wall_time_or_missing: Nanos,
}

impl Time {
    /// Returns the timestamp with these clocks.
    #[inline]
    pub const fn new(uptime: Option<Nanos>, wall_time: Option<Nanos>) -> Time {
        Time { uptime_or_missing: encode_clock(uptime), wall_time_or_missing: encode_clock(wall_time) }
    }

    /// Returns a timestamp without a wall-clock time.
    #[inline]
    pub const fn from_uptime(uptime: Nanos) -> Time {
        Time::new(Some(uptime), None)
    }

    /// Returns a timestamp without an uptime.
    pub const fn from_wall_time(wall_time: Nanos) -> Time {
        Time::new(None, Some(wall_time))
    }

    /// Returns the time since the JVM's start. If the log has only the `timenanos` decorator, the epoch is arbitrary.
    #[inline]
    pub fn get_uptime(self) -> Option<Nanos> {
        decode_clock(self.uptime_or_missing)
    }

    /// Returns the time since the Unix epoch.
    #[inline]
    pub fn get_wall_time(self) -> Option<Nanos> {
        decode_clock(self.wall_time_or_missing)
    }

    /// Returns the timestamp with its wall-clock time replaced by `wall_time`.
    #[inline]
    pub fn with_wall_time(self, wall_time: Option<Nanos>) -> Time {
        Time { wall_time_or_missing: encode_clock(wall_time), ..self }
    }

    /// Returns the timestamp with each missing clock taken from `fallback`.
    pub fn fill_missing_clocks(self, fallback: Time) -> Time {
        Time::new(
            self.get_uptime().or(fallback.get_uptime()),
            self.get_wall_time().or(fallback.get_wall_time()),
        )
    }

    /// Returns the timestamp that is `duration` earlier.
    #[inline]
    pub fn saturating_sub(self, duration: Nanos) -> Time {
        let subtract_duration = |clock: Nanos| clock.saturating_sub(duration);
        Time::new(self.get_uptime().map(subtract_duration), self.get_wall_time().map(subtract_duration))
    }

    /// Returns the timestamp that is `duration` later.
    #[inline]
    pub fn saturating_add(self, duration: Nanos) -> Time {
        // A missing clock is already saturated.
        Time {
            uptime_or_missing: self.uptime_or_missing.saturating_add(duration),
            wall_time_or_missing: self.wall_time_or_missing.saturating_add(duration),
        }
    }

    /// Returns the values of this timestamp and of `other` on one clock, or `None` if they have no clock in common.
    ///
    /// Uptime is preferred, because the wall clock can step.
    #[inline]
    pub fn zip_common_clock(self, other: Time) -> Option<(Nanos, Nanos)> {
        self.get_uptime().zip(other.get_uptime()).or(self.get_wall_time().zip(other.get_wall_time()))
    }

    /// Returns the time since `earlier` on their common clock: 0 if that is later, and `None` if they have none.
    #[inline]
    pub fn duration_since(self, earlier: Time) -> Option<Nanos> {
        let (end, start) = self.zip_common_clock(earlier)?;
        Some(end.saturating_sub(start))
    }

    /// Returns the wall-clock time at which the JVM started, or `None` unless the timestamp has both clocks.
    pub fn get_jvm_start_time(self) -> Option<Nanos> {
        Some(self.get_wall_time()?.saturating_sub(self.get_uptime()?))
    }
}

impl Default for Time {
    /// Returns the timestamp without clocks.
    #[inline]
    fn default() -> Time {
        Time::new(None, None)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Time")
            .field("uptime", &self.get_uptime())
            .field("wall", &self.get_wall_time())
            .finish()
    }
}

#[inline]
const fn encode_clock(clock: Option<Nanos>) -> Nanos {
    match clock {
        Some(value) => value,
        None => MISSING_CLOCK,
    }
}

#[inline]
fn decode_clock(value: Nanos) -> Option<Nanos> {
    (value != MISSING_CLOCK).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_keeps_a_missing_clock_missing_and_a_zero_clock_present() {
        assert_eq!(Time::from_uptime(5).saturating_sub(7), Time::new(Some(0), None));
        assert_eq!(Time::from_wall_time(5).saturating_add(7), Time::new(None, Some(12)));
        assert_eq!(Time::default().saturating_sub(7).get_uptime(), None);
        assert_eq!(
            Time::from_uptime(0).fill_missing_clocks(Time::new(Some(1), Some(2))),
            Time::new(Some(0), Some(2))
        );
    }
}
