//! Infers from inotify's events whether a JVM holds its log open, and when it has exited.
//!
//! The kernel closes the log when the JVM exits, however that happens. Other programs also open a log for writing,
//! such as logrotate and `touch`, but they close it again right after they have opened it.

use std::path::Path;
use std::sync::Arc;

use crate::event::{MILLISECOND, Nanos, SECOND};
use crate::fs_util::Inode;
use crate::platform::FileEventKind;
use crate::small_collections::SmallMap;

/// A close within this time of an open that was observed is taken to be by the same process.
const MAX_BRIEF_OPEN_DURATION: Nanos = SECOND;
/// The same for a close after the file's creation, whose open cannot be observed.
const MAX_BRIEF_CREATION_DURATION: Nanos = 120 * MILLISECOND;

/// One event of a watched file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileEvent {
    /// The log that the file belongs to.
    pub log_path: Arc<Path>,
    /// The file.
    pub inode: Inode,
    /// What happened.
    pub kind: FileEventKind,
    /// When the event was received.
    pub time: Nanos,
}

/// A writer's close of a file that has not been written since.
#[derive(Clone, Debug)]
pub struct WriterClose {
    pub log_path: Arc<Path>,
    pub inode: Inode,
    pub time: Nanos,
    /// When the writer opened the file, if it had it open only briefly.
    pub brief_open_time: Option<Nanos>,
}

#[derive(Default)]
enum WriterState {
    #[default]
    Unknown,
    /// The file has been written, and no writer has closed it since.
    Holding,
    Closed(WriterClose),
}

#[derive(Default)]
struct WatchedWriter {
    state: WriterState,
    last_open_time: Option<Nanos>,
}

/// What is known about the writers of a target's files.
#[derive(Default)]
pub struct WriterTracker(SmallMap<Inode, WatchedWriter>);

impl WriterTracker {
    pub fn record_event(&mut self, FileEvent { log_path, inode, kind, time }: FileEvent) {
        let writer = self.0.get_or_insert_with(inode, WatchedWriter::default);
        match kind {
            FileEventKind::Written => writer.state = WriterState::Holding,
            FileEventKind::Opened => writer.last_open_time = Some(time),
            FileEventKind::ClosedByReader => writer.last_open_time = None,
            FileEventKind::MetadataChanged => {}
            FileEventKind::ClosedByWriter => {
                let is_within = |start: Nanos, duration| time.saturating_sub(start) <= duration;
                let open_time =
                    writer.last_open_time.take().filter(|&start| is_within(start, MAX_BRIEF_OPEN_DURATION));
                let creation_time =
                    inode.created.filter(|&start| is_within(start, MAX_BRIEF_CREATION_DURATION));
                let brief_open_time = open_time.or(creation_time);
                // A tool's close must not hide that of the JVM.
                if brief_open_time.is_none() || !matches!(writer.state, WriterState::Closed(_)) {
                    writer.state =
                        WriterState::Closed(WriterClose { log_path, inode, time, brief_open_time });
                }
            }
        }
    }

    /// Whether a writer is known to have the file `inode` open.
    pub fn is_held(&self, inode: Inode) -> bool {
        self.0.get(&inode).is_some_and(|writer| matches!(writer.state, WriterState::Holding))
    }

    /// Returns the time of the earliest close that has not been taken.
    pub fn get_first_close_time(&self) -> Option<Nanos> {
        self.0.values().filter_map(|writer| Some(writer.get_close()?.time)).min()
    }

    /// Removes and returns the closes up to `time`.
    pub fn take_closes_until(&mut self, time: Nanos) -> Vec<WriterClose> {
        let closes = self.0.values().filter_map(WatchedWriter::get_close);
        let closes: Vec<WriterClose> = closes.filter(|close| close.time <= time).cloned().collect();
        for close in &closes {
            self.0.remove(&close.inode);
        }
        closes
    }

    /// Forgets the files for which `is_needed` is false, unless they have a close that has not been taken.
    pub fn retain_files(&mut self, is_needed: impl Fn(Inode) -> bool) {
        self.0.retain(|inode, writer| writer.get_close().is_some() || is_needed(*inode));
    }
}

impl WatchedWriter {
    fn get_close(&self) -> Option<&WriterClose> {
        match &self.state {
            WriterState::Closed(close) => Some(close),
            WriterState::Unknown | WriterState::Holding => None,
        }
    }
}
