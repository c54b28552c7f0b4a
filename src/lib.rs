//! Reads HotSpot's GC logs, and turns them into Prometheus metrics and reports.
//!
//! [`discovery`] finds the logs, [`tail`] yields each run's bytes once, [`framing`] splits them into lines, and
//! [`parser`] turns those into [`event::Event`]s, which [`stats`] counts. [`engine`] does that for every target, saves
//! it with [`state`], and publishes it. Each group of modules below imports no later group.

pub mod escape;
pub mod event;
mod gzip;
mod short_text;
mod small_collections;
mod sorting;
mod suggestion;
mod text_encoding;
mod transport;

pub mod clock;
pub mod compression;
pub mod confinement;
pub mod fs_util;
pub mod logging;
pub mod platform;
pub mod state;
pub mod yaml;

pub mod callers;
pub mod discovery;
pub mod framing;
pub mod server;
pub mod spark;
pub mod stats;

pub mod parser;
pub mod tail;

pub mod config;
pub mod import;

pub mod analysis;
pub mod metrics;

pub mod otlp;
pub mod render;

pub mod engine;

pub mod report;

pub mod check;
pub mod daemon;
