//! Tests the manual: the commands of the README and the guides, and the links of every Markdown file.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod commands;
mod links;
mod pages;
mod runner;
#[path = "../support/mod.rs"]
mod support;
