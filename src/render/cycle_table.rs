//! The columns and rows of the `--cycles` table in the text and HTML output.

use super::table::{TableColumn, format_exact_cell, format_gc_id_cell, format_rounded_cell};
use crate::analysis::cycles::{CompletedCycle, CyclePause};
use crate::analysis::formatting::{format_cause, format_exact_duration, format_timestamp};
use crate::analysis::schema::Seconds;

/// The columns of the rows that [`format_cycle_row`] returns.
pub const CYCLE_COLUMNS: [TableColumn; 6] = [
    TableColumn::for_text("Cycles from"),
    TableColumn::for_numbers("GC"),
    TableColumn::for_numbers("wall time"),
    TableColumn::for_numbers("stopped"),
    TableColumn::for_text("trigger"),
    TableColumn::for_text("pauses"),
];

/// Formats the cells of `cycle`, without escaping them.
pub fn format_cycle_row(cycle: &CompletedCycle) -> [String; 6] {
    let pauses: Vec<String> = cycle.pauses.iter().map(|pause| format_cycle_pause(pause, cycle)).collect();
    [
        format_timestamp(cycle.start),
        format_gc_id_cell(cycle.gc_id),
        format_rounded_cell(cycle.duration.map(Seconds)),
        format_exact_cell(cycle.pause_time.map(Seconds)),
        format_cause(&cycle.cause),
        pauses.join(", "),
    ]
}

/// Formats the name and the duration of `pause`. If it is one of several and takes more than half of the
/// pause time of `cycle`, appends that percentage: `Final Mark 197.500 ms (99%)`.
fn format_cycle_pause(pause: &CyclePause, cycle: &CompletedCycle) -> String {
    let text = format!("{} {}", pause.name, format_exact_duration(pause.duration));
    let pause_time = cycle.pause_time.unwrap_or(0);
    let is_dominant = cycle.pauses.len() > 1 && pause.duration > pause_time / 2;
    if !is_dominant {
        return text;
    }
    let percentage = pause.duration as f64 * 100.0 / pause_time as f64;
    format!("{text} ({percentage:.0}%)")
}
