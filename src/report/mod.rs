//! The `report` command: reads finished logs, and writes their analysis or their metrics.
//!
//! [`write_report`] expands the arguments into [`Input`]s, and `imported_inputs` replaces bundles and exports with
//! the logs inside them. A `job` reads them in parallel, each with the
//! daemon's own reader and parser (`read`). What consumes the events depends on the format:
//!
//! | Format | Consumer of the events | Written by |
//! |---|---|---|
//! | text, JSON, HTML | `log_analyzer` | [`crate::render`] |
//! | Prometheus | `window_aggregator`, with `--since` or `--until` | [`crate::metrics`] |
//! | OpenMetrics | `sampler` | [`crate::render`] |
//!
//! A second job reads `--baseline`, and `gate` evaluates the conditions of `--fail-if` after the report is written.
//! `spark_events` joins the analyses with `--spark-events`.
//!
//! Nothing is written until every input has been read, and a damaged file costs only its own part of
//! the report (`unread_files`).

mod arguments;
pub(crate) mod batch;
mod caller_window;
mod condition;
mod error;
mod gate;
mod imported_inputs;
pub(crate) mod input;
mod job;
mod log_analyzer;
mod progress;
pub(crate) mod read;
mod sampler;
mod spark_events;
mod unread_files;
mod window;
mod window_aggregator;

use std::io::{self, BufWriter, Write};

pub use self::arguments::{ReportArguments, ReportFormat};
pub use self::condition::{Condition, ParseConditionError};
pub use self::error::Error;
use self::gate::{GateInputs, evaluate_conditions};
use self::imported_inputs::import_inputs;
pub use self::input::Input;
use self::job::{JobAnalyses, ReportJob};
use self::spark_events::SparkEvents;
use self::unread_files::UnreadFileLog;
use self::window::TimeWindow;
pub use self::window::{ParseWindowBoundError, WindowBound};
use crate::analysis::comparison::compare_with_baseline;
use crate::import::Importer;
use crate::metrics::{Encoding, Exposition};
use crate::render::ReportDocument;
use crate::render::html::write_html;
use crate::render::json::write_json;
use crate::render::openmetrics::write_openmetrics;
use crate::render::text::write_text;

const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

/// What a written report means for the exit status. A later variant takes precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReportStatus {
    /// Every log was read to its end, and every condition of `--fail-if` is false.
    Complete,
    /// A file is damaged and the report covers the rest, or a condition cannot be evaluated.
    Incomplete,
    /// A condition holds.
    ConditionHolds,
}

/// The result of a report that has been written.
#[derive(Debug)]
pub struct ReportOutcome {
    /// What the exit status must be.
    pub status: ReportStatus,
    /// One line for each case in which a condition of `--fail-if` holds or cannot be evaluated.
    pub condition_messages: Vec<String>,
}

/// Reads the logs that `arguments` name, writes their report to `output`, and evaluates the conditions of `--fail-if`.
///
/// The text format always contains ANSI styles. `output` must remove them if it is not a terminal. If `output` is a
/// pipe whose reader closes it, such as `head`, the outcome is the same as if all had been written.
pub fn write_report(arguments: &ReportArguments, output: &mut impl Write) -> Result<ReportOutcome, Error> {
    arguments.check_conflicts()?;
    let unread_files = UnreadFileLog::default();
    let window = TimeWindow { since: arguments.since, until: arguments.until };
    let inputs =
        Input::from_arguments(&arguments.logs, arguments.jfr.as_deref(), arguments.profile.as_deref())?;
    let spark_events = arguments.spark_events.as_deref().map(SparkEvents::from_path).transpose()?;
    let importer = Importer::new(arguments.get_import_limits());
    let inputs = import_inputs(&inputs, &importer, &unread_files)?;
    let baseline_analyses = analyze_baseline(arguments, window, &importer, &unread_files)?;

    let job = ReportJob::new(arguments, inputs, window, &unread_files)?;
    let mut snapshots = Vec::new();
    let mut histories = Vec::new();
    match arguments.format {
        ReportFormat::Text | ReportFormat::Json | ReportFormat::Html => job.analyze_inputs()?,
        ReportFormat::Prometheus => snapshots = job.aggregate_inputs()?,
        ReportFormat::Openmetrics => histories = job.sample_inputs()?,
    }
    let analyses = job.into_analyses();
    // Writing can block for a long time, as it does with a pager.
    drop(importer);
    let pool = analyses.to_pool();
    let mut comparison =
        baseline_analyses.as_ref().map(|baseline| compare_with_baseline(&baseline.to_pool(), &pool));
    if let Some(comparison) = comparison.as_mut().filter(|_| window != window.keep_uptime_bounds()) {
        comparison.notes.push("A date in --since or --until does not limit the baseline.".to_owned());
    }
    let spark =
        spark_events.map(|events| events.build_report(&analyses.reports, arguments.format)).transpose()?;
    let document = ReportDocument {
        spark: spark.as_ref(),
        reports: &analyses.reports,
        unread_files: &unread_files.list_files(),
        baseline: comparison.as_ref(),
        baseline_reports: baseline_analyses.as_ref().map_or_default(|baseline| baseline.reports.as_slice()),
    };

    let mut output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, output);
    let write_result = match arguments.format {
        ReportFormat::Text => write_text(&document, &mut output),
        ReportFormat::Json => write_json(&document, &mut output),
        ReportFormat::Html => write_html(&document, &mut output),
        ReportFormat::Prometheus => {
            Exposition::new(Encoding::Text, snapshots, None).try_for_each(|batch| output.write_all(&batch))
        }
        ReportFormat::Openmetrics => write_openmetrics(&histories, &mut output),
    };
    if let Err(error) = write_result.and_then(|()| output.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        return Err(error.into());
    }
    unread_files.log_files();

    let gate_inputs =
        GateInputs::new(&pool.summaries, comparison.as_ref(), spark.as_ref().map(|spark| &spark.summary));
    let mut condition_messages = Vec::new();
    let mut status = evaluate_conditions(&arguments.conditions, &gate_inputs, &mut condition_messages);
    if unread_files.has_damaged_files() {
        status = status.max(ReportStatus::Incomplete);
    }
    Ok(ReportOutcome { status, condition_messages })
}

/// Reads and analyses the logs of `--baseline`, within the bounds of `window` that are uptimes. Returns `None` without
/// that flag.
fn analyze_baseline(
    arguments: &ReportArguments,
    window: TimeWindow,
    importer: &Importer,
    unread_files: &UnreadFileLog,
) -> Result<Option<JobAnalyses>, Error> {
    if arguments.baseline.is_empty() {
        return Ok(None);
    }
    let inputs = Input::from_arguments(&arguments.baseline, None, None)?;
    let inputs = import_inputs(&inputs, importer, unread_files)?;
    let job = ReportJob::new(arguments, inputs, window.keep_uptime_bounds(), unread_files)?;
    job.analyze_inputs()?;
    Ok(Some(job.into_analyses()))
}
