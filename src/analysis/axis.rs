//! [`TimeAxis`], which gives the events of consecutive runs a position on one axis.
//!
//! A position is in nanoseconds. The first located event selects the [`AxisClock`]. A run that lacks the wall clock
//! continues from the last position of its predecessor, so the positions of such runs never overlap.

use serde::Serialize;

use crate::event::{Event, Nanos, SECOND, Time};

/// What the positions of a [`TimeAxis`] measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AxisClock {
    /// One second for each pause or cycle, because the log has no timestamps.
    #[default]
    EventCount,
    /// The sum of the uptimes of the runs so far.
    Uptime,
    /// The time since the Unix epoch.
    WallClock,
}

/// Converts timestamps to positions.
#[derive(Clone, Debug, Default)]
pub struct TimeAxis {
    /// `None` until an event has been located.
    clock: Option<AxisClock>,
    /// The position of uptime zero in the current run.
    run_offset: Nanos,
    /// The first wall-clock timestamp of the current run.
    first_wall_time: Option<Nanos>,
    max_position: Nanos,
}

impl TimeAxis {
    /// Returns the position of `timestamp`, which belongs to the current run, and raises the highest position to it.
    /// The first call selects the clock. A timestamp without a clock gets the highest position so far, or one second
    /// more under [`AxisClock::EventCount`].
    #[inline]
    pub fn locate_timestamp(&mut self, timestamp: Time) -> Nanos {
        let clocks = (timestamp.get_wall_time(), timestamp.get_uptime());
        let clock = *self.clock.get_or_insert(match clocks {
            (Some(_), _) => AxisClock::WallClock,
            (None, Some(_)) => AxisClock::Uptime,
            (None, None) => AxisClock::EventCount,
        });
        let position = match (clock, clocks) {
            (AxisClock::EventCount, _) => self.max_position.saturating_add(SECOND),
            (AxisClock::WallClock, (Some(wall), _)) => wall,
            (_, (_, Some(uptime))) => self.run_offset.saturating_add(uptime),
            (_, (Some(wall), None)) => {
                let elapsed = wall.saturating_sub(*self.first_wall_time.get_or_insert(wall));
                self.run_offset.saturating_add(elapsed)
            }
            _ => self.max_position,
        };
        self.max_position = self.max_position.max(position);
        position
    }

    /// Makes the next timestamp the first of a new run.
    pub fn end_run(&mut self) {
        self.run_offset = self.max_position;
        self.first_wall_time = None;
    }

    pub fn get_clock(&self) -> AxisClock {
        self.clock.unwrap_or_default()
    }

    pub fn get_max_position(&self) -> Nanos {
        self.max_position
    }
}

/// Returns the end and the duration of `event`, if it has a timestamp and shows that its JVM was running.
#[inline]
pub fn get_event_interval(event: &Event<'_>) -> Option<(Time, Nanos)> {
    let (end, duration) = match *event {
        Event::Pause(pause) => (pause.end, pause.duration),
        Event::Phase(phase) => (phase.end, phase.duration),
        Event::Cycle(cycle) => (cycle.end, cycle.duration.unwrap_or(0)),
        Event::Safepoint(safepoint) => (safepoint.end, safepoint.duration),
        Event::AllocationStall(end, duration) => (end, duration),
        Event::JvmStart(time) | Event::Failure(time, _) | Event::ExplicitGcRequested(time, _) => (time, 0),
        _ => return None,
    };
    (end != Time::default()).then_some((end, duration))
}
