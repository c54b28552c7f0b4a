//! The metric families of a target.
//!
//! [`JVM_FAMILIES`] declares them in the order of the exposition. Each reads its values from a [`LabeledSnapshot`]. A
//! value that the log does not show has no series; the counters that alerts use start with a series at zero.

use std::sync::Arc;

use prometheus::proto::MetricType::{COUNTER, GAUGE, HISTOGRAM, SUMMARY};

use super::cardinality::{LabelLimits, assign_labels, fold_rows, fold_values};
use super::family::{Family, SeriesSink, declare_families};
use crate::config::{Detail, MetricsConfig};
use crate::event::{Collector, ExitReason, ExplicitGcCause, Failure, GcKind, Nanos, SECOND, to_seconds};
use crate::stats::{DurationSummary, ExplicitGcCost, Histogram, OTHER, Snapshot, buckets};

/// The labels and the snapshot of one target, and the limits with which it is exported.
#[derive(Clone)]
pub struct LabeledSnapshot {
    /// The label `jvm` and the labels of the target's source.
    pub labels: Arc<[(String, String)]>,
    /// The target's statistics.
    pub snapshot: Snapshot,
    limits: LabelLimits,
}

impl LabeledSnapshot {
    /// Prepares `snapshot` for export with the detail level and label limits of `metrics_config`.
    pub fn new(
        labels: Arc<[(String, String)]>,
        snapshot: Snapshot,
        metrics_config: &MetricsConfig,
    ) -> LabeledSnapshot {
        LabeledSnapshot { labels, snapshot, limits: LabelLimits::new(metrics_config) }
    }

    /// Returns the classic buckets to export of a histogram that has them only with `detail: full`.
    fn select_bounds<'a>(&self, bounds: &'a [Nanos]) -> &'a [Nanos] {
        match self.limits.detail {
            Detail::Full => bounds,
            Detail::Compact => &[],
        }
    }

    /// Adds one series for each kind other than `cycle`, with the kind as its phase, and one for each pause of a cycle.
    /// Only `full` has a series before its first pause.
    fn collect_pause_phases(&self, sink: &mut SeriesSink<'_>) {
        let totals = &self.snapshot.totals;
        for (kind, summary) in GcKind::ALL.into_iter().zip(&totals.pause_kinds) {
            if kind == GcKind::Full || (kind != GcKind::Cycle && summary.count > 0) {
                sink.add_summary(&[kind.as_label(), kind.as_label()], summary);
            }
        }
        let row_labels = assign_labels(&totals.cycle_pause_phases, self.limits.cycle_pause_phases);
        for (phase, summary) in fold_rows(&totals.cycle_pause_phases, row_labels, DurationSummary::merge_from)
        {
            sink.add_summary(&[GcKind::Cycle.as_label(), phase], &summary);
        }
    }

    fn collect_concurrent_phases(&self, sink: &mut SeriesSink<'_>) {
        let phases = &self.snapshot.totals.phases;
        let row_labels = assign_labels(phases, self.limits.concurrent_phases);
        for (phase, histogram) in fold_rows(phases, row_labels, Histogram::merge_from) {
            sink.add_histogram(&[phase], &histogram, self.select_bounds(&buckets::PHASE));
        }
    }

    /// Adds one series for each kind and cause after folding, and a zero for `full` and `other` if that pair has none.
    fn collect_collections(&self, sink: &mut SeriesSink<'_>) {
        let totals = &self.snapshot.totals;
        let add_count = |total: &mut u64, count: &u64| *total = total.saturating_add(*count);
        let series = fold_rows(&totals.collections, self.limits.assign_cause_labels(totals), add_count);
        for (label_values, count) in &series {
            sink.add_number(label_values, **count as f64);
        }
        // A sum over the causes of Full GCs needs a series before the first Full GC.
        let placeholder_labels = [GcKind::Full.as_label(), OTHER];
        if !series.iter().any(|(label_values, _)| *label_values == placeholder_labels) {
            sink.add_number(&placeholder_labels, 0.0);
        }
    }

    fn collect_explicit_gcs(&self, sink: &mut SeriesSink<'_>, get_value: fn(ExplicitGcCost) -> f64) {
        for (cause, cost) in ExplicitGcCause::ALL.into_iter().zip(self.snapshot.totals.explicit_gcs) {
            sink.add_number(&[cause.as_label()], get_value(cost));
        }
    }

    fn collect_callers(&self, sink: &mut SeriesSink<'_>, get_value: fn(ExplicitGcCost) -> f64) {
        let totals = &self.snapshot.totals;
        let add_cost = |total: &mut ExplicitGcCost, cost: &ExplicitGcCost| {
            total.count = total.count.saturating_add(cost.count);
            total.pause_time = total.pause_time.saturating_add(cost.pause_time);
        };
        let costs = totals.callers.get_rows().iter().map(|row| &row.cost);
        for (label_values, cost) in fold_values(costs, self.limits.assign_caller_labels(totals), add_cost) {
            sink.add_number(&label_values, get_value(*cost));
        }
    }

    /// Whether the detail level is full and the target has no label named `label`. That name is not reserved, so a
    /// source can use it.
    fn can_export_details_by(&self, label: &str) -> bool {
        self.limits.detail == Detail::Full && self.labels.iter().all(|(name, _)| name != label)
    }

    fn collect_subphases(&self, sink: &mut SeriesSink<'_>) {
        if self.can_export_details_by("subphase") {
            for (subphase, duration) in self.snapshot.totals.subphases.iter() {
                sink.add_number(&[subphase.as_label()], to_seconds(duration));
            }
        }
    }

    fn collect_heap_spaces(&self, sink: &mut SeriesSink<'_>) {
        if self.can_export_details_by("space") {
            for (space, bytes) in self.snapshot.gauges.list_heap_spaces() {
                sink.add_number(&[space.as_label()], bytes as f64);
            }
        }
    }

    /// Adds the summary under ZGC, and otherwise once it has a value: not every Shenandoah has a pacer, or logs it.
    fn collect_relocation_stalls(&self, sink: &mut SeriesSink<'_>) {
        let stalls = &self.snapshot.totals.relocation_stalls;
        if stalls.count > 0 || self.snapshot.gauges.collector == Some(Collector::Zgc) {
            sink.add_summary(&[], stalls);
        }
    }

    fn collect_safepoint_operations(&self, sink: &mut SeriesSink<'_>) {
        if self.limits.detail == Detail::Compact {
            return;
        }
        let operations = &self.snapshot.totals.operations;
        let row_labels = assign_labels(operations, self.limits.operations);
        for (operation, summary) in fold_rows(operations, row_labels, DurationSummary::merge_from) {
            sink.add_summary(&[operation], &summary);
        }
    }
}

/// The metric families of a target.
pub static JVM_FAMILIES: &[Family<LabeledSnapshot>] = declare_families! {
    HISTOGRAM "gclog_pause_seconds" []
        "Duration of every stop-the-world GC pause, as the JVM logged it."
        => |jvm, sink| sink.add_histogram(&[], &jvm.snapshot.totals.pauses, &jvm.snapshot.totals.pause_bounds);
    SUMMARY "gclog_pause_phase_seconds" ["kind", "phase"]
        "Duration of GC pauses by kind. The pauses of concurrent cycles are also split by phase."
        => LabeledSnapshot::collect_pause_phases;
    COUNTER "gclog_pause_subphase_seconds_total" ["subphase"]
        "Pause time by type of work, for the pauses whose steps are logged."
        => LabeledSnapshot::collect_subphases;
    HISTOGRAM "gclog_concurrent_phase_seconds" ["phase"]
        "Duration of top-level concurrent phases. Phases of two generations can overlap."
        => LabeledSnapshot::collect_concurrent_phases;
    HISTOGRAM "gclog_cycle_seconds" []
        "Duration of concurrent cycles from start to end, including aborted cycles."
        => |jvm, sink| sink.add_histogram(&[], &jvm.snapshot.totals.cycles, jvm.select_bounds(&buckets::CYCLE));
    HISTOGRAM "gclog_cycle_pause_seconds" []
        "Total pause time of each concurrent cycle."
        => |jvm, sink| sink.add_histogram(&[], &jvm.snapshot.totals.cycle_pauses, jvm.select_bounds(&buckets::STOPPED_TIME));
    COUNTER "gclog_collections_total" ["kind", "cause"]
        "Number of collections. A concurrent cycle counts as one, and so does a nested collection."
        => LabeledSnapshot::collect_collections;
    COUNTER "gclog_explicit_gc_total" ["cause"]
        "Number of explicit GC requests, such as System.gc() or a heap dump."
        => |jvm, sink| jvm.collect_explicit_gcs(sink, |cost| cost.count as f64);
    COUNTER "gclog_explicit_gc_pause_seconds_total" ["cause"]
        "Pause time of the collections and cycles that explicit GC requests started."
        => |jvm, sink| jvm.collect_explicit_gcs(sink, |cost| to_seconds(cost.pause_time));
    COUNTER "gclog_explicit_gc_calls_total" ["call_site", "caller", "origin"]
        "Number of calls of System.gc() that JFR or a profiler recorded."
        => |jvm, sink| jvm.collect_callers(sink, |cost| cost.count as f64);
    COUNTER "gclog_explicit_gc_caller_pause_seconds_total" ["call_site", "caller", "origin"]
        "Pause time attributed to each caller of System.gc(). No pause is counted twice."
        => |jvm, sink| jvm.collect_callers(sink, |cost| to_seconds(cost.pause_time));
    GAUGE "gclog_explicit_gc_requests_without_caller" []
        "Number of logged System.gc() requests for which no recorded call has been found yet."
        => |jvm, sink| {
            if let Some(request_count) = jvm.snapshot.requests_without_caller
                && jvm.limits.detail == Detail::Full
            {
                sink.add_number(&[], request_count as f64);
            }
        };
    GAUGE "gclog_jfr_clock_offset_seconds" []
        "The GC log's clock minus JFR's, estimated from the collections that both recorded."
        => |jvm, sink| {
            if let Some(offset) = jvm.snapshot.clock_offset {
                sink.add_number(&[], offset as f64 / SECOND as f64);
            }
        };
    HISTOGRAM "gclog_safepoint_seconds" []
        "Duration of all safepoints, including the time to reach them. It includes the GC pauses."
        => |jvm, sink| sink.add_histogram(&[], &jvm.snapshot.totals.safepoints, jvm.select_bounds(&buckets::STOPPED_TIME));
    HISTOGRAM "gclog_time_to_safepoint_seconds" []
        "Time that the last thread took to stop for each safepoint."
        => |jvm, sink| sink.add_histogram(&[], &jvm.snapshot.totals.times_to_safepoint, jvm.select_bounds(&buckets::STOPPED_TIME));
    SUMMARY "gclog_safepoint_operation_seconds" ["operation"]
        "Duration of safepoints by VM operation."
        => LabeledSnapshot::collect_safepoint_operations;
    HISTOGRAM "gclog_allocation_stall_seconds" []
        "Time that an allocating thread waited for ZGC to free memory. A stall is not a pause."
        => |jvm, sink| sink.add_histogram(&[], &jvm.snapshot.totals.stalls, jvm.select_bounds(&buckets::STOPPED_TIME));
    SUMMARY "gclog_relocation_stall_seconds" []
        "Time that threads waited for ZGC to relocate an object, or for Shenandoah's pacer."
        => LabeledSnapshot::collect_relocation_stalls;
    COUNTER "gclog_failures_total" ["reason"]
        "Number of times that the collector did not free memory in time."
        => |jvm, sink| {
            for (failure, count) in Failure::ALL.into_iter().zip(jvm.snapshot.totals.failures) {
                sink.add_number(&[failure.as_label()], count as f64);
            }
        };
    GAUGE "gclog_heap_before_gc_bytes" []
        "Heap in use before the last collection."
        => |jvm, sink| sink.add_integer(jvm.snapshot.gauges.heap_before);
    GAUGE "gclog_heap_after_gc_bytes" []
        "Heap in use after the last collection."
        => |jvm, sink| sink.add_integer(jvm.snapshot.gauges.heap_after);
    GAUGE "gclog_heap_committed_bytes" []
        "Committed size of the heap, as last logged."
        => |jvm, sink| sink.add_integer(jvm.snapshot.gauges.heap_committed);
    GAUGE "gclog_heap_max_bytes" []
        "Maximum size of the heap."
        => |jvm, sink| sink.add_integer(jvm.snapshot.gauges.heap_max);
    GAUGE "gclog_heap_live_bytes" []
        "Heap in use after the last collection of the old generation. A steady rise suggests a leak."
        => |jvm, sink| sink.add_integer(jvm.snapshot.gauges.heap_live);
    GAUGE "gclog_heap_space_used_bytes" ["space"]
        "Each space's usage after the last collection that logged it. The young generation includes the survivor space."
        => LabeledSnapshot::collect_heap_spaces;
    GAUGE "gclog_metaspace_used_bytes" []
        "Metaspace in use, or on JDK 7 the permanent generation, as last logged."
        => |jvm, sink| sink.add_integer(jvm.snapshot.gauges.metaspace);
    COUNTER "gclog_allocated_bytes_total" []
        "Bytes allocated on the heap up to the last collection."
        => |jvm, sink| sink.add_integer(jvm.snapshot.totals.allocated);
    COUNTER "gclog_promoted_bytes_total" []
        "Bytes that young collections moved to the old generation."
        => |jvm, sink| sink.add_integer(jvm.snapshot.totals.promoted);
    COUNTER "gclog_cpu_seconds_total" ["mode"]
        "CPU time of pauses, as logged."
        => |jvm, sink| {
            for (mode, time) in ["user", "system"].into_iter().zip(jvm.snapshot.totals.cpu.into_iter().flatten()) {
                sink.add_number(&[mode], to_seconds(time));
            }
        };
    GAUGE "gclog_recent_max_pause_seconds" []
        "Duration of the longest pause that ended in the last 5 minutes."
        => |jvm, sink| sink.add_seconds(jvm.snapshot.recent_max_pause);
    GAUGE "gclog_current_pause_seconds" []
        "Time since the start of the pause in progress, or 0 if there is none."
        => |jvm, sink| sink.add_seconds(jvm.snapshot.current_pause);
    GAUGE "gclog_jvm_info" ["collector", "version"]
        "Always 1. The labels give the collector and JDK of the run that the gauges describe."
        => |jvm, sink| {
            let gauges = &jvm.snapshot.gauges;
            let version = if gauges.version.is_empty() { "unknown" } else { &gauges.version };
            sink.add_number(&[gauges.collector.map_or("unknown", Collector::as_label), version], 1.0);
        };
    COUNTER "gclog_jvm_starts_total" []
        "Number of JVM starts that the log shows."
        => |jvm, sink| sink.add_integer(jvm.snapshot.totals.jvm_starts);
    COUNTER "gclog_jvm_exits_total" ["reason"]
        "Number of JVM runs that have ended, by exit reason."
        => |jvm, sink| {
            for (reason, count) in ExitReason::ALL.into_iter().zip(jvm.snapshot.totals.jvm_exits) {
                sink.add_number(&[reason.as_label()], count as f64);
            }
        };
    GAUGE "gclog_jvm_running" []
        "0 if every run of the target is known to have ended, otherwise 1."
        => |jvm, sink| sink.add_integer(u64::from(!jvm.snapshot.has_ended));
    GAUGE "gclog_counters_start_timestamp_seconds" []
        "The time from which this target's counters count."
        => |jvm, sink| sink.add_seconds(jvm.snapshot.counters_start);
    GAUGE "gclog_alert_threshold" ["name"]
        "The source's override of the alert threshold gclog:threshold:NAME, if it has one."
        => |jvm, sink| {
            for (name, value) in jvm.snapshot.thresholds.iter() {
                sink.add_number(&[name], *value);
            }
        };
    GAUGE "gclog_log_shows" ["what"]
        "1 if the JVM's logging options enable the information that the label names, otherwise 0."
        => |jvm, sink| {
            for (capability, is_enabled) in jvm.snapshot.gauges.capabilities.list_labeled_capabilities() {
                if let Some(is_enabled) = is_enabled {
                    sink.add_number(&[capability], f64::from(is_enabled));
                }
            }
        };
    COUNTER "gclog_unrecognized_lines_total" []
        "Number of lines that resemble a pause, phase or safepoint but could not be parsed."
        => |jvm, sink| sink.add_integer(jvm.snapshot.totals.unrecognized_lines);
    COUNTER "gclog_missed_collections_total" []
        "Number of collections that are missing from the log, as gaps in its GC ids show."
        => |jvm, sink| sink.add_integer(jvm.snapshot.totals.missed_collections);
    COUNTER "gclog_read_bytes_total" []
        "Bytes of log read, after any decompression."
        => |jvm, sink| sink.add_integer(jvm.snapshot.totals.read_bytes);
    GAUGE "gclog_last_event_timestamp_seconds" []
        "The time at which the last pause, phase or safepoint ended."
        => |jvm, sink| sink.add_seconds(jvm.snapshot.gauges.last_event);
};
