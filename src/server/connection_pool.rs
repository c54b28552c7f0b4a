//! Tracks the open connections, evicts inactive ones, and limits the large responses in memory.
//!
//! [`ConnectionPool`] owns the connections' tasks and a semaphore of response permits. A scrape or status
//! page is built only under a permit, so at most [`MAX_CONCURRENT_RESPONSES`] are in memory. The health
//! endpoints need no permit.

use std::cell::RefCell;
use std::pin::pin;
use std::rc::Weak;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{AcquireError, OwnedSemaphorePermit, Semaphore};
use tokio::task::{AbortHandle, spawn_local};
use tokio::time::timeout;

use super::connection_state::ConnectionState;
use super::handler::{RejectionReason, RequestHandler};

/// Each of these responses can hold a snapshot and a compressor.
const MAX_CONCURRENT_RESPONSES: usize = 16;
/// How often a request that waits for a permit checks for a stalled permit holder.
const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(100);

struct PooledConnection {
    /// Cannot be upgraded after the connection's task has ended.
    state: Weak<ConnectionState>,
    task: AbortHandle,
}

pub struct ConnectionPool {
    connections: RefCell<Vec<PooledConnection>>,
    response_permits: Arc<Semaphore>,
}

impl ConnectionPool {
    pub fn new() -> Self {
        Self {
            connections: RefCell::default(),
            response_permits: Arc::new(Semaphore::new(MAX_CONCURRENT_RESPONSES)),
        }
    }

    /// Spawns `future`, which serves the connection that has `state`. Adds it to the pool, and removes the connections
    /// that have ended.
    pub fn spawn_connection(&self, state: Weak<ConnectionState>, future: impl Future<Output = ()> + 'static) {
        let task = spawn_local(future).abort_handle();
        let mut connections = self.connections.borrow_mut();
        connections.retain(|connection| connection.state.strong_count() > 0);
        connections.push(PooledConnection { state, task });
    }

    /// Returns the number of connections that are neither closed nor evicted.
    pub fn count_connections(&self) -> usize {
        self.connections.borrow().iter().filter(|connection| connection.state.strong_count() > 0).count()
    }

    /// Aborts the least recently active connection that satisfies `is_candidate`, and returns whether
    /// there was one. Its socket is closed when the runtime next schedules its task.
    pub fn evict_connection(&self, is_candidate: impl Fn(&ConnectionState) -> bool) -> bool {
        let mut connections = self.connections.borrow_mut();
        let least_recently_active = connections
            .iter()
            .enumerate()
            .filter_map(|(index, connection)| Some((index, connection.state.upgrade()?)))
            .filter(|(_, state)| is_candidate(state))
            .min_by_key(|(_, state)| state.get_inactivity_start());
        let Some((index, _)) = least_recently_active else { return false };
        connections.swap_remove(index).task.abort();
        true
    }

    /// Waits for a response permit, in FIFO order. While none is free, evicts permit holders whose clients
    /// have stopped reading, and reports each eviction to `handler`.
    pub async fn acquire_response_permit(
        &self,
        handler: &dyn RequestHandler,
    ) -> Result<OwnedSemaphorePermit, AcquireError> {
        if let Ok(permit) = Arc::clone(&self.response_permits).try_acquire_owned() {
            return Ok(permit);
        }
        // One future is reused for all iterations, so that it keeps its position in the queue.
        let mut acquisition = pin!(Arc::clone(&self.response_permits).acquire_owned());
        loop {
            if self.evict_connection(ConnectionState::is_stalled_with_permit) {
                handler.record_rejection(RejectionReason::SlowClient);
            }
            if let Ok(result) = timeout(STALL_CHECK_INTERVAL, &mut acquisition).await {
                return result;
            }
        }
    }
}
