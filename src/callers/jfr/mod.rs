//! Reads calls of `System.gc()` from JDK Flight Recorder's files.
//!
//! A recording is a sequence of self-contained chunks, each a header followed by events. The metadata event describes
//! the layout of all other events. Checkpoint events hold the constant pools in which a call's stack is stored. Only
//! `jdk.SystemGC` and `jdk.GarbageCollection` are decoded. All other events, including those with the environment and
//! the system properties, are skipped by their length.
//!
//! No length in a file is trusted: memory use has fixed limits, and each loop iteration consumes input.

mod catalog;
mod chunk;
mod constant_pools;
mod decoder;
mod header;
mod metadata;
mod recordings;
mod schema;

use std::io;
use std::sync::Arc;

pub use self::catalog::has_no_recording;
use self::chunk::{ChunkPosition, ChunkReader};
pub(super) use self::recordings::RecordingReader;
use super::stack::CallStack;
use crate::event::{Nanos, Time};

/// An error in decoding a recording.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// A system call failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The magic number, the version or the integer encoding is not one that JDK 17 and later write.
    #[error("not a JFR recording")]
    NotRecording,
    /// The metadata does not declare `jdk.SystemGC`.
    #[error("the metadata has no jdk.SystemGC event type")]
    MissingEventType,
    /// The file ends inside a chunk.
    #[error("the file ends inside a chunk")]
    Truncated,
    /// The content is inconsistent or exceeds a limit.
    #[error("corrupt recording: {0}")]
    Corrupt(&'static str),
}

/// The start and end of an event on JFR's clock, which is zero at about the JVM's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventSpan {
    /// The time since the Unix epoch at which JFR's clock is zero, according to the chunk's header.
    pub epoch: Nanos,
    /// The start, since `epoch`.
    pub start: Nanos,
    /// The end, since `epoch`. It is not before `start`.
    pub end: Nanos,
}

impl EventSpan {
    /// Returns the start as an uptime and a wall-clock timestamp.
    pub fn get_start_time(self) -> Time {
        Time::new(Some(self.start), Some(self.epoch.saturating_add(self.start)))
    }
}

/// The result of one read from a recording.
#[derive(Debug)]
pub(super) enum RecordingItem {
    /// A call of `System.gc()` returned.
    Call(EventSpan, Arc<CallStack>),
    /// The collection with this GC id ended.
    Collection(EventSpan, u32),
    /// All events that ended within this span have been returned.
    Flush(EventSpan),
    /// The read made progress, but has no event to return.
    NoEvent,
}

/// Calls `on_call` with each call in the bytes of `recording`, up to the first error.
pub fn parse_recording(
    recording: &[u8],
    on_call: &mut impl FnMut(EventSpan, &CallStack),
) -> Result<(), DecodeError> {
    let (headers, header_error) = header::read_all_headers(&recording, recording.len() as u64);
    let mut unlimited_budget = usize::MAX;
    for header in headers {
        let mut reader = ChunkReader::new(recording, header)?;
        let mut position = ChunkPosition::default();
        while position.has_unread_events(&header) {
            if let RecordingItem::Call(span, stack) =
                reader.read_next_item(&mut position, &mut unlimited_budget)?
            {
                on_call(span, &stack);
            }
        }
    }
    header_error.map_or(Ok(()), Err)
}
