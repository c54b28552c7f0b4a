//! Builds the tables of the recent and the longest pauses, which name each pause's time, duration, cause and call site.

use crate::analysis::chart::RetainedPauses;
use crate::analysis::formatting::{format_cause, format_exact_duration, format_timestamp};
use crate::analysis::schema::JvmSummary;
use crate::event::{Nanos, Time};
use crate::render::table::{DisplayTable, TableColumn};

const MAX_RECENT_PAUSES: usize = 10;

/// One row of either table.
struct ListedPause<'a> {
    end: Time,
    duration: Nanos,
    name: &'a str,
    cause: &'a str,
    gc_id: Option<u32>,
}

/// Returns the table of the latest pauses, newest first, and that of the longest. Returns none without pauses.
pub fn build_pause_tables(summary: &JvmSummary, pauses: &RetainedPauses) -> Vec<DisplayTable> {
    let recent_pauses = pauses.latest.iter().rev().take(MAX_RECENT_PAUSES).map(|pause| ListedPause {
        end: pause.end,
        duration: pause.duration,
        name: &pause.label.name,
        cause: &pause.label.cause,
        gc_id: pause.gc_id,
    });
    let longest_pauses = summary.longest_pauses.iter().map(|pause| ListedPause {
        end: pause.end.0,
        duration: pause.duration.0,
        name: &pause.name,
        cause: &pause.cause,
        gc_id: pause.gc_id,
    });
    let mut tables = vec![
        build_table("Recent pauses", &Vec::from_iter(recent_pauses), pauses),
        build_table("Longest pauses", &Vec::from_iter(longest_pauses), pauses),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables
}

/// Builds a table of `listed_pauses`. It has a column for the call site only if one of them has a call site.
fn build_table(
    title: &'static str,
    listed_pauses: &[ListedPause<'_>],
    pauses: &RetainedPauses,
) -> DisplayTable {
    let columns = [
        TableColumn::for_text(title),
        TableColumn::for_numbers("stopped"),
        TableColumn::for_numbers("ended"),
        TableColumn::for_text("cause"),
        TableColumn::for_text("call site"),
    ];
    let rows = listed_pauses.iter().map(|pause| {
        [
            pause.gc_id.map_or_default(|gc_id| format!("GC({gc_id}) ")) + pause.name,
            format_exact_duration(pause.duration),
            format_timestamp(pause.end),
            format_cause(pause.cause),
            pauses.find_call_site(pause.end, pause.duration, pause.cause).unwrap_or("").to_owned(),
        ]
    });
    let mut table = DisplayTable::new(columns, rows);
    if table.rows.iter().all(|row| row.last().is_none_or(String::is_empty)) {
        table.columns.pop();
        table.rows.iter_mut().for_each(|row| _ = row.pop());
    }
    table
}
