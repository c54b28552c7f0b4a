//! Builds the sentences that say what a Spark report lacks or assumes. Each names what it is about, and the fix.

use strum::VariantArray;

use super::clock::{ClockComparison, Offset};
use super::join::{ApplicationJoin, JoinedExecutor};
use super::schema::{MatchMethod, UnmatchedLog, UnmatchedReason, compare_executor_ids};
use super::settings::{DEFAULT_OPTIONS_KEY, EXTRA_OPTIONS_KEY, Settings};
use crate::analysis::formatting::{format_count, format_rounded_duration};
use crate::event::Nanos;
use crate::sorting::CompactSort;
use crate::spark::{Application, OutOfMemoryKind};

/// The limit on the executors or logs that one note names. The JSON output has all of them.
const MAX_LISTED_NAMES: usize = 10;
const LOGGING_FIX: &str = "add -Xlog:gc*:file=gc.log:time,uptime,level,tags to spark.executor.extraJavaOptions (on JDK 8, \
                           -Xloggc:gc.log -XX:+PrintGCDetails -XX:+PrintGCDateStamps)";
const WALL_CLOCK_FIX: &str = "End the -Xlog option with the decorators :time,uptime,level,tags, or on JDK 8 add -XX:+PrintGCDateStamps.";
const CLOCK_FIX: &str =
    "Check that the log belongs to this application, and synchronize the hosts' clocks with NTP.";
const PATH_FIX: &str =
    "If it is an executor's log, put it under APP_ID/EXECUTOR_ID/ or name it executor-ID.log.";

/// Returns the notes about the event log, the executors, the unmatched logs and the settings, in that order.
pub fn build_notes(
    join: &ApplicationJoin<'_>,
    unmatched_logs: &[UnmatchedLog],
    settings: &Settings,
) -> Vec<String> {
    let mut notes = describe_event_log_gaps(join.application);
    notes.extend(describe_executor_gaps(join));
    notes.extend(describe_clocks(join));
    for &reason in UnmatchedReason::VARIANTS {
        let names: Vec<&str> =
            unmatched_logs.iter().filter(|log| log.reason == reason).map(|log| &*log.jvm).collect();
        if !names.is_empty() {
            notes.push(format!("No executor for {}: {}", join_names(&names), explain_unmatched_log(reason)));
        }
    }
    notes.extend(describe_withheld_options(settings));
    notes
}

/// Joins the first [`MAX_LISTED_NAMES`] of `names` with commas, followed by the number of the others.
fn join_names(names: &[&str]) -> String {
    match names.split_at_checked(MAX_LISTED_NAMES) {
        Some((listed, others)) if !others.is_empty() => {
            format!("{} and {} more", listed.join(", "), others.len())
        }
        _ => names.join(", "),
    }
}

/// Returns a note for each defect of the event log: a missing start, end or file, truncation, invalid lines and
/// compaction.
fn describe_event_log_gaps(application: &Application) -> Vec<String> {
    let gaps = &application.gaps;
    let mut notes = Vec::new();
    if application.end_time.is_none() {
        notes.push(
            "The event log has no ApplicationEnd, so the application is still running or its driver was killed. The \
             latest tasks can be missing."
                .to_owned(),
        );
    }
    if gaps.truncated_file_count > 0 {
        let files = format_count(gaps.truncated_file_count, "file");
        notes.push(format!(
            "The event log is cut short in {files}. Every complete event before the cut was read."
        ));
    }
    if gaps.missing_file_count > 0 {
        let files = format_count(gaps.missing_file_count, "file");
        notes.push(format!(
            "The event log lacks {files} and their tasks. Copy the whole eventlog_v2_* directory."
        ));
    } else if application.start_time.is_none() {
        notes.push(
            "The event log has no ApplicationStart. For a rolling log, pass its eventlog_v2_* directory."
                .to_owned(),
        );
    }
    if gaps.invalid_line_count > 0 {
        let lines = format_count(gaps.invalid_line_count, "line");
        notes.push(format!(
            "Skipped {lines} of the event log: invalid JSON, missing fields or longer than 64 MiB."
        ));
    }
    if gaps.is_compacted {
        notes.push(
            "The history server has compacted the event log, which drops finished jobs and dead executors. Unset \
             spark.history.fs.eventLog.rolling.maxFilesToRetain to keep them."
                .to_owned(),
        );
    }
    notes
}

/// Returns `executor 1` or `executors 1, 2` for those that satisfy `predicate`, or `None` if none does.
fn name_executors(
    join: &ApplicationJoin<'_>,
    predicate: &dyn Fn(&JoinedExecutor<'_>) -> bool,
) -> Option<String> {
    let mut ids: Vec<&str> =
        join.executors.iter().filter(|joined| predicate(joined)).map(|joined| &*joined.executor.id).collect();
    ids.sort_compactly_by(|left, right| compare_executor_ids(left, right));
    let noun = if ids.len() == 1 { "executor" } else { "executors" };
    (!ids.is_empty()).then(|| format!("{noun} {}", join_names(&ids)))
}

/// Returns notes that name the executors whose GC log is missing, incomplete or matched by time, and those with an
/// `OutOfMemoryError` outside the heap.
fn describe_executor_gaps(join: &ApplicationJoin<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(executors) = name_executors(join, &|joined| joined.log.is_none()) {
        notes.push(format!(
            "No GC log for {executors}, so the paused times omit those tasks. Pass the log of every executor. If there is \
             none, {LOGGING_FIX}."
        ));
    }
    if let Some(executors) =
        name_executors(join, &|joined| joined.log.is_some_and(|log| log.run.lacks_wall_clock()))
    {
        notes.push(format!(
            "No wall-clock timestamps in the GC log of {executors}, so pauses cannot be assigned to tasks. {WALL_CLOCK_FIX}"
        ));
    }
    if let Some(executors) =
        name_executors(join, &|joined| joined.log.is_some_and(|log| !log.jvm.pauses_are_logged))
    {
        notes.push(format!("The logging options of {executors} omit pauses. To log them, {LOGGING_FIX}."));
    }
    let is_partly_logged = |joined: &JoinedExecutor<'_>| {
        let is_start_missing = joined.log.is_some_and(|log| !log.run.has_start);
        joined.is_measurable
            && (is_start_missing || joined.totals.measured_task_count < joined.totals.task_count)
    };
    if let Some(executors) = name_executors(join, &is_partly_logged) {
        notes.push(format!(
            "The GC log of {executors} covers only part of the run, so the paused times are too low. Copy the log with \
             its rotated files after the executor has ended, and raise filecount and filesize in -Xlog."
        ));
    }
    if let Some(executors) = name_executors(join, &|joined| joined.match_method == Some(MatchMethod::Time)) {
        notes.push(format!(
            "The GC log of {executors} was matched by time, because its path names no executor."
        ));
    }
    if let Some(executors) =
        name_executors(join, &|joined| joined.executor.out_of_memory == Some(OutOfMemoryKind::Other))
    {
        notes.push(format!(
            "An OutOfMemoryError of {executors} is not about the heap, so more heap is no remedy. The executor's stderr \
             names the resource, such as Metaspace or direct buffers."
        ));
    }
    notes
}

/// Returns a note for each of the first [`MAX_LISTED_NAMES`] executors whose clock differs, and one for the others.
fn describe_clocks(join: &ApplicationJoin<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for joined in &join.executors {
        let id = &joined.executor.id;
        let Some(log) = joined.log else { continue };
        let subject = format!("The clock of executor {id} ({})", log.jvm.name);
        notes.push(match joined.clock {
            ClockComparison::Agrees => continue,
            ClockComparison::Corrected(offset) => format!(
                "{subject} is about {} the driver's. Its pauses were shifted by that much, which makes them agree with \
                 Spark's JVM GC Time. {CLOCK_FIX}",
                describe_offset(offset)
            ),
            ClockComparison::Differs(offset) => {
                let effect = if joined.is_measurable { "can be assigned to the wrong tasks" } else { "are left out" };
                format!("{subject} is at least {} the driver's, so its pauses {effect}. {CLOCK_FIX}", describe_offset(offset))
            }
            ClockComparison::GcTimeDiffers => format!(
                "{subject} may differ from the driver's, because its pauses do not agree with Spark's JVM GC Time. {CLOCK_FIX}"
            ),
        });
    }
    if let Some(omitted_count @ 1..) = notes.len().checked_sub(MAX_LISTED_NAMES) {
        notes.truncate(MAX_LISTED_NAMES);
        notes.push(format!(
            "The clock also differs for {}.",
            format_count(omitted_count as u64, "other executor")
        ));
    }
    notes
}

/// Returns `5 s ahead of` or `5 s behind`.
fn describe_offset(offset: Offset) -> String {
    let duration = Nanos::try_from(offset.unsigned_abs()).unwrap_or(Nanos::MAX);
    format!("{} {}", format_rounded_duration(duration), if offset > 0 { "ahead of" } else { "behind" })
}

/// Returns the explanation and the fix for `reason`, which follow `No executor for NAMES: `.
fn explain_unmatched_log(reason: UnmatchedReason) -> String {
    match reason {
        UnmatchedReason::UnknownExecutor => "the path names an executor or container that is not in the event log. It is \
                                             the driver, or it never registered: see its stderr, or leave it out."
            .to_owned(),
        UnmatchedReason::OtherApplication => {
            "the path names another application. Leave it out, or pass that application's event log.".to_owned()
        }
        UnmatchedReason::Duplicate => "another log of the same executor fits better. Pass one log for each.".to_owned(),
        UnmatchedReason::NoWallClock => {
            format!("the path names none, and the log has no wall-clock timestamps. {WALL_CLOCK_FIX}")
        }
        UnmatchedReason::NoExecutorAtThatTime => format!(
            "the path names none, and the times fit none. It is the log of the driver or of another application, or \
             its clock differs from the driver's. {PATH_FIX}"
        ),
        UnmatchedReason::Ambiguous => format!("the path names none, and the times fit more than one match. {PATH_FIX}"),
    }
}

/// Returns a note if the new JVM options are in `spark.executor.defaultJavaOptions`, or must be applied manually.
fn describe_withheld_options(settings: &Settings) -> Option<String> {
    if settings.values.contains_key(DEFAULT_OPTIONS_KEY) {
        return Some(format!(
            "Keep {EXTRA_OPTIONS_KEY} as it is. It has options that are not printed because they can hold secrets, so the \
             new options are in {DEFAULT_OPTIONS_KEY}, which Spark adds to it."
        ));
    }
    let mut edits = Vec::new();
    for (verb, options) in
        [("remove", &settings.manual_options.remove), ("add", &settings.manual_options.add)]
    {
        if !options.is_empty() {
            edits.push(format!("{verb} {}", options.join(" ")));
        }
    }
    (!edits.is_empty()).then(|| {
        format!(
            "Also edit the JVM options of the executors, or in local mode the driver: {}. No value for \
             {EXTRA_OPTIONS_KEY} is printed, because it would not keep all of your other options.",
            edits.join(", and ")
        )
    })
}
