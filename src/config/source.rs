//! A source: the patterns of some logs, and the labels of their targets.
//!
//! Creating a source from the configuration file does not access the logs' file system, which can hang.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::file::SourceEntry;
use super::thresholds::validate_thresholds;
use super::{Error, resolve_path};
use crate::confinement::CONFINED_ROOT;
use crate::discovery::process::NAME_CAPTURE;
use crate::discovery::{
    DiscoveredTarget, Pattern, SourcePatterns, escape_non_utf8, find_log_path, may_be_rotated_name,
};
use crate::escape::escape_unprintable;
use crate::sorting::CollectMap;

/// The label names that the metrics have themselves, and those that Prometheus sets.
pub const RESERVED_LABELS: [&str; 17] = [
    "jvm",
    "kind",
    "phase",
    "cause",
    "call_site",
    "caller",
    "origin",
    "operation",
    "reason",
    "mode",
    "collector",
    "version",
    "what",
    "job",
    "instance",
    "le",
    "quantile",
];

/// Returns why no user's label can be called `name`, as the predicate of a sentence, or `None` if one can.
pub(super) fn find_common_label_name_problem(name: &str) -> Option<&'static str> {
    let has_valid_syntax = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.bytes().next().is_some_and(|first| !first.is_ascii_digit());
    if !has_valid_syntax {
        Some("is not letters, digits and `_` with no digit first")
    } else if name.starts_with("__") {
        Some("begins with `__`, which is Prometheus's own")
    } else if RESERVED_LABELS.contains(&name) {
        Some("is one that the metrics or Prometheus already use")
    } else {
        None
    }
}

/// How a source finds its targets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SourceKind {
    /// It searches for its patterns.
    Patterns,
    /// It scans `/proc` for JVMs. Its log pattern only identifies it.
    Processes,
}

/// A validated source.
#[derive(Clone, Debug)]
pub struct Source {
    /// How it finds its targets.
    pub kind: SourceKind,
    /// Its patterns, which are absolute.
    pub patterns: SourcePatterns,
    /// If not empty, the names of the only files of the log to read.
    pub selected_names: Vec<OsString>,
    /// The `jvm` label, which can use the log pattern's `{label}`s.
    pub name: Option<String>,
    /// Its fixed labels.
    pub labels: BTreeMap<String, String>,
    /// The name and value of each alert threshold that it overrides, sorted by name.
    pub thresholds: Arc<[(String, f64)]>,
    /// If set, the daemon deletes unread the log of a run that is shorter than this and overlaps an earlier run.
    pub min_run_duration: Option<Duration>,
    /// The directory that is left out of the `jvm` label, so that a relative argument is shown as it was typed.
    implied_directory: PathBuf,
}

/// Where the `jvm` label comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum JvmLabel {
    /// The source's name, or the target's path if the source has no name.
    SourceName,
    /// The target's path.
    Path,
}

/// What the `LOG` arguments name.
#[derive(Clone, Copy, PartialEq)]
pub enum LogArguments {
    /// Logs that are still being written. An archive stands for its whole log.
    Live,
    /// Finished logs. Archives that are named without their log are read alone.
    Finished,
}

/// Returns the value of the `jvm` label in `labels`.
pub fn get_jvm_label(labels: &[(String, String)]) -> &str {
    labels.iter().find(|(name, _)| name == "jvm").map_or("", |(_, value)| value)
}

/// Replaces each `{label}` in `template` with its value in `captures`. Other braces are kept, and braces in a value are
/// not expanded.
fn substitute_captures(template: &str, captures: &[(String, String)]) -> String {
    let mut parts = template.split('{');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        if let Some((name, after_brace)) = part.split_once('}')
            && let Some((_, value)) = captures.iter().find(|(label, _)| label == name)
        {
            text.extend([value, after_brace]);
        } else {
            text.extend(["{", part]);
        }
    }
    text
}

/// Parses `text` relative to `directory`, and expands a leading `~`. An invalid pattern that is the path of an existing
/// file is taken literally.
fn parse_pattern(directory: &Path, text: &Path) -> Result<Pattern, Error> {
    let path = resolve_path(directory, text);
    let text = if text.starts_with("~") { &path } else { text };
    match Pattern::new(directory, text) {
        Ok(pattern) => Ok(pattern),
        Err(_) if path.is_file() => Ok(Pattern::from_literal(&path)),
        Err(source) => Err(Error::Pattern { pattern: text.to_owned(), source }),
    }
}

/// Parses the argument `text` as [`parse_pattern`] does, but takes its longest prefix that is an existing directory
/// literally, so that `run{a-b}` and `50%pct` can be directories.
fn parse_argument_pattern(directory: &Path, text: &Path) -> Result<Pattern, Error> {
    // Examining a directory can block on a hung mount, so it is done only where it can make a difference.
    let has_pattern_syntax =
        |prefix: &&Path| prefix.to_string_lossy().contains(['{', '}', '%', '*', '?', '[', '#']);
    let mut prefixes = text.ancestors().skip(1).take_while(has_pattern_syntax);
    let literal_prefix = prefixes.find(|prefix| directory.join(prefix).is_dir());
    match literal_prefix.and_then(|prefix| Some((prefix, text.strip_prefix(prefix).ok()?))) {
        // The `.` keeps a name that begins with `~` from being expanded.
        Some((prefix, rest)) if !prefix.is_empty() => {
            parse_pattern(&directory.join(prefix), &Path::new(".").join(rest))
                .or_else(|_| parse_pattern(directory, text))
        }
        _ => parse_pattern(directory, text),
    }
}

/// Returns `log_path` with its directory canonicalized, or unchanged if that fails. The log's own file need not exist.
fn canonicalize_log_path(log_path: &Path) -> PathBuf {
    let directory = log_path.parent().and_then(|directory| directory.canonicalize().ok());
    directory.zip(log_path.file_name()).map_or(log_path.to_owned(), |(directory, name)| directory.join(name))
}

/// Groups `arguments`, which are relative to `directory`, by their log. A shell expands `gc.log*` to one log's files.
/// Returns each log's path with its arguments, in the order of first appearance.
fn group_arguments<'a>(
    arguments: &'a [PathBuf],
    directory: &Path,
    kind: LogArguments,
) -> Vec<(PathBuf, Vec<&'a PathBuf>)> {
    let mut groups: Vec<(PathBuf, Vec<&PathBuf>)> = Vec::new();
    let mut group_indices = HashMap::new();
    for argument in arguments {
        // Examining a file can block on a hung mount, so it is done only where it can make a difference.
        let is_rotated_file = may_be_rotated_name(argument) && argument.is_file();
        let log_path = if is_rotated_file { find_log_path(argument) } else { argument.clone() };
        let key = match kind {
            LogArguments::Live => directory.join(&log_path),
            LogArguments::Finished => canonicalize_log_path(&directory.join(&log_path)),
        };
        let index = *group_indices.entry(key).or_insert(groups.len());
        if index == groups.len() {
            groups.push((log_path, Vec::new()));
        }
        groups[index].1.push(argument);
    }
    groups
}

impl Source {
    /// Parses the patterns of `entry` relative to `directory`, and validates them, its labels and its thresholds.
    pub(super) fn new(entry: SourceEntry, directory: &Path) -> Result<Source, Error> {
        Source::from_parser(entry, &|text| parse_pattern(directory, text))
    }

    /// Parses the patterns of `entry` with `parse`, and validates them, its labels and its thresholds.
    fn from_parser(
        entry: SourceEntry,
        parse: &dyn Fn(&Path) -> Result<Pattern, Error>,
    ) -> Result<Source, Error> {
        let parse_optional = |text: Option<PathBuf>| text.map(|text| parse(&text)).transpose();
        let labels =
            entry.labels.into_iter().flatten().map(|(name, value)| (name, value.unwrap_or_default()));
        let source = Source {
            kind: SourceKind::Patterns,
            patterns: SourcePatterns {
                log: parse(&entry.log)?,
                jfr: parse_optional(entry.jfr)?,
                profile: parse_optional(entry.profile)?,
            },
            selected_names: Vec::new(),
            name: entry.name.filter(|name| !name.is_empty()),
            labels: labels.collect_map(),
            thresholds: validate_thresholds(&entry.log, entry.thresholds.unwrap_or_default())?,
            min_run_duration: entry.discard_overlapping_runs_shorter_than,
            implied_directory: PathBuf::new(),
        };
        source.validate_label_names()?;
        source.validate_caller_patterns()?;
        Ok(source)
    }

    /// Creates the source of `discover`.
    pub(super) fn for_processes() -> Source {
        Source {
            kind: SourceKind::Processes,
            patterns: SourcePatterns {
                log: Pattern::from_literal(Path::new(CONFINED_ROOT)),
                jfr: None,
                profile: None,
            },
            selected_names: Vec::new(),
            name: Some(format!("{{{NAME_CAPTURE}}}")),
            labels: BTreeMap::new(),
            thresholds: Arc::default(),
            min_run_duration: None,
            implied_directory: PathBuf::new(),
        }
    }

    /// Creates one source for each log that `arguments` name. Fails if `jfr` or `profile` is given without exactly one
    /// log. For [`LogArguments::Finished`], archives that are named without their log become its `selected_names`.
    pub fn from_arguments(
        arguments: &[PathBuf],
        jfr: Option<&Path>,
        profile: Option<&Path>,
        kind: LogArguments,
    ) -> Result<Vec<Source>, Error> {
        let directory = std::env::current_dir().unwrap_or_default();
        let groups = group_arguments(arguments, &directory, kind);
        if (jfr.is_some() || profile.is_some()) && groups.len() != 1 {
            return Err(Error::CallersNeedOneLog);
        }
        let create_source = |(log_path, arguments): (PathBuf, Vec<&PathBuf>)| {
            let entry = SourceEntry {
                log: log_path.clone(),
                jfr: jfr.map(Path::to_owned),
                profile: profile.map(Path::to_owned),
                ..SourceEntry::default()
            };
            let mut source = match kind {
                LogArguments::Live => Source::new(entry, &directory)?,
                LogArguments::Finished => {
                    Source::from_parser(entry, &|text| parse_argument_pattern(&directory, text))?
                }
            };
            if log_path.is_relative() {
                source.implied_directory.clone_from(&directory);
            }
            if kind == LogArguments::Finished && !arguments.contains(&&log_path) {
                source.selected_names =
                    arguments.iter().filter_map(|path| path.file_name().map(OsString::from)).collect();
            }
            Ok(source)
        };
        groups.into_iter().map(create_source).collect()
    }

    /// Returns `path` as the `jvm` label shows it.
    pub fn format_label_path(&self, path: &Path) -> String {
        escape_non_utf8(path.strip_prefix(&self.implied_directory).unwrap_or(path).as_os_str().as_bytes())
    }

    /// Returns the labels of `target`, sorted by name: `jvm`, the captures and the fixed labels. Omits those with an
    /// empty value, and escapes the unprintable characters of the others. The captures of a discovered JVM are omitted
    /// too.
    pub fn build_labels(&self, target: &DiscoveredTarget, jvm_label: JvmLabel) -> Vec<(String, String)> {
        let jvm = match self.name.as_deref().filter(|_| jvm_label == JvmLabel::SourceName) {
            Some(name) => substitute_captures(name, &target.captures),
            None => self.format_label_path(&target.path),
        };
        let mut labels = self.labels.clone();
        // The captures of a discovered JVM identify its process, and must not become labels.
        if self.kind == SourceKind::Patterns {
            labels.extend(target.captures.iter().cloned());
        }
        labels.insert("jvm".to_owned(), jvm);
        // To Prometheus, a label with an empty value is absent.
        labels.retain(|_, value| !value.is_empty());
        labels.into_iter().map(|(name, value)| (name, escape_unprintable(&value).into_owned())).collect()
    }

    /// Rejects a captured or fixed label whose name is invalid or reserved, and a label that is both captured and
    /// fixed.
    fn validate_label_names(&self) -> Result<(), Error> {
        let log = &self.patterns.log;
        let create_error = |name: &str, problem| Error::Label {
            log: log.as_path().to_owned(),
            name: name.to_owned(),
            problem,
        };
        for name in log.list_label_names().chain(self.labels.keys().map(String::as_str)) {
            if let Some(problem) = self.find_label_name_problem(name) {
                return Err(create_error(name, problem));
            }
        }
        match log.list_label_names().find(|name| self.labels.contains_key(*name)) {
            Some(name) => Err(create_error(name, "is both in the pattern and under `labels`")),
            None => Ok(()),
        }
    }

    /// Returns why `name` cannot be a label of this source, as the predicate of a sentence, or `None` if it can.
    fn find_label_name_problem(&self, name: &str) -> Option<&'static str> {
        // Only `gclog_alert_threshold` has this label, so other sources may use it.
        if name == "name" && !self.thresholds.is_empty() {
            return Some("is also a label of gclog_alert_threshold, which the key `thresholds` exports");
        }
        find_common_label_name_problem(name)
    }

    /// Requires `jfr` and `profile` to capture every label of `log`, which assigns their files to a target.
    fn validate_caller_patterns(&self) -> Result<(), Error> {
        for pattern in self.patterns.list_patterns() {
            let is_missing = |name: &&str| !pattern.list_label_names().any(|other| other == *name);
            if let Some(label) = self.patterns.log.list_label_names().find(is_missing) {
                return Err(Error::SharedCallers {
                    pattern: pattern.as_path().to_owned(),
                    label: label.to_owned(),
                });
            }
        }
        Ok(())
    }
}

/// Rejects two sources whose series are certain to be the same.
pub(super) fn validate_distinct_series(sources: &[Source]) -> Result<(), Error> {
    let mut paths_by_series = HashMap::new();
    for source in sources {
        let path = source.patterns.log.as_path();
        let target = DiscoveredTarget { path: path.to_owned(), ..DiscoveredTarget::default() };
        // Captured labels can distinguish the targets of different patterns.
        let capturing_pattern = source.patterns.log.list_label_names().next().map(|_| path);
        let series = (source.build_labels(&target, JvmLabel::SourceName), capturing_pattern);
        if let Some(earlier_path) = paths_by_series.insert(series, path) {
            return Err(Error::SameSeries(earlier_path.to_owned(), path.to_owned()));
        }
    }
    Ok(())
}
