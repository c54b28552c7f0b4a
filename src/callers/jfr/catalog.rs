//! Discovers the JFR chunks under a target's paths, and detects new flushes.
//!
//! A path is a recording, a repository, or one JVM's directory in a repository. A repository has one chunk in each file
//! `<root>/<date>_<pid>/<date>.jfr`. [`ChunkCatalog`] opens a file only if `stat` shows a change, and keeps only the
//! file of the active chunk open.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::DecodeError;
use super::header::{ChunkHeader, read_all_headers, read_header};
use crate::callers::Error;
use crate::callers::change_detector::{ChangeDetector, is_same_inode};
use crate::fs_util;
use crate::sorting::CompactSort;

/// The number of directory levels that are listed: a repository's root, and the JVMs' directories in it.
const MAX_DIRECTORY_DEPTH: u8 = 2;

/// The cached listing of one directory.
#[derive(Debug, Default)]
struct CatalogDirectory {
    change_detector: ChangeDetector,
    entries: Vec<PathBuf>,
}

/// The cached chunk headers of one file.
#[derive(Debug, Default)]
struct CatalogFile {
    change_detector: ChangeDetector,
    /// The chunks that can have unread events, newest first.
    chunks: Vec<ChunkHeader>,
    /// Whether the last chunk is finished. Such a file changes only if it is overwritten.
    is_finished: bool,
}

/// The newest unfinished chunk, which a JVM is presumably writing.
///
/// An exiting JVM flushes this chunk and deletes it immediately, so its last calls can be read only through a
/// descriptor that was opened earlier.
#[derive(Debug)]
struct ActiveChunk {
    path: PathBuf,
    header: ChunkHeader,
    file: Arc<File>,
}

/// The state of one call of [`ChunkCatalog::discover_chunks`].
struct CatalogScan<'a> {
    /// The files and directories that exist.
    visited_paths: BTreeSet<PathBuf>,
    errors: &'a mut Vec<Error>,
}

/// The chunks that existed at the last discovery.
#[derive(Debug, Default)]
pub struct ChunkCatalog {
    directories: BTreeMap<PathBuf, CatalogDirectory>,
    files: BTreeMap<PathBuf, CatalogFile>,
    active_chunk: Option<ActiveChunk>,
    /// The paths for which an error has been reported.
    reported_paths: BTreeSet<PathBuf>,
    /// Whether a discovery has completed.
    has_scanned: bool,
}

impl ChunkCatalog {
    /// Updates the catalog with the new, changed and deleted files under `paths`.
    ///
    /// Also updates the active chunk, and appends each path's first error to `errors`.
    pub fn discover_chunks(&mut self, paths: &[PathBuf], errors: &mut Vec<Error>) {
        let mut scan = CatalogScan { visited_paths: BTreeSet::new(), errors };
        for path in paths {
            self.visit_path(path, MAX_DIRECTORY_DEPTH, &mut scan);
        }
        self.retain_deleted_active_chunk(&mut scan.visited_paths);
        self.directories.retain(|path, _| scan.visited_paths.contains(path));
        self.files.retain(|path, _| scan.visited_paths.contains(path));
        self.reported_paths.retain(|path| scan.visited_paths.contains(path));
        self.has_scanned = true;
    }

    /// Returns the oldest chunk that satisfies `is_unread`, and the path of its file.
    ///
    /// The older chunks of each file are removed from the catalog until that file changes.
    pub fn find_oldest_chunk(
        &mut self,
        is_unread: impl Fn(&ChunkHeader) -> bool,
    ) -> Option<(PathBuf, ChunkHeader)> {
        let candidates = self.files.iter_mut().filter_map(|(path, file)| {
            while file.chunks.pop_if(|header| !is_unread(header)).is_some() {}
            Some((path, *file.chunks.last()?))
        });
        candidates.min_by_key(|(_, header)| header.id).map(|(path, header)| (path.clone(), header))
    }

    /// Opens the file at `path` to read the chunk `header`. Fails with `NotFound` if the file has been replaced.
    pub fn open_chunk_file(&self, path: &Path, header: &ChunkHeader) -> Result<Arc<File>, DecodeError> {
        if let Some(active) = &self.active_chunk
            && active.path == path
            && active.header == *header
        {
            return Ok(Arc::clone(&active.file));
        }
        let file = open_shared_file(path)?;
        match read_header(&file, header.file_offset)? {
            Some(current) if current.id != header.id => Err(io::Error::from(io::ErrorKind::NotFound).into()),
            _ => Ok(file),
        }
    }

    /// Returns whether `header` belongs to the chunk that the JVM is writing.
    pub fn is_active_chunk(&self, header: &ChunkHeader) -> bool {
        self.active_chunk.as_ref().is_some_and(|active| active.header.id == header.id)
    }

    /// Removes the chunk `header`, in which `error` occurred, until the file at `path` changes.
    ///
    /// After an I/O error, the next discovery reads the file again even if it has not changed.
    pub fn skip_failed_chunk(&mut self, path: &Path, header: &ChunkHeader, error: &DecodeError) {
        let Some(file) = self.files.get_mut(path) else { return };
        file.chunks.retain(|other| other.file_offset != header.file_offset);
        // An I/O error can end without a change that `stat` shows, so the next discovery retries the file.
        if matches!(error, DecodeError::Io(_)) {
            file.change_detector = ChangeDetector::default();
            file.is_finished = false;
        }
    }

    /// Appends `error` to `errors`, unless it is `NotFound` or an error has already been reported for `path`.
    pub fn report_error_once(&mut self, path: &Path, error: DecodeError, errors: &mut Vec<Error>) {
        if let Some(error) = Error::from_decode_error(path, error)
            && self.reported_paths.insert(path.into())
        {
            errors.push(error);
        }
    }

    /// Updates the file or directory at `path`. At most `remaining_depth` levels of directories are listed.
    ///
    /// Adds `path` to the visited paths of `scan`, and reports its first error there. Skips a missing or visited path.
    fn visit_path(&mut self, path: &Path, remaining_depth: u8, scan: &mut CatalogScan<'_>) {
        let metadata = path.metadata();
        let is_missing = metadata.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        if is_missing || !scan.visited_paths.insert(path.into()) {
            return;
        }
        let result = match metadata {
            Err(error) => Err(error.into()),
            Ok(metadata) if !metadata.is_dir() => self.visit_file(path, &metadata),
            Ok(_) if remaining_depth == 0 => Ok(()),
            Ok(metadata) => self.visit_directory(path, &metadata, remaining_depth - 1, scan),
        };
        if let Err(error) = result {
            self.report_error_once(path, error, scan.errors);
        }
    }

    /// Lists the directory at `path` if it has changed, and visits its entries with `remaining_depth`.
    ///
    /// In an unchanged directory, a repository's finished chunks are only marked as visited.
    fn visit_directory(
        &mut self,
        path: &Path,
        metadata: &Metadata,
        remaining_depth: u8,
        scan: &mut CatalogScan<'_>,
    ) -> Result<(), DecodeError> {
        let mut directory = self.directories.remove(path).unwrap_or_default();
        let is_changed = directory.change_detector.detect_change(metadata);
        if is_changed {
            directory.entries = list_directory(path, remaining_depth)?;
        }
        for entry in &directory.entries {
            // A repository has many finished chunks, which never change and need no `stat`. A dump can be overwritten.
            let is_finished = self.files.get(entry).is_some_and(|file| file.is_finished);
            if is_finished && !is_changed && is_repository_chunk_name(entry) {
                scan.visited_paths.insert(entry.clone());
            } else {
                self.visit_path(entry, remaining_depth, scan);
            }
        }
        self.directories.insert(path.into(), directory);
        Ok(())
    }

    /// Reads the chunk headers of the file at `path` if it has changed, and updates the active chunk.
    ///
    /// If a header is invalid, keeps the chunks before it and returns the error. After the first discovery, `Truncated`
    /// is ignored for a file that was modified just now.
    fn visit_file(&mut self, path: &Path, metadata: &Metadata) -> Result<(), DecodeError> {
        let entry = self.files.entry(path.into()).or_default();
        if !entry.change_detector.detect_change(metadata) {
            return Ok(());
        }
        let file = match &self.active_chunk {
            Some(active) if is_same_inode(&active.file, metadata) => Arc::clone(&active.file),
            // After an error, the next discovery retries the file.
            _ => open_shared_file(path).inspect_err(|_| entry.change_detector = ChangeDetector::default())?,
        };
        let (headers, error) = read_all_headers(&file, metadata.len());
        if let Some(&header) = headers.last() {
            entry.is_finished = header.is_finished && error.is_none();
            if self.active_chunk.as_ref().is_none_or(|active| active.header.id <= header.id) {
                self.active_chunk =
                    (!header.is_finished).then(|| ActiveChunk { path: path.into(), header, file });
            }
        }
        entry.chunks = headers;
        entry.chunks.sort_compactly_by_key(|header| Reverse(header.id));
        match error {
            // A file that was modified just now is still being written, as during a dump. The first discovery
            // reports it anyway, because it may be the only one.
            Some(DecodeError::Truncated) if self.has_scanned && !entry.change_detector.is_stable() => Ok(()),
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// If the active chunk's file has been deleted, keeps it in `visited_paths` until it has been read to its end.
    ///
    /// Reads its header through the open descriptor to find a last flush. Clears `active_chunk` once nothing is unread.
    fn retain_deleted_active_chunk(&mut self, visited_paths: &mut BTreeSet<PathBuf>) {
        let Some(active) = self.active_chunk.as_mut().filter(|active| !visited_paths.contains(&active.path))
        else {
            return;
        };
        let entry = self.files.entry(active.path.clone()).or_default();
        if let Ok(Some(header)) = read_header(&active.file, active.header.file_offset)
            && header != active.header
        {
            active.header = header;
            entry.chunks = vec![header];
        }
        if entry.chunks.is_empty() {
            self.active_chunk = None;
        } else {
            visited_paths.insert(active.path.clone());
        }
    }
}

/// Opens the regular file at `path`, in an `Arc` so that the catalog and a chunk's reader can share the descriptor.
fn open_shared_file(path: &Path) -> io::Result<Arc<File>> {
    let (file, _) = fs_util::open_regular_file(path)?;
    Ok(Arc::new(file))
}

/// Returns the `.jfr` files in `directory`, and also its subdirectories if `remaining_depth` is above zero.
fn list_directory(directory: &Path, remaining_depth: u8) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in directory.read_dir()? {
        let entry = entry?;
        let path = entry.path();
        let is_recording = path.extension().is_some_and(|extension| extension == "jfr");
        if is_recording
            || (remaining_depth > 0 && entry.file_type().is_ok_and(|file_type| file_type.is_dir()))
        {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Returns whether `path` is named like a chunk in a repository: `2027_01_02_17_14_12.jfr`, or
/// `2027_01_02_17_14_12_01.jfr` for another chunk in the same second.
fn is_repository_chunk_name(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
    stem.len() >= "yyyy_mm_dd_hh_mm_ss".len()
        && stem.iter().all(|byte| byte.is_ascii_digit() || *byte == b'_')
}

/// Returns whether `paths` hold no recording: only directories without one, or empty files. A file that cannot be read
/// or is invalid may be a recording, and has its own error when it is read.
pub fn has_no_recording(paths: &[PathBuf]) -> bool {
    let mut catalog = ChunkCatalog::default();
    let mut errors = Vec::new();
    catalog.discover_chunks(paths, &mut errors);
    errors.is_empty() && catalog.find_oldest_chunk(|_| true).is_none()
}
