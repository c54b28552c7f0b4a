//! Tests the HTTP server over loopback connections, with a fake request handler.
#![cfg(test)]

mod client;
mod endpoints;
mod harness;
mod limits;
mod linger;
mod pki;
mod slow_handler;
mod web_config;
