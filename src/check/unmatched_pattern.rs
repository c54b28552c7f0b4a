//! Explains why a path pattern matches no file, and suggests a similar name if one exists.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::discovery::{DirectoryCache, Freshness, MatchMode, Pattern};

/// The Jaro-Winkler similarity, from 0 to 1, from which a name is suggested.
const MIN_NAME_SIMILARITY: f64 = 0.8;
/// The number of entries of one directory that are compared with the missing name.
const MAX_COMPARED_ENTRIES: usize = 10_000;

/// What a component of a pattern must match: a file if it is the last one, and otherwise a directory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ExpectedEntryType {
    File,
    Directory,
}

/// Resolves the absolute `pattern` one component at a time, and describes the first component that fails.
///
/// A wildcard resolves to the first directory that it matches, and `**` to no directory.
pub fn explain_unmatched_pattern(pattern: &Path) -> String {
    let mut resolved_path = PathBuf::new();
    let mut components = pattern.components().peekable();
    while let Some(component) = components.next() {
        let is_last = components.peek().is_none();
        let expected_type = if is_last { ExpectedEntryType::File } else { ExpectedEntryType::Directory };
        let name = component.as_os_str().to_string_lossy();
        let path = resolved_path.join(component);
        match path.metadata() {
            Ok(metadata) if is_last && metadata.is_dir() => {
                let example = path.join("*.log");
                return format!(
                    "{path:?} is a directory; name the log in it, or use a pattern such as {example:?}"
                );
            }
            Ok(metadata) if !is_last && !metadata.is_dir() => return format!("{path:?} is not a directory"),
            Ok(_) => resolved_path = path,
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return format!("cannot access {name:?} in the directory {resolved_path:?}: {error}");
            }
            Err(_) if !is_last && name == "**" => {}
            Err(_)
                if !is_last
                    && let Some(directory) = find_first_directory(&resolved_path, component.as_ref()) =>
            {
                resolved_path = directory;
            }
            Err(_) => return explain_missing_entry(&resolved_path, &name, expected_type),
        }
    }
    format!("{resolved_path:?} is not a readable regular file")
}

/// Returns the first subdirectory of `parent` that the single pattern component `wildcard` matches.
fn find_first_directory(parent: &Path, wildcard: &Path) -> Option<PathBuf> {
    let pattern = Pattern::new(parent, wildcard).ok()?;
    let entries =
        pattern.find_matches(MatchMode::Entries, &DirectoryCache::default(), Freshness::Exact).matches;
    entries.into_iter().map(|entry| entry.path).find(|path| path.is_dir())
}

/// Says that `directory` has no entry that matches `name`, and suggests a similar entry if there is one.
fn explain_missing_entry(directory: &Path, name: &str, expected_type: ExpectedEntryType) -> String {
    if let Some(similar_name) = find_similar_entry_name(directory, name, expected_type) {
        return format!("{directory:?} has no {name:?}; did you mean {:?}?", directory.join(similar_name));
    }
    match expected_type {
        ExpectedEntryType::File => format!(
            "{directory:?} has no {name:?}; check that the JVM has started, and that its logging option \
             names this path"
        ),
        ExpectedEntryType::Directory => format!("the directory {:?} does not exist", directory.join(name)),
    }
}

/// Returns the name in `directory` that is most similar to `name`, ignoring case, among the entries of
/// `expected_type`. Of equally similar names, it returns the first in lexicographic order.
fn find_similar_entry_name(directory: &Path, name: &str, expected_type: ExpectedEntryType) -> Option<String> {
    let lowercase_name = name.to_lowercase();
    let expects_directory = expected_type == ExpectedEntryType::Directory;
    let mut candidates = Vec::new();
    for entry in directory.read_dir().ok()?.take(MAX_COMPARED_ENTRIES).flatten() {
        let entry_name = entry.file_name().to_string_lossy().into_owned();
        let similarity = strsim::jaro_winkler(&lowercase_name, &entry_name.to_lowercase());
        if similarity >= MIN_NAME_SIMILARITY && entry.path().is_dir() == expects_directory {
            candidates.push((similarity, entry_name));
        }
    }
    let best_candidate =
        candidates.into_iter().min_by(|(left_similarity, left_name), (right_similarity, right_name)| {
            right_similarity.total_cmp(left_similarity).then_with(|| left_name.cmp(right_name))
        });
    best_candidate.map(|(_, entry_name)| entry_name)
}
