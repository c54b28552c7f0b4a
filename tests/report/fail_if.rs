//! `--fail-if`.

use std::fs::{self, File};
use std::path::Path;

use crate::harness::{
    assert_contains_all, build_report_command, format_path, generate_g1_run, get_fixture_path,
    run_failing_report, run_gated_report, run_report, write_temporary_log,
};

const FULL_GC_LINE: &str = "[2027-01-04T02:01:41.000+0000][101.000s][info][gc] GC(100) Pause Full \
                            (G1 Compaction Pause) 30M->10M(64M) 900.000ms\n";

/// Asserts the exit status for each condition of `cases`, and that stderr names the condition unless that is 0.
#[track_caller]
fn assert_statuses(log: impl AsRef<Path>, arguments: &[&str], cases: &[(&str, i32)]) {
    for &(condition, expected_status) in cases {
        let (status, stderr) = run_gated_report(&log, &[arguments, &["--fail-if", condition]].concat());
        assert_eq!(status, expected_status, "{condition}: {stderr}");
        assert_eq!(
            stderr.contains(&format!("--fail-if '{condition}'")),
            status != 0,
            "{condition}: {stderr}"
        );
    }
}

#[test]
fn absolute_condition_gives_status_3_only_above_its_limit() {
    let log = write_temporary_log(&generate_g1_run(2, 1..=100));
    let cases = [
        ("p50>49ms", 3),
        ("p50>51ms", 0),
        ("p90>89ms", 3),
        ("p90 > 0.091s", 0),
        ("p99>97000us", 3),
        ("p99>100ms", 0),
        ("max>100ms", 0),
        ("max>=100ms", 3),
        ("max>0", 3),
        ("overhead>5%", 3),
        ("overhead>5.05%", 0),
        ("overhead>=5.05%", 3),
        ("full_gcs>0", 0),
        ("finding=full_gc", 0),
        ("severity=critical", 0),
    ];
    assert_statuses(&log, &[], &cases);
    assert_statuses(&log, &["--until", "10s"], &[("max>10ms", 0), ("max>9ms", 3)]);
}

#[test]
fn full_gc_satisfies_count_and_finding_conditions() {
    let log = write_temporary_log(&(generate_g1_run(2, 1..=100) + FULL_GC_LINE));
    assert_statuses(&log, &[], &[("full_gcs>0", 3), ("full_gcs>1", 0), ("finding=full_gc", 3)]);
}

#[test]
fn severity_condition_includes_higher_severities() {
    let failing_log = get_fixture_path("jdk21-g1-pressure");
    assert_statuses(
        failing_log,
        &[],
        &[("severity=info", 3), ("severity>=warning", 3), ("severity>info", 3)],
    );
    assert_statuses(write_temporary_log(&generate_g1_run(2, [1; 100])), &[], &[("severity=warning", 0)]);
}

#[test]
fn relative_condition_compares_with_baseline_of_another_length() {
    let baseline = write_temporary_log(&generate_g1_run(2, [10; 300]));
    let log = write_temporary_log(&generate_g1_run(9, [12; 30]));
    let cases = [
        ("overhead>+19%", 3),
        ("overhead>+20%", 0),
        ("overhead>=+20%", 3),
        ("p99>+1ms", 3),
        ("p99>+3ms", 0),
        ("full_gcs>=+0%", 0),
    ];
    assert_statuses(&log, &["--baseline", format_path(&baseline)], &cases);
    assert_statuses(&baseline, &["--baseline", format_path(&log)], &[("max>-10%", 0), ("max>-20%", 3)]);

    let (_, stderr) =
        run_gated_report(&log, &["--baseline", format_path(&baseline), "--fail-if", "overhead>+5%"]);
    assert_contains_all(&stderr, &[format_path(&log), "from 1% in the baseline to 1.2% (+20%)"]);
}

#[test]
fn relative_condition_holds_for_any_rise_from_zero() {
    let baseline = write_temporary_log(&generate_g1_run(2, 1..=100));
    let log = write_temporary_log(&(generate_g1_run(2, 1..=100) + FULL_GC_LINE));
    assert_statuses(&log, &["--baseline", format_path(&baseline)], &[("full_gcs>+1000%", 3)]);
}

#[test]
fn condition_without_data_gives_status_1() {
    let conditions = [
        ("p99>1s", 1),
        ("overhead>50%", 1),
        ("full_gcs>0", 1),
        ("finding=full_gc", 1),
        ("severity=critical", 1),
    ];
    let log = write_temporary_log(&generate_g1_run(2, [10; 10]));
    assert_statuses(&log, &["--since", "1h"], &conditions);
    assert_statuses(&log, &["--since", "1.2s", "--until", "1.8s"], &conditions);
    let log_without_pauses = get_fixture_path("jdk17-zgc-minimal");
    assert_statuses(&log_without_pauses, &[], &conditions);
    assert_statuses(&log_without_pauses, &[], &[("finding=pauses_not_logged", 3)]);
    assert_statuses(
        &log,
        &["--baseline", format_path(&log_without_pauses)],
        &[("p99>+20%", 1), ("p99>1s", 0)],
    );
    let log_without_clock = get_fixture_path("jdk8-parallel-stdout");
    assert_statuses(log_without_clock, &[], &[("overhead>50%", 1), ("max>1h", 0)]);
}

#[test]
fn condition_that_holds_takes_precedence_over_one_without_data() {
    let arguments = ["--fail-if", "max>0", "--fail-if", "overhead>1%"];
    let (status, stderr) = run_gated_report(get_fixture_path("jdk8-parallel-stdout"), &arguments);
    assert_eq!(status, 3);
    assert_contains_all(&stderr, &["'max>0' holds for", "'overhead>1%' cannot be evaluated"]);
}

#[test]
fn absolute_condition_is_evaluated_for_each_jvm_that_has_collections() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("slow.log"), generate_g1_run(2, [300; 2])).unwrap();
    fs::write(directory.path().join("fast.log"), generate_g1_run(2, [10; 1000])).unwrap();
    let (status, stderr) = run_gated_report(&directory, &["--fail-if", "p99>200ms"]);
    assert_eq!((status, stderr.lines().count()), (3, 1), "{stderr}");
    assert_contains_all(&stderr, &["slow.log: the p99 pause is 300 ms"]);
    assert_statuses(&directory, &["--since", "1min"], &[("p99>200ms", 0)]);
}

#[test]
fn every_format_writes_same_report_and_fails_when_reading_stdin() {
    let log = write_temporary_log(&generate_g1_run(2, 1..=100));
    for format in ["text", "json", "html", "prometheus", "openmetrics"] {
        let run_with_stdin = |arguments: &[&str]| {
            let mut command = build_report_command("-", &["--format", format]);
            command.args(arguments).stdin(File::open(&log).unwrap()).output().unwrap()
        };
        let gated = run_with_stdin(&["--fail-if", "max>50ms"]);
        assert_eq!(gated.status.code(), Some(3), "{format}");
        assert!(gated.stdout == run_with_stdin(&[]).stdout, "{format}");
        run_report(&log, &["--format", format, "--baseline", format_path(&log), "--fail-if", "max>+1%"]);
    }
}

#[test]
fn closed_stdout_does_not_hide_condition_that_holds() {
    let log = write_temporary_log(&generate_g1_run(2, 1..=100));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = build_report_command(&log, &["--fail-if", "max>50ms"]).stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
}

#[test]
fn malformed_condition_gives_status_2_and_names_fix() {
    let log = write_temporary_log(&generate_g1_run(2, [10; 10]));
    for (condition, expected) in [
        ("p99", "quote it"),
        ("", "quote it"),
        ("p99>", "a duration with a unit"),
        ("p99>200", "a duration with a unit"),
        ("p99>20%", "a duration with a unit"),
        ("p99<200ms", "expected > or >="),
        ("p98>200ms", "expected one of p50, p90"),
        ("overhed>5%", "did you mean `overhead`?"),
        ("overhead>0.05", "a percentage"),
        ("overhead>nan%", "a percentage"),
        ("overhead>101%", "a percentage"),
        ("overhead>+20%", "add --baseline"),
        ("full_gcs>1.5", "a count"),
        ("full_gcs>+2", "such as +20%"),
        ("finding=heap_exhaustd", "did you mean `heap_exhausted`?"),
        ("finding>full_gc", "expected ="),
        ("severity=warn", "did you mean `warning`?"),
        ("severity>critical", "no severity is above"),
    ] {
        assert_contains_all(&run_failing_report(&log, &["--fail-if", condition], 2), &[expected]);
    }
}
