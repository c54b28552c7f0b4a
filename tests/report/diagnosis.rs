//! Severities, the order of findings and JVMs, exit reasons, sizes and option sets.

use std::fs;
use std::iter::repeat_n;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::findings::{
    EXPLICIT_FULL_GC, G1_YOUNG_PAUSE, NO_FINDINGS, extract_ids, format_full_gc, generate_log,
    generate_log_with_normal_pauses, get_finding_ids,
};
use crate::harness::{assert_contains_all, get_json_jvm, get_json_jvms, run_report, write_temporary_log};

const EXHAUSTING_FULL_GC: &str = "Pause Full (G1 Compaction Pause) 1023M->1020M(1024M) 900.000ms";
const TIGHT_FULL_GC: &str = "Pause Full (G1 Compaction Pause) 1000M->800M(1024M) 900.000ms";
const PAUSE_START_LINE: &str = "[600.000s][info][gc,start] GC(90) Pause Full (G1 Compaction Pause)\n";

fn get_report(log_text: &str) -> Value {
    get_json_jvm(write_temporary_log(log_text), &[])
}

/// Returns each finding as `id:severity`.
fn list_severities(report: &Value) -> Vec<String> {
    let format_finding = |finding: &Value| {
        format!("{}:{}", finding["id"].as_str().unwrap(), finding["severity"].as_str().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(format_finding).collect()
}

/// Generates the log of a ZGC JVM in which four threads stall together for 300 ms of every second.
fn generate_stalling_log() -> String {
    let stalls = "Allocation Stall (worker) 300.000ms\n".repeat(4);
    let cycle = format!(
        "Pause Mark Start 0.010ms\n{stalls}Garbage Collection (Allocation Stall) 1000M(98%)->700M(68%)"
    );
    let log_text = generate_log("The Z Garbage Collector", 1.0, repeat_n(cycle, 20));
    // A stall has no GC id.
    let remove_gc_id = |line: &str| match line.split_once(" GC(").zip(line.find("Allocation Stall (w")) {
        Some(((decorators, _), index)) => format!("{decorators} {}\n", &line[index..]),
        None => format!("{line}\n"),
    };
    log_text.lines().map(remove_gc_id).collect()
}

#[test]
fn findings_are_sorted_by_severity_and_have_range_and_values() {
    let report =
        get_report(&generate_log_with_normal_pauses("G1", &[EXPLICIT_FULL_GC, &format_full_gc(500)]));
    assert_eq!(list_severities(&report), ["full_gc:warning", "explicit_gc:info"]);
    let finding = &report["findings"][0];
    assert_eq!(finding["cost_seconds"], 0.5);
    assert_eq!(finding["start"]["uptime_seconds"], 269.5);
    assert_eq!(finding["end"]["uptime_seconds"], 270.0);
    assert_eq!(
        finding["values"],
        json!({"count": 1, "max_seconds": 0.5, "live_bytes": 300 << 20, "heap_bytes": 1 << 30})
    );
}

#[test]
fn cause_precedes_costlier_symptom() {
    let collections = [TIGHT_FULL_GC, &G1_YOUNG_PAUSE.replace("8.000ms", "100.000ms")]
        .repeat(10)
        .into_iter()
        .map(str::to_owned)
        .collect::<Vec<_>>();
    assert_eq!(
        list_severities(&get_report(&generate_log("G1", 1.0, collections))),
        ["full_gc:critical", "high_overhead:critical"]
    );
}

#[test]
fn exit_reason_describes_end_of_newest_run() {
    let healthy_log = generate_log_with_normal_pauses("G1", &[]);
    let exit_lines = "[600.000s][info][gc,heap,exit] Heap\n\
                      [600.000s][info][gc,heap,exit]  garbage-first heap   total 1048576K, used 1000K [0x0, 0x1)\n";
    let exhausted_log = generate_log("G1", 1.0, [EXHAUSTING_FULL_GC; 3]);
    for (log_text, expected_reason) in [
        (healthy_log.clone(), "unknown"),
        (format!("{healthy_log}{exit_lines}"), "clean_exit"),
        (format!("{healthy_log}{PAUSE_START_LINE}"), "in_pause"),
        (
            "1.000: [GC (Allocation Failure)  9K->1K(90K), 0.001 secs]\n2.000: [Full GC (Ergonomics) "
                .to_owned(),
            "in_pause",
        ),
        (format!("{exhausted_log}{PAUSE_START_LINE}"), "heap_exhausted"),
        (format!("{exhausted_log}{healthy_log}"), "unknown"),
    ] {
        assert_eq!(get_report(&log_text)["exit_reason"], expected_reason, "{log_text}");
    }
}

#[test]
fn last_line_without_newline_ends_its_pause() {
    let unified_start = generate_log_with_normal_pauses("G1", &[]) + PAUSE_START_LINE;
    let unified_end =
        "[600.100s][info][gc] GC(90) Pause Full (G1 Compaction Pause) 900M->300M(1024M) 100.000ms";
    let legacy_start = "1.000: [GC (Allocation Failure)  9K->1K(90K), 0.001 secs]\n\
                        2.000: [GC (Allocation Failure) 2.000: [ParNew\n\
                        Desired survivor size 1024 bytes, new threshold 6 (max 6)\n";
    let legacy_end = ": 9K->1K(10K), 0.001 secs] 19K->11K(90K), 0.001 secs]";
    for (start, end) in [(unified_start.as_str(), unified_end), (legacy_start, legacy_end)] {
        assert_eq!(get_report(&format!("{start}{end}"))["exit_reason"], "unknown", "{end}");
        assert_eq!(get_report(start)["exit_reason"], "in_pause", "{start}");
    }
}

#[test]
fn exit_after_full_metaspace_is_not_called_normal_and_limit_is_removed_first() {
    let pauses = [
        "Pause Full (Metadata GC Threshold) 300M->290M(1024M) 20.000ms",
        "Pause Full (Metadata GC Clear Soft References) 290M->290M(1024M) 20.000ms",
    ];
    let log_text = generate_log("G1", 1.0, pauses)
        + "[3.000s][info][gc,heap,exit] Heap\n\
           [3.000s][info][gc,heap,exit]  garbage-first heap   total 1048576K, used 1000K [0x0, 0x1)\n";
    let output = run_report(write_temporary_log(&log_text), &[]);
    let first_lines = output.lines().take(7).collect::<Vec<_>>().join("\n");
    assert_contains_all(&first_lines, &["possibly because of an OutOfMemoryError", "-XX:MaxMetaspaceSize"]);
}

#[test]
fn exit_after_window_is_not_reported() {
    let log = write_temporary_log(&(generate_log_with_normal_pauses("G1", &[]) + PAUSE_START_LINE));
    let report = get_json_jvm(&log, &["--until", "100s"]);
    assert!(report["exit_reason"].is_null());
    assert_eq!(extract_ids(report["findings"].as_array().unwrap()), NO_FINDINGS);
    assert_eq!(get_json_jvm(&log, &["--since", "100s"])["findings"][0]["id"], "ended_in_pause");
}

#[test]
fn first_lines_say_how_jvm_ended_and_what_to_do() {
    let output = run_report(write_temporary_log(&generate_log("G1", 1.0, [EXHAUSTING_FULL_GC; 3])), &[]);
    let first_lines = output.lines().take(6).collect::<Vec<_>>().join("\n");
    assert_contains_all(
        &first_lines,
        &["ended with its heap exhausted", "Fix first: Heap exhausted", "-Xmx3g"],
    );
    assert_contains_all(&output, &["Add at the end: -Xms3g -Xmx3g\n"]);
}

#[test]
fn overhead_ratio_counts_simultaneous_stalls_once() {
    let overhead_ratio = get_report(&generate_stalling_log())["overhead_ratio"].as_f64().unwrap();
    assert!((0.3..0.301).contains(&overhead_ratio), "{overhead_ratio}");
}

#[test]
fn jvms_are_ranked_by_severity_and_lost_time() {
    let directory = tempdir().unwrap();
    let format_pause = |millis: &str| G1_YOUNG_PAUSE.replace("8.000", millis);
    let logs = [
        ("exhausted", generate_log("G1", 100.0, [EXHAUSTING_FULL_GC])),
        ("stalled", generate_stalling_log()),
        ("busy", generate_log("G1", 1.0, repeat_n(format_pause("50.000"), 100))),
        ("brief", generate_log("G1", 0.5, [format_pause("300.000")])),
    ];
    for (name, log_text) in &logs {
        fs::write(directory.path().join(format!("{name}.log")), log_text).unwrap();
    }
    let reports = get_json_jvms(directory.path(), &[]);
    assert_eq!(reports.len(), logs.len());
    for (report, (expected_name, _)) in reports.iter().zip(logs) {
        assert!(
            report["jvm"].as_str().unwrap().ends_with(&format!("{expected_name}.log")),
            "{}",
            report["jvm"]
        );
    }
}

#[test]
fn tight_heap_gets_three_times_its_live_set_and_larger_container() {
    let report = get_report(&generate_log("G1", 1.0, [TIGHT_FULL_GC; 10]));
    assert_eq!(report["sizing"]["peak_live_bytes"], 800 << 20);
    assert_eq!(report["sizing"]["heap_bytes"], 2560u64 << 20);
    assert_eq!(report["sizing"]["container_bytes"], 3072u64 << 20);
    assert_eq!(report["options"]["add"], json!(["-Xms2560m", "-Xmx2560m"]));
}

#[test]
fn larger_heap_of_newest_run_is_not_multiplied_again() {
    let enlarged_run = generate_log("G1", 1.0, ["Heap Max Capacity: 4G"]).replace("GC(0) ", "");
    let report = get_report(&(generate_log("G1", 1.0, [EXHAUSTING_FULL_GC; 3]) + &enlarged_run));
    assert_eq!(report["sizing"]["heap_bytes"], 4u64 << 30);
}

#[test]
fn oversized_heap_needs_one_hour_and_has_smaller_size() {
    let pause = "Pause Young (Normal) (G1 Evacuation Pause) 600M->40M(1024M) 8.000ms";
    assert_eq!(get_finding_ids(&generate_log("G1", 35.0, [pause; 100])), NO_FINDINGS);
    let report = get_report(&generate_log("G1", 37.0, [pause; 100]));
    assert_eq!(list_severities(&report), ["oversized_heap:info"]);
    assert_eq!(report["sizing"]["heap_bytes"], 256 << 20);
}

#[test]
fn oversized_heap_is_not_inferred_from_full_gc_at_start() {
    let later_pauses = (0..100)
        .map(|index| format!("Pause Young (Allocation Failure) 900M->{}M(1024M) 8.000ms", 20 + 6 * index));
    let collections =
        ["Pause Full (Ergonomics) 90M->20M(1024M) 8.000ms".to_owned()].into_iter().chain(later_pauses);
    assert_eq!(get_finding_ids(&generate_log("Parallel", 60.0, collections)), NO_FINDINGS);
}

#[test]
fn switch_to_g1_selects_explicit_gc_option_of_g1() {
    let long_pause = "Pause Young (Allocation Failure) 300M->100M(1024M) 800.000ms";
    let report = get_report(&generate_log("Parallel", 5.0, [long_pause, long_pause, EXPLICIT_FULL_GC]));
    let options = report["options"].to_string();
    assert_contains_all(
        &options,
        &["-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+ExplicitGCInvokesConcurrent"],
    );
    assert!(!options.contains("DisableExplicitGC"), "{options}");
}

#[test]
fn healthy_jvm_has_no_options() {
    let report = get_report(&generate_log_with_normal_pauses("G1", &[]));
    assert_eq!(report["options"], json!({"add": [], "remove": []}));
}

#[test]
fn expanding_heap_with_unknown_maximum_gets_no_maximum() {
    let format_pause =
        |index: u32| format!("Pause Young (Allocation Failure) 20M->5M({}M) 150.000ms", 32 + index);
    let report = get_report(&generate_log("Parallel", 1.0, (0..97).map(format_pause)));
    assert_eq!(list_severities(&report), ["high_overhead:warning"]);
    assert_eq!(report["options"]["add"], json!([]));
    assert_contains_all(report["sizing"]["rationale"].as_str().unwrap(), &["raise -Xms to 384 MiB"]);
}

#[test]
fn logged_option_is_not_recommended_again() {
    let get_added_options = |flags: &str| {
        let remark =
            "9.000: [GC (CMS Final Remark) [1 CMS-remark: 9000K(80000K)] 9900K(90000K), 1.5000000 secs]\n";
        let version =
            "OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (1.8.0_472-b08), built on Oct  4 2025";
        get_report(&format!("{version}\nCommandLine flags: -XX:+UseConcMarkSweepGC {flags}\n{remark}"))["options"]["add"]
            .take()
    };
    assert_eq!(get_added_options("")[0], "-XX:+CMSScavengeBeforeRemark");
    assert_eq!(get_added_options("-XX:+CMSScavengeBeforeRemark"), json!([]));
}
