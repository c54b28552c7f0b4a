//! Writes the findings, the sizing and the options of `report --format text`.

use std::io::{self, Write};

use anstyle::Style;

use super::terminal::{ERROR_STYLE, HEADING_STYLE, SUCCESS_STYLE, WARNING_STYLE, write_paragraph};
use crate::analysis::formatting::{format_rounded_duration, format_size, format_timestamp};
use crate::analysis::schema::{Finding, OptionChanges, Severity, Sizing, SizingVerdict};

const INDENT: &str = "   ";

/// Returns the style in which a finding of `severity` is named.
pub fn get_severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Critical => ERROR_STYLE,
        Severity::Warning => WARNING_STYLE.bold(),
        Severity::Info => HEADING_STYLE,
    }
}

/// Writes each finding with its rank, severity, cost, time range, evidence and recommendation.
pub fn write_findings(findings: &[Finding], output: &mut dyn Write) -> io::Result<()> {
    for (rank, finding) in (1..).zip(findings) {
        let cost = finding
            .cost_seconds
            .map_or_default(|cost| format!(", costing {}", format_rounded_duration(cost.0)));
        let style = get_severity_style(finding.severity);
        writeln!(
            output,
            "\n{style}{rank}. {}{style:#} ({}){cost}",
            finding.title,
            finding.severity.as_label()
        )?;
        match finding
            .start
            .zip(finding.end)
            .map(|(start, end)| (format_timestamp(start.0), format_timestamp(end.0)))
        {
            Some((start, end)) if start == end => writeln!(output, "{INDENT}At {end}.")?,
            Some((start, end)) => writeln!(output, "{INDENT}From {start} to {end}.")?,
            None => {}
        }
        write_paragraph(Style::new(), INDENT, &finding.evidence, output)?;
        write_paragraph(SUCCESS_STYLE, "   Cure: ", &finding.recommendation, output)?;
    }
    Ok(())
}

/// Writes the recommended sizes, if there are any, and their rationale.
pub fn write_sizing(sizing: &Sizing, output: &mut dyn Write) -> io::Result<()> {
    let sizes = match sizing.heap_bytes.zip(sizing.container_bytes) {
        Some((heap, container)) => {
            format!("a heap of {}, in a container of {}", format_size(heap), format_size(container))
        }
        None if sizing.verdict == SizingVerdict::Keep => "unchanged".to_owned(),
        None => "no recommendation".to_owned(),
    };
    writeln!(output, "\n{HEADING_STYLE}Size{HEADING_STYLE:#}: {sizes}")?;
    write_paragraph(Style::new(), INDENT, &sizing.rationale, output)
}

/// Writes the options to remove and to add. Each list is one line, so that it can be copied.
pub fn write_options(options: &OptionChanges, output: &mut dyn Write) -> io::Result<()> {
    if *options == OptionChanges::default() {
        return Ok(());
    }
    writeln!(output, "\n{HEADING_STYLE}Options{HEADING_STYLE:#}")?;
    for (label, list) in [("Remove any that begin with", &options.remove), ("Add at the end", &options.add)] {
        if !list.is_empty() {
            writeln!(output, "{INDENT}{SUCCESS_STYLE}{label}:{SUCCESS_STYLE:#} {}", list.join(" "))?;
        }
    }
    Ok(())
}
