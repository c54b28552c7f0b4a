//! `--since` and `--until`.

use crate::harness::{
    SHENANDOAH_CYCLE_LOG, assert_contains_all, generate_g1_run, get_fixture_path, get_json_jvm,
    run_failing_report, run_report, write_temporary_log,
};
use crate::support::Metrics;

#[test]
fn window_selects_pauses_by_end_on_uptime_or_wall_clock() {
    let log = write_temporary_log(&generate_g1_run(2, 1..=100));
    for (since, until) in [("10.5", "20500ms"), ("2027-01-04T03:00:10.5+01:00", "2027-01-04 02:00:20.5")] {
        let jvm = get_json_jvm(&log, &["--since", since, "--until", until]);
        assert_eq!(jvm["pauses"]["count"], 10);
        assert_eq!(jvm["pauses"]["total_seconds"], 0.155);
        assert_eq!(jvm["covered_seconds"], 10.0);
        assert_eq!(jvm["collector"], "g1");

        let exposition = run_report(&log, &["--since", since, "--until", until, "--format", "prometheus"]);
        assert_eq!(Metrics::parse(&exposition).get_pause_count(), Some(10.0));
    }
}

#[test]
fn gauges_describe_run_inside_window() {
    let g1_run = generate_g1_run(1, [10; 10]);
    let serial_run = generate_g1_run(9, [5; 10])
        .replace("Using G1", "Using Serial")
        .replace("(Normal) (G1 Evacuation Pause)", "(Allocation Failure)");
    let log = write_temporary_log(&(g1_run + &serial_run));

    let first_run = get_json_jvm(&log, &["--until", "2027-01-04T05:00Z"]);
    assert_eq!(first_run["collector"], "g1");
    let second_run = get_json_jvm(&log, &["--since", "2027-01-04T05:00Z"]);
    assert_eq!(second_run["collector"], "serial");
    assert_eq!(second_run["covered_seconds"], 10.0);
}

#[test]
fn bound_on_missing_clock_fails_with_option_for_that_jdk() {
    let stderr = run_failing_report(write_temporary_log(SHENANDOAH_CYCLE_LOG), &["--since", "2027-01-04"], 1);
    assert_contains_all(&stderr, &["since 2027-01-04", ":time,uptime,level,tags"]);

    let stderr = run_failing_report(get_fixture_path("jdk8-parallel-stdout"), &["--until", "5s"], 1);
    assert_contains_all(&stderr, &["until uptime 5.000 s", "-XX:+PrintGCTimeStamps"]);
}
