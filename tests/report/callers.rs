//! `--jfr` and `--profile`.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::harness::{
    assert_contains_all, format_path, generate_g1_run, get_json_jvm, run_failing_report, run_report,
    write_temporary_log,
};
use crate::support::{Metrics, get_data_path};

/// Two libraries that run out of direct memory.
const TWO_CALL_SITES_PROFILE: &str = "\
Main.run;lib/a/Pool.grow;java/nio/ByteBuffer.allocateDirect;java/nio/Bits.reserveMemory;java/lang/System.gc 3
Main.run;lib/b/Codec.encode;java/nio/ByteBuffer.allocateDirect;java/nio/Bits.reserveMemory;java/lang/System.gc 28
";

/// Returns the `call_site`, `calls` and `paused_seconds` of each caller of `jvm`.
fn list_callers(jvm: &Value) -> Value {
    let callers = jvm["callers"].as_array().unwrap().iter();
    callers.map(|caller| json!([caller["call_site"], caller["calls"], caller["paused_seconds"]])).collect()
}

#[test]
fn call_sites_of_one_caller_have_separate_totals_in_every_format() {
    let log = write_temporary_log(&generate_g1_run(2, [10; 10]));
    let profile = write_temporary_log(TWO_CALL_SITES_PROFILE);
    let run_format = |format| run_report(&log, &["--profile", format_path(&profile), "--format", format]);

    let jvm = get_json_jvm(&log, &["--profile", format_path(&profile)]);
    assert_eq!(list_callers(&jvm), json!([["lib.b.Codec.encode", 28, 0.0], ["lib.a.Pool.grow", 3, 0.0]]));
    assert_eq!(jvm["callers"][0]["stack"][2], "lib.b.Codec.encode");
    let metrics = Metrics::parse(&run_format("prometheus"));
    let selector =
        r#"gclog_explicit_gc_calls_total{caller="java.nio.Bits.reserveMemory",call_site="lib.a.Pool.grow"}"#;
    assert_eq!(metrics.sum(selector), 3.0);
    for format in ["text", "html"] {
        assert_contains_all(
            &run_format(format),
            &["lib.a.Pool.grow", "lib.b.Codec.encode", "Bits.reserveMemory"],
        );
    }
}

#[test]
fn window_selects_jfr_calls_by_end_of_their_pause() {
    let log = get_data_path("callers/jdk25-g1-start.log");
    let recording = get_data_path("callers/jdk25-g1.jfr");
    // The first pause ends at 53.344, and its call returns at 53.349.
    for (since, until, expected) in [
        ("2027-01-02T17:00Z", "2027-01-02T17:12:53.344Z", json!([["Workload.flushCaches", 1, 0.079448]])),
        (
            "2027-01-02T17:12:53.345Z",
            "2027-01-02T17:12:53.9Z",
            json!([["Workload.flushCaches", 2, 0.111032]]),
        ),
        ("2.588s", "2.588s", json!([["Workload.flushCaches", 1, 0.05065]])),
        ("0s", "2.467s", json!([])),
        // The log ends before this call, so it is selected by JFR's clock.
        ("4s", "1h", json!([["Workload.releaseResources", 1, 0.0]])),
    ] {
        let arguments = ["--jfr", format_path(&recording), "--since", since, "--until", until];
        let jvm = get_json_jvm(&log, &arguments);
        assert_eq!(list_callers(&jvm), expected, "{since} to {until}");
        assert_eq!(jvm["requests_without_caller"], 0);

        let metrics =
            Metrics::parse(&run_report(&log, &[&arguments[..], &["--format", "prometheus"]].concat()));
        assert_eq!(metrics.get("gclog_explicit_gc_calls_total"), expected[0][1].as_f64());
    }
}

#[test]
fn profile_is_left_out_only_if_written_before_since() {
    let log = write_temporary_log(&generate_g1_run(2, [10; 10]));
    let profile = write_temporary_log(TWO_CALL_SITES_PROFILE);
    let written: jiff::Timestamp = "2027-01-04T02:00:05Z".parse().unwrap();
    let modified = UNIX_EPOCH + Duration::from_secs(written.as_second().unsigned_abs());
    File::open(&profile).unwrap().set_modified(modified).unwrap();
    let report_since = |since| get_json_jvm(&log, &["--profile", format_path(&profile), "--since", since]);

    assert_eq!(report_since("2027-01-04T02:00:06Z")["callers"], json!([]));
    let jvm = report_since("2027-01-04T02:00:04Z");
    assert_eq!(jvm["callers"][0]["calls"], 28);
    assert_contains_all(&jvm["notes"].to_string(), &["A profile has no timestamps"]);
}

#[test]
fn requests_that_recording_does_not_cover_are_counted_and_noted() {
    let log = get_data_path("callers/jdk25-g1-start.log");
    assert_eq!(get_json_jvm(&log, &[])["requests_without_caller"], Value::Null);
    let own_recording = get_data_path("callers/jdk25-g1.jfr");
    assert_eq!(get_json_jvm(&log, &["--jfr", format_path(&own_recording)])["requests_without_caller"], 0);

    let other_recording = get_data_path("callers/jdk17-shenandoah.jfr");
    let jvm = get_json_jvm(&log, &["--jfr", format_path(&other_recording)]);
    assert_eq!(jvm["requests_without_caller"], 3);
    assert_contains_all(&jvm["notes"].to_string(), &["No caller is known for 3 requests"]);
}

#[test]
fn jfr_path_without_recording_fails_and_names_jvm_option() {
    let log = get_data_path("callers/jdk25-g1-start.log");
    let repository = tempfile::tempdir().unwrap();
    let assert_failure = || {
        let stderr = run_failing_report(&log, &["--jfr", format_path(&repository)], 1);
        assert_contains_all(&stderr, &["has no JFR recording", "filename="]);
    };
    assert_failure();
    // A JVM creates the file of a dump when it starts, and writes it when it exits.
    fs::write(repository.path().join("dump.jfr"), "").unwrap();
    assert_failure();
}

#[test]
fn missing_recording_or_profile_is_reported_with_its_flag() {
    let log = std::path::Path::new("examples/gc.log");
    for flag in ["--jfr", "--profile"] {
        let stderr = run_failing_report(log, &[flag, "missing-recording"], 1);
        assert_contains_all(&stderr, &["no file matches \"missing-recording\"", flag]);
    }
}
