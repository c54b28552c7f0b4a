//! The cases in which a log ends inside a pause, but `gclog_current_pause_seconds` must be zero.

use std::fs;
use std::path::Path;
use std::time::Duration;

use tempfile::tempdir;

use crate::fixtures::{UNFINISHED_PAUSE_LINES, set_file_age};
use crate::support::{SyncEngine, append_bytes, format_pauses};

/// Starts an engine on `gc.log` in `directory`, which ends with a pause that began `pause_age` ago.
fn start_engine_in_pause(directory: &Path, pause_age: Duration) -> SyncEngine {
    let log_path = directory.join("gc.log");
    append_bytes(&log_path, format_pauses(0..3) + UNFINISHED_PAUSE_LINES);
    set_file_age(&log_path, pause_age);
    SyncEngine::with_log(&log_path, &directory.join("state"))
}

#[test]
fn deleted_log_has_no_pause_in_progress() {
    let root = tempdir().unwrap();
    let mut engine = start_engine_in_pause(root.path(), Duration::from_secs(5));
    assert!(engine.scrape().sum("gclog_current_pause_seconds") >= 5.0);
    fs::remove_file(root.path().join("gc.log")).unwrap();
    assert_eq!(engine.scrape_at_once().sum("gclog_current_pause_seconds"), 0.0);
}

#[test]
fn log_that_was_last_written_hours_ago_has_no_pause_in_progress() {
    let root = tempdir().unwrap();
    let metrics = start_engine_in_pause(root.path(), Duration::from_hours(3)).scrape();
    assert_eq!(metrics.sum("gclog_current_pause_seconds"), 0.0);
    assert_eq!(metrics.sum("gclog_jvm_running"), 1.0);
}
