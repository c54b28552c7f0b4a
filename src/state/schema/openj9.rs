//! The records of the parser for OpenJ9. The root is [`OpenJ9Record`].
//!
//! Durations are nanoseconds. No record has a thread name or the text of a JVM option.

use serde::{Deserialize, Serialize};

use super::time::TimeRecord;
use crate::event::Failure;

/// The state of the parser for OpenJ9.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenJ9Record {
    /// What is known about the GC policy.
    pub policy: PolicyRecord,
    /// The frame of the log.
    pub document: DocumentRecord,
    /// The collector's state.
    pub collector: CollectorRecord,
    /// The start of the latest exclusive section.
    pub section_start: TimeRecord,
    /// The id of the latest header, or of the latest start or end of a section.
    pub latest_id: Option<u32>,
    /// That element's uptime.
    pub latest_uptime: Option<u64>,
    /// That element's local time, as if it were UTC.
    pub latest_local_time: Option<u64>,
    /// The concurrent phase whose duration follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending_phase: Option<ConcurrentPhaseRecord>,
}

/// What is known about the GC policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PolicyRecord {
    /// Nothing.
    #[default]
    Unknown,
    /// It logs each pause.
    Supported,
    /// It is Metronome.
    Metronome,
}

/// A concurrent phase.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConcurrentPhaseRecord {
    /// The marking of the whole heap.
    GlobalMark,
    /// The concurrent part of a scavenge.
    Scavenge,
}

/// The frame of the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DocumentRecord {
    /// The JVM's build id if it has not been emitted, and otherwise empty.
    pub pending_version: String,
    /// Whether the header is open.
    pub is_in_header: bool,
    /// Whether the JVM buffers its log.
    pub is_buffered: bool,
    /// The number of sections in the current file.
    pub section_count: Option<u32>,
    /// The number of sections after which the JVM is configured to rotate its log.
    pub configured_file_capacity: Option<u32>,
    /// The number of sections in the previous file.
    pub observed_file_capacity: Option<u32>,
    /// What the closing tag means, if it is the last element.
    pub closure: Option<LogClosureRecord>,
}

/// Why a JVM closed its log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogClosureRecord {
    /// It continues in another file.
    Rotation,
    /// It exits.
    Exit,
    /// The log does not show why.
    RotationOrExit,
}

/// The state of the collector.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CollectorRecord {
    /// The open exclusive section.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<ExclusiveSectionRecord>,
    /// The cycles that have not been emitted.
    pub cycles: Vec<CycleRecord>,
    /// The bytes that the open scavenge has copied to the old generation.
    pub tenured_bytes: u64,
    /// Whether the open scavenge has been aborted.
    pub is_scavenge_aborted: bool,
    /// Whether the next partial GC sweeps the whole heap.
    pub is_sweep_pending: bool,
}

/// A cycle that has not been emitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CycleRecord {
    /// The id of its first element.
    pub id: u32,
    /// What it collects.
    pub scope: CycleScopeRecord,
    /// How it relates to the current section.
    pub stage: CycleStageRecord,
    /// Its start.
    pub start: TimeRecord,
    /// The total duration of its pauses so far.
    pub pause_duration: u64,
}

/// What a cycle collects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CycleScopeRecord {
    /// A scavenge or a partial GC.
    Young,
    /// A global collection.
    Global,
    /// Balanced's global mark.
    GlobalMark,
}

/// How a cycle relates to the current section.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CycleStageRecord {
    /// It began in the current section.
    Started,
    /// It began in an earlier section.
    Running,
    /// It ended in the current section.
    Ended,
}

/// An exclusive section that has not ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExclusiveSectionRecord {
    /// Whether its start has been read.
    pub has_start: bool,
    /// Its time to safepoint.
    pub time_to_safepoint: Option<u64>,
    /// The cause that its trigger names.
    pub cause: String,
    /// Its most severe work, and the id of that work's cycle.
    pub work: Option<(WorkRecord, u32)>,
    /// The collections that have ended in it.
    pub collections: Vec<WorkRecord>,
    /// Its failures.
    pub failures: Vec<Failure>,
    /// How its next global collection came about.
    pub next_global: GlobalOriginRecord,
    /// The heap's sizes.
    pub memory: SectionMemoryRecord,
    /// Whether the heap after it is the live set.
    pub is_live_set: bool,
    /// The bytes allocated before it.
    pub allocated_bytes: Option<u64>,
    /// The bytes that it promoted.
    pub promoted_bytes: Option<u64>,
    /// The user, system and elapsed time of its increments.
    pub cpu_durations: Option<[u64; 3]>,
}

/// A kind of work in a section.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkRecord {
    /// The start of a concurrent cycle.
    Kickoff,
    /// A scavenge or a partial GC.
    Young,
    /// An increment of balanced's global mark.
    GlobalMark,
    /// The end of a concurrent cycle.
    GlobalFinal,
    /// A Full GC.
    Full,
    /// A Full GC in place of a scavenge.
    PercolatedFull,
}

/// How a global collection came about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GlobalOriginRecord {
    /// Whether concurrent marking triggered it by finishing.
    pub is_cycle_final: bool,
    /// Whether it halted concurrent marking that had not finished.
    pub is_marking_incomplete: bool,
    /// Whether it runs in place of a scavenge.
    pub is_percolated: bool,
}

/// The heap's sizes around a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SectionMemoryRecord {
    /// Before its first increment.
    pub before: Option<HeapSampleRecord>,
    /// After its latest increment.
    pub after: Option<HeapSampleRecord>,
    /// The sample that the next lines describe.
    pub open_slot: Option<SampleSlotRecord>,
}

/// The heap's sizes at one time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeapSampleRecord {
    /// The committed size.
    pub committed_bytes: u64,
    /// The free part of that.
    pub free_bytes: u64,
    /// The size of the survivor space.
    pub survivor_capacity_bytes: u64,
}

/// One of the two samples of a section.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SampleSlotRecord {
    /// The sample before its first increment.
    Before,
    /// The sample after its latest increment.
    After,
}
