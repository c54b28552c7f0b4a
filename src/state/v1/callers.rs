//! The version 1 form of the `callers` records. Field names are those of the version 1 file.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::event::ExplicitGcCause;
use crate::state::schema::callers::{
    CallerIdRecord, CallersRecord, ChunkCheckpointRecord, ChunkIdRecord, ClockAlignmentRecord,
    DeduplicatorRecord, JfrIntervalRecord, LogIntervalRecord, MatcherRecord, PendingCallRecord,
    PendingRequestRecord, ProfileCheckpointRecord, ProfileVersionRecord, ProfilesRecord, RecordingsRecord,
};
use crate::state::schema::stats::TotalsRecord;
use crate::state::schema::time::TimeRecord;

/// One target's checkpoints in JFR recordings and profiles, and its unmatched calls and requests.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CallersV1 {
    recordings: RecordingsV1,
    profiles: ProfilesV1,
    matcher: MatcherV1,
    overlap: DeduplicatorV1,
}

impl CallersV1 {
    /// Converts to the current form. Version 1 saved only the frame of a pending call, so its call site is taken from
    /// that frame's row in the migrated `totals`, where the call has been counted. Also estimates the number of
    /// attributed requests in `totals`, which version 1 did not count.
    pub fn into_record(self, totals: &mut TotalsRecord) -> CallersRecord {
        let profiled_calls = self.overlap.counted.into_iter();
        let mut record = CallersRecord {
            recordings: self.recordings.marks.into(),
            profiles: self.profiles.into(),
            matcher: self.matcher.into(),
            deduplicator: DeduplicatorRecord {
                has_jfr_calls: self.overlap.jfr_has_calls,
                profiled_calls: profiled_calls
                    .map(|(frame, count)| (CallerIdRecord { frame, call_site: None }, count))
                    .collect(),
                last_profile_timestamp: self.overlap.until,
            },
        };
        let fallback_calls =
            record.matcher.requests.iter_mut().flat_map(|request| &mut request.fallback_call);
        let pending_callers =
            record.matcher.calls.iter_mut().chain(fallback_calls).map(|call| &mut call.caller);
        let profiled_callers = record.deduplicator.profiled_calls.iter_mut().map(|(caller, _)| caller);
        for caller in pending_callers.chain(profiled_callers) {
            let mut rows = totals.callers.iter().flat_map(|table| &table.rows);
            if let Some(row) = rows.find(|row| row.frame == caller.frame) {
                *caller = CallerIdRecord::new(&row.frame, &row.call_site);
            }
        }
        if record.deduplicator.has_jfr_calls {
            estimate_attributed_requests(totals, &record.matcher);
        }
        record
    }
}

/// Sets the number of attributed requests in `totals` to its upper bound: neither more than the requests that have left
/// the queue of `matcher`, nor more than the calls that have.
fn estimate_attributed_requests(totals: &mut TotalsRecord, matcher: &MatcherRecord) {
    let Some(table) = &mut totals.callers else { return };
    let request_count =
        totals.explicit_gcs.get(&ExplicitGcCause::SystemGc).map_or(0, |requests| requests.count);
    let call_count = table.rows.iter().map(|row| row.call_count).fold(0, u64::saturating_add);
    let dequeued_request_count = request_count.saturating_sub(matcher.requests.len() as u64);
    let dequeued_call_count = call_count.saturating_sub(matcher.calls.len() as u64);
    table.attributed_request_count = Some(dequeued_request_count.min(dequeued_call_count));
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeduplicatorV1 {
    jfr_has_calls: bool,
    counted: BTreeMap<String, u64>,
    until: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecordingsV1 {
    marks: ChunkCheckpointsV1,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChunkCheckpointsV1 {
    positions: Vec<((u64, u64), ChunkPositionV1)>,
    floor: Option<(u64, u64)>,
}

#[derive(Deserialize)]
struct ChunkPositionV1 {
    offset: u64,
    batch_end: u64,
    taken: usize,
}

impl From<ChunkCheckpointsV1> for RecordingsRecord {
    fn from(checkpoints: ChunkCheckpointsV1) -> RecordingsRecord {
        let migrate_id = |(timestamp, ticks)| ChunkIdRecord(timestamp, ticks);
        let positions = checkpoints.positions.into_iter().map(|(chunk_id, position)| ChunkCheckpointRecord {
            chunk_id: migrate_id(chunk_id),
            batch_start: position.offset,
            batch_end: position.batch_end,
            yielded_count: position.taken,
        });
        RecordingsRecord {
            checkpoints: positions.collect(),
            high_water_mark: checkpoints.floor.map(migrate_id),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProfilesV1 {
    marks: Vec<ProfileCheckpointV1>,
    floor: Option<ProfileVersionV1>,
}

#[derive(Deserialize)]
struct ProfileCheckpointV1 {
    version: ProfileVersionV1,
    consumed: usize,
    checksum: u32,
}

#[derive(Deserialize)]
struct ProfileVersionV1 {
    modified: u64,
    name: u32,
    length: u64,
}

impl From<ProfilesV1> for ProfilesRecord {
    fn from(profiles: ProfilesV1) -> ProfilesRecord {
        let checkpoints = profiles.marks.into_iter().map(|checkpoint| ProfileCheckpointRecord {
            version: checkpoint.version.into(),
            offset: checkpoint.consumed,
            checksum: checkpoint.checksum,
        });
        ProfilesRecord { checkpoints: checkpoints.collect(), high_water_mark: profiles.floor.map(Into::into) }
    }
}

impl From<ProfileVersionV1> for ProfileVersionRecord {
    fn from(version: ProfileVersionV1) -> ProfileVersionRecord {
        ProfileVersionRecord {
            modification_time: version.modified,
            path_checksum: version.name,
            length: version.length,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MatcherV1 {
    calls: Vec<PendingCallV1>,
    requests: Vec<PendingRequestV1>,
    link: Option<ClockAlignmentV1>,
    collections: RecentCollectionsV1,
    log_run: u32,
    recorded: JfrIntervalV1,
    offset: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RecentCollectionsV1 {
    logged: Vec<(u32, LogIntervalV1)>,
    recorded: Vec<(u32, JfrIntervalV1)>,
}

impl From<MatcherV1> for MatcherRecord {
    fn from(matcher: MatcherV1) -> MatcherRecord {
        let RecentCollectionsV1 { logged, recorded } = matcher.collections;
        MatcherRecord {
            calls: matcher.calls.into_iter().map(Into::into).collect(),
            requests: matcher.requests.into_iter().map(Into::into).collect(),
            alignment: matcher.link.map(Into::into),
            log_collections: logged.into_iter().map(|(gc_id, interval)| (gc_id, interval.into())).collect(),
            jfr_collections: recorded.into_iter().map(|(gc_id, interval)| (gc_id, interval.into())).collect(),
            log_run: matcher.log_run,
            last_jfr_interval: matcher.recorded.into(),
            reported_offset_micros: matcher.offset,
        }
    }
}

#[derive(Deserialize)]
enum LogClockV1 {
    Wall,
    Uptime,
}

impl LogClockV1 {
    /// Returns the timestamp that has only this clock, with the value `micros`.
    fn build_timestamp(&self, micros: i64) -> TimeRecord {
        let nanos = Some(u64::try_from(micros).unwrap_or(0).saturating_mul(1_000));
        match self {
            LogClockV1::Wall => TimeRecord(None, nanos),
            LogClockV1::Uptime => TimeRecord(nanos, None),
        }
    }
}

#[derive(Deserialize)]
struct LogIntervalV1(LogClockV1, i64, i64);

impl From<LogIntervalV1> for LogIntervalRecord {
    fn from(LogIntervalV1(clock, start, end): LogIntervalV1) -> LogIntervalRecord {
        match clock {
            LogClockV1::Wall => LogIntervalRecord::Wall(start, end),
            LogClockV1::Uptime => LogIntervalRecord::Uptime(start, end),
        }
    }
}

#[derive(Default, Deserialize)]
struct JfrIntervalV1 {
    run: u32,
    zero: i64,
    start: i64,
    end: i64,
}

impl From<JfrIntervalV1> for JfrIntervalRecord {
    fn from(interval: JfrIntervalV1) -> JfrIntervalRecord {
        JfrIntervalRecord {
            run: interval.run,
            epoch_micros: interval.zero,
            start_micros: interval.start,
            end_micros: interval.end,
        }
    }
}

#[derive(Deserialize)]
struct PendingCallV1 {
    at: JfrIntervalV1,
    gc_ids: Option<(u32, u32)>,
    frame: String,
}

impl From<PendingCallV1> for PendingCallRecord {
    fn from(call: PendingCallV1) -> PendingCallRecord {
        let caller = CallerIdRecord { frame: call.frame, call_site: None };
        PendingCallRecord { interval: call.at.into(), gc_ids: call.gc_ids, caller }
    }
}

#[derive(Deserialize)]
struct PendingRequestV1 {
    run: u32,
    at: Option<LogIntervalV1>,
    gc_id: Option<u32>,
    paused: u64,
    witness: Option<PendingCallV1>,
}

impl From<PendingRequestV1> for PendingRequestRecord {
    fn from(request: PendingRequestV1) -> PendingRequestRecord {
        PendingRequestRecord {
            run: request.run,
            start: request.at.as_ref().map_or_default(|interval| interval.0.build_timestamp(interval.1)),
            end: request.at.as_ref().map_or_default(|interval| interval.0.build_timestamp(interval.2)),
            gc_id: request.gc_id,
            pause_time: request.paused,
            fallback_call: request.witness.map(Into::into),
        }
    }
}

#[derive(Deserialize)]
struct ClockAlignmentV1 {
    run: u32,
    last: PendingRequestV1,
    range: (i64, i64),
    at: i64,
    zero: i64,
}

impl From<ClockAlignmentV1> for ClockAlignmentRecord {
    fn from(alignment: ClockAlignmentV1) -> ClockAlignmentRecord {
        ClockAlignmentRecord {
            jfr_run: alignment.run,
            last_request: alignment.last.into(),
            min_offset_micros: alignment.range.0,
            max_offset_micros: alignment.range.1,
            last_call_end_micros: alignment.at,
            nominal_offset_micros: alignment.zero,
        }
    }
}
