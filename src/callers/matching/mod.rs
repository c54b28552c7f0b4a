//! Attributes each explicit GC request in the log to one call in the JFR recordings.
//!
//! Either input can be ahead of the other, so [`CallMatcher`] keeps unmatched calls and requests in two bounded
//! queues. This file fills the queues, and [`attribution`] matches their entries. A request is removed when its pause
//! time is emitted, so no pause is attributed twice. The module reads neither files nor clocks.

mod alignment_search;
mod attribution;
mod clock_alignment;
mod intervals;
mod recent_collections;
mod record;

use std::collections::VecDeque;

pub use self::attribution::{InputBacklog, InputState};
use self::clock_alignment::ClockAlignment;
use self::intervals::{JfrInterval, LogInterval, Micros, PendingCall, PendingRequest};
use self::recent_collections::RecentCollections;
use super::jfr::EventSpan;
use super::stack::CallerId;
use crate::event::{Caller, Event, ExplicitGcCause, GcKind, Nanos, Sink, Time};

/// The maximum number of unmatched calls.
const MAX_CALLS: usize = 1024;
/// The maximum number of unmatched requests. 64 KiB of log holds fewer than half as many.
const MAX_REQUESTS: usize = 4096;

/// The unmatched calls and requests of one target.
#[derive(Debug, Default)]
pub struct CallMatcher {
    /// In the order in which they returned.
    calls: VecDeque<PendingCall>,
    /// In log order.
    requests: VecDeque<PendingRequest>,
    /// `None` before the first match.
    alignment: Option<ClockAlignment>,
    recent_collections: RecentCollections,
    /// The number of JVM starts in the log, which identifies the current run.
    log_run: u32,
    /// The interval of the last event or flush that was read from JFR.
    last_jfr_interval: JfrInterval,
    /// The value of the last [`Event::ClockOffset`].
    reported_offset: Option<Micros>,
    /// The backlog of the last matching pass. Matching is skipped while it is unchanged. Queuing a call or a request
    /// resets it to `None`.
    last_pass_backlog: Option<InputBacklog>,
}

impl CallMatcher {
    /// Records the next event of the log.
    ///
    /// A JVM's start increments `log_run`, a collection is stored for the estimate of the clock offset, and a completed
    /// `System.gc()` request is queued.
    #[inline]
    pub fn record_log_event(&mut self, event: &Event<'_>) {
        match event {
            Event::JvmStart(_) => self.log_run = self.log_run.saturating_add(1),
            Event::Pause(pause) if pause.kind != GcKind::Cycle => {
                self.record_log_collection(pause.gc_id, pause.end, pause.duration);
            }
            Event::Cycle(cycle) => {
                self.record_log_collection(cycle.gc_id, cycle.end, cycle.duration.unwrap_or(0))
            }
            Event::ExplicitGcCompleted(request) if request.cause == ExplicitGcCause::SystemGc => {
                self.enqueue_request(PendingRequest::new(self.log_run, request));
            }
            _ => {}
        }
    }

    /// Queues a `jdk.SystemGC` event of `caller`, with the GC ids that JFR recorded within `span`. Updates
    /// `last_jfr_interval`, and returns the timestamp at which the call returned.
    pub fn record_jfr_call(&mut self, span: EventSpan, caller: Caller<'_>) -> Time {
        let interval = self.advance_jfr_interval(span);
        let gc_ids = self.recent_collections.find_gc_ids_within(interval);
        self.calls.push_back(PendingCall { interval, gc_ids, caller_id: CallerId::from_caller(caller) });
        self.last_pass_backlog = None;
        interval.get_end_time()
    }

    /// Adds a `jdk.GarbageCollection` event to the recent collections, and updates `last_jfr_interval`.
    pub fn record_jfr_collection(&mut self, span: EventSpan, gc_id: u32) {
        let interval = self.advance_jfr_interval(span);
        self.recent_collections.record_jfr_collection(gc_id, interval);
    }

    /// Sets `last_jfr_interval` to `span`, because all calls that returned within it have been read.
    pub fn record_jfr_flush(&mut self, span: EventSpan) {
        self.advance_jfr_interval(span);
    }

    /// Returns whether calls must be matched or evicted before another is recorded.
    pub fn is_call_queue_full(&self) -> bool {
        self.calls.len() >= MAX_CALLS
    }

    /// Returns whether more calls must be read soon, or requests will be evicted.
    pub fn is_request_queue_half_full(&self) -> bool {
        self.requests.len() >= MAX_REQUESTS / 2
    }

    /// Evicts the oldest quarter of a full call queue. Evicting single calls would cost a matching pass for each.
    pub fn evict_oldest_calls(&mut self) {
        self.calls.drain(..self.calls.len() / 4);
    }

    /// Removes all unmatched requests without attributing them.
    pub fn clear_requests(&mut self) {
        self.requests.clear();
    }

    /// Emits [`Event::ClockOffset`] if the estimate of the log's clock minus JFR's has changed.
    pub fn emit_clock_offset(&mut self, sink: &mut dyn Sink) {
        let estimate_from_calls = || self.alignment.as_ref()?.estimate_skew();
        if let Some(offset) = self.recent_collections.estimate_skew().or_else(estimate_from_calls)
            && self.reported_offset != Some(offset)
        {
            self.reported_offset = Some(offset);
            sink.handle_event(Event::ClockOffset(offset.saturating_mul(1_000)));
        }
    }

    /// Converts `span` to an interval, and stores it as the last one read from JFR.
    fn advance_jfr_interval(&mut self, span: EventSpan) -> JfrInterval {
        self.last_jfr_interval = JfrInterval::from_span(span, self.last_jfr_interval);
        self.last_jfr_interval
    }

    /// Adds a collection of the log to the recent collections, unless it has no GC id or no timestamp.
    fn record_log_collection(&mut self, gc_id: Option<u32>, end: Time, duration: Nanos) {
        if let Some(gc_id) = gc_id
            && let Some(interval) = LogInterval::new(end.saturating_sub(duration), end)
        {
            self.recent_collections.record_log_collection(gc_id, interval);
        }
    }

    /// Queues `request` for the next matching pass. A full queue drops its oldest request without attributing it.
    fn enqueue_request(&mut self, request: PendingRequest) {
        if self.requests.len() >= MAX_REQUESTS {
            self.requests.pop_front();
        }
        self.requests.push_back(request);
        self.last_pass_backlog = None;
    }
}
