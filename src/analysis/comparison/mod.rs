//! Compares the logs of a report with those of its baseline.
//!
//! [`compare_with_baseline`] takes one [`JvmPool`] for each side, because the JVMs of two test runs have different
//! names and can differ in number. Its result, [`BaselineComparison`], is plain data that is serialized as the key
//! `baseline` of `report --format json`. A value that one side's logs do not provide is `None`, and never zero.

mod quantity;

use std::cmp::{Ordering, Reverse};

use serde::Serialize;

pub use self::quantity::{JvmPool, Quantity};
use super::formatting::{format_count, format_percentage};
use super::schema::{Finding, Seconds, Severity};
use crate::event::Nanos;

/// A smaller relative change counts as unchanged. Percentiles are accurate to 1% on each side.
const MIN_CHANGE_RATIO: f64 = 0.05;

/// What got better and worse since the baseline.
#[derive(Debug, Serialize)]
pub struct BaselineComparison {
    /// The logs of `--baseline`.
    pub before: ComparedLogs,
    /// The logs of the report.
    pub after: ComparedLogs,
    /// One entry for each [`Quantity`].
    pub quantities: Vec<QuantityChange>,
    /// One entry for each finding id on either side, the most severe first.
    pub findings: Vec<FindingChange>,
    /// Sentences that say what limits the comparison.
    pub notes: Vec<String>,
}

/// The logs on one side of a comparison.
#[derive(Debug, Serialize)]
pub struct ComparedLogs {
    /// The `jvm` labels.
    #[serde(rename = "jvms")]
    pub names: Vec<String>,
    /// The sum of their covered times.
    pub covered_seconds: Option<Seconds>,
}

/// The values of one quantity on both sides.
#[derive(Debug, Serialize)]
pub struct QuantityChange {
    pub quantity: Quantity,
    pub before: Option<f64>,
    pub after: Option<f64>,
    /// The difference divided by `before`. `None` if a value is missing, or if it has risen from zero.
    pub change_ratio: Option<f64>,
    pub verdict: ChangeVerdict,
}

/// The highest severity of one finding id on both sides. `None` if a side does not have the finding.
#[derive(Debug, Serialize)]
pub struct FindingChange {
    pub id: &'static str,
    pub title: &'static str,
    pub before: Option<Severity>,
    pub after: Option<Severity>,
    pub verdict: ChangeVerdict,
}

/// How a quantity or finding has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeVerdict {
    Better,
    Worse,
    Unchanged,
    /// One of [`Quantity::CONTEXT`] has changed.
    Changed,
    /// The logs of one side do not provide the value.
    Unknown,
}

impl BaselineComparison {
    /// Returns the entry of `quantities` for `quantity`.
    pub fn find_change(&self, quantity: Quantity) -> Option<&QuantityChange> {
        self.quantities.iter().find(|change| change.quantity == quantity)
    }
}

impl ChangeVerdict {
    /// Returns the name that the output uses.
    pub fn as_label(self) -> &'static str {
        match self {
            ChangeVerdict::Better => "better",
            ChangeVerdict::Worse => "worse",
            ChangeVerdict::Unchanged => "unchanged",
            ChangeVerdict::Changed => "changed",
            ChangeVerdict::Unknown => "unknown",
        }
    }
}

impl QuantityChange {
    /// Compares `before` with `after`. The verdict is unknown if either is missing, and unchanged if the difference is
    /// negligible or below [`MIN_CHANGE_RATIO`].
    fn new(quantity: Quantity, before: Option<f64>, after: Option<f64>) -> QuantityChange {
        let Some((old_value, new_value)) = before.zip(after) else {
            return QuantityChange {
                quantity,
                before,
                after,
                change_ratio: None,
                verdict: ChangeVerdict::Unknown,
            };
        };
        let ratio = if new_value == old_value { 0.0 } else { (new_value - old_value) / old_value };
        let is_negligible = (new_value - old_value).abs() < quantity.get_negligible_difference();
        let verdict = if is_negligible || ratio.abs() < MIN_CHANGE_RATIO {
            ChangeVerdict::Unchanged
        } else if Quantity::CONTEXT.contains(&quantity) {
            ChangeVerdict::Changed
        } else if ratio < 0.0 {
            ChangeVerdict::Better
        } else {
            ChangeVerdict::Worse
        };
        QuantityChange { quantity, before, after, change_ratio: ratio.is_finite().then_some(ratio), verdict }
    }

    /// Formats the change as a signed percentage, such as `-12.5%`. Returns `None` if it has no `change_ratio`.
    pub fn format_change(&self) -> Option<String> {
        self.change_ratio.map(|ratio| {
            let sign = if ratio < 0.0 { '-' } else { '+' };
            let rounded_ratio = (ratio.abs() * 1000.0).round() / 1000.0;
            format!("{sign}{}", format_percentage(rounded_ratio))
        })
    }
}

/// Compares the JVMs of a report, `after`, with those of its baseline, `before`.
pub fn compare_with_baseline(before: &JvmPool<'_>, after: &JvmPool<'_>) -> BaselineComparison {
    let compare_quantity = |quantity| {
        QuantityChange::new(quantity, before.compute_value(quantity), after.compute_value(quantity))
    };
    let mut notes = describe_missing_data(before, "the baseline");
    notes.extend(describe_missing_data(after, "the new logs"));
    BaselineComparison {
        before: summarize_pool(before),
        after: summarize_pool(after),
        quantities: Quantity::COSTS.into_iter().chain(Quantity::CONTEXT).map(compare_quantity).collect(),
        findings: compare_findings(before, after),
        notes,
    }
}

fn summarize_pool(pool: &JvmPool<'_>) -> ComparedLogs {
    let covered_times = pool.summaries.iter().filter_map(|jvm| Some(jvm.covered_seconds?.0));
    ComparedLogs {
        names: pool.summaries.iter().map(|jvm| jvm.name.clone()).collect(),
        covered_seconds: covered_times.reduce(Nanos::saturating_add).map(Seconds),
    }
}

/// Compares the severities of each finding id. The verdict is unknown if a side lacks the finding and logs no pauses,
/// because most findings need those.
fn compare_findings(before: &JvmPool<'_>, after: &JvmPool<'_>) -> Vec<FindingChange> {
    let find_severity = |pool, id| {
        list_findings(pool).filter(|finding| finding.id == id).map(|finding| finding.severity).max()
    };
    let has_pauses = |pool: &JvmPool<'_>| pool.summaries.iter().any(|jvm| jvm.pauses.count > 0);
    let mut changes: Vec<FindingChange> = Vec::new();
    for &Finding { id, title, .. } in list_findings(after).chain(list_findings(before)) {
        if changes.iter().any(|change| change.id == id) {
            continue;
        }
        let old_severity = find_severity(before, id);
        let new_severity = find_severity(after, id);
        let is_known =
            (old_severity.is_some() || has_pauses(before)) && (new_severity.is_some() || has_pauses(after));
        let verdict = match new_severity.cmp(&old_severity) {
            _ if !is_known => ChangeVerdict::Unknown,
            Ordering::Less => ChangeVerdict::Better,
            Ordering::Equal => ChangeVerdict::Unchanged,
            Ordering::Greater => ChangeVerdict::Worse,
        };
        let get_sort_key = |change: &FindingChange| Reverse((change.after, change.before));
        let change = FindingChange { id, title, before: old_severity, after: new_severity, verdict };
        changes.insert(changes.partition_point(|other| get_sort_key(other) <= get_sort_key(&change)), change);
    }
    changes
}

fn list_findings<'a>(pool: &'a JvmPool<'a>) -> impl Iterator<Item = &'a Finding> {
    pool.summaries.iter().flat_map(|jvm| &jvm.findings)
}

/// Returns a sentence for each reason why JVMs of `pool`, which is called `side_name`, are left out of a quantity.
fn describe_missing_data(pool: &JvmPool<'_>, side_name: &str) -> Vec<String> {
    if !pool.has_gc_events() {
        return vec![format!("There is no collection in {side_name}, so nothing can be compared.")];
    }
    let active_jvms = || pool.summaries.iter().filter(|jvm| jvm.has_gc_events());
    let gaps = [
        (
            active_jvms().filter(|jvm| !jvm.pauses_are_logged).count(),
            "pauses",
            "pause times and the overhead",
        ),
        (
            active_jvms().filter(|jvm| jvm.covered_seconds.is_none()).count(),
            "timestamps",
            "rates and the overhead",
        ),
    ];
    let mut notes = Vec::new();
    for (jvm_count, missing_data, quantities) in gaps.into_iter().filter(|gap| gap.0 > 0) {
        let jvms = format_count(jvm_count as u64, "JVM");
        notes.push(format!(
            "In {side_name}, {jvms} logged no {missing_data}, so {quantities} omit that part."
        ));
    }
    notes
}
