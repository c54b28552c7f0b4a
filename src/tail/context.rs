//! The settings and resources that every [`super::Tailer`] uses.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::file_owners::FileOwners;
use super::read_prefix::ReadPrefixes;
use crate::discovery::DirectoryCache;
use crate::event::{CircularLogPosition, FileHeadInfo, LogPosition, NewLineRange};

/// The size of one read: large relative to the cost of the system call, and small enough for the CPU's cache.
pub const CHUNK_BYTES: usize = 64 << 10;

/// The parser's functions that tailing needs.
#[derive(Clone, Copy)]
pub struct LogSyntax {
    /// Parses the first bytes of a file.
    pub parse_file_head: fn(&[u8]) -> FileHeadInfo,
    /// Parses the position of one line, including its newline.
    pub parse_line_position: fn(&[u8]) -> LogPosition,
    /// Finds the new lines in bytes of a circular log, given the bytes that the previous read found there.
    pub find_new_lines: fn(&[u8], &[u8], &mut CircularLogPosition) -> NewLineRange,
}

/// The limits on reading.
#[derive(Clone, Copy, Debug)]
pub struct TailSettings {
    /// How many files can stay open between polls. An open file can still be read after its deletion.
    pub max_open_files: usize,
    /// The most bytes that are read from one compressed archive.
    pub max_decompressed_bytes: u64,
    /// Whether the files are still being written. If not, incomplete content is read without waiting for more.
    pub is_live: bool,
}

/// Counts the open files of one kind.
#[derive(Default)]
pub(super) struct OpenFileCounter(Arc<AtomicUsize>);

/// Keeps one file in an [`OpenFileCounter`] until it is dropped.
pub(super) struct OpenFileGuard(Arc<AtomicUsize>);

impl OpenFileCounter {
    /// Counts one more open file, until the returned guard is dropped.
    pub fn add_file(&self) -> OpenFileGuard {
        self.0.fetch_add(1, Ordering::Relaxed);
        OpenFileGuard(Arc::clone(&self.0))
    }

    pub fn get_count(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl Drop for OpenFileGuard {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// What all threads share.
#[derive(Default)]
pub struct TailResources {
    /// The listings of large directories.
    pub directories: DirectoryCache,
    pub(super) file_owners: FileOwners,
    pub(super) read_prefixes: ReadPrefixes,
    pub(super) plain_files: OpenFileCounter,
    pub(super) compressed_files: OpenFileCounter,
}

/// What one thread needs in order to poll.
#[derive(Clone)]
pub struct TailContext {
    /// The parser's functions.
    pub syntax: LogSyntax,
    /// The limits on reading.
    pub settings: TailSettings,
    /// The caches and counters that all threads share.
    pub resources: Arc<TailResources>,
}

impl TailContext {
    /// Whether all targets together have more than `max_open_files` plain files open. Compressed files do not count.
    pub(super) fn is_over_open_file_limit(&self) -> bool {
        self.resources.plain_files.get_count() > self.settings.max_open_files
    }
}
