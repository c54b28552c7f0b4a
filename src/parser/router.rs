//! Passes each line to the parser of the JVM that wrote it.
//!
//! Nearly every log has one JVM at a time, so [`LineRouter`] first offers a line to the *current* JVM, which wrote the
//! previous one. It looks for another only if that parser reports the line as unrelated or discontinuous. Once JVMs are
//! known to alternate, it selects one for every line: by the name of the line's stream, and then by its position.
//!
//! A JVM's start supersedes the previous JVM of its stream, which exits. If a later line shows that this JVM is still
//! running, as the parent of a forked JVM is, it resumes and does not exit a second time.
//!
//! [`Event::JvmAdded`] or [`Event::JvmSwitch`] precedes the events of each JVM that becomes current.

use super::file_head::get_position;
use super::format::{Discontinuity, Evidence, GcLogFormat, LineOutcome, detect_format};
use super::jvm::JvmParser;
use super::line_owner::{LineOwner, find_closer_jvm, find_line_owner};
use super::run_tracker::{LogStart, RunEnd, RunTracker, get_start_time};
use super::timestamp::TimestampParser;
use crate::event::{Event, JvmId, LogPosition, Sink};
use crate::framing::Line;
use crate::framing::normalize::{self, IndentationTrimmer};
use crate::framing::stream::split_stream_prefix;
use crate::state::schema::parser::ParserRecord;

/// At most this many JVMs are retained beside the current one. One that is evicted continues as a JVM in mid-run.
const MAX_OTHER_JVMS: usize = 63;
/// At most this many of them are JVMs that have ended or are presumed to have.
const MAX_ENDED_JVMS: usize = 3;

/// The sink of the paths that run once for each JVM or anomaly. It spares a copy of them for each sink type.
type ColdSink<'a> = &'a mut dyn FnMut(Event<'_>);

/// The JVMs that write to one log.
#[derive(Clone, Debug, Default)]
pub struct LineRouter {
    /// `None` until the first GC line.
    current: Option<JvmParser>,
    /// The other JVMs, in the order in which they were last current.
    others: Vec<JvmParser>,
    /// Whether some JVM has a named stream or is interleaved with another, so that each line needs a selection.
    is_merged: bool,
    /// Where the log of the first JVM begins, once another JVM has been added.
    first_log_start: Option<LogStart>,
    indentation: IndentationTrimmer,
}

/// A line without the prefix that names its stream.
#[derive(Clone, Copy)]
struct StreamLine<'a> {
    stream_name: &'a [u8],
    stream_key: u32,
    line: Line<'a>,
}

impl<'a> StreamLine<'a> {
    fn from_line(line: Line<'a>) -> StreamLine<'a> {
        let (stream_name, text) = split_stream_prefix(line.text);
        let stream_key = if stream_name.is_empty() { 0 } else { crc32fast::hash(stream_name) };
        StreamLine { stream_name, stream_key, line: Line { text, ..line } }
    }
}

impl LineRouter {
    /// Parses the log's next line, and emits its events.
    #[inline(always)] // Saves 8% of the instructions on the jdk11-g1-detailed benchmark.
    pub fn parse_line(&mut self, mut line: Line<'_>, sink: &mut impl Sink) {
        line.text = normalize::trim_end(line.text);
        if line.text.is_empty() {
            return;
        }
        line.text = self.indentation.trim_line(line.text);
        let outcome = match &mut self.current {
            Some(jvm) if !self.is_merged => jvm.format.parse_line(line, &mut jvm.run, sink),
            _ => return self.parse_merged_line(line, &mut |event| sink.handle_event(event)),
        };
        if !matches!(outcome, LineOutcome::Parsed) {
            self.complete_line(StreamLine::from_line(line), outcome, &mut |event| sink.handle_event(event));
        }
    }

    /// Selects the JVM of `line` and parses it. This also serves a log that has had no GC line.
    ///
    /// Then makes a running JVM current if the current one has ended, so that the log's gauges describe a running JVM.
    #[cold]
    #[inline(never)]
    fn parse_merged_line(&mut self, line: Line<'_>, sink: ColdSink<'_>) {
        let stream_line = StreamLine::from_line(line);
        self.select_jvm(stream_line, sink);
        let outcome = match &mut self.current {
            Some(jvm) if jvm.stream_key == stream_line.stream_key => jvm.parse_line(stream_line.line, sink),
            _ => LineOutcome::Unrelated,
        };
        self.complete_line(stream_line, outcome, sink);
        if self.current.as_ref().is_some_and(|jvm| jvm.run.end.is_some())
            && let Some(index) = self.others.iter().rposition(|jvm| jvm.run.end.is_none())
        {
            self.switch_to_jvm(index, sink);
        }
    }

    /// Unless `outcome` says that `stream_line` has been parsed, finds its JVM and parses it as that JVM's.
    #[cold]
    #[inline(never)]
    fn complete_line(
        &mut self,
        mut stream_line: StreamLine<'_>,
        mut outcome: LineOutcome,
        sink: ColdSink<'_>,
    ) {
        while !matches!(outcome, LineOutcome::Parsed) {
            let jvm = self.current.as_mut().filter(|jvm| jvm.stream_key == stream_line.stream_key);
            outcome = match (outcome, jvm) {
                (LineOutcome::Cut { appended_length }, Some(jvm)) => {
                    let text = stream_line.line.text;
                    stream_line.line.text = &text[text.len().saturating_sub(appended_length)..];
                    jvm.parse_line(stream_line.line, sink)
                }
                (LineOutcome::Discontinuous(discontinuity), Some(_)) => {
                    self.assign_line(stream_line, discontinuity, sink);
                    self.parse_assigned_line(stream_line.line, sink)
                }
                _ => {
                    if !self.try_detect_jvm(stream_line, sink) {
                        break;
                    }
                    self.parse_assigned_line(stream_line.line, sink)
                }
            };
        }
    }

    /// Switches to the most recently current JVM of the line's stream or, if that stream has interleaved JVMs, to the
    /// one closest to the line's position. Ignores superseded JVMs, and does nothing if the stream has no JVM.
    fn select_jvm(&mut self, stream_line: StreamLine<'_>, sink: ColdSink<'_>) {
        let is_candidate = |jvm: &JvmParser| jvm.stream_key == stream_line.stream_key && !jvm.is_superseded();
        if self.current.as_ref().is_none_or(|jvm| !is_candidate(jvm))
            && let Some(index) = self.others.iter().rposition(is_candidate)
        {
            self.switch_to_jvm(index, sink);
        }
        let Some(current) = self.current.as_mut().filter(|jvm| is_candidate(jvm)) else { return };
        if !self.others.iter().any(|jvm| is_candidate(jvm) && jvm.is_interleaved) {
            return;
        }
        let position = get_position(stream_line.line, &mut current.run.timestamps);
        if let Some(index) = find_closer_jvm(current, &self.others, position, is_candidate) {
            self.switch_to_jvm(index, sink);
        }
    }

    /// Returns whether a line that no parser has accepted is evidence of a JVM with another format or in another
    /// stream. If so, resumes a known JVM that matches the line, or else adds one. A line that shows a JVM's start
    /// always adds one, and first ends its predecessor.
    fn try_detect_jvm(&mut self, stream_line: StreamLine<'_>, mut sink: ColdSink<'_>) -> bool {
        let in_same_stream = |jvm: &JvmParser| jvm.stream_key == stream_line.stream_key;
        let previous = self.current.as_ref().filter(|jvm| in_same_stream(jvm));
        let required = previous.map_or(Evidence::Fragment, |jvm| jvm.format.get_required_evidence());
        let excluded = previous.map(|jvm| jvm.format.get_format());
        let Some(format) = detect_format(stream_line.line, required, excluded) else { return false };

        // A JVM with this format can have been superseded by one with another, and still be running.
        let position = get_position(stream_line.line, &mut TimestampParser::default());
        let is_owner = |jvm: &JvmParser| {
            in_same_stream(jvm)
                && jvm.format.get_format() == format
                && jvm.measure_distance(position).is_some()
                && (jvm.run.end.is_none() || previous.is_some_and(|other| jvm.is_resumed_by(position, other)))
        };
        let new_run = parse_as_first_line(format, stream_line.line);
        let starts_jvm = new_run.has_started();
        // Without a header, any early collection looks like a start, so it can also continue a known JVM.
        let can_continue_jvm = !starts_jvm || !new_run.has_header && position.time.get_uptime().is_some();
        if can_continue_jvm && let Some(index) = self.others.iter().rposition(is_owner) {
            self.resume_jvm(index, position, sink);
        } else {
            if starts_jvm {
                self.end_predecessor(stream_line.stream_key, sink);
            }
            self.add_jvm(format, stream_line, &mut sink);
        }
        true
    }

    /// Decides which JVM wrote a line that does not continue the current one's, and makes that JVM current. A repeated
    /// header is always a successor's. A successor ends the current JVM unless that is interleaved. Without a header,
    /// it also begins its run and takes over the pending trigger.
    fn assign_line(
        &mut self,
        stream_line: StreamLine<'_>,
        discontinuity: Discontinuity,
        mut sink: ColdSink<'_>,
    ) {
        let Some(current) = &self.current else { return };
        let format = current.format.get_format();
        let position = discontinuity.position;
        let owner = if discontinuity.is_header {
            LineOwner::Successor
        } else {
            find_line_owner(current, &self.others, position)
        };
        match owner {
            LineOwner::Current => {}
            LineOwner::Other(index) => self.resume_jvm(index, position, sink),
            LineOwner::Swapped(index) => {
                // The current parser has the older JVM's position, so the other one continues from this line.
                self.others[index].move_to_position(position);
                self.resume_jvm(index, position, sink);
            }
            LineOwner::Unseen => self.add_jvm(format, stream_line, &mut sink).run.record_mid_run_start(),
            LineOwner::Successor => {
                let successor_parser = current.format.create_successor();
                // Without a header, a JVM's first line can be the trigger of its first collection.
                let trigger = self.current.as_mut().filter(|_| !discontinuity.is_header);
                let trigger = trigger.and_then(|jvm| jvm.run.gc.take_trigger());
                self.end_predecessor(stream_line.stream_key, sink);
                let jvm = self.add_jvm(format, stream_line, &mut sink);
                jvm.format = successor_parser;
                let run = &mut jvm.run;
                if !discontinuity.is_header {
                    run.start_run(
                        position.time.saturating_sub(position.time.get_uptime().unwrap_or(0)),
                        &mut sink,
                    );
                }
                if let Some(trigger) = trigger {
                    run.gc.restore_trigger(trigger, position.time);
                }
            }
        }
    }

    /// Parses `line` as the current JVM's, even if it does not continue that JVM's lines.
    ///
    /// The result is `Cut` or `Parsed`.
    fn parse_assigned_line(&mut self, line: Line<'_>, sink: ColdSink<'_>) -> LineOutcome {
        let Some(jvm) = &mut self.current else { return LineOutcome::Parsed };
        jvm.run.is_line_assigned = true;
        let outcome = jvm.parse_line(line, sink);
        jvm.run.is_line_assigned = false;
        jvm.run.is_first_line = false;
        if let LineOutcome::Cut { .. } = outcome { outcome } else { LineOutcome::Parsed }
    }

    /// Ends the current JVM as superseded, because another one has started in the stream `stream_key`. Does nothing if
    /// it is in another stream, is interleaved, or has logged neither a header nor a collection.
    fn end_predecessor(&mut self, stream_key: u32, mut sink: ColdSink<'_>) {
        if let Some(jvm) = &mut self.current
            && jvm.stream_key == stream_key
            && jvm.run.log_start.is_some()
            && !jvm.is_interleaved
        {
            jvm.end_run(RunEnd::Superseded, &mut sink);
        }
    }

    /// Makes a new JVM current, which logs in `format` to the stream of `stream_line`, and returns it. Moves the
    /// previous JVM to `others`, as superseded if it is in that stream and not interleaved, and evicts JVMs beyond the
    /// limits. Emits `JvmAdded` unless this is the first JVM and its stream has no name. If the stream's current JVM
    /// has logged neither a header nor a collection, only its format is replaced: both HotSpot formats have the same
    /// safepoint and trigger messages.
    fn add_jvm(
        &mut self,
        format: GcLogFormat,
        stream_line: StreamLine<'_>,
        sink: &mut ColdSink<'_>,
    ) -> &mut JvmParser {
        let StreamLine { stream_name, stream_key, .. } = stream_line;
        let next_id = self.list_jvms().map(|jvm| jvm.id.0.wrapping_add(1)).max().unwrap_or(0);
        let mut jvm = JvmParser::new(JvmId(next_id), stream_key, format);
        match self.current.take() {
            Some(previous) if previous.stream_key == stream_key && previous.run.log_start.is_none() => {
                return self.current.insert(JvmParser { format: jvm.format, ..previous });
            }
            Some(mut previous) => {
                if previous.stream_key == stream_key {
                    jvm.is_interleaved = previous.is_interleaved && previous.run.end.is_none();
                    if !previous.is_interleaved {
                        previous.run.end.get_or_insert(RunEnd::Superseded);
                    }
                }
                self.first_log_start = self.first_log_start.or(previous.run.log_start);
                self.others.push(previous);
                self.evict_jvms();
                let siblings = self.others.iter().filter(|other| other.stream_key == stream_key);
                let oldest_sibling =
                    siblings.max_by_key(|other| other.run.latest_collection_time.get_uptime());
                jvm.run.contested_gc_id =
                    oldest_sibling.and_then(|other| other.format.get_last_gc_id()?.checked_add(1));
            }
            None => jvm.run.is_first_line = true,
        }
        if next_id != 0 || !stream_name.is_empty() {
            sink.handle_event(Event::JvmAdded { id: jvm.id, stream_name });
        }
        self.is_merged = self.others.iter().chain([&jvm]).any(needs_selection);
        self.current.insert(jvm)
    }

    /// Removes the other JVMs that have ended without being superseded. Above `MAX_ENDED_JVMS`, removes the superseded
    /// one with the lowest uptime, and above `MAX_OTHER_JVMS`, the one that was current least recently.
    fn evict_jvms(&mut self) {
        self.others.retain(|jvm| jvm.run.end.is_none() || jvm.is_superseded());
        if self.others.iter().filter(|jvm| jvm.is_superseded()).count() > MAX_ENDED_JVMS {
            // A parent that is still running is older than the JVMs that it forks.
            let superseded = self.others.iter().enumerate().filter(|(_, jvm)| jvm.is_superseded());
            if let Some((index, _)) =
                superseded.min_by_key(|(_, jvm)| jvm.run.latest_collection_time.get_uptime())
            {
                self.others.remove(index);
            }
        }
        if self.others.len() > MAX_OTHER_JVMS {
            self.others.remove(0);
        }
    }

    /// Makes the JVM at `index` of `others` current, because it wrote a line at `position` in the current JVM's stream.
    /// Marks both JVMs as interleaved and not superseded, and their lines as uncertain if `position` has no start time.
    fn resume_jvm(&mut self, index: usize, position: LogPosition, sink: ColdSink<'_>) {
        for jvm in self.current.iter_mut().chain(self.others.get_mut(index)) {
            jvm.is_interleaved = true;
            // Without start times, some of its lines can be attributed to the other JVM.
            jvm.run.has_uncertain_lines |= get_start_time(position.time).is_none();
            jvm.run.end.take_if(|end| *end == RunEnd::Superseded);
        }
        self.is_merged = true;
        self.switch_to_jvm(index, sink);
    }

    /// Makes the JVM at `index` of `others` current, and emits the switch.
    fn switch_to_jvm(&mut self, index: usize, sink: ColdSink<'_>) {
        let jvm = self.others.remove(index);
        sink(Event::JvmSwitch(jvm.id));
        self.others.extend(self.current.replace(jvm));
    }

    /// Calls `visit` on each other JVM that is not superseded, and then on the current one if it is confirmed. Emits a
    /// switch before each, unless only the current one is visited.
    pub fn visit_jvms<S: Sink>(&mut self, sink: &mut S, mut visit: impl FnMut(&mut JvmParser, &mut S)) {
        let mut is_other_visited = false;
        for jvm in self.others.iter_mut().filter(|jvm| !jvm.is_superseded()) {
            is_other_visited = true;
            sink.handle_event(Event::JvmSwitch(jvm.id));
            visit(jvm, sink);
        }
        if let Some(jvm) = self.current.as_mut().filter(|jvm| jvm.format.is_confirmed()) {
            if is_other_visited {
                sink.handle_event(Event::JvmSwitch(jvm.id));
            }
            visit(jvm, sink);
        }
    }

    /// Resumes the JVMs that ended because their writer had exited, since the log has grown again.
    pub fn revoke_writer_exit(&mut self) {
        for jvm in self.current.iter_mut().chain(&mut self.others) {
            jvm.run.end.take_if(|end| *end == RunEnd::WriterExited);
        }
    }

    /// Returns the JVM that wrote the latest GC line or, if that has ended, one that is still running.
    pub fn get_current_jvm(&self) -> Option<&JvmParser> {
        self.current.as_ref().filter(|jvm| jvm.format.is_confirmed())
    }

    /// Returns where the log begins, or `None` until a header or a collection has shown it.
    pub fn get_log_start(&self) -> Option<LogStart> {
        self.first_log_start.or_else(|| self.current.as_ref()?.run.log_start)
    }

    /// Lists the JVMs that can log further lines, and the current one.
    pub fn list_jvms(&self) -> impl Iterator<Item = &JvmParser> {
        self.current.iter().chain(&self.others)
    }

    /// Returns the state of all JVMs. The fields that describe framing are left in their initial state.
    pub fn to_record(&self) -> ParserRecord {
        ParserRecord {
            unindented_line_count: self.indentation.unindented_line_count,
            first_log_start: self.first_log_start.map(LogStart::to_record),
            other_jvms: self.others.iter().map(JvmParser::to_record).collect(),
            ..self.current.as_ref().map_or_default(JvmParser::to_record)
        }
    }

    pub fn from_record(mut record: ParserRecord) -> LineRouter {
        let other_records = std::mem::take(&mut record.other_jvms).into_iter().take(MAX_OTHER_JVMS);
        let mut router = LineRouter {
            indentation: IndentationTrimmer { unindented_line_count: record.unindented_line_count },
            first_log_start: record.first_log_start.map(LogStart::from_record),
            others: other_records.filter_map(JvmParser::from_record).collect(),
            current: JvmParser::from_record(record),
            is_merged: false,
        };
        let is_merged = router.list_jvms().any(needs_selection);
        router.is_merged = is_merged;
        router
    }
}

/// Whether the lines of `jvm` can be recognized only by examining each line's prefix or position.
fn needs_selection(jvm: &JvmParser) -> bool {
    jvm.stream_key != 0 || jvm.is_interleaved
}

/// Returns the run that a new parser of `format` has after `line`.
fn parse_as_first_line(format: GcLogFormat, line: Line<'_>) -> RunTracker {
    let mut jvm = JvmParser::new(JvmId::default(), 0, format);
    jvm.parse_line(line, &mut |_| {});
    jvm.run
}
