//! Compares scrapes of the real binary with the files in `tests/data/golden`.
//!
//! `UPDATE_GOLDEN=1 cargo test --test golden` rewrites those files. Review their diff as an API change.

#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use support::{Daemon, get_data_path, send_get_request};
use tempfile::tempdir;

/// The modification time of every copied log, which dates the lines that have no wall-clock timestamp.
const MODIFICATION_TIME: Duration = Duration::from_secs(1_798_920_000);
/// The prefixes of the series whose values depend on the machine, the release or the current time.
const VOLATILE_SERIES: [&str; 4] = [
    "process_",
    "gclog_exporter_build_info",
    "gclog_exporter_inotify_active",
    "gclog_exporter_snapshot_age_seconds",
];

/// Replaces a volatile series with its metric name.
fn mask_volatile_series(line: &str) -> &str {
    if VOLATILE_SERIES.iter().any(|prefix| line.starts_with(prefix)) {
        line.split([' ', '{']).next().unwrap()
    } else {
        line
    }
}

fn assert_scrape_matches_golden_file(case_name: &str, detail: &str) {
    let directory = tempdir().unwrap();
    for entry in fs::read_dir(get_data_path("logs").join(case_name)).unwrap() {
        let entry = entry.unwrap();
        let copy_path = directory.path().join(entry.file_name());
        fs::copy(entry.path(), &copy_path).unwrap();
        fs::File::open(copy_path).unwrap().set_modified(UNIX_EPOCH + MODIFICATION_TIME).unwrap();
    }
    let daemon = Daemon::start(directory.path(), &["--detail", detail, "gc.log"]);
    let (_, body) = send_get_request(&daemon.address, "/metrics").unwrap();
    let actual: Vec<&str> = body.lines().map(mask_volatile_series).collect();

    let golden_path = get_data_path("golden").join(format!("{case_name}.txt"));
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&golden_path, actual.join("\n") + "\n").unwrap();
    }
    let golden_text = fs::read_to_string(&golden_path).unwrap();
    let expected: Vec<&str> = golden_text.lines().collect();
    let missing: Vec<_> = expected.iter().filter(|line| !actual.contains(line)).collect();
    let unexpected: Vec<_> = actual.iter().filter(|line| !expected.contains(line)).collect();
    assert!(
        actual == expected,
        "the scrape differs from {golden_path:?}; set UPDATE_GOLDEN=1 to accept it\n\
         missing: {missing:#?}\nunexpected: {unexpected:#?}"
    );
}

#[test]
fn g1_scrape_matches_golden_file() {
    assert_scrape_matches_golden_file("jdk21-g1-pressure", "full");
}

#[test]
fn rotated_jdk8_cms_scrape_matches_golden_file() {
    assert_scrape_matches_golden_file("jdk8-cms-rotated", "full");
}

#[test]
fn generational_zgc_scrape_matches_golden_file() {
    assert_scrape_matches_golden_file("jdk25-zgc-pressure", "full");
}

#[test]
fn compact_shenandoah_scrape_matches_golden_file() {
    assert_scrape_matches_golden_file("jdk17-shenandoah-pressure", "compact");
}

#[test]
fn compact_parallel_scrape_matches_golden_file() {
    assert_scrape_matches_golden_file("jdk17-parallel-pressure", "compact");
}
