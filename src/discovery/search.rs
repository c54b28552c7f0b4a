//! Searches the file system for the paths that a pattern matches.
//!
//! A path with `%p` and `%t` *restored* has those placeholders in place of the text that they matched.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::directory_cache::{DirectoryCache, DirectoryListing, DirectoryVersion, Freshness};
use super::pattern::{Glob, Pattern, Segment};
use super::rotated_name::{FileRole, list_base_names};
use crate::fs_util::{FileError, is_not_found};
use crate::sorting::CompactSort;

/// What the last segment of a pattern matches.
#[derive(Clone, Copy, PartialEq)]
pub enum MatchMode {
    /// Logs. A log also matches if only its archives exist.
    Logs,
    /// Files and directories with exactly a matching name.
    Entries,
}

/// One log, file or directory that a pattern matches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PathMatch {
    /// For a log, the path that the JVM was given.
    pub path: PathBuf,
    /// `path` with `%p` and `%t` restored, which all runs of one target share.
    pub target_path: PathBuf,
    /// The name and value of each `{label}`.
    pub captures: Vec<(String, String)>,
}

/// The result of [`Pattern::find_matches`].
#[derive(Debug, Default)]
pub struct SearchResult {
    /// In the order of their paths.
    pub matches: Vec<PathMatch>,
    /// The directories whose entries determine the matches.
    pub directories: BTreeMap<PathBuf, DirectoryVersion>,
    /// The directories that could not be listed.
    pub errors: Vec<FileError>,
}

impl Pattern {
    /// Searches the file system for the matching paths. If the pattern's own text is the path of a file and has no `*`,
    /// it is matched literally.
    pub fn find_matches(
        &self,
        mode: MatchMode,
        cache: &DirectoryCache,
        freshness: Freshness,
    ) -> SearchResult {
        // An existing file is meant literally, even if its name has a `{`, `?` or `%`.
        if self.can_be_literal() && self.as_path().is_file() {
            return Pattern::from_literal(self.as_path()).find_matches(mode, cache, freshness);
        }
        let mut search = PatternSearch {
            mode,
            cache,
            freshness,
            visited: HashSet::new(),
            result: SearchResult::default(),
        };
        search.match_segments(&self.segments, &PathMatch::default());
        let mut result = search.result;
        result.matches.sort_compactly_by(|left, right| left.path.cmp(&right.path));
        result.matches.dedup_by(|left, right| left.path == right.path);
        result
    }
}

/// The state of one depth-first search.
struct PatternSearch<'a> {
    mode: MatchMode,
    cache: &'a DirectoryCache,
    freshness: Freshness,
    /// Each directory at which a `**` has been tried, with the number of segments after that `**`. Several `**` can
    /// reach one directory in exponentially many ways, and only the first is searched.
    visited: HashSet<(PathBuf, usize)>,
    result: SearchResult,
}

impl PatternSearch<'_> {
    /// Adds the matches of `segments` below `parent`.
    fn match_segments(&mut self, segments: &[Segment], parent: &PathMatch) {
        match segments {
            [] => self.result.matches.push(parent.clone()),
            [Segment::Literal(name)] => self.match_file_name(name, parent),
            [Segment::Literal(name), rest @ ..] => self.match_segments(rest, &parent.join_literal(name)),
            [Segment::Glob(glob), rest @ ..] => self.match_glob(glob, rest, parent),
            // Consecutive `**` match the same paths as one.
            [Segment::Recursive, Segment::Recursive, ..] => self.match_segments(&segments[1..], parent),
            [Segment::Recursive, rest @ ..] => self.match_recursively(rest, parent),
        }
    }

    /// Matches `rest` below `parent`, and below each of its descendant directories that is not hidden. Does nothing if
    /// `visited` already has `parent` with the same `rest`.
    fn match_recursively(&mut self, rest: &[Segment], parent: &PathMatch) {
        if !self.visited.insert((parent.path.clone(), rest.len())) {
            return;
        }
        self.match_segments(rest, parent);
        let Some(listing) = self.list_directory(&parent.path) else { return };
        for name in listing.get_names(b"").iter().filter(|name| !name.as_bytes().starts_with(b".")) {
            // Symbolic links are not followed here, because they can form a cycle.
            if parent.path.join(name).symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                self.match_recursively(rest, &parent.join_literal(name));
            }
        }
    }

    /// Adds the match `name` below `parent` if it exists or, in `Logs` mode, if one of its archives does. Records the
    /// directory's version in the result.
    fn match_file_name(&mut self, name: &OsStr, parent: &PathMatch) {
        let directory = replace_empty_path(&parent.path);
        let version = DirectoryVersion::from_path(directory);
        let is_match = if parent.path.join(name).symlink_metadata().is_ok() {
            self.result.directories.insert(directory.to_owned(), version);
            true
        } else {
            let listing = self.list_directory(&parent.path);
            let mut names = listing.iter().flat_map(|listing| listing.get_names(name.as_bytes()));
            self.mode == MatchMode::Logs
                && names.any(|other| FileRole::from_name(other.as_bytes(), name.as_bytes()).is_some())
        };
        if is_match {
            self.result.matches.push(parent.join_literal(name));
        }
    }

    /// Matches `rest` below each entry of `parent` that `glob` matches. For the last segment in `Logs` mode, an archive
    /// or a numbered file stands for its log, and directories are skipped.
    fn match_glob(&mut self, glob: &Glob, rest: &[Segment], parent: &PathMatch) {
        let Some(listing) = self.list_directory(&parent.path) else { return };
        let matches_logs = rest.is_empty() && self.mode == MatchMode::Logs;
        let names = listing.get_names(&glob.prefix).iter().map(|name| name.as_bytes());
        let matching_names: BTreeSet<Cow<'_, [u8]>> = if matches_logs {
            let log_names = names.filter_map(|name| find_matching_log_name(name, glob, &parent.path));
            let get_sequence_name = |name| glob.find_sequence_name(name, &parent.path);
            log_names.map(|name| get_sequence_name(name).map_or(name.into(), Cow::Owned)).collect()
        } else {
            names.filter(|name| glob.is_match(name)).map(Cow::Borrowed).collect()
        };
        for name in matching_names.iter().map(|name| OsStr::from_bytes(name)) {
            let is_directory = || listing.is_directory(name, &parent.path);
            if !(matches_logs && is_directory()) {
                self.match_segments(rest, &parent.join_glob_match(name, glob));
            }
        }
    }

    /// Lists `path`, and records its version in the result. Returns `None` on failure, and then records the version of
    /// the nearest existing ancestor if `path` is missing, and otherwise the error.
    fn list_directory(&mut self, path: &Path) -> Option<Arc<DirectoryListing>> {
        let directory = replace_empty_path(path);
        match self.cache.list_directory(directory, self.freshness) {
            Ok(listing) => {
                self.result.directories.insert(directory.to_owned(), listing.version);
                return Some(listing);
            }
            // The directory's creation will change its nearest existing ancestor.
            Err(error) if is_not_found(&error) => {
                if let Some(ancestor) = path.ancestors().map(replace_empty_path).find(|path| path.is_dir()) {
                    let version = DirectoryVersion::from_path(ancestor);
                    self.result.directories.entry(ancestor.to_owned()).or_insert(version);
                }
            }
            Err(error) => self.result.errors.push(FileError::from_io(directory, error)),
        }
        None
    }
}

impl PathMatch {
    fn join_literal(&self, name: &OsStr) -> PathMatch {
        let captures = self.captures.clone();
        PathMatch { path: self.path.join(name), target_path: self.target_path.join(name), captures }
    }

    /// Returns this match extended by `name`, with the labels that `glob` captures from it.
    fn join_glob_match(&self, name: &OsStr, glob: &Glob) -> PathMatch {
        let mut captures = self.captures.clone();
        let target_name = glob.capture_labels(name.as_bytes(), &mut captures);
        PathMatch { path: self.path.join(name), target_path: self.target_path.join(target_name), captures }
    }
}

/// Returns `directory`, or `.` if it is empty.
fn replace_empty_path(directory: &Path) -> &Path {
    if directory.as_os_str().is_empty() { Path::new(".") } else { directory }
}

/// Returns the name of the log that the file `name` belongs to, if `glob` matches the file or that log.
fn find_matching_log_name<'a>(name: &'a [u8], glob: &Glob, directory: &Path) -> Option<&'a [u8]> {
    // The kubelet compresses an archive into a `.tmp` file, and then renames that.
    if name.strip_suffix(b".tmp").is_some_and(|archive_name| list_base_names(archive_name).next().is_some()) {
        return None;
    }
    let mut log_name = glob.is_match(name).then_some(name);
    for base in list_base_names(name) {
        // `gc.log.*` means the archives of `gc.log`, whereas `gc.log.%p` and `gc.log.{id}` mean logs.
        let is_archive_match = log_name.is_some() && glob.is_anonymous();
        let is_base_match = glob.is_match(base.name);
        // A suffix that the glob does not match cannot be part of the log's own name.
        let is_unambiguous = is_base_match && log_name.is_none();
        if is_unambiguous || (is_base_match || is_archive_match) && base.is_log_in(directory) {
            log_name = Some(base.name);
        }
    }
    log_name
}
