//! Distributes the events of one run.

use super::context::Observer;
use super::inactive_gauges::InactiveGauges;
use super::run::{History, PauseState, RunTimeline};
use crate::callers::Callers;
use crate::event::{Event, Sink, Time};
use crate::stats::Aggregator;

/// The one sink for which the parser is compiled. Every other consumer of events is its observer.
pub struct RunSink<'a, 'o> {
    pub aggregator: Aggregator<'a>,
    pub(super) timeline: &'a mut RunTimeline,
    pub(super) inactive_gauges: &'a mut InactiveGauges,
    /// `None` if the target has no recordings or profiles.
    pub callers: Option<&'a mut Callers>,
    pub observer: Option<&'a mut Observer<'o>>,
}

impl Sink for RunSink<'_, '_> {
    /// Updates the timeline and the gauges, which a change of JVM first switches. Unless `event` is history, also
    /// counts it and passes it to the callers and the observer.
    // Inlining reduces the matches on `event` to the one arm that each call site of the parser needs.
    #[inline(always)]
    fn handle_event(&mut self, event: Event<'_>) {
        match event {
            Event::JvmStart(time) => {
                self.timeline.has_restarted |= self.timeline.has_collected;
                self.timeline.has_collected = false;
                self.timeline.pause = PauseState::NotPaused;
                self.timeline.last_event_time = time;
            }
            Event::JvmAdded { id: jvm_id, .. } | Event::JvmSwitch(jvm_id) => {
                self.timeline.has_restarted |= self.timeline.has_collected;
                self.inactive_gauges.switch_jvm(jvm_id, self.aggregator.gauges);
            }
            Event::Pause(pause) => {
                self.timeline.has_collected = true;
                self.timeline.pause = PauseState::NotPaused;
                self.timeline.last_event_time = pause.end;
            }
            Event::Cycle(cycle) => {
                self.timeline.has_collected = true;
                self.record_time_if_later(cycle.end);
            }
            Event::Phase(phase) => self.timeline.last_event_time = phase.end,
            Event::Safepoint(safepoint) => self.timeline.last_event_time = safepoint.end,
            Event::AllocationStall(time, _) | Event::RelocationStall(time, _) => {
                self.timeline.last_event_time = time
            }
            _ => {}
        }
        self.aggregator.update_gauges(&event);
        if self.timeline.history.is_some() && self.is_in_history() {
            return;
        }
        self.aggregator.count_event(&event);
        if self.callers.is_some() || self.observer.is_some() {
            self.forward_event(event);
        }
    }
}

impl RunSink<'_, '_> {
    /// Sets the last event's time to `time`, unless that is earlier. The end of a cycle can be reported after later
    /// events.
    fn record_time_if_later(&mut self, time: Time) {
        if self.timeline.last_event_time.duration_since(time).is_none_or(|lag| lag == 0) {
            self.timeline.last_event_time = time;
        }
    }

    /// Ends the run's history if the last event is not part of it. Returns whether the history goes on.
    #[cold]
    fn is_in_history(&mut self) -> bool {
        let wall_time = self.timeline.last_event_time.get_wall_time();
        let modified = self.aggregator.event_dating.modified;
        self.timeline.history.take_if(|history| match *history {
            History::LoggedBefore(end) => wall_time >= Some(end),
            History::ModifiedBefore(end) => modified >= Some(end),
        });
        self.timeline.history.is_some()
    }

    #[inline(never)]
    fn forward_event(&mut self, event: Event<'_>) {
        if let Some(callers) = &mut self.callers {
            callers.record_log_event(&event);
        }
        if let Some(observer) = &mut self.observer {
            observer(&event);
        }
    }
}
