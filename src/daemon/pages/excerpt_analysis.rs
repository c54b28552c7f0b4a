//! Analyses the end of one target's logs for the status pages. Every function here reads files, and can block.
//!
//! A result depends on the logs alone, and not on the present time or on when the exporter started. There are two
//! extents: the [`RECENT_WINDOW`] before the last event, which ranks a target, and the last [`MAX_HISTORY_BYTES`],
//! which its own page shows.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::analysis::TargetAnalysis;
use crate::analysis::activity::{ActivityRecorder, RECENT_WINDOW, RecentActivity};
use crate::analysis::axis::get_event_interval;
use crate::analysis::chart::ChartRecorder;
use crate::analysis::formatting::format_size;
use crate::analysis::pause_statistics::PauseStatistics;
use crate::analysis::schema::JvmSummary;
use crate::analysis::summary::{SummaryInputs, build_summary};
use crate::engine::ExcerptTask;
use crate::engine::target::{ExcerptItem, PollContext};
use crate::event::{Event, Time};
use crate::fs_util::{FileError, open_regular_file};
use crate::parser::describe_file_type;
use crate::render::status::{FindingTitle, LogContent, RecentAnalysis, TargetDetails};
use crate::stats::{Snapshot, Totals};

/// How much of a log is read first. That is the recent window of most JVMs, and gives the write rate of the others.
const INITIAL_RECENT_BYTES: u64 = 128 << 10;
/// The limit on the bytes of the recent window. The window of a JVM that logs more is shorter.
const MAX_RECENT_BYTES: u64 = 4 << 20;
/// How much of a log the page of its JVM covers.
const MAX_HISTORY_BYTES: u64 = 32 << 20;
const MAX_CHART_POINTS: usize = 2000;
/// How much of a file without GC lines is examined for its type.
const FILE_TYPE_BYTES: u64 = 32 << 10;

/// Analyses the recent window of the target of `task`.
pub fn analyze_recent_window(task: &ExcerptTask) -> RecentAnalysis {
    analyze_recent_findings(task, &create_context(task)).0
}

/// Analyses the recent window and the history of the target of `task`. There are no details without a readable GC log.
/// Their summary has a note if they omit the start of the log.
pub fn analyze_details(task: &ExcerptTask) -> (RecentAnalysis, Option<TargetDetails>) {
    let context = create_context(task);
    let (mut recent, recent_summary) = analyze_recent_findings(task, &context);
    let Some(recent_summary) = recent_summary else { return (recent, None) };

    let mut builder = SummaryBuilder::new(task, 0);
    let mut chart = ChartRecorder::new(MAX_CHART_POINTS);
    let result =
        task.excerpt.read_items(MAX_HISTORY_BYTES, task.get_caller_inputs(), &context, &mut |item| {
            match item {
                ExcerptItem::Event(event) => chart.record_event(event),
                ExcerptItem::RunStart => chart.end_run(),
                ExcerptItem::HeadEvent(_) | ExcerptItem::RunEnd(_) => {}
            }
            builder.record_item(&item);
        });
    if let Err(error) = result {
        recent.content = LogContent::Unreadable(error.to_string());
        return (recent, None);
    }
    let mut summary = builder.into_summary();
    let read_length = task.excerpt.get_readable_length().min(MAX_HISTORY_BYTES);
    if read_length < task.excerpt.get_length() {
        let size = format_size(read_length);
        summary.notes.push(format!(
            "This page covers the last {size} of the log. gc-exporter report reads all of it."
        ));
    }
    (recent, Some(TargetDetails { summary, recent_summary, chart_data: chart.into_data() }))
}

fn create_context(task: &ExcerptTask) -> PollContext {
    PollContext::for_finished_logs(&task.config.metrics_config)
}

/// Returns the analysis of the recent window, and that window's summary if the target has a readable GC log.
fn analyze_recent_findings(
    task: &ExcerptTask,
    context: &PollContext,
) -> (RecentAnalysis, Option<JvmSummary>) {
    let content = match &task.unidentified_file {
        Some(path) => identify_file(path),
        None => match read_recent_window(task, context) {
            Ok((analysis, summary)) => return (analysis, Some(summary)),
            Err(error) => LogContent::Unreadable(error.to_string()),
        },
    };
    (RecentAnalysis { content, ..RecentAnalysis::default() }, None)
}

/// Classifies the file at `path`, which has had no GC line, by its head: as empty, of another type, or unreadable.
fn identify_file(path: &Path) -> LogContent {
    let mut head = Vec::new();
    match open_regular_file(path).and_then(|(file, _)| file.take(FILE_TYPE_BYTES).read_to_end(&mut head)) {
        Ok(0) => LogContent::Empty(describe_file_type(&head)),
        Ok(_) => LogContent::OtherFileType(describe_file_type(&head)),
        Err(error) => LogContent::Unreadable(FileError::from_io(path, error).to_string()),
    }
}

/// Reads a growing suffix of the log until it spans the recent window or reaches [`MAX_RECENT_BYTES`]. If it spans over
/// a quarter more than the window, reads it once more for the summary of the window alone.
fn read_recent_window(
    task: &ExcerptTask,
    context: &PollContext,
) -> Result<(RecentAnalysis, JvmSummary), FileError> {
    let max_bytes = task.excerpt.get_readable_length().min(MAX_RECENT_BYTES);
    let mut byte_count = INITIAL_RECENT_BYTES;
    let mut pass = read_pass(task, context, byte_count, 0)?;
    while byte_count < max_bytes
        && let Some(factor) = estimate_missing_factor(&pass)
    {
        byte_count = max_bytes.min((byte_count as f64 * factor) as u64);
        pass = read_pass(task, context, byte_count, 0)?;
    }
    let ExcerptPass { mut summary, activity, earlier_event_count } = pass;
    let exit_reason = summary.exit_reason;
    let overall_finding = summary.findings.first().map(FindingTitle::from_finding);
    // The estimate of the window's size has a margin, which is not worth another pass.
    if activity.get_span_duration() > Some(RECENT_WINDOW + RECENT_WINDOW / 4) {
        summary = read_pass(task, context, byte_count, earlier_event_count)?.summary;
    }
    let recent_finding = summary.findings.first().map(FindingTitle::from_finding);
    let analysis =
        RecentAnalysis { content: LogContent::GcLog, activity, recent_finding, overall_finding, exit_reason };
    Ok((analysis, summary))
}

/// Returns by which factor the bytes of `pass` must grow in order to span the recent window. Returns `None` if they
/// span it, or if their pauses have no timestamps, and infinity if they have neither timestamps nor pauses.
fn estimate_missing_factor(pass: &ExcerptPass) -> Option<f64> {
    match pass.activity.get_span_duration() {
        Some(RECENT_WINDOW..) => None,
        Some(duration) => Some((1.1 * RECENT_WINDOW as f64 / duration.max(1) as f64).max(1.2)),
        // An application's own output can follow the last GC line.
        None => (pass.summary.pauses.count == 0).then_some(f64::INFINITY),
    }
}

/// The result of reading the end of a log once.
struct ExcerptPass {
    summary: JvmSummary,
    activity: RecentActivity,
    /// The number of events that precede the window of `activity`.
    earlier_event_count: u64,
}

/// Reads the last `byte_count` bytes. The summary leaves out the first `omitted_event_count` events.
fn read_pass(
    task: &ExcerptTask,
    context: &PollContext,
    byte_count: u64,
    omitted_event_count: u64,
) -> Result<ExcerptPass, FileError> {
    let mut builder = SummaryBuilder::new(task, omitted_event_count);
    let mut recorder = ActivityRecorder::default();
    task.excerpt.read_items(byte_count, None, context, &mut |item| {
        match item {
            ExcerptItem::Event(event) => recorder.record_event(event),
            ExcerptItem::RunEnd(dating) => recorder.date_run(dating),
            ExcerptItem::RunStart | ExcerptItem::HeadEvent(_) => {}
        }
        builder.record_item(&item);
    })?;
    let (activity, earlier_event_count) = recorder.into_activity();
    Ok(ExcerptPass { summary: builder.into_summary(), activity, earlier_event_count })
}

/// Builds the summary of an excerpt. All its statistics cover the same events.
struct SummaryBuilder<'a> {
    task: &'a ExcerptTask,
    /// How many of the next events are left out.
    omitted_event_count: u64,
    /// The timestamp of the last event of the current run that was left out. The covered time begins there.
    last_omitted_time: Option<Time>,
    totals: Totals,
    analysis: TargetAnalysis,
    pause_statistics: PauseStatistics,
}

impl SummaryBuilder<'_> {
    fn new(task: &ExcerptTask, omitted_event_count: u64) -> SummaryBuilder<'_> {
        SummaryBuilder {
            task,
            omitted_event_count,
            last_omitted_time: None,
            totals: Totals::default(),
            analysis: TargetAnalysis::default(),
            pause_statistics: PauseStatistics::default(),
        }
    }

    /// Adds an event to the totals and the analysis, or ends the run at a `RunStart`. Of the head's events and the
    /// omitted events, records only those that are constant during a run. An omitted event also sets
    /// `last_omitted_time`.
    fn record_item(&mut self, item: &ExcerptItem<'_>) {
        match *item {
            ExcerptItem::RunStart => self.end_run(),
            ExcerptItem::RunEnd(_) => {}
            ExcerptItem::HeadEvent(event) => self.record_if_constant(event),
            ExcerptItem::Event(event) if self.omitted_event_count > 0 => {
                self.omitted_event_count -= 1;
                if let Event::JvmStart(_) | Event::JvmExit(..) = event {
                    self.end_run();
                }
                self.last_omitted_time =
                    get_event_interval(event).map(|(end, _)| end).or(self.last_omitted_time);
                self.record_if_constant(event);
            }
            ExcerptItem::Event(event) => {
                if let Some(time) = self.last_omitted_time.take() {
                    self.analysis.extend_coverage(time);
                }
                self.totals.record_event(event, self.task.config.metrics_config.get_max_label_rows());
                self.pause_statistics.record_event(event, &self.analysis);
                self.analysis.record_event(event);
            }
        }
    }

    fn end_run(&mut self) {
        self.analysis.end_run();
        self.last_omitted_time = None;
    }

    /// Passes `event` to the analysis if its value is constant during a run.
    fn record_if_constant(&mut self, event: &Event<'_>) {
        if event.is_run_constant() {
            self.analysis.record_event(event);
        }
    }

    fn into_summary(self) -> JvmSummary {
        let snapshot = Snapshot {
            totals: Arc::new(self.totals),
            gauges: Arc::new(self.task.gauges.clone()),
            ..Snapshot::default()
        };
        build_summary(&SummaryInputs {
            labels: &self.task.labels,
            log_format: self.task.log_format,
            snapshot: &snapshot,
            analysis: &self.analysis,
            pause_statistics: &self.pause_statistics,
        })
    }
}
