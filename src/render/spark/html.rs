//! [`SparkSection`], the part of `report --format html` about a Spark application. Its markup is `spark_section.html`.

use askama::Template;

use super::lanes::TimelineChart;
use super::{SparkReport, build_tables, describe_application, describe_task_time, format_conf_lines};
use crate::analysis::formatting;
use crate::analysis::spark::schema::SparkSummary;
use crate::escape;
use crate::render::html::badge::Tone;
use crate::render::table::DisplayTable;

const MAX_TABLE_ROWS: usize = 100;

/// The headline, findings, settings, timeline and tables of one application.
#[derive(Template)]
#[template(path = "spark_section.html")]
pub struct SparkSection<'a> {
    title: String,
    summary: &'a SparkSummary,
    conf_lines: Vec<String>,
    /// `None` if the application has no executor.
    chart: Option<TimelineChart>,
    tables: [(DisplayTable, Option<String>); 2],
}

impl SparkSection<'_> {
    pub fn new(report: &SparkReport) -> SparkSection<'_> {
        let summary = &report.summary;
        let timeline = report.timeline.as_ref().filter(|_| !summary.executors.is_empty());
        SparkSection {
            title: describe_application(summary),
            summary,
            conf_lines: format_conf_lines(summary),
            chart: timeline.map(|timeline| TimelineChart::new(timeline, summary.executors.len())),
            tables: build_tables(summary, MAX_TABLE_ROWS),
        }
    }
}
