//! Tests the limits on connections, request size, client timeouts and concurrent responses.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use gc_exporter::server::{HttpLimits, RejectionReason};

use crate::harness::TestServer;

const SHORT_CLIENT_TIMEOUT: Duration = Duration::from_millis(300);

#[test]
fn scrape_succeeds_after_500_idle_connections_by_evicting_the_oldest() {
    let limits = HttpLimits { client_timeout: Duration::from_secs(60), ..HttpLimits::default() };
    let server = TestServer::start_with_config(None, limits);
    let mut idle_clients: Vec<_> = (0..500).map(|_| server.connect_client()).collect();
    assert_eq!(server.connect_client().fetch_path("/metrics", &[]).status, 200);
    let eviction_count = 501 - limits.connections;
    assert_eq!(
        server.wait_for_rejections(eviction_count),
        vec![RejectionReason::Connections; eviction_count]
    );
    assert!(idle_clients[0].wait_for_close());
    assert_eq!(idle_clients[499].fetch_path("/-/healthy", &[]).status, 200);
}

#[test]
fn client_that_stops_reading_suspends_encoding_and_times_out() {
    let server = TestServer::start_with_client_timeout(SHORT_CLIENT_TIMEOUT);
    server.handler.batches_per_scrape.store(usize::MAX, SeqCst);
    let mut client = server.connect_client();
    client.fetch_head("GET /metrics", &[]).unwrap();
    assert_eq!(server.wait_for_rejections(1), [RejectionReason::SlowClient]);
    assert!(server.handler.encoded_batch_count.load(SeqCst) < 100);
    assert!(client.wait_for_close());
    // The server is single-threaded, so it has dropped the connection before it sends another response.
    server.connect_client().fetch_path("/-/healthy", &[]);
    assert_eq!(server.count_snapshots(), 0);
}

#[test]
fn stalled_scrapes_hold_at_most_16_snapshots_and_are_evicted_for_new_scrapes() {
    let server = TestServer::start_with_client_timeout(Duration::MAX);
    server.handler.batches_per_scrape.store(usize::MAX, SeqCst);
    let mut stalled_clients: Vec<_> = (0..24).map(|_| server.connect_client()).collect();
    for client in &mut stalled_clients {
        assert_eq!(client.fetch_head("GET /metrics", &[]).unwrap().status, 200);
        assert!(server.count_snapshots() <= 16);
    }
    assert_eq!(server.wait_for_rejections(8), [RejectionReason::SlowClient; 8]);
}

#[test]
fn scrape_queued_behind_100_stalled_scrapes_succeeds_within_prometheus_default_timeout() {
    let server = TestServer::start_with_client_timeout(Duration::MAX);
    server.handler.batches_per_scrape.store(usize::MAX, SeqCst);
    let mut stalled_clients: Vec<_> = (0..100).map(|_| server.connect_client()).collect();
    for client in &mut stalled_clients {
        client.send_request("GET /metrics", &[]).unwrap();
    }
    server.wait_for_handler_calls(16);
    let start_time = Instant::now();
    assert_eq!(server.connect_client().fetch_head("GET /metrics", &[]).unwrap().status, 200);
    let elapsed = start_time.elapsed();
    assert!(elapsed < Duration::from_secs(10), "the scrape waited for {elapsed:?}");
}

#[test]
fn fifty_concurrent_scrapes_succeed_without_rejections() {
    let server = TestServer::start_with_defaults();
    server.handler.batches_per_scrape.store(8, SeqCst);
    thread::scope(|scope| {
        for _ in 0..50 {
            scope.spawn(|| assert_eq!(server.connect_client().fetch_path("/metrics", &[]).status, 200));
        }
    });
    assert_eq!(server.get_rejections(), []);
}

#[test]
fn unbounded_scrape_does_not_starve_health_endpoint() {
    let server = TestServer::start_with_defaults();
    server.handler.batches_per_scrape.store(usize::MAX, SeqCst);
    // With gzip, hundreds of frames fit in the socket buffer, so a full buffer does not force a yield.
    let mut scrape_client = server.connect_client();
    scrape_client.fetch_head("GET /metrics", &["Accept-Encoding: gzip"]).unwrap();
    let initial_batch_count = server.handler.encoded_batch_count.load(SeqCst);
    assert_eq!(server.connect_client().fetch_path("/-/healthy", &[]).status, 200);
    let additional_batch_count = server.handler.encoded_batch_count.load(SeqCst) - initial_batch_count;
    assert!(additional_batch_count < 300, "{additional_batch_count} batches");
}

#[test]
fn client_timeout_closes_incomplete_request_but_not_keep_alive_connection() {
    let server = TestServer::start_with_client_timeout(SHORT_CLIENT_TIMEOUT);
    let mut keep_alive_client = server.connect_client();
    keep_alive_client.fetch_path("/metrics", &[]);
    let mut silent_client = server.connect_client();
    let mut slow_client = server.connect_client();
    slow_client.fetch_path("/metrics", &[]);
    slow_client.send_raw("GET /metrics HTTP/1.1\r\nHost").unwrap();
    assert!(silent_client.wait_for_close());
    assert!(slow_client.wait_for_close());
    assert_eq!(keep_alive_client.fetch_path("/metrics", &[]).status, 200);
    assert_eq!(server.wait_for_rejections(2), [RejectionReason::SlowClient; 2]);
}

#[test]
fn oversized_request_headers_return_431_and_record_rejection() {
    let server =
        TestServer::start_with_config(None, HttpLimits { header_bytes: 1000, ..HttpLimits::default() });
    let fetch_with_padding = |length| {
        server.connect_client().fetch_path("/metrics", &[&format!("X: {}", "x".repeat(length))]).status
    };
    assert_eq!(fetch_with_padding(900), 200);
    assert_eq!(fetch_with_padding(1000), 431);
    assert_eq!(server.wait_for_rejections(1), [RejectionReason::HeaderSize]);
}

#[test]
fn non_http_request_returns_400_and_records_rejection() {
    let server = TestServer::start_with_defaults();
    let mut client = server.connect_client();
    client.send_raw("\0\x01\x02\r\n\r\n").unwrap();
    assert_eq!(client.read_head().unwrap().status, 400);
    assert_eq!(server.wait_for_rejections(1), [RejectionReason::BadRequest]);
}
