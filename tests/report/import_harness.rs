//! Runs `report` on repackaged logs, and compares the results with those of the originals.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Output, Stdio};

use flate2::write::GzEncoder;
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{build_report_command, get_fixture_path, get_json_jvms};

/// Recorded logs with dates or uptimes only, and with records of one or many lines.
pub const RECORDED_LOGS: [&str; 6] = [
    "jdk21-g1-pressure",
    "jdk25-zgc-pressure",
    "jdk11-serial-minimal-pressure",
    "jdk8-g1-pressure",
    "jdk8-cms-pressure",
    "jdk8-g1-minimal",
];

pub fn read_fixture(name: &str) -> String {
    fs::read_to_string(get_fixture_path(name)).unwrap()
}

/// Writes `content` to a file named `input`, and returns the JVMs of its report, named as from the file's directory.
pub fn get_jvms_of_content(content: impl AsRef<[u8]>) -> Vec<Value> {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("input"), content).unwrap();
    let mut jvms = get_json_jvms(directory.path().join("input"), &[]);
    for jvm in &mut jvms {
        jvm["jvm"] =
            jvm["jvm"].as_str().unwrap().replace(&format!("{}/", directory.path().display()), "").into();
    }
    jvms
}

/// Returns the name and the pause count of each of `jvms`, sorted by name.
pub fn list_pause_counts(jvms: &[Value]) -> Vec<(&str, u64)> {
    let mut counts: Vec<_> = jvms
        .iter()
        .map(|jvm| (jvm["jvm"].as_str().unwrap(), jvm["pauses"]["count"].as_u64().unwrap()))
        .collect();
    counts.sort_unstable();
    counts
}

/// Asserts that `actual` is one JVM with the values of `expected`, apart from its name.
#[track_caller]
pub fn assert_same_jvm(actual: &[Value], expected: &[Value], description: &str) {
    assert_eq!((actual.len(), expected.len()), (1, 1), "{description}");
    for (key, expected_value) in expected[0].as_object().unwrap().iter().filter(|(key, _)| *key != "jvm") {
        assert_eq!(&actual[0][key], expected_value, "{description}: {key}");
    }
}

/// Runs a JSON report on `path` from `directory`. Returns its exit status, its document and its stderr.
pub fn run_json_report(directory: &Path, path: &str, arguments: &[&str]) -> (i32, Value, String) {
    let mut command = build_report_command(path, arguments);
    parse_output(command.args(["--format", "json"]).current_dir(directory).output().unwrap())
}

/// Runs a JSON report on a pipe with `content`, with `temporary_directory` as `TMPDIR`.
pub fn run_json_report_on_stdin(content: &[u8], temporary_directory: &Path) -> (i32, Value, String) {
    let mut command = build_report_command("-", &["--format", "json"]);
    command
        .env("TMPDIR", temporary_directory)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // The report can end before it has read everything.
    _ = child.stdin.take().unwrap().write_all(content);
    parse_output(child.wait_with_output().unwrap())
}

fn parse_output(output: Output) -> (i32, Value, String) {
    let document = serde_json::from_slice(&output.stdout).unwrap_or_default();
    (output.status.code().unwrap(), document, String::from_utf8(output.stderr).unwrap())
}

pub fn get_jvms(document: &Value) -> &[Value] {
    document["jvms"].as_array().unwrap()
}

pub fn compress_with_gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}
