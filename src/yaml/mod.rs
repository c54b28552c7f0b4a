//! Parses the YAML of the configuration and of the web configuration.
//!
//! [`parse_yaml`] is the entry point, and a [`YamlFileKind`] describes the file. Aliases and merge keys are expanded
//! within fixed limits, so no input takes much time or memory. Duplicate keys are errors. An [`Error`] is one line that
//! quotes the line at fault, without any secret.

mod characters;
mod error;
mod secrets;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_saphyr::{DuplicateKeyPolicy, MergeKeyPolicy};

pub use self::error::Error;
pub use self::secrets::Disclosure;

/// The maximum nesting of lists and maps. No valid configuration has more than five levels, with merge keys a few more.
const MAX_DEPTH: usize = 32;
/// The maximum number of keys, values, lists and maps, with aliases expanded. A source has about ten.
const MAX_NODES: usize = 300_000;
/// The maximum total length of the keys and values, with aliases expanded.
const MAX_TEXT_BYTES: usize = 16 << 20;

/// What error messages need to know about one kind of file.
pub struct YamlFileKind {
    /// Valid keys, for the error about a value where a map is expected.
    pub example_keys: &'static str,
    /// Which of the file's text an error can quote.
    pub disclosure: Disclosure,
}

/// Parses the one document in `text`. An empty document gives `T::default()`.
pub fn parse_yaml<T: DeserializeOwned + Default>(text: &str, kind: &YamlFileKind) -> Result<T, Error> {
    check_document(text, kind)?;
    match serde_saphyr::from_str_with_options::<Option<T>>(text, build_options()) {
        Ok(value) => Ok(value.unwrap_or_default()),
        Err(error) => Err(Error::from_parser_error(&error, text, kind)),
    }
}

/// Checks the characters, the syntax and the limits of `text`. Such an error is the cause of any error about keys and
/// types, even if it comes later in the file.
fn check_document(text: &str, kind: &YamlFileKind) -> Result<(), Error> {
    for (line, line_number) in split_lines(text).zip(1..) {
        if let Some(problem) = characters::find_character_problem(line) {
            return Err(Error::for_line(problem, line_number, line, kind));
        }
    }
    let mut options = build_options();
    // Merging copies a map once for each merge key around it, so the limits are checked without merging.
    options.merge_keys = MergeKeyPolicy::AsOrdinary;
    // A map can have several merge keys. The second pass reports other duplicates.
    options.duplicate_keys = DuplicateKeyPolicy::FirstWins;
    match serde_saphyr::from_str_with_options::<IgnoredAny>(text, options) {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::from_parser_error(&error, text, kind)),
    }
}

/// Splits `text` at YAML's line breaks, which are LF, CR and CRLF.
fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Returns the parser's options. Those of its limits that the constants of this module do not set are at least as high
/// as the constants imply.
fn build_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_total_scalar_bytes: MAX_TEXT_BYTES,
            max_aliases: MAX_NODES,
            max_anchors: MAX_NODES,
            max_merge_keys: MAX_NODES,
            // Any number of sources can merge one anchor.
            enforce_alias_anchor_ratio: false,
        },
        // A key without a value is then an empty string, list or map, as templates expect.
        null_as_string: true,
        // Templates often quote numbers.
        coerce_quoted_scalars: true,
        // The parser's excerpts of the file could show secrets.
        with_snippet: false,
    }
}
