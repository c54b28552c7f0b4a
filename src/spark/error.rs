//! The [`Error`] of reading an event log. No message quotes the log's content, which can hold secrets.

use std::io;
use std::path::PathBuf;

use crate::fs_util::FileError;

/// The reason why an event log could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file or directory could not be read.
    #[error("--spark-events: {0}")]
    File(#[from] FileError),
    /// A file is corrupt, or uses an unsupported codec. A file that is only truncated is no error.
    #[error("--spark-events: cannot decompress {path:?}: {source}")]
    Decompression {
        /// The file.
        path: PathBuf,
        /// What the decoder expected.
        source: io::Error,
    },
    /// A file has no Spark event, or a directory has no file.
    #[error(
        "--spark-events: {0:?} has no Spark events; pass the application's file or eventlog_v2_* directory from \
         spark.eventLog.dir, which Spark writes if spark.eventLog.enabled=true"
    )]
    NoEvents(PathBuf),
    /// A directory has the event logs of several applications or attempts.
    #[error(
        "--spark-events: {directory:?} has {entry_count} entries, expected one event log; pass one, such as {example:?}"
    )]
    SeveralApplications {
        /// The directory.
        directory: PathBuf,
        /// The number of its entries that are not hidden.
        entry_count: usize,
        /// The path of one entry.
        example: PathBuf,
    },
}
