//! The mutable state of one connection.
//!
//! The socket, the routes and the response body record events in a shared [`ConnectionState`]. The
//! connection's task derives its deadline from that state, and the pool derives which connection to evict.
//! Time in [`ConnectionPhase::AwaitingContent`] is the server's delay and never counts as a stalled client.
//!
//! A *response permit* is one of the pool's limited slots for a scrape or status page in memory. A *final scrape* is
//! one that began during lingering.

use std::cell::{Cell, RefCell};
use std::net::IpAddr;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::Instant;

use super::scraper_tracker::{CloseKind, ConnectionId, ScrapeKind, ScraperIdentity, ScraperTracker};

/// Longer than any scrape interval, so that a scraper can reuse its connection.
const KEEP_ALIVE_TIMEOUT: Duration = Duration::from_secs(600);
/// Maximum wait for a response permit and the handler. The handler takes about one second at most, so this
/// expires only if slow clients hold all permits.
const CONTENT_TIMEOUT: Duration = Duration::from_secs(30);
/// A connection that makes no progress for this long can be evicted when another needs its resources.
const STALL_THRESHOLD: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
enum ConnectionPhase {
    /// Between two requests.
    Idle,
    /// Newly accepted, or part of a request's headers has been received.
    ReceivingRequest,
    /// Waiting for a response permit or for the request handler.
    AwaitingContent,
    /// Authenticating the request or sending the response.
    Responding,
    /// The rest of the response is in the buffers of hyper or rustls.
    Flushing,
}

pub struct ConnectionState {
    pub id: ConnectionId,
    pub peer_ip: IpAddr,
    scraper_tracker: watch::Sender<ScraperTracker>,
    phase: Cell<ConnectionPhase>,
    /// When the phase began or response bytes were last written. Request bytes do not update it, so a
    /// client cannot extend its timeout by sending one byte at a time.
    last_progress: Cell<Instant>,
    /// The last write found the kernel's send buffer full.
    is_write_blocked: Cell<bool>,
    close_kind: Cell<CloseKind>,
    /// The last bytes of a final scrape are in the buffers of hyper or rustls.
    has_buffered_final_scrape: Cell<bool>,
    /// Held from before the handler is called until the response is flushed.
    response_permit: RefCell<Option<OwnedSemaphorePermit>>,
    /// The task must yield to the runtime before it encodes the next frame of the response.
    pub should_yield: Cell<bool>,
}

impl ConnectionState {
    pub fn new(id: ConnectionId, peer_ip: IpAddr, scraper_tracker: watch::Sender<ScraperTracker>) -> Self {
        Self {
            id,
            peer_ip,
            scraper_tracker,
            phase: Cell::new(ConnectionPhase::ReceivingRequest),
            last_progress: Cell::new(Instant::now()),
            is_write_blocked: Cell::new(false),
            close_kind: Cell::new(CloseKind::Graceful),
            has_buffered_final_scrape: Cell::new(false),
            response_permit: RefCell::new(None),
            should_yield: Cell::new(false),
        }
    }

    /// Sets the phase, and restarts its timeout.
    fn enter_phase(&self, phase: ConnectionPhase) {
        self.phase.set(phase);
        self.last_progress.set(Instant::now());
    }

    fn is_responding(&self) -> bool {
        matches!(self.phase.get(), ConnectionPhase::Responding | ConnectionPhase::Flushing)
    }

    pub fn is_idle(&self) -> bool {
        self.phase.get() == ConnectionPhase::Idle
    }

    /// Moves an idle connection to `ReceivingRequest`. Has no effect in any other phase.
    pub fn record_bytes_received(&self) {
        if self.is_idle() {
            self.enter_phase(ConnectionPhase::ReceivingRequest);
        }
    }

    /// Releases any permit of the previous response, and enters `Responding`.
    pub fn record_request_received(&self) {
        // With pipelining, the previous response can still hold a permit. Waiting for a second permit
        // while holding it could deadlock.
        self.release_response_permit();
        self.enter_phase(ConnectionPhase::Responding);
    }

    /// Awaits `content` with the client timeout suspended, and then restarts that timeout.
    pub async fn wait_for_content<T>(&self, content: impl Future<Output = T>) -> T {
        self.enter_phase(ConnectionPhase::AwaitingContent);
        let output = content.await;
        self.enter_phase(ConnectionPhase::Responding);
        output
    }

    pub fn store_response_permit(&self, permit: OwnedSemaphorePermit) {
        self.response_permit.replace(Some(permit));
    }

    fn release_response_permit(&self) {
        self.response_permit.take();
    }

    /// Records in the scraper tracker that the handler is about to be called for a scrape by `scraper`. Returns whether
    /// that scrape is regular or final.
    pub fn record_scrape_start(&self, scraper: ScraperIdentity) -> ScrapeKind {
        let now = Instant::now().into_std();
        self.scraper_tracker.send_modify(|tracker| tracker.record_scrape_start(self.id, scraper, now));
        self.scraper_tracker.borrow().get_scrape_kind()
    }

    /// Records that hyper has buffered the response, and enters `Flushing`. `completed_scrape` is `None` unless it is a
    /// scrape and all of its body was buffered.
    pub fn record_response_buffered(&self, completed_scrape: Option<ScrapeKind>) {
        self.has_buffered_final_scrape.set(completed_scrape == Some(ScrapeKind::Final));
        self.enter_phase(ConnectionPhase::Flushing);
    }

    /// Clears `is_write_blocked`, and restarts the timeout if a response is being sent.
    pub fn record_write_completed(&self) {
        self.is_write_blocked.set(false);
        if self.is_responding() {
            self.last_progress.set(Instant::now());
        }
    }

    pub fn record_write_blocked(&self) {
        self.is_write_blocked.set(true);
    }

    /// Records that the buffers of hyper and rustls are empty. Reports a buffered final scrape to the scraper tracker
    /// as delivered. In `Flushing`, also releases the response permit and enters `Idle`.
    pub fn record_flush(&self) {
        if self.has_buffered_final_scrape.take() {
            let now = Instant::now().into_std();
            self.scraper_tracker.send_modify(|tracker| tracker.record_final_delivery(self.id, now));
        }
        if self.phase.get() == ConnectionPhase::Flushing {
            self.release_response_permit();
            self.enter_phase(ConnectionPhase::Idle);
        }
    }

    /// Records a read error, so that the scraper tracker is told of a reset when the connection is dropped.
    pub fn record_reset(&self) {
        self.close_kind.set(CloseKind::Reset);
    }

    /// Returns whether the connection holds a response permit and its client has stopped reading.
    pub fn is_stalled_with_permit(&self) -> bool {
        self.is_responding()
            && self.response_permit.borrow().is_some()
            && self.is_write_blocked.get()
            && self.last_progress.get().elapsed() >= STALL_THRESHOLD
    }

    /// Returns the time from which the connection counts as inactive. For a request in progress, that time
    /// can be in the future, so that a burst of new connections does not evict it.
    pub fn get_inactivity_start(&self) -> Instant {
        let delay = match self.phase.get() {
            ConnectionPhase::Idle | ConnectionPhase::ReceivingRequest => Duration::ZERO,
            ConnectionPhase::AwaitingContent => CONTENT_TIMEOUT,
            ConnectionPhase::Responding | ConnectionPhase::Flushing => STALL_THRESHOLD,
        };
        self.last_progress.get() + delay
    }

    /// Returns whether the connection has been inactive for at least [`STALL_THRESHOLD`].
    pub fn is_inactive(&self) -> bool {
        self.get_inactivity_start().elapsed() >= STALL_THRESHOLD
    }

    /// Returns the time at which the connection is closed unless it makes progress.
    pub fn get_deadline(&self, client_timeout: Duration) -> Instant {
        let timeout = match self.phase.get() {
            ConnectionPhase::Idle => KEEP_ALIVE_TIMEOUT,
            ConnectionPhase::AwaitingContent => CONTENT_TIMEOUT,
            ConnectionPhase::ReceivingRequest | ConnectionPhase::Responding | ConnectionPhase::Flushing => {
                client_timeout.min(KEEP_ALIVE_TIMEOUT)
            }
        };
        self.last_progress.get() + timeout
    }
}

impl Drop for ConnectionState {
    /// Reports the close to the scraper tracker.
    fn drop(&mut self) {
        let now = Instant::now().into_std();
        self.scraper_tracker.send_modify(|tracker| tracker.record_close(self.id, self.close_kind.get(), now));
    }
}
