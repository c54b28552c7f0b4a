//! The sentences and tables of a [`BaselineComparison`], which the text and the HTML output share.

use super::table::{DisplayTable, TableColumn, format_optional};
use crate::analysis::comparison::{BaselineComparison, ChangeVerdict, ComparedLogs};
use crate::analysis::formatting::{format_count, format_rounded_duration};
use crate::analysis::schema::Severity;

/// Says which logs are compared: `Compared with the baseline: old.log (5 min 0 s) before, 3 JVMs (1 h 0 min) now`.
pub fn describe_compared_logs(comparison: &BaselineComparison) -> String {
    let describe_side = |logs: &ComparedLogs| {
        let name = match logs.names.as_slice() {
            [name] => name.clone(),
            names => format_count(names.len() as u64, "JVM"),
        };
        name + &logs
            .covered_seconds
            .map_or_default(|covered| format!(" ({})", format_rounded_duration(covered.0)))
    };
    let before = describe_side(&comparison.before);
    format!("Compared with the baseline: {before} before, {} now", describe_side(&comparison.after))
}

/// Lists the titles of the quantities and findings that have `verdict`. Returns `None` if there are none.
pub fn join_changed_titles(comparison: &BaselineComparison, verdict: ChangeVerdict) -> Option<String> {
    let quantities = comparison.quantities.iter().filter(|change| change.verdict == verdict);
    let findings = comparison.findings.iter().filter(|change| change.verdict == verdict);
    let titles: Vec<String> = quantities
        .map(|change| change.quantity.get_title().to_owned())
        .chain(findings.map(|change| format!("the finding \"{}\"", change.title)))
        .collect();
    (!titles.is_empty()).then(|| format!("{}.", titles.join(", ")))
}

/// Builds the table of quantities and that of findings. It omits a quantity that is zero or missing on both sides, and
/// a table without rows.
pub fn build_baseline_tables(comparison: &BaselineComparison) -> Vec<DisplayTable> {
    let is_nonzero = |value: Option<f64>| value.is_some_and(|value| value != 0.0);
    let quantities =
        comparison.quantities.iter().filter(|change| is_nonzero(change.before) || is_nonzero(change.after));
    let quantity_rows = quantities.map(|change| {
        let format_value = |value| change.quantity.format_value(value);
        [
            change.quantity.get_title().to_owned(),
            format_optional(change.before, format_value),
            format_optional(change.after, format_value),
            format_optional(change.format_change(), String::from),
            change.verdict.as_label().to_owned(),
        ]
    });
    let finding_rows = comparison.findings.iter().map(|change| {
        let format_severity = |severity: Option<Severity>| severity.map_or("absent", Severity::as_label);
        [
            change.title,
            format_severity(change.before),
            format_severity(change.after),
            change.verdict.as_label(),
        ]
        .map(str::to_owned)
    });
    let before = TableColumn::for_numbers("before");
    let now = TableColumn::for_numbers("now");
    let verdict = TableColumn::for_text("verdict");
    let quantity_columns =
        [TableColumn::for_text("Quantity"), before, now, TableColumn::for_numbers("change"), verdict];
    let mut tables = vec![
        DisplayTable::new(quantity_columns, quantity_rows),
        DisplayTable::new([TableColumn::for_text("Finding"), before, now, verdict], finding_rows),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables
}
