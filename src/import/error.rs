//! The limits of an import, and its [`Error`].

use std::io;

use crate::compression::WINDOW_TOO_LARGE;

/// The limits that the user can raise. Those of a bundle include the bundles inside it.
#[derive(Clone, Copy, Debug)]
pub struct ImportLimits {
    /// The total size of a bundle's entries.
    pub bundle_bytes: u64,
    /// The number of a bundle's entries.
    pub bundle_entries: u64,
    /// The number of bundles that can enclose a file.
    pub bundle_depth: u64,
    /// The decompressed size of one file.
    pub decompressed_bytes: u64,
}

impl ImportLimits {
    /// The default of `bundle_bytes`.
    pub const DEFAULT_BUNDLE_BYTES: u64 = 4 << 30;
    /// The default of `bundle_entries`.
    pub const DEFAULT_BUNDLE_ENTRIES: u64 = 10_000;
    /// The default of `bundle_depth`.
    pub const DEFAULT_BUNDLE_DEPTH: u64 = 4;
}

/// A limit that an input exceeds, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// [`ImportLimits::bundle_bytes`].
    #[error("its entries exceed the size limit of {0} bytes; raise --limits.bundle-bytes")]
    BundleBytes(u64),
    /// [`ImportLimits::bundle_entries`].
    #[error("it exceeds the limit of {0} entries; raise --limits.bundle-entries")]
    BundleEntries(u64),
    /// [`ImportLimits::bundle_depth`].
    #[error("it exceeds the nesting limit of {0} bundles; raise --limits.bundle-depth")]
    BundleDepth(u64),
    /// [`ImportLimits::decompressed_bytes`].
    #[error("it exceeds the limit of {0} decompressed bytes; raise --limits.decompressed-bytes")]
    DecompressedBytes(u64),
    /// The size of one tar header.
    #[error("a header exceeds the size limit of {0} bytes; extract the bundle, and pass its directory")]
    HeaderBytes(u64),
    /// The size of one row of an export.
    #[error("a row exceeds the size limit of {0} bytes; export each line of the log as a row")]
    RowBytes(u64),
    /// The number of origins in an export.
    #[error("it exceeds the limit of {0} pods, hosts or containers; export fewer of them")]
    OriginCount(usize),
    /// The size of an export that has to be sorted.
    #[error(
        "its rows are in no order, and exceed the limit of {0} bytes for sorting; export them sorted by time"
    )]
    UnsortedBytes(usize),
}

/// Why an import failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input exceeds a limit.
    #[error(transparent)]
    Limit(#[from] Limit),
    /// The decoder would need too much memory.
    #[error("{0}; decompress it first")]
    Window(io::Error),
    /// The input is damaged or cannot be read.
    #[error(transparent)]
    Read(io::Error),
    /// A temporary file could not be written.
    #[error(
        "cannot write a temporary file in {:?}: {}; set TMPDIR to a writable directory with free space",
        std::env::temp_dir(),
        .0
    )]
    TemporaryFile(io::Error),
}

/// Classifies the error of a read. A reader reports a [`Limit`] inside an [`io::Error`].
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        match error.downcast::<Limit>() {
            Ok(limit) => Error::Limit(limit),
            Err(error) if error.kind() == WINDOW_TOO_LARGE => Error::Window(error),
            Err(error) => Error::Read(error),
        }
    }
}

impl Error {
    /// Returns the cause of [`Error::Read`], after which the bytes that were read are still of use. Fails with any
    /// other.
    pub(super) fn into_read_error(self) -> Result<io::Error, Error> {
        match self {
            Error::Read(error) => Ok(error),
            error => Err(error),
        }
    }

    /// Creates the error for malformed input.
    pub(super) fn from_message(message: String) -> Error {
        Error::Read(io::Error::new(io::ErrorKind::InvalidData, message))
    }
}
