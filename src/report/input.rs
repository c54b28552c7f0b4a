//! Finds the targets that a command's arguments name.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Error;
use crate::callers::jfr::has_no_recording;
use crate::config::{self, JvmLabel, LogArguments, Source, get_jvm_label};
use crate::discovery::{DirectoryCache, DiscoveredTarget, Freshness};
use crate::engine::target::ReadError;
use crate::fs_util::FileError;
use crate::import::ImportedText;

/// One target to report on.
#[derive(Clone)]
pub struct Input {
    /// `jvm` and any labels that its pattern captured.
    pub labels: Vec<(String, String)>,
    /// Its paths.
    pub target: DiscoveredTarget,
    /// Whether a wildcard or a directory matched it, so that it need not be a GC log.
    pub is_optional: bool,
    /// If not empty, the names of the only files of its log to read.
    pub(super) selected_names: Vec<OsString>,
    pub(super) has_callers: bool,
    pub(super) content: InputContent,
    /// Whether its import has read only a part of it.
    pub(super) is_damaged: bool,
}

/// Where the bytes of an [`Input`] are.
#[derive(Clone)]
pub(super) enum InputContent {
    /// In the rotation sets of `target.log_paths`, or in the pipe at `target.path`.
    Files,
    /// In the rotation sets of `target.log_paths`, whose directory is temporary and must not appear in messages.
    ExtractedFiles,
    /// In the result of an import.
    Imported(Arc<ImportedText>),
}

/// What the patterns of one configured source match.
pub struct SourceInputs {
    /// One input for each target, in the order of their paths.
    pub inputs: Vec<Input>,
    /// One error for each directory that could not be listed.
    pub errors: Vec<Error>,
    /// Whether `jfr` and `profile` are ignored, because several targets match and no label assigns the files to one.
    pub has_ambiguous_callers: bool,
}

/// Discovers the inputs of each of `sources`, in order.
pub fn discover_inputs(sources: &[Source]) -> impl Iterator<Item = SourceInputs> {
    let cache = DirectoryCache::default();
    sources.iter().map(move |source| {
        let discovery = source.patterns.discover_targets(&cache, Freshness::Recent);
        SourceInputs {
            inputs: discovery.targets.into_iter().map(|target| Input::new(source, target)).collect(),
            errors: discovery.errors.into_iter().map(|error| ReadError::Log(error).into()).collect(),
            has_ambiguous_callers: discovery.has_ambiguous_callers,
        }
    })
}

impl Input {
    /// Creates the input for a `target` of `source`.
    pub(crate) fn new(source: &Source, target: DiscoveredTarget) -> Input {
        Input {
            labels: source.build_labels(&target, JvmLabel::SourceName),
            target,
            is_optional: source.patterns.log.can_match_many_targets(),
            selected_names: source.selected_names.clone(),
            has_callers: source.patterns.has_callers(),
            content: InputContent::Files,
            is_damaged: false,
        }
    }

    /// Returns the targets that `arguments` name: logs, patterns, directories, pipes and `-`. A directory is searched
    /// recursively, and a repeated target is returned once. Fails if an argument, `jfr` or `profile` matches nothing,
    /// if a directory cannot be listed, or if `jfr` or `profile` applies to several targets.
    pub fn from_arguments(
        arguments: &[PathBuf],
        jfr: Option<&Path>,
        profile: Option<&Path>,
    ) -> Result<Vec<Input>, Error> {
        let expand_directory = |path: &PathBuf| if path.is_dir() { path.join("**/*") } else { path.clone() };
        let patterns: Vec<PathBuf> = arguments.iter().map(expand_directory).collect();
        let cache = DirectoryCache::default();
        let mut inputs = Vec::new();
        let mut target_paths = HashSet::new();
        for source in Source::from_arguments(&patterns, jfr, profile, LogArguments::Finished)? {
            let argument = source.format_label_path(source.patterns.log.as_path());
            let discovery = if argument == "-" {
                source.patterns.discover_stream_target(&cache)
            } else {
                source.patterns.discover_targets(&cache, Freshness::Recent)
            };
            if let Some(error) = discovery.errors.into_iter().next() {
                return Err(ReadError::Log(error).into());
            }
            let Some(first_target) = discovery.targets.first() else {
                return Err(Error::NoMatch(argument.into()));
            };
            if discovery.has_ambiguous_callers {
                return Err(config::Error::CallersNeedOneLog.into());
            }
            let caller_arguments = [
                ("--jfr", jfr, &first_target.jfr_paths),
                ("--profile", profile, &first_target.profile_paths),
            ];
            for (flag, pattern, paths) in caller_arguments {
                if let Some(pattern) = pattern.filter(|_| paths.is_empty()) {
                    return Err(Error::NoCallersMatch { flag, pattern: pattern.to_owned() });
                }
            }
            if let Some(pattern) = jfr.filter(|_| has_no_recording(&first_target.jfr_paths)) {
                return Err(Error::NoRecording(pattern.to_owned()));
            }
            let new_targets =
                discovery.targets.into_iter().filter(|target| target_paths.insert(target.path.clone()));
            inputs.extend(new_targets.map(|target| Input::new(&source, target)));
        }
        Ok(inputs)
    }

    /// Returns its `jvm` label.
    pub fn get_name(&self) -> &str {
        get_jvm_label(&self.labels)
    }

    /// Whether `error` only says that a wildcard matched something other than a GC log.
    pub fn is_skipped_by(&self, error: &Error) -> bool {
        self.is_optional
            && matches!(
                error,
                Error::NoGcLog(..)
                    | Error::NeedsImport { .. }
                    | Error::Read(ReadError::Log(FileError::NotRegular(_)))
            )
    }

    /// Returns the total size of its logs, without their archives.
    pub fn read_stored_size(&self) -> u64 {
        let sizes = self.target.log_paths.iter().filter_map(|path| Some(path.metadata().ok()?.len()));
        sizes.fold(0, u64::saturating_add)
    }
}
