//! Extracts a certificate's subject alternative names (RFC 5280, 4.2.1.6) for `client_allowed_sans`.
//!
//! rustls only matches host names, and expands wildcards. `client_allowed_sans` needs exact matches, and
//! also e-mail addresses and URIs such as SPIFFE ids. Only certificates that rustls has verified are parsed.

use std::net::IpAddr;

use x509_cert::Certificate;
use x509_cert::der::{self, Decode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

/// Returns the DNS names, IP addresses, e-mail addresses and URIs of a certificate, formatted as in Go.
pub fn parse_subject_alt_names(certificate_der: &[u8]) -> der::Result<Vec<String>> {
    let certificate = Certificate::from_der(certificate_der)?;
    let Some((_is_critical, SubjectAltName(names))) = certificate.tbs_certificate().get_extension()? else {
        return Ok(Vec::new());
    };
    Ok(names.iter().filter_map(format_name).collect())
}

/// Formats a DNS name, e-mail address, URI or IP address. Returns `None` for other types or an invalid address.
fn format_name(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(text)
        | GeneralName::Rfc822Name(text)
        | GeneralName::UniformResourceIdentifier(text) => Some(text.to_string()),
        GeneralName::IpAddress(octets) => Some(parse_ip_address(octets.as_bytes())?.to_string()),
        _ => None,
    }
}

/// Converts 4 or 16 octets. As in Go, an IPv4-mapped IPv6 address becomes an IPv4 address.
fn parse_ip_address(octets: &[u8]) -> Option<IpAddr> {
    if let Ok(ipv4_octets) = <[u8; 4]>::try_from(octets) {
        return Some(IpAddr::from(ipv4_octets));
    }
    let ipv6_octets = <[u8; 16]>::try_from(octets).ok()?;
    Some(IpAddr::from(ipv6_octets).to_canonical())
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, KeyPair, SanType};

    use super::*;

    fn generate_certificate(names: Vec<SanType>) -> Vec<u8> {
        let mut parameters = CertificateParams::default();
        parameters.subject_alt_names = names;
        parameters.self_signed(&KeyPair::generate().unwrap()).unwrap().der().to_vec()
    }

    #[test]
    fn parse_subject_alt_names_returns_dns_ip_email_and_uri_names() {
        let certificate = generate_certificate(vec![
            SanType::DnsName("*.example".try_into().unwrap()),
            SanType::IpAddress("127.0.0.1".parse().unwrap()),
            SanType::IpAddress("::1".parse().unwrap()),
            SanType::IpAddress("::ffff:192.0.2.1".parse().unwrap()),
            SanType::Rfc822Name("ops@example.test".try_into().unwrap()),
            SanType::URI("spiffe://example/p".try_into().unwrap()),
        ]);
        let expected =
            ["*.example", "127.0.0.1", "::1", "192.0.2.1", "ops@example.test", "spiffe://example/p"];
        assert_eq!(parse_subject_alt_names(&certificate).unwrap(), expected);
    }

    #[test]
    fn parse_subject_alt_names_returns_no_names_without_the_extension() {
        assert!(parse_subject_alt_names(&generate_certificate(Vec::new())).unwrap().is_empty());
    }

    #[test]
    fn parse_subject_alt_names_returns_error_for_truncated_certificate() {
        let certificate = generate_certificate(vec![SanType::DnsName("a.example".try_into().unwrap())]);
        for length in 0..certificate.len() {
            assert!(parse_subject_alt_names(&certificate[..length]).is_err(), "length {length}");
        }
    }
}
