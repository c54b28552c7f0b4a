//! The OTLP push: runs the real binary against a mock receiver on a loopback address.
//!
//! `e2e_otlp.rs` has the tests with a real receiver.

#![allow(clippy::unwrap_used, clippy::panic)]

#[path = "../server/pki.rs"]
mod pki;
#[path = "../support/mod.rs"]
mod support;

mod content;
mod failures;
mod harness;
mod https;
mod receiver;
mod series;
mod settings;
mod shutdown;
