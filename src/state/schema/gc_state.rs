//! The records of `parser::gc_state`: the collector's state in one run, for both of HotSpot's formats.
//!
//! The conventions of [`super::parser`] apply.

use serde::{Deserialize, Serialize};

use super::time::TimeRecord;
use crate::event::{Collector, ExplicitGcCause, Failure, HeapSpace, Subphase};

/// The collector's state in one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GcStateRecord {
    /// The collector in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collector: Option<Collector>,
    /// The trigger of a collection that has not begun.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<TriggerRecord>,
    /// The concurrent cycles that have not ended; at most 2.
    pub cycles: Vec<OpenCycleRecord>,
    /// The inputs for deriving allocated bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocation: Option<AllocationRecord>,
    /// The inputs for detecting an exhausted heap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exhaustion: Option<ExhaustionRecord>,
    /// The subphases and spaces that wait for the end of their collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<EvidenceRecord>,
    /// A failure that was logged before the end line of its pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_failure: Option<Failure>,
    /// G1's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub g1: Option<G1Record>,
    /// Shenandoah's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shenandoah: Option<ShenandoahRecord>,
    /// ZGC's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zgc: Option<ZgcRecord>,
}

/// The trigger of a collection that has not begun.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TriggerRecord {
    /// The collection's cause.
    pub cause: String,
    /// When the collection was triggered.
    pub time: TimeRecord,
    /// The explicit request, if the cause is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<OpenRequestRecord>,
}

/// An explicit GC request whose collections have not all ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenRequestRecord {
    /// How the collection was requested.
    pub cause: ExplicitGcCause,
    /// The start of its first collection.
    pub start: TimeRecord,
    /// The end of its latest pause.
    pub end: TimeRecord,
    /// Its first and latest GC id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gc_ids: Option<(u32, u32)>,
    /// The sum of its pauses.
    pub pause_duration: u64,
}

/// A concurrent cycle that has not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenCycleRecord {
    /// `None` on JDK 7 and 8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gc_id: Option<u32>,
    /// When the cycle began.
    pub start: TimeRecord,
    /// The end of its latest pause or phase.
    pub latest_end: TimeRecord,
    /// The sum of its pauses and phases.
    pub work_duration: u64,
    /// The sum of its pauses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause_duration: Option<u64>,
    /// Its cause; empty if the log has not named one.
    pub cause: String,
    /// The explicit request that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<OpenRequestRecord>,
    /// Shenandoah: whether Init Mark has run.
    pub has_init_mark: bool,
    /// Shenandoah: whether only the last cleanup remains. CMS: whether the sweep has ended.
    pub is_finishing: bool,
    /// Shenandoah: whether it covers only the young generation.
    pub is_young_only: bool,
    /// Shenandoah: the heap's occupancy after the latest cleanup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_bytes_after_cleanup: Option<u64>,
}

/// The inputs for deriving allocated bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AllocationRecord {
    /// The heap's occupancy after the latest collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_bytes: Option<u64>,
    /// The rounding error to subtract from later allocation.
    pub overcounted_bytes: u64,
    /// Whether CMS has swept the old generation since the latest young collection.
    pub is_old_swept: bool,
}

/// The inputs for detecting an exhausted heap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExhaustionRecord {
    /// The maximum heap size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_heap_bytes: Option<u64>,
    /// The old generation's sizes in the current pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_generation: Option<SizeChangeRecord>,
    /// Whether a failed allocation caused the latest Full GC.
    pub is_allocation_failure: bool,
    /// Whether a young collection has run since the previous Full GC.
    pub has_young_collection: bool,
    /// The heap's capacity in bytes after the previous Full GC, if that left the heap full or nearly full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_full_capacity: Option<u64>,
    /// What ZGC has reclaimed since its previous whole-heap cycle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zgc_reclaimed_bytes: Option<u64>,
    /// Whether ZGC's latest whole-heap cycle left the heap nearly full and has not counted as a failure.
    pub is_zgc_nearly_full: bool,
    /// The latest collection that left the heap exhausted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_failure: Option<HeapFailureRecord>,
}

/// A collection that left the heap exhausted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeapFailureRecord {
    /// When the collection ended.
    pub time: TimeRecord,
    /// How many collections have ended since.
    pub later_collection_count: u32,
}

/// G1's state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct G1Record {
    /// Whether the log shows the subphases of "Concurrent Mark".
    pub has_mark_subphases: bool,
}

/// Shenandoah's state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShenandoahRecord {
    /// Whether the current degenerated pause has become a Full GC.
    pub is_upgraded_to_full: bool,
    /// Whether cycles end with "Concurrent reset after collect".
    pub has_final_reset: bool,
    /// Whether cycles end with a `Concurrent GC` line.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_cycle_lines: bool,
    /// The GC id of the cycle that ended last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_ended_gc_id: Option<u32>,
}

/// ZGC's state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ZgcRecord {
    /// The heap's occupancy at the end of relocation, from the table that is being logged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_bytes: Option<u64>,
    /// Whether the next `Used:` row describes the whole heap.
    pub is_in_heap_table: bool,
}

/// Occupancy around a collection, in bytes: before, after and capacity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SizeChangeRecord(pub u64, pub u64, pub Option<u64>);

/// The subphases and spaces of a collection that has not been emitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvidenceRecord {
    /// The subphases whose duration is not zero, if a line has given any subphase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subphases: Option<Vec<(Subphase, u64)>>,
    /// The sizes of each space that has been logged.
    pub spaces: Vec<(HeapSpace, SizeChangeRecord)>,
}
