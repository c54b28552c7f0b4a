//! Tests of state files that are corrupt, or that have an interrupted append.

use std::fs;

use crate::fixture::{SINGLE_LOG_CONFIG, StateFixture};
use crate::support::append_bytes;

#[test]
fn corrupt_state_file_resets_counters_and_keeps_gauges() {
    let corruptions: [fn(&str) -> String; 6] = [
        |_| String::new(),
        |_| "\u{1}garbage".into(),
        |state| state[..state.len() / 2].into(),
        |state| state[..=state.trim_end().rfind('\n').unwrap()].into(),
        |state| state.replace("\"count\":3", "\"count\":2"),
        |state| state.replace("\"version\":2", "\"version\":3"),
    ];
    for (index, corrupt_state) in corruptions.into_iter().enumerate() {
        let fixture = StateFixture::new();
        fixture.append_pauses("gc.log", 0..3);
        fixture.count_pauses_after_restart();
        fixture.write_state_file(corrupt_state(&fixture.read_state_file()));

        let metrics = fixture.start_engine(SINGLE_LOG_CONFIG).scrape();
        assert_eq!(metrics.get_pause_count(), Some(0.0), "corruption {index}");
        assert_eq!(metrics.sum("gclog_exporter_state_usable"), 0.0);
        assert_eq!(metrics.sum("gclog_heap_after_gc_bytes"), f64::from(1 << 20));
        fixture.append_pauses("gc.log", 3..4);
        assert_eq!(fixture.count_pauses_after_restart(), 1.0, "corruption {index}");
    }
}

#[test]
fn uncommitted_append_of_any_length_is_ignored_and_overwritten() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    engine.scrape();
    let committed_state = fixture.read_state_file();
    fixture.append_pauses("gc.log", 3..5);
    engine.scrape();
    drop(engine);
    let appended_records = fixture.read_state_file().split_off(committed_state.len());

    let first_line_length = appended_records.find('\n').unwrap() + 1;
    for length in [1, first_line_length, first_line_length + 1, appended_records.len()] {
        fixture.write_state_file(format!("{committed_state}{}", &appended_records[..length]));
        assert_eq!(fixture.count_pauses_after_restart(), 5.0, "first restart with {length} bytes");
        assert_eq!(fixture.count_pauses_after_restart(), 5.0, "second restart with {length} bytes");
    }
}

#[test]
fn temporary_file_of_interrupted_compaction_is_replaced() {
    const OTHER_CONFIG: &str = "sources: [{log: gc.log}, {log: other.log}]";
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    fixture.count_pauses_after_restart();
    append_bytes(fixture.get_path("state/state.tmp"), "incomplete");
    // A change of the sources rewrites the file.
    let metrics = fixture.start_engine(OTHER_CONFIG).scrape();
    assert_eq!(metrics.get_pause_count(), Some(3.0));
    assert_eq!(metrics.sum("gclog_exporter_state_last_save_successful"), 1.0);
    assert!(!fixture.get_path("state/state.tmp").exists());
}

#[test]
fn restart_between_reset_and_first_discovery_does_not_count_backlog() {
    let fixture = StateFixture::new();
    fixture.write_state_file("");
    // A symbolic link to itself is a directory that cannot be listed, even by root.
    std::os::unix::fs::symlink("logs", fixture.get_path("logs")).unwrap();
    let config = "sources: [{log: logs/*.log}]";
    assert_eq!(fixture.start_engine(config).scrape().get_pause_count(), None);

    fixture.delete_file("logs");
    fs::create_dir(fixture.get_path("logs")).unwrap();
    fixture.append_pauses("logs/gc.log", 10..15);
    assert_eq!(fixture.start_engine(config).scrape().get_pause_count(), Some(0.0));
}
