//! A pause as either format logs it, before `gc_state` relates it to a cycle or an explicit request.

use super::size::SizeChange;
use super::title::Title;
use crate::event::{ExplicitGcCause, Failure, GcKind, Nanos, Pause, Time};

/// What the log says about one pause.
#[derive(Clone, Copy)]
pub struct ParsedPause<'a> {
    /// The event to emit. Its `kind` is that of the outer collection only.
    pub pause: Pause<'a>,
    /// The kind of a collection that ran inside this pause.
    pub nested_kind: Option<GcKind>,
    /// Whether this is the young pause with which G1 starts a cycle.
    pub starts_cycle: bool,
    /// A failure that the pause's own text names.
    pub failure: Option<Failure>,
    pub heap: Option<SizeChange>,
}

impl<'a> ParsedPause<'a> {
    /// Returns a record without a cause, GC id, failure or heap sizes.
    pub fn new(kind: GcKind, name: &'a [u8], end: Time, duration: Nanos) -> ParsedPause<'a> {
        let pause = Pause {
            end,
            duration,
            kind,
            generation: None,
            name,
            cause: &[],
            gc_id: None,
            has_start_line: false,
        };
        ParsedPause { pause, nested_kind: None, starts_cycle: false, failure: None, heap: None }
    }

    /// Returns a record for [`Self::parse_title`] to complete.
    #[inline]
    pub fn without_title(end: Time, duration: Nanos) -> ParsedPause<'a> {
        ParsedPause::new(GcKind::Cycle, &[], end, duration)
    }

    /// Sets the name, kind, cause, failure and heap sizes from `text`, which lies between the word `Pause` and the
    /// duration, as in `Young (Normal) (G1 Evacuation Pause) 12M->1M(96M)`. Returns the text after the last note.
    ///
    /// Also sets `starts_cycle` for the young pause with which G1 starts a cycle. An unknown name has the kind `Cycle`.
    pub fn parse_title(&mut self, text: &'a [u8]) -> &'a [u8] {
        let mut title = Title::parse(text);
        self.pause.name = title.name;
        self.pause.kind = match title.name {
            name if name.starts_with(b"Young") => GcKind::Young,
            name if name.starts_with(b"Full") => GcKind::Full,
            name if name.starts_with(b"Mixed") => GcKind::Mixed,
            name if name.starts_with(b"Degenerated") => GcKind::Degenerated,
            _ => GcKind::Cycle,
        };
        while let Some(note) = title.take_note() {
            self.apply_note(note);
        }
        self.heap = title.parse_heap_sizes();
        title.rest
    }

    /// Updates the record from `note`, the text in one pair of parentheses: a cause, a subtype or a failure.
    ///
    /// The first cause is kept, unless a later one is an explicit GC cause.
    #[inline]
    fn apply_note(&mut self, note: &'a [u8]) {
        let pause = &mut self.pause;
        match (pause.kind, note) {
            // G1 on JDK 9 and 10: `Pause Initial Mark (G1 Evacuation Pause)`. The Initial Mark of CMS has no note.
            (GcKind::Cycle, _) if pause.name == b"Initial Mark" => {
                pause.kind = GcKind::Young;
                pause.cause = note;
                self.starts_cycle = true;
            }
            // The notes of these pauses are options, generations or the point of degeneration, never causes.
            (GcKind::Cycle | GcKind::Degenerated, _) => {}
            (_, b"Normal" | b"Prepare Mixed" | b"Concurrent End") => {}
            (_, b"Mixed") => pause.kind = GcKind::Mixed,
            (_, b"Concurrent Start") => self.starts_cycle = true,
            _ if note.starts_with(b"Evacuation Failure") => self.failure = Some(Failure::Evacuation),
            _ if pause.cause.is_empty() || ExplicitGcCause::from_cause(note).is_some() => pause.cause = note,
            _ => {}
        }
    }

    /// Returns the greater of `pause.kind` and `nested_kind`, in the order Young, Mixed, Cycle, Degenerated, Full.
    pub fn get_most_severe_kind(&self) -> GcKind {
        self.nested_kind.map_or(self.pause.kind, |nested_kind| nested_kind.max(self.pause.kind))
    }
}
