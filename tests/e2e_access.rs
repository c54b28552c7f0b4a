//! Tests TLS, basic authentication, lingering and stalled connections with the daemon
//! and real Prometheus servers.
#![cfg(test)]
#![cfg(feature = "e2e")]

#[path = "server/pki.rs"]
mod pki;
mod support;

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use pki::CertificateAuthority;
use support::{Daemon, Prometheus, append_bytes, format_pauses};
use tempfile::TempDir;

const WEB_CONFIG: &str = "
tls_server_config:
  cert_file: server.crt
  key_file: server.key
  client_auth_type: RequireAndVerifyClientCert
  client_ca_file: clients.crt
  client_allowed_sans: [prometheus]
";

#[test]
fn prometheus_scrapes_with_mutual_tls_and_basic_auth_across_certificate_rotation() {
    let directory = TempDir::new().unwrap();
    let root = directory.path();
    let client_ca = CertificateAuthority::new("clients");
    let old_ca = CertificateAuthority::new("old");
    let new_ca = CertificateAuthority::new("new");
    for (name, authority) in [("clients.crt", &client_ca), ("old.crt", &old_ca), ("new.crt", &new_ca)] {
        fs::write(root.join(name), authority.to_pem()).unwrap();
    }
    client_ca.issue_identity("prometheus").write_files(root, "client");
    old_ca.issue_identity("127.0.0.1").write_files(root, "server");
    let hash = bcrypt::hash_with_salt("secret", 4, [1; 16]).unwrap();
    fs::write(root.join("web.yml"), format!("{WEB_CONFIG}basic_auth_users: {{alice: {hash}}}")).unwrap();
    append_bytes(root.join("gc.log"), format_pauses(0..1));
    let daemon = Daemon::spawn(Daemon::create_command(root).args(["gc.log", "--web.config.file", "web.yml"]));

    let start_prometheus = |ca_file_name: &str, password: &str| {
        let [ca, cert, key] = [ca_file_name, "client.crt", "client.key"].map(|name| root.join(name));
        let job = format!(
            "scheme: https, basic_auth: {{username: alice, password: {password}}}, \
             tls_config: {{ca_file: {ca:?}, cert_file: {cert:?}, key_file: {key:?}}}"
        );
        Prometheus::start(&daemon.address, &job, &[])
    };
    let old_ca_prometheus = start_prometheus("old.crt", "secret");
    let new_ca_prometheus = start_prometheus("new.crt", "secret");
    let wrong_password_prometheus = start_prometheus("old.crt", "wrong");
    assert_eq!(old_ca_prometheus.wait_until("gclog_pause_seconds_count"), 1.0);
    assert_eq!(
        [&new_ca_prometheus, &wrong_password_prometheus]
            .map(|server| server.wait_until("max_over_time(up[1m])")),
        [0.0; 2]
    );

    new_ca.issue_identity("127.0.0.1").write_files(root, "server");
    assert_eq!(new_ca_prometheus.wait_until("gclog_pause_seconds_count"), 1.0);
    old_ca_prometheus.wait_until("up == 0");
}

#[test]
fn linger_delivers_last_pause_to_both_prometheus_replicas() {
    let directory = TempDir::new().unwrap();
    append_bytes(directory.path().join("gc.log"), format_pauses(0..1));
    let mut daemon = Daemon::start(directory.path(), &["gc.log", "--linger", "50s"]);
    // The replicas have the same IP address and User-Agent. One scrapes many times per scrape of the other.
    let slow_job_config = "relabel_configs: [{target_label: __scrape_interval__, replacement: 5s}]";
    let replicas = ["", slow_job_config].map(|job| Prometheus::start(&daemon.address, job, &[]));
    assert_eq!(replicas.each_ref().map(|server| server.wait_until("gclog_pause_seconds_count")), [1.0; 2]);

    append_bytes(directory.path().join("gc.log"), format_pauses(1..2));
    let shutdown_start = Instant::now();
    assert!(daemon.terminate().success());
    assert!(shutdown_start.elapsed() < Duration::from_secs(25), "{}", daemon.read_stderr());
    for server in &replicas {
        server.wait_until("max_over_time(gclog_pause_seconds_count[5m]) == 2");
    }
}

#[test]
fn five_hundred_incomplete_requests_use_under_4_mib_and_256_descriptors() {
    let directory = TempDir::new().unwrap();
    append_bytes(directory.path().join("gc.log"), format_pauses(0..1));
    let daemon = Daemon::start(directory.path(), &["gc.log"]);
    let initial_resident_bytes = daemon.scrape().sum("process_resident_memory_bytes");
    let send_incomplete_request = |_| {
        let mut stream = TcpStream::connect(&daemon.address).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: ").unwrap();
        stream
    };
    let _stalled_streams: Vec<_> = (0..500).map(send_incomplete_request).collect();

    let scrape = daemon.scrape();
    assert_eq!(scrape.get_pause_count(), Some(1.0));
    assert!((128.0..256.0).contains(&scrape.sum("process_open_fds")));
    let growth_bytes = scrape.sum("process_resident_memory_bytes") - initial_resident_bytes;
    assert!(growth_bytes < 4.0 * 1024.0 * 1024.0, "grew by {growth_bytes} bytes");
}
