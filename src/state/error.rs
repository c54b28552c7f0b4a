//! The errors of loading and saving state.

use std::io;
use std::path::PathBuf;

use super::schema::entry::{FORMAT_NAME, FORMAT_VERSION};

/// Why state cannot be loaded or saved.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No directory is configured, and the user has no home directory.
    #[error("there is no state directory; set --state-dir")]
    NoDirectory,
    /// The directory cannot be written to.
    #[error(
        "cannot write state in {directory:?}: {source}; give --state-dir a writable directory with free space"
    )]
    Write {
        /// The state directory.
        directory: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// The state file cannot be used.
    #[error("cannot use the state in {path:?}: {source}; it will be replaced")]
    Read {
        /// The state file.
        path: PathBuf,
        /// What is wrong with it.
        source: FormatError,
    },
}

/// What is wrong with a state file.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// It cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It was truncated after a failed save.
    #[error("the file is empty (truncated after a failed save)")]
    Empty,
    /// A line does not match the schema. The parser's message is left out, because it can quote the line.
    #[error("line {line_number} is not a valid record")]
    InvalidLine {
        /// The line's number, from 1.
        line_number: u64,
    },
    /// It is some other program's file.
    #[error("its `format` is not {FORMAT_NAME:?}")]
    OtherFormat,
    /// A later release wrote it.
    #[error("it has format version {0}, and this release reads versions 1 to {FORMAT_VERSION}")]
    UnknownVersion(u32),
    /// It is shorter than its first line says.
    #[error("it has {actual} bytes of records, expected {expected}")]
    Truncated {
        /// The number of bytes that were found.
        actual: u64,
        /// The committed length.
        expected: u64,
    },
    /// Its content has changed.
    #[error("CRC-32 is {actual:08x}, expected {expected:08x}")]
    Checksum {
        /// The checksum of the content.
        actual: u32,
        /// The checksum that was saved.
        expected: u32,
    },
}
