//! [`TaskIdSet`], which detects a second `TaskEnd` for one task.

use std::collections::BTreeMap;

/// A set of task ids, stored as ranges. Spark assigns ids consecutively, so the number of ranges follows the number of
/// tasks that run at the same time.
#[derive(Debug, Default)]
pub struct TaskIdSet {
    /// The last id of each range by its first id. Ranges neither overlap nor touch.
    ranges: BTreeMap<u64, u64>,
}

impl TaskIdSet {
    /// Adds `id`. Returns false if the set already had it.
    pub fn insert(&mut self, id: u64) -> bool {
        let first_id = match self.ranges.range(..=id).next_back() {
            Some((_, &last_id)) if id <= last_id => return false,
            Some((&first_id, &last_id)) if id == last_id + 1 => first_id,
            _ => id,
        };
        let following_range_end = id.checked_add(1).and_then(|next_id| self.ranges.remove(&next_id));
        self.ranges.insert(first_id, following_range_end.unwrap_or(id));
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn insert_agrees_with_hash_set_and_merges_adjacent_ranges() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut ids = TaskIdSet::default();
        let mut expected_ids = HashSet::new();
        for _ in 0..10_000 {
            let id = random.u64(..300);
            assert_eq!(ids.insert(id), expected_ids.insert(id), "id {id}");
        }
        assert_eq!(ids.ranges, BTreeMap::from([(0, 299)]));
        assert!(ids.insert(u64::MAX));
        assert!(!ids.insert(u64::MAX));
    }
}
