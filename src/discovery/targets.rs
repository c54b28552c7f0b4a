//! Groups the matches of a source's patterns into targets.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::directory_cache::{DirectoryCache, DirectoryVersion, Freshness};
use super::pattern::Pattern;
use super::search::{MatchMode, PathMatch};
use crate::event::Nanos;
use crate::fs_util::FileError;

/// The patterns of one source.
#[derive(Clone, Debug)]
pub struct SourcePatterns {
    /// Matches its logs.
    pub log: Pattern,
    /// Matches its JFR repositories and recordings.
    pub jfr: Option<Pattern>,
    /// Matches its async-profiler output.
    pub profile: Option<Pattern>,
}

/// The paths of one target.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DiscoveredTarget {
    /// The path of its logs with `%p` and `%t` restored, which identifies it within its source.
    pub path: PathBuf,
    /// The name and value of each `{label}` in the log pattern.
    pub captures: Vec<(String, String)>,
    /// Its logs, in the order of their paths. There are several only with `%p` or `%t`.
    pub log_paths: Vec<PathBuf>,
    /// Its JFR repositories and recordings.
    pub jfr_paths: Vec<PathBuf>,
    /// Its profiler output.
    pub profile_paths: Vec<PathBuf>,
    /// The status of its JVM, if that was found through `/proc`.
    pub process: Option<ProcessStatus>,
}

/// What the system says about the JVM of a target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessStatus {
    /// A JVM is running.
    Running {
        /// A lower bound on its start, since the Unix epoch.
        start_time: Nanos,
        /// What kind of GC log it has.
        log: ProcessLog,
    },
    /// The last JVM has exited.
    Exited,
}

/// The GC log of a running JVM.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessLog {
    /// It has none that can be read.
    Missing,
    /// No other log has provided its pauses.
    Distinct,
    /// It replaces a log that the JVM wrote at the same time, so its existing lines repeat what has been counted.
    Overlapping,
}

impl DiscoveredTarget {
    /// Whether it has neither a log nor a running JVM.
    pub fn is_unmatched(&self) -> bool {
        self.log_paths.is_empty() && !matches!(self.process, Some(ProcessStatus::Running { .. }))
    }
}

/// What a source matches at one time.
#[derive(Debug, Default)]
pub struct Discovery {
    /// In the order of their paths.
    pub targets: Vec<DiscoveredTarget>,
    /// The directories whose entries determine the matches.
    pub directories: BTreeMap<PathBuf, DirectoryVersion>,
    /// The directories that could not be listed.
    pub errors: Vec<FileError>,
    /// Whether a recording or profile was left out, because it matches several targets with the same captures.
    pub has_ambiguous_callers: bool,
}

impl SourcePatterns {
    /// Searches the file system for the source's targets.
    pub fn discover_targets(&self, cache: &DirectoryCache, freshness: Freshness) -> Discovery {
        let logs = self.log.find_matches(MatchMode::Logs, cache, freshness);
        let mut targets: BTreeMap<PathBuf, DiscoveredTarget> = BTreeMap::new();
        for PathMatch { path, target_path, captures } in logs.matches {
            let target = targets.entry(target_path).or_insert_with_key(|target_path| DiscoveredTarget {
                path: target_path.clone(),
                captures,
                log_paths: Vec::with_capacity(1),
                ..DiscoveredTarget::default()
            });
            target.log_paths.push(path);
        }
        let mut discovery = Discovery {
            targets: targets.into_values().collect(),
            directories: logs.directories,
            errors: logs.errors,
            has_ambiguous_callers: false,
        };
        self.add_caller_paths(&mut discovery, cache, freshness);
        discovery
    }

    /// Returns the one target of a source whose log is a stream, such as standard input.
    pub fn discover_stream_target(&self, cache: &DirectoryCache) -> Discovery {
        let target = DiscoveredTarget { path: self.log.as_path().to_owned(), ..DiscoveredTarget::default() };
        let mut discovery = Discovery { targets: vec![target], ..Discovery::default() };
        self.add_caller_paths(&mut discovery, cache, Freshness::Exact);
        discovery
    }

    /// Whether the source has a pattern for recordings or profiles.
    pub fn has_callers(&self) -> bool {
        self.jfr.is_some() || self.profile.is_some()
    }

    /// Lists the patterns that are set.
    pub fn list_patterns(&self) -> impl Iterator<Item = &Pattern> {
        [Some(&self.log), self.jfr.as_ref(), self.profile.as_ref()].into_iter().flatten()
    }

    /// Searches for the source's recordings and profiles, and adds them to the targets of `discovery`.
    fn add_caller_paths(&self, discovery: &mut Discovery, cache: &DirectoryCache, freshness: Freshness) {
        if let Some(pattern) = &self.jfr {
            discovery.assign_matches(pattern, cache, freshness, |target| &mut target.jfr_paths);
        }
        if let Some(pattern) = &self.profile {
            discovery.assign_matches(pattern, cache, freshness, |target| &mut target.profile_paths);
        }
    }
}

impl Discovery {
    /// Adds each match of `pattern` to the list that `select_paths` selects in the target with the same captures. A
    /// match for several targets is omitted, and sets `has_ambiguous_callers`. Also adds the search's directories and
    /// errors.
    fn assign_matches(
        &mut self,
        pattern: &Pattern,
        cache: &DirectoryCache,
        freshness: Freshness,
        select_paths: fn(&mut DiscoveredTarget) -> &mut Vec<PathBuf>,
    ) {
        let Some(first_target) = self.targets.first() else { return };
        let label_names: Vec<String> = first_target.captures.iter().map(|(name, _)| name.clone()).collect();
        let get_values = |captures: &[(String, String)]| -> Vec<Option<String>> {
            let get_value = |label_name| captures.iter().find(|(name, _)| name == label_name);
            label_names.iter().map(|name| get_value(name).map(|(_, value)| value.clone())).collect()
        };
        let mut target_indices: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, target) in self.targets.iter().enumerate() {
            target_indices.entry(get_values(&target.captures)).or_default().push(index);
        }
        let mut result = pattern.find_matches(MatchMode::Entries, cache, freshness);
        for (directory, version) in result.directories {
            self.directories.entry(directory).or_insert(version);
        }
        self.errors.append(&mut result.errors);
        for path_match in result.matches {
            match target_indices.get(&get_values(&path_match.captures)).map(Vec::as_slice) {
                Some(&[index]) => select_paths(&mut self.targets[index]).push(path_match.path),
                Some(_) => self.has_ambiguous_callers = true,
                None => {}
            }
        }
    }
}
