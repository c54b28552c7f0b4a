//! Tests `--discover` against real JVMs. Each test runs in a PID namespace of its own, so it sees no other JVM.
//!
//! They need root, `unshare`, `setpriv`, and the JDKs at `$JDKS`.

#![cfg(feature = "e2e")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod host;
mod logs;
mod privileges;
mod selection;
#[path = "../support/mod.rs"]
mod support;
mod targets;
