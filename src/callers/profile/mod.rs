//! Reads calls of `System.gc()` from async-profiler's text output.
//!
//! [`parse_profile`] parses the text, and `ProfileReader` passes it each version of each file once.

mod files;
mod text;

pub(super) use self::files::ProfileReader;
pub use self::text::{ProfileEnd, ProfileParseResult, parse_profile};
