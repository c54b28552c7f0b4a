//! `--baseline`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{
    assert_contains_all, format_path, generate_g1_run, get_fixture_path, run_failing_report, run_report,
    write_temporary_log,
};

/// Runs a JSON report, and returns its key `baseline`.
fn get_comparison(log: impl AsRef<Path>, baseline: impl AsRef<Path>, arguments: &[&str]) -> Value {
    let arguments = [&["--format", "json", "--baseline", format_path(&baseline)], arguments].concat();
    serde_json::from_str::<Value>(&run_report(log, &arguments)).unwrap()["baseline"].take()
}

/// Returns the element of the array `list` whose `key` is `name`.
fn find_entry<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|entry| entry[key] == name)
        .unwrap_or_else(|| panic!("{name} in {list}"))
}

#[track_caller]
fn assert_change(comparison: &Value, quantity: &str, expected_values: [f64; 2], expected_verdict: &str) {
    let change = find_entry(&comparison["quantities"], "quantity", quantity);
    for (side, expected) in ["before", "after"].into_iter().zip(expected_values) {
        assert!((change[side].as_f64().unwrap() - expected).abs() <= expected / 100.0, "{change}");
    }
    assert_eq!(change["verdict"], expected_verdict, "{change}");
}

/// Generates a run of `seconds` in which every tenth pause is a Full GC.
fn generate_run_with_full_gcs(seconds: usize) -> String {
    let young_pause = "Young (Normal) (G1 Evacuation Pause) 30M->10M(64M) 200";
    let pause_millis = (1..=seconds).map(|second| if second % 10 == 0 { 200 } else { 10 });
    generate_g1_run(2, pause_millis).replace(young_pause, "Full (G1 Compaction Pause) 30M->10M(64M) 200")
}

#[test]
fn logs_of_same_behavior_and_different_length_are_unchanged() {
    let short_log = write_temporary_log(&generate_run_with_full_gcs(100));
    let long_log = write_temporary_log(&generate_run_with_full_gcs(1000));
    let comparison = get_comparison(&long_log, &short_log, &[]);
    assert_eq!(comparison["before"]["covered_seconds"], 100.0);
    assert_eq!(comparison["after"]["covered_seconds"], 1000.0);
    assert_change(&comparison, "full_gcs_per_hour", [360.0, 360.0], "unchanged");
    assert_change(&comparison, "overhead_ratio", [0.029, 0.029], "unchanged");
    assert_change(&comparison, "pauses_per_hour", [3600.0, 3600.0], "unchanged");
}

#[test]
fn quantities_and_findings_are_better_or_worse_by_direction() {
    let slow_log = write_temporary_log(&generate_run_with_full_gcs(100));
    let fast_log = write_temporary_log(&generate_g1_run(9, [20; 50]));
    let comparison = get_comparison(&fast_log, &slow_log, &[]);
    assert_change(&comparison, "p50_seconds", [0.010, 0.020], "worse");
    assert_change(&comparison, "p99_seconds", [0.200, 0.020], "better");
    assert_change(&comparison, "full_gcs_per_hour", [360.0, 0.0], "better");
    assert_eq!(find_entry(&comparison["findings"], "id", "full_gc")["verdict"], "better");

    let reversed = get_comparison(&slow_log, &fast_log, &[]);
    assert_change(&reversed, "full_gcs_per_hour", [0.0, 360.0], "worse");
    assert_eq!(
        find_entry(&reversed["quantities"], "quantity", "full_gcs_per_hour")["change_ratio"],
        Value::Null
    );
    assert_eq!(find_entry(&reversed["findings"], "id", "full_gc")["verdict"], "worse");

    let text = run_report(&fast_log, &["--baseline", format_path(&slow_log)]);
    assert_contains_all(
        &text,
        &["Worse: median pause, p90 pause.", "Better: overhead, p99 pause", "360/h", "-90%"],
    );
    let page = run_report(&fast_log, &["--baseline", format_path(&slow_log), "--format", "html"]);
    assert_contains_all(&page, &["baseline", "360/h"]);
}

#[test]
fn doubled_pause_of_microseconds_is_unchanged() {
    let write_log = |duration| write_temporary_log(&generate_g1_run(2, [7; 10]).replace("7.000ms", duration));
    let comparison = get_comparison(write_log("0.040ms"), write_log("0.020ms"), &[]);
    assert_change(&comparison, "max_seconds", [0.00002, 0.00004], "unchanged");
    assert_change(&comparison, "overhead_ratio", [0.00002, 0.00004], "unchanged");
}

#[test]
fn several_jvms_are_pooled_by_covered_time() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("short.log"), generate_g1_run(2, [100; 10])).unwrap();
    fs::write(directory.path().join("long.log"), generate_g1_run(2, [10; 190])).unwrap();
    let log = write_temporary_log(&generate_g1_run(9, [10; 50]));
    let comparison = get_comparison(&log, &directory, &[]);
    assert_eq!(comparison["before"]["jvms"].as_array().unwrap().len(), 2);
    assert_change(&comparison, "overhead_ratio", [2.9 / 200.0, 0.01], "better");
    assert_change(&comparison, "p90_seconds", [0.010, 0.010], "unchanged");
    assert_change(&comparison, "p99_seconds", [0.100, 0.010], "better");
}

#[test]
fn baseline_without_logged_pauses_gives_unknown_instead_of_zero() {
    let log = write_temporary_log(&generate_run_with_full_gcs(100));
    let comparison = get_comparison(&log, get_fixture_path("jdk17-zgc-minimal"), &[]);
    for quantity in ["overhead_ratio", "p99_seconds", "full_gcs_per_hour"] {
        let change = find_entry(&comparison["quantities"], "quantity", quantity);
        assert_eq!([&change["before"], &change["verdict"]], [&Value::Null, &json!("unknown")]);
    }
    assert_eq!(find_entry(&comparison["findings"], "id", "full_gc")["verdict"], "unknown");
    assert_contains_all(&comparison["notes"].to_string(), &["In the baseline, 1 JVM logged no pauses"]);
}

#[test]
fn uptime_bound_limits_both_sides_and_date_limits_only_new_logs() {
    let baseline = write_temporary_log(&generate_g1_run(2, [[500; 10], [10; 10]].concat()));
    let log = write_temporary_log(&generate_g1_run(9, [[300; 10], [20; 10]].concat()));
    let by_uptime = get_comparison(&log, &baseline, &["--since", "10.5s"]);
    assert_change(&by_uptime, "max_seconds", [0.010, 0.020], "worse");
    let by_date = get_comparison(&log, &baseline, &["--since", "2027-01-04T09:00:10.5Z"]);
    assert_change(&by_date, "max_seconds", [0.500, 0.020], "better");
    assert_contains_all(&by_date["notes"].to_string(), &["does not limit the baseline"]);
}

#[test]
fn invalid_baseline_arguments_fail_before_any_output() {
    let log = write_temporary_log(&generate_g1_run(2, [10; 10]));
    assert_contains_all(&run_failing_report(&log, &["--baseline", "missing.log"], 1), &["missing.log"]);
    run_failing_report(&log, &["--baseline", format_path(&log), "--format", "prometheus"], 2);
    assert_contains_all(&run_failing_report("-", &["--baseline", "-"], 2), &["only once"]);
}

#[test]
fn every_key_and_quantity_of_comparison_is_documented() {
    let log = write_temporary_log(&generate_run_with_full_gcs(100));
    let comparison = get_comparison(&log, &log, &[]);
    let objects =
        [&comparison, &comparison["before"], &comparison["quantities"][0], &comparison["findings"][0]];
    let keys = objects.into_iter().flat_map(|object| object.as_object().unwrap().keys().map(String::as_str));
    let quantities = comparison["quantities"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| change["quantity"].as_str().unwrap());
    for name in keys.chain(quantities) {
        assert!(include_str!("../../docs/report.md").contains(&format!("`{name}`")), "{name}");
    }
}
