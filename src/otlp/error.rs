//! [`Error`]: why a request was not accepted, and whether the OTLP specification allows a retry.

use std::time::Duration;

use hyper::StatusCode;

use super::tls::TlsError;

/// The statuses after which a request may be repeated.
const RETRYABLE_STATUSES: [StatusCode; 4] = [
    StatusCode::TOO_MANY_REQUESTS,
    StatusCode::BAD_GATEWAY,
    StatusCode::SERVICE_UNAVAILABLE,
    StatusCode::GATEWAY_TIMEOUT,
];

/// A failed request. Its text has no secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A certificate or key cannot be loaded.
    #[error(transparent)]
    TlsFiles(#[from] TlsError),
    /// The name lookup, the connection or the TLS handshake failed, or the connection ended without a response.
    #[error("{0}")]
    Connection(String),
    #[error("no response within {0:?}; check the receiver, or raise OTEL_EXPORTER_OTLP_TIMEOUT")]
    Timeout(Duration),
    #[error("the receiver answered {status}{}{}", quote_message(message), get_status_hint(*status))]
    Status { status: StatusCode, retry_after: Option<Duration>, message: String },
    #[error("the receiver rejected {point_count} data points{}", quote_message(message))]
    RejectedPoints { point_count: u64, message: String },
    /// The status is a success, but the body is not from an OTLP receiver.
    #[error(
        "the response {0}; check that the endpoint is the full URL of an OTLP/HTTP receiver's metrics path"
    )]
    InvalidResponse(&'static str),
}

impl Error {
    pub fn is_retryable(&self) -> bool {
        match self {
            Error::Connection(_) | Error::Timeout(_) => true,
            Error::Status { status, .. } => RETRYABLE_STATUSES.contains(status),
            Error::TlsFiles(_) | Error::RejectedPoints { .. } | Error::InvalidResponse(_) => false,
        }
    }

    /// Returns the delay that the receiver asked for, or zero.
    pub fn get_retry_after(&self) -> Duration {
        match self {
            Error::Status { retry_after: Some(delay), .. } => *delay,
            _ => Duration::ZERO,
        }
    }
}

fn quote_message(message: &str) -> String {
    if message.is_empty() { String::new() } else { format!(": {message:?}") }
}

fn get_status_hint(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; check the credentials in the headers",
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {
            "; check the endpoint's path, which usually ends in /v1/metrics"
        }
        _ if status.is_redirection() => "; redirects are not followed, so set the endpoint to the final URL",
        _ => "",
    }
}
