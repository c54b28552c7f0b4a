//! Each finding, on a log that has its problem and on a log that stays just below its threshold.

use std::fmt::Write as _;
use std::iter::repeat_n;

use serde_json::Value;

use crate::harness::{
    assert_contains_all, get_findings, get_fixture_path, get_json_jvm, run_report, write_temporary_log,
};

pub const G1_YOUNG_PAUSE: &str = "Pause Young (Normal) (G1 Evacuation Pause) 300M->100M(1024M) 8.000ms";
/// A young pause of Serial or Parallel.
const GENERIC_YOUNG_PAUSE: &str = "Pause Young (Allocation Failure) 300M->100M(1024M) 8.000ms";
pub const EXPLICIT_FULL_GC: &str = "Pause Full (System.gc()) 300M->90M(1024M) 90.000ms";
pub const NO_FINDINGS: [&str; 0] = [];

/// Generates the log of a JDK 21 with four CPUs that logs one of `collections` every `interval_seconds`.
/// A collection can have several lines, which are given without decorators and GC id.
pub fn generate_log(
    collector: &str,
    interval_seconds: f64,
    collections: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    let mut text = String::new();
    for header in
        [&format!("Using {collector}"), "Version: 21.0.10+7 (release)", "CPUs: 8 total, 4 available"]
    {
        writeln!(text, "[0.001s] {header}").unwrap();
    }
    for (gc_id, collection) in (0..).zip(collections) {
        let uptime = f64::from(gc_id + 1) * interval_seconds;
        for line in collection.as_ref().lines() {
            let prefix = if line.starts_with("Safepoint") { String::new() } else { format!("GC({gc_id}) ") };
            writeln!(text, "[{uptime:.3}s] {prefix}{line}").unwrap();
        }
    }
    text
}

/// Generates a log with 25 normal young pauses, then `collections`, and then another 25 normal pauses.
pub fn generate_log_with_normal_pauses(collector: &str, collections: &[&str]) -> String {
    let normal_pause = if collector == "G1" { G1_YOUNG_PAUSE } else { GENERIC_YOUNG_PAUSE };
    let all_collections =
        repeat_n(normal_pause, 25).chain(collections.iter().copied()).chain(repeat_n(normal_pause, 25));
    generate_log(collector, 10.0, all_collections)
}

pub fn format_full_gc(pause_millis: u32) -> String {
    format!("Pause Full (Allocation Failure) 900M->300M(1024M) {pause_millis}.000ms")
}

fn format_concurrent_start(cause: &str) -> String {
    format!("Pause Young (Concurrent Start) ({cause}) 300M->100M(1024M) 8.000ms")
}

/// Formats a young pause of 400 ms, followed by its CPU times.
fn format_pause_with_cpu_times(user_seconds: f64, system_seconds: f64) -> String {
    let pause = G1_YOUNG_PAUSE.replace("8.000ms", "400.000ms");
    format!("{pause}\nUser={user_seconds:.2}s Sys={system_seconds:.2}s Real=0.40s")
}

fn format_safepoint(operation: &str, time_to_safepoint_millis: u64, operation_millis: u64) -> String {
    let time_to_safepoint = time_to_safepoint_millis * 1_000_000;
    let operation_time = operation_millis * 1_000_000;
    let total = time_to_safepoint + operation_time;
    format!(
        "Safepoint \"{operation}\", Time since last: 1000 ns, Reaching safepoint: {time_to_safepoint} ns, \
         At safepoint: {operation_time} ns, Total: {total} ns"
    )
}

pub fn extract_ids(findings: &[Value]) -> Vec<String> {
    findings.iter().map(|finding| finding["id"].as_str().unwrap().to_owned()).collect()
}

pub fn get_finding_ids(log_text: &str) -> Vec<String> {
    extract_ids(&get_findings(write_temporary_log(log_text)))
}

fn get_fixture_finding_ids(fixture_name: &str) -> Vec<String> {
    extract_ids(&get_findings(get_fixture_path(fixture_name)))
}

/// Asserts that, among normal pauses, the collections `above` have only the finding `expected_id`, and the
/// collections `below` have no finding.
#[track_caller]
fn assert_threshold_between(expected_id: &str, collector: &str, above: &[&str], below: &[&str]) {
    assert_eq!(get_finding_ids(&generate_log_with_normal_pauses(collector, above)), [expected_id]);
    assert_eq!(get_finding_ids(&generate_log_with_normal_pauses(collector, below)), NO_FINDINGS);
}

#[test]
fn healthy_log_has_no_findings() {
    for collector in ["G1", "Parallel", "Serial"] {
        assert_eq!(
            get_finding_ids(&generate_log_with_normal_pauses(collector, &[])),
            NO_FINDINGS,
            "{collector}"
        );
    }
}

#[test]
fn explicit_gc_matches_single_request() {
    assert_threshold_between("explicit_gc", "G1", &[EXPLICIT_FULL_GC], &[G1_YOUNG_PAUSE]);
}

#[test]
fn full_gc_matches_any_under_g1_and_only_long_ones_under_parallel() {
    assert_threshold_between("full_gc", "G1", &[&format_full_gc(200)], &[G1_YOUNG_PAUSE]);
    assert_threshold_between("full_gc", "Parallel", &[&format_full_gc(1500)], &[&format_full_gc(200)]);
}

#[test]
fn evacuation_failure_matches_single_occurrence() {
    let failed_pause = format!("To-space exhausted\n{G1_YOUNG_PAUSE}");
    assert_threshold_between("evacuation_failure", "G1", &[&failed_pause], &[G1_YOUNG_PAUSE]);
}

#[test]
fn humongous_allocation_matches_three_collections_but_not_one() {
    let pause = format_concurrent_start("G1 Humongous Allocation");
    assert_threshold_between("humongous_allocation", "G1", &[&pause, &pause, &pause], &[&pause]);
}

#[test]
fn metaspace_gc_matches_two_collections_but_not_one() {
    let pause = format_concurrent_start("Metadata GC Threshold");
    assert_threshold_between("metaspace_gc", "G1", &[&pause, &pause], &[&pause]);
}

#[test]
fn cpu_starvation_matches_real_time_above_twice_cpu_time() {
    let starved_pause = format_pause_with_cpu_times(0.03, 0.0);
    let busy_pause = format_pause_with_cpu_times(0.35, 0.0);
    assert_threshold_between("cpu_starvation", "G1", &[&starved_pause], &[&busy_pause]);
}

#[test]
fn high_system_time_matches_system_time_above_user_time() {
    let kernel_pause = format_pause_with_cpu_times(0.1, 0.9);
    let user_pause = format_pause_with_cpu_times(0.9, 0.1);
    assert_threshold_between("high_system_time", "G1", &[&kernel_pause], &[&user_pause]);
}

#[test]
fn slow_time_to_safepoint_matches_700_ms_but_not_3_ms() {
    let slow_safepoint = format_safepoint("Cleanup", 700, 1);
    let fast_safepoint = format_safepoint("Cleanup", 3, 1);
    assert_threshold_between("slow_time_to_safepoint", "G1", &[&slow_safepoint], &[&fast_safepoint]);
}

#[test]
fn long_safepoints_matches_700_ms_but_not_25_ms() {
    let long_safepoint = format_safepoint("ThreadDump", 1, 700);
    let short_safepoint = format_safepoint("ThreadDump", 1, 25);
    assert_threshold_between("long_safepoints", "G1", &[&long_safepoint], &[&short_safepoint]);
}

#[test]
fn long_safepoints_ignores_gc_operations() {
    let heap_dump = format_safepoint("HeapDumper", 1, 700);
    let collection = format_safepoint("G1CollectForAllocation", 1, 700);
    assert_threshold_between("long_safepoints", "G1", &[&heap_dump], &[&collection]);
}

#[test]
fn failure_findings_match_only_fixtures_with_that_failure() {
    for (id, matching_fixture, other_fixture) in [
        ("concurrent_mode_failure", "jdk11-cms-pressure", "jdk8-cms-explicit-concurrent"),
        ("promotion_failure", "jdk8-cms-pressure", "jdk8-cms-explicit-concurrent"),
        ("evacuation_failure", "jdk8-g1-pressure", "jdk17-g1-explicit-concurrent"),
        ("degenerated_gc", "jdk17-shenandoah-pressure", "jdk25-shenandoah-generational-detailed"),
        ("allocation_stall", "jdk25-zgc-pressure", "jdk25-shenandoah-generational-detailed"),
        ("out_of_memory", "jdk25-zgc-pressure", "jdk17-zgc-minimal"),
        ("pauses_not_logged", "jdk17-zgc-minimal", "jdk25-zgc-pressure"),
    ] {
        let id = id.to_owned();
        assert!(get_fixture_finding_ids(matching_fixture).contains(&id), "{matching_fixture} lacks {id}");
        assert!(!get_fixture_finding_ids(other_fixture).contains(&id), "{other_fixture} has {id}");
    }
}

#[test]
fn high_overhead_matches_high_pause_ratio_of_whole_log() {
    assert_eq!(get_finding_ids(&generate_log("G1", 0.05, [G1_YOUNG_PAUSE; 200])), ["high_overhead"]);
    assert_eq!(get_finding_ids(&generate_log("G1", 0.5, [G1_YOUNG_PAUSE; 100])), NO_FINDINGS);
}

#[test]
fn high_overhead_matches_one_minute_of_long_pauses() {
    let long_pause = G1_YOUNG_PAUSE.replace("8.000ms", "150.000ms");
    let collections =
        (0..5000).map(|index| if (610..720).contains(&index) { &long_pause } else { G1_YOUNG_PAUSE });
    assert_eq!(get_finding_ids(&generate_log("G1", 0.5, collections)), ["high_overhead"]);
}

#[test]
fn serial_by_default_matches_one_cpu_but_not_four() {
    let four_cpu_log = generate_log("Serial", 10.0, [GENERIC_YOUNG_PAUSE]);
    let one_cpu_log = four_cpu_log.replace("4 available", "1 available");
    assert_eq!(get_finding_ids(&one_cpu_log), ["serial_by_default"]);
    assert_eq!(get_finding_ids(&four_cpu_log), NO_FINDINGS);
}

#[test]
fn serial_by_default_matches_1_gib_of_memory_but_not_4_gib() {
    let format_header =
        |memory: &str| format!("[0.001s][info][gc] Using Serial\n[0.001s][info][gc,init] Memory: {memory}\n");
    assert_eq!(get_finding_ids(&format_header("1024M")), ["serial_by_default"]);
    assert_eq!(get_finding_ids(&format_header("4G")), NO_FINDINGS);
}

#[test]
fn zgc_log_without_pauses_is_not_reported_as_healthy() {
    let log = write_temporary_log(
        "[0.010s][info][gc] Using The Z Garbage Collector\n\
         [9.000s][info][gc] GC(0) Garbage Collection (Warmup) 90M(10%)->20M(2%)\n",
    );
    for format in ["text", "html"] {
        let output = run_report(&log, &["--format", format]);
        assert_contains_all(&output, &["Time stopped is unknown", "-Xlog:gc*"]);
        assert!(!output.contains("No findings"), "{output}");
    }
}

#[test]
fn long_young_pauses_match_several_of_300_ms_but_not_one() {
    let pause = G1_YOUNG_PAUSE.replace("8.000ms", "300.000ms");
    assert_threshold_between("long_young_pauses", "G1", &[&pause, &pause, &pause], &[&pause]);
}

#[test]
fn long_cycle_pauses_match_remarks_of_300_ms_but_not_100_ms() {
    let long_remark = "Pause Remark 300M->300M(1024M) 300.000ms";
    let short_remark = "Pause Remark 300M->300M(1024M) 100.000ms";
    assert_threshold_between("long_cycle_pauses", "G1", &[long_remark; 2], &[short_remark; 2]);
}

#[test]
fn swapping_needs_more_system_time_than_user_time() {
    let get_first_finding = |cpu_times: &str| {
        let pause = format!("{}\n{cpu_times} Real=4.00s", G1_YOUNG_PAUSE.replace("8.000ms", "4000.000ms"));
        get_findings(write_temporary_log(&generate_log_with_normal_pauses("G1", &[&pause]))).remove(0)
    };
    assert_eq!(get_first_finding("User=0.02s Sys=0.40s")["id"], "swapping");
    let starvation = get_first_finding("User=0.10s Sys=0.02s");
    assert_eq!(starvation["id"], "cpu_starvation");
    assert_contains_all(starvation["evidence"].as_str().unwrap(), &["cannot distinguish this from swapping"]);
}

#[test]
fn full_gc_ignores_checkpoint_compaction() {
    let compaction = "Pause Full (FullGCAlot) 300M->90M(1024M) 200.000ms";
    assert_threshold_between("full_gc", "G1", &[&format_full_gc(200)], &[compaction]);
}

#[test]
fn jdk_7_full_gc_with_full_permanent_generation_is_metaspace_gc() {
    let get_report = |heap_before_kibibytes: u32| {
        let record = format!(
            "5.000: [Full GC 5.000: [CMS: 9000K->8000K(800000K), 1.5000000 secs] {heap_before_kibibytes}K->8000K(900000K), \
             [CMS Perm : 21247K->21210K(21248K)], 1.5000000 secs] [Times: user=1.50 sys=0.00, real=1.50 secs]\n"
        );
        get_json_jvm(write_temporary_log(&record), &[])
    };
    let report = get_report(50_000);
    assert_eq!(extract_ids(report["findings"].as_array().unwrap()), ["metaspace_gc"]);
    assert_eq!(report["options"]["add"][0], "-XX:PermSize=256m");
    assert_eq!(get_report(890_000)["findings"][0]["id"], "full_gc");
}

#[test]
fn long_safepoints_needs_pauses_to_classify_unnamed_safepoints() {
    let line = "9.000: Total time for which application threads were stopped: 0.9000000 seconds\n";
    assert_eq!(get_finding_ids(line), ["pauses_not_logged"]);
    let pause = "1.000: [GC (Allocation Failure)  900K->100K(9000K), 0.0010000 secs]\n\
                 1.001: Total time for which application threads were stopped: 0.0011000 seconds\n";
    assert_eq!(get_finding_ids(&format!("{pause}{line}")), ["long_safepoints"]);
}
