//! What the parser tells `tail` about positions in a file, so that neither module depends on the other.

use std::ops::Range;

use super::{Nanos, Time};

/// Where a line lies within a run. Each field is `None` if the line does not show it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogPosition {
    /// The line's timestamps.
    pub time: Time,
    /// The line's GC id, or OpenJ9's element id.
    pub gc_id: Option<u32>,
    /// OpenJ9's timestamp, which is in an unknown time zone, as if it were UTC. It is only compared with others.
    pub local_time: Option<Nanos>,
}

impl LogPosition {
    /// Returns the wall-clock timestamp or, without one, the local time.
    pub fn get_date(&self) -> Option<Nanos> {
        self.time.get_wall_time().or(self.local_time)
    }
}

/// Why a JVM closed its log with a closing tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogClosure {
    /// The file is full. The JVM can wait for its next collection before it opens the next file.
    Rotation,
    /// The JVM is exiting.
    Exit,
    /// The log does not show which of the two applies.
    RotationOrExit,
}

/// What the first lines of a file show about its position in a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileHeadInfo {
    /// The first value of each clock, and the first GC id.
    pub position: LogPosition,
    /// The first decorator that is a plain number: the process id or, without that, the thread id.
    pub process_id: Option<u32>,
    /// The number of bytes up to the end of the first pause or cycle, if the head has one.
    ///
    /// No other run writes the same bytes, because they contain measured durations.
    pub first_collection_end: Option<usize>,
    /// Whether the file begins with the header that a JVM logs when it starts.
    pub starts_jvm: bool,
    /// Whether the first byte is certain to begin a line, rather than to continue the previous file's last line.
    pub begins_line: bool,
    /// Whether the file has only the lines with which every file of its format begins, whichever run writes it.
    pub has_only_prolog: bool,
    /// Whether the JVM overwrites this file in place, so that old lines follow the new ones.
    pub is_circular: bool,
}

/// The read position in a file that the JVM overwrites in place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CircularLogPosition {
    /// The latest uptime that has been read.
    pub latest_uptime: Nanos,
    /// Whether the read offset is at the start of a record that has already been read.
    pub is_at_record: bool,
}

/// The new part of some bytes of a file that the JVM overwrites in place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewLineRange {
    /// The lines that have not been read before.
    pub lines: Range<usize>,
    /// The number of leading bytes that will not change until the JVM returns to the start of the file.
    pub stable_length: usize,
}
