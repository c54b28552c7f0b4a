//! Seeded tests that no state file causes a panic. `fuzz/` searches further.

use fastrand::Rng;
use gc_exporter::state::read_state;
use serde_json::{Value, json};

use crate::fixture::StateFixture;
use crate::version_1::{LogInodes, RecordedCase, encode_state};

const CASE_NAMES: [&str; 8] = [
    "serial-unified",
    "cms-legacy",
    "g1-legacy",
    "shenandoah",
    "zgc",
    "archives-unified",
    "callers-jfr",
    "callers-profile",
];
/// The limits of the schema's integer types.
const EXTREME_NUMBERS: [u64; 8] =
    [0, 1, 0xff, 0x7fff, 0xffff, u32::MAX as u64, i64::MAX.cast_unsigned(), u64::MAX];
const DEFAULT_ITERATION_COUNT: u64 = 8;
/// The length of the first line of format version 2, without its newline.
const COMMIT_LINE_WIDTH: usize = 191;

/// Returns the number of mutations for each case, which `STATE_MUTATION_COUNT` can raise.
fn get_iteration_count() -> u64 {
    std::env::var("STATE_MUTATION_COUNT").map_or(DEFAULT_ITERATION_COUNT, |count| count.parse().unwrap())
}

/// Writes the input files of `case` and its version 1 state file, and returns the records of that file.
fn write_version_1_files(case: &RecordedCase, fixture: &StateFixture) -> Vec<Value> {
    case.write_saved_bytes(fixture);
    let records = case.read_state_records(fixture, LogInodes::Unchanged);
    fixture.write_state_file(encode_state(&records));
    records
}

/// Returns a version 2 state file with `records` and their checksum.
fn encode_version_2_state(records: &[Value]) -> String {
    let content: String = records.iter().map(|record| format!("{record}\n")).collect();
    let checksum = crc32fast::hash(content.as_bytes());
    let commit =
        json!({"format": "gc-exporter-state", "version": 2, "length": content.len(), "crc32": checksum});
    format!("{:COMMIT_LINE_WIDTH$}\n{content}", commit.to_string())
}

fn list_numbers(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Number(_) => vec![value],
        Value::Array(elements) => elements.iter_mut().flat_map(list_numbers).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(list_numbers).collect(),
        Value::Null | Value::Bool(_) | Value::String(_) => Vec::new(),
    }
}

/// Replaces random numbers in `records` with extreme ones that match the schema, and returns the encoded file.
fn mutate_numbers(mut records: Vec<Value>, encode_records: fn(&[Value]) -> String, rng: &mut Rng) -> String {
    for _ in 0..rng.usize(1..24) {
        let mut mutated_records = records.clone();
        let numbers: Vec<&mut Value> = mutated_records.iter_mut().flat_map(list_numbers).collect();
        *rng.choice(numbers).unwrap() = rng.choice(EXTREME_NUMBERS).unwrap().into();
        if read_state(encode_records(&mutated_records).as_bytes()).is_ok() {
            records = mutated_records;
        }
    }
    encode_records(&records)
}

/// Starts an engine from `state`, and lets it read and encode the rest of `case`.
fn assert_engine_accepts_state(case: &RecordedCase, fixture: &StateFixture, state: &str) {
    fixture.write_state_file(state);
    case.append_remaining_bytes(fixture);
    let mut engine = fixture.start_engine(&case.config);
    assert_eq!(engine.scrape().sum("gclog_exporter_state_usable"), 1.0);
    assert!(!engine.encode_protobuf().is_empty());
    engine.shut_down();
}

#[test]
fn read_state_rejects_truncated_and_modified_files_of_both_versions() {
    let mut rng = Rng::with_seed(1);
    for case in CASE_NAMES.map(RecordedCase::from_name) {
        let fixture = StateFixture::new();
        write_version_1_files(&case, &fixture);
        let version_1_state = fixture.read_state_file();
        fixture.start_engine(&case.config).scrape();
        for state in [version_1_state, fixture.read_state_file()].map(String::into_bytes) {
            assert!(read_state(&state[..]).is_ok());
            for _ in 0..get_iteration_count() * 8 {
                // Version 1 does not need its last newline.
                let length = rng.usize(..state.len() - 1);
                assert!(read_state(&state[..length]).is_err(), "{} with length {length}", case.name);

                // No checksum covers the first line of version 2.
                let offset = rng.usize(COMMIT_LINE_WIDTH..state.len() - 1);
                let mut modified_state = state.clone();
                modified_state[offset] ^= rng.u8(1..);
                assert!(read_state(&modified_state[..]).is_err(), "{} at offset {offset}", case.name);
            }
        }
    }
}

#[test]
fn engine_does_not_panic_on_version_1_state_with_extreme_numbers() {
    let mut rng = Rng::with_seed(2);
    for case in CASE_NAMES.map(RecordedCase::from_name) {
        for _ in 0..get_iteration_count() {
            let fixture = StateFixture::new();
            let state = mutate_numbers(write_version_1_files(&case, &fixture), encode_state, &mut rng);
            assert_engine_accepts_state(&case, &fixture, &state);
        }
    }
}

#[test]
fn engine_does_not_panic_on_version_2_state_with_extreme_numbers() {
    let mut rng = Rng::with_seed(3);
    for case in CASE_NAMES.map(RecordedCase::from_name) {
        for _ in 0..get_iteration_count() {
            let fixture = StateFixture::new();
            write_version_1_files(&case, &fixture);
            fixture.start_engine(&case.config).scrape();
            let state = fixture.read_state_file();
            let records = state.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
            let state = mutate_numbers(records, encode_version_2_state, &mut rng);
            assert_engine_accepts_state(&case, &fixture, &state);
        }
    }
}

#[test]
fn engine_continues_checkpoint_with_wrong_start_offset() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    fixture.count_pauses_after_restart();
    let state = fixture.read_state_file().replace("\"start_offset\":0", "\"start_offset\":32767");
    assert!(state.contains("\"start_offset\":32767"));
    let records: Vec<Value> = state.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    fixture.write_state_file(encode_version_2_state(&records));
    fixture.append_pauses("gc.log", 3..5);
    assert_eq!(fixture.count_pauses_after_restart(), 5.0);
}
