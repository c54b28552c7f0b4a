//! Reads the exports of log stores.
//!
//! `json` and `delimited` parse a file into records of named or numbered fields. `record` finds the fields with the
//! log's text, the store's timestamp and the JVM's origin, and passes them on as a row. No store has code of its own.
//! `template` reads the JSON lines that have the keys of an earlier one.

mod delimited;
mod field_role;
mod json;
mod json_visitor;
mod record;
mod template;

pub use self::delimited::DelimitedLayout;
pub use self::json::JsonLayout;
