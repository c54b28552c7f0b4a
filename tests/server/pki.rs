//! Generates certificate authorities and certificates for tests.

use std::fs;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// A self-signed certificate authority.
pub struct CertificateAuthority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its private key.
pub struct TlsIdentity {
    pub certificate_pem: String,
    pub key_pem: String,
}

impl CertificateAuthority {
    pub fn new(common_name: &str) -> Self {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(DnType::CommonName, common_name);
        Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn to_pem(&self) -> String {
        self.0.pem()
    }

    pub fn issue_identity(&self, subject_alt_name: &str) -> TlsIdentity {
        let key = KeyPair::generate().unwrap();
        let parameters = CertificateParams::new([subject_alt_name.to_owned()]).unwrap();
        let certificate = parameters.signed_by(&key, &self.0).unwrap();
        TlsIdentity { certificate_pem: certificate.pem(), key_pem: key.serialize_pem() }
    }
}

impl TlsIdentity {
    /// Writes `{file_stem}.crt` and `{file_stem}.key` to `directory`.
    pub fn write_files(&self, directory: &Path, file_stem: &str) {
        fs::write(directory.join(format!("{file_stem}.crt")), &self.certificate_pem).unwrap();
        fs::write(directory.join(format!("{file_stem}.key")), &self.key_pem).unwrap();
    }
}
