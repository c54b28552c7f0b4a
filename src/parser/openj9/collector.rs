//! Interprets the elements that describe the collector's work: triggers, cycles, increments and warnings.
//!
//! An *increment* is the elements from `<gc-start>` to `<gc-end>`: the part of one cycle that runs in one section.
//! [`CollectorState`] adds each element to the current [`Section`], and emits nothing but an inferred collector.
//!
//! A *section* is an exclusive section. A *scavenge* is gencon's young collection, and a *partial GC* is balanced's.
//! The *kickoff* starts a concurrent cycle. A *percolated* collection is a global one that replaces a scavenge.

use bstr::ByteSlice;

use super::cycles::{CycleScope, KICKOFF_CAUSE, OpenCycleList};
use super::memory::SampleSlot;
use super::section::{ALLOCATION_FAILURE_CAUSE, Section, SectionWork};
use super::tag::Tag;
use crate::event::{Collector, Cpu, Failure, Time};
use crate::state::schema::openj9::CollectorRecord;
use crate::state::schema::parser::omit_default;

/// The state of the collector in one run.
#[derive(Clone, Debug, Default)]
pub struct CollectorState {
    pub section: Section,
    pub cycles: OpenCycleList,
    /// The bytes that the open scavenge has copied to the old generation. A concurrent one spans two sections.
    tenured_bytes: u64,
    /// Whether the open scavenge has been aborted, which undoes its copies.
    is_scavenge_aborted: bool,
    /// Whether balanced has finished a global mark, so that the next partial GC sweeps the whole heap.
    is_sweep_pending: bool,
}

impl CollectorState {
    /// Records the element of `tag` in the section that began at `section_start`. Returns the collector if the element
    /// identifies it. Ignores an unknown element, and one that lacks a required attribute.
    #[inline]
    pub fn record_element(&mut self, tag: Tag<'_>, section_start: Time) -> Option<Collector> {
        let section = &mut self.section;
        match tag.name {
            b"mem" => match tag.get_text("type")? {
                b"survivor" => section.memory.record_survivor_space(tag),
                b"nursery" => return Some(Collector::Gencon),
                _ => {}
            },
            b"mem-info" => section.memory.record_totals(tag),
            b"/gc-start" | b"/gc-end" => section.memory.close_slot(),
            b"response-info" => section.time_to_safepoint = Some(tag.parse_duration("timems")?),
            b"af-start" => section.cause.set_text(ALLOCATION_FAILURE_CAUSE),
            b"allocation-taxation" => section.cause.set_text(b"Allocation Taxation"),
            b"sys-start" => section.cause.set_text(translate_system_reason(tag.get_text("reason"))),
            b"concurrent-global-final" | b"concurrent-collection-start" => {
                section.cause.set_text(KICKOFF_CAUSE);
                section.next_global.is_cycle_final = true;
            }
            b"cycle-start" => return self.start_cycle(tag, section_start),
            b"gc-start" => return self.start_increment(tag),
            b"gc-end" => self.end_increment(tag)?,
            b"cycle-end" => self.end_cycle(tag)?,
            b"allocation-stats" => add_bytes(&mut section.allocated_bytes, tag.parse_integer("totalBytes")?),
            b"memory-copied" if tag.get_text("type")? == b"tenure" => {
                self.tenured_bytes = self.tenured_bytes.saturating_add(tag.parse_integer("bytes")?);
            }
            b"percolate-collect" => {
                section.next_global.is_percolated = tag.get_text("reason")? != b"concurrent mark exhausted";
            }
            b"halted" => section.next_global.is_marking_incomplete = tag.get_text("status")? != b"exhausted",
            // The reason of a `<concurrent-aborted>`. A heap walk, idling and a checkpoint are no failures.
            b"reason" => {
                let reason = tag.get_text("value")?;
                if reason == b"insufficient progress made" || reason.ends_with(b" overflow") {
                    section.record_failure(Failure::ConcurrentMode);
                }
            }
            b"allocation-unsatisfied" => section.record_failure(Failure::OutOfMemory),
            b"warning" => self.record_warning(tag.get_text("details")?),
            // Only gencon and optavgpause have this element, and only gencon has a nursery.
            b"kickoff" if tag.get_text("targetBytes").is_some() => {
                return Some(
                    tag.get_text("nurseryFreeBytes").map_or(Collector::Optavgpause, |_| Collector::Gencon),
                );
            }
            _ => {}
        }
        None
    }

    /// Opens the cycle of a `<cycle-start>`, and records its work in the section. A young cycle resets `tenured_bytes`
    /// and `is_scavenge_aborted`. Returns the collector if the cycle's type identifies it.
    fn start_cycle(&mut self, tag: Tag<'_>, section_start: Time) -> Option<Collector> {
        let cycle_type = tag.get_text("type")?;
        let scope = CycleScope::from_type(cycle_type)?;
        let id = tag.parse_id("id")?;
        self.cycles.open_cycle(id, scope, section_start);
        self.section.record_work(get_initial_work(scope, SectionWork::Kickoff), id);
        if scope == CycleScope::Young {
            self.tenured_bytes = 0;
            self.is_scavenge_aborted = false;
        }
        identify_collector(cycle_type)
    }

    /// Records the work of a `<gc-start>`, and opens the heap sample `Before`. Returns the collector if the increment's
    /// type identifies it.
    fn start_increment(&mut self, tag: Tag<'_>) -> Option<Collector> {
        let cycle_type = tag.get_text("type")?;
        let work = get_initial_work(CycleScope::from_type(cycle_type)?, SectionWork::GlobalFinal);
        self.section.record_work(work, tag.parse_id("contextid")?);
        self.section.memory.open_slot(SampleSlot::Before);
        identify_collector(cycle_type)
    }

    /// Records the work and CPU time of a `<gc-end>`, and opens the heap sample `After`. Ends a global collection. A
    /// young one takes `is_sweep_pending`, and then gives the live set. Stops with `None` at a missing attribute.
    fn end_increment(&mut self, tag: Tag<'_>) -> Option<()> {
        let cycle_type = tag.get_text("type")?;
        let scope = CycleScope::from_type(cycle_type)?;
        let cycle_id = tag.parse_id("contextid")?;
        self.section.record_work(get_initial_work(scope, SectionWork::GlobalFinal), cycle_id);
        self.section.memory.open_slot(SampleSlot::After);
        match scope {
            CycleScope::Global => self.end_global_collection(cycle_type, cycle_id),
            CycleScope::Young => self.section.is_live_set |= std::mem::take(&mut self.is_sweep_pending),
            CycleScope::GlobalMark => {}
        }
        let real = tag.parse_duration("durationms")?;
        let user = tag.parse_duration("usertimems")?;
        let system = tag.parse_duration("systemtimems")?;
        let total = self.section.cpu.get_or_insert(Cpu { user: 0, system: 0, real: 0 });
        total.user = total.user.saturating_add(user);
        total.system = total.system.saturating_add(system);
        total.real = total.real.saturating_add(real);
        Some(())
    }

    /// Records the end of a global collection, which gives the live set and clears `is_sweep_pending`. It is a Full GC
    /// unless it only finished a cycle whose concurrent marking was complete. An allocation failure that halted
    /// incomplete marking is a concurrent mode failure.
    fn end_global_collection(&mut self, cycle_type: &[u8], cycle_id: u32) {
        let section = &mut self.section;
        let origin = std::mem::take(&mut section.next_global);
        section.is_live_set = true;
        self.is_sweep_pending = false;
        // Balanced's global collection is a Full GC even if it continues a global mark.
        let is_whole = cycle_type != b"global" || self.cycles.is_started_in_section(cycle_id);
        let is_halted = !is_whole && !origin.is_cycle_final && origin.is_marking_incomplete;
        if is_halted && section.cause.as_bytes() == ALLOCATION_FAILURE_CAUSE {
            section.record_failure(Failure::ConcurrentMode);
        }
        if is_whole || is_halted {
            section.record_collection(
                if origin.is_percolated { SectionWork::PercolatedFull } else { SectionWork::Full },
                cycle_id,
            );
        }
    }

    /// Closes the cycle of a `<cycle-end>`. A young cycle is recorded as a collection, and a global mark sets
    /// `is_sweep_pending`. A scavenge adds its promoted bytes or, if it was aborted, a promotion failure.
    fn end_cycle(&mut self, tag: Tag<'_>) -> Option<()> {
        let cycle_type = tag.get_text("type")?;
        let cycle_id = tag.parse_id("contextid")?;
        self.cycles.close_cycle(cycle_id);
        match CycleScope::from_type(cycle_type)? {
            CycleScope::Young => self.section.record_collection(SectionWork::Young, cycle_id),
            CycleScope::GlobalMark => self.is_sweep_pending = true,
            CycleScope::Global => {}
        }
        if cycle_type == b"scavenge" {
            let tenured_bytes = std::mem::take(&mut self.tenured_bytes);
            let promoted_bytes = if std::mem::take(&mut self.is_scavenge_aborted) {
                self.section.record_failure(Failure::Promotion);
                0
            } else {
                tenured_bytes
            };
            add_bytes(&mut self.section.promoted_bytes, promoted_bytes);
        }
        Some(())
    }

    /// Records the failure that a `<warning>` with `details` reports, if any.
    fn record_warning(&mut self, details: &[u8]) {
        if details.starts_with_str("aborted collection due to insufficient free space") {
            self.is_scavenge_aborted = true;
        } else if details.starts_with_str("operation aborted due to insufficient free space") {
            self.section.record_failure(Failure::Evacuation);
        } else if details.starts_with_str("excessive gc activity detected, will fail on allocate") {
            self.section.record_failure(Failure::OutOfMemory);
        }
    }

    pub fn to_record(&self) -> CollectorRecord {
        CollectorRecord {
            section: omit_default(self.section.to_record()),
            cycles: self.cycles.to_records(),
            tenured_bytes: self.tenured_bytes,
            is_scavenge_aborted: self.is_scavenge_aborted,
            is_sweep_pending: self.is_sweep_pending,
        }
    }

    pub fn from_record(record: CollectorRecord) -> CollectorState {
        CollectorState {
            section: record.section.map_or_default(Section::from_record),
            cycles: OpenCycleList::from_records(record.cycles),
            tenured_bytes: record.tenured_bytes,
            is_scavenge_aborted: record.is_scavenge_aborted,
            is_sweep_pending: record.is_sweep_pending,
        }
    }
}

/// Returns the least severe work that an element of a cycle of `scope` implies: `global_work` for a global collection.
fn get_initial_work(scope: CycleScope, global_work: SectionWork) -> SectionWork {
    match scope {
        CycleScope::Young => SectionWork::Young,
        CycleScope::GlobalMark => SectionWork::GlobalMark,
        CycleScope::Global => global_work,
    }
}

/// Returns the collector, if only one has cycles of `cycle_type`. A rotated log can lack the header.
fn identify_collector(cycle_type: &[u8]) -> Option<Collector> {
    match cycle_type {
        b"scavenge" => Some(Collector::Gencon),
        b"partial gc" | b"global mark phase" | b"global garbage collect" => Some(Collector::Balanced),
        _ => None,
    }
}

/// Returns the cause for the `reason` of a `<sys-start>`. A request gets HotSpot's spelling.
fn translate_system_reason(reason: Option<&[u8]>) -> &[u8] {
    match reason {
        // Early builds of IBM J9 R2.6 log no reason.
        None | Some(b"explicit" | b"explicit not aggressive") => b"System.gc()",
        Some(b"rasdump") => b"Heap Dump Initiated GC",
        Some(reason) => reason,
    }
}

fn add_bytes(total: &mut Option<u64>, bytes: u64) {
    *total = Some(total.unwrap_or(0).saturating_add(bytes));
}
