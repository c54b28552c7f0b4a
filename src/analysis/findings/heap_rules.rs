//! The rules for a heap that is too small, too large, leaking or badly divided.
//!
//! There is one function `detect_ID` for each finding id. It returns `None` if the log does not show the problem.

use super::FindingId::{
    AllocationStall, ConcurrentModeFailure, DegeneratedGc, EvacuationFailure, FullGc, HeapExhausted,
    HighOverhead, OutOfMemory, PromotionFailure,
};
use super::rule_match::grade_cost;
use super::{FindingId, FindingInputs, RuleMatch};
use crate::analysis::formatting::{format_count, format_percentage, format_rounded_duration, format_size};
use crate::analysis::jdk::needs_full_gcs;
use crate::analysis::schema::{FindingValue, Severity};
use crate::analysis::signals::{Occurrences, Signal};
use crate::analysis::sizing::compute_smaller_heap_bytes;
use crate::event::{Collector, ExitReason, MILLISECOND, SECOND};

/// What a live set that fills the heap causes. Each of the first two entries causes those after it.
static FULL_HEAP_SYMPTOMS: [FindingId; 9] = [
    HeapExhausted,
    OutOfMemory,
    ConcurrentModeFailure,
    PromotionFailure,
    EvacuationFailure,
    DegeneratedGc,
    AllocationStall,
    FullGc,
    HighOverhead,
];
/// The ratio of the covered time below which the old collections of a healthy JVM stay.
const MAX_ROUTINE_COST_RATIO: f64 = 0.02;
/// The ratio of the covered time from which Shenandoah's pacing counts as stalled allocation.
const MIN_PACING_RATIO: f64 = 0.1;

/// Adds the peak live set and the heap's size to the evidence and the values, if the log has both.
fn add_live_set(inputs: &FindingInputs<'_>, rule_match: RuleMatch) -> RuleMatch {
    let heap = &inputs.get_stats().heap;
    let Some((live_bytes, heap_bytes)) = heap.get_peak_live_bytes().zip(inputs.get_heap_bytes()) else {
        return rule_match;
    };
    let sentence =
        format!("Up to {} survived, in a heap of {}.", format_size(live_bytes), format_size(heap_bytes));
    rule_match
        .with_sentence(&sentence)
        .with_integer("live_bytes", live_bytes)
        .with_integer("heap_bytes", heap_bytes)
}

/// Builds the match for a failure of the collector, which is a warning from three occurrences or 50 ms.
fn build_failure_match(
    inputs: &FindingInputs<'_>,
    occurrences: &Occurrences,
    description: &str,
) -> RuleMatch {
    let durations = occurrences.durations;
    let rule_match = RuleMatch::from_occurrences(inputs, occurrences, description);
    add_live_set(
        inputs,
        rule_match.with_warning_if(durations.count >= 3 || durations.sum >= 50 * MILLISECOND),
    )
}

/// Matches if `signal`, a failure within a pause, has occurred. Such a failure can cause a Full GC.
fn detect_failed_pauses(inputs: &FindingInputs<'_>, signal: Signal, description: &str) -> Option<RuleMatch> {
    let occurrences = inputs.get_occurrences(signal)?;
    let description = format!("{description} in {}", format_count(occurrences.durations.count, "pause"));
    Some(build_failure_match(inputs, occurrences, &description).with_symptoms(&[FullGc]))
}

/// Matches if the live set grew steadily until the end of any run. From half of the heap on, it can explain the
/// findings of a full heap.
pub fn detect_growing_live_set(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let growth = inputs.get_stats().heap.find_largest_growth()?;
    let duration = growth.range.end.duration_since(growth.range.start);
    let evidence = format!(
        "The live set rose steadily from {} to {}{}, in a heap of {}.",
        format_size(growth.initial_bytes),
        format_size(growth.final_bytes),
        duration.map_or_default(|duration| format!(" in {}", format_rounded_duration(duration))),
        format_size(growth.heap_bytes)
    );
    let mut rule_match = RuleMatch::new(inputs, Severity::Warning, evidence)
        .with_range(growth.range)
        .with_integer("initial_bytes", growth.initial_bytes)
        .with_integer("final_bytes", growth.final_bytes)
        .with_integer("heap_bytes", growth.heap_bytes);
    if growth.final_bytes >= growth.heap_bytes / 2 {
        rule_match = rule_match.with_symptoms(&FULL_HEAP_SYMPTOMS);
    }
    Some(rule_match)
}

/// Matches if a collection of the whole heap has left it full.
pub fn detect_heap_exhausted(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let occurrences = inputs.get_occurrences(Signal::HeapExhausted)?;
    let count = occurrences.durations.count;
    let evidence = format!("{} of the whole heap left it full.", format_count(count, "collection"));
    let rule_match = RuleMatch::new(inputs, Severity::Critical, evidence)
        .with_range(occurrences.range)
        .with_count(count)
        .with_symptoms(&FULL_HEAP_SYMPTOMS[1..]);
    let rule_match = add_live_set(inputs, rule_match);
    Some(match inputs.analysis.exit_reason {
        Some(ExitReason::HeapExhausted) => rule_match.with_sentence("The log ends soon afterwards."),
        _ => rule_match,
    })
}

/// Matches if ZGC or OpenJ9 has failed an allocation, or if one allocation did not fit in a heap with much free space.
pub fn detect_out_of_memory(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let failures = inputs.get_occurrences(Signal::OutOfMemory);
    let occurrences = failures.or(inputs.get_occurrences(Signal::OversizedAllocation))?;
    let allocations = format_count(occurrences.durations.count, "allocation");
    let evidence = match failures {
        Some(_) => format!("The collector gave up on {allocations}."),
        None => format!(
            "For {allocations}, the JVM ran a second Full GC at once, its last attempt before OutOfMemoryError. Much \
             of the heap was free, so a single object was too large."
        ),
    };
    let rule_match = RuleMatch::new(inputs, Severity::Critical, evidence)
        .with_range(occurrences.range)
        .with_count(occurrences.durations.count)
        .with_symptoms(&FULL_HEAP_SYMPTOMS[2..]);
    Some(add_live_set(inputs, rule_match))
}

/// Matches if a small young generation promotes much that soon dies, in a heap that has space for a larger one.
pub fn detect_premature_promotion(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let stats = inputs.get_stats();
    let heap_bytes = inputs.get_heap_bytes()?;
    let live_bytes = stats.heap.get_settled_live_bytes().filter(|&live| live / 9 < heap_bytes / 20)?;
    let promoted_bytes = stats.heap.retained_bytes;
    let promoted_ratio = promoted_bytes as f64 / stats.allocated_bytes.max(1) as f64;
    // Whatever exceeds the live set has died in the old generation.
    let is_garbage_promoted =
        promoted_ratio >= 0.1 && promoted_bytes >= heap_bytes.max(live_bytes.saturating_mul(3));

    // By default the young generation is a third of the heap, of which eden is at least a third.
    let eden_bytes = stats.allocated_bytes.checked_div(stats.young_pause_count)?;
    let long_pause_time = stats.signals.get_durations(Signal::LongYoungPause).sum;
    let is_young_small = match (inputs.jdk.collector, stats.heap.run.peak_young_capacity_bytes) {
        // G1 shrinks the young generation itself to shorten long pauses.
        (Some(Collector::G1), _) => eden_bytes < heap_bytes / 9 && long_pause_time <= stats.pauses.sum / 4,
        (_, 0) => eden_bytes < heap_bytes / 9,
        (_, capacity_bytes) => capacity_bytes < heap_bytes / 5,
    };
    let unrelated_costs =
        [stats.explicit_pauses.sum, stats.signals.get_durations(Signal::MetaspacePause).sum, long_pause_time];
    let cost = unrelated_costs.into_iter().fold(stats.pauses.sum, u64::saturating_sub);
    let is_costly =
        inputs.get_cost_ratio(cost).map_or(cost >= SECOND, |ratio| ratio >= MAX_ROUTINE_COST_RATIO);
    if !(is_garbage_promoted && is_young_small && is_costly) {
        return None;
    }
    let evidence = format!(
        "A young collection ran every {} of allocation. They promoted {}, which is {} of all allocation, and most of \
         it died in the old generation.",
        format_size(eden_bytes),
        format_size(promoted_bytes),
        format_percentage(promoted_ratio)
    );
    let rule_match = RuleMatch::new(inputs, grade_cost(inputs, cost, 0), evidence)
        .with_warning_if(is_costly)
        .with_cost(cost)
        .with_integer("eden_bytes", eden_bytes)
        .with_integer("promoted_bytes", promoted_bytes)
        .with_value("promoted_ratio", FindingValue::Ratio(promoted_ratio))
        .with_symptoms(&[ConcurrentModeFailure, PromotionFailure, EvacuationFailure, FullGc]);
    Some(add_live_set(inputs, rule_match))
}

pub fn detect_concurrent_mode_failure(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let description = "The old generation filled up before the cycle had finished";
    detect_failed_pauses(inputs, Signal::ConcurrentModeFailure, description)
}

pub fn detect_promotion_failure(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    detect_failed_pauses(
        inputs,
        Signal::PromotionFailure,
        "The old generation had no room for what was promoted",
    )
}

pub fn detect_evacuation_failure(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    detect_failed_pauses(
        inputs,
        Signal::EvacuationFailure,
        "The collector found no free space for surviving objects",
    )
}

pub fn detect_degenerated_gc(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    detect_failed_pauses(inputs, Signal::DegeneratedGc, "Memory ran out, and the cycle's work was done")
}

/// Matches ZGC's allocation stalls, and Shenandoah's pacing if it is heavy and has prevented degenerated cycles.
pub fn detect_allocation_stall(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    if let Some(stalls) = inputs.get_occurrences(Signal::AllocationStall) {
        let allocations = format_count(stalls.durations.count, "allocation");
        return Some(build_failure_match(
            inputs,
            stalls,
            &format!("{allocations} waited for ZGC to free memory"),
        ));
    }
    let pacing = inputs.get_occurrences(Signal::RelocationStall)?;
    let is_reported = inputs.jdk.collector == Some(Collector::Shenandoah)
        && inputs.get_cost_ratio(pacing.durations.sum) >= Some(MIN_PACING_RATIO)
        && inputs.get_occurrences(Signal::DegeneratedGc).is_none();
    is_reported.then(|| build_failure_match(inputs, pacing, "Shenandoah's pacer delayed allocating threads"))
}

/// Matches Full GCs that a lack of heap caused, unless they are routine.
///
/// Some collectors can free the old generation only with a Full GC. Their Full GCs are routine if each is shorter than
/// 1 s and together they take less than 2% of the covered time. Without a clock, they must take less than half of the
/// pause time. An unknown collector is treated like those.
pub fn detect_full_gc(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let occurrences = inputs.get_occurrences(Signal::FullGc)?;
    let full_gcs = occurrences.durations;
    let is_total_small = match inputs.get_cost_ratio(full_gcs.sum) {
        Some(ratio) => ratio < MAX_ROUTINE_COST_RATIO,
        None => full_gcs.sum < inputs.get_stats().pauses.sum / 2,
    };
    if inputs.jdk.collector.is_none_or(needs_full_gcs) && full_gcs.max < SECOND && is_total_small {
        return None;
    }
    let description =
        format!("{} that nobody requested stopped the application", format_count(full_gcs.count, "Full GC"));
    Some(build_failure_match(inputs, occurrences, &description))
}

/// Matches if an hour of log shows that half of the heap would be sufficient.
pub fn detect_oversized_heap(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    compute_smaller_heap_bytes(inputs)?;
    let live_bytes = inputs.get_stats().heap.get_live_upper_bound()?;
    let heap_bytes = inputs.get_heap_bytes()?;
    let evidence = format!(
        "In {}, at most {} was live in a heap of {}.",
        format_rounded_duration(inputs.analysis.coverage.get_duration()?),
        format_size(live_bytes),
        format_size(heap_bytes)
    );
    let rule_match = RuleMatch::new(inputs, Severity::Info, evidence);
    Some(rule_match.with_integer("live_bytes", live_bytes).with_integer("heap_bytes", heap_bytes))
}
