//! Recommends the size of the heap and of its container.
//!
//! [`plan_heap`] first decides from the findings whether the heap is too small, too large or not the problem, and then
//! derives a size from the live set. No step makes the heap more than four times as large, so that a wrong conclusion
//! stays affordable.

use super::findings::{Diagnosis, FindingId, FindingInputs};
use super::formatting::{format_percentage, format_size};
use super::schema::{Sizing, SizingVerdict};
use super::signals::Signal;
use crate::event::{Collector, SECOND};

pub const MEBIBYTE: u64 = 1 << 20;
/// With a live set of this ratio of the heap, failures and Full GCs are due to the heap's size whatever else is wrong.
pub const TIGHT_HEAP_RATIO: f64 = 0.6;
/// Below this ratio, a rare failure is a burst that a larger heap need not prevent.
const ROOMY_HEAP_RATIO: f64 = 0.4;
const MAX_GROWTH_FACTOR: u64 = 4;
/// The memory for compiled code, thread stacks and the JVM itself.
const BASE_NATIVE_BYTES: u64 = 256 * MEBIBYTE;
const MIN_RECOMMENDED_HEAP_BYTES: u64 = 128 * MEBIBYTE;
/// The largest region size that every JDK accepts.
const MAX_REGION_BYTES: u64 = 32 * MEBIBYTE;
/// With fewer regions than this, G1 cannot size its generations.
const MIN_REGION_COUNT: u64 = 32;
/// Larger regions have a cost, so they are recommended only from this number of collections.
const MIN_HUMONGOUS_COUNT: u64 = 2;
/// The highest pause ratio that a smaller heap may be expected to have.
const MAX_PROJECTED_PAUSE_RATIO: f64 = 0.02;

/// The findings that a larger heap resolves.
pub const PRESSURE_FINDINGS: [FindingId; 6] = [
    FindingId::FullGc,
    FindingId::ConcurrentModeFailure,
    FindingId::PromotionFailure,
    FindingId::EvacuationFailure,
    FindingId::DegeneratedGc,
    FindingId::AllocationStall,
];

/// The recommended heap.
pub struct HeapPlan {
    pub verdict: SizingVerdict,
    /// The recommended `-Xmx`.
    pub max_bytes: Option<u64>,
    /// The recommended `-Xms`. `None` if no option needs to change.
    pub initial_bytes: Option<u64>,
    rationale: String,
}

impl HeapPlan {
    fn without_size(verdict: SizingVerdict, rationale: &str) -> HeapPlan {
        HeapPlan { verdict, max_bytes: None, initial_bytes: None, rationale: rationale.to_owned() }
    }

    /// Completes the plan with the container's size. `metaspace_bytes` is the expected usage of metaspace.
    pub fn to_sizing(&self, inputs: &FindingInputs<'_>, metaspace_bytes: u64) -> Sizing {
        let container_bytes = self.max_bytes.map(|bytes| compute_container_bytes(bytes, metaspace_bytes));
        let mut rationale = self.rationale.clone();
        if let Some(container_bytes) = container_bytes {
            rationale +=
                " The container adds 10% of the heap, metaspace and 256 MiB; add any direct buffers.";
            if let Some(memory_bytes) = inputs.gauges.memory.filter(|&memory| memory < container_bytes)
                && self.verdict == SizingVerdict::Grow
            {
                rationale +=
                    &format!(" The JVM has only {} of memory: raise that first.", format_size(memory_bytes));
            }
        }
        Sizing {
            peak_live_bytes: inputs.get_stats().heap.get_peak_live_bytes(),
            heap_bytes: self.max_bytes,
            container_bytes,
            rationale,
            verdict: self.verdict,
        }
    }
}

/// Returns the memory limit for a heap: the heap, 10% of it for the collector's own data, metaspace, and
/// [`BASE_NATIVE_BYTES`].
fn compute_container_bytes(heap_bytes: u64, metaspace_bytes: u64) -> u64 {
    let parts = [heap_bytes, heap_bytes / 10, metaspace_bytes, BASE_NATIVE_BYTES];
    round_up_size(parts.into_iter().fold(0, u64::saturating_add))
}

/// Rounds `bytes` up by at most an eighth, to a multiple of a power of two that is at least 8 MiB.
pub fn round_up_size(bytes: u64) -> u64 {
    let step = ((1 << bytes.max(1).ilog2()) / 8).max(8 * MEBIBYTE);
    bytes.div_ceil(step).saturating_mul(step)
}

/// Decides on the heap's size from the findings in `diagnosis`. There is no size for a leak, for swapping without
/// exhaustion, or without logged sizes. Otherwise the heap grows, shrinks or is kept; a kept heap gains a fifth if
/// larger G1 regions need that.
pub fn plan_heap(inputs: &FindingInputs<'_>, diagnosis: &Diagnosis) -> HeapPlan {
    let is_exhausted =
        diagnosis.has_warning(FindingId::HeapExhausted) || diagnosis.has_warning(FindingId::OutOfMemory);
    if diagnosis.has_warning(FindingId::GrowingLiveSet) {
        let rationale = "The live set keeps growing, so a larger heap would only delay the failure.";
        return HeapPlan::without_size(SizingVerdict::Leak, rationale);
    }
    if diagnosis.has_warning(FindingId::Swapping) && !is_exhausted {
        let rationale = "The heap does not seem to fit in memory, so a larger one would do harm.";
        return HeapPlan::without_size(SizingVerdict::Unknown, rationale);
    }
    let (Some(heap_bytes), Some(live_bytes)) =
        (inputs.get_heap_bytes(), inputs.get_stats().heap.get_live_upper_bound())
    else {
        return HeapPlan::without_size(SizingVerdict::Unknown, "No collection in the log has heap sizes.");
    };
    if is_exhausted || is_heap_too_small(inputs, diagnosis) {
        return plan_larger_heap(inputs, diagnosis, heap_bytes);
    }
    if diagnosis.get_severity(FindingId::OversizedHeap).is_some()
        && let Some(bytes) = compute_smaller_heap_bytes(inputs)
    {
        let rationale = format!(
            "At most {} of {} was live. {} holds that at least four times, and is expected to keep pauses under 2% \
             of the time. It assumes that the log includes the peak load.",
            format_size(live_bytes),
            format_size(heap_bytes),
            format_size(bytes)
        );
        return HeapPlan {
            verdict: SizingVerdict::Shrink,
            max_bytes: Some(bytes),
            initial_bytes: Some(bytes),
            rationale,
        };
    }
    let live_ratio = live_bytes as f64 / heap_bytes as f64;
    if inputs.gauges.heap_max.is_some()
        && live_ratio >= ROOMY_HEAP_RATIO
        && diagnosis.has_warning(FindingId::HumongousAllocation)
        && compute_region_bytes(inputs, heap_bytes).is_some()
    {
        let bytes = (heap_bytes / MEBIBYTE * 6 / 5).saturating_mul(MEBIBYTE);
        let rationale =
            "The heap's size is not the problem, but larger regions need a fifth more of it.".to_owned();
        return HeapPlan {
            verdict: SizingVerdict::Keep,
            max_bytes: Some(bytes),
            initial_bytes: Some(bytes),
            rationale,
        };
    }
    let share = format_percentage(live_ratio);
    let rationale =
        format!("Keep the heap's size: at most {share} of it was live, and no finding calls for more.");
    HeapPlan {
        verdict: SizingVerdict::Keep,
        max_bytes: inputs.gauges.heap_max,
        initial_bytes: None,
        rationale,
    }
}

/// Whether the findings show a lack of heap for which the log has no other explanation.
fn is_heap_too_small(inputs: &FindingInputs<'_>, diagnosis: &Diagnosis) -> bool {
    let has_any_warning = |ids: &[FindingId]| ids.iter().any(|&id| diagnosis.has_warning(id));
    let live_ratio = inputs.get_live_ratio();
    let is_tight = live_ratio >= Some(TIGHT_HEAP_RATIO);
    if !has_any_warning(&PRESSURE_FINDINGS) {
        let mut other_ids = diagnosis.list_ids().filter(|&id| id != FindingId::HighOverhead);
        let is_only_problem =
            !other_ids.any(|id| diagnosis.has_warning(id) && diagnosis.get_cost(id).is_some());
        return diagnosis.has_warning(FindingId::HighOverhead) && (is_only_problem || is_tight);
    }
    let is_frequent = PRESSURE_FINDINGS.iter().any(|&id| {
        let is_costly = |cost| inputs.get_cost_ratio(cost).is_none_or(|ratio| ratio >= 0.01);
        diagnosis.get_count(id) >= 2 && diagnosis.get_cost(id).is_some_and(is_costly)
    });
    let is_roomy = live_ratio.is_some_and(|ratio| ratio < ROOMY_HEAP_RATIO);
    let has_other_cause = has_any_warning(&[FindingId::PrematurePromotion, FindingId::HumongousAllocation]);
    is_tight || !has_other_cause && (is_frequent || !is_roomy)
}

/// Plans a larger heap: a multiple of the live set or of the size that was too small, limited by [`MAX_GROWTH_FACTOR`].
/// `heap_bytes` is that of the newest run. The plan has no size if the log lacks `-Xmx` and the heap may have been free
/// to expand.
fn plan_larger_heap(inputs: &FindingInputs<'_>, diagnosis: &Diagnosis, heap_bytes: u64) -> HeapPlan {
    let stats = &inputs.get_stats().heap;
    // A heap that has not expanded to its maximum is judged by the size that it had.
    let used_heap_bytes = match stats.get_pressured_heap_bytes() {
        0 => stats.run.peak_committed_bytes,
        bytes => bytes,
    };
    let used_heap = format_size(used_heap_bytes);
    let live_bytes = stats.get_peak_live_bytes().unwrap_or(0);
    let live = format_size(live_bytes);
    // A concurrent cycle also needs space for what the application allocates while it runs.
    let is_concurrent = matches!(inputs.jdk.collector, Some(Collector::Zgc | Collector::Shenandoah));
    let live_factor = if is_concurrent { 4 } else { 3 };
    // Doubling a tight heap more than triples its free space.
    let is_tight = inputs.get_live_ratio() >= Some(TIGHT_HEAP_RATIO);
    let heap_factor = if is_tight && !is_concurrent { 2 } else { 3 };

    let (bytes, mut rationale) = if diagnosis.has_warning(FindingId::HeapExhausted)
        || diagnosis.has_warning(FindingId::OutOfMemory) && is_tight
    {
        let rationale = format!(
            "The live set filled the heap of {used_heap}, so the log cannot show how much is needed: try three times \
             that. If the larger heap fills too, the cause is a leak; if the live set levels off, the heap was too small."
        );
        (used_heap_bytes.saturating_mul(3), rationale)
    } else if diagnosis.has_warning(FindingId::OutOfMemory) {
        let rationale = format!(
            "An allocation did not fit in the heap of {used_heap}. The log does not give its size: try three times \
             that heap."
        );
        (used_heap_bytes.max(heap_bytes).saturating_mul(3), rationale)
    } else if live_bytes.saturating_mul(live_factor) >= used_heap_bytes.saturating_mul(heap_factor) {
        let rationale = format!(
            "Up to {live} of {used_heap} was live. This collector needs about {live_factor} times the live set."
        );
        (live_bytes.saturating_mul(live_factor), rationale)
    } else {
        let rationale = format!(
            "The application fills the free part of {used_heap} too quickly. A heap {heap_factor} times as \
             large needs at most half as many collections."
        );
        (used_heap_bytes.saturating_mul(heap_factor), rationale)
    };
    let bytes = round_up_size(bytes).min(used_heap_bytes.max(heap_bytes).saturating_mul(MAX_GROWTH_FACTOR));
    let has_failed =
        diagnosis.has_warning(FindingId::HeapExhausted) || diagnosis.has_warning(FindingId::OutOfMemory);
    if inputs.gauges.heap_max.is_none() && !has_failed && !is_tight && !stats.run.has_constant_size() {
        // The heap may have been free to expand, and then a new `-Xmx` could be lower than the present one.
        rationale += &format!(
            " The log does not show -Xmx: raise -Xms to {}, and -Xmx if it is lower.",
            format_size(bytes)
        );
        return HeapPlan::without_size(SizingVerdict::Grow, &rationale);
    } else if heap_bytes >= bytes {
        rationale += &format!(
            " The newest run's maximum of {} allows that, so only -Xms changes.",
            format_size(heap_bytes)
        );
    }
    HeapPlan {
        verdict: SizingVerdict::Grow,
        max_bytes: Some(bytes.max(heap_bytes)),
        initial_bytes: Some(bytes),
        rationale,
    }
}

/// Returns a heap of at most half the present size that is sufficient, if an hour of log shows that there is one.
pub fn compute_smaller_heap_bytes(inputs: &FindingInputs<'_>) -> Option<u64> {
    inputs.analysis.coverage.get_duration().filter(|&covered| covered >= 3600 * SECOND)?;
    let heap_bytes = inputs.get_heap_bytes()?;
    let live_bytes = inputs.get_stats().heap.get_live_upper_bound()?;
    // Collections become more frequent in proportion to the reduction.
    let pause_ratio = inputs.analysis.get_overhead_ratio()?;
    let bytes_for_overhead = (heap_bytes as f64 * pause_ratio / MAX_PROJECTED_PAUSE_RATIO) as u64;
    // The log cannot show how much headroom a burst needs, so one step divides the heap by at most four.
    let lower_bounds =
        [live_bytes.saturating_mul(4), bytes_for_overhead, heap_bytes / 4, MIN_RECOMMENDED_HEAP_BYTES];
    let bytes = round_up_size(lower_bounds.into_iter().max()?);
    (bytes <= heap_bytes / 2).then_some(bytes)
}

/// Returns the largest G1 region size that suits `heap_bytes`, if it exceeds the present one and humongous allocations
/// are frequent enough to justify it.
pub fn compute_region_bytes(inputs: &FindingInputs<'_>, heap_bytes: u64) -> Option<u64> {
    let stats = inputs.get_stats();
    let region_bytes = (1 << (heap_bytes / MIN_REGION_COUNT).max(1).ilog2()).min(MAX_REGION_BYTES);
    let is_frequent = stats.signals.get_durations(Signal::HumongousAllocation).count >= MIN_HUMONGOUS_COUNT;
    (is_frequent && region_bytes > stats.heap.run.region_bytes.max(MEBIBYTE)).then_some(region_bytes)
}
