//! The system interfaces that only Linux has: inotify, eventfd, timerfd, pidfd, `O_PATH`, `SEEK_DATA` and `/proc`.
//!
//! `linux` implements them, and `fallback` has the same items for other Unix systems. There, `report` and `check`
//! work, and the daemon exits with an error at its start. No other module has code that depends on the target system.

#[cfg(not(target_os = "linux"))]
mod fallback;
#[cfg(target_os = "linux")]
mod linux;

use std::ffi::OsStr;

#[cfg(not(target_os = "linux"))]
pub use self::fallback::*;
#[cfg(target_os = "linux")]
pub use self::linux::*;

/// Selects the events that a watch reports.
#[derive(Clone, Copy, Debug)]
pub enum WatchKind {
    /// Entries of a directory that are created, deleted, renamed, closed by a writer, or get new permissions.
    Directory,
    /// Each [`FileEventKind`] of one file.
    File,
}

/// What happened to a watched file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileEventKind {
    /// It was written to or truncated.
    Written,
    /// It was opened, in any mode.
    Opened,
    /// A reader closed it.
    ClosedByReader,
    /// A writer closed it.
    ClosedByWriter,
    /// It was renamed or deleted, or its permissions changed.
    MetadataChanged,
}

/// One event of an [`Inotify`] instance.
pub struct InotifyEvent<'a> {
    /// The result of [`Inotify::add_watch`] for the watched inode.
    pub watch_id: i32,
    /// `None` for any other event, such as the creation of an entry in a directory.
    pub kind: Option<FileEventKind>,
    /// The entry of a watched directory that the event is about.
    pub name: Option<&'a OsStr>,
}

/// The kernel's queue was full, so some events were lost.
pub struct QueueOverflow;
