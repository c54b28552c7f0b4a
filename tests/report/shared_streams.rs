//! Reports on streams to which several JVMs write at the same time.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{create_exporter_command, read_stdout, run_report};

/// Formats a young pause of `milliseconds` that ends at `uptime_seconds`.
fn format_pause(uptime_seconds: u32, gc_id: u32, milliseconds: u32) -> String {
    format!(
        "[{uptime_seconds}.000s][info][gc] GC({gc_id}) Pause Young (Allocation Failure) 9M->1M(96M) {milliseconds}.000ms\n"
    )
}

/// Returns the name, collector, pause count, covered seconds and exit reason of each JVM that `log` has on stdin.
fn describe_jvms(log: &str) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    let mut command = create_exporter_command();
    command.args(["report", "--format", "json", "-"]).stdin(Stdio::from(file.reopen().unwrap()));
    let document: Value = serde_json::from_str(&read_stdout(&mut command)).unwrap();
    let describe_jvm = |jvm: &Value| {
        let covered_seconds = jvm["covered_seconds"].as_f64().unwrap().round();
        let values = [&jvm["jvm"], &jvm["collector"], &jvm["pauses"]["count"], &jvm["exit_reason"]];
        format!("{} {covered_seconds}", values.map(|value| value.to_string().replace('"', "")).join(" "))
    };
    let mut descriptions: Vec<String> =
        document["jvms"].as_array().unwrap().iter().map(describe_jvm).collect();
    descriptions.sort();
    descriptions
}

#[test]
fn each_compose_service_is_a_jvm_of_the_report() {
    let format_pair = |index: u32| {
        format!(
            "shop-1 | {}feed-1 | {}",
            format_pause(7000 + index, 600 + index, 1),
            format_pause(400 + 2 * index, 30 + index, 2)
        )
    };
    let log: String = (0..11).map(format_pair).collect();
    assert_eq!(describe_jvms(&log), ["-/feed-1 null 11 unknown 20", "-/shop-1 null 11 unknown 10"]);
}

#[test]
fn parent_is_one_jvm_of_the_report_and_its_successive_forks_are_another() {
    let mut log = format!("[0.004s][info][gc] Using Parallel\n{}", format_pause(100, 0, 1));
    for fork_index in 0..2 {
        log += "[0.003s][info][gc] Using Serial\n";
        for index in 0..5 {
            log += &format_pause(1 + index, index, 2);
            log += &format_pause(102 + 10 * fork_index + index, 1 + 5 * fork_index + index, 1);
        }
        log += "[5.100s][info][gc,heap,exit] Heap\n";
    }
    log += "[120.000s][info][gc,heap,exit] Heap\n";
    assert_eq!(
        describe_jvms(&log),
        ["-/jvm-1 parallel 11 clean_exit 116", "-/jvm-2 serial 10 clean_exit 10"]
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    assert_eq!(run_report(&file).get("gclog_jvm_starts_total"), Some(3.0));
}

#[test]
fn successive_runs_are_one_jvm_of_the_report() {
    let run: String = (0..5).map(|index| format_pause(1 + index, index, 2)).collect();
    let log = format!("[0.003s][info][gc] Using Serial\n{run}").repeat(3);
    assert_eq!(describe_jvms(&log), ["- serial 15 unknown 15"]);
}

#[test]
fn lines_of_a_parent_and_its_fork_are_not_reordered_as_concatenated_files() {
    let mut rng = fastrand::Rng::with_seed(3);
    for index in 0..20 {
        let mut lines = Vec::new();
        for (start_time, gc_count) in [(0, 60), (rng.u32(1000..2000), 25)] {
            lines.push((start_time, "[0.003s][info][gc] Using Serial\n".to_owned()));
            let mut uptime = 100;
            for gc_id in 0..gc_count {
                uptime += rng.u32(10..80);
                for (offset, suffix) in [(0, ""), (2, ""), (4, " 9M->1M(96M) 4.000ms")] {
                    let seconds = f64::from(uptime + offset) / 1000.0;
                    let title =
                        if offset == 2 { "Using 2 workers" } else { "Pause Young (Allocation Failure)" };
                    let line = format!("[{seconds:.3}s][info][gc] GC({gc_id}) {title}{suffix}\n");
                    lines.push((start_time + uptime + offset, line));
                }
            }
        }
        lines.sort();
        let log: String = lines.into_iter().map(|(_, line)| line).collect();
        let descriptions = describe_jvms(&log);
        let has_prefix = |prefix| descriptions.iter().any(|description| description.starts_with(prefix));
        assert!(
            has_prefix("-/jvm-1 serial 60 ") && has_prefix("-/jvm-2 serial 25 "),
            "{index}: {descriptions:?}"
        );
    }
}
