//! Tests of a restart after a power loss, which can discard the last writes to the state file, the logs or both.

use std::fs::{self, File};

use crate::fixture::{JVM_START_LINE, SINGLE_LOG_CONFIG, StateFixture};
use crate::support::{append_bytes, format_pauses};

/// Makes the state file look as if it was written before the last boot.
fn simulate_reboot(fixture: &StateFixture) {
    let boot_id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let state = fixture.read_state_file();
    fixture.write_state_file(state.replace(boot_id.trim(), "00000000-0000-0000-0000-000000000000"));
}

/// Returns a fixture whose state has counted 10 pauses, of which `gc.log` has kept 6.
fn create_fixture_with_newer_state() -> StateFixture {
    let fixture = StateFixture::new();
    let durable_lines = format!("{JVM_START_LINE}{}", format_pauses(0..6));
    append_bytes(fixture.get_path("gc.log"), &durable_lines);
    fixture.append_pauses("gc.log", 6..10);
    assert_eq!(fixture.count_pauses_after_restart(), 10.0);
    let log = File::options().write(true).open(fixture.get_path("gc.log")).unwrap();
    log.set_len(durable_lines.len() as u64).unwrap();
    fixture
}

#[test]
fn state_newer_than_log_resets_counters_and_counts_next_jvm_in_new_file() {
    let fixture = create_fixture_with_newer_state();
    simulate_reboot(&fixture);
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    let metrics = engine.scrape();
    assert_eq!(metrics.get_pause_count(), Some(0.0));
    assert_eq!(metrics.sum("gclog_exporter_state_usable"), 0.0);

    fixture.rename_file("gc.log", "gc.log.0");
    append_bytes(fixture.get_path("gc.log"), JVM_START_LINE);
    fixture.append_pauses("gc.log", 0..2);
    assert_eq!(engine.scrape().get_pause_count(), Some(2.0));
    drop(engine);
    assert_eq!(fixture.count_pauses_after_restart(), 2.0);
}

#[test]
fn state_newer_than_log_resets_counters_and_counts_next_jvm_in_same_file() {
    let fixture = create_fixture_with_newer_state();
    simulate_reboot(&fixture);
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    assert_eq!(engine.scrape().get_pause_count(), Some(0.0));

    append_bytes(fixture.get_path("gc.log"), JVM_START_LINE);
    for gc_id in 0..12 {
        fixture.append_pauses("gc.log", gc_id..gc_id + 1);
        assert_eq!(engine.scrape().get_pause_count(), Some(f64::from(gc_id + 1)));
    }
}

#[test]
fn state_newer_than_log_in_same_boot_counts_no_pause_twice() {
    let fixture = create_fixture_with_newer_state();
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    assert_eq!(engine.scrape().get_pause_count(), Some(10.0));
    fixture.append_pauses("gc.log", 10..12);
    assert_eq!(engine.scrape().get_pause_count(), Some(12.0));
}

#[test]
fn state_older_than_log_resets_counters_and_counts_later_pauses() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    fixture.count_pauses_after_restart();
    let durable_state = fixture.read_state_file();
    fixture.append_pauses("gc.log", 3..10);
    assert_eq!(fixture.count_pauses_after_restart(), 10.0);

    fixture.write_state_file(durable_state);
    simulate_reboot(&fixture);
    assert_eq!(fixture.count_pauses_after_restart(), 0.0);
    fixture.append_pauses("gc.log", 10..12);
    assert_eq!(fixture.count_pauses_after_restart(), 2.0);
}

#[test]
fn reboot_after_clean_exit_continues_counters() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    let mut engine = fixture.start_engine(SINGLE_LOG_CONFIG);
    engine.scrape();
    engine.shut_down();
    simulate_reboot(&fixture);
    fixture.append_pauses("gc.log", 3..5);
    assert_eq!(fixture.count_pauses_after_restart(), 5.0);
}

#[test]
fn power_loss_after_idle_run_that_followed_clean_exit_resets_counters() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    fixture.start_engine(SINGLE_LOG_CONFIG).shut_down();
    assert_eq!(fixture.count_pauses_after_restart(), 3.0);
    simulate_reboot(&fixture);
    assert_eq!(fixture.count_pauses_after_restart(), 0.0);
}

#[test]
fn reset_after_power_loss_applies_to_log_that_returns_after_another_restart() {
    let fixture = StateFixture::new();
    fixture.append_pauses("gc.log", 0..3);
    fixture.count_pauses_after_restart();
    simulate_reboot(&fixture);
    fixture.start_engine("sources: [{log: other.log}]").shut_down();
    assert_eq!(fixture.count_pauses_after_restart(), 0.0);
}
