//! A map and a set for the tables of one target, which nearly always have one entry and can have thousands.
//!
//! A `HashMap` allocates room for four entries and a `BTreeSet` for eleven, and a target has about ten tables.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;

/// A hash map that stores a single entry without an allocation. Its order of iteration is arbitrary.
pub enum SmallMap<K, V> {
    /// It has never had more than one entry.
    Inline(Option<(K, V)>),
    #[expect(clippy::box_collection, reason = "a HashMap has 48 bytes, which is more than most entries")]
    Hashed(Box<HashMap<K, V>>),
}

impl<K, V> Default for SmallMap<K, V> {
    fn default() -> Self {
        SmallMap::Inline(None)
    }
}

/// Each method behaves as that of `HashMap` with the same name.
impl<K: Eq + Hash, V> SmallMap<K, V> {
    pub fn len(&self) -> usize {
        match self {
            SmallMap::Inline(entry) => usize::from(entry.is_some()),
            SmallMap::Hashed(map) => map.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        match self {
            SmallMap::Inline(Some((own_key, value))) if K::borrow(own_key) == key => Some(value),
            SmallMap::Inline(_) => None,
            SmallMap::Hashed(map) => map.get(key),
        }
    }

    pub fn get_mut<Q: Eq + Hash + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        match self {
            SmallMap::Inline(Some((own_key, value))) if K::borrow(own_key) == key => Some(value),
            SmallMap::Inline(_) => None,
            SmallMap::Hashed(map) => map.get_mut(key),
        }
    }

    pub fn remove<Q: Eq + Hash + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        match self {
            SmallMap::Inline(entry) => {
                entry.take_if(|(own_key, _)| K::borrow(own_key) == key).map(|(_, value)| value)
            }
            SmallMap::Hashed(map) => map.remove(key),
        }
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.remove(&key);
        self.get_or_insert_with(key, || value);
    }

    /// Returns the value of `key`, after inserting the result of `create_value` if there is none.
    pub fn get_or_insert_with(&mut self, key: K, create_value: impl FnOnce() -> V) -> &mut V {
        if let SmallMap::Inline(entry) = self
            && let Some((other_key, other_value)) = entry.take_if(|(own_key, _)| *own_key != key)
        {
            *self = SmallMap::Hashed(Box::new(HashMap::from([(other_key, other_value)])));
        }
        match self {
            SmallMap::Inline(entry) => &mut entry.get_or_insert_with(|| (key, create_value())).1,
            SmallMap::Hashed(map) => map.entry(key).or_insert_with(create_value),
        }
    }

    pub fn retain(&mut self, mut is_retained: impl FnMut(&K, &mut V) -> bool) {
        match self {
            SmallMap::Inline(entry) => _ = entry.take_if(|(key, value)| !is_retained(key, value)),
            SmallMap::Hashed(map) => map.retain(is_retained),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        let (entry, map) = match self {
            SmallMap::Inline(entry) => (entry.as_ref().map(|(key, value)| (key, value)), None),
            SmallMap::Hashed(map) => (None, Some(map.iter())),
        };
        entry.into_iter().chain(map.unwrap_or_default())
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        let (entry, map) = match self {
            SmallMap::Inline(entry) => (entry.as_mut().map(|(_, value)| value), None),
            SmallMap::Hashed(map) => (None, Some(map.values_mut())),
        };
        entry.into_iter().chain(map.unwrap_or_default())
    }
}

/// An ordered set in one vector. A change moves the greater items, so it suits a set that mostly changes at its end.
pub struct SortedSet<T>(Vec<T>);

impl<T> Default for SortedSet<T> {
    fn default() -> Self {
        SortedSet(Vec::with_capacity(1))
    }
}

impl<T: Ord> SortedSet<T> {
    /// Returns the items in ascending order.
    pub fn as_slice(&self) -> &[T] {
        &self.0
    }

    pub fn insert(&mut self, item: T) {
        if let Err(index) = self.0.binary_search(&item) {
            self.0.insert(index, item);
        }
    }

    pub fn remove(&mut self, item: &T) {
        if let Ok(index) = self.0.binary_search(item) {
            self.0.remove(index);
        }
    }

    pub fn retain(&mut self, is_retained: impl FnMut(&T) -> bool) {
        self.0.retain(is_retained);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    #[test]
    fn small_map_equals_std_map_after_random_changes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut actual = SmallMap::default();
            let mut expected = BTreeMap::new();
            for value in 0..8 {
                let key = random.u8(..3);
                match random.u8(..4) {
                    0 => {
                        actual.insert(key, value);
                        expected.insert(key, value);
                    }
                    1 => assert_eq!(
                        actual.get_or_insert_with(key, || value),
                        expected.entry(key).or_insert(value)
                    ),
                    2 => assert_eq!(actual.remove(&key), expected.remove(&key)),
                    _ => {
                        actual.retain(|other_key, _| *other_key == key);
                        expected.retain(|other_key, _| *other_key == key);
                    }
                }
                assert_eq!(actual.get(&key), expected.get(&key));
                assert_eq!(actual.get_mut(&key), expected.get_mut(&key));
                assert_eq!(actual.len(), expected.len());
                assert_eq!(actual.values_mut().count(), expected.len());
                assert_eq!(
                    actual.iter().map(|(key, value)| (*key, *value)).collect::<BTreeMap<_, _>>(),
                    expected
                );
            }
        }
    }

    #[test]
    fn sorted_set_equals_std_set_after_random_changes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut actual = SortedSet::default();
        let mut expected = BTreeSet::new();
        for _ in 0..500 {
            let item = random.u8(..10);
            if random.bool() {
                actual.insert(item);
                expected.insert(item);
            } else {
                actual.remove(&item);
                expected.remove(&item);
            }
            assert!(actual.as_slice().iter().eq(&expected));
        }
    }
}
