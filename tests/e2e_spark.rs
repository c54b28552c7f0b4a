//! Runs a GC-bound job on a real Spark cluster, and again with the settings that `report` recommends.
//!
//! `SPARK_HOME` must be a Spark 4 installation, such as the `pyspark` package's directory.

#![cfg(all(test, feature = "e2e"))]

mod support;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use support::{create_exporter_command, create_jdk_command, read_stdout};

const JDK_VERSION: u32 = 17;
/// A standalone master and one worker with two cores and 4 GiB. They run in the driver, and the executor is a process.
const MASTER: &str = "local-cluster[1,2,4096]";
const GC_BOUND_STAGE_ID: u64 = 2;
const INITIAL_SETTINGS: [&str; 2] = [
    "spark.executor.memory=512m",
    "spark.executor.extraJavaOptions=-XX:+UseParallelGC -Xlog:gc*:file=gc.log:time,uptime,level,tags",
];
/// Spark does not redact this property.
const SECRET_SETTING: &str = "spark.job.url=jdbc:postgresql://localhost/orders?pwd=hunter2";

fn get_spark_home() -> PathBuf {
    std::env::var_os("SPARK_HOME").expect("set SPARK_HOME to a Spark installation").into()
}

/// Compiles the job into `directory`, and returns the path of its jar.
fn build_job_jar(directory: &Path) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/java/SparkJob.java");
    let mut javac = create_jdk_command(JDK_VERSION, "javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp"]).arg(get_spark_home().join("jars/*"));
    read_stdout(javac.arg("-d").arg(directory).arg(source));
    read_stdout(create_jdk_command(JDK_VERSION, "jar").current_dir(directory).args([
        "cf",
        "job.jar",
        "SparkJob.class",
    ]));
    directory.join("job.jar")
}

/// Runs the job with `settings`, of which a later one overrides an earlier one. Returns the `spark` key of its report.
fn run_and_report(jar: &Path, settings: &[&str]) -> Value {
    // The worker writes to `SPARK_HOME/work`, so each run has its own home.
    let home = tempfile::tempdir().unwrap();
    for name in ["bin", "jars"] {
        symlink(get_spark_home().join(name), home.path().join(name)).unwrap();
    }
    let events = home.path().join("events");
    fs::create_dir(&events).unwrap();
    let java = PathBuf::from(create_jdk_command(JDK_VERSION, "java").get_program());

    let mut submit = Command::new(home.path().join("bin/spark-submit"));
    submit
        .current_dir(home.path())
        .env("SPARK_HOME", home.path())
        .env("JAVA_HOME", java.ancestors().nth(2).unwrap());
    submit.env("SPARK_LOCAL_IP", "127.0.0.1").env("SPARK_SCALA_VERSION", "2.13");
    submit.args([
        "--master",
        MASTER,
        "--class",
        "SparkJob",
        "--driver-java-options",
        "-XX:TieredStopAtLevel=1",
    ]);
    let event_directory_setting = format!("spark.eventLog.dir={}", events.display());
    let common_settings =
        ["spark.ui.enabled=false", "spark.eventLog.enabled=true", &event_directory_setting, SECRET_SETTING];
    for setting in common_settings.iter().chain(settings) {
        submit.args(["--conf", setting]);
    }
    read_stdout(submit.arg(jar));

    let mut report = create_exporter_command();
    report.current_dir(home.path()).args([
        "report",
        "work/*/*/gc.log",
        "--spark-events",
        "events",
        "--format",
        "json",
    ]);
    let text = read_stdout(&mut report);
    assert!(!text.contains("hunter2"), "{text}");
    serde_json::from_str::<Value>(&text).unwrap()["spark"].take()
}

fn find_gc_bound_stage(report: &Value) -> &Value {
    report["stages"].as_array().unwrap().iter().find(|stage| stage["stage_id"] == GC_BOUND_STAGE_ID).unwrap()
}

#[test]
fn recommended_settings_halve_paused_time_of_gc_bound_stage() {
    let directory = tempfile::tempdir().unwrap();
    let jar = build_job_jar(directory.path());

    // The second run has Spark's default event log, a rolling directory with zstd.
    let snappy_file = ["spark.eventLog.rolling.enabled=false", "spark.eventLog.compression.codec=snappy"];
    let before = run_and_report(&jar, &[INITIAL_SETTINGS, snappy_file].concat());
    let findings = before["findings"].as_array().unwrap();
    let is_expected =
        |finding: &Value| finding["id"] == "gc_bound_stage" && finding["stage_id"] == GC_BOUND_STAGE_ID;
    assert!(findings.iter().any(is_expected), "{before:#}");

    let recommended_settings: Vec<String> = (before["settings"].as_object().unwrap().iter())
        .map(|(key, value)| format!("{key}={}", value.as_str().unwrap()))
        .collect();
    let settings: Vec<&str> =
        INITIAL_SETTINGS.into_iter().chain(recommended_settings.iter().map(String::as_str)).collect();
    let after = run_and_report(&jar, &settings);

    let [paused_before, paused_after] = [&before, &after].map(|report| {
        let stage = find_gc_bound_stage(report);
        assert_eq!(stage["measured_tasks"], 4, "{report:#}");
        stage["paused_seconds"].as_f64().unwrap()
    });
    println!("{recommended_settings:?}: paused for {paused_before} s before, and {paused_after} s after");
    assert!(paused_after <= paused_before / 2.0, "before: {before:#}\nafter: {after:#}");
}
