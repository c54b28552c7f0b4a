//! The records of the state file, format version 2.
//!
//! Records are plain data. Each live type converts itself with `to_record` and `from_record`, so renaming one of
//! its fields does not change the format. Every record rejects unknown fields, so a change to a record
//! needs a new format version and a migration. No record holds raw bytes of a log. The label enums of
//! [`crate::event`] are stored as their label values, which are public names.

pub mod callers;
pub mod entry;
pub mod gc_state;
pub mod legacy;
pub mod openj9;
pub mod parser;
pub mod stats;
pub mod target;
pub mod time;
pub mod unified;
