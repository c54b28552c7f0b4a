//! Logs that are moved to a path that the same pattern matches.

use crate::scenario::{ALL_DECORATIONS, RunLog, Scenario};

/// A pattern, and a command that moves `app/gc.log`.
const MOVES: [(&str, &str); 3] = [
    ("app/*gc.log*", "mv app/gc.log app/backupgc.log"),
    ("app/*gc.log*", "mv app/gc.log app/backupgc.log; gzip app/backupgc.log"),
    ("**/gc.log", "mkdir app/archived; mv app/gc.log app/archived/"),
];

fn assert_moves_count_each_pause_once(before_move: fn(&mut Scenario)) {
    for decorations in ALL_DECORATIONS {
        for (pattern, command) in MOVES {
            let description = format!("{command} with {decorations:?}");
            let run = RunLog::new(decorations, 100, 10);
            let mut scenario = Scenario::new(pattern);
            scenario.append_text("app/gc.log", &run.format_lines(0..20));
            assert_eq!(scenario.scrape_pause_count(), 20);
            before_move(&mut scenario);
            scenario.append_text("app/gc.log", &run.format_lines(20..25));
            scenario.run_shell(command);
            assert_eq!(scenario.scrape_pause_count(), 25, "{description}");
            scenario.append_text("app/gc.log", &RunLog::new(decorations, 5, 20).format_lines(0..3));
            assert_eq!(scenario.scrape_pause_count(), 28, "{description}");
            scenario.stop_engine();
            let metrics = scenario.scrape();
            assert_eq!(metrics.get_pause_count(), Some(28.0), "after a restart: {description}");
            assert_eq!(metrics.select("gclog_jvm_info").count(), 1, "{description}");
        }
    }
}

#[test]
fn moved_log_counts_each_pause_once() {
    assert_moves_count_each_pause_once(|_| {});
}

#[test]
fn log_moved_while_the_exporter_is_stopped_counts_each_pause_once() {
    assert_moves_count_each_pause_once(Scenario::stop_engine);
}
