//! Lists directories, and shares the listing of a large directory among its logs.
//!
//! Without the cache, each of a directory's logs would list it again, which takes quadratic time.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use parking_lot::Mutex;

use crate::clock::get_wall_time;
use crate::confinement::resolve_path;
use crate::event::Nanos;
use crate::fs_util::{FileStat, has_clock_ticked_since, read_metadata};

/// A directory with fewer entries is cheap enough to list for each log, and is not cached.
const MIN_CACHED_ENTRY_COUNT: usize = 32;
/// From this many entries on, [`Freshness::Recent`] accepts a listing of a directory that has changed since.
const MIN_THROTTLED_ENTRY_COUNT: usize = 1000;
/// Such a listing is accepted for this multiple of the time that it took, which bounds its share of a core.
const REUSE_TIME_FACTOR: u32 = 400;
const MAX_REUSE_TIME: Duration = Duration::from_secs(30);
/// Logs are polled in the order of their paths, so a few directories suffice.
const MAX_CACHED_DIRECTORY_COUNT: usize = 16;

/// How current a listing must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// It has every change up to the call.
    Exact,
    /// For a large directory, it can lack the latest changes.
    Recent,
}

/// The metadata that changes with a directory's entries or permissions.
#[derive(Clone, Copy, Debug, PartialEq)]
struct DirectoryStat {
    stat: FileStat,
    mode: u32,
}

/// Reads the metadata of `directory`. Returns `None` if the directory changed so recently that a further change could
/// leave its metadata the same.
fn read_directory_stat(directory: &Path) -> io::Result<Option<DirectoryStat>> {
    let metadata = read_metadata(directory)?;
    let stat = FileStat::from(&metadata);
    Ok(has_clock_ticked_since(stat.modified).then_some(DirectoryStat { stat, mode: metadata.mode() }))
}

/// The state of a directory when it was listed. The default matches no state.
#[derive(Clone, Copy, Debug, Default)]
pub struct DirectoryVersion {
    stat: Option<DirectoryStat>,
    reusable_until: Option<Instant>,
    /// The wall-clock time up to which the listing has every change.
    pub listing_time: Nanos,
}

impl DirectoryVersion {
    /// Reads the current version of `directory` without listing it. After an error, the version matches no state.
    pub(super) fn from_path(directory: &Path) -> DirectoryVersion {
        let listing_time = get_wall_time();
        DirectoryVersion {
            stat: read_directory_stat(directory).ok().flatten(),
            reusable_until: None,
            listing_time,
        }
    }

    /// Whether `directory` is certain to have the same entries as in this version.
    pub fn is_current(&self, directory: &Path) -> bool {
        self.stat.is_some() && read_directory_stat(directory).ok() == Some(self.stat)
    }

    /// Returns the time until which [`Freshness::Recent`] accepts this version of a large directory.
    pub fn get_reuse_deadline(&self) -> Option<Instant> {
        self.reusable_until
    }

    /// Whether [`Freshness::Recent`] accepts this version even if the directory has changed.
    pub fn is_reusable(&self) -> bool {
        self.reusable_until.is_some_and(|deadline| Instant::now() < deadline)
    }
}

/// The entries of one directory.
pub(super) struct DirectoryListing {
    sorted_names: Vec<OsString>,
    /// The entries that are not regular files, as far as the listing shows.
    special_names: HashSet<OsString>,
    pub version: DirectoryVersion,
}

impl DirectoryListing {
    /// Returns the names that begin with `prefix`, in order.
    pub fn get_names(&self, prefix: &[u8]) -> &[OsString] {
        let start = self.sorted_names.partition_point(|name| name.as_bytes() < prefix);
        let names = &self.sorted_names[start..];
        &names[..names.partition_point(|name| name.as_bytes().starts_with(prefix))]
    }

    /// Whether the entry `name` of this listing of `directory` is a directory or a symbolic link to one.
    pub fn is_directory(&self, name: &OsStr, directory: &Path) -> bool {
        self.special_names.contains(name) && directory.join(name).is_dir()
    }
}

/// The latest listings of large directories. No lock is held during a system call.
#[derive(Default)]
pub struct DirectoryCache {
    listings: Mutex<HashMap<PathBuf, Arc<DirectoryListing>>>,
}

impl DirectoryCache {
    /// Returns the entries of `directory`. Uses the cached listing if the directory is unchanged or `freshness` accepts
    /// it. Caches only listings with at least `MIN_CACHED_ENTRY_COUNT` entries.
    pub(super) fn list_directory(
        &self,
        directory: &Path,
        freshness: Freshness,
    ) -> io::Result<Arc<DirectoryListing>> {
        let stat = read_directory_stat(directory)?;
        if let Some(cached) = self.listings.lock().get(directory) {
            let is_current = stat.is_some() && stat == cached.version.stat;
            if is_current || freshness == Freshness::Recent && cached.version.is_reusable() {
                return Ok(Arc::clone(cached));
            }
        }
        let start = Instant::now();
        let listing_time = get_wall_time();
        let mut sorted_names = Vec::new();
        let mut special_names = HashSet::new();
        for entry in fs::read_dir(resolve_path(directory)?)? {
            let entry = entry?;
            if !entry.file_type().is_ok_and(|file_type| file_type.is_file()) {
                special_names.insert(entry.file_name());
            }
            sorted_names.push(entry.file_name());
        }
        sorted_names.sort_unstable();

        let entry_count = sorted_names.len();
        let reuse_time = (start.elapsed() * REUSE_TIME_FACTOR).min(MAX_REUSE_TIME);
        let reusable_until = (entry_count >= MIN_THROTTLED_ENTRY_COUNT).then(|| Instant::now() + reuse_time);
        let version = DirectoryVersion { stat, reusable_until, listing_time };
        let listing = Arc::new(DirectoryListing { sorted_names, special_names, version });

        let mut listings = self.listings.lock();
        listings.remove(directory);
        if entry_count >= MIN_CACHED_ENTRY_COUNT {
            if listings.len() >= MAX_CACHED_DIRECTORY_COUNT {
                evict_smallest_listing(&mut listings);
            }
            listings.insert(directory.to_owned(), Arc::clone(&listing));
        }
        Ok(listing)
    }
}

fn evict_smallest_listing(listings: &mut HashMap<PathBuf, Arc<DirectoryListing>>) {
    let smallest = listings.iter().min_by_key(|(_, listing)| listing.sorted_names.len());
    if let Some(directory) = smallest.map(|(directory, _)| directory.clone()) {
        listings.remove(&directory);
    }
}
