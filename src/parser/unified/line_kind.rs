//! Classifies a message that begins with `Pause` or `Concurrent` as a start line, an end line or neither.

use crate::event::Nanos;
use crate::framing::byte_search::find_any;
use crate::parser::digits::parse_integer;
use crate::parser::duration::MILLISECONDS;
use crate::parser::parsed_pause::ParsedPause;
use crate::parser::title::Title;

/// The names with which ZGC's subphases begin.
const ZGC_SUBPHASE_PREFIXES: [&[u8]; 14] = [
    b"Roots",
    b"Weak Roots",
    b"Classes",
    b"References",
    b"Remap TLABS",
    b"Remap Roots ",
    b"Remap Remembered",
    b"Relocate Remset",
    b"Retire",
    b"Mark Root",
    b"Mark Follow",
    b"Mark Try",
    b"Mark Idle",
    b"Mark Uncolored",
];

/// The role of a line in a pause or phase.
pub enum LineKind<'a> {
    /// The line has only a title.
    Start,
    /// The line has a title, which can include heap sizes, and a duration.
    End { title: &'a [u8], duration: Nanos },
    /// The line has numbers after its title, but no valid duration.
    Malformed,
    /// The line is a statistic or a sentence that begins with the same word.
    Unrelated,
}

impl LineKind<'_> {
    /// Classifies the `text` after the word `Pause` or `Concurrent`.
    #[inline(always)] // Saves 2% of the instructions on the jdk17-g1-minimal benchmark.
    pub fn classify_line(text: &[u8]) -> LineKind<'_> {
        match MILLISECONDS.parse_suffix(text, b"ms") {
            Some((duration, [title @ .., b' '])) => LineKind::End { title, duration },
            _ => classify_without_final_duration(text),
        }
    }
}

/// The slow path of [`LineKind::classify_line`], for a `text` that does not end with a valid duration. Returns `Start`
/// for a title alone, and `Unrelated` if neither a size, a duration nor `(` follows the title. Otherwise returns `End`
/// with the first valid duration, or `Malformed` if there is none.
fn classify_without_final_duration(text: &[u8]) -> LineKind<'_> {
    let mut title = Title::parse(text);
    while title.take_note().is_some() {}
    match title.rest.first() {
        None => return LineKind::Start,
        // A count in a sentence, as in JDK 26's `Concurrent Mark Using 1 of 1 Workers`.
        Some(_) if let Some((_, [b' ', b'a'..=b'z' | b'A'..=b'Z', ..])) = parse_integer(title.rest) => {
            return LineKind::Unrelated;
        }
        Some(b'0'..=b'9' | b'(') => {}
        Some(_) => return LineKind::Unrelated,
    }
    // A future JDK may append fields, so the duration need not be last.
    let values_start = text.len() - title.rest.len();
    for index in memchr::memmem::find_iter(title.rest, b"ms") {
        let candidate = &text[..values_start + index + "ms".len()];
        if let Some((duration, [title @ .., b' '])) = MILLISECONDS.parse_suffix(candidate, b"ms") {
            return LineKind::End { title, duration };
        }
    }
    LineKind::Malformed
}

/// Whether `title`, which has been parsed into `record`, ends as HotSpot's titles do.
///
/// If a full disk cuts a line short, the application's next output continues it, as in
/// `Pause Young (Normal) (G1 Evarequest took 3870.412ms`.
#[inline]
pub fn is_whole_title(title: &[u8], record: &ParsedPause<'_>) -> bool {
    if title.ends_with(b")") {
        return true;
    }
    let last_word = title.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
    let is_name_alone = record.pause.name.len() == title.len();
    (is_name_alone || record.heap.is_some()) && !last_word.first().is_some_and(u8::is_ascii_lowercase)
}

/// Whether `title` names a subphase of ZGC. Those are logged at debug level, but the level decorator is optional.
pub fn is_zgc_subphase(title: &[u8]) -> bool {
    // At trace level each thread logs its own share: `Concurrent Mark (ZWorker#0) 1.2ms`.
    let is_thread_name = |note: &[u8]| matches!(note, [b'(', b'Z' | b'X', ..] | [b'(', b'V', b'M', b' ', ..]);
    let has_thread_name = find_any(title, 0, *b"(").is_some_and(|index| is_thread_name(&title[index..]));
    has_thread_name || ZGC_SUBPHASE_PREFIXES.iter().any(|prefix| title.starts_with(prefix))
}
