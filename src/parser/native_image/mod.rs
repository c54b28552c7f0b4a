//! Parses what the Serial GC of GraalVM Native Image prints under `-XX:+PrintGC` and `-XX:+VerboseGC`.
//!
//! Each pause is one collection and ends with one line, which `line` parses. [`NativeImageParser`] follows the GC ids,
//! in order to detect starts and missed collections. The log has no exit lines, dates or committed size. The G1 of
//! Native Image logs as HotSpot does, and is not parsed here.

mod line;

use self::line::{Message, NativeLine, PauseEnd, find_message};
use super::format::{Discontinuity, Evidence, FormatParser, LineOutcome};
use super::parsed_pause::ParsedPause;
use super::run_tracker::RunTracker;
use crate::event::{Collector, Event, GcKind, LogPosition, Sink, Time};
use crate::framing::Line;
use crate::state::schema::parser::{NativeImageRecord, ParserRecord};

/// The state of the parser for one Native Image process.
#[derive(Clone, Debug, Default)]
pub struct NativeImageParser {
    /// The id of the collection in progress or, between collections, of the next one.
    expected_gc_id: Option<u32>,
    /// Whether a start line has been read and its end line has not.
    is_paused: bool,
    /// The growth of the old generation in the collection in progress.
    old_growth_bytes: Option<u64>,
}

impl FormatParser for NativeImageParser {
    fn detect_evidence(line: Line<'_>) -> Option<Evidence> {
        let NativeLine { message, .. } = find_message(line.text)?;
        (!matches!(message, Message::DamagedPauseEnd | Message::Other)).then_some(Evidence::Distinctive)
    }

    /// Records the position of the line's message, and emits its events. A repeated header, a lower GC id or a
    /// restarted uptime is a discontinuity. A damaged end line emits `UnrecognizedLine`, and ends its collection.
    #[inline]
    fn parse_line(&mut self, line: Line<'_>, run: &mut RunTracker, sink: &mut impl Sink) -> LineOutcome {
        let Some(native_line) = find_message(line.text) else { return LineOutcome::Unrelated };
        let NativeLine { uptime, gc_id, message } = native_line;
        if matches!(message, Message::Other) {
            return LineOutcome::Parsed;
        }
        let mut time = Time::new(uptime, None);
        let is_header = matches!(message, Message::HeaderStart);
        let has_restarted = is_header && run.log_start.is_some()
            || gc_id.zip(self.expected_gc_id).is_some_and(|(id, expected_id)| id < expected_id)
            || run.has_uptime_restarted(time);
        if has_restarted && !run.is_line_assigned {
            let position = LogPosition { time, gc_id, local_time: None };
            return LineOutcome::Discontinuous(Discontinuity {
                position,
                is_header: is_header || gc_id == Some(0),
            });
        }
        if !line.container_timestamp.is_empty() {
            time = time.with_wall_time(run.timestamps.parse_rfc3339(line.container_timestamp));
        }
        self.record_position(time, gc_id, run, sink);
        match message {
            Message::HeaderStart => run.has_header = true,
            Message::Memory(bytes) => sink.handle_event(Event::Memory(bytes)),
            Message::MaxHeap(bytes) => run.gc.exhaustion.record_max_heap(bytes, sink),
            Message::PauseStart => self.is_paused = true,
            Message::OldGeneration(sizes) => {
                self.old_growth_bytes = Some(sizes.after.saturating_sub(sizes.before))
            }
            Message::OtherSetting | Message::OtherSpace | Message::Other => {}
            Message::PauseEnd(pause) => self.emit_pause(pause, time, gc_id, run, sink),
            Message::DamagedPauseEnd => {
                sink.handle_event(Event::UnrecognizedLine);
                run.gc.allocation.reset_baseline();
                self.end_collection(gc_id);
            }
        }
        LineOutcome::Parsed
    }

    fn is_paused(&self) -> bool {
        self.is_paused
    }

    fn get_last_gc_id(&self) -> Option<u32> {
        let expected_gc_id = self.expected_gc_id?;
        Some(if self.is_paused { expected_gc_id } else { expected_gc_id.saturating_sub(1) })
    }

    fn write_record(&self, record: &mut ParserRecord) {
        let NativeImageParser { expected_gc_id, is_paused, old_growth_bytes } = *self;
        record.native_image = Some(NativeImageRecord { expected_gc_id, is_paused, old_growth_bytes });
    }

    fn take_from_record(record: &mut ParserRecord) -> NativeImageParser {
        let NativeImageRecord { expected_gc_id, is_paused, old_growth_bytes } =
            record.native_image.take().unwrap_or_default();
        NativeImageParser { expected_gc_id, is_paused, old_growth_bytes }
    }
}

impl NativeImageParser {
    /// Records a line at `time` with `gc_id`, and sets the collector. Emits the start of the run if it is the first
    /// line of collection 0. If it skips ids, emits their number, and resets the allocation baseline and the collection
    /// in progress.
    #[inline]
    fn record_position(
        &mut self,
        time: Time,
        gc_id: Option<u32>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) {
        if gc_id == Some(0) && run.log_start.is_none() {
            run.start_run(time.saturating_sub(time.get_uptime().unwrap_or(0)), sink);
        }
        run.record_mid_run_start();
        run.gc.set_collector(Collector::NativeSerial, sink);
        run.record_uptime(time);
        if let Some((id, expected_id)) = gc_id.zip(self.expected_gc_id)
            && id > expected_id
        {
            sink.handle_event(Event::MissedCollections(id - expected_id));
            run.gc.allocation.reset_baseline();
            *self = NativeImageParser::default();
        }
        self.expected_gc_id = gc_id;
    }

    /// Emits the events of a pause that ended at `end`, including a young pause's promoted bytes, and ends its
    /// collection.
    fn emit_pause(
        &mut self,
        pause: PauseEnd<'_>,
        end: Time,
        gc_id: Option<u32>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) {
        let name: &[u8] = if pause.kind == GcKind::Young { b"Young" } else { b"Full" };
        let mut record = ParsedPause::new(pause.kind, name, end, pause.duration);
        record.pause.cause = pause.cause;
        record.pause.gc_id = gc_id;
        record.pause.has_start_line = self.is_paused;
        record.heap = Some(pause.heap);
        run.record_pause_end(end);
        run.gc.record_pause(&mut record, sink);
        if let Some(bytes) = self.old_growth_bytes.filter(|_| pause.kind == GcKind::Young) {
            sink.handle_event(Event::Promoted(bytes));
        }
        self.end_collection(gc_id);
    }

    /// Resets the state of the collection `gc_id`, and expects the next id.
    fn end_collection(&mut self, gc_id: Option<u32>) {
        let expected_gc_id = gc_id.map(|id| id.saturating_add(1));
        *self = NativeImageParser { expected_gc_id, ..NativeImageParser::default() };
    }
}

/// Returns the uptime and the GC id of `line`, if it has a message.
pub fn parse_position(line: &[u8]) -> Option<LogPosition> {
    let NativeLine { uptime, gc_id, .. } =
        find_message(line).filter(|line| !matches!(line.message, Message::Other))?;
    Some(LogPosition { time: Time::new(uptime, None), gc_id, local_time: None })
}
