//! How long a target stays in the scrape.

use std::fs;

use tempfile::tempdir;

use crate::fixtures::{EXIT_LINES, START_LINE};
use crate::support::{SyncEngine, append_bytes, format_pauses};

fn format_ended_run() -> String {
    [START_LINE, &format_pauses(0..3), EXIT_LINES].concat()
}

#[test]
fn ended_and_deleted_targets_leave_after_5_minutes_and_a_silent_one_stays() {
    let root = tempdir().unwrap();
    append_bytes(root.path().join("ended.log"), format_ended_run());
    append_bytes(root.path().join("deleted.log"), format_pauses(0..20));
    append_bytes(root.path().join("silent.log"), format_pauses(0..100));
    let mut engine = SyncEngine::with_log(root.path().join("*.log"), &root.path().join("state"));
    engine.poll_all();
    fs::remove_file(root.path().join("deleted.log")).unwrap();
    assert_eq!(engine.scrape_after_grace_period().sum("gclog_jvm_running"), 1.0);
    engine.advance_clock(270);
    assert_eq!(engine.scrape().get_pause_count(), Some(123.0));
    engine.advance_clock(31);
    assert_eq!(engine.scrape().get_pause_count(), Some(100.0));
    engine.advance_clock(30 * 24 * 3600);
    let metrics = engine.scrape();
    assert_eq!(metrics.get_pause_count(), Some(100.0));
    assert_eq!(metrics.sum("gclog_jvm_running"), 1.0);
}

#[test]
fn retention_begins_at_the_first_scrape_that_shows_the_end() {
    let root = tempdir().unwrap();
    append_bytes(root.path().join("gc.log"), format_ended_run());
    let mut engine = SyncEngine::with_log(root.path().join("gc.log"), &root.path().join("state"));
    engine.poll_all();
    engine.advance_clock(3600);
    assert_eq!(engine.scrape().get("gclog_jvm_running"), Some(0.0));
    engine.advance_clock(301);
    assert_eq!(engine.scrape().get("gclog_jvm_running"), None);
}

#[test]
fn retired_target_stays_out_after_a_restart_and_returns_with_its_next_run() {
    let root = tempdir().unwrap();
    let log_path = root.path().join("gc.log");
    let state_directory = root.path().join("state");
    append_bytes(&log_path, format_ended_run());
    let mut engine = SyncEngine::with_log(&log_path, &state_directory);
    engine.scrape();
    engine.shut_down();

    let mut engine = SyncEngine::with_log(&log_path, &state_directory);
    engine.advance_clock(301);
    assert_eq!(engine.scrape().get_pause_count(), None);
    append_bytes(&log_path, format_ended_run());
    let metrics = engine.scrape();
    assert_eq!(metrics.get_pause_count(), Some(6.0));
    assert_eq!(metrics.sum("gclog_jvm_exits_total"), 2.0);
}
