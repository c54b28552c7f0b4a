//! Limits the number of a target's series by folding label values into `other`.
//!
//! [`LabelLimits`] assigns each row of a [`LabelMap`] to a series. The assignment of a row depends only on the limits
//! and on the rows before it. Rows are never removed or reordered, so a value moves into or out of `other` only when
//! the limits change, which [`is_folding_changed`] detects.

use std::borrow::Cow;

use crate::config::{Detail, MetricsConfig};
use crate::event::{ExplicitGcCause, GcKind};
use crate::stats::{LabelMap, OTHER, Totals};

/// The number of series that are reserved for the causes of Full GCs and for explicit causes. Explicit Full GCs do not
/// use them, because they are never folded.
///
/// Parallel needs the most: eight causes of Full GCs, and a young collection for each of the five explicit causes.
const RESERVED_CAUSE_SERIES: usize = 13;

/// The limits of `detail: full`, which keep a target within 400 series.
const FULL_LIMITS: LabelLimits = LabelLimits {
    detail: Detail::Full,
    cycle_pause_phases: 6,
    concurrent_phases: 19,
    causes: 10,
    callers: 10,
    operations: 15,
};

/// The limits of `detail: compact`, which keep a target within 170 series.
const COMPACT_LIMITS: LabelLimits = LabelLimits {
    detail: Detail::Compact,
    cycle_pause_phases: 4,
    concurrent_phases: 4,
    causes: 4,
    callers: 2,
    operations: 0,
};

/// The limits of `detail: full` in the releases that wrote state format 1.
const VERSION_1_FULL_LIMITS: LabelLimits = LabelLimits { concurrent_phases: 20, causes: 16, ..FULL_LIMITS };

/// The limits of `detail: compact` in those releases.
const VERSION_1_COMPACT_LIMITS: LabelLimits =
    LabelLimits { cycle_pause_phases: 5, concurrent_phases: 12, causes: 6, callers: 3, ..COMPACT_LIMITS };

/// The number of values of each unbounded label that get their own series.
#[derive(Clone, Copy, Debug)]
pub struct LabelLimits {
    pub detail: Detail,
    pub cycle_pause_phases: usize,
    pub concurrent_phases: usize,
    /// The number of pairs of kind and cause, in addition to [`RESERVED_CAUSE_SERIES`].
    causes: usize,
    /// The number of pairs of caller and call site.
    callers: usize,
    /// Zero if and only if `detail` is compact, which does not export VM operations.
    pub operations: usize,
}

impl LabelLimits {
    /// Returns the limits of `config.detail`, unless `limits.label_values` overrides them.
    pub fn new(config: &MetricsConfig) -> LabelLimits {
        match (config.detail, config.limits.label_values) {
            (Detail::Full, None) => FULL_LIMITS,
            (Detail::Compact, None) => COMPACT_LIMITS,
            (Detail::Full, Some(limit)) => LabelLimits::from_array([limit; 5]),
            (Detail::Compact, Some(limit)) => LabelLimits::from_array([limit, limit, limit, limit, 0]),
        }
    }

    /// The inverse of `get_label_limits`. The detail level is compact if `operations` is zero.
    fn from_array(
        [cycle_pause_phases, concurrent_phases, causes, callers, operations]: [usize; 5],
    ) -> LabelLimits {
        let detail = if operations == 0 { Detail::Compact } else { Detail::Full };
        LabelLimits { detail, cycle_pause_phases, concurrent_phases, causes, callers, operations }
    }

    /// Returns the `kind` and `cause` labels of each row of `totals.collections`. An explicit Full GC always keeps its
    /// cause. Other Full GCs and explicit causes first use the `RESERVED_CAUSE_SERIES`. Of the remaining rows, those
    /// after the first `self.causes` get `other`.
    pub fn assign_cause_labels(self, totals: &Totals) -> impl Iterator<Item = [&str; 2]> {
        let mut reserved_count = 0;
        let mut ordinary_count = 0;
        totals.collections.get_rows().iter().map(move |row| {
            let is_full = row.group == GcKind::Full;
            let is_explicit = ExplicitGcCause::ALL.iter().any(|cause| cause.as_label() == &*row.label);
            let has_own_series = if is_full && is_explicit {
                true
            } else if (is_full || is_explicit) && reserved_count < RESERVED_CAUSE_SERIES {
                reserved_count += 1;
                true
            } else {
                ordinary_count += 1;
                ordinary_count <= self.causes
            };
            [row.group.as_label(), if has_own_series { &*row.label } else { OTHER }]
        })
    }

    /// Returns the `call_site`, `caller` and `origin` labels of each row of `totals.callers`. Rows after the first
    /// `self.callers` get `other`, except for their origin with `detail: full`.
    pub fn assign_caller_labels(self, totals: &Totals) -> impl Iterator<Item = [&str; 3]> {
        totals.callers.get_rows().iter().enumerate().map(move |(index, row)| match self.detail {
            _ if index < self.callers => [row.call_site.as_str(), &row.frame, &row.origin],
            Detail::Full => [OTHER, OTHER, &row.origin],
            Detail::Compact => [OTHER, OTHER, OTHER],
        })
    }
}

/// Returns the label value of each row of `table`: its own for the first `limit` rows, then `other`.
pub fn assign_labels<G, V>(table: &LabelMap<G, V>, limit: usize) -> impl Iterator<Item = &str>
where
    G: Clone + PartialEq,
    V: Default,
{
    table
        .get_rows()
        .iter()
        .enumerate()
        .map(move |(index, row)| if index < limit { &*row.label } else { OTHER })
}

/// Pairs each row of `table` with its item of `row_labels`, and merges the rows that have equal labels.
pub fn fold_rows<G, V, L>(
    table: &LabelMap<G, V>,
    row_labels: impl Iterator<Item = L>,
    merge: impl Fn(&mut V, &V),
) -> Vec<(L, Cow<'_, V>)>
where
    G: Clone + PartialEq,
    V: Clone + Default,
    L: PartialEq,
{
    fold_values(table.get_rows().iter().map(|row| &row.value), row_labels, merge)
}

/// Pairs each of `values` with its item of `row_labels`, and merges the values that have equal labels.
pub fn fold_values<'a, V: Clone, L: PartialEq>(
    values: impl Iterator<Item = &'a V>,
    row_labels: impl Iterator<Item = L>,
    merge: impl Fn(&mut V, &V),
) -> Vec<(L, Cow<'a, V>)> {
    let mut series: Vec<(L, Cow<'_, V>)> = Vec::new();
    for (value, labels) in values.zip(row_labels) {
        match series.iter_mut().find(|(series_labels, _)| *series_labels == labels) {
            Some((_, total)) => merge(total.to_mut(), value),
            None => series.push((labels, Cow::Borrowed(value))),
        }
    }
    series
}

/// Returns the limits that `metrics_config` sets on cycle pause phases, concurrent phases, causes, callers and VM
/// operations, in that order. The last is zero for `detail: compact`.
pub fn get_label_limits(metrics_config: &MetricsConfig) -> [usize; 5] {
    let limits = LabelLimits::new(metrics_config);
    [limits.cycle_pause_phases, limits.concurrent_phases, limits.causes, limits.callers, limits.operations]
}

/// Returns whether a change from `old_limits` to `new_limits` moves a value of `totals` into or out of an `other`
/// series. That series would then jump or decrease, so the caller must reset the counters.
///
/// Both limits are results of [`get_label_limits`].
pub fn is_folding_changed(totals: &Totals, old_limits: [usize; 5], new_limits: [usize; 5]) -> bool {
    let old = LabelLimits::from_array(old_limits);
    let new = LabelLimits::from_array(new_limits);
    // `compact` exports no operations. Comparing it as the default of `full` also detects a change of the operations'
    // series that takes two reloads, from `full` to `compact` and back with another limit.
    let get_operation_limit = |limits: LabelLimits| match limits.detail {
        Detail::Full => limits.operations,
        Detail::Compact => FULL_LIMITS.operations,
    };
    is_assignment_changed(&totals.cycle_pause_phases, old.cycle_pause_phases, new.cycle_pause_phases)
        || is_assignment_changed(&totals.phases, old.concurrent_phases, new.concurrent_phases)
        || is_assignment_changed(&totals.operations, get_operation_limit(old), get_operation_limit(new))
        || old.assign_cause_labels(totals).ne(new.assign_cause_labels(totals))
        || old.assign_caller_labels(totals).ne(new.assign_caller_labels(totals))
}

/// Like [`is_folding_changed`], for `totals` that were last shown by a release that wrote state format 1.
///
/// That format does not record the configuration, so `metrics_config` is assumed to have applied then too.
pub fn is_version_1_folding_changed(totals: &Totals, metrics_config: &MetricsConfig) -> bool {
    let new = LabelLimits::new(metrics_config);
    let old = match (metrics_config.detail, metrics_config.limits.label_values) {
        (Detail::Full, None) => VERSION_1_FULL_LIMITS,
        (Detail::Compact, None) => VERSION_1_COMPACT_LIMITS,
        _ => new,
    };
    // Those releases reserved no series for causes, and kept the origin of folded callers at every detail level.
    let old_causes = assign_labels(&totals.collections, old.causes);
    let old_callers = LabelLimits { detail: Detail::Full, ..old }.assign_caller_labels(totals);
    is_assignment_changed(&totals.cycle_pause_phases, old.cycle_pause_phases, new.cycle_pause_phases)
        || is_assignment_changed(&totals.phases, old.concurrent_phases, new.concurrent_phases)
        || old_causes.ne(new.assign_cause_labels(totals).map(|[_, cause]| cause))
        || old_callers.ne(new.assign_caller_labels(totals))
}

fn is_assignment_changed<G, V>(table: &LabelMap<G, V>, old_limit: usize, new_limit: usize) -> bool
where
    G: Clone + PartialEq,
    V: Default,
{
    assign_labels(table, old_limit).ne(assign_labels(table, new_limit))
}
