//! Tests of several exporters with one state directory.

use crate::fixture::{SINGLE_LOG_CONFIG, StateFixture};

const OTHER_ADDRESS: &str = "127.0.0.1:10143";

/// Returns a fixture whose state has 3 pauses, which a start without state would not count.
fn create_fixture_with_saved_pauses() -> StateFixture {
    let fixture = StateFixture::new();
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    engine.scrape();
    fixture.append_pauses("gc.log", 10..13);
    assert_eq!(engine.scrape().get_pause_count(), Some(3.0));
    engine.shut_down();
    fixture
}

#[test]
fn exporters_with_equal_addresses_find_their_state_files_by_pattern() {
    let fixture = StateFixture::new();
    let mut first_engine = fixture.start_engine("sources: [{log: a.log}]");
    let mut second_engine = fixture.start_engine("sources: [{log: b.log}]");
    first_engine.scrape();
    second_engine.scrape();
    // The logs lack the start of their runs, so a start without state would count none of their pauses.
    fixture.append_pauses("a.log", 10..11);
    fixture.append_pauses("b.log", 10..12);
    first_engine.shut_down();
    second_engine.shut_down();

    let mut second_engine = fixture.start_engine("sources: [{log: b.log}]");
    let mut first_engine = fixture.start_engine("sources: [{log: a.log}]");
    assert_eq!(first_engine.scrape().get_pause_count(), Some(1.0));
    assert_eq!(second_engine.scrape().get_pause_count(), Some(2.0));
}

#[test]
fn exporter_with_other_address_copies_state_file_and_does_not_modify_it() {
    let fixture = create_fixture_with_saved_pauses();
    let old_state = fixture.read_state_file();
    fixture.append_pauses("gc.log", 13..15);
    let mut other_engine = fixture.start_engine_with_address(SINGLE_LOG_CONFIG, OTHER_ADDRESS);
    assert_eq!(other_engine.scrape().get_pause_count(), Some(5.0));
    other_engine.shut_down();
    assert_eq!(fixture.read_state_file(), old_state);
    assert_eq!(fixture.count_pauses_after_restart(), 5.0);
}

#[test]
fn exporter_with_other_address_and_labels_does_not_reset_stopped_exporter() {
    let fixture = create_fixture_with_saved_pauses();
    let other_config = "limits: {label_values: 1}\npause_buckets: [1]\nsources: [{log: gc.log, name: trial}]";
    fixture.start_engine_with_address(other_config, OTHER_ADDRESS).shut_down();
    assert_eq!(fixture.count_pauses_after_restart(), 3.0);
}

#[test]
fn exporter_with_other_address_does_not_disturb_running_exporter() {
    let fixture = create_fixture_with_saved_pauses();
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    engine.scrape();
    fixture.start_engine_with_address(SINGLE_LOG_CONFIG, OTHER_ADDRESS).shut_down();
    fixture.append_pauses("gc.log", 13..15);
    engine.shut_down();

    // The other exporter's file is newer and lacks the pauses of the deleted log.
    fixture.delete_file("gc.log");
    fixture.append_pauses("gc.log", 15..16);
    fixture.start_engine_with_address(SINGLE_LOG_CONFIG, OTHER_ADDRESS).shut_down();
    assert_eq!(fixture.count_pauses_after_restart(), 6.0);
}

#[test]
fn exporter_with_same_address_and_other_sources_preserves_stopped_exporters_targets() {
    let fixture = create_fixture_with_saved_pauses();
    fixture.append_pauses("other.log", 0..7);
    fixture.start_engine("sources: [{log: other.log}]").shut_down();
    fixture.append_pauses("gc.log", 13..15);
    assert_eq!(fixture.count_pauses_after_restart(), 5.0);
}
