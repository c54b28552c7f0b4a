//! The source key `discard_overlapping_runs_shorter_than`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use tempfile::tempdir;

use crate::fixtures::{EXIT_LINES, START_LINE, create_open_log, wait_until_watched};
use crate::support::{Daemon, SyncEngine, append_bytes, format_pauses, wait_until};

const CONFIG: &str = "sources: [{log: 'gc-%p.log', discard_overlapping_runs_shorter_than: 1h}]";

fn format_run(pause_count: u32) -> String {
    START_LINE.to_owned() + &format_pauses(0..pause_count)
}

fn start_daemon(directory: &Path) -> Daemon {
    fs::write(directory.join("exporter.yaml"), CONFIG).unwrap();
    let daemon = Daemon::start(directory, &["--config", "exporter.yaml"]);
    wait_until_watched(&daemon, &[directory]);
    daemon.scrape();
    daemon
}

fn wait_for_pause_count(daemon: &Daemon, expected_count: u32) {
    wait_until(&format!("a pause count of {expected_count}"), || {
        (daemon.scrape().get_pause_count() == Some(expected_count.into())).then_some(())
    });
}

/// Writes and closes the log of a short run in `directory`, and waits until the daemon has deleted it.
fn assert_short_run_is_deleted(directory: &Path) {
    let path = directory.join("gc-99.log");
    drop(create_open_log(&path, &format_run(9)));
    wait_until("the short run's log to be deleted", || (!path.exists()).then_some(()));
}

#[test]
fn overlapping_log_that_is_closed_early_is_deleted_and_not_counted() {
    let root = tempdir().unwrap();
    let daemon = start_daemon(root.path());
    let _main_log = create_open_log(root.path().join("gc-1.log"), &format_run(3));
    wait_for_pause_count(&daemon, 3);
    let finished_run = format_run(5) + EXIT_LINES;
    let killed_run = format_run(7);
    let short_runs =
        [("gc-40.log", &finished_run), ("gc-40.log", &killed_run), ("gc-pid60.log.0.current", &killed_run)];
    for (name, text) in short_runs {
        let path = root.path().join(name);
        let log = create_open_log(&path, text);
        assert_eq!(daemon.scrape().get_pause_count(), Some(3.0), "{name}");
        assert!(path.exists(), "{name} was deleted while it was open");
        drop(log);
        wait_until("the log to be deleted", || (!path.exists()).then_some(()));
    }
    let metrics = daemon.scrape();
    assert_eq!(metrics.get_pause_count(), Some(3.0));
    assert_eq!(metrics.sum("gclog_jvm_starts_total"), 1.0);
    assert_eq!(metrics.sum("gclog_jvm_exits_total"), 0.0);
}

#[test]
fn consecutive_short_runs_are_counted_and_kept() {
    let root = tempdir().unwrap();
    let daemon = start_daemon(root.path());
    let paths = ["gc-7.log", "gc-8.log", "gc-9.log"].map(|name| root.path().join(name));
    for (pause_count, path) in (1..).zip(&paths) {
        drop(create_open_log(path, &format_run(pause_count)));
    }
    wait_for_pause_count(&daemon, 6);
    assert!(paths.iter().all(|path| path.exists()));
}

#[test]
fn pending_log_is_included_when_the_earlier_run_ends() {
    let root = tempdir().unwrap();
    let daemon = start_daemon(root.path());
    let launcher_log = create_open_log(root.path().join("gc-7.log"), &format_run(1));
    wait_for_pause_count(&daemon, 1);
    let main_path = root.path().join("gc-1.log");
    let main_log = create_open_log(&main_path, &format_run(4));
    assert_short_run_is_deleted(root.path());
    assert_eq!(daemon.scrape().get_pause_count(), Some(1.0));

    drop(launcher_log);
    wait_for_pause_count(&daemon, 5);
    assert_short_run_is_deleted(root.path());

    drop(main_log);
    drop(create_open_log(root.path().join("gc-8.log"), &format_run(2)));
    wait_for_pause_count(&daemon, 7);
    assert!(main_path.exists());
}

#[test]
fn rotation_does_not_end_the_earlier_run() {
    let file_names = [
        ["gc-1.log", "gc-1.log.0", "gc-1.log"],
        ["gc-pid1.log.0.current", "gc-pid1.log.0", "gc-pid1.log.1.current"],
    ];
    for names in file_names {
        let root = tempdir().unwrap();
        let [old_path, archive_path, new_path] = names.map(|name| root.path().join(name));
        let daemon = start_daemon(root.path());
        let old_file = create_open_log(&old_path, &format_run(3));
        wait_for_pause_count(&daemon, 3);
        drop(old_file);
        fs::rename(old_path, archive_path).unwrap();
        let _new_file = create_open_log(new_path, &format_pauses(3..4));
        wait_for_pause_count(&daemon, 4);
        assert_short_run_is_deleted(root.path());
    }
}

#[test]
fn log_that_is_reopened_and_written_has_a_running_run() {
    let root = tempdir().unwrap();
    let daemon = start_daemon(root.path());
    let path = root.path().join("gc-pid1.log.0.current");
    drop(create_open_log(&path, &format_run(3)));
    wait_for_pause_count(&daemon, 3);
    let mut log = File::create(&path).unwrap();
    log.write_all(format_run(1).as_bytes()).unwrap();
    // The file system's clock is coarse, so an immediate write can have a time before that of the close.
    log.set_modified(SystemTime::now()).unwrap();
    assert_short_run_is_deleted(root.path());
}

#[test]
fn existing_logs_are_included_and_count_as_running_only_after_a_write() {
    let root = tempdir().unwrap();
    let mut main_log = create_open_log(root.path().join("gc-1.log"), &format_run(3));
    append_bytes(root.path().join("gc-40.log"), format_run(5) + EXIT_LINES);
    let daemon = start_daemon(root.path());
    wait_for_pause_count(&daemon, 8);
    drop(create_open_log(root.path().join("gc-41.log"), &format_run(2)));
    wait_for_pause_count(&daemon, 10);
    main_log.write_all(format_pauses(3..4).as_bytes()).unwrap();
    assert_short_run_is_deleted(root.path());
    wait_for_pause_count(&daemon, 11);
}

#[test]
fn run_of_another_target_does_not_hold_back_a_log() {
    let root = tempdir().unwrap();
    let mut engine = SyncEngine::with_config(root.path(), &CONFIG.replace("gc-%p", "*-%p"));
    engine.scrape();
    let _first_log = create_open_log(root.path().join("shop-1.log"), &format_run(3));
    let _second_log = create_open_log(root.path().join("cart-2.log"), &format_run(4));
    assert_eq!(engine.scrape().sum("gclog_jvm_starts_total"), 2.0);
}

/// Returns an engine for `directory`, and the open log of a running run with one pause.
fn start_engine_with_running_run(directory: &Path) -> (SyncEngine, File) {
    let mut engine = SyncEngine::with_config(directory, CONFIG);
    engine.scrape();
    let main_log = create_open_log(directory.join("gc-1.log"), &format_run(1));
    assert_eq!(engine.scrape().get_pause_count(), Some(1.0));
    (engine, main_log)
}

#[test]
fn overlapping_log_counts_from_its_first_byte_after_the_minimum_duration() {
    let root = tempdir().unwrap();
    let (mut engine, _main_log) = start_engine_with_running_run(root.path());
    let _second_log = create_open_log(root.path().join("gc-7.log"), &format_run(4));
    assert_eq!(engine.scrape().get_pause_count(), Some(1.0));
    engine.advance_clock(3590);
    assert_eq!(engine.scrape().get_pause_count(), Some(1.0));
    engine.advance_clock(11);
    assert_eq!(engine.scrape().get_pause_count(), Some(5.0));
}

#[test]
fn rotated_log_is_included_before_the_minimum_duration() {
    let root = tempdir().unwrap();
    let (mut engine, _main_log) = start_engine_with_running_run(root.path());
    append_bytes(root.path().join("gc-7.log.0"), format_run(4));
    append_bytes(root.path().join("gc-7.log"), format_pauses(4..6));
    assert_eq!(engine.scrape().get_pause_count(), Some(7.0));
}
