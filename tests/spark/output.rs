//! The output formats and the command line.

use serde_json::json;

use crate::findings::create_gc_bound_simulation;
use crate::simulation::{LogEnd, SECRET, Simulation};
use crate::support::read_stdout;

fn run_format(simulation: &Simulation, format: &str) -> String {
    read_stdout(simulation.build_command("events").args(["--format", format]))
}

#[test]
fn text_has_stages_findings_and_quoted_conf_lines() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.heap_mib = 8192;
    simulation.properties.push(("spark.executor.extraJavaOptions", "-Xms8g -Xlog:gc*"));
    simulation.submit_stage(0, "count at Job.java:38", 20, json!({}));
    let text = run_format(&simulation, "text");
    let expected_substrings = [
        "Spark application etl (app-20270104100000-0000, Spark 4.0.1)",
        "count at Job.java:38",
        "The executors are oversized",
        "  --conf 'spark.executor.extraJavaOptions=-Xlog:gc*'\n  --conf spark.executor.memory=1g\n",
    ];
    for expected in expected_substrings {
        assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
    }
}

#[test]
fn no_format_has_secrets_markup_or_terminal_commands_from_event_log() {
    let mut simulation = create_gc_bound_simulation();
    simulation.properties.push(("spark.executor.extraJavaOptions", "-Dpwd=hunter2"));
    simulation.submit_stage(0, "<script>alert(1)</script>\x1b[2J", 8, json!({"url": SECRET}));
    let failure = json!({"Reason": "ExceptionFailure", "Class Name": SECRET, "Description": SECRET});
    simulation.add_task(1, 0, 30_000..31_000, failure);
    let reason = format!("Exit status: 52. Diagnostics: java -Dpwd={SECRET}\nstderr: {SECRET}");
    simulation.lose_executor(0, 31_000..32_000, &reason, LogEnd::Abrupt);
    // A directory of logs can contain the event log too.
    simulation.write_file("logs/events", simulation.format_event_log());
    for format in ["text", "json", "html"] {
        let output = run_format(&simulation, format);
        assert!(output.contains("Exit status: 52."), "{format}");
        assert!(!output.contains(SECRET) && !output.contains('\x1b'), "{format}");
        assert!(format != "html" || !output.contains("<script>alert"));
    }
}

#[test]
fn html_timeline_has_lane_for_each_executor_and_keeps_extremes_within_its_limit() {
    let mut simulation = Simulation::new(20);
    for executor_index in 0..20 {
        for (index, launch) in (4000..).step_by(200).take(600).enumerate() {
            let paused_millis = if (executor_index, index) == (7, 333) { 177 } else { 5 };
            simulation.add_paused_task(0, executor_index, launch..launch + 200, paused_millis);
        }
    }
    let html = run_format(&simulation, "html");
    assert_eq!(html.matches(r#"<svg class="lane""#).count(), 20);
    assert_eq!(html.matches("<title>Task ").count(), 4000);
    assert_eq!(html.matches("<title>Pause of ").count(), 4000);
    let expected_substrings = [
        "Task 4533 of stage 0: 200 ms, paused for 177 ms",
        "Pause of 177 ms",
        "at most its 200 most paused tasks",
    ];
    for expected in expected_substrings {
        assert!(html.contains(expected), "{expected}");
    }
}

#[test]
fn fail_if_sees_spark_findings() {
    let mut simulation = Simulation::with_healthy_stage(1);
    let get_status = |simulation: &Simulation, condition: &str| {
        simulation.build_command("events").args(["--fail-if", condition]).output().unwrap().status.code()
    };
    let conditions = ["finding=executor_out_of_heap", "severity=critical"];
    assert_eq!(conditions.map(|condition| get_status(&simulation, condition)), [Some(0); 2]);
    simulation.lose_executor(0, 44_000..50_000, "Command exited with code 52", LogEnd::Abrupt);
    assert_eq!(conditions.map(|condition| get_status(&simulation, condition)), [Some(3); 2]);
}

#[test]
fn fail_if_cannot_evaluate_spark_finding_without_measured_tasks() {
    let mut simulation = create_gc_bound_simulation();
    simulation.executors[0].lacks_wall_clock = true;
    let output =
        simulation.build_command("events").args(["--fail-if", "finding=gc_bound_stage"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
}

#[test]
fn spark_events_conflicts_with_window_and_metrics_formats() {
    let simulation = Simulation::with_healthy_stage(1);
    for arguments in [["--since", "10s"], ["--format", "prometheus"]] {
        let output = simulation.build_command("events").args(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("--spark-events"), "{output:?}");
    }
}
