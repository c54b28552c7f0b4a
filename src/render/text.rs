//! Writes `report --format text`.
//!
//! One JVM gets a headline, its tables and its diagnosis. Several JVMs get a comparison table, followed by
//! those details for the first. With `--cycles`, every JVM also gets a table of its cycles.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::baseline_tables::{build_baseline_tables, describe_compared_logs, join_changed_titles};
use super::cycle_spool::CycleSpool;
use super::cycle_table::{CYCLE_COLUMNS, format_cycle_row};
use super::diagnosis_text::{get_severity_style, write_findings, write_options, write_sizing};
use super::headline::{
    describe_coverage, describe_exit, describe_jvm, describe_pause_time, join_finding_titles,
};
use super::spark::text::write_spark_text;
use super::summary_tables::{build_comparison_table, build_summary_tables};
use super::table::{DisplayTable, TableColumn, escape_row};
use super::terminal::{ERROR_STYLE, HEADING_STYLE, SUCCESS_STYLE, WARNING_STYLE, write_paragraph};
use super::{ReportDocument, UnreadFiles};
use crate::analysis::comparison::{BaselineComparison, ChangeVerdict};
use crate::analysis::formatting::format_count;
use crate::analysis::schema::{JvmSummary, Severity};
use crate::escape::escape_unprintable;
use crate::event::ExitReason;

const MAX_LONGEST_PAUSES: usize = 5;
/// The cycle table is streamed, so its column widths are computed from this many of its first rows.
const MAX_MEASURED_CYCLES: usize = 500;
const MAX_LISTED_SKIPPED_FILES: usize = 10;
const COLUMN_SEPARATOR: &str = "  ";

/// Writes `document`. The output has ANSI styles.
pub fn write_text(document: &ReportDocument<'_>, output: &mut dyn Write) -> io::Result<()> {
    let ReportDocument { reports, unread_files, baseline, spark, .. } = *document;
    if let Some(spark) = spark {
        write_spark_text(&spark.summary, output)?;
        writeln!(output, "\n{HEADING_STYLE}GC logs{HEADING_STYLE:#}")?;
        writeln!(
            output,
            "These reports explain the pauses. Change the heap only through Spark's settings.\n"
        )?;
    }
    let [first_report, other_reports @ ..] = reports else { return Ok(()) };
    if !other_reports.is_empty() {
        write_table(&build_comparison_table(reports.iter().map(|report| &report.summary)), output)?;
        writeln!(
            output,
            "\nThe worst of these {} follows. Name one LOG for its own report.\n",
            reports.len()
        )?;
    }

    write_headline(&first_report.summary, output)?;
    if let Some(cycles) = &first_report.cycles {
        write_cycle_table(cycles, output)?;
    }
    for table in build_summary_tables(&first_report.summary, MAX_LONGEST_PAUSES) {
        writeln!(output)?;
        write_table(&table, output)?;
    }
    write_findings(&first_report.summary.findings, output)?;
    write_sizing(&first_report.summary.sizing, output)?;
    write_options(&first_report.summary.options, output)?;

    for report in other_reports {
        if let Some(cycles) = &report.cycles {
            writeln!(
                output,
                "\n{HEADING_STYLE}{}{HEADING_STYLE:#}",
                escape_unprintable(&report.summary.name)
            )?;
            write_cycle_table(cycles, output)?;
        }
    }
    if let Some(comparison) = baseline {
        write_baseline_comparison(comparison, output)?;
    }
    write_unread_files(unread_files, output)
}

/// Writes which logs are compared, what got worse and better, the notes, and the tables.
fn write_baseline_comparison(comparison: &BaselineComparison, output: &mut dyn Write) -> io::Result<()> {
    let heading = describe_compared_logs(comparison);
    writeln!(output, "\n{HEADING_STYLE}{}{HEADING_STYLE:#}", escape_unprintable(&heading))?;
    let groups =
        [(ChangeVerdict::Worse, ERROR_STYLE, "Worse: "), (ChangeVerdict::Better, SUCCESS_STYLE, "Better: ")];
    for (verdict, style, prefix) in groups {
        if let Some(titles) = join_changed_titles(comparison, verdict) {
            write_paragraph(style, prefix, &titles, output)?;
        }
    }
    for note in &comparison.notes {
        write_paragraph(WARNING_STYLE, "Note: ", note, output)?;
    }
    for table in build_baseline_tables(comparison) {
        writeln!(output)?;
        write_table(&table, output)?;
    }
    Ok(())
}

/// Writes the reason for each damaged file, and for the first [`MAX_LISTED_SKIPPED_FILES`] skipped files.
fn write_unread_files(files: &UnreadFiles, output: &mut dyn Write) -> io::Result<()> {
    if !files.damaged.is_empty() || !files.skipped.is_empty() {
        writeln!(output)?;
    }
    for file in &files.damaged {
        write_paragraph(ERROR_STYLE, "Damaged: ", &file.reason, output)?;
    }
    for file in files.skipped.iter().take(MAX_LISTED_SKIPPED_FILES) {
        write_paragraph(WARNING_STYLE, "Skipped: ", &file.reason, output)?;
    }
    if let unlisted_count @ 1.. = files.skipped.len().saturating_sub(MAX_LISTED_SKIPPED_FILES) {
        let text = format!("{unlisted_count} more, which --format json lists");
        write_paragraph(WARNING_STYLE, "Skipped: ", &text, output)?;
    }
    Ok(())
}

/// Writes the JVM's description, its covered time, how it ended, what to do first, its pause time, the titles of its
/// findings, and its notes.
fn write_headline(summary: &JvmSummary, output: &mut dyn Write) -> io::Result<()> {
    let name = escape_unprintable(&summary.name);
    writeln!(output, "{HEADING_STYLE}{name}{HEADING_STYLE:#}: {}", describe_jvm(summary))?;
    if let Some(coverage) = describe_coverage(summary) {
        writeln!(output, "Covers {coverage}")?;
    }
    writeln!(output)?;
    if let Some(exit) = describe_exit(summary) {
        let has_failed = matches!(summary.exit_reason, Some(ExitReason::HeapExhausted | ExitReason::InPause));
        let style = if has_failed { ERROR_STYLE } else { Style::new() };
        writeln!(output, "{style}{exit}{style:#}")?;
    }
    if let Some(finding) = summary.findings.first().filter(|finding| finding.severity > Severity::Info) {
        let text = format!("{}. {}", finding.title, finding.recommendation);
        write_paragraph(get_severity_style(finding.severity), "Fix first: ", &text, output)?;
    }
    writeln!(output, "{HEADING_STYLE}{}{HEADING_STYLE:#}", describe_pause_time(summary))?;
    if let Some(severity) = summary.get_max_severity() {
        let prefix = format!("{}: ", format_count(summary.findings.len() as u64, "finding"));
        write_paragraph(
            get_severity_style(severity),
            &prefix,
            &format!("{}.", join_finding_titles(summary)),
            output,
        )?;
    } else if summary.pauses.count > 0 {
        // A log without pauses has too little data to be called healthy.
        writeln!(output, "{SUCCESS_STYLE}No findings.{SUCCESS_STYLE:#}")?;
    }
    for note in &summary.notes {
        write_paragraph(WARNING_STYLE, "Note: ", note, output)?;
    }
    Ok(())
}

/// Writes one row for each cycle, with at most [`MAX_MEASURED_CYCLES`] rows in memory. Without cycles, writes a
/// sentence that says so.
fn write_cycle_table(cycles: &CycleSpool, output: &mut dyn Write) -> io::Result<()> {
    let mut rows = cycles.read_cycles().map(|cycle| cycle.map(|cycle| format_cycle_row(&cycle)));
    let measured_rows: Vec<_> = rows.by_ref().take(MAX_MEASURED_CYCLES).collect::<io::Result<_>>()?;
    if measured_rows.is_empty() {
        return writeln!(output, "\nNo concurrent cycles.");
    }
    let table = DisplayTable::new(CYCLE_COLUMNS, measured_rows);
    writeln!(output)?;
    write_table(&table, output)?;
    let widths = compute_column_widths(&table);
    for row in rows {
        writeln!(output, "{}", align_cells(&escape_row(&row?), &CYCLE_COLUMNS, &widths))?;
    }
    Ok(())
}

/// Writes the headings and the rows of `table` in aligned columns.
pub(super) fn write_table(table: &DisplayTable, output: &mut dyn Write) -> io::Result<()> {
    let widths = compute_column_widths(table);
    let headings: Vec<&str> = table.columns.iter().map(|column| column.heading).collect();
    writeln!(output, "{HEADING_STYLE}{}{HEADING_STYLE:#}", align_cells(&headings, &table.columns, &widths))?;
    for row in &table.rows {
        writeln!(output, "{}", align_cells(row, &table.columns, &widths))?;
    }
    Ok(())
}

/// Returns the display width of the widest cell or heading of each column.
fn compute_column_widths(table: &DisplayTable) -> Vec<usize> {
    let mut widths: Vec<usize> = table.columns.iter().map(|column| column.heading.width()).collect();
    for row in &table.rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    widths
}

/// Pads each of `cells` to the width of its column, and joins them into a line without trailing spaces.
fn align_cells(cells: &[impl AsRef<str>], columns: &[TableColumn], widths: &[usize]) -> String {
    let mut line = String::new();
    for ((cell, column), width) in cells.iter().zip(columns).zip(widths) {
        let cell = cell.as_ref();
        let padding = " ".repeat(width.saturating_sub(cell.width()));
        if column.is_right_aligned {
            line.extend([&padding, cell, COLUMN_SEPARATOR]);
        } else {
            line.extend([cell, &padding, COLUMN_SEPARATOR]);
        }
    }
    line.truncate(line.trim_end().len());
    line
}
