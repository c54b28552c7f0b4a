//! The rules for delays that the collector does not cause: those of the host, and those of safepoints.
//!
//! There is one function `detect_ID` for each finding id. It returns `None` if the log does not show the problem.

use super::FindingId::{
    ConcurrentModeFailure, EvacuationFailure, FullGc, HighSystemTime, LongCyclePauses, LongSafepoints,
    LongYoungPauses, MetaspaceGc, PromotionFailure, SlowTimeToSafepoint,
};
use super::{FindingId, FindingInputs, RuleMatch};
use crate::analysis::formatting::{format_count, format_size};
use crate::analysis::schema::Severity;
use crate::analysis::signals::Signal;
use crate::event::{Collector, MILLISECOND, Nanos};

/// With less memory than this, HotSpot does not consider the machine a server, and selects Serial.
const MIN_SERVER_MEMORY_BYTES: u64 = 1792 << 20;
/// The findings whose cost rises when the JVM waits for pages. Any collection touches pages that are not in memory.
const SWAPPING_SYMPTOMS: &[FindingId] = &[
    HighSystemTime,
    MetaspaceGc,
    ConcurrentModeFailure,
    PromotionFailure,
    EvacuationFailure,
    FullGc,
    LongYoungPauses,
    LongCyclePauses,
    SlowTimeToSafepoint,
    LongSafepoints,
];
/// The findings that a starved CPU can cause. The first is a symptom only if those pauses had little work.
static STARVATION_SYMPTOMS: [FindingId; 4] =
    [LongYoungPauses, LongCyclePauses, SlowTimeToSafepoint, LongSafepoints];
/// Delays that total less than this occur on any shared machine.
const MIN_WARNING_TOTAL: Nanos = 500 * MILLISECOND;

/// Matches delays that occur occasionally on any machine, if one takes 200 ms, or if together they take 100 ms and 5%
/// of the pause time. `describe` receives their number, followed by `noun`. A total below [`MIN_WARNING_TOTAL`] has the
/// severity `Info`.
fn detect_significant_delays(
    inputs: &FindingInputs<'_>,
    signal: Signal,
    noun: &str,
    describe: &dyn Fn(&str) -> String,
) -> Option<RuleMatch> {
    let occurrences = inputs.get_occurrences(signal)?;
    let delays = occurrences.durations;
    let min_sum = (100 * MILLISECOND).max(inputs.get_stats().pauses.sum / 20);
    let is_significant = delays.max >= 200 * MILLISECOND || delays.sum >= min_sum;
    if !is_significant {
        return None;
    }
    let mut rule_match =
        RuleMatch::from_occurrences(inputs, occurrences, &describe(&format_count(delays.count, noun)));
    if delays.sum < MIN_WARNING_TOTAL {
        rule_match.severity = Severity::Info;
    }
    Some(rule_match)
}

/// Matches the pauses in which the GC threads did not run.
fn detect_idle_gc_threads(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let describe = |pauses: &str| {
        format!(
            "Real time was more than twice user plus system time in {pauses}: the GC threads were not running"
        )
    };
    detect_significant_delays(inputs, Signal::CpuStarvation, "pause", &describe)
}

/// Returns the JVM's memory if its heap has grown to more than 90% of that.
fn find_exceeded_memory_bytes(inputs: &FindingInputs<'_>) -> Option<u64> {
    inputs.gauges.memory.filter(|&memory| inputs.get_stats().heap.run.peak_committed_bytes / 9 > memory / 10)
}

/// Whether a quarter of the time in which the GC threads did not run has the CPU times of page faults, or whether the
/// heap does not fit in memory.
fn is_paging_likely(inputs: &FindingInputs<'_>) -> bool {
    let signals = &inputs.get_stats().signals;
    let paging_time = signals.get_durations(Signal::Paging).sum;
    paging_time > signals.get_durations(Signal::CpuStarvation).sum / 4
        || find_exceeded_memory_bytes(inputs).is_some()
}

/// Matches pauses in which the GC threads did not run, if they were probably waiting for pages.
pub fn detect_swapping(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let rule_match =
        detect_idle_gc_threads(inputs).filter(|_| is_paging_likely(inputs))?.with_symptoms(SWAPPING_SYMPTOMS);
    Some(match find_exceeded_memory_bytes(inputs) {
        Some(memory_bytes) => rule_match
            .with_sentence(&format!("The heap leaves too little of the {} of memory.", format_size(memory_bytes)))
            .with_integer("memory_bytes", memory_bytes),
        None => rule_match.with_sentence(
            "When they ran, it was mostly in the kernel, as for page faults. CPU times cannot rule out a starved CPU.",
        ),
    })
}

/// Matches pauses in which the GC threads did not run, unless they were probably waiting for pages.
pub fn detect_cpu_starvation(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let rule_match = detect_idle_gc_threads(inputs).filter(|_| !is_paging_likely(inputs))?;
    let first_symptom = usize::from(!inputs.are_long_young_pauses_idle());
    let rule_match = rule_match.with_symptoms(&STARVATION_SYMPTOMS[first_symptom..]);
    Some(
        rule_match
            .with_sentence("CPU times cannot distinguish this from swapping or a blocked write to the log."),
    )
}

/// Matches pauses with more system time than user time. The cost is the system time.
pub fn detect_high_system_time(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let describe =
        |pauses: &str| format!("System time was above user time in {pauses}: the kernel was at work");
    let rule_match = detect_significant_delays(inputs, Signal::HighSystemTime, "pause", &describe)?;
    Some(rule_match.with_symptoms(&[LongYoungPauses, LongCyclePauses]))
}

/// Matches safepoints at which a thread was slow to stop. The cost is their time to safepoint.
pub fn detect_slow_time_to_safepoint(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    let describe =
        |safepoints: &str| format!("At {safepoints}, the other threads waited for the last one to stop");
    detect_significant_delays(inputs, Signal::SlowTimeToSafepoint, "safepoint", &describe)
}

/// Matches slow VM operations other than GC. The cost excludes their time to safepoint. Never matches if the log cannot
/// distinguish them from GC.
pub fn detect_long_safepoints(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    if inputs.are_safepoints_unclassified() {
        return None;
    }
    let operation =
        inputs.find_longest_non_gc_operation().map_or_default(|name| format!(" (above all {name})"));
    let describe =
        |safepoints: &str| format!("Other work than GC{operation} stopped the application at {safepoints}");
    detect_significant_delays(inputs, Signal::SlowOperation, "safepoint", &describe)
}

/// Matches if the JVM runs Serial with so few CPUs or so little memory that Serial is HotSpot's default.
pub fn detect_serial_by_default(inputs: &FindingInputs<'_>) -> Option<RuleMatch> {
    if inputs.jdk.collector != Some(Collector::Serial) {
        return None;
    }
    let resources = if inputs.gauges.processors == Some(1) {
        "one CPU"
    } else if inputs.gauges.memory.is_some_and(|bytes| bytes < MIN_SERVER_MEMORY_BYTES) {
        "less than 1792 MiB of memory"
    } else {
        return None;
    };
    let evidence = format!(
        "The JVM sees {resources} and runs Serial, which is what it picks there unless told otherwise."
    );
    Some(RuleMatch::new(inputs, Severity::Info, evidence))
}
