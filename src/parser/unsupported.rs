//! Recognizes the GC logs that cannot be read, so that they are refused by name and never mistaken for another format.

use super::format::{Evidence, FormatParser, LineOutcome};
use super::run_tracker::RunTracker;
use crate::event::Sink;
use crate::framing::Line;
use crate::framing::byte_search::find_all;
use crate::state::schema::parser::{ParserRecord, UnsupportedFormatRecord};

/// A format that is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnsupportedFormat {
    /// IBM J9 up to R2.5, and `-Xgc:verboseFormat=deprecated`.
    OldIbm,
    /// OpenJ9's `-Xgcpolicy:metronome`. Its log has OpenJ9's frame, so that parser recognizes it.
    Metronome,
    /// Azul Zing, also called Prime.
    Zing,
}

impl UnsupportedFormat {
    /// Returns the format that `text` is a line of, if any.
    fn from_line(text: &[u8]) -> Option<UnsupportedFormat> {
        const OLD_IBM_TAGS: [&[u8]; 4] =
            [b"<verbosegc version=\"", b"<af type=\"", b"<sys id=\"", b"<con event=\""];
        find_all(text, *b"<[").find_map(|index| match &text[index..] {
            rest if rest.starts_with(b"[GCHH") => Some(UnsupportedFormat::Zing),
            rest => OLD_IBM_TAGS.iter().any(|tag| rest.starts_with(tag)).then_some(UnsupportedFormat::OldIbm),
        })
    }

    /// Names the format, says why it is refused, and what to do instead.
    pub fn get_description(self) -> &'static str {
        match self {
            UnsupportedFormat::OldIbm => {
                "it is in the old IBM J9 format (<af>, <sys>, <con>), which is not supported; use IBM Java 7 or later \
                 or OpenJ9, without -Xgc:verboseFormat=deprecated"
            }
            UnsupportedFormat::Metronome => {
                "it is a log of OpenJ9's Metronome policy, which does not log single pauses and is not supported; the \
                 supported policies are gencon, balanced, optavgpause and optthruput"
            }
            UnsupportedFormat::Zing => {
                "it is an Azul Zing (Prime) log, whose format is undocumented and not supported; read it with Azul's \
                 GC Log Analyzer"
            }
        }
    }
}

/// Consumes the lines of a refused log, and emits nothing.
#[derive(Clone, Debug, Default)]
pub struct UnsupportedParser {
    /// `None` only before the first line.
    pub format: Option<UnsupportedFormat>,
}

impl FormatParser for UnsupportedParser {
    /// The evidence is weak, so that an application's line never ends a supported log.
    const MAX_EVIDENCE: Evidence = Evidence::Message;

    fn detect_evidence(line: Line<'_>) -> Option<Evidence> {
        UnsupportedFormat::from_line(line.text).map(|_| Self::MAX_EVIDENCE)
    }

    /// Detects the format if it is unknown. Returns `Parsed` for each line of a Zing log, and otherwise `Unrelated`.
    fn parse_line(&mut self, line: Line<'_>, _run: &mut RunTracker, _sink: &mut impl Sink) -> LineOutcome {
        self.format = self.format.or_else(|| UnsupportedFormat::from_line(line.text));
        // Some of Zing's lines resemble those of JDK 8, so no other parser may see them.
        if self.format == Some(UnsupportedFormat::Zing) {
            LineOutcome::Parsed
        } else {
            LineOutcome::Unrelated
        }
    }

    fn is_paused(&self) -> bool {
        false
    }

    fn write_record(&self, record: &mut ParserRecord) {
        record.unsupported = self.format.map(|format| match format {
            UnsupportedFormat::OldIbm => UnsupportedFormatRecord::OldIbm,
            UnsupportedFormat::Metronome => UnsupportedFormatRecord::Metronome,
            UnsupportedFormat::Zing => UnsupportedFormatRecord::Zing,
        });
    }

    fn take_from_record(record: &mut ParserRecord) -> UnsupportedParser {
        let format = record.unsupported.map(|format| match format {
            UnsupportedFormatRecord::OldIbm => UnsupportedFormat::OldIbm,
            UnsupportedFormatRecord::Metronome => UnsupportedFormat::Metronome,
            UnsupportedFormatRecord::Zing => UnsupportedFormat::Zing,
        });
        UnsupportedParser { format }
    }
}
