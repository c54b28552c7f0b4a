//! One JVM process: its parser, its gauges, and what its lines show about its lifetime.

use std::sync::Arc;

use super::inactive_gauges::InactiveGauges;
use crate::event::{ExitReason, LogPosition, Nanos, Time};
use crate::parser::{GcLogFormat, JvmEnding, Parser, describe_file_type};
use crate::stats::Gauges;
use crate::tail::RunProgress;

/// A file that has more bytes than this without a GC line is taken to be something else.
const FORMAT_DETECTION_BYTES: u64 = 1 << 10;
/// How far a replay goes back beyond the limit on a line's length. A container's other stream can lie in between.
const MAX_INTERLEAVED_BYTES: u64 = 1 << 20;

/// Which lines of a run are history, and so update no counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum History {
    /// Those before the first event that has a wall-clock timestamp from this time on.
    LoggedBefore(Nanos),
    /// For a log without dates: those that are read while the file's modification time is before this time.
    ModifiedBefore(Nanos),
}

/// The state of a run, in rising order of its claim to the target's gauges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunStatus {
    /// All its lines so far are history.
    Historical,
    /// It is known to have ended.
    Ended,
    /// It is not known to have ended.
    Running,
}

/// Whether a run's log ends inside a pause.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PauseState {
    #[default]
    NotPaused,
    /// A pause began at this time. A JVM writes nothing during a pause, so that is the file's modification time.
    PausedSince(Nanos),
    /// The file system was full, so the JVM may have been unable to log the end of the pause.
    Unknown,
}

/// What the events of a run update, apart from statistics.
#[derive(Debug, Default)]
pub(super) struct RunTimeline {
    /// The timestamp of the last event.
    pub last_event_time: Time,
    pub has_collected: bool,
    /// Whether a JVM has started after another one's events.
    pub has_restarted: bool,
    pub pause: PauseState,
    pub history: Option<History>,
}

/// One run. If several JVMs write to its file, it describes the running one that wrote last.
#[derive(Debug, Default)]
pub struct Run {
    pub(super) parser: Parser,
    /// They are shared with the published view, and copied on write.
    pub(super) gauges: Arc<Gauges>,
    pub(super) inactive_gauges: InactiveGauges,
    pub(super) timeline: RunTimeline,
    /// When its first line was written, or 0 if that is unknown.
    pub(super) first_write_time: Nanos,
    /// When its last line was written, or 0 if that is unknown.
    pub(super) last_write_time: Nanos,
    /// The uptime at which its log begins. `None` if the log has wall-clock timestamps, and after a restart.
    pub(super) first_uptime: Option<Nanos>,
    /// When this process found it.
    pub(super) found_time: Nanos,
    pub(super) has_exit_lines: bool,
    /// How many of the last bytes that were read restore the parser's buffers.
    pub(super) replay_length: u64,
    /// The number of bytes that were read before the first GC line.
    pub(super) non_gc_bytes: u64,
    pub(super) diagnosis: Option<&'static str>,
}

impl Run {
    /// Returns its gauges.
    pub fn get_gauges(&self) -> &Gauges {
        &self.gauges
    }

    /// Returns the format of its log, or `None` if it has had no GC line.
    pub fn get_log_format(&self) -> Option<GcLogFormat> {
        self.parser.get_format()
    }

    /// Returns the timestamp and the reason of its exit, on the assumption that its log ends here.
    pub fn infer_exit(&self) -> (Time, ExitReason) {
        self.parser.infer_exit()
    }

    /// Returns the timestamp at which its current pause began, or `None` if it is not paused.
    pub fn get_unfinished_pause_start(&self) -> Option<Time> {
        self.parser.get_unfinished_pause_start()
    }

    /// Describes how the log of each JVM ends that can still write to its file.
    pub fn list_jvm_endings(&self) -> Vec<JvmEnding> {
        self.parser.list_jvm_endings().collect()
    }

    /// Whether its log is in a container runtime's format.
    pub fn is_container_log(&self) -> bool {
        self.parser.is_container_log()
    }

    /// Describes the refused format of its log or, if it has had no GC line, what its file seems to be.
    pub fn get_diagnosis(&self) -> Option<&'static str> {
        if let Some(format) = self.parser.get_unsupported_format() {
            return Some(format.get_description());
        }
        // The diagnosis is not saved, so a restored run only knows whether it had any text.
        let diagnose_unread_file = || describe_file_type(if self.non_gc_bytes == 0 { b"" } else { b" " });
        (!self.has_gc_lines()).then(|| self.diagnosis.unwrap_or_else(diagnose_unread_file))
    }

    /// Whether its file has had enough other content to be taken for something other than a GC log.
    pub fn is_other_file_type(&self) -> bool {
        !self.has_gc_lines() && self.non_gc_bytes > FORMAT_DETECTION_BYTES
    }

    /// Whether its file is a GC log in a format that is refused.
    pub fn has_unsupported_format(&self) -> bool {
        self.parser.get_unsupported_format().is_some()
    }

    pub(super) fn has_gc_lines(&self) -> bool {
        self.parser.get_format().is_some()
    }

    pub(super) fn get_status(&self) -> RunStatus {
        if self.timeline.history.is_some() {
            RunStatus::Historical
        } else if self.parser.has_run_ended() {
            RunStatus::Ended
        } else {
            RunStatus::Running
        }
    }

    /// Returns what the tailer needs to know about the run. It has no position while several JVMs write to its file,
    /// and a historical run counts as ended.
    pub(super) fn get_progress(&self) -> RunProgress {
        let has_concurrent_jvms = self.parser.has_concurrent_jvms();
        let position = LogPosition {
            time: self.timeline.last_event_time,
            gc_id: self.parser.get_last_gc_id(),
            local_time: self.parser.get_last_local_time(),
        };
        RunProgress {
            position: if has_concurrent_jvms { LogPosition::default() } else { position },
            has_concurrent_jvms,
            has_header: self.parser.has_header(),
            has_restarted: self.timeline.has_restarted,
            has_exit_lines: self.has_exit_lines,
            has_ended: self.get_status() != RunStatus::Running,
        }
    }

    /// Updates `has_exit_lines`, `last_write_time` and `replay_length` for `bytes`, which the parser has just consumed,
    /// and clears an unknown pause state. Before the first GC line, also updates `non_gc_bytes` and `diagnosis`.
    pub(super) fn record_consumed_bytes(&mut self, bytes: &[u8], modified: Option<Nanos>) {
        // Feeding bytes takes back any other kind of end.
        self.has_exit_lines = self.parser.has_run_ended();
        let wall_time = self.timeline.last_event_time.get_wall_time();
        self.last_write_time = wall_time.into_iter().chain(modified).min().unwrap_or(0);
        if self.timeline.pause == PauseState::Unknown {
            self.timeline.pause = PauseState::NotPaused;
        }
        if !self.has_gc_lines() {
            if self.non_gc_bytes <= FORMAT_DETECTION_BYTES {
                self.diagnosis = Some(describe_file_type(bytes));
            }
            self.non_gc_bytes = self.non_gc_bytes.saturating_add(bytes.len() as u64);
        }
        let last_line_end =
            memchr::memrchr2(b'\n', b'\r', bytes).filter(|_| !self.parser.has_buffered_pieces());
        self.replay_length = match last_line_end {
            _ if !self.parser.has_buffered_bytes() => 0,
            Some(index) => (bytes.len() - index - 1) as u64,
            None => self.replay_length.saturating_add(bytes.len() as u64),
        };
        self.replay_length = self.replay_length.min(get_max_replay_length(self.parser.max_line_bytes));
    }

    /// Records whether the log, which was last modified at `modified`, ends inside a pause.
    pub(super) fn update_pause_state(&mut self, modified: Nanos) {
        self.timeline.pause = match self.timeline.pause {
            _ if !self.parser.is_paused() => PauseState::NotPaused,
            PauseState::NotPaused => PauseState::PausedSince(modified),
            state => state,
        };
    }
}

/// Returns the most bytes that are replayed if lines are limited to `max_line_bytes`.
pub(super) fn get_max_replay_length(max_line_bytes: usize) -> u64 {
    // UTF-16 doubles the length of a line.
    (max_line_bytes as u64).saturating_mul(2).saturating_add(MAX_INTERLEAVED_BYTES)
}
