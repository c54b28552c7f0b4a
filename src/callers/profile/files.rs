//! Reads each version of each profile file once.
//!
//! With `loop=`, async-profiler writes the counts of one period at the end of that period: to a new file if the name
//! has `%t`, and otherwise over the old file. [`ProfileReader`] identifies a version by its modification time, path
//! and length. It keeps a checkpoint for each of the newest versions, and one high-water mark for all older ones.
//!
//! Renaming a file keeps its modification time, length and content. A new path with those values therefore takes over
//! the checkpoint of a version that is no longer at its own path. Equal files that exist together are separate periods.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::text::{ProfileEnd, parse_profile};
use crate::callers::stack::CallStack;
use crate::callers::{CallerPollResult, Error};
use crate::event::{MILLISECOND, Nanos};
use crate::fs_util;
use crate::sorting::CompactSort;
use crate::state::schema::callers::{ProfileCheckpointRecord, ProfileVersionRecord, ProfilesRecord};

/// A profile of `System.gc()` has one record for each distinct stack, so a larger file is of another event.
const MAX_PROFILE_BYTES: u64 = 4 << 20;
/// The number of versions that have their own checkpoint.
const MAX_CHECKPOINTS: usize = 32;
/// The number of paths that each poll checks even if they are in `old_paths`. `%n{MAX}` reuses file names.
const RECHECKED_PATHS_PER_POLL: usize = 16;
/// Modifications that are closer together belong to one period, because the shortest `loop=` is one second.
const MAX_WRITE_DURATION: Nanos = 500 * MILLISECOND;

/// Receives a stack, its number of calls, and the modification time of its file.
type StackCallback<'a> = dyn FnMut(&CallStack, u64, Nanos) + 'a;

/// The identity of one version of a file. Versions are ordered by modification time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct ProfileVersion {
    modification_time: Nanos,
    /// The CRC32 of the path.
    path_checksum: u32,
    length: u64,
}

impl ProfileVersion {
    /// Returns the current version of the file at `path`.
    fn from_path(path: &Path) -> io::Result<ProfileVersion> {
        let metadata = path.metadata()?;
        Ok(ProfileVersion {
            modification_time: fs_util::get_modification_time(&metadata),
            path_checksum: crc32fast::hash(path.as_os_str().as_bytes()),
            length: metadata.len(),
        })
    }

    fn to_record(self) -> ProfileVersionRecord {
        let ProfileVersion { modification_time, path_checksum, length } = self;
        ProfileVersionRecord { modification_time, path_checksum, length }
    }

    fn from_record(record: ProfileVersionRecord) -> ProfileVersion {
        let ProfileVersionRecord { modification_time, path_checksum, length } = record;
        ProfileVersion { modification_time, path_checksum, length }
    }
}

/// The read position in one version of a file.
#[derive(Clone, Copy, Debug)]
struct ProfileCheckpoint {
    version: ProfileVersion,
    /// The number of bytes that have been counted.
    offset: usize,
    /// The CRC32 of the first `offset` bytes.
    checksum: u32,
}

impl ProfileCheckpoint {
    /// Returns whether `version`, whose content is `text`, continues the write that this checkpoint is in. Otherwise
    /// it is a new period, even if it starts with the same bytes.
    fn is_continued_by(&self, version: ProfileVersion, text: &[u8]) -> bool {
        let was_incomplete = (self.offset as u64) < self.version.length;
        let is_same_write =
            version.modification_time.abs_diff(self.version.modification_time) < MAX_WRITE_DURATION;
        let has_grown = version.length > self.version.length && (was_incomplete || is_same_write);
        let has_same_prefix =
            text.get(..self.offset).is_some_and(|prefix| crc32fast::hash(prefix) == self.checksum);
        (has_grown || version == self.version) && has_same_prefix
    }

    fn to_record(self) -> ProfileCheckpointRecord {
        ProfileCheckpointRecord {
            version: self.version.to_record(),
            offset: self.offset,
            checksum: self.checksum,
        }
    }

    fn from_record(record: ProfileCheckpointRecord) -> ProfileCheckpoint {
        let version = ProfileVersion::from_record(record.version);
        ProfileCheckpoint { version, offset: record.offset, checksum: record.checksum }
    }
}

/// Reads the profiles of one target. Only `checkpoints` and `high_water_mark` are saved in the state file.
#[derive(Debug, Default)]
pub struct ProfileReader {
    /// Sorted by version, oldest first.
    checkpoints: Vec<ProfileCheckpoint>,
    /// All versions up to this one have been counted.
    high_water_mark: Option<ProfileVersion>,
    /// The paths whose version was at or below `high_water_mark`. Most polls skip their `stat` call.
    old_paths: HashSet<PathBuf>,
    /// The index of the first path that the next poll checks even if it is in `old_paths`.
    next_recheck_index: usize,
    /// The paths for which an error has been reported.
    reported_paths: HashSet<PathBuf>,
    /// The paths whose last record has no terminator yet.
    unterminated_paths: BTreeSet<PathBuf>,
}

impl ProfileReader {
    /// Passes the uncounted stacks in `paths` to `on_stack`, oldest file first, until `byte_budget` is exhausted.
    ///
    /// Updates the checkpoints, sets the flags of `progress`, and appends each path's first error to it.
    pub fn read_new_versions(
        &mut self,
        paths: &[PathBuf],
        mut byte_budget: usize,
        progress: &mut CallerPollResult,
        on_stack: &mut StackCallback<'_>,
    ) {
        self.remove_missing_paths(paths);
        let mut missing_versions = self.checkpoints.iter().map(|checkpoint| checkpoint.version).collect();
        for (version, path) in self.find_unread_versions(paths, &mut missing_versions, &mut progress.errors) {
            if byte_budget == 0 {
                progress.has_unread_data = true;
                return;
            }
            self.move_renamed_checkpoint(version, &mut missing_versions);
            let error = match self.read_version(path, version, ProfileEnd::Open, on_stack) {
                Ok(is_gc_profile) => {
                    progress.is_state_changed = true;
                    byte_budget = byte_budget.saturating_sub(version.length.min(MAX_PROFILE_BYTES) as usize);
                    if version.length > MAX_PROFILE_BYTES {
                        let path = path.clone();
                        Some(Error::ProfileTooLarge {
                            path,
                            actual_bytes: version.length,
                            max_bytes: MAX_PROFILE_BYTES,
                        })
                    } else {
                        (!is_gc_profile).then(|| Error::NotProfile { path: path.clone() })
                    }
                }
                Err(error) => Error::from_io(path, error),
            };
            self.report_error_once(path, error, &mut progress.errors);
        }
    }

    /// Passes each file's last record to `on_stack` if it was held back because it has no terminator.
    pub fn read_unterminated_records(&mut self, on_stack: &mut StackCallback<'_>) {
        for path in std::mem::take(&mut self.unterminated_paths) {
            // The file was readable at the last poll. If it no longer is, only this one record is lost.
            _ = ProfileVersion::from_path(&path)
                .and_then(|version| self.read_version(&path, version, ProfileEnd::Final, on_stack));
        }
    }

    /// Bounds the sets of paths: if one is larger than `paths`, removes the paths that are not in `paths`.
    fn remove_missing_paths(&mut self, paths: &[PathBuf]) {
        let max_set_size =
            self.old_paths.len().max(self.reported_paths.len()).max(self.unterminated_paths.len());
        if max_set_size > paths.len() {
            let current_paths: HashSet<_> = paths.iter().collect();
            self.old_paths.retain(|path| current_paths.contains(path));
            self.reported_paths.retain(|path| current_paths.contains(path));
            self.unterminated_paths.retain(|path| current_paths.contains(path));
        }
    }

    /// Returns those of `paths` whose current version has not been read, oldest first.
    ///
    /// Updates `old_paths`, and skips its members except among the next `RECHECKED_PATHS_PER_POLL` paths. Removes
    /// each version that it finds from `missing_versions`, and appends the first error of each path to `errors`.
    fn find_unread_versions<'a>(
        &mut self,
        paths: &'a [PathBuf],
        missing_versions: &mut BTreeSet<ProfileVersion>,
        errors: &mut Vec<Error>,
    ) -> Vec<(ProfileVersion, &'a PathBuf)> {
        let recheck_indices = self.next_recheck_index..self.next_recheck_index + RECHECKED_PATHS_PER_POLL;
        self.next_recheck_index = if recheck_indices.end < paths.len() { recheck_indices.end } else { 0 };
        let mut unread_versions = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            if self.old_paths.contains(path) && !recheck_indices.contains(&index) {
                continue;
            }
            match ProfileVersion::from_path(path) {
                Ok(version) if self.checkpoints.iter().any(|checkpoint| checkpoint.version == version) => {
                    missing_versions.remove(&version);
                }
                Ok(version) if Some(version) <= self.high_water_mark => {
                    self.old_paths.insert(path.clone());
                }
                Ok(version) => {
                    self.old_paths.remove(path);
                    unread_versions.push((version, path));
                }
                Err(error) => self.report_error_once(path, Error::from_io(path, error), errors),
            }
        }
        unread_versions.sort_compactly();
        unread_versions.dedup();
        unread_versions
    }

    /// If one of `missing_versions` differs from `version` only in its path, moves its checkpoint to `version`.
    /// [`Self::read_version`] then verifies the content.
    fn move_renamed_checkpoint(
        &mut self,
        version: ProfileVersion,
        missing_versions: &mut BTreeSet<ProfileVersion>,
    ) {
        let is_renamed =
            |old: &ProfileVersion| ProfileVersion { path_checksum: version.path_checksum, ..*old } == version;
        if let Some(old_version) = missing_versions.extract_if(.., is_renamed).next()
            && let Some(index) =
                self.checkpoints.iter().position(|checkpoint| checkpoint.version == old_version)
        {
            let checkpoint = self.checkpoints.remove(index);
            self.insert_checkpoint(ProfileCheckpoint { version, ..checkpoint });
        }
    }

    /// Passes the uncounted stacks of `version` to `on_stack`, and updates the checkpoint of `path`.
    ///
    /// Returns false if the file has only stacks and lines that are not calls of `System.gc()`. A file that is too
    /// large is treated as empty. Also updates `unterminated_paths`.
    fn read_version(
        &mut self,
        path: &Path,
        version: ProfileVersion,
        end: ProfileEnd,
        on_stack: &mut StackCallback<'_>,
    ) -> io::Result<bool> {
        let is_too_large = version.length > MAX_PROFILE_BYTES;
        // Bytes beyond `version.length` belong to a later version.
        let read_length = if is_too_large { 0 } else { version.length };
        let (file, _) = fs_util::open_regular_file(path)?;
        let mut text = Vec::new();
        file.take(read_length).read_to_end(&mut text)?;

        let start_offset = self.take_start_offset(version, &text);
        let result = parse_profile(&text[start_offset..], end, &mut |stack, call_count| {
            on_stack(stack, call_count, version.modification_time)
        });
        let offset = start_offset + result.consumed_bytes;
        if offset < text.len() {
            self.unterminated_paths.insert(path.into());
        } else {
            self.unterminated_paths.remove(path);
        }
        self.insert_checkpoint(ProfileCheckpoint {
            version,
            offset,
            checksum: crc32fast::hash(&text[..offset]),
        });
        Ok(start_offset > 0 || result.gc_stack_count > 0 || result.unrelated_count == 0)
    }

    /// Returns the number of bytes of `version`, whose content is `text`, that have been counted, and removes the
    /// checkpoint that it replaces. The checkpoint of an earlier period is kept, because that file may have been
    /// renamed.
    fn take_start_offset(&mut self, version: ProfileVersion, text: &[u8]) -> usize {
        let has_same_path =
            |checkpoint: &ProfileCheckpoint| checkpoint.version.path_checksum == version.path_checksum;
        let own_index = self.checkpoints.iter().position(|checkpoint| checkpoint.version == version);
        let Some(index) = own_index.or_else(|| self.checkpoints.iter().rposition(has_same_path)) else {
            return 0;
        };
        let checkpoint = self.checkpoints[index];
        let is_continued = checkpoint.is_continued_by(version, text);
        if is_continued || own_index.is_some() {
            self.checkpoints.remove(index);
        }
        if is_continued { checkpoint.offset } else { 0 }
    }

    /// Inserts `checkpoint`. Above [`MAX_CHECKPOINTS`], the oldest checkpoint is merged into the high-water mark.
    fn insert_checkpoint(&mut self, checkpoint: ProfileCheckpoint) {
        let index = self.checkpoints.partition_point(|other| other.version < checkpoint.version);
        self.checkpoints.insert(index, checkpoint);
        if self.checkpoints.len() > MAX_CHECKPOINTS {
            let mut mark = self.checkpoints.remove(0).version;
            // Once all files of a modification time are evicted, the mark covers them under any name.
            if mark.modification_time < self.checkpoints[0].version.modification_time {
                mark.path_checksum = u32::MAX;
            }
            self.high_water_mark = self.high_water_mark.max(Some(mark));
        }
    }

    /// Appends `error` to `errors`, unless an error has already been reported for `path`.
    fn report_error_once(&mut self, path: &Path, error: Option<Error>, errors: &mut Vec<Error>) {
        if let Some(error) = error
            && self.reported_paths.insert(path.into())
        {
            errors.push(error);
        }
    }

    pub fn to_record(&self) -> ProfilesRecord {
        ProfilesRecord {
            checkpoints: self.checkpoints.iter().copied().map(ProfileCheckpoint::to_record).collect(),
            high_water_mark: self.high_water_mark.map(ProfileVersion::to_record),
        }
    }

    pub fn from_record(record: ProfilesRecord) -> ProfileReader {
        ProfileReader {
            checkpoints: record.checkpoints.into_iter().map(ProfileCheckpoint::from_record).collect(),
            high_water_mark: record.high_water_mark.map(ProfileVersion::from_record),
            ..ProfileReader::default()
        }
    }
}
