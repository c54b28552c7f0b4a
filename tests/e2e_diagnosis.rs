//! The closed loop: each recommendation must fix the problem of a real JVM.
//!
//! A test runs `tests/java/GcScenario.java` with bad options, applies the `options` of that log's report, and runs the
//! same work again. With `--nocapture`, it prints each scenario's values before and after the change.

#![cfg(feature = "e2e")]
#![allow(clippy::unwrap_used, clippy::panic)]

mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use support::{create_exporter_command, create_jdk_command, get_data_path, read_stdout};
use tempfile::{TempDir, tempdir};

const JDK_VERSIONS: [u32; 5] = [8, 11, 17, 21, 25];
/// The most by which the heap may grow if it was the problem, and if it was not.
const LARGER_HEAP: f64 = 4.0;
const SAME_HEAP: f64 = 1.25;

/// Keeps the scenarios from competing for CPUs, whatever the number of test threads.
static JVM_LOCK: Mutex<()> = Mutex::new(());

/// A JVM with a known problem.
struct Scenario {
    jdk: u32,
    options: &'static str,
    arguments: &'static str,
    /// The finding that must name the problem.
    expected_finding: &'static str,
    /// Extracts the value that must fall by half from a report.
    get_measure: fn(&Value) -> f64,
    max_heap_factor: f64,
}

/// A directory with the compiled program and the log of its latest run.
struct ScenarioRunner {
    directory: TempDir,
    /// The factor by which the log's uptimes are multiplied before it is analysed.
    uptime_factor: f64,
}

impl ScenarioRunner {
    fn new(uptime_factor: f64) -> ScenarioRunner {
        let directory = tempdir().unwrap();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/java/GcScenario.java");
        let mut javac = create_jdk_command(8, "javac");
        read_stdout(javac.arg("-J-XX:TieredStopAtLevel=1").arg("-d").arg(directory.path()).arg(source));
        ScenarioRunner { directory, uptime_factor }
    }

    /// Runs `scenario` with `options`. Returns the report of its log, and whether it finished its work.
    fn run_jvm(&self, scenario: &Scenario, options: &[String]) -> (Value, bool) {
        let logging_options: &[&str] = match scenario.jdk {
            8 => &["-Xloggc:gc.log", "-XX:+PrintGCDetails"],
            _ => &["-Xlog:gc*:file=gc.log:uptime,level,tags:filecount=0"],
        };
        let mut java = create_jdk_command(scenario.jdk, "java");
        java.current_dir(self.directory.path()).args(options).args(logging_options);
        let output =
            java.args(["-cp", ".", "GcScenario"]).args(scenario.arguments.split(' ')).output().unwrap();
        let log = self.directory.path().join("gc.log");
        if self.uptime_factor > 1.0 {
            fs::write(&log, scale_uptimes(&fs::read_to_string(&log).unwrap(), self.uptime_factor)).unwrap();
        }
        let report = get_report(&log);
        fs::remove_file(log).unwrap();
        (report, output.status.success())
    }

    /// Runs `scenario` before and after the recommended changes, and asserts that they fix its problem.
    fn assert_fixed(&self, scenario: &Scenario) {
        let _guard = JVM_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let old_options: Vec<String> = scenario.options.split(' ').map(str::to_owned).collect();
        let (before, _) = self.run_jvm(scenario, &old_options);
        let findings = before["findings"].as_array().unwrap();
        assert!(
            findings.iter().any(|finding| finding["id"] == scenario.expected_finding),
            "{}",
            before["findings"]
        );

        let new_options = apply_changes(&old_options, &before["options"]);
        for version in JDK_VERSIONS {
            if find_collector_option(&before, version).is_some() {
                assert_jvm_starts(version, &new_options);
            }
        }
        let (after, has_finished) = self.run_jvm(scenario, &new_options);
        let compare = |get_value: fn(&Value) -> f64| (get_value(&before), get_value(&after));
        let measure = compare(scenario.get_measure);
        let full_gcs = compare(count_full_gcs);
        let stalls = compare(count_stalls);
        let heap = compare(get_heap_mebibytes);
        let context = format!(
            "{}: measure {measure:?}, Full GCs {full_gcs:?}, stalls {stalls:?}, heap {heap:?} MiB, pause seconds {:?}, \
             options {}",
            scenario.expected_finding,
            compare(get_pause_seconds),
            new_options.join(" ")
        );
        println!("{context}");
        assert!(has_finished, "the JVM failed with the new options. {context}");
        assert!(
            measure.0 > 0.0 && measure.1 <= measure.0 / 2.0,
            "the measure did not fall by half. {context}"
        );
        assert!(full_gcs.1 <= full_gcs.0 && stalls.1 <= stalls.0, "Full GCs or stalls rose. {context}");
        assert!(heap.1 <= heap.0 * scenario.max_heap_factor, "the heap grew too much. {context}");
    }
}

fn assert_fixed(scenario: &Scenario) {
    ScenarioRunner::new(1.0).assert_fixed(scenario);
}

fn assert_jvm_starts(version: u32, options: &[String]) {
    read_stdout(create_jdk_command(version, "java").args(options).arg("-version"));
}

/// Multiplies the uptime at the start of each line, such as `[1.017s]`, by `factor`.
fn scale_uptimes(log_text: &str, factor: f64) -> String {
    let scale_line = |line: &str| {
        let (uptime, rest) = line.trim_prefix('[').split_once('s').unwrap();
        format!("[{:.3}s{rest}\n", uptime.parse::<f64>().unwrap() * factor)
    };
    log_text.lines().map(scale_line).collect()
}

fn get_report(log: &Path) -> Value {
    let text = read_stdout(create_exporter_command().args(["report", "--format", "json"]).arg(log));
    serde_json::from_str::<Value>(&text).unwrap()["jvms"][0].take()
}

/// Returns `options` less those that `changes` removes, followed by those that it adds.
fn apply_changes(options: &[String], changes: &Value) -> Vec<String> {
    let get_list = |key: &str| serde_json::from_value::<Vec<String>>(changes[key].clone()).unwrap();
    let prefixes = get_list("remove");
    let kept_options =
        options.iter().filter(|option| !prefixes.iter().any(|prefix| option.starts_with(prefix)));
    kept_options.cloned().chain(get_list("add")).collect()
}

/// Returns the statistic `key` of the pauses of `kind`, or zero if there are none.
fn get_pause_statistic(report: &Value, kind: &str, key: &str) -> f64 {
    let mut rows = report["pauses_by_kind"].as_array().unwrap().iter();
    rows.find(|row| row["kind"] == kind).map_or(0.0, |row| row[key].as_f64().unwrap())
}

fn count_collections(report: &Value, cause: &str) -> f64 {
    let rows = report["collections"].as_array().unwrap().iter();
    rows.filter(|row| row["cause"] == cause).fold(0.0, |total, row| total + row["count"].as_f64().unwrap())
}

fn count_failures(report: &Value, reason: &str) -> f64 {
    report["failures"][reason].as_f64().unwrap()
}

fn count_full_gcs(report: &Value) -> f64 {
    get_pause_statistic(report, "full", "count")
}

fn count_stalls(report: &Value) -> f64 {
    report["allocation_stalls"]["count"].as_f64().unwrap()
}

fn get_pause_seconds(report: &Value) -> f64 {
    report["pauses"]["total_seconds"].as_f64().unwrap()
}

fn get_promoted_mebibytes(report: &Value) -> f64 {
    (report["heap"]["promoted_bytes"].as_u64().unwrap() >> 20) as f64
}

fn get_heap_mebibytes(report: &Value) -> f64 {
    (report["heap"]["max_bytes"].as_u64().unwrap() >> 20) as f64
}

#[test]
fn tight_g1_heap_has_half_as_many_full_gcs() {
    assert_fixed(&Scenario {
        jdk: 17,
        options: "-XX:+UseG1GC -Xms128m -Xmx128m",
        arguments: "steady live=114 turnover=220 work=300",
        expected_finding: "full_gc",
        get_measure: count_full_gcs,
        max_heap_factor: LARGER_HEAP,
    });
}

#[test]
fn tight_parallel_heap_has_half_as_many_full_gcs() {
    assert_fixed(&Scenario {
        jdk: 8,
        options: "-XX:+UseParallelGC -Xms150m -Xmx150m",
        arguments: "steady live=98 turnover=100 work=600",
        expected_finding: "full_gc",
        get_measure: count_full_gcs,
        max_heap_factor: LARGER_HEAP,
    });
}

#[test]
fn exhausted_heap_is_sufficient() {
    assert_fixed(&Scenario {
        jdk: 25,
        options: "-XX:+UseG1GC -Xmx64m",
        arguments: "steady live=100 work=300",
        expected_finding: "heap_exhausted",
        get_measure: |report| count_failures(report, "heap_exhausted"),
        max_heap_factor: LARGER_HEAP,
    });
}

#[test]
fn small_heap_with_high_overhead_has_half_as_many_pauses() {
    assert_fixed(&Scenario {
        jdk: 21,
        options: "-XX:+UseSerialGC -Xms48m -Xmx48m",
        arguments: "survivors window=1 add=64 work=4500",
        expected_finding: "high_overhead",
        get_measure: |report| report["pauses"]["count"].as_f64().unwrap(),
        max_heap_factor: LARGER_HEAP,
    });
}

#[test]
fn humongous_allocations_start_half_as_many_collections() {
    // The first heap is so full that it also grows by a fifth.
    for arguments in [
        "humongous live=185 size=2500 hold=8 work=500 sleep=4000",
        "humongous live=50 size=2500 hold=8 work=1500",
    ] {
        assert_fixed(&Scenario {
            jdk: 17,
            options: "-XX:+UseG1GC -Xms512m -Xmx512m -XX:+AlwaysPreTouch",
            arguments,
            expected_finding: "humongous_allocation",
            get_measure: |report| count_collections(report, "g1_humongous_allocation"),
            max_heap_factor: SAME_HEAP,
        });
    }
}

#[test]
fn explicit_gc_causes_half_as_many_full_gcs() {
    for (jdk, options) in
        [(21, "-XX:+UseG1GC -Xms256m -Xmx256m"), (17, "-XX:+UseParallelGC -Xms256m -Xmx256m")]
    {
        assert_fixed(&Scenario {
            jdk,
            options,
            arguments: "explicit live=50 every=25 work=600",
            expected_finding: "explicit_gc",
            get_measure: count_full_gcs,
            max_heap_factor: SAME_HEAP,
        });
    }
}

#[test]
fn metaspace_starts_half_as_many_collections() {
    assert_fixed(&Scenario {
        jdk: 8,
        options: "-XX:+UseParallelGC -Xms300m -Xmx300m -XX:MetaspaceSize=8m",
        arguments: "metaspace live=50 classes=12 keep=20 work=600",
        expected_finding: "metaspace_gc",
        get_measure: count_full_gcs,
        max_heap_factor: SAME_HEAP,
    });
}

#[test]
fn premature_promotion_promotes_half_as_much() {
    for (jdk, options) in [
        (17, "-XX:+UseParallelGC -Xms160m -Xmx160m -Xmn12m"),
        (21, "-XX:+UseSerialGC -Xms160m -Xmx160m -Xmn12m"),
        (25, "-XX:+UseG1GC -Xms160m -Xmx160m -Xmn12m"),
    ] {
        assert_fixed(&Scenario {
            jdk,
            options,
            arguments: "medium live=20 window=10 add=600 work=1200",
            expected_finding: "premature_promotion",
            get_measure: get_promoted_mebibytes,
            max_heap_factor: SAME_HEAP,
        });
    }
}

#[test]
fn long_young_pauses_are_half_as_long() {
    for (jdk, options) in [
        (17, "-XX:+UseG1GC -Xms1536m -Xmx1536m -Xmn840m -XX:SurvivorRatio=1"),
        (
            8,
            "-XX:+UseParallelGC -Xms1536m -Xmx1536m -Xmn1200m -XX:SurvivorRatio=1 -XX:-UseAdaptiveSizePolicy",
        ),
    ] {
        assert_fixed(&Scenario {
            jdk,
            options,
            arguments: "survivors window=220 add=1024 work=1200",
            expected_finding: "long_young_pauses",
            get_measure: |report| get_pause_statistic(report, "young", "p50_seconds"),
            max_heap_factor: SAME_HEAP,
        });
    }
}

#[test]
fn long_cms_cycle_pauses_are_half_as_long() {
    assert_fixed(&Scenario {
        jdk: 11,
        options: "-XX:+UseConcMarkSweepGC -Xms1g -Xmx1g -Xmn850m -XX:CMSInitiatingOccupancyFraction=10 \
                  -XX:+UseCMSInitiatingOccupancyOnly -XX:-CMSParallelRemarkEnabled -XX:CMSMaxAbortablePrecleanTime=500 \
                  -XX:CMSWaitDuration=500 -XX:MaxTenuringThreshold=0",
        arguments: "references live=40 window=1 add=2048 work=1100 sleep=2000 object=1024",
        expected_finding: "long_cycle_pauses",
        get_measure: |report| get_pause_statistic(report, "cycle", "max_seconds"),
        max_heap_factor: SAME_HEAP,
    });
}

#[test]
fn tight_cms_heap_has_half_as_many_full_gcs() {
    assert_fixed(&Scenario {
        jdk: 11,
        options: "-XX:+UseConcMarkSweepGC -Xms128m -Xmx128m",
        arguments: "steady live=86 turnover=200 work=500",
        expected_finding: "full_gc",
        get_measure: count_full_gcs,
        max_heap_factor: LARGER_HEAP,
    });
}

#[test]
fn zgc_stalls_for_half_as_long() {
    assert_fixed(&Scenario {
        jdk: 17,
        options: "-XX:+UseZGC -Xmx120m",
        arguments: "steady live=80 turnover=20 work=500 sleep=2000 object=64",
        expected_finding: "allocation_stall",
        get_measure: |report| report["allocation_stalls"]["total_seconds"].as_f64().unwrap(),
        max_heap_factor: LARGER_HEAP,
    });
}

#[test]
fn shenandoah_degenerates_half_as_often() {
    assert_fixed(&Scenario {
        jdk: 21,
        options: "-XX:+UseShenandoahGC -Xmx120m -XX:+UnlockExperimentalVMOptions -XX:-ShenandoahPacing",
        arguments: "steady live=85 turnover=20 work=600 sleep=1000 object=64",
        expected_finding: "degenerated_gc",
        get_measure: |report| count_failures(report, "degenerated"),
        max_heap_factor: LARGER_HEAP,
    });
}

/// The finding needs an hour of log, so the time between collections is stretched.
#[test]
fn oversized_heap_is_half_as_large() {
    ScenarioRunner::new(10_000.0).assert_fixed(&Scenario {
        jdk: 21,
        options: "-XX:+UseG1GC -Xms1g -Xmx1g",
        arguments: "steady live=14 turnover=2 work=3000 sleep=200",
        expected_finding: "oversized_heap",
        get_measure: get_heap_mebibytes,
        max_heap_factor: SAME_HEAP,
    });
}

/// Returns the option that selects the collector of `report`, if JDK `version` has that collector.
fn find_collector_option(report: &Value, version: u32) -> Option<&'static str> {
    match (report["collector"].as_str()?, version) {
        ("serial", _) => Some("-XX:+UseSerialGC"),
        ("parallel", _) => Some("-XX:+UseParallelGC"),
        ("g1", _) => Some("-XX:+UseG1GC"),
        ("cms", ..14) => Some("-XX:+UseConcMarkSweepGC"),
        ("shenandoah", 15..) => Some("-XX:+UseShenandoahGC"),
        ("zgc", 15..) => Some("-XX:+UseZGC"),
        _ => None,
    }
}

/// Takes the option set of every recorded log, and starts each JDK that has the log's collector with it.
#[test]
fn every_option_set_starts_every_jdk() {
    let mut command_lines = BTreeSet::new();
    for directory in
        ["logs", "diagnosis"].into_iter().flat_map(|name| fs::read_dir(get_data_path(name)).unwrap())
    {
        let directory = directory.unwrap().path();
        // JDK 7's options for the permanent generation are not valid on any later JDK.
        if !directory.is_dir() || directory.file_name().unwrap().to_string_lossy().starts_with("jdk7") {
            continue;
        }
        let report = get_report(&directory.join("gc.log"));
        for version in JDK_VERSIONS {
            let Some(collector_option) = find_collector_option(&report, version) else { continue };
            let heap_bytes = report["heap"]["max_bytes"].as_u64().unwrap_or(1 << 30);
            let old_options =
                [collector_option.to_owned(), format!("-Xms{heap_bytes}"), format!("-Xmx{heap_bytes}")];
            let new_options = apply_changes(&old_options, &report["options"]);
            if new_options != old_options {
                command_lines.insert((version, new_options));
            }
        }
    }
    assert!(command_lines.len() >= 50, "only {} command lines", command_lines.len());

    let _guard = JVM_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    for (version, options) in command_lines {
        assert_jvm_starts(version, &options);
    }
}
