//! Caches the parsed form of recent pause titles. A JVM repeats a few titles, with different heap sizes.
//!
//! [`TitleCache`] gives the same result as [`ParsedPause::parse_title`], so it is not saved. Without it, the
//! jdk17-g1-minimal benchmark needs 16% more instructions.

use std::ops::Range;

use crate::event::{Failure, GcKind};
use crate::parser::parsed_pause::ParsedPause;
use crate::parser::size::SizeChange;
use crate::short_text::is_same_text;

const MAX_CACHED_TITLES: usize = 6;
const MAX_TITLE_LENGTH: usize = 128;

/// A title without its heap sizes, and the fields of [`ParsedPause`] that it determines.
#[derive(Clone, Debug)]
struct CachedTitle {
    text: Box<[u8]>,
    kind: GcKind,
    /// The name is this many bytes at the start of `text`.
    name_length: usize,
    /// The cause is this range of `text`.
    cause_range: Range<usize>,
    starts_cycle: bool,
    failure: Option<Failure>,
}

/// The titles that were parsed most recently, oldest first.
#[derive(Clone, Debug, Default)]
pub struct TitleCache(Vec<CachedTitle>);

impl TitleCache {
    /// Parses the title `text` into `record`, from the cache if possible.
    #[inline(always)] // Saves the image 2% of the instructions on the jdk17-g1-minimal benchmark.
    pub fn parse_title<'a>(&mut self, text: &'a [u8], record: &mut ParsedPause<'a>) {
        for cached in &self.0 {
            if let Some((title, sizes_text @ [b'0'..=b'9', ..])) = text.split_at_checked(cached.text.len())
                && is_same_text(title, &cached.text)
                && let Some(sizes) = SizeChange::parse_prefix(sizes_text)
            {
                record.pause.kind = cached.kind;
                record.pause.name = &title[..cached.name_length];
                record.pause.cause = &title[cached.cause_range.clone()];
                record.starts_cycle = cached.starts_cycle;
                record.failure = cached.failure;
                record.heap = Some(sizes);
                return;
            }
        }
        self.parse_and_insert(text, record);
    }

    /// Parses `text` into `record`, and caches it if heap sizes directly follow its notes.
    ///
    /// A title longer than `MAX_TITLE_LENGTH` is not cached. A full cache evicts its oldest title.
    fn parse_and_insert<'a>(&mut self, text: &'a [u8], record: &mut ParsedPause<'a>) {
        let sizes_text = record.parse_title(text);
        let title = &text[..text.len() - sizes_text.len()];
        if record.heap.is_none()
            || title.len() > MAX_TITLE_LENGTH
            || SizeChange::parse_prefix(sizes_text).is_none()
        {
            return;
        }
        if self.0.len() == MAX_CACHED_TITLES {
            self.0.remove(0);
        }
        let cause = record.pause.cause;
        let cause_start = cause.first().and_then(|first_byte| text.element_offset(first_byte)).unwrap_or(0);
        self.0.push(CachedTitle {
            text: title.into(),
            kind: record.pause.kind,
            name_length: record.pause.name.len(),
            cause_range: cause_start..cause_start + cause.len(),
            starts_cycle: record.starts_cycle,
            failure: record.failure,
        });
    }
}
