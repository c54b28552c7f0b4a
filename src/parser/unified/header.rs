//! Parses the header of a unified log: the messages that a JVM logs when it starts.
//!
//! Each message is matched strictly, because an application's output can share the stream.

use crate::event::{Collector, Event, GcSetting, Sink};
use crate::framing::byte_search::find_text_after;
use crate::parser::digits::parse_integer;
use crate::parser::size::parse_size;
use crate::state::schema::unified::HeaderLineRecord;

/// What one header line says. Sizes are in bytes.
pub enum UnifiedHeaderLine<'a> {
    /// `Using G1`.
    Collector(Collector),
    /// `Version: 21.0.5+11 (release)`, as `21.0.5`.
    Version(&'a [u8]),
    /// `Initializing The Z Garbage Collector`, which precedes the line that names the collector.
    Initializing,
    /// The available count of `CPUs: 8 total, 2 available`.
    Processors(u32),
    /// `Memory: 7950M`.
    Memory(u64),
    /// `Heap Max Capacity: 96M`, or its equivalent under another collector or JDK.
    MaxHeap(u64),
    /// `Heap Region Size: 1M`. G1 on JDK 11 logs it before `Using G1`.
    RegionSize(u64),
}

/// A header line that a JVM logs only once, so that a repetition shows a new JVM.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UniqueHeaderLine {
    Collector,
    Version,
    Initializing,
    RegionSize,
}

impl UnifiedHeaderLine<'_> {
    /// Parses a `message` that gives the collector, the JDK version, the CPU count or a memory size. Returns `None` for
    /// any other.
    pub fn parse(message: &[u8]) -> Option<UnifiedHeaderLine<'_>> {
        if let Some(name) = message.strip_prefix(b"Using ") {
            return parse_collector_name(name).map(UnifiedHeaderLine::Collector);
        }
        if message == b"Initializing The Z Garbage Collector" {
            return Some(UnifiedHeaderLine::Initializing);
        }
        if let Some(sizes) = message.strip_prefix(b"Initialize Shenandoah heap: ") {
            let (max_bytes, _) = parse_size(find_text_after(sizes, b"min, ")?)?;
            return Some(UnifiedHeaderLine::MaxHeap(max_bytes));
        }
        let (key, value) = message.split_at(memchr::memchr(b':', message)?);
        let value = value.strip_prefix(b": ")?;
        match key {
            b"Version" if value.ends_with(b" (release)") || value.ends_with(b"debug)") => {
                let length = value.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'.'))?;
                Some(UnifiedHeaderLine::Version(&value[..length]))
            }
            b"CPUs" => match parse_integer(find_text_after(value, b" total, ")?)? {
                (count, b" available") => count.try_into().ok().map(UnifiedHeaderLine::Processors),
                _ => None,
            },
            b"Heap Max Capacity" | b"Max Capacity" => parse_exact_size(value).map(UnifiedHeaderLine::MaxHeap),
            b"Memory" => parse_exact_size(value).map(UnifiedHeaderLine::Memory),
            b"Heap Region Size" | b"Heap region size" => {
                parse_exact_size(value).map(UnifiedHeaderLine::RegionSize)
            }
            b"Heap address" => match parse_integer(find_text_after(value, b", size: ")?)? {
                (megabytes, [b' ', b'M', b'B', ..]) => {
                    megabytes.checked_mul(1 << 20).map(UnifiedHeaderLine::MaxHeap)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Returns the type of this line if a JVM logs it only once.
    pub fn as_unique_line(&self) -> Option<UniqueHeaderLine> {
        match self {
            UnifiedHeaderLine::Collector(_) => Some(UniqueHeaderLine::Collector),
            UnifiedHeaderLine::Version(_) => Some(UniqueHeaderLine::Version),
            UnifiedHeaderLine::Initializing => Some(UniqueHeaderLine::Initializing),
            UnifiedHeaderLine::RegionSize(_) => Some(UniqueHeaderLine::RegionSize),
            UnifiedHeaderLine::Processors(_)
            | UnifiedHeaderLine::Memory(_)
            | UnifiedHeaderLine::MaxHeap(_) => None,
        }
    }
}

impl UniqueHeaderLine {
    /// The number of variants.
    pub const COUNT: usize = 4;

    pub fn to_record(self) -> HeaderLineRecord {
        match self {
            UniqueHeaderLine::Collector => HeaderLineRecord::Collector,
            UniqueHeaderLine::Version => HeaderLineRecord::Version,
            UniqueHeaderLine::Initializing => HeaderLineRecord::Initializing,
            UniqueHeaderLine::RegionSize => HeaderLineRecord::RegionSize,
        }
    }

    pub fn from_record(record: HeaderLineRecord) -> UniqueHeaderLine {
        match record {
            HeaderLineRecord::Collector => UniqueHeaderLine::Collector,
            HeaderLineRecord::Version => UniqueHeaderLine::Version,
            HeaderLineRecord::Initializing => UniqueHeaderLine::Initializing,
            HeaderLineRecord::RegionSize => UniqueHeaderLine::RegionSize,
        }
    }
}

/// Emits the settings that a `message` of the header gives: the initial heap size, or numbers of workers.
/// Returns whether it gives any.
#[cold]
pub fn emit_header_settings(message: &[u8], sink: &mut impl Sink) -> bool {
    let Some(settings) = parse_settings(message) else { return false };
    for setting in settings.into_iter().flatten() {
        sink.handle_event(Event::Setting(setting));
    }
    true
}

/// Returns the one or two settings that `message` gives, or `None` if it gives none.
fn parse_settings(message: &[u8]) -> Option<[Option<GcSetting>; 2]> {
    let parse_count = |text| parse_integer(text).and_then(|(count, _)| u32::try_from(count).ok());
    let (key, value) = message.split_at(memchr::memchr(b':', message)?);
    let value = value.strip_prefix(b": ")?;
    let setting = match key {
        b"Heap Initial Capacity" | b"Initial Capacity" => GcSetting::InitialHeap(parse_exact_size(value)?),
        b"Parallel Workers" => GcSetting::ParallelWorkers(parse_count(value)?),
        b"Concurrent Workers" | b"GC Workers" | b"GC Workers Max" => {
            GcSetting::ConcurrentWorkers(parse_count(value)?)
        }
        // ZGC on JDK 11: `Workers: 2 parallel, 1 concurrent`.
        b"Workers" => {
            let concurrent_count = parse_count(find_text_after(value, b" parallel, ")?);
            return Some([
                parse_count(value).map(GcSetting::ParallelWorkers),
                concurrent_count.map(GcSetting::ConcurrentWorkers),
            ]);
        }
        _ => return None,
    };
    Some([Some(setting), None])
}

/// Parses a `text` that contains a size and nothing else.
fn parse_exact_size(text: &[u8]) -> Option<u64> {
    let (bytes, rest) = parse_size(text)?;
    rest.trim_ascii().is_empty().then_some(bytes)
}

fn parse_collector_name(name: &[u8]) -> Option<Collector> {
    match name {
        b"Serial" => Some(Collector::Serial),
        b"Parallel" => Some(Collector::Parallel),
        b"Concurrent Mark Sweep" => Some(Collector::Cms),
        b"G1" => Some(Collector::G1),
        b"Shenandoah" => Some(Collector::Shenandoah),
        b"The Z Garbage Collector" => Some(Collector::Zgc),
        b"Epsilon" => Some(Collector::Epsilon),
        _ => None,
    }
}
