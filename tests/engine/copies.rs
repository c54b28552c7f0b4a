//! Copies and rewrites of lines that have been counted.

use std::fs;
use std::os::unix::fs::symlink;

use tempfile::tempdir;

use crate::scenario::{ALL_DECORATIONS, RunLog, Scenario};
use crate::support::{SyncEngine, append_bytes, format_pauses};

/// Shell commands, in a directory with a dead run in `gc.log.0` and a running one in `gc.log.1` and `gc.log`.
const COMMAND_SEQUENCES: [&[&str]; 12] = [
    &["cp -p gc.log.1 gc.log.7"],
    &["cp gc.log.1 gc.log-20270104", "cp gc.log.0 gc.log.8"],
    &["gzip -c gc.log > gc.log.2.gz", ": > gc.log"],
    &["gzip -c gc.log > gc.log-20270104.gz; : > gc.log"],
    &["gzip gc.log.0", "mv gc.log.0.gz gc.log.9.gz"],
    &["gzip gc.log.1", "gunzip -k gc.log.1.gz", "rm gc.log.1.gz"],
    &["tail -n 10 gc.log > t && cat t > gc.log"],
    &["tail -n 10 gc.log > t && mv t gc.log"],
    &["cp gc.log t; cp t gc.log"],
    &["cp gc.log gc.log.20270104", "mv gc.log gc.log.2", "rm gc.log.2"],
    &["mv ../logs ../old", "cp -a ../old ../logs"],
    &["cp -a ../logs ../backup; rm -r ../logs", "cp -a ../backup ../logs"],
];

/// Runs `commands`, and asserts that no line counts twice and that the running JVM's next lines count.
fn assert_commands_repeat_nothing(pattern: &str, commands: &[&str], before_command: fn(&mut Scenario)) {
    for decorations in ALL_DECORATIONS {
        let description = format!("{commands:?} under {pattern} with {decorations:?}");
        let run = RunLog::new(decorations, 210, 10);
        let mut scenario = Scenario::new(pattern);
        scenario.append_text("logs/gc.log.0", &RunLog::new(decorations, 400, 20).format_lines(0..50));
        scenario.append_text("logs/gc.log.1", &run.format_lines(0..100));
        scenario.append_text("logs/gc.log", &run.format_lines(100..200));
        assert_eq!(scenario.scrape_pause_count(), 250, "{description}");
        for command in commands {
            before_command(&mut scenario);
            scenario.run_shell(&format!("mkdir -p t; cd logs || cd t; {command}"));
            assert_eq!(scenario.scrape_pause_count(), 250, "after {command}: {description}");
        }
        scenario.append_text("logs/gc.log", &run.format_lines(200..203));
        let metrics = scenario.scrape();
        assert_eq!(metrics.get_pause_count(), Some(253.0), "{description}");
        assert_eq!(metrics.sum("gclog_jvm_starts_total"), 2.0, "{description}");
        assert_eq!(metrics.sum("gclog_missed_collections_total"), 0.0, "{description}");
    }
}

#[test]
fn copies_and_rewrites_repeat_nothing() {
    for commands in COMMAND_SEQUENCES {
        for pattern in ["logs/gc.log", "logs/gc.log*"] {
            assert_commands_repeat_nothing(pattern, commands, |_| {});
        }
    }
}

#[test]
fn copies_and_rewrites_while_the_exporter_is_stopped_repeat_nothing() {
    for commands in COMMAND_SEQUENCES {
        assert_commands_repeat_nothing("logs/gc.log", commands, Scenario::stop_engine);
    }
}

#[test]
fn growing_log_that_is_copied_over_its_last_copy_counts_once() {
    for decorations in ALL_DECORATIONS {
        for command in ["cp source gc.log", "cp -p source gc.log", "cp source t; mv t gc.log"] {
            let run = RunLog::new(decorations, 500, 10);
            let mut scenario = Scenario::new("gc.log");
            for round in 0..4 {
                scenario.append_text("source", &run.format_lines(round * 100..round * 100 + 100));
                scenario.run_shell(command);
                assert_eq!(scenario.scrape_pause_count(), round * 100 + 100, "{command}");
                // A slow copy is seen before it is complete.
                scenario.run_shell("head -c 5000 source > gc.log");
                assert_eq!(scenario.scrape_pause_count(), round * 100 + 100, "{command}");
            }
        }
    }
}

#[test]
fn unread_lines_are_counted_from_the_gzip_copy_of_a_truncated_log() {
    for decorations in ALL_DECORATIONS {
        let run = RunLog::new(decorations, 100, 10);
        let mut scenario = Scenario::new("gc.log");
        scenario.append_text("gc.log", &run.format_lines(0..20));
        scenario.scrape();
        scenario.append_text("gc.log", &run.format_lines(20..30));
        scenario.run_shell("gzip -c gc.log > gc.log.1.gz; : > gc.log");
        scenario.append_text("gc.log", &run.format_lines(30..35));
        assert_eq!(scenario.scrape_pause_count(), 35);
    }
}

#[test]
fn compressed_or_renamed_log_of_a_dead_run_repeats_nothing() {
    for decorations in ALL_DECORATIONS {
        let mut scenario = Scenario::new("gc-%p.log");
        scenario.append_text("gc-100.log", &RunLog::new(decorations, 200, 10).format_lines(0..20));
        scenario.append_text("gc-200.log", &RunLog::new(decorations, 100, 20).format_lines(0..30));
        assert_eq!(scenario.scrape_pause_count(), 50);
        for command in ["mv gc-100.log gc-101.log", "gzip gc-101.log", "mv gc-101.log.gz gc-101.log.1.gz"] {
            scenario.run_shell(command);
            assert_eq!(scenario.scrape_pause_count(), 50, "after {command}");
        }
    }
}

#[test]
fn directory_replaced_by_its_copy_repeats_nothing() {
    let root = tempdir().unwrap();
    for directory in ["one", "two"] {
        fs::create_dir(root.path().join(directory)).unwrap();
        append_bytes(root.path().join(directory).join("gc.log.0"), format_pauses(0..30));
        append_bytes(root.path().join(directory).join("gc.log"), format_pauses(30..35));
    }
    symlink("one", root.path().join("logs")).unwrap();
    let mut engine = SyncEngine::with_log(root.path().join("logs/gc.log"), &root.path().join("state"));
    assert_eq!(engine.scrape().get_pause_count(), Some(35.0));
    fs::remove_file(root.path().join("logs")).unwrap();
    symlink("two", root.path().join("logs")).unwrap();
    append_bytes(root.path().join("two/gc.log"), format_pauses(35..36));
    assert_eq!(engine.scrape().get_pause_count(), Some(36.0));
}
