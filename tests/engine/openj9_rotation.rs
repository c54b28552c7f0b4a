//! OpenJ9's rotation: numbered files that are written in turn and truncated in place.

use std::fs;

use jiff::SignedDuration;

use crate::scenario::Scenario;
use crate::support::openj9::{CLOSING_TAG, OpenJ9Run, PROLOG};
use crate::support::{Metrics, run_report};

const FILE_COUNT: u32 = 3;
const SECTIONS_PER_FILE: u32 = 2;
/// Pairs of the name that the JVM is given, with `%seq` for the number, and a pattern that matches its files.
const NAMES_AND_PATTERNS: [(&str, &str); 9] = [
    ("verbosegc.%seq.log", "verbosegc.%seq.log"),
    ("verbosegc.%seq.log", "verbosegc.*.log"),
    ("verbosegc.%seq.log", "*"),
    ("gc.%seq.log", "gc.*.log"),
    ("gc_%seq.log", "gc_#.log"),
    ("gc.log.%seq", "gc.log"),
    ("gc.log.%seq", "gc.log.*"),
    ("gc.log.%seq", "gc.log.%seq"),
    ("verbosegc.20260302.090000.77.txt.%seq", "verbosegc.%Y%m%d.%H%M%S.%pid.txt"),
];

/// When a JVM opens its next file.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reopening {
    /// At the next section, without a header, as before 2020.
    Lazy,
    /// Right after it has closed the previous file, with a header.
    Eager,
}

/// Writes the files of one JVM.
struct RotatingJvm {
    run: OpenJ9Run,
    name: &'static str,
    reopening: Reopening,
    file_index: u32,
    section_count: u32,
}

impl RotatingJvm {
    /// Starts a JVM at `hour` in the file with `file_index`.
    fn start(
        scenario: &Scenario,
        name: &'static str,
        reopening: Reopening,
        hour: i8,
        file_index: u32,
    ) -> RotatingJvm {
        let mut jvm =
            RotatingJvm { run: OpenJ9Run::new(hour), name, reopening, file_index, section_count: 0 };
        jvm.truncate_file(scenario);
        jvm.append_header(scenario);
        jvm
    }

    fn get_file_name(&self) -> String {
        self.name.replace("%seq", &format!("{:03}", self.file_index % FILE_COUNT + 1))
    }

    fn truncate_file(&self, scenario: &Scenario) {
        fs::write(scenario.get_path(&self.get_file_name()), PROLOG).unwrap();
    }

    fn append_header(&mut self, scenario: &Scenario) {
        let option = format!("-Xverbosegclog:{},{FILE_COUNT},{SECTIONS_PER_FILE}", self.name);
        scenario.append_text(&self.get_file_name(), &self.run.format_header("gencon", &option));
    }

    /// Logs `count` pauses, and rotates after each full file.
    fn log_pauses(&mut self, scenario: &Scenario, count: u32) {
        for _ in 0..count {
            if self.section_count == SECTIONS_PER_FILE {
                self.open_next_file(scenario);
            }
            scenario.append_text(&self.get_file_name(), &self.run.format_scavenges(1));
            self.section_count += 1;
            if self.section_count == SECTIONS_PER_FILE {
                scenario.append_text(&self.get_file_name(), CLOSING_TAG);
                if self.reopening == Reopening::Eager {
                    self.open_next_file(scenario);
                    self.append_header(scenario);
                }
            }
        }
    }

    fn open_next_file(&mut self, scenario: &Scenario) {
        self.file_index += 1;
        self.section_count = 0;
        self.truncate_file(scenario);
    }
}

/// Returns the number of targets, pauses, starts and exits.
fn get_counts(metrics: &Metrics) -> [u32; 4] {
    ["gclog_jvm_info", "gclog_pause_seconds_count", "gclog_jvm_starts_total", "gclog_jvm_exits_total"]
        .map(|name| metrics.sum(name) as u32)
}

#[test]
fn rotation_counts_each_pause_once_in_one_run_across_restarts_of_the_exporter() {
    for (name, pattern) in NAMES_AND_PATTERNS {
        for reopening in [Reopening::Lazy, Reopening::Eager] {
            let mut scenario = Scenario::new(pattern);
            let mut jvm = RotatingJvm::start(&scenario, name, reopening, 9, 0);
            scenario.scrape();
            let mut pause_count = 0;
            for (step, count) in [1, 1, 1, 3, 1, 1, 4, 2, 3, 1, 1].into_iter().enumerate() {
                if step % 4 == 2 {
                    scenario.stop_engine();
                }
                jvm.log_pauses(&scenario, count);
                pause_count += count;
                let expected = [1, pause_count, 1, 0];
                let engine = scenario.get_or_start_engine();
                let context = format!("{pattern}, {reopening:?}, step {step}");
                assert_eq!(get_counts(&engine.scrape_at_once()), expected, "{context}");
                assert_eq!(get_counts(&engine.scrape_after_grace_period()), expected, "{context}");
            }
        }
    }
}

#[test]
fn closing_tag_in_a_file_that_is_not_full_is_a_clean_exit_and_a_new_jvm_is_a_new_run() {
    for reopening in [Reopening::Lazy, Reopening::Eager] {
        let mut scenario = Scenario::new("verbosegc.*.log");
        let mut file_index = 0;
        for run_count in 1..=4 {
            let mut jvm =
                RotatingJvm::start(&scenario, "verbosegc.%seq.log", reopening, run_count, file_index);
            jvm.log_pauses(&scenario, 3);
            let run_count = run_count as u32;
            assert_eq!(get_counts(&scenario.scrape()), [1, 3 * run_count, run_count, run_count - 1]);
            scenario.append_text(&jvm.get_file_name(), CLOSING_TAG);
            let metrics = scenario.get_or_start_engine().scrape_after_grace_period();
            assert_eq!(metrics.sum(r#"gclog_jvm_exits_total{reason="clean_exit"}"#), f64::from(run_count));
            assert_eq!(metrics.get("gclog_jvm_running"), Some(0.0));
            file_index = jvm.file_index + 1;
        }
    }
}

#[test]
fn files_that_were_overwritten_while_the_exporter_was_stopped_start_no_run() {
    for (unread_count, lost_count) in [(6, 1), (7, 1), (8, 3), (13, 7)] {
        let mut scenario = Scenario::new("verbosegc.*.log");
        let mut jvm = RotatingJvm::start(&scenario, "verbosegc.%seq.log", Reopening::Lazy, 9, 0);
        jvm.log_pauses(&scenario, 3);
        scenario.scrape();
        scenario.stop_engine();
        // The second file has had one pause, and is overwritten when the ninth is logged.
        jvm.log_pauses(&scenario, unread_count);
        let expected = [1, 3 + unread_count - lost_count, 1, 0];
        let metrics = scenario.get_or_start_engine().scrape_after_grace_period();
        assert_eq!(get_counts(&metrics), expected, "{unread_count} unread pauses");
    }
}

#[test]
fn new_jvm_whose_start_was_overwritten_loses_no_remaining_pause() {
    for pause_count in [7, 9, 11, 21] {
        let mut scenario = Scenario::new("verbosegc.*.log");
        let mut jvm = RotatingJvm::start(&scenario, "verbosegc.%seq.log", Reopening::Lazy, 9, 0);
        for _ in 0..11 {
            jvm.log_pauses(&scenario, 1);
            scenario.scrape();
        }
        scenario.stop_engine();
        RotatingJvm::start(&scenario, "verbosegc.%seq.log", Reopening::Lazy, 10, 0)
            .log_pauses(&scenario, pause_count);
        assert_eq!(scenario.scrape_pause_count(), 11 + 5, "{pause_count} pauses");
    }
}

#[test]
fn file_with_only_its_prolog_waits_for_the_element_that_shows_its_run() {
    let mut scenario = Scenario::new("gc.log");
    let mut jvm = RotatingJvm::start(&scenario, "gc.log.%seq", Reopening::Lazy, 9, 0);
    jvm.log_pauses(&scenario, 2);
    scenario.scrape();
    jvm.open_next_file(&scenario);
    scenario.scrape();
    jvm.log_pauses(&scenario, 1);
    assert_eq!(get_counts(&scenario.scrape()), [1, 3, 1, 0]);
    scenario.append_text("gc.log.003", PROLOG);
    scenario.scrape();
    RotatingJvm::start(&scenario, "gc.log.%seq", Reopening::Lazy, 10, 2).log_pauses(&scenario, 1);
    assert_eq!(get_counts(&scenario.scrape())[..3], [1, 4, 2]);
}

#[test]
fn single_file_that_each_jvm_truncates_has_one_run_for_each() {
    let mut scenario = Scenario::new("gc.log");
    for (hour, pause_count, total_count) in [(1, 0, 0), (2, 3, 3), (3, 5, 8), (4, 1, 9)] {
        let mut run = OpenJ9Run::new(hour);
        let log = [PROLOG, &run.format_header("gencon", "-verbose:gc"), &run.format_scavenges(pause_count)]
            .concat();
        fs::write(scenario.get_path("gc.log"), log).unwrap();
        assert_eq!(get_counts(&scenario.scrape())[..3], [1, total_count, hour as u32]);
    }
}

#[test]
fn open_section_is_a_pause_in_progress_whatever_the_time_zone() {
    let mut scenario = Scenario::new("gc.log");
    let mut run = OpenJ9Run::new(9);
    scenario.append_text("gc.log", &run.format_header("gencon", "-verbose:gc"));
    scenario.scrape();
    scenario.append_text("gc.log", &(run.format_scavenges(1) + &run.format_section_start()));
    scenario.scrape();
    scenario.get_or_start_engine().advance_clock(30);
    let metrics = scenario.scrape();
    assert!((30.0..60.0).contains(&metrics.sum("gclog_current_pause_seconds")));
    assert_eq!(metrics.get("gclog_recent_max_pause_seconds"), Some(0.01));
}

#[test]
fn report_orders_copied_files_of_two_runs_by_their_content() {
    let scenario = Scenario::new("");
    RotatingJvm::start(&scenario, "verbosegc.%seq.log", Reopening::Lazy, 9, 0).log_pauses(&scenario, 5);
    RotatingJvm::start(&scenario, "verbosegc.%seq.log", Reopening::Lazy, 10, 0).log_pauses(&scenario, 3);
    scenario.run_shell("touch -d 2020-01-01 verbosegc.002.log");
    assert_eq!(get_counts(&run_report(scenario.get_path("verbosegc.*.log"))), [1, 4, 1, 1]);
}

#[test]
fn end_of_daylight_saving_time_between_two_files_starts_no_run() {
    let scenario = Scenario::new("");
    let mut jvm = RotatingJvm::start(&scenario, "gc.log.%seq", Reopening::Lazy, 9, 0);
    jvm.log_pauses(&scenario, 2);
    jvm.run.local_time -= SignedDuration::from_hours(1);
    jvm.log_pauses(&scenario, 3);
    assert_eq!(get_counts(&run_report(scenario.get_path("gc.log"))), [1, 5, 1, 0]);
}

#[test]
fn numbered_hotspot_logs_stay_separate_targets() {
    let mut scenario = Scenario::new("gc.*.log");
    for name in ["gc.001.log", "gc.002.log"] {
        scenario.append_text(name, &crate::support::format_pauses(0..2));
    }
    assert_eq!(get_counts(&scenario.scrape())[..2], [2, 4]);
}
