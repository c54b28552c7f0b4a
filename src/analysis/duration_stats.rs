//! [`DurationStats`], the count, sum and maximum of a series of durations.

use crate::event::Nanos;

/// The count, sum and maximum of the recorded durations. All are zero until one is recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DurationStats {
    pub count: u64,
    pub sum: Nanos,
    pub max: Nanos,
}

impl DurationStats {
    /// Adds one observation. The sum saturates, because a damaged log can contain any duration.
    #[inline]
    pub fn record_duration(&mut self, duration: Nanos) {
        self.count += 1;
        self.sum = self.sum.saturating_add(duration);
        self.max = self.max.max(duration);
    }
}
