//! Derives statistics, findings and charts from the events of one JVM.
//!
//! The analysis has two stages:
//!
//! 1. While a log is read, [`TargetAnalysis`] and `PauseStatistics` record every event. So do `ChartRecorder`,
//!    `ActivityRecorder` and `CycleTracker`, if the output shows their results.
//! 2. `summary::build_summary` combines that state with the totals of [`crate::stats`] into a
//!    `JvmSummary`, which includes the `findings`. [`crate::render`] prints the summary.
//!
//! This module does no I/O and reads no clock. Its memory does not grow with the number of events.

pub(crate) mod activity;
pub(crate) mod axis;
pub(crate) mod capabilities;
pub(crate) mod chart;
pub(crate) mod comparison;
mod coverage;
pub(crate) mod cycles;
mod duration_stats;
mod finding_stats;
mod findings;
pub(crate) mod formatting;
mod heap_stats;
mod interval_union;
pub(crate) mod jdk;
pub(crate) mod jvm_sequences;
mod live_set_growth;
mod logged_options;
pub(crate) mod notes;
mod options;
mod overhead;
mod pause_cause;
pub(crate) mod pause_statistics;
pub(crate) mod quantiles;
pub(crate) mod schema;
mod signals;
mod sizing;
pub(crate) mod spark;
pub(crate) mod summary;
mod target_analysis;

pub use self::findings::list_finding_ids;
pub use self::target_analysis::TargetAnalysis;
