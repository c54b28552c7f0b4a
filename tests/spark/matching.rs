//! Matching GC logs to executors, and the notes about logs that cannot be used.

use serde_json::{Value, json};

use crate::simulation::{
    APPLICATION_ID, LogEnd, Simulation, assert_has_note, collect_field, read_spark_json,
};

fn get_paused_seconds(report: &Value) -> f64 {
    report["stages"][0]["paused_seconds"].as_f64().unwrap()
}

fn set_log_paths(simulation: &mut Simulation, paths: &[&str]) {
    for (executor, path) in simulation.executors.iter_mut().zip(paths) {
        executor.log_path = (*path).to_owned();
    }
}

#[test]
fn concurrent_tasks_each_get_their_overlap_with_a_pause() {
    let mut simulation = Simulation::new(1);
    simulation.executors[0].pauses = vec![5000..5400, 9000..9100];
    simulation.add_task(0, 0, 4000..5100, json!({"Reason": "Success"}));
    simulation.add_task(0, 0, 4500..6000, json!({"Reason": "Success"}));
    let stage = &simulation.run_report()["stages"][0];
    assert_eq!(stage["task_seconds"], 2.6);
    assert_eq!(stage["paused_seconds"], 0.5);
    assert_eq!(
        stage["most_paused_task"],
        json!({"task_id": 1, "executor": "0", "seconds": 1.5, "paused_seconds": 0.4})
    );
}

#[test]
fn yarn_containers_are_matched_by_attribute_or_log_url() {
    let mut simulation = Simulation::with_healthy_stage(2);
    let containers =
        ["container_e01_1799056800000_0001_01_000003", "container_e01_1799056800000_0001_01_000002"];
    let paths = containers.map(|container| format!("logs/{container}/stdout"));
    set_log_paths(&mut simulation, &[&paths[0], &paths[1]]);
    simulation.executors[0].info.push(("Attributes", json!({"CONTAINER_ID": containers[0]})));
    let url = format!("http://worker:8042/node/containerlogs/{}/spark/stdout?start=-4096", containers[1]);
    simulation.executors[1].info.push(("Log Urls", json!({"stdout": url})));

    let report = simulation.run_report();
    assert_eq!(collect_field(&report["executors"], "jvm"), json!(paths));
    assert_eq!(collect_field(&report["executors"], "matched_by"), json!(["path", "path"]));
}

#[test]
fn containers_in_output_of_yarn_logs_are_matched_by_path() {
    let mut simulation = Simulation::with_healthy_stage(2);
    set_log_paths(&mut simulation, &["", ""]);
    let mut output = String::new();
    for (executor, sequence) in simulation.executors.iter_mut().zip([3, 2]) {
        let container = format!("container_e01_1799056800000_0001_01_00000{sequence}");
        let log = executor.format_log(1024);
        output += &format!(
            "Container: {container} on worker_8041\nLogAggregationType: AGGREGATED\n{}\nLogType:stdout\n\
             LogLastModifiedTime:Mon Jan 04 10:05:00 +0000 2027\nLogLength:{}\nLogContents:\n{log}\n\
             End of LogType:stdout\n{}\n\n",
            "=".repeat(70),
            log.len(),
            "*".repeat(70)
        );
        executor.info.push(("Attributes", json!({"CONTAINER_ID": container})));
    }
    simulation.write_file("logs/yarn.log", output);

    let report = simulation.run_report();
    assert_eq!(collect_field(&report["executors"], "matched_by"), json!(["path", "path"]));
    assert_eq!(report["executors"][0]["jvm"], "logs/yarn.log/container_e01_1799056800000_0001_01_000003");
}

#[test]
fn logs_in_bundle_are_matched_by_path() {
    let mut simulation = Simulation::with_healthy_stage(2);
    let mut bundle = tar::Builder::new(Vec::new());
    for executor in &mut simulation.executors {
        let log = executor.format_log(1024);
        let mut header = tar::Header::new_gnu();
        header.set_size(log.len() as u64);
        bundle.append_data(&mut header, std::mem::take(&mut executor.log_path), log.as_bytes()).unwrap();
    }
    simulation.write_file("logs/work.tar", bundle.into_inner().unwrap());
    assert_eq!(collect_field(&simulation.run_report()["executors"], "matched_by"), json!(["path", "path"]));
}

#[test]
fn pods_of_two_applications_with_same_executor_id_are_distinguished_by_time() {
    let mut simulation = Simulation::with_healthy_stage(1);
    set_log_paths(&mut simulation, &["logs/ns_new-exec-0_uid/executor/0.log"]);
    let mut earlier_pod = simulation.executors[0].clone();
    earlier_pod.clock_offset_millis = -3_600_000;
    simulation.write_file("logs/ns_earlier-exec-0_uid/executor/0.log", earlier_pod.format_log(1024));

    let report = simulation.run_report();
    assert_eq!(report["executors"][0]["jvm"], "logs/ns_new-exec-0_uid/executor/0.log");
    assert_eq!(collect_field(&report["unmatched_logs"], "reason"), json!(["duplicate"]));
}

#[test]
fn relative_paths_inside_application_directory_are_matched_by_path() {
    let simulation = Simulation::with_healthy_stage(2);
    simulation.run_report();
    let mut command = crate::support::create_exporter_command();
    command.current_dir(simulation.get_path(&format!("logs/{APPLICATION_ID}")));
    let report = read_spark_json(command.args(["report", "*/gc.log", "--spark-events", "../../events"]));
    assert_eq!(collect_field(&report["executors"], "matched_by"), json!(["path", "path"]));
}

#[test]
fn many_executors_that_start_together_are_matched_by_gc_time() {
    let mut simulation = Simulation::with_healthy_stage(40);
    let expected_seconds = get_paused_seconds(&simulation.run_report());
    std::fs::remove_dir_all(simulation.get_path("logs")).unwrap();
    let paths: Vec<String> = (0..40).map(|index| format!("logs/{}/gc.log", index * 7 % 40)).collect();
    set_log_paths(&mut simulation, &paths.iter().map(String::as_str).collect::<Vec<_>>());

    let report = simulation.run_report();
    assert_eq!(collect_field(&report["executors"], "jvm"), json!(paths));
    assert_eq!(get_paused_seconds(&report), expected_seconds);
    assert_has_note(&report, &["and 30 more", "matched by time"]);
}

#[test]
fn concatenated_logs_are_matched_run_by_run() {
    let mut simulation = Simulation::with_healthy_stage(2);
    let expected_seconds = get_paused_seconds(&simulation.run_report());
    std::fs::remove_dir_all(simulation.get_path("logs")).unwrap();
    set_log_paths(&mut simulation, &["", ""]);
    let text: String = simulation.executors.iter().map(|executor| executor.format_log(1024)).collect();
    simulation.write_file("logs/all.log", text);
    assert_eq!(get_paused_seconds(&simulation.run_report()), expected_seconds);
}

#[test]
fn indistinguishable_logs_stay_unmatched() {
    let mut simulation = Simulation::new(2);
    set_log_paths(&mut simulation, &["logs/a.log", "logs/b.log"]);
    simulation.add_paused_task(0, 0, 4000..6000, 10);
    simulation.add_paused_task(0, 1, 4100..6000, 10);

    let report = simulation.run_report();
    assert_eq!(collect_field(&report["executors"], "jvm"), json!([null, null]));
    assert_eq!(report["stages"][0]["paused_seconds"], Value::Null);
    assert_has_note(&report, &["logs/a.log, logs/b.log", "more than one", "executor-ID.log"]);
}

#[test]
fn missing_log_and_logs_without_executor_are_named() {
    let mut simulation = Simulation::with_healthy_stage(2);
    simulation.executors[1].log_path.clear();
    let mut other_jvm = simulation.executors[1].clone();
    simulation.write_file(&format!("logs/{APPLICATION_ID}/7/gc.log"), other_jvm.format_log(1024));
    simulation.write_file("logs/app-20270104100000-0001/1/gc.log", other_jvm.format_log(1024));
    // The driver's JVM starts before the application.
    other_jvm.clock_offset_millis = -3000;
    other_jvm.pauses.truncate(2);
    simulation.write_file("logs/driver.log", other_jvm.format_log(1024));

    let report = simulation.run_report();
    assert_eq!(report["executors"][1]["jvm"], Value::Null);
    assert_eq!(report["stages"][0]["measured_tasks"], 20);
    let expected_reasons = json!(["unknown_executor", "other_application", "no_executor_at_that_time"]);
    assert_eq!(collect_field(&report["unmatched_logs"], "reason"), expected_reasons);
    assert_has_note(&report, &["No GC log for executor 1", "-Xlog:gc*"]);
    assert_has_note(&report, &["/7/gc.log", "never registered"]);
}

#[test]
fn log_without_wall_clock_gives_no_paused_time() {
    let mut simulation = Simulation::with_healthy_stage(2);
    simulation.executors.iter_mut().for_each(|executor| executor.lacks_wall_clock = true);
    simulation.executors[1].log_path = "logs/other.log".to_owned();

    let report = simulation.run_report();
    assert_eq!(report["executors"][0]["exit_reason"], "clean_exit");
    assert_eq!(report["stages"][0]["paused_seconds"], Value::Null);
    assert_has_note(&report, &["No wall-clock timestamps", "executor 0", ":time,uptime"]);
    assert_has_note(&report, &["logs/other.log", "no wall-clock timestamps"]);
}

#[test]
fn clock_offset_is_named_and_corrected() {
    let mut simulation = Simulation::with_healthy_stage(2);
    let expected_seconds = get_paused_seconds(&simulation.run_report());
    for offset_millis in [-3_600_000, -5000, 1500, 30_000, 8 * 3_600_000] {
        simulation.executors[1].clock_offset_millis = offset_millis;
        let report = simulation.run_report();
        let estimate = report["executors"][1]["clock_offset_seconds"].as_f64().unwrap();
        assert!((estimate - offset_millis as f64 / 1000.0).abs() < 0.1, "{estimate} for {offset_millis} ms");
        assert_eq!(report["executors"][0]["clock_offset_seconds"], Value::Null);
        assert_eq!(get_paused_seconds(&report), expected_seconds);
        assert_has_note(&report, &["clock of executor 1", "NTP"]);
    }
}

#[test]
fn logs_with_clock_offset_are_matched_by_time() {
    let mut simulation = Simulation::with_healthy_stage(2);
    set_log_paths(&mut simulation, &["logs/b.log", "logs/a.log"]);
    simulation.executors.iter_mut().for_each(|executor| executor.clock_offset_millis = 300_000);
    let report = simulation.run_report();
    assert_eq!(collect_field(&report["executors"], "jvm"), json!(["logs/b.log", "logs/a.log"]));
    assert_has_note(&report, &["clock of executor 0", "ahead of"]);
}

#[test]
fn large_clock_offset_that_cannot_be_estimated_gives_no_paused_time() {
    let mut simulation = Simulation::new(1);
    simulation.add_paused_task(0, 0, 4000..6000, 500);
    simulation.executors[0].clock_offset_millis = 3_600_000;
    let report = simulation.run_report();
    assert_eq!(report["stages"][0]["paused_seconds"], Value::Null);
    assert_has_note(&report, &["at least 59 min 57 s ahead of", "left out", "NTP"]);
}

#[test]
fn tasks_outside_partial_log_are_not_measured() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.executors[0].log_end = LogEnd::Abrupt;
    let text = simulation.executors[0].format_log(1024);
    let middle_lines: String = text.split_inclusive('\n').skip(6).take(10).collect();
    simulation.write_file(&simulation.executors[0].log_path, middle_lines);
    simulation.executors[0].log_path.clear();

    let report = simulation.run_report();
    assert_eq!(report["stages"][0]["measured_tasks"], 11);
    assert_has_note(&report, &["executor 0 covers only part"]);
}
