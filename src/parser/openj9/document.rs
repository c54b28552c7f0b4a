//! Parses the frame of an OpenJ9 log: `<verbosegc>`, the `<initialized>` header and the closing tag.
//!
//! A *document* is the text from `<verbosegc>` to `</verbosegc>`. Each rotated file is one, so the closing tag ends
//! either a file or the run. [`Document`] tells the two apart by the number of exclusive sections in the file.
//!
//! A `<vmarg>` can hold secrets. Only a number and a flag are derived from the options, and no text is kept.

use bstr::ByteSlice;

use super::tag::Tag;
use crate::event::{Collector, Event, LogClosure, Sink};
use crate::parser::digits::{parse_integer, parse_integer_suffix};
use crate::parser::inline_bytes::InlineBytes;
use crate::parser::run_tracker::RunTracker;
use crate::state::schema::openj9::{DocumentRecord, LogClosureRecord};

/// The state of the current document, and what the run's earlier ones have shown.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The JVM's build id, until it has been emitted. It precedes the header that shows which run it belongs to.
    pending_version: InlineBytes,
    /// Whether `<initialized>` is open.
    pub is_in_header: bool,
    /// Whether the JVM buffers its log, so that the file can end inside a pause that has ended.
    pub is_buffered: bool,
    /// The number of sections so far. `None` if the document's start is missing.
    section_count: Option<u32>,
    /// The number of sections in a file according to `-Xverbosegclog`.
    configured_file_capacity: Option<u32>,
    /// The number of sections in the run's previous file.
    observed_file_capacity: Option<u32>,
    /// What the closing tag means, from that tag until the next header or section.
    pub closure: Option<LogClosure>,
}

impl Document {
    /// Begins a document at its `<verbosegc>` tag: stores the version, and resets the section count. The count of a
    /// closed, non-empty previous document becomes `observed_file_capacity`.
    pub fn record_opening_tag(&mut self, tag: Tag<'_>) {
        if self.closure.is_some() && self.section_count > Some(0) {
            self.observed_file_capacity = self.section_count;
        }
        self.section_count = Some(0);
        self.pending_version.set_text(tag.get_text("version").unwrap_or_default());
    }

    /// Sets `closure` for `</verbosegc>`: `Rotation` if the section count equals the observed or else the configured
    /// file capacity, `Exit` if it differs, and `RotationOrExit` if either is unknown.
    pub fn record_closing_tag(&mut self) {
        let file_capacity = self.observed_file_capacity.or(self.configured_file_capacity);
        self.closure = Some(match self.section_count.zip(file_capacity) {
            Some((count, capacity)) if count == capacity => LogClosure::Rotation,
            Some(_) => LogClosure::Exit,
            None => LogClosure::RotationOrExit,
        });
    }

    /// Returns the state for a new run that this document turns out to belong to.
    pub fn create_successor(&self) -> Document {
        Document {
            pending_version: self.pending_version.clone(),
            section_count: Some(0),
            ..Document::default()
        }
    }

    /// Records a header or the start of a section: resumes a run that seemed to end at a closing tag, and emits the
    /// pending version.
    pub fn record_content(&mut self, run: &mut RunTracker, sink: &mut dyn Sink) {
        self.is_in_header = false;
        if self.closure.take().is_some() {
            run.end = None;
        }
        if !self.pending_version.as_bytes().is_empty() {
            sink.handle_event(Event::Version(std::mem::take(&mut self.pending_version).as_bytes()));
        }
    }

    /// Counts a section that has ended.
    pub fn count_section(&mut self) {
        self.section_count = self.section_count.map(|count| count.saturating_add(1));
    }

    /// Updates `is_buffered` and `configured_file_capacity` from a `<vmarg>`.
    pub fn record_option(&mut self, tag: Tag<'_>) {
        let option = tag.get_text("name").unwrap_or_default();
        if option.starts_with(b"-Xgc:") {
            self.is_buffered |= option.contains_str("bufferedLogging");
        } else if option.starts_with(b"-Xverbosegclog") || option.starts_with(b"-Xloggc:") {
            self.configured_file_capacity = parse_file_capacity(option);
        }
    }

    pub fn to_record(&self) -> DocumentRecord {
        DocumentRecord {
            pending_version: self.pending_version.to_record(),
            is_in_header: self.is_in_header,
            is_buffered: self.is_buffered,
            section_count: self.section_count,
            configured_file_capacity: self.configured_file_capacity,
            observed_file_capacity: self.observed_file_capacity,
            closure: self.closure.map(|closure| match closure {
                LogClosure::Rotation => LogClosureRecord::Rotation,
                LogClosure::Exit => LogClosureRecord::Exit,
                LogClosure::RotationOrExit => LogClosureRecord::RotationOrExit,
            }),
        }
    }

    pub fn from_record(record: DocumentRecord) -> Document {
        Document {
            pending_version: InlineBytes::from_record(&record.pending_version),
            is_in_header: record.is_in_header,
            is_buffered: record.is_buffered,
            section_count: record.section_count,
            configured_file_capacity: record.configured_file_capacity,
            observed_file_capacity: record.observed_file_capacity,
            closure: record.closure.map(|closure| match closure {
                LogClosureRecord::Rotation => LogClosure::Rotation,
                LogClosureRecord::Exit => LogClosure::Exit,
                LogClosureRecord::RotationOrExit => LogClosure::RotationOrExit,
            }),
        }
    }
}

/// Emits the collector, the maximum heap size, the memory or the CPU count if the header's `<attribute>` has one.
pub fn parse_header_attribute(tag: Tag<'_>, run: &mut RunTracker, sink: &mut dyn Sink) -> Option<()> {
    let value = tag.get_text("value")?;
    match tag.get_text("name")? {
        b"gcPolicy" => {
            run.gc.set_collector(parse_policy(value)?, &mut |event: Event<'_>| sink.handle_event(event))
        }
        b"maxHeapSize" => {
            let bytes = u64::from_str_radix(str::from_utf8(value).ok()?.strip_prefix("0x")?, 16).ok()?;
            run.gc.exhaustion.record_max_heap(bytes, &mut |event: Event<'_>| sink.handle_event(event));
        }
        b"physicalMemory" => sink.handle_event(Event::Memory(parse_integer(value)?.0)),
        // The second follows the first, and takes a container's CPU limit into account.
        b"numCPUs" | b"numCPUs active" => {
            sink.handle_event(Event::Processors(parse_integer(value)?.0.try_into().ok()?))
        }
        _ => {}
    }
    Some(())
}

/// Parses a value such as `-Xgcpolicy:gencon`.
fn parse_policy(value: &[u8]) -> Option<Collector> {
    match value.strip_prefix(b"-Xgcpolicy:")? {
        b"gencon" => Some(Collector::Gencon),
        b"balanced" => Some(Collector::Balanced),
        b"optavgpause" => Some(Collector::Optavgpause),
        b"optthruput" => Some(Collector::Optthruput),
        _ => None,
    }
}

/// Returns `Y` of `-Xverbosegclog:FILE,X,Y`, or `None` if `option` does not rotate the log.
fn parse_file_capacity(option: &[u8]) -> Option<u32> {
    let (section_count, rest) = parse_integer_suffix(option)?;
    let (_file_count, rest) = parse_integer_suffix(rest.strip_suffix(b",")?)?;
    section_count.try_into().ok().filter(|_| rest.ends_with(b","))
}
