//! `--format text`.

use crate::harness::{SHENANDOAH_CYCLE_LOG, assert_contains_all, run_report, write_temporary_log};

#[test]
fn first_24_lines_show_pause_time_and_findings_without_ansi_styles() {
    let output = run_report(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/gc.log"), &[]);

    let first_lines = output.lines().take(24).collect::<Vec<_>>().join("\n");
    let expected_substrings = [
        "G1, JDK 17.0.18",
        "Covers 3.54 s",
        "Stopped 15.8%",
        "560.556 ms in 57 pauses",
        "Explicit GC",
        "16.549Z  System.gc()",
    ];
    assert_contains_all(&first_lines, &expected_substrings);
    assert!(!output.contains('\x1b'));
}

#[test]
fn cycle_row_separates_wall_time_from_pause_time() {
    let output = run_report(write_temporary_log(SHENANDOAH_CYCLE_LOG), &["--cycles"]);

    let row = output.lines().find(|line| line.starts_with("uptime 912.400 s")).unwrap();
    assert_contains_all(
        row,
        &["319 ms", "199.991 ms", "Diagnostic Command (jcmd)", "Final Mark 197.500 ms (99%)"],
    );
}
