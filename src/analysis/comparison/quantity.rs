//! [`Quantity`], the values by which two sets of logs are compared, and how each is computed from a set.
//!
//! A [`JvmPool`] treats its JVMs as one population. Percentiles are those of all its pauses, and a count is divided by
//! the sum of the covered times. No quantity but the maxima therefore depends on the length or number of the logs.

use serde::Serialize;

use crate::analysis::formatting::{
    format_percentage, format_rounded_duration, format_size, format_three_digits,
};
use crate::analysis::quantiles::QuantileSketch;
use crate::analysis::schema::JvmSummary;
use crate::event::{Nanos, SECOND, to_seconds};

const SECONDS_PER_HOUR: f64 = 3600.0;

/// A value of a [`JvmPool`]. The serialized names are a public API, and end with the unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    OverheadRatio,
    P50Seconds,
    P90Seconds,
    P99Seconds,
    MaxSeconds,
    FullGcsPerHour,
    ExplicitGcsPerHour,
    FailuresPerHour,
    AllocationStallsPerHour,
    PausesPerHour,
    AllocatedBytesPerSecond,
    PeakLiveBytes,
    MaxHeapBytes,
}

impl Quantity {
    /// The quantities for which a lower value is better.
    pub const COSTS: [Quantity; 9] = [
        Quantity::OverheadRatio,
        Quantity::P50Seconds,
        Quantity::P90Seconds,
        Quantity::P99Seconds,
        Quantity::MaxSeconds,
        Quantity::FullGcsPerHour,
        Quantity::ExplicitGcsPerHour,
        Quantity::FailuresPerHour,
        Quantity::AllocationStallsPerHour,
    ];
    /// The quantities that describe the load and the heap. A change in them is neither better nor worse.
    pub const CONTEXT: [Quantity; 4] = [
        Quantity::PausesPerHour,
        Quantity::AllocatedBytesPerSecond,
        Quantity::PeakLiveBytes,
        Quantity::MaxHeapBytes,
    ];

    /// Returns the name for human readers.
    pub fn get_title(self) -> &'static str {
        match self {
            Quantity::OverheadRatio => "overhead",
            Quantity::P50Seconds => "median pause",
            Quantity::P90Seconds => "p90 pause",
            Quantity::P99Seconds => "p99 pause",
            Quantity::MaxSeconds => "longest pause",
            Quantity::FullGcsPerHour => "Full GCs",
            Quantity::ExplicitGcsPerHour => "explicit GCs",
            Quantity::FailuresPerHour => "GC failures",
            Quantity::AllocationStallsPerHour => "allocation stalls",
            Quantity::PausesPerHour => "pauses",
            Quantity::AllocatedBytesPerSecond => "allocation rate",
            Quantity::PeakLiveBytes => "peak live set",
            Quantity::MaxHeapBytes => "maximum heap",
        }
    }

    /// Returns the difference that an application cannot notice, however large it is relative to the value. ZGC's
    /// pauses of a few microseconds vary by half between two runs.
    pub fn get_negligible_difference(self) -> f64 {
        match self {
            Quantity::OverheadRatio => 0.0001,
            Quantity::P50Seconds | Quantity::P90Seconds | Quantity::P99Seconds | Quantity::MaxSeconds => {
                0.0001
            }
            _ => 0.0,
        }
    }

    /// Formats `value` with the unit of this quantity, such as `12.5 ms` or `3/h`.
    pub fn format_value(self, value: f64) -> String {
        match self {
            Quantity::OverheadRatio => format_percentage(value),
            Quantity::P50Seconds | Quantity::P90Seconds | Quantity::P99Seconds | Quantity::MaxSeconds => {
                format_rounded_duration((value * SECOND as f64).round() as Nanos)
            }
            Quantity::FullGcsPerHour
            | Quantity::ExplicitGcsPerHour
            | Quantity::FailuresPerHour
            | Quantity::AllocationStallsPerHour
            | Quantity::PausesPerHour => format!("{}/h", format_three_digits(value)),
            Quantity::AllocatedBytesPerSecond => format!("{}/s", format_size(value as u64)),
            Quantity::PeakLiveBytes | Quantity::MaxHeapBytes => format_size(value as u64),
        }
    }
}

/// The JVMs on one side of a comparison.
pub struct JvmPool<'a> {
    pub summaries: Vec<&'a JvmSummary>,
    /// The durations of the pauses of all `summaries`.
    pub pause_durations: &'a QuantileSketch,
}

impl JvmPool<'_> {
    /// Returns the value of `quantity` over the JVMs whose logs provide it, or `None` if no log does.
    pub fn compute_value(&self, quantity: Quantity) -> Option<f64> {
        match quantity {
            Quantity::OverheadRatio => self.compute_weighted_mean(|jvm| jvm.overhead_ratio),
            Quantity::P50Seconds => self.estimate_pause_percentile(50),
            Quantity::P90Seconds => self.estimate_pause_percentile(90),
            Quantity::P99Seconds => self.estimate_pause_percentile(99),
            Quantity::MaxSeconds => self.estimate_pause_percentile(100),
            Quantity::FullGcsPerHour => {
                self.compute_hourly_rate(|jvm| jvm.pauses_are_logged.then(|| jvm.count_full_gcs()))
            }
            Quantity::ExplicitGcsPerHour => self.compute_hourly_rate(|jvm| {
                Some(jvm.explicit_gc.iter().map(|cause| cause.count).fold(0, u64::saturating_add))
            }),
            Quantity::FailuresPerHour => self.compute_hourly_rate(|jvm| {
                Some(jvm.failure_counts.values().copied().fold(0, u64::saturating_add))
            }),
            Quantity::AllocationStallsPerHour => {
                self.compute_hourly_rate(|jvm| Some(jvm.allocation_stalls.count))
            }
            Quantity::PausesPerHour => {
                self.compute_hourly_rate(|jvm| jvm.pauses_are_logged.then_some(jvm.pauses.count))
            }
            Quantity::AllocatedBytesPerSecond => {
                self.compute_weighted_mean(|jvm| jvm.heap.allocated_bytes_per_second.map(|rate| rate as f64))
            }
            Quantity::PeakLiveBytes => self.find_maximum(|jvm| jvm.sizing.peak_live_bytes),
            Quantity::MaxHeapBytes => self.find_maximum(|jvm| jvm.heap.max_bytes),
        }
    }

    /// Returns whether any JVM has a pause or a collection. Otherwise the pool provides no value.
    pub fn has_gc_events(&self) -> bool {
        self.summaries.iter().any(|jvm| jvm.has_gc_events())
    }

    fn estimate_pause_percentile(&self, percent: u64) -> Option<f64> {
        let has_pauses = self.summaries.iter().any(|jvm| jvm.pauses.count > 0);
        has_pauses.then(|| to_seconds(self.pause_durations.estimate_percentile(percent)))
    }

    /// Returns the highest `get_value` among the JVMs that have GC events.
    fn find_maximum(&self, get_value: fn(&JvmSummary) -> Option<u64>) -> Option<f64> {
        let summaries = self.summaries.iter().filter(|jvm| jvm.has_gc_events());
        summaries.filter_map(|jvm| get_value(jvm)).max().map(|value| value as f64)
    }

    /// Returns the mean of a ratio or rate, in which each JVM has the weight of its covered time.
    fn compute_weighted_mean(&self, get_value: fn(&JvmSummary) -> Option<f64>) -> Option<f64> {
        self.divide_by_covered_seconds(&|jvm| Some(get_value(jvm)? * to_seconds(jvm.covered_seconds?.0)))
    }

    fn compute_hourly_rate(&self, get_count: fn(&JvmSummary) -> Option<u64>) -> Option<f64> {
        self.divide_by_covered_seconds(&|jvm| Some(get_count(jvm)? as f64 * SECONDS_PER_HOUR))
    }

    /// Divides the sum of `get_amount` by the sum of the covered times, over the JVMs that have both. Returns `None` if
    /// those cover no time, or if the pool has no GC events.
    fn divide_by_covered_seconds(&self, get_amount: &dyn Fn(&JvmSummary) -> Option<f64>) -> Option<f64> {
        let mut total_amount = 0.0;
        let mut total_seconds = 0.0;
        for jvm in &self.summaries {
            if let Some((amount, covered)) = get_amount(jvm).zip(jvm.covered_seconds) {
                total_amount += amount;
                total_seconds += to_seconds(covered.0);
            }
        }
        (total_seconds > 0.0 && self.has_gc_events()).then(|| total_amount / total_seconds)
    }
}
