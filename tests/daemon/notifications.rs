//! The inotify watches.

use std::fs;
use std::io::Write;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use tempfile::tempdir;

use crate::fixtures::{LONG_EXPLICIT_PAUSE_LINE, create_open_log, set_file_age, wait_until_watched};
use crate::support::{Daemon, append_bytes, format_pauses, wait_until};

/// Returns the number of times that the threads of `daemon` have blocked.
fn count_wakeups(daemon: &Daemon) -> u64 {
    let tasks = fs::read_dir(format!("/proc/{}/task", daemon.process.0.id())).unwrap();
    let statuses: String =
        tasks.map(|task| fs::read_to_string(task.unwrap().path().join("status")).unwrap()).collect();
    let counts = statuses.lines().filter_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    counts.map(|count| count.trim().parse::<u64>().unwrap()).sum()
}

#[test]
fn daemon_does_not_wake_after_a_busy_local_log_has_become_idle() {
    let root = tempdir().unwrap();
    let mut log = create_open_log(root.path().join("gc.log"), &format_pauses(0..1));
    let daemon = Daemon::start(root.path(), &["gc.log"]);
    // These scrapes include a sweep, which can read a write ahead of its notification.
    for gc_id in 1..80 {
        log.write_all(format_pauses(gc_id..gc_id + 1).as_bytes()).unwrap();
        daemon.wait_until("gclog_pause_seconds_count", f64::from(gc_id + 1));
        sleep(Duration::from_millis(40));
    }
    wait_until("no wake-up for longer than the interval of sweeps", || {
        let initial_count = count_wakeups(&daemon);
        sleep(Duration::from_millis(3500));
        (count_wakeups(&daemon) == initial_count).then_some(())
    });
}

#[test]
fn scrape_shows_the_growth_of_an_unwatched_archive_once_a_sweep_is_due() {
    let root = tempdir().unwrap();
    append_bytes(root.path().join("gc.log.0"), format_pauses(0..2));
    set_file_age(root.path().join("gc.log.0"), Duration::from_secs(10));
    append_bytes(root.path().join("gc.log"), format_pauses(2..3));
    let daemon = Daemon::start(root.path(), &["gc.log"]);
    daemon.wait_until("gclog_pause_seconds_count", 3.0);
    let mut archive = fs::File::options().append(true).open(root.path().join("gc.log.0")).unwrap();
    archive.write_all(LONG_EXPLICIT_PAUSE_LINE.as_bytes()).unwrap();
    sleep(Duration::from_millis(3500));
    assert_eq!(daemon.scrape().get_pause_count(), Some(4.0));
}

#[test]
fn log_of_an_old_run_stays_watched_because_its_pid_can_be_reused() {
    let root = tempdir().unwrap();
    let log_paths = [root.path().join("gc-7.log"), root.path().join("gc-8.log")];
    for (path, age_seconds) in log_paths.iter().zip([1000, 900]) {
        append_bytes(path, format_pauses(0..2));
        set_file_age(path, Duration::from_secs(age_seconds));
    }
    let daemon = Daemon::start(root.path(), &["gc-%p.log"]);
    wait_until_watched(&daemon, &log_paths);
    append_bytes(&log_paths[0], LONG_EXPLICIT_PAUSE_LINE);
    daemon.wait_for_log_text("long pause");
}

#[test]
fn logs_that_are_replaced_with_their_directories_are_watched_again() {
    let root = tempdir().unwrap();
    let log_paths: Vec<_> = (0..50).map(|index| root.path().join(format!("apps/{index}/gc.log"))).collect();
    let create_logs = |pause_count| {
        for index in 0..log_paths.len() {
            fs::create_dir_all(root.path().join(format!("new/{index}"))).unwrap();
            append_bytes(root.path().join(format!("new/{index}/gc.log")), format_pauses(0..pause_count));
        }
        fs::rename(root.path().join("new"), root.path().join("apps")).unwrap();
    };
    create_logs(1);
    let daemon = Daemon::start(root.path(), &["apps/*/gc.log"]);
    for pause_count in 2..5 {
        wait_until_watched(&daemon, &log_paths);
        fs::remove_dir_all(root.path().join("apps")).unwrap();
        create_logs(pause_count);
    }
    wait_until_watched(&daemon, &log_paths);
}

#[test]
fn new_log_is_found_without_a_scrape_after_the_event_queue_has_overflowed() {
    let queue_length: usize =
        fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    let root = tempdir().unwrap();
    let daemon = Daemon::start(root.path(), &["*.log"]);
    wait_until_watched(&daemon, &[root.path()]);
    daemon.process.send_signal(Signal::STOP);
    let unrelated_paths = [root.path().join("a.tmp"), root.path().join("b.tmp")];
    append_bytes(&unrelated_paths[0], "");
    // Each rename is two events.
    for index in 0..queue_length / 2 + 100 {
        fs::rename(&unrelated_paths[index % 2], &unrelated_paths[1 - index % 2]).unwrap();
    }
    append_bytes(root.path().join("a.log"), format_pauses(0..3) + LONG_EXPLICIT_PAUSE_LINE);
    daemon.process.send_signal(Signal::CONT);
    daemon.wait_for_log_text("long pause");

    // The unrelated events have suspended the directory's watch.
    append_bytes(root.path().join("b.log"), format_pauses(0..2));
    daemon.wait_until("gclog_pause_seconds_count", 6.0);
}
