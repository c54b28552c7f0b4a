//! When a run ends: `gclog_jvm_running` and `gclog_jvm_exits_total`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use tempfile::tempdir;

use crate::fixtures::{
    EXIT_LINES, START_LINE, UNFINISHED_PAUSE_LINES, create_open_log, set_file_age, wait_until_watched,
};
use crate::support::{Daemon, Metrics, SyncEngine, append_bytes, format_pauses, wait_until};

/// Asserts the value of `gclog_jvm_running`, and that the counted exits have exactly `expected_reasons`.
#[track_caller]
fn assert_lifecycle(metrics: &Metrics, expected_running: f64, expected_reasons: &[&str]) {
    assert_eq!(metrics.sum("gclog_jvm_running"), expected_running);
    assert_eq!(metrics.sum("gclog_jvm_exits_total"), expected_reasons.len() as f64);
    for reason in expected_reasons {
        assert!(metrics.sum(&format!(r#"gclog_jvm_exits_total{{reason="{reason}"}}"#)) > 0.0, "{reason}");
    }
}

fn format_run(pause_count: u32) -> String {
    START_LINE.to_owned() + &format_pauses(0..pause_count)
}

/// Starts a daemon for the existing `gc.log` in `directory`. Returns once that file's creation is 200 ms old,
/// because an earlier close is taken for that of a tool.
fn start_watching_daemon(directory: &Path) -> Daemon {
    let log_path = directory.join("gc.log");
    let daemon = Daemon::start(directory, &["gc.log"]);
    wait_until_watched(&daemon, &[&log_path]);
    let modified = log_path.metadata().unwrap().modified().unwrap();
    wait_until("the log to age", || modified.elapsed().ok().filter(|age| age.as_millis() > 200));
    daemon
}

#[test]
fn exit_lines_end_the_run_and_the_next_start_begins_another() {
    let root = tempdir().unwrap();
    let log_path = root.path().join("gc.log");
    append_bytes(&log_path, format_run(3));
    let mut engine = SyncEngine::with_log(&log_path, &root.path().join("state"));
    assert_lifecycle(&engine.scrape(), 1.0, &[]);
    append_bytes(&log_path, EXIT_LINES);
    assert_lifecycle(&engine.scrape(), 0.0, &["clean_exit"]);
    append_bytes(&log_path, format_run(1));
    assert_lifecycle(&engine.scrape(), 1.0, &["clean_exit"]);
}

#[test]
fn successor_in_the_same_file_ends_a_run_that_was_in_a_pause() {
    let root = tempdir().unwrap();
    let log_path = root.path().join("gc.log");
    append_bytes(&log_path, format_run(3) + UNFINISHED_PAUSE_LINES);
    let mut engine = SyncEngine::with_log(&log_path, &root.path().join("state"));
    assert_lifecycle(&engine.scrape(), 1.0, &[]);
    append_bytes(&log_path, format_run(1));
    assert_lifecycle(&engine.scrape(), 1.0, &["in_pause"]);
}

#[test]
fn successor_in_another_file_ends_a_run_only_after_a_minute_of_silence() {
    let root = tempdir().unwrap();
    append_bytes(root.path().join("gc-7.log"), format_run(3));
    set_file_age(root.path().join("gc-7.log"), Duration::from_secs(1));
    let mut engine = SyncEngine::with_log(root.path().join("gc-%p.log"), &root.path().join("state"));
    engine.scrape();
    append_bytes(root.path().join("gc-8.log"), format_run(2).replace("10.000ms", "11.000ms"));
    assert_lifecycle(&engine.scrape_after_grace_period(), 1.0, &[]);
    engine.advance_clock(60);
    assert_lifecycle(&engine.scrape(), 1.0, &["unknown"]);
}

#[test]
fn deletion_ends_the_run_once_even_across_a_restart() {
    let root = tempdir().unwrap();
    let log_path = root.path().join("gc.log");
    let state_directory = root.path().join("state");
    append_bytes(&log_path, format_run(3));
    let mut engine = SyncEngine::with_log(&log_path, &state_directory);
    engine.scrape();
    fs::remove_file(&log_path).unwrap();
    assert_lifecycle(&engine.scrape_after_grace_period(), 0.0, &["unknown"]);
    engine.shut_down();
    let metrics = SyncEngine::with_log(&log_path, &state_directory).scrape_after_grace_period();
    assert_lifecycle(&metrics, 0.0, &["unknown"]);
}

#[test]
fn close_by_the_writer_ends_the_run_without_a_scrape() {
    let root = tempdir().unwrap();
    let log_file = create_open_log(root.path().join("gc.log"), &(format_run(3) + UNFINISHED_PAUSE_LINES));
    let daemon = start_watching_daemon(root.path());
    drop(log_file);
    daemon.wait_for_log_text("JVM exited");
    let metrics = daemon.wait_until("gclog_jvm_running", 0.0);
    assert_lifecycle(&metrics, 0.0, &["in_pause"]);
    assert_eq!(metrics.sum("gclog_current_pause_seconds"), 0.0);
}

#[test]
fn close_by_the_writer_just_before_sigterm_is_logged_as_an_exit() {
    let root = tempdir().unwrap();
    let log_file = create_open_log(root.path().join("gc.log"), &format_run(3));
    let mut daemon = start_watching_daemon(root.path());
    drop(log_file);
    daemon.terminate();
    daemon.wait_for_log_text("JVM exited");
}

#[test]
fn close_by_a_tool_or_by_rotation_ends_no_run() {
    let root = tempdir().unwrap();
    let log_path = root.path().join("gc.log");
    let log_file = create_open_log(&log_path, &format_run(3));
    let daemon = start_watching_daemon(root.path());
    fs::read(&log_path).unwrap();
    append_bytes(&log_path, "");
    // Longer than the grace period, so that a wrong end would have been counted.
    std::thread::sleep(Duration::from_millis(1500));
    assert_lifecycle(&daemon.scrape(), 1.0, &[]);

    drop(log_file);
    fs::rename(&log_path, root.path().join("gc.log.0")).unwrap();
    let mut log_file = create_open_log(&log_path, "");
    std::thread::sleep(Duration::from_millis(1500));
    assert_lifecycle(&daemon.scrape(), 1.0, &[]);
    log_file.write_all(format_pauses(3..5).as_bytes()).unwrap();
    assert_lifecycle(&daemon.wait_until("gclog_pause_seconds_count", 5.0), 1.0, &[]);

    drop(log_file);
    assert_lifecycle(&daemon.wait_until("gclog_jvm_running", 0.0), 0.0, &["unknown"]);
}
