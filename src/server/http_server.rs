//! [`Server`]: accepts connections, enforces the connection limit, and delays shutdown until the final
//! values have been scraped.
//!
//! A new connection is always accepted. If it exceeds the limit, another connection is evicted.

use std::cell::Cell;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::connection::Connection;
use super::connection_pool::ConnectionPool;
use super::connection_state::ConnectionState;
use super::error::Error;
use super::handler::{RejectionReason, RequestHandler};
use super::limits::HttpLimits;
use super::listener::create_listener;
use super::scraper_tracker::{ConnectionId, ScraperTracker};
use super::web_config::PolicyLoader;

/// The delay after a failed `accept`. It doubles with each consecutive failure.
const MIN_ACCEPT_BACKOFF: Duration = Duration::from_millis(10);
const MAX_ACCEPT_BACKOFF: Duration = Duration::from_secs(3);

/// A listening HTTP server.
pub struct Server {
    listener: TcpListener,
    local_addr: SocketAddr,
    limits: HttpLimits,
    policy_loader: Rc<PolicyLoader>,
    pool: Rc<ConnectionPool>,
    scraper_tracker: watch::Sender<ScraperTracker>,
    last_connection_id: Cell<ConnectionId>,
}

impl Server {
    /// Loads the file at `web_config`, if given, and listens on `address`, which is `HOST:PORT` or `:PORT`.
    pub async fn bind(address: &str, web_config: Option<&Path>, limits: HttpLimits) -> Result<Self, Error> {
        let policy_loader = match web_config {
            Some(path) => PolicyLoader::from_file(path)?,
            None => PolicyLoader::default(),
        };
        let (listener, local_addr) = create_listener(address)?;
        Ok(Self {
            listener,
            local_addr,
            limits,
            policy_loader: Rc::new(policy_loader),
            pool: Rc::new(ConnectionPool::new()),
            scraper_tracker: watch::Sender::default(),
            last_connection_id: Cell::new(0),
        })
    }

    /// Returns the bound address. If port 0 was requested, it has the port that the kernel assigned.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }

    /// Accepts connections and serves them with `handler`. Never returns. Must be polled in a `LocalSet`.
    ///
    /// The future is cancel safe: each connection is a separate task, and `run` can be called again.
    pub async fn run(&self, handler: Rc<impl RequestHandler>) {
        let mut backoff = MIN_ACCEPT_BACKOFF;
        let mut has_logged_error = false;
        loop {
            match self.listener.accept().await {
                Ok((stream, peer_address)) => {
                    backoff = MIN_ACCEPT_BACKOFF;
                    self.add_connection(stream, peer_address, handler.clone()).await;
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    if !has_logged_error {
                        tracing::warn!(%error, "cannot accept a connection; check the limit on open files");
                        has_logged_error = true;
                    }
                    handler.record_rejection(RejectionReason::Accept);
                    // The usual cause is EMFILE, and closing an inactive connection frees a descriptor.
                    self.pool.evict_connection(ConnectionState::is_inactive);
                    sleep(backoff).await;
                    backoff = MAX_ACCEPT_BACKOFF.min(backoff * 2);
                }
            }
        }
    }

    /// Spawns a task for `stream`, and evicts another connection if the connection limit is exceeded. An eviction is
    /// reported to `handler`.
    async fn add_connection(
        &self,
        stream: TcpStream,
        peer_address: SocketAddr,
        handler: Rc<dyn RequestHandler>,
    ) {
        let id = self.last_connection_id.get() + 1;
        self.last_connection_id.set(id);
        let peer_ip = peer_address.ip().to_canonical();
        let connection = Connection {
            state: Rc::new(ConnectionState::new(id, peer_ip, self.scraper_tracker.clone())),
            policy_loader: Rc::clone(&self.policy_loader),
            pool: Rc::clone(&self.pool),
            handler: Rc::clone(&handler),
            limits: self.limits,
        };
        let state = Rc::downgrade(&connection.state);
        self.pool.spawn_connection(state, connection.serve_until_closed(stream));

        let is_over_limit = self.pool.count_connections() > self.limits.connections;
        if is_over_limit && self.pool.evict_connection(|other| other.id != id) {
            handler.record_rejection(RejectionReason::Connections);
            // The evicted task must run and close its descriptor before the next `accept`.
            yield_now().await;
        }
    }

    /// Whether a periodic scraper is known.
    pub fn has_periodic_scraper(&self) -> bool {
        self.scraper_tracker.borrow().has_active_scraper(Instant::now().into_std())
    }

    /// Waits until every periodic scraper has received a final scrape, or until `max_duration` has elapsed.
    /// If no periodic scraper is known, waits for all of `max_duration`.
    ///
    /// A scrape is final if [`RequestHandler::get_metrics`] was called for it after this call. Call this
    /// method after the logs have been read to their end, and keep polling [`Server::run`] concurrently.
    pub fn wait_for_final_scrapes(&self, max_duration: Duration) -> impl Future<Output = ()> {
        // Lingering starts here and not in the future, whose first poll could follow the start of a scrape.
        self.scraper_tracker.send_modify(|tracker| tracker.start_lingering(Instant::now().into_std()));
        let final_scrapes = timeout(max_duration, wait_for_linger_end(self.scraper_tracker.subscribe()));
        async move {
            let has_timed_out = final_scrapes.await.is_err();
            if has_timed_out && !max_duration.is_zero() {
                tracing::info!(
                    limit = ?max_duration,
                    "linger timed out; the final values may not have been scraped"
                );
            }
        }
    }
}

/// Returns when the tracker's end time has passed without a change, or when the server is dropped.
async fn wait_for_linger_end(mut tracker: watch::Receiver<ScraperTracker>) {
    loop {
        let end_time = tracker.borrow_and_update().get_linger_end_time();
        let has_changed = match end_time {
            Some(end_time) => matches!(timeout_at(end_time.into(), tracker.changed()).await, Ok(Ok(()))),
            None => tracker.changed().await.is_ok(),
        };
        if !has_changed {
            return;
        }
    }
}
