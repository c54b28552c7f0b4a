//! Several runs in one target.

use std::fs;
use std::time::Duration;

use tempfile::tempdir;

use crate::scenario::{ALL_DECORATIONS, Decorations, RunLog, Scenario};
use crate::support::{SyncEngine, append_bytes, format_pauses, run_report};

#[test]
fn runs_with_identical_headers_and_no_collection_each_count() {
    let root = tempdir().unwrap();
    for name in ["gc.log.0", "gc.log.1", "gc.log.2"] {
        append_bytes(root.path().join(name), "[0.003s][info][gc] Using G1\n");
    }
    assert_eq!(run_report(root.path().join("gc.log")).sum("gclog_jvm_starts_total"), 3.0);
}

#[test]
fn run_that_was_silent_for_hours_is_still_read() {
    let (root, state) = (tempdir().unwrap(), tempdir().unwrap());
    let get_path = |pid: u32| root.path().join(format!("gc-{pid}.log"));
    // The logs exceed the byte budget of one task.
    for pid in 1..=5 {
        append_bytes(get_path(pid), format_pauses(0..6000));
        let modified = std::time::SystemTime::now() - Duration::from_secs(u64::from(10 - pid) * 3600);
        fs::File::open(get_path(pid)).unwrap().set_modified(modified).unwrap();
    }
    let mut engine = SyncEngine::with_log(root.path().join("gc-%p.log"), state.path());
    assert_eq!(engine.scrape().get_pause_count(), Some(30_000.0));
    append_bytes(get_path(2), format_pauses(6000..6003));
    append_bytes(get_path(6), format_pauses(0..4));
    assert_eq!(engine.scrape().get_pause_count(), Some(30_007.0));
    append_bytes(get_path(1), format_pauses(6000..6002));
    assert_eq!(engine.scrape_at_once().get_pause_count(), Some(30_009.0));
}

#[test]
fn first_jvm_is_counted_while_it_writes_to_its_archive() {
    for decorations in ALL_DECORATIONS {
        let first_run = RunLog::new(decorations, 60, 10);
        let second_run = RunLog::new(decorations, 10, 20);
        let mut scenario = Scenario::new("gc.log");
        scenario.append_text("gc.log", &first_run.format_lines(0..50));
        scenario.scrape();
        scenario.run_shell("mv gc.log gc.log.0");
        scenario.append_text("gc.log", &second_run.format_lines(0..2));
        scenario.scrape();
        scenario.append_text("gc.log.0", &first_run.format_lines(50..51));
        scenario.append_text("gc.log", &second_run.format_lines(2..3));
        let metrics = scenario.scrape();
        assert_eq!(metrics.get_pause_count(), Some(54.0));
        assert_eq!(metrics.sum("gclog_missed_collections_total"), 0.0);
        assert_eq!(metrics.sum("gclog_jvm_starts_total"), 2.0);
    }
}

#[test]
fn dated_names_that_grow_at_once_are_separate_runs() {
    for decorations in ALL_DECORATIONS {
        for pattern in ["gc.log", "gc.log-*"] {
            let names = ["gc.log-202701061015", "gc.log-202701061016", "gc.log-202701061017"];
            let runs = [1, 2, 3].map(|number| RunLog::new(decorations, 400 - i64::from(number) * 60, number));
            let mut scenario = Scenario::new(pattern);
            for round in 0..4 {
                for (name, run) in names.iter().zip(runs) {
                    scenario.append_text(name, &run.format_lines(round * 5..round * 5 + 5));
                }
                let metrics = scenario.scrape();
                assert_eq!(metrics.get_pause_count(), Some(f64::from(round + 1) * 15.0), "{pattern}");
                assert_eq!(metrics.sum("gclog_missed_collections_total"), 0.0);
                assert_eq!(metrics.sum("gclog_jvm_starts_total"), 3.0);
            }
        }
    }
}

#[test]
fn gauges_describe_the_long_run_after_a_short_run_under_another_pid() {
    let long_run = RunLog::new(Decorations::Uptime, 100, 10);
    let mut scenario = Scenario::new("gc-%p.log");
    scenario.append_text("gc-100.log", &long_run.format_lines(0..50));
    scenario.scrape();
    let short_run = RunLog::new(Decorations::Uptime, 1, 20).format_lines(0..1);
    scenario.append_text("gc-200.log", &short_run.replace("9M->1M", "9M->7M"));
    scenario.scrape();
    scenario.append_text("gc-100.log", &long_run.format_lines(50..51));
    let metrics = scenario.scrape();
    assert_eq!(metrics.get_pause_count(), Some(52.0));
    assert_eq!(metrics.sum("gclog_heap_after_gc_bytes"), f64::from(1 << 20));
}

#[test]
fn undated_log_with_the_same_bytes_as_its_archive_is_a_new_run() {
    let mut scenario = Scenario::new("gc.log");
    scenario.append_text("gc.log", &format_pauses(0..50));
    scenario.scrape();
    scenario.run_shell("mv gc.log gc.log.0");
    scenario.append_text("gc.log", &format_pauses(0..60));
    assert_eq!(scenario.scrape_pause_count(), 110);
}

#[test]
fn log_that_a_new_jvm_truncates_counts_from_its_first_byte() {
    for decorations in ALL_DECORATIONS {
        for pause_count in [3, 5, 9] {
            let mut scenario = Scenario::new("gc.log");
            scenario.append_text("gc.log", &RunLog::new(decorations, 100, 10).format_lines(0..5));
            scenario.scrape();
            scenario.run_shell(": > gc.log");
            scenario.append_text("gc.log", &RunLog::new(decorations, 10, 20).format_lines(0..pause_count));
            assert_eq!(scenario.scrape_pause_count(), 5 + pause_count);
        }
    }
}

#[test]
fn first_collection_without_a_header_begins_a_run_although_it_is_close_to_the_mark() {
    let scenario = Scenario::new("gc.log");
    scenario.append_text("gc.log.0", &format_pauses(1..2));
    scenario.append_text("gc.log", &format_pauses(0..1));
    assert_eq!(run_report(scenario.get_path("gc.log")).get_pause_count(), Some(2.0));
}
