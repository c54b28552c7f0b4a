//! The enums whose variants are label values.
//!
//! A variant's label value is a public name: it appears in metrics, in reports and in the state file. `strum` derives
//! it for `as_label()` and `serde` for the files, and the two must agree.

use serde::{Deserialize, Serialize};
use strum::{EnumCount, IntoStaticStr, VariantArray};

/// Gives each of the enums `ALL` and `as_label()`, based on its `strum` derives.
macro_rules! impl_label_accessors {
    ($($name:ident),*) => {$(
        impl $name {
            /// All variants. The index of each is its discriminant.
            pub const ALL: [$name; $name::COUNT] = *$name::VARIANTS.first_chunk().unwrap();

            /// Returns the variant's label value.
            pub fn as_label(self) -> &'static str {
                self.into()
            }
        }
    )*};
}

impl_label_accessors!(
    Collector,
    GcKind,
    Generation,
    ExplicitGcCause,
    Failure,
    ExitReason,
    Subphase,
    HeapSpace
);

/// A garbage collector.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Collector {
    /// `-XX:+UseSerialGC`.
    Serial,
    /// `-XX:+UseParallelGC`.
    Parallel,
    /// `-XX:+UseConcMarkSweepGC`.
    Cms,
    /// `-XX:+UseG1GC`.
    G1,
    /// `-XX:+UseShenandoahGC`.
    Shenandoah,
    /// `-XX:+UseZGC`.
    Zgc,
    /// `-XX:+UseEpsilonGC`.
    Epsilon,
    /// OpenJ9's `-Xgcpolicy:gencon`.
    Gencon,
    /// OpenJ9's `-Xgcpolicy:balanced`.
    Balanced,
    /// OpenJ9's `-Xgcpolicy:optavgpause`.
    Optavgpause,
    /// OpenJ9's `-Xgcpolicy:optthruput`.
    Optthruput,
    /// The Serial GC of GraalVM Native Image.
    NativeSerial,
}

/// The kind of a pause or collection. Variants are ordered from the least severe to the most severe.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GcKind {
    /// A collection of the young generation.
    Young,
    /// A G1 collection of the young generation and some old regions.
    Mixed,
    /// A concurrent cycle, or one of its own pauses.
    Cycle,
    /// A Shenandoah cycle that was completed in a stop-the-world pause.
    Degenerated,
    /// A stop-the-world collection of the whole heap.
    Full,
}

/// The generation that a phase collects, if the collector runs cycles of both generations at the same time.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Generation {
    /// ZGC's `y:` and `Y:`, and Shenandoah's `(Young)`.
    Young,
    /// ZGC's `O:`, and Shenandoah's `(Old)`.
    Old,
}

/// The cause of an explicit GC, which is a collection that code or a tool requested.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ExplicitGcCause {
    /// `System.gc()`, and `jcmd GC.run` on JDK 8.
    SystemGc,
    /// `jcmd GC.run`.
    DiagnosticCommand,
    /// A class histogram of live objects.
    HeapInspection,
    /// A heap dump of live objects.
    HeapDump,
    /// An agent's call of `ForceGarbageCollection`.
    Jvmti,
}

impl ExplicitGcCause {
    /// Parses a cause as the log spells it. Returns `None` if it is not the cause of an explicit GC.
    #[inline]
    pub fn from_cause(cause: &[u8]) -> Option<ExplicitGcCause> {
        match cause {
            b"System.gc()" | b"System" | b"java.lang.System.gc()" => Some(ExplicitGcCause::SystemGc),
            b"Diagnostic Command" => Some(ExplicitGcCause::DiagnosticCommand),
            b"Heap Inspection Initiated GC" => Some(ExplicitGcCause::HeapInspection),
            b"Heap Dump Initiated GC" => Some(ExplicitGcCause::HeapDump),
            b"JvmtiEnv ForceGarbageCollection" => Some(ExplicitGcCause::Jvmti),
            _ => None,
        }
    }
}

/// A way in which the collector failed to free memory in time.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Failure {
    /// G1 had no free region for surviving objects: `To-space exhausted` or `(Evacuation Failure)`.
    #[serde(rename = "evacuation_failure")]
    #[strum(serialize = "evacuation_failure")]
    Evacuation,
    /// The old generation had no space for the objects that a young collection promoted.
    #[serde(rename = "promotion_failed")]
    #[strum(serialize = "promotion_failed")]
    Promotion,
    /// The old generation became full before CMS finished its cycle.
    #[serde(rename = "concurrent_mode_failure")]
    #[strum(serialize = "concurrent_mode_failure")]
    ConcurrentMode,
    /// Shenandoah ran out of memory during a cycle.
    Degenerated,
    /// ZGC could not satisfy an allocation.
    OutOfMemory,
    /// A collection of the whole heap left the heap, or one of its spaces, full.
    HeapExhausted,
}

/// Why a run ended. A run has the first of these reasons that applies.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ExitReason {
    /// Collections could not free the heap shortly before the end of the run.
    HeapExhausted,
    /// The log ends inside a pause.
    InPause,
    /// The log has the JVM's exit lines.
    CleanExit,
    /// The log does not show why the run ended.
    Unknown,
}

/// A kind of work on which a pause is spent.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Subphase {
    /// Scanning thread stacks, compiled code and the other roots outside the heap.
    Roots,
    /// Updating and scanning the remembered set or the card table.
    RememberedSet,
    /// Copying or compacting live objects, and adjusting the pointers to them.
    Copy,
    /// Processing soft, weak, final and phantom references.
    References,
    /// Unloading classes and their compiled code, and cleaning the symbol and string tables.
    ClassUnloading,
    /// The rest of the pause, which includes marking.
    Other,
}

/// A part of the heap.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HeapSpace {
    /// The young generation, including [`HeapSpace::Survivor`].
    Young,
    /// The occupied survivor space, or G1's survivor regions.
    Survivor,
    /// The old generation. It includes humongous objects only if the log does not show them separately.
    Old,
    /// G1's humongous regions.
    Humongous,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_serde_names_equal_labels<L: VariantArray + Serialize + Copy + Into<&'static str>>() {
        for &variant in L::VARIANTS {
            let label: &str = variant.into();
            assert_eq!(serde_json::to_value(variant).unwrap(), label);
        }
    }

    #[test]
    fn serde_name_of_each_variant_equals_its_label() {
        assert_serde_names_equal_labels::<Collector>();
        assert_serde_names_equal_labels::<GcKind>();
        assert_serde_names_equal_labels::<Generation>();
        assert_serde_names_equal_labels::<ExplicitGcCause>();
        assert_serde_names_equal_labels::<Failure>();
        assert_serde_names_equal_labels::<ExitReason>();
        assert_serde_names_equal_labels::<Subphase>();
        assert_serde_names_equal_labels::<HeapSpace>();
    }
}
