//! Builds a [`JvmSummary`] from a JVM's totals, gauges and analysis.
//!
//! `report` and the daemon's status pages both use [`build_summary`]. Counts and totals come from
//! the [`Snapshot`], so they are counted as the metrics are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::TargetAnalysis;
use super::capabilities::list_capabilities;
use super::duration_stats::DurationStats;
use super::findings::{FindingInputs, diagnose_jvm};
use super::jdk::JdkInfo;
use super::notes::{build_notes, describe_unknown_callers};
use super::pause_statistics::{LongPause, PauseStatistics};
use super::quantiles::QuantileSketch;
use super::schema::{
    CallerSummary, CollectionCount, DurationTotal, HeapSummary, JvmSummary, LongPauseSummary,
    NamedDurationTotal, PauseKindSummary, PauseSummary, SafepointSummary, Seconds, Severity,
    SummaryTimestamp,
};
use crate::event::{ExitReason, ExplicitGcCause, Failure, GcKind, Nanos, SECOND, to_seconds};
use crate::parser::GcLogFormat;
use crate::sorting::{CollectMap, CompactSort};
use crate::stats::{DurationSummary, LabelMap, Snapshot, Totals};

/// The shortest covered time by which the cost of a JVM is divided when JVMs are ranked.
const MIN_RANKED_DURATION: Nanos = 60 * SECOND;

/// The data that a summary is built from.
pub struct SummaryInputs<'a> {
    /// The `jvm` label and the labels of the JVM's source.
    pub labels: &'a [(String, String)],
    /// The format of the newest run's log.
    pub log_format: Option<GcLogFormat>,
    /// The totals and gauges of the whole log, or of the window that `report` was given.
    pub snapshot: &'a Snapshot,
    /// It must cover the same events as `snapshot`.
    pub analysis: &'a TargetAnalysis,
    /// It must cover the same events too.
    pub pause_statistics: &'a PauseStatistics,
}

/// Computes the statistics, findings and notes of one JVM.
pub fn build_summary(inputs: &SummaryInputs<'_>) -> JvmSummary {
    let totals = &*inputs.snapshot.totals;
    let gauges = &inputs.snapshot.gauges;
    let analysis = inputs.analysis;
    let statistics = inputs.pause_statistics;
    let non_gc_operations = &statistics.non_gc_operations;
    let jdk = JdkInfo::from_gauges(gauges, inputs.log_format);
    let finding_inputs = FindingInputs { jdk, totals, gauges, analysis, non_gc_operations };
    let pauses_are_logged = finding_inputs.are_pauses_logged();

    let mut labels: BTreeMap<String, String> = inputs.labels.iter().cloned().collect();
    let name = labels.remove("jvm").unwrap_or_default();
    let has_pause_times = pauses_are_logged || totals.pauses.summary.count > 0;
    let convert_pause_time = |pause_time| has_pause_times.then_some(Seconds(pause_time));
    let pauses = if has_pause_times {
        summarize_pauses(totals.pauses.summary, &statistics.merge_durations())
    } else {
        PauseSummary::default()
    };
    let longest_pauses = statistics.longest_pauses.iter().map(summarize_long_pause).collect();
    let capabilities = list_capabilities(gauges);
    let conclusions = diagnose_jvm(&finding_inputs);

    JvmSummary {
        name,
        labels,
        collector: gauges.collector,
        virtual_machine: jdk.virtual_machine,
        version: (!gauges.version.is_empty()).then(|| gauges.version.clone()),
        processor_count: gauges.processors,
        jvm_start_count: totals.jvm_starts,
        start: SummaryTimestamp(analysis.coverage.start),
        end: SummaryTimestamp(analysis.coverage.end),
        covered_seconds: analysis.coverage.get_duration().map(Seconds),
        pause_ratio: analysis.get_pause_ratio().filter(|_| pauses_are_logged),
        overhead_ratio: analysis.get_overhead_ratio().filter(|_| pauses_are_logged),
        exit_reason: analysis.exit_reason,
        pauses_are_logged,
        pauses,
        pauses_by_kind: summarize_pause_kinds(totals, statistics),
        cycle_pauses: summarize_table(&totals.cycle_pause_phases, |name, durations| {
            build_named_total(name, *durations)
        }),
        longest_pauses,
        concurrent_cycles: summarize_cycles(totals),
        concurrent_phases: summarize_table(&totals.phases, |name, phase| {
            build_named_total(name, phase.summary)
        }),
        collections: summarize_collections(totals),
        explicit_gc: summarize_explicit_gc(totals, convert_pause_time),
        callers: summarize_callers(totals, convert_pause_time),
        requests_without_caller: inputs.snapshot.requests_without_caller,
        safepoints: summarize_safepoints(
            totals,
            (!finding_inputs.are_safepoints_unclassified()).then_some(non_gc_operations),
        ),
        allocation_stalls: build_duration_total(totals.stalls.summary),
        failure_counts: Failure::ALL.map(Failure::as_label).into_iter().zip(totals.failures).collect(),
        heap: summarize_heap(inputs.snapshot, analysis),
        findings: conclusions.findings,
        sizing: conclusions.sizing,
        options: conclusions.options,
        capabilities: capabilities
            .iter()
            .map(|capability| (capability.label, capability.is_enabled))
            .collect_map(),
        notes: build_notes(&finding_inputs)
            .into_iter()
            .chain(describe_unknown_callers(inputs.snapshot))
            .collect(),
    }
}

/// Returns a key that sorts JVMs in descending order of severity, and then of cost.
///
/// The cost is the time that the application lost, divided by the covered time. That counts as at least
/// [`MIN_RANKED_DURATION`], so that one pause of a short-lived JVM does not outrank lasting overhead. Within one
/// severity, a JVM that ended with an exhausted heap comes first.
pub fn get_sort_key(summary: &JvmSummary) -> impl Ord + use<> {
    let severity = summary.get_max_severity().filter(|&severity| severity > Severity::Info);
    let is_exhausted = summary.exit_reason == Some(ExitReason::HeapExhausted);
    let cost = summary.covered_seconds.map(|Seconds(covered)| {
        // ZGC logs its stalls even if it does not log its pauses.
        let stall_seconds =
            to_seconds(summary.allocation_stalls.total_seconds.unwrap_or_default().0.min(covered));
        let lost_seconds = summary.overhead_ratio.map_or(stall_seconds, |ratio| ratio * to_seconds(covered));
        lost_seconds / to_seconds(covered.max(MIN_RANKED_DURATION))
    });
    // Non-negative floats have the same order as their bit patterns.
    Reverse((severity, is_exhausted, cost.map(f64::to_bits), summary.pauses.total_seconds))
}

/// Summarizes the pauses that `durations` counts and `sketch` has recorded.
fn summarize_pauses(durations: DurationSummary, sketch: &QuantileSketch) -> PauseSummary {
    let estimate_percentile = |percent| Some(Seconds(sketch.estimate_percentile(percent)));
    PauseSummary {
        count: durations.count,
        total_seconds: Some(Seconds(durations.sum)),
        p50_seconds: estimate_percentile(50),
        p90_seconds: estimate_percentile(90),
        p99_seconds: estimate_percentile(99),
        max_seconds: Some(Seconds(sketch.max)),
    }
}

/// Summarizes each kind that has a pause.
fn summarize_pause_kinds(totals: &Totals, statistics: &PauseStatistics) -> Vec<PauseKindSummary> {
    let mut summaries = Vec::new();
    for (kind, durations) in GcKind::ALL.into_iter().zip(totals.pause_kinds) {
        if durations.count > 0 {
            let sketch = &statistics.durations_by_kind[kind as usize];
            summaries.push(PauseKindSummary { kind, pauses: summarize_pauses(durations, sketch) });
        }
    }
    summaries
}

fn summarize_long_pause(pause: &LongPause) -> LongPauseSummary {
    LongPauseSummary {
        end: SummaryTimestamp(pause.end),
        duration: Seconds(pause.duration),
        kind: pause.kind,
        name: pause.name.clone(),
        cause: pause.cause.clone(),
        gc_id: pause.gc_id,
    }
}

/// Counts all concurrent cycles, and sums the durations of those that have one.
fn summarize_cycles(totals: &Totals) -> DurationTotal {
    let count = totals.count_cycles();
    let durations = totals.cycles.summary;
    DurationTotal {
        count,
        total_seconds: (durations.count > 0 || count == 0).then_some(Seconds(durations.sum)),
    }
}

fn build_duration_total(durations: DurationSummary) -> DurationTotal {
    DurationTotal { count: durations.count, total_seconds: Some(Seconds(durations.sum)) }
}

fn build_named_total(name: &str, durations: DurationSummary) -> NamedDurationTotal {
    NamedDurationTotal {
        name: name.to_owned(),
        count: durations.count,
        total_seconds: Some(Seconds(durations.sum)),
        max_seconds: None,
    }
}

/// Converts the label and the value of each row of `table` with `summarize_row`, and sorts the results in
/// descending order of total duration.
fn summarize_table<G: Clone + PartialEq, V: Default>(
    table: &LabelMap<G, V>,
    summarize_row: fn(&str, &V) -> NamedDurationTotal,
) -> Vec<NamedDurationTotal> {
    let mut rows: Vec<_> = table.get_rows().iter().map(|row| summarize_row(&row.label, &row.value)).collect();
    rows.sort_compactly_by_key(|row| Reverse(row.total_seconds));
    rows
}

/// Returns the number of collections for each kind and cause, in descending order of count.
fn summarize_collections(totals: &Totals) -> Vec<CollectionCount> {
    let rows = totals.collections.get_rows().iter();
    let mut counts: Vec<CollectionCount> = rows
        .map(|row| CollectionCount { kind: row.group, cause: String::from(&*row.label), count: row.value })
        .collect();
    counts.sort_compactly_by_key(|collections| Reverse(collections.count));
    counts
}

/// Returns the number of requests and their pause time, for each cause of explicit GC that has occurred.
fn summarize_explicit_gc(
    totals: &Totals,
    convert_pause_time: impl Fn(Nanos) -> Option<Seconds>,
) -> Vec<NamedDurationTotal> {
    ExplicitGcCause::ALL
        .into_iter()
        .zip(totals.explicit_gcs)
        .filter(|(_, cost)| cost.count > 0)
        .map(|(cause, cost)| NamedDurationTotal {
            name: cause.as_label().to_owned(),
            count: cost.count,
            total_seconds: convert_pause_time(cost.pause_time),
            max_seconds: None,
        })
        .collect()
}

/// Returns the callers of `System.gc()`, in descending order of pause time and then of call count.
fn summarize_callers(
    totals: &Totals,
    convert_pause_time: impl Fn(Nanos) -> Option<Seconds>,
) -> Vec<CallerSummary> {
    let mut callers = Vec::new();
    for row in totals.callers.get_rows() {
        callers.push(CallerSummary {
            frame: row.frame.clone(),
            call_site: row.call_site.clone(),
            origin: row.origin.clone(),
            call_count: row.cost.count,
            paused_seconds: convert_pause_time(row.cost.pause_time),
            stack: row.stack.clone(),
        });
    }
    callers.sort_compactly_by_key(|caller| Reverse((caller.paused_seconds, caller.call_count)));
    callers
}

/// Summarizes all safepoints, and the non-GC ones by VM operation. Returns `None` if the log has no safepoints.
fn summarize_safepoints(
    totals: &Totals,
    non_gc_operations: Option<&LabelMap<(), DurationStats>>,
) -> Option<SafepointSummary> {
    let durations = totals.safepoints.summary;
    let times_to_safepoint = totals.times_to_safepoint.summary;
    (durations.count > 0).then(|| SafepointSummary {
        count: durations.count,
        total_seconds: Seconds(durations.sum),
        time_to_safepoint: (times_to_safepoint.count > 0).then_some(Seconds(times_to_safepoint.sum)),
        non_gc_operations: non_gc_operations
            .map_or_default(|table| summarize_table(table, summarize_operation)),
    })
}

fn summarize_operation(name: &str, stats: &DurationStats) -> NamedDurationTotal {
    NamedDurationTotal {
        name: name.to_owned(),
        count: stats.count,
        total_seconds: Some(Seconds(stats.sum)),
        max_seconds: Some(Seconds(stats.max)),
    }
}

fn summarize_heap(snapshot: &Snapshot, analysis: &TargetAnalysis) -> HeapSummary {
    let Snapshot { totals, gauges, .. } = snapshot;
    HeapSummary {
        max_bytes: gauges.heap_max,
        committed_bytes: gauges.heap_committed,
        after_gc_bytes: gauges.heap_after,
        live_bytes: gauges.heap_live,
        metaspace_bytes: gauges.metaspace,
        allocated_bytes: totals.allocated,
        allocated_bytes_per_second: totals.allocated.and(compute_allocation_rate(analysis)),
        promoted_bytes: totals.promoted,
    }
}

/// Returns the allocated bytes per second of covered time. Returns `None` if no time is covered.
fn compute_allocation_rate(analysis: &TargetAnalysis) -> Option<u64> {
    let covered_duration = analysis.coverage.get_duration().filter(|&duration| duration > 0)?;
    Some((analysis.finding_stats.allocated_bytes as f64 / to_seconds(covered_duration)) as u64)
}
