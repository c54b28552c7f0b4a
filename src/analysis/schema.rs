//! [`JvmSummary`] and its parts: every value that the text, JSON and HTML output show about one JVM.
//!
//! These types are plain data. Their serialized field names are the keys of `report --format json`, which
//! are a public API that `docs/report.md` documents. `None` stands for a value that the log does not provide.

use std::collections::BTreeMap;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::formatting::convert_to_timestamp;
use super::jdk::VirtualMachine;
use crate::event::{Collector, ExitReason, GcKind, Nanos, Time, to_seconds};

/// The result of analysing one JVM's log.
#[derive(Debug, Serialize)]
pub struct JvmSummary {
    /// The value of the `jvm` label.
    #[serde(rename = "jvm")]
    pub name: String,
    /// The other labels.
    pub labels: BTreeMap<String, String>,
    /// The collector of the newest run.
    pub collector: Option<Collector>,
    /// The implementation of the newest run's JVM.
    #[serde(skip)]
    pub virtual_machine: VirtualMachine,
    /// The JDK version or OpenJ9 build id of the newest run.
    pub version: Option<String>,
    /// The number of CPUs available to the newest run.
    #[serde(rename = "processors")]
    pub processor_count: Option<u32>,
    #[serde(rename = "jvm_starts")]
    pub jvm_start_count: u64,
    /// The start of the first run.
    pub start: SummaryTimestamp,
    /// The end of the last event.
    pub end: SummaryTimestamp,
    /// The total duration of the runs, without the gaps between them.
    pub covered_seconds: Option<Seconds>,
    /// The pause time divided by `covered_seconds`.
    #[serde(rename = "stopped_ratio")]
    pub pause_ratio: Option<f64>,
    /// The share of `covered_seconds` in which the application was stopped or an allocation was stalled.
    pub overhead_ratio: Option<f64>,
    /// How the newest run ended. `None` in the daemon while it runs, and if the window ends before it does.
    pub exit_reason: Option<ExitReason>,
    /// If false, the JVM's options omit pauses from the log, and the zeros in `pauses` mean "unknown".
    pub pauses_are_logged: bool,
    pub pauses: PauseSummary,
    /// One entry for each kind that has a pause.
    pub pauses_by_kind: Vec<PauseKindSummary>,
    /// The pauses of concurrent cycles by name, in descending order of total duration.
    pub cycle_pauses: Vec<NamedDurationTotal>,
    /// In descending order of duration.
    pub longest_pauses: Vec<LongPauseSummary>,
    pub concurrent_cycles: DurationTotal,
    /// The concurrent phases by name, in descending order of total duration.
    pub concurrent_phases: Vec<NamedDurationTotal>,
    /// In descending order of count.
    pub collections: Vec<CollectionCount>,
    /// The number of explicit GC requests and their pause time, by the label of their cause.
    pub explicit_gc: Vec<NamedDurationTotal>,
    /// In descending order of pause time.
    pub callers: Vec<CallerSummary>,
    /// The number of `System.gc()` requests that `callers` does not explain. `None` without a source of callers.
    pub requests_without_caller: Option<u64>,
    pub safepoints: Option<SafepointSummary>,
    pub allocation_stalls: DurationTotal,
    /// The number of failures, by the label of their reason.
    #[serde(rename = "failures")]
    pub failure_counts: BTreeMap<&'static str, u64>,
    pub heap: HeapSummary,
    /// In descending order of severity and then of cost, except that a cause precedes its symptoms.
    pub findings: Vec<Finding>,
    pub sizing: Sizing,
    /// The changes to the JVM's command line that address all of `findings`.
    pub options: OptionChanges,
    /// Whether each capability is enabled, by its label.
    #[serde(rename = "log_shows")]
    pub capabilities: BTreeMap<&'static str, Option<bool>>,
    /// Sentences that say which information the other fields lack.
    pub notes: Vec<String>,
}

impl JvmSummary {
    /// Returns whether the log, or its window, has a pause or a collection.
    pub fn has_gc_events(&self) -> bool {
        self.pauses.count > 0 || !self.collections.is_empty()
    }

    /// Returns the number of Full GCs of any cause.
    pub fn count_full_gcs(&self) -> u64 {
        let full_rows = self.collections.iter().filter(|row| row.kind == GcKind::Full);
        full_rows.map(|row| row.count).fold(0, u64::saturating_add)
    }

    /// Returns the highest severity of the findings, or `None` if there is no finding.
    pub fn get_max_severity(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }
}

/// A duration in nanoseconds that is serialized as a floating-point number of seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seconds(pub Nanos);

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(to_seconds(self.0))
    }
}

/// A timestamp that is serialized as an object with the keys `time` (RFC 3339) and `uptime_seconds`.
#[derive(Clone, Copy, Debug)]
pub struct SummaryTimestamp(pub Time);

impl Serialize for SummaryTimestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wall = self.0.get_wall_time();
        let uptime = self.0.get_uptime();
        let mut object = serializer.serialize_struct("SummaryTimestamp", 2)?;
        object.serialize_field("time", &wall.map(|wall| convert_to_timestamp(wall).to_string()))?;
        object.serialize_field("uptime_seconds", &uptime.map(Seconds))?;
        object.end()
    }
}

/// The statistics of a set of pauses.
#[derive(Debug, Default, Serialize)]
pub struct PauseSummary {
    pub count: u64,
    /// `None` if the log omits pauses.
    pub total_seconds: Option<Seconds>,
    pub p50_seconds: Option<Seconds>,
    pub p90_seconds: Option<Seconds>,
    pub p99_seconds: Option<Seconds>,
    pub max_seconds: Option<Seconds>,
}

/// The statistics of the pauses of one kind.
#[derive(Debug, Serialize)]
pub struct PauseKindSummary {
    pub kind: GcKind,
    #[serde(flatten)]
    pub pauses: PauseSummary,
}

/// One of the longest pauses.
#[derive(Debug, Serialize)]
pub struct LongPauseSummary {
    pub end: SummaryTimestamp,
    #[serde(rename = "seconds")]
    pub duration: Seconds,
    pub kind: GcKind,
    pub name: String,
    /// The cause in the log's words. Empty if the log names none.
    pub cause: String,
    pub gc_id: Option<u32>,
}

/// The count and the total duration of one type of event.
#[derive(Debug, Serialize)]
pub struct DurationTotal {
    pub count: u64,
    /// `None` if the log has events but not their durations.
    pub total_seconds: Option<Seconds>,
}

/// The count and the total duration of one phase, cause or VM operation.
#[derive(Debug, Serialize)]
pub struct NamedDurationTotal {
    pub name: String,
    pub count: u64,
    /// `None` for a pause time, if the log omits pauses.
    pub total_seconds: Option<Seconds>,
    /// Set for VM operations only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_seconds: Option<Seconds>,
}

/// The number of collections with one kind and cause.
#[derive(Debug, Serialize)]
pub struct CollectionCount {
    pub kind: GcKind,
    /// The cause as a label value, such as `allocation_failure`.
    pub cause: String,
    pub count: u64,
}

/// One method that calls `System.gc()`, and one call site from which it is reached.
#[derive(Debug, Serialize)]
pub struct CallerSummary {
    /// The qualified name of the method.
    #[serde(rename = "caller")]
    pub frame: String,
    /// The first frame outside the JDK, or `frame` if there is none.
    pub call_site: String,
    /// The label of one of [`crate::callers::ORIGINS`].
    pub origin: String,
    #[serde(rename = "calls")]
    pub call_count: u64,
    /// The pause time attributed to the calls.
    pub paused_seconds: Option<Seconds>,
    /// The stack of the first call, from `frame` towards the root of the thread.
    pub stack: Vec<String>,
}

/// The statistics of all safepoints, including those of GC pauses.
#[derive(Debug, Serialize)]
pub struct SafepointSummary {
    pub count: u64,
    pub total_seconds: Seconds,
    /// The part of `total_seconds` that threads took to stop.
    #[serde(rename = "reaching_seconds")]
    pub time_to_safepoint: Option<Seconds>,
    /// The non-GC safepoints by VM operation, in descending order of total duration.
    #[serde(rename = "not_gc")]
    pub non_gc_operations: Vec<NamedDurationTotal>,
}

/// The last logged sizes of the heap and metaspace, and the totals of allocation and promotion.
#[derive(Debug, Serialize)]
pub struct HeapSummary {
    pub max_bytes: Option<u64>,
    pub committed_bytes: Option<u64>,
    pub after_gc_bytes: Option<u64>,
    pub live_bytes: Option<u64>,
    pub metaspace_bytes: Option<u64>,
    pub allocated_bytes: Option<u64>,
    pub allocated_bytes_per_second: Option<u64>,
    pub promoted_bytes: Option<u64>,
}

/// How urgent a finding is. Variants are ordered from the least urgent to the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The JVM is healthy in this respect, but something can be improved.
    Info,
    /// The problem has a measurable cost, or will have one.
    Warning,
    /// The JVM has failed, or the problem costs it a large share of its time.
    Critical,
}

impl Severity {
    /// All variants, in ascending order.
    pub const ALL: [Severity; 3] = [Severity::Info, Severity::Warning, Severity::Critical];

    /// Returns the name that the output and the command line use.
    pub fn as_label(self) -> &'static str {
        match self {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Critical => "critical",
        }
    }
}

/// A problem that the log shows.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The stable identifier, such as `full_gc`.
    pub id: &'static str,
    pub title: &'static str,
    pub severity: Severity,
    /// The start of the first event that shows the problem. `None` if no event with a timestamp does.
    pub start: Option<SummaryTimestamp>,
    /// The end of the last such event.
    pub end: Option<SummaryTimestamp>,
    /// The values that `evidence` is based on. A key ends with its unit, such as `_bytes` or `_seconds`.
    pub values: BTreeMap<&'static str, FindingValue>,
    /// The time for which the problem paused or stalled the application. `None` if the log cannot show it.
    pub cost_seconds: Option<Seconds>,
    /// Sentences with the values from the log that show the problem.
    pub evidence: String,
    /// Sentences that say what to change for this collector and JDK.
    #[serde(rename = "cure")]
    pub recommendation: String,
}

/// One value that supports a finding. It is serialized as a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum FindingValue {
    /// A number of events or bytes.
    Integer(u64),
    Duration(Seconds),
    Ratio(f64),
}

/// The recommended sizes of the heap and its container.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Sizing {
    /// The largest live set of any run.
    pub peak_live_bytes: Option<u64>,
    /// The recommended `-Xmx`. `None` for a leak, and if the log does not support a size.
    pub heap_bytes: Option<u64>,
    /// The memory limit that holds `heap_bytes` and the JVM's native memory.
    pub container_bytes: Option<u64>,
    /// Sentences that say how the sizes were derived, or why there are none.
    pub rationale: String,
    /// How `heap_bytes` relates to the heap that the JVM had.
    #[serde(skip)]
    pub verdict: SizingVerdict,
}

/// The conclusion about the size of a heap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SizingVerdict {
    /// The log does not support a size.
    #[default]
    Unknown,
    /// The live set keeps growing, so no size is sufficient.
    Leak,
    /// The heap is too small.
    Grow,
    /// The heap's size is not the problem.
    Keep,
    /// The heap is larger than necessary.
    Shrink,
}

/// Changes to a JVM's command line. The JVM starts with its old options, less `remove`, followed by `add`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct OptionChanges {
    /// Whole options, such as `-Xmx512m`.
    pub add: Vec<String>,
    /// Prefixes of options, such as `-Xmn`.
    pub remove: Vec<String>,
}
