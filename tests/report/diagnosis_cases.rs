//! The conclusions about the logs in `tests/data/diagnosis`, whose problems are known by construction.
//!
//! Each log comes from `tests/java/GcScenario.java`. Its `expected.json` has the JVM's options, the program's arguments
//! and any of these expectations:
//!
//! | Key | Holds when |
//! |---|---|
//! | `exit_reason` | It is the report's `exit_reason` |
//! | `first_finding` | The first finding is one of these |
//! | `findings`, `absent_findings` | All of these are reported; none of these is |
//! | `healthy` | No finding is above `info` |
//! | `suggested_heap_bytes` | `sizing.heap_bytes` lies in this range |
//! | `heap_bytes_at_most` | `sizing.heap_bytes` is `null` or no larger |

use std::fs;

use serde_json::Value;

use crate::harness::get_json_jvm;
use crate::support::get_data_path;

/// Whether `report` meets the expectation `key`. Keys that describe the recording always hold.
fn is_expectation_met(report: &Value, key: &str, expected: &Value) -> bool {
    let findings = report["findings"].as_array().unwrap();
    let is_reported = |id: &Value| findings.iter().any(|finding| finding["id"] == *id);
    let heap_bytes = report["sizing"]["heap_bytes"].as_u64();
    match key {
        "jdk" | "jvm_options" | "scenario_arguments" | "description" => true,
        "exit_reason" => report["exit_reason"] == *expected,
        "first_finding" => expected.as_array().unwrap().contains(&report["findings"][0]["id"]),
        "findings" => expected.as_array().unwrap().iter().all(is_reported),
        "absent_findings" => !expected.as_array().unwrap().iter().any(is_reported),
        "healthy" => findings.iter().all(|finding| finding["severity"] == "info"),
        "suggested_heap_bytes" => (expected[0].as_u64()..=expected[1].as_u64()).contains(&heap_bytes),
        "heap_bytes_at_most" => heap_bytes <= expected.as_u64(),
        _ => panic!("unknown key {key} in expected.json"),
    }
}

#[test]
fn every_recorded_case_meets_its_expectations() {
    let mut failures = Vec::new();
    let directories: Vec<_> =
        fs::read_dir(get_data_path("diagnosis")).unwrap().map(|entry| entry.unwrap().path()).collect();
    for directory in &directories {
        let expectations: Value =
            serde_json::from_slice(&fs::read(directory.join("expected.json")).unwrap()).unwrap();
        let report = get_json_jvm(directory.join("gc.log"), &[]);
        for (key, expected) in expectations.as_object().unwrap() {
            if !is_expectation_met(&report, key, expected) {
                failures.push(format!("{}: {key} is not {expected}", directory.display()));
            }
        }
    }
    assert!(directories.len() >= 20, "only {} cases", directories.len());
    assert!(failures.is_empty(), "{failures:#?}");
}
