//! The records of `parser::legacy`, the parser for JDK 7 and 8.
//!
//! The conventions of [`super::parser`] apply.

use serde::{Deserialize, Serialize};

use super::gc_state::SizeChangeRecord;
use super::time::TimeRecord;
use crate::event::{Failure, GcKind, Subphase};

/// The state of the parser for JDK 7 and 8.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LegacyRecord {
    /// A pause whose closing bracket has not been logged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_pause: Option<OpenPauseRecord>,
    /// The end and kind of a G1 pause whose heap sizes are logged later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause_without_sizes: Option<(TimeRecord, GcKind)>,
    /// The duration of the G1 pause whose table of subphases is being parsed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub g1_table_pause_duration: Option<u64>,
    /// Whether the next `[Times:` belongs to a pause.
    pub expects_cpu_times: bool,
    /// Whether Shenandoah has logged the start of a pause and not its end.
    pub is_shenandoah_paused: bool,
    /// Whether the next version line repeats the header after a rotation.
    pub expects_repeated_header: bool,
    /// The latest timestamp that was parsed.
    pub latest_time: TimeRecord,
}

/// A pause of JDK 7 or 8 whose closing bracket has not been logged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenPauseRecord {
    /// When it began.
    pub start: TimeRecord,
    /// Its type, as far as the log has shown it.
    pub pause_type: PauseTypeRecord,
    /// Its cause.
    pub cause: String,
    /// The inner brackets that are open, outer first; at most 12.
    pub sections: Vec<SectionRecord>,
    /// The kind of a collection that ran inside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nested_kind: Option<GcKind>,
    /// Whether it starts a G1 cycle.
    pub starts_cycle: bool,
    /// An evacuation or promotion failure in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// Whether it has a concurrent mode failure.
    pub has_concurrent_mode_failure: bool,
    /// The heap's occupancy around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap: Option<SizeChangeRecord>,
    /// The young generation's occupancy around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub young: Option<SizeChangeRecord>,
}

/// The type of a pause of JDK 7 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseTypeRecord {
    /// `[GC`.
    Unspecified,
    /// `[Full GC`.
    Full,
    /// `[GC pause (young)`.
    G1Young,
    /// `[GC pause (mixed)`.
    G1Mixed,
    /// `[GC remark`.
    G1Remark,
    /// `[GC cleanup`.
    G1Cleanup,
    /// `[GC (CMS Initial Mark)`.
    CmsInitialMark,
    /// `[GC (CMS Final Remark)`.
    CmsRemark,
}

/// An inner bracket of a pause of JDK 7 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SectionRecord {
    /// The young generation.
    Young,
    /// The old generation.
    Old,
    /// Metaspace or the permanent generation.
    Metaspace,
    /// A step whose duration is a subphase.
    Step(Subphase),
    /// Another timed step of the collector.
    Subphase,
    /// A bracket that HotSpot may not have written.
    Unknown,
}
