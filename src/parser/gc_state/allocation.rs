//! Derives allocated bytes from the growth of the heap between collections.

use crate::event::{Event, Sink};
use crate::state::schema::gc_state::AllocationRecord;

/// The heap's occupancy as of the latest collection.
#[derive(Clone, Debug, Default)]
pub struct AllocationTracker {
    /// The occupancy after the latest collection. `None` if that collection is missing from the log.
    used_bytes: Option<u64>,
    /// Logged sizes are rounded, so the heap can seem to shrink between collections. This is that shrinkage,
    /// which is subtracted from later growth.
    overcounted_bytes: u64,
    /// Whether CMS has just swept the old generation, so that the next young collection leaves only live objects.
    pub is_old_swept: bool,
}

impl AllocationTracker {
    pub fn for_empty_heap() -> AllocationTracker {
        AllocationTracker { used_bytes: Some(0), ..AllocationTracker::default() }
    }

    /// Resets all fields because collections are missing from the log. The next collection emits no allocated bytes.
    pub fn reset_baseline(&mut self) {
        *self = AllocationTracker::default();
    }

    /// Records a collection that reduced the heap from `peak_bytes` to `used_bytes`, and emits the growth before it.
    ///
    /// Emits nothing if the previous occupancy is unknown. If the heap seems to have shrunk, emits 0 and subtracts the
    /// shrinkage from later growth.
    #[inline]
    pub fn record_collection(&mut self, peak_bytes: u64, used_bytes: u64, sink: &mut impl Sink) {
        if let Some(previous_used_bytes) = self.used_bytes.replace(used_bytes) {
            let baseline_bytes = previous_used_bytes.saturating_add(self.overcounted_bytes);
            self.overcounted_bytes = baseline_bytes.saturating_sub(peak_bytes);
            sink.handle_event(Event::Allocated(peak_bytes.saturating_sub(baseline_bytes)));
        }
    }

    pub fn to_record(&self) -> AllocationRecord {
        AllocationRecord {
            used_bytes: self.used_bytes,
            overcounted_bytes: self.overcounted_bytes,
            is_old_swept: self.is_old_swept,
        }
    }

    pub fn from_record(record: AllocationRecord) -> AllocationTracker {
        AllocationTracker {
            used_bytes: record.used_bytes,
            overcounted_bytes: record.overcounted_bytes,
            is_old_swept: record.is_old_swept,
        }
    }
}
