//! Monitors all targets: schedules their polls, saves their state, and publishes immutable snapshots.
//!
//! [`Engine`] makes the decisions, and no system call that can block. It hands out each piece of file access as a
//! [`Task`], which owns what it needs and is returned when it is done. [`EngineHandle`] runs the tasks on a thread, and
//! replaces that thread if a task hangs. A test can run them synchronously instead.
//!
//! Invariants:
//! - A value is published only after it has been saved, unless the save has failed or cannot be made now.
//! - A source has at most one task in progress, so a hung mount blocks only the sources on it.
//! - The series of one label set continue one target's counters, or restart from zero.

mod error_counters;
mod event_log;
mod excerpt_task;
mod health;
mod labeling;
mod monitor;
mod notifications;
mod persistence;
mod polling;
mod process_source;
mod registry;
mod request;
mod round;
mod schedule;
mod scheduler;
mod short_runs;
mod snapshot;
mod source;
mod sweep;
pub mod target;
mod task;
mod watcher;
mod worker;

pub use self::error_counters::{ErrorCounterKey, ErrorCounters};
pub use self::excerpt_task::ExcerptTask;
pub use self::process_source::create_scan_context;
pub use self::request::{Completion, Request};
pub use self::scheduler::Engine;
pub use self::snapshot::Published;
pub use self::task::{Services, Task, TaskContext};
pub use self::watcher::Watcher;
pub use self::worker::EngineHandle;
