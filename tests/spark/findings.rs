//! The findings about executors, tasks and stages.

use serde_json::{Value, json};

use crate::simulation::{LogEnd, Simulation, assert_has_note, collect_field};

const HEARTBEAT_REASON: &str = "Executor heartbeat timed out after 30000 ms";

fn list_finding_ids(report: &Value) -> Value {
    collect_field(&report["findings"], "id")
}

/// Creates an application whose stage 0 has eight tasks of 2 s that are each paused for 800 ms.
pub fn create_gc_bound_simulation() -> Simulation {
    let mut simulation = Simulation::new(1);
    for launch in (0..8).map(|index| 4000 + index * 2000) {
        simulation.add_paused_task(0, 0, launch..launch + 2000, 800);
    }
    simulation
}

#[test]
fn healthy_application_has_no_findings_settings_or_notes() {
    let report = Simulation::with_healthy_stage(2).run_report();
    assert_eq!(
        [&report["findings"], &report["settings"], &report["notes"]],
        [&json!([]), &json!({}), &json!([])]
    );
}

#[test]
fn exit_code_52_is_out_of_heap_even_without_log() {
    let mut simulation = Simulation::with_healthy_stage(2);
    simulation.lose_executor(1, 44_000..50_000, "Command exited with code 52", LogEnd::Abrupt);
    simulation.executors[1].log_path.clear();

    let report = simulation.run_report();
    assert_eq!(list_finding_ids(&report), json!(["executor_out_of_heap"]));
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["stage_id"], &finding["task_id"], &finding["executor"]],
        [&json!(1), &json!(40), &json!("1")]
    );
    assert_eq!(report["settings"], json!({"spark.executor.memory": "2g"}));
}

#[test]
fn out_of_memory_error_outside_heap_is_no_heap_finding() {
    let mut simulation = Simulation::with_healthy_stage(1);
    let reason = json!({"Reason": "ExceptionFailure", "Class Name": "java.lang.OutOfMemoryError", "Description": "Metaspace"});
    simulation.add_task(1, 0, 44_000..45_000, reason);
    simulation.lose_executor(0, 44_000..46_000, "Command exited with code 52", LogEnd::Abrupt);

    let report = simulation.run_report();
    assert_eq!(list_finding_ids(&report), json!([]));
    assert_has_note(&report, &["OutOfMemoryError of executor 0 is not about the heap"]);
}

#[test]
fn unfinished_pause_lasts_from_its_start_line_until_task_is_lost() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.lose_executor(0, 44_000..90_000, HEARTBEAT_REASON, LogEnd::InPause(65_000));

    let report = simulation.run_report();
    assert_eq!(list_finding_ids(&report)[0], "executor_lost_in_pause");
    assert_eq!(report["executors"][0]["exit_reason"], "in_pause");
    assert_eq!(report["stages"][0]["paused_seconds"], 25.0);
    assert_eq!(report["settings"]["spark.network.timeout"], "120s");
}

#[test]
fn unfinished_pause_in_jdk_8_log_lasts_until_task_is_lost() {
    let mut simulation = Simulation::new(1);
    simulation.lose_executor(0, 44_000..90_000, HEARTBEAT_REASON, LogEnd::Abrupt);
    let text = "\
        2027-01-04T10:00:03.000+0000: 2.000: [GC (Allocation Failure) [PSYoungGen: 900K->100K(1000K)] 900K->100K(4000K), \
        0.0100000 secs] [Times: user=0.01 sys=0.00, real=0.01 secs] \n\
        2027-01-04T10:01:05.000+0000: 64.000: [Full GC (Ergonomics) ";
    simulation.write_file(&simulation.executors[0].log_path, text);
    simulation.executors[0].log_path.clear();

    let report = simulation.run_report();
    assert_eq!(list_finding_ids(&report)[0], "executor_lost_in_pause");
    assert_eq!(report["stages"][0]["paused_seconds"], 25.0);
}

#[test]
fn pause_that_ends_after_heartbeat_timeout_explains_loss() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.executors[0].pauses.push(62_000..93_000);
    simulation.lose_executor(0, 44_000..90_000, HEARTBEAT_REASON, LogEnd::ExitLines);

    let report = simulation.run_report();
    assert_eq!(list_finding_ids(&report)[0], "executor_lost_in_pause");
    assert_eq!(report["executors"][0]["exit_reason"], "clean_exit");
}

#[test]
fn pause_that_starts_just_before_heartbeat_explains_short_timeout() {
    let mut simulation = Simulation::with_healthy_stage(1);
    let reason = "Executor heartbeat timed out after 15000 ms";
    simulation.lose_executor(0, 44_000..90_000, reason, LogEnd::InPause(84_500));
    assert_eq!(list_finding_ids(&simulation.run_report())[0], "executor_lost_in_pause");
}

#[test]
fn heartbeat_timeout_without_pause_is_no_finding() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.lose_executor(0, 44_000..90_000, HEARTBEAT_REASON, LogEnd::Abrupt);
    assert_eq!(list_finding_ids(&simulation.run_report()), json!([]));
}

#[test]
fn log_that_was_copied_during_pause_does_not_extend_it() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.add_task(1, 0, 50_000..52_000, json!({"Reason": "Success"}));
    simulation.lose_executor(0, 52_000..90_000, "Executor killed by driver.", LogEnd::InPause(45_000));
    assert_eq!(simulation.run_report()["stages"][1]["paused_seconds"], 0.0);
}

#[test]
fn slow_task_is_straggler_only_if_pauses_explain_its_delay() {
    for (paused_millis, expected) in [(15_000, json!(["gc_straggler"])), (1500, json!([]))] {
        let mut simulation = Simulation::with_healthy_stage(2);
        simulation.add_paused_task(0, 1, 44_000..64_000, paused_millis);
        assert_eq!(list_finding_ids(&simulation.run_report()), expected, "{paused_millis} ms");
    }
}

#[test]
fn evenly_paused_stage_is_gc_bound_without_straggler() {
    let report = create_gc_bound_simulation().run_report();
    assert_eq!(list_finding_ids(&report), json!(["gc_bound_stage"]));
    assert_eq!(report["findings"][0]["values"]["paused_ratio"], 0.4);
}

#[test]
fn executors_are_oversized_only_if_every_log_shows_spare_heap_and_nothing_spilled() {
    let create_simulation = || {
        let mut simulation = Simulation::with_healthy_stage(2);
        simulation.heap_mib = 8192;
        simulation.executors[1].used_mib = 500;
        simulation
    };
    let report = create_simulation().run_report();
    assert_eq!(list_finding_ids(&report), json!(["oversized_executors"]));
    assert_eq!(report["findings"][0]["severity"], "info");
    assert_eq!(report["settings"], json!({"spark.executor.memory": "2g"}));

    let changes: [fn(&mut Simulation); 3] = [
        |simulation| simulation.executors[1].used_mib = 3000,
        |simulation| simulation.executors[1].log_path.clear(),
        |simulation| simulation.events[0]["Task Metrics"]["Disk Bytes Spilled"] = json!(1),
    ];
    for (index, apply_change) in changes.into_iter().enumerate() {
        let mut simulation = create_simulation();
        apply_change(&mut simulation);
        assert_eq!(list_finding_ids(&simulation.run_report()), json!([]), "change {index}");
    }
}

#[test]
fn findings_of_one_kind_are_limited_and_count_the_rest() {
    let mut simulation = Simulation::with_healthy_stage(8);
    for index in 0..8 {
        simulation.lose_executor(index, 44_000..50_000, "Command exited with code 52", LogEnd::Abrupt);
    }
    let findings = &simulation.run_report()["findings"];
    assert_eq!(findings.as_array().unwrap().len(), 5);
    assert!(findings[4]["evidence"].as_str().unwrap().contains("3 more findings"));
}
