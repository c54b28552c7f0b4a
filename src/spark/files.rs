//! Lists the files of one event log in the order in which they were written.
//!
//! | Path | Files |
//! |---|---|
//! | A file or a pipe | Itself |
//! | A rolling directory | `events_N_APP` by `N`, from the last one that ends in `.compact` |
//! | A Databricks directory | The archives `eventlog-DATE.gz` by name, and then `eventlog` |
//! | A directory with one other entry | The files of that entry |

use std::fs;
use std::path::{Path, PathBuf};

use super::Error;
use crate::fs_util::FileError;
use crate::sorting::CompactSort;

const DATABRICKS_ACTIVE_NAME: &str = "eventlog";
const DATABRICKS_ARCHIVE_PREFIX: &str = "eventlog-";

/// The files of one event log.
#[derive(Debug, Default)]
pub struct EventLogFiles {
    /// Oldest first.
    pub paths: Vec<PathBuf>,
    /// The number of indices that the sequence of a rolling directory skips.
    pub missing_file_count: u64,
    /// Whether the history server has compacted the oldest files.
    pub is_compacted: bool,
}

/// Returns the files of the event log at `path`. Fails if it is a directory with no event log or with several.
pub fn list_event_log_files(path: &Path) -> Result<EventLogFiles, Error> {
    if !path.is_dir() {
        return Ok(EventLogFiles { paths: vec![path.to_owned()], ..EventLogFiles::default() });
    }
    let entries = list_visible_entries(path)?;
    if let Some(files) = select_rolling_files(&entries).or_else(|| select_databricks_files(&entries)) {
        return Ok(files);
    }
    match entries.as_slice() {
        [] => Err(Error::NoEvents(path.to_owned())),
        [only_entry] => list_event_log_files(only_entry),
        [.., last_entry] => Err(Error::SeveralApplications {
            directory: path.to_owned(),
            entry_count: entries.len(),
            example: last_entry.clone(),
        }),
    }
}

/// Returns the sorted paths in `directory`, without hidden files such as Hadoop's `.crc` files.
fn list_visible_entries(directory: &Path) -> Result<Vec<PathBuf>, FileError> {
    let wrap_error = |error| FileError::from_io(directory, error);
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory).map_err(wrap_error)? {
        let path = entry.map_err(wrap_error)?.path();
        if !get_file_name(&path).starts_with('.') {
            paths.push(path);
        }
    }
    paths.sort_compactly();
    Ok(paths)
}

/// Returns the file name of `path`, or an empty string if it is not UTF-8, which Spark does not write.
fn get_file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Selects the `entries` named `events_N_APP`, one for each `N` from the last compacted file on, and counts the missing
/// indices. Returns `None` if there are none.
fn select_rolling_files(entries: &[PathBuf]) -> Option<EventLogFiles> {
    let mut indexed_paths: Vec<(u64, &PathBuf)> =
        entries.iter().filter_map(|path| Some((parse_rolling_index(path)?, path))).collect();
    indexed_paths.sort_compactly();
    // A compacted file replaces all files up to its own index. They remain if their deletion failed.
    let compacted_position =
        indexed_paths.iter().rposition(|(_, path)| get_file_name(path).ends_with(".compact"));
    indexed_paths.drain(..compacted_position.unwrap_or(0));
    // Equal indices are copies, such as a file and its decompressed form.
    indexed_paths.dedup_by_key(|(index, _)| *index);

    let first_index = if compacted_position.is_some() { indexed_paths.first()?.0 } else { 1 };
    let expected_count = indexed_paths.last()?.0.saturating_sub(first_index).saturating_add(1);
    Some(EventLogFiles {
        missing_file_count: expected_count.saturating_sub(indexed_paths.len() as u64),
        paths: indexed_paths.into_iter().map(|(_, path)| path.clone()).collect(),
        is_compacted: compacted_position.is_some(),
    })
}

fn parse_rolling_index(path: &Path) -> Option<u64> {
    let (index, _application) = get_file_name(path).strip_prefix("events_")?.split_once('_')?;
    index.parse().ok()
}

/// Selects the Databricks archives among the sorted `entries`, followed by the active file. Returns `None` if there is
/// neither.
fn select_databricks_files(entries: &[PathBuf]) -> Option<EventLogFiles> {
    let archives = entries.iter().filter(|path| get_file_name(path).starts_with(DATABRICKS_ARCHIVE_PREFIX));
    let active_file = entries.iter().filter(|path| get_file_name(path) == DATABRICKS_ACTIVE_NAME);
    let paths: Vec<PathBuf> = archives.chain(active_file).filter(|path| path.is_file()).cloned().collect();
    (!paths.is_empty()).then(|| EventLogFiles { paths, ..EventLogFiles::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select_files(names: &[&str]) -> EventLogFiles {
        select_rolling_files(&names.iter().map(PathBuf::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn rolling_files_are_sorted_by_numeric_index_and_gaps_are_counted() {
        let files = select_files(&["appstatus_a", "events_10_a.zstd", "events_1_a.zstd", "events_2_a.zstd"]);
        assert_eq!(
            files.paths,
            ["events_1_a.zstd", "events_2_a.zstd", "events_10_a.zstd"].map(PathBuf::from)
        );
        assert_eq!(files.missing_file_count, 7);
    }

    #[test]
    fn compacted_file_replaces_files_up_to_its_index() {
        let files = select_files(&["events_2_a", "events_3_a", "events_3_a.compact", "events_4_a"]);
        assert_eq!(files.paths, ["events_3_a.compact", "events_4_a"].map(PathBuf::from));
        assert_eq!(files.missing_file_count, 0);
        assert!(files.is_compacted);
    }
}
