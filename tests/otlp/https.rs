//! Pushes over TLS: the trusted authorities, the server's name and client certificates.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

use crate::harness::Scenario;
use crate::pki::CertificateAuthority;
use crate::receiver::{MockReceiver, Reply};
use crate::support::Daemon;

const TRUSTED_AUTHORITY: (&str, &str) = ("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca.crt");

/// Starts a receiver whose certificate is for `name`, and writes its authority to `ca.crt`. With `client_authority`, it
/// requires a client certificate.
fn start_tls_receiver(
    scenario: &Scenario,
    name: &str,
    client_authority: Option<&CertificateAuthority>,
) -> MockReceiver {
    let parse_certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
    let authority = CertificateAuthority::new("receiver authority");
    scenario.write_file("ca.crt", authority.to_pem());
    let identity = authority.issue_identity(name);
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let client_verifier = client_authority.map_or_else(WebPkiClientVerifier::no_client_auth, |authority| {
        let mut roots = RootCertStore::empty();
        roots.add(parse_certificate(&authority.to_pem())).unwrap();
        WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider)).build().unwrap()
    });
    let key = PrivateKeyDer::from_pem_slice(identity.key_pem.as_bytes()).unwrap();
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(client_verifier)
        .with_single_cert(vec![parse_certificate(&identity.certificate_pem)], key)
        .unwrap();
    MockReceiver::start_at("127.0.0.1:0", vec![Reply::from_status(200)], Some(Arc::new(config)))
}

fn start_https_daemon(scenario: &Scenario, receiver: &MockReceiver, variables: &[(&str, &str)]) -> Daemon {
    let url = receiver.get_url().replace("http:", "https:");
    scenario.start_daemon(&["gc.log", "--otlp.endpoint", &url, "--otlp.interval", "100ms"], variables)
}

#[test]
fn authority_is_trusted_from_variable_or_system_store() {
    for variable in [TRUSTED_AUTHORITY, ("SSL_CERT_FILE", "ca.crt")] {
        let scenario = Scenario::new();
        let receiver = start_tls_receiver(&scenario, "127.0.0.1", None);
        let _daemon = start_https_daemon(&scenario, &receiver, &[variable]);
        receiver.wait_for_request(|request| request.to_metrics().get_pause_count() == Some(3.0));
    }
}

#[test]
fn untrusted_receiver_gets_no_request() {
    for (name, variables, expected_text) in [
        ("127.0.0.1", &[][..], "set OTEL_EXPORTER_OTLP_CERTIFICATE"),
        ("other.example", &[TRUSTED_AUTHORITY], "not valid for name"),
        ("127.0.0.1", &[("OTEL_EXPORTER_OTLP_CERTIFICATE", "gc.log")], "expected certificates in PEM format"),
        ("127.0.0.1", &[("SSL_CERT_FILE", "missing.crt")], "cannot load the system's certificates"),
        ("127.0.0.1", &[("OTEL_EXPORTER_OTLP_CLIENT_KEY", "client.key")], "set both"),
    ] {
        let scenario = Scenario::new();
        let receiver = start_tls_receiver(&scenario, name, None);
        let daemon = start_https_daemon(&scenario, &receiver, variables);
        daemon.wait_for_log_text(expected_text);
        daemon.assert_endpoints_respond();
        assert_eq!(receiver.list_requests().len(), 0);
    }
}

#[test]
fn client_certificate_is_read_again_for_each_push() {
    let scenario = Scenario::new();
    let client_authority = CertificateAuthority::new("client authority");
    let receiver = start_tls_receiver(&scenario, "127.0.0.1", Some(&client_authority));
    let variables = [
        TRUSTED_AUTHORITY,
        ("OTEL_EXPORTER_OTLP_METRICS_CLIENT_CERTIFICATE", "client.crt"),
        ("OTEL_EXPORTER_OTLP_METRICS_CLIENT_KEY", "client.key"),
    ];
    let daemon = start_https_daemon(&scenario, &receiver, &variables);
    daemon.wait_for_log_text("cannot use \"client.crt\" from OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE");
    client_authority.issue_identity("exporter").write_files(&scenario.get_path(""), "client");
    receiver.wait_for_request(|request| request.to_metrics().get_pause_count() == Some(3.0));
}
