//! Real JVMs that overlap, exit or are killed while the daemon tails their logs.

#![cfg(feature = "e2e")]
#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::time::Duration;

use support::{Daemon, Workload, create_jdk_command, read_stdout};
use tempfile::tempdir;

const PAUSE_COUNT: &str = "gclog_pause_seconds_count";
const EXIT_COUNT: &str = "gclog_jvm_exits_total";
const CLEAN_EXIT_COUNT: &str = r#"gclog_jvm_exits_total{reason="clean_exit"}"#;
const RUNNING: &str = "gclog_jvm_running";
const HEAP_FLAGS: &str = "-XX:+UseSerialGC -Xmx128m -Xmn8m";
const UNIFIED_LOGGING: &str = "-Xlog:gc*:file=gc.log";
const JDK8_LOGGING: &str = "-Xloggc:gc.log -XX:+PrintGCDetails";

#[test]
fn second_jvms_with_the_same_xlog_and_the_first_that_writes_to_the_archive_are_all_counted() {
    for logging in [UNIFIED_LOGGING, "-Xlog:gc*:file=gc.log:time,uptime,pid,level,tags"] {
        let root = tempdir().unwrap();
        let daemon = Daemon::start(root.path(), &["gc.log"]);
        let flags = format!("{HEAP_FLAGS} {logging}");
        let mut first_jvm = Workload::start(17, root.path(), &flags, "1 200 1");
        first_jvm.wait_until_idle();

        let mut java = create_jdk_command(17, "java");
        read_stdout(java.current_dir(root.path()).args(flags.split(' ')).arg("-version"));
        assert!(root.path().join("gc.log.0").exists());
        daemon.wait_until(CLEAN_EXIT_COUNT, 1.0);
        first_jvm.run_jcmd("GC.run");
        let metrics = daemon.wait_until(PAUSE_COUNT, first_jvm.read_pause_count());
        assert_eq!(metrics.sum(RUNNING), 1.0);
        assert_eq!(metrics.sum(EXIT_COUNT), 1.0);

        let mut second_jvm = Workload::start(17, root.path(), &flags, "2 400 2");
        first_jvm.run_jcmd("GC.run");
        second_jvm.wait_until_idle();
        for jvm in [&first_jvm, &second_jvm, &first_jvm] {
            jvm.run_jcmd("GC.run");
        }
        let expected_count = first_jvm.read_pause_count() + second_jvm.read_pause_count();
        assert_eq!(daemon.wait_until(PAUSE_COUNT, expected_count).sum(EXIT_COUNT), 1.0);

        drop(second_jvm);
        assert_eq!(daemon.wait_until(EXIT_COUNT, 2.0).sum(RUNNING), 1.0);
        drop(first_jvm);
        let metrics = daemon.wait_until(RUNNING, 0.0);
        assert_eq!(metrics.sum(EXIT_COUNT), 3.0);
        assert_eq!(metrics.sum(PAUSE_COUNT), expected_count);
        assert_eq!(metrics.sum("gclog_missed_collections_total"), 0.0);
    }
}

#[test]
fn jdk8_jvms_that_write_one_file_are_never_counted_above_their_own_counters() {
    for logging in [JDK8_LOGGING.to_owned(), format!("{JDK8_LOGGING} -XX:+PrintGCDateStamps")] {
        let root = tempdir().unwrap();
        let daemon = Daemon::start(root.path(), &["gc.log"]);
        let flags = format!("{HEAP_FLAGS} {logging}");
        let mut first_jvm = Workload::start(8, root.path(), &flags, "1 300 1");
        first_jvm.wait_until_idle();
        let first_count = first_jvm.read_pause_count();
        daemon.wait_until(PAUSE_COUNT, first_count);

        // Each JVM has its own offset, so they overwrite each other's lines, and one writes beyond a hole.
        let mut jvms = [
            first_jvm,
            Workload::start(8, root.path(), &flags, "2 1500 2"),
            Workload::start(8, root.path(), &flags, "3 600 2"),
        ];
        jvms[0].run_jcmd("GC.run");
        jvms.iter_mut().skip(1).for_each(Workload::wait_until_idle);
        for jvm in jvms.iter().chain(&jvms) {
            jvm.run_jcmd("GC.run");
            daemon.scrape();
        }
        // A sweep examines the file again.
        std::thread::sleep(Duration::from_secs(4));
        let written_count: f64 = jvms.iter().map(Workload::read_pause_count).sum();
        let count = daemon.scrape().sum(PAUSE_COUNT);
        assert!(first_count < count && count <= written_count, "{logging}: {count} of {written_count}");
    }
}

#[test]
fn killed_jvm_and_exited_jvm_are_counted_with_their_reasons() {
    for (jdk, logging) in [(8, JDK8_LOGGING), (25, UNIFIED_LOGGING)] {
        let root = tempdir().unwrap();
        let daemon = Daemon::start(root.path(), &["gc.log"]);
        let flags = format!("{HEAP_FLAGS} {logging}");
        let mut killed_jvm = Workload::start(jdk, root.path(), &flags, "1 100 1");
        killed_jvm.wait_until_idle();
        let killed_count = killed_jvm.read_pause_count();
        let metrics = daemon.wait_until(PAUSE_COUNT, killed_count);
        assert_eq!(metrics.sum(RUNNING), 1.0);
        assert_eq!(metrics.sum(EXIT_COUNT), 0.0);
        drop(killed_jvm);
        assert_eq!(daemon.wait_until(RUNNING, 0.0).sum(r#"gclog_jvm_exits_total{reason="unknown"}"#), 1.0);

        let mut exiting_jvm = Workload::start(jdk, root.path(), &flags, "2 100 1");
        exiting_jvm.wait_until_idle();
        let metrics = daemon.wait_until(PAUSE_COUNT, killed_count + exiting_jvm.read_pause_count());
        assert_eq!(metrics.sum(RUNNING), 1.0);
        exiting_jvm.finish("request");
        let metrics = daemon.wait_until(RUNNING, 0.0);
        assert_eq!(metrics.sum(CLEAN_EXIT_COUNT), 1.0);
        assert_eq!(metrics.sum(EXIT_COUNT), 2.0);
    }
}

#[test]
fn exit_of_a_jvm_that_logs_no_exit_lines_is_detected() {
    let root = tempdir().unwrap();
    let daemon = Daemon::start(root.path(), &["gc.log"]);
    let mut jvm = Workload::start(17, root.path(), &format!("{HEAP_FLAGS} -Xlog:gc:file=gc.log"), "1 100 1");
    jvm.wait_until_idle();
    daemon.wait_until(PAUSE_COUNT, jvm.read_pause_count());
    jvm.finish("request");
    assert!(!fs::read_to_string(root.path().join("gc.log")).unwrap().contains("exit"));
    assert_eq!(daemon.wait_until(RUNNING, 0.0).sum(EXIT_COUNT), 1.0);
}
