//! Reads a Spark event log as stages, tasks and executors. It knows nothing about GC logs.
//!
//! [`read_event_log`] lists the log's files (`files`), decompresses each (`codec`), and parses the events that it needs
//! (`reader`, `event`). It passes each ended [`SparkTask`] to a callback, and returns the [`Application`], whose size
//! follows the number of stages and executors.
//!
//! An event log holds secrets. Only the fields that `event` declares are parsed, `properties`, `java_options` and
//! `removal` filter the free text among them, and no error quotes the log.

mod application;
mod codec;
mod error;
mod event;
mod files;
mod java_options;
mod properties;
mod reader;
mod recorder;
mod removal;
mod task_ids;

pub use self::application::{
    Application, EventLogGaps, Executor, OutOfMemoryKind, SparkTask, Stage, TaskOutcome,
};
pub use self::codec::open_decoder;
pub use self::error::Error;
pub use self::java_options::{JavaOptions, WithheldOptions};
pub use self::properties::{ClusterManager, SparkProperties};
pub use self::reader::{parse_event_log, read_event_log};
pub use self::removal::{Removal, RemovalCause};
