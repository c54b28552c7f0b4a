//! [`WindowAggregator`], which selects the events inside a [`TimeWindow`] and passes them to an [`Aggregator`].
//!
//! Its totals count only the events inside the window. Its gauges describe the last run that the window
//! includes, as of the window's end, so they also record events before the window, such as the header of a log.

use std::sync::Arc;

use super::caller_window::CallerWindow;
use super::read::LogContents;
use super::window::{TimeWindow, WindowClassifier, WindowPosition};
use super::{Error, Input};
use crate::analysis::jdk::JdkInfo;
use crate::clock::get_wall_time;
use crate::config::MetricsConfig;
use crate::event::{Event, Nanos, Time};
use crate::stats::{Aggregator, EventDating, Gauges, SlidingMax, Snapshot, Totals};

/// The totals and gauges of one input within a window.
///
/// For each event, call [`WindowAggregator::classify_event`] and then [`WindowAggregator::record_event`].
/// They are separate so that a snapshot can be taken between them.
#[derive(Clone)]
pub struct WindowAggregator {
    classifier: WindowClassifier,
    max_label_values: usize,
    totals: Totals,
    caller_window: CallerWindow,
    gauges: Gauges,
    sliding_max: SlidingMax,
    /// The gauges of a run that started outside the window. They replace `gauges` if that run has an event
    /// inside the window.
    pending_gauges: Option<Gauges>,
    /// Whether a run has exited, and no run has started or paused since, up to the end of the window.
    has_ended: bool,
}

impl WindowAggregator {
    /// Creates an empty aggregator with the histogram buckets and the label limit of `metrics_config`.
    pub fn new(window: TimeWindow, metrics_config: &MetricsConfig) -> WindowAggregator {
        let mut totals = Totals::default();
        totals.set_pause_bounds(&metrics_config.pause_bounds);
        WindowAggregator {
            classifier: WindowClassifier::new(window),
            max_label_values: metrics_config.get_max_label_rows(),
            totals,
            caller_window: CallerWindow::new(window, metrics_config.get_max_label_rows()),
            gauges: Gauges::default(),
            sliding_max: SlidingMax::default(),
            pending_gauges: None,
            has_ended: false,
        }
    }

    /// Returns the position of `event` relative to the window. See [`WindowClassifier::classify_event`].
    pub fn classify_event(
        &mut self,
        event: &Event<'_>,
        on_bound_crossed: impl FnMut(Time),
    ) -> WindowPosition {
        self.classifier.classify_event(event, on_bound_crossed)
    }

    /// Records `event`, for which [`WindowAggregator::classify_event`] has returned `position`. Inside the window, it
    /// updates the totals and gauges, and any event but an exit first promotes `pending_gauges`. Up to the window's
    /// end, it also updates `has_ended`. The events of callers go to `caller_window`, whatever their `position`.
    pub fn record_event(&mut self, event: &Event<'_>, position: WindowPosition) {
        match event {
            Event::ExplicitGcCalls(calls) => return self.caller_window.record_calls(calls, &mut self.totals),
            Event::CallerPause(request) => {
                return self.caller_window.record_attribution(request, &mut self.totals);
            }
            Event::ExplicitGcCompleted(request) => {
                self.caller_window.record_request(request.cause, request.end)
            }
            _ => {}
        }
        if matches!(position, WindowPosition::Before | WindowPosition::Inside) {
            match event {
                Event::JvmExit(..) => self.has_ended = true,
                // A pause also shows a running JVM, in case the log lacks its start.
                Event::JvmStart(_) | Event::Pause(_) => self.has_ended = false,
                _ => {}
            }
        }
        if position != WindowPosition::Inside {
            return self.record_outside_event(event, position);
        }
        // An exit alone does not make its run the one that the gauges describe.
        let is_exit = matches!(event, Event::JvmExit(..));
        if !is_exit && let Some(pending_gauges) = self.pending_gauges.take() {
            self.gauges = pending_gauges;
        }
        let mut aggregator = Aggregator {
            totals: &mut self.totals,
            gauges: &mut self.gauges,
            sliding_max: &mut self.sliding_max,
            max_label_values: self.max_label_values,
            event_dating: EventDating::TIMESTAMPS_ONLY,
        };
        aggregator.record_event(event);
    }

    /// Records an event whose `position` is not inside the window. The gauges are
    /// updated up to the window's end, and after it only with values that are constant during a run. A later JVM's
    /// start directs those updates to new `pending_gauges`.
    fn record_outside_event(&mut self, event: &Event<'_>, position: WindowPosition) {
        // Keep the gauges of the previous run, in case the new run never enters the window.
        if matches!(event, Event::JvmStart(_)) && self.gauges.collector.is_some() {
            self.pending_gauges = Some(Gauges::default());
        }
        if position != WindowPosition::After || event.is_run_constant() {
            self.pending_gauges.as_mut().unwrap_or(&mut self.gauges).record_event(event, None);
        }
    }

    /// Returns the values recorded so far. `now`, in nanoseconds since the Unix epoch, is the end of the
    /// interval of the sliding maximum.
    pub fn build_snapshot(&self, now: Nanos) -> Snapshot {
        Snapshot {
            totals: Arc::new(self.totals.clone()),
            gauges: Arc::new(self.gauges.clone()),
            recent_max_pause: self.sliding_max.get_max_duration(now),
            has_ended: self.has_ended,
            ..Snapshot::default()
        }
    }

    /// Returns the values of the whole window. `log` is the result of reading `input` to its end. Fails if the log
    /// lacks the clock of a bound.
    pub fn build_final_snapshot(&mut self, input: &Input, log: &LogContents) -> Result<Snapshot, Error> {
        self.finish_input(input, log)?;
        let mut snapshot = self.build_snapshot(get_wall_time());
        snapshot.requests_without_caller = log
            .snapshot
            .requests_without_caller
            .map(|_| self.caller_window.count_requests_without_caller(&self.totals));
        // Reading is not an event, so this counter always covers the whole input.
        Arc::make_mut(&mut snapshot.totals).read_bytes = log.snapshot.totals.read_bytes;
        Ok(snapshot)
    }

    /// Counts the calls that are still held. Fails if the events of `input` lack the clock of a bound. `log` is the
    /// result of reading it to its end.
    pub fn finish_input(&mut self, input: &Input, log: &LogContents) -> Result<(), Error> {
        self.caller_window.flush_held_calls(&mut self.totals);
        if !self.classifier.is_clock_missing() {
            return Ok(());
        }
        let jdk = JdkInfo::from_gauges(&log.snapshot.gauges, log.log_format);
        Err(Error::MissingWindowClock {
            input_name: input.get_name().to_owned(),
            window: self.classifier.window.to_string(),
            recommendation: jdk.get_clock_recommendation(),
        })
    }

    /// Returns the note that tells the reader of a summary which events it covers, or `None` if it covers all.
    pub fn describe_window(&self) -> Option<String> {
        if !self.classifier.window.is_bounded() {
            return None;
        }
        let mut note = format!("This covers only what ended {}.", self.classifier.window);
        if self.caller_window.has_profile_calls {
            note.push_str(" A profile has no timestamps, so its calls can be from outside that time.");
        }
        Some(note)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{ExitReason, SECOND};
    use crate::report::WindowBound;

    fn build_timestamp(uptime_seconds: u64) -> Time {
        Time::from_uptime(uptime_seconds * SECOND)
    }

    /// Aggregates `events` with `--until 10s`. Asserts that none of them crosses that bound.
    fn aggregate_first_ten_seconds(events: &[Event<'_>]) -> Snapshot {
        let window = TimeWindow { since: None, until: Some(WindowBound::Uptime(10 * SECOND)) };
        let mut aggregator = WindowAggregator::new(window, &MetricsConfig::default());
        for event in events {
            let position = aggregator.classify_event(event, |bound| panic!("{event:?} crossed {bound:?}"));
            aggregator.record_event(event, position);
        }
        aggregator.build_snapshot(0)
    }

    #[test]
    fn exit_inside_window_is_counted_and_ends_target() {
        let exit = Event::JvmExit(build_timestamp(5), ExitReason::CleanExit);
        let snapshot = aggregate_first_ten_seconds(&[Event::JvmStart(build_timestamp(0)), exit]);
        assert_eq!(snapshot.totals.jvm_exits[ExitReason::CleanExit as usize], 1);
        assert!(snapshot.has_ended);
    }

    #[test]
    fn exit_after_window_is_ignored() {
        let exit = Event::JvmExit(build_timestamp(20), ExitReason::CleanExit);
        let snapshot = aggregate_first_ten_seconds(&[Event::JvmStart(build_timestamp(0)), exit]);
        assert_eq!(snapshot.totals.jvm_exits[ExitReason::CleanExit as usize], 0);
        assert!(!snapshot.has_ended);
    }

    #[test]
    fn start_after_exit_makes_target_running_again() {
        let start = Event::JvmStart(build_timestamp(0));
        let exit = Event::JvmExit(build_timestamp(5), ExitReason::CleanExit);
        assert!(!aggregate_first_ten_seconds(&[start, exit, start]).has_ended);
    }
}
