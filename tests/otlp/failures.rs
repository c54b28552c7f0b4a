//! Which failures are retried and when, and how they are counted and logged.

use std::time::{Duration, Instant};

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsPartialSuccess;
use prost::Message;

use crate::harness::{FAILURE_COUNTER, SUCCESS_GAUGE, Scenario};
use crate::receiver::{MockReceiver, Reply};
use crate::support::{find_free_address, send_get_request};

/// Longer than the delay before a first retry.
const RETRY_OBSERVATION_TIME: Duration = Duration::from_secs(1);

#[test]
fn retryable_failure_is_counted_and_retried_within_interval() {
    let failures =
        [429, 502, 503, 504].map(Reply::from_status).into_iter().chain([Reply::Close, Reply::Hang]);
    for failure in failures {
        let receiver = MockReceiver::start_with_replies(vec![failure, Reply::from_status(200)]);
        let scenario = Scenario::new();
        let daemon = scenario.start_pushing(&receiver, "1h", &[("OTEL_EXPORTER_OTLP_TIMEOUT", "2000")]);
        assert_eq!(receiver.wait_for_requests(2)[1].to_metrics().sum(FAILURE_COUNTER), 1.0);
        assert_eq!(daemon.wait_until(SUCCESS_GAUGE, 1.0).sum(FAILURE_COUNTER), 1.0);
    }
}

#[test]
fn final_failure_is_counted_and_logged_and_not_retried() {
    let status_message =
        ExportMetricsPartialSuccess { rejected_data_points: 3, error_message: "bad name".into() };
    let cases = [
        (
            Reply::from_body(400, "text/plain", "out of order sample\n"),
            r#"400 Bad Request: "out of order sample""#,
        ),
        (Reply::from_body(400, "application/x-protobuf", status_message.encode_to_vec()), r#""bad name""#),
        (Reply::from_status(308), "redirects are not followed"),
        (Reply::from_status(401), "check the credentials"),
        (Reply::from_status(404), "check the endpoint's path"),
        (Reply::from_status(413), "413"),
        (Reply::from_retry_after(500, "0"), "500"),
        (Reply::from_partial_success(7, "too old"), r#"rejected 7 data points: "too old""#),
        (Reply::from_body(200, "text/html", "<html>Sign in</html>"), "is an HTML page"),
        (Reply::from_body(200, "application/x-protobuf", vec![0; 5 << 20]), "larger than 4 MiB"),
    ];
    let runs = cases.map(|(reply, expected_text)| {
        let receiver = MockReceiver::start_with_replies(vec![reply]);
        let scenario = Scenario::new();
        let daemon = scenario.start_pushing(&receiver, "1h", &[]);
        daemon.wait_for_log_text(expected_text);
        (daemon, receiver, scenario, expected_text)
    });
    std::thread::sleep(RETRY_OBSERVATION_TIME);
    for (daemon, receiver, _scenario, expected_text) in runs {
        assert_eq!(receiver.list_requests().len(), 1, "{expected_text}");
        let metrics = daemon.scrape();
        assert_eq!((metrics.sum(FAILURE_COUNTER), metrics.sum(SUCCESS_GAUGE)), (1.0, 0.0), "{expected_text}");
        let expected_count = if expected_text.contains("rejected") { 7.0 } else { 0.0 };
        assert_eq!(metrics.sum("gclog_exporter_otlp_rejected_points_total"), expected_count);
    }
}

#[test]
fn partial_success_without_rejected_points_is_logged_once_and_not_counted() {
    let receiver = MockReceiver::start_with_replies(vec![Reply::from_partial_success(0, "use gzip")]);
    let scenario = Scenario::new();
    let mut daemon = scenario.start_pushing(&receiver, "50ms", &[]);
    assert_eq!(receiver.wait_for_requests(4)[3].to_metrics().sum(FAILURE_COUNTER), 0.0);
    daemon.assert_prompt_termination();
    assert_eq!(daemon.read_stderr().matches("use gzip").count(), 1);
}

#[test]
fn retry_after_delays_retry_beyond_interval() {
    let headers =
        "Date: Fri, 01 Jan 2027 00:00:00 GMT\r\nRetry-After: Fri, 01 Jan 2027 00:00:02 GMT\r\n".to_owned();
    let date_reply = Reply::Response { status: 503, headers, body: Vec::new() };
    let replies = vec![Reply::from_retry_after(429, "2"), date_reply, Reply::from_status(200)];
    let receiver = MockReceiver::start_with_replies(replies);
    let scenario = Scenario::new();
    let _daemon = scenario.start_pushing(&receiver, "100ms", &[]);
    for [earlier, later] in receiver.wait_for_requests(3)[..3].array_windows() {
        assert!(later.arrival_time - earlier.arrival_time >= Duration::from_secs(2));
    }
}

#[test]
fn backoff_grows_and_each_retry_has_newer_snapshot() {
    let receiver = MockReceiver::start_with_replies([503, 503, 503, 200].map(Reply::from_status).to_vec());
    let scenario = Scenario::new();
    let daemon = scenario.start_pushing(&receiver, "1h", &[]);
    receiver.wait_for_requests(1);
    scenario.append_pauses(3..5);
    let requests = receiver.wait_for_requests(4);
    for ([earlier, later], min_milliseconds) in requests.array_windows().zip([250, 500, 1000]) {
        assert!(later.arrival_time - earlier.arrival_time >= Duration::from_millis(min_milliseconds));
        assert!(later.get_timestamp() > earlier.get_timestamp());
    }
    assert_eq!(requests[3].to_metrics().get_pause_count(), Some(5.0));
    daemon.wait_for_log_text("accepts pushes again");
    assert_eq!(daemon.read_stderr().matches("cannot push").count(), 1);
    assert_eq!(receiver.list_requests().len(), 4);
}

#[test]
fn refused_connection_is_shown_and_retried_until_receiver_starts() {
    let address = find_free_address();
    let scenario = Scenario::new();
    let url = format!("http://{address}/v1/metrics");
    let daemon = scenario.start_daemon(&["gc.log", "--otlp.endpoint", &url, "--otlp.interval", "1h"], &[]);
    daemon.wait_until(SUCCESS_GAUGE, 0.0);
    assert!(send_get_request(&daemon.address, "/").unwrap().1.contains("Connection refused"));
    let receiver = MockReceiver::start_at(&address, vec![Reply::from_status(200)], None);
    assert_eq!(receiver.wait_for_requests(1)[0].to_metrics().get_pause_count(), Some(3.0));
}

#[test]
fn hanging_receiver_does_not_delay_scrape() {
    let receiver = MockReceiver::start_with_replies(vec![Reply::Hang]);
    let scenario = Scenario::new();
    let daemon = scenario.start_pushing(&receiver, "50ms", &[("OTEL_EXPORTER_OTLP_TIMEOUT", "600000")]);
    receiver.wait_for_requests(1);
    scenario.append_pauses(3..4);
    let start_time = Instant::now();
    daemon.wait_until("gclog_pause_seconds_count", 4.0);
    assert!(start_time.elapsed() < Duration::from_secs(5));
    assert_eq!(receiver.list_requests().len(), 1);
}

#[test]
fn secrets_reach_receiver_and_no_output_even_if_echoed() {
    let echo = "rejected SECRET-token SECRET/password /SECRET-path SECRET-query";
    let replies = vec![
        Reply::from_body(400, "text/plain", echo),
        Reply::from_body(401, "text/plain", echo),
        Reply::from_partial_success(0, echo),
        Reply::from_partial_success(1, echo),
    ];
    let receiver = MockReceiver::start_with_replies(replies);
    let scenario = Scenario::new();
    let url = format!("http://user:SECRET%2Fpassword@{}/SECRET-path?key=SECRET-query", receiver.address);
    let variables = [
        ("GC_EXPORTER_OTLP_ENDPOINT", url.as_str()),
        ("GC_EXPORTER_OTLP_INTERVAL", "50ms"),
        ("GC_EXPORTER_LOG_LEVEL", "trace"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-token=Bearer%20SECRET-token,SECRET name=1,x-other=SECRET%0A"),
    ];
    let mut daemon = scenario.start_daemon(&["gc.log"], &variables);
    let request = receiver.wait_for_requests(5).remove(4);
    assert_eq!(request.request_line, "POST /SECRET-path?key=SECRET-query HTTP/1.1");
    assert_eq!(request.headers["x-token"], "Bearer SECRET-token");
    assert_eq!(request.headers["authorization"], "Basic dXNlcjpTRUNSRVQvcGFzc3dvcmQ=");

    let mut outputs = vec![format!("{:?}", request.message)];
    outputs.extend(["/", "/metrics"].map(|path| send_get_request(&daemon.address, path).unwrap().1));
    daemon.assert_prompt_termination();
    outputs.push(daemon.read_stderr());
    for arguments in [&["check", "gc.log"][..], &["--help"]] {
        outputs.push(format!("{:?}", scenario.create_command(arguments, &variables).output().unwrap()));
    }
    assert!(daemon.read_stderr().contains(r#""rejected * * /* *""#), "{}", daemon.read_stderr());
    for output in outputs {
        assert!(!output.contains("SECRET"), "{output}");
    }
}
