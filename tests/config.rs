//! Tests the configuration: patterns, labels, thresholds and error messages.

#![allow(clippy::unwrap_used)]

mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gc_exporter::config::{Config, Detail, Flags, RESERVED_LABELS, THRESHOLD_NAMES};
use gc_exporter::metrics::JVM_FAMILIES;
use support::{SyncEngine, append_bytes, format_pauses};
use tempfile::tempdir;

/// Writes consecutive pauses, one to each of `files`, and returns the labels and the pause count of each
/// target of `sources`. A rotated file must precede its active file in `files`.
fn list_targets(files: &[&str], sources: &str) -> Vec<String> {
    let directory = tempdir().unwrap();
    let mut exporter = SyncEngine::with_config(directory.path(), &format!("sources: [{sources}]"));
    // A log that exists at the first poll and lacks the start of its run would not be counted.
    exporter.poll_all();
    for (gc_id, file) in (0..).zip(files) {
        fs::create_dir_all(directory.path().join(file).parent().unwrap()).unwrap();
        append_bytes(directory.path().join(file), format_pauses(gc_id..gc_id + 1));
    }
    let prefix = format!("{}/", directory.path().display());
    let format_target = |(series, count): (&str, f64)| {
        format!("{} {count}", series.split_once('{').unwrap().1.replace(&prefix, "").replace(['"', '}'], ""))
    };
    let mut targets: Vec<String> =
        exporter.scrape().select("gclog_pause_seconds_count").map(format_target).collect();
    targets.sort();
    targets
}

#[test]
fn each_wildcard_match_is_a_target_and_named_wildcards_become_labels() {
    let files = ["x/1/gc.log.0", "x/1/gc.log", "y/2/gc.log.3.current", "y/.hidden/gc.log"];
    assert_eq!(
        list_targets(&files, "{log: '{app}/{executor}/gc.log', labels: {team: 7}}"),
        ["app=x,executor=1,jvm=x/1/gc.log,team=7 2", "app=y,executor=2,jvm=y/2/gc.log,team=7 1"]
    );
    assert_eq!(
        list_targets(&["gc.log", "a/b/gc.log"], "{log: '**/gc.l?g'}"),
        ["jvm=a/b/gc.log 1", "jvm=gc.log 1"]
    );
}

#[test]
fn matches_of_pid_and_time_placeholders_are_one_target() {
    let files = ["gc-12-2027-01-02_17-07-10.log", "gc-pid13-2027-01-02_17-09-10.log.0.current", "gc-x.log"];
    assert_eq!(list_targets(&files, "{log: 'gc-%p-%t.log'}"), ["jvm=gc-%p-%t.log 2"]);
    assert_eq!(
        list_targets(&["gc.log.7.0", "gc.log.7", "gc.log.81234"], "{log: 'gc.log.%p', name: app}"),
        ["jvm=app 3"]
    );
}

#[test]
fn wildcard_that_matches_rotated_files_counts_each_pause_once() {
    for pattern in ["gc.log*", "gc.log.*", "gc*"] {
        assert_eq!(
            list_targets(&["gc.log.0", "gc.log.1", "gc.log"], &format!("{{log: '{pattern}'}}")),
            ["jvm=gc.log 3"]
        );
    }
    assert_eq!(list_targets(&["gc-2027-01-04", "gc-2027-01-05"], "{log: 'gc*'}").len(), 2);
}

#[test]
fn targets_with_same_name_get_distinct_jvm_labels() {
    assert_eq!(list_targets(&["a.log", "b.log"], "{log: '*.log', name: app}"), ["jvm=app 1", "jvm=b.log 1"]);
    assert_eq!(list_targets(&["a.log"], "{log: '*.log'}, {log: a.log}"), ["jvm=a.log 1"]);
    assert_eq!(list_targets(&["a.log"], "{log: '{id}.log', name: 'app-{id}'}"), ["id=a,jvm=app-a 1"]);
}

#[test]
fn captured_braces_are_not_expanded_in_name() {
    assert_eq!(
        list_targets(&["{b}/{a}/gc.log"], "{log: '{a}/{b}/gc.log', name: '{{a}-{b}-{c}'}"),
        // `list_targets` removes closing braces.
        ["a={b,b={a,jvm={{b-{a-{c 1"]
    );
}

#[test]
fn repeated_recursive_wildcards_match_a_deep_tree_once() {
    // Trying every way to divide this path among the wildcards would take years.
    let file = format!("{}gc.log", "d/".repeat(60));
    for pattern in ["**/".repeat(30), "**/d/".repeat(20), "**/*/".repeat(15)] {
        assert_eq!(list_targets(&[&file], &format!("{{log: '{pattern}gc.log'}}")), [format!("jvm={file} 1")]);
    }
}

#[test]
fn pattern_past_a_limit_gives_short_error_that_names_the_limit() {
    for (pattern, expected_text) in [
        ("*".repeat(5000), "it has 5000 bytes, and the limit is 4096 bytes"),
        ("*a".repeat(33), "it has 33 wildcards, and the limit is 32 wildcards"),
        ("**/".repeat(32) + "gc-%p", "it has 33 wildcards"),
        ("*/../*/../gc.log".to_owned(), "in 2 places, and the limit is 1"),
    ] {
        let flags = Flags { logs: vec![pattern.into()], ..Flags::default() };
        let message = Config::from_flags(&flags).unwrap_err().to_string();
        assert!(message.contains(expected_text) && message.len() < 400, "{message}");
    }
    for pattern in ["*a".repeat(32), "../../{app}/bin/../../gc.log".to_owned()] {
        Config::from_flags(&Flags { logs: vec![pattern.into()], ..Flags::default() }).unwrap();
    }
}

#[test]
fn invalid_configuration_gives_error_that_names_key_and_fix() {
    for (yaml, expected_parts) in [
        ("sources:\n  - log: a\n    lables: {}", &["line 3", "did you mean `labels`"][..]),
        ("listen-address: x\nsources: [{log: a}]", &["did you mean `listen_address`"]),
        ("detail: small\nsources: [{log: a}]", &["small", "compact"]),
        ("linger: 30\nsources: [{log: a}]", &["like 30s"]),
        ("", &["no sources"]),
        ("sources:\n  - /var/log/gc.log", &["- log: /path"]),
        ("sources:\n\t- log: a", &["line 2", "tabs"]),
        ("sources:\n  - log: *.log", &["in quotes"]),
        ("sources:\n  - log: “a”", &["line 2", "plain quotes"]),
        ("sources: [{log: a, labels: {x: 1, x: 2}}]", &["duplicate"]),
        ("sources: [{log: a, labels: {job: x}}]", &["\"job\"", "rename"]),
        ("sources: [{log: '/{cause}/gc.log'}]", &["\"cause\"", "rename"]),
        ("sources: [{log: a, labels: {my-team: x}}]", &["\"my-team\""]),
        ("sources: [{log: '/{a/gc.log'}]", &["braces"]),
        ("sources: [{log: a, name: x}, {log: b, name: x}]", &["same series"]),
        ("sources: [{log: '/{app}/gc.log', jfr: /jfr}]", &["{app}"]),
        ("pause_buckets: [1, 0.5]\nsources: [{log: a}]", &["pause_buckets", "[1.0, 0.5]", "ascending"]),
        (
            "sources: [{log: a, thresholds: {pause_p99: 1}}]",
            &["`pause_p99`", "did you mean `pause_p99_seconds`"],
        ),
        ("sources: [{log: a, thresholds: {paused_ratio: -1}}]", &["thresholds.paused_ratio", "-1"]),
        ("sources: [{log: a, thresholds: {paused_ratio: .nan}}]", &["thresholds.paused_ratio", "NaN"]),
        ("sources: [{log: a, thresholds: {paused_ratio: .inf}}]", &["thresholds.paused_ratio", "finite"]),
        ("sources: [{log: a, labels: {name: x}, thresholds: {paused_ratio: 1}}]", &["\"name\"", "rename"]),
        ("sources: [{log: '/{name}/gc.log', thresholds: {paused_ratio: 1}}]", &["\"name\"", "rename"]),
        ("limits: {jvms: 0}\nsources: [{log: a}]", &["limits.jvms is 0", "at least 1"]),
    ] {
        let directory = tempdir().unwrap();
        let message =
            Config::from_flags(&support::write_config(directory.path(), yaml)).unwrap_err().to_string();
        assert!(expected_parts.iter().all(|part| message.contains(part)), "{yaml}: {message}");
    }
}

#[test]
fn file_with_crlf_byte_order_mark_or_utf16_gives_same_config() {
    let text = "# caf\u{e9}\r\ndetail: compact\r\nsources:\r\n  - log: gc.log\r\n    name: caf\u{e9}\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf16] {
        let directory = tempdir().unwrap();
        let flags = support::write_config(directory.path(), "");
        fs::write(flags.config.as_ref().unwrap(), bytes).unwrap();
        let config = Config::from_flags(&flags).unwrap();
        assert_eq!(
            (config.metrics_config.detail, config.sources[0].name.as_deref()),
            (Detail::Compact, Some("caf\u{e9}"))
        );
        assert_eq!(config.sources[0].patterns.log.as_path(), directory.path().join("gc.log"));
    }
}

#[test]
fn example_config_reads_example_log_and_flag_overrides_its_detail() {
    let config = Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("config/exporter.yaml"));
    let state = tempdir().unwrap();
    let flags = Flags {
        config,
        detail: Some(Detail::Compact),
        state_dir: Some(state.path().into()),
        ..Flags::default()
    };
    let metrics = SyncEngine::with_flags(&flags).scrape();
    assert!(metrics.sum("gclog_pause_seconds_count") > 0.0);
    assert_eq!(metrics.get("gclog_safepoint_operation_seconds_count"), None);
}

#[test]
fn source_with_label_space_keeps_it_and_has_no_heap_spaces() {
    let directory = tempdir().unwrap();
    let log_path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/logs/jdk21-g1-pressure/gc.log");
    let config_path = directory.path().join("exporter.yaml");
    let config_text = format!("sources: [{{log: {log_path:?}, labels: {{space: production}}}}]");
    std::fs::write(&config_path, config_text).unwrap();
    let state_dir = Some(directory.path().join("state"));
    let metrics =
        SyncEngine::with_flags(&Flags { config: Some(config_path), state_dir, ..Flags::default() }).scrape();
    assert!(metrics.sum(r#"gclog_pause_subphase_seconds_total{space="production"}"#) > 0.0);
    assert_eq!(metrics.get("gclog_heap_space_used_bytes"), None);
}

#[test]
fn every_label_of_a_metric_is_reserved_for_sources() {
    // The label `name` of `gclog_alert_threshold` is rejected only for a source with `thresholds`.
    let families = JVM_FAMILIES.iter().filter(|family| family.name != "gclog_alert_threshold");
    // A source with one of these labels does not get the metric that has it.
    let is_unreserved = |label: &str| matches!(label, "space" | "subphase");
    for label in families.flat_map(|family| family.labels).filter(|label| !is_unreserved(label)) {
        assert!(RESERVED_LABELS.contains(label), "{label}");
    }
}

#[test]
fn new_target_takes_name_of_target_whose_logs_are_deleted() {
    let directory = tempdir().unwrap();
    let mut exporter = SyncEngine::with_config(directory.path(), "sources: [{log: '*.log', name: app}]");
    append_bytes(directory.path().join("a.log"), format_pauses(0..5));
    exporter.poll_all();
    fs::remove_file(directory.path().join("a.log")).unwrap();
    append_bytes(directory.path().join("b.log"), format_pauses(0..2));
    let metrics = exporter.scrape();
    assert_eq!(
        (metrics.get_pause_count(), metrics.get(r#"gclog_pause_seconds_count{jvm="app"}"#)),
        (Some(2.0), Some(2.0))
    );
}

#[test]
fn source_has_sorted_thresholds_and_source_without_thresholds_accepts_label_name() {
    let directory = tempdir().unwrap();
    let yaml = "sources: [{log: a, thresholds: {pause_p99_seconds: 0.2, explicit_gcs: 0}}, {log: b, labels: {name: x}}]";
    let config = Config::from_flags(&support::write_config(directory.path(), yaml)).unwrap();
    let expected = [("explicit_gcs".to_owned(), 0.0), ("pause_p99_seconds".to_owned(), 0.2)];
    assert_eq!(*config.sources[0].thresholds, expected);
    assert!(config.sources[1].thresholds.is_empty());
    assert_eq!(config.sources[1].labels["name"], "x");
}

#[test]
fn threshold_names_equal_per_jvm_threshold_rules() {
    // This threshold applies to a metric of the exporter, which has no source.
    const EXPORTER_THRESHOLD: &str = "backlog_bytes";
    let rules_path = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/prometheus/rules.yaml");
    let rules = fs::read_to_string(rules_path).unwrap();
    let rule_names: BTreeSet<&str> = rules
        .lines()
        .filter_map(|line| Some(line.split_once("record: gclog:threshold:")?.1.trim()))
        .filter(|name| *name != EXPORTER_THRESHOLD)
        .collect();
    assert_eq!(rule_names, BTreeSet::from(THRESHOLD_NAMES));
}

/// A sidecar that rejects a label would keep its pod from starting.
#[test]
fn chart_rejects_the_reserved_labels() {
    let schema: serde_json::Value =
        serde_json::from_str(include_str!("../helm/gc-exporter/values.schema.json")).unwrap();
    let rejected_names =
        &schema["properties"]["otlp"]["properties"]["labels"]["propertyNames"]["not"]["enum"];
    assert_eq!(*rejected_names, serde_json::json!(RESERVED_LABELS));
}
