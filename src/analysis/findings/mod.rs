//! Detects known GC problems, ranks them, and recommends a fix for each.
//!
//! [`diagnose_jvm`] has four steps, all pure functions of [`FindingInputs`]:
//!
//! 1. Each [`FindingId`] has a rule in `heap_rules`, `pause_rules` or `host_rules`, which returns a [`RuleMatch`] if
//!    the log shows the problem.
//! 2. [`Diagnosis`] orders the matches, with causes before their symptoms.
//! 3. `sizing` and `options` derive one heap size and one set of options from all of them.
//! 4. `recommendations` says what to change for each.
//!
//! `docs/findings.md` documents every threshold.

mod catalog;
mod heap_rules;
mod host_rules;
mod pause_rules;
mod ranking;
mod recommendations;
mod rule_match;

pub use self::catalog::{FindingId, list_finding_ids};
pub use self::ranking::Diagnosis;
use self::rule_match::RuleMatch;
use super::TargetAnalysis;
use super::duration_stats::DurationStats;
use super::finding_stats::FindingStats;
use super::jdk::JdkInfo;
use super::options::plan_options;
use super::schema::{Finding, OptionChanges, Sizing};
use super::signals::{Occurrences, Signal};
use super::sizing::plan_heap;
use crate::event::{Nanos, SECOND};
use crate::stats::{CallerTotals, Gauges, LabelMap, Totals};

/// The shortest covered time by which a cost is divided, so that the start of a JVM does not look like a problem.
const MIN_RATIO_DURATION: Nanos = 10 * SECOND;

/// The data about one JVM that rules and recommendations can use.
pub struct FindingInputs<'a> {
    pub jdk: JdkInfo,
    pub totals: &'a Totals,
    pub gauges: &'a Gauges,
    pub analysis: &'a TargetAnalysis,
    /// The non-GC safepoints by VM operation.
    pub non_gc_operations: &'a LabelMap<(), DurationStats>,
}

impl FindingInputs<'_> {
    pub fn get_stats(&self) -> &FindingStats {
        &self.analysis.finding_stats
    }

    /// Returns the occurrences of `signal`, or `None` if there has been none.
    fn get_occurrences(&self, signal: Signal) -> Option<&Occurrences> {
        self.get_stats().signals.get_occurrences(signal)
    }

    /// Returns false if the JVM's options omit pauses from the log, as plain `-Xlog:gc` does for ZGC.
    pub fn are_pauses_logged(&self) -> bool {
        // The gauges describe only the newest run. If that has no collection yet, the totals decide.
        let has_only_cycles = self.totals.count_cycles() > 0 && self.totals.pauses.summary.count == 0;
        self.gauges.capabilities.pauses.unwrap_or(!has_only_cycles)
    }

    /// Returns `cost` divided by the covered time or by [`MIN_RATIO_DURATION`], whichever is longer. Returns `None` if
    /// the log has no clock.
    pub fn get_cost_ratio(&self, cost: Nanos) -> Option<f64> {
        Some(cost as f64 / self.analysis.coverage.get_duration()?.max(MIN_RATIO_DURATION) as f64)
    }

    /// Returns the newest run's maximum heap size or, if the log does not name it, the largest size that its heap had.
    /// Falls back to the largest heap of an earlier run that lacked heap.
    pub fn get_heap_bytes(&self) -> Option<u64> {
        let heap = &self.get_stats().heap;
        let sizes =
            [self.gauges.heap_max.unwrap_or(0), heap.run.get_heap_bytes(), heap.get_pressured_heap_bytes()];
        sizes.into_iter().find(|&bytes| bytes > 0)
    }

    /// Returns the live set without floating garbage, divided by the heap's size.
    pub fn get_live_ratio(&self) -> Option<f64> {
        Some(self.get_stats().heap.get_settled_live_bytes()? as f64 / self.get_heap_bytes()? as f64)
    }

    /// Whether most long young pauses were long because the GC threads did not run.
    pub fn are_long_young_pauses_idle(&self) -> bool {
        let signals = &self.get_stats().signals;
        signals.get_durations(Signal::IdleYoungPause).count
            > signals.get_durations(Signal::LongYoungPause).count / 2
    }

    /// Whether the JVM is JDK 7 or earlier, which keeps class metadata in a permanent generation.
    pub fn has_permanent_generation(&self) -> bool {
        match self.jdk.feature_release {
            Some(release) => release < 8,
            None => self.jdk.is_legacy && self.get_stats().has_metadata_capacity,
        }
    }

    /// Whether the log has JDK 8's unnamed safepoints but no pauses, so that any of them may have been a GC.
    pub fn are_safepoints_unclassified(&self) -> bool {
        self.jdk.is_legacy && self.get_stats().pauses.count == 0
    }

    /// Returns the caller of `System.gc()` with the most pause time. The number of calls breaks a tie.
    fn find_costliest_caller(&self) -> Option<&CallerTotals> {
        self.totals.callers.get_rows().iter().max_by_key(|row| (row.cost.pause_time, row.cost.count))
    }

    /// Returns the VM operation of the longest non-GC safepoint, if the log names it.
    fn find_longest_non_gc_operation(&self) -> Option<&str> {
        let longest = self.non_gc_operations.get_rows().iter().max_by_key(|row| row.value.max)?;
        (!longest.label.is_empty()).then_some(&*longest.label)
    }
}

/// The conclusions about one JVM.
pub struct Conclusions {
    pub findings: Vec<Finding>,
    pub sizing: Sizing,
    pub options: OptionChanges,
}

/// Applies every rule to `inputs`, and derives the sizes and options from the matches.
pub fn diagnose_jvm(inputs: &FindingInputs<'_>) -> Conclusions {
    let diagnosis = Diagnosis::from_inputs(inputs);
    let heap = plan_heap(inputs, &diagnosis);
    let options = plan_options(inputs, &diagnosis, &heap);
    let advisor = recommendations::Advisor { inputs, diagnosis: &diagnosis, heap: &heap, options: &options };
    let build_finding =
        |(id, rule_match): &(FindingId, RuleMatch)| rule_match.to_finding(*id, advisor.recommend_fix(*id));
    Conclusions {
        findings: diagnosis.matches.iter().map(build_finding).collect(),
        sizing: heap.to_sizing(inputs, options.metaspace_bytes),
        options: options.merge_changes(),
    }
}
