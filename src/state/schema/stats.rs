//! The records of the `stats` module.
//!
//! Durations are nanoseconds, timestamps are nanoseconds since the Unix epoch, and sizes are bytes. A map whose key
//! is a label enum omits the entries that are zero, and an empty histogram or label map is `None`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::event::{
    Collector, ExitReason, ExplicitGcCause, Failure, GcKind, Generation, HeapSpace, Subphase,
};

/// The counters of one target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TotalsRecord {
    /// The upper bounds of the classic buckets of `pauses`.
    pub pause_bounds: Vec<u64>,
    /// All pauses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pauses: Option<HistogramRecord>,
    /// All pauses, by kind.
    pub pauses_by_kind: BTreeMap<GcKind, DurationSummaryRecord>,
    /// The pauses of concurrent cycles, by generation and name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_pause_phases: Option<LabelMapRecord<Option<Generation>, DurationSummaryRecord>>,
    /// Concurrent phases, by generation and name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrent_phases: Option<LabelMapRecord<Option<Generation>, HistogramRecord>>,
    /// The durations of concurrent cycles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<HistogramRecord>,
    /// The total pause time of each concurrent cycle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle_pauses: Option<HistogramRecord>,
    /// The number of collections, by kind and cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collections: Option<LabelMapRecord<GcKind, u64>>,
    /// The number of explicit GC requests and their pause time, by cause.
    pub explicit_gcs: BTreeMap<ExplicitGcCause, DurationSummaryRecord>,
    /// The calls of `System.gc()`, by caller and call site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callers: Option<CallerTableRecord>,
    /// The durations of safepoints.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safepoints: Option<HistogramRecord>,
    /// The time to safepoint of each safepoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times_to_safepoint: Option<HistogramRecord>,
    /// Safepoints, by VM operation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safepoint_operations: Option<LabelMapRecord<(), DurationSummaryRecord>>,
    /// The durations of allocation stalls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocation_stalls: Option<HistogramRecord>,
    /// Relocation stalls and pacing delays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relocation_stalls: Option<DurationSummaryRecord>,
    /// The time that pauses spent in each subphase.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pause_subphases: Vec<(Subphase, u64)>,
    /// The number of failures, by reason.
    pub failures: BTreeMap<Failure, u64>,
    /// The bytes allocated, if the log shows them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocated_bytes: Option<u64>,
    /// The bytes promoted, if the log shows them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promoted_bytes: Option<u64>,
    /// The CPU time of pauses, if the log shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_time: Option<CpuTimeRecord>,
    /// The number of JVM starts.
    pub jvm_starts: u64,
    /// The number of runs that ended, by exit reason.
    pub jvm_exits: BTreeMap<ExitReason, u64>,
    /// The number of GC lines that could not be parsed.
    pub unrecognized_lines: u64,
    /// The number of lines that exceeded `limits.line_bytes`.
    pub overlong_lines: u64,
    /// The number of GC ids that never appeared.
    pub missed_collections: u64,
    /// The bytes of log read, after decompression.
    pub read_bytes: u64,
}

/// A number of observations and the sum of their durations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DurationSummaryRecord {
    /// The number of observations.
    pub count: u64,
    /// The sum of their durations.
    pub sum: u64,
}

/// The user and system CPU time of pauses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CpuTimeRecord {
    /// The time in user mode.
    pub user: u64,
    /// The time in kernel mode.
    pub system: u64,
}

/// A histogram with classic and native buckets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistogramRecord {
    /// The number of observations.
    pub count: u64,
    /// The sum of their durations.
    pub sum: u64,
    /// The count of each classic bucket, not cumulative, up to the highest bucket in use.
    pub classic_counts: Vec<u64>,
    /// The native bucket index, at schema 3, of `native_counts[0]`.
    pub native_offset: i16,
    /// The counts of consecutive native buckets. Observations of zero have no native bucket.
    pub native_counts: Vec<u64>,
}

/// Values by group `G` and label value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelMapRecord<G, V> {
    /// The group, label value and value of each row, in insertion order.
    pub rows: Vec<(G, String, V)>,
    /// The number of observations that were counted as `other` because the map was full.
    pub overflow_count: u64,
}

/// The totals of all callers of `System.gc()`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallerTableRecord {
    /// The rows, in insertion order.
    pub rows: Vec<CallerTotalsRecord>,
    /// The number of observations that were counted as `other` because the table was full.
    pub overflow_count: u64,
    /// The number of requests that have been attributed to a call. `None` until JFR has shown a call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributed_request_count: Option<u64>,
}

/// The totals of one caller of `System.gc()`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallerTotalsRecord {
    /// The top frame outside `System` and `Runtime`.
    pub frame: String,
    /// The first frame outside the JDK, or `frame` if there is none.
    pub call_site: String,
    /// The value of the `origin` label.
    pub origin: String,
    /// The number of calls.
    pub call_count: u64,
    /// The pause time attributed to the caller.
    pub pause_time: u64,
    /// The frames of the caller's first recorded stack, leaf first.
    pub stack: Vec<String>,
}

/// The latest values of one run. A field is `None` until the log shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GaugesRecord {
    /// The collector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collector: Option<Collector>,
    /// The JDK version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jdk_version: Option<String>,
    /// The number of CPUs that the JVM may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processor_count: Option<u32>,
    /// The memory that the JVM may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    /// The heap usage before the last collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_before_bytes: Option<u64>,
    /// The heap usage after the last collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_after_bytes: Option<u64>,
    /// The committed size of the heap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_committed_bytes: Option<u64>,
    /// The maximum size of the heap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_max_bytes: Option<u64>,
    /// The heap usage after the last collection of the old generation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_live_bytes: Option<u64>,
    /// The usage of each space after the last collection that logged it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heap_space_bytes: Vec<(HeapSpace, u64)>,
    /// The metaspace usage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metaspace_bytes: Option<u64>,
    /// What the run's logging flags enable.
    pub capabilities: LogCapabilitiesRecord,
    /// The end of the last event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_event_timestamp: Option<u64>,
}

/// What a run's logging flags enable. A capability is `None` until the log shows whether it is enabled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogCapabilitiesRecord {
    /// Whether pauses are logged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pauses: Option<bool>,
    /// Whether the start of a pause is logged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause_starts: Option<bool>,
    /// Whether concurrent phases are logged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrent_phases: Option<bool>,
    /// Whether causes are logged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub causes: Option<bool>,
    /// Whether safepoints are logged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safepoints: Option<bool>,
    /// The number of pauses and cycles so far, saturating at 255.
    pub collection_count: u8,
}

/// The end timestamp and the duration of each pause that can still be the longest of a 5-minute window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlidingMaxRecord(pub Vec<(u64, u64)>);
