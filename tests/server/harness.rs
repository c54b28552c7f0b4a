//! [`TestServer`] runs a server on its own thread. A test controls and observes its fake request handler
//! through [`HandlerState`].

use std::net::SocketAddr;
use std::path::Path;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use gc_exporter::server::{
    Batches, ExpositionFormat, HttpLimits, RejectionReason, RequestHandler, Server, StatusPage,
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::task::{LocalSet, spawn_local};

use crate::client::TestClient;

/// Timeout for events that should occur immediately. It is long because the machine may be busy.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct HandlerState {
    pub is_ready: AtomicBool,
    /// The number of batches in the next scrape.
    pub batches_per_scrape: AtomicUsize,
    pub encoded_batch_count: AtomicUsize,
    /// The number of calls of `get_metrics` and `get_status_page`.
    call_count: AtomicUsize,
    /// While true, the futures of `get_metrics` and `get_status_page` are pending.
    is_suspended: watch::Sender<bool>,
    /// Each snapshot holds a clone, so the reference count gives the number of snapshots.
    snapshot_token: Arc<()>,
    rejections: Mutex<Vec<RejectionReason>>,
}

/// Returns the 32 KiB that the fake handler produces as batch number `index`.
pub fn generate_batch(format: ExpositionFormat, index: usize) -> Vec<u8> {
    format!("{format:8?} {index:06}\n").repeat(2048).into_bytes()
}

struct FakeHandler(Arc<HandlerState>);

impl FakeHandler {
    async fn wait_until_resumed(&self) {
        self.0.is_suspended.subscribe().wait_for(|is_suspended| !is_suspended).await.unwrap();
    }
}

impl RequestHandler for FakeHandler {
    fn get_metrics(&self, format: ExpositionFormat) -> Pin<Box<dyn Future<Output = Batches> + '_>> {
        self.0.call_count.fetch_add(1, SeqCst);
        Box::pin(async move {
            self.wait_until_resumed().await;
            let state = Arc::clone(&self.0);
            let snapshot_token = Arc::clone(&state.snapshot_token);
            let batches = (0..state.batches_per_scrape.load(SeqCst)).map(move |index| {
                let _captured_token = &snapshot_token;
                state.encoded_batch_count.fetch_add(1, SeqCst);
                generate_batch(format, index)
            });
            Box::new(batches) as Batches
        })
    }

    fn is_ready(&self) -> bool {
        self.0.is_ready.load(SeqCst)
    }

    fn get_status_page<'a>(&'a self, query: &'a str) -> Pin<Box<dyn Future<Output = StatusPage> + 'a>> {
        self.0.call_count.fetch_add(1, SeqCst);
        Box::pin(async move {
            self.wait_until_resumed().await;
            StatusPage {
                html: format!("<p>{query}"),
                is_found: query != "jvm=unknown",
                security_policy: "default-src 'none'".to_owned(),
            }
        })
    }

    fn record_rejection(&self, reason: RejectionReason) {
        self.0.rejections.lock().unwrap().push(reason);
    }
}

/// Tells the server's thread to call `Server::wait_for_final_scrapes`.
struct LingerCommand {
    max_duration: Duration,
    started: mpsc::Sender<()>,
    finished: mpsc::Sender<()>,
}

/// Observes one call of `Server::wait_for_final_scrapes`.
pub struct LingerHandle {
    finished: mpsc::Receiver<()>,
}

impl LingerHandle {
    /// Waits for 500 ms, which is twice the server's delay for confirming a delivery.
    pub fn is_still_lingering(&self) -> bool {
        self.finished.recv_timeout(Duration::from_millis(500)).is_err()
    }

    #[track_caller]
    pub fn assert_finishes(&self) {
        assert_eq!(self.finished.recv_timeout(TEST_TIMEOUT), Ok(()));
    }
}

/// A running server, which stops when this value is dropped.
pub struct TestServer {
    pub address: SocketAddr,
    pub handler: Arc<HandlerState>,
    linger_commands: UnboundedSender<LingerCommand>,
}

impl TestServer {
    pub fn start_with_defaults() -> Self {
        Self::start_with_config(None, HttpLimits::default())
    }

    pub fn start_with_client_timeout(client_timeout: Duration) -> Self {
        Self::start_with_config(None, HttpLimits { client_timeout, ..HttpLimits::default() })
    }

    pub fn start_with_config(web_config: Option<&Path>, limits: HttpLimits) -> Self {
        let state = Arc::new(HandlerState { batches_per_scrape: 1.into(), ..HandlerState::default() });
        let handler = FakeHandler(Arc::clone(&state));
        let web_config = web_config.map(Path::to_owned);
        let (command_sender, mut command_receiver) = unbounded_channel::<LingerCommand>();
        let (address_sender, address_receiver) = mpsc::channel();
        let run_server = move || async move {
            let server = Rc::new(Server::bind("127.0.0.1:0", web_config.as_deref(), limits).await.unwrap());
            address_sender.send(server.local_addr()).unwrap();
            let accepting_server = Rc::clone(&server);
            spawn_local(async move { accepting_server.run(Rc::new(handler)).await });
            while let Some(command) = command_receiver.recv().await {
                let linger = server.wait_for_final_scrapes(command.max_duration);
                command.started.send(()).unwrap();
                linger.await;
                command.finished.send(()).ok();
            }
        };
        thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            LocalSet::new().block_on(&runtime, run_server());
        });
        Self { address: address_receiver.recv().unwrap(), handler: state, linger_commands: command_sender }
    }

    pub fn connect_client(&self) -> TestClient {
        TestClient::connect_plain(self.address)
    }

    /// Returns after `Server::wait_for_final_scrapes` has been called.
    pub fn start_lingering(&self, max_duration: Duration) -> LingerHandle {
        let (started, started_receiver) = mpsc::channel();
        let (finished, finished_receiver) = mpsc::channel();
        self.linger_commands.send(LingerCommand { max_duration, started, finished }).unwrap();
        started_receiver.recv().unwrap();
        LingerHandle { finished: finished_receiver }
    }

    /// Makes the handler's futures pending until `resume_handler` is called.
    pub fn suspend_handler(&self) {
        self.handler.is_suspended.send_replace(true);
    }

    pub fn resume_handler(&self) {
        self.handler.is_suspended.send_replace(false);
    }

    pub fn count_snapshots(&self) -> usize {
        Arc::strong_count(&self.handler.snapshot_token) - 1
    }

    /// Waits until `get_metrics` and `get_status_page` have been called `min_count` times in total.
    #[track_caller]
    pub fn wait_for_handler_calls(&self, min_count: usize) {
        wait_until(|| self.handler.call_count.load(SeqCst) >= min_count);
    }

    pub fn get_rejections(&self) -> Vec<RejectionReason> {
        self.handler.rejections.lock().unwrap().clone()
    }

    /// Waits until there are at least `min_count` rejections, and returns all of them.
    #[track_caller]
    pub fn wait_for_rejections(&self, min_count: usize) -> Vec<RejectionReason> {
        wait_until(|| self.get_rejections().len() >= min_count);
        self.get_rejections()
    }
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + TEST_TIMEOUT;
    while !condition() {
        assert!(Instant::now() < deadline, "the condition is still false after {TEST_TIMEOUT:?}");
        thread::sleep(Duration::from_millis(5));
    }
}
