//! The errors of reading recordings and profiles.
//!
//! Each message names the file and the fix. No message quotes a file's content, which can hold secrets.

use std::io;
use std::path::{Path, PathBuf};

use super::jfr::DecodeError;

/// A file whose calls could not be read, or only in part.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A system call failed, or the path is a FIFO or a device.
    #[error("cannot read {}: {source}; specify a file or directory that this user can read", path.display())]
    Unreadable {
        /// The file or directory.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// The file does not start with a supported JFR chunk header.
    #[error(
        "{} is not a JFR recording of JDK 17 or later; specify the JVM's JFR repository or an uncompressed \
         .jfr file",
        path.display()
    )]
    NotRecording {
        /// The file.
        path: PathBuf,
    },
    /// A part of a recording is truncated or cannot be decoded.
    #[error(
        "{} is corrupt ({reason}), so some calls may be missing; dump or copy the recording again",
        path.display()
    )]
    Corrupt {
        /// The file.
        path: PathBuf,
        /// The check that failed.
        reason: &'static str,
    },
    /// The recording's metadata does not declare `jdk.SystemGC`.
    #[error(
        "{} has no jdk.SystemGC event type, which requires JDK 17 or later; on older JDKs, specify \
         async-profiler's collapsed or traces output as the profile",
        path.display()
    )]
    MissingEventType {
        /// The file.
        path: PathBuf,
    },
    /// The profile exceeds the size limit.
    #[error(
        "{} has {actual_bytes} bytes, and the size limit of a profile is {max_bytes} bytes ({} MiB); run \
         async-profiler with only event=java.lang.System.gc, and with a shorter loop",
        path.display(),
        max_bytes >> 20
    )]
    ProfileTooLarge {
        /// The file.
        path: PathBuf,
        /// Its size.
        actual_bytes: u64,
        /// The size limit.
        max_bytes: u64,
    },
    /// The file is not a profile, or is a profile of another event.
    #[error(
        "{} is not a profile of System.gc() calls; run async-profiler with \
         event=java.lang.System.gc and collapsed or traces output",
        path.display()
    )]
    NotProfile {
        /// The file.
        path: PathBuf,
    },
}

impl Error {
    /// Converts the error of a system call on `path`. Returns `None` if `path` does not exist.
    pub(super) fn from_io(path: &Path, source: io::Error) -> Option<Error> {
        (source.kind() != io::ErrorKind::NotFound).then(|| Error::Unreadable { path: path.into(), source })
    }

    /// Converts an error in the recording at `path`. Returns `None` if `path` does not exist.
    pub(super) fn from_decode_error(path: &Path, error: DecodeError) -> Option<Error> {
        match error {
            DecodeError::Io(source) => Error::from_io(path, source),
            DecodeError::NotRecording => Some(Error::NotRecording { path: path.into() }),
            DecodeError::MissingEventType => Some(Error::MissingEventType { path: path.into() }),
            DecodeError::Truncated => {
                Some(Error::Corrupt { path: path.into(), reason: "it ends inside a chunk" })
            }
            DecodeError::Corrupt(reason) => Some(Error::Corrupt { path: path.into(), reason }),
        }
    }
}
