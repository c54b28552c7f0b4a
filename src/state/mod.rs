//! Saves the targets' counters and checkpoints, so that a restart continues them.
//!
//! [`schema`] defines the records; no live type is serialized directly. The file is a journal of JSON
//! lines: a save appends the records that have changed and then commits them in the first line, and a compaction
//! removes the superseded ones. [`StateStore`] selects this exporter's file and keeps it safe to continue: a file
//! that could be behind what a scrape has shown is reported as such, or is invalidated. `v1` migrates version 1.

mod decoder;
mod error;
mod journal;
mod lines;
mod locked_file;
mod reader;
pub mod schema;
mod store;
pub mod v1;

pub use self::error::{Error, FormatError};
pub use self::journal::ChangeBatch;
pub use self::reader::{SavedState, read_state};
pub use self::store::{Continuity, Durability, LoadedState, StateStore};
