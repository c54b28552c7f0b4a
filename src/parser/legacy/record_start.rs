//! Parses the first words of a record of JDK 7 or 8, which give the pause's type and cause.

use super::section::BracketSection;
use super::{split_at_closing_bracket, timestamp};
use crate::event::Time;
use crate::framing::byte_search::{find_all, limit_length};
use crate::parser::size::SizeChange;
use crate::parser::timestamp::TimestampParser;
use crate::parser::title::split_note;
use crate::state::schema::legacy::PauseTypeRecord;

/// The words that HotSpot is known to write directly after `[GC` or `[Full GC`, with or without a space.
const WORDS_AFTER_TYPE: [&[u8]; 5] = [b"--", b"Before GC", b"AdaptiveSize", b"Desired ", b"TLAB"];
/// The words after `[GC` that begin a step of a pause or a concurrent phase, and never a record.
const STEP_WORDS: [&[u8]; 3] = [b" ref-", b" Worker", b" concurrent-"];
/// The search for the `]` that ends a record of Shenandoah, or an application's tag, stops after this many bytes.
const MAX_SINGLE_LINE_RECORD_LENGTH: usize = 256;

/// The type of a pause. The record's first words give it, and a later note or section can refine it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PauseType {
    /// `[GC`: a young collection or, on JDK 7, also a pause of a CMS cycle.
    Unspecified,
    Full,
    G1Young,
    G1Mixed,
    G1Remark,
    G1Cleanup,
    CmsInitialMark,
    CmsRemark,
}

impl PauseType {
    /// Returns the pause of a CMS cycle that a section shows, given the `text` after its `[`.
    #[inline]
    pub fn from_cms_section(text: &[u8]) -> Option<PauseType> {
        match text.first()? {
            b'1' if text.starts_with(b"1 CMS-initial-mark") => Some(PauseType::CmsInitialMark),
            b'1' | b'Y' if text.starts_with(b"1 CMS-remark") || text.starts_with(b"YG occupancy") => {
                Some(PauseType::CmsRemark)
            }
            _ => None,
        }
    }

    pub fn to_record(self) -> PauseTypeRecord {
        match self {
            PauseType::Unspecified => PauseTypeRecord::Unspecified,
            PauseType::Full => PauseTypeRecord::Full,
            PauseType::G1Young => PauseTypeRecord::G1Young,
            PauseType::G1Mixed => PauseTypeRecord::G1Mixed,
            PauseType::G1Remark => PauseTypeRecord::G1Remark,
            PauseType::G1Cleanup => PauseTypeRecord::G1Cleanup,
            PauseType::CmsInitialMark => PauseTypeRecord::CmsInitialMark,
            PauseType::CmsRemark => PauseTypeRecord::CmsRemark,
        }
    }

    pub fn from_record(record: PauseTypeRecord) -> PauseType {
        match record {
            PauseTypeRecord::Unspecified => PauseType::Unspecified,
            PauseTypeRecord::Full => PauseType::Full,
            PauseTypeRecord::G1Young => PauseType::G1Young,
            PauseTypeRecord::G1Mixed => PauseType::G1Mixed,
            PauseTypeRecord::G1Remark => PauseType::G1Remark,
            PauseTypeRecord::G1Cleanup => PauseType::G1Cleanup,
            PauseTypeRecord::CmsInitialMark => PauseType::CmsInitialMark,
            PauseTypeRecord::CmsRemark => PauseType::CmsRemark,
        }
    }
}

/// The first words of a record.
pub struct RecordStart<'a> {
    pub pause_type: PauseType,
    /// Empty if the record names no cause.
    pub cause: &'a [u8],
    /// The text that remains to be scanned: from the cause's `)` on, or all of it if there is no cause.
    pub rest: &'a [u8],
}

impl RecordStart<'_> {
    /// Parses the `text` after a `[`. Returns `None` if that bracket does not open a record.
    #[inline(always)] // Saves 2% of the instructions on the jdk7-parallel-minimal benchmark.
    pub fn parse(text: &[u8]) -> Option<RecordStart<'_>> {
        let (pause_type, rest) = split_pause_type(text)?;
        // The first arm is a fast path for the single space before a cause.
        let rest = match rest {
            [b' ', b'(', ..] => &rest[1..],
            _ => rest.trim_ascii_start(),
        };
        let without_cause = RecordStart { pause_type, cause: &[], rest: text };
        match rest.first() {
            Some(b'(') if let Some((cause, _)) = split_note(rest) => {
                let pause_type = match cause {
                    // JDK 7 names no cause, so this note is the subtype: `[GC pause (young)`.
                    b"young" | b"mixed" | b"partial" => return Some(without_cause),
                    b"CMS Initial Mark" => PauseType::CmsInitialMark,
                    b"CMS Final Remark" => PauseType::CmsRemark,
                    _ => pause_type,
                };
                Some(RecordStart { pause_type, cause, rest: &rest["(".len() + cause.len()..] })
            }
            None | Some(b'(' | b'[' | b'{' | b',' | b'#' | b'0'..=b'9') => Some(without_cause),
            // With any other word, this is like `[GC Worker Start`, `[GC ref-proc` or an application's tag.
            Some(_) => WORDS_AFTER_TYPE.iter().any(|word| rest.starts_with(word)).then_some(without_cause),
        }
    }

    /// Parses a record in which any other output follows `[GC`, as that of a diagnostic flag does. Its `[` lies between
    /// `before` and `text`.
    ///
    /// The record needs HotSpot's timestamp, and must not be a closed tag such as `[GC monitor]`.
    #[cold]
    pub fn parse_with_unknown_word<'a>(before: &[u8], text: &'a [u8]) -> Option<RecordStart<'a>> {
        let (pause_type, rest) = split_pause_type(text)?;
        let is_step = STEP_WORDS.iter().any(|word| rest.starts_with(word));
        let is_tag = split_single_line_record(text).is_some_and(|(content, _)| !content.ends_with(b" secs"));
        let has_timestamp =
            timestamp::parse_suffix(before, &mut TimestampParser::default()) != Time::default();
        (has_timestamp && !is_step && !is_tag).then_some(RecordStart { pause_type, cause: &[], rest: text })
    }
}

/// Parses `GC`, `Full GC`, `GC pause`, `GC remark` or `GC cleanup`. Returns the type and the text after it.
#[inline(always)] // Saves 1% of the instructions on the jdk7-parallel-minimal benchmark.
fn split_pause_type(text: &[u8]) -> Option<(PauseType, &[u8])> {
    let (pause_type, rest) = match text.strip_prefix(b"GC") {
        Some(rest) => (PauseType::Unspecified, rest),
        None => (PauseType::Full, text.strip_prefix(b"Full GC")?),
    };
    Some(match rest.get(1) {
        Some(b'p') if let Some(rest) = rest.strip_prefix(b" pause") => (PauseType::G1Young, rest),
        Some(b'r') if let Some(rest) = rest.strip_prefix(b" remark") => (PauseType::G1Remark, rest),
        Some(b'c') if let Some(rest) = rest.strip_prefix(b" cleanup") => (PauseType::G1Cleanup, rest),
        _ => (pause_type, rest),
    })
}

/// Whether the `text` after a `[` is a pause or concurrent phase of JDK 7 or 8.
#[inline]
pub fn is_record_start(text: &[u8]) -> bool {
    match text.first() {
        Some(b'G' | b'F') => text.starts_with(b"GC concurrent-") || RecordStart::parse(text).is_some(),
        Some(b'C') if text.starts_with(b"CMS-concurrent-") => true,
        // Shenandoah's records.
        Some(b'P' | b'C') => {
            (text.starts_with(b"Pause ") || text.starts_with(b"Concurrent "))
                && split_single_line_record(text)
                    .is_some_and(|(content, _)| content.ends_with(b" ms") || content.ends_with(b", start"))
        }
        _ => false,
    }
}

/// Splits the `text` after a `[` at the `]` that closes it, if that is near and no section comes first.
pub fn split_single_line_record(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (content, _) = split_at_closing_bracket(limit_length(text, MAX_SINGLE_LINE_RECORD_LENGTH))?;
    Some((content, &text[content.len() + "]".len()..]))
}

/// Returns whether the old generation was empty before the collection whose record begins with `text`, as it is before
/// a JVM's first. Returns `None` if this line does not show that.
///
/// Without a section for the old generation, the young generation must have held all of the heap's usage. If the line
/// has only the heap's sizes, a usage that fits into a young generation of the default size counts.
pub fn is_old_generation_empty(text: &[u8]) -> Option<bool> {
    /// With the default `-XX:NewRatio=2`, the heap is this many times as large as the young generation.
    const HEAP_TO_YOUNG_RATIO: u64 = 3;
    let begins_old_section = |index: &usize| {
        let (section, _) = BracketSection::classify_section(&text[..*index], &text[index + 1..]);
        section == BracketSection::Old
    };
    if let Some(index) = find_all(text, *b"[").find(begins_old_section) {
        return Some(SizeChange::find_first(&text[index..])?.before == 0);
    }
    let mut size_changes = find_all(text, *b">").filter_map(|index| {
        SizeChange::parse_around_arrow(&text[..index], &text[index + 1..]).map(|(_, sizes, _)| sizes)
    });
    let first = size_changes.next()?;
    match size_changes.next() {
        Some(heap) => Some(heap.before == first.before),
        None => (first.before <= first.capacity? / HEAP_TO_YOUNG_RATIO).then_some(true),
    }
}
