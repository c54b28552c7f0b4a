//! Tests the series limits, the encoding and the documentation of the metrics.

#![allow(clippy::unwrap_used)]

mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use gc_exporter::callers::ORIGINS;
use gc_exporter::config::{Detail, Limits, MetricsConfig, THRESHOLD_NAMES};
use gc_exporter::event::{
    CallTime, Caller, Event, GcKind, MILLISECOND, Pause, Phase, RecordedCalls, SECOND, Safepoint, Subphase,
    Time,
};
use gc_exporter::metrics::{
    EXPORTER_FAMILIES, Encoding, ExporterHealth, Exposition, Family, JVM_FAMILIES, LabeledSnapshot,
    get_label_limits, is_folding_changed,
};
use gc_exporter::stats::{Gauges, Snapshot, Totals};
use prometheus::proto::{MetricFamily, MetricType};
use protobuf::well_known_types::timestamp::Timestamp;
use protobuf::{CodedInputStream, Message, UnknownValueRef};
use support::{Metrics, append_bytes, create_exporter_command, get_data_path, read_stdout};
use tempfile::tempdir;

const SERIES_LIMITS: [(Detail, usize); 2] = [(Detail::Full, 400), (Detail::Compact, 170)];
const FULL_DETAIL_FAMILIES: [&str; 4] = [
    "gclog_safepoint_operation_seconds",
    "gclog_pause_subphase_seconds_total",
    "gclog_heap_space_used_bytes",
    "gclog_explicit_gc_requests_without_caller",
];
const EXPLICIT_CAUSES: [(&str, &str); 5] = [
    ("System.gc()", "system_gc"),
    ("Diagnostic Command", "diagnostic_command"),
    ("Heap Inspection Initiated GC", "heap_inspection"),
    ("Heap Dump Initiated GC", "heap_dump"),
    ("JvmtiEnv ForceGarbageCollection", "jvmti"),
];

fn build_config(detail: Detail, label_values: Option<usize>) -> MetricsConfig {
    MetricsConfig { detail, limits: Limits { label_values, ..Limits::default() }, ..MetricsConfig::default() }
}

fn create_totals() -> Totals {
    let mut totals = Totals::default();
    totals.set_pause_bounds(&MetricsConfig::default().pause_bounds);
    totals
}

fn record_event(totals: &mut Totals, event: Event<'_>) {
    totals.record_event(&event, MetricsConfig::default().get_max_label_rows());
}

fn record_collection(totals: &mut Totals, kind: GcKind, cause: &str) {
    record_event(totals, Event::Collection { end: Time::default(), kind, cause: cause.as_bytes() });
}

fn record_pause(totals: &mut Totals, kind: GcKind, name: &str) {
    let pause = Pause {
        end: Time::default(),
        duration: MILLISECOND,
        kind,
        generation: None,
        name: name.as_bytes(),
        cause: b"",
        gc_id: None,
        has_start_line: false,
    };
    record_event(totals, Event::Pause(pause));
}

/// Records the value `name` once for each unbounded label. `index` selects the kind and the origin.
fn record_label_value(totals: &mut Totals, index: usize, name: &str) {
    let end = Time::default();
    let duration = MILLISECOND;
    let kind = GcKind::ALL[index % GcKind::ALL.len()];
    record_pause(totals, kind, name);
    record_pause(totals, GcKind::Cycle, name);
    record_collection(totals, kind, name);
    record_event(totals, Event::Phase(Phase { end, duration, generation: None, name: name.as_bytes() }));
    record_event(
        totals,
        Event::Safepoint(Safepoint { end, operation: name.as_bytes(), duration, time_to_safepoint: None }),
    );
    let caller =
        Caller { frame: name, call_site: name, origin: ORIGINS[index % ORIGINS.len()].label, stack: &[] };
    record_event(
        totals,
        Event::ExplicitGcCalls(&RecordedCalls { caller, count: 1, time: CallTime::Exact(end) }),
    );
}

fn build_snapshot(totals: &Totals) -> Snapshot {
    Snapshot { totals: Arc::new(totals.clone()), ..Snapshot::default() }
}

/// Builds a snapshot that has every optional series, and more values of each label than any limit.
fn build_worst_case_snapshot() -> Snapshot {
    let mut totals = create_totals();
    for index in 0..500 {
        record_label_value(&mut totals, index, &format!("Value {index}"));
    }
    for kind in GcKind::ALL {
        for (cause, _) in EXPLICIT_CAUSES {
            record_collection(&mut totals, kind, cause);
        }
    }
    totals.allocated = Some(1);
    totals.promoted = Some(1);
    totals.cpu = Some([1, 1]);
    totals.subphases = Subphase::ALL.into_iter().map(|subphase| (subphase, 1)).collect();
    totals.relocation_stalls.record_duration(1);
    let mut gauges = Gauges {
        heap_before: Some(1),
        heap_after: Some(1),
        heap_committed: Some(1),
        heap_max: Some(1),
        heap_live: Some(1),
        heap_spaces: [Some(1); _],
        metaspace: Some(1),
        last_event: Some(1),
        ..Gauges::default()
    };
    gauges.capabilities.pauses = Some(true);
    gauges.capabilities.pause_starts = Some(true);
    gauges.capabilities.concurrent_phases = Some(true);
    gauges.capabilities.causes = Some(true);
    gauges.capabilities.safepoints = Some(true);
    Snapshot {
        gauges: Arc::new(gauges),
        current_pause: Some(0),
        clock_offset: Some(0),
        requests_without_caller: Some(0),
        counters_start: Some(1_800_000_000 * SECOND + 250 * MILLISECOND),
        thresholds: THRESHOLD_NAMES.map(|name| (name.to_owned(), 1.0)).into(),
        ..build_snapshot(&totals)
    }
}

/// Builds the exposition of `target_count` targets that all have `snapshot`.
fn build_exposition(
    encoding: Encoding,
    snapshot: &Snapshot,
    config: &MetricsConfig,
    target_count: usize,
) -> Exposition {
    let build_subject = |index: usize| {
        let labels = [("jvm".to_owned(), index.to_string())];
        LabeledSnapshot::new(labels.into(), snapshot.clone(), config)
    };
    Exposition::new(
        encoding,
        (0..target_count).map(build_subject).collect(),
        Some(&ExporterHealth::default()),
    )
}

/// Returns the series of one target in the text format, without those of the exporter.
fn export_series(snapshot: &Snapshot, config: &MetricsConfig) -> Metrics {
    let text = build_exposition(Encoding::Text, snapshot, config, 1).flatten().collect();
    let mut metrics = Metrics::parse(&String::from_utf8(text).unwrap());
    metrics.0.retain(|series, _| series.contains("jvm="));
    metrics
}

fn decode_families(bytes: &[u8]) -> Vec<MetricFamily> {
    let mut stream = CodedInputStream::from_bytes(bytes);
    let mut families = Vec::new();
    while !stream.eof().unwrap() {
        families.push(stream.read_message().unwrap());
    }
    families
}

#[test]
fn worst_case_target_stays_within_series_limit() {
    let snapshot = build_worst_case_snapshot();
    for (detail, series_limit) in SERIES_LIMITS {
        let metrics = export_series(&snapshot, &build_config(detail, None));
        assert!(metrics.0.len() <= series_limit, "{detail:?} has {} series", metrics.0.len());
        // A family that is added later must also be added to the worst case.
        for family in JVM_FAMILIES {
            let is_exported = metrics.0.keys().any(|series| series.starts_with(family.name));
            let is_expected = detail == Detail::Full || !FULL_DETAIL_FAMILIES.contains(&family.name);
            assert_eq!(is_exported, is_expected, "{} with {detail:?}", family.name);
        }
        assert_eq!(metrics.select(r#"gclog_collections_total{cause="other"}"#).count(), GcKind::ALL.len());
        assert_eq!(metrics.sum("gclog_collections_total"), 525.0);
        assert_eq!(metrics.sum("gclog_explicit_gc_calls_total"), 500.0);
        assert_eq!(metrics.sum("gclog_concurrent_phase_seconds_count"), 500.0);
        for (_, cause) in EXPLICIT_CAUSES {
            assert_eq!(
                metrics.sum(&format!(r#"gclog_collections_total{{kind="full",cause="{cause}"}}"#)),
                1.0
            );
        }
    }
}

#[test]
fn real_logs_have_equal_totals_in_both_detail_levels_and_no_folded_full_gc() {
    let directory = tempdir().unwrap();
    let profile_path = directory.path().join("gc.collapsed");
    for index in 0..40 {
        append_bytes(&profile_path, format!("com/example/App.method{index};java/lang/System.gc 1\n"));
    }
    for entry in fs::read_dir(get_data_path("logs")).unwrap() {
        let log_path = entry.unwrap().path().join("gc.log");
        let [full, compact] = ["full", "compact"].map(|detail| {
            let mut command = create_exporter_command();
            command.args(["report", "--format", "prometheus", "--detail", detail, "--profile"]);
            Metrics::parse(&read_stdout(command.arg(&profile_path).arg(&log_path)))
        });
        for name in [
            "gclog_concurrent_phase_seconds_count",
            "gclog_collections_total",
            "gclog_explicit_gc_calls_total",
        ] {
            assert_eq!(full.get(name), compact.get(name), "{name} of {log_path:?}");
        }
        assert_eq!(compact.sum(r#"gclog_collections_total{kind="full",cause="other"}"#), 0.0, "{log_path:?}");
    }
}

#[test]
fn explicit_and_full_gc_causes_keep_own_series_after_ordinary_causes_fill_table() {
    let full_gc_causes = [
        "Ergonomics",
        "Allocation Failure",
        "Metadata GC Threshold",
        "Metadata GC Clear Soft References",
        "GCLocker Initiated GC",
        "CodeCache GC Threshold",
        "CodeCache GC Aggressive",
        "Last ditch collection",
    ];
    let mut totals = create_totals();
    for index in 0..1000 {
        record_collection(&mut totals, GcKind::Young, &format!("Cause {index}"));
    }
    for cause in full_gc_causes {
        record_collection(&mut totals, GcKind::Full, cause);
    }
    for (cause, _) in EXPLICIT_CAUSES {
        record_collection(&mut totals, GcKind::Young, cause);
        record_collection(&mut totals, GcKind::Full, cause);
    }
    for detail in [Detail::Full, Detail::Compact] {
        let metrics = export_series(&build_snapshot(&totals), &build_config(detail, None));
        assert_eq!(metrics.sum(r#"gclog_collections_total{kind="full"}"#), 13.0);
        assert_eq!(metrics.sum(r#"gclog_collections_total{kind="full",cause="other"}"#), 0.0);
        for (_, cause) in EXPLICIT_CAUSES {
            assert_eq!(
                metrics.sum(&format!(r#"gclog_collections_total{{cause="{cause}"}}"#)),
                2.0,
                "{cause}"
            );
        }
    }
}

#[test]
fn series_never_disappear_or_jump_while_limits_are_unchanged() {
    let mut rng = fastrand::Rng::with_seed(1);
    for detail in [Detail::Full, Detail::Compact] {
        let config = build_config(detail, None);
        let mut totals = create_totals();
        let mut previous = Metrics::default();
        for _ in 0..300 {
            let name = match EXPLICIT_CAUSES.get(rng.usize(..20)) {
                Some((cause, _)) => cause.to_string(),
                None => format!("Value {}", rng.usize(..100)),
            };
            record_label_value(&mut totals, rng.usize(..100), &name);
            let current = export_series(&build_snapshot(&totals), &config);
            assert!(previous.0.keys().all(|series| current.0.contains_key(series)));
            for (series, value) in
                current.0.iter().filter(|(series, _)| series.contains("_total") || series.contains("_count"))
            {
                // One step records at most two pauses, and one of every other event.
                let increase = value - previous.0.get(series).unwrap_or(&0.0);
                assert!((0.0..=2.0).contains(&increase), "{series} increased by {increase}");
            }
            previous = current;
        }
    }
}

#[test]
fn is_folding_changed_is_true_exactly_if_an_other_series_differs() {
    let mut totals = create_totals();
    let mut results = BTreeSet::new();
    for index in 0..25 {
        record_label_value(&mut totals, index, &format!("Value {index}"));
        for (old_config, new_config) in [
            (build_config(Detail::Full, None), build_config(Detail::Compact, None)),
            (build_config(Detail::Full, None), build_config(Detail::Full, None)),
            (build_config(Detail::Full, Some(100)), build_config(Detail::Full, Some(9))),
            (build_config(Detail::Compact, Some(3)), build_config(Detail::Compact, Some(7))),
            (build_config(Detail::Compact, Some(15)), build_config(Detail::Full, Some(15))),
        ] {
            let [old_series, new_series] = [&old_config, &new_config].map(|config| {
                let mut series = export_series(&build_snapshot(&totals), config).0;
                // Buckets and operations exist only with `detail: full`.
                series.retain(|name, _| {
                    name.contains("\"other\"") && !name.contains("le=") && !name.contains("operation=")
                });
                series
            });
            let is_changed =
                is_folding_changed(&totals, get_label_limits(&old_config), get_label_limits(&new_config));
            assert_eq!(is_changed, old_series != new_series, "{index}: {old_config:?} to {new_config:?}");
            results.insert(is_changed);
        }
    }
    assert_eq!(results.len(), 2);
}

#[test]
fn series_that_alerts_use_are_zero_before_first_event() {
    let metrics = export_series(&build_snapshot(&create_totals()), &MetricsConfig::default());
    for selector in [
        "gclog_pause_seconds_bucket",
        r#"gclog_collections_total{kind="full"}"#,
        r#"gclog_explicit_gc_total{cause="system_gc"}"#,
        "gclog_failures_total",
        "gclog_jvm_exits_total",
        "gclog_allocation_stall_seconds_count",
        "gclog_time_to_safepoint_seconds_count",
        "gclog_recent_max_pause_seconds",
    ] {
        assert_eq!(metrics.get(selector), Some(0.0), "{selector}");
    }
}

#[test]
fn alert_threshold_is_exported_only_if_configured() {
    let mut snapshot = Snapshot::default();
    assert_eq!(export_series(&snapshot, &MetricsConfig::default()).get("gclog_alert_threshold"), None);
    snapshot.thresholds = [("pause_p99_seconds".to_owned(), 0.2)].into();
    let metrics = export_series(&snapshot, &MetricsConfig::default());
    let series: Vec<_> = metrics.select("gclog_alert_threshold").collect();
    assert_eq!(series, [(r#"gclog_alert_threshold{jvm="0",name="pause_p99_seconds"}"#, 0.2)]);
}

#[test]
fn text_exposition_of_many_targets_has_small_batches_and_each_header_once() {
    let mut totals = create_totals();
    record_pause(&mut totals, GcKind::Young, "Young");
    let batches: Vec<_> =
        build_exposition(Encoding::Text, &build_snapshot(&totals), &MetricsConfig::default(), 200).collect();
    assert!(batches.len() > 10 && batches.iter().all(|batch| batch.len() < 100_000));
    let text = String::from_utf8(batches.concat()).unwrap();
    let headers: Vec<_> = text.lines().filter(|line| line.starts_with('#')).collect();
    assert_eq!(headers.len(), BTreeSet::from_iter(&headers).len());
    assert!(headers.contains(&"# TYPE gclog_pause_seconds histogram"));
    assert_eq!(Metrics::parse(&text).get_pause_count(), Some(200.0));
}

#[test]
fn protobuf_exposition_of_many_targets_has_small_batches_and_each_family_once() {
    let mut totals = create_totals();
    record_pause(&mut totals, GcKind::Young, "Young");
    let exposition =
        build_exposition(Encoding::Protobuf, &build_snapshot(&totals), &MetricsConfig::default(), 1000);
    let batches: Vec<_> = exposition.collect();
    assert!(batches.len() > 10 && batches.iter().all(|batch| batch.len() < 100_000));
    let families = decode_families(&batches.concat());
    let names: BTreeSet<_> = families.iter().map(MetricFamily::name).collect();
    assert_eq!(names.len(), families.len());
    assert!(names.contains("process_cpu_seconds_total"));
    assert!(families.iter().all(|family| !family.metric.is_empty()));
    assert_eq!(families[0].name(), "gclog_pause_seconds");
    assert_eq!(families[0].type_(), MetricType::HISTOGRAM);
    assert_eq!(families[0].metric.iter().map(|metric| metric.histogram.sample_count()).sum::<u64>(), 1000);
}

#[test]
fn protobuf_has_counters_start_as_created_timestamp_of_counters_summaries_and_histograms() {
    let mut snapshot = build_worst_case_snapshot();
    let start = Timestamp { seconds: 1_800_000_000, nanos: 250_000_000, ..Timestamp::default() };
    for (counters_start, expected) in [(snapshot.counters_start, Some(&start)), (None, None)] {
        snapshot.counters_start = counters_start;
        let bytes: Vec<u8> =
            build_exposition(Encoding::Protobuf, &snapshot, &MetricsConfig::default(), 1).flatten().collect();
        let mut checked_count = 0;
        for family in decode_families(&bytes) {
            let is_target_family = JVM_FAMILIES.iter().any(|declared| declared.name == family.name());
            for metric in &family.metric {
                let field = match family.type_() {
                    MetricType::COUNTER => metric.counter.unknown_fields().get(3),
                    MetricType::SUMMARY => metric.summary.unknown_fields().get(4),
                    MetricType::HISTOGRAM => metric.histogram.unknown_fields().get(15),
                    _ => continue,
                };
                let actual = field.map(|field| match field {
                    UnknownValueRef::LengthDelimited(bytes) => Timestamp::parse_from_bytes(bytes).unwrap(),
                    other => panic!("created_timestamp is {other:?}, expected a message"),
                });
                assert_eq!(actual.as_ref(), expected.filter(|_| is_target_family), "{}", family.name());
                checked_count += 1;
            }
        }
        assert!(checked_count > 100, "{checked_count}");
    }
}

fn format_markdown_table<S>(families: &[Family<S>]) -> String {
    let mut table = "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n".to_owned();
    for family in families {
        let labels: Vec<String> = family.labels.iter().map(|label| format!("`{label}`")).collect();
        let metric_type = format!("{:?}", family.kind).to_lowercase();
        table +=
            &format!("| `{}` | {metric_type} | {} | {} |\n", family.name, labels.join(", "), family.help);
    }
    table + "\n"
}

#[test]
fn metrics_page_lists_declared_families() {
    let page = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/metrics.md")).unwrap();
    for table in [format_markdown_table(JVM_FAMILIES), format_markdown_table(EXPORTER_FAMILIES)] {
        assert!(page.contains(&table), "docs/metrics.md should have this table:\n{table}");
    }
}
