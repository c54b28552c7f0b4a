//! [`HttpLimits`]: the configurable limits on the memory and file descriptors that clients can occupy.

use std::time::Duration;

/// Limits on the resources that HTTP clients can occupy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HttpLimits {
    /// Maximum number of open connections. Accepting one more closes the least recently active one.
    pub connections: usize,
    /// Maximum size of a request line and its headers.
    pub header_bytes: usize,
    /// Maximum time for a client to send a request, and maximum time for which it may read no response
    /// bytes. Time spent waiting for the [`RequestHandler`](super::RequestHandler) is not included.
    pub client_timeout: Duration,
}

impl Default for HttpLimits {
    fn default() -> Self {
        Self { connections: 128, header_bytes: 16 * 1024, client_timeout: Duration::from_secs(10) }
    }
}
