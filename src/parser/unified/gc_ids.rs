//! Counts the GC ids that a log skips, each of which is a collection that is missing from it.

use arrayvec::ArrayVec;

/// A gap of up to this many ids can still be filled, because a nested collection ends before the outer one.
const MAX_PENDING_IDS: usize = 2;

/// The GC ids that one run has logged.
#[derive(Clone, Debug, Default)]
pub struct GcIdTracker {
    highest_id: Option<u32>,
    /// The skipped ids directly below `highest_id`. They count as missed when a higher id appears.
    pending_ids: ArrayVec<u32, MAX_PENDING_IDS>,
}

impl GcIdTracker {
    /// Restores a tracker. Any `pending_ids` beyond the limit are dropped.
    pub fn new(highest_id: Option<u32>, pending_ids: &[u32]) -> GcIdTracker {
        GcIdTracker { highest_id, pending_ids: pending_ids.iter().copied().take(MAX_PENDING_IDS).collect() }
    }

    #[inline]
    pub fn get_highest_id(&self) -> Option<u32> {
        self.highest_id
    }

    pub fn get_pending_ids(&self) -> &[u32] {
        &self.pending_ids
    }

    /// The fast path of [`Self::record_id`]. Returns whether `gc_id` is the highest id, or follows it while no id is
    /// pending. In that case it is recorded.
    #[inline]
    pub fn try_continue_sequence(&mut self, gc_id: u32) -> bool {
        let Some(highest_id) = &mut self.highest_id else { return false };
        if gc_id.checked_sub(1) == Some(*highest_id) && self.pending_ids.is_empty() {
            *highest_id = gc_id;
        }
        *highest_id == gc_id
    }

    /// Records `gc_id`, and returns how many ids it shows to be missed.
    ///
    /// A new highest id makes the pending ids count as missed. The ids that it skips become pending, or count at once
    /// if they exceed `MAX_PENDING_IDS`. A lower id stops being pending, and gives 0.
    #[inline]
    pub fn record_id(&mut self, gc_id: u32) -> u32 {
        let expected_id = self.highest_id.map_or(gc_id, |highest_id| highest_id.saturating_add(1));
        if gc_id < expected_id {
            self.pending_ids.retain(|pending_id| *pending_id != gc_id);
            return 0;
        }
        self.highest_id = Some(gc_id);
        let expired_count = self.expire_pending_ids();
        let skipped_count = gc_id - expected_id;
        if skipped_count as usize > MAX_PENDING_IDS {
            return expired_count.saturating_add(skipped_count);
        }
        self.pending_ids.extend(expected_id..gc_id);
        expired_count
    }

    /// Removes all pending ids, and returns their number.
    pub fn expire_pending_ids(&mut self) -> u32 {
        self.pending_ids.take().len() as u32
    }

    /// Removes all pending ids except `retained_id`, and returns how many it removed.
    pub fn expire_pending_ids_except(&mut self, retained_id: Option<u32>) -> u32 {
        let previous_count = self.pending_ids.len();
        self.pending_ids.retain(|pending_id| Some(*pending_id) == retained_id);
        (previous_count - self.pending_ids.len()) as u32
    }
}
