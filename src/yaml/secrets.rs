//! [`Disclosure`]: decides which text of a YAML file an error can quote.
//!
//! A file with an error has no reliable structure, so text is shown only if it is recognized as harmless.

use std::borrow::Cow;

/// The text that replaces a possible secret.
const HIDDEN_TEXT: &str = "<hidden>";
/// Longer than any key or user name, and shorter than a bcrypt hash or a line of a PEM file.
const MAX_NAME_BYTES: usize = 48;

/// Which text of a file can be quoted.
pub enum Disclosure {
    /// The file has no secrets.
    Everything,
    /// The file can have passwords, their hashes and private keys. Keys can be quoted, and so can the values of the
    /// listed keys.
    ValuesOf(&'static [&'static str]),
}

impl Disclosure {
    /// Returns `name`, which the parser took for a key or for the name of an option, unless it can be a secret.
    pub(super) fn redact_name<'a>(&self, name: &'a str) -> &'a str {
        match self {
            Disclosure::ValuesOf(_) if !is_plain_name(name) => HIDDEN_TEXT,
            _ => name,
        }
    }

    /// Returns `line` with everything replaced that can be a secret.
    pub(super) fn redact_line<'a>(&self, line: &'a str) -> Cow<'a, str> {
        let Disclosure::ValuesOf(public_keys) = self else { return line.into() };
        if line.starts_with("```") && is_plain_name(line) {
            return line.into();
        }
        let content = line.trim_start_matches(is_blank).trim_prefix("- ");
        let key_end =
            content.find(|character| character == ':' || is_blank(character)).unwrap_or(content.len());
        let (key, after_key) = content.split_at(key_end);
        let value = after_key.trim_start_matches(is_blank).trim_prefix(':');
        let has_colon = after_key.trim_start_matches(is_blank).starts_with(':');
        let is_public_key = public_keys.contains(&key);
        // A line of a PEM file, or a password on a line of its own, has no colon.
        let is_key = is_public_key || (has_colon && is_plain_name(key));
        if !is_key {
            return format!("{}{HIDDEN_TEXT}", &line[..line.len() - content.len()]).into();
        }
        // A further key, a hash or a PEM file can follow a public key by mistake, and a comment can have anything.
        let is_public_value = is_public_key && !value.contains([':', '$', '#']) && !value.contains("-----");
        let secret = value.trim_start_matches(is_blank);
        if is_public_value || secret.is_empty() {
            line.into()
        } else {
            format!("{}{HIDDEN_TEXT}", &line[..line.len() - secret.len()]).into()
        }
    }
}

/// Whether `character` is visible as a space or not at all.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

/// Whether `name` is one short word, which cannot be a user name that has run together with a hash.
fn is_plain_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && !name.contains(['$', ':', ' ', '\t', '=', '/'])
}
