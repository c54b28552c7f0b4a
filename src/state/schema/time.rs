//! The record of a timestamp in a log.

use serde::{Deserialize, Serialize};

use crate::event::Time;

/// The uptime and the wall-clock time, both in nanoseconds. Each is `None` if the log does not have that clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeRecord(pub Option<u64>, pub Option<u64>);

impl From<Time> for TimeRecord {
    fn from(time: Time) -> TimeRecord {
        TimeRecord(time.get_uptime(), time.get_wall_time())
    }
}

impl From<TimeRecord> for Time {
    fn from(TimeRecord(uptime, wall): TimeRecord) -> Time {
        Time::new(uptime, wall)
    }
}
