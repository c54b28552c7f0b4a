//! The arguments and the result of one poll of a target.

use std::path::Path;
use std::sync::Arc;

use crate::callers::{self, CallerInputPaths};
use crate::config::MetricsConfig;
use crate::event::{Event, Nanos};
use crate::fs_util::FileError;
use crate::parser;
use crate::tail::{CHUNK_BYTES, LogSyntax, TailContext, TailResources, TailSettings, TargetId};

/// The descriptors that logs leave for connections, recordings, the state file and files that are being placed.
const RESERVED_DESCRIPTORS: usize = 256;

/// The buffer and the settings that one thread uses for every target that it polls.
pub struct PollContext {
    pub(super) tail: TailContext,
    pub(super) buffer: Vec<u8>,
    pub(super) metrics_config: MetricsConfig,
}

impl PollContext {
    /// Creates a context for logs that are still being written.
    pub fn for_live_logs(metrics_config: &MetricsConfig, resources: Arc<TailResources>) -> PollContext {
        let descriptor_limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        let descriptor_limit =
            descriptor_limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));
        let reserved_count =
            RESERVED_DESCRIPTORS.max(2 * metrics_config.limits.http_connections.unwrap_or(0));
        let available_count = descriptor_limit - reserved_count.min(descriptor_limit / 2);
        let settings = TailSettings {
            max_open_files: metrics_config.limits.open_files.unwrap_or(available_count),
            max_decompressed_bytes: metrics_config.limits.decompressed_bytes,
            is_live: true,
        };
        PollContext::new(metrics_config, settings, resources)
    }

    /// Creates a context for finished logs, each of which is closed at its end.
    pub fn for_finished_logs(metrics_config: &MetricsConfig) -> PollContext {
        let settings = TailSettings {
            max_open_files: 0,
            max_decompressed_bytes: metrics_config.limits.decompressed_bytes,
            is_live: false,
        };
        PollContext::new(metrics_config, settings, Arc::default())
    }

    fn new(
        metrics_config: &MetricsConfig,
        settings: TailSettings,
        resources: Arc<TailResources>,
    ) -> PollContext {
        let syntax = LogSyntax {
            parse_file_head: parser::parse_file_head,
            parse_line_position: parser::parse_line_position,
            find_new_lines: parser::find_new_lines,
        };
        PollContext {
            tail: TailContext { syntax, settings, resources },
            buffer: vec![0; CHUNK_BYTES],
            metrics_config: metrics_config.clone(),
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.tail.settings.is_live
    }
}

/// Receives the events that are counted. It takes them by reference, because copying an event stalls the CPU.
pub type Observer<'o> = dyn FnMut(&Event<'_>) + 'o;

/// The arguments of one poll.
pub struct PollOptions<'a, 'o> {
    /// The target's recordings and profiles. `None` if its source has no pattern for them.
    pub caller_inputs: Option<CallerInputPaths<'a>>,
    /// The approximate maximum number of bytes to read.
    pub byte_budget: usize,
    /// The wall-clock time.
    pub now: Nanos,
    /// The time up to which every new log of the target has been added to its tailer.
    pub discovery_time: Nanos,
    /// Receives the events.
    pub observer: Option<&'a mut Observer<'o>>,
}

/// A file that could not be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// A log.
    #[error(transparent)]
    Log(#[from] FileError),
    /// A recording or profile.
    #[error(transparent)]
    Callers(#[from] callers::Error),
}

/// The result of one poll.
#[derive(Debug, Default)]
pub struct PollOutcome {
    /// The number of bytes that were read from logs.
    pub byte_count: usize,
    /// Whether the poll ran out of budget, and has to be continued.
    pub has_backlog: bool,
    /// Whether reading moved to another file.
    pub has_rotated: bool,
    /// The files that could not be read.
    pub errors: Vec<ReadError>,
    /// The files that were moved here from other targets, which must be told their new paths.
    pub moved_files: Vec<(TargetId, Arc<Path>)>,
    /// The logs that were polled. It is empty until a poll is complete.
    pub polled_logs: Vec<Arc<Path>>,
    /// How many files were closed to stay within the limit on open files.
    pub closed_file_count: u64,
}
