//! SIGHUP.

use std::fs;

use rustix::process::Signal;
use tempfile::tempdir;

use crate::fixtures::{LONG_EXPLICIT_PAUSE_LINE, wait_until_watched};
use crate::support::{Daemon, append_bytes, format_pauses};

#[test]
fn reload_keeps_the_counters_and_an_invalid_file_keeps_the_old_configuration() {
    let root = tempdir().unwrap();
    let write_config = |yaml| fs::write(root.path().join("exporter.yaml"), yaml).unwrap();
    write_config("sources: [{log: gc.log, name: before}]");
    let daemon = Daemon::start(root.path(), &["--config", "exporter.yaml"]);
    append_bytes(root.path().join("gc.log"), format_pauses(10..13));
    daemon.wait_until("gclog_pause_seconds_count", 3.0);

    write_config("sources: [{lgo: gc.log}]");
    daemon.process.send_signal(Signal::HUP);
    let metrics = daemon.wait_until("gclog_exporter_config_last_reload_successful", 0.0);
    assert_eq!(metrics.get_pause_count(), Some(3.0));

    write_config("sources: [{log: gc.log, name: after}]");
    daemon.process.send_signal(Signal::HUP);
    daemon.wait_until(r#"gclog_pause_seconds_count{jvm="after"}"#, 3.0);
}

#[test]
fn source_that_a_reload_adds_is_watched_and_read_without_a_scrape() {
    let root = tempdir().unwrap();
    let write_config = |yaml| fs::write(root.path().join("exporter.yaml"), yaml).unwrap();
    let log_paths = [root.path().join("a.log"), root.path().join("b.log")];
    log_paths.iter().for_each(|path| append_bytes(path, format_pauses(0..3)));
    write_config("sources: [{log: a.log}]");
    let daemon = Daemon::start(root.path(), &["--config", "exporter.yaml"]);

    write_config("sources: [{log: b.log}, {log: a.log}]");
    daemon.process.send_signal(Signal::HUP);
    wait_until_watched(&daemon, &log_paths);
    append_bytes(&log_paths[1], LONG_EXPLICIT_PAUSE_LINE);
    daemon.wait_for_log_text("long pause");
    daemon.wait_until("gclog_pause_seconds_count", 7.0);
}

#[test]
fn reload_warns_that_changed_http_limit_needs_a_restart() {
    let root = tempdir().unwrap();
    let write_config = |yaml| fs::write(root.path().join("exporter.yaml"), yaml).unwrap();
    write_config("sources: [{log: gc.log}]");
    let daemon = Daemon::start(root.path(), &["--config", "exporter.yaml"]);

    write_config("{sources: [{log: gc.log}], limits: {http_connections: 5}}");
    daemon.process.send_signal(Signal::HUP);
    daemon.wait_for_log_text("limits.http_* change only at a restart");
}
