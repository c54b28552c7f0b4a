//! Tracks which clients scrape periodically, and whether each has received the final values at shutdown.
//!
//! [`ScraperTracker`] performs no I/O and reads no clock. Call [`ScraperTracker::record_scrape_start`] for
//! each scrape and [`ScraperTracker::record_close`] for each closed connection. After
//! [`ScraperTracker::start_lingering`], also call [`ScraperTracker::record_final_delivery`], and query
//! [`ScraperTracker::get_linger_end_time`]. At most [`MAX_SCRAPERS`] clients are tracked.
//!
//! A *final scrape* is one that began during lingering. Its *delivery* is the write of its last byte, which is
//! *confirmed* if the client does not reset the connection within `DELIVERY_CONFIRMATION_DELAY`.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use arrayvec::ArrayVec;

const MAX_SCRAPERS: usize = 256;
/// Prometheus treats a series as stale after 5 minutes, so no periodic scraper has a longer interval.
const MAX_SCRAPE_INTERVAL: Duration = Duration::from_secs(300);
/// The inactivity timeout of a scraper whose interval has not been measured.
const INITIAL_INACTIVITY_TIMEOUT: Duration = Duration::from_secs(150);
/// A scraper is inactive after this many of its intervals, plus [`INACTIVITY_MARGIN`], without a scrape.
const MAX_MISSED_INTERVALS: u32 = 3;
const INACTIVITY_MARGIN: Duration = Duration::from_secs(2);
/// Time for the kernel to send a response's last bytes, and for a client that did not read them to reset
/// the connection.
const DELIVERY_CONFIRMATION_DELAY: Duration = Duration::from_millis(250);

/// Identifies a connection. An id is never reused.
pub type ConnectionId = u64;

/// Whether a scrape counts towards the end of lingering.
#[derive(Clone, Copy, PartialEq)]
pub enum ScrapeKind {
    /// It started before lingering, or its client is not a scraper.
    Regular,
    /// It started during lingering, so it has the final values.
    Final,
}

/// How a connection ended.
#[derive(Clone, Copy, PartialEq)]
pub enum CloseKind {
    Graceful,
    /// The client reset the connection, which means that it left response bytes unread.
    Reset,
}

/// The attributes of a request that identify its client. Two Prometheus replicas can have equal identities.
#[derive(Clone, Copy, PartialEq)]
pub struct ScraperIdentity {
    pub ip: IpAddr,
    pub user_agent_hash: u64,
    /// The request has `X-Prometheus-Scrape-Timeout-Seconds`, which implies a scrape schedule.
    pub has_timeout_header: bool,
}

/// The scrape history of one client.
struct ScraperRecord {
    identity: ScraperIdentity,
    /// The connection of the last scrape, or `None` if it is closed.
    connection_id: Option<ConnectionId>,
    /// That connection has carried more than one scrape.
    is_connection_reused: bool,
    last_scrape_time: Instant,
    /// The intervals between the most recent scrapes, oldest first.
    intervals: ArrayVec<Duration, 3>,
    /// The number of final scrapes to wait for. Zero unless the scraper was active when lingering began.
    required_delivery_count: usize,
    /// When each final scrape was written. Its length never exceeds `required_delivery_count`.
    delivery_times: ArrayVec<Instant, 2>,
}

impl ScraperRecord {
    /// Records a scrape's time, its connection and the interval since the previous scrape. An interval above
    /// `MAX_SCRAPE_INTERVAL` instead clears `intervals`.
    fn record_scrape(&mut self, connection_id: ConnectionId, now: Instant) {
        let interval = now.saturating_duration_since(self.last_scrape_time);
        if interval > MAX_SCRAPE_INTERVAL {
            self.intervals.clear();
        } else {
            if self.intervals.is_full() {
                self.intervals.remove(0);
            }
            self.intervals.push(interval);
        }
        self.is_connection_reused = self.connection_id == Some(connection_id);
        self.connection_id = Some(connection_id);
        self.last_scrape_time = now;
    }

    /// Returns the time after the last scrape at which the scraper becomes inactive, or `None` if nothing
    /// indicates that it will scrape again.
    fn get_inactivity_timeout(&self) -> Option<Duration> {
        let longest_interval = self.intervals.iter().max();
        let measured_timeout =
            longest_interval.map(|interval| *interval * MAX_MISSED_INTERVALS + INACTIVITY_MARGIN);
        // On a new connection, `intervals` may belong to an earlier client with the same identity.
        let has_new_connection = self.connection_id.is_some() && !self.is_connection_reused;
        let has_unmeasured_schedule = self.identity.has_timeout_header && measured_timeout.is_none();
        if has_new_connection || has_unmeasured_schedule {
            Some(measured_timeout.unwrap_or_default().max(INITIAL_INACTIVITY_TIMEOUT))
        } else {
            measured_timeout
        }
    }

    /// Whether the scraper has an inactivity timeout that has not expired at `now`.
    fn is_active(&self, now: Instant) -> bool {
        let time_since_scrape = now.saturating_duration_since(self.last_scrape_time);
        self.get_inactivity_timeout().is_some_and(|timeout| time_since_scrape <= timeout)
    }

    /// Detects two replicas behind one proxy. They share an identity and connections, so their scrapes
    /// appear as one client's, with alternating short and long intervals.
    fn has_alternating_intervals(&self) -> bool {
        let [first, second, third] = self.intervals[..] else { return false };
        let tolerance = (first + second) / 20;
        first.abs_diff(third) < tolerance && first.abs_diff(second) > tolerance * 2
    }

    fn needs_final_scrape(&self) -> bool {
        self.delivery_times.len() < self.required_delivery_count
    }
}

/// The clients that have scraped recently.
#[derive(Default)]
pub struct ScraperTracker {
    scrapers: Vec<ScraperRecord>,
    is_lingering: bool,
}

impl ScraperTracker {
    /// Returns the kind of a scrape that starts now.
    pub fn get_scrape_kind(&self) -> ScrapeKind {
        if self.is_lingering { ScrapeKind::Final } else { ScrapeKind::Regular }
    }

    /// Records that the client with `identity` has started a scrape on `connection_id`. Adds a record if the client is
    /// new, or if its records are all connected under other ids.
    pub fn record_scrape_start(
        &mut self,
        connection_id: ConnectionId,
        identity: ScraperIdentity,
        now: Instant,
    ) {
        // A connected scraper does not open a second connection, so a scraper that is connected under
        // another id is a different client.
        let existing_scraper = self
            .scrapers
            .iter_mut()
            .filter(|scraper| scraper.identity == identity)
            .filter(|scraper| scraper.connection_id.is_none_or(|id| id == connection_id))
            .max_by_key(|scraper| {
                (scraper.connection_id.is_some(), scraper.needs_final_scrape(), scraper.last_scrape_time)
            });
        match existing_scraper {
            Some(scraper) => scraper.record_scrape(connection_id, now),
            None => self.add_scraper(connection_id, identity, now),
        }
    }

    /// Adds a record for a client's first scrape. Evicts another if there are `MAX_SCRAPERS`.
    fn add_scraper(&mut self, connection_id: ConnectionId, identity: ScraperIdentity, now: Instant) {
        if self.scrapers.len() == MAX_SCRAPERS {
            self.evict_scraper(now);
        }
        self.scrapers.push(ScraperRecord {
            identity,
            connection_id: Some(connection_id),
            is_connection_reused: false,
            last_scrape_time: now,
            intervals: ArrayVec::new(),
            required_delivery_count: 0,
            delivery_times: ArrayVec::new(),
        });
    }

    /// Removes the record that is least likely to belong to a periodic scraper.
    fn evict_scraper(&mut self, now: Instant) {
        let lowest_priority = self.scrapers.iter().enumerate().min_by_key(|(_, scraper)| {
            (
                scraper.required_delivery_count,
                scraper.is_active(now),
                scraper.intervals.len(),
                scraper.last_scrape_time,
            )
        });
        if let Some((index, _)) = lowest_priority {
            self.scrapers.swap_remove(index);
        }
    }

    /// Records that the last byte of a final scrape has been written to `connection_id`.
    pub fn record_final_delivery(&mut self, connection_id: ConnectionId, now: Instant) {
        // A proxy's connection can carry several identities. The response belongs to the latest request.
        let recipient = self
            .scrapers
            .iter_mut()
            .filter(|scraper| scraper.connection_id == Some(connection_id))
            .max_by_key(|scraper| scraper.last_scrape_time);
        if let Some(scraper) = recipient
            && scraper.needs_final_scrape()
        {
            scraper.delivery_times.push(now);
        }
    }

    /// Records the end of a connection. A reset cancels the deliveries that were not yet confirmed. Lingering stops
    /// waiting for a client that is no longer expected to scrape again.
    pub fn record_close(&mut self, connection_id: ConnectionId, close_kind: CloseKind, now: Instant) {
        for scraper in &mut self.scrapers {
            if scraper.connection_id != Some(connection_id) {
                continue;
            }
            scraper.connection_id = None;
            if close_kind == CloseKind::Reset {
                scraper.delivery_times.retain(|time| *time + DELIVERY_CONFIRMATION_DELAY <= now);
            }
            // The open connection was the only indication that this client would scrape again.
            if scraper.get_inactivity_timeout().is_none() {
                scraper.required_delivery_count = 0;
            }
        }
    }

    /// Whether any client is expected to scrape again after `now`.
    pub fn has_active_scraper(&self, now: Instant) -> bool {
        self.scrapers.iter().any(|scraper| scraper.is_active(now))
    }

    /// Selects the scrapers to wait for: those that are active at `now`. A client that first scrapes later cannot end
    /// lingering, because its scrape does not show whether other scrapers exist. All later scrapes are final. A scraper
    /// with alternating intervals needs two of them.
    pub fn start_lingering(&mut self, now: Instant) {
        self.is_lingering = true;
        for scraper in &mut self.scrapers {
            scraper.delivery_times.clear();
            scraper.required_delivery_count = if !scraper.is_active(now) {
                0
            } else if scraper.has_alternating_intervals() {
                2
            } else {
                1
            };
        }
    }

    /// Returns the time at which lingering can end. Returns `None` while a selected scraper needs a final
    /// scrape, and if no scraper was selected.
    pub fn get_linger_end_time(&self) -> Option<Instant> {
        if self.scrapers.iter().any(ScraperRecord::needs_final_scrape) {
            return None;
        }
        let last_delivery_time = self
            .scrapers
            .iter()
            .filter(|scraper| scraper.required_delivery_count > 0)
            .flat_map(|scraper| &scraper.delivery_times)
            .max()?;
        Some(*last_delivery_time + DELIVERY_CONFIRMATION_DELAY)
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const CURL: ScraperIdentity = ScraperIdentity {
        ip: IpAddr::V4(Ipv4Addr::LOCALHOST),
        user_agent_hash: 0,
        has_timeout_header: false,
    };
    const SCRIPT: ScraperIdentity = ScraperIdentity { user_agent_hash: 1, ..CURL };
    const PROMETHEUS: ScraperIdentity =
        ScraperIdentity { user_agent_hash: 2, has_timeout_header: true, ..CURL };

    /// A tracker on a simulated clock. All times are seconds since `start_time`.
    struct ScraperFixture {
        tracker: ScraperTracker,
        start_time: Instant,
        last_connection_id: ConnectionId,
    }

    impl ScraperFixture {
        fn new() -> Self {
            Self { tracker: ScraperTracker::default(), start_time: Instant::now(), last_connection_id: 100 }
        }

        fn to_instant(&self, second: u64) -> Instant {
            self.start_time + Duration::from_secs(second)
        }

        fn scrape_on_connection(&mut self, id: ConnectionId, identity: ScraperIdentity, seconds: &[u64]) {
            for &second in seconds {
                self.tracker.record_scrape_start(id, identity, self.to_instant(second));
                if self.tracker.get_scrape_kind() == ScrapeKind::Final {
                    self.tracker.record_final_delivery(id, self.to_instant(second));
                }
            }
        }

        /// Opens and closes a new connection for each scrape.
        fn scrape_without_keep_alive(&mut self, identity: ScraperIdentity, seconds: &[u64]) {
            for &second in seconds {
                self.last_connection_id += 1;
                self.scrape_on_connection(self.last_connection_id, identity, &[second]);
                self.close_connection(self.last_connection_id, CloseKind::Graceful, second);
            }
        }

        fn close_connection(&mut self, id: ConnectionId, close_kind: CloseKind, second: u64) {
            self.tracker.record_close(id, close_kind, self.to_instant(second));
        }

        fn start_lingering(&mut self, second: u64) {
            self.tracker.start_lingering(self.to_instant(second));
        }

        /// Returns the second of the scrape that ended lingering.
        fn get_end_second(&self) -> Option<u64> {
            let delivery_time = self.tracker.get_linger_end_time()? - DELIVERY_CONFIRMATION_DELAY;
            Some((delivery_time - self.start_time).as_secs())
        }
    }

    #[test]
    fn linger_waits_for_both_replicas_if_one_has_scraped_only_once() {
        let mut fixture = ScraperFixture::new();
        fixture.scrape_on_connection(1, SCRIPT, &[0, 15]);
        fixture.scrape_on_connection(2, SCRIPT, &[20]);
        fixture.start_lingering(21);
        fixture.scrape_on_connection(1, SCRIPT, &[30, 45]);
        assert_eq!(fixture.get_end_second(), None);
        fixture.scrape_on_connection(2, SCRIPT, &[50]);
        assert_eq!(fixture.get_end_second(), Some(50));
    }

    #[test]
    fn linger_waits_for_scraper_without_keep_alive() {
        let mut fixture = ScraperFixture::new();
        fixture.scrape_without_keep_alive(SCRIPT, &[0, 15, 30, 45]);
        fixture.scrape_on_connection(1, PROMETHEUS, &[46]);
        fixture.start_lingering(47);
        fixture.scrape_on_connection(1, PROMETHEUS, &[50]);
        assert_eq!(fixture.get_end_second(), None);
        fixture.scrape_without_keep_alive(SCRIPT, &[60]);
        assert_eq!(fixture.get_end_second(), Some(60));
    }

    #[test]
    fn linger_waits_for_two_scrapes_if_intervals_alternate() {
        let mut fixture = ScraperFixture::new();
        fixture.scrape_without_keep_alive(PROMETHEUS, &[0, 4, 15, 19]);
        fixture.start_lingering(20);
        fixture.scrape_without_keep_alive(PROMETHEUS, &[30]);
        assert_eq!(fixture.get_end_second(), None);
        fixture.scrape_without_keep_alive(PROMETHEUS, &[34]);
        assert_eq!(fixture.get_end_second(), Some(34));
    }

    #[test]
    fn linger_waits_for_both_replicas_after_their_connections_close() {
        let mut fixture = ScraperFixture::new();
        for connection_id in [1, 2] {
            fixture.scrape_on_connection(connection_id, PROMETHEUS, &[connection_id]);
        }
        for connection_id in [1, 2] {
            fixture.close_connection(connection_id, CloseKind::Graceful, 3);
        }
        fixture.start_lingering(4);
        fixture.scrape_on_connection(3, PROMETHEUS, &[16, 31]);
        assert_eq!(fixture.get_end_second(), None);
        fixture.scrape_on_connection(4, PROMETHEUS, &[32]);
        assert_eq!(fixture.get_end_second(), Some(32));
    }

    #[test]
    fn linger_ignores_single_scrape_client_after_it_disconnects() {
        let mut fixture = ScraperFixture::new();
        fixture.scrape_on_connection(1, PROMETHEUS, &[0]);
        fixture.scrape_without_keep_alive(CURL, &[1]);
        fixture.scrape_on_connection(2, SCRIPT, &[2]);
        fixture.start_lingering(2);
        fixture.close_connection(2, CloseKind::Graceful, 2);
        fixture.scrape_on_connection(1, PROMETHEUS, &[15]);
        assert_eq!(fixture.get_end_second(), Some(15));
    }

    #[test]
    fn linger_has_no_end_time_without_active_scraper() {
        let mut fixture = ScraperFixture::new();
        fixture.scrape_without_keep_alive(CURL, &[0, 3600]);
        fixture.start_lingering(3601);
        fixture.scrape_without_keep_alive(CURL, &[3602]);
        fixture.scrape_on_connection(1, PROMETHEUS, &[3603, 3618]);
        assert_eq!(fixture.get_end_second(), None);
    }

    #[test]
    fn linger_ignores_scraper_after_its_inactivity_timeout() {
        let mut fixture = ScraperFixture::new();
        fixture.scrape_on_connection(1, PROMETHEUS, &[0, 15]);
        fixture.scrape_on_connection(2, PROMETHEUS, &[1]);
        fixture.scrape_on_connection(3, PROMETHEUS, &[2, 122]);
        fixture.start_lingering(240);
        fixture.scrape_on_connection(3, PROMETHEUS, &[242]);
        assert_eq!(fixture.get_end_second(), Some(242));
    }

    #[test]
    fn linger_waits_for_another_scrape_after_connection_reset() {
        let mut fixture = ScraperFixture::new();
        fixture.scrape_on_connection(1, PROMETHEUS, &[0]);
        fixture.start_lingering(1);
        fixture.scrape_on_connection(1, PROMETHEUS, &[15]);
        fixture.close_connection(1, CloseKind::Reset, 15);
        assert_eq!(fixture.get_end_second(), None);
        fixture.scrape_on_connection(2, PROMETHEUS, &[30]);
        assert_eq!(fixture.get_end_second(), Some(30));
    }

    #[test]
    fn scraper_table_is_capped_at_max_scrapers_and_retains_periodic_scraper() {
        let mut fixture = ScraperFixture::new();
        fixture.scrape_on_connection(1, PROMETHEUS, &[0]);
        for user_agent_hash in 10..2000 {
            fixture.scrape_without_keep_alive(ScraperIdentity { user_agent_hash, ..CURL }, &[1]);
        }
        assert_eq!(fixture.tracker.scrapers.len(), MAX_SCRAPERS);
        fixture.start_lingering(2);
        fixture.scrape_on_connection(1, PROMETHEUS, &[15]);
        assert_eq!(fixture.get_end_second(), Some(15));
    }
}
