//! Builds the notes of a summary: sentences that say which information its statistics lack.

use super::capabilities::list_capabilities;
use super::findings::FindingInputs;
use super::formatting::format_count;
use super::jdk::LogDestination;
use crate::callers::KEEP_RECORDING_ADVICE;
use crate::event::Time;
use crate::stats::{Snapshot, Totals};

/// Returns the notes about a missing clock, disabled capabilities and lost data, in that order.
pub(super) fn build_notes(inputs: &FindingInputs<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(describe_missing_clock(inputs));
    notes.extend(describe_disabled_capabilities(inputs));
    notes.extend(describe_data_loss(inputs.totals));
    notes
}

/// Returns a note if the log has pauses but no timestamps.
fn describe_missing_clock(inputs: &FindingInputs<'_>) -> Option<String> {
    let has_pauses = inputs.get_stats().pauses.count > 0;
    let has_clock = inputs.analysis.coverage.end != Time::default();
    if !has_pauses || has_clock {
        return None;
    }
    let recommendation = inputs.jdk.get_clock_recommendation();
    Some(format!("The log has no clock, so there are no times, shares or rates: {recommendation}."))
}

/// Returns a note that names the disabled capabilities and the JVM options that enable them, if there are any. Ignores
/// `pause_starts` and those that no option enables, and returns `None` if pauses are not logged.
fn describe_disabled_capabilities(inputs: &FindingInputs<'_>) -> Option<String> {
    // The finding `pauses_not_logged` already recommends the same options.
    if !inputs.are_pauses_logged() {
        return None;
    }
    // `pause_starts` matters only for a live log.
    let disabled_names: Vec<&str> = list_capabilities(inputs.gauges)
        .into_iter()
        .filter(|capability| capability.is_enabled == Some(false) && capability.label != "pause_starts")
        .filter(|capability| inputs.jdk.can_enable_capability(capability.label))
        .map(|capability| capability.display_name)
        .collect();
    if disabled_names.is_empty() {
        return None;
    }
    let options = inputs.jdk.format_logging_options(LogDestination::PLACEHOLDER_FILE);
    Some(format!("The log does not show {}. For those, use {options}", disabled_names.join(" or ")))
}

/// Returns a note if the JVM has a source of callers, and that does not explain every `System.gc()` request.
pub fn describe_unknown_callers(snapshot: &Snapshot) -> Option<String> {
    let request_count = snapshot.requests_without_caller.filter(|&count| count > 0)?;
    Some(format!(
        "No caller is known for {} of System.gc(), which the recordings and profiles do not cover. A \
         recording has only the calls since its start. If JFR ran from the JVM's start, \
         {KEEP_RECORDING_ADVICE}.",
        format_count(request_count, "request")
    ))
}

/// Returns one sentence for each kind of data that is missing from a log or could not be parsed.
pub fn describe_data_loss(totals: &Totals) -> Vec<String> {
    let losses = [
        (totals.missed_collections, "collection", "never appeared in the log"),
        (totals.unrecognized_lines, "line", "looked like a pause or phase and could not be read"),
        (totals.overlong_lines, "line", "exceeded the longest that is read (--limits.line-bytes)"),
    ];
    let mut sentences = Vec::new();
    for (count, noun, predicate) in losses {
        if count > 0 {
            sentences
                .push(format!("{} {predicate}, so the totals may be too low.", format_count(count, noun)));
        }
    }
    sentences
}
