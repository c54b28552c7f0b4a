//! Tests of the daemon's status pages, which run the real binary and request the pages over HTTP.

#![cfg(test)]

mod support;

use std::fs;
use std::io::Write;
use std::ops::Range;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use support::{
    Daemon, append_bytes, create_exporter_command, get_data_path, read_stdout, send_get_request, wait_until,
};
use tempfile::TempDir;

const YOUNG_PAUSE_LINE: &str =
    "[1.000s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 30M->10M(64M) 5.000ms\n";
const EXPLICIT_GC_LINE: &str = "[9.000s][info][gc] GC(1) Pause Full (System.gc()) 30M->9M(64M) 750.000ms\n";

/// Requests `path`, asserts that the status is 200, and returns the body.
#[track_caller]
fn fetch_page(daemon: &Daemon, path: &str) -> String {
    let (status, body) = send_get_request(&daemon.address, path).unwrap();
    assert_eq!(status, 200, "GET {path}");
    body
}

/// Returns one young pause of `millis` for each of the uptimes `seconds`, which is also its GC id.
fn generate_pauses(seconds: Range<u32>, millis: u32) -> String {
    let title = "Pause Young (Normal) (G1 Evacuation Pause)";
    seconds
        .map(|second| {
            format!("[{second}.000s][info][gc] GC({second}) {title} 30M->10M(64M) {millis}.000ms\n")
        })
        .collect()
}

#[track_caller]
fn assert_contains_in_order(page: &str, expected_substrings: &[&str]) {
    let content = page.split_once("<main>").unwrap().1.split_once("</main>").unwrap().0;
    let mut rest = content;
    for expected in expected_substrings {
        rest = rest.split_once(expected).unwrap_or_else(|| panic!("expected {expected:?} in:\n{content}")).1;
    }
}

#[test]
fn detail_page_includes_pause_logged_just_before_request() {
    let directory = TempDir::new().unwrap();
    let log = directory.path().join("gc.log");
    append_bytes(&log, YOUNG_PAUSE_LINE);
    let daemon = Daemon::start(directory.path(), &["gc.log"]);
    append_bytes(&log, EXPLICIT_GC_LINE);

    let page = fetch_page(&daemon, "/?jvm=gc.log");
    for expected in ["755.000 ms in 2 pauses", "Pauses over time", "Explicit GC", "backlog", "/gc.log"] {
        assert!(page.contains(expected), "expected {expected:?} in:\n{page}");
    }
}

#[test]
fn detail_page_of_unknown_target_returns_404() {
    let directory = TempDir::new().unwrap();
    append_bytes(directory.path().join("gc.log"), YOUNG_PAUSE_LINE);
    let daemon = Daemon::start(directory.path(), &["gc.log"]);

    let (status, _) = send_get_request(&daemon.address, "/?jvm=other.log").unwrap();
    assert_eq!(status, 404);
}

#[test]
fn warning_does_not_outrank_overhead() {
    let directory = TempDir::new().unwrap();
    fs::copy(get_data_path("logs/jdk17-zgc-minimal/gc.log"), directory.path().join("a.log")).unwrap();
    append_bytes(directory.path().join("z.log"), generate_pauses(1..60, 900));
    let daemon = Daemon::start(directory.path(), &["*.log"]);

    assert_contains_in_order(
        &fetch_page(&daemon, "/"),
        &["?jvm=z.log", "High overhead", "?jvm=a.log", "logs no pauses"],
    );
}

#[test]
fn recent_window_spans_rotated_files_and_leaves_out_older_pauses() {
    let directory = TempDir::new().unwrap();
    append_bytes(
        directory.path().join("gc.log.0"),
        generate_pauses(1..100, 900) + &generate_pauses(100..4990, 100),
    );
    append_bytes(directory.path().join("gc.log"), generate_pauses(4990..5000, 100));
    let daemon = Daemon::start(directory.path(), &["gc.log"]);

    let page = fetch_page(&daemon, "/");
    assert!(page.contains(">100 ms<"), "{page}");
    assert!(!page.contains("<small>in "), "the window is incomplete: {page}");
    assert_contains_in_order(
        &fetch_page(&daemon, "/?jvm=gc.log"),
        &["in 4999 pauses, the longest 900.000 ms"],
    );
}

#[test]
fn recent_window_is_found_at_the_end_of_large_utf16_and_compressed_logs() {
    let directory = TempDir::new().unwrap();
    let text = generate_pauses(1..100, 900) + &generate_pauses(100..5000, 100);
    let utf16_bytes: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(directory.path().join("utf16.log"), utf16_bytes).unwrap();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    fs::write(directory.path().join("compressed.log.1.gz"), encoder.finish().unwrap()).unwrap();
    append_bytes(directory.path().join("compressed.log"), generate_pauses(5000..5002, 50));
    let daemon = Daemon::start(directory.path(), &["*.log"]);

    let page = fetch_page(&daemon, "/");
    assert_eq!(page.matches(">100 ms<").count(), 2, "{page}");
    assert!(!page.contains("<small>in "), "a window is incomplete: {page}");
}

#[test]
fn query_of_shared_name_lists_its_targets_and_ignores_unknown_parameters() {
    let directory = TempDir::new().unwrap();
    append_bytes(directory.path().join("a.log"), generate_pauses(0..2, 5));
    append_bytes(directory.path().join("b.log"), generate_pauses(0..3, 5));
    fs::write(directory.path().join("config.yaml"), "sources: [{log: '{pod}.log', name: shop}]").unwrap();
    let daemon = Daemon::start(directory.path(), &["--config", "config.yaml"]);

    assert_contains_in_order(&fetch_page(&daemon, "/?jvm=shop"), &["2 JVMs"]);
    assert_contains_in_order(&fetch_page(&daemon, "/?pod=b&x=1&jvm=shop"), &["in 3 pauses"]);
    assert_eq!(send_get_request(&daemon.address, "/?jvm=shop&pod=c").unwrap().0, 404);
}

#[test]
fn log_that_begins_in_mid_run_has_headline_of_its_own_pauses() {
    let directory = TempDir::new().unwrap();
    append_bytes(directory.path().join("gc.log"), generate_pauses(500..557, 500));
    let daemon = Daemon::start(directory.path(), &["gc.log"]);

    daemon.wait_until("gclog_pause_seconds_count", 0.0);
    assert_contains_in_order(
        &fetch_page(&daemon, "/?jvm=gc.log"),
        &["Stopped 50.4% of the time: 28.500 s in 57 pauses"],
    );
}

#[test]
fn overview_warns_about_small_other_file_deleted_log_and_unusable_state() {
    let directory = TempDir::new().unwrap();
    fs::create_dir(directory.path().join("state")).unwrap();
    fs::write(directory.path().join("state/state.json"), "{").unwrap();
    fs::write(directory.path().join("threads.log"), "Full thread dump").unwrap();
    let log = directory.path().join("gc.log");
    append_bytes(&log, YOUNG_PAUSE_LINE);
    let daemon = Daemon::start(directory.path(), &["*.log"]);
    append_bytes(&log, EXPLICIT_GC_LINE);
    daemon.wait_until("gclog_pause_seconds_count", 1.0);
    fs::remove_file(&log).unwrap();

    let page = wait_until("the end of the run", || {
        Some(fetch_page(&daemon, "/")).filter(|page| page.contains("Ended:"))
    });
    assert_contains_in_order(
        &page,
        &["state.json", "has been deleted", "threads.log", "it is a thread dump"],
    );
    assert_contains_in_order(&fetch_page(&daemon, "/?jvm=gc.log"), &["has been deleted", "1 pause since"]);
}

#[test]
fn exit_reason_is_listed_after_the_log_has_been_deleted() {
    let directory = TempDir::new().unwrap();
    let log = directory.path().join("gc.log");
    append_bytes(&log, generate_pauses(0..2, 5));
    let daemon = Daemon::start(directory.path(), &["gc.log"]);
    append_bytes(&log, "[3.000s][info][gc,heap,exit] Heap\n");
    daemon.wait_until("gclog_jvm_running", 0.0);
    fs::remove_file(&log).unwrap();

    let page = wait_until("the warning", || {
        Some(fetch_page(&daemon, "/")).filter(|page| page.contains("has been deleted"))
    });
    assert_contains_in_order(&page, &["Ended: clean exit"]);
}

#[test]
fn detail_page_of_each_recorded_log_has_the_headline_of_its_report() {
    let directory = TempDir::new().unwrap();
    let pattern = get_data_path("logs/*/gc.log");
    let daemon = Daemon::start(directory.path(), &[pattern.to_str().unwrap()]);

    let overview_page = fetch_page(&daemon, "/");
    let queries: Vec<&str> =
        overview_page.split("href=\"?").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(queries.len() >= 20, "{overview_page}");
    for query in queries {
        let (_, name) = form_urlencoded::parse(query.as_bytes()).next().unwrap();
        let report = read_stdout(create_exporter_command().args(["report", &name]));
        let headline =
            report.lines().find(|line| line.starts_with("Stopped") || line.starts_with("Time stopped"));
        assert_contains_in_order(&fetch_page(&daemon, &format!("/?{query}")), &[headline.expect(&report)]);
    }
}

#[test]
fn target_name_with_markup_is_escaped_and_links_to_detail_page() {
    let directory = TempDir::new().unwrap();
    append_bytes(directory.path().join("<b id=\"x\">&é #.log"), YOUNG_PAUSE_LINE);
    let daemon = Daemon::start(directory.path(), &["*.log"]);

    let overview_page = fetch_page(&daemon, "/");
    let (_, link) = overview_page.split_once("href=\"?").unwrap();
    let (query, _) = link.split_once('"').unwrap();
    let detail_page = fetch_page(&daemon, &format!("/?{query}"));
    for page in [&overview_page, &detail_page] {
        assert!(page.contains("b id="), "{page}");
        assert!(!page.contains("<b id"), "{page}");
    }
}

#[test]
fn overview_of_1000_targets_is_smaller_than_600_kb() {
    let directory = TempDir::new().unwrap();
    for index in 0..1000 {
        append_bytes(directory.path().join(format!("{index}.log")), YOUNG_PAUSE_LINE);
    }
    let daemon = Daemon::start(directory.path(), &["*.log"]);

    let page = fetch_page(&daemon, "/");
    assert_eq!(page.matches("href=\"?jvm=").count(), 1000);
    assert!(page.len() < 600_000, "{} bytes", page.len());
}

#[test]
fn overview_without_targets_recommends_check_command() {
    let directory = TempDir::new().unwrap();
    let daemon = Daemon::start(directory.path(), &["gc.log"]);
    assert_contains_in_order(
        &fetch_page(&daemon, "/"),
        &["no log matches", "gc.log", "No GC log has been found"],
    );
}

#[test]
fn unmatched_pattern_is_listed_once_and_follows_the_details_of_other_targets() {
    let directory = TempDir::new().unwrap();
    append_bytes(directory.path().join("gc.log"), generate_pauses(0..3, 5));
    let daemon = Daemon::start(directory.path(), &["gc.log", "missing.log"]);

    assert_eq!(fetch_page(&daemon, "/").matches("missing.log").count(), 1);
    assert_contains_in_order(&fetch_page(&daemon, "/?jvm=gc.log"), &["in 3 pauses", "missing.log"]);
}

#[test]
fn target_without_regular_file_is_listed_as_unreadable() {
    let directory = TempDir::new().unwrap();
    assert!(Command::new("mkfifo").arg(directory.path().join("gc.log")).status().unwrap().success());
    let daemon = Daemon::start(directory.path(), &["*.log"]);

    assert_contains_in_order(&fetch_page(&daemon, "/"), &["is not a regular file", "Log unreadable"]);
}

#[test]
fn frozen_jvm_does_not_begin_with_advice_to_shrink_the_heap() {
    let directory = TempDir::new().unwrap();
    let log = directory.path().join("gc.log");
    let title = "Pause Young (Normal) (G1 Evacuation Pause)";
    append_bytes(&log, "[0.010s][info][gc] Using G1\n");
    for gc_id in 0..400 {
        let uptime = 20 * (gc_id + 1);
        append_bytes(&log, format!("[{uptime}.000s][info][gc,start] GC({gc_id}) {title}\n"));
        append_bytes(
            &log,
            format!("[{uptime}.005s][info][gc] GC({gc_id}) {title} 300M->100M(1024M) 5.000ms\n"),
        );
    }
    let daemon = Daemon::start(directory.path(), &["gc.log"]);
    assert_contains_in_order(&fetch_page(&daemon, "/?jvm=gc.log"), &["Oversized heap", "in 400 pauses"]);
    append_bytes(&log, "[8001.000s][info][gc,start] GC(400) Pause Full (G1 Compaction Pause)\n");

    let page = wait_until("the frozen state", || {
        Some(fetch_page(&daemon, "/?jvm=gc.log")).filter(|page| page.contains("Frozen: in a pause"))
    });
    assert_contains_in_order(&page, &["in 400 pauses", "Further findings", "Oversized heap"]);
    assert!(!page.contains("jvm-first-finding"), "{page}");
    assert!(!fetch_page(&daemon, "/").contains("Oversized heap"));
}
