//! The records of the `parser` module: what a parser must remember to continue in the middle of a log.
//!
//! The root is [`ParserRecord`]. It holds no partial line; the caller restores that by replaying the log's last
//! bytes. Durations are nanoseconds. A cause or name is a string with one character for each byte of the log's
//! text. There is one record for each run, so a part that is in its initial state is `None` and is not written.

use serde::{Deserialize, Serialize};

use super::gc_state::GcStateRecord;
use super::legacy::LegacyRecord;
use super::openj9::OpenJ9Record;
use super::time::TimeRecord;
use super::unified::UnifiedRecord;

/// Returns `None` if `record` is in its initial state, so that it is not written.
pub fn omit_default<T: Default + PartialEq>(record: T) -> Option<T> {
    (record != T::default()).then_some(record)
}

/// The state of the parser of one stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParserRecord {
    /// `None` until the first bytes of the file have shown whether it has a byte-order mark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<EncodingRecord>,
    /// Whether the lines are in a container runtime's format.
    pub is_container_log: bool,
    /// The format of the latest GC line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<LogFormatRecord>,
    /// Which of the log's JVMs this record describes. `None` for the first JVM of a log that has no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jvm: Option<JvmIdentityRecord>,
    /// The other JVMs of the log. Only the fields that describe one JVM are set in their records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_jvms: Vec<ParserRecord>,
    /// Where the lines of the log's first JVM begin, if it has had several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_log_start: Option<LogStartRecord>,
    /// How many lines had no indentation. Counting stops at 2.
    pub unindented_line_count: u8,
    /// The progress in recognizing the heap summary that a JVM prints at exit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_summary: Option<HeapSummaryRecord>,
    /// Where the lines of the JVM begin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_start: Option<LogStartRecord>,
    /// The lifecycle of the current run.
    pub run: RunRecord,
    /// The collector's state in the current run.
    pub gc: GcStateRecord,
    /// The state of the parser for JDK 9 and later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unified: Option<UnifiedRecord>,
    /// The state of the parser for JDK 7 and 8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub legacy: Option<LegacyRecord>,
    /// The state of the parser for OpenJ9.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub openj9: Option<Box<OpenJ9Record>>,
    /// The state of the parser for Native Image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native_image: Option<NativeImageRecord>,
    /// The format of a log that is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsupported: Option<UnsupportedFormatRecord>,
}

/// The state of the parser for Native Image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NativeImageRecord {
    /// The id of the collection in progress, or else of the next one.
    pub expected_gc_id: Option<u32>,
    /// Whether a pause has started and not ended.
    pub is_paused: bool,
    /// The growth of the old generation in the collection in progress.
    pub old_growth_bytes: Option<u64>,
}

/// The format of a log that is refused.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnsupportedFormatRecord {
    /// IBM J9 up to R2.5.
    OldIbm,
    /// OpenJ9's Metronome.
    Metronome,
    /// Azul Zing.
    Zing,
}

/// What tells one JVM from the others that write to the same log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JvmIdentityRecord {
    /// Its number within the log.
    pub id: u32,
    /// The CRC-32 of the name of its stream.
    pub stream_key: u32,
    /// Whether its lines alternate with those of another JVM in the same stream.
    pub is_interleaved: bool,
}

/// The text encoding of a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EncodingRecord {
    /// UTF-8 or any other superset of ASCII.
    AsciiCompatible,
    /// UTF-16, little-endian.
    Utf16Le,
    /// UTF-16, big-endian.
    Utf16Be,
}

/// The format of a GC log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormatRecord {
    /// JDK 9 and later.
    Unified,
    /// JDK 7 and 8.
    Legacy,
    /// OpenJ9.
    #[serde(rename = "openj9")]
    OpenJ9,
    /// GraalVM Native Image.
    NativeImage,
    /// A format that is refused.
    Unsupported,
}

/// Where a log begins.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogStartRecord {
    /// At the start of a JVM.
    JvmStart,
    /// In the middle of a run.
    MidRun,
}

/// The progress in recognizing a heap summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeapSummaryRecord {
    /// Whether a thread dump has begun, and its heap summary has not.
    pub is_in_thread_dump: bool,
    /// How many more lines are tested for the summary's first row, after a `Heap` line.
    pub remaining_line_count: u8,
}

/// The lifecycle of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunRecord {
    /// Whether the run began with a header.
    pub has_header: bool,
    /// The uptime of the latest pause or phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_uptime: Option<u64>,
    /// The uptime before the latest leap of the uptime.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uptime_before_leap: Option<u64>,
    /// The next GC id of an older JVM in the same stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contested_gc_id: Option<u32>,
    /// The wall-clock time at `latest_uptime`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_wall_time: Option<u64>,
    /// The latest timestamp that was parsed.
    pub latest_time: TimeRecord,
    /// `None` while the JVM is running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<RunEndRecord>,
    /// Whether the run's exit has been emitted.
    pub is_exit_emitted: bool,
    /// Whether some of its lines can have been attributed to another JVM.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_uncertain_lines: bool,
}

/// The evidence that a run has ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEndRecord {
    /// The JVM logged its exit lines at this time.
    ExitLogged(TimeRecord),
    /// The process that wrote the log has exited.
    WriterExited,
    /// Another JVM has followed it in its stream.
    Superseded,
}
