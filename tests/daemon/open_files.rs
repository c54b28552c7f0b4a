//! The limit on open files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;
use tempfile::tempdir;

use crate::support::{Daemon, append_bytes, format_pauses};

const LOG_COUNT: u32 = 300;

/// Creates [`LOG_COUNT`] logs with two pauses each, which `apps/*/gc.log` matches.
fn create_logs(directory: &Path) -> Vec<PathBuf> {
    let create_log = |index| {
        let log_directory = directory.join(format!("apps/{index}"));
        fs::create_dir_all(&log_directory).unwrap();
        append_bytes(log_directory.join("gc.log"), format_pauses(0..2));
        log_directory.join("gc.log")
    };
    (0..LOG_COUNT).map(create_log).collect()
}

/// Starts a daemon for the logs of [`create_logs`], with the given limits on descriptors.
fn start_limited_daemon(directory: &Path, soft_limit: u32, hard_limit: u32) -> Daemon {
    let script = format!(r#"ulimit -Sn {soft_limit} && ulimit -Hn {hard_limit} && exec "$@""#);
    let mut command = Command::new("/bin/sh");
    command.env_clear().current_dir(directory).args(["-c", &script, "sh", env!("CARGO_BIN_EXE_gc-exporter")]);
    command.args(["--state-dir", "state", "--web.listen-address", "127.0.0.1:0", "--detail", "compact"]);
    let daemon = Daemon::spawn(command.arg("apps/*/gc.log"));
    daemon.wait_until_ready();
    daemon
}

#[test]
fn soft_limit_is_raised_so_that_logs_deleted_during_sigstop_lose_no_pause() {
    let root = tempdir().unwrap();
    let log_paths = create_logs(root.path());
    let daemon = start_limited_daemon(root.path(), 64, 1024);
    let metrics = daemon.wait_until("gclog_pause_seconds_count", f64::from(2 * LOG_COUNT));
    assert_eq!(metrics.sum("process_max_fds"), 1024.0);

    daemon.process.send_signal(Signal::STOP);
    log_paths.iter().for_each(|path| append_bytes(path, format_pauses(2..5)));
    fs::remove_dir_all(root.path().join("apps")).unwrap();
    daemon.process.send_signal(Signal::CONT);

    let metrics = daemon.wait_until("gclog_jvm_exits_total", f64::from(LOG_COUNT));
    assert_eq!(metrics.get_pause_count(), Some(f64::from(5 * LOG_COUNT)));
    assert_eq!(metrics.sum(r#"gclog_exporter_limit_hits_total{limit="open_files"}"#), 0.0);
    assert!(metrics.sum("process_open_fds") < 50.0, "the deleted logs are still open");
}

#[test]
fn logs_beyond_the_hard_limit_are_read_and_counted_as_limit_hits() {
    let root = tempdir().unwrap();
    let log_paths = create_logs(root.path());
    let daemon = start_limited_daemon(root.path(), 64, 128);
    log_paths.iter().for_each(|path| append_bytes(path, format_pauses(2..5)));
    let metrics = daemon.wait_until("gclog_pause_seconds_count", f64::from(5 * LOG_COUNT));
    assert!(metrics.sum(r#"gclog_exporter_limit_hits_total{limit="open_files"}"#) > 0.0);
    assert_eq!(metrics.sum("gclog_exporter_errors_total"), 0.0);
}
