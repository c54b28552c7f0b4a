//! Tests the status, headers and body of each endpoint.

use std::io::Read;
use std::sync::atomic::Ordering::SeqCst;

use gc_exporter::server::{ExpositionFormat, HttpLimits, Server};

use crate::harness::{TestServer, generate_batch};

#[test]
fn metrics_body_is_complete_for_any_batch_count_with_and_without_gzip() {
    let server = TestServer::start_with_defaults();
    let mut client = server.connect_client();
    for batch_count in [0, 1, 2, 3, 4, 50] {
        server.handler.batches_per_scrape.store(batch_count, SeqCst);
        let expected: Vec<u8> =
            (0..batch_count).flat_map(|index| generate_batch(ExpositionFormat::Text, index)).collect();
        let uncompressed = client.fetch_path("/metrics", &[]);
        assert_eq!(uncompressed.get_header("content-type"), Some("text/plain; version=0.0.4; charset=utf-8"));
        assert!(uncompressed.body == expected, "{batch_count} batches");

        let compressed = client.fetch_path("/metrics", &["Accept-Encoding: gzip"]);
        assert_eq!(compressed.get_header("content-encoding"), Some("gzip"));
        let mut decompressed = Vec::new();
        flate2::read::GzDecoder::new(&compressed.body[..]).read_to_end(&mut decompressed).unwrap();
        assert!(decompressed == expected, "{batch_count} batches");
    }
}

#[test]
fn metrics_are_protobuf_if_accept_header_prefers_it() {
    let content_type =
        "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited";
    let response = TestServer::start_with_defaults()
        .connect_client()
        .fetch_path("/metrics", &[&format!("Accept: {content_type},text/plain;q=0.5")]);
    assert_eq!(response.get_header("content-type"), Some(content_type));
    assert_eq!(
        response.get_header("content-length"),
        Some(&*generate_batch(ExpositionFormat::Protobuf, 0).len().to_string())
    );
    assert!(response.body == generate_batch(ExpositionFormat::Protobuf, 0));
}

#[test]
fn head_request_has_no_body_and_encodes_no_batch() {
    let server = TestServer::start_with_defaults();
    let mut client = server.connect_client();
    for request in ["HEAD /metrics", "HEAD /", "HEAD /-/healthy"] {
        assert_eq!(client.fetch_head(request, &[]).unwrap().status, 200);
    }
    assert_eq!(client.fetch_path("/-/healthy", &[]).body, b"Healthy.\n");
    assert_eq!(server.handler.encoded_batch_count.load(SeqCst), 0);
}

#[test]
fn ready_endpoint_returns_503_until_handler_is_ready() {
    let server = TestServer::start_with_defaults();
    assert_eq!(server.connect_client().fetch_path("/-/ready", &[]).status, 503);
    server.handler.is_ready.store(true, SeqCst);
    assert_eq!(server.connect_client().fetch_path("/-/ready", &[]).status, 200);
}

#[test]
fn status_page_has_the_content_status_and_security_policy_of_the_handler() {
    let server = TestServer::start_with_defaults();
    let page = server.connect_client().fetch_path("/?x=1&jvm=%2Fvar%2Fg+c%C3%A9", &[]);
    assert_eq!(page.body, b"<p>x=1&jvm=%2Fvar%2Fg+c%C3%A9");
    assert!(page.get_header("content-security-policy").unwrap().starts_with("default-src 'none'"));
    assert_eq!(page.get_header("x-content-type-options"), Some("nosniff"));
    assert_eq!(server.connect_client().fetch_path("/", &[]).body, b"<p>");
    assert_eq!(server.connect_client().fetch_path("/?jvm=unknown", &[]).status, 404);
}

#[test]
fn unknown_path_returns_404_and_unsupported_method_returns_405() {
    let server = TestServer::start_with_defaults();
    assert_eq!(server.connect_client().fetch_path("/metrics/", &[]).status, 404);
    let response = server.connect_client().fetch_head("POST /metrics", &[]).unwrap();
    assert_eq!(response.status, 405);
    assert_eq!(response.get_header("allow"), Some("GET, HEAD"));
}

#[test]
fn pipelined_requests_receive_responses_in_order() {
    let server = TestServer::start_with_defaults();
    server.handler.batches_per_scrape.store(5, SeqCst);
    let mut client = server.connect_client();
    client.send_raw(&"GET /metrics HTTP/1.1\r\n\r\nGET /none HTTP/1.1\r\n\r\n".repeat(20)).unwrap();
    for expected_status in [200, 404].repeat(20) {
        assert_eq!(client.read_response().unwrap().status, expected_status);
    }
}

#[tokio::test]
async fn bind_to_used_port_returns_non_configuration_error_with_address() {
    let first_server = Server::bind("localhost:0", None, HttpLimits::default()).await.unwrap();
    let address = format!("localhost:{}", first_server.local_addr().port());
    let error = Server::bind(&address, None, HttpLimits::default()).await.err().unwrap();
    assert!(!error.is_configuration());
    assert!(error.to_string().contains(&address) && error.to_string().contains("--web.listen-address"));
}
