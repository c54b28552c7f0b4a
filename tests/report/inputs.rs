//! The kinds of input: directories, standard input, and files without collections.

use std::fs::{self, File};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{
    assert_contains_all, build_report_command, generate_g1_run, run_failing_report, run_report,
    write_temporary_log,
};
use crate::import_harness::{get_jvms, list_pause_counts, run_json_report};
use crate::support::{Metrics, get_data_path, read_stdout};

#[test]
fn directory_is_sorted_by_pause_ratio_and_other_files_are_skipped() {
    let directory = TempDir::new().unwrap();
    for (name, text) in [
        ("a.log", generate_g1_run(0, [1; 9])),
        ("b.log", generate_g1_run(0, [90; 9])),
        ("c.log", generate_g1_run(0, [9; 9])),
        ("notes.txt", "hello\n".to_owned()),
        ("empty.log", String::new()),
    ] {
        fs::write(directory.path().join(name), text).unwrap();
    }

    let output = read_stdout(build_report_command(".", &[]).current_dir(&directory));
    let first_column: Vec<&str> = output.lines().take(4).filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(first_column, ["JVM", "b.log", "c.log", "a.log"], "{output}");
}

#[test]
fn empty_file_exits_with_status_1() {
    let stderr = run_failing_report(write_temporary_log(""), &[], 1);
    assert_contains_all(&stderr, &["is empty"]);
}

#[test]
fn log_without_collections_succeeds_and_is_not_called_healthy() {
    let log = write_temporary_log(&generate_g1_run(0, []));
    for format in ["text", "html"] {
        let output = run_report(&log, &["--format", format]);
        assert_contains_all(&output, &["No pause has been logged"]);
        assert!(!output.contains("No findings"), "{output}");
    }
    assert!(run_report(&log, &["--format", "openmetrics"]).ends_with("# EOF\n"));
}

#[test]
fn standard_input_is_combined_with_profile() {
    let log = write_temporary_log("[1.0s][info][gc] GC(0) Pause Full (System.gc()) 9M->2M(64M) 20.000ms\n");
    let mut command = build_report_command("-", &["--profile"]);
    command.arg(get_data_path("callers/jdk11-system-gc.collapsed.txt")).stdin(File::open(&log).unwrap());
    assert_contains_all(&read_stdout(&mut command), &["Callers of System.gc()", "The main caller is"]);
}

#[test]
fn all_logs_are_read_when_they_exceed_open_file_limit() {
    let directory = TempDir::new().unwrap();
    for index in 0..600 {
        fs::write(directory.path().join(format!("{index}.log")), generate_g1_run(0, [1, 2])).unwrap();
    }

    let script = r#"ulimit -n 400 && exec "$0" report --format prometheus "$1""#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_gc-exporter")]).arg(directory.path());
    assert_eq!(Metrics::parse(&read_stdout(&mut shell)).get_pause_count(), Some(1200.0));
}

#[test]
fn directory_whose_name_looks_like_a_pattern_is_a_directory() {
    let directory = TempDir::new().unwrap();
    for name in ["run{a-b}", "50%pct", "{app}", "what?"] {
        fs::create_dir(directory.path().join(name)).unwrap();
        fs::write(directory.path().join(name).join("gc.log"), generate_g1_run(0, [1, 2])).unwrap();
        for argument in [name.to_owned(), format!("{name}/*.log"), format!("./{name}/gc.log")] {
            let (_, document, stderr) = run_json_report(directory.path(), &argument, &[]);
            assert_eq!(stderr, "");
            assert_eq!(list_pause_counts(get_jvms(&document)), [(&*format!("{name}/gc.log"), 2)]);
        }
    }
}
