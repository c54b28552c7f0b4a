//! Applies events to the statistics of a target. The daemon and every command count through this one type.

use super::{Gauges, SlidingMax, Totals};
use crate::event::{Event, Nanos};

/// Borrows the statistics that a sequence of events updates.
pub struct Aggregator<'a> {
    /// The counters of the target.
    pub totals: &'a mut Totals,
    /// The longest recent pause of the target.
    pub sliding_max: &'a mut SlidingMax,
    /// The gauges of the run that logged the events.
    pub gauges: &'a mut Gauges,
    /// How many values of each label are counted separately.
    pub max_label_values: usize,
    /// Dates the events of a log without wall-clock timestamps.
    pub event_dating: EventDating,
}

/// What is known about when events were logged, apart from their own timestamps.
#[derive(Clone, Copy, Debug)]
pub struct EventDating {
    /// The modification time of their file. `None` for a finished log, which can be a copy.
    pub modified: Option<Nanos>,
    /// Whether the events are so new that `modified` is their time, and not only an upper bound.
    pub is_modification_time_exact: bool,
    /// No pause is taken to have ended after this time.
    pub now: Nanos,
}

impl EventDating {
    /// Dates events by their own timestamps alone.
    pub const TIMESTAMPS_ONLY: EventDating =
        EventDating { modified: None, is_modification_time_exact: false, now: Nanos::MAX };
}

impl Aggregator<'_> {
    /// Applies `event` to the gauges and the counters.
    // Inlining reduces the matches on `event` to the one arm that each call site of the parser needs.
    #[inline(always)]
    pub fn record_event(&mut self, event: &Event<'_>) {
        self.update_gauges(event);
        self.count_event(event);
    }

    /// Applies `event` to the gauges only.
    #[inline(always)]
    pub fn update_gauges(&mut self, event: &Event<'_>) {
        self.gauges.record_event(event, self.event_dating.modified);
    }

    /// Applies `event` to the counters and the longest recent pause only.
    ///
    /// A pause counts as recent only if it has a wall-clock end, or its file's modification time is exact.
    #[inline(always)]
    pub fn count_event(&mut self, event: &Event<'_>) {
        self.totals.record_event(event, self.max_label_values);
        let EventDating { modified, is_modification_time_exact, now } = self.event_dating;
        if let Event::Pause(pause) = event
            && let Some(end) = pause.end.get_wall_time().or(modified.filter(|_| is_modification_time_exact))
        {
            self.sliding_max.record_pause(end.min(now), pause.duration);
        }
    }
}
