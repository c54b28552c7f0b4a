//! Repairs a log that was copied out of a page, a mail or a log viewer: escaped, wrapped, or newest line first.

use std::borrow::Cow;
use std::io::BufRead;

use bstr::ByteSlice;

use super::readers::{trim_terminator, visit_lines};
use super::row_order::is_newest_first;
use super::rows::RowCollector;
use super::wrapping::{LineJoiner, Wrapping};
use super::{Error, html};

/// The repairs that a text needs. Its order is restored in any case.
#[derive(Clone, Debug, Default)]
pub struct PastedLayout {
    is_escaped: bool,
    wrapping: Option<Wrapping>,
}

/// Returns the repairs for the text that begins with the whole lines in `head`, or `None` if it needs none.
pub fn detect_layout(head: &[u8]) -> Option<PastedLayout> {
    let is_escaped = html::is_escaped(head);
    let text = if is_escaped { html::convert_to_text(head) } else { Cow::from(head) };
    let wrapping = Wrapping::from_head(&text);
    (is_escaped || wrapping.is_some() || is_newest_first(&text))
        .then_some(PastedLayout { is_escaped, wrapping })
}

impl PastedLayout {
    /// Returns a noun phrase for a text that [`detect_layout`] has returned this layout for.
    pub fn describe_damage(&self) -> &'static str {
        match self {
            PastedLayout { is_escaped: true, .. } => "HTML-escaped text",
            PastedLayout { wrapping: Some(_), .. } => "text with wrapped lines",
            _ => "a log with its newest line first",
        }
    }

    /// Adds each repaired line of `reader` to `rows`.
    pub fn collect_rows(&self, reader: &mut dyn BufRead, rows: &mut RowCollector<'_>) -> Result<(), Error> {
        let origin = rows.find_origin(&[])?;
        let mut joiner = self.wrapping.map(LineJoiner::new);
        let result = visit_lines(reader, &mut |raw_line| {
            let raw_line = trim_terminator(raw_line);
            let text = if self.is_escaped { html::convert_to_text(raw_line) } else { Cow::from(raw_line) };
            for line in text.split_str("\n") {
                let complete_line = joiner.as_mut().map_or(Some(line), |joiner| joiner.add_line(line));
                rows.add_row(origin, b"", complete_line.unwrap_or_default())?;
            }
            Ok(())
        });
        rows.add_row(origin, b"", joiner.as_ref().map_or(b"", LineJoiner::get_last_line))?;
        result
    }
}
