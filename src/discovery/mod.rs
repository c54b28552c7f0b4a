//! Finds the logs that a [`Pattern`] matches, and groups them into targets.
//!
//! A *log* is the path that a JVM was given. Its [`RotationSet`] is that file and its archives. A
//! [`DiscoveredTarget`] is the logs whose paths differ only in `%p` and `%t`. This module reads file names and
//! metadata. Of a file's content it reads only the magic bytes that `sequence_name` needs.
//!
//! [`process`] finds logs through `/proc` instead, and also reads option files and samples of open files.

mod directory_cache;
mod pattern;
pub mod process;
mod rotated_name;
mod rotation_set;
mod search;
mod sequence_name;
mod targets;

pub use self::directory_cache::{DirectoryCache, DirectoryVersion, Freshness};
pub use self::pattern::{Pattern, PatternError, escape_non_utf8};
pub use self::rotated_name::{FileRole, find_log_path, list_base_names, may_be_rotated_name};
pub use self::rotation_set::{ListedFile, RotationSet, read_link_target};
pub use self::search::{MatchMode, PathMatch, SearchResult};
pub use self::sequence_name::list_sequence_names;
pub use self::targets::{DiscoveredTarget, Discovery, ProcessLog, ProcessStatus, SourcePatterns};
