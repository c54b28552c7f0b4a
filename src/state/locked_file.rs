//! Gives each exporter that shares a state directory a file of its own, and the same file after a restart.
//!
//! An exporter is identified by its listen address, because that is what Prometheus identifies it by. It never
//! writes to the file of another address, so an exporter that is tried by hand cannot disturb a stopped service.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, BufReader};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::OFlags;

use super::reader::read_owner;
use super::schema::entry::OwnerRecord;
use crate::sorting::CompactSort;

/// The file of another address is reused once it has been unlocked and unchanged for this long.
const ABANDONED_FILE_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Returns options for a file that only its owner can read. Opening it follows no link and does not block.
pub fn create_private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
    options
}

/// A state file, and the lock that keeps other exporters from writing to it.
pub struct LockedStateFile {
    pub path: PathBuf,
    /// The file to continue from: `path` itself, or another exporter's file about the same logs.
    pub initial_path: Option<PathBuf>,
    /// `None` if the lock file does not exist and cannot be created.
    lock: Option<File>,
}

/// A state file that exists.
struct ExistingFile {
    path: PathBuf,
    /// `None` if the file does not say who wrote it.
    similarity: Option<Similarity>,
    modified: Option<SystemTime>,
}

/// What the exporter that wrote a file has in common with this one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Similarity {
    has_same_address: bool,
    shared_pattern_count: usize,
}

impl LockedStateFile {
    /// Locks the file of `owner` in `directory`, or else an abandoned file or an unused name. Creates `directory` if it
    /// does not exist. A file with an unknown owner counts as that of `owner`. Without its own file, the state
    /// continues from the most similar file that shares a log pattern.
    pub fn acquire_lock(directory: &Path, owner: &OwnerRecord) -> io::Result<LockedStateFile> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let paths = (1..).map(|number: u32| match number {
            1 => directory.join("state.json"),
            _ => directory.join(format!("state-{number}.json")),
        });
        let used_paths =
            paths.clone().take_while(|path| path.exists() || path.with_extension("lock").exists());
        let mut files: Vec<ExistingFile> =
            used_paths.filter_map(|path| ExistingFile::from_path(path, owner)).collect();
        files.sort_compactly_by_key(|file| Reverse((file.similarity, file.modified)));

        // Taking a corrupt file for this exporter's leads to a reset, which is safe. A first start is not.
        let is_own =
            |file: &&ExistingFile| file.similarity.is_none_or(|similarity| similarity.has_same_address);
        for file in files.iter().filter(is_own) {
            if let Some(locked) = LockedStateFile::try_lock(&file.path, Some(file.path.clone()))? {
                return Ok(locked);
            }
        }
        // The listen address may have been changed.
        let has_same_logs = |file: &&ExistingFile| {
            file.similarity.is_some_and(|similarity| similarity.shared_pattern_count > 0)
        };
        let initial_path = files.iter().find(has_same_logs).map(|file| file.path.clone());
        let abandoned_paths = files.iter().filter(|file| file.is_abandoned()).map(|file| file.path.clone());
        for path in abandoned_paths.chain(paths.filter(|path| !path.exists())) {
            if let Some(locked) = LockedStateFile::try_lock(&path, initial_path.clone())? {
                return Ok(locked);
            }
        }
        Err(io::ErrorKind::ResourceBusy.into())
    }

    /// Locks `path`, or returns `None` if another exporter holds its lock. If the lock file cannot be opened, the
    /// result has no lock, so that `initial_path` can still be read; without an `initial_path`, that is an error.
    fn try_lock(path: &Path, initial_path: Option<PathBuf>) -> io::Result<Option<LockedStateFile>> {
        let lock_path = path.with_extension("lock");
        // Locking needs no write permission.
        let lock = create_private_options().read(true).open(&lock_path);
        let lock = match lock.or_else(|_| create_private_options().write(true).create(true).open(&lock_path))
        {
            Ok(lock) => Some(lock),
            Err(_) if initial_path.is_some() => None,
            Err(error) => return Err(error),
        };
        match lock.as_ref().map_or(Ok(()), File::try_lock) {
            Ok(()) => Ok(Some(LockedStateFile { path: path.to_owned(), initial_path, lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Whether a lock is held, and a lock file still exists at its path.
    pub fn is_lock_valid(&self) -> bool {
        self.lock.is_some() && self.path.with_extension("lock").exists()
    }
}

impl Drop for LockedStateFile {
    /// Closing alone would leave the lock with any child process that is between its fork and its exec.
    fn drop(&mut self) {
        _ = self.lock.as_ref().map(File::unlock);
    }
}

impl ExistingFile {
    /// Compares the owner of the file at `path` with `owner`. Returns `None` if the file's metadata cannot be read.
    fn from_path(path: PathBuf, owner: &OwnerRecord) -> Option<ExistingFile> {
        let modified = fs::symlink_metadata(&path).ok()?.modified().ok();
        let file = create_private_options().read(true).open(&path).ok();
        let similarity = file.and_then(|file| read_owner(BufReader::new(file)).ok()).map(|other| {
            let patterns: HashSet<_> = other.patterns.iter().collect();
            Similarity {
                has_same_address: other.listen_address == owner.listen_address,
                shared_pattern_count: owner
                    .patterns
                    .iter()
                    .filter(|pattern| patterns.contains(pattern))
                    .count(),
            }
        });
        Some(ExistingFile { path, similarity, modified })
    }

    fn is_abandoned(&self) -> bool {
        self.modified.and_then(|modified| modified.elapsed().ok()).is_some_and(|age| age > ABANDONED_FILE_AGE)
    }
}
