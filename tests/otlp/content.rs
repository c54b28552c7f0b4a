//! What a push contains: names, values, units, start times, attributes, stale markers and the split into requests.

use std::collections::BTreeSet;
use std::fs;

use opentelemetry_proto::tonic::metrics::v1::AggregationTemporality;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use rustix::process::Signal;

use crate::harness::Scenario;
use crate::receiver::{MockReceiver, ReceivedRequest, Reply};
use crate::support::{Metrics, append_bytes, format_pauses, get_data_path, wait_until};

fn has_pauses(request: &ReceivedRequest) -> bool {
    request.to_metrics().get_pause_count().is_some()
}

fn list_series(metrics: &Metrics) -> BTreeSet<&String> {
    metrics.0.keys().collect()
}

#[test]
fn push_has_series_and_counters_of_scrape() {
    for (log_name, detail) in [("jdk21-g1-pressure", "full"), ("jdk25-zgc-pressure", "compact")] {
        let scenario = Scenario::new();
        scenario.write_file("gc.log", fs::read(get_data_path(&format!("logs/{log_name}/gc.log"))).unwrap());
        let receiver = MockReceiver::start();
        let mut daemon = scenario.start_pushing(&receiver, "1h", &[("GC_EXPORTER_DETAIL", detail)]);
        let scraped = daemon.scrape();
        daemon.assert_prompt_termination();
        let pushed = receiver.list_requests().last().unwrap().to_metrics();
        assert_eq!(list_series(&pushed), list_series(&scraped));
        assert_eq!(pushed.read_counters(), scraped.read_counters());
        assert_eq!(pushed.sum("gclog_heap_after_gc_bytes"), scraped.sum("gclog_heap_after_gc_bytes"));
    }
}

#[test]
fn push_is_cumulative_protobuf_with_units_that_keep_names() {
    let receiver = MockReceiver::start();
    let scenario = Scenario::new();
    let _daemon = scenario.start_pushing(&receiver, "100ms", &[]);
    let request = receiver.wait_for_request(has_pauses);
    assert_eq!(request.request_line, "POST /v1/metrics HTTP/1.1");
    assert_eq!(request.headers["content-type"], "application/x-protobuf");
    assert_eq!(request.headers["host"], receiver.address);
    let mut names = BTreeSet::new();
    for metric in request.list_metrics() {
        let name = metric.name.as_str();
        assert!(names.insert(name), "{name} appears twice");
        let is_in_unit = |unit: &str| name.trim_suffix("_total").ends_with(unit);
        let expected_unit = if is_in_unit("_seconds") {
            "s"
        } else if is_in_unit("_bytes") {
            "By"
        } else {
            ""
        };
        assert_eq!(metric.unit, expected_unit, "{name}");
        let data = metric.data.as_ref().unwrap();
        assert_eq!(matches!(data, Data::Sum(sum) if sum.is_monotonic), name.ends_with("_total"), "{name}");
        match data {
            Data::Sum(data) => assert_eq!(data.aggregation_temporality(), AggregationTemporality::Cumulative),
            Data::Histogram(data) => {
                assert_eq!(data.aggregation_temporality(), AggregationTemporality::Cumulative)
            }
            _ => {}
        }
    }
}

#[test]
fn start_time_equals_counters_start_gauge_and_survives_restart() {
    let scenario = Scenario::new();
    let mut start_times = BTreeSet::new();
    for _ in 0..2 {
        let receiver = MockReceiver::start();
        let mut daemon = scenario.start_pushing(&receiver, "100ms", &[]);
        let request = receiver.wait_for_request(has_pauses);
        let expected_seconds = request.to_metrics().sum("gclog_counters_start_timestamp_seconds");
        let is_cumulative =
            |series: &str| ["_total{", "_count{", "_bucket{"].iter().any(|suffix| series.contains(suffix));
        for sample in request.list_samples().iter().filter(|sample| is_cumulative(&sample.series)) {
            assert!(0 < sample.start_time && sample.start_time < sample.time, "{}", sample.series);
            if sample.series.contains("jvm=") {
                assert!(
                    (sample.start_time as f64 / 1e9 - expected_seconds).abs() < 1e-3,
                    "{}",
                    sample.series
                );
                start_times.insert(sample.start_time);
            }
        }
        daemon.assert_prompt_termination();
    }
    assert_eq!(start_times.len(), 1);
}

#[test]
fn exponential_histogram_has_dense_counts_and_otlp_indices() {
    let scenario = Scenario::new();
    let lines =
        ["0.000", "1000.000", "1001.000", "2000.000"].into_iter().zip(0..).map(|(milliseconds, gc_id)| {
            format_pauses(gc_id..gc_id + 1).replace("10.000ms", &format!("{milliseconds}ms"))
        });
    scenario.write_file("gc.log", lines.collect::<String>());
    let receiver = MockReceiver::start();
    let variable =
        ("OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION", "base2_exponential_bucket_histogram");
    scenario.start_pushing(&receiver, "1h", &[variable]).assert_prompt_termination();
    let request = receiver.list_requests().pop().unwrap();
    let metric = request.list_metrics().iter().find(|metric| metric.name == "gclog_pause_seconds").unwrap();
    let Some(Data::ExponentialHistogram(histogram)) = &metric.data else { panic!("{metric:?}") };
    let point = &histogram.data_points[0];
    assert_eq!((point.scale, point.count, point.zero_count, point.sum), (3, 4, 1, Some(4.001)));
    // Bucket i is (2^(i/8), 2^((i+1)/8)], so 1 s is in bucket -1, 1.001 s in bucket 0, and 2 s in bucket 7.
    let buckets = point.positive.as_ref().unwrap();
    assert_eq!(buckets.offset, -1);
    assert_eq!(buckets.bucket_counts, [1, 1, 0, 0, 0, 0, 0, 0, 1]);
}

#[test]
fn configured_labels_are_point_attributes_unless_source_has_them() {
    let scenario = Scenario::new();
    let otlp_section = "otlp: {interval: 100ms, labels: {team: default, zone: a, rack: r1}}";
    scenario.write_file(
        "exporter.yaml",
        format!("{otlp_section}\nsources: [{{log: gc.log, name: app, labels: {{team: data}}}}]"),
    );
    let receiver = MockReceiver::start();
    let arguments = [
        "--config",
        "exporter.yaml",
        "--otlp.endpoint",
        &receiver.get_url(),
        "--otlp.labels",
        "zone=b%2Cc,rack=,role=",
    ];
    let _daemon = scenario.start_daemon(&arguments, &[]);
    let metrics = receiver.wait_for_request(has_pauses).to_metrics();
    assert_eq!(metrics.0[r#"gclog_pause_seconds_count{jvm="app",team="data",zone="b,c"}"#], 3.0);
    assert_eq!(metrics.0[r#"gclog_exporter_otlp_active{team="default",zone="b,c"}"#], 1.0);
}

#[test]
fn series_that_leave_get_one_stale_marker_even_after_failed_request() {
    let scenario = Scenario::new();
    scenario.write_file("other.log", format_pauses(0..1));
    let receiver = MockReceiver::start_with_replies([200, 503, 200].map(Reply::from_status).to_vec());
    let sources =
        "{log: gc.log, name: kept, thresholds: {paused_ratio: 0.5}}, {log: other.log, name: removed}";
    let daemon = scenario.start_pushing_when_ready(&receiver, sources);
    let first_metrics = receiver.wait_for_requests(1)[0].to_metrics();
    assert_eq!(first_metrics.get_pause_count(), Some(4.0));

    scenario.write_config(&receiver.get_url(), "100ms", "{log: gc.log, name: kept}");
    daemon.process.send_signal(Signal::HUP);
    let requests = receiver.wait_for_requests(6);
    let last_metrics = requests[5].to_metrics();
    let expected: Vec<&String> =
        list_series(&first_metrics).difference(&list_series(&last_metrics)).copied().collect();
    assert!(expected.iter().any(|series| series.starts_with("gclog_alert_threshold{jvm=\"kept\"")));
    assert!(expected.iter().any(|series| series.starts_with("gclog_pause_seconds_bucket{jvm=\"removed\"")));
    assert!(expected.iter().any(|series| series.starts_with("gclog_exporter_source_files{")));
    let mut stale_series: Vec<String> =
        requests[2..].iter().flat_map(|request| request.list_stale_series()).collect();
    stale_series.sort();
    assert_eq!(stale_series.iter().collect::<Vec<_>>(), expected);
}

/// Writes `count` logs with a long directory name, which makes each of their points large.
fn write_many_logs(scenario: &Scenario, count: usize) {
    let directory = scenario.get_path(&"d".repeat(200));
    fs::create_dir(&directory).unwrap();
    for index in 0..count {
        append_bytes(directory.join(format!("{index}.log")), format_pauses(0..2));
    }
}

#[test]
fn many_targets_are_split_into_requests_and_retry_resumes_with_remaining_ones() {
    let scenario = Scenario::new();
    write_many_logs(&scenario, 150);
    let receiver = MockReceiver::start_with_replies([200, 429, 200].map(Reply::from_status).to_vec());
    let daemon = scenario.start_pushing_when_ready(&receiver, "{log: 'd*/*.log'}");
    daemon.wait_for_log_text("accepts pushes again");
    let mut requests = receiver.list_requests();
    requests.remove(1);
    assert!(requests.len() >= 3, "{} requests", requests.len());
    assert!(requests.iter().all(|request| request.body_bytes < 1 << 20));
    let pause_counts = requests.iter().filter_map(|request| request.to_metrics().get_pause_count());
    assert_eq!(pause_counts.sum::<f64>(), 300.0);
}

#[test]
fn status_413_makes_later_requests_smaller() {
    let scenario = Scenario::new();
    write_many_logs(&scenario, 10);
    let receiver = MockReceiver::start_with_replies(vec![Reply::from_status(413)]);
    let arguments = ["d*/*.log", "--otlp.endpoint", &receiver.get_url(), "--otlp.interval", "100ms"];
    let _daemon = scenario.start_daemon(&arguments, &[]);
    wait_until("a request with one target", || {
        let requests = receiver.list_requests();
        (requests.len() > 20 && requests.last()?.to_metrics().get_pause_count()? == 2.0).then_some(())
    });
}
