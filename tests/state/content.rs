//! Tests of what the state file contains, and of how much is written to it.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::fixture::{JVM_START_LINE, SINGLE_LOG_CONFIG, StateFixture};
use crate::support::{append_bytes, format_pauses};

#[test]
fn state_file_has_mode_0600() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    fixture.count_pauses_after_restart();
    assert_eq!(fixture.get_state_path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn restart_without_new_lines_does_not_write_state_file() {
    let fixture = StateFixture::new();
    let read_version = || {
        let metadata = fixture.get_state_path().metadata().unwrap();
        (metadata.ino(), metadata.modified().unwrap(), fixture.read_state_file())
    };
    fixture.append_pauses("gc.log", 0..3);
    fixture.count_pauses_after_restart();
    let old_version = read_version();
    assert_eq!(fixture.count_pauses_after_restart(), 3.0);
    assert_eq!(read_version(), old_version);
}

#[test]
fn state_file_omits_unterminated_last_line() {
    const TOKEN: &str = "token=c2VjcmV0";
    let fixture = StateFixture::new();
    let progress_bar = format!("{TOKEN} [=====>    ] ").repeat(4000);
    let container_record = format!("2027-01-02T17:13:51.525Z stdout P {TOKEN}\n");
    append_bytes(fixture.get_path("token.log"), format_pauses(0..3) + TOKEN);
    append_bytes(fixture.get_path("progress.log"), format_pauses(0..3) + &progress_bar);
    append_bytes(fixture.get_path("text.log"), TOKEN);
    append_bytes(fixture.get_path("container.log"), container_record.repeat(100));
    let mut engine = fixture.start_engine("sources: [{log: '*.log'}]");
    assert_eq!(engine.scrape().get_pause_count(), Some(6.0));

    let state = fixture.read_state_file();
    let token_as_array = serde_json::to_string(TOKEN.as_bytes()).unwrap();
    assert!(!state.contains(TOKEN) && !state.contains(token_as_array.trim_matches(['[', ']'])), "{state}");
    assert!(state.len() < 16_000, "the state file has {} bytes", state.len());
}

#[test]
fn restart_at_any_offset_of_a_line_counts_its_pause_once() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..1);
    let mut metrics = None;
    for chunk in format_pauses(1..3).as_bytes().chunks(7) {
        append_bytes(fixture.get_path("gc.log"), chunk);
        metrics = Some(fixture.start_engine(SINGLE_LOG_CONFIG).scrape());
    }
    let metrics = metrics.unwrap();
    assert_eq!(metrics.get_pause_count(), Some(3.0));
    assert_eq!(metrics.sum("gclog_pause_seconds_sum"), 0.03);
}

#[test]
fn state_file_shrinks_within_5_minutes_after_logs_of_some_runs_are_deleted() {
    const CONFIG: &str = "sources: [{log: gc-%p.log}]";
    let fixture = StateFixture::new();
    for process_id in 100..140 {
        let name = format!("gc-{process_id}.log");
        append_bytes(fixture.get_path(&name), format!("[0.004s][{process_id}][info][gc] Using G1\n"));
        fixture.append_pauses(&name, 0..2);
    }
    let mut engine = fixture.start_engine(CONFIG);
    assert_eq!(engine.scrape().get_pause_count(), Some(80.0));
    let old_length = fixture.read_state_file().len();

    (100..138).for_each(|process_id| fixture.delete_file(&format!("gc-{process_id}.log")));
    for _ in 0..10 {
        engine.poll_all();
        engine.advance_clock(30);
    }
    let new_length = fixture.read_state_file().len();
    assert!(new_length < old_length / 5, "the length changed from {old_length} to {new_length}");
    drop(engine);
    assert_eq!(fixture.start_engine(CONFIG).scrape().get_pause_count(), Some(80.0));
}

#[test]
fn compaction_bounds_state_file_and_preserves_counters() {
    let fixture = StateFixture::new();
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    for gc_id in 0..200 {
        fixture.append_pauses("gc.log", gc_id..gc_id + 1);
        engine.scrape();
        assert!(fixture.get_state_path().metadata().unwrap().len() < 40_000);
    }
    drop(engine);
    // Only the state has the pauses of the deleted file.
    fixture.delete_file("gc.log");
    fixture.append_pauses("gc.log", 200..201);
    assert_eq!(fixture.count_pauses_after_restart(), 201.0);
}

#[test]
fn one_pause_among_1000_targets_appends_less_than_50_kb() {
    let fixture = StateFixture::new();
    for index in 0..1000 {
        let content = format!("{JVM_START_LINE}{}", format_pauses(0..1));
        fs::write(fixture.get_path(&format!("app{index}x.log")), content).unwrap();
    }
    // The tests of this process share its descriptor limit.
    let mut engine =
        fixture.start_engine("detail: compact\nlimits: {open_files: 16}\nsources: [{log: '*.log'}]");
    assert_eq!(engine.scrape().get_pause_count(), Some(1000.0));
    let old_metadata = fixture.get_state_path().metadata().unwrap();

    fixture.append_pauses("app500x.log", 1..2);
    assert_eq!(engine.scrape().get_pause_count(), Some(1001.0));
    let new_metadata = fixture.get_state_path().metadata().unwrap();
    assert_eq!(new_metadata.ino(), old_metadata.ino(), "the state file was rewritten");
    let appended_length = new_metadata.len() - old_metadata.len();
    assert!((1..50_000).contains(&appended_length), "{appended_length} bytes were appended");
}
