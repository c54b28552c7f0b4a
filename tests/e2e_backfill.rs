//! Loads the output of `report --format openmetrics` into a TSDB with the real `promtool`.

#![cfg(test)]
#![cfg(feature = "e2e")]

mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{create_exporter_command, get_data_path, read_stdout};
use tempfile::TempDir;

#[derive(Debug)]
struct StoredPoint {
    unix_millis: u64,
    value: f64,
}

/// Backfills a new TSDB from the logs in `log_directory`, and asserts that it has stored every sample.
/// Returns the stored points by the label set of their series.
fn backfill_tsdb(log_directory: &Path) -> BTreeMap<String, Vec<StoredPoint>> {
    let directory = TempDir::new().unwrap();
    let arguments = ["report", "--format", "openmetrics", "--step", "1s"];
    let openmetrics = read_stdout(create_exporter_command().args(arguments).arg(log_directory));
    fs::write(directory.path().join("samples"), &openmetrics).unwrap();
    // `promtool tsdb dump` requires a write-ahead log directory beside the blocks.
    fs::create_dir_all(directory.path().join("data/wal")).unwrap();
    let run_promtool_tsdb = |arguments: &[&str]| {
        read_stdout(Command::new("promtool").current_dir(&directory).arg("tsdb").args(arguments))
    };
    run_promtool_tsdb(&["create-blocks-from", "openmetrics", "samples", "data"]);
    let dump = run_promtool_tsdb(&["dump", "data"]);
    let expected_sample_count = openmetrics.lines().filter(|line| !line.starts_with('#')).count();
    assert_eq!(dump.lines().count(), expected_sample_count);

    let mut points_by_series = BTreeMap::<String, Vec<StoredPoint>>::new();
    for line in dump.lines() {
        let fields: Vec<&str> = line.rsplitn(3, ' ').collect();
        let [timestamp, value, labels] = fields[..] else { panic!("expected 3 fields in {line:?}") };
        let point = StoredPoint { unix_millis: timestamp.parse().unwrap(), value: value.parse().unwrap() };
        points_by_series.entry(labels.to_owned()).or_default().push(point);
    }
    points_by_series
}

#[test]
fn backfill_stores_every_sample_and_counters_rise_from_zero_to_totals() {
    let directory = TempDir::new().unwrap();
    let example_log = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/gc.log"));
    // The second file name has characters that must be escaped in a label value.
    let logs = [
        ("cms.log", "/cms", get_data_path("logs/jdk8-cms-pressure/gc.log")),
        ("g1 \\ \".log", "/g1 ", example_log),
    ];
    for (file_name, _, source_path) in &logs {
        fs::copy(source_path, directory.path().join(file_name)).unwrap();
    }

    let points_by_series = backfill_tsdb(directory.path());
    for (_, label_substring, source_path) in logs {
        let (_, points) = points_by_series
            .iter()
            .find(|(labels, _)| {
                labels.contains("\"gclog_pause_seconds_sum\"") && labels.contains(label_substring)
            })
            .unwrap();
        let is_increasing = points.is_sorted_by(|earlier, later| {
            earlier.unix_millis < later.unix_millis && earlier.value <= later.value
        });
        assert!(is_increasing, "{points:?}");
        assert!(points.len() > 3, "{points:?}");
        assert_eq!(points[0].value, 0.0);
        let expected_total = support::run_report(source_path).sum("gclog_pause_seconds_sum");
        assert_eq!(points[points.len() - 1].value, expected_total);
    }
    for metric_name in ["gclog_jvm_exits_total", "gclog_jvm_running"] {
        assert!(
            points_by_series.keys().any(|labels| labels.contains(metric_name)),
            "{metric_name} is missing"
        );
    }
}
