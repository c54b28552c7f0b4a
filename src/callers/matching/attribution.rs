//! Decides for each queued call whether it is matched to a request, stays queued, or is discarded.
//!
//! An [`AlignmentSearch`] finds the first match. From then on a [`ClockAlignment`] matches each call in turn, and the
//! search is repeated only if that fails. [`InputBacklog`] postpones a search while unread input could change its
//! result, so that the totals do not depend on which input is read first.

use super::CallMatcher;
use super::alignment_search::{AlignmentSearch, CallRequestPair, TRIAL_CALL_COUNT};
use super::clock_alignment::{
    ClockAlignment, IntervalRelation, RequestLookup, TIMESTAMP_TOLERANCE, is_matched_by_order,
};
use super::intervals::{JfrInterval, LogClock, Micros, PendingCall, PendingRequest, SECOND};
use crate::event::{AttributedRequest, Event, Sink};

/// While the log has unread data, a first match needs this many queued requests from its own on. A better match could
/// otherwise be in the unread data.
const MIN_LOOKAHEAD_REQUESTS: usize = 1024;
/// The number of unmatched requests that are kept before the last match, for calls that began earlier and return later.
const MAX_LOOKBEHIND_REQUESTS: usize = 16;
/// The time after the return of a request's fallback call in which another call can still return and match it.
const FALLBACK_TIMEOUT: Micros = 2 * SECOND;
/// The number of queued calls that is needed to replace an alignment.
const MIN_REALIGNMENT_CALLS: usize = 2;

/// How much of an input has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputState {
    /// The input has unread data.
    Behind,
    /// The input has been read to its current end, and can still grow.
    CaughtUp,
    /// The input has been read to its end, and will not grow.
    Finished,
}

/// Which of the two inputs have unread data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputBacklog {
    pub log: InputState,
    pub jfr: InputState,
}

impl InputBacklog {
    /// Neither input will grow.
    pub const FINISHED: InputBacklog = InputBacklog { log: InputState::Finished, jfr: InputState::Finished };
}

impl CallMatcher {
    /// Matches as many queued calls as `backlog` allows, and emits an [`Event::CallerPause`] for each attributed
    /// request.
    ///
    /// Discards the calls that cannot match. Then attributes requests to their fallback calls: all of them if both
    /// inputs are finished, and otherwise those whose `FALLBACK_TIMEOUT` has passed.
    pub fn match_pending_calls(&mut self, backlog: InputBacklog, sink: &mut dyn Sink) {
        if self.last_pass_backlog != Some(backlog) {
            while self.process_oldest_call(backlog, sink) {}
            self.last_pass_backlog = Some(backlog);
        }
        // A call that is still queued encloses no request, so it cannot match those that have a fallback call.
        if backlog == InputBacklog::FINISHED {
            self.attribute_to_fallback_calls(|_| true, sink);
        } else {
            let now = self.last_jfr_interval;
            self.attribute_to_fallback_calls(|call| is_fallback_due(call, now), sink);
        }
    }

    /// Matches or discards the oldest call, or realigns the clocks. Returns false if more input is needed.
    ///
    /// First attributes the requests whose fallback call is due. Each attribution emits an [`Event::CallerPause`].
    fn process_oldest_call(&mut self, backlog: InputBacklog, sink: &mut dyn Sink) -> bool {
        let Some(now) = self.calls.front().map(|call| call.interval) else { return false };
        self.attribute_to_fallback_calls(|call| is_fallback_due(call, now), sink);
        let Some(alignment) = self.alignment.as_ref().filter(|alignment| alignment.jfr_run == now.run) else {
            return self.align_new_run(backlog, sink);
        };
        let call = &self.calls[0];
        match alignment.find_request(call, &self.requests) {
            RequestLookup::Found(request_index) => {
                if alignment.is_imprecise_for(call)
                    && self.create_search().is_better_without_oldest_call(alignment)
                {
                    self.calls.pop_front();
                } else {
                    self.match_oldest_call(request_index, sink);
                }
                true
            }
            RequestLookup::Shared => {
                self.calls.pop_front();
                true
            }
            // The alignment may be wrong, and only later calls can show that.
            RequestLookup::Missing if !self.has_enough_calls(backlog, MIN_REALIGNMENT_CALLS) => false,
            RequestLookup::Missing => {
                if !self.try_realign(sink) {
                    self.calls.pop_front();
                }
                true
            }
            // Usually the log is only behind. But its clock may have stepped back, or the call may be of another run.
            RequestLookup::Pending => {
                self.has_enough_requests(backlog)
                    && self.has_enough_calls(backlog, MIN_REALIGNMENT_CALLS)
                    && self.try_realign(sink)
            }
        }
    }

    fn create_search(&self) -> AlignmentSearch<'_> {
        AlignmentSearch { calls: &self.calls, requests: &self.requests }
    }

    /// Returns whether enough calls are queued for a search. `min_count` applies if JFR is caught up.
    fn has_enough_calls(&self, backlog: InputBacklog, min_count: usize) -> bool {
        match backlog.jfr {
            InputState::Behind => self.calls.len() >= TRIAL_CALL_COUNT,
            InputState::CaughtUp => self.calls.len() >= min_count,
            InputState::Finished => true,
        }
    }

    /// Returns whether enough requests are queued for a search.
    fn has_enough_requests(&self, backlog: InputBacklog) -> bool {
        backlog.log != InputState::Behind || self.is_request_queue_half_full()
    }

    /// Replaces the alignment if a search finds a better one for the oldest call. Returns whether it did.
    ///
    /// A new alignment also matches that call, and discards earlier requests as in [`Self::start_alignment`].
    fn try_realign(&mut self, sink: &mut dyn Sink) -> bool {
        let Some(alignment) = &self.alignment else { return false };
        let Some(better_match) = self.create_search().find_better_match(alignment) else { return false };
        self.start_alignment(better_match, sink);
        true
    }

    /// Aligns the clocks for a recorded run that has no alignment yet. Returns false if more input is needed.
    ///
    /// If no call matches, discards the calls that are older than the log instead, and returns whether there were any.
    fn align_new_run(&mut self, backlog: InputBacklog, sink: &mut dyn Sink) -> bool {
        if !self.has_enough_requests(backlog) || !self.has_enough_calls(backlog, 1) {
            return false;
        }
        let Some(first_match) = self.create_search().find_first_match() else {
            return self.discard_calls_older_than_log();
        };
        let lookahead_count = self.requests.len() - first_match.request_index;
        if backlog.log == InputState::Behind && lookahead_count < MIN_LOOKAHEAD_REQUESTS {
            return false;
        }
        self.start_alignment(first_match, sink);
        true
    }

    /// Discards the calls that returned before the oldest request, and returns whether there were any.
    ///
    /// This needs the wall clock, because an uptime can belong to another run.
    fn discard_calls_older_than_log(&mut self) -> bool {
        let oldest_interval = self.requests.front().and_then(|request| request.interval);
        let Some(oldest_interval) = oldest_interval.filter(|interval| interval.clock == LogClock::Wall)
        else {
            return false;
        };
        let is_older =
            |call: &&PendingCall| call.interval.get_skew(oldest_interval) > call.interval.get_max_skew();
        let older_count = self.calls.iter().take_while(is_older).count();
        self.calls.drain(..older_count);
        older_count > 0
    }

    /// Aligns the clocks by the given match, and discards the earlier calls and requests that cannot match under it.
    ///
    /// If the matched call is then the oldest, also attributes its request. A discarded request that has a fallback
    /// call is attributed to that.
    fn start_alignment(
        &mut self,
        CallRequestPair { call_index, request_index }: CallRequestPair,
        sink: &mut dyn Sink,
    ) {
        let call = &self.calls[call_index];
        let request = &self.requests[request_index];
        let alignment = ClockAlignment::new(call, request);
        let mut stale_call_count = call_index;
        let mut stale_request_count = request_index;
        // With timestamps or GC ids, earlier calls of the same run can still be matched under the new alignment.
        if !is_matched_by_order(call, request) {
            let is_unmatchable = |earlier: &&PendingCall| {
                earlier.interval.run != alignment.jfr_run
                    || alignment.find_request(earlier, &self.requests) == RequestLookup::Missing
            };
            stale_call_count = self.calls.range(..call_index).take_while(is_unmatchable).count();
            stale_request_count =
                self.requests.iter().take_while(|earlier| earlier.run != request.run).count();
        }
        self.alignment = Some(alignment);
        self.calls.drain(..stale_call_count);
        self.evict_oldest_requests(stale_request_count, sink);
        if stale_call_count == call_index {
            self.match_oldest_call(request_index - stale_request_count, sink);
        }
    }

    /// Attributes the request at `request_index` to the oldest call, and removes both from their queues.
    ///
    /// Updates the alignment, and makes the call the fallback call of the other requests that it encloses. Evicts the
    /// requests that are more than `MAX_LOOKBEHIND_REQUESTS` before `request_index`.
    fn match_oldest_call(&mut self, request_index: usize, sink: &mut dyn Sink) {
        let Some(call) = self.calls.pop_front() else { return };
        let Some(request) = self.requests.remove(request_index) else { return };
        let Some(alignment) = &mut self.alignment else { return };
        emit_pause_time(&call, &request, sink);
        alignment.record_match(&call, &request);

        // One call can enclose several requests, for example if the JVM retries the collection.
        let lookbehind_start = request_index.saturating_sub(MAX_LOOKBEHIND_REQUESTS);
        let mut remaining_duration =
            call.interval.get_duration() - request.get_duration() + TIMESTAMP_TOLERANCE;
        for neighbor in self.requests.range_mut(lookbehind_start..).take(2 * MAX_LOOKBEHIND_REQUESTS) {
            match alignment.classify_request(&call, neighbor) {
                IntervalRelation::Enclosed
                    if neighbor.get_duration() <= remaining_duration
                        && !is_matched_by_order(&call, neighbor) =>
                {
                    remaining_duration -= neighbor.get_duration();
                    neighbor.fallback_call.get_or_insert_with(|| Box::new(call.clone()));
                }
                IntervalRelation::After => break,
                _ => {}
            }
        }
        self.evict_oldest_requests(lookbehind_start, sink);
    }

    /// Removes the oldest `count` requests, and attributes those that have a fallback call to it.
    fn evict_oldest_requests(&mut self, count: usize, sink: &mut dyn Sink) {
        for request in self.requests.drain(..count) {
            if let Some(call) = &request.fallback_call {
                emit_pause_time(call, &request, sink);
            }
        }
    }

    /// Attributes each request whose fallback call satisfies `is_due` to that call, and removes the request.
    fn attribute_to_fallback_calls(&mut self, is_due: impl Fn(&PendingCall) -> bool, sink: &mut dyn Sink) {
        // `match_oldest_call` sets fallback calls only at these indices, and the index of a request never increases.
        for index in (0..self.requests.len().min(2 * MAX_LOOKBEHIND_REQUESTS)).rev() {
            let request = &self.requests[index];
            if let Some(call) = &request.fallback_call
                && is_due(call)
            {
                emit_pause_time(call, request, sink);
                self.requests.remove(index);
            }
        }
    }
}

/// Returns whether JFR, whose latest event is at `now`, has passed the [`FALLBACK_TIMEOUT`] or the run of `call`.
fn is_fallback_due(call: &PendingCall, now: JfrInterval) -> bool {
    now.run != call.interval.run || now.end > call.interval.end + FALLBACK_TIMEOUT
}

/// Emits the pause time of `request` for the caller of `call`.
fn emit_pause_time(call: &PendingCall, request: &PendingRequest, sink: &mut dyn Sink) {
    sink.handle_event(Event::CallerPause(&AttributedRequest {
        caller: call.caller_id.as_caller(),
        start: request.start,
        end: request.end,
        gc_id: request.gc_id,
        pause_time: request.pause_time,
        call_end: call.interval.get_end_time(),
    }));
}
