//! Removes what terminals, `grep` and wikis add to a line: ANSI colour codes, indentation and no-break spaces.
//!
//! "Markup" here means `grep`'s highlights and no-break spaces, which can occur anywhere in a line and so need a
//! copy. Colour codes and spaces at either end of a line are trimmed without one.

use bstr::ByteSlice;

/// The first byte of a colour code, which continues with `[`, its parameters and `m`.
pub const ESCAPE: u8 = 0x1b;
/// `tput sgr0` writes this before the code that resets the colour.
const SELECT_CHARACTER_SET: &[u8] = b"\x1b(B";
/// `grep --color=always` writes this after each of its colour codes, which can be inside HotSpot's words.
const ERASE_IN_LINE: &[u8] = b"\x1b[K";
/// A space can become this when a log is pasted into a wiki or an email.
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// A log is not indented once this many lines are not. A selection often omits the first line's indentation.
const MAX_UNINDENTED_LINES: u8 = 2;

/// Whether [`remove_markup`] would change any line of `text`.
#[inline]
pub fn contains_markup(text: &[u8]) -> bool {
    // The single-byte search rules out nearly every log in one pass.
    memchr::memchr2(ESCAPE, NO_BREAK_SPACE[0], text).is_some()
        && (text.contains_str(ERASE_IN_LINE) || text.contains_str(NO_BREAK_SPACE))
}

/// Returns `line` if it has no markup. Otherwise stores its plain text in `buffer`, and returns that.
///
/// A line with colour codes but no markup is unchanged, because removing the codes from an application's output
/// would cost more than parsing it.
#[inline(never)]
pub fn remove_markup<'a>(line: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    if !contains_markup(line) {
        return line;
    }
    *buffer = anstream::adapter::strip_bytes(line).into_vec().replace(NO_BREAK_SPACE, " ");
    buffer
}

/// Removes indentation and leading colour codes, as long as all lines of the log have them.
///
/// If only some lines have them, those lines are the application's, and must not be parsed as HotSpot's header.
#[derive(Clone, Debug, Default)]
pub struct IndentationTrimmer {
    /// How many lines had nothing to trim. Counting stops at [`MAX_UNINDENTED_LINES`].
    pub unindented_line_count: u8,
}

impl IndentationTrimmer {
    /// Returns the log's next line without its indentation and leading colour codes, and counts it if it has none.
    ///
    /// After `MAX_UNINDENTED_LINES` such lines, returns every line unchanged.
    #[inline]
    pub fn trim_line<'a>(&mut self, line: &'a [u8]) -> &'a [u8] {
        if self.unindented_line_count >= MAX_UNINDENTED_LINES {
            return line;
        }
        std::hint::cold_path();
        let trimmed_line = trim_start(line);
        if trimmed_line.len() == line.len() {
            self.unindented_line_count += 1;
        }
        trimmed_line
    }
}

/// Removes whitespace and colour codes from the start of `line`.
#[inline(never)]
fn trim_start(mut line: &[u8]) -> &[u8] {
    loop {
        let trimmed_line = trim_leading_colours(line.trim_ascii_start());
        if trimmed_line.len() == line.len() {
            return line;
        }
        line = trimmed_line;
    }
}

/// Removes colour codes from the start of `line`.
pub fn trim_leading_colours(mut line: &[u8]) -> &[u8] {
    loop {
        line = line.trim_prefix(SELECT_CHARACTER_SET);
        let [ESCAPE, b'[', code @ ..] = line else { return line };
        let [b'm', rest @ ..] = &code[count_parameter_bytes(code.iter())..] else { return line };
        line = rest;
    }
}

/// Removes whitespace and colour codes from the end of `line`.
#[inline]
pub fn trim_end(line: &[u8]) -> &[u8] {
    match line.last() {
        Some(b'm' | ..=b' ') => trim_trailing_colours_and_whitespace(line),
        _ => line,
    }
}

/// The slow path of [`trim_end`], for a `line` whose last byte can be whitespace or the end of a colour code.
#[inline(never)]
fn trim_trailing_colours_and_whitespace(mut line: &[u8]) -> &[u8] {
    loop {
        line = line.trim_ascii_end();
        let [code @ .., b'm'] = line else { return line };
        let parameters_start = code.len() - count_parameter_bytes(code.iter().rev());
        let [rest @ .., ESCAPE, b'['] = &code[..parameters_start] else { return line };
        line = rest.trim_suffix(SELECT_CHARACTER_SET);
    }
}

/// Counts the leading `bytes` that can be the parameters of a colour code, such as `38;5;81`.
fn count_parameter_bytes<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes.take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count()
}
