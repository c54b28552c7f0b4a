//! [`Pusher`]: schedules the pushes and their retries, and counts and logs their failures.
//!
//! A *push* delivers every subject once. It consists of *attempts*, each with a new snapshot and one or more requests.
//! An attempt ends at its first retryable failure. Encoding yields to the runtime after each target, so it does not
//! delay a scrape on the same thread.

use std::collections::VecDeque;
use std::pin::Pin;
use std::time::Duration;

use hyper::StatusCode;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tracing::{error, info, warn};

use super::client::Client;
use super::delivery::{DeliveryLog, Subject};
use super::error::Error;
use super::message::{ExporterIdentity, MessageBuilder};
use crate::clock::get_wall_time;
use crate::config::{OtlpConfig, OtlpSettings, PushMode};
use crate::event::{Nanos, SECOND};
use crate::metrics::{MetricsSnapshot, PushHealth};

/// A request is complete once its points have this many bytes. With its last target it then stays below 1 MiB, which is
/// the lowest common limit, that of nginx.
const INITIAL_REQUEST_BYTES: usize = 768 << 10;
/// The delay before the first retry. It doubles with each further one, up to [`MAX_BACKOFF`] or the interval.
const MIN_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// Receivers store milliseconds, and reject a second value for the same one.
const MIN_TIMESTAMP_STEP: Nanos = SECOND / 1000;
/// If the clock is set back by more than this, timestamps follow it instead of continuing to rise.
const MAX_CLOCK_CORRECTION: Nanos = 600 * SECOND;
/// How long the final push with the old settings can delay the new ones.
const RELOAD_PUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Supplies the metrics to push, and shows the health of the pushes.
pub trait SnapshotSource {
    /// Reads the logs' new data, and returns the metrics that a scrape would show.
    fn take_snapshot(&self) -> Pin<Box<dyn Future<Output = MetricsSnapshot> + '_>>;

    /// Makes `health` a part of later snapshots. It is `None` if pushing is off.
    fn publish_push_health(&self, health: Option<PushHealth>);
}

/// The state of pushing, which outlasts a reload of the configuration.
pub struct Pusher<'a> {
    source: &'a dyn SnapshotSource,
    identity: ExporterIdentity,
    mode: PushMode,
    delivery_log: DeliveryLog,
    health: PushHealth,
    /// The size at which a request is complete. Status 413 halves it.
    request_bytes: usize,
    last_timestamp: Nanos,
    /// Whether the current push has had an error that cannot be retried.
    has_final_error: bool,
    last_receiver_warning: String,
}

impl<'a> Pusher<'a> {
    /// Creates a pusher that is off. Its default instance id is the host's name and `listen_port`.
    pub fn new(source: &'a dyn SnapshotSource, listen_port: u16) -> Pusher<'a> {
        let instance_id = format!("{}:{listen_port}", rustix::system::uname().nodename().to_string_lossy());
        Pusher {
            source,
            identity: ExporterIdentity { instance_id, start_time: get_wall_time() },
            mode: PushMode::Off,
            delivery_log: DeliveryLog::default(),
            health: PushHealth::default(),
            request_bytes: INITIAL_REQUEST_BYTES,
            last_timestamp: 0,
            has_final_error: false,
            last_receiver_warning: String::new(),
        }
    }

    /// Whether it has an endpoint to push to.
    pub fn is_on(&self) -> bool {
        matches!(self.mode, PushMode::On(_))
    }

    /// Uses `settings` for later pushes, and logs their warnings. If they end the series that have been pushed so far, a
    /// final push with the old settings comes first, so that the rules do not report a killed exporter.
    pub async fn apply_settings(&mut self, settings: OtlpSettings) {
        if self.is_on() && !has_same_series(&self.mode, &settings.mode) {
            self.push_final_values(Instant::now() + RELOAD_PUSH_TIMEOUT).await;
        }
        for warning in &settings.warnings {
            warn!("{warning}");
        }
        self.mode = settings.mode;
        self.request_bytes = INITIAL_REQUEST_BYTES;
        self.health.is_active = self.is_on().then_some(true);
        self.health.last_error = None;
        match &self.mode {
            PushMode::Off => self.delivery_log = DeliveryLog::default(),
            PushMode::Unusable(problem) => {
                let message = format!("not pushing over OTLP: {problem}");
                error!("{message}");
                self.health.failure_count += 1;
                self.health.last_error = Some(message);
            }
            PushMode::On(config) => {
                let interval = humantime::format_duration(config.interval);
                info!("pushing over OTLP to {} every {interval}", config.endpoint);
            }
        }
        self.publish_health();
    }

    /// Pushes now and after each interval, or waits forever if pushing is off. Dropping the future abandons the request
    /// in progress. Must run in a `LocalSet`.
    pub async fn push_periodically(&mut self) -> ! {
        let PushMode::On(config) = self.mode.clone() else { std::future::pending::<!>().await };
        let mut backoff = MIN_BACKOFF;
        let mut next_push_time = Instant::now();
        loop {
            if Instant::now() >= next_push_time {
                next_push_time = Instant::now() + config.interval;
                self.begin_push();
            }
            match Box::pin(self.attempt_push(&config)).await {
                Ok(()) => {
                    backoff = MIN_BACKOFF;
                    sleep_until(next_push_time).await;
                }
                Err(error) => sleep(take_retry_delay(&mut backoff, &error, &config)).await,
            }
        }
    }

    /// Makes the last push with the current settings, with retries until `deadline`. Returns whether all was accepted.
    pub async fn push_final_values(&mut self, deadline: Instant) -> bool {
        let PushMode::On(config) = self.mode.clone() else { return false };
        self.health.is_active = Some(false);
        self.publish_health();
        self.begin_push();
        let mut backoff = MIN_BACKOFF;
        let is_accepted = loop {
            let retry_time = match timeout_at(deadline, Box::pin(self.attempt_push(&config))).await {
                Ok(Ok(())) => break !self.has_final_error,
                Ok(Err(error)) => Instant::now() + take_retry_delay(&mut backoff, &error, &config),
                Err(_) => break false,
            };
            if retry_time >= deadline {
                break false;
            }
            sleep_until(retry_time).await;
        };
        if is_accepted {
            info!("pushed the final values over OTLP");
        } else {
            warn!("{} has not accepted the final values", config.endpoint);
        }
        is_accepted
    }

    fn begin_push(&mut self) {
        self.delivery_log.begin_push();
        self.has_final_error = false;
    }

    /// Sends the pending subjects of a new snapshot. Fails at the first error that can be retried.
    async fn attempt_push(&mut self, config: &OtlpConfig) -> Result<(), Error> {
        let client = match Client::from_config(config).await {
            Ok(client) => client,
            Err(error) => return self.record_failure(error, config),
        };
        let snapshot = self.source.take_snapshot().await;
        self.last_timestamp = select_timestamp(get_wall_time(), self.last_timestamp);
        let mut pending_subjects = self.delivery_log.list_pending_subjects(snapshot);
        while !pending_subjects.is_empty() {
            let (message, subjects) = self.encode_next_message(&mut pending_subjects, config).await;
            let message_bytes = message.len();
            match client.send_message(message).await {
                Ok(warning) => self.log_receiver_warning(warning),
                Err(error) => {
                    if matches!(error, Error::Status { status: StatusCode::PAYLOAD_TOO_LARGE, .. }) {
                        self.request_bytes = self.request_bytes.min(message_bytes / 2);
                    }
                    self.record_failure(error, config)?;
                }
            }
            subjects.into_iter().for_each(|subject| self.delivery_log.record_delivery(subject));
        }
        if !self.has_final_error && self.health.last_error.take().is_some() {
            info!("{} accepts pushes again", config.endpoint);
            self.publish_health();
        }
        Ok(())
    }

    /// Takes subjects from the front of `pending_subjects` until they fill a request. Returns its message and them.
    async fn encode_next_message(
        &self,
        pending_subjects: &mut VecDeque<Subject>,
        config: &OtlpConfig,
    ) -> (Vec<u8>, Vec<Subject>) {
        let mut builder = MessageBuilder::new(config, &self.identity, self.last_timestamp);
        let mut subjects = Vec::new();
        while builder.get_point_bytes() <= self.request_bytes
            && let Some(subject) = pending_subjects.pop_front()
        {
            self.delivery_log.add_subject(&subject, &mut builder);
            subjects.push(subject);
            yield_now().await;
        }
        (builder.encode_message(), subjects)
    }

    /// Counts `error`, and logs it unless it repeats the last one. Returns it if it can be retried.
    fn record_failure(&mut self, error: Error, config: &OtlpConfig) -> Result<(), Error> {
        let message = format!("cannot push over OTLP to {}: {error}", config.endpoint);
        if self.health.last_error.as_ref() != Some(&message) {
            warn!("{message}");
        }
        self.health.failure_count += 1;
        if let Error::RejectedPoints { point_count, .. } = error {
            self.health.rejected_point_count = self.health.rejected_point_count.saturating_add(point_count);
        }
        self.health.last_error = Some(message);
        self.publish_health();
        if error.is_retryable() {
            return Err(error);
        }
        self.has_final_error = true;
        Ok(())
    }

    fn log_receiver_warning(&mut self, warning: String) {
        if !warning.is_empty() && warning != self.last_receiver_warning {
            warn!("the OTLP receiver accepted the push with a warning: {warning:?}");
            self.last_receiver_warning = warning;
        }
    }

    fn publish_health(&self) {
        self.source.publish_push_health((!matches!(self.mode, PushMode::Off)).then(|| self.health.clone()));
    }
}

/// Whether pushes with `new_mode` continue the series of `old_mode`. A reload cannot change the resource's attributes.
fn has_same_series(old_mode: &PushMode, new_mode: &PushMode) -> bool {
    let (PushMode::On(old_config), PushMode::On(new_config)) = (old_mode, new_mode) else { return false };
    old_config.endpoint == new_config.endpoint && old_config.labels == new_config.labels
}

/// Returns the delay before the retry after `error`, and doubles `backoff`. The random part keeps the exporters of a
/// cluster from retrying together.
fn take_retry_delay(backoff: &mut Duration, error: &Error, config: &OtlpConfig) -> Duration {
    let delay = backoff.mul_f64(0.5 + fastrand::f64() / 2.0);
    *backoff = (*backoff * 2).min(config.interval).clamp(MIN_BACKOFF, MAX_BACKOFF);
    delay.max(error.get_retry_after())
}

/// Returns the timestamp of a snapshot that is taken at `now`. It is later than `last_timestamp`, unless the clock was
/// set back by more than [`MAX_CLOCK_CORRECTION`].
fn select_timestamp(now: Nanos, last_timestamp: Nanos) -> Nanos {
    if last_timestamp.saturating_sub(now) > MAX_CLOCK_CORRECTION {
        return now;
    }
    now.max(last_timestamp.saturating_add(MIN_TIMESTAMP_STEP))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn select_timestamp_rises_unless_clock_is_set_back_far() {
        let last_timestamp = 1000 * SECOND;
        assert_eq!(select_timestamp(1001 * SECOND, last_timestamp), 1001 * SECOND);
        assert_eq!(select_timestamp(last_timestamp, last_timestamp), last_timestamp + MIN_TIMESTAMP_STEP);
        assert_eq!(select_timestamp(990 * SECOND, last_timestamp), last_timestamp + MIN_TIMESTAMP_STEP);
        assert_eq!(select_timestamp(100 * SECOND, last_timestamp), 100 * SECOND);
    }
}
