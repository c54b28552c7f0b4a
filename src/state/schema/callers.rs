//! The records of the `callers` module.
//!
//! A value is in nanoseconds unless its name ends in `_micros`. A wall-clock timestamp counts from the Unix epoch.

use serde::{Deserialize, Serialize};

use super::time::TimeRecord;

/// One target's checkpoints in JFR recordings and profiles, and its unmatched calls and requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallersRecord {
    /// The checkpoints in JFR recordings.
    pub recordings: RecordingsRecord,
    /// The checkpoints in async-profiler's files.
    pub profiles: ProfilesRecord,
    /// The state of matching calls to requests.
    pub matcher: MatcherRecord,
    /// The calls that were counted from profiles and can appear again in JFR.
    pub deduplicator: DeduplicatorRecord,
}

/// The checkpoints in JFR recordings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordingsRecord {
    /// The checkpoints of the newest chunks, oldest first.
    pub checkpoints: Vec<ChunkCheckpointRecord>,
    /// Chunks up to this one have been read, unless they have a checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high_water_mark: Option<ChunkIdRecord>,
}

/// The start of a JFR chunk: its wall-clock timestamp, then its tick count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChunkIdRecord(pub u64, pub u64);

/// The read position in one JFR chunk.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChunkCheckpointRecord {
    /// The chunk.
    pub chunk_id: ChunkIdRecord,
    /// The byte offset of the current batch of events.
    pub batch_start: u64,
    /// The byte offset of the batch's end. It is valid only if `yielded_count` is above zero.
    pub batch_end: u64,
    /// The number of the batch's events that have been processed.
    pub yielded_count: usize,
}

/// The checkpoints in async-profiler's files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfilesRecord {
    /// The checkpoints of the newest files, oldest first.
    pub checkpoints: Vec<ProfileCheckpointRecord>,
    /// File versions up to this one have been counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high_water_mark: Option<ProfileVersionRecord>,
}

/// One version of a profile file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileVersionRecord {
    /// The file's modification time.
    pub modification_time: u64,
    /// The CRC32 of the file's path.
    pub path_checksum: u32,
    /// The file's length in bytes.
    pub length: u64,
}

/// The read position in one version of a profile file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileCheckpointRecord {
    /// The file version.
    pub version: ProfileVersionRecord,
    /// The number of bytes that have been counted.
    pub offset: usize,
    /// The CRC32 of the first `offset` bytes.
    pub checksum: u32,
}

/// The state of matching JFR's calls to the log's explicit GC requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MatcherRecord {
    /// The unmatched calls, in the order in which they returned.
    pub calls: Vec<PendingCallRecord>,
    /// The unmatched requests, in log order.
    pub requests: Vec<PendingRequestRecord>,
    /// The relation between the two clocks at the last match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alignment: Option<ClockAlignmentRecord>,
    /// The GC id and interval of the log's latest collections.
    pub log_collections: Vec<(u32, LogIntervalRecord)>,
    /// The GC id and interval of JFR's latest collections.
    pub jfr_collections: Vec<(u32, JfrIntervalRecord)>,
    /// The number of JVM starts in the log.
    pub log_run: u32,
    /// The interval of the last event or flush that was read from JFR.
    pub last_jfr_interval: JfrIntervalRecord,
    /// The last reported value of the log's clock minus JFR's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_offset_micros: Option<i64>,
}

/// An interval on one of the log's clocks: its start and end in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum LogIntervalRecord {
    /// Since the Unix epoch.
    Wall(i64, i64),
    /// Since the JVM's start.
    Uptime(i64, i64),
}

/// An interval on JFR's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JfrIntervalRecord {
    /// The sequence number of the recorded run.
    pub run: u32,
    /// The wall-clock timestamp at which JFR's clock is zero.
    pub epoch_micros: i64,
    /// The start, since `epoch_micros`.
    pub start_micros: i64,
    /// The end, since `epoch_micros`.
    pub end_micros: i64,
}

/// A call of `System.gc()` that JFR recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PendingCallRecord {
    /// The time from the call to its return.
    pub interval: JfrIntervalRecord,
    /// The lowest and highest GC id that JFR recorded within `interval`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gc_ids: Option<(u32, u32)>,
    /// The code that made the call.
    pub caller: CallerIdRecord,
}

/// The frame and the call site that identify a caller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallerIdRecord {
    /// The top frame outside `System` and `Runtime`.
    pub frame: String,
    /// The first frame outside the JDK, if that is not `frame`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_site: Option<String>,
}

impl CallerIdRecord {
    /// Creates a record that omits `call_site` if it equals `frame`.
    pub fn new(frame: &str, call_site: &str) -> CallerIdRecord {
        CallerIdRecord {
            frame: frame.to_owned(),
            call_site: (call_site != frame).then(|| call_site.to_owned()),
        }
    }
}

/// The collections that the log shows for one `System.gc()`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PendingRequestRecord {
    /// The sequence number of the logged run.
    pub run: u32,
    /// The start of the first collection.
    pub start: TimeRecord,
    /// The end of the last collection.
    pub end: TimeRecord,
    /// The GC id of the first collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gc_id: Option<u32>,
    /// The sum of the request's pauses.
    pub pause_time: u64,
    /// The call to which the request is attributed if no other call matches it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback_call: Option<PendingCallRecord>,
}

/// The relation between the log's clock and JFR's at the last match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClockAlignmentRecord {
    /// The sequence number of the recorded run.
    pub jfr_run: u32,
    /// The request of the last match.
    pub last_request: PendingRequestRecord,
    /// The lower bound of the log's clock minus JFR's clock.
    pub min_offset_micros: i64,
    /// The upper bound of the log's clock minus JFR's clock.
    pub max_offset_micros: i64,
    /// The end of the last matched call, on JFR's clock.
    pub last_call_end_micros: i64,
    /// The offset that the clocks have if they agree.
    pub nominal_offset_micros: i64,
}

/// The calls that were counted from profiles and can appear again in JFR.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeduplicatorRecord {
    /// Whether a call has been read from JFR.
    pub has_jfr_calls: bool,
    /// The number of profiled calls that JFR has not shown yet, by caller.
    pub profiled_calls: Vec<(CallerIdRecord, u64)>,
    /// The modification time of the newest counted profile.
    pub last_profile_timestamp: u64,
}
