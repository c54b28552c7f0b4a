//! [`CallerWindow`], which selects the calls of `System.gc()` and their pause time for a [`TimeWindow`].
//!
//! Recordings are read ahead of or behind the log, so each of their events is selected by its own timestamp. A call
//! belongs to the window if its request ended inside it. JFR's clock differs slightly from the log's, so a call close
//! to a bound is held until it is attributed. A call that is never attributed is selected by JFR's clock.

use super::window::{TimeWindow, WindowBound, WindowPosition};
use crate::event::{
    AttributedRequest, CallTime, Caller, Event, ExplicitGcCause, Nanos, RecordedCalls, SECOND, Time,
};
use crate::stats::Totals;

/// The two clocks differ by at most a second and their drift, and a call returns shortly after its request has ended.
const MAX_INITIAL_SKEW: Nanos = 2 * SECOND;
/// The clocks drift apart by at most the uptime divided by this, which is 200 ppm.
const DRIFT_DIVISOR: Nanos = 5_000;
/// If more calls are held, the oldest is selected by JFR's clock.
const MAX_HELD_CALLS: usize = 1024;

/// An owned copy of one call from JFR.
#[derive(Clone)]
struct HeldCall {
    end: Time,
    frame: String,
    call_site: String,
    origin: String,
    stack: Vec<String>,
}

/// Adds the callers inside a window to [`Totals`].
#[derive(Clone)]
pub struct CallerWindow {
    window: TimeWindow,
    max_label_values: usize,
    /// The calls close to a bound that have not been attributed, oldest first.
    held_calls: Vec<HeldCall>,
    /// The number of `System.gc()` requests that ended inside the window.
    request_count: u64,
    /// Whether calls without timestamps have been counted.
    pub has_profile_calls: bool,
}

impl CallerWindow {
    pub fn new(window: TimeWindow, max_label_values: usize) -> CallerWindow {
        CallerWindow {
            window,
            max_label_values,
            held_calls: Vec::new(),
            request_count: 0,
            has_profile_calls: false,
        }
    }

    /// Adds `calls` to `totals` or holds them, unless they are known to be outside the window. Calls from a profile
    /// have no exact time, and counting them sets `has_profile_calls`.
    pub fn record_calls(&mut self, calls: &RecordedCalls<'_>, totals: &mut Totals) {
        let is_counted = match calls.time {
            CallTime::NotAfter(written) => {
                let is_too_old =
                    matches!(self.window.since, Some(WindowBound::WallClock(since)) if written < since);
                self.has_profile_calls |= !is_too_old;
                !is_too_old
            }
            CallTime::Exact(end) if self.is_close_to_bound(end) => {
                self.hold_call(end, calls.caller, totals);
                false
            }
            CallTime::Exact(end) => self.is_inside(end),
        };
        if is_counted {
            totals.record_event(&Event::ExplicitGcCalls(calls), self.max_label_values);
        }
    }

    /// Removes the held call of `request`, if there is one. If `request` ended inside the window, adds that call and
    /// the request's pause time to `totals`.
    pub fn record_attribution(&mut self, request: &AttributedRequest<'_>, totals: &mut Totals) {
        let is_inside = self.is_inside(request.end);
        if let Some(index) = self.held_calls.iter().position(|call| call.end == request.call_end) {
            let call = self.held_calls.remove(index);
            if is_inside {
                self.count_call(&call, totals);
            }
        }
        if is_inside {
            totals.record_event(&Event::CallerPause(request), self.max_label_values);
        }
    }

    /// Counts a request of the log that has `cause` and ended at `end`, if it can have a caller inside the window.
    pub fn record_request(&mut self, cause: ExplicitGcCause, end: Time) {
        self.request_count += u64::from(cause == ExplicitGcCause::SystemGc && self.is_inside(end));
    }

    /// Removes all held calls, and adds to `totals` those inside the window by JFR's clock. Call this at the end of the
    /// input.
    pub fn flush_held_calls(&mut self, totals: &mut Totals) {
        for call in std::mem::take(&mut self.held_calls) {
            self.release_call(&call, totals);
        }
    }

    /// Returns the number of requests inside the window that the callers of `totals` do not explain.
    pub fn count_requests_without_caller(&self, totals: &Totals) -> u64 {
        totals.callers.count_requests_without_caller(self.request_count)
    }

    fn is_inside(&self, timestamp: Time) -> bool {
        self.window.classify_timestamp(timestamp) == Some(WindowPosition::Inside)
    }

    /// Returns whether the request of a call that returned at `end` can be on the other side of a bound.
    fn is_close_to_bound(&self, end: Time) -> bool {
        let max_skew = MAX_INITIAL_SKEW + end.get_uptime().unwrap_or(0) / DRIFT_DIVISOR;
        let earliest_position = self.window.classify_timestamp(end.saturating_sub(max_skew));
        earliest_position != self.window.classify_timestamp(end.saturating_add(max_skew))
    }

    /// Adds a copy of the call to `held_calls`. At [`MAX_HELD_CALLS`], first releases the oldest to `totals`.
    fn hold_call(&mut self, end: Time, caller: Caller<'_>, totals: &mut Totals) {
        if self.held_calls.len() >= MAX_HELD_CALLS {
            let oldest_call = self.held_calls.remove(0);
            self.release_call(&oldest_call, totals);
        }
        self.held_calls.push(HeldCall {
            end,
            frame: caller.frame.to_owned(),
            call_site: caller.call_site.to_owned(),
            origin: caller.origin.to_owned(),
            stack: caller.stack.to_vec(),
        });
    }

    /// Adds `call` to `totals` if it returned inside the window by JFR's clock.
    fn release_call(&self, call: &HeldCall, totals: &mut Totals) {
        if self.is_inside(call.end) {
            self.count_call(call, totals);
        }
    }

    fn count_call(&self, call: &HeldCall, totals: &mut Totals) {
        let HeldCall { end, frame, call_site, origin, stack } = call;
        let caller = Caller { frame, call_site, origin, stack };
        let calls = RecordedCalls { caller, count: 1, time: CallTime::Exact(*end) };
        totals.record_event(&Event::ExplicitGcCalls(&calls), self.max_label_values);
    }
}
