//! Matches the name of an open file with the file name of a logging option, which can have tokens such as `%p`.
//!
//! A token matches only the text that a JVM can substitute for it, so `app-%p.log` does not match `app-stdout.log`.

use std::collections::HashSet;

use bstr::ByteSlice;

use crate::discovery::{list_base_names, list_sequence_names};

/// The tokens of HotSpot and OpenJ9 without their `%`, by the syntax of their values.
const TOKENS: [(ValueSyntax, &[&str]); 3] = [
    (ValueSyntax::Number, &["p", "pid", "seq", "tick", "Y", "y", "m", "d", "H", "M", "S"]),
    (ValueSyntax::Timestamp, &["t"]),
    (ValueSyntax::Text, &["hn", "uid", "job", "%"]),
];
/// A template with more tokens than this matches nothing, which bounds the cost of a match.
const MAX_TOKEN_COUNT: usize = 16;

/// The text that a JVM substitutes for a token.
#[derive(Clone, Copy)]
enum ValueSyntax {
    /// Digits. JDK 8 writes `pid` before those of `%p`.
    Number,
    /// Such as `2027-01-04_10-00-00`.
    Timestamp,
    Text,
}

impl ValueSyntax {
    /// Lists what remains of `text` after each value with which it can begin.
    fn list_remainders(self, text: &[u8]) -> impl Iterator<Item = &[u8]> {
        let text = if matches!(self, ValueSyntax::Number) { text.trim_prefix(b"pid") } else { text };
        let is_value_byte = |byte: &&u8| match self {
            ValueSyntax::Number => byte.is_ascii_digit(),
            ValueSyntax::Timestamp => byte.is_ascii_digit() || b"-_".contains(byte),
            ValueSyntax::Text => true,
        };
        (1..=text.iter().take_while(is_value_byte).count()).map(move |length| &text[length..])
    }
}

/// Matches a file's `name` with the file name `template` of an option. Returns the name of the file's log.
pub fn find_log_name(name: &[u8], template: &[u8]) -> Option<Vec<u8>> {
    // No name has a NUL byte, so in place of the sequence number it matches only itself.
    let mask_sequence = |text: &[u8]| text.replace("%seq", "\0");
    let sequence_template = mask_sequence(&template.replace("#", "%seq"));
    if sequence_template.contains(&0)
        && let Some(log_name) =
            list_sequence_names(name).find(|log_name| is_match(&mask_sequence(log_name), &sequence_template))
    {
        return Some(log_name);
    }
    // A final token would also match JDK 8's suffix.
    let own_name = Some(name).filter(|name| !name.ends_with(b".current"));
    let mut log_names = own_name.into_iter().chain(list_base_names(name).map(|base| base.name));
    log_names.find(|log_name| is_match(log_name, template)).map(Vec::from)
}

/// Whether a JVM can expand `template` to `name`.
fn is_match(name: &[u8], template: &[u8]) -> bool {
    template.find_iter("%").nth(MAX_TOKEN_COUNT).is_none()
        && is_suffix_match(name, template, &mut HashSet::new())
}

/// Whether the rest of a template matches the rest of a name. `visited_lengths` has the lengths of both at each token
/// that has been tried, so that no combination is tried twice.
fn is_suffix_match(name: &[u8], template: &[u8], visited_lengths: &mut HashSet<(usize, usize)>) -> bool {
    let Some((literal, template)) = template.split_once_str("%") else { return name == template };
    let Some(name) = name.strip_prefix(literal) else { return false };
    if !visited_lengths.insert((name.len(), template.len())) {
        return false;
    }
    for (syntax, tokens) in TOKENS {
        for template_rest in tokens.iter().filter_map(|token| template.strip_prefix(token.as_bytes())) {
            if syntax.list_remainders(name).any(|rest| is_suffix_match(rest, template_rest, visited_lengths))
            {
                return true;
            }
        }
    }
    // A JVM leaves a token that it does not know in the name.
    name.strip_prefix(b"%").is_some_and(|rest| is_suffix_match(rest, template, visited_lengths))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_name_is_the_file_name_without_rotation_if_it_matches_the_template() {
        for (name, template, expected) in [
            ("gc.log", "gc.log", Some("gc.log")),
            ("gc.log.7", "gc.log.%p", Some("gc.log.7")),
            ("gc-pid12-2027-01-04_10-00-00.log", "gc-%p-%t.log", Some("gc-pid12-2027-01-04_10-00-00.log")),
            ("gc.log.3.current", "gc.log", Some("gc.log")),
            ("gc-pid12.0.current", "gc-%p", Some("gc-pid12")),
            ("gc.log.001", "gc.log", Some("gc.log")),
            ("gc.123.002.log", "gc.%pid.%seq.log", Some("gc.123.%seq.log")),
            ("gc002.xml", "gc#.xml", Some("gc%seq.xml")),
            ("gc#1.log", "gc#1.log", Some("gc#1.log")),
            ("gc.log.bak", "gc.log", None),
            ("app-12.log", "gc-%p.log", None),
            ("gc-stdout.log", "gc-%p.log", None),
            ("gc-12-safepoint.log", "gc-%p.log", None),
            ("app.log", "%t.log", None),
            ("gc-12id.log", "gc-%pid.log", Some("gc-12id.log")),
            ("gc-12-%p-%d.log", "gc-%p-%p-%d.log", Some("gc-12-%p-%d.log")),
            ("web-1-12.log", "%hn-%p.log", Some("web-1-12.log")),
            ("gc.20270104.1030.txt", "gc.%Y%m%d.%H%M.txt", Some("gc.20270104.1030.txt")),
        ] {
            assert_eq!(
                find_log_name(name.as_bytes(), template.as_bytes()),
                expected.map(Vec::from),
                "{name}"
            );
        }
    }
}
