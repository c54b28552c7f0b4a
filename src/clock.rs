//! The system's clocks. Code that makes decisions takes a [`Now`] as an argument, so that tests can set it.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::event::Nanos;

/// One reading of the monotonic clock and the wall clock.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// The monotonic clock, for timers.
    pub instant: Instant,
    /// Nanoseconds since the Unix epoch, for comparison with logs and files.
    pub wall: Nanos,
}

impl Now {
    /// Reads both clocks.
    pub fn from_system() -> Now {
        Now { instant: Instant::now(), wall: get_wall_time() }
    }

    /// Returns the reading `duration` later.
    pub fn advance_by(self, duration: Duration) -> Now {
        Now { instant: self.instant + duration, wall: self.wall.saturating_add(to_nanos(duration)) }
    }
}

/// Returns the wall-clock time in nanoseconds since the Unix epoch.
pub fn get_wall_time() -> Nanos {
    to_epoch_nanos(SystemTime::now())
}

/// Converts `time` to nanoseconds since the Unix epoch. An earlier time gives 0.
pub fn to_epoch_nanos(time: SystemTime) -> Nanos {
    time.duration_since(UNIX_EPOCH).map_or(0, to_nanos)
}

/// Converts `duration` to nanoseconds, saturating at [`Nanos::MAX`].
pub fn to_nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
