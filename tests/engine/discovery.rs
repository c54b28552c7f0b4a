//! Which files belong to which target.

use std::fs;
use std::os::unix::fs::symlink;

use tempfile::tempdir;

use crate::scenario::{Decorations, RunLog, Scenario};
use crate::support::{SyncEngine, append_bytes, format_pauses, run_report};

#[test]
fn log_in_a_directory_that_appears_later_counts_from_its_first_byte() {
    let root = tempdir().unwrap();
    let mut engine = SyncEngine::with_log(root.path().join("a/b/gc.log"), &root.path().join("state"));
    assert_eq!(engine.scrape().get_pause_count(), None);
    assert!(engine.is_ready());
    fs::create_dir_all(root.path().join("a/b")).unwrap();
    append_bytes(root.path().join("a/b/gc.log"), format_pauses(40..43));
    assert_eq!(engine.scrape().get_pause_count(), Some(3.0));
}

#[test]
fn archives_are_found_in_the_directory_of_a_symlink_target() {
    let root = tempdir().unwrap();
    fs::create_dir(root.path().join("pod")).unwrap();
    append_bytes(root.path().join("pod/0.log.20270104-010101"), format_pauses(0..3));
    append_bytes(root.path().join("pod/0.log"), format_pauses(3..5));
    symlink("pod/0.log", root.path().join("app.log")).unwrap();
    assert_eq!(run_report(root.path().join("app.log")).get_pause_count(), Some(5.0));
}

#[test]
fn container_without_gc_lines_has_no_series() {
    let root = tempdir().unwrap();
    let format_cri_lines = |text: String| {
        text.lines().map(|line| format!("2027-01-02T17:14:19.4Z stdout F {line}\n")).collect::<String>()
    };
    for (container, text) in
        [("java", format_pauses(0..2)), ("nginx", "GET /\n".to_owned()), ("quiet", String::new())]
    {
        let directory = root.path().join("pods/shop_web-1_4f2a").join(container);
        fs::create_dir_all(&directory).unwrap();
        append_bytes(directory.join("0.log"), format_cri_lines(text));
    }
    let metrics = SyncEngine::with_config(
        root.path(),
        "sources: [{log: 'pods/{namespace}_{pod}_*/{container}/%p.log'}]",
    )
    .scrape();
    assert_eq!(metrics.select("gclog_jvm_info").count(), 1);
    assert_eq!(
        metrics.sum(r#"gclog_pause_seconds_count{namespace="shop",pod="web-1",container="java"}"#),
        2.0
    );
}

#[test]
fn names_that_end_in_an_ip_address_are_separate_targets() {
    let mut scenario = Scenario::new("gc-*");
    scenario.append_text("gc-10.4.0.7", &RunLog::new(Decorations::Uptime, 100, 7).format_lines(0..3));
    scenario.append_text("gc-10.4.0.8", &RunLog::new(Decorations::Uptime, 100, 8).format_lines(0..5));
    let metrics = scenario.scrape();
    assert_eq!(metrics.select("gclog_jvm_info").count(), 2);
    assert_eq!(metrics.get_pause_count(), Some(8.0));
}

#[test]
fn files_rolled_by_spark_are_archives_of_stdout() {
    for pattern in ["stdout", "stdout*"] {
        let run = RunLog::new(Decorations::Uptime, 100, 10);
        let mut scenario = Scenario::new(pattern);
        scenario.append_text("stdout", &run.format_lines(0..10));
        assert_eq!(scenario.scrape_pause_count(), 10);
        scenario.stop_engine();
        scenario.append_text("stdout", &run.format_lines(10..20));
        scenario.run_shell("mv stdout stdout--2027-01-03--08-00; gzip stdout--2027-01-03--08-00");
        scenario.append_text("stdout--2027-01-03--09-00", &run.format_lines(20..30));
        scenario.append_text("stdout", &run.format_lines(30..35));
        let metrics = scenario.scrape();
        assert_eq!(metrics.get_pause_count(), Some(35.0), "{pattern}");
        assert_eq!(metrics.select("gclog_jvm_info").count(), 1, "{pattern}");
    }
}
