//! Writes `report --format html`: the list of JVMs, the sections about all of them, and a panel for each.

use std::io::{self, Write};

use askama::Template;

use super::assets::{self, PageAssets};
use super::badge::{Badge, Tone, describe_exit_reason};
use super::chart_json::encode_chart_data;
use super::jvm_panel::{CaptionedTable, JvmPanel, StateBanner};
use super::jvm_table::{JvmRow, JvmTable, NumberCell, describe_labels};
use crate::analysis::activity::TREND_LENGTH;
use crate::analysis::chart::ChartData;
use crate::analysis::comparison::{BaselineComparison, ChangeVerdict};
use crate::analysis::cycles::CompletedCycle;
use crate::analysis::formatting::{format_count, get_collector_name};
use crate::analysis::schema::{JvmSummary, Seconds, Severity};
use crate::escape;
use crate::event::ExitReason;
use crate::render::cycle_spool::CycleSpool;
use crate::render::cycle_table::{CYCLE_COLUMNS, format_cycle_row};
use crate::render::headline::{format_pause_count, join_finding_titles};
use crate::render::spark::html::SparkSection;
use crate::render::table::DisplayTable;
use crate::render::{JvmReport, ReportDocument, UnreadFiles, baseline_tables};
use crate::sorting::CompactSort;

/// The number of JVMs that get a panel. With the limits below, it bounds the size of the page.
const MAX_PANELS: usize = 1000;
const MAX_CYCLES_PER_PANEL: usize = 200;
/// The number of points that one series of all charts has together, and the bounds on the share of one JVM.
const MAX_TOTAL_CHART_POINTS: usize = 100_000;
const MIN_CHART_POINTS: usize = 50;
const MAX_CHART_POINTS: usize = 4000;

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    title: String,
    assets: PageAssets,
    /// `None` if there is only one JVM.
    jvm_table: Option<JvmTable>,
    panels: Vec<JvmPanel<'a>>,
    unread_files: &'a UnreadFiles,
    baseline: Option<&'a BaselineComparison>,
    spark: Option<SparkSection<'a>>,
    /// The worst JVM of the baseline and that of the report.
    compared_charts: Option<[ComparedChart<'a>; 2]>,
}

/// The charts of one side of `--baseline`.
struct ComparedChart<'a> {
    side: &'static str,
    name: &'a str,
    json: String,
}

impl<'a> ComparedChart<'a> {
    /// Encodes the charts of `report` under the heading `side`. Returns `None` if it has nothing to draw.
    fn new(side: &'static str, report: &'a JvmReport) -> Option<ComparedChart<'a>> {
        let json = encode_chart_data(report.chart_data.as_ref()?, report.summary.heap.max_bytes)?;
        Some(ComparedChart { side, name: &report.summary.name, json })
    }
}

/// Returns how many points each series of a chart should keep in a report on `jvm_count` JVMs.
pub fn choose_chart_points(jvm_count: usize) -> usize {
    (MAX_TOTAL_CHART_POINTS / jvm_count.max(1)).clamp(MIN_CHART_POINTS, MAX_CHART_POINTS)
}

/// Writes one page for `document`. Its first [`MAX_PANELS`] JVMs get a panel if they have chart data.
pub fn write_html(document: &ReportDocument<'_>, output: &mut dyn Write) -> io::Result<()> {
    let ReportDocument { reports, unread_files, baseline, baseline_reports, spark } = *document;
    let spark = spark.map(SparkSection::new);
    let has_list = reports.len() != 1;
    let mut panels = Vec::new();
    for (index, report) in reports.iter().enumerate().take(MAX_PANELS) {
        let Some(chart_data) = &report.chart_data else { continue };
        let summary = &report.summary;
        let banner = StateBanner {
            badge: build_state_badge(summary),
            description: describe_findings(summary),
            warnings: Vec::new(),
        };
        let mut panel = JvmPanel::new(format_panel_id(index), summary, chart_data, banner);
        panel.cycles = report.cycles.as_ref().map(build_cycle_table).transpose()?;
        panel.has_list_link = has_list;
        panels.push(panel);
    }
    let build_table = || {
        let rows = reports.iter().enumerate().map(|(index, report)| build_row(index, report));
        JvmTable::new("jvms", &["p99", "Pauses", "Covered"], rows.collect())
    };
    let title = match reports {
        [report] => report.summary.name.clone(),
        _ => format_count(reports.len() as u64, "JVM"),
    };
    let before_chart = baseline_reports.first().and_then(|report| ComparedChart::new("Before", report));
    let now_chart =
        before_chart.as_ref().and(reports.first()).and_then(|report| ComparedChart::new("Now", report));
    let compared_charts = before_chart.zip(now_chart).map(<[_; 2]>::from);
    let jvm_table = has_list.then(build_table);
    ReportPage {
        title,
        assets: assets::CHART_ASSETS,
        jvm_table,
        panels,
        unread_files,
        baseline,
        spark,
        compared_charts,
    }
    .write_into(output)
}

/// Returns the id of the panel of the JVM at `index` in the report's order.
fn format_panel_id(index: usize) -> String {
    format!("jvm-{}", index + 1)
}

/// Returns how the log of `summary` ends if that is abnormal, and otherwise the highest severity of its findings.
/// Without a warning, the badge is `Healthy`, or `No pause data` if there is no pause.
fn build_state_badge(summary: &JvmSummary) -> Badge {
    match (summary.exit_reason, summary.get_max_severity()) {
        (Some(reason @ (ExitReason::HeapExhausted | ExitReason::InPause)), _) => describe_exit_reason(reason),
        (_, Some(Severity::Critical)) => Badge::new(Tone::Critical, "Critical"),
        (_, Some(Severity::Warning)) => Badge::new(Tone::Warning, "Warning"),
        _ if summary.pauses.count == 0 => Badge::new(Tone::Info, "No pause data"),
        _ => Badge::new(Tone::Good, "Healthy"),
    }
}

/// Returns a sentence with the number and the titles of the findings, or an empty string if there are none.
fn describe_findings(summary: &JvmSummary) -> String {
    match summary.findings.len() as u64 {
        0 => String::new(),
        count => format!("{}: {}.", format_count(count, "finding"), join_finding_titles(summary)),
    }
}

/// Builds the list's row for `report`, which is at `index`. It links to a panel only within [`MAX_PANELS`].
fn build_row(index: usize, report: &JvmReport) -> JvmRow {
    let summary = &report.summary;
    let pauses = &summary.pauses;
    let build_pause_cell = |statistic: Option<Seconds>| {
        NumberCell::from_duration(statistic.filter(|_| pauses.count > 0).map(|seconds| seconds.0))
    };
    let mut findings = Vec::new();
    if let [first, others @ ..] = summary.findings.as_slice() {
        findings.push(Badge::new(first.severity.into(), first.title));
        findings.extend(
            (!others.is_empty()).then(|| Badge::new(Tone::Info, format!("and {} more", others.len()))),
        );
    }
    let mut overhead = NumberCell::from_ratio(summary.overhead_ratio);
    if !summary.pauses_are_logged {
        overhead.text = "not logged".to_owned();
    }
    JvmRow {
        id: index as u64,
        url: (index < MAX_PANELS).then(|| format!("#{}", format_panel_id(index))),
        name: summary.name.clone(),
        description: describe_labels(summary.collector.map(get_collector_name), summary.labels.iter()),
        warnings: Vec::new(),
        state: build_state_badge(summary),
        findings,
        trend: report.chart_data.as_ref().and_then(compute_trend),
        overhead,
        longest_pause: build_pause_cell(pauses.max_seconds),
        extra_cells: vec![
            build_pause_cell(pauses.p99_seconds),
            NumberCell::new(format_pause_count(summary), Some(pauses.count as f64)),
            NumberCell::from_duration(summary.covered_seconds.map(|seconds| seconds.0)),
        ],
    }
}

/// Divides the extent of `data` into equal intervals, and returns the highest overhead ratio of each. Returns `None` if
/// `data` has no overhead bars.
fn compute_trend(data: &ChartData) -> Option<[f32; TREND_LENGTH]> {
    let extent = data.get_extent().filter(|_| !data.overhead.is_empty())?;
    let interval_width = (extent.end - extent.start) / TREND_LENGTH as u64 + 1;
    let get_index = |position: u64| (position.saturating_sub(extent.start) / interval_width) as usize;
    let mut trend = [0.0_f32; TREND_LENGTH];
    for bar in &data.overhead {
        for ratio in
            trend.iter_mut().take(get_index(bar.interval.end - 1) + 1).skip(get_index(bar.interval.start))
        {
            *ratio = ratio.max(bar.ratio as f32);
        }
    }
    Some(trend)
}

/// Builds a table of the [`MAX_CYCLES_PER_PANEL`] cycles with the most pause time, in the order of the log.
fn build_cycle_table(cycles: &CycleSpool) -> io::Result<CaptionedTable> {
    // Each cycle with its index in the log, in descending order of pause time.
    let mut top_cycles: Vec<(usize, CompletedCycle)> = Vec::new();
    let mut cycle_count = 0;
    for cycle in cycles.read_cycles() {
        let cycle = cycle?;
        let rank = top_cycles.partition_point(|(_, retained)| retained.pause_time >= cycle.pause_time);
        top_cycles.insert(rank, (cycle_count, cycle));
        top_cycles.truncate(MAX_CYCLES_PER_PANEL);
        cycle_count += 1;
    }
    top_cycles.sort_compactly_by_key(|(index, _)| *index);

    let caption = if cycle_count > MAX_CYCLES_PER_PANEL {
        format!("The {MAX_CYCLES_PER_PANEL} of {cycle_count} cycles that stopped the application the longest")
    } else {
        format_count(cycle_count as u64, "concurrent cycle")
    };
    let rows = top_cycles.iter().map(|(_, cycle)| format_cycle_row(cycle));
    Ok(CaptionedTable { caption, table: DisplayTable::new(CYCLE_COLUMNS, rows) })
}
