//! The version 1 form of a target, whose unit was the log and not the run.
//!
//! Each log had one parser, which becomes one run. Each of the log's file marks becomes a checkpoint of that run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use serde::Deserialize;

use super::callers::CallersV1;
use super::parser::ParserV1;
use super::stats::{GaugesV1, SlidingMaxV1, TotalsV1};
use crate::sorting::CompactSort;
use crate::state::schema::entry::SavedTarget;
use crate::state::schema::parser::ParserRecord;
use crate::state::schema::target::{
    BacklogPolicyRecord, CheckpointRecord, DigestRecord, FileStatRecord, IdentityKindRecord, LabelsRecord,
    PathRecord, PresenceRecord, ReadModeRecord, RunCursorRecord, TargetIdentityRecord, TargetRecord,
    TargetRunRecord,
};
use crate::state::schema::time::TimeRecord;

/// Version 1 saved an unfinished line after decoding it. In the file, it can be longer by its encoding (UTF-16 or
/// JSON escapes) and by a container runtime's other lines. Replaying too much is harmless.
const MAX_ENCODING_FACTOR: u64 = 6;
const MAX_INTERLEAVED_BYTES: u64 = 64 << 10;

/// One line of the file.
#[derive(Deserialize)]
pub struct TargetV1 {
    path: String,
    labels: LabelsRecord,
    jvm: JvmV1,
}

#[derive(Deserialize)]
struct JvmV1 {
    logs: Vec<LogV1>,
    totals: TotalsV1,
    recent: SlidingMaxV1,
    callers: CallersV1,
    clock_offset: Option<i64>,
    history: HistoryV1,
}

#[derive(Deserialize)]
enum HistoryV1 {
    Counted,
    CountedIfWhole,
    Ignored,
}

#[derive(Deserialize)]
struct LogV1 {
    key: String,
    follower: FollowerV1,
    reading: ReadingV1,
}

#[derive(Deserialize)]
struct FollowerV1 {
    marks: Vec<MarkV1>,
    current: Option<u64>,
}

#[derive(Deserialize)]
struct ReadingV1 {
    parser: ParserV1,
    gauges: GaugesV1,
    started: Option<u64>,
    paused_since: Option<u64>,
    foreign_bytes: u64,
}

#[derive(Deserialize)]
struct MarkV1 {
    id: u64,
    stat: StatV1,
    head: DigestV1,
    offset: u64,
    tail: DigestV1,
    gzip: bool,
    exhausted: bool,
    lost: Option<LostV1>,
    lap: Option<LapV1>,
}

#[derive(Deserialize)]
struct StatV1 {
    inode: InodeV1,
    length: u64,
    modified: u64,
}

#[derive(Deserialize)]
struct InodeV1 {
    device: u64,
    number: u64,
    born: Option<u64>,
}

#[derive(Deserialize)]
struct DigestV1 {
    length: u16,
    crc32: u32,
}

#[derive(Deserialize)]
struct LostV1 {
    at: u64,
    overwritten: bool,
}

#[derive(Deserialize)]
struct LapV1 {
    newest: u64,
    is_at_record: bool,
}

/// Decodes a path that was saved with `escape_ascii`.
pub fn unescape_path(escaped: &str) -> PathRecord {
    let mut bytes = Vec::new();
    let mut remaining = escaped.as_bytes();
    loop {
        let (byte, rest) = match remaining {
            [] => return PathBuf::from(OsString::from_vec(bytes)).as_path().into(),
            [b'\\', b'x', high, low, rest @ ..] => {
                let parse_digit = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or(0) as u8;
                (parse_digit(high) << 4 | parse_digit(low), rest)
            }
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        remaining = rest;
    }
}

impl From<TargetV1> for SavedTarget {
    fn from(TargetV1 { path, labels, jvm }: TargetV1) -> SavedTarget {
        // The earliest time that is known to lie within the counted lines, or before them.
        let counters_start = jvm.logs.iter().flat_map(LogV1::list_file_times).min();
        let identity = TargetIdentityRecord {
            path: unescape_path(&path),
            pattern: None,
            captures: Vec::new(),
            label_sets: vec![labels],
            unmatched_since: None,
        };
        let mut totals = jvm.totals.into();
        let target = TargetRecord {
            callers: jvm.callers.into_record(&mut totals),
            totals,
            recent_pauses: jvm.recent.into(),
            clock_offset: jvm.clock_offset,
            label_limits: None,
            backlog_policy: match jvm.history {
                HistoryV1::Counted => BacklogPolicyRecord::Count,
                HistoryV1::CountedIfWhole => BacklogPolicyRecord::CountIfStartIsPresent,
                HistoryV1::Ignored => BacklogPolicyRecord::Discard,
            },
            counters_start,
            newest_counted_time: None,
            history_end: None,
            first_shown_as_ended: None,
        };
        let mut saved = SavedTarget {
            identity,
            target: Box::new(target),
            runs: BTreeMap::new(),
            checkpoints: BTreeMap::new(),
        };
        for log in jvm.logs {
            log.add_to(&mut saved);
        }
        saved
    }
}

impl LogV1 {
    /// Lists the creation and modification times of the log's files, and the start time of its run.
    fn list_file_times(&self) -> impl Iterator<Item = u64> {
        let stats = self.follower.marks.iter().map(|mark| &mark.stat);
        stats.flat_map(|stat| [stat.inode.born, Some(stat.modified)]).chain([self.reading.started]).flatten()
    }

    /// Adds this log to `saved` as one run with its checkpoints, unless none of its files had been read.
    fn add_to(self, saved: &mut SavedTarget) {
        let LogV1 { key, follower: FollowerV1 { mut marks, current }, reading } = self;
        // A mark at offset 0 belongs to a file that was queued but not begun.
        marks.retain(|mark| mark.offset > 0);
        marks.sort_compactly_by_key(|mark| (Some(mark.id) == current, mark.id));
        let Some(current_mark) = marks.last() else { return };

        let buffered_length = reading.parser.count_buffered_bytes();
        let replay_length = if buffered_length == 0 || buffered_length > current_mark.offset {
            buffered_length
        } else {
            (buffered_length * MAX_ENCODING_FACTOR + MAX_INTERLEAVED_BYTES).min(current_mark.offset)
        };
        let last_write_time = current_mark.stat.modified;
        let run_id = saved.runs.len() as u64;
        let log_path = unescape_path(&key);
        let mut previous_id = None;
        for mark in marks {
            let id = saved.checkpoints.len() as u64;
            saved.checkpoints.insert(id, mark.into_record(run_id, previous_id, &log_path));
            previous_id = Some(id);
        }
        let parser = ParserRecord::from(reading.parser);
        let run = TargetRunRecord {
            inactive_gauges: Vec::new(),
            cursor: RunCursorRecord { log_path, checkpoint_id: previous_id.unwrap_or(0), process_id: None },
            last_event_time: TimeRecord(parser.run.latest_uptime, None),
            has_collected: parser.run.latest_uptime.is_some(),
            parser,
            gauges: reading.gauges.into(),
            replay_length,
            first_write_time: reading.started.unwrap_or(0),
            last_write_time,
            history: None,
            has_restarted: false,
            has_exit_lines: false,
            pause_start: reading.paused_since,
            non_gc_bytes: reading.foreign_bytes,
        };
        saved.runs.insert(run_id, Box::new(run));
    }
}

impl MarkV1 {
    fn into_record(self, run_id: u64, previous_id: Option<u64>, log_path: &PathRecord) -> CheckpointRecord {
        let StatV1 { inode, length, modified } = self.stat;
        CheckpointRecord {
            run_id,
            previous_id,
            log_path: Some(log_path.clone()),
            // Version 1 has no file names. The first listing finds each file by its inode.
            path: log_path.clone(),
            stat: FileStatRecord {
                device: inode.device,
                inode: inode.number,
                created: inode.born,
                length,
                modified,
            },
            presence: match self.lost {
                None => PresenceRecord::Listed,
                Some(LostV1 { at, overwritten: false }) => PresenceRecord::Unlisted(at),
                Some(LostV1 { at, overwritten: true }) => PresenceRecord::Overwritten(at),
            },
            was_active: false,
            start_offset: 0,
            identity: DigestRecord(self.head.length, self.head.crc32),
            identity_kind: IdentityKindRecord::Partial,
            line_checksums: [None; 2],
            first_wall_time: None,
            offset: self.offset,
            tail: DigestRecord(self.tail.length, self.tail.crc32),
            unterminated_length: None,
            last_line: None,
            mode: match self.lap {
                Some(LapV1 { newest, is_at_record }) => {
                    ReadModeRecord::Circular { latest_uptime: newest, is_at_record }
                }
                None if self.exhausted => ReadModeRecord::GzipFinished,
                None if self.gzip => ReadModeRecord::Gzip,
                None => ReadModeRecord::Plain,
            },
        }
    }
}
