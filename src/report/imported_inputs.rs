//! Replaces each [`Input`] that is a bundle or an export with the inputs inside it, using [`crate::import`].
//!
//! An input inside another is named by both, as in `logs.tgz/app/gc.log` or `export.csv/pod-1`. Its `target.path` is
//! formed in the same way, and does not exist.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::batch::map_in_parallel;
use super::input::InputContent;
use super::unread_files::UnreadFileLog;
use super::{Error, Input};
use crate::config;
use crate::discovery::{
    DirectoryCache, DiscoveredTarget, Freshness, ListedFile, MatchMode, Pattern, RotationSet, escape_non_utf8,
};
use crate::escape::escape_unprintable;
use crate::import::{self, BundleBudget, ExtractedBundle, ImportedContent, Importer};
use crate::sorting::CompactSort;

/// The extensions of the zip files that hold programs. A wildcard matches many of them, and none has logs.
const PROGRAM_EXTENSIONS: [&str; 7] = ["jar", "war", "ear", "aar", "jmod", "whl", "egg"];

/// Imports `inputs` in parallel, and returns the inputs to read. Adds the files that are damaged or that cannot hold a
/// log to `unread_files`. Fails if a limit is exceeded, or if callers are given for what turns out to be several logs.
pub fn import_inputs(
    inputs: &[Input],
    importer: &Importer,
    unread_files: &UnreadFileLog,
) -> Result<Vec<Input>, Error> {
    let expansions = map_in_parallel(inputs, DirectoryCache::default, |input, cache| {
        let mut expansion = InputExpansion {
            importer,
            budget: BundleBudget::default(),
            inputs: Vec::new(),
            errors: Vec::new(),
        };
        expansion.add_input(input.clone(), cache).map(|()| (expansion.inputs, expansion.errors))
    });
    let mut imported_inputs = Vec::with_capacity(inputs.len());
    for (input, expansion) in inputs.iter().zip(expansions) {
        let (inner_inputs, errors) = expansion?;
        if input.has_callers && inner_inputs.len() > 1 {
            return Err(config::Error::CallersNeedOneLog.into());
        }
        for (input, error) in errors {
            unread_files.record_error(&input, error)?;
        }
        imported_inputs.extend(inner_inputs);
    }
    Ok(imported_inputs)
}

/// The import of one input, and of everything inside it.
struct InputExpansion<'a> {
    importer: &'a Importer,
    budget: BundleBudget,
    inputs: Vec<Input>,
    /// The errors that affect only one file.
    errors: Vec<(Input, Error)>,
}

impl InputExpansion<'_> {
    /// Adds `input` itself if it needs no import, and otherwise the inputs inside it. An error that affects only one
    /// file is added to `errors`, and any other is returned.
    fn add_input(&mut self, input: Input, cache: &DirectoryCache) -> Result<(), Error> {
        let files = input.list_files(cache);
        let paths: Vec<&Path> = files.iter().map(|file| &*file.path).collect();
        let result = match input.open_pipe() {
            Ok(Some(pipe)) => {
                self.importer.import_stream(&input.target.path, pipe, &mut self.budget).map(Some)
            }
            Ok(None) => self.importer.import_files(&paths, &mut self.budget),
            Err(error) => Err(error.into()),
        };
        match result {
            Ok(Some(content)) => return self.add_content(&input, content, cache),
            Ok(None) => self.inputs.push(input),
            Err(source) => {
                let name =
                    paths.first().map_or_else(|| input.get_name().to_owned(), |path| input.name_file(path));
                let error = Error::Import { name, source };
                if !error.affects_one_file() {
                    return Err(error);
                }
                self.errors.push((input, error));
            }
        }
        Ok(())
    }

    /// Adds the damaged files, the logs and the bundles that importing `input` gave. Its logs are optional if there are
    /// several or a file is damaged. The bundles count one level deeper in `budget`.
    fn add_content(
        &mut self,
        input: &Input,
        content: ImportedContent,
        cache: &DirectoryCache,
    ) -> Result<(), Error> {
        let is_damaged = !content.damaged_files.is_empty();
        for (path, error) in content.damaged_files {
            self.add_damaged_file(input.locate_file(&path), error);
        }
        let log_count = content.logs.len();
        for log in content.logs {
            let mut inner_input = input.locate_child(Path::new(&log.origin));
            // The error of a damaged file says enough, and an origin can turn out to have no GC log.
            inner_input.is_optional |= is_damaged || log_count > 1;
            inner_input.is_damaged = is_damaged;
            inner_input.content = InputContent::Imported(Arc::new(log.text));
            self.inputs.push(inner_input);
        }
        self.budget.depth += 1;
        for bundle in content.bundles {
            self.add_bundle(&input.locate_file(&bundle.path), bundle, cache)?;
        }
        self.budget.depth -= 1;
        Ok(())
    }

    /// Adds the logs of `bundle`, which `input` names, as those of a directory would be added. Adds an error for each
    /// damaged or special entry, and for a bundle without a readable file.
    fn add_bundle(
        &mut self,
        input: &Input,
        bundle: ExtractedBundle,
        cache: &DirectoryCache,
    ) -> Result<(), Error> {
        if bundle.directories.is_empty() && bundle.damaged_entries.is_empty() {
            let error = Error::NoGcLog(input.get_name().to_owned(), "it is a bundle without a readable file");
            self.errors.push((Input { is_optional: true, ..input.clone() }, error));
        }
        for (name, error) in bundle.damaged_entries {
            self.add_damaged_file(input.locate_child(&name), error);
        }
        for name in bundle.special_entries {
            let entry = Input { is_optional: true, ..input.locate_child(&name) };
            let error = Error::NoGcLog(
                entry.get_name().to_owned(),
                "it is a link or a device, which is not followed",
            );
            self.errors.push((entry, error));
        }
        for directory in bundle.directories {
            let Ok(pattern) = Pattern::new(&directory.path, Path::new("*")) else { continue };
            for log in pattern.find_matches(MatchMode::Logs, cache, Freshness::Exact).matches {
                let name = directory.name.join(log.path.file_name().unwrap_or_default());
                let mut entry = input.locate_child(&name);
                entry.is_optional = true;
                entry.content = InputContent::ExtractedFiles;
                entry.target.log_paths = vec![log.path];
                self.add_input(entry, cache)?;
            }
        }
        Ok(())
    }

    fn add_damaged_file(&mut self, file: Input, error: std::io::Error) {
        let error = Error::Import { name: file.get_name().to_owned(), source: import::Error::Read(error) };
        self.errors.push((file, error));
    }
}

impl Input {
    /// Lists the non-empty files that can need an import, oldest first. There are none if the input has several logs,
    /// which only a JVM's own `%p` and `%t` produce, if a wildcard has matched a program, or if the listing has an
    /// error.
    pub(crate) fn list_files(&self, cache: &DirectoryCache) -> Vec<ListedFile> {
        let [log_path] = self.target.log_paths.as_slice() else { return Vec::new() };
        if self.is_optional
            && PROGRAM_EXTENSIONS.iter().any(|name| log_path.extension() == Some(name.as_ref()))
        {
            return Vec::new();
        }
        let set = RotationSet::from_log_path(log_path, &self.selected_names, cache, Freshness::Recent);
        let mut files = set.ok().filter(|set| set.errors.is_empty()).map_or_default(|set| set.files);
        files.retain(|file| file.stat.length > 0);
        files.sort_compactly_by_key(|file| file.stat.modified);
        files
    }

    /// Returns the name of the file at `path`, which is one of this input's files.
    fn name_file(&self, path: &Path) -> String {
        self.locate_file(path).get_name().to_owned()
    }

    /// Returns an input without files that is named after the file at `path`, which is one of this input's files.
    fn locate_file(&self, path: &Path) -> Input {
        let file_name = Path::new(path.file_name().unwrap_or_default());
        let name = Path::new(self.get_name()).with_file_name(format_name(file_name));
        self.rename_input(&name, self.target.path.with_file_name(file_name))
    }

    /// Returns an input without files that is named `relative_name` inside this one, or like this one if that is empty.
    pub(super) fn locate_child(&self, relative_name: &Path) -> Input {
        if relative_name.is_empty() {
            return self.rename_input(Path::new(self.get_name()), self.target.path.clone());
        }
        let name = format!("{}/{}", self.get_name(), format_name(relative_name));
        self.rename_input(Path::new(&name), self.target.path.join(relative_name))
    }

    /// Returns a copy with the `jvm` label `name`, the target path `path`, and no files.
    fn rename_input(&self, name: &Path, path: PathBuf) -> Input {
        let mut input = Input {
            target: DiscoveredTarget { path, log_paths: Vec::new(), ..self.target.clone() },
            selected_names: Vec::new(),
            ..self.clone()
        };
        if let Some((_, value)) = input.labels.iter_mut().find(|(label, _)| label == "jvm") {
            *value = name.to_string_lossy().into_owned();
        }
        input
    }
}

/// Converts a name from a bundle or an export to a part of a label's value.
fn format_name(name: &Path) -> String {
    escape_unprintable(&escape_non_utf8(name.as_os_str().as_bytes())).into_owned()
}
