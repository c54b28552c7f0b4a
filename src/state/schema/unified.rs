//! The records of `parser::unified`, the parser for JDK 9 and later.
//!
//! The conventions of [`super::parser`] apply.

use serde::{Deserialize, Serialize};

use super::gc_state::SizeChangeRecord;
use super::time::TimeRecord;
use crate::event::{Collector, GcKind};

/// The state of the parser for JDK 9 and later.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnifiedRecord {
    /// The header lines that the run has logged, among those that a JVM logs only once.
    pub header_lines: Vec<HeaderLineRecord>,
    /// The highest GC id of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub highest_gc_id: Option<u32>,
    /// Skipped GC ids that may still appear; at most 2.
    pub pending_gc_ids: Vec<u32>,
    /// The pauses that have started or may be nested.
    pub nesting: NestingRecord,
    /// G1's region size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region_bytes: Option<u64>,
    /// The old generation's growth in the current pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_growth_bytes: Option<u64>,
    /// The GC id of the pause whose CPU times are logged next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_times_gc_id: Option<u32>,
    /// JDK 9 to 12: the operation of the current safepoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safepoint_operation: Option<String>,
    /// The grade of the run's decorators. `None` if it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decorator_grade: Option<DecoratorGradeRecord>,
    /// The layout of the run's latest decorators. `None` if it is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decorator_layout: Option<DecoratorLayoutRecord>,
    /// The collector that the log's only GC line so far has named, without distinctive decorators.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconfirmed_collector: Option<Collector>,
    /// What is needed to drop the messages of a second output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<DuplicateFilterRecord>,
}

/// How typical of HotSpot the bracketed fields before a log's messages are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecoratorGradeRecord {
    /// They could be a host name.
    Unrecognized,
    /// They include a level or a process id.
    Generic,
    /// They include a clock or tags.
    Distinctive,
}

/// The recent messages of a JVM that can send two outputs to one stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DuplicateFilterRecord {
    /// The fingerprint and time of the latest message that a JVM logs only once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_unique_message: Option<(u64, TimeRecord)>,
    /// The CRC-32, decorator length and time of the messages without a second copy. `None` until a copy has been seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpaired_messages: Option<Vec<(u32, usize, TimeRecord)>>,
    /// Whether the two copies of the latest pair had decorators of the same length.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub are_widths_equal: bool,
}

/// A header line that a JVM logs only once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeaderLineRecord {
    /// `Using G1`.
    Collector,
    /// `Version: 21.0.5+11 (release)`.
    Version,
    /// `Initializing The Z Garbage Collector`.
    Initializing,
    /// `Heap Region Size: 1M`.
    RegionSize,
}

/// The pauses of a unified log that have started or may be nested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NestingRecord {
    /// The GC ids of the pauses that have started and not ended, outer first; at most 2.
    pub open_gc_ids: Vec<u32>,
    /// Whether another collection can run inside the outer open pause.
    pub can_enclose: bool,
    /// A pause that has ended and may be part of an outer pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner_pause: Option<InnerPauseRecord>,
    /// The highest GC id among the pauses that have ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub highest_ended_gc_id: Option<u32>,
}

/// A pause that has ended and may be part of an outer pause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InnerPauseRecord {
    /// The GC id of the outer pause.
    pub outer_gc_id: u32,
    /// Its own GC id.
    pub gc_id: u32,
    /// What it collected.
    pub kind: GcKind,
    /// When it ended.
    pub end: TimeRecord,
    /// Its logged duration.
    pub duration: u64,
    /// Its cause.
    pub cause: String,
    /// Whether its start was logged.
    pub has_start_line: bool,
    /// The heap's occupancy around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap: Option<SizeChangeRecord>,
}

/// The length of a line's decorators, and the index and the value of a byte that is typical of their first clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DecoratorLayoutRecord(pub usize, pub usize, pub u8);
