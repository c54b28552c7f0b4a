//! [`CompactSort`] and [`CollectMap`], which order elements with little machine code for each element type.
//!
//! Each use of the standard library's sort compiles to 5 to 15 KB, and the image has a size limit. [`CompactSort`] shares
//! one compiled sort of indices, at the cost of an allocation and an indirect call for each comparison. Code that sorts
//! for each event or series uses the standard methods.

use std::cmp::Ordering;
use std::collections::BTreeMap;

/// Builds a map by insertion. `Iterator::collect` would compile a sort of the entries.
pub trait CollectMap<K: Ord, V>: Iterator<Item = (K, V)> + Sized {
    /// Returns the map of all entries. The last of several entries with the same key is kept.
    fn collect_map(self) -> BTreeMap<K, V> {
        let mut map = BTreeMap::new();
        map.extend(self);
        map
    }
}

impl<K: Ord, V, I: Iterator<Item = (K, V)>> CollectMap<K, V> for I {}

/// Stable sorts of a slice.
pub trait CompactSort<T> {
    /// Sorts in ascending order.
    fn sort_compactly(&mut self)
    where
        T: Ord,
    {
        self.sort_compactly_by(T::cmp);
    }

    /// Sorts in the order that `compare` defines.
    fn sort_compactly_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Sorts in ascending order of the keys. `get_key` is called once for each element.
    fn sort_compactly_by_key<K: Ord>(&mut self, get_key: impl FnMut(&T) -> K);
}

impl<T> CompactSort<T> for [T] {
    fn sort_compactly_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = sort_indices(self.len(), &|left, right| compare(&self[left], &self[right]));
        apply_order(order, &mut |left, right| self.swap(left, right));
    }

    fn sort_compactly_by_key<K: Ord>(&mut self, get_key: impl FnMut(&T) -> K) {
        let keys: Vec<K> = self.iter().map(get_key).collect();
        let order = sort_indices(keys.len(), &|left, right| keys[left].cmp(&keys[right]));
        apply_order(order, &mut |left, right| self.swap(left, right));
    }
}

/// Returns the indices below `length` in the order that `compare` defines. Equal elements keep their order.
#[inline(never)]
fn sort_indices(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..length).collect();
    indices.sort_by(|&left, &right| compare(left, right));
    indices
}

/// Calls `swap` so that the element at the index `order[i]` moves to the index `i`, for every `i`.
#[inline(never)]
fn apply_order(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for cycle_start in 0..order.len() {
        let mut index = cycle_start;
        // An index that refers to itself is in place, so each cycle of the permutation is followed once.
        loop {
            let source_index = std::mem::replace(&mut order[index], index);
            if source_index == cycle_start {
                break;
            }
            swap(index, source_index);
            index = source_index;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_method_agrees_with_the_standard_stable_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in 0..100 {
            let values: Vec<(u8, usize)> = (0..length).map(|index| (rng.u8(..10), index)).collect();
            let mut expected = values.clone();
            expected.sort_by_key(|(key, _)| *key);
            let mut results = [values.clone(), values.clone(), values];
            results[0].sort_compactly();
            results[1].sort_compactly_by(|left, right| left.0.cmp(&right.0));
            results[2].sort_compactly_by_key(|(key, _)| *key);
            assert!(results.iter().all(|result| *result == expected), "{results:?}");
        }
    }
}
