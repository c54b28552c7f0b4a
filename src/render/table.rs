//! [`DisplayTable`], a table of formatted cells that both the text and the HTML output can lay out, and
//! the formatting of cells whose value can be missing.
//!
//! The *placeholder* is `MISSING_VALUE`, which a table shows for a value that the log does not provide.

use crate::analysis::formatting::{MISSING_VALUE, format_exact_duration, format_rounded_duration};
use crate::analysis::schema::Seconds;
use crate::escape::escape_unprintable;
use crate::event::Nanos;

/// One column of a [`DisplayTable`].
#[derive(Clone, Copy, Debug)]
pub struct TableColumn {
    pub heading: &'static str,
    /// True for a column of numbers.
    pub is_right_aligned: bool,
}

impl TableColumn {
    /// Creates a left-aligned column.
    pub const fn for_text(heading: &'static str) -> TableColumn {
        TableColumn { heading, is_right_aligned: false }
    }

    /// Creates a right-aligned column.
    pub const fn for_numbers(heading: &'static str) -> TableColumn {
        TableColumn { heading, is_right_aligned: true }
    }
}

/// A table whose title is the heading of its first column.
#[derive(Debug)]
pub struct DisplayTable {
    pub columns: Vec<TableColumn>,
    /// Each row has one cell for each column, and no cell has an unprintable character.
    pub rows: Vec<Vec<String>>,
}

impl DisplayTable {
    /// Creates a table, and escapes the unprintable characters in `rows`.
    pub fn new<const N: usize>(
        columns: [TableColumn; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> DisplayTable {
        DisplayTable { columns: columns.into(), rows: rows.into_iter().map(|row| escape_row(&row)).collect() }
    }
}

/// Escapes the unprintable characters in each of `cells`.
pub fn escape_row(cells: &[String]) -> Vec<String> {
    cells.iter().map(|cell| escape_unprintable(cell).into_owned()).collect()
}

/// Formats `value` with `format_value`, or returns the placeholder for a missing value.
pub fn format_optional<T>(value: Option<T>, format_value: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| MISSING_VALUE.to_owned(), format_value)
}

/// Formats `duration` with about three significant digits, or returns the placeholder.
pub fn format_rounded_cell(duration: Option<Seconds>) -> String {
    format_optional(duration, |duration| format_rounded_duration(duration.0))
}

/// Formats `duration` with three decimals, or returns the placeholder.
pub fn format_exact_cell(duration: Option<Seconds>) -> String {
    format_optional(duration, |duration| format_exact_duration(duration.0))
}

/// Formats `gc_id`, or returns the placeholder. JDK 8 logs no GC ids.
pub fn format_gc_id_cell(gc_id: Option<u32>) -> String {
    format_optional(gc_id, |gc_id| gc_id.to_string())
}

/// Maps zero to `None`, for a duration that is zero only if the log does not provide it.
pub fn filter_nonzero(duration: Nanos) -> Option<Seconds> {
    (duration > 0).then_some(Seconds(duration))
}
