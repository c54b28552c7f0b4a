//! Escapes the characters of paths, labels and log text that a terminal, a browser or a shell would interpret.
//!
//! Text that has been escaped contains no unprintable character, so escaping it again changes nothing. HTML markup is
//! not handled here. The templates escape it.

use std::borrow::Cow;

/// The number of characters of an input that an error message quotes.
const MAX_QUOTED_CHARACTERS: usize = 200;

/// Whether `character` is a control character, a line or paragraph separator, or a bidirectional
/// formatting character. Those can send commands to a terminal, or reorder the text around them.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Replaces each unprintable character of `text` with its Rust escape sequence, such as `\n` or `\u{1b}`.
pub fn escape_unprintable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// Replaces the unprintable characters that JSON allows in a string with `\uXXXX` escapes. `json` is serialized JSON,
/// or a part of it.
pub fn escape_unprintable_in_json(json: &str) -> Cow<'_, str> {
    // Inside strings, the characters below U+0020 are already escaped. Those that remain are the document's layout.
    let needs_escape = |character: char| character > ' ' && is_unprintable(character);
    if !json.contains(needs_escape) {
        return Cow::Borrowed(json);
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if needs_escape(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// Returns `word` as one word of a POSIX shell, on one line. It is quoted unless no shell interprets any of its
/// characters.
pub fn quote_shell_word(word: &str) -> String {
    let is_literal = |character: char| character.is_ascii_alphanumeric() || "-_+=:,./%@".contains(character);
    if word.contains(is_unprintable) {
        // Only this form of quotes has escape sequences. An octal one has at most three digits in every shell.
        let mut quoted = String::from("$'");
        for byte in word.bytes() {
            if byte == b' ' || is_literal(char::from(byte)) {
                quoted.push(char::from(byte));
            } else {
                quoted += &format!("\\{byte:03o}");
            }
        }
        quoted + "'"
    } else if !word.is_empty() && word.chars().all(is_literal) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Shortens `text` to [`MAX_QUOTED_CHARACTERS`] and an ellipsis if it is longer, so that an error message can quote it.
pub fn abbreviate_text(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => Cow::Owned(format!("{}...", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_unprintable_escapes_control_and_bidirectional_characters() {
        assert_eq!(escape_unprintable("é\x1b[2J\n\u{9b}\u{202e}"), r"é\u{1b}[2J\n\u{9b}\u{202e}");
    }

    #[test]
    fn quote_shell_word_gives_one_line_that_bash_reads_as_the_word() {
        let words = ["", "-XX:+Print", "gc*", "a b", "$(id) `id` !x", "it's \"so\" \\", "a\n1\x1b'é\u{202e}"];
        for word in words {
            let quoted = quote_shell_word(word);
            assert!(!quoted.contains(is_unprintable), "{quoted}");
            let script = format!("printf '[%s]' {quoted}");
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{word}]"));
        }
    }
}
