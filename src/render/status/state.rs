//! [`TargetAssessment`]: the state that a target is in now, its main finding, and its rank among the others.
//!
//! Only the recent window and a pause in progress decide the rank. Older events and warnings about files do not.

use std::cmp::Reverse;

use super::{FindingTitle, LogContent, TargetStatus};
use crate::analysis::activity::{RECENT_WINDOW, WindowStatistics};
use crate::analysis::formatting::{format_percentage, format_rounded_duration, format_size};
use crate::analysis::schema::Severity;
use crate::event::{ExitReason, Nanos, SECOND};
use crate::render::html::badge::{Badge, Tone, describe_exit_reason};

/// A JVM whose pause in progress has lasted this long is frozen.
const MIN_FROZEN_DURATION: Nanos = SECOND;
/// A log that has ended inside a pause for longer than this is more likely that of a killed JVM.
const MAX_FROZEN_DURATION: Nanos = 600 * SECOND;
/// The recent overhead from which it is a warning.
const HIGH_OVERHEAD_RATIO: f64 = 0.05;
/// The recent overhead from which it is critical.
const CRITICAL_OVERHEAD_RATIO: f64 = 0.25;

/// The state of a target. A duration is the time since the state began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetState {
    /// A pause is in progress.
    Frozen(Nanos),
    /// A collection has left the heap full, or an allocation has failed, within the recent window.
    Exhausted(Nanos),
    HighOverhead,
    /// The log ends inside a pause that began more than [`MAX_FROZEN_DURATION`] ago.
    FrozenOrKilled(Nanos),
    Running,
    /// The log has no event in the recent window.
    Idle(Nanos),
    CatchingUp,
    /// The log cannot be read, so the state of the JVM is not known.
    Unreadable,
    /// The log is empty, or has not been analysed.
    Unknown,
    Ended(Option<ExitReason>),
    NotGcLog,
}

impl TargetState {
    /// Whether the log ends inside a pause that has lasted at least [`MIN_FROZEN_DURATION`].
    pub fn is_in_long_pause(self) -> bool {
        matches!(self, TargetState::Frozen(_) | TargetState::FrozenOrKilled(_))
    }
}

/// What the pages say about one target at one point in time.
pub struct TargetAssessment {
    pub state: TargetState,
    /// The recent window. For an ended target, it ends with the last event.
    pub window: WindowStatistics,
    /// The first finding of the recent window, if the log has an event in it.
    pub current_finding: Option<FindingTitle>,
    /// The first finding of a longer part of the log, if it is more severe than `current_finding`.
    pub earlier_finding: Option<FindingTitle>,
    /// The time since the last event.
    pub last_event_age: Option<Nanos>,
    /// Whether the log shows every pause.
    pub are_pauses_logged: bool,
}

impl TargetAssessment {
    /// Assesses `target` at `now`, which is since the Unix epoch. The window of an ended target ends at its last event.
    /// A pause in progress adds to the window only until [`MAX_FROZEN_DURATION`]. During a long pause, findings
    /// of severity `Info` are omitted, because they are derived from the completed pauses alone.
    pub fn new(target: &TargetStatus, now: Nanos) -> TargetAssessment {
        let analysis = target.analysis.as_deref();
        let gauges = &target.snapshot.gauges;
        let last_event = analysis.and_then(|analysis| Some(analysis.activity.span.as_ref()?.end));
        let last_event_age = last_event.or(gauges.last_event).map(|time| now.saturating_sub(time));
        let has_ended = target.snapshot.has_ended;
        let window_end = last_event.filter(|_| has_ended).unwrap_or(now);
        let pause_start = target.pause_start.filter(|&start| now.saturating_sub(start) < MAX_FROZEN_DURATION);
        let is_current = has_ended || last_event_age <= Some(RECENT_WINDOW);
        let recent_finding = analysis.and_then(|analysis| analysis.recent_finding);
        let current_finding = recent_finding.filter(|_| is_current);
        let get_severity = |finding: Option<FindingTitle>| finding.map(|finding| finding.severity);
        let findings = [analysis.and_then(|analysis| analysis.overall_finding), recent_finding];
        let earlier_finding = findings.into_iter().flatten().max_by_key(|finding| finding.severity);
        let mut assessment = TargetAssessment {
            state: TargetState::Unknown,
            window: analysis
                .map_or_default(|analysis| analysis.activity.compute_window(window_end, pause_start)),
            current_finding,
            earlier_finding: earlier_finding
                .filter(|_| get_severity(earlier_finding) > get_severity(current_finding)),
            last_event_age,
            are_pauses_logged: gauges.capabilities.pauses != Some(false),
        };
        assessment.state = assessment.determine_state(target, now);
        if assessment.state.is_in_long_pause() {
            assessment.current_finding.take_if(|finding| finding.severity == Severity::Info);
            assessment.earlier_finding.take_if(|finding| finding.severity == Severity::Info);
        }
        assessment
    }

    /// Returns the first state that applies: no GC log, ended, catching up, in a long pause, unreadable, unknown,
    /// exhausted, high overhead, idle, or else running.
    fn determine_state(&self, target: &TargetStatus, now: Nanos) -> TargetState {
        let analysis = target.analysis.as_deref();
        let content = analysis.map(|analysis| &analysis.content);
        let pause_age = target.pause_start.map(|start| now.saturating_sub(start));
        match (content, pause_age) {
            (Some(LogContent::OtherFileType(_)), _) => TargetState::NotGcLog,
            _ if target.snapshot.has_ended => TargetState::Ended(
                analysis
                    .and_then(|analysis| analysis.exit_reason)
                    .or_else(|| find_counted_exit_reason(target)),
            ),
            _ if target.is_catching_up && target.backlog_bytes > 0 => TargetState::CatchingUp,
            (_, Some(age @ MAX_FROZEN_DURATION..)) => TargetState::FrozenOrKilled(age),
            (_, Some(age @ MIN_FROZEN_DURATION..)) => TargetState::Frozen(age),
            (Some(LogContent::Unreadable(_)), _) => TargetState::Unreadable,
            _ if target.has_unreadable_file && self.window.overhead_ratio.is_none() => {
                TargetState::Unreadable
            }
            (None | Some(LogContent::Empty(_)), _) => TargetState::Unknown,
            _ if let Some(age) = self.window.exhaustion_age => TargetState::Exhausted(age),
            _ if self.window.overhead_ratio >= Some(HIGH_OVERHEAD_RATIO) => TargetState::HighOverhead,
            _ if let Some(age @ RECENT_WINDOW..) = self.last_event_age => TargetState::Idle(age),
            _ => TargetState::Running,
        }
    }

    /// Returns a key that sorts the most urgent target first, and ended targets by the time of their end.
    pub fn get_sort_key(&self) -> impl Ord + use<> {
        // Non-negative floats have the same order as their bit patterns.
        let overhead = self.window.overhead_ratio.map_or(0, f64::to_bits);
        let urgency = match self.state {
            TargetState::Frozen(age) => (4, age),
            TargetState::Exhausted(_) => (3, overhead),
            TargetState::HighOverhead => (2, overhead),
            TargetState::FrozenOrKilled(_) => (1, overhead),
            TargetState::Ended(_) => (0, self.last_event_age.map_or(0, |age| Nanos::MAX - age)),
            _ => (0, overhead),
        };
        let severities = [self.current_finding, self.earlier_finding].map(|finding| Some(finding?.severity));
        Reverse((urgency, severities))
    }

    /// Returns the name and the tone of the state.
    pub fn build_badge(&self) -> Badge {
        let severity = self.current_finding.map(|finding| finding.severity);
        let (tone, text) = match self.state {
            TargetState::Frozen(age) => {
                return Badge::new(
                    Tone::Critical,
                    format!("Frozen: in a pause for {}", format_rounded_duration(age)),
                );
            }
            TargetState::Exhausted(_) => (Tone::Critical, "Heap exhausted"),
            TargetState::HighOverhead if self.window.overhead_ratio >= Some(CRITICAL_OVERHEAD_RATIO) => {
                (Tone::Critical, "High overhead")
            }
            TargetState::HighOverhead => (Tone::Warning, "High overhead"),
            TargetState::FrozenOrKilled(_) => (Tone::Warning, "Frozen or killed in a pause"),
            TargetState::Running if severity > Some(Severity::Info) => (Tone::Warning, "Running"),
            TargetState::Running if self.are_pauses_logged => (Tone::Good, "Running"),
            TargetState::Running => (Tone::Info, "Running"),
            TargetState::Idle(_) => (Tone::Info, "No recent GC"),
            TargetState::CatchingUp => (Tone::Info, "Catching up"),
            TargetState::Unreadable => (Tone::Warning, "Log unreadable"),
            TargetState::Unknown => (Tone::Info, "No data yet"),
            TargetState::Ended(reason) => return describe_exit_reason(reason.unwrap_or(ExitReason::Unknown)),
            TargetState::NotGcLog => (Tone::Info, "Not a GC log"),
        };
        Badge::new(tone, text)
    }

    /// Returns the sentences that follow the name of the state on the page of `target`.
    pub fn describe_state(&self, target: &TargetStatus) -> String {
        let format_age = format_rounded_duration;
        let mut sentences = Vec::new();
        sentences.extend(match self.state {
            TargetState::Frozen(_) => Some("The application is stopped now.".to_owned()),
            TargetState::Exhausted(age) => {
                Some(format!("A collection could not free the heap {} ago.", format_age(age)))
            }
            TargetState::FrozenOrKilled(age) => {
                Some(format!("The log ends inside a pause that began {} ago.", format_age(age)))
            }
            TargetState::Idle(age) => Some(format!(
                "The last GC was {} ago. The JVM is idle, or has ended without exit lines.",
                format_age(age)
            )),
            TargetState::CatchingUp => {
                Some(format!("{} of the log is unread.", format_size(target.backlog_bytes)))
            }
            TargetState::Ended(_) => {
                self.last_event_age.map(|age| format!("Its last GC was {} ago.", format_age(age)))
            }
            _ => None,
        });
        if let Some(ratio) = self.window.overhead_ratio.filter(|&ratio| ratio > 0.0) {
            let owner = if matches!(self.state, TargetState::Ended(_)) { "its" } else { "the" };
            let percentage = format_percentage(ratio);
            sentences.push(format!(
                "Stopped or stalled {percentage} of {owner} last {}.",
                self.format_window_length()
            ));
        }
        sentences.join(" ")
    }

    /// Whether the log covers less than the whole recent window.
    pub fn has_short_window(&self) -> bool {
        self.window.overhead_ratio.is_some() && self.window.covered_duration < RECENT_WINDOW - 10 * SECOND
    }

    /// Formats the length of the part of the recent window that the log covers.
    pub fn format_window_length(&self) -> String {
        if self.has_short_window() {
            format_rounded_duration(self.window.covered_duration)
        } else {
            format_recent_window()
        }
    }
}

/// Returns the reason of the exits that the counters of `target` have, if all have the same. It outlasts the log.
fn find_counted_exit_reason(target: &TargetStatus) -> Option<ExitReason> {
    let counts = ExitReason::ALL.into_iter().zip(target.snapshot.totals.jvm_exits);
    let mut reasons = counts.filter(|&(_, count)| count > 0).map(|(reason, _)| reason);
    reasons.next().filter(|_| reasons.next().is_none())
}

/// Names the length of the recent window: `5 minutes`.
pub fn format_recent_window() -> String {
    format!("{} minutes", RECENT_WINDOW / (60 * SECOND))
}

/// Returns the warnings of `target`, followed by the reason why its file is no readable GC log. A read error is added
/// only if there is no other warning.
pub fn list_warnings(target: &TargetStatus) -> Vec<String> {
    let mut warnings = target.warnings.clone();
    match target.analysis.as_ref().map(|analysis| &analysis.content) {
        Some(LogContent::Empty(reason) | LogContent::OtherFileType(reason)) => {
            warnings.push(format!("The file has no GC log so far: {reason}"))
        }
        Some(LogContent::Unreadable(error)) if warnings.is_empty() => warnings.push(error.clone()),
        _ => {}
    }
    warnings
}
