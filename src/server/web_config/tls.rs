//! [`TlsPolicy`]: validates `tls_server_config`, builds the rustls configuration, and checks client
//! certificates.
//!
//! rustls verifies a client's chain during the handshake. The caller must then check its subject
//! alternative names with [`TlsPolicy::has_allowed_name`].

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::version::{TLS12, TLS13};
use rustls::{RootCertStore, ServerConfig, SupportedCipherSuite, SupportedProtocolVersion};
use tokio_rustls::TlsAcceptor;

use super::schema::{ClientAuthType, KeyExchangeCurve, PemSetting, TlsServerConfig, TlsVersion};
use super::subject_alt_names::parse_subject_alt_names;
use super::watched_files::WatchedFiles;
use crate::server::error::WebConfigError;

pub struct TlsPolicy {
    server_config: Arc<ServerConfig>,
    client_verifier: Arc<dyn ClientCertVerifier>,
    /// The value of `client_allowed_sans`. `None` allows every name.
    allowed_names: Option<Vec<String>>,
}

impl TlsPolicy {
    /// Validates `config` and builds the policy. Reads its PEM files through `files`, and resolves relative paths from
    /// `base_directory`.
    pub fn from_config(
        config: &TlsServerConfig,
        base_directory: &Path,
        files: &mut WatchedFiles,
    ) -> Result<Self, WebConfigError> {
        let certificate_pem = read_required_pem(&config.get_certificate(), base_directory, files)?;
        let private_key_pem = read_required_pem(&config.get_private_key(), base_directory, files)?;
        let client_ca_pem = read_optional_pem(&config.get_client_ca(), base_directory, files)?;

        let certificate_chain = parse_certificates("cert_file", &certificate_pem)?;
        let private_key = PrivateKeyDer::from_pem_slice(private_key_pem.as_bytes()).map_err(|_| {
            WebConfigError::for_key(
                "key_file",
                "no private key found; expected an unencrypted key in PEM format",
            )
        })?;
        let provider = Arc::new(build_crypto_provider(config)?);
        let client_verifier =
            build_client_verifier(config.client_auth_type, client_ca_pem.as_deref(), &provider)?;
        let mut server_config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&select_protocol_versions(config)?)
            .map_err(|error| WebConfigError::for_key("cipher_suites", error))?
            .with_client_cert_verifier(Arc::clone(&client_verifier))
            .with_single_cert(certificate_chain, private_key)
            .map_err(|error| {
                let message = format!("the certificate and the private key are not a valid pair: {error}");
                WebConfigError::for_key("cert_file and key_file", message)
            })?;
        server_config.ignore_client_order = config.prefer_server_cipher_suites.unwrap_or(true);
        // Scrapers reuse their connections, so session resumption would use memory and save no handshakes.
        server_config.session_storage = Arc::new(NoServerSessionStorage {});
        server_config.send_tls13_tickets = 0;
        Ok(Self {
            server_config: Arc::new(server_config),
            client_verifier,
            allowed_names: validate_allowed_names(config)?,
        })
    }

    pub fn create_acceptor(&self) -> TlsAcceptor {
        Arc::clone(&self.server_config).into()
    }

    pub fn requires_client_certificate(&self) -> bool {
        self.client_verifier.client_auth_mandatory()
    }

    pub fn restricts_client_names(&self) -> bool {
        self.allowed_names.is_some()
    }

    /// Returns whether a handshake in which the client presents `chain` would succeed now.
    pub fn is_chain_trusted(&self, chain: &[CertificateDer]) -> bool {
        match chain.split_first() {
            Some((leaf, intermediates)) if self.client_verifier.offer_client_auth() => {
                self.client_verifier.verify_client_cert(leaf, intermediates, UnixTime::now()).is_ok()
            }
            _ => !self.requires_client_certificate(),
        }
    }

    /// Returns whether the leaf of the verified `chain` has a name in `client_allowed_sans`. Returns true if
    /// that key is not set.
    pub fn has_allowed_name(&self, chain: &[CertificateDer]) -> bool {
        let Some(allowed_names) = &self.allowed_names else { return true };
        let Some(leaf) = chain.first() else { return false };
        match parse_subject_alt_names(leaf) {
            Ok(names) => names.iter().any(|name| allowed_names.contains(name)),
            Err(error) => {
                tracing::debug!(%error, "cannot parse the subject alternative names of a client certificate");
                false
            }
        }
    }
}

/// Returns the setting's inline text or the contents of its file, or `None` if neither is set. Fails if both are set.
fn read_optional_pem(
    setting: &PemSetting,
    base_directory: &Path,
    files: &mut WatchedFiles,
) -> Result<Option<String>, WebConfigError> {
    match (setting.path, setting.inline_text) {
        (Some(_), Some(_)) => {
            let inline_key = setting.file_key.trim_suffix("_file");
            let message = format!("the inline key `{inline_key}` is also set; remove one of the two keys");
            Err(WebConfigError::for_key(setting.file_key, message))
        }
        // The error about a missing file would quote a private key.
        (Some(path), None) if path.contains("-----") => {
            let inline_key = setting.file_key.trim_suffix("_file");
            let message =
                format!("the value is PEM text, and a path is expected; use the key `{inline_key}` for it");
            Err(WebConfigError::for_key(setting.file_key, message))
        }
        (Some(path), None) => files.read_text(&base_directory.join(path)).map(Some),
        (None, inline_text) => Ok(inline_text.map(str::to_owned)),
    }
}

fn read_required_pem(
    setting: &PemSetting,
    base_directory: &Path,
    files: &mut WatchedFiles,
) -> Result<String, WebConfigError> {
    read_optional_pem(setting, base_directory, files)?.ok_or_else(|| {
        WebConfigError::for_key(setting.file_key, "not set, but TLS requires it; set it to a PEM file")
    })
}

/// Parses one or more PEM certificates. `key` is the YAML key for error messages.
fn parse_certificates(key: &'static str, pem: &str) -> Result<Vec<CertificateDer<'static>>, WebConfigError> {
    let certificates = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| WebConfigError::for_key(key, format!("invalid PEM: {error}")))?;
    if certificates.is_empty() {
        return Err(WebConfigError::for_key(
            key,
            "no certificate found; expected certificates in PEM format",
        ));
    }
    Ok(certificates)
}

/// Returns `client_allowed_sans`, if it is set. Fails if it is empty or client certificates are not required.
fn validate_allowed_names(config: &TlsServerConfig) -> Result<Option<Vec<String>>, WebConfigError> {
    const KEY: &str = "client_allowed_sans";
    let Some(names) = &config.client_allowed_sans else { return Ok(None) };
    if names.is_empty() {
        let message = "the list is empty, which would reject every client; add a name or remove the key";
        return Err(WebConfigError::for_key(KEY, message));
    }
    if config.client_auth_type != ClientAuthType::RequireAndVerifyClientCert {
        let message =
            "client certificates are not required; set client_auth_type: RequireAndVerifyClientCert";
        return Err(WebConfigError::for_key(KEY, message));
    }
    Ok(Some(names.clone()))
}

/// Returns the verifier of client certificates for `auth_type`.
///
/// Fails if `client_ca_pem` is invalid, is missing although certificates are requested, or is set although they are
/// not.
fn build_client_verifier(
    auth_type: ClientAuthType,
    client_ca_pem: Option<&str>,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<dyn ClientCertVerifier>, WebConfigError> {
    const KEY: &str = "client_ca_file";
    if matches!(auth_type, ClientAuthType::Unset | ClientAuthType::NoClientCert) {
        if client_ca_pem.is_some() {
            let message =
                "client certificates are not requested; set client_auth_type: RequireAndVerifyClientCert";
            return Err(WebConfigError::for_key(KEY, message));
        }
        return Ok(WebPkiClientVerifier::no_client_auth());
    }
    let Some(client_ca_pem) = client_ca_pem else {
        let message =
            format!("not set, but client_auth_type: {auth_type:?} requires it; set it to a PEM file");
        return Err(WebConfigError::for_key(KEY, message));
    };
    let mut roots = RootCertStore::empty();
    for certificate in parse_certificates(KEY, client_ca_pem)? {
        roots.add(certificate).map_err(|error| WebConfigError::for_key(KEY, error))?;
    }
    let mut builder = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), Arc::clone(provider));
    if auth_type == ClientAuthType::VerifyClientCertIfGiven {
        builder = builder.allow_unauthenticated();
    }
    builder.build().map_err(|error| WebConfigError::for_key(KEY, error))
}

/// Returns the versions from `min_version` to `max_version`, by default TLS 1.2 and 1.3. Fails if there are none.
fn select_protocol_versions(
    config: &TlsServerConfig,
) -> Result<Vec<&'static SupportedProtocolVersion>, WebConfigError> {
    let min_version = config.min_version.unwrap_or(TlsVersion::Tls12);
    let max_version = config.max_version.unwrap_or(TlsVersion::Tls13);
    match (min_version, max_version) {
        (TlsVersion::Tls12, TlsVersion::Tls12) => Ok(vec![&TLS12]),
        (TlsVersion::Tls12, TlsVersion::Tls13) => Ok(vec![&TLS13, &TLS12]),
        (TlsVersion::Tls13, TlsVersion::Tls13) => Ok(vec![&TLS13]),
        (TlsVersion::Tls13, TlsVersion::Tls12) => {
            let message = "TLS13 is greater than max_version, which is TLS12; change one of the two keys";
            Err(WebConfigError::for_key("min_version", message))
        }
    }
}

/// Returns the default provider, restricted to `cipher_suites` and `curve_preferences` if they are set.
fn build_crypto_provider(config: &TlsServerConfig) -> Result<CryptoProvider, WebConfigError> {
    let mut provider = aws_lc_rs::default_provider();
    if !config.cipher_suites.is_empty() {
        // As in Go, `cipher_suites` does not restrict TLS 1.3.
        provider.cipher_suites.retain(|suite| suite.tls13().is_some());
        for name in &config.cipher_suites {
            provider.cipher_suites.push(find_cipher_suite(name)?);
        }
    }
    if !config.curve_preferences.is_empty() {
        let to_key_exchange_group = |curve: &KeyExchangeCurve| match curve {
            KeyExchangeCurve::P256 => aws_lc_rs::kx_group::SECP256R1,
            KeyExchangeCurve::P384 => aws_lc_rs::kx_group::SECP384R1,
            KeyExchangeCurve::X25519 => aws_lc_rs::kx_group::X25519,
        };
        provider.kx_groups = config.curve_preferences.iter().map(to_key_exchange_group).collect();
    }
    Ok(provider)
}

/// Returns the suite with the IANA name `name`. The error lists the supported names.
fn find_cipher_suite(name: &str) -> Result<SupportedCipherSuite, WebConfigError> {
    let matching_suite = aws_lc_rs::ALL_CIPHER_SUITES.iter().find(|suite| get_iana_name(suite) == name);
    matching_suite.copied().ok_or_else(|| {
        let supported_names: Vec<_> = aws_lc_rs::ALL_CIPHER_SUITES.iter().map(get_iana_name).collect();
        let message = format!("{name:?} is not supported; use one of {}", supported_names.join(", "));
        WebConfigError::for_key("cipher_suites", message)
    })
}

/// Returns the name that IANA and Go use. rustls has the prefix `TLS13_` where they have `TLS_`.
fn get_iana_name(suite: &SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}
