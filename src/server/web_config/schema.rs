//! The supported keys of the exporter-toolkit's web configuration, as serde types.
//!
//! [`WebConfigFile`] is the root. An unknown or duplicate key is an error that names the key. As in
//! exporter-toolkit, an empty string means that a key is not set; templates write such values.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::yaml::{self, Disclosure, YamlFileKind, parse_yaml};

const FILE_KIND: YamlFileKind = YamlFileKind {
    example_keys: "`tls_server_config:`, `cert_file: server.crt` or `USER: HASH`",
    disclosure: Disclosure::ValuesOf(&[
        "tls_server_config",
        "cert_file",
        "key_file",
        "client_ca_file",
        "client_auth_type",
        "client_allowed_sans",
        "min_version",
        "max_version",
        "cipher_suites",
        "prefer_server_cipher_suites",
        "curve_preferences",
        "http_server_config",
        "http2",
        "headers",
    ]),
};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebConfigFile {
    pub tls_server_config: Option<TlsServerConfig>,
    pub http_server_config: Option<HttpServerConfig>,
    pub basic_auth_users: Option<BTreeMap<String, String>>,
}

impl WebConfigFile {
    /// Parses a web configuration. An empty document is valid and sets nothing.
    pub fn from_yaml(text: &str) -> Result<Self, yaml::Error> {
        parse_yaml(text, &FILE_KIND)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TlsServerConfig {
    cert: Option<String>,
    cert_file: Option<String>,
    key: Option<String>,
    key_file: Option<String>,
    client_ca: Option<String>,
    client_ca_file: Option<String>,
    pub client_auth_type: ClientAuthType,
    pub client_allowed_sans: Option<Vec<String>>,
    pub min_version: Option<TlsVersion>,
    pub max_version: Option<TlsVersion>,
    pub cipher_suites: Vec<String>,
    pub prefer_server_cipher_suites: Option<bool>,
    pub curve_preferences: Vec<KeyExchangeCurve>,
}

impl TlsServerConfig {
    /// Returns whether the section enables TLS. As in exporter-toolkit, it does not if it sets no
    /// certificate, key, client CA or `client_auth_type`. Unlike there, `client_allowed_sans` also enables
    /// TLS, so that a restriction on clients is never silently ignored.
    pub fn is_enabled(&self) -> bool {
        let pem_settings = [self.get_certificate(), self.get_private_key(), self.get_client_ca()];
        pem_settings.iter().any(|setting| setting.inline_text.is_some() || setting.path.is_some())
            || self.client_auth_type != ClientAuthType::Unset
            || self.client_allowed_sans.as_ref().is_some_and(|names| !names.is_empty())
    }

    pub fn get_certificate(&self) -> PemSetting<'_> {
        PemSetting::new("cert_file", self.cert_file.as_deref(), self.cert.as_deref())
    }

    pub fn get_private_key(&self) -> PemSetting<'_> {
        PemSetting::new("key_file", self.key_file.as_deref(), self.key.as_deref())
    }

    pub fn get_client_ca(&self) -> PemSetting<'_> {
        PemSetting::new("client_ca_file", self.client_ca_file.as_deref(), self.client_ca.as_deref())
    }
}

/// The two alternative keys for one PEM value, such as `cert_file` and `cert`. Neither value is empty.
pub struct PemSetting<'a> {
    /// The name of the key that holds the path.
    pub file_key: &'static str,
    pub path: Option<&'a str>,
    pub inline_text: Option<&'a str>,
}

impl<'a> PemSetting<'a> {
    fn new(file_key: &'static str, path: Option<&'a str>, inline_text: Option<&'a str>) -> Self {
        Self {
            file_key,
            path: path.filter(|path| !path.is_empty()),
            inline_text: inline_text.filter(|text| !text.is_empty()),
        }
    }
}

/// Go's `RequestClientCert` and `RequireAnyClientCert` are not supported, because they accept any
/// certificate without verification.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub enum ClientAuthType {
    /// Like `NoClientCert`, except that it does not enable TLS. The parser passes a missing value as `~`.
    #[default]
    #[serde(rename = "", alias = "~")]
    Unset,
    NoClientCert,
    VerifyClientCertIfGiven,
    RequireAndVerifyClientCert,
}

#[derive(Clone, Copy, Deserialize, PartialEq, PartialOrd)]
#[serde(rename_all = "UPPERCASE")]
pub enum TlsVersion {
    Tls12,
    Tls13,
}

#[derive(Clone, Copy, Deserialize)]
pub enum KeyExchangeCurve {
    #[serde(rename = "CurveP256")]
    P256,
    #[serde(rename = "CurveP384")]
    P384,
    X25519,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpServerConfig {
    pub http2: bool,
    pub headers: BTreeMap<String, String>,
}
