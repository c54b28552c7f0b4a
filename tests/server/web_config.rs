//! Tests the web configuration: TLS, client certificates, basic authentication and reloading.

use std::fs;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use gc_exporter::server::{HttpLimits, RejectionReason, check_web_config};
use rustls::version::{TLS12, TLS13};
use rustls::{ALL_VERSIONS, NamedGroup};
use tempfile::TempDir;

use crate::client::{TestClient, negotiate_key_exchange};
use crate::harness::TestServer;
use crate::pki::{CertificateAuthority, TlsIdentity};

const TLS_YAML: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";
const CLIENT_AUTH_YAML: &str = "  client_ca_file: ca.crt\n  client_auth_type: RequireAndVerifyClientCert\n";

/// A temporary directory with `server.crt`, `server.key`, and their authority's `ca.crt`.
struct WebConfigFixture {
    directory: TempDir,
    authority: CertificateAuthority,
}

impl WebConfigFixture {
    fn new() -> Self {
        let fixture =
            Self { directory: TempDir::new().unwrap(), authority: CertificateAuthority::new("first") };
        fixture.authority.issue_identity("127.0.0.1").write_files(fixture.directory.path(), "server");
        fixture.write_file("ca.crt", fixture.authority.to_pem());
        fixture
    }

    fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.directory.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    fn start_server(&self, yaml: impl AsRef<[u8]>) -> TestServer {
        TestServer::start_with_config(Some(&self.write_file("web.yml", yaml)), HttpLimits::default())
    }

    fn connect_tls_client(&self, server: &TestServer, identity: Option<&TlsIdentity>) -> TestClient {
        TestClient::connect_tls(server.address, &self.authority, identity, ALL_VERSIONS)
    }
}

fn build_users_yaml(password: &str) -> String {
    format!("basic_auth_users:\n  zoë: {}\n", bcrypt::hash_with_salt(password, 4, [1; 16]).unwrap())
}

fn get_status_with_password(mut client: TestClient, password: &str) -> u16 {
    let header = format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("zoë:{password}")));
    client.fetch_path("/metrics", &[&header]).status
}

fn can_scrape(mut client: TestClient) -> bool {
    client.try_fetch_path("/metrics", &[]).is_ok_and(|response| response.status == 200)
}

#[test]
fn basic_auth_protects_all_paths_except_health_endpoints() {
    let fixture = WebConfigFixture::new();
    let server = fixture.start_server(build_users_yaml("right"));
    let statuses = ["/metrics", "/", "/none", "/-/healthy", "/-/ready"]
        .map(|path| server.connect_client().fetch_path(path, &[]).status);
    assert_eq!(statuses, [401, 401, 401, 200, 503]);
    assert!(
        server
            .connect_client()
            .fetch_path("/", &[])
            .get_header("www-authenticate")
            .unwrap()
            .starts_with("Basic ")
    );
    assert_eq!(
        ["right", "wrong", "right"]
            .map(|password| get_status_with_password(server.connect_client(), password)),
        [200, 401, 200]
    );
    assert_eq!(server.wait_for_rejections(5), [RejectionReason::Unauthorized; 5]);
}

#[test]
fn changed_password_applies_to_next_request() {
    let fixture = WebConfigFixture::new();
    let server = fixture.start_server(build_users_yaml("old"));
    assert_eq!(get_status_with_password(server.connect_client(), "old"), 200);
    fixture.write_file("web.yml", build_users_yaml("new"));
    assert_eq!(
        ["old", "new"].map(|password| get_status_with_password(server.connect_client(), password)),
        [401, 200]
    );
}

#[test]
fn reload_keeps_previous_policy_if_file_is_invalid_empty_or_deleted() {
    let fixture = WebConfigFixture::new();
    let server = fixture.start_server(build_users_yaml("right"));
    let is_unchanged = || {
        ["right", "wrong"].map(|password| get_status_with_password(server.connect_client(), password))
            == [200, 401]
    };
    for yaml in ["basic_auth_users: [", "", "basic_auth_users:\n"] {
        fixture.write_file("web.yml", yaml);
        assert!(is_unchanged(), "{yaml}");
    }
    fs::remove_file(fixture.directory.path().join("web.yml")).unwrap();
    assert!(is_unchanged());
    assert_eq!(
        server.wait_for_rejections(8),
        [RejectionReason::WebConfig, RejectionReason::Unauthorized].repeat(4)
    );
}

#[test]
fn reload_of_truncated_file_keeps_client_certificate_checks() {
    let fixture = WebConfigFixture::new();
    let server =
        fixture.start_server(format!("{TLS_YAML}{CLIENT_AUTH_YAML}  client_allowed_sans: [prometheus]"));
    let unlisted_identity = fixture.authority.issue_identity("unlisted");
    for yaml in ["", TLS_YAML, &format!("{TLS_YAML}{CLIENT_AUTH_YAML}")] {
        fixture.write_file("web.yml", yaml);
        assert!(!can_scrape(server.connect_client()));
        assert!(!can_scrape(fixture.connect_tls_client(&server, Some(&unlisted_identity))));
    }
}

#[test]
fn config_with_byte_order_mark_and_crlf_loads_as_utf8_and_utf16() {
    let fixture = WebConfigFixture::new();
    let text = format!("\u{feff}{TLS_YAML}{}", build_users_yaml("right")).replace('\n', "\r\n");
    let encode_utf16 = |to_bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(to_bytes).collect();
    for bytes in [text.clone().into_bytes(), encode_utf16(u16::to_le_bytes), encode_utf16(u16::to_be_bytes)] {
        let server = fixture.start_server(bytes);
        assert_eq!(
            ["right", "wrong"].map(|password| get_status_with_password(
                fixture.connect_tls_client(&server, None),
                password
            )),
            [200, 401]
        );
    }
}

#[test]
fn client_needs_trusted_certificate_with_allowed_name() {
    let fixture = WebConfigFixture::new();
    let server =
        fixture.start_server(format!("{TLS_YAML}{CLIENT_AUTH_YAML}  client_allowed_sans: [a.example]"));
    assert!(can_scrape(
        fixture.connect_tls_client(&server, Some(&fixture.authority.issue_identity("a.example")))
    ));
    let untrusted_identity = CertificateAuthority::new("other").issue_identity("a.example");
    for identity in [None, Some(&fixture.authority.issue_identity("*.example")), Some(&untrusted_identity)] {
        assert!(!can_scrape(fixture.connect_tls_client(&server, identity)));
    }
    assert!(!can_scrape(server.connect_client()));
    assert_eq!(server.wait_for_rejections(4), [RejectionReason::Tls; 4]);
}

#[test]
fn optional_client_certificate_is_verified_if_presented() {
    let fixture = WebConfigFixture::new();
    let server = fixture.start_server(format!(
        "{TLS_YAML}  client_ca_file: ca.crt\n  client_auth_type: VerifyClientCertIfGiven"
    ));
    assert!(can_scrape(fixture.connect_tls_client(&server, None)));
    assert!(!can_scrape(
        fixture.connect_tls_client(&server, Some(&CertificateAuthority::new("other").issue_identity("a")))
    ));
}

#[test]
fn rotated_certificate_is_served_after_its_key_is_written() {
    let fixture = WebConfigFixture::new();
    let server = fixture.start_server(TLS_YAML);
    let mut keep_alive_client = fixture.connect_tls_client(&server, None);
    keep_alive_client.fetch_path("/metrics", &[]);
    let next_authority = CertificateAuthority::new("next");
    let identity = next_authority.issue_identity("127.0.0.1");
    fixture.write_file("server.crt", &identity.certificate_pem);
    assert!(can_scrape(fixture.connect_tls_client(&server, None)));
    fixture.write_file("server.key", &identity.key_pem);
    assert!(can_scrape(TestClient::connect_tls(server.address, &next_authority, None, ALL_VERSIONS)));
    let last_response = keep_alive_client.fetch_path("/metrics", &[]);
    assert_eq!(last_response.status, 200);
    assert_eq!(last_response.get_header("connection"), Some("close"));
}

#[test]
fn existing_connection_is_closed_if_reloaded_policy_rejects_it() {
    let fixture = WebConfigFixture::new();
    let server = fixture.start_server("# Nothing yet.\n");
    let mut plain_client = server.connect_client();
    plain_client.fetch_path("/metrics", &[]);
    fixture.write_file("web.yml", format!("{TLS_YAML}{CLIENT_AUTH_YAML}"));
    assert!(!can_scrape(plain_client));
    let mut certified_client =
        fixture.connect_tls_client(&server, Some(&fixture.authority.issue_identity("a")));
    certified_client.fetch_path("/metrics", &[]);
    fixture.write_file("ca.crt", CertificateAuthority::new("next").to_pem());
    assert!(!can_scrape(certified_client));
}

#[test]
fn handshake_succeeds_only_with_configured_tls_versions() {
    let fixture = WebConfigFixture::new();
    let suites = "cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256]\n  curve_preferences: [CurveP384]";
    for (setting, expected) in
        [("min_version: TLS13", [false, true]), ("max_version: TLS12", [true, false]), (suites, [true, true])]
    {
        let server = fixture.start_server(format!("{TLS_YAML}  {setting}"));
        let can_scrape_with_version = |version| {
            can_scrape(TestClient::connect_tls(server.address, &fixture.authority, None, &[version]))
        };
        assert_eq!([&TLS12, &TLS13].map(can_scrape_with_version), expected, "{setting}");
    }
}

#[test]
fn handshake_uses_post_quantum_key_exchange_unless_curve_preferences_is_set() {
    let fixture = WebConfigFixture::new();
    for (setting, expected_group) in
        [("", NamedGroup::X25519MLKEM768), ("curve_preferences: [CurveP384]", NamedGroup::secp384r1)]
    {
        let server = fixture.start_server(format!("{TLS_YAML}  {setting}"));
        assert_eq!(negotiate_key_exchange(server.address, &fixture.authority), expected_group, "{setting}");
    }
}

#[test]
fn inline_certificate_and_configured_headers_are_applied() {
    let fixture = WebConfigFixture::new();
    let TlsIdentity { certificate_pem, key_pem } = fixture.authority.issue_identity("127.0.0.1");
    let http_yaml = "http_server_config: {http2: false, headers: {X-Frame-Options: deny}}";
    let server = fixture.start_server(format!(
        "tls_server_config: {{cert: {certificate_pem:?}, key: {key_pem:?}}}\n{http_yaml}"
    ));
    assert_eq!(
        fixture.connect_tls_client(&server, None).fetch_path("/", &[]).get_header("x-frame-options"),
        Some("deny")
    );
}

#[test]
fn tls_server_config_without_certificate_settings_serves_plain_http() {
    let fixture = WebConfigFixture::new();
    for section in ["", "{}", "{cert_file: '', key_file: '', client_auth_type: ''}", "{min_version: TLS13}"] {
        let server = fixture.start_server(format!("tls_server_config: {section}"));
        assert!(can_scrape(server.connect_client()), "{section}");
    }
}

#[test]
fn reload_with_empty_tls_server_config_keeps_tls() {
    let fixture = WebConfigFixture::new();
    let server = fixture.start_server(TLS_YAML);
    fixture.write_file("web.yml", "tls_server_config: {}");
    assert!(can_scrape(fixture.connect_tls_client(&server, None)));
    assert_eq!(server.get_rejections(), [RejectionReason::WebConfig]);
}

#[test]
fn check_web_config_names_the_invalid_key_or_value() {
    let fixture = WebConfigFixture::new();
    let extend_tls_yaml = |line: &str| format!("{TLS_YAML}  {line}");
    for (yaml, expected_text) in [
        (format!("{}  zoë: x", build_users_yaml("right")), "duplicate key `zoë`"),
        ("tls_server_config: {client_auth_type: NoClientCert}".to_owned(), "cert_file"),
        ("tls_server_config: {client_ca_file: ca.crt}".to_owned(), "cert_file"),
        ("tls_server_config: {client_allowed_sans: [a]}".to_owned(), "cert_file"),
        ("rate_limit: {burst: 1}".to_owned(), "rate_limit"),
        ("http_server_config: {http2: true}".to_owned(), "http2"),
        ("http_server_config: {headers: {Server: x}}".to_owned(), "Server"),
        ("basic_auth_users: {bob: plain}".to_owned(), "bob"),
        ("tls_server_config: {cert_file: server.crt}".to_owned(), "key_file"),
        ("tls_server_config: {cert_file: server.key, key_file: server.key}".to_owned(), "cert_file"),
        ("tls_server_config: {cert_file: ca.crt, key_file: server.key}".to_owned(), "pair"),
        ("tls_server_config: {cert_file: missing.crt}".to_owned(), "missing.crt"),
        ("tls_server_config: {cert_file: .}".to_owned(), "regular file"),
        (extend_tls_yaml("cert: x"), "inline"),
        (extend_tls_yaml("certfile: x"), "certfile"),
        (extend_tls_yaml("min_version: TLS10"), "TLS10"),
        (extend_tls_yaml("min_version: TLS13\n  max_version: TLS12"), "max_version"),
        (extend_tls_yaml("cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]"), "RC4"),
        (extend_tls_yaml("client_auth_type: RequireAnyClientCert"), "RequireAnyClientCert"),
        (extend_tls_yaml("client_auth_type: RequireAndVerifyClientCert"), "client_ca_file"),
        (extend_tls_yaml("client_ca_file: ca.crt"), "client_auth_type"),
        (extend_tls_yaml("client_allowed_sans: [a]"), "client_allowed_sans"),
    ] {
        let error = check_web_config(&fixture.write_file("web.yml", &yaml)).unwrap_err();
        let message = error.to_string();
        assert!(
            error.is_configuration() && message.contains(expected_text) && message.contains("web.yml"),
            "{message}"
        );
    }
}
