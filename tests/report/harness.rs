//! Writes logs, runs `report` on them, and parses its output.

use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::support::{create_exporter_command, get_data_path, read_stdout};

/// One Shenandoah cycle that `jcmd GC.run` requested. The log has uptimes but no wall clock.
pub const SHENANDOAH_CYCLE_LOG: &str = "\
[912.400s][info][gc] Trigger: Explicit GC request (Diagnostic Command)
[912.402s][info][gc] GC(7) Concurrent reset 1.900ms
[912.404s][info][gc] GC(7) Pause Init Mark (unload classes) 2.000ms
[912.480s][info][gc] GC(7) Concurrent marking (unload classes) 76.000ms
[912.677s][info][gc] GC(7) Pause Final Mark (unload classes) 197.500ms
[912.678s][info][gc] GC(7) Concurrent cleanup 900M->700M(4096M) 0.200ms
[912.681s][info][gc] GC(7) Concurrent evacuation 3.000ms
[912.682s][info][gc] GC(7) Pause Init Update Refs 0.041ms
[912.718s][info][gc] GC(7) Concurrent update references 36.000ms
[912.719s][info][gc] GC(7) Pause Final Update Refs 0.450ms
[912.719s][info][gc] GC(7) Concurrent cleanup 720M->200M(4096M) 0.080ms
";

/// Returns the path of the real log in `tests/data/logs/NAME`.
pub fn get_fixture_path(name: &str) -> PathBuf {
    get_data_path("logs").join(name).join("gc.log")
}

/// Writes `text` to a log that is deleted when the result is dropped.
pub fn write_temporary_log(text: &str) -> NamedTempFile {
    let log = tempfile::Builder::new().prefix("gc-").suffix(".log").tempfile().unwrap();
    fs::write(&log, text).unwrap();
    log
}

/// Generates the log of a G1 run that starts at `start_hour` UTC on 2027-01-04. It has one young pause per
/// second, with each of the durations in `pause_millis`.
pub fn generate_g1_run(start_hour: u32, pause_millis: impl IntoIterator<Item = u32>) -> String {
    let format_decorators = |uptime_seconds: u32| {
        let hour = start_hour + uptime_seconds / 3600;
        let minute = uptime_seconds / 60 % 60;
        let second = uptime_seconds % 60;
        format!("[2027-01-04T{hour:02}:{minute:02}:{second:02}.000+0000][{uptime_seconds}.000s][info][gc]")
    };
    let mut text = format!("{} Using G1\n", format_decorators(0));
    for (gc_id, millis) in (0..).zip(pause_millis) {
        let decorators = format_decorators(gc_id + 1);
        let pause = "Pause Young (Normal) (G1 Evacuation Pause) 30M->10M(64M)";
        writeln!(text, "{decorators} GC({gc_id}) {pause} {millis}.000ms").unwrap();
    }
    text
}

/// Builds the command `gc-exporter report LOG ARGUMENTS...`.
pub fn build_report_command(log: impl AsRef<Path>, arguments: &[&str]) -> Command {
    let mut command = create_exporter_command();
    command.arg("report").arg(log.as_ref()).args(arguments);
    command
}

/// Runs a report that must succeed, and returns its stdout.
pub fn run_report(log: impl AsRef<Path>, arguments: &[&str]) -> String {
    read_stdout(&mut build_report_command(log.as_ref(), arguments))
}

/// Runs a report that must exit with `expected_status` and print nothing to stdout. Returns its stderr.
#[track_caller]
pub fn run_failing_report(log: impl AsRef<Path>, arguments: &[&str], expected_status: i32) -> String {
    let output = build_report_command(log.as_ref(), arguments).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(expected_status), "{arguments:?}: {stderr}");
    assert_eq!(output.stdout, b"");
    stderr
}

/// Runs a report that must write to stdout, and returns its exit status and its stderr.
#[track_caller]
pub fn run_gated_report(log: impl AsRef<Path>, arguments: &[&str]) -> (i32, String) {
    let output = build_report_command(log.as_ref(), arguments).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(!output.stdout.is_empty(), "{arguments:?}: {stderr}");
    (output.status.code().unwrap(), stderr)
}

/// Returns the path of `log` as an argument.
pub fn format_path(log: &impl AsRef<Path>) -> &str {
    log.as_ref().to_str().unwrap()
}

/// Runs a JSON report, and returns the elements of its `jvms`.
pub fn get_json_jvms(log: impl AsRef<Path>, arguments: &[&str]) -> Vec<Value> {
    let text = read_stdout(build_report_command(log.as_ref(), arguments).args(["--format", "json"]));
    let mut document: Value = serde_json::from_str(&text).unwrap();
    serde_json::from_value(document["jvms"].take()).unwrap()
}

/// Runs a JSON report, and returns the first element of its `jvms`.
pub fn get_json_jvm(log: impl AsRef<Path>, arguments: &[&str]) -> Value {
    get_json_jvms(log, arguments).remove(0)
}

/// Runs a JSON report, and returns the `findings` of its first JVM.
pub fn get_findings(log: impl AsRef<Path>) -> Vec<Value> {
    serde_json::from_value(get_json_jvm(log, &[])["findings"].take()).unwrap()
}

#[track_caller]
pub fn assert_contains_all(text: &str, expected_substrings: &[&str]) {
    for expected in expected_substrings {
        assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
    }
}
