//! Clocks that step, absurd numbers, and paths that are not UTF-8.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use jiff::SignedDuration;

use crate::scenario::{Decorations, RunLog, Scenario};
use crate::support::{append_bytes, format_pauses, run_report};

#[test]
fn clock_that_steps_back_misorders_no_archive() {
    let run = RunLog::new(Decorations::TimeAndUptime, 100, 10);
    let stepped_run = RunLog { start_time: run.start_time - SignedDuration::from_hours(1), ..run };
    for is_started_before_step in [false, true] {
        let mut scenario = Scenario::new("gc.log");
        scenario.append_text("gc.log", &run.format_lines(0..20));
        if is_started_before_step {
            scenario.scrape();
        }
        scenario.run_shell("mv gc.log gc.log.0");
        scenario.append_text("gc.log.1", &stepped_run.format_lines(20..40));
        scenario.append_text("gc.log.2", &stepped_run.format_lines(40..60));
        scenario.append_text("gc.log", &stepped_run.format_lines(60..65));
        scenario.run_shell("touch -d '1 hour ago' gc.log.1 gc.log.2 gc.log");
        for metrics in [scenario.scrape(), run_report(scenario.get_path("gc.log"))] {
            assert_eq!(metrics.get_pause_count(), Some(65.0));
            assert_eq!(metrics.sum("gclog_missed_collections_total"), 0.0);
            assert_eq!(metrics.sum("gclog_jvm_starts_total"), 1.0);
        }
    }
}

#[test]
fn pause_dated_in_the_future_leaves_the_recent_maximum() {
    let mut scenario = Scenario::new("gc.log");
    scenario.append_text("gc.log", &RunLog::new(Decorations::TimeAndUptime, -86_400, 900).format_lines(0..1));
    assert_eq!(scenario.scrape_pause_count(), 1);
    scenario.get_or_start_engine().advance_clock(331);
    assert_eq!(scenario.scrape().sum("gclog_recent_max_pause_seconds"), 0.0);
}

#[test]
fn absurd_duration_is_unrecognized_and_does_not_freeze_the_sum() {
    let mut scenario = Scenario::new("gc.log");
    let absurd_line = format_pauses(1..2).replace("10.000ms", "18446744073709.551ms");
    scenario.append_text("gc.log", &(format_pauses(0..1) + &absurd_line + &format_pauses(2..3)));
    let metrics = scenario.scrape();
    assert_eq!(metrics.sum("gclog_pause_seconds_sum"), 0.02);
    assert_eq!(metrics.sum("gclog_unrecognized_lines_total"), 1.0);
}

#[test]
fn paths_that_differ_only_in_invalid_utf8_are_separate_targets() {
    let mut scenario = Scenario::new("*.log");
    for (name, pause_milliseconds) in [(b"gc\xfe.log", 10), (b"gc\xff.log", 20)] {
        let text = RunLog::new(Decorations::Uptime, 10, pause_milliseconds).format_lines(0..3);
        append_bytes(scenario.get_path("").join(OsStr::from_bytes(name)), text);
    }
    let first_scrape = scenario.scrape();
    scenario.stop_engine();
    for metrics in [first_scrape, scenario.scrape(), run_report(scenario.get_path("*.log"))] {
        assert_eq!(metrics.select("gclog_jvm_info").count(), 2);
        assert_eq!(metrics.get_pause_count(), Some(6.0));
    }
}
