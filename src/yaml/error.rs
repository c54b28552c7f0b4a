//! [`Error`]: converts the YAML parser's errors to messages that name the line, the problem and the fix.

use std::fmt;

use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{Error as ParserError, ExternalMessageSource, MessageFormatter, UserMessageFormatter};

use super::characters::{find_character_hint, is_indented_with_tab};
use super::{MAX_DEPTH, MAX_NODES, MAX_TEXT_BYTES, YamlFileKind, split_lines};
use crate::escape::abbreviate_text;
use crate::suggestion::find_similar_name;

/// Why a YAML file was rejected. It contains no secret of that file.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// The problem, and its fix if that is known.
    problem: String,
    /// The number of the line at fault, from 1, and its text as it can be quoted.
    line: Option<(usize, String)>,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((number, text)) = &self.line {
            // Unlike `{:?}` of a string, this leaves the line's own quotes as they are.
            let mut quoted_text = String::new();
            for character in text.chars() {
                match character {
                    '"' | '\'' | '\\' => quoted_text.push(character),
                    _ => quoted_text.extend(character.escape_debug()),
                }
            }
            write!(formatter, "line {number}, `{quoted_text}`: ")?;
        }
        formatter.write_str(&self.problem)
    }
}

impl Error {
    /// Creates the error for `problem` in `line` of a file of `kind`.
    pub(super) fn for_line(problem: String, line_number: usize, line: &str, kind: &YamlFileKind) -> Error {
        let text = abbreviate_text(&kind.disclosure.redact_line(line)).into_owned();
        Error { problem, line: Some((line_number, text)) }
    }

    /// Converts the parser's `error` in `text`, which is a file of `kind`.
    pub(super) fn from_parser_error(error: &ParserError, text: &str, kind: &YamlFileKind) -> Error {
        let cause = error.original_error();
        let numbered_line = find_faulty_line(error, text);
        let line = numbered_line.map_or("", |(line, _)| line);
        let problem = describe_exceeded_limit(cause).unwrap_or_else(|| match find_hint(cause, line) {
            Some(hint) => format!("{}; {hint}", describe_problem(cause, kind)),
            None => describe_problem(cause, kind),
        });
        match numbered_line {
            Some((line, line_number)) => Error::for_line(problem, line_number, line, kind),
            None => Error { problem, line: None },
        }
    }
}

/// Returns the line of `text` that `error` is about, and its number from 1.
fn find_faulty_line<'a>(error: &ParserError, text: &'a str) -> Option<(&'a str, usize)> {
    let reported_number = error.location()?.line() as usize;
    let mut numbered_lines = split_lines(text).zip(1..);
    if matches!(get_syntax_error_kind(error), Some(ErrorKind::TabInPlainScalar)) {
        // The parser reports the line of the value before the tab.
        numbered_lines.find(|(line, number)| *number >= reported_number && is_indented_with_tab(line))
    } else {
        // An error at the end of the file can be located after its last line.
        numbered_lines.take(reported_number).last()
    }
}

/// Returns the kind of `error` if it is a syntax error.
fn get_syntax_error_kind(error: &ParserError) -> Option<&ErrorKind> {
    let ParserError::ExternalMessage { source, .. } = error.original_error() else { return None };
    let ExternalMessageSource::Parser(scan_error) = source.as_ref() else { return None };
    Some(scan_error.kind())
}

/// Names the limit that `error` is about, if any.
fn describe_exceeded_limit(error: &ParserError) -> Option<String> {
    let depth_message =
        format!("the nesting depth exceeds the limit of {MAX_DEPTH} levels; remove some brackets");
    let describe_size = |limit: usize, unit: &str| {
        format!(
            "with its aliases expanded, the file exceeds the size limit of {limit} {unit}; make it smaller"
        )
    };
    match error {
        ParserError::Budget { breach: BudgetBreach::Depth { .. }, .. }
        | ParserError::AliasReplayStackDepthExceeded { .. } => Some(depth_message),
        _ if matches!(get_syntax_error_kind(error), Some(ErrorKind::RecursionLimitExceeded)) => {
            Some(depth_message)
        }
        ParserError::Budget {
            breach: BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. },
            ..
        } => Some(describe_size(MAX_TEXT_BYTES, "bytes")),
        ParserError::Budget { .. } | ParserError::AliasReplayLimitExceeded { .. } => {
            Some(describe_size(MAX_NODES, "keys and values"))
        }
        _ => None,
    }
}

/// Describes `error` in the terms of a file's author. Text of the file is included only as `kind` allows.
fn describe_problem(error: &ParserError, kind: &YamlFileKind) -> String {
    let quote_name = |name: &str| abbreviate_text(kind.disclosure.redact_name(name)).into_owned();
    match error {
        ParserError::SerdeUnknownField { field, expected, .. } => {
            format!("unknown field `{}`, expected one of `{}`", quote_name(field), expected.join("`, `"))
        }
        ParserError::SerdeUnknownVariant { variant, expected, .. } => {
            format!("unknown value `{}`, expected one of `{}`", quote_name(variant), expected.join("`, `"))
        }
        ParserError::DuplicateMappingKey { key, .. } => {
            format!(
                "duplicate key `{}`; remove one of the two",
                quote_name(key.as_deref().unwrap_or_default())
            )
        }
        ParserError::SerdeInvalidType { expected, .. } | ParserError::SerdeInvalidValue { expected, .. } => {
            format!("expected {expected}")
        }
        ParserError::Unexpected { expected: "mapping start", .. } => {
            format!("expected keys with values, such as {}", kind.example_keys)
        }
        ParserError::Unexpected { expected: "sequence start", .. } => {
            "expected a list; begin each item with `- `, or write `[a, b]`".to_owned()
        }
        ParserError::Unexpected { expected: "string scalar", .. } => {
            "expected a single value, not a list or a map".to_owned()
        }
        ParserError::InvalidScalar { ty: "u64" | "usize", .. } => {
            "expected a whole number without separators or a unit".to_owned()
        }
        ParserError::InvalidScalar { ty: "f64" | "floating point", .. } => {
            "expected a number such as 0.5, without a unit".to_owned()
        }
        ParserError::UnknownAnchor { .. } => {
            "an alias (`*name`) has no anchor (`&name`) before it".to_owned()
        }
        // A tag is text of the file: an unquoted password can begin with `!`.
        ParserError::TagNotAllowed { .. }
        | ParserError::UnsupportedTag { .. }
        | ParserError::TaggedEnumMismatch { .. }
        | ParserError::TaggedStructFieldName { .. } => {
            "tags are not supported; put a value that begins with `!` in quotes".to_owned()
        }
        _ => abbreviate_text(&UserMessageFormatter.format_message(error)).into_owned(),
    }
}

/// Returns the probable cause of `error`, which is about `line`, or its fix.
fn find_hint(error: &ParserError, line: &str) -> Option<String> {
    let find_suggestion = |name: &str, valid_names: &[&str]| {
        let suggestion = find_similar_name(name, valid_names)?;
        Some(format!("did you mean `{suggestion}`?"))
    };
    match error {
        // A tab does not cause these errors, because a JSON file can be indented with tabs.
        ParserError::SerdeUnknownField { field: name, expected, .. }
        | ParserError::SerdeUnknownVariant { variant: name, expected, .. } => {
            find_character_hint(name).or_else(|| find_suggestion(name, expected))
        }
        _ => find_character_hint(line).or_else(|| {
            // Unquoted, these characters start an alias, a map and a directive.
            let has_indicator = match error {
                ParserError::UnknownAnchor { .. } => !line.contains("<<"),
                ParserError::Unexpected { expected: "string scalar", .. } => line.contains(": {"),
                ParserError::ExternalMessage { .. } => {
                    [": *", ": %"].iter().any(|indicator| line.contains(indicator))
                        || has_capture_as_value(line)
                }
                _ => false,
            };
            has_indicator.then(|| "put a value that begins with `*`, `{` or `%` in quotes".to_owned())
        }),
    }
}

/// Whether `line` has a value that begins with a pattern's `{label}`, as opposed to a map.
fn has_capture_as_value(line: &str) -> bool {
    let braced_text = line.split_once(": {").and_then(|(_, value)| value.split_once('}'));
    braced_text.is_some_and(|(text, _)| !text.contains(':'))
}
