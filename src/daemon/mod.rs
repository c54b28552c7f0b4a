//! The long-running process: connects the engine, the HTTP server, the OTLP push and the signals.
//!
//! This module's thread runs tokio. It never accesses a log, the state file or a blocking stderr, so the endpoints
//! and SIGTERM work while a file system hangs.

mod handler;
mod log_writer;
mod pages;

use std::cell::Cell;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing::{error, info, warn};

use self::handler::EngineHandler;
pub use self::log_writer::LogWriter;
use crate::config::{self, Config, Flags, OtlpSettings};
use crate::engine::{EngineHandle, ErrorCounters, Request, Services, Watcher};
use crate::otlp::Pusher;
use crate::server::{self, HttpLimits, Server};

/// How long a backlog can delay the exit without `linger`. The rest is read after the next start.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a backlog can delay the final OTLP push.
const PUSH_DRAIN_TIMEOUT: Duration = Duration::from_secs(4);
/// The time from the signal to the end of the final push's retries. The last save and the log's flush then fit in 10 s.
const FINAL_PUSH_TIMEOUT: Duration = Duration::from_secs(7);
/// How long the last save can delay the exit.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);
/// The time between attempts under `--retry-start`.
const START_RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// Why the daemon cannot run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The configuration is invalid.
    #[error(transparent)]
    Config(#[from] config::Error),
    /// The server cannot start.
    #[error(transparent)]
    Server(#[from] server::Error),
    /// The system refused a thread, an event loop, a timer or a signal handler.
    #[error("cannot run: {0}")]
    Runtime(#[from] io::Error),
}

/// Runs until SIGTERM or SIGINT. `counters` receives its errors and limit hits.
pub fn run_daemon(flags: &Flags, counters: Arc<ErrorCounters>) -> Result<(), Error> {
    raise_descriptor_limit();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, serve_until_stopped(flags, counters));
    // A password check or a reload that is in progress need not finish.
    runtime.shutdown_background();
    result
}

/// Raises the soft limit on open files to the hard one, so that every active log can stay open.
fn raise_descriptor_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        warn!(%error, "cannot raise the limit on open files");
    }
}

/// Starts the server and the engine, and reloads at each SIGHUP. At SIGTERM or SIGINT, it drains, pushes or lingers,
/// and saves the state. A second signal skips to the save.
async fn serve_until_stopped(flags: &Flags, counters: Arc<ErrorCounters>) -> Result<(), Error> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    // With a handler, exceeding a file size limit is an error like a full disk, and does not kill the process.
    let _file_size_signal = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
    let mut wait_for_stop_signal = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let (config, server) = tokio::select! {
        biased;
        result = start_server(flags) => result?,
        () = wait_for_stop_signal() => return Ok(()),
    };
    info!(address = %server.local_addr(), version = env!("CARGO_PKG_VERSION"), "serving /metrics");
    let linger = Cell::new(config.linger);
    let fixed_settings = FixedSettings::from_config(&config);
    let (otlp_sender, otlp_receiver) = watch::channel(config.otlp.clone());
    let services = Arc::new(Services::new(Watcher::start(), counters));
    let handler = Rc::new(EngineHandler::new(EngineHandle::start(config, Arc::clone(&services))?, services));
    let engine = &handler.engine;
    _ = sd_notify::notify(&[NotifyState::Ready]);

    let serve = async {
        let lifetime = async {
            let mut pusher = Pusher::new(&*handler, server.local_addr().port());
            tokio::select! {
                // The pusher must get its settings even if a signal is already pending.
                biased;
                _ = push_across_reloads(&mut pusher, otlp_receiver) => {}
                () = wait_for_stop_signal() => {}
            }
            _ = sd_notify::notify(&[NotifyState::Stopping]);
            tokio::select! {
                () = deliver_final_values(engine, &server, &mut pusher, linger.get()) => {}
                () = wait_for_stop_signal() => {}
            }
        };
        let reloads = async {
            while hangup.recv().await.is_some() {
                let Some(reloaded) = reload_config(flags, engine, &fixed_settings).await else { continue };
                linger.set(reloaded.linger);
                if *otlp_sender.borrow() != reloaded.otlp {
                    otlp_sender.send_replace(reloaded.otlp);
                }
            }
        };
        tokio::select! {
            () = lifetime => {}
            () = reloads => {}
            () = server.run(Rc::clone(&handler)) => {}
        }
        engine.await_request(Request::Stop, STOP_TIMEOUT).await;
    };
    tokio::select! {
        () = serve => Ok(()),
        error = engine.supervise_leader() => Err(error.into()),
    }
}

/// Loads the configuration and binds the port. With `--retry-start`, it repeats that until it succeeds.
async fn start_server(flags: &Flags) -> Result<(Config, Server), Error> {
    let attempt_start = async || -> Result<_, Error> {
        let config = Config::from_flags(flags)?;
        let server =
            Server::bind(&config.listen_address, config.web_config_file.as_deref(), get_http_limits(&config))
                .await?;
        Ok((config, server))
    };
    let mut logged_message = String::new();
    loop {
        match attempt_start().await {
            Err(error) if flags.retry_start => {
                let message = error.to_string();
                if message != logged_message {
                    error!("{message}; trying again every {START_RETRY_INTERVAL:?}");
                    logged_message = message;
                }
                tokio::time::sleep(START_RETRY_INTERVAL).await;
            }
            result => return result,
        }
    }
}

fn get_http_limits(config: &Config) -> HttpLimits {
    let limits = &config.metrics_config.limits;
    let defaults = HttpLimits::default();
    HttpLimits {
        connections: limits.http_connections.unwrap_or(defaults.connections),
        header_bytes: limits.http_header_bytes.unwrap_or(defaults.header_bytes),
        client_timeout: limits.http_client_timeout.unwrap_or(defaults.client_timeout),
    }
}

/// Runs `pusher` with the latest of `settings`. New settings end the push in progress, and start another.
async fn push_across_reloads(pusher: &mut Pusher<'_>, mut settings: watch::Receiver<OtlpSettings>) -> ! {
    loop {
        // The borrow must end before the `await`, because it would block the next reload on this thread.
        let new_settings = settings.borrow_and_update().clone();
        pusher.apply_settings(new_settings).await;
        tokio::select! {
            _ = pusher.push_periodically() => {}
            Ok(()) = settings.changed() => {}
        }
    }
}

/// Reads the logs to their end, and serves until the final values have been scraped or `linger` has passed.
///
/// With OTLP it pushes them instead. It then lingers only if the push fails and a periodic scraper is known.
async fn deliver_final_values(
    engine: &EngineHandle,
    server: &Server,
    pusher: &mut Pusher<'_>,
    linger: Duration,
) {
    let start = Instant::now();
    if pusher.is_on() {
        engine.await_request(Request::Drain, PUSH_DRAIN_TIMEOUT).await;
        let is_pushed = pusher.push_final_values((start + FINAL_PUSH_TIMEOUT).into()).await;
        if is_pushed || !server.has_periodic_scraper() {
            return;
        }
    } else {
        engine.await_request(Request::Drain, DRAIN_TIMEOUT.max(linger)).await;
    }
    if !linger.is_zero() {
        info!(limit = %humantime::format_duration(linger), "lingering until the final values are scraped");
        server.wait_for_final_scrapes(linger.saturating_sub(start.elapsed())).await;
    }
}

/// The settings that only a restart changes.
#[derive(PartialEq)]
struct FixedSettings {
    listen_address: String,
    web_config_file: Option<PathBuf>,
    state_dir: Option<PathBuf>,
    http_limits: HttpLimits,
}

impl FixedSettings {
    fn from_config(config: &Config) -> FixedSettings {
        FixedSettings {
            listen_address: config.listen_address.clone(),
            web_config_file: config.web_config_file.clone(),
            state_dir: config.state_dir.clone(),
            http_limits: get_http_limits(config),
        }
    }
}

/// The settings that a reload changes outside the engine.
struct ReloadedSettings {
    linger: Duration,
    otlp: OtlpSettings,
}

/// Loads the configuration again, passes it to the engine, and returns the rest. Warns if it changes
/// [`FixedSettings`]. If it is invalid, sends the error to the engine instead and returns `None`.
async fn reload_config(
    flags: &Flags,
    engine: &EngineHandle,
    fixed_settings: &FixedSettings,
) -> Option<ReloadedSettings> {
    if let Ok(timestamp) = NotifyState::monotonic_usec_now() {
        _ = sd_notify::notify(&[NotifyState::Reloading, timestamp]);
    }
    let flags = flags.clone();
    let result = tokio::task::spawn_blocking(move || Config::from_flags(&flags)).await.ok()?;
    _ = sd_notify::notify(&[NotifyState::Ready]);
    match result {
        Ok(config) => {
            if FixedSettings::from_config(&config) != *fixed_settings {
                warn!(
                    "listen_address, web_config_file, state_dir and limits.http_* change only at a restart"
                );
            }
            let source_count = config.sources.len();
            let reloaded = ReloadedSettings { linger: config.linger, otlp: config.otlp.clone() };
            engine.send_request(Request::Reload(Box::new(config)));
            info!(sources = source_count, "reloaded the configuration");
            Some(reloaded)
        }
        Err(error) => {
            engine.send_request(Request::ReportFailedReload(error.to_string()));
            None
        }
    }
}
