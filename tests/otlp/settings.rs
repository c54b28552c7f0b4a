//! The flags, the key `otlp` and the `OTEL_*` variables: their precedence, their errors and reloads.

use std::time::Duration;

use rustix::process::Signal;

use crate::harness::{FAILURE_COUNTER, SUCCESS_GAUGE, Scenario};
use crate::receiver::MockReceiver;
use crate::support::wait_until;

const BASE_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const METRICS_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT";

#[test]
fn endpoint_precedence_is_flag_file_metrics_variable_base_variable() {
    for (origin_count, expected_path) in
        [(1, "/base/v1/metrics"), (2, "/metrics"), (3, "/file"), (4, "/flag")]
    {
        let receiver = MockReceiver::start();
        let scenario = Scenario::new();
        // An empty value is unset.
        let build_url = |rank, path| {
            if rank <= origin_count { format!("http://{}/{path}", receiver.address) } else { String::new() }
        };
        scenario.write_config(&build_url(3, "file"), "1h", "{log: gc.log}");
        let _daemon = scenario.start_daemon(
            &["--config", "exporter.yaml", "--otlp.endpoint", &build_url(4, "flag")],
            &[(BASE_ENDPOINT, &build_url(1, "base/")), (METRICS_ENDPOINT, &build_url(2, "metrics"))],
        );
        assert_eq!(receiver.wait_for_requests(1)[0].request_line, format!("POST {expected_path} HTTP/1.1"));
    }
}

#[test]
fn variables_set_interval_headers_compression_and_resource() {
    let receiver = MockReceiver::start();
    let scenario = Scenario::new();
    scenario.write_file("exporter.yaml", "otlp: {headers: {X-Tenant: 007}}\nsources: [{log: gc.log}]");
    let variables = [
        (METRICS_ENDPOINT, &*receiver.get_url()),
        ("OTEL_METRIC_EXPORT_INTERVAL", "50"),
        ("OTEL_METRICS_EXPORTER", "console, OTLP"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_METRICS_PROTOCOL", "http/protobuf"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-general=1"),
        ("OTEL_EXPORTER_OTLP_METRICS_HEADERS", " authorization = Basic%20a+b== , x-tenant=variable,"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "GZIP"),
        ("OTEL_SERVICE_NAME", "orders"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=ignored,service.namespace=shop,service.instance.id=a%2Cb"),
    ];
    let daemon = scenario.start_daemon(&["--config", "exporter.yaml"], &variables);
    let request = receiver.wait_for_requests(3).remove(2);
    assert_eq!(request.headers["authorization"], "Basic a+b==");
    assert_eq!(request.headers["x-tenant"], "007");
    assert_eq!(request.headers.get("x-general"), None);
    assert_eq!(request.headers["content-encoding"], "gzip");
    let expected_attributes = [
        ("instance", "a,b"),
        ("job", "shop/orders"),
        ("service.instance.id", "a,b"),
        ("service.name", "orders"),
        ("service.namespace", "shop"),
    ];
    assert_eq!(request.get_resource_attributes(), expected_attributes.into());
    assert!(!daemon.read_stderr().contains("WARN"), "{}", daemon.read_stderr());
}

#[test]
fn default_resource_names_exporter_with_host_and_port() {
    let receiver = MockReceiver::start();
    let scenario = Scenario::new();
    let daemon = scenario.start_pushing(&receiver, "1h", &[]);
    let request = receiver.wait_for_requests(1).remove(0);
    let port = daemon.address.rsplit_once(':').unwrap().1;
    let expected_instance = format!("{}:{port}", rustix::system::uname().nodename().to_str().unwrap());
    assert_eq!(request.get_resource_attributes()["service.name"], "gc-exporter");
    assert_eq!(request.get_resource_attributes()["service.instance.id"], expected_instance);
}

#[test]
fn disabling_variable_turns_off_push_unless_endpoint_is_exporters_own() {
    for variable in [("OTEL_SDK_DISABLED", "True"), ("OTEL_METRICS_EXPORTER", "none")] {
        let receiver = MockReceiver::start();
        let scenario = Scenario::new();
        let mut daemon =
            scenario.start_daemon(&["gc.log"], &[variable, (METRICS_ENDPOINT, &receiver.get_url())]);
        assert!(daemon.scrape().0.keys().all(|series| !series.contains("otlp")));
        daemon.assert_prompt_termination();
        assert_eq!(receiver.list_requests().len(), 0);
        let _daemon = scenario.start_pushing(&receiver, "1h", &[variable]);
        receiver.wait_for_requests(1);
    }
}

#[test]
fn unusable_variable_is_reported_and_daemon_serves() {
    let receiver = MockReceiver::start();
    let url = receiver.get_url();
    for (variables, expected_text) in [
        (
            &[(BASE_ENDPOINT, &*url), ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")][..],
            "OTEL_EXPORTER_OTLP_PROTOCOL is grpc",
        ),
        (&[(BASE_ENDPOINT, &*receiver.address)], "OTEL_EXPORTER_OTLP_ENDPOINT does not begin with http://"),
    ] {
        let scenario = Scenario::new();
        let mut daemon = scenario.start_daemon(&["gc.log"], variables);
        daemon.wait_for_log_text(expected_text);
        let metrics = daemon.wait_until("gclog_pause_seconds_count", 3.0);
        assert_eq!((metrics.sum(FAILURE_COUNTER), metrics.sum(SUCCESS_GAUGE)), (1.0, 0.0));
        daemon.assert_prompt_termination();
        let check_output = scenario.create_command(&["check", "gc.log"], variables).output().unwrap();
        assert_eq!(check_output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&check_output.stdout).contains(expected_text));
    }
    assert_eq!(receiver.list_requests().len(), 0);
}

#[test]
fn invalid_optional_variable_is_ignored_with_warning() {
    let receiver = MockReceiver::start();
    let variables = [
        ("OTEL_METRIC_EXPORT_INTERVAL", "18446744073709551615"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer token"),
        ("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta"),
        ("OTEL_RESOURCE_ATTRIBUTES", "=value"),
    ];
    let scenario = Scenario::new();
    let daemon = scenario.start_daemon(&["gc.log", "--otlp.endpoint", &receiver.get_url()], &variables);
    receiver.wait_for_requests(1);
    for (name, _) in variables {
        daemon.wait_for_log_text(&format!("ignoring {name}"));
    }
}

#[test]
fn invalid_key_exits_with_status_2_and_quotes_no_secret() {
    for (yaml, expected_text) in [
        ("otlp: {endpoint: 'user:SECRET@127.0.0.1'}", "otlp.endpoint does not begin with http://"),
        ("otlp: {interval: 0s}", "otlp.interval is 0s"),
        ("otlp: {interval: 100y}", "at most 24h"),
        ("otlp: {labels: {job: a}}", "the label \"job\""),
        ("otlp: {headers: {Authorization Bearer SECRET}}", "an entry of otlp.headers"),
        ("otlp: {headers: {Content-Type: SECRET}}", "the exporter sets itself"),
        ("otlp: {headers: {Authorization: \"SECRET\\nline\"}}", "control character"),
        ("otlp: {headers: 'Authorization=SECRET'}", "line 2"),
        ("otlp: {endpont: 'http://user:SECRET@127.0.0.1'}", "did you mean `endpoint`"),
        ("otlp:\n  headers:\n  Authorization: SECRET", "unknown field `Authorization`"),
        ("otlp:\n  headers:\n    Authorization: Bearer: SECRET", "line 4, `    Authorization: <hidden>`"),
        ("otlp:\n  headers:\n    - Authorization: SECRET", "line 4"),
        ("otlp:\n  headers:\n    Authorization: *SECRET", "line 4"),
    ] {
        let scenario = Scenario::new();
        scenario.write_file("exporter.yaml", format!("sources: [{{log: gc.log}}]\n{yaml}\n"));
        let output = scenario.create_command(&["check", "--config", "exporter.yaml"], &[]).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{yaml}");
        assert!(stderr.contains(expected_text) && !stderr.contains("SECRET"), "{yaml}: {stderr}");
    }
}

#[test]
fn reload_changes_endpoint_and_turns_push_off() {
    let scenario = Scenario::new();
    let write_config = |url: &str| scenario.write_config(url, "50ms", "{log: gc.log}");
    let first_receiver = MockReceiver::start();
    let second_receiver = MockReceiver::start();
    write_config(&first_receiver.get_url());
    let daemon = scenario.start_daemon(&["--config", "exporter.yaml"], &[]);
    first_receiver.wait_for_requests(1);

    write_config(&second_receiver.get_url());
    daemon.process.send_signal(Signal::HUP);
    second_receiver.wait_for_request(|request| request.to_metrics().get_pause_count() == Some(3.0));

    write_config("");
    daemon.process.send_signal(Signal::HUP);
    wait_until("the push to be off", || daemon.scrape().get(SUCCESS_GAUGE).is_none().then_some(()));
    let count_requests = || first_receiver.list_requests().len() + second_receiver.list_requests().len();
    let request_count = count_requests();
    std::thread::sleep(Duration::from_millis(500));
    // The receiver can still record a request that was in progress.
    assert!(count_requests() <= request_count + 1);
}
