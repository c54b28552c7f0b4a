//! Tests of the totals of logs that were recorded from real JVMs.

use crate::fixtures::{list_cases, read_case, report_text};
use crate::support::{get_data_path, run_report};

#[test]
fn totals_equal_the_values_that_the_jvm_recorded() {
    let selectors = [
        ("pauses", "gclog_pause_seconds_count"),
        ("pause_seconds", "gclog_pause_seconds_sum"),
        ("full_gcs", r#"gclog_collections_total{kind="full"}"#),
        ("concurrent_seconds", "gclog_concurrent_phase_seconds_sum"),
        ("explicit_pause_seconds", "gclog_explicit_gc_pause_seconds_total"),
        ("cycles", r#"gclog_collections_total{kind="cycle"}"#),
        ("cycle_pause_seconds", "gclog_cycle_pause_seconds_sum"),
        ("safepoints", "gclog_safepoint_seconds_count"),
        ("safepoint_seconds", "gclog_safepoint_seconds_sum"),
        ("allocation_stalls", "gclog_allocation_stall_seconds_count"),
    ];
    for case in list_cases() {
        let expected: serde_json::Value =
            serde_json::from_slice(&std::fs::read(case.join("expected.json")).unwrap()).unwrap();
        let metrics = run_report(case.join("gc.log"));
        for (key, selector) in selectors.iter().filter(|(key, _)| expected.get(key).is_some()) {
            let actual = metrics.get(selector).unwrap_or(0.0);
            assert!((actual - expected[key].as_f64().unwrap()).abs() < 1e-7, "{case:?} {key}: {actual}");
        }
        for (cause, count) in expected["explicit"].as_object().into_iter().flatten() {
            assert_eq!(
                metrics.get(&format!("gclog_explicit_gc_total{{cause={cause:?}}}")),
                count.as_f64(),
                "{case:?} {cause}"
            );
        }
        assert_eq!(
            metrics.sum("gclog_unrecognized_lines_total") + metrics.sum("gclog_missed_collections_total"),
            0.0,
            "{case:?}"
        );
    }
}

#[test]
fn failure_count_equals_the_number_of_lines_that_name_the_failure() {
    for (case, reason, marker) in [
        ("jdk21-g1-pressure", "evacuation_failure", "(Evacuation Failure"),
        ("jdk8-g1-pressure", "evacuation_failure", "(to-space exhausted)"),
        ("jdk8-g1-minimal", "evacuation_failure", ")-- "),
        ("jdk9-g1-detailed", "evacuation_failure", "To-space exhausted"),
        ("jdk8-cms-pressure", "concurrent_mode_failure", "(concurrent mode failure)"),
        ("jdk8-cms-pressure", "promotion_failed", "(promotion failed)"),
        ("jdk25-zgc-pressure", "out_of_memory", "Out Of Memory ("),
    ] {
        let log = get_data_path("logs").join(case).join("gc.log");
        let line_count = std::fs::read_to_string(&log).unwrap().matches(marker).count();
        assert!(line_count > 0, "{case}");
        assert_eq!(
            run_report(log).sum(&format!("gclog_failures_total{{reason={reason:?}}}")),
            line_count as f64,
            "{case}"
        );
    }
}

#[test]
fn zgc_log_without_phases_reports_that_it_shows_no_pauses() {
    let metrics = run_report(get_data_path("logs/jdk17-zgc-minimal/gc.log"));
    assert_eq!(metrics.sum(r#"gclog_log_shows{what="pauses"}"#), 0.0);
    assert_eq!(metrics.get("gclog_current_pause_seconds"), None);
}

#[test]
fn restart_on_another_jdk_adds_the_totals_and_describes_the_second_jvm() {
    let legacy_log = read_case("jdk8-cms-pressure");
    let unified_log = read_case("jdk17-parallel-pressure");
    let expected_pause_count = report_text(&legacy_log).get_pause_count().unwrap()
        + report_text(&unified_log).get_pause_count().unwrap();
    for (log, collector) in
        [(legacy_log.clone() + &unified_log, "parallel"), (unified_log.clone() + &legacy_log, "cms")]
    {
        let metrics = report_text(log);
        assert_eq!(metrics.get_pause_count(), Some(expected_pause_count));
        assert_eq!(metrics.sum("gclog_jvm_starts_total"), 2.0);
        assert_eq!(metrics.sum(&format!("gclog_jvm_info{{collector={collector:?}}}")), 1.0);
    }
}
