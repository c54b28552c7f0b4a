//! Merges a collection that Serial or CMS runs inside another into one pause.
//!
//! The inner collection has its own GC id and end line, but its duration is part of the outer one's.
//! [`PauseNesting`] holds a possible inner pause until the next pause shows whether it was nested.

use arrayvec::ArrayVec;

use crate::event::{Collector, ExplicitGcCause, GcKind, Nanos, Sink, Time};
use crate::parser::gc_state::GcState;
use crate::parser::inline_bytes::InlineBytes;
use crate::parser::parsed_pause::ParsedPause;
use crate::parser::size::SizeChange;
use crate::state::schema::unified::{InnerPauseRecord, NestingRecord};

/// An outer pause and one inner pause.
const MAX_OPEN_PAUSES: usize = 2;

/// A pause that has ended, and may be part of the collection `outer_gc_id`.
#[derive(Clone, Debug)]
struct InnerPause {
    outer_gc_id: u32,
    gc_id: u32,
    kind: GcKind,
    end: Time,
    duration: Nanos,
    cause: InlineBytes,
    has_start_line: bool,
    heap: Option<SizeChange>,
}

/// The pauses of one run that have started or may be nested.
#[derive(Clone, Debug, Default)]
pub struct PauseNesting {
    /// The GC ids of the pauses that have started and not ended, outer first.
    open_gc_ids: ArrayVec<u32, MAX_OPEN_PAUSES>,
    inner_pause: Option<InnerPause>,
    /// Whether another collection can run inside the outer open pause.
    can_enclose: bool,
    /// The highest GC id among the pauses that have ended.
    highest_ended_gc_id: Option<u32>,
}

impl PauseNesting {
    /// Whether a pause has started and not ended.
    pub fn is_paused(&self) -> bool {
        !self.open_gc_ids.is_empty()
    }

    /// Records the start line of a pause. `title` follows the word `Pause`.
    ///
    /// Unless the pause can be nested in the open one, first passes any held pause to `gc` and forgets the open pauses.
    pub fn start_pause(&mut self, gc_id: u32, title: &[u8], gc: &mut GcState, sink: &mut impl Sink) {
        let is_inner = self.can_enclose
            && self.open_gc_ids.len() == 1
            && self.inner_pause.is_none()
            && can_nest_pauses(gc);
        if !is_inner {
            // The end line of any pause that is still open is missing from the log.
            self.flush_inner_pause(gc, sink);
            self.open_gc_ids.clear();
            gc.evidence.discard_subphases();
            self.can_enclose = title.starts_with(b"Young") || title.starts_with(b"Remark");
        }
        self.open_gc_ids.push(gc_id);
    }

    /// Records the end line of a pause. Passes `record` to `gc`, which emits it, or holds it if it may be an inner
    /// pause.
    ///
    /// Sets the GC id and `has_start_line` of `record`. A previously held pause becomes its `nested_kind` if it ran
    /// inside this one, and is otherwise passed to `gc` first.
    #[inline]
    pub fn end_pause(
        &mut self,
        gc_id: u32,
        record: &mut ParsedPause<'_>,
        gc: &mut GcState,
        sink: &mut impl Sink,
    ) {
        record.pause.gc_id = Some(gc_id);
        // The list has at most two elements, for which this is faster than `contains`.
        record.pause.has_start_line =
            self.open_gc_ids.first() == Some(&gc_id) || self.open_gc_ids.last() == Some(&gc_id);
        let outer_gc_id = self.find_outer_gc_id(gc_id, record, gc);
        self.highest_ended_gc_id = self.highest_ended_gc_id.max(Some(gc_id));
        if self.inner_pause.is_some() {
            let own_inner_pause = self.inner_pause.take_if(|inner| inner.outer_gc_id == gc_id);
            record.nested_kind = own_inner_pause.map(|inner| inner.kind);
            self.flush_inner_pause(gc, sink);
        }
        let Some(outer_gc_id) = outer_gc_id else {
            self.open_gc_ids.clear();
            return gc.record_pause(record, sink);
        };
        // Only the outer pause stays open.
        self.open_gc_ids.truncate(1);
        let pause = &record.pause;
        self.inner_pause = Some(InnerPause {
            outer_gc_id,
            gc_id,
            kind: pause.kind,
            end: pause.end,
            duration: pause.duration,
            cause: InlineBytes::new(pause.cause),
            has_start_line: pause.has_start_line,
            heap: record.heap,
        });
    }

    /// Returns the GC id of the collection inside which the pause `gc_id` may have run.
    #[inline]
    fn find_outer_gc_id(&self, gc_id: u32, record: &ParsedPause<'_>, gc: &GcState) -> Option<u32> {
        match (self.open_gc_ids.as_slice(), record.pause.kind) {
            // A young collection that cannot promote its survivors runs a Full GC.
            (&[outer, inner], GcKind::Full) if inner == gc_id && Some(outer) == gc_id.checked_sub(1) => {
                Some(outer)
            }
            // With `-XX:+CMSScavengeBeforeRemark`, Remark runs a young collection.
            (&[outer, inner], GcKind::Young) if inner == gc_id && gc.is_cycle_open(Some(outer)) => {
                Some(outer)
            }
            // Without start lines, only the order shows the nesting: the Full GC ends before the previous id does.
            (&[], GcKind::Full) => {
                let skips_id = self.highest_ended_gc_id.map_or(0, |id| id.saturating_add(1)) < gc_id;
                let may_be_inner = skips_id
                    && can_nest_pauses(gc)
                    && ExplicitGcCause::from_cause(record.pause.cause).is_none();
                gc_id.checked_sub(1).filter(|_| may_be_inner)
            }
            _ => None,
        }
    }

    /// Removes the pause `gc_id`, whose end line could not be parsed, from the open pauses. Emits nothing.
    pub fn discard_pause(&mut self, gc_id: u32) {
        self.open_gc_ids.retain(|open_gc_id| *open_gc_id != gc_id);
    }

    /// Returns the GC id of the collection that the held pause may be part of.
    pub fn get_outer_gc_id(&self) -> Option<u32> {
        self.inner_pause.as_ref().map(|inner| inner.outer_gc_id)
    }

    /// Passes the held pause to `gc` as a pause of its own, because no outer pause will follow.
    #[inline]
    pub fn flush_inner_pause(&mut self, gc: &mut GcState, sink: &mut impl Sink) {
        // `take` copies the pause even if it is `None`, so test first.
        if self.inner_pause.is_some()
            && let Some(inner) = self.inner_pause.take()
        {
            inner.record_as_separate_pause(gc, sink);
        }
    }

    pub fn to_record(&self) -> NestingRecord {
        NestingRecord {
            open_gc_ids: self.open_gc_ids.to_vec(),
            can_enclose: self.can_enclose,
            inner_pause: self.inner_pause.as_ref().map(|inner| InnerPauseRecord {
                outer_gc_id: inner.outer_gc_id,
                gc_id: inner.gc_id,
                kind: inner.kind,
                end: inner.end.into(),
                duration: inner.duration,
                cause: inner.cause.to_record(),
                has_start_line: inner.has_start_line,
                heap: inner.heap.map(Into::into),
            }),
            highest_ended_gc_id: self.highest_ended_gc_id,
        }
    }

    pub fn from_record(record: NestingRecord) -> PauseNesting {
        PauseNesting {
            open_gc_ids: record.open_gc_ids.into_iter().take(MAX_OPEN_PAUSES).collect(),
            inner_pause: record.inner_pause.map(|inner| InnerPause {
                outer_gc_id: inner.outer_gc_id,
                gc_id: inner.gc_id,
                kind: inner.kind,
                end: inner.end.into(),
                duration: inner.duration,
                cause: InlineBytes::from_record(&inner.cause),
                has_start_line: inner.has_start_line,
                heap: inner.heap.map(Into::into),
            }),
            can_enclose: record.can_enclose,
            highest_ended_gc_id: record.highest_ended_gc_id,
        }
    }
}

impl InnerPause {
    /// Passes this collection to `gc` as a pause of its own, and not as a part of an outer pause.
    #[cold]
    fn record_as_separate_pause(self, gc: &mut GcState, sink: &mut impl Sink) {
        let name: &[u8] = if self.kind == GcKind::Full { b"Full" } else { b"Young" };
        let mut record = ParsedPause::new(self.kind, name, self.end, self.duration);
        record.pause.cause = self.cause.as_bytes();
        record.pause.gc_id = Some(self.gc_id);
        record.pause.has_start_line = self.has_start_line;
        record.heap = self.heap;
        gc.record_pause(&mut record, sink);
    }
}

/// Whether the collector is Serial, CMS or unknown.
fn can_nest_pauses(gc: &GcState) -> bool {
    matches!(gc.get_collector(), None | Some(Collector::Serial | Collector::Cms))
}
