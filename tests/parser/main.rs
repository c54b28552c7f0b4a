//! Tests of the parser and its framing layer.

#![allow(clippy::unwrap_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod absent_values;
mod duration_limits;
mod evidence;
mod fixtures;
mod format_detection;
mod framing;
mod heap_exhaustion;
mod legacy_format;
mod native_image_format;
mod openj9_format;
mod recorded_logs;
mod run_lifecycle;
mod saved_state;
mod shared_streams;
mod unified_format;
mod v1_migration;
