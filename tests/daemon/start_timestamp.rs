//! `gclog_counters_start_timestamp_seconds`, and the created timestamps of the protobuf format.

use std::time::{SystemTime, UNIX_EPOCH};

use prometheus::proto::MetricFamily;
use protobuf::well_known_types::timestamp::Timestamp;
use protobuf::{CodedInputStream, Message, UnknownFields, UnknownValueRef};
use tempfile::tempdir;

use crate::support::{SyncEngine, append_bytes, format_pauses};

const START_TIMESTAMP: &str = "gclog_counters_start_timestamp_seconds";
/// A JVM that started at [`DATED_RUN_START_SECONDS`].
const DATED_RUN: &str = "[2024-01-01T00:00:00.005+0000][0.005s][info][gc] Using G1\n\
    [2024-01-01T00:00:09.000+0000][9.000s][info][gc] GC(0) Pause Full (System.gc()) 9M->1M(96M) 10.000ms\n";
const DATED_RUN_START_SECONDS: i64 = 1_704_067_200;

fn get_unix_seconds() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

fn parse_timestamp_seconds(fields: &UnknownFields, field_number: u32) -> Option<i64> {
    let UnknownValueRef::LengthDelimited(bytes) = fields.get(field_number)? else { return None };
    Some(Timestamp::parse_from_bytes(bytes).unwrap().seconds)
}

#[test]
fn start_timestamp_is_the_start_of_a_complete_log_and_survives_a_restart() {
    let root = tempdir().unwrap();
    let log_path = root.path().join("gc.log");
    append_bytes(&log_path, DATED_RUN);
    for _ in 0..2 {
        let mut engine = SyncEngine::with_log(&log_path, &root.path().join("state"));
        assert_eq!(engine.scrape().sum(START_TIMESTAMP), DATED_RUN_START_SECONDS as f64);
        engine.shut_down();
    }
}

#[test]
fn start_timestamp_is_the_time_of_the_reset_if_the_start_of_the_log_is_missing() {
    let root = tempdir().unwrap();
    let log_path = root.path().join("gc.log");
    append_bytes(&log_path, format_pauses(500..600));
    let earliest_seconds = get_unix_seconds() - 0.001;
    let mut engine = SyncEngine::with_log(&log_path, &root.path().join("state"));
    let metrics = engine.scrape();
    assert_eq!(metrics.get_pause_count(), Some(0.0));
    assert!((earliest_seconds..get_unix_seconds()).contains(&metrics.sum(START_TIMESTAMP)));

    append_bytes(&log_path, format_pauses(600..601));
    assert_eq!(engine.scrape().sum(START_TIMESTAMP), metrics.sum(START_TIMESTAMP));
}

#[test]
fn protobuf_counters_and_histograms_have_the_start_timestamp_as_created_timestamp() {
    let root = tempdir().unwrap();
    append_bytes(root.path().join("gc.log"), DATED_RUN);
    let bytes =
        SyncEngine::with_log(root.path().join("gc.log"), &root.path().join("state")).encode_protobuf();
    let mut input = CodedInputStream::from_bytes(&bytes);
    let mut families: Vec<MetricFamily> = Vec::new();
    while !input.eof().unwrap() {
        families.push(input.read_message().unwrap());
    }
    let find_metric = |name: &str| &families.iter().find(|family| family.name() == name).unwrap().metric[0];
    // The field numbers are those of `created_timestamp` in `io.prometheus.client`.
    let counter_fields = find_metric("gclog_jvm_exits_total").counter.unknown_fields();
    assert_eq!(parse_timestamp_seconds(counter_fields, 3), Some(DATED_RUN_START_SECONDS));
    let histogram_fields = find_metric("gclog_pause_seconds").histogram.unknown_fields();
    assert_eq!(parse_timestamp_seconds(histogram_fields, 15), Some(DATED_RUN_START_SECONDS));
}
