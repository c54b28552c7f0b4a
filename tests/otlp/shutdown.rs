//! The final push after SIGTERM or a reload, and how it replaces lingering.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::harness::Scenario;
use crate::receiver::{MockReceiver, Reply};
use crate::support::wait_until;

const LONG_LINGER: (&str, &str) = ("GC_EXPORTER_LINGER", "10m");

#[test]
fn sigterm_pushes_last_lines_and_exits_without_lingering() {
    let receiver = MockReceiver::start();
    let scenario = Scenario::new();
    let mut daemon = scenario.start_pushing(&receiver, "1h", &[LONG_LINGER]);
    assert_eq!(receiver.wait_for_requests(1)[0].to_metrics().sum("gclog_exporter_otlp_active"), 1.0);
    scenario.append_pauses(3..5000);
    daemon.assert_prompt_termination();
    let final_request = receiver.list_requests().pop().unwrap();
    assert_eq!(final_request.to_metrics().get_pause_count(), Some(5000.0));
    assert_eq!(final_request.to_metrics().sum("gclog_exporter_otlp_active"), 0.0);
    assert_eq!(final_request.list_stale_series(), [""; 0]);
}

#[test]
fn sigterm_abandons_hanging_request_and_retries_final_push() {
    let replies = vec![Reply::Hang, Reply::from_status(503), Reply::from_status(200)];
    let receiver = MockReceiver::start_with_replies(replies);
    let scenario = Scenario::new();
    let mut daemon = scenario.start_pushing(&receiver, "1h", &[LONG_LINGER]);
    receiver.wait_for_requests(1);
    daemon.assert_prompt_termination();
    assert_eq!(receiver.list_requests().len(), 3);
    assert!(daemon.read_stderr().contains("pushed the final values"));
}

#[test]
fn sigterm_exits_within_10_seconds_if_receiver_hangs() {
    let receiver = MockReceiver::start_with_replies(vec![Reply::Hang]);
    let scenario = Scenario::new();
    let mut daemon = scenario.start_pushing(&receiver, "1h", &[LONG_LINGER]);
    let start_time = Instant::now();
    assert!(daemon.terminate().success());
    assert!(start_time.elapsed() < Duration::from_secs(10), "{:?}", start_time.elapsed());
    assert!(daemon.read_stderr().contains("has not accepted the final values"));
}

#[test]
fn sigterm_exits_at_once_if_retry_after_exceeds_deadline() {
    let receiver = MockReceiver::start_with_replies(vec![Reply::from_retry_after(429, "120")]);
    Scenario::new().start_pushing(&receiver, "1h", &[]).assert_prompt_termination();
}

#[test]
fn failed_final_push_lingers_for_periodic_scraper() {
    let receiver = MockReceiver::start_with_replies(vec![Reply::from_status(500)]);
    let scenario = Scenario::new();
    let mut daemon = scenario.start_pushing(&receiver, "1h", &[LONG_LINGER]);
    let address = daemon.address.clone();
    let scrape_as_prometheus = || {
        let mut stream = TcpStream::connect(&address).unwrap();
        stream
            .write_all(b"GET /metrics HTTP/1.0\r\nX-Prometheus-Scrape-Timeout-Seconds: 10\r\n\r\n")
            .unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
    };
    scrape_as_prometheus();
    daemon.process.send_signal(Signal::TERM);
    daemon.wait_for_log_text("lingering");
    scrape_as_prometheus();
    assert!(wait_until("the daemon to exit", || daemon.process.0.try_wait().unwrap()).success());
}

#[test]
fn reload_makes_final_push_only_if_endpoint_or_labels_change() {
    let other_url = MockReceiver::start().get_url();
    for (new_keys, expected_active_value) in [
        ("endpoint: URL, interval: 2h, labels: {zone: a}", 1.0),
        ("endpoint: URL, interval: 1h, labels: {zone: b}", 0.0),
        (&format!("endpoint: '{other_url}', interval: 1h, labels: {{zone: a}}"), 0.0),
        ("labels: {zone: a}", 0.0),
    ] {
        let receiver = MockReceiver::start();
        let scenario = Scenario::new();
        let write_config = |keys: &str| {
            let keys = keys.replace("URL", &format!("'{}'", receiver.get_url()));
            scenario.write_file("exporter.yaml", format!("otlp: {{{keys}}}\nsources: [{{log: gc.log}}]"));
        };
        write_config("endpoint: URL, interval: 1h, labels: {zone: a}");
        let daemon = scenario.start_daemon(&["--config", "exporter.yaml"], &[]);
        receiver.wait_for_requests(1);
        write_config(new_keys);
        daemon.process.send_signal(Signal::HUP);
        let metrics = receiver.wait_for_requests(2)[1].to_metrics();
        assert_eq!(metrics.0[r#"gclog_exporter_otlp_active{zone="a"}"#], expected_active_value, "{new_keys}");
    }
}
