//! A finding's recommendation must name only options that the log's collector and JDK support.

use crate::harness::{get_findings, get_fixture_path, get_json_jvm};

/// Returns the recommendation of the finding `finding_id`, which the fixture must have.
#[track_caller]
fn get_recommendation(fixture_name: &str, finding_id: &str) -> String {
    let findings = get_findings(get_fixture_path(fixture_name));
    let Some(finding) = findings.iter().find(|finding| finding["id"] == finding_id) else {
        panic!("{fixture_name} has no finding {finding_id}: {findings:?}");
    };
    finding["cure"].as_str().unwrap().to_owned()
}

#[test]
fn explicit_gc_recommends_concurrent_option_only_where_it_replaces_full_gc() {
    for (fixture_name, is_expected) in [
        ("jdk21-g1-pressure", true),
        ("jdk8-cms-pressure", true),
        ("jdk17-parallel-pressure", false),
        ("jdk25-zgc-pressure", false),
        ("jdk17-g1-explicit-concurrent", false),
    ] {
        let recommendation = get_recommendation(fixture_name, "explicit_gc");
        assert_eq!(recommendation.contains("ExplicitGCInvokesConcurrent"), is_expected, "{fixture_name}");
    }
}

#[test]
fn explicit_gc_does_not_recommend_jfr_on_jdk_8() {
    assert!(!get_recommendation("jdk8-g1-pressure", "explicit_gc").contains("--jfr"));
}

#[test]
fn full_gc_in_tight_heap_recommends_heap_size_of_option_set() {
    for fixture_name in ["jdk8-g1-pressure", "jdk21-g1-pressure", "jdk17-parallel-pressure"] {
        let report = get_json_jvm(get_fixture_path(fixture_name), &[]);
        let option = format!("-Xmx{}m", report["sizing"]["heap_bytes"].as_u64().unwrap() >> 20);
        assert!(
            report["options"]["add"].as_array().unwrap().contains(&option.as_str().into()),
            "{fixture_name}"
        );
        assert!(get_recommendation(fixture_name, "full_gc").contains(&option), "{fixture_name}");
    }
}
