//! One log of a target, with the status of each of its files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkpoint::{CheckpointId, RunId};
use super::file_head::FileHead;
use super::log_file::LogFile;
use crate::discovery::{DirectoryVersion, FileRole, ListedFile};
use crate::event::Nanos;

/// How thoroughly a poll examines a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PollDepth {
    /// Reads its running runs. Lists its files only if the directory or an active file has changed.
    Quick,
    /// Also lists its files if the metadata of any of them has changed.
    Metadata,
    /// Lists its files in any case, and from an exact listing of the directory.
    Listing,
}

/// Which files a log has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogKind {
    /// The files of its rotation set.
    RotationSet,
    /// One file that was moved from a rotation set of the target to a path that another target matches.
    MovedFile,
}

/// What is known about the content of a listed file.
pub enum MemberStatus {
    /// It has this checkpoint.
    Tailed(CheckpointId),
    /// It is queued for placement.
    Unplaced(Box<FileHead>),
    /// It is empty, or too short to be placed.
    Incomplete,
    /// It has only bytes at or before a high-water mark. If it is a copy of one file, that has this checkpoint.
    Duplicate(Option<CheckpointId>),
    /// It was moved here from another target, which goes on reading it.
    Foreign,
    /// Opening or reading it failed.
    Unreadable,
    /// Its path had another file by the time it was opened.
    Renamed,
}

/// One file of a log.
pub struct Member {
    pub file: ListedFile,
    pub status: MemberStatus,
    /// When the file was first listed, or found overwritten.
    pub first_seen: Nanos,
    /// Whether an earlier attempt to read the file failed.
    pub was_unreadable: bool,
    /// Whether it appeared as an archive while the file with the base name was being tailed, so not by rotation.
    pub is_late_archive: bool,
    /// Keeps a file without a checkpoint readable if it is deleted.
    pub open_file: Option<LogFile>,
}

impl Member {
    pub fn new(file: ListedFile, status: MemberStatus, first_seen: Nanos) -> Member {
        Member { file, status, first_seen, was_unreadable: false, is_late_archive: false, open_file: None }
    }

    pub fn get_checkpoint_id(&self) -> Option<CheckpointId> {
        match self.status {
            MemberStatus::Tailed(id) => Some(id),
            _ => None,
        }
    }

    /// Whether the file has a name that a JVM opens but no checkpoint, so that a run's next lines can appear in it.
    pub fn is_awaiting_lines(&self) -> bool {
        self.file.role.is_opened_by_jvm()
            && !matches!(self.status, MemberStatus::Tailed(_) | MemberStatus::Foreign)
    }
}

/// A path that a JVM was given, and the runs that have written there.
pub struct Log {
    pub path: Arc<Path>,
    pub kind: LogKind,
    /// As of the last listing.
    pub members: Vec<Member>,
    /// The directories of the last listing. Empty before the first.
    pub directories: Vec<(PathBuf, DirectoryVersion)>,
    /// The runs that its new files can continue.
    pub run_ids: Vec<RunId>,
    /// The depth of the poll that is queued for it, if any.
    pub queued_depth: Option<PollDepth>,
    /// Whether its last poll had an error, so that the next one lists it again.
    pub has_errors: bool,
    /// When a poll last read from it, not counting the backlog at the start.
    pub last_read_time: Option<Nanos>,
}

impl Log {
    pub fn new(path: Arc<Path>, kind: LogKind) -> Log {
        Log {
            path,
            kind,
            members: Vec::new(),
            directories: Vec::new(),
            run_ids: Vec::new(),
            queued_depth: None,
            has_errors: false,
            last_read_time: None,
        }
    }

    /// Returns the latest modification time of its files.
    pub fn get_modification_time(&self) -> Option<Nanos> {
        self.members.iter().map(|member| member.file.stat.modified).max()
    }

    /// Whether the file with the base name has a checkpoint and there is no `.current` file. That proves that no
    /// rotation has occurred since the last listing.
    pub fn is_unrotated(&self) -> bool {
        // The base name comes first in a listing.
        let is_base_tailed = self
            .members
            .first()
            .is_some_and(|member| member.file.role == FileRole::Base && member.get_checkpoint_id().is_some());
        is_base_tailed && self.members.iter().all(|member| member.file.role != FileRole::Current)
    }
}
