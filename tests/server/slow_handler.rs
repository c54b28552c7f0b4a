//! Tests requests that wait for the request handler.

use std::thread;
use std::time::Duration;

use gc_exporter::server::{ExpositionFormat, HttpLimits, RejectionReason};

use crate::client::TestClient;
use crate::harness::{TestServer, generate_batch};

/// Opens `count` connections and sends `request` on each, without reading the responses.
fn send_requests(server: &TestServer, request: &str, count: usize) -> Vec<TestClient> {
    let mut clients: Vec<_> = (0..count).map(|_| server.connect_client()).collect();
    for client in &mut clients {
        client.send_request(request, &[]).unwrap();
    }
    clients
}

#[test]
fn waiting_for_handler_or_permit_does_not_trigger_client_timeout_or_eviction() {
    let server = TestServer::start_with_client_timeout(Duration::from_millis(500));
    server.suspend_handler();
    let mut page_clients = send_requests(&server, "GET /", 2);
    // With the two above, 16 requests wait for the handler and 6 wait for a response permit.
    let mut scrape_clients = send_requests(&server, "GET /metrics", 20);
    server.wait_for_handler_calls(16);
    thread::sleep(Duration::from_millis(1200));
    server.resume_handler();
    for client in &mut page_clients {
        assert_eq!(client.read_response().unwrap().body, b"<p>");
    }
    for client in &mut scrape_clients {
        assert!(client.read_response().unwrap().body == generate_batch(ExpositionFormat::Text, 0));
    }
    assert_eq!(server.get_rejections(), []);
}

#[test]
fn health_endpoints_respond_while_all_permits_wait_for_handler() {
    let server = TestServer::start_with_defaults();
    server.suspend_handler();
    let _clients = send_requests(&server, "GET /metrics", 20);
    server.wait_for_handler_calls(16);
    assert_eq!(server.connect_client().fetch_path("/-/healthy", &[]).status, 200);
    assert_eq!(server.connect_client().fetch_path("/-/ready", &[]).status, 503);
}

#[test]
fn concurrent_scrapes_all_call_handler_before_any_completes() {
    let server = TestServer::start_with_defaults();
    server.suspend_handler();
    let mut clients = send_requests(&server, "GET /metrics", 16);
    server.wait_for_handler_calls(16);
    server.resume_handler();
    for client in &mut clients {
        assert_eq!(client.read_response().unwrap().status, 200);
    }
}

#[test]
fn connection_limit_evicts_idle_connection_before_older_one_that_waits_for_handler() {
    let server = TestServer::start_with_config(None, HttpLimits { connections: 2, ..HttpLimits::default() });
    server.suspend_handler();
    let mut waiting_client = server.connect_client();
    waiting_client.send_request("GET /metrics", &[]).unwrap();
    server.wait_for_handler_calls(1);
    // Longer than the 500 ms after which a response without progress counts as inactive.
    thread::sleep(Duration::from_millis(700));
    let mut idle_client = server.connect_client();
    let _excess_client = server.connect_client();
    assert_eq!(server.wait_for_rejections(1), [RejectionReason::Connections]);
    server.resume_handler();
    assert_eq!(waiting_client.read_response().unwrap().status, 200);
    assert!(idle_client.wait_for_close());
}

#[test]
fn scrape_that_called_handler_before_lingering_is_not_final() {
    let server = TestServer::start_with_defaults();
    server.suspend_handler();
    let mut client = server.connect_client();
    client.send_request("GET /metrics", &[]).unwrap();
    server.wait_for_handler_calls(1);
    let linger = server.start_lingering(Duration::MAX);
    server.resume_handler();
    client.read_response().unwrap();
    assert!(linger.is_still_lingering());

    server.suspend_handler();
    client.send_request("GET /metrics", &[]).unwrap();
    server.wait_for_handler_calls(2);
    assert!(linger.is_still_lingering());
    server.resume_handler();
    client.read_response().unwrap();
    linger.assert_finishes();
}
