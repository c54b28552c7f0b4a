//! Relates one run in the log to one run in the recordings, and finds the requests that a call encloses.
//!
//! A call returns only after its collection has ended, so its interval encloses its request. If JFR also recorded
//! collections, GC ids show that exactly. Otherwise the timestamps show it, given the offset between the clocks.
//! [`ClockAlignment`] holds bounds on that offset: each match narrows them, and drift widens them over time.

use std::collections::VecDeque;

use super::intervals::{
    LogInterval, MILLISECOND, Micros, PendingCall, PendingRequest, get_max_drift, to_micros,
};

/// The error of comparing times. The log's timestamps and ZGC's cycle durations are truncated to milliseconds.
pub const TIMESTAMP_TOLERANCE: Micros = 2 * MILLISECOND;
/// How much later than its call a request may appear to end. It is small, because truncation makes a timestamp early.
const END_TOLERANCE: Micros = MILLISECOND / 2;

/// The position of a request relative to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalRelation {
    Before,
    /// The call encloses the request.
    Enclosed,
    /// The request is at about the time of the call, but is longer than the call.
    Overlapping,
    After,
}

/// The result of looking for a call's request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestLookup {
    /// The call encloses the unmatched request at this index.
    Found(usize),
    /// The call encloses only a request that is attributed to another call.
    Shared,
    /// The log has later requests, but none that the call encloses.
    Missing,
    /// The log has no request at or after the call yet.
    Pending,
}

/// Inclusive bounds on the log's clock minus JFR's.
#[derive(Clone, Copy, Debug, Default)]
pub struct OffsetBounds {
    pub min: Micros,
    pub max: Micros,
}

impl OffsetBounds {
    /// Returns the offsets at which `call` encloses `log_interval`. `min` is above `max` if there is none.
    fn from_enclosure(call: &PendingCall, log_interval: LogInterval) -> OffsetBounds {
        OffsetBounds {
            min: log_interval.end - call.interval.end - END_TOLERANCE,
            max: log_interval.start - call.interval.start + TIMESTAMP_TOLERANCE,
        }
    }

    /// Returns the offsets that are within both bounds, or `None` if the bounds are disjoint.
    fn intersect_with(self, other: OffsetBounds) -> Option<OffsetBounds> {
        let bounds = OffsetBounds { min: self.min.max(other.min), max: self.max.min(other.max) };
        (bounds.min <= bounds.max).then_some(bounds)
    }
}

/// The relation between the log's clock and JFR's at the last match.
#[derive(Clone, Debug)]
pub struct ClockAlignment {
    /// The sequence number of the recorded run.
    pub jfr_run: u32,
    /// The request of the last match. Its `run` is the logged run that corresponds to `jfr_run`.
    pub last_request: PendingRequest,
    /// The bounds on the offset at `last_call_end`.
    pub offset_bounds: OffsetBounds,
    /// The end of the call of the last match, on JFR's clock.
    pub last_call_end: Micros,
    /// The offset that the clocks have if they agree.
    pub nominal_offset: Micros,
}

impl ClockAlignment {
    /// Returns the alignment that holds if `call` made `request`.
    pub fn new(call: &PendingCall, request: &PendingRequest) -> ClockAlignment {
        let bounds = request.interval.map_or_default(|interval| OffsetBounds::from_enclosure(call, interval));
        ClockAlignment {
            jfr_run: call.interval.run,
            last_request: PendingRequest { fallback_call: None, ..*request },
            offset_bounds: OffsetBounds { min: bounds.min, max: bounds.max.max(bounds.min) },
            last_call_end: call.interval.end,
            nominal_offset: request
                .interval
                .map_or(0, |interval| call.interval.get_nominal_offset(interval.clock)),
        }
    }

    /// Updates the alignment with the next match, in which `call` made `request`.
    ///
    /// Intersects the previous offset bounds, widened by the drift, with those of this match. If they are disjoint, the
    /// new bounds apply. If `call` has no GC ids and also encloses the previous request, the previous ones do.
    pub fn record_match(&mut self, call: &PendingCall, request: &PendingRequest) {
        let previous_bounds = self.get_bounds_at(call);
        let is_ambiguous = call.gc_ids.is_none() && self.is_last_request_shared_by(call);
        *self = ClockAlignment::new(call, request);
        if is_ambiguous {
            // `call` may only have shared the previous request, and enclose `request` only within the tolerance.
            self.offset_bounds = previous_bounds;
        } else {
            // The bounds are disjoint if GC ids matched across a step of the clock. The new bounds then apply.
            self.offset_bounds =
                self.offset_bounds.intersect_with(previous_bounds).unwrap_or(self.offset_bounds);
        }
    }

    /// Returns the log's clock minus JFR's, without the nominal offset. Returns `None` if the log has no timestamps.
    ///
    /// A call returns soon after its collection ends, so the offset is near its lower bound.
    pub fn estimate_skew(&self) -> Option<Micros> {
        self.last_request.interval.map(|_| self.offset_bounds.min + END_TOLERANCE - self.nominal_offset)
    }

    /// Returns whether the bounds allow that the two clocks agree.
    pub fn allows_zero_skew(&self) -> bool {
        (self.offset_bounds.min..=self.offset_bounds.max).contains(&self.nominal_offset)
    }

    /// Returns the position of `request` relative to `call`: by run, then by GC id, then by time, then by order.
    pub fn classify_request(&self, call: &PendingCall, request: &PendingRequest) -> IntervalRelation {
        if request.run < self.last_request.run {
            return IntervalRelation::Before;
        }
        if request.run > self.last_request.run {
            return IntervalRelation::After;
        }
        let max_duration = call.interval.get_duration() + TIMESTAMP_TOLERANCE;
        let is_pause_within_call = to_micros(request.pause_time) <= max_duration;
        match (call.gc_ids.zip(request.gc_id), request.interval) {
            (Some(((first_id, _), gc_id)), _) if gc_id < first_id => IntervalRelation::Before,
            (Some(((_, last_id), gc_id)), _) if gc_id > last_id => IntervalRelation::After,
            (Some(_), _) if is_pause_within_call => IntervalRelation::Enclosed,
            (Some(_), _) => IntervalRelation::Overlapping,
            (None, Some(interval)) => {
                let possible_offsets = self.get_bounds_at(call);
                let enclosing_offsets = OffsetBounds::from_enclosure(call, interval);
                if enclosing_offsets.min > possible_offsets.max {
                    IntervalRelation::After
                } else if enclosing_offsets.max < possible_offsets.min {
                    IntervalRelation::Before
                } else if request.get_duration() <= max_duration {
                    IntervalRelation::Enclosed
                } else {
                    IntervalRelation::Overlapping
                }
            }
            // Only the order is known, so either the next request is this call's, or the call has none.
            (None, None) if is_pause_within_call => IntervalRelation::Enclosed,
            (None, None) => IntervalRelation::After,
        }
    }

    /// Finds the first of `requests` that `call` encloses.
    pub fn find_request(&self, call: &PendingCall, requests: &VecDeque<PendingRequest>) -> RequestLookup {
        self.find_request_among(call, requests.iter().enumerate())
    }

    /// Finds the first of `candidates`, which are requests with their indices, that `call` encloses.
    ///
    /// Calls are matched in the order in which they returned. If several calls enclose one request, the first to
    /// return therefore gets it, and the others remain for the following requests.
    pub fn find_request_among<'a>(
        &self,
        call: &PendingCall,
        candidates: impl Iterator<Item = (usize, &'a PendingRequest)>,
    ) -> RequestLookup {
        for (index, request) in candidates {
            match self.classify_request(call, request) {
                IntervalRelation::Before | IntervalRelation::Overlapping => {}
                IntervalRelation::Enclosed => return RequestLookup::Found(index),
                IntervalRelation::After if self.is_last_request_shared_by(call) => {
                    return RequestLookup::Shared;
                }
                IntervalRelation::After => return RequestLookup::Missing,
            }
        }
        RequestLookup::Pending
    }

    /// Returns whether `call` is matched by time, and the clocks can have drifted by the duration of a short
    /// collection since the last match.
    pub fn is_imprecise_for(&self, call: &PendingCall) -> bool {
        let is_matched_by_time = call.gc_ids.is_none() && self.last_request.interval.is_some();
        is_matched_by_time && get_max_drift(call.interval.end - self.last_call_end) > TIMESTAMP_TOLERANCE
    }

    /// Returns whether `call` also waited for the request of the last match.
    pub fn is_last_request_shared_by(&self, call: &PendingCall) -> bool {
        let overlaps_last_call = call.interval.start < self.last_call_end;
        overlaps_last_call
            && !is_matched_by_order(call, &self.last_request)
            && self.classify_request(call, &self.last_request) == IntervalRelation::Enclosed
    }

    /// Returns the bounds on the offset at the end of `call`, which include the drift since the last match.
    fn get_bounds_at(&self, call: &PendingCall) -> OffsetBounds {
        let drift = get_max_drift(call.interval.end - self.last_call_end);
        OffsetBounds { min: self.offset_bounds.min - drift, max: self.offset_bounds.max + drift }
    }
}

/// Returns whether `call` and `request` can be compared neither by timestamps nor by GC ids.
pub fn is_matched_by_order(call: &PendingCall, request: &PendingRequest) -> bool {
    request.interval.is_none() && (call.gc_ids.is_none() || request.gc_id.is_none())
}
