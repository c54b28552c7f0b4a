//! What the engine does while a task is still in progress on a thread that has been replaced.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gc_exporter::clock::Now;
use gc_exporter::config::Config;
use gc_exporter::engine::{Completion, Engine, Request, Services, Task, TaskContext};
use tempfile::tempdir;
use tokio::sync::oneshot;

use crate::support::{append_bytes, format_pauses, write_config};

/// An engine whose tasks a test can delay. Its clock moves only when the test sets it.
struct EngineFixture {
    engine: Engine,
    services: Arc<Services>,
    now: Now,
}

impl EngineFixture {
    /// Creates `gc.log` in `directory`, and an engine for it that has loaded its state.
    fn new(directory: &Path) -> EngineFixture {
        let log_path = directory.join("gc.log");
        append_bytes(&log_path, format_pauses(0..3));
        let flags = write_config(directory, &format!("sources: [{{log: {log_path:?}}}]"));
        let services = Arc::<Services>::default();
        let engine = Engine::new(Config::from_flags(&flags).unwrap(), Arc::clone(&services));
        let mut fixture = EngineFixture { engine, services, now: Now::from_system() };
        let load_task = fixture.take_task();
        fixture.run_task(load_task);
        fixture
    }

    fn take_task(&mut self) -> Task {
        self.engine.take_task(self.now).unwrap()
    }

    fn run_task(&mut self, mut task: Task) {
        task.run(&mut TaskContext::default(), &self.services, self.now);
        self.engine.finish_task(task, self.now);
    }

    fn run_due_tasks(&mut self) {
        while let Some(task) = self.engine.take_task(self.now) {
            self.run_task(task);
        }
    }

    /// Sends a request, and runs the due tasks. The result receives the request's completion.
    fn send_request(&mut self, create_request: fn(Completion) -> Request) -> oneshot::Receiver<()> {
        let (completion, receiver) = oneshot::channel();
        self.engine.handle_request(create_request(completion), self.now);
        self.run_due_tasks();
        receiver
    }
}

#[test]
fn readiness_and_drain_wait_for_a_slow_source() {
    let root = tempdir().unwrap();
    let mut fixture = EngineFixture::new(root.path());
    let discovery_task = fixture.take_task();
    let mut drain = fixture.send_request(Request::Drain);
    assert!(!fixture.services.published.is_ready());
    assert!(drain.try_recv().is_err());

    fixture.run_task(discovery_task);
    fixture.run_due_tasks();
    assert!(fixture.services.published.is_ready());
    assert!(drain.try_recv().is_ok());
}

#[test]
fn readiness_and_drain_do_not_wait_for_a_source_that_has_timed_out() {
    let root = tempdir().unwrap();
    let mut fixture = EngineFixture::new(root.path());
    let _discovery_task = fixture.take_task();
    let mut drain = fixture.send_request(Request::Drain);
    fixture.now = fixture.now.advance_by(Duration::from_secs(6));
    fixture.run_due_tasks();
    assert!(fixture.services.published.is_ready());
    assert!(drain.try_recv().is_ok());
}

#[test]
fn last_save_waits_for_a_slow_save() {
    let root = tempdir().unwrap();
    let mut fixture = EngineFixture::new(root.path());
    fixture.run_due_tasks();
    // A save is due by then, and comes before all other work.
    fixture.now = fixture.now.advance_by(Duration::from_secs(1));
    let save_task = fixture.take_task();
    let mut stop = fixture.send_request(Request::Stop);
    assert!(stop.try_recv().is_err());

    fixture.run_task(save_task);
    fixture.run_due_tasks();
    assert!(stop.try_recv().is_ok());
}
