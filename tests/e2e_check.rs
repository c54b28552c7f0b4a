//! Passes the options that `check` prints through a shell to real JVMs.

#![cfg(test)]
#![cfg(feature = "e2e")]

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use support::{create_exporter_command, create_jdk_command, get_data_path, read_stdout};
use tempfile::tempdir;

/// Returns the rest of the line `log with` that `check` prints for `log`.
fn get_recommended_options(log: &Path) -> String {
    let output = read_stdout(create_exporter_command().arg("check").arg(log));
    let options = output.lines().find_map(|line| line.trim_start().strip_prefix("log with"));
    options.unwrap_or_else(|| panic!("no options in: {output}")).to_owned()
}

/// Runs `check` on a minimal log at `relative_path`, and JDK `version` with the options that it prints. Asserts that
/// the JVM writes a log at `expected_path`. Both paths start from the JVM's working directory.
fn assert_jvm_writes_log(version: u32, relative_path: &str, expected_path: &str) {
    let directory = tempdir().unwrap();
    let log = directory.path().join(relative_path);
    fs::create_dir_all(log.parent().unwrap()).unwrap();
    let fixture = if version == 8 { "jdk8-parallel-stdout" } else { "jdk11-serial-minimal-pressure" };
    fs::copy(get_data_path("logs").join(fixture).join("gc.log"), &log).unwrap();
    let options = get_recommended_options(&log);
    fs::remove_file(&log).unwrap();

    let java = create_jdk_command(version, "java");
    let script = format!("\"$0\" {options} -version");
    read_stdout(Command::new("bash").current_dir(&directory).args(["-c", &script]).arg(java.get_program()));
    let written_bytes = directory.path().join(expected_path).metadata().map_or(0, |metadata| metadata.len());
    assert!(written_bytes > 0, "JDK {version} did not write {expected_path:?} with {options}");
    assert!(!directory.path().join("executed").exists(), "{options}");
}

#[test]
fn printed_options_make_every_jdk_write_the_checked_path() {
    let long_name = "a long name ".repeat(12);
    let directory_names =
        [&long_name, "$(touch executed) `touch executed`", "12:30, it's a=b;\\*", "new\nline:é"];
    for version in [8, 11, 17, 21, 25] {
        for directory_name in directory_names {
            let path = format!("{directory_name}/gc.log");
            assert_jvm_writes_log(version, &path, &path);
        }
    }
}

#[test]
fn printed_options_name_a_substitute_only_if_the_jdk_rejects_the_path() {
    assert_jvm_writes_log(8, "a\"b/gc 1:5%.log", "a\"b/gc_1_5_.log");
    for version in [11, 17, 21, 25] {
        assert_jvm_writes_log(version, "logs/gc 1:5%.log", "logs/gc 1:5%.log");
        assert_jvm_writes_log(version, "logs/\"gc\".log", "logs/_gc_.log");
        assert_jvm_writes_log(version, "a\"b/gc.log", "gc.log");
        assert_jvm_writes_log(version, "50%pct/gc.log", "gc.log");
    }
}
