//! [`TopList`], which keeps the highest-ranked items of a stream in bounded memory.

/// Items are compared by the first number, and then by the second.
pub type Rank = (u64, u64);

/// The `limit` items with the highest rank so far. Among equal ranks, earlier items are kept.
pub struct TopList<T> {
    limit: usize,
    /// In descending order of rank.
    entries: Vec<(Rank, T)>,
}

impl<T> TopList<T> {
    pub fn new(limit: usize) -> TopList<T> {
        TopList { limit, entries: Vec::new() }
    }

    /// Adds `item` if it ranks among the highest, and evicts the lowest item of a full list.
    pub fn insert(&mut self, rank: Rank, item: T) {
        let index = self.entries.partition_point(|(other_rank, _)| *other_rank >= rank);
        if index < self.limit {
            self.entries.truncate(self.limit - 1);
            self.entries.insert(index, (rank, item));
        }
    }

    /// Yields the items in descending order of rank.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|(_, item)| item)
    }

    /// Returns the items in descending order of rank.
    pub fn into_items(self) -> Vec<T> {
        self.entries.into_iter().map(|(_, item)| item).collect()
    }
}
