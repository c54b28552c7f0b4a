//! Tests lingering over real connections. `ScraperTracker` has unit tests for which clients are awaited.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crate::harness::TestServer;

#[test]
fn linger_waits_for_both_replicas_and_ignores_other_requests() {
    let server = TestServer::start_with_defaults();
    let mut first_replica = server.connect_client();
    let mut second_replica = server.connect_client();
    let mut probe = server.connect_client();
    first_replica.fetch_path("/metrics", &[]);
    second_replica.fetch_path("/metrics", &[]);
    probe.fetch_path("/metrics", &["User-Agent: kube-probe/1.33"]);
    let linger = server.start_lingering(Duration::MAX);
    first_replica.fetch_path("/metrics", &[]);
    first_replica.fetch_path("/metrics", &[]);
    second_replica.fetch_path("/-/ready", &[]);
    second_replica.fetch_head("HEAD /metrics", &[]).unwrap();
    server.connect_client().fetch_path("/metrics", &["User-Agent: curl/8"]);
    assert!(linger.is_still_lingering());
    second_replica.fetch_path("/metrics", &[]);
    linger.assert_finishes();
}

#[test]
fn linger_waits_for_scrape_that_starts_later_and_is_read_completely() {
    let server = TestServer::start_with_defaults();
    server.handler.batches_per_scrape.store(200, SeqCst);
    let mut client = server.connect_client();
    let early_response = client.fetch_head("GET /metrics", &[]).unwrap();
    let linger = server.start_lingering(Duration::MAX);
    client.read_body(early_response).unwrap();
    let late_response = client.fetch_head("GET /metrics", &[]).unwrap();
    assert!(linger.is_still_lingering());
    client.read_body(late_response).unwrap();
    linger.assert_finishes();
}

#[test]
fn linger_ends_after_scrape_by_client_without_keep_alive() {
    let server = TestServer::start_with_defaults();
    let scrape_and_disconnect = || {
        let mut client = server.connect_client();
        client.fetch_path("/metrics", &["Connection: close"]);
        assert!(client.wait_for_close());
    };
    scrape_and_disconnect();
    scrape_and_disconnect();
    let linger = server.start_lingering(Duration::MAX);
    scrape_and_disconnect();
    linger.assert_finishes();
}

#[test]
fn linger_lasts_for_max_duration_without_periodic_scraper() {
    let server = TestServer::start_with_defaults();
    let max_duration = Duration::from_millis(600);
    let start_time = Instant::now();
    let linger = server.start_lingering(max_duration);
    server.connect_client().fetch_path("/metrics", &[]);
    linger.assert_finishes();
    assert!(start_time.elapsed() >= max_duration);
}
