//! Parses the lines with which JDK 7 and 8 begin a log file. The JVM repeats them in each rotated file.

use bstr::ByteSlice;

use crate::event::Collector;
use crate::framing::byte_search::{find_all, find_text_after, limit_length};
use crate::parser::digits::parse_integer;

/// A letter that each header line has near its start, and that is rare in other lines.
pub const HEADER_TOKEN: u8 = b'f';
/// The names and builds of the VM and of the runtime are each at most this many bytes long.
const MAX_VM_NAME_LENGTH: usize = 256;

/// What one header line says.
pub enum LegacyHeaderLine<'a> {
    /// The file continues an earlier one, so the header that follows is not a JVM's start.
    Rotation,
    /// The JDK's version, such as `1.8.0_472`.
    Version(&'a [u8]),
    /// The JVM's command-line flags.
    Flags { text: &'a [u8], collector: Option<Collector>, max_heap_bytes: Option<u64> },
}

impl LegacyHeaderLine<'_> {
    /// Parses a rotation, version or `CommandLine flags` line, after any prefix. Returns `None` for any other `line`.
    pub fn parse(line: &[u8]) -> Option<LegacyHeaderLine<'_>> {
        if is_circular_log_header(line) {
            return Some(LegacyHeaderLine::Rotation);
        }
        find_all(line, [HEADER_TOKEN]).find_map(|index| LegacyHeaderLine::parse_at_token(line, index))
    }

    /// Parses `line` if the [`HEADER_TOKEN`] at `index` is that of a header line.
    #[inline]
    pub fn parse_at_token(line: &[u8], index: usize) -> Option<LegacyHeaderLine<'_>> {
        let (head, tail) = line.split_at_checked(index)?;
        if head.ends_with(b") ") && tail.starts_with(b"for ") {
            parse_version_line(head, tail)
        } else if head.ends_with(b" GC log ") && tail.starts_with(b"file created ") {
            Some(LegacyHeaderLine::Rotation)
        } else if head.ends_with(b"CommandLine ") {
            tail.strip_prefix(b"flags: ").map(parse_flags)
        } else {
            None
        }
    }
}

/// Whether `line` is like `File  gc.log rotated at 2027-01-02 17:14:19`.
///
/// With `NumberOfGCLogFiles=1`, the JVM logs this when it starts to overwrite the file in place.
#[inline]
pub fn is_circular_log_header(line: &[u8]) -> bool {
    line.strip_prefix(b"File  ").is_some_and(|rest| find_text_after(rest, b"rotated at ").is_some())
}

/// Parses `OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (Zulu 8.90) (1.8.0_472-b08), built on …`. `tail`
/// begins with the word `for`. The version is empty if no `(1.` follows ` JRE `. Returns `None` if the line has no `
/// JRE `, has a prefix but no `built on`, or is the copy of this text in a crash report.
#[cold]
fn parse_version_line<'a>(head: &[u8], tail: &'a [u8]) -> Option<LegacyHeaderLine<'a>> {
    let head = &head[head.len().saturating_sub(MAX_VM_NAME_LENGTH)..];
    let name_start = head.rfind("OpenJDK ").or_else(|| head.rfind("Java HotSpot(TM) "))?;
    let prefix = &head[..name_start];
    // An application can quote the VM's name too, so after a prefix only the whole line counts.
    let is_whole_line = limit_length(tail, MAX_VM_NAME_LENGTH).contains_str(", built on ");
    if !prefix.is_empty() && (!is_whole_line || prefix.ends_with(b"vm_info: ")) {
        return None;
    }
    let runtime = find_text_after(limit_length(tail, MAX_VM_NAME_LENGTH), b" JRE ")?;
    let text = memchr::memmem::find(runtime, b"(1.").map_or_default(|index| &runtime[index + 1..]);
    let length = text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'_')).count();
    Some(LegacyHeaderLine::Version(&text[..length]))
}

/// Returns the collector and the `-XX:MaxHeapSize` that the JVM flags in `text` give.
#[cold]
fn parse_flags(text: &[u8]) -> LegacyHeaderLine<'_> {
    // Without CMS, ParNew runs with the serial old generation.
    let collector = text.split(|&byte| byte == b' ').find_map(parse_collector_flag);
    let collector = collector.or(text.contains_str("-XX:+UseParNewGC").then_some(Collector::Serial));
    let max_heap_bytes =
        find_text_after(text, b"-XX:MaxHeapSize=").and_then(parse_integer).map(|(bytes, _)| bytes);
    LegacyHeaderLine::Flags { text, collector, max_heap_bytes }
}

fn parse_collector_flag(flag: &[u8]) -> Option<Collector> {
    match flag.strip_prefix(b"-XX:+Use")? {
        b"SerialGC" => Some(Collector::Serial),
        b"ParallelGC" | b"ParallelOldGC" => Some(Collector::Parallel),
        b"ConcMarkSweepGC" => Some(Collector::Cms),
        b"G1GC" => Some(Collector::G1),
        b"ShenandoahGC" => Some(Collector::Shenandoah),
        _ => None,
    }
}
