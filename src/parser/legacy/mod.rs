//! Parses the GC logs of JDK 7 and 8.
//!
//! A pause is a record: an outermost pair of brackets, which can span many lines. Concurrent threads can write
//! into it at any point. [`LegacyParser`] therefore scans each line for tokens, such as `[`, `]` and `->`, and
//! keeps the [`OpenRecord`] between lines. No byte of a line is scanned twice.

mod evidence;
mod g1;
pub mod header;
mod phase;
mod record;
mod record_start;
mod section;
mod shenandoah;
pub mod timestamp;

use self::header::LegacyHeaderLine;
use self::record::OpenRecord;
use self::record_start::{RecordStart, is_old_generation_empty, is_record_start};
use super::duration::{SECONDS_7_DECIMALS, ends_with_duration, parse_cpu_times};
use super::format::{Discontinuity, Evidence, FormatParser, LineOutcome};
use super::jvm_options::emit_gc_options;
use super::run_tracker::{MAX_FIRST_PAUSE_UPTIME, MAX_START_TIME_JITTER, RunTracker};
use super::safepoint::{self, STOPPED_PREFIX};
use super::young_collection::parse_tenuring_threshold;
use crate::event::{Collector, Event, GcKind, LogPosition, Nanos, Sink, Time};
use crate::framing::Line;
use crate::framing::byte_search::{find_any, limit_length};
use crate::framing::normalize::ESCAPE;
use crate::state::schema::legacy::LegacyRecord;
use crate::state::schema::parser::{ParserRecord, omit_default};

/// The index in [`STOPPED_PREFIX`] of the `f` that serves as a safepoint's token. Dates and records seldom have one.
const SAFEPOINT_TOKEN_INDEX: usize = "Total time ".len();
const SAFEPOINT_TOKEN: u8 = STOPPED_PREFIX[SAFEPOINT_TOKEN_INDEX];
// One search finds both safepoints and header lines.
const _: () = assert!(SAFEPOINT_TOKEN == header::HEADER_TOKEN);

/// The search for the end of an address range stops after this many bytes.
const MAX_ADDRESS_RANGE_LENGTH: usize = 128;

/// The state of the legacy log of one run.
#[derive(Clone, Debug, Default)]
pub struct LegacyParser {
    open_record: Option<OpenRecord>,
    /// The end and kind of the latest pause, if its record had no heap sizes. G1 logs them some lines later.
    pause_without_sizes: Option<(Time, GcKind)>,
    /// The duration of the latest pause, if G1's table of its subphases can follow.
    g1_table_pause_duration: Option<Nanos>,
    /// Whether the next `[Times:` belongs to a pause. CMS logs CPU times for its phases too.
    expects_cpu_times: bool,
    /// Whether Shenandoah has logged `[Pause …, start]`, and not the end of that pause.
    is_shenandoah_paused: bool,
    /// Whether the next version line repeats the header after a rotation, and so is not a JVM's start.
    expects_repeated_header: bool,
    /// The latest timestamp. It is used for a record whose own timestamp another thread's output displaced.
    latest_time: Time,
}

/// A line, split at a token: a `[` or the words of a safepoint.
#[derive(Clone, Copy)]
struct TokenContext<'a> {
    /// The text from the previous bracket to the token. It ends with the token's timestamp, if there is one.
    before: &'a [u8],
    /// The text from after the token to the end of the line.
    after: &'a [u8],
    /// The timestamp that a container runtime gave the line, or empty.
    container_timestamp: &'a [u8],
}

impl FormatParser for LegacyParser {
    fn detect_evidence(line: Line<'_>) -> Option<Evidence> {
        evidence::detect_evidence(line.text)
    }

    fn get_required_evidence(&self) -> Evidence {
        if self.latest_time.get_uptime().is_some() { Evidence::Distinctive } else { Evidence::Message }
    }

    /// Tests `line` for the JVM's exit. Then parses it as a row of G1's table if it is indented as one and no record is
    /// open, and otherwise scans it for tokens.
    #[inline(always)] // Saves 8% of the instructions on the jdk8-g1-detailed benchmark.
    fn parse_line(&mut self, line: Line<'_>, run: &mut RunTracker, sink: &mut impl Sink) -> LineOutcome {
        if run.heap_summary.is_candidate(line.text) && run.heap_summary.detect_exit(line.text) {
            let wall = run.timestamps.parse_rfc3339(line.container_timestamp);
            run.record_exit_lines(Time::new(None, wall), sink);
        }
        if self.open_record.is_none()
            && let Some(row) = g1::strip_table_indentation(line.text)
        {
            self.parse_g1_table_row(row, &mut run.gc.evidence);
            return LineOutcome::Parsed;
        }
        self.scan_tokens(line.text, line.container_timestamp, run, sink)
            .unwrap_or_else(LineOutcome::Discontinuous)
    }

    fn is_paused(&self) -> bool {
        self.open_record.is_some() || self.is_shenandoah_paused
    }

    fn can_partial_line_start_pause(&self) -> bool {
        true
    }

    fn write_record(&self, record: &mut ParserRecord) {
        record.legacy = omit_default(self.to_record());
    }

    fn take_from_record(record: &mut ParserRecord) -> LegacyParser {
        LegacyParser::from_record(record.legacy.take().unwrap_or_default())
    }
}

impl LegacyParser {
    /// Scans `line` once for brackets and safepoint messages, and within a record also for `(` and `>`. Each token can
    /// open, update or close the record, and emit events. Also parses header lines and Shenandoah's messages.
    ///
    /// Returns `Parsed` if `line` has GC output of JDK 7 or 8. An open record alone does not prove that, because its
    /// JVM may have been killed and another started. Fails at a header or record that can be another JVM's.
    fn scan_tokens(
        &mut self,
        line: &[u8],
        container_timestamp: &[u8],
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> Result<LineOutcome, Discontinuity> {
        if header::is_circular_log_header(line) {
            self.record_header_line(LegacyHeaderLine::Rotation, run, sink)?;
            return Ok(LineOutcome::Parsed);
        }
        let get_offset = |rest: &[u8]| line.len() - rest.len();
        let mut has_gc_output = false;
        // The offset of the text since the previous bracket or safepoint.
        let mut segment_start = 0;
        // Everything before this offset has been parsed.
        let mut search_start = 0;
        while let Some(index) = self.find_token(line, search_start)
            && let Some((before, [token, after @ ..])) =
                line[segment_start..].split_at_checked(index - segment_start)
        {
            search_start = index + 1;
            match (*token, &mut self.open_record) {
                // The `[` of a colour code.
                (b'[', _) if before.last() == Some(&ESCAPE) => {}
                (b'[', _) => {
                    let context = TokenContext { before, after, container_timestamp };
                    if let Some(rest) = self.parse_opening_bracket(context, run, sink)? {
                        has_gc_output = true;
                        search_start = get_offset(rest);
                    }
                    segment_start = search_start;
                }
                (b']', _) => {
                    self.parse_closing_bracket(before, run, sink);
                    segment_start = search_start;
                }
                (b'>', Some(record)) => {
                    search_start = get_offset(record.parse_size_change(before, after, &mut run.gc, sink))
                }
                (b'(', Some(_)) if after.starts_with(b"max ") => {
                    parse_tenuring_threshold(before, after, sink)
                }
                (b'(', Some(record)) => record.parse_note(after),
                _ if let Some(before) = before.strip_suffix(&STOPPED_PREFIX[..SAFEPOINT_TOKEN_INDEX])
                    && let Some(after) = after.strip_prefix(&STOPPED_PREFIX[SAFEPOINT_TOKEN_INDEX + 1..]) =>
                {
                    let context = TokenContext { before, after, container_timestamp };
                    search_start = get_offset(self.parse_safepoint(context, run, sink));
                    segment_start = search_start;
                    has_gc_output = true;
                }
                _ if let Some(header_line) = LegacyHeaderLine::parse_at_token(line, index) => {
                    self.record_header_line(header_line, run, sink)?;
                    return Ok(LineOutcome::Parsed);
                }
                _ => {}
            }
        }
        let last_segment = &line[segment_start..];
        if let Some(record) = &mut self.open_record {
            record.end_segment(last_segment);
            record.close_unknown_sections();
        }
        self.parse_shenandoah_message(last_segment, run, sink);
        Ok(if has_gc_output { LineOutcome::Parsed } else { LineOutcome::Unrelated })
    }

    /// Returns the index of the next token in `line`, from `start` on.
    ///
    /// A token is a bracket or `SAFEPOINT_TOKEN` and, within a record, also `(` or `>`.
    #[inline(always)] // Saves the image 5% of the instructions on the jdk8-parallel-detailed benchmark.
    fn find_token(&self, line: &[u8], start: usize) -> Option<usize> {
        match self.open_record {
            Some(_) => find_any(line, start, [b'[', b']', SAFEPOINT_TOKEN, b'(', b'>']),
            None => find_any(line, start, [b'[', b']', SAFEPOINT_TOKEN]),
        }
    }

    /// Parses what a `[` begins. If HotSpot wrote it, returns the text that remains to be scanned.
    ///
    /// Opens a record or a section, emits a phase, CPU times, G1's sizes or a Shenandoah record, or skips an address
    /// range. First checks the text before the `[` for a failure or a Shenandoah message.
    #[inline]
    fn parse_opening_bracket<'a>(
        &mut self,
        context: TokenContext<'a>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> Result<Option<&'a [u8]>, Discontinuity> {
        let TokenContext { before, after, .. } = context;
        match &mut self.open_record {
            Some(record) => record.end_segment(before),
            // Text that is longer than any timestamp can be a message that another thread wrote first.
            None if before.len() > STOPPED_PREFIX.len() => self.parse_shenandoah_message(before, run, sink),
            None => {}
        }
        Ok(match after.first() {
            Some(b'G') if let Some(after) = after.strip_prefix(b"GC concurrent-") => {
                Some(self.parse_phase(Collector::G1, TokenContext { after, ..context }, run, sink))
            }
            Some(b'C') if let Some(after) = after.strip_prefix(b"CMS-concurrent-") => {
                Some(self.parse_phase(Collector::Cms, TokenContext { after, ..context }, run, sink))
            }
            Some(b'G' | b'F')
                if let Some(record_start) = RecordStart::parse(after)
                    .or_else(|| RecordStart::parse_with_unknown_word(before, after)) =>
            {
                self.begin_record(&record_start, context, run, sink)?;
                Some(record_start.rest)
            }
            Some(b'T') if let Some(times) = after.strip_prefix(b"Times: ") => {
                Some(self.parse_times(times, sink))
            }
            Some(b'E') if let Some(sizes) = after.strip_prefix(b"Eden: ") => {
                self.parse_g1_sizes(sizes, &mut run.gc, sink);
                Some(&[])
            }
            Some(b'P' | b'C')
                if self.open_record.is_none()
                    && is_record_start(after)
                    && shenandoah::may_be_shenandoah_record(before, &run.gc) =>
            {
                self.parse_shenandoah_record(context, run, sink)?;
                Some(&[])
            }
            // An address range often ends with a parenthesis: `[0x560000000, 0x620000000)`.
            Some(b'0') if after.starts_with(b"0x") => {
                let closing_index = find_any(limit_length(after, MAX_ADDRESS_RANGE_LENGTH), 0, *b")]");
                Some(&after[closing_index.map_or(0, |index| index + 1)..])
            }
            _ => match &mut self.open_record {
                Some(record) => record.open_section(before, after, &mut run.gc, sink).then_some(after),
                None => self.parse_g1_table_row(after, &mut run.gc.evidence).then_some(&[]),
            },
        })
    }

    /// Opens a record for `record_start`, unless that is a collection inside the open record.
    ///
    /// Replacing an unfinished record emits `UnrecognizedLine`. A JVM's first record also begins a run.
    #[inline]
    fn begin_record(
        &mut self,
        record_start: &RecordStart<'_>,
        context: TokenContext<'_>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> Result<(), Discontinuity> {
        if self.open_record.as_mut().is_some_and(|record| record.try_nest_scavenge(record_start)) {
            return Ok(());
        }
        let start = self.parse_record_time(context, run, sink)?;
        if self.open_record.is_some() {
            // The end of the open record is missing, because the disk was full or the log was edited.
            sink.handle_event(Event::UnrecognizedLine);
        }
        self.g1_table_pause_duration = None;
        run.gc.evidence.discard_subphases();
        run.gc.evidence.discard_spaces();
        let record = self.open_record.insert(OpenRecord::new(record_start.pause_type, start));
        record.cause.set_text(record_start.cause);
        Ok(())
    }

    /// Parses the `text` after `[Times: `, and emits the CPU times if they are a pause's. Returns the remaining text.
    ///
    /// For a pause, clears `expects_cpu_times`, and emits `UnrecognizedLine` if the times are malformed.
    #[inline]
    fn parse_times<'a>(&mut self, mut text: &'a [u8], sink: &mut impl Sink) -> &'a [u8] {
        if self.open_record.is_none() && std::mem::take(&mut self.expects_cpu_times) {
            if let Some((cpu, rest)) = parse_cpu_times(text, [b"user=", b" sys=", b", real="]) {
                sink.handle_event(Event::Cpu(cpu));
                text = rest;
            } else if split_at_closing_bracket(text)
                .is_some_and(|(times, _)| ends_with_duration(times, b" secs"))
            {
                sink.handle_event(Event::UnrecognizedLine);
            }
        }
        match text.strip_prefix(b" secs]") {
            Some(rest) => rest,
            None => split_at_closing_bracket(text).map_or(text, |(_, rest)| rest),
        }
    }

    /// Parses a `]`, which closes a section or the open record. `before` is the text since the previous bracket.
    ///
    /// The record closes only if `before` ends with a duration. It then emits its pause and expects CPU times, or emits
    /// `UnrecognizedLine` if the duration is out of range.
    #[inline]
    fn parse_closing_bracket(&mut self, before: &[u8], run: &mut RunTracker, sink: &mut impl Sink) {
        let Some(record) = &mut self.open_record else { return };
        record.end_segment(before);
        if record.try_close_section(before, &mut run.gc) {
            return;
        }
        if let Some((duration, _)) = SECONDS_7_DECIMALS.parse_suffix(before, b" secs") {
            run.record_pause_end(record.start.saturating_add(duration));
            self.pause_without_sizes = record.emit_pause(duration, &mut run.gc, sink);
            self.g1_table_pause_duration = record.is_followed_by_g1_table().then_some(duration);
            self.expects_cpu_times = true;
            self.open_record = None;
        } else if ends_with_duration(before, b" secs") {
            sink.handle_event(Event::UnrecognizedLine);
            self.pause_without_sizes = None;
            self.expects_cpu_times = false;
            self.open_record = None;
        }
    }

    /// Parses and emits a safepoint. Returns the text after its values.
    ///
    /// Updates the latest time. If the values are malformed, emits `UnrecognizedLine` and returns `context.after`.
    #[inline]
    fn parse_safepoint<'a>(
        &mut self,
        context: TokenContext<'a>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> &'a [u8] {
        let end = self.parse_token_time(context, run);
        run.latest_time = end;
        let Some((safepoint, rest)) = safepoint::parse_stopped_message(context.after, &[], end) else {
            sink.handle_event(Event::UnrecognizedLine);
            return context.after;
        };
        sink.handle_event(Event::Safepoint(safepoint));
        rest
    }

    /// Stores the timestamp before a token, if there is one, in `latest_time`, and returns `latest_time`.
    ///
    /// The container's timestamp supplies a missing wall-clock time.
    #[inline(always)] // Saves 3% of the instructions on the jdk7-parallel-minimal benchmark.
    fn parse_token_time(&mut self, context: TokenContext<'_>, run: &mut RunTracker) -> Time {
        let mut time = timestamp::parse_suffix(context.before, &mut run.timestamps);
        if time.get_wall_time().is_none() && !context.container_timestamp.is_empty() {
            time = time.with_wall_time(run.timestamps.parse_rfc3339(context.container_timestamp));
        }
        if time != Time::default() {
            self.latest_time = time;
        }
        self.latest_time
    }

    /// Returns the timestamp of a record and stores it in `run`. Begins a run if this is a JVM's first record, and
    /// otherwise sets an unknown log start to `MidRun`.
    ///
    /// Logs on stdout and logs of JDK 7 have no header, so only their first record shows a JVM's start.
    /// Fails if the timestamp can be another JVM's.
    #[inline(always)] // Saves 2% of the instructions on the jdk7-parallel-minimal benchmark.
    fn parse_record_time(
        &mut self,
        context: TokenContext<'_>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> Result<Time, Discontinuity> {
        let previous_time = self.latest_time;
        let time = self.parse_token_time(context, run);
        // A container runtime's timestamp is that of the pause's end, so it does not give the JVM's start time.
        let own_time = if context.container_timestamp.is_empty() { time } else { time.with_wall_time(None) };
        let is_shifted =
            run.get_start_time_shift(own_time).is_some_and(|shift| shift > MAX_START_TIME_JITTER);
        if (run.has_uptime_restarted(own_time) || is_shifted) && !run.is_line_assigned {
            self.latest_time = previous_time;
            return Err(Discontinuity {
                position: LogPosition { time: own_time, gc_id: None, local_time: None },
                is_header: false,
            });
        }
        if run.log_start.is_none() {
            start_run_at_first_record(time, context.after, run, sink);
        }
        run.record_mid_run_start();
        run.record_uptime(time);
        Ok(time)
    }

    /// Emits what a header line says. A version line begins the run unless it follows a rotation, and fails if the run
    /// has begun.
    #[cold]
    fn record_header_line(
        &mut self,
        line: LegacyHeaderLine<'_>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> Result<(), Discontinuity> {
        match line {
            LegacyHeaderLine::Rotation => {
                self.expects_repeated_header = true;
                run.record_mid_run_start();
            }
            LegacyHeaderLine::Version(version) => {
                if !std::mem::take(&mut self.expects_repeated_header) {
                    if run.log_start.is_some() {
                        return Err(Discontinuity::HEADER);
                    }
                    *self = LegacyParser::default();
                    run.start_run(Time::default(), sink);
                    run.has_header = true;
                }
                sink.handle_event(Event::Version(version));
            }
            LegacyHeaderLine::Flags { text, collector, max_heap_bytes } => {
                emit_gc_options(text, sink);
                if let Some(collector) = collector {
                    run.gc.set_collector(collector, sink);
                }
                if let Some(bytes) = max_heap_bytes {
                    run.gc.exhaustion.record_max_heap(bytes, sink);
                }
            }
        }
        Ok(())
    }

    fn to_record(&self) -> LegacyRecord {
        LegacyRecord {
            open_pause: self.open_record.as_ref().map(OpenRecord::to_record),
            pause_without_sizes: self.pause_without_sizes.map(|(end, kind)| (end.into(), kind)),
            g1_table_pause_duration: self.g1_table_pause_duration,
            expects_cpu_times: self.expects_cpu_times,
            is_shenandoah_paused: self.is_shenandoah_paused,
            expects_repeated_header: self.expects_repeated_header,
            latest_time: self.latest_time.into(),
        }
    }

    fn from_record(record: LegacyRecord) -> LegacyParser {
        LegacyParser {
            open_record: record.open_pause.map(OpenRecord::from_record),
            pause_without_sizes: record.pause_without_sizes.map(|(end, kind)| (end.into(), kind)),
            g1_table_pause_duration: record.g1_table_pause_duration,
            expects_cpu_times: record.expects_cpu_times,
            is_shenandoah_paused: record.is_shenandoah_paused,
            expects_repeated_header: record.expects_repeated_header,
            latest_time: record.latest_time.into(),
        }
    }
}

/// Begins the run at a log's first record, which has `time` and begins with `text`, unless that shows earlier ones.
///
/// An early uptime or an empty old generation shows a JVM's start. If the record has neither value, the start is only
/// assumed, and the heap's usage before it does not count as allocated.
#[cold]
fn start_run_at_first_record(time: Time, text: &[u8], run: &mut RunTracker, sink: &mut impl Sink) {
    let is_early = time.get_uptime().map(|uptime| uptime < MAX_FIRST_PAUSE_UPTIME);
    let is_first_collection = is_early.or_else(|| is_old_generation_empty(text));
    if is_first_collection != Some(false) {
        run.start_run(time.saturating_sub(time.get_uptime().unwrap_or(0)), sink);
    }
    if is_first_collection.is_none() {
        run.gc.allocation.reset_baseline();
    }
}

/// Returns the text before and after the first `]` in `text`, unless a `[` comes first.
fn split_at_closing_bracket(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (content, rest) = text.split_at(find_any(text, 0, *b"[]")?);
    Some((content, rest.strip_prefix(b"]")?))
}
