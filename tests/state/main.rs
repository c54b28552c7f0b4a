//! Tests of the state file: what a restart continues, and when it resets the counters instead.
//!
//! A counter is *safe* if it continues exactly or restarts from zero.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod content;
mod corruption;
mod fixture;
mod migration;
mod mutation;
mod power_loss;
mod reload;
mod shared_directory;
mod unwritable_directory;
mod version_1;
