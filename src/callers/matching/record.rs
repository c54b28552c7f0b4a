//! Converts a [`CallMatcher`] to and from its record in the state file.
//!
//! Matching adds and subtracts times without overflow checks. Restoring therefore clamps each time to the range that
//! a log or a recording can produce, and each queue to its maximum length.

use super::clock_alignment::{ClockAlignment, OffsetBounds};
use super::intervals::{JfrInterval, LogClock, LogInterval, Micros, PendingCall, PendingRequest};
use super::recent_collections::{MAX_RECENT_COLLECTIONS, RecentCollections};
use super::{CallMatcher, MAX_CALLS, MAX_REQUESTS};
use crate::callers::stack::CallerId;
use crate::event::Nanos;
use crate::state::schema::callers::{
    ClockAlignmentRecord, JfrIntervalRecord, LogIntervalRecord, MatcherRecord, PendingCallRecord,
    PendingRequestRecord,
};

/// The largest timestamp that can be converted from [`Nanos`].
const MAX_TIMESTAMP: Micros = (Nanos::MAX / 1_000) as Micros;
/// An offset is a sum of at most three timestamps and a tolerance.
const MAX_OFFSET: Micros = 4 * MAX_TIMESTAMP;

fn clamp_timestamp(timestamp: Micros) -> Micros {
    timestamp.clamp(0, MAX_TIMESTAMP)
}

fn clamp_offset(offset: Micros) -> Micros {
    offset.clamp(-MAX_OFFSET, MAX_OFFSET)
}

impl CallMatcher {
    pub fn to_record(&self) -> MatcherRecord {
        let log_collections = self.recent_collections.in_log.iter();
        let jfr_collections = self.recent_collections.in_jfr.iter();
        MatcherRecord {
            calls: self.calls.iter().map(PendingCall::to_record).collect(),
            requests: self.requests.iter().map(PendingRequest::to_record).collect(),
            alignment: self.alignment.as_ref().map(ClockAlignment::to_record),
            log_collections: log_collections
                .map(|&(gc_id, interval)| (gc_id, interval.to_record()))
                .collect(),
            jfr_collections: jfr_collections
                .map(|&(gc_id, interval)| (gc_id, interval.to_record()))
                .collect(),
            log_run: self.log_run,
            last_jfr_interval: self.last_jfr_interval.to_record(),
            reported_offset_micros: self.reported_offset,
        }
    }

    pub fn from_record(record: MatcherRecord) -> CallMatcher {
        let log_collections = record.log_collections.into_iter().take(MAX_RECENT_COLLECTIONS);
        let jfr_collections = record.jfr_collections.into_iter().take(MAX_RECENT_COLLECTIONS);
        CallMatcher {
            calls: record.calls.into_iter().take(MAX_CALLS).map(PendingCall::from_record).collect(),
            requests: record
                .requests
                .into_iter()
                .take(MAX_REQUESTS)
                .map(PendingRequest::from_record)
                .collect(),
            alignment: record.alignment.map(ClockAlignment::from_record),
            recent_collections: RecentCollections {
                in_log: log_collections
                    .map(|(gc_id, interval)| (gc_id, LogInterval::from_record(interval)))
                    .collect(),
                in_jfr: jfr_collections
                    .map(|(gc_id, interval)| (gc_id, JfrInterval::from_record(interval)))
                    .collect(),
            },
            log_run: record.log_run,
            last_jfr_interval: JfrInterval::from_record(record.last_jfr_interval),
            reported_offset: record.reported_offset_micros,
            last_pass_backlog: None,
        }
    }
}

impl LogInterval {
    fn to_record(self) -> LogIntervalRecord {
        match self.clock {
            LogClock::Wall => LogIntervalRecord::Wall(self.start, self.end),
            LogClock::Uptime => LogIntervalRecord::Uptime(self.start, self.end),
        }
    }

    fn from_record(record: LogIntervalRecord) -> LogInterval {
        let (clock, start, end) = match record {
            LogIntervalRecord::Wall(start, end) => (LogClock::Wall, start, end),
            LogIntervalRecord::Uptime(start, end) => (LogClock::Uptime, start, end),
        };
        LogInterval { clock, start: clamp_timestamp(start), end: clamp_timestamp(end) }
    }
}

impl JfrInterval {
    fn to_record(self) -> JfrIntervalRecord {
        JfrIntervalRecord {
            run: self.run,
            epoch_micros: self.epoch,
            start_micros: self.start,
            end_micros: self.end,
        }
    }

    fn from_record(record: JfrIntervalRecord) -> JfrInterval {
        JfrInterval {
            run: record.run,
            epoch: clamp_timestamp(record.epoch_micros),
            start: clamp_timestamp(record.start_micros),
            end: clamp_timestamp(record.end_micros),
        }
    }
}

impl PendingCall {
    fn to_record(&self) -> PendingCallRecord {
        PendingCallRecord {
            interval: self.interval.to_record(),
            gc_ids: self.gc_ids,
            caller: self.caller_id.to_record(),
        }
    }

    fn from_record(record: PendingCallRecord) -> PendingCall {
        PendingCall {
            interval: JfrInterval::from_record(record.interval),
            gc_ids: record.gc_ids,
            caller_id: CallerId::from_record(record.caller),
        }
    }
}

impl PendingRequest {
    fn to_record(&self) -> PendingRequestRecord {
        PendingRequestRecord {
            run: self.run,
            start: self.start.into(),
            end: self.end.into(),
            gc_id: self.gc_id,
            pause_time: self.pause_time,
            fallback_call: self.fallback_call.as_deref().map(PendingCall::to_record),
        }
    }

    fn from_record(record: PendingRequestRecord) -> PendingRequest {
        PendingRequest {
            run: record.run,
            start: record.start.into(),
            end: record.end.into(),
            interval: LogInterval::new(record.start.into(), record.end.into()),
            gc_id: record.gc_id,
            pause_time: record.pause_time,
            fallback_call: record.fallback_call.map(PendingCall::from_record).map(Box::new),
        }
    }
}

impl ClockAlignment {
    fn to_record(&self) -> ClockAlignmentRecord {
        ClockAlignmentRecord {
            jfr_run: self.jfr_run,
            last_request: self.last_request.to_record(),
            min_offset_micros: self.offset_bounds.min,
            max_offset_micros: self.offset_bounds.max,
            last_call_end_micros: self.last_call_end,
            nominal_offset_micros: self.nominal_offset,
        }
    }

    fn from_record(record: ClockAlignmentRecord) -> ClockAlignment {
        ClockAlignment {
            jfr_run: record.jfr_run,
            last_request: PendingRequest::from_record(record.last_request),
            offset_bounds: OffsetBounds {
                min: clamp_offset(record.min_offset_micros),
                max: clamp_offset(record.max_offset_micros),
            },
            last_call_end: clamp_timestamp(record.last_call_end_micros),
            nominal_offset: clamp_timestamp(record.nominal_offset_micros),
        }
    }
}
