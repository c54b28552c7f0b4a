//! Runs the engine on its own thread, and replaces that thread when a task hangs.
//!
//! One thread at a time is the *leader*: it takes tasks from the engine and runs them without the engine's lock. A
//! system call on a hung mount cannot be interrupted, so a supervisor then starts a new leader. The old thread returns
//! its task if that ever ends, and exits.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::sync::oneshot;

use super::request::{Completion, Request};
use super::scheduler::Engine;
use super::task::{Services, TaskContext};
use crate::clock::Now;
use crate::config::Config;
use crate::platform::{create_interval_timer, create_wake_signal, set_timer_interval};

/// A task that takes longer than this no longer delays the others. It is well within a scrape's wait of a second.
const TASK_TIMEOUT: Duration = Duration::from_millis(400);
/// How often the supervisor checks the leader while that has tasks.
const SUPERVISION_INTERVAL: Duration = Duration::from_millis(200);
/// How often the leader reads notifications while it has tasks.
const NOTIFICATION_INTERVAL: Duration = Duration::from_millis(2);

struct Leader {
    /// Numbers the threads.
    thread_number: u64,
    task_start_time: Option<Instant>,
}

/// What the threads share.
struct WorkerShared {
    engine: Mutex<Engine>,
    services: Arc<Services>,
    requests: Mutex<Vec<Request>>,
    leader: Mutex<Leader>,
    /// An eventfd that wakes the leader.
    wake_signal: OwnedFd,
    /// A timerfd that wakes the supervisor. It runs only while the leader has tasks, so an idle process has no timer.
    supervision_timer: OwnedFd,
}

/// The interface to a running engine. None of its methods blocks.
pub struct EngineHandle(Arc<WorkerShared>);

impl EngineHandle {
    /// Starts the engine's thread.
    pub fn start(config: Config, services: Arc<Services>) -> io::Result<EngineHandle> {
        let shared = Arc::new(WorkerShared {
            engine: Mutex::new(Engine::new(config, Arc::clone(&services))),
            services,
            requests: Mutex::default(),
            leader: Mutex::new(Leader { thread_number: 0, task_start_time: None }),
            wake_signal: create_wake_signal()?,
            supervision_timer: create_interval_timer()?,
        });
        spawn_leader(&shared, 0)?;
        Ok(EngineHandle(shared))
    }

    /// Passes `request` to the engine.
    pub fn send_request(&self, request: Request) {
        self.0.requests.lock().push(request);
        self.0.wake_leader();
    }

    /// Sends the request that `create_request` makes, and waits for its completion for at most `timeout`.
    pub async fn await_request(&self, create_request: fn(Completion) -> Request, timeout: Duration) {
        let (completion, receiver) = oneshot::channel();
        self.send_request(create_request(completion));
        _ = tokio::time::timeout(timeout, receiver).await;
    }

    /// Replaces the leader whenever one of its tasks hangs. Returns only if the timer fails.
    pub async fn supervise_leader(&self) -> io::Error {
        // tokio's pipe is its safe way to wait for any descriptor.
        let timer = self.0.supervision_timer.try_clone().and_then(Receiver::from_owned_fd_unchecked);
        let mut timer = match timer {
            Ok(timer) => timer,
            Err(error) => return error,
        };
        loop {
            // The timer gives eight bytes. A short read tells tokio that no more are waiting.
            if let Err(error) = timer.read(&mut [0; 16]).await {
                return error;
            }
            let mut leader = self.0.leader.lock();
            // If the system refuses a thread, the next tick tries again.
            if leader.task_start_time.is_some_and(|time| time.elapsed() > TASK_TIMEOUT)
                && spawn_leader(&self.0, leader.thread_number + 1).is_ok()
            {
                *leader = Leader { thread_number: leader.thread_number + 1, task_start_time: None };
            }
        }
    }
}

fn spawn_leader(shared: &Arc<WorkerShared>, thread_number: u64) -> io::Result<()> {
    let shared = Arc::clone(shared);
    std::thread::Builder::new()
        .name("engine".to_owned())
        .spawn(move || shared.lead_engine(thread_number))
        .map(drop)
}

impl WorkerShared {
    /// Runs the engine's tasks until another thread has become the leader.
    fn lead_engine(&self, thread_number: u64) {
        let mut context = TaskContext::default();
        let mut notification_time = Instant::now();
        // A thread that replaces another finds the timer running.
        let mut is_supervised = thread_number > 0;
        loop {
            let now = Now::from_system();
            let mut engine = self.engine.lock();
            for request in std::mem::take(&mut *self.requests.lock()) {
                engine.handle_request(request, now);
            }
            let task = engine.take_task(now);
            drop(engine);
            if is_supervised != task.is_some() {
                is_supervised = task.is_some();
                let interval = if is_supervised { SUPERVISION_INTERVAL } else { Duration::ZERO };
                set_timer_interval(&self.supervision_timer, interval);
            }
            let Some(mut task) = task else {
                self.wait_for_work();
                notification_time = Instant::now();
                continue;
            };
            self.leader.lock().task_start_time = Some(Instant::now());
            task.run(&mut context, &self.services, now);
            let is_leader = self.finish_supervision(thread_number);

            let now = Now::from_system();
            let mut engine = self.engine.lock();
            engine.finish_task(task, now);
            if !is_leader {
                return self.wake_leader();
            }
            if now.instant - notification_time > NOTIFICATION_INTERVAL {
                notification_time = now.instant;
                engine.read_unthrottled_notifications(now);
            }
        }
    }

    /// Records that the task of the thread `thread_number` has ended. Returns whether that is still the leader.
    fn finish_supervision(&self, thread_number: u64) -> bool {
        let mut leader = self.leader.lock();
        let is_leader = leader.thread_number == thread_number;
        if is_leader {
            leader.task_start_time = None;
        }
        is_leader
    }

    /// Blocks until there is a request or a notification, or until the engine's next deadline or the end of a
    /// throttle's pause. Then reads the notifications that are not throttled.
    fn wait_for_work(&self) {
        let now = Instant::now();
        let engine = self.engine.lock();
        let directory_pause_end = engine.throttle.directories.get_pause_end(now);
        let file_pause_end = engine.throttle.files.get_pause_end(now);
        let deadline =
            [engine.get_next_deadline(), directory_pause_end, file_pause_end].into_iter().flatten().min();
        let exit_watcher = engine.process_source.as_ref().and_then(|source| source.exit_watcher.clone());
        drop(engine);

        let watcher = &self.services.watcher;
        let mut descriptors = vec![PollFd::new(&self.wake_signal, PollFlags::IN)];
        let directories = watcher.directories.as_deref().filter(|_| directory_pause_end.is_none());
        descriptors.extend(directories.map(|watches| PollFd::new(watches, PollFlags::IN)));
        let files = watcher.files.as_deref().filter(|_| file_pause_end.is_none());
        descriptors.extend(files.map(|watches| PollFd::new(watches, PollFlags::IN)));
        descriptors.extend(exit_watcher.as_deref().map(|watcher| PollFd::new(watcher, PollFlags::IN)));
        let timeout =
            deadline.and_then(|deadline| Timespec::try_from(deadline.saturating_duration_since(now)).ok());
        // A signal interrupts the wait, and the caller then comes back.
        _ = rustix::event::poll(&mut descriptors, timeout.as_ref());
        if descriptors.first().is_some_and(|descriptor| !descriptor.revents().is_empty()) {
            _ = rustix::io::read(&self.wake_signal, &mut [0; 8]);
        }
        self.engine.lock().read_unthrottled_notifications(Now::from_system());
    }

    fn wake_leader(&self) {
        // This fails only if the counter is full, and the leader is then about to wake anyway.
        _ = rustix::io::write(&self.wake_signal, &1u64.to_ne_bytes());
    }
}
