//! The [`Error`] of `report`. `check` prints the same errors for the inputs that it cannot read.

use std::io;
use std::path::PathBuf;

use crate::callers::KEEP_RECORDING_ADVICE;
use crate::compression::WINDOW_TOO_LARGE;
use crate::config;
use crate::engine::target::ReadError;
use crate::fs_util::FileError;
use crate::import;

/// The reason why a report could not be written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A LOG, `--jfr` or `--profile` argument is invalid.
    #[error(transparent)]
    Usage(#[from] config::Error),
    /// Two arguments cannot be used together. The field is the message.
    #[error("{0}")]
    ConflictingArguments(String),
    /// A LOG matches no file.
    #[error("no file matches {0:?}; pass the path that the JVM's logging option names, or its directory")]
    NoMatch(PathBuf),
    /// The path or pattern of `--jfr` or `--profile` matches no file.
    #[error("no file matches {pattern:?}; pass the path of the JVM's recording to {flag}")]
    NoCallersMatch {
        /// The flag that has the pattern.
        flag: &'static str,
        /// Its value.
        pattern: PathBuf,
    },
    /// The path of `--jfr` exists, and holds no recording.
    #[error(
        "{0:?} has no JFR recording in it; pass a .jfr file or a repository, and {KEEP_RECORDING_ADVICE}"
    )]
    NoRecording(PathBuf),
    /// A log or a source of callers could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The event log of `--spark-events` could not be read.
    #[error(transparent)]
    SparkEvents(#[from] crate::spark::Error),
    /// A bundle or an export is damaged or exceeds a limit.
    #[error("cannot read all of {name:?}: {source}")]
    Import {
        /// The name of the file.
        name: String,
        /// The cause.
        source: import::Error,
    },
    /// `check` has found a file that only `report` reads correctly.
    #[error("{name:?} is {description}, which the daemon does not read; `gc-exporter report` reads it")]
    NeedsImport {
        /// The `jvm` label of the input.
        name: String,
        /// What the file is, such as "a tar archive".
        description: &'static str,
    },
    /// An input has no line of a GC log. The fields are its name, and a diagnosis of what it is instead.
    #[error("{0:?} has no GC log in it: {1}")]
    NoGcLog(String, &'static str),
    /// `--since` or `--until` is a date and the log has none, or an uptime and the log has none.
    #[error(
        "cannot select the events {window}: {input_name:?} has no timestamps of that type; use the type of \
         timestamp that its report shows without --since and --until, or {recommendation}"
    )]
    MissingWindowClock {
        /// The `jvm` label of the input.
        input_name: String,
        /// The formatted bounds.
        window: String,
        /// The instruction that makes the JVM log both clocks.
        recommendation: &'static str,
    },
    /// The format is OpenMetrics, and the log has no wall-clock timestamps for the samples.
    #[error(
        "{input_name:?} has no wall-clock timestamps, which --format openmetrics requires; use --format \
         prometheus for its totals, and for future logs {recommendation}"
    )]
    MissingWallClock {
        /// The `jvm` label of the input.
        input_name: String,
        /// The instruction that makes the JVM log both clocks.
        recommendation: &'static str,
    },
    /// The temporary file that buffers long output could not be created or written.
    #[error(
        "cannot write a temporary file in {:?}: {}; set TMPDIR to a writable directory with free space",
        std::env::temp_dir(),
        .0
    )]
    Spool(io::Error),
    /// The output could not be written.
    #[error("cannot write the report: {0}")]
    Write(#[from] io::Error),
}

impl Error {
    /// Whether the other files can still be reported.
    pub(super) fn affects_one_file(&self) -> bool {
        match self {
            Error::NoGcLog(..) | Error::Read(ReadError::Log(_)) => !self.is_limit_exceeded(),
            Error::Import { source, .. } => matches!(source, import::Error::Read(_)),
            _ => false,
        }
    }

    /// Whether an input was refused because it exceeds a limit.
    pub fn is_limit_exceeded(&self) -> bool {
        match self {
            Error::Read(ReadError::Log(FileError::TooLarge { .. })) => true,
            Error::Read(ReadError::Log(FileError::Decompression { source, .. })) => {
                source.kind() == WINDOW_TOO_LARGE
            }
            Error::Import { source, .. } => {
                matches!(source, import::Error::Limit(_) | import::Error::Window(_))
            }
            _ => false,
        }
    }
}
