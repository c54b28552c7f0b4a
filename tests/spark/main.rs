//! Tests of `report --spark-events`, which run the real binary on recorded and simulated applications.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod event_log;
mod findings;
mod matching;
mod output;
mod recorded;
mod settings;
mod simulation;
