//! Classifies the sections of a record of JDK 7 or 8. A section is a pair of brackets inside the record's own.
//!
//! A *step* is a section that names a part of the pause's work, such as `[weak refs processing, 0.001 secs]`.

use super::timestamp::ends_with_timestamp;
use crate::event::{Collector, Subphase};
use crate::state::schema::legacy::SectionRecord;

/// The beginnings of the names of the steps whose durations are subphases.
const STEP_NAMES: [(&[u8], Subphase); 11] = [
    (b"SoftReference", Subphase::References),
    (b"WeakReference", Subphase::References),
    (b"FinalReference", Subphase::References),
    (b"PhantomReference", Subphase::References),
    (b"JNI Weak Reference", Subphase::References),
    (b"weak refs processing", Subphase::References),
    (b"GC ref-proc", Subphase::References),
    (b"Rescan (", Subphase::Roots),
    (b"class unloading", Subphase::ClassUnloading),
    (b"scrub s", Subphase::ClassUnloading),
    (b"Unloading", Subphase::ClassUnloading),
];

/// What an inner pair of brackets describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BracketSection {
    /// The young generation, until its sizes have been parsed.
    Young,
    /// The old generation, until its sizes have been parsed.
    Old,
    /// Metaspace or JDK 7's permanent generation, until its sizes have been parsed.
    Metaspace,
    /// A step whose duration is a subphase.
    Step(Subphase),
    /// Another section of the collector, which gives no value.
    Ignored,
    /// Possibly a class name such as `[B`, or the application's output. It may never close, so it ends with its line.
    Unknown,
}

impl BracketSection {
    /// Classifies the section whose `[` lies between `before` and `after`. Also returns the collector that it suggests.
    #[inline(always)] // Saves 2% of the instructions on the jdk8-cms-detailed benchmark.
    pub fn classify_section(before: &[u8], after: &[u8]) -> (BracketSection, Option<Collector>) {
        let has_name = |name: &[u8]| after.starts_with(name);
        match after.first() {
            Some(b'P') if has_name(b"ParNew") => (BracketSection::Young, Some(Collector::Cms)),
            Some(b'P') if has_name(b"PSYoungGen") => (BracketSection::Young, Some(Collector::Parallel)),
            Some(b'P') if has_name(b"ParOldGen") || has_name(b"PSOldGen") => {
                (BracketSection::Old, Some(Collector::Parallel))
            }
            Some(b'D') if has_name(b"DefNew") => (BracketSection::Young, Some(Collector::Serial)),
            Some(b'A') if has_name(b"ASParNew") => (BracketSection::Young, Some(Collector::Cms)),
            Some(b'M' | b'P' | b'C')
                if has_name(b"Metaspace")
                    || has_name(b"Perm")
                    || has_name(b"PSPermGen")
                    || has_name(b"CMS Perm") =>
            {
                (BracketSection::Metaspace, None)
            }
            Some(b'T') if has_name(b"Tenured") => (BracketSection::Old, Some(Collector::Serial)),
            Some(b'C' | b'A') if has_name(b"CMS") || has_name(b"ASCMS") => {
                (BracketSection::Old, Some(Collector::Cms))
            }
            _ => (classify_other_section(before, after), None),
        }
    }

    /// Whether a `]` after the text `before` can be this section's own, and not that of other output.
    ///
    /// Other output can come in while a generation or step is being collected, which is before its sizes or duration.
    #[inline]
    pub fn can_end_with(self, before: &[u8]) -> bool {
        matches!(self, BracketSection::Ignored | BracketSection::Unknown)
            || before.ends_with(b" secs")
            || before.ends_with(b"K)")
    }

    pub fn to_record(self) -> SectionRecord {
        match self {
            BracketSection::Young => SectionRecord::Young,
            BracketSection::Old => SectionRecord::Old,
            BracketSection::Metaspace => SectionRecord::Metaspace,
            BracketSection::Step(subphase) => SectionRecord::Step(subphase),
            BracketSection::Ignored => SectionRecord::Subphase,
            BracketSection::Unknown => SectionRecord::Unknown,
        }
    }

    pub fn from_record(record: SectionRecord) -> BracketSection {
        match record {
            SectionRecord::Young => BracketSection::Young,
            SectionRecord::Old => BracketSection::Old,
            SectionRecord::Metaspace => BracketSection::Metaspace,
            SectionRecord::Step(subphase) => BracketSection::Step(subphase),
            SectionRecord::Subphase => BracketSection::Ignored,
            SectionRecord::Unknown => BracketSection::Unknown,
        }
    }
}

/// Classifies a section that is not a space of the heap. Its `[` lies between `before` and `after`.
#[inline(never)]
fn classify_other_section(before: &[u8], after: &[u8]) -> BracketSection {
    let step = STEP_NAMES.iter().find(|(name, _)| name.first() == after.first() && after.starts_with(name));
    match step {
        // `-XX:+TraceClassUnloading` logs this for each class.
        Some(_) if after.starts_with(b"Unloading class ") => BracketSection::Unknown,
        Some(&(_, subphase)) => BracketSection::Step(subphase),
        None if ends_with_timestamp(before)
            || after.starts_with(b"Class Histogram")
            || after.starts_with(b"Heap Dump") =>
        {
            BracketSection::Ignored
        }
        None => BracketSection::Unknown,
    }
}
