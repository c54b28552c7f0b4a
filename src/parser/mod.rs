//! Converts the bytes of a GC log to events. It does no I/O and reads no clock.
//!
//! ```
//! use gc_exporter::{event::Event, parser::Parser};
//!
//! let mut total_duration = 0;
//! let mut add_pause = |event: Event<'_>| {
//!     if let Event::Pause(pause) = event {
//!         total_duration += pause.duration;
//!     }
//! };
//! let mut parser = Parser::default();
//! parser.parse_chunk(b"[1.017s][info][gc] GC(0) Pause Young (Normal) (G1 Evacu", &mut add_pause);
//! parser.parse_chunk(b"ation Pause) 12M->2M(96M) 25.813ms\n", &mut add_pause);
//! assert_eq!(total_duration, 25_813_000);
//! ```
//!
//! [`Parser`] gets lines from [`crate::framing`]. `router` passes each line to the parser of the JVM that wrote it,
//! which has one of the formats that `format` lists. A format's parser reports the JVM's start and exit to
//! `run_tracker`. HotSpot's formats report pauses and phases to `gc_state`, which relates them to cycles and explicit
//! requests.
//!
//! The same bytes give the same events, however they are split into chunks. The state has a fixed maximum size.

mod circular_log;
mod digits;
mod duration;
mod file_head;
mod file_type;
mod format;
mod gc_state;
mod heap_summary;
mod inline_bytes;
mod jvm;
mod jvm_options;
mod legacy;
mod line_owner;
mod native_image;
mod openj9;
mod parsed_pause;
mod router;
mod run_tracker;
mod safepoint;
mod size;
mod timestamp;
mod title;
mod unified;
mod unsupported;
mod young_collection;

pub use self::circular_log::find_new_lines;
pub use self::file_head::{PositionParser, parse_file_head, parse_line_position};
pub use self::file_type::describe_file_type;
use self::format::AnyFormatParser;
pub use self::format::GcLogFormat;
pub use self::jvm::JvmEnding;
use self::jvm::JvmParser;
use self::openj9::{OpenJ9Parser, Policy};
use self::router::LineRouter;
pub use self::run_tracker::LogStart;
use self::run_tracker::RunEnd;
pub use self::unsupported::UnsupportedFormat;
use crate::event::{Event, ExitReason, JvmId, LogClosure, Nanos, Sink, Time};
use crate::framing::{DEFAULT_MAX_LINE_BYTES, Framer, Line};
use crate::state::schema::parser::ParserRecord;

/// Parses one stream of bytes, which can span several files and several runs.
///
/// Call [`Parser::parse_chunk`] for each chunk and [`Parser::begin_file`] between files. At the end, call
/// [`Parser::end_run`] if the JVM is known to have exited, or else [`Parser::finish_log`].
#[derive(Clone, Debug)]
pub struct Parser {
    framer: Framer,
    router: LineRouter,
    /// The length limit of a line, in bytes. A longer line is dropped, and reported as [`Event::OverlongLine`].
    pub max_line_bytes: usize,
}

impl Default for Parser {
    fn default() -> Parser {
        Parser {
            framer: Framer::default(),
            router: LineRouter::default(),
            max_line_bytes: DEFAULT_MAX_LINE_BYTES,
        }
    }
}

impl Parser {
    /// Parses the next bytes of the log. An unterminated last line is buffered.
    ///
    /// Emits the events of each complete line. A `chunk` that is not empty resumes a run that [`Parser::end_run`]
    /// ended.
    pub fn parse_chunk(&mut self, chunk: &[u8], sink: &mut impl Sink) {
        if !chunk.is_empty() {
            self.router.revoke_writer_exit();
        }
        let text = self.framer.decode_chunk(chunk);
        self.parse_text(&text, sink);
    }

    /// Parses each line that ends in the decoded `text`. It is not inlined, so that each sink type has one copy.
    #[inline(never)]
    fn parse_text<S: Sink>(&mut self, text: &[u8], sink: &mut S) {
        self.framer
            .split_text(text, self.max_line_bytes, sink, |line, sink| self.router.parse_line(line, sink));
    }

    /// Prepares for the first bytes of another file.
    ///
    /// If `begins_line` is true, the buffered line is parsed now. Otherwise the file's first bytes continue it.
    pub fn begin_file(&mut self, begins_line: bool, sink: &mut impl Sink) {
        if begins_line {
            self.parse_partial_line(sink);
        }
        self.framer.begin_file();
    }

    /// Ends the log: parses an unterminated last line, and emits the events that were waiting for another line.
    ///
    /// The JVM may still be running, so this emits no [`Event::JvmExit`] of its own.
    pub fn finish_log(&mut self, sink: &mut impl Sink) {
        self.parse_partial_line(sink);
        self.parse_partial_container_lines(sink);
        self.router.visit_jvms(sink, |jvm, sink| {
            jvm.format.finish_log(&mut jvm.run, sink);
            jvm.run.gc.flush_pending_events(sink);
        });
    }

    /// Ends the current run because the process that wrote the log has exited.
    ///
    /// Parses the unterminated last line, emits what [`Parser::finish_log`] would, and then emits [`Event::JvmExit`]
    /// unless the run has already exited or the log has no GC line. If more lines follow, they continue the run.
    pub fn end_run(&mut self, sink: &mut impl Sink) {
        // Half of a UTF-16 code unit stays buffered, so that further bytes are decoded correctly.
        self.parse_text(b"\n", sink);
        self.parse_partial_container_lines(sink);
        self.router.visit_jvms(sink, |jvm, sink| jvm.end_run(RunEnd::WriterExited, sink));
    }

    /// Parses the buffered line as if a newline followed it.
    fn parse_partial_line(&mut self, sink: &mut impl Sink) {
        let text = self.framer.take_final_text();
        self.parse_text(&text, sink);
    }

    /// Removes and parses the unterminated lines of a container's stdout and stderr, without a container timestamp.
    fn parse_partial_container_lines(&mut self, sink: &mut impl Sink) {
        for text in self.framer.take_container_lines() {
            self.router.parse_line(Line { text: &text, container_timestamp: &[] }, sink);
        }
    }

    /// Whether a pause has started and not ended.
    ///
    /// The buffered partial line counts too. The result is false after [`Parser::end_run`].
    pub fn is_paused(&self) -> bool {
        let is_paused = |router: &LineRouter| router.list_jvms().any(JvmParser::is_paused);
        let partial_line = self.framer.get_partial_line();
        if !partial_line.contains(&b'[') {
            return is_paused(&self.router);
        }
        // JDK 8 writes `[Full GC (System.gc()) ` when the pause starts, and the rest of the line when it ends.
        let mut lookahead = self.router.clone();
        lookahead
            .parse_line(Line { text: partial_line, container_timestamp: &[] }, &mut to_dyn_sink(&mut |_| {}));
        let can_start_pause =
            lookahead.get_current_jvm().is_some_and(|jvm| jvm.format.can_partial_line_start_pause());
        is_paused(&lookahead) && (can_start_pause || is_paused(&self.router))
    }

    /// Returns the timestamp and the reason of the current run's exit, on the assumption that its log ends here.
    ///
    /// Call [`Parser::finish_log`] first, because an unterminated line can start a pause.
    pub fn infer_exit(&self) -> (Time, ExitReason) {
        let jvm = self.router.get_current_jvm();
        jvm.map_or((Time::default(), ExitReason::Unknown), |jvm| {
            (jvm.run.latest_time, jvm.infer_exit_reason())
        })
    }

    /// Returns the timestamp at which the current JVM's pause began, if that has not ended.
    pub fn get_unfinished_pause_start(&self) -> Option<Time> {
        self.router.get_current_jvm().filter(|jvm| jvm.format.is_paused()).map(|jvm| jvm.run.latest_time)
    }

    /// Describes how the log of each JVM that is not superseded ends, as [`Parser::infer_exit`] does.
    pub fn list_jvm_endings(&self) -> impl Iterator<Item = JvmEnding> {
        self.router.list_jvms().filter(|jvm| !jvm.is_superseded()).map(|jvm| JvmEnding {
            id: jvm.id,
            log_format: jvm.format.get_format(),
            exit: (jvm.run.latest_time, jvm.infer_exit_reason()),
        })
    }

    /// Whether the current run has ended, by its exit lines or by [`Parser::end_run`].
    ///
    /// A JVM's start resets this. So do further bytes after `end_run`, and a pause that ends more than 5 s after
    /// the exit lines. A run that continues in this way emits no second [`Event::JvmExit`].
    pub fn has_run_ended(&self) -> bool {
        self.router.get_current_jvm().is_some_and(|jvm| jvm.run.end.is_some())
    }

    /// Returns the highest GC id of the current run. JDK 7 and 8 have none.
    pub fn get_last_gc_id(&self) -> Option<u32> {
        self.router.get_current_jvm()?.format.get_last_gc_id()
    }

    /// Whether the current run began with a header, as opposed to a start that was inferred from a collection.
    pub fn has_header(&self) -> bool {
        self.router.get_current_jvm().is_some_and(|jvm| jvm.run.has_header)
    }

    /// Returns the format of the current JVM. Returns `None` if there has been no GC line, if the format is refused, or
    /// if OpenJ9's policy is not known to be supported.
    pub fn get_format(&self) -> Option<GcLogFormat> {
        match &self.router.get_current_jvm()?.format {
            AnyFormatParser::Unsupported(_) => None,
            AnyFormatParser::OpenJ9(parser) if parser.policy != Policy::Supported => None,
            parser => Some(parser.get_format()),
        }
    }

    /// Returns the format of the log if it is one that is refused.
    pub fn get_unsupported_format(&self) -> Option<UnsupportedFormat> {
        match &self.router.get_current_jvm()?.format {
            AnyFormatParser::Unsupported(parser) => parser.format,
            AnyFormatParser::OpenJ9(parser) if parser.policy == Policy::Metronome => {
                Some(UnsupportedFormat::Metronome)
            }
            _ => None,
        }
    }

    /// Returns why the JVM closed its log, if that ends with OpenJ9's closing tag.
    pub fn get_log_closure(&self) -> Option<LogClosure> {
        self.get_openj9_parser()?.get_closure()
    }

    /// Returns the latest local time of an OpenJ9 log, as in [`crate::event::LogPosition::local_time`].
    pub fn get_last_local_time(&self) -> Option<Nanos> {
        self.get_openj9_parser()?.latest_position.local_time
    }

    fn get_openj9_parser(&self) -> Option<&OpenJ9Parser> {
        match &self.router.get_current_jvm()?.format {
            AnyFormatParser::OpenJ9(parser) => Some(parser),
            _ => None,
        }
    }

    /// Returns where the log begins, or `None` until a header or a collection has shown it.
    pub fn get_log_start(&self) -> Option<LogStart> {
        self.router.get_log_start()
    }

    /// Whether several JVMs have written to the log at the same time, and two of them can still do so.
    pub fn has_concurrent_jvms(&self) -> bool {
        self.router.list_jvms().filter(|jvm| !jvm.is_superseded()).count() > 1
    }

    /// Lists the JVMs whose events can still follow an [`Event::JvmSwitch`], with the current one first.
    pub fn list_jvm_ids(&self) -> impl Iterator<Item = JvmId> {
        self.router.list_jvms().map(|jvm| jvm.id)
    }

    /// Whether any line was in a container runtime's format.
    pub fn is_container_log(&self) -> bool {
        self.framer.is_container_log()
    }

    /// Whether a partial line, an undecoded byte or a container's piece is buffered, or an overlong line is skipped.
    pub fn has_buffered_bytes(&self) -> bool {
        self.framer.has_buffered_bytes()
    }

    /// Whether a line that a container runtime split into pieces is incomplete.
    pub fn has_buffered_pieces(&self) -> bool {
        self.framer.has_buffered_pieces()
    }

    /// Returns the parser's state without its buffered bytes, which [`Parser::replay_bytes`] restores.
    pub fn to_record(&self) -> ParserRecord {
        ParserRecord {
            encoding: self.framer.get_encoding(),
            is_container_log: self.is_container_log(),
            ..self.router.to_record()
        }
    }

    /// Restores a parser with empty buffers and the default line limit.
    pub fn from_record(record: ParserRecord) -> Parser {
        Parser {
            framer: Framer::from_record(record.encoding, record.is_container_log),
            router: LineRouter::from_record(record),
            max_line_bytes: DEFAULT_MAX_LINE_BYTES,
        }
    }

    /// Rebuilds the buffers after [`Parser::from_record`], and emits nothing. Set the line limit first.
    ///
    /// `bytes` are the last bytes that were fed, in one or more calls. They must begin at or before the buffered
    /// data, and at an even offset in a UTF-16 file. They may begin inside an earlier line or at a byte-order mark.
    pub fn replay_bytes(&mut self, bytes: &[u8]) {
        self.framer.replay_bytes(bytes, self.max_line_bytes);
    }
}

/// Erases the type of `sink`, so that all callers off the hot path share one compiled copy of the parser.
fn to_dyn_sink(sink: &mut dyn FnMut(Event<'_>)) -> &mut dyn FnMut(Event<'_>) {
    sink
}
