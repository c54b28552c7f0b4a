//! [`JvmPanel`], the part of a page that shows one JVM: its state, first finding and options, then its pauses, charts,
//! further findings, callers and tables.
//!
//! The report and the daemon's page of a target both embed it. Everything but its state covers the one period that
//! its headline names, unless a finding names its own.

use askama::Template;

use super::badge::{Badge, Tone};
use super::chart_json::encode_chart_data;
use super::jvm_table::describe_labels;
use super::pause_tables::build_pause_tables;
use crate::analysis::axis::AxisClock;
use crate::analysis::chart::ChartData;
use crate::analysis::formatting::{self, format_size, format_timestamp};
use crate::analysis::schema::{CallerSummary, Finding, JvmSummary, Severity};
use crate::callers::find_origin;
use crate::escape;
use crate::event::Time;
use crate::render::headline;
use crate::render::summary_tables::{build_summary_tables, format_pause_statistic};
use crate::render::table::{DisplayTable, format_optional};

/// The values that `jvm_panel.html` renders.
#[derive(Template)]
#[template(path = "jvm_panel.html")]
pub struct JvmPanel<'a> {
    /// The element's id, which is unique within its page.
    id: String,
    summary: &'a JvmSummary,
    chart_data: &'a ChartData,
    banner: StateBanner,
    /// The findings in the order in which they are shown.
    findings: Vec<ShownFinding>,
    /// The severity from which the first finding is shown on top, with the options.
    pub min_first_severity: Severity,
    /// The summary whose options and sizing address the first finding.
    advice: &'a JvmSummary,
    /// Whether the absence of findings is stated. A log without pauses has too little data for that.
    pub can_be_called_healthy: bool,
    /// The table of `--cycles`.
    pub cycles: Option<CaptionedTable>,
    /// Whether the page begins with a list of JVMs, to which the panel links.
    pub has_list_link: bool,
}

/// The state of a JVM, and the problems with its log.
#[derive(Clone, Template)]
#[template(path = "state_banner.html")]
pub struct StateBanner {
    pub badge: Badge,
    /// Sentences that explain the state.
    pub description: String,
    pub warnings: Vec<String>,
}

/// A table with a heading above it. The heading is shown even if the table has no rows.
pub struct CaptionedTable {
    pub caption: String,
    pub table: DisplayTable,
}

/// A finding, and the period that it is about.
struct ShownFinding {
    finding: Finding,
    /// Such as `from A to B`, or empty.
    period: String,
}

impl<'a> JvmPanel<'a> {
    /// Creates a panel without a cycle table. `summary` and `chart_data` must cover the same events.
    pub fn new(
        id: String,
        summary: &'a JvmSummary,
        chart_data: &'a ChartData,
        banner: StateBanner,
    ) -> JvmPanel<'a> {
        let show_finding =
            |finding: &Finding| ShownFinding { finding: finding.clone(), period: describe_period(finding) };
        JvmPanel {
            id,
            summary,
            chart_data,
            banner,
            findings: summary.findings.iter().map(show_finding).collect(),
            min_first_severity: Severity::Info,
            advice: summary,
            can_be_called_healthy: summary.pauses.count > 0,
            cycles: None,
            has_list_link: false,
        }
    }

    /// Shows the first finding of `other`, which covers `period` of the same log, before all others. If the panel has a
    /// finding with the same id, that is moved instead, and gets the higher of the two severities. Otherwise the panel
    /// also shows the options and sizing of `other`.
    pub fn promote_first_finding_of(&mut self, other: &'a JvmSummary, period: String) {
        let Some(finding) = other.findings.first() else { return };
        let is_equivalent = |shown: &ShownFinding| shown.finding.id == finding.id;
        match self.findings.iter().position(is_equivalent) {
            Some(index) => {
                let severity = &mut self.findings[index].finding.severity;
                *severity = finding.severity.max(*severity);
                self.findings[..=index].rotate_right(1);
            }
            None => {
                self.findings.insert(0, ShownFinding { finding: finding.clone(), period });
                self.advice = other;
            }
        }
    }

    /// Returns the finding that is shown on top, unless its severity is below `min_first_severity`.
    fn get_first_finding(&self) -> Option<&ShownFinding> {
        self.findings.first().filter(|shown| shown.finding.severity >= self.min_first_severity)
    }

    /// Returns the findings that are shown below the charts.
    fn get_further_findings(&self) -> &[ShownFinding] {
        &self.findings[usize::from(self.get_first_finding().is_some())..]
    }

    /// Describes the JVM, followed by its labels other than `jvm`.
    fn describe_jvm(&self) -> String {
        describe_labels(Some(&headline::describe_jvm(self.summary)), self.summary.labels.iter())
    }

    /// Returns the name and the formatted value of each statistic in the row of tiles.
    fn format_tiles(&self) -> [(&'static str, String); 6] {
        let JvmSummary { pauses, heap, overhead_ratio, .. } = self.summary;
        [
            ("stopped or stalled", format_optional(*overhead_ratio, formatting::format_percentage)),
            ("longest pause", format_pause_statistic(pauses, pauses.max_seconds)),
            ("p99 pause", format_pause_statistic(pauses, pauses.p99_seconds)),
            ("median pause", format_pause_statistic(pauses, pauses.p50_seconds)),
            ("live set", format_optional(heap.live_bytes, format_size)),
            (
                "allocation rate",
                format_optional(heap.allocated_bytes_per_second, |rate| format_size(rate) + "/s"),
            ),
        ]
    }

    /// Says what the axis of the charts measures, and which pauses they leave out.
    fn describe_charts(&self) -> String {
        let ChartData { clock, runs, pauses, .. } = self.chart_data;
        let mut text = match clock {
            AxisClock::WallClock => "Times are in UTC.",
            AxisClock::Uptime if runs.len() > 1 => "The axis adds up the uptimes of the runs.",
            AxisClock::Uptime => "The axis is the JVM's uptime.",
            AxisClock::EventCount => "The log has no clock, so the axis counts its events.",
        }
        .to_owned();
        if runs.len() > 1 {
            text.push_str(" Gray marks the gaps between runs.");
        }
        if (pauses.points.len() as u64) < pauses.total_count {
            text += &format!(
                " The {} marks are the explicit pauses and the longest pause of each interval.",
                pauses.points.len()
            );
        }
        text
    }
}

/// Describes the interval of the events that show `finding`. Returns an empty string if they have no timestamps.
fn describe_period(finding: &Finding) -> String {
    match finding.start.zip(finding.end).map(|(start, end)| (start.0, end.0)) {
        Some((start, end)) if start != Time::default() && start != end => {
            format!("from {} to {}", format_timestamp(start), format_timestamp(end))
        }
        Some((_, end)) if end != Time::default() => format!("at {}", format_timestamp(end)),
        _ => String::new(),
    }
}

/// Returns the explanation of the origin of `caller`, or an empty string if the origin is unknown.
fn describe_caller(caller: &CallerSummary) -> &'static str {
    find_origin(&caller.origin).map_or("", |origin| origin.explanation)
}
