//! Writes analyses as text, JSON and HTML, and sampled metrics as OpenMetrics.
//!
//! `report` passes one `JvmReport` for each JVM to `text`, `json` or `html`. The daemon passes a
//! `TargetStatus` for each target to `status`. Text and HTML share their sentences (`headline`)
//! and their tables (`summary_tables`, `cycle_table`), and differ only in layout.
//!
//! All values come from [`crate::analysis`]. Paths, labels and text from a log can contain any character,
//! so every format escapes them with [`crate::escape`].

mod baseline_tables;
pub(crate) mod cycle_spool;
mod cycle_table;
mod diagnosis_text;
mod headline;
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod openmetrics;
pub(crate) mod pause_spool;
pub(crate) mod spark;
pub(crate) mod spool;
pub(crate) mod status;
mod summary_tables;
mod table;
pub(crate) mod terminal;
pub(crate) mod text;

use self::cycle_spool::CycleSpool;
use self::pause_spool::SpooledRun;
use self::spark::SparkReport;
use crate::analysis::chart::ChartData;
use crate::analysis::comparison::BaselineComparison;
use crate::analysis::schema::JvmSummary;

/// Everything that the text, JSON and HTML output of `report` show.
pub(crate) struct ReportDocument<'a> {
    /// The worst JVM comes first.
    pub reports: &'a [JvmReport],
    pub unread_files: &'a UnreadFiles,
    /// `None` without `--baseline`.
    pub baseline: Option<&'a BaselineComparison>,
    /// `None` without `--spark-events`.
    pub spark: Option<&'a SparkReport>,
    /// The JVMs of `--baseline`, the worst first.
    pub baseline_reports: &'a [JvmReport],
}

/// Everything that the text, JSON and HTML output of `report` show about one JVM.
pub(crate) struct JvmReport {
    pub summary: JvmSummary,
    /// `None` without `--cycles`.
    pub cycles: Option<CycleSpool>,
    /// `None` if the output format has no charts.
    pub chart_data: Option<ChartData>,
    /// Empty without `--spark-events`.
    pub runs: Vec<SpooledRun>,
}

/// The files of which a report has nothing, or only a part.
#[derive(Default)]
pub(crate) struct UnreadFiles {
    /// The files that a wildcard, a directory or a bundle matched, and that are no GC logs.
    pub skipped: Vec<UnreadFile>,
    /// The files that could not be read to their end.
    pub damaged: Vec<UnreadFile>,
}

/// One file that was skipped or is damaged. Its field names are JSON keys.
#[derive(serde::Serialize)]
pub(crate) struct UnreadFile {
    /// The name of the log that the file belongs to.
    pub name: String,
    /// The error message, which names the file.
    pub reason: String,
}
