//! Content negotiation for `/metrics`: selects the [`ExpositionFormat`] from the `Accept` header and the
//! [`ContentEncoding`] from the `Accept-Encoding` header.
//!
//! Negotiation never fails. A missing or malformed header selects uncompressed text.

use hyper::HeaderMap;
use hyper::header::{ACCEPT, ACCEPT_ENCODING, HeaderName};

use super::handler::ExpositionFormat;

/// The compression of a response body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ContentEncoding {
    Identity,
    Gzip,
}

/// One element of a header such as `text/plain;version=0.0.4;q=0.5, */*;q=0.1`.
struct AcceptElement<'a> {
    /// The media range or content coding.
    name: &'a str,
    /// The text after the first semicolon.
    parameters: &'a str,
}

impl AcceptElement<'_> {
    fn has_name(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    fn get_parameter(&self, name: &str) -> Option<&str> {
        let mut pairs = self.parameters.split(';').filter_map(|pair| pair.split_once('='));
        let (_, value) = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
        Some(value.trim().trim_matches('"'))
    }

    /// Returns the `q` parameter: 1 if it is absent, and 0 if it is malformed.
    fn get_quality(&self) -> f32 {
        self.get_parameter("q").map_or(1.0, |quality| quality.parse().unwrap_or(0.0))
    }

    fn is_delimited_protobuf(&self) -> bool {
        self.has_name("application/vnd.google.protobuf")
            && self.get_parameter("proto") == Some("io.prometheus.client.MetricFamily")
            && self.get_parameter("encoding") == Some("delimited")
    }
}

/// Yields the comma-separated elements of every header with `header_name`. Skips values that are not ASCII text.
fn parse_elements(headers: &HeaderMap, header_name: HeaderName) -> impl Iterator<Item = AcceptElement<'_>> {
    let values = headers.get_all(header_name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(|element| {
        let (name, parameters) = element.split_once(';').unwrap_or((element, ""));
        AcceptElement { name: name.trim(), parameters }
    })
}

/// Returns the quality of the first of `names` that the header lists, or 0 if it lists none. `names` is
/// ordered from specific to general, so that an exact name overrides a wildcard.
fn find_quality(headers: &HeaderMap, header_name: &HeaderName, names: &[&str]) -> f32 {
    let find_max_quality = |name: &&str| {
        parse_elements(headers, header_name.clone())
            .filter(|element| element.has_name(name))
            .map(|element| element.get_quality())
            .reduce(f32::max)
    };
    names.iter().find_map(find_max_quality).unwrap_or(0.0)
}

/// Selects protobuf if `Accept` lists it with at least the quality of text. Otherwise selects text, even
/// if `Accept` does not list it.
pub fn select_format(headers: &HeaderMap) -> ExpositionFormat {
    let text_quality = find_quality(headers, &ACCEPT, &["text/plain", "text/*", "*/*"]);
    let prefers_protobuf = parse_elements(headers, ACCEPT)
        .filter(AcceptElement::is_delimited_protobuf)
        .map(|element| element.get_quality())
        .any(|quality| quality > 0.0 && quality >= text_quality);
    if prefers_protobuf { ExpositionFormat::Protobuf } else { ExpositionFormat::Text }
}

/// Selects gzip if `Accept-Encoding` allows it with at least the quality of `identity`.
pub fn select_encoding(headers: &HeaderMap) -> ContentEncoding {
    let gzip_quality = find_quality(headers, &ACCEPT_ENCODING, &["gzip", "*"]);
    let identity_quality = find_quality(headers, &ACCEPT_ENCODING, &["identity"]);
    let prefers_gzip = gzip_quality > 0.0 && gzip_quality >= identity_quality;
    if prefers_gzip { ContentEncoding::Gzip } else { ContentEncoding::Identity }
}

pub fn get_content_type(format: ExpositionFormat) -> &'static str {
    match format {
        ExpositionFormat::Text => "text/plain; version=0.0.4; charset=utf-8",
        ExpositionFormat::Protobuf => {
            "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ExpositionFormat::{Protobuf, Text};
    use super::*;

    const PROTOBUF: &str =
        "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited";

    fn build_headers(name: HeaderName, value: &str) -> HeaderMap {
        HeaderMap::from_iter([(name, value.parse().unwrap())])
    }

    #[test]
    fn select_format_returns_protobuf_only_if_its_quality_is_at_least_that_of_text() {
        for (accept, expected) in [
            (format!("{PROTOBUF},text/plain;version=0.0.4;q=0.5,*/*;q=0.1"), Protobuf),
            (format!("application/openmetrics-text, {PROTOBUF}; Q=0.3, */*;q=0.2"), Protobuf),
            (format!("*/*, text/plain;q=0.1, {PROTOBUF};q=0.2"), Protobuf),
            (format!("{PROTOBUF};q=0.4,text/plain;q=0.5"), Text),
            (format!("{PROTOBUF};q=0"), Text),
            (format!("{PROTOBUF};q=NaN"), Text),
            (PROTOBUF.replace("delimited", "text"), Text),
            ("*/*".to_owned(), Text),
            (";=,,;q".to_owned(), Text),
        ] {
            assert_eq!(select_format(&build_headers(ACCEPT, &accept)), expected, "{accept}");
        }
    }

    #[test]
    fn select_encoding_returns_gzip_only_if_its_quality_is_at_least_that_of_identity() {
        for value in ["gzip", "br, GZIP;q=0.5", "*"] {
            let headers = build_headers(ACCEPT_ENCODING, value);
            assert_eq!(select_encoding(&headers), ContentEncoding::Gzip, "{value}");
        }
        for value in ["", "br", "gzip;q=0", "*, gzip;q=0", "identity, gzip;q=0.5"] {
            let headers = build_headers(ACCEPT_ENCODING, value);
            assert_eq!(select_encoding(&headers), ContentEncoding::Identity, "{value}");
        }
    }
}
