//! Finds and parses the GC message in one line of a Native Image's standard error.
//!
//! A message can follow the application's unterminated output, or the `GCLoad: 20%]` of `-XX:+PrintGCTimes`.

use crate::event::{GcKind, MILLISECOND, Nanos};
use crate::framing::byte_search::{find_all, limit_length};
use crate::parser::digits::{parse_fraction_digits, parse_integer, parse_integer_suffix};
use crate::parser::duration::{MILLISECONDS, SECONDS_7_DECIMALS, UPTIME};
use crate::parser::size::{SizeChange, parse_size};

/// At most this many opening parentheses of a line are tried as part of a message.
const MAX_CANDIDATES: usize = 16;
const MAX_CAUSE_BYTES: usize = 64;
const MEBIBYTE: u64 = 1 << 20;
/// The causes that `-XX:+VerboseGC` logs alone, when a pause starts.
const START_LINE_CAUSES: [&[u8]; 6] = [
    b"Collect on allocation",
    b"java.lang.System.gc()",
    b"Hinted GC",
    b"Diagnostic Command",
    b"Heap Dump Initiated GC",
    b"JvmtiEnv ForceGarbageCollection",
];
/// The labels of the header's lines that give no event.
const OTHER_SETTING_LABELS: [&str; 5] = [
    "Heap policy: ",
    "Maximum young generation size: ",
    "Minimum heap size: ",
    "Aligned chunk size: ",
    "Large array threshold: ",
];

/// A message with its position.
#[derive(Clone, Copy)]
pub struct NativeLine<'a> {
    /// Before JDK 21, only `-XX:+PrintGCTimeStamps` logs it.
    pub uptime: Option<Nanos>,
    /// `None` before JDK 21.
    pub gc_id: Option<u32>,
    pub message: Message<'a>,
}

/// What a line says. The first seven need `-XX:+VerboseGC` and JDK 21.
#[derive(Clone, Copy)]
pub enum Message<'a> {
    /// `Using Serial GC`, which precedes the first collection.
    HeaderStart,
    /// The memory that the process may use, in bytes.
    Memory(u64),
    /// The maximum heap size, in bytes.
    MaxHeap(u64),
    /// Another line of the header. It gives no event, but shows that the log is not HotSpot's.
    OtherSetting,
    PauseStart,
    /// The old generation's usage around the pause.
    OldGeneration(SizeChange),
    /// The usage of another space.
    OtherSpace,
    PauseEnd(PauseEnd<'a>),
    /// The line begins as the end of a pause does, but the rest is missing or malformed.
    DamagedPauseEnd,
    /// Any other text after a GC id.
    Other,
}

/// The line at the end of a pause.
#[derive(Clone, Copy)]
pub struct PauseEnd<'a> {
    pub kind: GcKind,
    /// The cause, in HotSpot's spelling if that has one.
    pub cause: &'a [u8],
    pub heap: SizeChange,
    pub duration: Nanos,
}

/// Returns the first intact message of `text` or, if it has none, the last one that is damaged or unknown.
pub fn find_message(text: &[u8]) -> Option<NativeLine<'_>> {
    let mut fallback_line = None;
    for index in find_all(text, *b"(").take(MAX_CANDIDATES) {
        let (head, tail) = (&text[..index], &text[index + 1..]);
        let line = if let Some(head) = head.strip_suffix(b"] GC") {
            parse_numbered_line(head, tail)
        } else if let Some(head) = head.strip_suffix(b" GC ") {
            parse_bracketed_line(head, tail)
        } else {
            None
        };
        match line {
            Some(NativeLine { message: Message::DamagedPauseEnd | Message::Other, .. }) => {
                fallback_line = line
            }
            Some(_) => return line,
            None => {}
        }
    }
    fallback_line
}

/// Parses a line of JDK 21 or later, such as `[0.324s] GC(3) Pause Full GC (Hinted GC) 24.78M->12.28M 14.969ms`.
/// `head` precedes its `] GC(`, and `tail` follows that.
fn parse_numbered_line<'a>(head: &[u8], tail: &'a [u8]) -> Option<NativeLine<'a>> {
    let (uptime, prefix) = UPTIME.parse_suffix(head, b"s")?;
    let (gc_id, rest) = parse_integer(tail).filter(|_| prefix.ends_with(b"["))?;
    let message = parse_numbered_message(rest.strip_prefix(b") ")?).unwrap_or(Message::Other);
    Some(NativeLine { uptime: Some(uptime), gc_id: Some(gc_id.try_into().ok()?), message })
}

/// Parses the `text` that follows a GC id: an indented size, the header's first line, or a pause's start or end line.
/// Returns `None` for any other text.
fn parse_numbered_message(text: &[u8]) -> Option<Message<'_>> {
    if let Some(detail) = text.strip_prefix(b"  ") {
        return parse_detail(detail);
    }
    let title = text.trim_prefix(b"Pause ");
    let (kind, rest) = if let Some(rest) = title.strip_prefix(b"Incremental GC (") {
        (GcKind::Young, rest)
    } else if let Some(rest) = title.strip_prefix(b"Full GC (") {
        (GcKind::Full, rest)
    } else if text == b"Using Serial GC" {
        return Some(Message::HeaderStart);
    } else {
        return START_LINE_CAUSES.contains(&text).then_some(Message::PauseStart);
    };
    let pause = parse_pause_end(kind, rest, |text| {
        let (duration, rest) = MILLISECONDS.parse_prefix(text.strip_prefix(b" ")?)?;
        rest.starts_with(b"ms").then_some(duration)
    });
    Some(pause.map_or(Message::DamagedPauseEnd, Message::PauseEnd))
}

/// Parses an indented line without its indentation: the usage of a space, or a setting of the header.
fn parse_detail(text: &[u8]) -> Option<Message<'_>> {
    let get_value = |label: &str| text.strip_prefix(label.as_bytes());
    if let Some(value) = get_value("Old: ") {
        Some(Message::OldGeneration(parse_size_change(value)?.0))
    } else if let Some(value) = get_value("Eden: ").or(get_value("Survivor: ")).or(get_value("Free: ")) {
        parse_size_change(value).map(|_| Message::OtherSpace)
    } else if let Some(value) = get_value("Memory: ") {
        Some(Message::Memory(parse_size(value)?.0))
    } else if let Some(value) = get_value("Maximum heap size: ") {
        Some(Message::MaxHeap(parse_size(value)?.0))
    } else {
        OTHER_SETTING_LABELS.into_iter().find_map(get_value).map(|_| Message::OtherSetting)
    }
}

/// Parses a line from before JDK 21, such as `[36 msec: Full GC (CollectOnAllocation) 13589K->8469K, 0.0080777 secs]`.
/// `head` precedes its ` GC (`, and `tail` follows that.
#[inline(never)]
fn parse_bracketed_line<'a>(head: &[u8], tail: &'a [u8]) -> Option<NativeLine<'a>> {
    let (kind, prefix) = match head.strip_suffix(b"Incremental") {
        Some(prefix) => (GcKind::Young, prefix),
        None => (GcKind::Full, head.strip_suffix(b"Full")?),
    };
    let timestamp = prefix.strip_suffix(b" msec: ").and_then(parse_integer_suffix);
    if !timestamp.map_or(prefix, |(_, prefix)| prefix).ends_with(b"[") {
        return None;
    }
    let pause = parse_pause_end(kind, tail, |text| {
        let (duration, rest) = SECONDS_7_DECIMALS.parse_prefix(text.strip_prefix(b", ")?)?;
        rest.starts_with(b" secs]").then_some(duration)
    });
    let message = match pause {
        Some(pause) => Message::PauseEnd(pause),
        None if kind == GcKind::Young => Message::DamagedPauseEnd,
        // JDK 8's line begins in the same way, but its sizes have a capacity.
        None => return None,
    };
    let uptime = timestamp.map(|(milliseconds, _)| milliseconds.saturating_mul(MILLISECOND));
    Some(NativeLine { uptime, gc_id: None, message })
}

/// Parses `text`, which begins with the cause. `parse_duration` receives what follows the heap's sizes. Translates an
/// allocation's cause to `Allocation Failure`. Returns `None` if the line is malformed.
fn parse_pause_end(
    kind: GcKind,
    text: &[u8],
    parse_duration: impl Fn(&[u8]) -> Option<Nanos>,
) -> Option<PauseEnd<'_>> {
    let length = find_all(limit_length(text, MAX_CAUSE_BYTES), *b")")
        .find(|&index| text.get(index + 1) == Some(&b' '))?;
    let (heap, rest) = parse_size_change(&text[length + ") ".len()..])?;
    let cause = match &text[..length] {
        b"Collect on allocation" => b"Allocation Failure",
        // Early releases append the policy's reason, as in `CollectOnAllocation.Sometimes`.
        cause if cause.starts_with(b"CollectOnAllocation") => b"Allocation Failure",
        // The line was cut short within its cause, and another line follows.
        cause if cause.contains(&b'[') => return None,
        cause => cause,
    };
    Some(PauseEnd { kind, cause, heap, duration: parse_duration(rest)? })
}

/// Parses `24.78M->12.28M` or `13589K->8469K` at the start of `text`. Returns the sizes and the text after them.
#[inline(always)] // Part of a 7% saving on the native-21-verbose benchmark.
fn parse_size_change(text: &[u8]) -> Option<(SizeChange, &[u8])> {
    let (before, rest) = parse_usage(text)?;
    let (after, rest) = parse_usage(rest.strip_prefix(b"->")?)?;
    Some((SizeChange { before, after, capacity: None }, rest))
}

/// Parses `24.78M` or `13589K` at the start of `text`. Returns the number of bytes and the text after it.
#[inline(always)] // Part of a 7% saving on the native-21-verbose benchmark.
fn parse_usage(text: &[u8]) -> Option<(u64, &[u8])> {
    match parse_integer(text)? {
        (mebibytes, &[separator, digit1, digit2, b'M', ref rest @ ..]) => {
            let fraction_bytes = parse_fraction_digits(&[separator, digit1, digit2])? * MEBIBYTE / 100;
            Some((mebibytes.checked_mul(MEBIBYTE)?.checked_add(fraction_bytes)?, rest))
        }
        (_, [b'K', ..]) => parse_size(text),
        _ => None,
    }
}
