//! Renders the daemon's status pages: the list of all targets, and a page for each.
//!
//! The input is owned data: a [`TargetStatus`] from the engine, with the [`RecentAnalysis`] of its log. `state` decides
//! what state a target is in and how urgent that is, and `query` maps targets to URLs and back. The pages are built
//! from the components of [`super::html`], which the report uses too.

mod list_page;
mod query;
mod state;
mod target_page;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::list_page::render_list;
pub(crate) use self::query::TargetQuery;
pub(crate) use self::target_page::{render_target, render_unknown_target};
use crate::analysis::activity::RecentActivity;
use crate::analysis::chart::ChartData;
use crate::analysis::formatting::convert_to_timestamp;
use crate::analysis::schema::{Finding, JvmSummary, Severity};
use crate::event::{ExitReason, Nanos};
use crate::stats::Snapshot;
use crate::tail::TargetId;

/// The listed targets and the exporter itself at one point in time.
pub(crate) struct FleetStatus {
    pub targets: Vec<TargetStatus>,
    /// The current problems that are not about one target.
    pub warnings: Vec<String>,
}

/// One target at one point in time.
pub(crate) struct TargetStatus {
    pub id: TargetId,
    /// The `jvm` label and the labels of the target's source.
    pub labels: Arc<[(String, String)]>,
    /// The path of its logs, with `%p` and `%t`.
    pub path: Arc<Path>,
    /// Whether a scrape has its series.
    pub is_exported: bool,
    /// Its counters and gauges.
    pub snapshot: Snapshot,
    /// The start of the pause in which the log of its running JVM ends.
    pub pause_start: Option<Nanos>,
    /// The file that the current run writes to.
    pub active_file: Option<PathBuf>,
    /// The number of bytes in the target's files that have not been read yet.
    pub backlog_bytes: u64,
    /// Whether the first read of the target's files is still in progress.
    pub is_catching_up: bool,
    /// Whether one of its paths cannot be read, is not a regular file, or is on a hung file system.
    pub has_unreadable_file: bool,
    /// The current errors and warnings about the target's files.
    pub warnings: Vec<String>,
    /// `None` until its log has been analysed.
    pub analysis: Option<Arc<RecentAnalysis>>,
}

/// What a target's file contains.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum LogContent {
    #[default]
    GcLog,
    /// Nothing. The text recommends the JVM's options.
    Empty(&'static str),
    /// Something else, which the text describes.
    OtherFileType(&'static str),
    /// It could not be read, with this error.
    Unreadable(String),
}

/// What the last minutes of a target's log show.
#[derive(Debug, Default)]
pub(crate) struct RecentAnalysis {
    pub content: LogContent,
    pub activity: RecentActivity,
    /// The first finding of the events in the window of `activity`.
    pub recent_finding: Option<FindingTitle>,
    /// The first finding of all events that were read, which can begin earlier.
    pub overall_finding: Option<FindingTitle>,
    /// How the last run that ended did so.
    pub exit_reason: Option<ExitReason>,
}

/// The part of a finding that a list shows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FindingTitle {
    pub title: &'static str,
    pub severity: Severity,
}

impl FindingTitle {
    pub fn from_finding(finding: &Finding) -> FindingTitle {
        FindingTitle { title: finding.title, severity: finding.severity }
    }
}

/// What the page of one target shows beside its status.
pub(crate) struct TargetDetails {
    /// Covers as much of the log as a page reads.
    pub summary: JvmSummary,
    /// Covers the window of the target's [`RecentAnalysis`].
    pub recent_summary: JvmSummary,
    /// Covers the same events as `summary`.
    pub chart_data: ChartData,
}

/// Formats `now` for the line that says when a page was last updated.
fn format_update_time(now: Nanos) -> String {
    convert_to_timestamp(now).strftime("%T UTC").to_string()
}
