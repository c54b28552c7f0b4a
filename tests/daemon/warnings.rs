//! The conditions that the daemon warns about.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use crate::support::{Daemon, append_bytes, format_pauses, get_data_path, read_stdout, send_get_request};

const NOBODY_ID: u32 = 65534;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Starts a daemon that follows `gc.log` in `directory`, as a user to whom file modes apply.
fn spawn_unprivileged_daemon(directory: &Path) -> Daemon {
    set_mode(directory, 0o777);
    // Root can read any file, so it runs the daemon as `nobody`, from a path that this user can access.
    // `cp` makes the copy, because a descriptor that another test's child inherits would cause ETXTBSY.
    let binary_path = directory.join("gc-exporter");
    read_stdout(Command::new("cp").arg(env!("CARGO_BIN_EXE_gc-exporter")).arg(&binary_path));
    let mut command = Command::new(binary_path);
    command.current_dir(directory);
    command.args(["--state-dir", "state", "--web.listen-address", "127.0.0.1:0", "gc.log"]);
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY_ID).gid(NOBODY_ID);
    }
    Daemon::spawn(&mut command)
}

#[test]
fn zgc_log_without_phases_causes_one_warning_that_names_the_flag() {
    let root = tempdir().unwrap();
    let log_path = get_data_path("logs/jdk17-zgc-minimal/gc.log");
    let mut daemon = Daemon::start(root.path(), &[log_path.to_str().unwrap()]);
    for _ in 0..3 {
        daemon.scrape();
    }
    daemon.wait_for_log_text("-Xlog:gc*");
    daemon.terminate();
    assert_eq!(daemon.read_stderr().matches("-Xlog:gc*").count(), 1);
}

#[test]
fn unreadable_log_is_reported_and_is_read_once_its_mode_allows() {
    let root = tempdir().unwrap();
    let log_path = root.path().join("gc.log");
    append_bytes(&log_path, format_pauses(0..3));
    set_mode(&log_path, 0);
    let daemon = spawn_unprivileged_daemon(root.path());
    assert_eq!(daemon.wait_until("gclog_exporter_unreadable_files", 1.0).get_pause_count(), None);
    daemon.wait_for_log_text("gc.log\": Permission denied");

    set_mode(&log_path, 0o644);
    let metrics = daemon.wait_until("gclog_pause_seconds_count", 3.0);
    assert_eq!(metrics.sum("gclog_exporter_unreadable_files"), 0.0);
    assert_eq!(metrics.sum(r#"gclog_exporter_errors_total{kind="read"}"#), 1.0);
}

#[test]
fn rotated_file_that_becomes_unreadable_does_not_hide_recent_pauses_from_the_status_page() {
    let root = tempdir().unwrap();
    let rotated_path = root.path().join("gc.log.0");
    append_bytes(&rotated_path, format_pauses(0..5));
    append_bytes(root.path().join("gc.log"), format_pauses(5..8));
    let daemon = spawn_unprivileged_daemon(root.path());
    daemon.wait_until_ready();
    set_mode(&rotated_path, 0);

    let (_, page) = send_get_request(&daemon.address, "/?jvm=gc.log").unwrap();
    assert!(page.contains("in 3 pauses"), "{page}");
}
