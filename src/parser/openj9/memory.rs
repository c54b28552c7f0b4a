//! Collects the heap's sizes around one exclusive section, from the `<mem-info>` of its increments.

use super::tag::Tag;
use crate::state::schema::openj9::{HeapSampleRecord, SampleSlotRecord, SectionMemoryRecord};

/// One `<mem-info>`, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeapSample {
    pub committed: u64,
    free: u64,
    /// The size of the survivor space, which holds no objects between scavenges but is always logged as full. IBM J9
    /// R2.6 logs no such space, and leaves it out of `committed`.
    survivor_capacity: u64,
}

impl HeapSample {
    /// Returns the part of the committed heap that can hold objects.
    pub fn get_usable_bytes(self) -> u64 {
        self.committed.saturating_sub(self.survivor_capacity)
    }

    pub fn get_used_bytes(self) -> u64 {
        self.get_usable_bytes().saturating_sub(self.free)
    }
}

/// Which sample the lines of the open `<gc-start>` or `<gc-end>` describe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleSlot {
    Before,
    After,
}

/// The heap before the first increment of a section, and after its last.
#[derive(Clone, Debug, Default)]
pub struct SectionMemory {
    pub before: Option<HeapSample>,
    pub after: Option<HeapSample>,
    /// `None` while the lines describe neither sample.
    open_slot: Option<SampleSlot>,
}

impl SectionMemory {
    /// Directs the following lines to `slot`, unless an earlier increment has given the heap before the section.
    pub fn open_slot(&mut self, slot: SampleSlot) {
        self.open_slot = (slot == SampleSlot::After || self.before.is_none()).then_some(slot);
    }

    pub fn close_slot(&mut self) {
        self.open_slot = None;
    }

    /// Replaces the sample of the open slot with the totals of a `<mem-info>`.
    pub fn record_totals(&mut self, tag: Tag<'_>) {
        if let Some(sample) = self.get_open_sample() {
            let sizes = tag.parse_integer("free").zip(tag.parse_integer("total"));
            *sample = sizes.map(|(free, committed)| HeapSample { committed, free, survivor_capacity: 0 });
        }
    }

    /// Adds the survivor space's `<mem>` to the sample of the open slot.
    pub fn record_survivor_space(&mut self, tag: Tag<'_>) {
        if let Some(Some(sample)) = self.get_open_sample() {
            sample.survivor_capacity = tag.parse_integer("total").unwrap_or(0);
        }
    }

    fn get_open_sample(&mut self) -> Option<&mut Option<HeapSample>> {
        self.open_slot.map(|slot| match slot {
            SampleSlot::Before => &mut self.before,
            SampleSlot::After => &mut self.after,
        })
    }

    pub fn to_record(&self) -> SectionMemoryRecord {
        let to_record = |sample: HeapSample| HeapSampleRecord {
            committed_bytes: sample.committed,
            free_bytes: sample.free,
            survivor_capacity_bytes: sample.survivor_capacity,
        };
        SectionMemoryRecord {
            before: self.before.map(to_record),
            after: self.after.map(to_record),
            open_slot: self.open_slot.map(|slot| match slot {
                SampleSlot::Before => SampleSlotRecord::Before,
                SampleSlot::After => SampleSlotRecord::After,
            }),
        }
    }

    pub fn from_record(record: SectionMemoryRecord) -> SectionMemory {
        let from_record = |record: HeapSampleRecord| HeapSample {
            committed: record.committed_bytes,
            free: record.free_bytes,
            survivor_capacity: record.survivor_capacity_bytes,
        };
        SectionMemory {
            before: record.before.map(from_record),
            after: record.after.map(from_record),
            open_slot: record.open_slot.map(|slot| match slot {
                SampleSlotRecord::Before => SampleSlot::Before,
                SampleSlotRecord::After => SampleSlot::After,
            }),
        }
    }
}
