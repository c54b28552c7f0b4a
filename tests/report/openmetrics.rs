//! `--format openmetrics`. `tests/e2e_backfill.rs` loads the output with `promtool`.

use crate::harness::{
    SHENANDOAH_CYCLE_LOG, assert_contains_all, generate_g1_run, run_failing_report, run_report,
    write_temporary_log,
};

#[derive(Debug)]
struct SamplePoint {
    timestamp: f64,
    value: f64,
}

/// Returns the points of the series in `output` whose lines start with `prefix`.
fn parse_points(output: &str, prefix: &str) -> Vec<SamplePoint> {
    let mut points = Vec::new();
    for line in output.lines().filter(|line| line.starts_with(prefix)) {
        let mut fields = line.rsplit(' ');
        let timestamp = fields.next().unwrap().parse().unwrap();
        let value = fields.next().unwrap().parse().unwrap();
        points.push(SamplePoint { timestamp, value });
    }
    points
}

/// Reports on two runs that start eight hours apart, with 100 and 45 pauses.
fn run_report_on_two_runs() -> String {
    let log = write_temporary_log(&(generate_g1_run(1, [10; 100]) + &generate_g1_run(9, [10; 45])));
    run_report(&log, &["--format", "openmetrics"])
}

#[test]
fn counter_rises_from_zero_to_total_without_samples_between_runs() {
    let points = parse_points(&run_report_on_two_runs(), "gclog_pause_seconds_count");

    let is_increasing = points
        .is_sorted_by(|earlier, later| earlier.timestamp < later.timestamp && earlier.value <= later.value);
    assert!(is_increasing, "{points:?}");
    assert_eq!(points[0].value, 0.0);
    assert_eq!(points[1].value, 29.0);
    assert_eq!(points[points.len() - 1].value, 145.0);
    assert!(points.len() < 12, "the gap between the runs was sampled: {points:?}");
}

#[test]
fn jvm_running_is_zero_between_runs() {
    let points = parse_points(&run_report_on_two_runs(), "gclog_jvm_running");

    let mut values: Vec<f64> = points.iter().map(|point| point.value).collect();
    values.dedup();
    assert!(values.starts_with(&[1.0, 0.0, 1.0]), "{points:?}");
}

#[test]
fn log_without_wall_clock_fails_with_decorators_to_add() {
    let stderr =
        run_failing_report(write_temporary_log(SHENANDOAH_CYCLE_LOG), &["--format", "openmetrics"], 1);
    assert_contains_all(&stderr, &["no wall-clock timestamps", ":time,uptime,level,tags"]);
}

#[test]
fn one_wrong_date_moves_no_sample() {
    let log = generate_g1_run(1, [10; 200]);
    let get_points = |text: &str| {
        let output = run_report(write_temporary_log(text), &["--format", "openmetrics"]);
        format!("{:?}", parse_points(&output, "gclog_pause_seconds_count"))
    };
    for wrong_date in ["2072-01-04T01:01:10", "2027-01-04T02:01:10", "2007-01-04T01:01:10"] {
        assert_eq!(
            get_points(&log.replace("2027-01-04T01:01:10", wrong_date)),
            get_points(&log),
            "{wrong_date}"
        );
    }
}
