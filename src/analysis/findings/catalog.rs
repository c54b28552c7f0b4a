//! [`FindingId`], the kinds of finding, with the title and the rule of each.

use strum::{IntoStaticStr, VariantArray};

use super::{FindingInputs, RuleMatch, heap_rules, host_rules, pause_rules};

/// A kind of finding. Its name in snake case is its public id.
///
/// A cause is declared before each of its symptoms. Findings of equal rank are reported in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum FindingId {
    GrowingLiveSet,
    HeapExhausted,
    OutOfMemory,
    Swapping,
    CpuStarvation,
    HighSystemTime,
    ExplicitGc,
    MetaspaceGc,
    HumongousAllocation,
    PrematurePromotion,
    ConcurrentModeFailure,
    PromotionFailure,
    EvacuationFailure,
    DegeneratedGc,
    AllocationStall,
    FullGc,
    LongYoungPauses,
    LongCyclePauses,
    SlowTimeToSafepoint,
    LongSafepoints,
    HighOverhead,
    EndedInPause,
    OversizedHeap,
    PausesNotLogged,
    SerialByDefault,
}

/// A function that returns `None` if the log does not show its problem.
type Rule = fn(&FindingInputs<'_>) -> Option<RuleMatch>;

impl FindingId {
    /// Returns the title and the rule.
    pub(super) fn get_definition(self) -> (&'static str, Rule) {
        match self {
            Self::GrowingLiveSet => ("Growing live set", heap_rules::detect_growing_live_set),
            Self::HeapExhausted => ("Heap exhausted", heap_rules::detect_heap_exhausted),
            Self::OutOfMemory => ("Out of memory", heap_rules::detect_out_of_memory),
            Self::Swapping => ("Swapping", host_rules::detect_swapping),
            Self::CpuStarvation => ("Starved or throttled CPU", host_rules::detect_cpu_starvation),
            Self::HighSystemTime => ("High system time", host_rules::detect_high_system_time),
            Self::ExplicitGc => ("Explicit GC", pause_rules::detect_explicit_gc),
            Self::MetaspaceGc => ("Metaspace-triggered GC", pause_rules::detect_metaspace_gc),
            Self::HumongousAllocation => ("Humongous allocation", pause_rules::detect_humongous_allocation),
            Self::PrematurePromotion => ("Premature promotion", heap_rules::detect_premature_promotion),
            Self::ConcurrentModeFailure => {
                ("Concurrent mode failure", heap_rules::detect_concurrent_mode_failure)
            }
            Self::PromotionFailure => ("Promotion failure", heap_rules::detect_promotion_failure),
            Self::EvacuationFailure => ("Evacuation failure", heap_rules::detect_evacuation_failure),
            Self::DegeneratedGc => ("Degenerated cycles", heap_rules::detect_degenerated_gc),
            Self::AllocationStall => ("Allocation stalls", heap_rules::detect_allocation_stall),
            Self::FullGc => ("Full GC", heap_rules::detect_full_gc),
            Self::LongYoungPauses => ("Long young pauses", pause_rules::detect_long_young_pauses),
            Self::LongCyclePauses => {
                ("Long pauses in concurrent cycles", pause_rules::detect_long_cycle_pauses)
            }
            Self::SlowTimeToSafepoint => {
                ("Slow time to safepoint", host_rules::detect_slow_time_to_safepoint)
            }
            Self::LongSafepoints => ("Long non-GC safepoints", host_rules::detect_long_safepoints),
            Self::HighOverhead => ("High GC overhead", pause_rules::detect_high_overhead),
            Self::EndedInPause => ("Ended in a pause", pause_rules::detect_ended_in_pause),
            Self::OversizedHeap => ("Oversized heap", heap_rules::detect_oversized_heap),
            Self::PausesNotLogged => ("Pauses are not logged", pause_rules::detect_pauses_not_logged),
            Self::SerialByDefault => ("Serial GC by default", host_rules::detect_serial_by_default),
        }
    }
}

/// Returns the id of every kind of finding.
pub fn list_finding_ids() -> impl Iterator<Item = &'static str> {
    FindingId::VARIANTS.iter().map(|id| id.into())
}
