//! The counts of a histogram's consecutive buckets.
//!
//! A target has up to 30 histograms of about 70 buckets, and most counts are small. [`BucketCounts`] therefore uses 16
//! bits for each count until one of them needs more.

/// A list of counts without spare capacity. It is `Narrow` if and only if no count has exceeded `u16::MAX`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BucketCounts {
    Narrow(Box<[u16]>),
    Wide(Box<[u64]>),
}

impl Default for BucketCounts {
    fn default() -> BucketCounts {
        BucketCounts::Narrow(Box::default())
    }
}

impl BucketCounts {
    pub fn from_counts(counts: Vec<u64>) -> BucketCounts {
        let mut narrow_counts = Vec::with_capacity(counts.len());
        for &count in &counts {
            let Ok(narrow_count) = u16::try_from(count) else { return BucketCounts::Wide(counts.into()) };
            narrow_counts.push(narrow_count);
        }
        BucketCounts::Narrow(narrow_counts.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let (narrow_counts, wide_counts): (&[u16], &[u64]) = match self {
            BucketCounts::Narrow(counts) => (counts, &[]),
            BucketCounts::Wide(counts) => (&[], counts),
        };
        narrow_counts.iter().copied().map(u64::from).chain(wide_counts.iter().copied())
    }

    /// Adds `amount` to the count at `index`. Returns `None`, and changes nothing, if there is no such count or the sum
    /// needs more bits. [`BucketCounts::add_with_padding`] handles those cases.
    #[inline]
    pub fn try_add(&mut self, index: usize, amount: u64) -> Option<()> {
        match self {
            BucketCounts::Narrow(counts) => {
                let count = counts.get_mut(index)?;
                *count = count.checked_add(amount.try_into().ok()?)?;
            }
            BucketCounts::Wide(counts) => {
                let count = counts.get_mut(index)?;
                *count = count.wrapping_add(amount);
            }
        }
        Some(())
    }

    /// Prepends `prefix_length` zeros, appends zeros up to `index`, and then adds `amount` to the count at `index`.
    #[cold]
    pub fn add_with_padding(&mut self, prefix_length: usize, index: usize, amount: u64) {
        let mut counts: Vec<u64> = std::iter::repeat_n(0, prefix_length).chain(self.iter()).collect();
        counts.resize(counts.len().max(index + 1), 0);
        counts[index] = counts[index].wrapping_add(amount);
        *self = BucketCounts::from_counts(counts);
    }
}
