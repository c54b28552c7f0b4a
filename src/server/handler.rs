//! The interface between the server and the daemon.
//!
//! The daemon implements [`RequestHandler`]. The server calls it on its only thread, so no method may
//! block: a method that has to wait returns a future.

use std::pin::Pin;

use strum::{IntoStaticStr, VariantArray};

/// The encoding of a scrape, negotiated from the `Accept` header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpositionFormat {
    /// Prometheus's text format, version 0.0.4.
    Text,
    /// Length-delimited `MetricFamily` messages, which can carry native histograms.
    Protobuf,
}

/// The body of one scrape, as batches of about 32 KiB. Each batch is encoded when `next` is called.
pub type Batches = Box<dyn Iterator<Item = Vec<u8>>>;

/// The response to a request for `/`.
pub struct StatusPage {
    /// A self-contained document.
    pub html: String,
    /// If false, the status is 404.
    pub is_found: bool,
    /// The value of `Content-Security-Policy`, which allows only the document's own scripts and styles.
    pub security_policy: String,
}

/// Why the server rejected a connection, a request or a reload of the web configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum RejectionReason {
    /// A connection was closed because a new one exceeded the connection limit.
    Connections,
    /// A request line and its headers exceeded the size limit.
    HeaderSize,
    /// A client timed out while sending its request or reading the response.
    SlowClient,
    /// The credentials were missing or wrong.
    Unauthorized,
    /// The TLS handshake failed, or the client's certificate is not allowed.
    Tls,
    /// A changed web configuration was not applied.
    WebConfig,
    /// The request was not valid HTTP/1.
    BadRequest,
    /// `accept` failed, for example because the process has no free file descriptor.
    Accept,
}

impl RejectionReason {
    /// All reasons in declaration order, so that each counter can be initialized to zero.
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// Returns the reason as a label value, such as `slow_client`.
    pub fn as_label(self) -> &'static str {
        self.into()
    }
}

/// Supplies the content of the endpoints.
///
/// The server polls up to 16 of the returned futures concurrently, and drops one if its connection is
/// closed. While a future is pending, the client timeout is suspended and other requests are served.
pub trait RequestHandler: 'static {
    /// Reads the logs' new data and returns the body of `/metrics`.
    ///
    /// The result must include everything that was read before this call, because
    /// [`Server::wait_for_final_scrapes`](super::Server::linger) treats a scrape as final by the time of this call.
    fn get_metrics(&self, format: ExpositionFormat) -> Pin<Box<dyn Future<Output = Batches> + '_>>;

    /// Returns whether the logs discovered at startup have been read to their end.
    fn is_ready(&self) -> bool;

    /// Returns the page for `/` with the query string `query`, which is still percent-encoded.
    fn get_status_page<'a>(&'a self, query: &'a str) -> Pin<Box<dyn Future<Output = StatusPage> + 'a>>;

    /// Increments the counter for `reason`.
    fn record_rejection(&self, reason: RejectionReason);
}
