//! Holds the subphases and the heap spaces of a collection, which are logged apart from its pause and its heap sizes.
//!
//! [`PendingEvidence`] emits them after those events. The subphases of a pause always sum to its duration: time that
//! no line accounts for is [`Subphase::Other`], and rounded times that exceed the pause are scaled down.
//!
//! *Evidence* here means these details of a collection. It is unrelated to the evidence for a log format.

use arrayvec::ArrayVec;
use strum::EnumCount;

use crate::event::{Event, HeapSpace, Nanos, Sink, SpaceUsage, Subphase, SubphaseDurations};
use crate::parser::size::SizeChange;
use crate::state::schema::gc_state::{EvidenceRecord, SizeChangeRecord};

/// The subphases and spaces that have been parsed and not yet emitted.
#[derive(Clone, Debug, Default)]
pub struct PendingEvidence {
    /// `None` until a line gives a subphase of the current pause.
    subphases: Option<SubphaseDurations>,
    /// At most one entry for each space.
    spaces: ArrayVec<SpaceUsage, { HeapSpace::COUNT }>,
}

impl PendingEvidence {
    /// Whether a line has given a subphase of the current pause.
    #[inline]
    pub fn has_subphases(&self) -> bool {
        self.subphases.is_some()
    }

    /// Adds `duration` to `subphase`.
    #[inline]
    pub fn add_subphase(&mut self, subphase: Subphase, duration: Nanos) {
        self.subphases.get_or_insert_default().add_duration(subphase, duration);
    }

    /// Sets the duration of `subphase`, for a line that refines or repeats what earlier lines gave.
    #[inline]
    pub fn replace_subphase(&mut self, subphase: Subphase, duration: Nanos) {
        self.subphases.get_or_insert_default().set_duration(subphase, duration);
    }

    /// Discards the subphases so far, because they do not belong to the pause that is emitted next.
    #[inline]
    pub fn discard_subphases(&mut self) {
        self.subphases = None;
    }

    /// Emits and clears the subphases, if there are any, as those of a pause that lasted `pause_duration`.
    #[inline]
    pub fn emit_subphases(&mut self, pause_duration: Nanos, sink: &mut impl Sink) {
        if let Some(durations) = &mut self.subphases {
            emit_fitted_subphases(durations, pause_duration, sink);
            self.subphases = None;
        }
    }

    /// Returns the pending sizes of `space`.
    #[inline]
    pub fn get_space(&self, space: HeapSpace) -> Option<SizeChange> {
        let usage = self.spaces.iter().find(|usage| usage.space == space)?;
        Some(SizeChange { before: usage.before, after: usage.after, capacity: usage.capacity })
    }

    /// Sets the pending sizes of `space`.
    #[inline]
    pub fn record_space(&mut self, space: HeapSpace, sizes: SizeChange) {
        let usage = sizes.to_space_usage(space);
        match self.spaces.iter_mut().find(|pending| pending.space == space) {
            Some(pending) => *pending = usage,
            None => _ = self.spaces.try_push(usage),
        }
    }

    /// Discards the pending spaces, because their collection's end is missing from the log.
    #[inline]
    pub fn discard_spaces(&mut self) {
        self.spaces.clear();
    }

    /// Emits and clears the pending spaces.
    #[inline]
    pub fn emit_spaces(&mut self, sink: &mut impl Sink) {
        for &usage in &self.spaces {
            sink.handle_event(Event::HeapSpace(usage));
        }
        self.spaces.clear();
    }

    pub fn to_record(&self) -> EvidenceRecord {
        let convert_usage =
            |usage: &SpaceUsage| (usage.space, SizeChangeRecord(usage.before, usage.after, usage.capacity));
        EvidenceRecord {
            subphases: self.subphases.map(|durations| durations.iter().collect()),
            spaces: self.spaces.iter().map(convert_usage).collect(),
        }
    }

    pub fn from_record(record: EvidenceRecord) -> PendingEvidence {
        let subphases = record.subphases.map(SubphaseDurations::from_iter);
        let mut evidence = PendingEvidence { subphases, spaces: ArrayVec::new() };
        for (space, sizes) in record.spaces {
            evidence.record_space(space, sizes.into());
        }
        evidence
    }
}

/// Makes `durations` sum to `pause_duration`, and emits them.
#[inline(never)]
fn emit_fitted_subphases(durations: &mut SubphaseDurations, pause_duration: Nanos, sink: &mut impl Sink) {
    let mut total = durations.get_total();
    if total > pause_duration {
        *durations = scale_durations(durations, pause_duration);
        total = durations.get_total();
    }
    durations.add_duration(Subphase::Other, pause_duration - total);
    sink.handle_event(Event::Subphases(durations));
}

/// Scales `durations` proportionally, so that their sum is at most `max_total`.
#[cold]
fn scale_durations(durations: &SubphaseDurations, max_total: Nanos) -> SubphaseDurations {
    let total: u128 = durations.iter().map(|(_, duration)| u128::from(duration)).sum();
    let scale = |duration| (u128::from(duration) * u128::from(max_total) / total) as Nanos;
    durations.iter().map(|(subphase, duration)| (subphase, scale(duration))).collect()
}
