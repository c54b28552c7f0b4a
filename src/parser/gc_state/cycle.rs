//! Tracks concurrent cycles from their start to their end.
//!
//! An [`OpenCycle`] is identified by its GC id. JDK 7 and 8 have no ids, so their only cycle has the id `None`.

use super::GcState;
use super::request::{Trigger, attribute_pause, extend_request};
use crate::event::{Cycle, Event, ExplicitGcRequest, GcKind, Nanos, Pause, Phase, Sink, Time};
use crate::parser::duration::MAX_DURATION;
use crate::parser::inline_bytes::InlineBytes;
use crate::parser::parsed_pause::ParsedPause;
use crate::state::schema::gc_state::OpenCycleRecord;

/// A cycle that has not ended.
#[derive(Clone, Debug, Default)]
pub struct OpenCycle {
    pub gc_id: Option<u32>,
    pub start: Time,
    /// The end of its latest pause or phase.
    pub latest_end: Time,
    /// The sum of its pauses and phases. This is its duration in a log without clocks.
    pub work_duration: Nanos,
    /// The sum of its pauses. `None` until the log shows one, unless the cycle can end without any.
    pub pause_duration: Option<Nanos>,
    pub cause: InlineBytes,
    /// The explicit request that started it.
    pub request: Option<ExplicitGcRequest>,
    /// Shenandoah: whether Init Mark has run. Phases without it do not count as a cycle.
    pub has_init_mark: bool,
    /// Shenandoah: whether only the last cleanup remains. CMS: whether the sweep has ended.
    pub is_finishing: bool,
    /// Shenandoah: whether it covers only the young generation.
    pub is_young_only: bool,
    /// Shenandoah: the heap's occupancy after the latest cleanup.
    pub used_bytes_after_cleanup: Option<u64>,
}

impl OpenCycle {
    /// Adds a pause or phase of `duration` that ended at `end`.
    fn add_work(&mut self, end: Time, duration: Nanos) {
        self.latest_end = end;
        self.work_duration = self.work_duration.saturating_add(duration);
    }

    /// Emits the cycle, which ended at `end`, its collection, and the end of its request.
    ///
    /// Without a `logged_duration`, the duration is the time since `start` or, without clocks, `work_duration`. It is
    /// unknown if that is 0. If it exceeds `MAX_DURATION`, `UnrecognizedLine` replaces the cycle and its collection.
    #[inline(always)] // Saves 2% of the instructions on the jdk25-zgc-minimal benchmark.
    pub fn emit_end(&mut self, end: Time, logged_duration: Option<Nanos>, sink: &mut impl Sink) {
        // Timestamps are rounded to milliseconds, but a cycle is never shorter than its own pauses.
        let min_duration = self.pause_duration.unwrap_or(0);
        let elapsed =
            end.duration_since(self.start).map_or(self.work_duration, |elapsed| elapsed.max(min_duration));
        let duration = logged_duration.or((elapsed > 0).then_some(elapsed));
        let cause = self.cause.as_bytes();
        if duration <= Some(MAX_DURATION) {
            sink.handle_event(Event::Cycle(Cycle {
                end,
                duration,
                pause_time: self.pause_duration,
                cause,
                gc_id: self.gc_id,
            }));
            sink.handle_event(Event::Collection { end, kind: GcKind::Cycle, cause });
        } else {
            sink.handle_event(Event::UnrecognizedLine);
        }
        self.latest_end = end;
        self.finish_request(sink);
    }

    /// Emits the end of the cycle's request, if it has one. A cycle that is discarded must do this too.
    pub fn finish_request(&self, sink: &mut impl Sink) {
        if let Some(mut request) = self.request {
            extend_request(&mut request, self.gc_id, self.latest_end);
            sink.handle_event(Event::ExplicitGcCompleted(request));
        }
    }

    pub fn to_record(&self) -> OpenCycleRecord {
        OpenCycleRecord {
            gc_id: self.gc_id,
            start: self.start.into(),
            latest_end: self.latest_end.into(),
            work_duration: self.work_duration,
            pause_duration: self.pause_duration,
            cause: self.cause.to_record(),
            request: self.request.map(Into::into),
            has_init_mark: self.has_init_mark,
            is_finishing: self.is_finishing,
            is_young_only: self.is_young_only,
            used_bytes_after_cleanup: self.used_bytes_after_cleanup,
        }
    }

    pub fn from_record(record: OpenCycleRecord) -> OpenCycle {
        OpenCycle {
            gc_id: record.gc_id,
            start: record.start.into(),
            latest_end: record.latest_end.into(),
            work_duration: record.work_duration,
            pause_duration: record.pause_duration,
            cause: InlineBytes::from_record(&record.cause),
            request: record.request.map(Into::into),
            has_init_mark: record.has_init_mark,
            is_finishing: record.is_finishing,
            is_young_only: record.is_young_only,
            used_bytes_after_cleanup: record.used_bytes_after_cleanup,
        }
    }
}

impl GcState {
    /// Whether the cycle `gc_id` has begun and not ended.
    pub fn is_cycle_open(&self, gc_id: Option<u32>) -> bool {
        self.find_cycle_index(gc_id).is_some()
    }

    /// Returns the index in `cycles` of the open cycle `gc_id`.
    #[inline]
    fn find_cycle_index(&self, gc_id: Option<u32>) -> Option<usize> {
        self.cycles.iter().position(|cycle| cycle.gc_id == gc_id)
    }

    pub(super) fn find_cycle(&mut self, gc_id: Option<u32>) -> Option<&mut OpenCycle> {
        self.cycles.iter_mut().find(|cycle| cycle.gc_id == gc_id)
    }

    /// Returns the index in `cycles` of the cycle `gc_id`, which is ending. Pass it to [`Self::remove_cycle`] next.
    ///
    /// If the cycle's first lines are missing from the log, appends a new cycle that began at `fallback_start`.
    #[inline]
    pub(super) fn find_or_append_cycle(&mut self, gc_id: Option<u32>, fallback_start: Time) -> usize {
        if let Some(index) = self.find_cycle_index(gc_id) {
            return index;
        }
        std::hint::cold_path();
        self.cycles.reserve_exact(1);
        self.cycles.push(OpenCycle { gc_id, start: fallback_start, ..OpenCycle::default() });
        self.cycles.len() - 1
    }

    /// Removes the cycle at `index`, and emits nothing.
    #[inline]
    pub(super) fn remove_cycle(&mut self, index: usize) {
        if index + 1 == self.cycles.len() {
            // Unlike `remove`, `truncate` does not copy the cycle, which is large.
            self.cycles.truncate(index);
        } else {
            self.cycles.remove(index);
        }
    }

    /// Returns the cycle `gc_id`, after opening it at `start` if it is not open.
    ///
    /// A new cycle takes the pending trigger. If `cycles` is full, it evicts the oldest cycle and ends that one's
    /// request.
    #[inline]
    pub(super) fn ensure_cycle_is_open(
        &mut self,
        gc_id: Option<u32>,
        start: Time,
        sink: &mut impl Sink,
    ) -> &mut OpenCycle {
        match self.find_cycle_index(gc_id) {
            Some(index) => &mut self.cycles[index],
            None => self.open_cycle(gc_id, start, sink),
        }
    }

    /// Opens the cycle `gc_id` at `start`, and returns it. It takes the pending trigger's cause and request, and its
    /// time if that is later.
    ///
    /// If `cycles` is full, first discards the oldest cycle and emits the end of its request.
    #[inline(never)]
    fn open_cycle(&mut self, gc_id: Option<u32>, start: Time, sink: &mut impl Sink) -> &mut OpenCycle {
        if self.cycles.len() == super::MAX_OPEN_CYCLES {
            self.cycles.remove(0).finish_request(sink);
        }
        // The cycle is large, so it is initialized in place.
        self.cycles.reserve_exact(1);
        let cycle = self.cycles.push_mut(OpenCycle::default());
        cycle.gc_id = gc_id;
        cycle.start = start;
        // `take` copies the trigger even if it is `None`, so test first.
        if self.trigger.is_some()
            && let Some(Trigger { cause, time, request }) = self.trigger.take()
        {
            // A start that was derived from a rounded timestamp can be earlier than the trigger.
            if time.duration_since(start) > Some(0) {
                cycle.start = time;
            }
            cycle.cause = cause;
            cycle.request = request;
        }
        cycle.latest_end = cycle.start;
        cycle
    }

    /// Emits a pause that is part of a cycle, and adds it to that cycle if it is open.
    ///
    /// The pause gets the cycle's cause, and is attributed to the cycle's request. A nested collection is emitted too.
    pub(super) fn record_cycle_pause(&mut self, record: &ParsedPause<'_>, sink: &mut impl Sink) {
        let pause = Pause { kind: record.get_most_severe_kind(), ..record.pause };
        match self.find_cycle(pause.gc_id) {
            Some(cycle) => {
                cycle.add_work(pause.end, pause.duration);
                cycle.pause_duration = Some(cycle.pause_duration.unwrap_or(0).saturating_add(pause.duration));
                sink.handle_event(Event::Pause(Pause { cause: cycle.cause.as_bytes(), ..pause }));
                if let Some(request) = &mut cycle.request {
                    attribute_pause(request, &pause, sink);
                }
            }
            None => sink.handle_event(Event::Pause(Pause { cause: &[], ..pause })),
        }
        // Only `-XX:+CMSScavengeBeforeRemark` nests a collection in the pause of a cycle.
        if let Some(kind) = record.nested_kind {
            sink.handle_event(Event::Collection { end: pause.end, kind, cause: b"CMS Final Remark" });
        }
    }

    /// Emits `phase`, and adds it to the cycle `gc_id` if that is open.
    #[inline]
    pub(super) fn record_cycle_phase(&mut self, gc_id: Option<u32>, phase: Phase<'_>, sink: &mut impl Sink) {
        if let Some(cycle) = self.find_cycle(gc_id) {
            cycle.add_work(phase.end, phase.duration);
        }
        sink.handle_event(Event::Phase(phase));
    }
}
