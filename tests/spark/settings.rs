//! The recommended Spark properties.

use serde_json::json;

use crate::findings::create_gc_bound_simulation;
use crate::simulation::{LogEnd, SECRET, Simulation, assert_has_note, collect_field};

const EXTRA_OPTIONS_KEY: &str = "spark.executor.extraJavaOptions";

/// Creates an application whose pauses are Full GCs that `System.gc()` requested.
fn create_explicit_gc_simulation(extra_options: &'static str) -> Simulation {
    let mut simulation = create_gc_bound_simulation();
    simulation.properties.push((EXTRA_OPTIONS_KEY, extra_options));
    let executor = &simulation.executors[0];
    let text =
        executor.format_log(1024).replace("Young (Normal) (G1 Evacuation Pause)", "Full (System.gc())");
    simulation.write_file(&executor.log_path, text);
    simulation.executors[0].log_path.clear();
    simulation
}

#[test]
fn larger_heap_raises_explicit_overhead_only_below_default() {
    for (overhead, expected) in [("256m", json!("384m")), ("1g", json!(null))] {
        let mut simulation = create_gc_bound_simulation();
        simulation.executors[0].used_mib = 600;
        simulation.properties = vec![("spark.master", "yarn"), ("spark.executor.memoryOverhead", overhead)];
        let settings = &simulation.run_report()["settings"];
        assert!(settings["spark.executor.memory"].is_string(), "{settings}");
        assert_eq!(settings["spark.executor.memoryOverhead"], expected);
    }
}

#[test]
fn killed_container_gets_more_overhead_and_no_more_heap() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.properties =
        vec![("spark.master", "k8s://cluster"), ("spark.kubernetes.memoryOverheadFactor", "0.5")];
    let reason = "The executor with id 0 exited with exit code 137(SIGKILL, possible container OOM).";
    simulation.lose_executor(0, 44_000..50_000, reason, LogEnd::Abrupt);

    let report = simulation.run_report();
    assert_eq!(collect_field(&report["findings"], "id"), json!(["executor_container_killed"]));
    assert_eq!(report["settings"], json!({"spark.executor.memoryOverhead": "1g"}));
}

#[test]
fn heap_beyond_compressed_pointers_is_replaced_by_fewer_cores() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.heap_mib = 31 * 1024;
    simulation.core_count = 8;
    simulation.lose_executor(0, 44_000..50_000, "Command exited with code 52", LogEnd::Abrupt);
    assert_eq!(simulation.run_report()["settings"], json!({"spark.executor.cores": "4"}));
}

#[test]
fn shuffle_partitions_are_doubled_only_for_sql_stage_that_they_size() {
    let sql_properties = json!({"spark.sql.execution.id": "0"});
    let cases = [
        (&sql_properties, 200, json!("400")),
        (&sql_properties, 8, json!(null)),
        (&json!({}), 200, json!(null)),
    ];
    for (properties, task_count, expected) in cases {
        let mut simulation = create_gc_bound_simulation();
        simulation.submit_stage(0, "save", task_count, properties.clone());
        assert_eq!(simulation.run_report()["settings"]["spark.sql.shuffle.partitions"], expected);
    }
}

#[test]
fn explicit_gc_gets_jvm_option_beside_users_logging_flag_and_no_more_heap() {
    let simulation =
        create_explicit_gc_simulation("-XX:+IgnoreUnrecognizedVMOptions -Xlog:gc*:file=gc.log:time");
    let expected_options = "-Xlog:gc*:file=gc.log:time -XX:+ExplicitGCInvokesConcurrent";
    assert_eq!(simulation.run_report()["settings"], json!({EXTRA_OPTIONS_KEY: expected_options}));
}

#[test]
fn extra_options_with_secret_are_neither_printed_nor_replaced() {
    let report = create_explicit_gc_simulation("-Xlog:gc -Ddb.pwd=hunter2").run_report();
    assert_eq!(
        report["settings"],
        json!({"spark.executor.defaultJavaOptions": "-XX:+ExplicitGCInvokesConcurrent"})
    );
    assert_has_note(&report, &["Keep spark.executor.extraJavaOptions as it is"]);
    assert!(!report.to_string().contains(SECRET));
}

#[test]
fn smaller_heap_removes_initial_heap_size_that_would_not_fit() {
    let mut simulation = Simulation::with_healthy_stage(1);
    simulation.heap_mib = 8192;
    simulation.properties.push((EXTRA_OPTIONS_KEY, "-Xms8g -Xlog:gc"));
    assert_eq!(
        simulation.run_report()["settings"],
        json!({"spark.executor.memory": "1g", EXTRA_OPTIONS_KEY: "-Xlog:gc"})
    );

    simulation.properties.push((EXTRA_OPTIONS_KEY, "-Xms8g -Dpwd=hunter2"));
    assert_has_note(&simulation.run_report(), &["remove -Xms8g"]);
}

#[test]
fn smaller_heap_names_options_to_remove_if_extra_options_are_unreadable() {
    for extra_options in ["-XX:OnOutOfMemoryError='kill -9 %p' -Xms8g", "*********(redacted)"] {
        let mut simulation = Simulation::with_healthy_stage(1);
        simulation.heap_mib = 8192;
        simulation.properties.push((EXTRA_OPTIONS_KEY, extra_options));
        let report = simulation.run_report();
        assert_eq!(report["settings"], json!({"spark.executor.memory": "1g"}));
        assert_has_note(&report, &["remove -Xms -Xmn"]);
    }
}

#[test]
fn other_collector_is_not_added_to_unreadable_extra_options() {
    let mut simulation = create_gc_bound_simulation();
    simulation.properties.push((EXTRA_OPTIONS_KEY, "*********(redacted)"));
    let executor = &simulation.executors[0];
    let text = executor
        .format_log(1024)
        .replace("Using G1", "Using Parallel")
        .replace("(Normal) (G1 Evacuation Pause)", "(Allocation Failure)");
    simulation.write_file(&executor.log_path, text);
    simulation.executors[0].log_path.clear();

    let report = simulation.run_report();
    assert!(!report["settings"].to_string().contains("UseG1GC"), "{}", report["settings"]);
    assert_has_note(&report, &["-XX:+UseParallelGC", "add -XX:+UseG1GC"]);
}
