//! Finding and tailing logs, in the cases that the model test does not generate.

#![allow(clippy::unwrap_used)]

mod copies;
mod discovery;
mod history;
mod limits;
mod moves;
mod odd_values;
mod openj9_rotation;
mod runs;
mod scenario;
mod shared_streams;
#[path = "../support/mod.rs"]
mod support;
mod tailing;
