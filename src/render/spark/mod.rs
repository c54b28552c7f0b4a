//! The sentences, tables and `--conf` lines about a Spark application, which the text and HTML output share.

pub(super) mod html;
mod lanes;
pub(super) mod text;

use std::cmp::Reverse;

use super::table::{DisplayTable, TableColumn, format_optional, format_rounded_cell};
use crate::analysis::formatting::{format_count, format_percentage, format_rounded_duration};
use crate::analysis::spark::format_stage_id;
use crate::analysis::spark::schema::{ExecutorSummary, SparkSummary, StageSummary};
use crate::analysis::spark::timeline::SparkTimeline;
use crate::escape::quote_shell_word;
use crate::sorting::CompactSort;

/// The length at which a table truncates a stage's name or a reason.
const MAX_CELL_CHARACTERS: usize = 48;

/// Everything that the output shows about a Spark application.
pub struct SparkReport {
    pub summary: SparkSummary,
    /// `None` if the output format has no charts.
    pub timeline: Option<SparkTimeline>,
}

/// Returns a title such as `Spark application etl (app-20270104101750-0000, Spark 3.5.3)`.
fn describe_application(summary: &SparkSummary) -> String {
    let application = &summary.application;
    let name = application.name.as_ref().map_or_default(|name| format!(" {name}"));
    let version = application.version.as_ref().map(|version| format!("Spark {version}"));
    let details: Vec<String> = application.id.iter().cloned().chain(version).collect();
    let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
    format!("Spark application{name}{details}")
}

/// Returns a sentence with the number of tasks, and the time for which they were paused.
fn describe_task_time(summary: &SparkSummary) -> String {
    let sum_stages = |get_value: fn(&StageSummary) -> u64| {
        summary.stages.iter().map(get_value).fold(0, u64::saturating_add)
    };
    let task_count = sum_stages(|stage| stage.task_count);
    let paused_time = format_rounded_duration(sum_stages(|stage| stage.paused_seconds.unwrap_or_default().0));
    let pauses = match sum_stages(|stage| stage.measured_task_count) {
        0 => "No GC log shows their pauses.".to_owned(),
        measured_count if measured_count == task_count => format!("GC paused them for {paused_time}."),
        measured_count => {
            format!("GC logs cover {measured_count} of them, which were paused for {paused_time}.")
        }
    };
    format!(
        "{} on {} ran for {}. {pauses}",
        format_count(task_count, "task"),
        format_count(summary.executors.len() as u64, "executor"),
        format_rounded_duration(sum_stages(|stage| stage.task_seconds.0)),
    )
}

fn truncate_cell(text: &str) -> String {
    match text.char_indices().nth(MAX_CELL_CHARACTERS) {
        Some((index, _)) => format!("{}...", &text[..index]),
        None => text.to_owned(),
    }
}

/// Returns a row for each of the `max_row_count` most paused stages.
fn build_stage_table(summary: &SparkSummary, max_row_count: usize) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Stage"),
        TableColumn::for_text("Name"),
        TableColumn::for_numbers("Tasks"),
        TableColumn::for_numbers("Task time"),
        TableColumn::for_numbers("Paused"),
        TableColumn::for_numbers("Share"),
        TableColumn::for_text("Most paused task"),
    ];
    let format_row = |stage: &StageSummary| {
        [
            format_stage_id(stage.stage_id, stage.attempt),
            format_optional(stage.name.as_deref(), truncate_cell),
            stage.task_count.to_string(),
            format_rounded_duration(stage.task_seconds.0),
            format_rounded_cell(stage.paused_seconds),
            format_optional(stage.paused_ratio, format_percentage),
            format_optional(stage.most_paused_task.as_ref(), |task| {
                let paused_time = format_rounded_duration(task.paused_seconds.0);
                let duration = format_rounded_duration(task.duration.0);
                format!("task {} on executor {}: {paused_time} of {duration}", task.task_id, task.executor)
            }),
        ]
    };
    DisplayTable::new(columns, summary.stages.iter().take(max_row_count).map(format_row))
}

/// Returns a row for each of `max_row_count` executors: those that findings name, and then the most paused.
fn build_executor_table(summary: &SparkSummary, max_row_count: usize) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Executor"),
        TableColumn::for_numbers("Tasks"),
        TableColumn::for_numbers("Paused"),
        TableColumn::for_text("Log ends"),
        TableColumn::for_text("Removed because"),
        TableColumn::for_text("GC log"),
    ];
    let mut executors: Vec<&ExecutorSummary> = summary.executors.iter().collect();
    executors.sort_compactly_by_key(|executor| {
        let has_finding =
            summary.findings.iter().any(|finding| finding.executor.as_ref() == Some(&executor.id));
        Reverse((has_finding, executor.paused_seconds))
    });
    let format_row = |executor: &ExecutorSummary| {
        [
            executor.id.clone(),
            executor.task_count.to_string(),
            format_rounded_cell(executor.paused_seconds),
            format_optional(executor.exit_reason, |reason| reason.as_label().to_owned()),
            format_optional(executor.removed_reason.as_deref(), truncate_cell),
            format_optional(executor.jvm.as_ref(), String::clone),
        ]
    };
    DisplayTable::new(columns, executors.into_iter().take(max_row_count).map(format_row))
}

/// Returns the tables of stages and executors, each with a sentence if it omits rows.
fn build_tables(summary: &SparkSummary, max_row_count: usize) -> [(DisplayTable, Option<String>); 2] {
    let describe_omission = |row_count: usize, noun: &str| {
        let omitted_count = row_count.checked_sub(max_row_count).filter(|&count| count > 0)?;
        Some(format!("--format json also lists {}.", format_count(omitted_count as u64, noun)))
    };
    [
        (
            build_stage_table(summary, max_row_count),
            describe_omission(summary.stages.len(), "less paused stage"),
        ),
        (
            build_executor_table(summary, max_row_count),
            describe_omission(summary.executors.len(), "other executor"),
        ),
    ]
}

/// Returns one argument pair of `spark-submit` for each setting, quoted for a POSIX shell.
fn format_conf_lines(summary: &SparkSummary) -> Vec<String> {
    let format_line = |(key, value)| format!("--conf {}", quote_shell_word(&format!("{key}={value}")));
    summary.settings.iter().map(format_line).collect()
}
