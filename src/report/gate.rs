//! Evaluates the [`Condition`]s of `--fail-if` on the results of a report.
//!
//! A condition holds, is false, or cannot be evaluated. It is false only if the logs show that, so a gate never passes
//! for lack of data. A JVM without a collection is skipped if another JVM has one, because a window or a short life can
//! leave some JVMs of a fleet without any.

use super::ReportStatus;
use super::condition::{Condition, Margin, Measure, Operator, Predicate};
use crate::analysis::comparison::BaselineComparison;
use crate::analysis::formatting::format_count;
use crate::analysis::schema::{JvmSummary, Severity};
use crate::analysis::spark::SPARK_FINDING_IDS;
use crate::analysis::spark::schema::SparkSummary;
use crate::event::to_seconds;

/// The number of JVMs or findings that are listed for one condition.
const MAX_MESSAGES_PER_CONDITION: usize = 10;
/// Values whose relative difference is below this are equal. It absorbs the rounding of floating-point numbers.
const EQUALITY_TOLERANCE: f64 = 1e-12;

/// The results that conditions are evaluated on.
pub struct GateInputs<'a> {
    /// The worst JVM comes first.
    pub summaries: &'a [&'a JvmSummary],
    /// The findings of all sources.
    pub findings: Vec<GateFinding<'a>>,
    /// `None` without `--baseline`.
    pub baseline: Option<&'a BaselineComparison>,
    /// `None` without `--spark-events`.
    pub spark: Option<&'a SparkSummary>,
}

/// A finding of any source.
pub struct GateFinding<'a> {
    /// The name of the JVM or other source that has the finding.
    pub source_name: &'a str,
    pub id: &'a str,
    pub severity: Severity,
    pub evidence: &'a str,
}

impl<'a> GateInputs<'a> {
    /// Creates the inputs with the findings of `summaries` and `spark`.
    pub fn new(
        summaries: &'a [&'a JvmSummary],
        baseline: Option<&'a BaselineComparison>,
        spark: Option<&'a SparkSummary>,
    ) -> GateInputs<'a> {
        let jvm_findings =
            summaries.iter().flat_map(|jvm| jvm.findings.iter().map(|finding| (&*jvm.name, finding)));
        let spark_findings =
            spark.into_iter().flat_map(|spark| &spark.findings).map(|finding| ("Spark", &finding.finding));
        let findings = spark_findings.chain(jvm_findings).map(|(source_name, finding)| GateFinding {
            source_name,
            id: finding.id,
            severity: finding.severity,
            evidence: &finding.evidence,
        });
        GateInputs { summaries, findings: findings.collect(), baseline, spark }
    }
}

/// Evaluates `conditions`, and returns the most severe result. Appends to `messages` where each condition holds, or why
/// it cannot be evaluated.
pub fn evaluate_conditions(
    conditions: &[Condition],
    inputs: &GateInputs<'_>,
    messages: &mut Vec<String>,
) -> ReportStatus {
    let mut status = ReportStatus::Complete;
    for condition in conditions {
        let mut details = list_violations(condition.predicate, inputs);
        let mut result = "holds for";
        if details.is_empty() {
            details = list_missing_data(condition.predicate, inputs);
            result = "cannot be evaluated:";
            if !details.is_empty() {
                status = status.max(ReportStatus::Incomplete);
            }
        } else {
            status = ReportStatus::ConditionHolds;
        }
        if let unlisted_count @ 1.. = details.len().saturating_sub(MAX_MESSAGES_PER_CONDITION) {
            details.truncate(MAX_MESSAGES_PER_CONDITION);
            details.push(format_count(unlisted_count as u64, "further case"));
        }
        messages.extend(details.iter().map(|detail| format!("--fail-if '{condition}' {result} {detail}")));
    }
    status
}

/// Describes each JVM or finding for which `predicate` holds.
fn list_violations(predicate: Predicate, inputs: &GateInputs<'_>) -> Vec<String> {
    let describe_findings = |is_match: &dyn Fn(&&GateFinding<'_>) -> bool| {
        let describe_finding = |GateFinding { source_name, id, severity, evidence }: &GateFinding<'_>| {
            format!("{source_name}: {id} ({}). {evidence}", severity.as_label())
        };
        inputs.findings.iter().filter(is_match).map(describe_finding).collect()
    };
    match predicate {
        Predicate::Finding(id) => describe_findings(&|finding| finding.id == id),
        Predicate::MinSeverity(severity) => describe_findings(&|finding| finding.severity >= severity),
        Predicate::Absolute(measure, operator, limit) => {
            let describe_violation = |jvm: &&JvmSummary| {
                let value =
                    get_measure(jvm, measure).filter(|&value| exceeds_limit(value, operator, limit))?;
                let quantity = measure.get_quantity();
                let value_text = match measure {
                    Measure::FullGcs => format_count(value as u64, "Full GC"),
                    _ => format!("the {} is {}", quantity.get_title(), quantity.format_value(value)),
                };
                Some(format!("{}: {value_text}", jvm.name))
            };
            inputs.summaries.iter().filter_map(describe_violation).collect()
        }
        Predicate::Relative(measure, operator, margin) => {
            describe_regression(measure, operator, margin, inputs).into_iter().collect()
        }
    }
}

/// Describes the change of `measure` if it exceeds the baseline's value by `margin`. Returns `None` if either value is
/// unknown, or the new one is zero.
fn describe_regression(
    measure: Measure,
    operator: Operator,
    margin: Margin,
    inputs: &GateInputs<'_>,
) -> Option<String> {
    let quantity = measure.get_quantity();
    let change = inputs.baseline?.find_change(quantity)?;
    let (before, after) = change.before.zip(change.after)?;
    let limit = match margin {
        Margin::Ratio(ratio) => before + before * ratio,
        Margin::Seconds(seconds) => before + seconds,
    };
    let subject = match inputs.summaries {
        [jvm] => jvm.name.clone(),
        summaries => format!("the {} together", format_count(summaries.len() as u64, "JVM")),
    };
    (after > 0.0 && exceeds_limit(after, operator, limit)).then(|| {
        format!(
            "{subject}: {} went from {} in the baseline to {}{}",
            quantity.get_title(),
            quantity.format_value(before),
            quantity.format_value(after),
            change.format_change().map_or_default(|text| format!(" ({text})"))
        )
    })
}

/// Describes each reason why the logs cannot show that `predicate` is false.
fn list_missing_data(predicate: Predicate, inputs: &GateInputs<'_>) -> Vec<String> {
    let active_jvms = inputs.summaries.iter().filter(|jvm| jvm.has_gc_events());
    if active_jvms.clone().next().is_none() {
        return vec!["there is no collection in the logs, or between --since and --until".to_owned()];
    }
    let needs_covered_time = matches!(
        predicate,
        Predicate::Absolute(Measure::Overhead, ..)
            | Predicate::Relative(Measure::Overhead | Measure::FullGcs, ..)
    );
    let mut reasons = Vec::new();
    for jvm in active_jvms {
        if !jvm.pauses_are_logged || jvm.pauses.count == 0 {
            reasons.push(format!(
                "{} has no pauses logged; `gc-exporter check` prints the JVM options",
                jvm.name
            ));
        } else if needs_covered_time && jvm.overhead_ratio.is_none() {
            reasons
                .push(format!("{} has no timestamps; `gc-exporter check` prints the JVM options", jvm.name));
        }
    }
    reasons.extend(describe_missing_spark_data(predicate, inputs.spark));
    if let Predicate::Relative(measure, ..) = predicate
        && let Some(comparison) = inputs.baseline
        && comparison.find_change(measure.get_quantity()).is_none_or(|change| change.before.is_none())
    {
        let title = measure.get_quantity().get_title();
        reasons.push(format!("the baseline does not show the {title}. {}", comparison.notes.join(" ")));
    }
    reasons
}

/// Returns why `spark` cannot show that `predicate` is false, if `predicate` depends on Spark's findings.
fn describe_missing_spark_data(predicate: Predicate, spark: Option<&SparkSummary>) -> Option<String> {
    let is_spark_finding = matches!(predicate, Predicate::Finding(id) if SPARK_FINDING_IDS.contains(&id));
    let Some(spark) = spark else {
        return is_spark_finding.then(|| "that finding needs --spark-events".to_owned());
    };
    let unmeasured_count: u64 =
        spark.stages.iter().map(|stage| stage.task_count - stage.measured_task_count).sum();
    let is_needed = is_spark_finding || matches!(predicate, Predicate::MinSeverity(_));
    (is_needed && unmeasured_count > 0).then(|| {
        format!(
            "no GC log shows the pauses of {}; the report's notes say why",
            format_count(unmeasured_count, "Spark task")
        )
    })
}

/// Returns the value of `measure` in seconds, as a ratio or as a count. Returns `None` if `jvm` has no pauses or lacks
/// that value.
fn get_measure(jvm: &JvmSummary, measure: Measure) -> Option<f64> {
    let duration = match measure {
        _ if jvm.pauses.count == 0 => None,
        Measure::P50 => jvm.pauses.p50_seconds,
        Measure::P90 => jvm.pauses.p90_seconds,
        Measure::P99 => jvm.pauses.p99_seconds,
        Measure::Max => jvm.pauses.max_seconds,
        Measure::Overhead => return jvm.overhead_ratio,
        Measure::FullGcs => return Some(jvm.count_full_gcs() as f64),
    };
    duration.map(|duration| to_seconds(duration.0))
}

/// Compares `value` with `limit` by `operator`. Values within [`EQUALITY_TOLERANCE`] count as equal.
fn exceeds_limit(value: f64, operator: Operator, limit: f64) -> bool {
    let tolerance = limit.abs() * EQUALITY_TOLERANCE;
    match operator {
        Operator::Greater => value > limit + tolerance,
        Operator::GreaterOrEqual => value >= limit - tolerance,
    }
}
