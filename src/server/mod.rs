//! The HTTP server: endpoints, TLS, basic authentication, connection limits and lingering at shutdown.
//!
//! [`Server`] accepts connections, and a [`RequestHandler`] supplies the content of every response, so
//! this module does not depend on logs or metrics. Call [`Server::bind`], poll [`Server::run`], and at
//! shutdown poll [`Server::wait_for_final_scrapes`] concurrently with it.
//!
//! All tasks run on one thread, inside a [`tokio::task::LocalSet`]. Only bcrypt verification runs on
//! another thread.

mod body;
mod connection;
mod connection_pool;
mod connection_state;
mod error;
mod handler;
mod http_server;
mod limits;
mod listener;
mod negotiation;
mod routes;
mod scraper_tracker;
mod socket;
mod web_config;

pub use error::{Error, WebConfigError};
pub use handler::{Batches, ExpositionFormat, RejectionReason, RequestHandler, StatusPage};
pub use http_server::Server;
pub use limits::HttpLimits;
pub use listener::check_address;
pub use web_config::check_web_config;
