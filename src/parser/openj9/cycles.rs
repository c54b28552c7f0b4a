//! Follows OpenJ9's cycles from `<cycle-start>` to `<cycle-end>`.
//!
//! OpenJ9 calls every collection a cycle. [`OpenCycleList`] emits one as a concurrent cycle only if it spans several
//! exclusive sections, or is balanced's global mark. At most one cycle of each [`CycleScope`] is open.

use arrayvec::ArrayVec;

use crate::event::{Cycle, Event, GcKind, Nanos, Sink, Time};
use crate::state::schema::openj9::{CycleRecord, CycleScopeRecord, CycleStageRecord};

/// The cause of a concurrent cycle of the whole heap, and of its pauses.
pub const KICKOFF_CAUSE: &[u8] = b"Concurrent Kickoff";
/// One section can end a cycle of each scope, and then begin another.
const MAX_CYCLES: usize = 4;

/// What a cycle collects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CycleScope {
    /// A scavenge or a partial GC.
    Young,
    /// A global collection, which is concurrent only if it outlasts its first section.
    Global,
    /// Balanced's global mark, which counts as concurrent even within one section.
    GlobalMark,
}

impl CycleScope {
    /// Parses the `type` of a cycle or of one of its increments.
    pub fn from_type(cycle_type: &[u8]) -> Option<CycleScope> {
        match cycle_type {
            b"scavenge" | b"partial gc" => Some(CycleScope::Young),
            b"global" | b"global garbage collect" => Some(CycleScope::Global),
            b"global mark phase" => Some(CycleScope::GlobalMark),
            _ => None,
        }
    }
}

/// How a cycle relates to the current section.
#[derive(Clone, Copy, Debug, PartialEq)]
enum CycleStage {
    /// It began in the current section.
    Started,
    /// It began in an earlier section.
    Running,
    /// It ended in the current section, and is emitted after that section's pause.
    Ended,
}

#[derive(Clone, Copy, Debug)]
struct TrackedCycle {
    /// The id of its `<cycle-start>`, which its other elements have as `contextid`.
    id: u32,
    scope: CycleScope,
    stage: CycleStage,
    start: Time,
    pause_time: Nanos,
}

/// The cycles that have not been emitted.
#[derive(Clone, Debug, Default)]
pub struct OpenCycleList(ArrayVec<TrackedCycle, MAX_CYCLES>);

impl OpenCycleList {
    /// Opens the cycle `id`. An open cycle of the same generation is discarded, because its end is missing.
    pub fn open_cycle(&mut self, id: u32, scope: CycleScope, start: Time) {
        let is_young = scope == CycleScope::Young;
        self.0.retain(|cycle| {
            cycle.stage == CycleStage::Ended || (cycle.scope == CycleScope::Young) != is_young
        });
        _ = self.0.try_push(TrackedCycle { id, scope, stage: CycleStage::Started, start, pause_time: 0 });
    }

    /// Whether the cycle `id` began in the current section.
    pub fn is_started_in_section(&self, id: u32) -> bool {
        self.0.iter().any(|cycle| cycle.id == id && cycle.stage == CycleStage::Started)
    }

    /// Marks the cycle `id` as ended, or removes it if it began in this section and is no global mark. An `id` that is
    /// not open is ignored: a cycle that is aborted before its first pause ends with a stale one.
    pub fn close_cycle(&mut self, id: u32) {
        let Some(index) = self.0.iter().position(|cycle| cycle.id == id) else { return };
        let cycle = &mut self.0[index];
        if cycle.stage == CycleStage::Started && cycle.scope != CycleScope::GlobalMark {
            self.0.remove(index);
        } else {
            cycle.stage = CycleStage::Ended;
        }
    }

    /// Adds a pause of `kind` and `duration` to the cycle that it belongs to, if any.
    pub fn record_pause(&mut self, kind: GcKind, duration: Nanos) {
        for cycle in &mut self.0 {
            let own_kind = if cycle.scope == CycleScope::Young { GcKind::Young } else { GcKind::Cycle };
            if kind == own_kind {
                cycle.pause_time = cycle.pause_time.saturating_add(duration);
            }
        }
    }

    /// Emits and removes the cycles that ended in the section that ends at `end`, and marks the others as `Running`.
    /// Also emits the collection of each but a concurrent scavenge, which its section counts, and whose cause is
    /// `section_cause`.
    pub fn end_section(&mut self, end: Time, section_cause: &[u8], sink: &mut dyn Sink) {
        self.0.retain(|cycle| {
            if cycle.stage != CycleStage::Ended {
                cycle.stage = CycleStage::Running;
                return true;
            }
            let is_young = cycle.scope == CycleScope::Young;
            let cause = if is_young { section_cause } else { KICKOFF_CAUSE };
            sink.handle_event(Event::Cycle(Cycle {
                end,
                duration: end.duration_since(cycle.start).map(|elapsed| elapsed.max(cycle.pause_time)),
                pause_time: Some(cycle.pause_time),
                cause,
                gc_id: Some(cycle.id),
            }));
            if !is_young {
                sink.handle_event(Event::Collection { end, kind: GcKind::Cycle, cause });
            }
            false
        });
    }

    pub fn to_records(&self) -> Vec<CycleRecord> {
        let to_record = |cycle: &TrackedCycle| CycleRecord {
            id: cycle.id,
            scope: match cycle.scope {
                CycleScope::Young => CycleScopeRecord::Young,
                CycleScope::Global => CycleScopeRecord::Global,
                CycleScope::GlobalMark => CycleScopeRecord::GlobalMark,
            },
            stage: match cycle.stage {
                CycleStage::Started => CycleStageRecord::Started,
                CycleStage::Running => CycleStageRecord::Running,
                CycleStage::Ended => CycleStageRecord::Ended,
            },
            start: cycle.start.into(),
            pause_duration: cycle.pause_time,
        };
        self.0.iter().map(to_record).collect()
    }

    pub fn from_records(records: Vec<CycleRecord>) -> OpenCycleList {
        let from_record = |record: CycleRecord| TrackedCycle {
            id: record.id,
            scope: match record.scope {
                CycleScopeRecord::Young => CycleScope::Young,
                CycleScopeRecord::Global => CycleScope::Global,
                CycleScopeRecord::GlobalMark => CycleScope::GlobalMark,
            },
            stage: match record.stage {
                CycleStageRecord::Started => CycleStage::Started,
                CycleStageRecord::Running => CycleStage::Running,
                CycleStageRecord::Ended => CycleStage::Ended,
            },
            start: record.start.into(),
            pause_time: record.pause_duration,
        };
        OpenCycleList(records.into_iter().take(MAX_CYCLES).map(from_record).collect())
    }
}
