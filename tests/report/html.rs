//! `--format html`. `tests/browser` opens the page in a browser.

use crate::harness::{generate_g1_run, run_report, write_temporary_log};

#[test]
fn page_of_long_log_is_small_and_self_contained_and_shows_outlier() {
    let pause_millis = (0..40_000).map(|index| if index == 12_345 { 987 } else { 1 + index % 7 });
    let log = write_temporary_log(&generate_g1_run(0, pause_millis));

    let page = run_report(&log, &["--format", "html"]);
    assert!(page.len() < 400_000, "{} bytes", page.len());
    assert!(page.contains("987.000 ms"), "the outlier is not listed");
    assert!(page.contains(",987000,"), "the chart lacks the outlier");
    assert!(!page.contains("://"));
    assert!(!page.contains("unsafe-"));
}
