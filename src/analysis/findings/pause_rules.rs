//! The rules for collections that have a cause other than the heap's size, and for pauses that are long or frequent.
//!
//! There is one function `detect_ID` for each finding id. It returns `None` if the log does not show the problem.

use super::FindingId::{EvacuationFailure, FullGc};
use super::rule_match::grade_cost;
use super::{FindingInputs, RuleMatch};
use crate::analysis::duration_stats::DurationStats;
use crate::analysis::formatting::{
    describe_explicit_cause, format_caller, format_count, format_percentage, format_rounded_duration,
    format_size,
};
use crate::analysis::schema::{FindingValue, Severity};
use crate::analysis::signals::{Occurrences, Signal, TimeRange};
use crate::analysis::sizing::TIGHT_HEAP_RATIO;
use crate::event::{ExitReason, ExplicitGcCause, Nanos, SECOND, Subphase};

/// The ratio of pause time to covered time from which the overhead is high.
const HIGH_OVERHEAD_RATIO: f64 = 0.1;
/// The pause time within one minute from which the overhead is high.
const HIGH_OVERHEAD_PER_MINUTE: Nanos = 15 * SECOND;

/// Matches if the JVM's options omit pauses from the log.
pub fn detect_pauses_not_logged(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let evidence = "The log has cycles or safepoints but not their pauses, so it cannot say how long the application was stopped.";
    (!inputs.are_pauses_logged()).then(|| RuleMatch::new(inputs, Severity::Info, evidence.to_owned()))
}

/// Matches if the newest run's log ends inside a pause, and its heap was not exhausted.
pub fn detect_ended_in_pause(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let evidence = "The log ends inside a pause: the JVM was killed or crashed there, unless the log was copied at \
                    that moment.";
    let end = inputs.analysis.exit_time;
    (inputs.analysis.exit_reason == Some(ExitReason::InPause)).then(|| {
        RuleMatch::new(inputs, Severity::Critical, evidence.to_owned())
            .with_range(TimeRange { start: end, end })
    })
}

/// Matches if any collection was requested explicitly. The cost is the pause time of all requests.
pub fn detect_explicit_gc(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let mut request_count = 0u64;
    let mut pause_time: Nanos = 0;
    let mut counts_by_cause = Vec::new();
    for (cause, cost) in ExplicitGcCause::ALL.into_iter().zip(inputs.totals.explicit_gcs) {
        if cost.count > 0 {
            request_count = request_count.saturating_add(cost.count);
            pause_time = pause_time.saturating_add(cost.pause_time);
            counts_by_cause.push(format!("{} by {}", cost.count, describe_explicit_cause(cause)));
        }
    }
    if request_count == 0 {
        return None;
    }

    let requests = format!("{} ({})", format_count(request_count, "request"), counts_by_cause.join(", "));
    let cost = inputs.are_pauses_logged().then_some(pause_time);
    let mut evidence = match cost {
        Some(cost) => format!("{requests} stopped the application for {}.", format_rounded_duration(cost)),
        None => format!("{requests}."),
    };
    if let Some(caller) = inputs.find_costliest_caller() {
        let calls = format_count(caller.cost.count, "call");
        evidence += &format!(
            " The main caller is {}, with {calls}.",
            format_caller(&caller.frame, &caller.call_site)
        );
    }
    let analysed_pauses = inputs.get_stats().explicit_pauses;
    let severity = grade_cost(inputs, analysed_pauses.sum, analysed_pauses.max);
    let range = inputs.get_occurrences(Signal::ExplicitGc).map_or_default(|requests| requests.range);
    Some(RuleMatch { cost, range, ..RuleMatch::new(inputs, severity, evidence) }.with_count(request_count))
}

/// Matches if metaspace caused at least two collections, or one with at least the severity of a warning. The match is
/// critical if metaspace reached its limit.
pub fn detect_metaspace_gc(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let cycles = inputs.get_occurrences(Signal::MetaspaceCycle);
    let mut occurrences = *inputs.get_occurrences(Signal::MetaspacePause).or(cycles)?;
    // G1 starts a cycle with a pause that has the same cause, so a sum would count that collection twice.
    let count = occurrences.durations.count.max(cycles.map_or(0, |cycles| cycles.durations.count));
    occurrences.durations.count = count;
    let description =
        format!("Class metadata reached its threshold and started {}", format_count(count, "collection"));
    let mut rule_match = RuleMatch::from_occurrences(inputs, &occurrences, &description);
    if !inputs.are_pauses_logged() {
        rule_match.cost = None;
        rule_match.evidence = format!("{description}.");
    }
    let peak_bytes = inputs.get_stats().heap.peak_metaspace_bytes;
    if peak_bytes > 0 {
        let sentence = format!("It used up to {}.", format_size(peak_bytes));
        rule_match = rule_match.with_sentence(&sentence).with_integer("metaspace_bytes", peak_bytes);
    }
    if let Some(exhaustions) = inputs.get_occurrences(Signal::MetaspaceExhausted) {
        rule_match.severity = Severity::Critical;
        rule_match = rule_match
            .with_sentence("It hit its limit: the JVM made its last attempt before OutOfMemoryError.")
            .with_integer("exhaustion_count", exhaustions.durations.count);
    }
    (count >= 2 || rule_match.severity > Severity::Info).then_some(rule_match)
}

/// Matches if humongous allocations caused at least two collections and 2% of the pauses, or at least 1 s and 5% of the
/// pause time. The match is at least a warning if they caused half of the young pauses and one collection per second.
pub fn detect_humongous_allocation(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let stats = inputs.get_stats();
    let occurrences = inputs.get_occurrences(Signal::HumongousAllocation)?;
    let DurationStats { count, sum, .. } = occurrences.durations;
    let is_frequent = count >= (stats.pauses.count / 50).max(2);
    let is_costly = sum >= (stats.pauses.sum / 20).max(SECOND);
    if !is_frequent && !is_costly {
        return None;
    }
    let description =
        format!("Objects of half a region or more started {}", format_count(count, "collection"));
    // Each such collection also starts marking, whose CPU time the pauses do not show.
    let is_once_a_second = inputs.get_cost_ratio(count.saturating_mul(SECOND)) >= Some(1.0);
    let is_main_cause = count >= stats.young_pause_count / 2;
    let mut rule_match = RuleMatch::from_occurrences(inputs, occurrences, &description)
        .with_warning_if(is_main_cause && is_once_a_second);
    if let region_bytes @ 1.. = stats.heap.run.region_bytes {
        let sentence = format!("A region has {}.", format_size(region_bytes));
        rule_match = rule_match.with_sentence(&sentence).with_integer("region_bytes", region_bytes);
    }
    let is_heap_tight = inputs.get_live_ratio() >= Some(TIGHT_HEAP_RATIO);
    Some(if is_heap_tight { rule_match } else { rule_match.with_symptoms(&[EvacuationFailure, FullGc]) })
}

pub fn detect_long_young_pauses(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let occurrences = inputs.get_occurrences(Signal::LongYoungPause)?;
    detect_long_pauses(inputs, occurrences, inputs.get_stats().young_pause_count, "young pause")
}

pub fn detect_long_cycle_pauses(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let occurrences = inputs.get_occurrences(Signal::LongCyclePause)?;
    detect_long_pauses(inputs, occurrences, inputs.get_stats().cycle_pause_count, "cycle pause")
}

/// Matches if `long_pauses` are at least two and 5% of the `total_count` pauses of their kind, or if one took 1 s. They
/// are a warning if they are at least a quarter of those pauses. The evidence names their longest subphase, if it is
/// known.
fn detect_long_pauses(
    inputs: &FindingInputs<'_>,
    long_pauses: &Occurrences,
    total_count: u64,
    noun: &str,
) -> Option<RuleMatch> {
    let DurationStats { count, max, .. } = long_pauses.durations;
    if count < (total_count / 20).max(2) && max < SECOND {
        return None;
    }
    let description = format!("{count} of {} took 200 ms or more", format_count(total_count, noun));
    let rule_match = RuleMatch::from_occurrences(inputs, long_pauses, &description)
        .with_warning_if(count >= total_count / 4);
    let Some((subphase, duration)) = long_pauses.subphases.iter().max_by_key(|&(_, duration)| duration)
    else {
        return Some(rule_match);
    };
    let work = match subphase {
        Subphase::Roots => "scanning roots",
        Subphase::RememberedSet => "scanning the remembered set",
        Subphase::Copy => "tracing and copying live objects",
        Subphase::References => "processing references",
        Subphase::ClassUnloading => "unloading classes",
        Subphase::Other => return Some(rule_match),
    };
    let ratio = duration as f64 / long_pauses.subphases.get_total() as f64;
    let sentence = format!("They spent {} of their time {work}.", format_percentage(ratio));
    Some(rule_match.with_sentence(&sentence).with_value("main_subphase_ratio", FindingValue::Ratio(ratio)))
}

/// Matches if at least five pauses take [`HIGH_OVERHEAD_RATIO`] of the covered time, or if pauses take
/// [`HIGH_OVERHEAD_PER_MINUTE`] of one minute.
///
/// Explicit GC is excluded: it does not show pressure on the heap, and it has its own finding. A log without a clock
/// never matches.
pub fn detect_high_overhead(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let stats = inputs.get_stats();
    let pause_time = stats.pauses.sum.saturating_sub(stats.explicit_pauses.sum);
    let pause_ratio = inputs.analysis.coverage.get_ratio(pause_time)?;
    let percentage = format_percentage(pause_ratio);
    let covered_time = format_rounded_duration(inputs.analysis.coverage.get_duration()?);
    let worst_minute_time = stats.overhead.worst_minute_pause_time;

    let rule_match =
        if stats.pauses.count >= 5 && inputs.get_cost_ratio(pause_time) >= Some(HIGH_OVERHEAD_RATIO) {
            let evidence = format!("Pauses that nobody requested took {percentage} of {covered_time}.");
            RuleMatch::new(inputs, grade_cost(inputs, pause_time, 0), evidence).with_cost(pause_time)
        } else if worst_minute_time >= HIGH_OVERHEAD_PER_MINUTE {
            let evidence = format!(
                "Pauses took {} of the worst minute, and {percentage} of all {covered_time}.",
                format_rounded_duration(worst_minute_time)
            );
            let rule_match = RuleMatch::new(inputs, Severity::Warning, evidence);
            rule_match.with_cost(worst_minute_time).with_range(stats.overhead.get_worst_minute())
        } else {
            return None;
        };
    Some(rule_match.with_value("stopped_ratio", FindingValue::Ratio(pause_ratio)))
}
