//! The records of a target, its runs and its checkpoints.
//!
//! They are saved separately, so that a new pause rewrites one of each, however many runs and files a target has.
//! Times are nanoseconds since the Unix epoch.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::callers::CallersRecord;
use super::parser::ParserRecord;
use super::stats::{GaugesRecord, SlidingMaxRecord, TotalsRecord};
use super::time::TimeRecord;

/// A path, which need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PathRecord {
    /// A path that is valid UTF-8.
    Text(String),
    /// Any other path.
    Bytes(Vec<u8>),
}

impl From<&Path> for PathRecord {
    fn from(path: &Path) -> PathRecord {
        match path.to_str() {
            Some(text) => PathRecord::Text(text.to_owned()),
            None => PathRecord::Bytes(path.as_os_str().as_bytes().to_vec()),
        }
    }
}

impl From<PathRecord> for PathBuf {
    fn from(record: PathRecord) -> PathBuf {
        match record {
            PathRecord::Text(text) => text.into(),
            PathRecord::Bytes(bytes) => OsString::from_vec(bytes).into(),
        }
    }
}

/// Label names and values, sorted by name.
pub type LabelsRecord = Vec<(String, String)>;

/// What finds a target again, and what its series are called.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TargetIdentityRecord {
    /// The path of its logs, with `%p` and `%t`.
    pub path: PathRecord,
    /// The log pattern of the source that matched it last.
    pub pattern: Option<PathRecord>,
    /// What the `{label}`s of that pattern captured.
    pub captures: LabelsRecord,
    /// The label sets whose series last showed this target's counters, the latest last.
    pub label_sets: Vec<LabelsRecord>,
    /// Since when no source has matched it.
    pub unmatched_since: Option<u64>,
}

/// What happens to the counters once a target's logs have been read to their end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BacklogPolicyRecord {
    /// They are kept.
    Count,
    /// They are reset if the start of a run is missing.
    CountIfStartIsPresent,
    /// They are reset if the file of a running run is missing.
    CountIfFilesArePresent,
    /// They are reset.
    Discard,
}

/// A target's counters.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TargetRecord {
    /// Its counters.
    pub totals: TotalsRecord,
    /// Its longest recent pauses.
    pub recent_pauses: SlidingMaxRecord,
    /// Its positions in recordings and profiles.
    pub callers: CallersRecord,
    /// The log's clock minus JFR's.
    pub clock_offset: Option<i64>,
    /// The limits on label values under which `totals` was last shown. `None` before the first poll, and after a
    /// migration from format version 1.
    pub label_limits: Option<[usize; 5]>,
    /// What happens to `totals` at the end of the backlog.
    pub backlog_policy: BacklogPolicyRecord,
    /// The time from which `totals` counts.
    pub counters_start: Option<u64>,
    /// The time of the newest line that has been counted.
    pub newest_counted_time: Option<u64>,
    /// The lines of a new run that were logged before this time are history.
    pub history_end: Option<u64>,
    /// When a scrape first showed the target as ended.
    pub first_shown_as_ended: Option<u64>,
}

/// The parser and the gauges of one run.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TargetRunRecord {
    /// Where its bytes come from.
    pub cursor: RunCursorRecord,
    /// The state of its parser.
    pub parser: ParserRecord,
    /// Its gauges.
    pub gauges: GaugesRecord,
    /// The id and gauges of each other JVM that writes to its file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inactive_gauges: Vec<(u32, GaugesRecord)>,
    /// How many bytes before the checkpoint have to be read again in order to restore an unfinished line.
    pub replay_length: u64,
    /// The timestamp of its last event.
    pub last_event_time: TimeRecord,
    /// When its first line was written, or 0 if that is unknown.
    pub first_write_time: u64,
    /// When its last line was written, or 0 if that is unknown.
    pub last_write_time: u64,
    /// Set while its lines are history.
    pub history: Option<HistoryRecord>,
    /// Whether it has logged a collection.
    pub has_collected: bool,
    /// Whether it follows another JVM in the same file.
    pub has_restarted: bool,
    /// Whether it has logged its exit lines.
    pub has_exit_lines: bool,
    /// When its unfinished pause began.
    pub pause_start: Option<u64>,
    /// How many bytes it had before its first GC line.
    pub non_gc_bytes: u64,
}

/// The end of a run's history.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HistoryRecord {
    /// It ends with the first event that has a wall-clock timestamp from this time on.
    LoggedBefore(u64),
    /// It ends once the file's modification time has reached this time.
    ModifiedBefore(u64),
}

/// Where the next bytes of a run come from.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunCursorRecord {
    /// The path that its JVM was given.
    pub log_path: PathRecord,
    /// The checkpoint of its current file.
    pub checkpoint_id: u64,
    /// The first numeric decorator of its first file.
    pub process_id: Option<u32>,
}

/// The length and CRC-32 of some bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DigestRecord(pub u16, pub u32);

/// How much of a file its identity covers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IdentityKindRecord {
    /// Lines without a collection, which can be extended.
    Partial,
    /// The maximum length, without a collection.
    Generic,
    /// The lines up to the end of the first collection.
    Unique,
}

/// How a file is read.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ReadModeRecord {
    /// The writer appends to it.
    Plain,
    /// The writer overwrites it in place.
    Circular {
        /// The latest uptime that has been read.
        latest_uptime: u64,
        /// Whether the offset is at the start of a record that has been read.
        is_at_record: bool,
    },
    /// A compressed file with unread content.
    Gzip,
    /// A compressed file that has been read.
    GzipFinished,
}

/// Whether a file's content can still be found.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PresenceRecord {
    /// The last listing had it.
    Listed,
    /// It has been deleted or renamed since this time.
    Unlisted(u64),
    /// Its inode has had other content since this time.
    Overwritten(u64),
}

/// A file's metadata.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileStatRecord {
    /// The device of its file system.
    pub device: u64,
    /// Its inode number.
    pub inode: u64,
    /// Its creation time.
    pub created: Option<u64>,
    /// Its length in bytes.
    pub length: u64,
    /// Its modification time.
    pub modified: u64,
}

/// How far one file has been read.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckpointRecord {
    /// The run that wrote it.
    pub run_id: u64,
    /// The checkpoint of that run's previous file.
    pub previous_id: Option<u64>,
    /// The log whose rotation set has the file. `None` if the file was moved to a path that another target matches.
    pub log_path: Option<PathRecord>,
    /// Its last known path.
    pub path: PathRecord,
    /// Its metadata when its content was last verified.
    pub stat: FileStatRecord,
    /// Whether it can still be found.
    pub presence: PresenceRecord,
    /// Whether its content has ever been under a name that a JVM opens.
    pub was_active: bool,
    /// The offset of its first byte that is not NUL.
    pub start_offset: u64,
    /// Covers its first lines, from `start_offset`.
    pub identity: DigestRecord,
    /// How much `identity` covers.
    pub identity_kind: IdentityKindRecord,
    /// The CRC-32 of each of its first two lines, if known.
    pub line_checksums: [Option<u32>; 2],
    /// Its first wall-clock timestamp.
    pub first_wall_time: Option<u64>,
    /// The number of bytes that have been read or skipped, after decompression.
    pub offset: u64,
    /// Covers the bytes before `offset`.
    pub tail: DigestRecord,
    /// How many of those bytes follow their last newline.
    pub unterminated_length: Option<u16>,
    /// Covers those bytes from the start of their last whole line.
    pub last_line: Option<DigestRecord>,
    /// How it is read.
    pub mode: ReadModeRecord,
}
