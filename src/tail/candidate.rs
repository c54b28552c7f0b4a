//! The input and the result of a placement: a [`Candidate`] file, and the [`Placement`] that says what it is.

use super::checkpoint::{Checkpoint, CheckpointId, RunId};
use super::context::TailContext;
use super::file_head::FileHead;
use super::file_owners::TargetId;
use super::log::Log;
use super::log_file::LogFile;
use super::scan::{ResumeOffset, ScanExtent, find_high_water_mark};
use super::tailer::RunCursor;
use crate::discovery::ListedFile;
use crate::event::{Nanos, SECOND};
use crate::fs_util::FileError;

/// A file that still grows this long after it appeared is not being copied, unless its identity proves that it is.
pub const MAX_COPY_DURATION: Nanos = 10 * SECOND;

/// What a file is.
#[derive(Debug)]
pub(super) enum Placement {
    /// It has the content of this checkpoint, and reading goes on in it.
    Replacement(CheckpointId),
    /// It has nothing to read. If it is a copy of one file, that has this checkpoint.
    Duplicate(Option<CheckpointId>),
    /// It was moved here from this target.
    Foreign(TargetId),
    /// It continues this run from its first byte.
    NextFile(RunId),
    /// It overlaps this run, and continues it from this offset.
    Overlap(RunId, ResumeOffset),
    NewRun,
}

/// The file that is being placed.
pub(super) struct Candidate<'a> {
    pub log: &'a Log,
    pub listed: &'a ListedFile,
    pub head: &'a FileHead,
    pub file: &'a mut LogFile,
    pub is_late_archive: bool,
    /// Whether it appeared less than [`MAX_COPY_DURATION`] ago.
    pub is_recent: bool,
}

/// Searches the file of `candidate` for the high-water mark of `run`, whose current checkpoint is `checkpoint`. Returns
/// where the unread bytes begin, or `None` if the file has neither the run's last bytes nor later lines at its end.
pub(super) fn scan_for_mark(
    candidate: &mut Candidate<'_>,
    run: &RunCursor,
    checkpoint: &Checkpoint,
    extent: ScanExtent,
    context: &TailContext,
) -> Result<Option<ResumeOffset>, FileError> {
    let start_offset = candidate.head.identity.start_offset;
    find_high_water_mark(
        candidate.file,
        start_offset,
        checkpoint.tail,
        run.progress.position,
        extent,
        &context.syntax,
    )
}
