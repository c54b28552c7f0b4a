//! Tests of an upgrade from state format 1, with state files that the released binary wrote.

use std::collections::BTreeMap;
use std::fs;

use crate::fixture::StateFixture;
use crate::support::Metrics;
use crate::version_1::{LogInodes, RecordedCase, encode_state, write_file};

/// The cases in which this release folds other label values into `other` than version 1 did.
const CASES_WITH_CHANGED_FOLDING: [&str; 2] = ["compact-zgc", "one-label-value"];
/// Is added to the saved count of unrecognized lines. A reset, or a new read of the logs, would remove it.
const UNRECOGNIZED_COUNT_OFFSET: u32 = 1000;

/// Returns the directory of an exporter of version 1 that has just been stopped.
fn create_fixture(case: &RecordedCase, inodes: LogInodes) -> StateFixture {
    let fixture = StateFixture::new();
    case.write_saved_bytes(&fixture);
    let mut records = case.read_state_records(&fixture, inodes);
    let count = &mut records[1]["jvm"]["totals"]["unrecognized"];
    *count = (count.as_u64().unwrap_or(0) + u64::from(UNRECOGNIZED_COUNT_OFFSET)).into();
    fixture.write_state_file(encode_state(&records));
    fixture
}

fn remove_count_offset(mut metrics: Metrics) -> Metrics {
    let counts =
        metrics.0.iter_mut().filter(|(series, _)| series.starts_with("gclog_unrecognized_lines_total"));
    counts.for_each(|(_, count)| *count -= f64::from(UNRECOGNIZED_COUNT_OFFSET));
    metrics
}

fn read_all_counters(metrics: &Metrics) -> BTreeMap<String, f64> {
    let mut counters = metrics.read_counters();
    // Version 1 did not have these, so they count from the upgrade on.
    counters.retain(|series, _| {
        !series.starts_with("gclog_pause_subphase_") && !series.starts_with("gclog_relocation_stall_")
    });
    counters.insert("gclog_read_bytes_total".into(), metrics.sum("gclog_read_bytes_total"));
    counters
}

/// Asserts that `metrics` has the counters of an engine that has read the complete files of `case` without state.
#[track_caller]
fn assert_counters_match_uninterrupted_read(metrics: Metrics, case: &RecordedCase) {
    let fixture = StateFixture::new();
    case.write_saved_bytes(&fixture);
    case.append_remaining_bytes(&fixture);
    let expected_metrics = fixture.start_engine(&case.config).scrape();
    assert!(expected_metrics.get_pause_count() > Some(0.0), "{}", case.name);

    let mut expected = read_all_counters(&expected_metrics);
    let mut actual = read_all_counters(&remove_count_offset(metrics));
    let equal_series: Vec<_> =
        actual.extract_if(.., |series, value| expected.get(series) == Some(value)).collect();
    equal_series.iter().for_each(|(series, _)| _ = expected.remove(series));
    assert_eq!(actual, expected, "the counters that differ in {}", case.name);
}

/// Upgrades while the logs of the case `name` grow, and restarts once more from the migrated state.
#[track_caller]
fn assert_upgrade_continues_exactly(name: &str) {
    let case = RecordedCase::from_name(name);
    for inodes in [LogInodes::Unchanged, LogInodes::Changed] {
        eprintln!("{name} with {inodes:?} inodes");
        let fixture = create_fixture(&case, inodes);
        case.append_remaining_bytes(&fixture);
        assert_counters_match_uninterrupted_read(fixture.start_engine(&case.config).scrape(), &case);

        let fixture = create_fixture(&case, inodes);
        fixture.start_engine(&case.config).shut_down();
        assert!(fixture.read_state_file().contains("\"version\":2"));
        case.append_remaining_bytes(&fixture);
        assert_counters_match_uninterrupted_read(fixture.start_engine(&case.config).scrape(), &case);
    }
}

macro_rules! define_upgrade_tests {
    ($($test_name:ident: $case_name:literal,)*) => {$(
        #[test]
        fn $test_name() {
            assert_upgrade_continues_exactly($case_name);
        }
    )*};
}

define_upgrade_tests! {
    upgrade_within_legacy_serial_record_continues_exactly: "serial-legacy",
    upgrade_within_unified_serial_line_continues_exactly: "serial-unified",
    upgrade_within_legacy_parallel_record_continues_exactly: "parallel-legacy",
    upgrade_within_unified_parallel_pause_continues_exactly: "parallel-unified",
    upgrade_within_legacy_cms_cycle_continues_exactly: "cms-legacy",
    upgrade_within_unified_cms_cycle_and_line_continues_exactly: "cms-unified",
    upgrade_within_legacy_g1_cycle_and_line_continues_exactly: "g1-legacy",
    upgrade_within_unified_g1_cycle_continues_exactly: "g1-unified",
    upgrade_within_shenandoah_cycle_and_line_continues_exactly: "shenandoah",
    upgrade_within_zgc_cycle_and_line_continues_exactly: "zgc",
    upgrade_with_gzipped_archives_continues_exactly: "archives-unified",
    upgrade_with_legacy_archives_continues_exactly: "archives-legacy",
    upgrade_with_20_archives_continues_exactly: "many-archives",
    upgrade_with_jfr_callers_continues_exactly: "callers-jfr",
    upgrade_with_profile_callers_continues_exactly: "callers-profile",
    upgrade_with_compact_detail_and_unchanged_folding_continues_exactly: "compact-serial",
}

#[test]
fn upgrade_with_process_id_pattern_continues_exactly_apart_from_earlier_exits() {
    let case = RecordedCase::from_name("process-id");
    for inodes in [LogInodes::Unchanged, LogInodes::Changed] {
        let fixture = create_fixture(&case, inodes);
        case.append_remaining_bytes(&fixture);
        let mut metrics = fixture.start_engine(&case.config).scrape();
        // Version 1 has read the first run's exit lines, and recorded no exit. That run ends as `unknown` once it has
        // been silent for a minute.
        assert_eq!(metrics.sum(r#"gclog_jvm_exits_total{reason="clean_exit"}"#), 1.0);
        assert!(metrics.sum("gclog_jvm_exits_total") <= 2.0);
        for (series, count) in &mut metrics.0 {
            if series.starts_with("gclog_jvm_exits_total") {
                *count = if series.contains("clean_exit") { 2.0 } else { 0.0 };
            }
        }
        assert_counters_match_uninterrupted_read(metrics, &case);
    }
}

#[test]
fn upgrade_keeps_pauses_of_deleted_archives() {
    let case = RecordedCase::from_name("archives-unified");
    let fixture = create_fixture(&case, LogInodes::Unchanged);
    ["gc.log.0.gz", "gc.log.1.gz", "gc.log.2"].into_iter().for_each(|name| fixture.delete_file(name));
    case.append_remaining_bytes(&fixture);
    assert_counters_match_uninterrupted_read(fixture.start_engine(&case.config).scrape(), &case);
}

#[test]
fn upgrade_during_rotation_and_compression_continues_exactly() {
    let case = RecordedCase::from_name("archives-unified");
    let fixture = create_fixture(&case, LogInodes::Unchanged);
    let saved_length = fs::read(fixture.get_path("gc.log")).unwrap().len();
    case.append_remaining_bytes(&fixture);
    let log = fs::read_to_string(fixture.get_path("gc.log")).unwrap();
    let rotation_offset = saved_length + 5000 + log[saved_length + 5000..].find('\n').unwrap() + 1;

    write_file(&fixture.get_path("gc.log.2.gz"), &fs::read(fixture.get_path("gc.log.2")).unwrap());
    write_file(&fixture.get_path("gc.log.3.gz"), &log.as_bytes()[..rotation_offset]);
    fixture.delete_file("gc.log.2");
    fixture.delete_file("gc.log");
    write_file(&fixture.get_path("gc.log"), &log.as_bytes()[rotation_offset..]);
    assert_counters_match_uninterrupted_read(fixture.start_engine(&case.config).scrape(), &case);
}

#[test]
fn compressing_an_archive_after_upgrade_counts_nothing_twice() {
    let case = RecordedCase::from_name("archives-unified");
    let fixture = create_fixture(&case, LogInodes::Unchanged);
    let mut engine = fixture.start_engine(&case.config);
    engine.scrape();
    write_file(&fixture.get_path("gc.log.2.gz"), &fs::read(fixture.get_path("gc.log.2")).unwrap());
    fixture.delete_file("gc.log.2");
    case.append_remaining_bytes(&fixture);
    assert_counters_match_uninterrupted_read(engine.scrape(), &case);
}

#[test]
fn first_scrape_after_upgrade_repeats_every_counter_of_version_1() {
    let mut cases = RecordedCase::load_all();
    cases.retain(|name, _| !CASES_WITH_CHANGED_FOLDING.contains(&name.as_str()));
    assert_eq!(cases.len(), 17);
    for (name, case) in cases {
        let fixture = create_fixture(&case, LogInodes::Unchanged);
        let metrics = remove_count_offset(fixture.start_engine(&case.config).scrape());
        for (series, expected) in case.read_saved_counters(&fixture).0 {
            // The series of a caller have gained the label `call_site`.
            let actual = if series.contains("{caller=") {
                metrics.get(&series)
            } else {
                metrics.0.get(&series).copied()
            };
            assert_eq!(actual, Some(expected), "{series} in {name}");
        }
    }
}

#[test]
fn upgrade_that_changes_folding_resets_every_counter() {
    for name in CASES_WITH_CHANGED_FOLDING {
        let case = RecordedCase::from_name(name);
        let fixture = create_fixture(&case, LogInodes::Unchanged);
        let mut counters = fixture.start_engine(&case.config).scrape().read_counters();
        counters.retain(|_, value| *value != 0.0);
        assert_eq!(counters, BTreeMap::new(), "{name}");

        case.append_remaining_bytes(&fixture);
        assert!(fixture.start_engine(&case.config).scrape().get_pause_count() > Some(0.0), "{name}");
    }
}

#[test]
fn version_1_file_with_wrong_checksum_resets_counters() {
    let case = RecordedCase::from_name("serial-unified");
    let fixture = create_fixture(&case, LogInodes::Unchanged);
    fixture.write_state_file(fixture.read_state_file().replace("\"count\":", "\"count\":1"));
    let metrics = fixture.start_engine(&case.config).scrape();
    assert_eq!(metrics.get_pause_count(), Some(0.0));
    assert_eq!(metrics.sum("gclog_exporter_state_usable"), 0.0);
}
