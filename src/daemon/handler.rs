//! Answers the server's requests, and supplies the OTLP push, from what the engine has published.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use super::pages::PageBuilder;
use crate::clock::Now;
use crate::engine::{EngineHandle, ErrorCounterKey, Request, Services};
use crate::metrics::{Encoding, MetricsSnapshot, PushHealth};
use crate::otlp::SnapshotSource;
use crate::server::{Batches, ExpositionFormat, RejectionReason, RequestHandler, StatusPage};

/// How long a scrape, push or page waits for a poll. After that, it shows the last snapshot.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(1);

pub struct EngineHandler {
    pub engine: EngineHandle,
    services: Arc<Services>,
    pages: PageBuilder,
}

impl EngineHandler {
    /// Creates a handler, and sets the counter of each rejection reason to zero so that its series exists from the
    /// start.
    pub fn new(engine: EngineHandle, services: Arc<Services>) -> EngineHandler {
        for reason in RejectionReason::ALL {
            services.counters.add_count(get_counter_key(reason), 0);
        }
        EngineHandler { engine, services, pages: PageBuilder::default() }
    }
}

impl RequestHandler for EngineHandler {
    fn get_metrics(&self, format: ExpositionFormat) -> Pin<Box<dyn Future<Output = Batches> + '_>> {
        let encoding = match format {
            ExpositionFormat::Text => Encoding::Text,
            ExpositionFormat::Protobuf => Encoding::Protobuf,
        };
        Box::pin(async move {
            self.engine.await_request(Request::Refresh, REFRESH_TIMEOUT).await;
            Box::new(self.services.published.encode_metrics(
                encoding,
                &self.services.counters,
                Now::from_system(),
            )) as Batches
        })
    }

    fn is_ready(&self) -> bool {
        self.services.published.is_ready()
    }

    fn get_status_page<'a>(&'a self, query: &'a str) -> Pin<Box<dyn Future<Output = StatusPage> + 'a>> {
        Box::pin(async move {
            self.engine.await_request(Request::Refresh, REFRESH_TIMEOUT).await;
            self.pages.build_page(query, &self.engine, &self.services.published).await
        })
    }

    fn record_rejection(&self, reason: RejectionReason) {
        self.services.counters.add_count(get_counter_key(reason), 1);
    }
}

impl SnapshotSource for EngineHandler {
    fn take_snapshot(&self) -> Pin<Box<dyn Future<Output = MetricsSnapshot> + '_>> {
        Box::pin(async move {
            self.engine.await_request(Request::Refresh, REFRESH_TIMEOUT).await;
            self.services.published.take_metrics_snapshot(&self.services.counters, Now::from_system())
        })
    }

    fn publish_push_health(&self, health: Option<PushHealth>) {
        self.services.published.set_push_health(health);
    }
}

/// Returns the counter for `reason`: that of the exceeded limit, or else an error counter.
fn get_counter_key(reason: RejectionReason) -> ErrorCounterKey {
    match reason {
        RejectionReason::Connections => ErrorCounterKey::Limit("http_connections"),
        RejectionReason::HeaderSize => ErrorCounterKey::Limit("http_header_bytes"),
        RejectionReason::SlowClient => ErrorCounterKey::Limit("http_client_timeout"),
        other => ErrorCounterKey::Error(other.as_label()),
    }
}
