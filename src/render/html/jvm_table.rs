//! [`JvmTable`], the list of JVMs that the status page and the report share. `page.js` filters and sorts it.

use std::fmt::Write;

use askama::Template;

use super::badge::Badge;
use crate::analysis::activity::TREND_LENGTH;
use crate::analysis::formatting::{format_percentage, format_rounded_duration};
use crate::escape;
use crate::event::{Nanos, to_seconds};
use crate::render::table::format_optional;

/// The height of a sparkline, and the width of one of its bars, in the units of its `viewBox`.
const SPARKLINE_HEIGHT: f32 = 22.0;
const SPARKLINE_BAR_WIDTH: usize = 3;

/// The values that `jvm_table.html` renders.
#[derive(Template)]
#[template(path = "jvm_table.html")]
pub struct JvmTable {
    /// The element's id, which is unique within its page.
    id: &'static str,
    /// The headings of [`JvmRow::extra_cells`].
    extra_headings: &'static [&'static str],
    /// The most urgent first.
    pub rows: Vec<JvmRow>,
    /// The length of the directory that all names begin with. It is dimmed, so that the parts that differ stand out.
    common_prefix_length: usize,
}

/// One JVM of a [`JvmTable`].
pub struct JvmRow {
    /// Identifies the row across updates of its page.
    pub id: u64,
    /// The link to the JVM's details, if there are any.
    pub url: Option<String>,
    pub name: String,
    /// The line below the name.
    pub description: String,
    pub warnings: Vec<String>,
    pub state: Badge,
    /// The main finding, and at most one remark on others.
    pub findings: Vec<Badge>,
    /// The overhead ratio of each interval of the row's period. `None` if the log has no clock.
    pub trend: Option<[f32; TREND_LENGTH]>,
    pub overhead: NumberCell,
    pub longest_pause: NumberCell,
    pub extra_cells: Vec<NumberCell>,
}

/// A formatted number, and the value by which it is sorted.
pub struct NumberCell {
    pub text: String,
    /// A line below the number, or empty.
    pub note: String,
    /// -1 for a missing value.
    pub sort_value: f32,
}

impl NumberCell {
    pub fn new(text: String, value: Option<f64>) -> NumberCell {
        NumberCell { text, note: String::new(), sort_value: value.unwrap_or(-1.0) as f32 }
    }

    pub fn from_ratio(ratio: Option<f64>) -> NumberCell {
        NumberCell::new(format_optional(ratio, format_percentage), ratio)
    }

    pub fn from_duration(duration: Option<Nanos>) -> NumberCell {
        NumberCell::new(format_optional(duration, format_rounded_duration), duration.map(to_seconds))
    }
}

impl JvmTable {
    pub fn new(id: &'static str, extra_headings: &'static [&'static str], rows: Vec<JvmRow>) -> JvmTable {
        let common_prefix_length = find_common_directory(&rows).len();
        JvmTable { id, extra_headings, rows, common_prefix_length }
    }

    /// Returns the directory that all names begin with, and the rest of the name of `row`.
    fn split_name<'a>(&self, row: &'a JvmRow) -> (&'a str, &'a str) {
        row.name.split_at(self.common_prefix_length)
    }
}

/// Returns the longest prefix of all names in `rows` that ends with a slash.
fn find_common_directory(rows: &[JvmRow]) -> &str {
    let Some(first_row) = rows.first() else { return "" };
    let mut directories = first_row.name.rmatch_indices('/').map(|(index, _)| &first_row.name[..=index]);
    directories.find(|directory| rows.iter().all(|row| row.name.starts_with(directory))).unwrap_or("")
}

/// Joins `collector` and the `labels` other than `jvm`: `G1, namespace=shop, pod=cart-0`.
pub fn describe_labels<'a>(
    collector: Option<&str>,
    labels: impl Iterator<Item = (&'a String, &'a String)>,
) -> String {
    let labels = labels.filter(|(key, _)| *key != "jvm").map(|(key, value)| format!("{key}={value}"));
    collector.map(str::to_owned).into_iter().chain(labels).collect::<Vec<_>>().join(", ")
}

/// Returns the SVG path of a bar for each ratio of `trend`. All rows have the same scale, from 0 to 100%. It is a
/// square root, so that 1% is visible.
fn format_sparkline_path(trend: &[f32; TREND_LENGTH]) -> String {
    let heights = trend.map(|ratio| (ratio.min(1.0).sqrt() * SPARKLINE_HEIGHT).ceil());
    let mut path = format!("M0 {SPARKLINE_HEIGHT}");
    for bars in heights.chunk_by(|left, right| left == right) {
        _ = write!(path, "V{}h{}", SPARKLINE_HEIGHT - bars[0], bars.len() * SPARKLINE_BAR_WIDTH);
    }
    _ = write!(path, "V{SPARKLINE_HEIGHT}");
    path
}
