//! Parses the argument of `--fail-if` into a [`Condition`]. `gate` evaluates it.
//!
//! A condition is a name, an operator and a value, with optional spaces between them. A duration or a share needs its
//! unit, because `p99>200` and `overhead>1` each have two plausible meanings. A sign makes a limit relative to the
//! baseline.

use std::fmt;
use std::str::FromStr;

use crate::analysis::comparison::Quantity;
use crate::analysis::list_finding_ids;
use crate::analysis::schema::Severity;
use crate::analysis::spark::SPARK_FINDING_IDS;
use crate::event::{Nanos, to_seconds};
use crate::suggestion::format_suggestion;

/// The names of the values that can be compared with a limit.
const MEASURES: [(&str, Measure); 6] = [
    ("p50", Measure::P50),
    ("p90", Measure::P90),
    ("p99", Measure::P99),
    ("max", Measure::Max),
    ("overhead", Measure::Overhead),
    ("full_gcs", Measure::FullGcs),
];

/// One argument of `--fail-if`. It is displayed as it was typed.
#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
    pub(super) predicate: Predicate,
}

/// What a condition tests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Predicate {
    /// The measure of one JVM exceeds this limit, which is in seconds, a ratio or a count.
    Absolute(Measure, Operator, f64),
    /// The measure of all JVMs exceeds that of the baseline plus this margin.
    Relative(Measure, Operator, Margin),
    /// There is a finding with this id.
    Finding(&'static str),
    /// There is a finding with at least this severity.
    MinSeverity(Severity),
}

/// A value that a condition compares with a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    P50,
    P90,
    P99,
    Max,
    Overhead,
    FullGcs,
}

/// The operator between a measure and its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Greater,
    GreaterOrEqual,
}

/// What is added to the baseline's value to give a limit. It can be negative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Margin {
    /// A share of the baseline's value.
    Ratio(f64),
    Seconds(f64),
}

/// The error for text that is not a [`Condition`]. clap adds the flag and the rejected value to the message.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseConditionError(String);

impl Measure {
    /// Returns the quantity by which this measure is compared with the baseline.
    pub fn get_quantity(self) -> Quantity {
        match self {
            Measure::P50 => Quantity::P50Seconds,
            Measure::P90 => Quantity::P90Seconds,
            Measure::P99 => Quantity::P99Seconds,
            Measure::Max => Quantity::MaxSeconds,
            Measure::Overhead => Quantity::OverheadRatio,
            Measure::FullGcs => Quantity::FullGcsPerHour,
        }
    }
}

impl Condition {
    /// Returns whether it needs `--baseline`.
    pub fn is_relative(&self) -> bool {
        matches!(self.predicate, Predicate::Relative(..))
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl FromStr for Condition {
    type Err = ParseConditionError;

    fn from_str(text: &str) -> Result<Condition, ParseConditionError> {
        let predicate = parse_predicate(text).map_err(ParseConditionError)?;
        Ok(Condition { text: text.to_owned(), predicate })
    }
}

/// Parses `text` as a name, an operator and a value. The error is a message that says what was expected.
fn parse_predicate(text: &str) -> Result<Predicate, String> {
    let is_operator_character = |character| matches!(character, '<' | '>' | '=' | '!');
    let Some(operator_index) = text.find(is_operator_character) else {
        return Err(
            "expected a condition such as 'p99>200ms' or 'finding=heap_exhausted'; quote it, so that the \
                    shell does not take > as a redirection"
                .to_owned(),
        );
    };
    let (name, rest) = text.split_at(operator_index);
    let value = rest.trim_start_matches(is_operator_character);
    let operator = rest.trim_suffix(value);
    let value = value.trim();
    match (name.trim(), operator) {
        ("finding", "=") => find_name(value, "finding id", &list_known_finding_ids()).map(Predicate::Finding),
        ("finding", _) => Err(format!("expected = after `finding`, found {operator}")),
        ("severity", _) => parse_min_severity(operator, value).map(Predicate::MinSeverity),
        (name, _)
            if let Some(&(_, measure)) = MEASURES.iter().find(|(known_name, _)| *known_name == name) =>
        {
            match operator {
                ">" => parse_limit(measure, Operator::Greater, value),
                ">=" => parse_limit(measure, Operator::GreaterOrEqual, value),
                _ => Err(format!("expected > or >= after `{name}`, found {operator}")),
            }
        }
        (name, _) => {
            let names: Vec<&str> =
                MEASURES.iter().map(|(name, _)| *name).chain(["finding", "severity"]).collect();
            Err(describe_unknown_name(name, "quantity", &names))
        }
    }
}

/// Returns the finding ids of every source that the gate is given.
fn list_known_finding_ids() -> Vec<&'static str> {
    list_finding_ids().chain(SPARK_FINDING_IDS).collect()
}

/// Returns the lowest severity that satisfies the condition. `=` includes the higher severities, because a gate that
/// fails for a warning must also fail for a critical finding.
fn parse_min_severity(operator: &str, value: &str) -> Result<Severity, String> {
    let label = find_name(value, "severity", &Severity::ALL.map(Severity::as_label))?;
    let mut severities = Severity::ALL.into_iter().skip_while(|severity| severity.as_label() != label);
    let min_severity = match operator {
        "=" | ">=" => severities.next(),
        ">" => severities.nth(1),
        _ => return Err(format!("expected =, >= or > after `severity`, found {operator}")),
    };
    min_severity.ok_or_else(|| format!("no severity is above `{label}`; use severity={label}"))
}

/// Parses the limit `value` of `measure`. It is relative if it starts with a sign.
fn parse_limit(measure: Measure, operator: Operator, value: &str) -> Result<Predicate, String> {
    let is_duration = !matches!(measure, Measure::Overhead | Measure::FullGcs);
    let predicate = if let Some(magnitude) = value.strip_prefix(['+', '-']) {
        let sign = if value.starts_with('-') { -1.0 } else { 1.0 };
        let ratio_margin = parse_percentage(magnitude).map(|ratio| Margin::Ratio(sign * ratio));
        let seconds_margin = parse_seconds(magnitude).filter(|_| is_duration);
        let margin = ratio_margin.or(seconds_margin.map(|seconds| Margin::Seconds(sign * seconds)));
        margin.map(|margin| Predicate::Relative(measure, operator, margin))
    } else {
        let limit = match measure {
            _ if value == "0" => Some(0.0),
            Measure::Overhead => parse_percentage(value).filter(|&ratio| ratio <= 1.0),
            Measure::FullGcs => value.parse::<u32>().ok().map(f64::from),
            Measure::P50 | Measure::P90 | Measure::P99 | Measure::Max => parse_seconds(value),
        };
        limit.map(|limit| Predicate::Absolute(measure, operator, limit))
    };
    let expected = match measure {
        Measure::Overhead => "a percentage of the covered time such as 5%",
        Measure::FullGcs => "a count such as 0",
        Measure::P50 | Measure::P90 | Measure::P99 | Measure::Max => "a duration with a unit such as 200ms",
    };
    predicate.ok_or_else(|| {
        format!("expected {expected}, or a change from --baseline such as +20%; found {value:?}")
    })
}

/// Parses text such as `12.5%` into a ratio that is not negative.
fn parse_percentage(text: &str) -> Option<f64> {
    let number = text.strip_suffix('%')?.trim_end();
    let is_unsigned = number.starts_with(|character: char| character.is_ascii_digit() || character == '.');
    let percentage = number.parse::<f64>().ok().filter(|percentage| is_unsigned && percentage.is_finite())?;
    Some(percentage / 100.0)
}

/// Parses a duration with units, such as `200ms` or `1.5s`, into seconds.
fn parse_seconds(text: &str) -> Option<f64> {
    let duration = humantime::parse_duration(text).ok()?;
    Nanos::try_from(duration.as_nanos()).ok().map(to_seconds)
}

/// Returns the element of `known_names` that equals `name`. `noun` says in the error what the names are.
fn find_name(name: &str, noun: &str, known_names: &[&'static str]) -> Result<&'static str, String> {
    let known_name = known_names.iter().copied().find(|known_name| *known_name == name);
    known_name.ok_or_else(|| describe_unknown_name(name, noun, known_names))
}

/// Returns a message that suggests the element of `known_names` that is most similar to `name`, and lists them all.
fn describe_unknown_name(name: &str, noun: &str, known_names: &[&str]) -> String {
    let suggestion = format_suggestion(name, known_names);
    format!("unknown {noun} {name:?}{suggestion}; expected one of {}", known_names.join(", "))
}
