//! Reading one run across backlogs, deletions and rewrites in place.

use std::fs;
use std::os::unix::fs::FileExt;

use tempfile::tempdir;

use crate::scenario::{Decorations, RunLog, Scenario};
use crate::support::{SyncEngine, append_bytes, format_pauses, run_report};

#[test]
fn backlog_hides_its_target_and_delays_no_other() {
    let root = tempdir().unwrap();
    append_bytes(root.path().join("big.log"), format_pauses(0..60_000));
    append_bytes(root.path().join("small.log"), format_pauses(0..2));
    let mut engine = SyncEngine::with_log(root.path().join("*.log"), &root.path().join("state"));
    let first_scrape = engine.scrape_at_once();
    assert_eq!(first_scrape.get_pause_count(), Some(2.0));
    assert!(first_scrape.sum("gclog_exporter_backlog_bytes") > 0.0 && !engine.is_ready());
    assert_eq!(engine.scrape().get_pause_count(), Some(60_002.0));
    assert!(engine.is_ready());
}

#[test]
fn collections_overwritten_before_they_were_read_count_as_missed() {
    let root = tempdir().unwrap();
    let log = root.path().join("gc.log");
    append_bytes(&log, format_pauses(0..10));
    SyncEngine::with_log(&log, &root.path().join("state")).scrape();
    fs::remove_file(&log).unwrap();
    append_bytes(root.path().join("gc.log.1"), format_pauses(30..35));
    append_bytes(&log, format_pauses(35..37));
    let metrics = SyncEngine::with_log(&log, &root.path().join("state")).scrape();
    assert_eq!(
        (metrics.get_pause_count(), metrics.sum("gclog_missed_collections_total")),
        (Some(17.0), 20.0)
    );
}

#[test]
fn circular_jdk8_log_counts_each_pause_once() {
    let root = tempdir().unwrap();
    let log = root.path().join("gc.log");
    let file = fs::File::create(&log).unwrap();
    let mut engine = SyncEngine::with_log(&log, &root.path().join("state"));
    let mut offset = 0;
    let mut rng = fastrand::Rng::with_seed(3);
    let mut expected_seconds = 0.0;
    for count in 1..300u32 {
        let microseconds = rng.u32(1000..900_000);
        let line = format!(
            "{}.500: [GC (Allocation Failure)  9000K->{}K(96704K), 0.{microseconds:06}0 secs]\n",
            100 + count,
            rng.u32(900..1100)
        );
        let (started, ended) = line.split_at(line.find("  ").unwrap() + 1);
        let rotation_line =
            format!("File  gc.log rotated at 2027-01-02 17:{:02}:{:02}\n", count / 60, count % 60);
        for (piece, is_line_complete) in [(started, false), (ended, true)] {
            file.write_all_at(piece.as_bytes(), offset).unwrap();
            offset += piece.len() as u64;
            if is_line_complete && offset > 2000 {
                file.write_all_at(rotation_line.as_bytes(), 0).unwrap();
                offset = rotation_line.len() as u64;
            }
            expected_seconds += if is_line_complete { f64::from(microseconds) / 1e6 } else { 0.0 };
            let metrics = engine.scrape();
            assert_eq!(
                metrics.get_pause_count(),
                Some(f64::from(count - u32::from(!is_line_complete))),
                "{piece}"
            );
            assert!((metrics.sum("gclog_pause_seconds_sum") - expected_seconds).abs() < 1e-6);
        }
    }
}

#[test]
fn deleted_file_is_read_to_its_end_and_closed() {
    let mut scenario = Scenario::new("logs/gc.log");
    scenario.append_text("logs/gc.log", &format_pauses(0..5));
    assert_eq!(scenario.scrape_pause_count(), 5);
    scenario.append_text("logs/gc.log", &format_pauses(5..7));
    scenario.run_shell("rm -r logs");
    assert_eq!(scenario.scrape_pause_count(), 7);
    let descriptors = fs::read_dir("/proc/self/fd").unwrap();
    let mut open_paths = descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    assert_eq!(open_paths.find(|path| path.starts_with(scenario.get_path("logs"))), None);
}

#[test]
fn totals_of_a_deleted_log_continue_for_a_week_and_then_restart() {
    let mut scenario = Scenario::new("logs/gc.log");
    let mut write_run_after = |seconds, pause_milliseconds| {
        scenario.run_shell("rm -rf logs");
        scenario.get_or_start_engine().scrape_after_grace_period();
        scenario.get_or_start_engine().advance_clock(seconds);
        assert_eq!(scenario.scrape().get_pause_count(), None);
        let run = RunLog::new(Decorations::Uptime, 0, pause_milliseconds);
        scenario.append_text("logs/gc.log", &run.format_lines(0..5));
        scenario.scrape_pause_count()
    };
    assert_eq!(write_run_after(0, 1), 5);
    assert_eq!(write_run_after(301, 2), 10);
    assert_eq!(write_run_after(8 * 24 * 3600, 3), 5);
}

#[test]
fn pause_in_progress_ages_until_it_ends_or_ten_minutes_pass() {
    for (start_text, end_text) in [
        (
            "[1.000s] GC(0) Pause Full (System.gc())\n",
            "[9.000s] GC(0) Pause Full (System.gc()) 9M->1M(96M) 8000.000ms\n",
        ),
        ("1.000: [Full GC (System.gc()) ", " 9000K->1000K(96704K), 8.0000000 secs]\n"),
    ] {
        for (elapsed_seconds, expected_range) in [(100, 100.0..=200.0), (601, 0.0..=0.0)] {
            let mut scenario = Scenario::new("gc.log");
            scenario.append_text("gc.log", start_text);
            scenario.get_or_start_engine().advance_clock(elapsed_seconds);
            let age = scenario.scrape().sum("gclog_current_pause_seconds");
            assert!(expected_range.contains(&age), "{age} s after {elapsed_seconds} s: {start_text}");
            scenario.append_text("gc.log", end_text);
            assert_eq!(scenario.scrape().sum("gclog_current_pause_seconds"), 0.0);
        }
    }
}

#[test]
fn recent_maximum_expires_after_five_minutes() {
    let mut scenario = Scenario::new("gc.log");
    scenario.scrape();
    scenario.append_text("gc.log", &format_pauses(0..1));
    assert_eq!(scenario.scrape().sum("gclog_recent_max_pause_seconds"), 0.01);
    scenario.get_or_start_engine().advance_clock(331);
    assert_eq!(scenario.scrape().sum("gclog_recent_max_pause_seconds"), 0.0);
}

#[test]
fn report_counts_a_log_whose_only_line_has_no_newline() {
    let scenario = Scenario::new("gc.log");
    scenario.append_text("gc.log", format_pauses(0..1).trim_end());
    assert_eq!(run_report(scenario.get_path("gc.log")).get_pause_count(), Some(1.0));
}
