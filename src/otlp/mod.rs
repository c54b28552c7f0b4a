//! Pushes the metrics to an OTLP receiver, as cumulative protobuf over HTTP or HTTPS.
//!
//! A [`Pusher`] takes snapshots from a [`SnapshotSource`] and schedules the pushes. `delivery` splits a snapshot into
//! requests, `message` and `data_point` convert the families of [`crate::metrics`], and `client` sends one request.
//!
//! Invariants:
//! - One request is in progress at a time, and each attempt takes a new snapshot with a later timestamp. There is no
//!   queue, and an older snapshot never follows a newer one.
//! - No log line or error has a header's value, or a part of the URL other than its scheme, host and port.
//! - While no endpoint is set, there is no timer and no stored snapshot.

mod client;
mod data_point;
mod delivery;
mod error;
mod message;
mod pusher;
mod response;
mod tls;

pub use self::pusher::{Pusher, SnapshotSource};
pub use self::tls::{TlsError, check_tls_files};
