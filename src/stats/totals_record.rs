//! Converts [`Totals`] to and from its record in the state file.

use std::collections::BTreeMap;

use super::{CallerTable, DurationSummary, ExplicitGcCost, Histogram, LabelMap, Totals};
use crate::event::{ExitReason, ExplicitGcCause, Failure, GcKind};
use crate::sorting::CollectMap;
use crate::state::schema::stats::{CpuTimeRecord, DurationSummaryRecord, HistogramRecord, TotalsRecord};

impl Totals {
    /// Converts to the form in the state file.
    pub fn to_record(&self) -> TotalsRecord {
        let convert_cost =
            |cost: ExplicitGcCost| DurationSummaryRecord { count: cost.count, sum: cost.pause_time };
        TotalsRecord {
            pause_bounds: self.pause_bounds.to_vec(),
            pauses: convert_histogram(&self.pauses),
            pauses_by_kind: index_by_label(GcKind::ALL, self.pause_kinds.map(DurationSummary::to_record)),
            cycle_pause_phases: self.cycle_pause_phases.to_record(|summary| summary.to_record()),
            concurrent_phases: self.phases.to_record(Histogram::to_record),
            cycles: convert_histogram(&self.cycles),
            cycle_pauses: convert_histogram(&self.cycle_pauses),
            collections: self.collections.to_record(|count| *count),
            explicit_gcs: index_by_label(ExplicitGcCause::ALL, self.explicit_gcs.map(convert_cost)),
            callers: self.callers.to_record(),
            safepoints: convert_histogram(&self.safepoints),
            times_to_safepoint: convert_histogram(&self.times_to_safepoint),
            safepoint_operations: self.operations.to_record(|summary| summary.to_record()),
            allocation_stalls: convert_histogram(&self.stalls),
            relocation_stalls: (self.relocation_stalls.count > 0).then(|| self.relocation_stalls.to_record()),
            pause_subphases: self.subphases.iter().collect(),
            failures: index_by_label(Failure::ALL, self.failures),
            allocated_bytes: self.allocated,
            promoted_bytes: self.promoted,
            cpu_time: self.cpu.map(|[user, system]| CpuTimeRecord { user, system }),
            jvm_starts: self.jvm_starts,
            jvm_exits: index_by_label(ExitReason::ALL, self.jvm_exits),
            unrecognized_lines: self.unrecognized_lines,
            overlong_lines: self.overlong_lines,
            missed_collections: self.missed_collections,
            read_bytes: self.read_bytes,
        }
    }

    /// Restores from the state file.
    pub fn from_record(record: TotalsRecord) -> Totals {
        let restore_cost =
            |summary: DurationSummaryRecord| ExplicitGcCost { count: summary.count, pause_time: summary.sum };
        Totals {
            pause_bounds: record.pause_bounds.into(),
            pauses: restore_histogram(record.pauses),
            pause_kinds: index_by_position(GcKind::ALL, &record.pauses_by_kind)
                .map(DurationSummary::from_record),
            cycle_pause_phases: LabelMap::from_record(
                record.cycle_pause_phases,
                DurationSummary::from_record,
            ),
            phases: LabelMap::from_record(record.concurrent_phases, Histogram::from_record),
            cycles: restore_histogram(record.cycles),
            cycle_pauses: restore_histogram(record.cycle_pauses),
            collections: LabelMap::from_record(record.collections, |count| count),
            explicit_gcs: index_by_position(ExplicitGcCause::ALL, &record.explicit_gcs).map(restore_cost),
            callers: record.callers.map_or_default(CallerTable::from_record),
            safepoints: restore_histogram(record.safepoints),
            times_to_safepoint: restore_histogram(record.times_to_safepoint),
            operations: LabelMap::from_record(record.safepoint_operations, DurationSummary::from_record),
            stalls: restore_histogram(record.allocation_stalls),
            relocation_stalls: record.relocation_stalls.map_or_default(DurationSummary::from_record),
            subphases: record.pause_subphases.into_iter().collect(),
            failures: index_by_position(Failure::ALL, &record.failures),
            allocated: record.allocated_bytes,
            promoted: record.promoted_bytes,
            cpu: record.cpu_time.map(|time| [time.user, time.system]),
            jvm_starts: record.jvm_starts,
            jvm_exits: index_by_position(ExitReason::ALL, &record.jvm_exits),
            unrecognized_lines: record.unrecognized_lines,
            overlong_lines: record.overlong_lines,
            missed_collections: record.missed_collections,
            read_bytes: record.read_bytes,
        }
    }
}

/// Converts `histogram` to its record, or to `None` if it is empty.
fn convert_histogram(histogram: &Histogram) -> Option<HistogramRecord> {
    (*histogram != Histogram::default()).then(|| histogram.to_record())
}

/// Restores a histogram from `record`. `None` gives an empty histogram.
fn restore_histogram(record: Option<HistogramRecord>) -> Histogram {
    record.map_or_default(Histogram::from_record)
}

/// Pairs each of `values` with the label at the same index, and omits the values that are zero.
fn index_by_label<L: Ord, V: Default + PartialEq, const N: usize>(
    labels: [L; N],
    values: [V; N],
) -> BTreeMap<L, V> {
    labels.into_iter().zip(values).filter(|(_, value)| *value != V::default()).collect_map()
}

/// Returns the value of each of `labels`, or zero if `values` omits it.
fn index_by_position<L: Ord, V: Copy + Default, const N: usize>(
    labels: [L; N],
    values: &BTreeMap<L, V>,
) -> [V; N] {
    labels.map(|label| values.get(&label).copied().unwrap_or_default())
}
