//! The lines that the daemon logs about pauses, failures and exits.

use std::fs;

use serde_json::Value;
use tempfile::tempdir;

use crate::fixtures::{EXIT_LINES, LONG_EXPLICIT_PAUSE_LINE, START_LINE};
use crate::support::{Daemon, append_bytes, format_pauses, wait_until};

/// Returns the complete lines with `message` in the JSON log of `daemon`.
fn read_log_records(daemon: &Daemon, message: &str) -> Vec<Value> {
    let stderr = daemon.read_stderr();
    let lines = stderr.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let records = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    records.filter(|record| record["message"] == message).collect()
}

#[test]
fn long_pauses_and_explicit_gcs_are_logged_without_a_scrape_at_a_limited_rate() {
    let root = tempdir().unwrap();
    let mut daemon = Daemon::start(root.path(), &["--log.format", "json", "later/gc.log"]);
    fs::create_dir(root.path().join("later")).unwrap();
    append_bytes(
        root.path().join("later/gc.log"),
        format_pauses(0..3) + &LONG_EXPLICIT_PAUSE_LINE.repeat(200),
    );
    daemon.wait_for_log_text("explicit GC");
    daemon.terminate();
    let record = &read_log_records(&daemon, "long pause")[0];
    assert_eq!(record["seconds"], 1.2);
    assert_eq!(record["cause"], "system_gc");
    assert_eq!(record["at"], "9.000s");
    assert!(daemon.read_stderr().lines().count() < 50);
}

#[test]
fn every_exit_and_failure_is_logged_although_long_pauses_are_suppressed() {
    const RUN_COUNT: usize = 40;
    let root = tempdir().unwrap();
    let daemon = Daemon::start(root.path(), &["--log.format", "json", "gc.log"]);
    let failure_line = "[3.500s][info][gc] GC(2) To-space exhausted\n";
    let run_text = [
        START_LINE,
        &format_pauses(0..2),
        failure_line,
        &format_pauses(2..3).replace("[3.000s]", "[3.500s]"),
        LONG_EXPLICIT_PAUSE_LINE,
        EXIT_LINES,
    ];
    append_bytes(root.path().join("gc.log"), run_text.concat().repeat(RUN_COUNT));
    let exits = wait_until("a line for each exit", || {
        Some(read_log_records(&daemon, "JVM exited")).filter(|records| records.len() >= RUN_COUNT)
    });
    assert_eq!(exits.len(), RUN_COUNT);
    assert!(exits.iter().all(|record| record["reason"] == "clean_exit" && record["jvm"] == "gc.log"));
    assert_eq!(read_log_records(&daemon, "GC failure").len(), RUN_COUNT);
    assert!(read_log_records(&daemon, "long pause").len() < RUN_COUNT);
    daemon.wait_until("gclog_failures_total", RUN_COUNT as f64);
}
