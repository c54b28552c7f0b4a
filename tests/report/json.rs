//! `--format json`: its statistics and its keys.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::harness::{
    assert_contains_all, generate_g1_run, get_fixture_path, get_json_jvm, get_json_jvms, write_temporary_log,
};
use crate::support::{self, get_data_path};

#[track_caller]
fn get_number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("expected a number, found {value}"))
}

/// Adds the keys of every object in `value` to `keys`, recursively.
fn collect_keys(value: &Value, keys: &mut BTreeSet<String>) {
    for (key, member) in value.as_object().into_iter().flatten() {
        keys.insert(key.clone());
        collect_keys(member, keys);
    }
    for element in value.as_array().into_iter().flatten() {
        collect_keys(element, keys);
    }
}

#[test]
fn totals_equal_metrics_for_every_fixture() {
    let jvms = get_json_jvms(get_data_path("logs"), &["--cycles"]);
    let fixture_count =
        fs::read_dir(get_data_path("logs")).unwrap().flatten().filter(|entry| entry.path().is_dir()).count();
    assert_eq!(jvms.len(), fixture_count);

    for jvm in jvms {
        let name = jvm["jvm"].as_str().unwrap();
        let metrics = support::run_report(name);
        assert_eq!(get_number(&jvm["pauses"]["count"]), metrics.sum("gclog_pause_seconds_count"), "{name}");
        assert_eq!(
            jvm["pauses"]["total_seconds"].as_f64().unwrap_or(0.0),
            metrics.sum("gclog_pause_seconds_sum"),
            "{name}"
        );
        let cycles = jvm["cycles"].as_array().unwrap();
        assert_eq!(cycles.len() as f64, get_number(&jvm["concurrent_cycles"]["count"]), "{name}");
        let timed_cycle_count = cycles.iter().filter(|cycle| !cycle["seconds"].is_null()).count();
        assert_eq!(timed_cycle_count as f64, metrics.sum("gclog_cycle_seconds_count"), "{name}");
        for cycle in cycles.iter().filter(|cycle| !cycle["paused_seconds"].is_null()) {
            let pauses = cycle["pauses"].as_array().unwrap();
            let pause_sum: f64 = pauses.iter().map(|pause| get_number(&pause["seconds"])).sum();
            assert!((pause_sum - get_number(&cycle["paused_seconds"])).abs() < 1e-9, "{name}: {cycle}");
        }
    }
}

#[test]
fn percentiles_are_within_one_percent_and_maximum_is_exact() {
    let log = write_temporary_log(&generate_g1_run(0, (1..=900).rev()));
    let pauses = &get_json_jvm(&log, &[])["pauses"];
    for (key, expected) in [("p50_seconds", 0.450), ("p99_seconds", 0.891)] {
        assert!((get_number(&pauses[key]) / expected - 1.0).abs() < 0.01, "{key} in {pauses}");
    }
    assert_eq!(pauses["max_seconds"], 0.9);
}

#[test]
fn covered_time_excludes_gap_between_runs() {
    let log = write_temporary_log(&(generate_g1_run(1, [10; 100]) + &generate_g1_run(9, [30; 100])));
    let jvm = get_json_jvm(&log, &[]);
    assert_eq!(jvm["jvm_starts"], 2);
    assert_eq!(jvm["covered_seconds"], 200.0);
    assert_eq!(jvm["stopped_ratio"], 0.02);
}

#[test]
fn log_without_clock_has_totals_and_null_pause_ratio() {
    let jvm = get_json_jvm(get_fixture_path("jdk8-parallel-stdout"), &[]);
    assert!(get_number(&jvm["pauses"]["count"]) > 0.0);
    assert!(jvm["stopped_ratio"].is_null());
    assert_contains_all(&jvm["notes"].to_string(), &["-XX:+PrintGCDateStamps"]);
}

#[test]
fn every_key_is_documented() {
    let profile = get_data_path("callers/jdk11-system-gc.collapsed.txt");
    let arguments = ["--cycles", "--profile", profile.to_str().unwrap()];
    let mut keys = BTreeSet::new();
    collect_keys(&get_json_jvm(get_fixture_path("jdk11-cms-pressure"), &arguments), &mut keys);

    let documentation = concat!(include_str!("../../docs/report.md"), include_str!("../../docs/findings.md"));
    keys.retain(|key| !documentation.contains(&format!("`{key}`")));
    assert!(keys.is_empty(), "docs/report.md does not document {keys:?}");
}

#[test]
fn durations_that_terse_zgc_omits_are_null() {
    let jvms = get_json_jvms(get_data_path("logs/jdk17-zgc-minimal/gc.log"), &["--cycles"]);
    assert_eq!(jvms[0]["concurrent_cycles"]["count"], 25);
    for pointer in [
        "/pauses/total_seconds",
        "/pauses/max_seconds",
        "/concurrent_cycles/total_seconds",
        "/explicit_gc/0/total_seconds",
        "/cycles/0/seconds",
        "/cycles/0/paused_seconds",
    ] {
        assert_eq!(jvms[0].pointer(pointer), Some(&Value::Null), "{pointer}");
    }
}
