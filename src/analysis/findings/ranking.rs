//! [`Diagnosis`], the matches of all rules in the order in which they are reported.
//!
//! Matches are ordered by severity and then by cost. A cause that explains a symptom takes the symptom's rank if that
//! is higher, so it always precedes the symptom and is never less severe.

use std::cmp::Reverse;

use strum::VariantArray;

use super::{FindingId, FindingInputs, RuleMatch};
use crate::analysis::schema::Severity;
use crate::event::Nanos;
use crate::sorting::CompactSort;

/// The problems that one JVM's log shows.
pub struct Diagnosis {
    /// In the order in which they are reported.
    pub(super) matches: Vec<(FindingId, RuleMatch)>,
}

impl Diagnosis {
    /// Applies every rule to `inputs`, raises each cause to the rank and severity of its symptoms, and orders the
    /// matches. Drops `OversizedHeap` if a warning or critical finding depends on the heap's size.
    pub(super) fn from_inputs(inputs: &FindingInputs<'_>) -> Diagnosis {
        let apply_rule = |&id: &FindingId| Some((id, id.get_definition().1(inputs)?));
        let mut matches: Vec<(FindingId, RuleMatch)> =
            FindingId::VARIANTS.iter().filter_map(apply_rule).collect();
        if matches
            .iter()
            .any(|(id, rule_match)| rule_match.severity > Severity::Info && depends_on_heap_size(*id))
        {
            // The pauses of such a JVM do not predict those in a smaller heap.
            matches.retain(|(id, _)| *id != FindingId::OversizedHeap);
        }

        // Symptoms are declared after their causes, so their ranks are final when a cause is visited.
        let mut ranks = [(Severity::Info, 0); FindingId::VARIANTS.len()];
        for index in (0..matches.len()).rev() {
            let (id, cause) = &matches[index];
            let symptoms = matches[index + 1..].iter().filter(|symptom| is_cause_of(cause, symptom));
            let rank = symptoms.map(|(id, _)| ranks[*id as usize]).fold(get_own_rank(*id, cause), Ord::max);
            ranks[*id as usize] = rank;
            matches[index].1.severity = rank.0;
        }
        matches.sort_compactly_by_key(|(id, _)| Reverse(ranks[*id as usize]));
        Diagnosis { matches }
    }

    fn find_match(&self, id: FindingId) -> Option<&(FindingId, RuleMatch)> {
        self.matches.iter().find(|(match_id, _)| *match_id == id)
    }

    /// Returns the ids of the findings in the order in which they are reported.
    pub fn list_ids(&self) -> impl Iterator<Item = FindingId> {
        self.matches.iter().map(|(id, _)| *id)
    }

    /// Returns the severity of the finding `id`, or `None` if the log does not show it.
    pub fn get_severity(&self, id: FindingId) -> Option<Severity> {
        self.find_match(id).map(|(_, rule_match)| rule_match.severity)
    }

    /// Returns the cost of the finding `id`, or `None` if the log does not show the finding or its cost.
    pub fn get_cost(&self, id: FindingId) -> Option<Nanos> {
        self.find_match(id)?.1.cost
    }

    /// Returns the number of occurrences of the finding `id`, or zero if it has none.
    pub fn get_count(&self, id: FindingId) -> u64 {
        self.find_match(id).and_then(|(_, rule_match)| rule_match.count).unwrap_or(0)
    }

    /// Whether the finding `id` is a warning or critical.
    pub fn has_warning(&self, id: FindingId) -> bool {
        self.get_severity(id) >= Some(Severity::Warning)
    }

    /// Returns the title of the first finding that explains the finding `id`.
    pub fn find_cause_title(&self, id: FindingId) -> Option<&'static str> {
        let symptom = self.find_match(id)?;
        let mut other_matches = self.matches.iter().filter(|(cause_id, _)| *cause_id != id);
        other_matches
            .find(|(_, cause)| is_cause_of(cause, symptom))
            .map(|(cause_id, _)| cause_id.get_definition().0)
    }
}

/// Whether the finding `id` can change with the size of the heap.
fn depends_on_heap_size(id: FindingId) -> bool {
    use FindingId::{ExplicitGc, LongSafepoints, MetaspaceGc, SlowTimeToSafepoint};
    !matches!(id, ExplicitGc | MetaspaceGc | SlowTimeToSafepoint | LongSafepoints)
}

/// Returns the severity and the cost by which a match is ordered. A problem that ends the JVM outranks any delay of
/// the same severity. So does an oversized heap, because the delays of its severity are negligible.
fn get_own_rank(id: FindingId, rule_match: &RuleMatch) -> (Severity, Nanos) {
    use FindingId::{GrowingLiveSet, HeapExhausted, OutOfMemory, OversizedHeap};
    let outranks_delays = matches!(id, GrowingLiveSet | HeapExhausted | OutOfMemory | OversizedHeap);
    (rule_match.severity, if outranks_delays { Nanos::MAX } else { rule_match.cost.unwrap_or(0) })
}

/// Whether `cause` explains `symptom`. It must be at least a warning. If it has a cost, that must be half of the
/// symptom's, or a fifth for `high_overhead`, to which every pause contributes.
fn is_cause_of(cause: &RuleMatch, (symptom_id, symptom): &(FindingId, RuleMatch)) -> bool {
    let symptom_cost = symptom.cost.unwrap_or(0);
    let is_explained = match (*symptom_id, cause.cost) {
        (FindingId::HighOverhead, Some(cost)) => cost >= symptom_cost / 5,
        (id, cost) => cause.symptoms.contains(&id) && cost.is_none_or(|cost| cost >= symptom_cost / 2),
    };
    is_explained && cause.severity > Severity::Info
}
