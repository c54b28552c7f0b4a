//! The daemon's engine, driven synchronously: without sockets, threads, inotify or sleeps.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gc_exporter::clock::Now;
use gc_exporter::config::{Config, Flags};
use gc_exporter::engine::{Engine, Request, Services, TaskContext};
use gc_exporter::metrics::Encoding;
use tokio::sync::oneshot;

use super::Metrics;

/// Dropping it is like `kill -9`: nothing is saved.
pub struct SyncEngine {
    engine: Engine,
    services: Arc<Services>,
    context: TaskContext,
    /// How far its clocks are ahead of the system's.
    clock_offset: Duration,
}

impl SyncEngine {
    /// Starts with one `LOG` argument.
    pub fn with_log(log_path: impl AsRef<Path>, state_directory: &Path) -> SyncEngine {
        SyncEngine::with_flags(&Flags {
            logs: vec![log_path.as_ref().to_owned()],
            state_dir: Some(state_directory.to_owned()),
            ..Flags::default()
        })
    }

    /// Starts with the configuration `yaml`. The file and the state are in `directory`.
    pub fn with_config(directory: &Path, yaml: &str) -> SyncEngine {
        SyncEngine::with_flags(&write_config(directory, yaml))
    }

    pub fn with_flags(flags: &Flags) -> SyncEngine {
        let services = Arc::<Services>::default();
        let engine = Engine::new(Config::from_flags(flags).unwrap(), Arc::clone(&services));
        let mut sync_engine =
            SyncEngine { engine, services, context: TaskContext::default(), clock_offset: Duration::ZERO };
        assert!(sync_engine.run_task(), "the first task loads the state");
        sync_engine
    }

    pub fn reload_config(&mut self, directory: &Path, yaml: &str) {
        let config = Config::from_flags(&write_config(directory, yaml)).unwrap();
        self.engine.handle_request(Request::Reload(Box::new(config)), self.get_now());
    }

    pub fn advance_clock(&mut self, seconds: u64) {
        self.clock_offset += Duration::from_secs(seconds);
    }

    pub fn is_ready(&self) -> bool {
        self.services.published.is_ready()
    }

    /// Polls every file, until nothing is left to read.
    pub fn poll_all(&mut self) {
        self.engine.handle_request(Request::Sweep, self.get_now());
        while self.run_task() {}
    }

    /// Polls every file, and then scrapes.
    pub fn scrape(&mut self) -> Metrics {
        self.poll_all();
        self.scrape_at_once()
    }

    /// Scrapes after enough time for runs whose files are gone to have ended.
    pub fn scrape_after_grace_period(&mut self) -> Metrics {
        self.poll_all();
        self.advance_clock(2);
        self.scrape()
    }

    /// Scrapes without waiting for a sweep or a backlog.
    pub fn scrape_at_once(&mut self) -> Metrics {
        self.complete_request(Request::Refresh);
        let exposition =
            self.services.published.encode_metrics(Encoding::Text, &self.services.counters, self.get_now());
        Metrics::parse(&String::from_utf8(exposition.flatten().collect()).unwrap())
    }

    /// Exits as after SIGTERM.
    pub fn shut_down(mut self) {
        self.complete_request(Request::Drain);
        self.complete_request(Request::Stop);
    }

    pub fn encode_protobuf(&mut self) -> Vec<u8> {
        self.scrape();
        self.services
            .published
            .encode_metrics(Encoding::Protobuf, &self.services.counters, self.get_now())
            .flatten()
            .collect()
    }

    fn complete_request(&mut self, create_request: fn(oneshot::Sender<()>) -> Request) {
        let (completion, mut receiver) = oneshot::channel();
        self.engine.handle_request(create_request(completion), self.get_now());
        while receiver.try_recv().is_err() {
            if !self.run_task() {
                return receiver.try_recv().expect("the engine is idle, but has not completed the request");
            }
        }
    }

    /// Runs one task. Returns false if none is due.
    fn run_task(&mut self) -> bool {
        let now = self.get_now();
        let Some(mut task) = self.engine.take_task(now) else { return false };
        task.run(&mut self.context, &self.services, now);
        self.engine.finish_task(task, self.get_now());
        true
    }

    fn get_now(&self) -> Now {
        Now::from_system().advance_by(self.clock_offset)
    }
}

pub fn write_config(directory: &Path, yaml: &str) -> Flags {
    std::fs::write(directory.join("exporter.yaml"), yaml).unwrap();
    Flags {
        config: Some(directory.join("exporter.yaml")),
        state_dir: Some(directory.join("state")),
        ..Flags::default()
    }
}
