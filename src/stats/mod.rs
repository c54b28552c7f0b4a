//! Aggregates events into the statistics of one target.
//!
//! [`Totals`] holds the counters, which continue across runs. [`Gauges`] holds the latest values of one run, and
//! [`SlidingMax`] the longest pause of the last five minutes. [`Snapshot`] combines them for the metrics. All are plain
//! data of bounded size, read neither files nor clocks, and convert to and from a record of the state file.

mod aggregator;
mod bucket_counts;
pub mod buckets;
mod caller_table;
mod capabilities;
mod gauges;
mod histogram;
mod label_map;
mod sliding_max;
mod string_pool;
mod totals;
mod totals_record;

use std::sync::Arc;

pub use self::aggregator::{Aggregator, EventDating};
pub use self::caller_table::{CallerTable, CallerTotals};
pub use self::capabilities::LogCapabilities;
pub use self::gauges::Gauges;
pub use self::histogram::{DurationSummary, Histogram, NATIVE_SCHEMA};
pub use self::label_map::{LabelMap, LabelRow, OTHER, build_label_value};
pub use self::sliding_max::SlidingMax;
pub use self::totals::{ExplicitGcCost, Totals, build_cause_label, build_phase_label};
use crate::event::Nanos;

/// The statistics of one target at one point in time. Reading more of the log does not change a snapshot.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The counters. They are shared with the reader of the log, which copies them on write.
    pub totals: Arc<Totals>,
    /// The gauges of the current run, which are shared in the same way.
    pub gauges: Arc<Gauges>,
    /// The duration of the longest pause of the last five minutes.
    pub recent_max_pause: Nanos,
    /// The age of the pause in progress, or zero. `None` if the log has no start lines.
    pub current_pause: Option<Nanos>,
    /// The log's clock minus JFR's, in nanoseconds.
    pub clock_offset: Option<i64>,
    /// The number of `System.gc()` requests that have no known caller. `None` if the target has no source of callers.
    pub requests_without_caller: Option<u64>,
    /// The time from which `totals` counts, since the Unix epoch. `None` if the log has no clock to derive it from.
    pub counters_start: Option<Nanos>,
    /// Whether every run is known to have ended.
    pub has_ended: bool,
    /// The name and value of each alert threshold that the target's source overrides.
    pub thresholds: Arc<[(String, f64)]>,
}
