//! Builds the tables of the text and HTML output: those of one [`JvmSummary`], and the comparison of several.

use super::headline::{format_collector, format_pause_count, format_pause_ratio};
use super::table::{
    DisplayTable, TableColumn, filter_nonzero, format_exact_cell, format_gc_id_cell, format_rounded_cell,
};
use crate::analysis::formatting::{
    MISSING_VALUE, describe_explicit_cause, format_cause, format_exact_duration, format_size,
    format_timestamp,
};
use crate::analysis::schema::{HeapSummary, JvmSummary, NamedDurationTotal, PauseSummary, Seconds};
use crate::event::{ExplicitGcCause, GcKind};

/// Builds the tables of `summary` that have at least one row. The table of the longest pauses has at most
/// `max_longest_pauses` rows.
pub fn build_summary_tables(summary: &JvmSummary, max_longest_pauses: usize) -> Vec<DisplayTable> {
    let tables = [
        build_pause_table(summary),
        build_longest_pause_table(summary, max_longest_pauses),
        build_explicit_gc_table(summary),
        build_caller_table(summary),
        build_concurrent_phase_table(summary),
        build_safepoint_table(summary),
        build_collection_table(summary),
        build_heap_table(&summary.heap),
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

/// Builds a table with one row for each kind of pause, an indented row for each pause of a cycle, and a total if there
/// are several kinds.
fn build_pause_table(summary: &JvmSummary) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Pauses"),
        TableColumn::for_numbers("count"),
        TableColumn::for_numbers("total"),
        TableColumn::for_numbers("p50"),
        TableColumn::for_numbers("p99"),
        TableColumn::for_numbers("max"),
    ];
    let mut rows = Vec::new();
    for kind_summary in &summary.pauses_by_kind {
        rows.push(format_pause_row(kind_summary.kind.as_label(), &kind_summary.pauses));
        if kind_summary.kind == GcKind::Cycle {
            for cycle_pause in &summary.cycle_pauses {
                let [name, count, total] = format_named_total_row(cycle_pause);
                rows.push([format!("  {name}"), count, total, String::new(), String::new(), String::new()]);
            }
        }
    }
    if summary.pauses_by_kind.len() > 1 {
        rows.push(format_pause_row("all", &summary.pauses));
    }
    DisplayTable::new(columns, rows)
}

fn format_pause_row(name: &str, pauses: &PauseSummary) -> [String; 6] {
    [
        name.to_owned(),
        pauses.count.to_string(),
        format_exact_cell(pauses.total_seconds),
        format_rounded_cell(pauses.p50_seconds),
        format_rounded_cell(pauses.p99_seconds),
        format_exact_cell(pauses.max_seconds),
    ]
}

fn build_longest_pause_table(summary: &JvmSummary, max_row_count: usize) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Longest pauses"),
        TableColumn::for_numbers("stopped"),
        TableColumn::for_numbers("GC"),
        TableColumn::for_text("ended"),
        TableColumn::for_text("cause"),
    ];
    let rows = summary.longest_pauses.iter().take(max_row_count).map(|pause| {
        [
            pause.name.clone(),
            format_exact_duration(pause.duration.0),
            format_gc_id_cell(pause.gc_id),
            format_timestamp(pause.end.0),
            format_cause(&pause.cause),
        ]
    });
    DisplayTable::new(columns, rows)
}

fn build_explicit_gc_table(summary: &JvmSummary) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Explicit GC by"),
        TableColumn::for_numbers("requests"),
        TableColumn::for_numbers("stopped"),
    ];
    let rows = summary.explicit_gc.iter().map(|requests| {
        let cause = ExplicitGcCause::ALL.into_iter().find(|cause| cause.as_label() == requests.name);
        [
            cause.map_or(MISSING_VALUE, describe_explicit_cause).to_owned(),
            requests.count.to_string(),
            format_exact_cell(requests.total_seconds),
        ]
    });
    DisplayTable::new(columns, rows)
}

fn build_caller_table(summary: &JvmSummary) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Callers of System.gc()"),
        TableColumn::for_numbers("calls"),
        TableColumn::for_numbers("stopped"),
        TableColumn::for_text("origin"),
        TableColumn::for_text("through"),
    ];
    let rows = summary.callers.iter().map(|caller| {
        [
            caller.call_site.clone(),
            caller.call_count.to_string(),
            // Calls from a profiler have no timestamps, so no pause time is attributed to them.
            format_exact_cell(caller.paused_seconds.and_then(|seconds| filter_nonzero(seconds.0))),
            format_label(&caller.origin),
            if caller.frame == caller.call_site { String::new() } else { caller.frame.clone() },
        ]
    });
    DisplayTable::new(columns, rows)
}

fn build_concurrent_phase_table(summary: &JvmSummary) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Concurrent, not stopped"),
        TableColumn::for_numbers("count"),
        TableColumn::for_numbers("total"),
    ];
    let mut rows = Vec::new();
    let cycles = &summary.concurrent_cycles;
    if cycles.count > 0 {
        let total = format_exact_cell(cycles.total_seconds);
        rows.push(["whole cycles".to_owned(), cycles.count.to_string(), total]);
    }
    rows.extend(summary.concurrent_phases.iter().map(format_named_total_row));
    DisplayTable::new(columns, rows)
}

/// Builds a table of all safepoints, their time to safepoint, and each non-GC VM operation. It has no rows if the log
/// has no safepoints.
fn build_safepoint_table(summary: &JvmSummary) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Safepoints"),
        TableColumn::for_numbers("count"),
        TableColumn::for_numbers("total"),
        TableColumn::for_numbers("max"),
    ];
    let Some(safepoints) = &summary.safepoints else { return DisplayTable::new(columns, []) };
    let total = format_exact_duration(safepoints.total_seconds.0);
    let time_to_safepoint = format_exact_cell(safepoints.time_to_safepoint);
    let mut rows = vec![
        ["all, GC included".to_owned(), safepoints.count.to_string(), total, String::new()],
        ["  time to reach them".to_owned(), String::new(), time_to_safepoint, String::new()],
    ];
    for operation in &safepoints.non_gc_operations {
        let name = if operation.name.is_empty() {
            "not GC".to_owned()
        } else {
            format!("not GC: {}", operation.name)
        };
        rows.push([
            name,
            operation.count.to_string(),
            format_exact_cell(operation.total_seconds),
            format_exact_cell(operation.max_seconds),
        ]);
    }
    DisplayTable::new(columns, rows)
}

fn build_collection_table(summary: &JvmSummary) -> DisplayTable {
    let columns = [
        TableColumn::for_text("Collections"),
        TableColumn::for_text("cause"),
        TableColumn::for_numbers("count"),
    ];
    let rows = summary.collections.iter().map(|collections| {
        [
            collections.kind.as_label().to_owned(),
            format_label(&collections.cause),
            collections.count.to_string(),
        ]
    });
    DisplayTable::new(columns, rows)
}

fn build_heap_table(heap: &HeapSummary) -> DisplayTable {
    let columns = [TableColumn::for_text("Heap"), TableColumn::for_numbers("size")];
    let sizes = [
        ("committed", heap.committed_bytes, ""),
        ("used after the last GC", heap.after_gc_bytes, ""),
        ("live set", heap.live_bytes, ""),
        ("metaspace", heap.metaspace_bytes, ""),
        ("allocated", heap.allocated_bytes, ""),
        ("allocation rate", heap.allocated_bytes_per_second, "/s"),
        ("promoted", heap.promoted_bytes, ""),
    ];
    let rows = sizes
        .into_iter()
        .filter_map(|(name, bytes, unit_suffix)| Some([name.to_owned(), format_size(bytes?) + unit_suffix]));
    DisplayTable::new(columns, rows)
}

/// Builds a table with one row for each of `summaries`, in the same order.
pub fn build_comparison_table<'a>(summaries: impl Iterator<Item = &'a JvmSummary>) -> DisplayTable {
    let columns = [
        TableColumn::for_text("JVM"),
        TableColumn::for_numbers("stopped"),
        TableColumn::for_numbers("pauses"),
        TableColumn::for_numbers("total"),
        TableColumn::for_numbers("p99"),
        TableColumn::for_numbers("max"),
        TableColumn::for_numbers("covered"),
        TableColumn::for_text("collector"),
        TableColumn::for_text("findings"),
    ];
    DisplayTable::new(columns, summaries.map(format_comparison_row))
}

fn format_comparison_row(summary: &JvmSummary) -> [String; 9] {
    let pauses = &summary.pauses;
    let findings = match summary.findings.as_slice() {
        [] => String::new(),
        [only] => only.title.to_owned(),
        [first, others @ ..] => format!("{} and {} more", first.title, others.len()),
    };
    [
        summary.name.clone(),
        format_pause_ratio(summary),
        format_pause_count(summary),
        format_pause_statistic(pauses, pauses.total_seconds),
        format_pause_statistic(pauses, pauses.p99_seconds),
        format_pause_statistic(pauses, pauses.max_seconds),
        format_rounded_cell(summary.covered_seconds),
        format_collector(summary).to_owned(),
        findings,
    ]
}

/// Formats `statistic`, which is a field of `pauses`. Returns `MISSING_VALUE` if it is `None` or there are no pauses.
pub fn format_pause_statistic(pauses: &PauseSummary, statistic: Option<Seconds>) -> String {
    format_rounded_cell(statistic.filter(|_| pauses.count > 0))
}

fn format_named_total_row(total: &NamedDurationTotal) -> [String; 3] {
    [format_label(&total.name), total.count.to_string(), format_exact_cell(total.total_seconds)]
}

/// Converts a label value to words: `final_mark` becomes `final mark`.
fn format_label(label: &str) -> String {
    label.replace('_', " ")
}
