//! The daemon with real JVMs and a real Prometheus.

#![cfg(feature = "e2e")]
#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use support::{
    Daemon, Metrics, Prometheus, Workload, append_bytes, get_data_path, read_stdout, run_report,
    send_get_request, wait_until,
};
use tempfile::tempdir;

const JDK8_ROTATION: &str =
    "-Xloggc:gc.log -XX:+PrintGCDetails -XX:+UseGCLogFileRotation -XX:GCLogFileSize=8k";

fn count_archives(directory: &Path) -> usize {
    fs::read_dir(directory)
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().starts_with("gc.log."))
        .count()
}

#[test]
fn rotating_log_gives_exact_counts_and_a_p99_in_prometheus() {
    let root = tempdir().unwrap();
    let mut daemon = Daemon::start(root.path(), &["gc.log"]);
    let prometheus = Prometheus::start(&daemon.address, "", &[]);
    prometheus.wait_until("up == 1");
    let flags = "-XX:+UseG1GC -Xmx96m -Xmn4m -Xlog:gc*,safepoint:file=gc.log::filecount=20,filesize=32k";
    let mut workload = Workload::start(17, root.path(), flags, "1 4000 3");
    workload.wait_until_idle();
    workload.run_jcmd("GC.run");
    let expected_count = workload.read_pause_count();
    prometheus.wait_until(&format!("gclog_pause_seconds_count == {expected_count}"));
    assert_eq!(prometheus.query(r#"gclog_explicit_gc_total{cause="diagnostic_command"}"#), Some(1.0));
    assert!(prometheus.wait_until("histogram_quantile(0.99, rate(gclog_pause_seconds_bucket[5m]))") > 0.0);
    assert!(
        daemon.scrape().sum("gclog_read_bytes_total") > 20.0 * 32768.0,
        "the archives' numbers did not wrap"
    );
    assert!(daemon.terminate().success());
}

#[test]
fn counters_stay_exact_across_twenty_sigkills() {
    let unified = "-XX:+UseG1GC -Xlog:gc*:file=gc.log::filecount=200,filesize=32k";
    for (jdk, flags) in [
        (8, format!("-XX:+UseParallelGC {JDK8_ROTATION} -XX:NumberOfGCLogFiles=200")),
        (21, unified.to_owned()),
    ] {
        let root = tempdir().unwrap();
        let mut daemon = Daemon::start(root.path(), &["gc.log"]);
        let mut workload = Workload::start(jdk, root.path(), &format!("-Xmx128m -Xmn4m {flags}"), "2 8000 3");
        let mut previous_counters = Metrics::default().read_counters();
        let mut rng = fastrand::Rng::with_seed(jdk.into());
        for _ in 0..20 {
            let counters = wait_until("series", || {
                Some(daemon.scrape().read_counters()).filter(|counters| !counters.is_empty())
            });
            for (series, previous_value) in &previous_counters {
                assert!(counters[series] >= *previous_value, "{series} decreased");
            }
            previous_counters = counters;
            // The sleep randomizes the time of the kill.
            std::thread::sleep(Duration::from_millis(rng.u64(..300)));
            drop(daemon);
            daemon = Daemon::start(root.path(), &["gc.log"]);
        }
        workload.wait_until_idle();
        let metrics = daemon.wait_until("gclog_pause_seconds_count", workload.read_pause_count());
        assert_eq!(
            metrics.sum("gclog_missed_collections_total") + metrics.sum("gclog_unrecognized_lines_total"),
            0.0
        );
        assert!(count_archives(root.path()) > 20);
    }
}

#[test]
fn circular_log_of_jdk8_is_counted_exactly() {
    let root = tempdir().unwrap();
    let daemon = Daemon::start(root.path(), &["gc.log"]);
    let flags = format!(
        "-XX:+UseParallelGC -Xmx128m -Xmn24m {JDK8_ROTATION} -XX:NumberOfGCLogFiles=1 -XX:+PrintGCDateStamps"
    );
    let mut workload = Workload::start(8, root.path(), &flags, "3 4000 3");
    workload.wait_until_idle();
    assert!(
        daemon
            .wait_until("gclog_pause_seconds_count", workload.read_pause_count())
            .sum("gclog_read_bytes_total")
            > 3.0 * 8192.0
    );
}

#[test]
fn logrotate_copytruncate_loses_no_pause_that_reached_a_file() {
    for (jdk, logging) in
        [(8, "-Xloggc:gc.log -XX:+PrintGCDetails"), (17, "-Xlog:gc*:file=gc.log::filecount=0")]
    {
        let root = tempdir().unwrap();
        let daemon = Daemon::start(root.path(), &["gc.log"]);
        let log = root.path().join("gc.log");
        append_bytes(
            root.path().join("logrotate.conf"),
            format!("{} {{\nrotate 9\ncopytruncate\ncompress\n}}\n", log.display()),
        );
        let mut workload = Workload::start(
            jdk,
            root.path(),
            &format!("-XX:+UseParallelGC -Xmx128m -Xmn24m {logging}"),
            "4 600 3",
        );
        workload.wait_until_idle();
        for _ in 0..4 {
            workload.run_jcmd("GC.run");
            read_stdout(Command::new("logrotate").current_dir(root.path()).args([
                "--force",
                "--state",
                "status",
                "logrotate.conf",
            ]));
        }
        workload.run_jcmd("GC.run");
        let metrics = daemon.wait_until("gclog_pause_seconds_count", workload.read_pause_count());
        assert_eq!(metrics.read_counters(), run_report(&log).read_counters());
    }
}

#[test]
fn heap_metrics_match_the_jvm_counters_and_the_allocated_size() {
    const MEGABYTES: f64 = 1500.0;
    let unified = "-Xlog:gc*,safepoint:file=gc.log";
    let legacy = "-Xloggc:gc.log -XX:+PrintGCDetails -XX:+PrintGCApplicationStoppedTime";
    for (jdk, collector, logging) in [
        (8, "Parallel", legacy),
        (8, "G1", legacy),
        (11, "Serial", unified),
        (17, "Parallel", unified),
        (17, "Shenandoah", unified),
        (21, "Z", unified),
        (25, "G1", unified),
        (25, "Z", unified),
    ] {
        let root = tempdir().unwrap();
        let flags = format!("-XX:+Use{collector}GC -Xms256m -Xmx256m {logging}");
        let mut workload = Workload::start(jdk, root.path(), &flags, &format!("5 {MEGABYTES} 1"));
        workload.wait_until_idle();
        let earlier_counters = workload.read_counters();
        // A collection also makes JDK 8 flush the lines of the earlier safepoints.
        workload.run_jcmd("GC.run");
        let metrics = run_report(root.path().join("gc.log"));
        let counters = workload.read_counters();
        let assert_near = |selector: &str, expected: f64, tolerance: f64| {
            let logged = metrics.sum(selector);
            assert!(
                (logged - expected).abs() <= tolerance,
                "{jdk} {collector} {selector}: {logged}, expected {expected}"
            );
        };
        let sum_counters = |prefix: &str, suffix: &str| -> f64 {
            counters
                .iter()
                .filter(|(name, _)| name.starts_with(prefix) && name.ends_with(suffix))
                .map(|(_, value)| value)
                .sum()
        };
        let megabyte = f64::from(1 << 20);
        // The workload also allocates object headers and a few large arrays, and collectors round up to regions.
        let overhead_ratio = if matches!(collector, "Z" | "Shenandoah") { 0.16 } else { 0.08 };
        assert_near(
            "gclog_allocated_bytes_total",
            (1.0 + overhead_ratio) * MEGABYTES * megabyte,
            overhead_ratio * MEGABYTES * megabyte,
        );
        assert_near("gclog_heap_max_bytes", 256.0 * megabyte, 0.0);
        assert_near("gclog_metaspace_used_bytes", counters["sun.gc.metaspace.used"], megabyte);
        // An idle JVM still has safepoints, such as those of ZGC's cycles, so two readings bound the log's value.
        let assert_between_readings = |selector: &str, counter: &str, scale: f64, tolerance: f64| {
            let logged = metrics.sum(selector);
            let minimum = earlier_counters[counter] * scale - tolerance;
            let maximum = counters[counter] * scale + tolerance;
            assert!(
                (minimum..=maximum).contains(&logged),
                "{jdk} {collector} {selector}: {logged}, expected {minimum} to {maximum}"
            );
        };
        assert_between_readings("gclog_safepoint_seconds_count", "sun.rt.safepoints", 1.0, 0.0);
        assert_between_readings(
            "gclog_time_to_safepoint_seconds_sum",
            "sun.rt.safepointSyncTime",
            1e-9,
            0.02 + metrics.sum("gclog_time_to_safepoint_seconds_sum") / 5.0,
        );
        if !matches!(collector, "Z" | "Shenandoah") {
            assert_near(
                "gclog_heap_live_bytes",
                sum_counters("sun.gc.generation.1.space.", ".used"),
                2.0 * megabyte,
            );
        }
    }
}

#[test]
fn promoted_bytes_match_the_usage_of_the_old_generation() {
    for (jdk, logging) in [(8, "-Xloggc:gc.log -XX:+PrintGCDetails"), (11, "-Xlog:gc*:file=gc.log")] {
        let root = tempdir().unwrap();
        let flags = format!("-XX:+UseSerialGC -Xms1g -Xmx1g -Xmn24m -XX:+DisableExplicitGC {logging}");
        let mut workload = Workload::start(jdk, root.path(), &flags, "6 800 1");
        workload.wait_until_idle();
        let old_bytes = workload.read_counters()["sun.gc.generation.1.space.0.used"];
        let promoted_bytes = run_report(root.path().join("gc.log")).sum("gclog_promoted_bytes_total");
        assert!(
            old_bytes > 1e7 && (promoted_bytes / old_bytes - 1.0).abs() < 0.01,
            "{jdk}: {promoted_bytes}, expected {old_bytes}"
        );
    }
}

#[test]
fn current_pause_increases_during_a_real_pause() {
    use rustix::process::Signal;
    for (jdk, logging) in [(8, "-Xloggc:gc.log"), (17, "-Xlog:gc*:file=gc.log")] {
        let root = tempdir().unwrap();
        let daemon = Daemon::start(root.path(), &["gc.log"]);
        let workload = Workload::start(
            jdk,
            root.path(),
            &format!("-XX:+UseSerialGC -Xmx512m {logging}"),
            "7 100000 2000",
        );
        let get_current_pause = || daemon.scrape().get("gclog_current_pause_seconds").unwrap_or(0.0);
        // SIGSTOP during a pause extends it, as swapping does.
        wait_until("the JVM to be stopped in a pause", || {
            workload.process.send_signal(Signal::STOP);
            let is_paused = get_current_pause() > 0.0 && get_current_pause() > 0.0;
            if !is_paused {
                workload.process.send_signal(Signal::CONT);
            }
            is_paused.then_some(())
        });
        wait_until("the pause to exceed 1.5 s", || (get_current_pause() > 1.5).then_some(()));
        workload.process.send_signal(Signal::CONT);
        wait_until("the pause to end", || {
            (daemon.scrape().sum("gclog_recent_max_pause_seconds") > 1.4).then_some(())
        });
    }
}

#[test]
fn epsilon_is_identified_and_has_no_pauses() {
    let root = tempdir().unwrap();
    let mut workload = Workload::start(
        21,
        root.path(),
        "-XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC -Xmx512m -Xlog:gc*:file=gc.log",
        "8 50 1",
    );
    workload.wait_until_idle();
    let metrics = run_report(root.path().join("gc.log"));
    assert_eq!(
        (metrics.sum(r#"gclog_jvm_info{collector="epsilon"}"#), metrics.get_pause_count()),
        (1.0, Some(0.0))
    );
}

#[test]
fn native_histogram_p99_is_within_10_percent() {
    let root = tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(9);
    let mut millis: Vec<f64> = (0..2000).map(|_| (rng.f64() * 6.0).exp().round()).collect();
    let format_line = |(id, millis): (usize, &f64)| {
        format!("GC({id}) Pause Young (Allocation Failure) 9M->1M(96M) {millis:.3}ms\n")
    };
    append_bytes(root.path().join("a.log"), millis.iter().enumerate().map(format_line).collect::<String>());
    fs::copy(get_data_path("logs/jdk21-g1-pressure/gc.log"), root.path().join("b.log")).unwrap();
    millis.sort_by(f64::total_cmp);
    for detail in ["full", "compact"] {
        let daemon = Daemon::start(root.path(), &["--detail", detail, "a.log", "b.log"]);
        let prometheus = Prometheus::start(&daemon.address, "", &["--enable-feature=native-histograms"]);
        let p99 = prometheus.wait_until(r#"histogram_quantile(0.99, gclog_pause_seconds{jvm="a.log"})"#);
        assert!((p99 * 1000.0 / millis[1979] - 1.0).abs() < 0.1, "{p99}");
        for name in
            ["concurrent_phase", "cycle", "cycle_pause", "safepoint", "time_to_safepoint", "allocation_stall"]
        {
            let classic_count = daemon.scrape().sum(&format!("gclog_{name}_seconds_count"));
            assert_eq!(
                prometheus.query(&format!("sum(histogram_count(gclog_{name}_seconds))")),
                Some(classic_count),
                "{name}"
            );
        }
    }
}

#[test]
fn scrape_passes_promtool_check_metrics() {
    let root = tempdir().unwrap();
    for detail in ["full", "compact"] {
        let daemon = Daemon::start(
            root.path(),
            &["--detail", detail, get_data_path("logs/*/gc.log").to_str().unwrap()],
        );
        let mut promtool =
            Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
        promtool
            .stdin
            .take()
            .unwrap()
            .write_all(send_get_request(&daemon.address, "/metrics").unwrap().1.as_bytes())
            .unwrap();
        assert!(promtool.wait().unwrap().success());
    }
}
