//! Parses the unified logging of JDK 9 and later. Each line is `[decorators] GC(id) message`.
//!
//! Both the decorators and the GC id are optional. `lines` finds the message of each line that is the JVM's.
//! [`UnifiedParser`] dispatches on the first byte of that message, and parses the decorators only if the message gives
//! an event. It reports a repeated header line, or a GC id that is out of sequence, as a [`Discontinuity`].

pub mod decorators;
mod details;
mod duplicates;
mod gc_ids;
mod header;
mod line_kind;
mod line_search;
mod lines;
mod nesting;
mod phase;
mod record;
mod run_start;
mod subphases;
mod title_cache;

use arrayvec::ArrayVec;
use bstr::ByteSlice;

use self::decorators::Decorators;
use self::details::PauseDetails;
use self::duplicates::DuplicateFilter;
use self::gc_ids::GcIdTracker;
use self::header::{UnifiedHeaderLine, UniqueHeaderLine};
use self::line_kind::{LineKind, is_whole_title, is_zgc_subphase};
use self::line_search::{DecoratorGrade, DecoratorLayout, split_gc_id};
use self::nesting::PauseNesting;
use self::title_cache::TitleCache;
use super::duration::{MILLISECONDS, ends_with_duration};
use super::format::{Discontinuity, LineOutcome};
use super::gc_state::{ZgcCycleScope, is_shenandoah_cycle_name};
use super::inline_bytes::InlineBytes;
use super::jvm_options::emit_gc_options;
use super::parsed_pause::ParsedPause;
use super::run_tracker::RunTracker;
use super::safepoint::{self, STOPPED_PREFIX};
use super::title::Title;
use crate::event::{Collector, Event, Failure, Generation, LogPosition, Nanos, Safepoint, Sink, Time};

/// The state of the unified log of one run.
#[derive(Clone, Debug, Default)]
pub struct UnifiedParser {
    /// The highest grade among the decorators of the run's lines.
    decorator_grade: DecoratorGrade,
    layout: DecoratorLayout,
    /// The collector that the log's only GC line so far has named, if an application can have written that line.
    unconfirmed_collector: Option<Collector>,
    duplicates: DuplicateFilter,
    gc_ids: GcIdTracker,
    nesting: PauseNesting,
    details: PauseDetails,
    title_cache: TitleCache,
    /// JDK 9 to 12 name a safepoint's operation on an earlier line than its duration.
    safepoint_operation: InlineBytes,
    /// The unique header lines that this run has logged, each at most once.
    header_lines: ArrayVec<UniqueHeaderLine, { UniqueHeaderLine::COUNT }>,
}

/// The parts of a line that precede its message.
#[derive(Clone, Copy)]
struct MessageContext<'a> {
    decorators: &'a Decorators<'a>,
    gc_id: Option<u32>,
    /// Generational ZGC's `y:`, `Y:` or `O:`.
    generation: Option<Generation>,
}

impl UnifiedParser {
    /// Parses the `text` after a line's `decorators`, updates `run` and emits the message's events. Returns a
    /// discontinuity if its GC id is out of sequence or is `run.contested_gc_id`, unless the line is assigned to `run`.
    #[inline(always)] // Saves 3% of the instructions on the jdk11-g1-detailed benchmark.
    fn parse_message(
        &mut self,
        decorators: &Decorators<'_>,
        text: &[u8],
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> LineOutcome {
        let Some((gc_id, text)) = split_gc_id(text) else {
            return self.parse_message_without_id(decorators, text, run, sink);
        };
        let is_plain_sequence = run.contested_gc_id != Some(gc_id)
            && run.log_start.is_some()
            && self.gc_ids.try_continue_sequence(gc_id);
        if !is_plain_sequence && !self.try_record_gc_id(gc_id, decorators, run, sink) {
            return report_discontinuity(decorators, gc_id, run);
        }
        self.parse_message_with_id(decorators, gc_id, text, run, sink)
    }

    /// The slow path of [`Self::parse_message`]. Returns whether the line belongs to `run`, and if so records `gc_id`.
    ///
    /// Returns `false` if `gc_id` is contested or out of sequence, unless `run.is_line_assigned` is set.
    #[cold]
    fn try_record_gc_id(
        &mut self,
        gc_id: u32,
        decorators: &Decorators<'_>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> bool {
        let is_highest_id = self.gc_ids.get_highest_id() == Some(gc_id);
        let is_contested = run.contested_gc_id == Some(gc_id);
        let is_own_line =
            run.is_line_assigned || !is_contested && (is_highest_id || self.is_in_sequence(gc_id, run));
        if is_own_line && !is_highest_id {
            self.record_gc_id(gc_id, decorators, run, sink);
        }
        is_own_line
    }

    /// Whether `gc_id`, which is not the highest so far, is the next one or that of an open cycle. A run's first id is
    /// in sequence only if its log start is unknown.
    #[inline]
    fn is_in_sequence(&self, gc_id: u32, run: &RunTracker) -> bool {
        match self.gc_ids.get_highest_id() {
            Some(highest_id) => gc_id.checked_sub(1) == Some(highest_id) || run.gc.is_cycle_open(Some(gc_id)),
            // The first collection after a header can be that of the JVM that forked this one.
            None => run.log_start.is_none(),
        }
    }

    /// Records a `gc_id` other than the highest, and emits the number of collections that it shows to be missed.
    ///
    /// In a log without a header, begins the run if the first id is 0 or 1.
    fn record_gc_id(
        &mut self,
        gc_id: u32,
        decorators: &Decorators<'_>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) {
        // If the first collection encloses a Full GC, that has id 1 and is logged first.
        if run.log_start.is_none() && gc_id <= 1 {
            let time = parse_line_time(decorators, run);
            run.start_run(time, sink);
        }
        run.record_mid_run_start();
        emit_missed_collections(self.gc_ids.record_id(gc_id), run, sink);
    }

    /// Passes the `text` after `GC(gc_id) ` to the parser for its type of message, which emits its events.
    ///
    /// The types are pauses, phases, ZGC's cycles, tables and stalls, failures, Shenandoah's upgrade to a Full GC, and
    /// the sizes and CPU times around a pause. A failure stays pending until its pause ends.
    #[inline(always)] // Saves 2% of the instructions on the jdk17-g1-detailed benchmark.
    fn parse_message_with_id(
        &mut self,
        decorators: &Decorators<'_>,
        gc_id: u32,
        text: &[u8],
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> LineOutcome {
        let prefixed_text = text;
        let (generation, text) = match text {
            [b'y' | b'Y', b':', b' ', text @ ..] => (Some(Generation::Young), text),
            [b'O', b':', b' ', text @ ..] => (Some(Generation::Old), text),
            _ => (None, text),
        };
        let context = MessageContext { decorators, gc_id: Some(gc_id), generation };
        match text.first() {
            Some(b'A' | b'R') if parse_stall(decorators, text, run, sink) => {}
            // The rows of ZGC's tables are right-aligned, and only `Reclaimed:` has no indentation.
            Some(b' ' | b'R') if run.gc.get_collector() == Some(Collector::Zgc) => {
                let scope = match prefixed_text {
                    [b'y', ..] => ZgcCycleScope::YoungGeneration,
                    _ => ZgcCycleScope::WholeHeap,
                };
                run.gc.parse_zgc_table_row(scope, generation, text.trim_ascii_start(), sink)
            }
            Some(b' ') => subphases::parse_g1_table_row(text, &mut run.gc.evidence),
            Some(b'P') if let Some(title) = text.strip_prefix(b"Pause ") => {
                return self.parse_pause_line(context, gc_id, title, run, sink);
            }
            Some(b'C') if let Some(title) = text.strip_prefix(b"Concurrent ") => {
                self.parse_phase_line(context, title, run, sink)
            }
            Some(b'C') if text.starts_with(b"Coalescing ") => self.parse_phase_line(context, text, run, sink),
            Some(b'C' | b'D') if text.ends_with(b" Full GC") => run.gc.parse_shenandoah_upgrade(text),
            Some(b'M') if let Some(rest) = text.strip_prefix(b"Minor Collection ") => {
                self.parse_zgc_cycle_line(decorators, gc_id, ZgcCycleScope::YoungGeneration, rest, run, sink)
            }
            Some(b'M') if let Some(rest) = text.strip_prefix(b"Major Collection ") => {
                self.parse_zgc_cycle_line(decorators, gc_id, ZgcCycleScope::WholeHeap, rest, run, sink)
            }
            Some(b'G') if let Some(rest) = text.strip_prefix(b"Garbage Collection ") => {
                self.parse_zgc_cycle_line(decorators, gc_id, ZgcCycleScope::WholeHeap, rest, run, sink)
            }
            Some(b'T') if text == b"To-space exhausted" => run.gc.set_pending_failure(Failure::Evacuation),
            Some(b'P') if text == b"Promotion failed" => run.gc.set_pending_failure(Failure::Promotion),
            _ => self.details.parse_message(gc_id, text, &mut run.gc, sink),
        }
        LineOutcome::Parsed
    }

    /// Parses the start or end line of a ZGC cycle of `scope`, unless it is a second output's copy. `text` follows the
    /// word `Collection`. Also updates the latest time of `run`.
    #[inline(never)]
    fn parse_zgc_cycle_line(
        &mut self,
        decorators: &Decorators<'_>,
        gc_id: u32,
        scope: ZgcCycleScope,
        text: &[u8],
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) {
        let time = decorators.parse_time(&mut run.timestamps);
        // No pause has this duration, so none is taken for a copy of this line.
        let fingerprint = create_fingerprint(gc_id, text, Nanos::MAX);
        if self.duplicates.record_unique_message(fingerprint, time) {
            return;
        }
        run.record_uptime(time);
        // At `-Xlog:gc`, ZGC logs no pauses, so its cycles must show that the run continues.
        run.record_pause_end(time);
        run.gc.parse_zgc_cycle_line(gc_id, scope, text, time, sink);
    }

    /// Parses a message that has no GC id, and emits its events.
    ///
    /// The message can be a safepoint, a trigger, a stall, a failure, a header line, which can begin a run, or one of
    /// Shenandoah's other lines, whose `Stopping VM` ends the run.
    fn parse_message_without_id(
        &mut self,
        decorators: &Decorators<'_>,
        text: &[u8],
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> LineOutcome {
        match text.first() {
            Some(b'S') if let Some(fields) = text.strip_prefix(b"Safepoint \"") => {
                run.latest_time = parse_line_time(decorators, run);
                let safepoint = safepoint::parse_safepoint_fields(fields, run.latest_time);
                // The safepoint has ended, so no outer pause can follow.
                self.nesting.flush_inner_pause(&mut run.gc, sink);
                self.emit_safepoint(safepoint, sink);
            }
            Some(b'T') if let Some(values) = text.strip_prefix(STOPPED_PREFIX) => {
                let operation = std::mem::take(&mut self.safepoint_operation);
                run.latest_time = parse_line_time(decorators, run);
                let parsed = safepoint::parse_stopped_message(values, operation.as_bytes(), run.latest_time);
                self.emit_safepoint(parsed.map(|(safepoint, _)| safepoint), sink);
            }
            Some(b'E') if let Some(operation) = text.strip_prefix(b"Entering safepoint region: ") => {
                self.safepoint_operation.set_text(operation)
            }
            Some(b'T') if let Some(reason) = text.strip_prefix(b"Trigger") => {
                let time = parse_line_time(decorators, run);
                run.gc.parse_shenandoah_trigger(reason, time, sink);
            }
            Some(b'A' | b'R') if parse_stall(decorators, text, run, sink) => {}
            Some(b'P') if let Some(duration) = run.gc.parse_shenandoah_pacing(text) => {
                sink.handle_event(Event::RelocationStall(parse_line_time(decorators, run), duration))
            }
            Some(b'j') if let Some(options) = text.strip_prefix(b"jvm_args: ") => {
                emit_gc_options(options, sink)
            }
            Some(b'O')
                if text.starts_with(b"Out Of Memory (") && run.gc.get_collector() == Some(Collector::Zgc) =>
            {
                run.latest_time = parse_line_time(decorators, run);
                sink.handle_event(Event::Failure(run.latest_time, Failure::OutOfMemory));
                run.gc.exhaustion.record_zgc_out_of_memory(run.latest_time, sink);
            }
            Some(b'P') if text == b"Promotion failed" => run.gc.set_pending_failure(Failure::Promotion),
            Some(b'C') if text.starts_with(b"Concurrent uncommit ") => {
                let context = MessageContext { decorators, gc_id: None, generation: None };
                self.parse_phase_line(context, text.trim_prefix(b"Concurrent "), run, sink);
            }
            Some(b'C') if text == b"Cancelling GC: Stopping VM" => {
                let time = parse_line_time(decorators, run);
                run.gc.flush_pending_events(sink);
                run.record_exit_lines(time, sink);
            }
            Some(b'C') if text.starts_with(b"Cancelling ") => run.gc.parse_shenandoah_upgrade(text),
            Some(b'M')
                if run.gc.get_collector() == Some(Collector::Shenandoah)
                    && let Some(sizes) = text.strip_prefix(b"Metaspace: ") =>
            {
                details::parse_metaspace_sizes(sizes, sink)
            }
            Some(b'U' | b'V' | b'I' | b'C' | b'H' | b'M')
                if let Some(line) = UnifiedHeaderLine::parse(text) =>
            {
                let time = parse_line_time(decorators, run);
                return self.record_header_line(line, time, run, sink);
            }
            _ if self.is_in_header() && header::emit_header_settings(text, sink) => {}
            _ => return LineOutcome::Unrelated,
        }
        LineOutcome::Parsed
    }

    /// Emits `safepoint` unless it repeats the previous one. `None` is a malformed line, and emits `UnrecognizedLine`.
    #[inline]
    fn emit_safepoint(&mut self, safepoint: Option<Safepoint<'_>>, sink: &mut impl Sink) {
        let Some(safepoint) = safepoint else { return sink.handle_event(Event::UnrecognizedLine) };
        let fingerprint = safepoint.duration ^ safepoint.time_to_safepoint.unwrap_or(0).rotate_left(32);
        // Without a timestamp, two safepoints can be equal.
        if safepoint.end == Time::default()
            || !self.duplicates.record_unique_message(fingerprint, safepoint.end)
        {
            sink.handle_event(Event::Safepoint(safepoint));
        }
    }

    /// Parses the start or end line of a pause. `text` follows the word `Pause`.
    ///
    /// A start line opens the pause. An end line updates the latest time of `run` and emits the pause's events, unless
    /// it is held as a possible nested collection. A malformed line discards the pause and emits `UnrecognizedLine`.
    /// ZGC's subphases, and end lines at debug or trace level, are ignored. So is a second output's copy of an end
    /// line. An end line with another start time is a discontinuity.
    fn parse_pause_line(
        &mut self,
        context: MessageContext<'_>,
        gc_id: u32,
        text: &[u8],
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> LineOutcome {
        if run.gc.get_collector() == Some(Collector::Zgc) && is_zgc_subphase(text) {
            return LineOutcome::Parsed;
        }
        match LineKind::classify_line(text) {
            LineKind::Start => {
                // If the log ends inside this pause, no later line shows when it began.
                run.latest_time = parse_line_time(context.decorators, run);
                self.nesting.start_pause(gc_id, text, &mut run.gc, sink)
            }
            LineKind::End { title, duration } => {
                let Some(end) = context.decorators.parse_time_unless_verbose(&mut run.timestamps) else {
                    return LineOutcome::Parsed;
                };
                let mut record = ParsedPause::without_title(end, duration);
                self.title_cache.parse_title(title, &mut record);
                if !is_whole_title(title, &record) {
                    self.nesting.discard_pause(gc_id);
                    sink.handle_event(Event::UnrecognizedLine);
                    return LineOutcome::Parsed;
                }
                let has_own_clocks = context.decorators.container_timestamp.is_empty();
                if run.has_start_time_shifted(end) && has_own_clocks && !run.is_line_assigned {
                    return report_discontinuity(context.decorators, gc_id, run);
                }
                if self.duplicates.record_unique_message(create_fingerprint(gc_id, text, duration), end) {
                    return LineOutcome::Parsed;
                }
                run.record_uptime(end);
                run.record_pause_end(end);
                record.pause.generation = context.generation;
                // Shenandoah's pauses have this tag only in the releases that log a line for each cycle.
                if record.pause.name == b"Final Roots" && context.decorators.text.contains_str("gc,phases") {
                    run.gc.expect_shenandoah_cycle_lines();
                }
                self.nesting.end_pause(gc_id, &mut record, &mut run.gc, sink);
                self.details.record_pause_end(gc_id, record.get_most_severe_kind(), sink);
            }
            LineKind::Malformed => {
                self.nesting.discard_pause(gc_id);
                sink.handle_event(Event::UnrecognizedLine);
            }
            LineKind::Unrelated => {}
        }
        LineOutcome::Parsed
    }

    /// Parses the start or end line of a concurrent phase or a G1 cycle. `text` follows the word `Concurrent`.
    ///
    /// A start line only opens a G1 cycle or, for `Undo Cycle`, discards the trigger. An end line updates the latest
    /// time of `run` and emits the phase or cycle, and a malformed line emits `UnrecognizedLine`. Those two are ignored
    /// at debug and trace level.
    fn parse_phase_line(
        &mut self,
        context: MessageContext<'_>,
        text: &[u8],
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) {
        let MessageContext { decorators, gc_id, generation } = context;
        self.duplicates.record_other_message();
        match LineKind::classify_line(text) {
            LineKind::Start => match text {
                b"Cycle" | b"Mark Cycle" => {
                    let start = parse_line_time(decorators, run);
                    run.gc.begin_g1_cycle(gc_id, start, sink);
                }
                b"Undo Cycle" => run.gc.record_g1_undo_cycle(sink),
                [b'G' | b'Y' | b'O', ..] if is_shenandoah_cycle_name(Title::parse(text).name) => {
                    run.gc.expect_shenandoah_cycle_lines()
                }
                _ => {}
            },
            LineKind::End { title, duration } => {
                let Some(end) = decorators.parse_time_unless_verbose(&mut run.timestamps) else { return };
                self.details.record_phase_end(gc_id);
                run.record_uptime(end);
                phase::record_phase(gc_id, generation, title, end, duration, &mut run.gc, sink);
            }
            LineKind::Malformed if decorators.parse_time_unless_verbose(&mut run.timestamps).is_some() => {
                sink.handle_event(Event::UnrecognizedLine);
            }
            LineKind::Malformed | LineKind::Unrelated => {}
        }
    }
}

/// Parses the time of a line. It is not inlined, so that all but pauses, phases and ZGC's cycles share one copy.
#[inline(never)]
fn parse_line_time(decorators: &Decorators<'_>, run: &mut RunTracker) -> Time {
    decorators.parse_time(&mut run.timestamps)
}

/// Returns the outcome for a line with `decorators` and `gc_id` that can be another JVM's.
#[cold]
fn report_discontinuity(decorators: &Decorators<'_>, gc_id: u32, run: &mut RunTracker) -> LineOutcome {
    let time = parse_line_time(&Decorators { text: decorators.text, container_timestamp: &[] }, run);
    LineOutcome::Discontinuous(Discontinuity {
        position: LogPosition { time, gc_id: Some(gc_id), local_time: None },
        is_header: false,
    })
}

/// Returns a number that differs between the `text`s of successive pause and cycle lines, without reading `text`.
#[inline]
fn create_fingerprint(gc_id: u32, text: &[u8], duration: Nanos) -> u64 {
    duration ^ (text.len() as u64).rotate_right(8) ^ u64::from(gc_id).rotate_left(32)
}

/// If `count` is not zero, resets the allocation baseline of `run`, because allocation cannot be derived across the
/// gap, and emits [`Event::MissedCollections`] unless `run.has_uncertain_lines` is set.
#[inline]
fn emit_missed_collections(count: u32, run: &mut RunTracker, sink: &mut impl Sink) {
    if count > 0 {
        run.gc.allocation.reset_baseline();
        if !run.has_uncertain_lines {
            sink.handle_event(Event::MissedCollections(count));
        }
    }
}

/// Parses ZGC's `Allocation Stall (main) 4.325ms` or `Relocation Stall (main) 0.5ms`. Returns whether `text` is either.
///
/// Emits the stall and infers ZGC, or emits `UnrecognizedLine` if the duration is out of range.
fn parse_stall(decorators: &Decorators<'_>, text: &[u8], run: &mut RunTracker, sink: &mut impl Sink) -> bool {
    let create_event = match text {
        _ if text.starts_with(b"Allocation Stall (") => Event::AllocationStall,
        _ if text.starts_with(b"Relocation Stall (") => Event::RelocationStall,
        _ => return false,
    };
    match MILLISECONDS.parse_suffix(text, b"ms") {
        Some((duration, [.., b')', b' '])) => {
            let end = parse_line_time(decorators, run);
            run.gc.infer_collector(Collector::Zgc, sink);
            sink.handle_event(create_event(end, duration));
        }
        None if ends_with_duration(text, b"ms") => sink.handle_event(Event::UnrecognizedLine),
        _ => return false,
    }
    true
}
