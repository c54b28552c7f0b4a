//! [`AccessPolicy`]: one validated version of the web configuration.
//!
//! A policy's settings are immutable. A reload creates a new policy.

use std::path::Path;

use hyper::HeaderMap;
use hyper::header::{self, HeaderName, HeaderValue};
use rustls::pki_types::CertificateDer;

use super::basic_auth::BasicAuth;
use super::schema::{HttpServerConfig, TlsServerConfig, WebConfigFile};
use super::tls::TlsPolicy;
use super::watched_files::WatchedFiles;
use crate::server::error::WebConfigError;

/// The headers that exporter-toolkit allows. Others, such as `Content-Length`, could corrupt a response.
const CONFIGURABLE_HEADERS: [HeaderName; 5] = [
    header::CONTENT_SECURITY_POLICY,
    header::STRICT_TRANSPORT_SECURITY,
    header::X_CONTENT_TYPE_OPTIONS,
    header::X_FRAME_OPTIONS,
    header::X_XSS_PROTECTION,
];

/// The default policy has no TLS and no authentication.
#[derive(Default)]
pub struct AccessPolicy {
    pub tls: Option<TlsPolicy>,
    basic_auth: Option<BasicAuth>,
    /// Added to every response.
    pub response_headers: HeaderMap,
}

impl AccessPolicy {
    /// Loads the YAML file at `path`. All files are read through `files`.
    pub fn from_file(path: &Path, files: &mut WatchedFiles) -> Result<Self, WebConfigError> {
        let config = WebConfigFile::from_yaml(&files.read_text(path)?).map_err(WebConfigError::Yaml)?;
        let base_directory = path.parent().unwrap_or(path);
        let tls = match config.tls_server_config.filter(TlsServerConfig::is_enabled) {
            Some(tls_config) => Some(TlsPolicy::from_config(&tls_config, base_directory, files)?),
            None => None,
        };
        Ok(Self {
            tls,
            basic_auth: BasicAuth::from_hashes(config.basic_auth_users.unwrap_or_default())?,
            response_headers: parse_http_config(config.http_server_config.unwrap_or_default())?,
        })
    }

    /// Returns an error if `previous` has a security setting that this policy lacks. A file that is read
    /// while it is being rewritten is often valid YAML with such settings missing.
    pub fn check_no_setting_removed(&self, previous: &Self) -> Result<(), WebConfigError> {
        let settings = self.list_security_settings();
        match previous.list_security_settings().into_iter().find(|setting| !settings.contains(setting)) {
            Some(setting) => Err(WebConfigError::SecuritySettingRemoved { setting }),
            None => Ok(()),
        }
    }

    /// Returns the YAML names of the enabled security settings.
    fn list_security_settings(&self) -> Vec<&'static str> {
        let mut settings = Vec::new();
        if let Some(tls) = &self.tls {
            settings.push("tls_server_config");
            if tls.requires_client_certificate() {
                settings.push("RequireAndVerifyClientCert");
            }
            if tls.restricts_client_names() {
                settings.push("client_allowed_sans");
            }
        }
        if self.basic_auth.is_some() {
            settings.push("basic_auth_users");
        }
        settings
    }

    /// Returns true if the `Authorization` header has valid credentials, or if no users are configured.
    pub async fn is_authorized(&self, authorization: Option<&HeaderValue>) -> bool {
        match &self.basic_auth {
            Some(basic_auth) => basic_auth.is_authorized(authorization).await,
            None => true,
        }
    }

    /// Returns whether this policy allows a connection that was established under an earlier policy.
    /// `client_chain` is `None` for a connection without TLS.
    pub fn allows_existing_connection(&self, client_chain: Option<&[CertificateDer]>) -> bool {
        let Some(tls) = &self.tls else { return true };
        client_chain.is_some_and(|chain| tls.is_chain_trusted(chain) && tls.has_allowed_name(chain))
    }
}

/// Validates `http_server_config` and returns its response headers. Headers with empty values are omitted.
fn parse_http_config(config: HttpServerConfig) -> Result<HeaderMap, WebConfigError> {
    if config.http2 {
        let message = "the value is true, but only HTTP/1 is supported; remove the key or set it to false";
        return Err(WebConfigError::for_key("http2", message));
    }
    config
        .headers
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| parse_header(name, value))
        .collect()
}

/// Parses one configured response header. Fails unless `name` is in `CONFIGURABLE_HEADERS` and `value` is valid.
fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), WebConfigError> {
    const KEY: &str = "headers";
    let matching_name =
        CONFIGURABLE_HEADERS.into_iter().find(|header| name.eq_ignore_ascii_case(header.as_str()));
    let Some(header_name) = matching_name else {
        let message = format!("{name:?} is not supported; use one of {CONFIGURABLE_HEADERS:?}");
        return Err(WebConfigError::for_key(KEY, message));
    };
    let Ok(header_value) = HeaderValue::try_from(value) else {
        let message = format!("{name:?} has the value {value:?}; use one line without control characters");
        return Err(WebConfigError::for_key(KEY, message));
    };
    Ok((header_name, header_value))
}
