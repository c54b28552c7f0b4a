//! Tests of a state directory that cannot be written to.

use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::fixture::{SINGLE_LOG_CONFIG, StateFixture};
use crate::support::{Daemon, SyncEngine, append_bytes, wait_until};

const LISTEN_ADDRESS: &str = "127.0.0.1:0";
const UNPRIVILEGED_USER_ID: u32 = 65534;
const WILDCARD_CONFIG: &str = "sources: [{log: '*.log'}]";

fn set_mode(fixture: &StateFixture, name: &str, mode: u32) {
    fs::set_permissions(fixture.get_path(name), Permissions::from_mode(mode)).unwrap();
}

/// Starts an engine with a writable state directory, scrapes it and kills it. Returns the pause count.
fn count_pauses(fixture: &StateFixture) -> f64 {
    fixture.start_engine_with_address(WILDCARD_CONFIG, LISTEN_ADDRESS).scrape().get_pause_count().unwrap()
}

/// Runs the daemon with a read-only state directory until it shows `expected_count` pauses.
fn run_with_read_only_state(fixture: &StateFixture, expected_count: f64) {
    for entry in fs::read_dir(fixture.get_directory()).unwrap() {
        set_mode(fixture, entry.unwrap().file_name().to_str().unwrap(), 0o755);
    }
    set_mode(fixture, ".", 0o755);
    set_mode(fixture, "state/state.json", 0o444);
    set_mode(fixture, "state/state.lock", 0o444);
    set_mode(fixture, "state", 0o555);

    // Permissions do not apply to root. Another user may be unable to traverse the build directory, so the binary is
    // executed through a descriptor.
    let binary = File::open(env!("CARGO_BIN_EXE_gc-exporter")).unwrap();
    let mut command = Command::new(format!("/proc/self/fd/{}", binary.as_raw_fd()));
    if rustix::process::geteuid().is_root() {
        command.uid(UNPRIVILEGED_USER_ID).gid(UNPRIVILEGED_USER_ID);
    }
    command.env_clear().arg("--config").arg(fixture.get_path("exporter.yaml"));
    command.arg("--state-dir").arg(fixture.get_path("state")).args(["--web.listen-address", LISTEN_ADDRESS]);
    let old_state = fixture.read_state_file();
    let mut daemon = Daemon::spawn(&mut command);
    daemon.wait_until("gclog_pause_seconds_count", expected_count);
    daemon.wait_until("gclog_exporter_state_last_save_successful", 0.0);
    assert!(daemon.terminate().success());
    assert_eq!(fixture.read_state_file(), old_state);

    // File timestamps have the resolution of a timer tick.
    let write_time = fixture.get_state_path().metadata().unwrap().modified().unwrap();
    wait_until("the next timer tick", || write_time.elapsed().ok().filter(|age| age.as_millis() > 20));
    set_mode(fixture, "state", 0o700);
    set_mode(fixture, "state/state.json", 0o600);
}

#[test]
fn restart_after_read_only_run_continues_counters_if_no_file_is_missing() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    assert_eq!(count_pauses(&fixture), 3.0);
    fixture.append_pauses("gc.log", 3..5);
    fixture.rename_file("gc.log", "gc.log.0");
    fixture.append_pauses("gc.log", 5..8);
    run_with_read_only_state(&fixture, 8.0);
    assert_eq!(count_pauses(&fixture), 8.0);

    // The state is current again, so a missing file no longer resets the counters.
    fixture.delete_file("gc.log.0");
    fixture.delete_file("gc.log");
    fixture.append_pauses("gc.log", 8..9);
    assert_eq!(count_pauses(&fixture), 9.0);
}

#[test]
fn restart_after_read_only_run_resets_counters_if_a_file_is_missing() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    assert_eq!(count_pauses(&fixture), 3.0);
    fixture.append_pauses("gc.log", 3..5);
    fixture.rename_file("gc.log", "gc.log.0");
    fixture.append_pauses("gc.log", 5..8);
    run_with_read_only_state(&fixture, 8.0);

    fixture.delete_file("gc.log.0");
    assert_eq!(count_pauses(&fixture), 0.0);
    fixture.append_pauses("gc.log", 8..9);
    assert_eq!(count_pauses(&fixture), 1.0);
}

#[test]
fn restart_after_read_only_run_resets_unsaved_target_whose_first_file_is_missing() {
    let fixture = StateFixture::new();
    fixture.append_pauses("old.log", 0..3);
    assert_eq!(count_pauses(&fixture), 3.0);
    fixture.append_pauses("new.log.0", 0..5);
    fixture.append_pauses("new.log", 5..7);
    run_with_read_only_state(&fixture, 10.0);

    fixture.delete_file("new.log.0");
    assert_eq!(count_pauses(&fixture), 3.0);
}

#[test]
fn evidence_of_read_only_run_outlasts_a_run_that_does_not_poll_the_target() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    assert_eq!(count_pauses(&fixture), 3.0);
    fixture.append_pauses("gc.log", 3..5);
    run_with_read_only_state(&fixture, 5.0);

    fixture.start_engine_with_address("sources: [{log: other.txt}]", LISTEN_ADDRESS).shut_down();
    fixture.delete_file("gc.log");
    fixture.append_pauses("gc.log", 5..6);
    assert_eq!(count_pauses(&fixture), 0.0);
}

#[test]
fn without_state_directory_only_logs_created_after_startup_count_from_their_start() {
    let fixture = StateFixture::new();
    fixture.append_pauses("old.log", 0..3);
    append_bytes(fixture.get_path("regular-file"), "");
    let mut engine = SyncEngine::with_log(fixture.get_path("*.log"), &fixture.get_path("regular-file/state"));
    assert_eq!(engine.scrape().get_pause_count(), Some(0.0));
    fixture.append_pauses("new.log", 0..2);
    let metrics = engine.scrape();
    assert_eq!(metrics.get_pause_count(), Some(2.0));
    assert_eq!(metrics.sum("gclog_exporter_state_last_save_successful"), 0.0);
}

/// Returns an engine that has shown 5 pauses and saved 3. Its saves fail until `state/state.tmp` is removed.
fn start_engine_with_failing_saves(fixture: &StateFixture) -> SyncEngine {
    fixture.append_pauses("gc.log", 0..3);
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    engine.scrape();
    // A change of the sources rewrites the state file through this path.
    fs::create_dir(fixture.get_path("state/state.tmp")).unwrap();
    engine.reload_config(fixture.get_directory(), "sources: [{log: gc.log}, {log: other.log}]");
    fixture.append_pauses("gc.log", 3..5);
    let metrics = engine.scrape();
    assert_eq!(metrics.get_pause_count(), Some(5.0));
    assert_eq!(metrics.sum("gclog_exporter_state_last_save_successful"), 0.0);
    engine
}

#[test]
fn restart_after_failed_save_resets_counters() {
    let fixture = StateFixture::new();
    drop(start_engine_with_failing_saves(&fixture));
    fs::remove_dir(fixture.get_path("state/state.tmp")).unwrap();
    assert_eq!(fixture.count_pauses_after_restart(), 0.0);
}

#[test]
fn successful_save_after_failed_save_writes_all_records() {
    let fixture = StateFixture::new();
    let mut engine = start_engine_with_failing_saves(&fixture);
    fs::remove_dir(fixture.get_path("state/state.tmp")).unwrap();
    assert_eq!(engine.scrape().sum("gclog_exporter_state_last_save_successful"), 1.0);
    drop(engine);
    assert_eq!(fixture.count_pauses_after_restart(), 5.0);
}

#[test]
fn shutdown_recreates_deleted_state_directory() {
    let fixture = StateFixture::new();
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    engine.scrape();
    // The log lacks the start of its run, so a start without state would count none of its pauses.
    fixture.append_pauses("gc.log", 10..13);
    assert_eq!(engine.scrape().get_pause_count(), Some(3.0));
    fs::remove_dir_all(fixture.get_path("state")).unwrap();
    engine.shut_down();
    assert_eq!(fixture.count_pauses_after_restart(), 3.0);
}
