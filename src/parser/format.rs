//! The [`FormatParser`] trait, and the list of the formats that implement it.
//!
//! A JVM's format is detected once, by [`detect_format`], from the first line that is evidence of it. From then on only
//! that format's parser reads the JVM's lines. To add a format, implement the trait and add one entry to
//! `declare_formats!`.

use super::legacy::LegacyParser;
use super::native_image::NativeImageParser;
use super::openj9::OpenJ9Parser;
use super::run_tracker::RunTracker;
use super::unified::UnifiedParser;
use super::unsupported::UnsupportedParser;
use crate::event::{LogPosition, Sink, Time};
use crate::framing::Line;
use crate::state::schema::parser::{LogFormatRecord, ParserRecord};

/// How certain it is that a JVM, and not an application, wrote a line. The weakest variant is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The line has only the beginning of a message. That suffices for a stream that has had no GC line.
    Fragment,
    /// The line is a well-formed message of the format.
    Message,
    /// The message also has the JVM's decorators or timestamp, or is too specific to be an application's.
    Distinctive,
}

/// What a format's parser did with a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineOutcome {
    /// The line belongs to the parser's JVM, and its events have been emitted.
    Parsed,
    /// The line is not of this format. It can be the application's, or that of a JVM with another format.
    Unrelated,
    /// The line has this format, but does not continue the JVM's earlier lines. The parser has not consumed it.
    ///
    /// A parser must not return this while [`RunTracker::is_line_assigned`] is set.
    Discontinuous(Discontinuity),
    /// The line was cut short. Its last `appended_length` bytes are another line, which the parser has not consumed.
    Cut { appended_length: usize },
}

/// What a line shows about the JVM that wrote it, if that may be another JVM than the parser's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Discontinuity {
    /// The line's own clocks and GC id. A container runtime's timestamp is not included.
    pub position: LogPosition,
    /// Whether the line is part of a header that the parser's JVM has already logged.
    pub is_header: bool,
}

impl Discontinuity {
    /// That of a header line which the parser's JVM has already logged.
    pub const HEADER: Discontinuity = Discontinuity {
        position: LogPosition { time: Time::new(None, None), gc_id: None, local_time: None },
        is_header: true,
    };
}

/// Parses the lines that one JVM logs in one format.
pub trait FormatParser: Default {
    /// The strongest result of [`Self::detect_evidence`]. That is not called where stronger evidence is required.
    const MAX_EVIDENCE: Evidence = Evidence::Distinctive;

    /// Returns how strongly `line` shows that a JVM logs in this format, or `None` if it does not.
    ///
    /// This is called for each of an application's lines, so it must reject those quickly.
    fn detect_evidence(line: Line<'_>) -> Option<Evidence>;

    /// Returns the evidence that a line of another format needs in order to count as a JVM's in the same stream.
    fn get_required_evidence(&self) -> Evidence {
        Evidence::Distinctive
    }

    /// Whether the lines so far prove that a JVM writes to the log. A parser emits no event until they do.
    fn is_confirmed(&self) -> bool {
        true
    }

    /// Parses the next `line`, updates `run` and emits the line's events.
    fn parse_line(&mut self, line: Line<'_>, run: &mut RunTracker, sink: &mut impl Sink) -> LineOutcome;

    /// Returns the parser for the next JVM of the same format, with what has been read of that JVM's lines.
    fn create_successor(&self) -> Self {
        Self::default()
    }

    /// Whether a pause has started and not ended.
    fn is_paused(&self) -> bool;

    /// Whether a line without its newline can show that a pause has started.
    fn can_partial_line_start_pause(&self) -> bool {
        false
    }

    /// Returns the highest GC id of the run, if the format has GC ids.
    fn get_last_gc_id(&self) -> Option<u32> {
        None
    }

    /// Emits the events that were waiting for another line. Further lines of the same run can still follow.
    fn flush_pending_events(&mut self, _run: &mut RunTracker, _sink: &mut impl Sink) {}

    /// Emits the events that were waiting for another line, because the log has ended.
    fn finish_log(&mut self, run: &mut RunTracker, sink: &mut impl Sink) {
        self.flush_pending_events(run, sink);
    }

    /// Stores the parser's state in its own field of `record`.
    fn write_record(&self, record: &mut ParserRecord);

    /// Restores a parser from its own field of `record`.
    fn take_from_record(record: &mut ParserRecord) -> Self;
}

/// Declares [`GcLogFormat`], [`AnyFormatParser`] and [`detect_format`] from a list of `Variant(Parser)` entries.
macro_rules! declare_formats {
    ($($(#[$documentation:meta])* $variant:ident($parser:ty),)*) => {
        /// The format of a GC log.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum GcLogFormat {
            $($(#[$documentation])* $variant,)*
        }

        /// The parser of any one format. Each method calls the [`FormatParser`] method of the same name.
        #[derive(Clone, Debug)]
        #[repr(u8)] // An explicit tag is cheaper to read than a niche.
        pub enum AnyFormatParser {
            $($variant($parser),)*
        }

        /// Returns the first format for which `line` is evidence of at least the strength `required`.
        ///
        /// `excluded` is a format whose parser has already rejected the line.
        pub fn detect_format(
            line: Line<'_>,
            required: Evidence,
            excluded: Option<GcLogFormat>,
        ) -> Option<GcLogFormat> {
            $(
                let format = Some(GcLogFormat::$variant);
                if format != excluded
                    && <$parser>::MAX_EVIDENCE >= required
                    && <$parser>::detect_evidence(line) >= Some(required)
                {
                    return format;
                }
            )*
            None
        }

        impl AnyFormatParser {
            pub fn new(format: GcLogFormat) -> AnyFormatParser {
                match format {
                    $(GcLogFormat::$variant => AnyFormatParser::$variant(<$parser>::default()),)*
                }
            }

            pub fn get_format(&self) -> GcLogFormat {
                match self {
                    $(AnyFormatParser::$variant(_) => GcLogFormat::$variant,)*
                }
            }

            pub fn get_required_evidence(&self) -> Evidence {
                match self {
                    $(AnyFormatParser::$variant(parser) => parser.get_required_evidence(),)*
                }
            }

            #[inline(always)] // Saves 3% of the instructions on the jdk11-g1-detailed benchmark.
            pub fn parse_line(&mut self, line: Line<'_>, run: &mut RunTracker, sink: &mut impl Sink) -> LineOutcome {
                match self {
                    $(AnyFormatParser::$variant(parser) => parser.parse_line(line, run, sink),)*
                }
            }

            pub fn create_successor(&self) -> AnyFormatParser {
                match self {
                    $(AnyFormatParser::$variant(parser) => AnyFormatParser::$variant(parser.create_successor()),)*
                }
            }

            pub fn is_confirmed(&self) -> bool {
                match self {
                    $(AnyFormatParser::$variant(parser) => parser.is_confirmed(),)*
                }
            }

            pub fn is_paused(&self) -> bool {
                match self {
                    $(AnyFormatParser::$variant(parser) => parser.is_paused(),)*
                }
            }

            pub fn can_partial_line_start_pause(&self) -> bool {
                match self {
                    $(AnyFormatParser::$variant(parser) => parser.can_partial_line_start_pause(),)*
                }
            }

            pub fn get_last_gc_id(&self) -> Option<u32> {
                match self {
                    $(AnyFormatParser::$variant(parser) => parser.get_last_gc_id(),)*
                }
            }

            pub fn flush_pending_events(&mut self, run: &mut RunTracker, sink: &mut impl Sink) {
                match self {
                    $(AnyFormatParser::$variant(parser) => parser.flush_pending_events(run, sink),)*
                }
            }

            pub fn finish_log(&mut self, run: &mut RunTracker, sink: &mut impl Sink) {
                match self {
                    $(AnyFormatParser::$variant(parser) => parser.finish_log(run, sink),)*
                }
            }

            /// Stores the format and the parser's state in `record`.
            pub fn write_record(&self, record: &mut ParserRecord) {
                match self {
                    $(AnyFormatParser::$variant(parser) => {
                        record.format = Some(LogFormatRecord::$variant);
                        parser.write_record(record);
                    })*
                }
            }

            /// Restores the parser of the format that `record` names, or returns `None` if it names none.
            pub fn take_from_record(record: &mut ParserRecord) -> Option<AnyFormatParser> {
                Some(match record.format? {
                    $(LogFormatRecord::$variant => AnyFormatParser::$variant(<$parser>::take_from_record(record)),)*
                })
            }
        }
    };
}

// Detection tries the formats in this order, so a format whose lines resemble another's must come before that one.
declare_formats! {
    /// The verbose GC log of OpenJ9, Semeru and IBM J9 since R2.6.
    OpenJ9(Box<OpenJ9Parser>),
    /// The Serial GC of GraalVM Native Image.
    NativeImage(NativeImageParser),
    /// A log that is refused by name. [`super::Parser::get_format`] never returns it.
    Unsupported(UnsupportedParser),
    /// HotSpot's `-Xloggc` and `-verbose:gc`, up to JDK 8.
    Legacy(LegacyParser),
    /// HotSpot's `-Xlog`, from JDK 9 on.
    Unified(UnifiedParser),
}
