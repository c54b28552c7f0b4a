//! Tests the attribution of `System.gc()` calls with live JVMs.

#![cfg(test)]
#![cfg(feature = "e2e")]

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Stdio};
use std::time::{Duration, Instant};

use gc_exporter::callers::jfr::parse_recording;
use serde_json::Value;
use support::{
    Daemon, Metrics, Process, create_exporter_command, create_jdk_command, read_stdout, wait_until,
};

const CALLS: &str = "gclog_explicit_gc_calls_total";
const CALLER_PAUSE_TIME: &str = "gclog_explicit_gc_caller_pause_seconds_total";
const REQUESTS: &str = r#"gclog_explicit_gc_total{cause="system_gc"}"#;
const REQUESTS_WITHOUT_CALLER: &str = "gclog_explicit_gc_requests_without_caller";
const REQUEST_PAUSE_TIME: &str = r#"gclog_explicit_gc_pause_seconds_total{cause="system_gc"}"#;

fn get_project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A running `CallersApp`, which writes the repository `jfr`.
struct CallersApp {
    process: Process,
    stdout_lines: Lines<BufReader<ChildStdout>>,
}

impl CallersApp {
    /// Starts a JVM that also writes `dump.jfr` at exit.
    fn start_jvm(jdk: u32, directory: &Path, settings: &Path, flags: &str) -> CallersApp {
        let recording_options = format!("settings={},filename=dump.jfr", settings.display());
        CallersApp::start_with_recording(jdk, directory, &recording_options, flags)
    }

    fn start_with_recording(jdk: u32, directory: &Path, recording_options: &str, flags: &str) -> CallersApp {
        read_stdout(
            create_jdk_command(jdk, "javac")
                .arg("-d")
                .arg(directory)
                .arg(get_project_path("tests/java/CallersApp.java")),
        );
        let mut java = create_jdk_command(jdk, "java");
        java.args(["-Xmx128m", "-XX:MaxDirectMemorySize=8m", "-Xlog:disable"])
            .args(["-Dsun.rmi.dgc.server.gcInterval=300", "-Djava.rmi.server.hostname=127.0.0.1"])
            .arg("-XX:FlightRecorderOptions=repository=jfr")
            .arg(format!("-XX:StartFlightRecording={recording_options}"))
            .args(flags.split(' '))
            .args(["-cp", ".", "CallersApp"]);
        let mut process =
            Process::spawn(java.current_dir(directory).stdin(Stdio::piped()).stdout(Stdio::piped()));
        let stdout_lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        CallersApp { process, stdout_lines }
    }

    /// Sends each of the space-separated `commands`, and waits until the JVM has completed it.
    fn run_commands(&mut self, commands: &str) {
        for command in commands.split(' ') {
            writeln!(self.process.0.stdin.as_ref().unwrap(), "{command}").unwrap();
            assert!(
                self.stdout_lines.any(|line| line.unwrap() == command),
                "the JVM ended during `{command}`"
            );
        }
    }

    fn stop_jvm(mut self) {
        drop(self.process.0.stdin.take());
        assert!(self.process.0.wait().unwrap().success());
    }
}

/// Returns the duration in nanoseconds and the frames of each call in `recording`, as `jfr print` shows them.
fn read_calls_with_jfr_tool(jdk: u32, recording: &Path) -> Vec<(u64, Vec<String>)> {
    let arguments = ["print", "--json", "--stack-depth", "64", "--events", "jdk.SystemGC"];
    let printed = read_stdout(create_jdk_command(jdk, "jfr").args(arguments).arg(recording));
    let printed: Value = serde_json::from_str(&printed).unwrap();
    let parse_call = |event: &Value| {
        let duration: jiff::SignedDuration = event["values"]["duration"].as_str().unwrap().parse().unwrap();
        let methods =
            event["values"]["stackTrace"]["frames"].as_array().unwrap().iter().map(|frame| &frame["method"]);
        let frames = methods
            .map(|method| {
                [&method["type"]["name"], &method["name"]].map(|name| name.as_str().unwrap()).join(".")
            })
            .map(|frame| frame.replace('/', "."))
            .skip_while(|frame| ["java.lang.Runtime.gc", "java.lang.System.gc"].contains(&frame.as_str()));
        (duration.as_nanos() as u64, remove_lambda_frames(frames))
    };
    printed["recording"]["events"].as_array().unwrap().iter().map(parse_call).collect()
}

/// Removes the frames of lambda classes, whose names the exporter normalizes.
fn remove_lambda_frames(frames: impl Iterator<Item = String>) -> Vec<String> {
    frames.filter(|frame| !frame.contains("$$Lambda")).collect()
}

#[test]
fn recording_with_profile_settings_gives_same_calls_as_jfr_print() {
    for jdk in [17, 21, 25] {
        let directory = tempfile::tempdir().unwrap();
        let mut app = CallersApp::start_jvm(jdk, directory.path(), Path::new("profile"), "-XX:+UseG1GC");
        app.run_commands("system-gc direct rotate-chunk runtime-gc jmx concurrent rotate-chunk system-gc");
        app.stop_jvm();
        let recording = directory.path().join("dump.jfr");
        let mut actual = Vec::new();
        parse_recording(&fs::read(&recording).unwrap(), &mut |span, stack| {
            actual.push((
                span.end - span.start,
                remove_lambda_frames(stack.get_caller().stack.iter().cloned()),
            ));
        })
        .unwrap();
        let mut expected = read_calls_with_jfr_tool(jdk, &recording);
        actual.sort();
        expected.sort();
        assert_eq!((actual.len(), expected.len()), (45, 45), "JDK {jdk}");
        for ((actual_duration, actual_frames), (expected_duration, expected_frames)) in
            actual.iter().zip(&expected)
        {
            // Ticks are rounded to nanoseconds.
            assert!(
                actual_duration.abs_diff(*expected_duration) <= 2,
                "JDK {jdk}: {actual_duration} ns, expected {expected_duration} ns"
            );
            assert_eq!(actual_frames, expected_frames, "JDK {jdk}");
        }
    }
}

/// Waits until the scrape has `count` calls, and their pause time equals that of the log's requests.
fn wait_for_calls(daemon: &Daemon, count: f64) -> Metrics {
    daemon.wait_until(CALLS, count);
    wait_until("all pause time to be attributed", || Some(daemon.scrape()).filter(is_fully_attributed))
}

fn is_fully_attributed(metrics: &Metrics) -> bool {
    (metrics.sum(CALLER_PAUSE_TIME) - metrics.sum(REQUEST_PAUSE_TIME)).abs() < 1e-9
}

/// Tails a JVM and then its successor, and kills and restarts the exporter while the first JVM runs.
fn assert_live_attribution(jdk: u32, flags: &str) {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let settings = get_project_path("config/gc-exporter.jfc");
    let start_daemon = || Daemon::start(directory, &["gc.log", "--jfr", "jfr"]);
    let daemon = start_daemon();
    let mut app = CallersApp::start_jvm(jdk, directory, &settings, flags);

    app.run_commands("system-gc");
    let call_time = Instant::now();
    daemon.wait_until(CALLS, 1.0);
    assert!(call_time.elapsed() < Duration::from_secs(3), "visible after {:?}", call_time.elapsed());
    app.run_commands("direct system-gc rotate-chunk runtime-gc");
    wait_for_calls(&daemon, 4.0);

    // Dropping the daemon sends it SIGKILL.
    drop(daemon);
    app.run_commands("direct jmx rotate-chunk system-gc rmi");
    let daemon = start_daemon();
    // The number of RMI's calls depends on timing. No calls have shared a collection yet, so the log shows that number.
    let rmi_count = daemon.scrape().sum(REQUESTS) - 7.0;
    assert!(rmi_count >= 1.0, "{rmi_count}");
    app.run_commands("concurrent");
    let metrics = wait_for_calls(&daemon, 47.0 + rmi_count);
    for (caller, origin, count) in [
        ("CallersApp.callSystemGc", "application", 3.0),
        ("CallersApp.callRuntimeGc", "application", 1.0),
        ("CallersApp.callSystemGcRepeatedly", "application", 40.0),
        ("java.nio.Bits.reserveMemory", "direct_memory", 2.0),
        ("sun.management.MemoryImpl.gc", "jmx", 1.0),
        ("sun.rmi.transport.GC$Daemon.run", "rmi", rmi_count),
    ] {
        let labels = format!(r#"{{caller="{caller}",origin="{origin}"}}"#);
        assert_eq!(metrics.sum(&format!("{CALLS}{labels}")), count, "{caller}");
        assert!(metrics.sum(&format!("{CALLER_PAUSE_TIME}{labels}")) > 0.0, "{caller}");
    }
    assert!(metrics.sum("gclog_jfr_clock_offset_seconds").abs() < 1.0);

    // The last call is flushed only as the JVM exits and deletes its repository.
    app.run_commands("system-gc");
    app.stop_jvm();
    let live = wait_for_calls(&daemon, 48.0 + rmi_count);
    let report = ["report", "--format", "prometheus", "gc.log", "--jfr", "dump.jfr"];
    let offline = Metrics::parse(&read_stdout(create_exporter_command().current_dir(directory).args(report)));
    let get_caller_series = |metrics: &Metrics| {
        metrics
            .read_counters()
            .into_iter()
            .filter(|(series, _)| series.contains("caller="))
            .collect::<Vec<_>>()
    };
    assert_eq!(get_caller_series(&live), get_caller_series(&offline));

    let mut successor = CallersApp::start_jvm(jdk, directory, &settings, flags);
    successor.run_commands("system-gc direct");
    wait_for_calls(&daemon, 50.0 + rmi_count);
    assert!(!daemon.read_stderr().contains("WARN"), "{}", daemon.read_stderr());
}

#[test]
fn live_calls_are_attributed_under_g1_on_jdk_17() {
    assert_live_attribution(17, "-XX:+UseG1GC -Xlog:gc*:file=gc.log");
}

#[test]
fn live_calls_are_attributed_under_g1_on_jdk_25() {
    assert_live_attribution(25, "-XX:+UseG1GC -Xlog:gc*:file=gc.log:time,uptime,level,tags");
}

#[test]
fn live_calls_are_attributed_under_shenandoah_on_jdk_17() {
    assert_live_attribution(17, "-XX:+UseShenandoahGC -Xlog:gc*:file=gc.log:time,uptime,level,tags");
}

#[test]
fn live_calls_are_attributed_under_zgc_on_jdk_25() {
    assert_live_attribution(25, "-XX:+UseZGC -Xlog:gc*:file=gc.log");
}

#[test]
fn live_calls_are_attributed_under_g1_with_concurrent_explicit_gc() {
    assert_live_attribution(21, "-XX:+UseG1GC -XX:+ExplicitGCInvokesConcurrent -Xlog:gc*:file=gc.log");
}

/// Stops the exporter after a JVM's first call. That JVM makes three more calls and exits, and its successor makes one.
/// Then restarts the exporter, and returns it with the successor and the directory of the logs.
fn exit_jvm_while_exporter_is_down(
    jdk: u32,
    extra_recording_options: &str,
) -> (Daemon, CallersApp, tempfile::TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let settings = get_project_path("config/gc-exporter.jfc");
    let recording_options = format!("settings={},maxsize=32m{extra_recording_options}", settings.display());
    let flags = "-XX:+UseG1GC -Xlog:gc*:file=gc.log:time,uptime,level,tags";
    let start_jvm = || CallersApp::start_with_recording(jdk, directory.path(), &recording_options, flags);
    let start_daemon = || Daemon::start(directory.path(), &["gc.log", "--jfr", "jfr"]);

    let mut daemon = start_daemon();
    let mut app = start_jvm();
    app.run_commands("direct");
    wait_for_calls(&daemon, 1.0);
    assert!(daemon.terminate().success());
    app.run_commands("other-direct direct direct");
    app.stop_jvm();
    let mut successor = start_jvm();
    successor.run_commands("other-direct");
    (start_daemon(), successor, directory)
}

#[test]
fn calls_in_repository_deleted_while_exporter_is_down_are_requests_without_caller() {
    let (daemon, _successor, _directory) = exit_jvm_while_exporter_is_down(17, "");
    daemon.wait_until(CALLS, 2.0);
    assert_eq!(daemon.wait_until(REQUESTS_WITHOUT_CALLER, 3.0).sum(REQUESTS), 5.0);
}

#[test]
fn dump_into_repository_keeps_calls_of_jvm_that_exits_while_exporter_is_down() {
    for jdk in [17, 21, 25] {
        let (mut daemon, _successor, _directory) = exit_jvm_while_exporter_is_down(jdk, ",filename=jfr");
        let metrics = wait_for_calls(&daemon, 5.0);
        assert_eq!(metrics.sum(REQUESTS_WITHOUT_CALLER), 0.0, "JDK {jdk}");
        for (method, expected_count) in [("allocateDirectBuffer", 3.0), ("replaceDirectBuffer", 2.0)] {
            let labels =
                format!(r#"{{caller="java.nio.Bits.reserveMemory",call_site="CallersApp.{method}"}}"#);
            assert_eq!(metrics.sum(&format!("{CALLS}{labels}")), expected_count, "JDK {jdk}: {method}");
            assert!(metrics.sum(&format!("{CALLER_PAUSE_TIME}{labels}")) > 0.0, "JDK {jdk}: {method}");
        }
        assert!(daemon.terminate().success());
        let stderr = daemon.read_stderr();
        assert!(stderr.contains(r#"call_site="CallersApp.allocateDirectBuffer" calls=3"#), "{stderr}");
    }
}
