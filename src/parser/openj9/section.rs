//! Collects what one exclusive section did, and emits that as one pause when the section ends.
//!
//! An *exclusive section* is the elements from `<exclusive-start>` to `<exclusive-end>`, during which all application
//! threads are stopped. It can hold several collections, or none. Nothing of a [`Section`] is emitted before its end.

use arrayvec::ArrayVec;

use super::cycles::{KICKOFF_CAUSE, OpenCycleList};
use super::memory::SectionMemory;
use crate::event::{
    Cpu, Event, ExplicitGcCause, ExplicitGcRequest, Failure, GcKind, Heap, Nanos, Pause, Safepoint, Sink,
    Time,
};
use crate::parser::gc_state::GcState;
use crate::parser::inline_bytes::InlineBytes;
use crate::parser::size::SizeChange;
use crate::state::schema::openj9::{ExclusiveSectionRecord, GlobalOriginRecord, WorkRecord};

/// The cause of a section with `<af-start>`, in HotSpot's spelling.
pub const ALLOCATION_FAILURE_CAUSE: &[u8] = b"Allocation Failure";
/// A section ends after a few collections, because the allocation then fails. Further ones are not counted.
const MAX_COLLECTIONS: usize = 16;

/// A kind of work in a section, from the least severe to the most severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionWork {
    /// The start of a concurrent cycle.
    Kickoff,
    /// A scavenge or a partial GC.
    Young,
    /// An increment of balanced's global mark.
    GlobalMark,
    /// The end of a concurrent cycle whose marking was complete.
    GlobalFinal,
    /// A global collection that marked in the pause.
    Full,
    /// The same, in place of a scavenge that could not run or was aborted.
    PercolatedFull,
}

impl SectionWork {
    fn get_kind(self) -> GcKind {
        match self {
            SectionWork::Young => GcKind::Young,
            SectionWork::Kickoff | SectionWork::GlobalMark | SectionWork::GlobalFinal => GcKind::Cycle,
            SectionWork::Full | SectionWork::PercolatedFull => GcKind::Full,
        }
    }

    fn get_name(self) -> &'static [u8] {
        match self {
            SectionWork::Kickoff => b"Kickoff",
            SectionWork::Young => b"Young",
            SectionWork::GlobalMark => b"Global Mark",
            SectionWork::GlobalFinal => b"Global Final",
            SectionWork::Full | SectionWork::PercolatedFull => b"Full",
        }
    }
}

/// What the elements before the end of a global collection show about how it came about.
#[derive(Clone, Copy, Debug, Default)]
pub struct GlobalOrigin {
    /// Whether concurrent marking triggered it by finishing.
    pub is_cycle_final: bool,
    /// Whether it halted concurrent marking that had not finished.
    pub is_marking_incomplete: bool,
    /// Whether it runs in place of a scavenge.
    pub is_percolated: bool,
}

/// The values of the current section so far.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// Whether its `<exclusive-start>` has been read.
    pub has_start: bool,
    pub time_to_safepoint: Option<Nanos>,
    /// The cause that its trigger names.
    pub cause: InlineBytes,
    /// Its most severe work, and the id of that work's cycle.
    work: Option<(SectionWork, u32)>,
    /// The young and full collections that have ended in it.
    collections: ArrayVec<SectionWork, MAX_COLLECTIONS>,
    failures: ArrayVec<Failure, MAX_COLLECTIONS>,
    pub next_global: GlobalOrigin,
    pub memory: SectionMemory,
    /// Whether the heap after it is the live set.
    pub is_live_set: bool,
    pub allocated_bytes: Option<u64>,
    pub promoted_bytes: Option<u64>,
    pub cpu: Option<Cpu>,
}

impl Section {
    /// Whether any element of a cycle has been read.
    pub fn has_work(&self) -> bool {
        self.work.is_some()
    }

    /// Records `work` for the cycle `cycle_id`, unless the section has more severe work.
    pub fn record_work(&mut self, work: SectionWork, cycle_id: u32) {
        if self.work.is_none_or(|(previous, _)| previous < work) {
            self.work = Some((work, cycle_id));
        }
    }

    /// Records a young or full collection that has ended.
    pub fn record_collection(&mut self, work: SectionWork, cycle_id: u32) {
        self.record_work(work, cycle_id);
        _ = self.collections.try_push(work);
    }

    /// Records `failure`. `OutOfMemory` is recorded only once, because several elements can report one allocation.
    pub fn record_failure(&mut self, failure: Failure) {
        if failure != Failure::OutOfMemory || !self.failures.contains(&failure) {
            _ = self.failures.try_push(failure);
        }
    }

    /// Emits the events of this section, which lasted `duration` until `end`: its failures, its pause with the
    /// collections and `cycles` that ended in it, and its safepoint. A section without work has no pause.
    pub fn emit_events(
        &self,
        timing: SectionTiming,
        cycles: &mut OpenCycleList,
        gc: &mut GcState,
        sink: &mut dyn Sink,
    ) {
        let SectionTiming { end, duration, is_start_visible } = timing;
        for &failure in &self.failures {
            sink.handle_event(Event::Failure(end, failure));
        }
        if let Some((work, cycle_id)) = self.work {
            self.emit_pause(
                Pause {
                    end,
                    duration,
                    kind: work.get_kind(),
                    generation: None,
                    name: work.get_name(),
                    cause: self.get_cause(work),
                    gc_id: Some(cycle_id),
                    has_start_line: is_start_visible,
                },
                sink,
            );
            cycles.record_pause(work.get_kind(), duration);
            self.emit_heap(end, work, gc, sink);
            let totals = [
                self.allocated_bytes.map(Event::Allocated),
                self.promoted_bytes.map(Event::Promoted),
                self.cpu.map(Event::Cpu),
            ];
            totals.into_iter().flatten().for_each(|event| sink.handle_event(event));
        }
        cycles.end_section(end, self.cause.as_bytes(), sink);
        sink.handle_event(Event::Safepoint(Safepoint {
            end,
            operation: Safepoint::EXCLUSIVE_SECTION_OPERATION,
            duration: duration.saturating_add(self.time_to_safepoint.unwrap_or(0)),
            time_to_safepoint: self.time_to_safepoint,
        }));
    }

    fn get_cause(&self, work: SectionWork) -> &[u8] {
        match work {
            SectionWork::Kickoff | SectionWork::GlobalMark | SectionWork::GlobalFinal => KICKOFF_CAUSE,
            SectionWork::PercolatedFull => b"Percolate",
            SectionWork::Young | SectionWork::Full => self.cause.as_bytes(),
        }
    }

    /// Emits `pause` and its collections. If the trigger was an explicit request, the whole pause is that request's.
    fn emit_pause(&self, pause: Pause<'_>, sink: &mut dyn Sink) {
        let Pause { end, duration, .. } = pause;
        let start = end.saturating_sub(duration);
        let explicit_cause = ExplicitGcCause::from_cause(self.cause.as_bytes());
        if let Some(cause) = explicit_cause {
            sink.handle_event(Event::ExplicitGcRequested(start, cause));
        }
        sink.handle_event(Event::Pause(pause));
        for &work in &self.collections {
            sink.handle_event(Event::Collection { end, kind: work.get_kind(), cause: self.get_cause(work) });
        }
        if let Some(cause) = explicit_cause {
            sink.handle_event(Event::ExplicitGcPause(cause, duration));
            let request = ExplicitGcRequest { cause, start, end, gc_ids: None, pause_time: duration };
            sink.handle_event(Event::ExplicitGcCompleted(request));
        }
    }

    /// Emits the heap's sizes around the section, and a failure if its `work` was a Full GC that left the heap full.
    fn emit_heap(&self, end: Time, work: SectionWork, gc: &mut GcState, sink: &mut dyn Sink) {
        let Some((before, after)) = self.memory.before.zip(self.memory.after) else { return };
        let sizes = SizeChange {
            before: before.get_used_bytes(),
            after: after.get_used_bytes(),
            capacity: Some(after.get_usable_bytes()),
        };
        sink.handle_event(Event::Heap(Heap {
            end,
            before: sizes.before,
            after: sizes.after,
            committed: Some(after.committed),
            is_live_set: self.is_live_set,
        }));
        if work.get_kind() == GcKind::Full {
            let collector = gc.get_collector();
            gc.exhaustion.record_full_gc_cause(self.cause.as_bytes());
            gc.exhaustion
                .record_full_gc(end, sizes, collector, &mut |event: Event<'_>| sink.handle_event(event));
        } else if work == SectionWork::Young {
            gc.exhaustion.record_partial_collection();
        }
    }

    pub fn to_record(&self) -> ExclusiveSectionRecord {
        let GlobalOrigin { is_cycle_final, is_marking_incomplete, is_percolated } = self.next_global;
        ExclusiveSectionRecord {
            has_start: self.has_start,
            time_to_safepoint: self.time_to_safepoint,
            cause: self.cause.to_record(),
            work: self.work.map(|(work, cycle_id)| (work.into(), cycle_id)),
            collections: self.collections.iter().map(|&work| work.into()).collect(),
            failures: self.failures.to_vec(),
            next_global: GlobalOriginRecord { is_cycle_final, is_marking_incomplete, is_percolated },
            memory: self.memory.to_record(),
            is_live_set: self.is_live_set,
            allocated_bytes: self.allocated_bytes,
            promoted_bytes: self.promoted_bytes,
            cpu_durations: self.cpu.map(|cpu| [cpu.user, cpu.system, cpu.real]),
        }
    }

    pub fn from_record(record: ExclusiveSectionRecord) -> Section {
        let GlobalOriginRecord { is_cycle_final, is_marking_incomplete, is_percolated } = record.next_global;
        Section {
            has_start: record.has_start,
            time_to_safepoint: record.time_to_safepoint,
            cause: InlineBytes::from_record(&record.cause),
            work: record.work.map(|(work, cycle_id)| (work.into(), cycle_id)),
            collections: record
                .collections
                .into_iter()
                .take(MAX_COLLECTIONS)
                .map(SectionWork::from)
                .collect(),
            failures: record.failures.into_iter().take(MAX_COLLECTIONS).collect(),
            next_global: GlobalOrigin { is_cycle_final, is_marking_incomplete, is_percolated },
            memory: SectionMemory::from_record(record.memory),
            is_live_set: record.is_live_set,
            allocated_bytes: record.allocated_bytes,
            promoted_bytes: record.promoted_bytes,
            cpu: record.cpu_durations.map(|[user, system, real]| Cpu { user, system, real }),
        }
    }
}

/// When a section ran.
#[derive(Clone, Copy)]
pub struct SectionTiming {
    pub end: Time,
    pub duration: Nanos,
    /// Whether the log showed the section's start while it was in progress.
    pub is_start_visible: bool,
}

impl From<SectionWork> for WorkRecord {
    fn from(work: SectionWork) -> WorkRecord {
        match work {
            SectionWork::Kickoff => WorkRecord::Kickoff,
            SectionWork::Young => WorkRecord::Young,
            SectionWork::GlobalMark => WorkRecord::GlobalMark,
            SectionWork::GlobalFinal => WorkRecord::GlobalFinal,
            SectionWork::Full => WorkRecord::Full,
            SectionWork::PercolatedFull => WorkRecord::PercolatedFull,
        }
    }
}

impl From<WorkRecord> for SectionWork {
    fn from(record: WorkRecord) -> SectionWork {
        match record {
            WorkRecord::Kickoff => SectionWork::Kickoff,
            WorkRecord::Young => SectionWork::Young,
            WorkRecord::GlobalMark => SectionWork::GlobalMark,
            WorkRecord::GlobalFinal => SectionWork::GlobalFinal,
            WorkRecord::Full => SectionWork::Full,
            WorkRecord::PercolatedFull => SectionWork::PercolatedFull,
        }
    }
}
