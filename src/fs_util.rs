//! File access that every reader of other programs' files shares: a non-blocking open, metadata, and errors.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::clock::{get_wall_time, to_epoch_nanos};
use crate::confinement::{get_display_path, resolve_path};
use crate::event::{MILLISECOND, Nanos, SECOND};

/// The kind of the error that [`open_regular_file`] returns for a directory, a FIFO or a device.
pub const NOT_REGULAR: io::ErrorKind = io::ErrorKind::InvalidInput;

/// Identifies a file within the system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Inode {
    /// The device of its file system.
    pub device: u64,
    /// The inode number, which a file system reuses as soon as the file is deleted.
    pub number: u64,
    /// The creation time, if the file system records it. It distinguishes files that reuse `number`.
    pub created: Option<Nanos>,
}

/// The metadata that shows whether a file has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileStat {
    /// The file's identity.
    pub inode: Inode,
    /// The length in bytes.
    pub length: u64,
    /// The modification time, since the Unix epoch.
    pub modified: Nanos,
}

impl From<&Metadata> for FileStat {
    fn from(metadata: &Metadata) -> FileStat {
        let created = metadata.created().ok().map(to_epoch_nanos);
        let inode = Inode { device: metadata.dev(), number: metadata.ino(), created };
        FileStat { inode, length: metadata.len(), modified: get_modification_time(metadata) }
    }
}

impl FileStat {
    /// Reads the metadata of the file at `path`, following symbolic links.
    pub fn from_path(path: &Path) -> io::Result<FileStat> {
        read_metadata(path).map(|metadata| FileStat::from(&metadata))
    }

    /// Whether the file was created after its modification time, as by `cp -p` or `rsync -a`.
    pub fn has_preserved_time(&self) -> bool {
        self.inode.created > Some(self.modified)
    }
}

/// Why a file or directory could not be read. Paths are quoted, because they can contain any characters.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// A system call failed.
    #[error("cannot read {path:?}: {source}{}", format_recommendation(source))]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// A FIFO, device or directory has the name of a log.
    #[error("{0:?} is not a regular file; name the file that the JVM writes")]
    NotRegular(PathBuf),
    /// A compressed archive is corrupt or truncated.
    #[error(
        "cannot decompress the rest of {path:?}: {source}; check it with `gzip -t`, `xz -t` or `zstd -t`"
    )]
    Decompression {
        /// The archive.
        path: PathBuf,
        /// The decoder's error.
        source: io::Error,
    },
    /// A compressed archive decompresses to more than the limit.
    #[error(
        "{path:?} holds more than {limit} bytes, and the rest is not read; raise \
         limits.decompressed_bytes with --limits.decompressed-bytes"
    )]
    TooLarge {
        /// The archive.
        path: PathBuf,
        /// The value of `limits.decompressed_bytes`.
        limit: u64,
    },
}

impl FileError {
    /// Wraps the error of a system call on `path`.
    pub fn from_io(path: &Path, source: io::Error) -> FileError {
        FileError::Io { path: get_display_path(path), source }
    }

    /// Wraps the error of a read from `path` through a decoder, which is the decoder's own unless the system gave it.
    pub fn from_stream(path: &Path, source: io::Error) -> FileError {
        match source.raw_os_error() {
            Some(_) => FileError::from_io(path, source),
            None => FileError::Decompression { path: path.to_owned(), source },
        }
    }

    /// Returns the path that the error names.
    pub fn get_path_mut(&mut self) -> &mut PathBuf {
        match self {
            FileError::Io { path, .. }
            | FileError::NotRegular(path)
            | FileError::Decompression { path, .. }
            | FileError::TooLarge { path, .. } => path,
        }
    }

    /// Whether the process ran out of descriptors or memory, so that the file itself is readable.
    pub fn is_resource_exhaustion(&self) -> bool {
        let FileError::Io { source, .. } = self else { return false };
        matches!(Errno::from_io_error(source), Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM))
    }
}

/// Returns the advice to append to a message about denied permission or `EMFILE`. It is empty for any other `error`.
fn format_recommendation(error: &io::Error) -> String {
    if error.kind() == io::ErrorKind::PermissionDenied {
        let user_id = rustix::process::geteuid().as_raw();
        format!("; let user {user_id} read it and search the directories above it")
    } else if Errno::from_io_error(error) == Some(Errno::MFILE) {
        "; raise `ulimit -n`, or for the daemon `ulimit -Hn`, or lower the daemon's limits.open_files"
            .to_owned()
    } else {
        String::new()
    }
}

/// Whether `error` means that nothing exists at a path.
pub fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Reads the metadata of the file at `path`, following symbolic links. `path` can be confined.
pub fn read_metadata(path: &Path) -> io::Result<Metadata> {
    fs::metadata(resolve_path(path)?)
}

/// Whether there is a regular file at `path`, which can be confined.
pub fn is_regular_file(path: &Path) -> bool {
    read_metadata(path).is_ok_and(|metadata| metadata.is_file())
}

/// Opens `path` only if it is a regular file: opening a FIFO blocks, and opening a device can have side effects.
pub fn open_regular_file(path: &Path) -> io::Result<(File, Metadata)> {
    let resolved_path = resolve_path(path)?;
    let path = resolved_path.as_ref();
    require_regular_file(path.metadata()?)?;
    // The path can be replaced between that check and the open, so the open file is checked again.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = require_regular_file(file.metadata()?)?;
    Ok((file, metadata))
}

/// Reads the regular file at `path`. Fails if it exceeds `max_bytes`.
pub fn read_regular_file(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let (file, _) = open_regular_file(path)?;
    let mut bytes = Vec::new();
    file.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!("the file exceeds the limit of {max_bytes} bytes")));
    }
    Ok(bytes)
}

fn require_regular_file(metadata: Metadata) -> io::Result<Metadata> {
    if metadata.is_file() { Ok(metadata) } else { Err(io::Error::new(NOT_REGULAR, "not a regular file")) }
}

/// Makes one `pread` call, which for a regular file is short only at the end of the file.
pub fn read_at_offset(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    loop {
        match file.read_at(buffer, offset) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Reads a file without using the descriptor's own offset.
pub struct PositionalReader {
    file: Arc<File>,
    offset: u64,
}

impl PositionalReader {
    /// Creates a reader at the start of `file`.
    pub fn new(file: Arc<File>) -> PositionalReader {
        PositionalReader { file, offset: 0 }
    }
}

impl Read for PositionalReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = read_at_offset(&self.file, buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

/// Returns the directory that contains `path`, which is `.` for a bare file name.
pub fn get_parent_directory(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Returns the modification time since the Unix epoch, or 0 if the system has none.
pub fn get_modification_time(metadata: &Metadata) -> Nanos {
    metadata.modified().map_or(0, to_epoch_nanos)
}

/// Whether the wall clock differs from `modified` by more than the file system's assumed resolution, so that any
/// further write changes that time. The resolution is 2 s if `modified` is a whole second, and otherwise 20 ms.
pub fn has_clock_ticked_since(modified: Nanos) -> bool {
    let resolution = if modified.is_multiple_of(SECOND) { 2 * SECOND } else { 20 * MILLISECOND };
    get_wall_time().abs_diff(modified) > resolution
}
