//! The start and the exit of the process.

use std::net::TcpListener;

use tempfile::tempdir;

use crate::support::{
    Daemon, append_bytes, create_exporter_command, format_pauses, get_data_path, run_report, send_get_request,
};

#[test]
fn daemon_serves_the_counters_of_report_and_exits_with_status_0() {
    let root = tempdir().unwrap();
    let log_path = get_data_path("logs/jdk17-shenandoah-pressure/gc.log");
    let mut daemon = Daemon::start(root.path(), &[log_path.to_str().unwrap()]);
    let metrics = daemon.scrape();
    assert_eq!(metrics.read_counters(), run_report(&log_path).read_counters());
    assert!(metrics.sum("process_resident_memory_bytes") > 0.0);
    assert_eq!(send_get_request(&daemon.address, "/-/healthy").unwrap().0, 200);
    assert!(daemon.terminate().success());
    daemon.wait_for_log_text("summary");
}

#[test]
fn sigterm_reads_the_last_lines_without_a_scrape() {
    let root = tempdir().unwrap();
    let mut daemon = Daemon::start(root.path(), &["gc.log"]);
    append_bytes(root.path().join("gc.log"), format_pauses(0..7));
    assert!(daemon.terminate().success());
    daemon.wait_for_log_text("pauses=7");
}

#[test]
fn failed_start_names_its_cause_and_sets_the_exit_status() {
    let root = tempdir().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let bound_address = listener.local_addr().unwrap().to_string();
    append_bytes(root.path().join("bad.yaml"), "source: []");
    append_bytes(root.path().join("j9.xml"), "<?xml version=\"1.0\" ?>\n<verbosegc>\n");
    append_bytes(root.path().join("x.jfr"), b"FLR\0\0\x02");
    for (arguments, expected_status, expected_text) in [
        (&["--web.listen-address", &bound_address, "gc.log"][..], 1, bound_address.as_str()),
        (&["--config", "bad.yaml"], 2, "did you mean `sources`"),
        (&["--config", "absent.yaml"], 2, "absent.yaml"),
        (&[], 2, "Usage"),
        (&["report", "absent.log"], 1, "absent.log"),
        (&["report", "j9.xml"], 1, "OpenJ9"),
        (&["report", "x.jfr"], 1, "--jfr"),
    ] {
        let output = create_exporter_command().current_dir(root.path()).args(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(expected_status), "{arguments:?}: {stderr}");
        assert!(stderr.contains(expected_text), "{arguments:?}: {stderr}");
    }
}
