//! [`RuleMatch`], the result of a rule whose problem the log shows, and the thresholds of its severity.

use super::{FindingId, FindingInputs};
use crate::analysis::duration_stats::DurationStats;
use crate::analysis::formatting::format_rounded_duration;
use crate::analysis::schema::{Finding, FindingValue, Seconds, Severity, SummaryTimestamp};
use crate::analysis::signals::{Occurrences, TimeRange};
use crate::event::{MILLISECOND, Nanos, SECOND, Time};

/// A problem is a warning from this ratio of the covered time, or from one delay of this duration.
const WARNING_RATIO: f64 = 0.01;
const WARNING_DELAY: Nanos = 500 * MILLISECOND;
/// The same for a critical problem.
const CRITICAL_RATIO: f64 = 0.2;
const CRITICAL_DELAY: Nanos = 10 * SECOND;

/// A problem that the log shows.
pub struct RuleMatch {
    pub severity: Severity,
    /// The time for which the problem paused or stalled the application. `None` if the log cannot show it.
    pub cost: Option<Nanos>,
    /// The number of events that show the problem, if it has such events.
    pub count: Option<u64>,
    pub range: TimeRange,
    /// Sentences with the values from the log that show the problem.
    pub evidence: String,
    pub values: Vec<(&'static str, FindingValue)>,
    /// The findings that this problem can cause, besides `high_overhead`.
    pub symptoms: &'static [FindingId],
}

impl RuleMatch {
    /// Creates a match without a cost, whose range is the whole covered time.
    pub fn new(inputs: &FindingInputs<'_>, severity: Severity, evidence: String) -> RuleMatch {
        let coverage = &inputs.analysis.coverage;
        let range = TimeRange { start: coverage.start, end: coverage.end };
        RuleMatch { severity, cost: None, count: None, range, evidence, values: Vec::new(), symptoms: &[] }
    }

    /// Creates a match whose cost is the total duration of `occurrences`, with the severity of that cost. The evidence
    /// is `description`, followed by the total and the maximum duration.
    pub fn from_occurrences(
        inputs: &FindingInputs<'_>,
        occurrences: &Occurrences,
        description: &str,
    ) -> RuleMatch {
        let DurationStats { count, sum, max } = occurrences.durations;
        let total = format_rounded_duration(sum);
        let evidence = match count {
            0 | 1 => format!("{description}, for {total}."),
            _ => format!("{description}, for {total} in all and {} at most.", format_rounded_duration(max)),
        };
        RuleMatch::new(inputs, grade_cost(inputs, sum, max), evidence)
            .with_cost(sum)
            .with_range(occurrences.range)
            .with_count(count)
            .with_value("max_seconds", FindingValue::Duration(Seconds(max)))
    }

    pub fn with_cost(self, cost: Nanos) -> RuleMatch {
        RuleMatch { cost: Some(cost), ..self }
    }

    pub fn with_count(self, count: u64) -> RuleMatch {
        RuleMatch { count: Some(count), ..self }
    }

    pub fn with_range(self, range: TimeRange) -> RuleMatch {
        RuleMatch { range, ..self }
    }

    pub fn with_symptoms(self, symptoms: &'static [FindingId]) -> RuleMatch {
        RuleMatch { symptoms, ..self }
    }

    /// Raises the severity to a warning if `is_warning` is true.
    pub fn with_warning_if(self, is_warning: bool) -> RuleMatch {
        let min_severity = if is_warning { Severity::Warning } else { Severity::Info };
        RuleMatch { severity: self.severity.max(min_severity), ..self }
    }

    pub fn with_value(mut self, key: &'static str, value: FindingValue) -> RuleMatch {
        self.values.push((key, value));
        self
    }

    pub fn with_integer(self, key: &'static str, value: u64) -> RuleMatch {
        self.with_value(key, FindingValue::Integer(value))
    }

    /// Appends `sentence` to the evidence.
    pub fn with_sentence(mut self, sentence: &str) -> RuleMatch {
        self.evidence.push(' ');
        self.evidence.push_str(sentence);
        self
    }

    /// Converts the match of the rule `id` to its public form.
    pub fn to_finding(&self, id: FindingId, recommendation: String) -> Finding {
        let summarize_timestamp = |time: Time| (time != Time::default()).then_some(SummaryTimestamp(time));
        let mut finding = Finding {
            id: id.into(),
            title: id.get_definition().0,
            severity: self.severity,
            start: summarize_timestamp(self.range.start),
            end: summarize_timestamp(self.range.end),
            values: Default::default(),
            cost_seconds: self.cost.map(Seconds),
            evidence: self.evidence.clone(),
            recommendation,
        };
        let count = self.count.map(|count| ("count", FindingValue::Integer(count)));
        finding.values.extend(self.values.iter().copied().chain(count));
        finding
    }
}

/// Returns the severity of delays that take `total` together, and of which the longest takes `max`. Without a clock, a
/// `total` of at least 1 s and half of the pause time is a warning.
pub fn grade_cost(inputs: &FindingInputs<'_>, total: Nanos, max: Nanos) -> Severity {
    let ratio = inputs.get_cost_ratio(total);
    // Without a clock, a cost can be compared only with the other pauses.
    let is_main_cost = ratio.is_none() && total >= SECOND.max(inputs.get_stats().pauses.sum / 2);
    if ratio >= Some(CRITICAL_RATIO) || max >= CRITICAL_DELAY {
        Severity::Critical
    } else if ratio >= Some(WARNING_RATIO) || max >= WARNING_DELAY || is_main_cost {
        Severity::Warning
    } else {
        Severity::Info
    }
}
