//! Tests the state records of `stats` and `callers`: round trips, migration from version 1, and invalid values.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gc_exporter::callers::{CallerInputPaths, Callers, InputState};
use gc_exporter::config::MetricsConfig;
use gc_exporter::event::{Event, Nanos};
use gc_exporter::metrics::{Encoding, Exposition, LabeledSnapshot};
use gc_exporter::parser::Parser;
use gc_exporter::state::schema::callers::CallersRecord;
use gc_exporter::state::schema::stats::{GaugesRecord, SlidingMaxRecord, TotalsRecord};
use gc_exporter::state::v1::callers::CallersV1;
use gc_exporter::state::v1::stats::{GaugesV1, SlidingMaxV1, TotalsV1};
use gc_exporter::stats::{Gauges, SlidingMax, Snapshot, Totals};
use serde::Deserialize;
use serde_json::{Value, json};

type Records = (TotalsRecord, GaugesRecord, SlidingMaxRecord, CallersRecord);

fn get_data_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(get_data_path(name)).unwrap()).unwrap()
}

/// The live objects whose records are tested.
#[derive(Default)]
struct TargetFixture {
    totals: Totals,
    gauges: Gauges,
    sliding_max: SlidingMax,
    callers: Callers,
}

impl TargetFixture {
    fn new() -> TargetFixture {
        let mut target = TargetFixture::default();
        target.totals.set_pause_bounds(&MetricsConfig::default().pause_bounds);
        target
    }

    fn from_records((totals, gauges, sliding_max, callers): Records) -> TargetFixture {
        TargetFixture {
            totals: Totals::from_record(totals),
            gauges: Gauges::from_record(gauges),
            sliding_max: SlidingMax::from_record(sliding_max),
            callers: Callers::from_record(callers),
        }
    }

    fn to_records(&self) -> Records {
        (
            self.totals.to_record(),
            self.gauges.to_record(),
            self.sliding_max.to_record(),
            self.callers.to_record(),
        )
    }

    fn save_and_restore(&mut self) {
        let saved = serde_json::to_string(&self.to_records()).unwrap();
        *self = TargetFixture::from_records(serde_json::from_str(&saved).unwrap());
    }

    fn parse_log(&mut self, parser: &mut Parser, bytes: &[u8]) {
        parser.parse_chunk(bytes, &mut |event: Event<'_>| {
            self.totals.record_event(&event, MetricsConfig::default().get_max_label_rows());
            self.gauges.record_event(&event, None);
            self.callers.record_log_event(&event);
            if let Event::Pause(pause) = event
                && let Some(end) = pause.end.get_wall_time()
            {
                self.sliding_max.record_pause(end, pause.duration);
            }
        });
    }

    fn read_recording(&mut self) {
        let inputs = CallerInputPaths { jfr: &[get_data_path("callers/jdk25-g1.jfr")], profiles: &[] };
        let mut sink = |event: Event<'_>| {
            self.totals.record_event(&event, MetricsConfig::default().get_max_label_rows())
        };
        while self.callers.poll_inputs(inputs, InputState::CaughtUp, 1 << 20, &mut sink).has_unread_data {}
    }

    /// Reads the start of a log, and the recording of its JVM.
    fn read_log_and_recording(&mut self) {
        self.parse_log(
            &mut Parser::default(),
            &fs::read(get_data_path("callers/jdk25-g1-start.log")).unwrap(),
        );
        self.read_recording();
    }
}

#[test]
fn restoring_between_chunks_of_each_log_does_not_change_statistics() {
    let mut pause_count = 0;
    for case in fs::read_dir(get_data_path("logs")).unwrap() {
        for entry in fs::read_dir(case.unwrap().path()).unwrap() {
            let path = entry.unwrap().path();
            let log = fs::read(&path).unwrap();
            let mut expected = TargetFixture::new();
            expected.parse_log(&mut Parser::default(), &log);
            let mut actual = TargetFixture::new();
            let mut parser = Parser::default();
            for chunk in log.chunks(log.len() / 7 + 1) {
                actual.parse_log(&mut parser, chunk);
                actual.save_and_restore();
            }
            assert_eq!(actual.totals, expected.totals, "{path:?}");
            assert_eq!(actual.gauges, expected.gauges, "{path:?}");
            assert_eq!(actual.sliding_max, expected.sliding_max, "{path:?}");
            assert_eq!(actual.callers.to_record(), expected.callers.to_record(), "{path:?}");
            pause_count += actual.totals.pauses.summary.count;
        }
    }
    assert!(pause_count > 1000, "{pause_count}");
}

#[test]
fn restoring_while_matching_real_recording_does_not_change_caller_totals() {
    let mut expected = TargetFixture::new();
    expected.read_log_and_recording();
    assert!(expected.totals.callers.get_rows().iter().any(|row| row.cost.pause_time > 0));

    let mut actual = TargetFixture::new();
    let mut parser = Parser::default();
    for chunk in fs::read(get_data_path("callers/jdk25-g1-start.log")).unwrap().chunks(2000) {
        actual.parse_log(&mut parser, chunk);
        actual.read_recording();
        actual.save_and_restore();
    }
    assert_eq!(actual.totals, expected.totals);
}

#[test]
fn records_have_no_log_text_and_reject_unknown_and_missing_fields() {
    let mut target = TargetFixture::new();
    target.read_log_and_recording();
    let records = serde_json::to_value(target.to_records()).unwrap();
    assert!(
        records.to_string().contains("g1_evacuation_pause") && !records.to_string().contains("G1 Evacuation")
    );
    for (index, required_field) in [(0, "read_bytes"), (1, "capabilities"), (3, "matcher")] {
        let mut extended = records.clone();
        extended[index]["unknown"] = json!(1);
        assert!(Records::deserialize(extended).is_err());
        let mut incomplete = records.clone();
        incomplete[index].as_object_mut().unwrap().remove(required_field).unwrap();
        assert!(Records::deserialize(incomplete).is_err());
    }
}

#[test]
fn migrated_version_1_state_equals_state_from_same_log_and_recording() {
    let state = read_json("callers/version-1-jfr.json");
    let mut totals: TotalsRecord = TotalsV1::deserialize(&state["totals"]).unwrap().into();
    let callers = CallersV1::deserialize(&state["callers"]).unwrap().into_record(&mut totals);
    let migrated: Records = (
        totals,
        GaugesV1::deserialize(&state["gauges"]).unwrap().into(),
        SlidingMaxV1::deserialize(&state["recent"]).unwrap().into(),
        callers,
    );
    assert!(migrated.3.matcher.alignment.is_some() && !migrated.3.matcher.calls.is_empty());
    let mut expected = TargetFixture::new();
    expected.read_log_and_recording();
    expected.totals.read_bytes = get_data_path("callers/jdk25-g1-start.log").metadata().unwrap().len();
    // Version 1 saved a request's timestamps on only one clock.
    let mut expected = expected.to_records();
    let last_request = &mut expected.3.matcher.alignment.as_mut().unwrap().last_request;
    last_request.start.0 = None;
    last_request.end.0 = None;
    // Version 1 had neither subphases nor spaces.
    expected.0.pause_subphases.clear();
    expected.1.heap_space_bytes.clear();
    assert_eq!(migrated, expected);
}

#[test]
fn migrated_version_1_state_keeps_profile_checkpoint_and_profiled_calls() {
    let state = &read_json("callers/version-1-profile.json")["callers"];
    let record = CallersV1::deserialize(state).unwrap().into_record(&mut TotalsRecord::default());
    let profile = fs::read(get_data_path("callers/jdk8-system-gc.collapsed.txt")).unwrap();
    let checkpoint = record.profiles.checkpoints[0];
    assert_eq!(checkpoint.offset, profile.len());
    assert_eq!(checkpoint.checksum, crc32fast::hash(&profile));
    assert_eq!(checkpoint.version.length, profile.len() as u64);
    assert_eq!(checkpoint.version.path_checksum, state["profiles"]["marks"][0]["version"]["name"]);
    assert_eq!(checkpoint.version.modification_time, record.deduplicator.last_profile_timestamp);
    assert_eq!(record.deduplicator.profiled_calls.iter().map(|(_, count)| count).sum::<u64>(), 11);
}

/// Replaces about one in ten of the numbers in `value` with a limit of an integer type.
fn corrupt_numbers(value: &mut Value, key: &str, rng: &mut fastrand::Rng) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| corrupt_numbers(item, key, rng)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| corrupt_numbers(field, key, rng)),
        Value::Number(_) if rng.u8(..10) == 0 => {
            let limits = match key {
                "native_offset" => [json!(i16::MIN), json!(i16::MAX)],
                "collection_count" => [json!(0), json!(u8::MAX)],
                "wall" | "uptime" => [json!(i64::MIN), json!(i64::MAX)],
                _ if key.ends_with("_micros") => [json!(i64::MIN), json!(i64::MAX)],
                _ if key.ends_with("run") || key.ends_with("_collections") || key.starts_with("gc_id") => {
                    [json!(0), json!(u32::MAX)]
                }
                "processor_count" => [json!(0), json!(u32::MAX)],
                _ => [json!(0), json!(u64::MAX)],
            };
            *value = rng.choice(limits).unwrap();
        }
        _ => {}
    }
}

#[test]
fn records_with_extreme_numbers_cause_no_panic() {
    let mut original = TargetFixture::new();
    original.read_log_and_recording();
    let records = serde_json::to_value(original.to_records()).unwrap();
    for seed in 0..100 {
        let mut corrupted = records.clone();
        corrupt_numbers(&mut corrupted, "", &mut fastrand::Rng::with_seed(seed));
        let mut target = TargetFixture::from_records(Records::deserialize(corrupted).unwrap());
        target.read_log_and_recording();
        target.callers.flush_pending(&mut |_: Event<'_>| {});
        target.totals.set_pause_bounds(&[1, 2].into());
        let snapshot = Snapshot {
            totals: Arc::new(target.totals),
            gauges: target.gauges.into(),
            recent_max_pause: target.sliding_max.get_max_duration(Nanos::MAX),
            ..Snapshot::default()
        };
        for encoding in [Encoding::Text, Encoding::Protobuf] {
            let subject = LabeledSnapshot::new(Arc::default(), snapshot.clone(), &MetricsConfig::default());
            assert!(Exposition::new(encoding, vec![subject], None).flatten().count() > 1000, "seed {seed}");
        }
    }
}
