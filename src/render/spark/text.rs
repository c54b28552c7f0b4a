//! Writes the Spark section of `report --format text`.

use std::io::{self, Write};

use super::{build_tables, describe_application, describe_task_time, format_conf_lines};
use crate::analysis::schema::Finding;
use crate::analysis::spark::schema::SparkSummary;
use crate::escape::escape_unprintable;
use crate::render::diagnosis_text::write_findings;
use crate::render::terminal::{HEADING_STYLE, SUCCESS_STYLE, WARNING_STYLE, write_paragraph};
use crate::render::text::write_table;

const MAX_TABLE_ROWS: usize = 10;

/// Writes the application's headline, notes, tables, findings and settings.
pub fn write_spark_text(summary: &SparkSummary, output: &mut dyn Write) -> io::Result<()> {
    writeln!(
        output,
        "{HEADING_STYLE}{}{HEADING_STYLE:#}",
        escape_unprintable(&describe_application(summary))
    )?;
    writeln!(output, "{}", describe_task_time(summary))?;
    if summary.is_free_of_findings() {
        writeln!(output, "{SUCCESS_STYLE}No findings about stages or executors.{SUCCESS_STYLE:#}")?;
    }
    for note in &summary.notes {
        write_paragraph(WARNING_STYLE, "Note: ", note, output)?;
    }
    for (table, omission) in build_tables(summary, MAX_TABLE_ROWS) {
        if !table.rows.is_empty() {
            writeln!(output)?;
            write_table(&table, output)?;
        }
        if let Some(omission) = omission {
            writeln!(output, "{omission}")?;
        }
    }
    let findings: Vec<Finding> = summary.findings.iter().map(|finding| finding.finding.clone()).collect();
    write_findings(&findings, output)?;
    if !summary.settings.is_empty() {
        writeln!(output, "\n{HEADING_STYLE}Settings for spark-submit{HEADING_STYLE:#}")?;
    }
    format_conf_lines(summary).iter().try_for_each(|line| writeln!(output, "  {line}"))
}
