//! The ANSI styles and the line wrapping of the text output of `report` and `check`.
//!
//! Styles are always written. The caller's output stream removes them unless it is a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::escape::escape_unprintable;

/// For headings.
pub const HEADING_STYLE: Style = Style::new().bold();
/// For findings and problems.
pub const ERROR_STYLE: Style = AnsiColor::Red.on_default().bold();
/// For recommendations, and for the absence of problems.
pub const SUCCESS_STYLE: Style = AnsiColor::Green.on_default();
/// For information that a log lacks.
pub const WARNING_STYLE: Style = AnsiColor::Yellow.on_default();

/// The number of columns at which a paragraph is wrapped.
const MAX_LINE_WIDTH: usize = 100;

/// Writes `prefix` in `prefix_style`, followed by the escaped `text` and a newline.
///
/// Continuation lines are indented by the width of `prefix`. Lines break only at spaces, so that a JVM
/// option or a path is never split.
pub fn write_paragraph(
    prefix_style: Style,
    prefix: &str,
    text: &str,
    output: &mut dyn Write,
) -> io::Result<()> {
    write!(output, "{prefix_style}{prefix}{prefix_style:#}")?;
    let indent = prefix.width();
    let mut column = indent;
    for (index, word) in escape_unprintable(text).split(' ').enumerate() {
        if index > 0 && column + 1 + word.width() > MAX_LINE_WIDTH {
            write!(output, "\n{:indent$}", "")?;
            column = indent;
        } else if index > 0 {
            write!(output, " ")?;
            column += 1;
        }
        write!(output, "{word}")?;
        column += word.width();
    }
    writeln!(output)
}
