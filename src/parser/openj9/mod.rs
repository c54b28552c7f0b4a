//! Parses the verbose GC log of OpenJ9, Semeru and IBM J9 since R2.6.
//!
//! The log is XML with one tag to a line. It is read by line, because a live file has no closing tag and the
//! application's output can lie between any two lines. [`OpenJ9Parser`] handles the elements that delimit runs and
//! exclusive sections, and keeps the clock. `document` parses the header, and `collector` the rest.
//!
//! Timestamps are local time in an unknown zone, so events have a wall clock only in a container's log. Their uptime is
//! the sum of the intervals between sections, which starts at an arbitrary point if the JVM's start is missing.
//!
//! A *section* is an exclusive section. The *frame* is `<verbosegc>`, the `<initialized>` header and the closing tag.

mod collector;
mod cycles;
mod document;
mod memory;
mod section;
mod tag;

use self::collector::CollectorState;
use self::document::Document;
use self::section::SectionTiming;
use self::tag::Tag;
use super::format::{Discontinuity, Evidence, FormatParser, LineOutcome};
use super::run_tracker::RunTracker;
use super::timestamp::TimestampParser;
use crate::event::{Collector, Event, LogClosure, LogPosition, Nanos, Phase, Sink, Time};
use crate::framing::Line;
use crate::state::schema::openj9::{ConcurrentPhaseRecord, OpenJ9Record, PolicyRecord};
use crate::state::schema::parser::ParserRecord;

/// The id of the header that a JVM logs when it starts. The header of each rotated file has the next free id.
const FIRST_ELEMENT_ID: u32 = 1;

/// What is known about the JVM's GC policy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Policy {
    /// Neither the header nor a section has been read.
    #[default]
    Unknown,
    /// It logs each pause as an exclusive section.
    Supported,
    /// It logs only statistics of its pauses, so its log is refused.
    Metronome,
}

#[derive(Clone, Copy, Debug)]
enum ConcurrentPhase {
    GlobalMark,
    Scavenge,
}

/// The state of the parser for one OpenJ9 log.
#[derive(Clone, Debug, Default)]
pub struct OpenJ9Parser {
    pub policy: Policy,
    document: Document,
    collector: CollectorState,
    /// The start of the open section or, between sections, of the previous one.
    section_start: Time,
    /// The id, uptime and local time of the latest header, section start or section end.
    pub latest_position: LogPosition,
    /// The phase of the open `<concurrent-end>`, until its `<gc-op>` has given the duration.
    ending_phase: Option<ConcurrentPhase>,
    local_timestamps: TimestampParser,
}

/// Boxed, so that the parsers of other formats do not take up as much memory as this one.
impl FormatParser for Box<OpenJ9Parser> {
    fn detect_evidence(line: Line<'_>) -> Option<Evidence> {
        let tag = Tag::from_line(line.text)?;
        match tag.name {
            // The old format has no namespace.
            b"verbosegc" => tag.get_text("xmlns").map(|_| Evidence::Message),
            b"initialized"
            | b"exclusive-start"
            | b"exclusive-end"
            | b"concurrent-kickoff"
            | b"concurrent-end"
            | b"af-start"
            | b"sys-start"
            | b"cycle-start"
            | b"gc-start"
            | b"gc-op"
            | b"gc-end" => tag.parse_id("id").and(tag.get_text("timestamp")).map(|_| Evidence::Distinctive),
            _ => None,
        }
    }

    /// Parses the tag of `line`. A JVM's first header in a run that has begun is a discontinuity.
    #[inline]
    fn parse_line(&mut self, line: Line<'_>, run: &mut RunTracker, sink: &mut impl Sink) -> LineOutcome {
        let Some(tag) = Tag::from_line(line.text) else { return LineOutcome::Unrelated };
        if tag.name == b"initialized"
            && tag.parse_id("id") == Some(FIRST_ELEMENT_ID)
            && run.log_start.is_some()
            && !run.is_line_assigned
        {
            return LineOutcome::Discontinuous(Discontinuity::HEADER);
        }
        self.parse_tag(tag, line.container_timestamp, run, sink);
        LineOutcome::Parsed
    }

    fn create_successor(&self) -> Box<OpenJ9Parser> {
        Box::new(OpenJ9Parser { document: self.document.create_successor(), ..OpenJ9Parser::default() })
    }

    fn is_paused(&self) -> bool {
        self.collector.section.has_start && !self.document.is_buffered
    }

    fn get_last_gc_id(&self) -> Option<u32> {
        self.latest_position.gc_id
    }

    /// Ends the run cleanly if the log ends with a closing tag that is not known to be a rotation.
    fn flush_pending_events(&mut self, run: &mut RunTracker, sink: &mut impl Sink) {
        if matches!(self.document.closure, Some(LogClosure::Exit | LogClosure::RotationOrExit)) {
            run.record_exit_lines(Time::default(), sink);
        }
    }

    fn write_record(&self, record: &mut ParserRecord) {
        record.openj9 = Some(Box::new(OpenJ9Record {
            policy: match self.policy {
                Policy::Unknown => PolicyRecord::Unknown,
                Policy::Supported => PolicyRecord::Supported,
                Policy::Metronome => PolicyRecord::Metronome,
            },
            document: self.document.to_record(),
            collector: self.collector.to_record(),
            section_start: self.section_start.into(),
            latest_id: self.latest_position.gc_id,
            latest_uptime: self.latest_position.time.get_uptime(),
            latest_local_time: self.latest_position.local_time,
            ending_phase: self.ending_phase.map(|phase| match phase {
                ConcurrentPhase::GlobalMark => ConcurrentPhaseRecord::GlobalMark,
                ConcurrentPhase::Scavenge => ConcurrentPhaseRecord::Scavenge,
            }),
        }));
    }

    fn take_from_record(record: &mut ParserRecord) -> Box<OpenJ9Parser> {
        let record = record.openj9.take().unwrap_or_default();
        Box::new(OpenJ9Parser {
            policy: match record.policy {
                PolicyRecord::Unknown => Policy::Unknown,
                PolicyRecord::Supported => Policy::Supported,
                PolicyRecord::Metronome => Policy::Metronome,
            },
            document: Document::from_record(record.document),
            collector: CollectorState::from_record(record.collector),
            section_start: record.section_start.into(),
            latest_position: LogPosition {
                time: Time::new(record.latest_uptime, None),
                gc_id: record.latest_id,
                local_time: record.latest_local_time,
            },
            ending_phase: record.ending_phase.map(|phase| match phase {
                ConcurrentPhaseRecord::GlobalMark => ConcurrentPhase::GlobalMark,
                ConcurrentPhaseRecord::Scavenge => ConcurrentPhase::Scavenge,
            }),
            local_timestamps: TimestampParser::default(),
        })
    }
}

impl OpenJ9Parser {
    /// Returns what the closing tag means, if the log ends with one.
    pub fn get_closure(&self) -> Option<LogClosure> {
        self.document.closure
    }

    /// Records the element of `tag`, and emits its events. Also detects the Metronome policy, and infers the collector.
    /// Passes any element that is not part of the document's frame, a section's boundary or a concurrent phase to
    /// `collector`.
    fn parse_tag(
        &mut self,
        tag: Tag<'_>,
        container_timestamp: &[u8],
        run: &mut RunTracker,
        sink: &mut dyn Sink,
    ) {
        match tag.name {
            b"verbosegc" => self.document.record_opening_tag(tag),
            b"/verbosegc" => self.document.record_closing_tag(),
            b"initialized" => _ = self.begin_header(tag, container_timestamp, run, sink),
            b"/initialized" => self.document.is_in_header = false,
            b"attribute" if self.document.is_in_header => {
                if tag.get_text("name") == Some(b"gcPolicy") {
                    let is_metronome =
                        tag.get_text("value").is_some_and(|value| value.ends_with(b"metronome"));
                    self.policy = if is_metronome { Policy::Metronome } else { Policy::Supported };
                }
                document::parse_header_attribute(tag, run, sink);
            }
            b"vmarg" if self.document.is_in_header => self.document.record_option(tag),
            b"exclusive-start" => _ = self.begin_section(tag, container_timestamp, run, sink),
            b"exclusive-end" => _ = self.end_section(tag, container_timestamp, run, sink),
            b"concurrent-end" => {
                self.ending_phase = tag.get_text("type").map(|phase_type| match phase_type {
                    b"scavenge" => ConcurrentPhase::Scavenge,
                    _ => ConcurrentPhase::GlobalMark,
                });
            }
            b"/concurrent-end" => self.ending_phase = None,
            b"gc-op" => match self.ending_phase.take() {
                Some(phase) => _ = self.emit_phase(phase, tag, container_timestamp, run, sink),
                None if self.policy == Policy::Unknown
                    && matches!(tag.get_text("type"), Some(b"heartbeat" | b"syncgc")) =>
                {
                    self.policy = Policy::Metronome
                }
                None => {}
            },
            _ => {
                let collector = self.collector.record_element(tag, self.section_start);
                // Old releases of gencon log a kickoff as optavgpause does, so a nursery overrides that inference.
                if let Some(collector) = collector
                    && run
                        .gc
                        .get_collector()
                        .is_none_or(|known| known != collector && collector == Collector::Gencon)
                {
                    run.gc.set_collector(collector, &mut |event: Event<'_>| sink.handle_event(event));
                }
            }
        }
    }

    /// Opens the header, records its id and local time, and emits the pending version. If it is a JVM's first, resets
    /// the parser and begins the run.
    fn begin_header(
        &mut self,
        tag: Tag<'_>,
        container_timestamp: &[u8],
        run: &mut RunTracker,
        sink: &mut dyn Sink,
    ) -> Option<()> {
        let id = tag.parse_id("id")?;
        if id == FIRST_ELEMENT_ID && run.log_start.is_none() {
            *self = OpenJ9Parser { document: self.document.create_successor(), ..OpenJ9Parser::default() };
            self.section_start = build_time(0, container_timestamp, run);
            self.latest_position.time = Time::from_uptime(0);
            run.start_run(self.section_start, &mut |event: Event<'_>| sink.handle_event(event));
            run.has_header = true;
        }
        run.record_mid_run_start();
        self.document.record_content(run, sink);
        self.document.is_in_header = true;
        self.latest_position.gc_id = Some(id);
        self.latest_position.local_time = tag.parse_local_time(&mut self.local_timestamps);
        Some(())
    }

    /// Opens a section, and advances the uptime by its interval. Discards a previous section whose end is missing, and
    /// emits `UnrecognizedLine` for it.
    fn begin_section(
        &mut self,
        tag: Tag<'_>,
        container_timestamp: &[u8],
        run: &mut RunTracker,
        sink: &mut dyn Sink,
    ) -> Option<()> {
        let id = tag.parse_id("id")?;
        let interval = tag.parse_duration("intervalms").unwrap_or(0);
        // A clock error gives an interval of 0, which is less than the previous section took.
        let uptime = self.section_start.get_uptime().unwrap_or(0).saturating_add(interval);
        let uptime = uptime.max(self.latest_position.time.get_uptime().unwrap_or(0));
        self.section_start = build_time(uptime, container_timestamp, run);
        if std::mem::take(&mut self.collector.section).has_start {
            sink.handle_event(Event::UnrecognizedLine);
        }
        self.collector.section.has_start = true;
        self.ending_phase = None;
        self.record_section_tag(id, tag, self.section_start, run, sink);
        Some(())
    }

    /// Ends the open section, and emits its events. Ignores the tag if nothing of its section has been read. Without a
    /// valid duration, discards the section and emits `UnrecognizedLine`.
    fn end_section(
        &mut self,
        tag: Tag<'_>,
        container_timestamp: &[u8],
        run: &mut RunTracker,
        sink: &mut dyn Sink,
    ) -> Option<()> {
        let id = tag.parse_id("id")?;
        let section = std::mem::take(&mut self.collector.section);
        if !section.has_start && !section.has_work() {
            return None;
        }
        let Some(duration) = tag.parse_duration("durationms") else {
            sink.handle_event(Event::UnrecognizedLine);
            return None;
        };
        let uptime = self.section_start.get_uptime().unwrap_or(0).saturating_add(duration);
        let end = build_time(uptime, container_timestamp, run);
        self.record_section_tag(id, tag, end, run, sink);
        self.document.count_section();
        run.record_pause_end(end);
        let is_start_visible = section.has_start && !self.document.is_buffered;
        let timing = SectionTiming { end, duration, is_start_visible };
        section.emit_events(timing, &mut self.collector.cycles, &mut run.gc, sink);
        Some(())
    }

    /// Records the position of the start or end of a section, and sets `policy` to `Supported`. Resumes a run that
    /// seemed to end at a closing tag, and emits the pending version.
    fn record_section_tag(
        &mut self,
        id: u32,
        tag: Tag<'_>,
        time: Time,
        run: &mut RunTracker,
        sink: &mut dyn Sink,
    ) {
        self.policy = Policy::Supported;
        self.latest_position = LogPosition {
            time: time.with_wall_time(None),
            gc_id: Some(id),
            local_time: tag.parse_local_time(&mut self.local_timestamps),
        };
        run.record_mid_run_start();
        run.latest_time = time;
        self.document.record_content(run, sink);
    }

    /// Emits `phase` with the duration of its `<gc-op>`.
    fn emit_phase(
        &mut self,
        phase: ConcurrentPhase,
        tag: Tag<'_>,
        container_timestamp: &[u8],
        run: &mut RunTracker,
        sink: &mut dyn Sink,
    ) -> Option<()> {
        let duration = tag.parse_duration("timems")?;
        let local_times =
            tag.parse_local_time(&mut self.local_timestamps).zip(self.latest_position.local_time);
        // The phase began by the end of the latest section, which bounds the effect of a step of the local time.
        let elapsed = local_times.map_or(0, |(end, latest)| end.saturating_sub(latest)).min(duration);
        let uptime = self.latest_position.time.get_uptime().unwrap_or(0).saturating_add(elapsed);
        let end = build_time(uptime, container_timestamp, run);
        let name: &[u8] = match phase {
            ConcurrentPhase::GlobalMark => b"Global Mark",
            ConcurrentPhase::Scavenge => b"Scavenge",
        };
        sink.handle_event(Event::Phase(Phase { end, duration, generation: None, name }));
        Some(())
    }
}

/// Returns the time of a line with `uptime`. Only a container runtime's timestamp gives it a wall clock.
fn build_time(uptime: Nanos, container_timestamp: &[u8], run: &mut RunTracker) -> Time {
    Time::new(Some(uptime), run.timestamps.parse_rfc3339(container_timestamp))
}

/// Returns the id and the local time of `line` if it begins a header, or begins or ends a section.
pub fn parse_position(line: &[u8]) -> Option<LogPosition> {
    let tag = Tag::from_line(line)?;
    if !matches!(tag.name, b"initialized" | b"exclusive-start" | b"exclusive-end") {
        return None;
    }
    let local_time = tag.parse_local_time(&mut TimestampParser::default());
    Some(LogPosition { time: Time::default(), gc_id: Some(tag.parse_id("id")?), local_time })
}

/// Whether the whole lines of `head` are only the XML declaration and the opening tag, with which each file begins.
pub fn is_prolog(head: &[u8]) -> bool {
    let lines = head.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let mut lines = lines.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    head.starts_with(b"<")
        && lines.all(|line| line.starts_with(b"<?xml ") || line.starts_with(b"<verbosegc "))
}
