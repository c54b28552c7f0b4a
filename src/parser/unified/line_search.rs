//! Finds the decorators and the message in a line, and tells HotSpot's lines from an application's.
//!
//! A message can follow any prefix. What precedes it is graded as a [`DecoratorGrade`], and a line whose grade is
//! below that of its log is the application's. [`DecoratorLayout`] recognizes the usual line without a search.

use super::decorators::{Decorators, strip_line_prefix};
use super::header::UnifiedHeaderLine;
use crate::event::Time;
use crate::framing::byte_search::{BLOCK_LENGTH, find_all, find_any, limit_length};
use crate::parser::digits::{parse_integer, parse_long_integer};
use crate::parser::gc_state::is_shenandoah_trigger_reason;
use crate::parser::safepoint::{self, STOPPED_PREFIX};
use crate::parser::timestamp::{HOTSPOT_DATE_LENGTH, TimestampParser};
use crate::state::schema::unified::{DecoratorGradeRecord, DecoratorLayoutRecord};

/// At most this many offsets in one line are tried as the start of a message.
const MAX_MESSAGE_CANDIDATES: usize = 16;
/// A message with a duration has at least this many bytes.
const MIN_MESSAGE_LENGTH: usize = "GC(0) Pause Full 0.000ms".len();
const LEVELS: [&[u8]; 5] = [b"info", b"debug", b"trace", b"warning", b"error"];
/// The beginnings of the messages with a GC id that only a JVM logs.
const COLLECTION_PREFIXES: [&[u8]; 5] =
    [b"Pause ", b"Concurrent ", b"Garbage Collection (", b"Major Collection (", b"Minor Collection ("];

/// How typical of HotSpot the bracketed fields before a message are. The least typical grade is first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DecoratorGrade {
    /// There are no fields.
    #[default]
    Absent,
    /// The fields could be a host name, or an application's thread name.
    Unrecognized,
    /// They include a level or a process id, as those of some applications do.
    Generic,
    /// They include one of HotSpot's clocks, or its tags.
    Distinctive,
}

impl DecoratorGrade {
    /// Grades the bracketed fields with which `text` ends.
    pub fn from_decorators(text: &[u8]) -> DecoratorGrade {
        let fields = strip_line_prefix(text);
        if fields.is_empty() {
            return DecoratorGrade::Absent;
        }
        let decorators = Decorators { text: fields, container_timestamp: &[] };
        let names = fields.rsplit(|&byte| byte == b'[').map(|field| field.trim_suffix(b"]").trim_ascii_end());
        let last_name = names.clone().next().unwrap_or_default();
        let has_tags = matches!(last_name.split(|&byte| byte == b',').next(), Some(b"gc" | b"safepoint"));
        if has_tags || decorators.parse_time(&mut TimestampParser::default()) != Time::default() {
            DecoratorGrade::Distinctive
        } else if LEVELS.contains(&last_name) || matches!(parse_integer(last_name), Some((_, []))) {
            DecoratorGrade::Generic
        } else {
            DecoratorGrade::Unrecognized
        }
    }

    pub fn to_record(self) -> Option<DecoratorGradeRecord> {
        match self {
            DecoratorGrade::Absent => None,
            DecoratorGrade::Unrecognized => Some(DecoratorGradeRecord::Unrecognized),
            DecoratorGrade::Generic => Some(DecoratorGradeRecord::Generic),
            DecoratorGrade::Distinctive => Some(DecoratorGradeRecord::Distinctive),
        }
    }

    pub fn from_record(record: Option<DecoratorGradeRecord>) -> DecoratorGrade {
        match record {
            None => DecoratorGrade::Absent,
            Some(DecoratorGradeRecord::Unrecognized) => DecoratorGrade::Unrecognized,
            Some(DecoratorGradeRecord::Generic) => DecoratorGrade::Generic,
            Some(DecoratorGradeRecord::Distinctive) => DecoratorGrade::Distinctive,
        }
    }
}

/// The shape of the latest decorators that began with a clock. HotSpot pads them, so the shape seldom changes.
#[derive(Clone, Copy, Debug, Default)]
pub struct DecoratorLayout {
    /// The length of the decorators, or 0 if the layout is unknown.
    width: usize,
    /// The index and value of a byte that is typical of the first clock: its unit, or the sign of its time zone.
    marker: (usize, u8),
}

impl DecoratorLayout {
    /// Returns the layout of `decorator_text`, or `None` if that does not begin with a clock.
    pub fn from_decorators(decorator_text: &[u8]) -> Option<DecoratorLayout> {
        let [b'[', b'0'..=b'9', ..] = decorator_text else { return None };
        let first_field = decorator_text[..find_any(decorator_text, 0, *b"]")?].trim_ascii_end();
        let marker_index = match first_field {
            [.., b's'] => first_field.len() - 1,
            _ if first_field.len() == "[".len() + HOTSPOT_DATE_LENGTH => first_field.len() - "+0000".len(),
            _ => return None,
        };
        Some(DecoratorLayout {
            width: decorator_text.len(),
            marker: (marker_index, first_field[marker_index]),
        })
    }

    /// Returns the decorators and the message of `line` if it has this layout.
    #[inline]
    pub fn split_line<'a>(&self, line: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let (marker_index, marker_byte) = self.marker;
        match line.split_at_checked(self.width)? {
            (decorator_text @ [b'[', .., b']'], [b' ', message @ ..])
                if decorator_text.get(marker_index) == Some(&marker_byte) =>
            {
                Some((decorator_text, message))
            }
            _ => None,
        }
    }

    /// Whether `message` can end with another line that has this layout and a duration. This test is cheap.
    #[inline]
    pub fn may_have_appended_line(&self, message: &[u8]) -> bool {
        let Some(max_index @ 1..) = message.len().checked_sub(self.width + MIN_MESSAGE_LENGTH) else {
            return false;
        };
        // A pause or phase ends with `ms`, and a safepoint with `ns`, `seconds` or `total`.
        matches!(message, [.., b'm' | b'n' | b'd', b's'] | [.., b'a', b'l'])
            && find_any(limit_length(message, max_index.max(BLOCK_LENGTH)), 0, *b"[").is_some()
    }

    pub fn to_record(self) -> DecoratorLayoutRecord {
        let (marker_index, marker_byte) = self.marker;
        DecoratorLayoutRecord(self.width, marker_index, marker_byte)
    }

    pub fn from_record(record: DecoratorLayoutRecord) -> DecoratorLayout {
        let DecoratorLayoutRecord(width, marker_index, marker_byte) = record;
        DecoratorLayout { width, marker: (marker_index, marker_byte) }
    }
}

/// Returns the index in `message` at which another line begins, whose decorators have at least the log's `grade`.
///
/// That happens when a full disk cuts a line short, and the JVM appends the next line once there is space.
pub fn find_appended_line(message: &[u8], grade: DecoratorGrade) -> Option<usize> {
    let rest = message.get(1..)?;
    list_message_candidates(rest).find_map(|(decorator_text, appended_message)| {
        let appended_grade = DecoratorGrade::from_decorators(decorator_text);
        if appended_grade < grade || !is_jvm_message(appended_message, appended_grade) {
            return None;
        }
        let separator_length = if decorator_text.is_empty() { 0 } else { " ".len() };
        Some(
            message.len()
                - appended_message.len()
                - separator_length
                - strip_line_prefix(decorator_text).len(),
        )
    })
}

/// Splits `GC(12) text` into the GC id and `text`.
#[inline]
pub fn split_gc_id(message: &[u8]) -> Option<(u32, &[u8])> {
    let (gc_id, rest) = parse_long_integer(message.strip_prefix(b"GC(")?)?;
    Some((gc_id.try_into().ok()?, rest.strip_prefix(b") ")?))
}

/// Whether `text` starts as a message can: with `GC`, with `CPUs`, with `jvm_args` or with a capitalized word.
#[inline]
fn is_message_start(text: &[u8]) -> bool {
    matches!(text, [b'G', b'C', ..] | [b'j', b'v', b'm', b'_', ..] | [b'A'..=b'Z', b'a'..=b'z' | b'P', ..])
}

/// Lists each way to split `line` into decorators and a message, from left to right.
///
/// The decorators include the line's prefix. They are empty if no bracketed field precedes the message.
pub fn list_message_candidates(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    const NO_DECORATORS: &[u8] = &[];
    let whole_line = is_message_start(line).then_some((NO_DECORATORS, line));
    // `f` is the rarest letter of the safepoint message of JDK 9 to 12.
    let after_prefix = find_all(line, *b"](f").filter_map(move |index| {
        let (head, tail) = line.split_at(index + 1);
        let message_start = match (line[index], tail) {
            (b']', [b' ', message @ ..]) => return is_message_start(message).then_some((head, message)),
            // journald's prefix, `java[1234]: `.
            (b']', [b':', b' ', message @ ..]) => return Some((NO_DECORATORS, message)),
            // After any other prefix, only two messages show where they begin.
            (b'(', [b'0'..=b'9', ..]) => head.strip_suffix(b"GC(")?.len(),
            (b'f', [b'o', ..]) => head.strip_suffix(b"Total time f")?.len(),
            _ => return None,
        };
        (message_start > 0).then(|| (NO_DECORATORS, &line[message_start..]))
    });
    whole_line.into_iter().chain(after_prefix).take(MAX_MESSAGE_CANDIDATES)
}

/// Whether `message`, after decorators of the given `grade`, is one that only a JVM logs.
pub fn is_jvm_message(message: &[u8], grade: DecoratorGrade) -> bool {
    let is_distinctive = grade == DecoratorGrade::Distinctive;
    if let Some((_, text)) = split_gc_id(message) {
        let text = text.trim_prefix(b"y: ").trim_prefix(b"Y: ").trim_prefix(b"O: ");
        let is_capitalized = text.trim_ascii_start().first().is_some_and(u8::is_ascii_uppercase);
        return COLLECTION_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
            || is_distinctive && is_capitalized;
    }
    if let Some(fields) = message.strip_prefix(b"Safepoint \"") {
        return safepoint::parse_safepoint_fields(fields, Time::default()).is_some() || is_distinctive;
    }
    match UnifiedHeaderLine::parse(message) {
        Some(
            UnifiedHeaderLine::Collector(_)
            | UnifiedHeaderLine::Initializing
            | UnifiedHeaderLine::RegionSize(_),
        ) => true,
        // Applications log lines such as `Memory: 512M` too.
        Some(UnifiedHeaderLine::Memory(_)) => false,
        Some(_) => is_distinctive,
        None => {
            message.starts_with(STOPPED_PREFIX)
                || message.starts_with(b"Entering safepoint region: ")
                || message.strip_prefix(b"Trigger").is_some_and(is_shenandoah_trigger_reason)
                || is_distinctive && message.starts_with(b"Trigger")
                || is_distinctive && message.starts_with(b"Allocation Stall (")
        }
    }
}
