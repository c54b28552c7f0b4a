//! The daemon: its signals, exit statuses, notifications, own log and the lifecycle of its targets.
//!
//! Most tests run the real binary. Those that need a simulated clock use `SyncEngine`, and those that need a mount
//! are in `e2e_mounts.rs`.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod event_log;
mod exits;
mod fixtures;
mod full_stderr;
mod notifications;
mod open_files;
mod pause_in_progress;
mod reload;
mod retention;
mod short_runs;
mod slow_tasks;
mod start_timestamp;
mod startup;
mod warnings;
