//! Builds the TLS configuration of the OTLP client. The functions read files, so they can block.
//!
//! The trusted authorities are those of the configured file, or else the system's. A system without any, such as the
//! container image, trusts Mozilla's list, which takes a quarter of a PEM bundle's size in the binary.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use crate::config::{ClientTlsFiles, OtlpConfig};
use crate::fs_util::read_regular_file;

const CERTIFICATE_VARIABLE: &str = "OTEL_EXPORTER_OTLP_CERTIFICATE";
const CLIENT_CERTIFICATE_VARIABLE: &str = "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE";
const CLIENT_KEY_VARIABLE: &str = "OTEL_EXPORTER_OTLP_CLIENT_KEY";
/// The maximum size of a PEM file. A bundle of all public authorities has a quarter of a megabyte.
const MAX_PEM_BYTES: u64 = 4 << 20;

/// Why the certificates of the OTLP client cannot be used. Its text has no secret.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// A file is unreadable, or does not have the expected content.
    #[error("cannot use {path:?} from {variable}: {problem}")]
    UnusableFile {
        /// The environment variable that names the file.
        variable: &'static str,
        /// Its value.
        path: PathBuf,
        /// What is wrong with the file.
        problem: String,
    },
    /// The environment variable with this name holds a certificate or key instead of a path.
    #[error("{0} is PEM text; set it to the path of a file")]
    PemInVariable(&'static str),
    /// There is a client certificate without a key, or a key without a certificate.
    #[error("only one of {CLIENT_CERTIFICATE_VARIABLE} and {CLIENT_KEY_VARIABLE} is set; set both")]
    IncompleteClientIdentity,
    /// The system has a store of authorities that cannot be read.
    #[error("cannot load the system's certificates: {0}")]
    SystemStore(rustls_native_certs::Error),
    /// Reading the files took longer than this.
    #[error("cannot read the certificates within {0:?}")]
    Timeout(Duration),
    /// The TLS library supports none of its default protocol versions.
    #[error(transparent)]
    Protocol(rustls::Error),
}

/// Loads the certificates that a push with `config` needs.
pub fn check_tls_files(config: &OtlpConfig) -> Result<(), TlsError> {
    if config.endpoint.uses_tls {
        load_client_config(&config.tls_files)?;
    }
    Ok(())
}

pub fn load_client_config(files: &ClientTlsFiles) -> Result<ClientConfig, TlsError> {
    let roots = match &files.trusted_certificates {
        Some(path) => read_root_store(path)?,
        None => load_default_root_store()?,
    };
    let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(TlsError::Protocol)?
        .with_root_certificates(roots);
    match (&files.client_certificate, &files.client_key) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(certificate_path), Some(key_path)) => {
            let chain = read_certificates(CLIENT_CERTIFICATE_VARIABLE, certificate_path)?;
            let key =
                PrivateKeyDer::from_pem_slice(&read_pem(CLIENT_KEY_VARIABLE, key_path)?).map_err(|_| {
                    create_file_error(
                        CLIENT_KEY_VARIABLE,
                        key_path,
                        &"expected an unencrypted key in PEM format",
                    )
                })?;
            builder
                .with_client_auth_cert(chain, key)
                .map_err(|error| create_file_error(CLIENT_KEY_VARIABLE, key_path, &error))
        }
        _ => Err(TlsError::IncompleteClientIdentity),
    }
}

fn read_root_store(path: &Path) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    for certificate in read_certificates(CERTIFICATE_VARIABLE, path)? {
        roots.add(certificate).map_err(|error| create_file_error(CERTIFICATE_VARIABLE, path, &error))?;
    }
    Ok(roots)
}

/// Returns the system's authorities, or Mozilla's if it has no store. Fails if it has a store that cannot be read.
fn load_default_root_store() -> Result<RootCertStore, TlsError> {
    let system_store = rustls_native_certs::load_native_certs();
    if system_store.certs.is_empty() {
        return match system_store.errors.into_iter().next() {
            Some(error) => Err(TlsError::SystemStore(error)),
            None => Ok(RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() }),
        };
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(system_store.certs);
    Ok(roots)
}

fn read_certificates(variable: &'static str, path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let certificates: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(&read_pem(variable, path)?).collect();
    // The parser's error can quote the file, which can also hold the private key.
    certificates
        .ok()
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| create_file_error(variable, path, &"expected certificates in PEM format"))
}

/// Reads the file at `path`, which `variable` names.
fn read_pem(variable: &'static str, path: &Path) -> Result<Vec<u8>, TlsError> {
    // The error about a missing file would quote a private key.
    if path.to_string_lossy().contains("-----") {
        return Err(TlsError::PemInVariable(variable));
    }
    read_regular_file(path, MAX_PEM_BYTES).map_err(|error| create_file_error(variable, path, &error))
}

fn create_file_error(variable: &'static str, path: &Path, problem: &dyn Display) -> TlsError {
    TlsError::UnusableFile { variable, path: path.to_owned(), problem: problem.to_string() }
}
