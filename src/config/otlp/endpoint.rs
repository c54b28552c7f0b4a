//! [`OtlpEndpoint`]: the validated URL of an OTLP receiver.
//!
//! A URL can have a secret in its user information, its path and its query. `Display` and `Debug` therefore show only
//! the scheme, the host and the port, and a parse error quotes nothing.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use percent_encoding::percent_decode_str;

use super::headers::{Header, parse_header};

const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;

/// The parts of a receiver's URL.
#[derive(Clone, PartialEq)]
pub struct OtlpEndpoint {
    /// Whether the scheme is `https`.
    pub uses_tls: bool,
    /// The host's name or address. An IPv6 address has no brackets.
    pub host: String,
    /// The port, or the scheme's default.
    pub port: u16,
    /// The host and the port as the URL has them, which is the value of the header `Host`.
    pub authority: String,
    /// The path, which begins with `/`, and the query.
    pub path_and_query: String,
    /// `USER:PASSWORD`, percent-decoded.
    pub credentials: Option<String>,
}

impl OtlpEndpoint {
    /// Parses `url`. The error is the predicate of a sentence about the URL.
    pub(super) fn from_url(url: &str) -> Result<OtlpEndpoint, &'static str> {
        const SCHEME_PROBLEM: &str = "does not begin with http:// or https://";
        let url = url.trim();
        let uri = Uri::try_from(url)
            .map_err(|_| if url.contains("://") { "is not a valid URL" } else { SCHEME_PROBLEM })?;
        let uses_tls = match uri.scheme_str() {
            Some("http") => false,
            Some("https") => true,
            _ => return Err(SCHEME_PROBLEM),
        };
        let full_authority = uri.authority().map_or("", |authority| authority.as_str());
        // A password with `/`, `?` or `#` ends the authority early, and its start would be shown as the host.
        if url.matches('@').count() > full_authority.matches('@').count() {
            return Err("has `@` after its host, or a password that is not percent-encoded");
        }
        let (user_information, authority) = full_authority.rsplit_once('@').unwrap_or(("", full_authority));
        let host = uri.host().filter(|host| !host.is_empty()).ok_or("has no host")?;
        let port = match uri.port_u16() {
            Some(port) if port > 0 => port,
            None if authority == host && uses_tls => HTTPS_PORT,
            None if authority == host => HTTP_PORT,
            _ => return Err("has a port that is not a number from 1 to 65535"),
        };
        let credentials = (!user_information.is_empty()).then(|| {
            let (user, password) = user_information.split_once(':').unwrap_or((user_information, ""));
            percent_decode_str(&format!("{user}:{password}")).decode_utf8_lossy().into_owned()
        });
        Ok(OtlpEndpoint {
            uses_tls,
            host: host.trim_matches(['[', ']']).to_owned(),
            port,
            authority: authority.to_owned(),
            path_and_query: match uri.query() {
                Some(query) => format!("{}?{query}", uri.path()),
                None => uri.path().to_owned(),
            },
            credentials,
        })
    }

    /// Appends `v1/metrics` to the path, as a base URL requires.
    pub(super) fn append_metrics_path(&mut self) {
        let query_start = self.path_and_query.find('?').unwrap_or(self.path_and_query.len());
        let (path, query) = self.path_and_query.split_at(query_start);
        self.path_and_query = format!("{}/v1/metrics{query}", path.trim_suffix('/'));
    }

    /// Returns the header for basic authentication, if the URL has credentials.
    pub(super) fn get_authorization_header(&self) -> Option<Header> {
        let token = BASE64_STANDARD.encode(self.credentials.as_ref()?);
        parse_header("authorization", &format!("Basic {token}")).ok()
    }
}

impl fmt::Display for OtlpEndpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.uses_tls { "https" } else { "http" };
        write!(formatter, "{scheme}://{}", self.authority)
    }
}

impl fmt::Debug for OtlpEndpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_url_splits_url_and_applies_default_port() {
        for (url, expected) in [
            ("http://collector", ("collector", 80, "collector", "/")),
            ("HTTPS://collector?a=b", ("collector", 443, "collector", "/?a=b")),
            ("https://user:pass@[::1]:4318/v1/metrics\n", ("::1", 4318, "[::1]:4318", "/v1/metrics")),
        ] {
            let endpoint = OtlpEndpoint::from_url(url).unwrap();
            let actual = (&*endpoint.host, endpoint.port, &*endpoint.authority, &*endpoint.path_and_query);
            assert_eq!(actual, expected, "{url}");
        }
    }

    #[test]
    fn from_url_rejects_invalid_url() {
        for (url, expected_problem) in [
            ("collector:4318", "does not begin with http"),
            ("collector:4318/v1/metrics", "does not begin with http"),
            ("grpc://collector:4317", "does not begin with http"),
            ("http://a b", "not a valid URL"),
            ("http://:4318", "no host"),
            ("http://collector:99999", "port"),
            ("http://collector:0", "port"),
            ("http://user:123/456@collector", "percent-encoded"),
        ] {
            let problem = OtlpEndpoint::from_url(url).unwrap_err();
            assert!(problem.contains(expected_problem), "{url}: {problem}");
        }
    }

    #[test]
    fn append_metrics_path_keeps_prefix_and_query() {
        for (url, expected) in [
            ("http://collector", "/v1/metrics"),
            ("http://collector/otlp", "/otlp/v1/metrics"),
            ("http://collector/otlp/?a=b", "/otlp/v1/metrics?a=b"),
        ] {
            let mut endpoint = OtlpEndpoint::from_url(url).unwrap();
            endpoint.append_metrics_path();
            assert_eq!(endpoint.path_and_query, expected);
        }
    }
}
