//! Lines that were logged before the counters started, or that appear late.

use tempfile::tempdir;

use crate::scenario::{ALL_DECORATIONS, RunLog, Scenario};
use crate::support::{SyncEngine, get_data_path, run_report};

const MONTH_SECONDS: i64 = 30 * 24 * 3600;

#[test]
fn history_counts_at_the_first_start_unless_its_beginning_is_lost() {
    for (case, is_counted) in [("jdk8-cms-rotated", true), ("jdk21-g1-rotated-wrapped", false)] {
        let state_directory = tempdir().unwrap();
        let log = get_data_path("logs").join(case).join("gc.log");
        let scraped = SyncEngine::with_log(&log, state_directory.path()).scrape();
        let reported = run_report(&log);
        assert_eq!(scraped.read_counters() == reported.read_counters(), is_counted, "{case}");
        assert_eq!(scraped.get_pause_count() == Some(0.0), !is_counted, "{case}");
        assert_eq!(scraped.sum("gclog_heap_after_gc_bytes"), reported.sum("gclog_heap_after_gc_bytes"));
    }
}

#[test]
fn month_old_log_restored_from_a_backup_adds_nothing() {
    for decorations in ALL_DECORATIONS {
        for (pattern, name, command) in [
            ("gc.log", "gc.log", "cp -p backup gc.log.3"),
            ("gc.log", "gc.log", "cp backup gc.log.3"),
            ("gc.log", "gc.log", "gzip -c backup > gc.log.3.gz"),
            ("gc-%p.log", "gc-200.log", "cp -p backup gc-100.log"),
        ] {
            let description = format!("{command} with {decorations:?}");
            let run = RunLog::new(decorations, 30, 10);
            let mut scenario = Scenario::new(pattern);
            scenario.append_text("backup", &RunLog::new(decorations, MONTH_SECONDS, 900).format_lines(0..40));
            scenario.run_shell("touch -d '30 days ago' backup");
            scenario.append_text(name, &run.format_lines(0..20));
            assert_eq!(scenario.scrape_pause_count(), 20);
            scenario.run_shell(command);
            assert_eq!(scenario.scrape_pause_count(), 20, "{description}");
            scenario.append_text(name, &run.format_lines(20..22));
            let metrics = scenario.scrape();
            assert_eq!(metrics.get_pause_count(), Some(22.0), "{description}");
            assert_eq!(metrics.sum("gclog_recent_max_pause_seconds"), 0.01, "{description}");
        }
    }
}

#[test]
fn archive_that_becomes_readable_later_adds_nothing() {
    for decorations in ALL_DECORATIONS {
        let run = RunLog::new(decorations, 60, 10);
        let mut scenario = Scenario::new("gc.log");
        scenario.append_text("mount/gc.log.0", &run.format_lines(0..20));
        scenario.append_text("gc.log", &run.format_lines(20..40));
        // File modes do not stop root, but a dangling symlink does.
        scenario.run_shell("ln -s mount/gc.log.0 gc.log.0; mv mount unmounted");
        let initial_count = scenario.scrape_pause_count();
        scenario.run_shell("mv unmounted mount");
        scenario.append_text("gc.log", &run.format_lines(40..42));
        assert_eq!(scenario.scrape_pause_count(), initial_count + 2, "{decorations:?}");
    }
}
