//! Formats the sentences and values that introduce a [`JvmSummary`] in the text and HTML output.
//!
//! If a log omits its pauses, no function here presents them as zero.
//!
//! The *placeholder* is `MISSING_VALUE`, which a table shows for a value that the log does not provide.

use super::table::format_optional;
use crate::analysis::formatting::{
    MISSING_VALUE, UNKNOWN_COLLECTOR, format_count, format_exact_duration, format_percentage,
    format_rounded_duration, format_size, format_timestamp, get_collector_name,
};
use crate::analysis::jdk::VirtualMachine;
use crate::analysis::schema::{Finding, JvmSummary, PauseSummary};
use crate::escape::escape_unprintable;
use crate::event::ExitReason;

/// Describes the JVM: `G1, JDK 17.0.18, 2 CPUs, 96 MiB heap`. Omits what the log does not provide.
pub fn describe_jvm(summary: &JvmSummary) -> String {
    let product = if summary.virtual_machine == VirtualMachine::OpenJ9 { "OpenJ9" } else { "JDK" };
    let parts = [
        Some(summary.collector.map_or(UNKNOWN_COLLECTOR, get_collector_name).to_owned()),
        summary.version.as_ref().map(|version| format!("{product} {}", escape_unprintable(version))),
        summary.processor_count.map(|count| format_count(count.into(), "CPU")),
        summary.heap.max_bytes.map(|bytes| format!("{} heap", format_size(bytes))),
        (summary.jvm_start_count > 1).then(|| format_count(summary.jvm_start_count, "JVM start")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Describes the covered time with its start and end. Returns `None` if the log has no clock. For several runs without
/// a wall clock, gives only the duration.
pub fn describe_coverage(summary: &JvmSummary) -> Option<String> {
    let duration = format_rounded_duration(summary.covered_seconds?.0);
    // The uptimes of different runs are not comparable, so they do not make a range.
    if summary.start.0.get_wall_time().is_none() && summary.jvm_start_count > 1 {
        return Some(format!("{duration} of uptime"));
    }
    let start = format_timestamp(summary.start.0);
    let end = format_timestamp(summary.end.0);
    Some(format!("{duration}, from {start} to {end}"))
}

/// Says how the newest run ended. Returns `None` if it is running, or if the window ends before it does.
pub fn describe_exit(summary: &JvmSummary) -> Option<&'static str> {
    Some(match summary.exit_reason? {
        ExitReason::HeapExhausted => "The JVM ended with its heap exhausted.",
        ExitReason::InPause => "The log ends inside a pause.",
        // A JVM also logs its exit after an uncaught error has ended its last thread.
        ExitReason::CleanExit if summary.findings.iter().any(indicates_out_of_memory_error) => {
            "The JVM exited, possibly because of an OutOfMemoryError."
        }
        ExitReason::CleanExit => "The JVM exited normally.",
        ExitReason::Unknown => {
            "The log does not show an exit: the JVM is running, was killed, or does not log it."
        }
    })
}

/// Whether `finding` shows that an allocation in the heap or in metaspace has probably failed.
fn indicates_out_of_memory_error(finding: &Finding) -> bool {
    finding.id == "out_of_memory" || finding.values.contains_key("exhaustion_count")
}

/// Says in one sentence for how long the application was paused.
pub fn describe_pause_time(summary: &JvmSummary) -> String {
    if !summary.pauses_are_logged {
        return "Time stopped is unknown: this log does not show pauses.".to_owned();
    }
    let PauseSummary { count, total_seconds, max_seconds, .. } = summary.pauses;
    if count == 0 {
        return "No pause has been logged.".to_owned();
    }
    let longest = max_seconds.map_or_default(|max| format!(", the longest {}", format_exact_duration(max.0)));
    let pauses = format!(
        "{} in {}{longest}",
        format_exact_duration(total_seconds.unwrap_or_default().0),
        format_count(count, "pause")
    );
    match (summary.pause_ratio, summary.overhead_ratio) {
        (Some(_), Some(ratio)) if summary.allocation_stalls.count > 0 => {
            let stalls = format_count(summary.allocation_stalls.count, "allocation stall");
            format!("Stopped or stalled {} of the time: {stalls}, and {pauses}.", format_percentage(ratio))
        }
        (Some(ratio), _) => format!("Stopped {} of the time: {pauses}.", format_percentage(ratio)),
        (None, _) => format!("Stopped for {pauses}."),
    }
}

/// Formats the pause ratio as a percentage, or returns `not logged` if the log omits pauses.
pub fn format_pause_ratio(summary: &JvmSummary) -> String {
    if summary.pauses_are_logged {
        format_optional(summary.pause_ratio, format_percentage)
    } else {
        "not logged".to_owned()
    }
}

/// Formats the number of pauses, or returns the placeholder if the log omits pauses.
pub fn format_pause_count(summary: &JvmSummary) -> String {
    if summary.pauses_are_logged { summary.pauses.count.to_string() } else { MISSING_VALUE.to_owned() }
}

/// Returns the name of the collector for a table cell, or the placeholder.
pub fn format_collector(summary: &JvmSummary) -> &'static str {
    summary.collector.map_or(MISSING_VALUE, get_collector_name)
}

/// Joins the titles of the findings with commas.
pub fn join_finding_titles(summary: &JvmSummary) -> String {
    summary.findings.iter().map(|finding| finding.title).collect::<Vec<_>>().join(", ")
}
