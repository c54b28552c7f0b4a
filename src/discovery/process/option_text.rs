//! Splits the text of an environment variable or a file into JVM options.

/// The rules of a text with options. In both, white space separates options, except between quotes.
#[derive(Clone, Copy, PartialEq)]
pub enum OptionSyntax {
    /// That of the environment variables and of `-XX:VMOptionsFile`.
    Plain,
    /// That of the launcher's `@file`. It adds `#` comments, and escapes between quotes. A line's end closes a quote.
    ArgumentFile,
}

/// Returns the options in `text`, without their quotes.
pub fn split_options(text: &[u8], syntax: OptionSyntax) -> Vec<Vec<u8>> {
    let is_argument_file = syntax == OptionSyntax::ArgumentFile;
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let mut options = Vec::new();
    let mut option: Option<Vec<u8>> = None;
    let mut open_quote = None;
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if is_argument_file && is_line_end(&byte) {
            open_quote = None;
        }
        match (open_quote, byte) {
            (None, _) if byte.is_ascii_whitespace() => options.extend(option.take()),
            (None, b'#') if is_argument_file => {
                option = None;
                while bytes.next_if(|byte| !is_line_end(byte)).is_some() {}
            }
            (None, b'"' | b'\'') => {
                open_quote = Some(byte);
                option.get_or_insert_default();
            }
            (Some(quote), _) if byte == quote => open_quote = None,
            (Some(_), b'\\') if is_argument_file => match bytes.next() {
                // The quoted text continues on the next line, after its indentation.
                Some(b'\n' | b'\r') => while bytes.next_if(u8::is_ascii_whitespace).is_some() {},
                escaped_byte => option.get_or_insert_default().extend(escaped_byte.map(unescape_byte)),
            },
            _ => option.get_or_insert_default().push(byte),
        }
    }
    options.extend(option);
    options
}

fn unescape_byte(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0c',
        _ => byte,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_text(text: &str, syntax: OptionSyntax) -> Vec<String> {
        split_options(text.as_bytes(), syntax)
            .into_iter()
            .map(|bytes| String::from_utf8(bytes).unwrap())
            .collect()
    }

    #[test]
    fn plain_text_has_quotes_but_no_comments_or_escapes() {
        let options = split_text(" -Da='b c'\t\"-Dd=\\e\" -Df=#g ", OptionSyntax::Plain);
        assert_eq!(options, ["-Da=b c", "-Dd=\\e", "-Df=#g"]);
    }

    #[test]
    fn argument_file_has_comments_escapes_and_continued_lines() {
        let text = "# secret\n-cp \"a:\\\n    b\" # note\r\n'-Dc=\\t#' \"open\n\"\" Main";
        assert_eq!(
            split_text(text, OptionSyntax::ArgumentFile),
            ["-cp", "a:b", "-Dc=\t#", "open", "", "Main"]
        );
    }
}
