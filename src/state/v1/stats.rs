//! The version 1 form of the `stats` records.
//!
//! Field names are those of the version 1 file. Version 1 stored the counters of an enum by position, so the order of
//! each enum at that release is fixed here. Most of its fields were optional, and are zero if missing.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::event::{Collector, ExplicitGcCause, Failure, GcKind, Generation, find_call_site};
use crate::sorting::CollectMap;
use crate::state::schema::stats::{
    CallerTableRecord, CallerTotalsRecord, CpuTimeRecord, DurationSummaryRecord, GaugesRecord,
    HistogramRecord, LabelMapRecord, LogCapabilitiesRecord, SlidingMaxRecord, TotalsRecord,
};

const KIND_ORDER: [GcKind; 5] =
    [GcKind::Young, GcKind::Mixed, GcKind::Cycle, GcKind::Degenerated, GcKind::Full];
const EXPLICIT_CAUSE_ORDER: [ExplicitGcCause; 5] = [
    ExplicitGcCause::SystemGc,
    ExplicitGcCause::DiagnosticCommand,
    ExplicitGcCause::HeapInspection,
    ExplicitGcCause::HeapDump,
    ExplicitGcCause::Jvmti,
];
const FAILURE_ORDER: [Failure; 5] = [
    Failure::Evacuation,
    Failure::Promotion,
    Failure::ConcurrentMode,
    Failure::Degenerated,
    Failure::OutOfMemory,
];

/// The counters of one target.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TotalsV1 {
    pause_bounds: Vec<u64>,
    pauses: HistogramV1,
    pause_kinds: [DurationSummaryV1; 5],
    cycle_pause_phases: Option<LabelMapV1<Option<Generation>, DurationSummaryV1>>,
    phases: Option<LabelMapV1<Option<Generation>, HistogramV1>>,
    cycles: HistogramV1,
    cycle_pauses: HistogramV1,
    collections: Option<LabelMapV1<GcKind, u64>>,
    explicit: [RequestCostV1; 5],
    callers: Option<LabelMapV1<String, CallerTotalsV1>>,
    safepoints: HistogramV1,
    times_to_safepoint: HistogramV1,
    operations: Option<LabelMapV1<(), DurationSummaryV1>>,
    stalls: HistogramV1,
    failures: [u64; 5],
    allocated: Option<u64>,
    promoted: Option<u64>,
    cpu: Option<[u64; 2]>,
    jvm_starts: u64,
    unrecognized: u64,
    overlong: u64,
    missed: u64,
    read_bytes: u64,
}

impl From<TotalsV1> for TotalsRecord {
    fn from(totals: TotalsV1) -> TotalsRecord {
        TotalsRecord {
            pause_bounds: totals.pause_bounds,
            pauses: migrate_histogram(totals.pauses),
            pauses_by_kind: index_by_label(KIND_ORDER, totals.pause_kinds),
            cycle_pause_phases: totals.cycle_pause_phases.and_then(migrate_label_map),
            concurrent_phases: totals.phases.and_then(migrate_label_map),
            cycles: migrate_histogram(totals.cycles),
            cycle_pauses: migrate_histogram(totals.cycle_pauses),
            collections: totals.collections.and_then(migrate_label_map),
            explicit_gcs: index_by_label(EXPLICIT_CAUSE_ORDER, totals.explicit),
            callers: totals.callers.and_then(migrate_caller_table),
            safepoints: migrate_histogram(totals.safepoints),
            times_to_safepoint: migrate_histogram(totals.times_to_safepoint),
            safepoint_operations: totals.operations.and_then(migrate_label_map),
            allocation_stalls: migrate_histogram(totals.stalls),
            failures: index_by_label(FAILURE_ORDER, totals.failures),
            allocated_bytes: totals.allocated,
            promoted_bytes: totals.promoted,
            relocation_stalls: None,
            pause_subphases: Vec::new(),
            cpu_time: totals.cpu.map(|[user, system]| CpuTimeRecord { user, system }),
            jvm_starts: totals.jvm_starts,
            jvm_exits: BTreeMap::new(),
            unrecognized_lines: totals.unrecognized,
            overlong_lines: totals.overlong,
            missed_collections: totals.missed,
            read_bytes: totals.read_bytes,
        }
    }
}

/// Pairs each of `values` with the label at the same index, and omits the values that are zero.
fn index_by_label<L: Ord, V: Into<R>, R: Default + PartialEq>(
    labels: [L; 5],
    values: [V; 5],
) -> BTreeMap<L, R> {
    let entries = labels.into_iter().zip(values.map(V::into));
    entries.filter(|(_, value)| *value != R::default()).collect_map()
}

fn migrate_histogram(histogram: HistogramV1) -> Option<HistogramRecord> {
    Some(HistogramRecord::from(histogram)).filter(|record| *record != HistogramRecord::default())
}

fn migrate_label_map<G, V: Into<R>, R>(map: LabelMapV1<G, V>) -> Option<LabelMapRecord<G, R>> {
    if map.rows.is_empty() {
        return None;
    }
    let rows = map.rows.into_iter().map(|row| (row.group, row.label, row.value.into()));
    Some(LabelMapRecord { rows: rows.collect(), overflow_count: map.overflowed })
}

#[derive(Default, Deserialize)]
struct DurationSummaryV1 {
    count: u64,
    sum: u64,
}

impl From<DurationSummaryV1> for DurationSummaryRecord {
    fn from(summary: DurationSummaryV1) -> DurationSummaryRecord {
        DurationSummaryRecord { count: summary.count, sum: summary.sum }
    }
}

#[derive(Default, Deserialize)]
struct RequestCostV1 {
    count: u64,
    paused: u64,
}

impl From<RequestCostV1> for DurationSummaryRecord {
    fn from(cost: RequestCostV1) -> DurationSummaryRecord {
        DurationSummaryRecord { count: cost.count, sum: cost.paused }
    }
}

#[derive(Deserialize)]
struct CallerTotalsV1 {
    cost: RequestCostV1,
    stack: Vec<String>,
}

/// Version 1 has one row for each frame. The row's call site is taken from its stack, which is that of its first call.
fn migrate_caller_table(map: LabelMapV1<String, CallerTotalsV1>) -> Option<CallerTableRecord> {
    let rows = map.rows.into_iter().map(|row| {
        let is_overflow_row = row.label == "other";
        let call_site = find_call_site(&row.value.stack).filter(|_| !is_overflow_row);
        CallerTotalsRecord {
            call_site: call_site.unwrap_or(&row.label).to_owned(),
            frame: row.label,
            origin: row.group,
            call_count: row.value.cost.count,
            pause_time: row.value.cost.paused,
            stack: row.value.stack,
        }
    });
    Some(CallerTableRecord {
        rows: rows.collect(),
        overflow_count: map.overflowed,
        attributed_request_count: None,
    })
    .filter(|table| !table.rows.is_empty())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HistogramV1 {
    tally: DurationSummaryV1,
    classic: Vec<u64>,
    first: i16,
    native: Vec<u64>,
}

impl From<HistogramV1> for HistogramRecord {
    fn from(histogram: HistogramV1) -> HistogramRecord {
        HistogramRecord {
            count: histogram.tally.count,
            sum: histogram.tally.sum,
            classic_counts: histogram.classic,
            native_offset: histogram.first,
            native_counts: histogram.native,
        }
    }
}

#[derive(Deserialize)]
struct LabelMapV1<G, V> {
    rows: Vec<LabelRowV1<G, V>>,
    overflowed: u64,
}

/// The file also has the field `text`, the log's spelling of `label`. That is only a cache, and is not migrated.
#[derive(Deserialize)]
struct LabelRowV1<G, V> {
    group: G,
    label: String,
    value: V,
}

/// The latest values of one run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GaugesV1 {
    collector: Option<Collector>,
    version: String,
    processors: Option<u32>,
    memory: Option<u64>,
    heap_before: Option<u64>,
    heap_after: Option<u64>,
    heap_committed: Option<u64>,
    heap_max: Option<u64>,
    heap_live: Option<u64>,
    metaspace: Option<u64>,
    shows: LogCapabilitiesV1,
    last_event: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LogCapabilitiesV1 {
    pauses: Option<bool>,
    pause_starts: Option<bool>,
    concurrent_phases: Option<bool>,
    causes: Option<bool>,
    safepoints: Option<bool>,
    collections: u8,
}

impl From<GaugesV1> for GaugesRecord {
    fn from(gauges: GaugesV1) -> GaugesRecord {
        GaugesRecord {
            collector: gauges.collector,
            jdk_version: Some(gauges.version).filter(|version| !version.is_empty()),
            processor_count: gauges.processors,
            memory_bytes: gauges.memory,
            heap_before_bytes: gauges.heap_before,
            heap_after_bytes: gauges.heap_after,
            heap_committed_bytes: gauges.heap_committed,
            heap_max_bytes: gauges.heap_max,
            heap_live_bytes: gauges.heap_live,
            metaspace_bytes: gauges.metaspace,
            heap_space_bytes: Vec::new(),
            capabilities: LogCapabilitiesRecord {
                pauses: gauges.shows.pauses,
                pause_starts: gauges.shows.pause_starts,
                concurrent_phases: gauges.shows.concurrent_phases,
                causes: gauges.shows.causes,
                safepoints: gauges.shows.safepoints,
                collection_count: gauges.shows.collections,
            },
            last_event_timestamp: gauges.last_event,
        }
    }
}

/// The end timestamp and the duration of each candidate for the longest pause of the last 5 minutes.
#[derive(Default, Deserialize)]
pub struct SlidingMaxV1(Vec<(u64, u64)>);

impl From<SlidingMaxV1> for SlidingMaxRecord {
    fn from(sliding_max: SlidingMaxV1) -> SlidingMaxRecord {
        SlidingMaxRecord(sliding_max.0)
    }
}
