//! The OTLP push against a real receiver: VictoriaMetrics stores it, and its `vmalert` evaluates the shipped rules.
//!
//! Needs `victoria-metrics` and `vmalert` in `$VICTORIA_METRICS_DIR`.

#![cfg(test)]
#![cfg(feature = "e2e")]

mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::Value;
use support::{Daemon, Process, find_free_address, get_data_path, send_get_request, wait_until};
use tempfile::{TempDir, tempdir};

/// The labels that the receiver derives from the resource and the scope.
const RECEIVER_LABELS: [&str; 6] =
    ["instance", "job", "scope.name", "scope.version", "service.instance.id", "service.name"];

/// A running VictoriaMetrics server.
struct VictoriaMetrics {
    _process: Process,
    address: String,
    directory: TempDir,
}

impl VictoriaMetrics {
    fn start(flags: &[&str]) -> VictoriaMetrics {
        let directory = tempdir().unwrap();
        let address = find_free_address();
        let mut command = create_victoria_command("victoria-metrics", &address);
        command.current_dir(directory.path()).args(["-search.latencyOffset=0s", "-search.disableCache"]);
        let process = Process::spawn(command.args(flags));
        wait_until("VictoriaMetrics", || {
            send_get_request(&address, "/health").filter(|(status, _)| *status == 200)
        });
        VictoriaMetrics { _process: process, address, directory }
    }

    /// Starts `vmalert`, which evaluates the shipped rules every second and writes their results back.
    fn start_rule_evaluator(&self) -> Process {
        let rules_path = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/prometheus/rules.yaml");
        let mut command = create_victoria_command("vmalert", &find_free_address());
        command.arg(format!("-rule={}", rules_path.display()));
        command
            .args(["datasource", "remoteWrite"].map(|name| format!("-{name}.url=http://{}", self.address)));
        command.args(["-evaluationInterval=1s", "-rule.evalDelay=0s", "-remoteWrite.flushInterval=200ms"]);
        Process::spawn(command.arg("-notifier.blackhole"))
    }

    /// Starts a daemon that pushes to this server, and waits until it is ready.
    fn start_daemon(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Daemon {
        let mut command = Daemon::create_command(self.directory.path());
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}/opentelemetry", self.address));
        let daemon = Daemon::spawn(command.args(arguments).envs(variables.iter().copied()));
        daemon.wait_until_ready();
        daemon
    }

    /// Returns the labels and the value of each series of the instant query `expression`.
    fn query_series(&self, expression: &str) -> Vec<(BTreeMap<String, String>, f64)> {
        send_get_request(&self.address, "/internal/force_flush").unwrap();
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("query", expression).finish();
        let (status, body) = send_get_request(&self.address, &format!("/api/v1/query?{query}")).unwrap();
        assert_eq!(status, 200, "{expression}: {body}");
        let parse_series = |series: &Value| {
            let labels = serde_json::from_value(series["metric"].clone()).unwrap();
            (labels, series["value"][1].as_str().unwrap().parse().unwrap())
        };
        let response: Value = serde_json::from_str(&body).unwrap();
        response["data"]["result"].as_array().unwrap().iter().map(parse_series).collect()
    }

    /// Waits until `expression` has a series, and returns the first.
    fn wait_for_series(&self, expression: &str) -> (BTreeMap<String, String>, f64) {
        wait_until(expression, || self.query_series(expression).into_iter().next())
    }
}

fn create_victoria_command(program: &str, listen_address: &str) -> Command {
    let directory = std::env::var_os("VICTORIA_METRICS_DIR").expect("VICTORIA_METRICS_DIR is not set");
    let mut command = Command::new(Path::new(&directory).join(program));
    command.arg(format!("-httpListenAddr={listen_address}")).arg("-loggerLevel=ERROR").stdout(Stdio::null());
    command
}

/// Formats a stored series as the text format does, without [`RECEIVER_LABELS`].
fn format_series(mut labels: BTreeMap<String, String>) -> String {
    let name = labels.remove("__name__").unwrap();
    let bound = labels.remove_entry("le");
    let is_own_label = |(name, _): &(String, String)| !RECEIVER_LABELS.contains(&&*name.replace('_', "."));
    let labels = labels.into_iter().filter(is_own_label).chain(bound);
    let labels: Vec<String> = labels.map(|(name, value)| format!("{name}={value:?}")).collect();
    if labels.is_empty() { name } else { format!("{name}{{{}}}", labels.join(",")) }
}

#[test]
fn receiver_stores_series_of_scrape_with_and_without_name_translation() {
    for (receiver_flags, detail) in [(&[][..], "full"), (&["-opentelemetry.usePrometheusNaming"], "compact")]
    {
        let receiver = VictoriaMetrics::start(receiver_flags);
        let log_path = get_data_path("logs/jdk25-zgc-pressure/gc.log");
        let arguments = [log_path.to_str().unwrap(), "--detail", detail];
        let mut daemon = receiver.start_daemon(&arguments, &[("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")]);
        let scraped = daemon.scrape();
        daemon.assert_prompt_termination();

        let (labels, _) = receiver.wait_for_series("gclog_exporter_otlp_active == 0");
        assert_eq!(labels["job"], "gc-exporter");
        let stored_series = receiver.query_series(r#"{job="gc-exporter"}"#).into_iter();
        let stored: BTreeMap<_, _> =
            stored_series.map(|(labels, value)| (format_series(labels), value)).collect();
        assert_eq!(stored.keys().collect::<Vec<_>>(), scraped.0.keys().collect::<Vec<_>>());
        let is_cumulative =
            |series: &str| ["_total{", "_sum{", "_count{", "_bucket{"].iter().any(|end| series.contains(end));
        for (series, expected) in scraped.0.iter().filter(|(series, _)| is_cumulative(series)) {
            // VictoriaMetrics keeps 12 significant digits.
            assert!((stored[series] - expected).abs() <= expected * 1e-11, "{series} is {}", stored[series]);
        }
    }
}

#[test]
fn removed_target_goes_stale_at_once() {
    let receiver = VictoriaMetrics::start(&[]);
    let log_path = get_data_path("logs/jdk21-g1-pressure/gc.log");
    let config_path = receiver.directory.path().join("exporter.yaml");
    let write_config =
        |name: &str| fs::write(&config_path, format!("sources: [{{log: {log_path:?}, name: {name}}}]"));
    write_config("old").unwrap();
    let daemon = receiver.start_daemon(&["--config", "exporter.yaml", "--otlp.interval", "200ms"], &[]);
    receiver.wait_for_series(r#"gclog_jvm_running{jvm="old"}"#);
    write_config("new").unwrap();
    daemon.process.send_signal(Signal::HUP);
    receiver.wait_for_series(r#"gclog_jvm_running{jvm="new"}"#);
    assert_eq!(receiver.query_series(r#"{jvm="old"}"#), []);
}

#[test]
fn shipped_rules_fire_for_executor_whose_only_push_is_final_one() {
    let receiver = VictoriaMetrics::start(&[]);
    let labels = "namespace=jobs,pod=etl-exec-1,spark_role=executor,spark_app_selector=a1,spark_app_name=etl";
    let mut daemon =
        receiver.start_daemon(&["gc.log", "--otlp.interval", "1h", "--otlp.labels", labels], &[]);
    receiver.wait_for_series("gclog_exporter_build_info");
    // Without dates, the log counts as written now.
    let log = fs::read_to_string(get_data_path("exits/out-of-memory-jdk21-g1-minimal.log")).unwrap();
    fs::write(receiver.directory.path().join("gc.log"), &log).unwrap();
    daemon.assert_prompt_termination();

    let _rule_evaluator = receiver.start_rule_evaluator();
    let (labels, _) = receiver.wait_for_series(r#"ALERTS{alertname="GcHeapExhausted", alertstate="firing"}"#);
    assert_eq!((&*labels["jvm"], &*labels["pod"]), ("gc.log", "etl-exec-1"));
    let (_, pause_count) = receiver.wait_for_series("gclog:pauses:count_5m");
    assert_eq!(pause_count, log.matches(" Pause ").count() as f64);
    let (_, p99) = receiver.wait_for_series(r#"spark_app:gclog_pause_seconds:p99_5m{spark_app_name="etl"}"#);
    assert!(p99 > 0.0);
    assert_eq!(receiver.query_series(r#"ALERTS{alertname=~"GcExporter(Down|PushFailing)"}"#), []);
}
