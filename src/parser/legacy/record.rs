//! Accumulates one pause of JDK 7 or 8 from its record: an outermost pair of brackets, which can span many lines.
//!
//! A section is an inner pair of brackets, and a segment is the text between two brackets. [`OpenRecord`] keeps
//! parsed values and no text, so its size does not depend on the record's length.

use arrayvec::ArrayVec;

use super::record_start::{PauseType, RecordStart};
use super::section::BracketSection;
use crate::event::{Collector, Event, Failure, GcKind, HeapSpace, MetaspaceUsage, Nanos, Sink, Time};
use crate::parser::duration::SECONDS_7_DECIMALS;
use crate::parser::gc_state::GcState;
use crate::parser::inline_bytes::InlineBytes;
use crate::parser::parsed_pause::ParsedPause;
use crate::parser::size::SizeChange;
use crate::state::schema::legacy::OpenPauseRecord;

/// Sections that are nested deeper than this are not tracked.
const MAX_SECTION_DEPTH: usize = 12;

/// A record whose closing bracket has not been logged.
#[derive(Clone, Debug)]
pub struct OpenRecord {
    pub start: Time,
    pause_type: PauseType,
    pub cause: InlineBytes,
    /// The open sections, outermost first.
    sections: ArrayVec<BracketSection, MAX_SECTION_DEPTH>,
    /// The kind of a collection that ran inside this pause.
    nested_kind: Option<GcKind>,
    /// Whether this is the young pause with which G1 starts a cycle.
    starts_cycle: bool,
    /// An evacuation or promotion failure. A concurrent mode failure can occur in addition.
    failure: Option<Failure>,
    has_concurrent_mode_failure: bool,
    heap: Option<SizeChange>,
    young: Option<SizeChange>,
}

impl OpenRecord {
    #[inline]
    pub fn new(pause_type: PauseType, start: Time) -> OpenRecord {
        OpenRecord {
            start,
            pause_type,
            cause: InlineBytes::default(),
            sections: ArrayVec::new(),
            nested_kind: None,
            starts_cycle: false,
            failure: None,
            has_concurrent_mode_failure: false,
            heap: None,
            young: None,
        }
    }

    /// If `inner` is the young collection of `-XX:+CMSScavengeBeforeRemark`, opens it as a section and returns true.
    pub fn try_nest_scavenge(&mut self, inner: &RecordStart<'_>) -> bool {
        let can_enclose =
            self.pause_type == PauseType::CmsRemark && self.nested_kind.is_none() && self.sections.is_empty();
        // JDK 8 gives the scavenge the cause `CMS Final Remark`, and JDK 7 gives it none.
        let is_scavenge = inner.pause_type == PauseType::CmsRemark
            || inner.pause_type == PauseType::Unspecified && inner.cause.is_empty();
        if !(can_enclose && is_scavenge) {
            return false;
        }
        self.nested_kind = Some(GcKind::Young);
        self.sections.push(BracketSection::Ignored);
        true
    }

    /// Opens the section whose `[` lies between `before` and `after`. Returns whether HotSpot is known to log it.
    ///
    /// The section's name can infer the collector, and identify the record as a pause of a CMS cycle. An old
    /// generation's section outside a Full GC sets `nested_kind` to `Full`.
    #[inline]
    pub fn open_section(
        &mut self,
        before: &[u8],
        after: &[u8],
        gc: &mut GcState,
        sink: &mut impl Sink,
    ) -> bool {
        let (mut section, collector) = BracketSection::classify_section(before, after);
        match (collector, gc.get_collector()) {
            // `ParNew` and `DefNew` each run with either old generation, so that one names the collector.
            (Some(collector), Some(Collector::Serial | Collector::Cms)) if section == BracketSection::Old => {
                gc.set_collector(collector, sink)
            }
            (Some(collector), _) => gc.infer_collector(collector, sink),
            (None, _) if let Some(pause_type) = PauseType::from_cms_section(after) => {
                self.refine_pause_type(pause_type);
                section = BracketSection::Ignored;
            }
            (None, _) => {}
        }
        // A young collection that fails continues with the old generation, in the same record.
        if section == BracketSection::Old && self.pause_type != PauseType::Full {
            self.nested_kind = Some(GcKind::Full);
        }
        _ = self.sections.try_push(section);
        section != BracketSection::Unknown
    }

    /// Sets the type of a record that began with only `[GC`, as the pauses of a CMS cycle do on JDK 7.
    fn refine_pause_type(&mut self, pause_type: PauseType) {
        if self.pause_type == PauseType::Unspecified && self.nested_kind.is_none() {
            self.pause_type = pause_type;
        }
    }

    /// Parses the size change whose `>` lies between `before` and `after`. Returns the text that remains.
    ///
    /// Outside all sections, stores it as the heap's, and records a failure if two dashes precede it. Otherwise stores
    /// it as the young generation's, passes the old generation's to `gc`, or emits the metaspace usage. The rest
    /// of that section is then ignored.
    #[inline]
    pub fn parse_size_change<'a>(
        &mut self,
        before: &'a [u8],
        after: &'a [u8],
        gc: &mut GcState,
        sink: &mut impl Sink,
    ) -> &'a [u8] {
        let section = self.sections.last_mut();
        if let Some(BracketSection::Step(_) | BracketSection::Ignored | BracketSection::Unknown) = section {
            return after;
        }
        let Some((head, sizes, rest)) = SizeChange::parse_around_arrow(before, after) else { return after };
        match section.map(|section| std::mem::replace(section, BracketSection::Ignored)) {
            None => {
                self.heap = Some(sizes);
                self.detect_failure_dashes(head);
            }
            Some(BracketSection::Young) => self.young = Some(sizes),
            Some(BracketSection::Old) => {
                gc.exhaustion.record_old_generation(sizes);
                gc.evidence.record_space(HeapSpace::Old, sizes);
            }
            Some(BracketSection::Metaspace) => {
                // The capacity of metaspace is its reserved size, and that of the permanent generation is committed.
                let committed = sizes.capacity.filter(|_| !head.starts_with(b"Metaspace"));
                sink.handle_event(Event::Metaspace(MetaspaceUsage {
                    committed,
                    ..sizes.to_metaspace_usage()
                }))
            }
            Some(BracketSection::Step(_) | BracketSection::Ignored | BracketSection::Unknown) => {}
        }
        rest
    }

    /// Records a failure if `segment` is outside all sections and ends with the two dashes that mark one.
    #[inline]
    pub fn end_segment(&mut self, segment: &[u8]) {
        if self.sections.is_empty() {
            self.detect_failure_dashes(segment);
        }
    }

    /// Records a failure if `text` ends with the two dashes that mark one.
    ///
    /// Parallel logs `[GC (Allocation Failure) --[PSYoungGen`, and G1 logs `(young)-- 95M->95M(96M)`.
    #[inline]
    fn detect_failure_dashes(&mut self, text: &[u8]) {
        // This single comparison rules out nearly all text.
        if !matches!(text, [.., b'-', _]) {
            return;
        }
        if matches!(text.trim_suffix(b" "), [b'-', b'-'] | [.., b' ' | b')' | b'C' | b']', b'-', b'-']) {
            let is_g1 = self.pause_type != PauseType::Unspecified;
            self.failure = Some(if is_g1 { Failure::Evacuation } else { Failure::Promotion });
        }
    }

    /// Updates `pause_type`, `starts_cycle` or a failure from the `text` after a `(`, such as `mixed)`, `initial-mark)`
    /// or `promotion failed`. Only the notes of the record and of its generations count.
    #[inline]
    pub fn parse_note(&mut self, text: &[u8]) {
        // The range excludes the two most frequent notes: capacities and `(young)`.
        if !matches!(text, [b'a'..=b'x', ..])
            || matches!(
                self.sections.last(),
                Some(BracketSection::Step(_) | BracketSection::Ignored | BracketSection::Unknown)
            )
        {
            return;
        }
        if text.starts_with(b"mixed)") || text.starts_with(b"partial)") {
            self.pause_type = PauseType::G1Mixed;
        } else if text.starts_with(b"initial-mark)") {
            self.starts_cycle = true;
        } else if text.starts_with(b"to-space ") {
            self.failure = Some(Failure::Evacuation);
        } else if text.starts_with(b"promotion failed") {
            self.failure = Some(Failure::Promotion);
        } else if text.starts_with(b"concurrent mode failure") {
            self.has_concurrent_mode_failure = true;
        }
    }

    /// Closes the innermost section for a `]` after the text `before`, unless that `]` belongs to other output. Returns
    /// false if no section is open, so that the `]` is the record's own.
    ///
    /// A step's duration is added to its subphase, unless a step of the same subphase encloses it.
    #[inline(always)] // Saves 2% of the instructions on the jdk7-parallel-minimal benchmark.
    pub fn try_close_section(&mut self, before: &[u8], gc: &mut GcState) -> bool {
        let Some(&section) = self.sections.last() else { return false };
        if section.can_end_with(before) {
            self.sections.pop();
            if let BracketSection::Step(subphase) = section
                && !self.sections.contains(&section)
                && let Some((duration, _)) = SECONDS_7_DECIMALS.parse_suffix(before, b" secs")
            {
                gc.evidence.add_subphase(subphase, duration);
            }
        }
        true
    }

    /// Whether a table of subphases follows this record, if the log has details.
    #[inline]
    pub fn is_followed_by_g1_table(&self) -> bool {
        matches!(self.pause_type, PauseType::G1Young | PauseType::G1Mixed) && self.heap.is_none()
    }

    /// Stores the sizes of both generations in `gc`. A record that has only one leaves the rest of `heap` to the other.
    #[inline]
    fn record_generations(&self, heap: SizeChange, gc: &mut GcState) {
        let young = match (self.young, gc.evidence.get_space(HeapSpace::Old)) {
            (None, None) => return,
            (None, Some(old)) => heap.saturating_sub(old),
            (Some(young), None) => {
                gc.evidence.record_space(HeapSpace::Old, heap.saturating_sub(young));
                young
            }
            // The Full GC that follows a failed young collection moves objects out of the young generation too.
            (Some(young), Some(old)) if self.nested_kind.is_some() => {
                SizeChange { after: heap.after.saturating_sub(old.after), ..young }
            }
            (Some(young), Some(_)) => young,
        };
        gc.evidence.record_space(HeapSpace::Young, young);
    }

    /// Closes the sections that end with their line.
    pub fn close_unknown_sections(&mut self) {
        self.sections.retain(|section| *section != BracketSection::Unknown);
    }

    /// Emits the pause, which lasted `duration`. Returns its end and kind if the record had no heap sizes.
    ///
    /// Also sets the collector if the pause's type shows it, and emits any failures and a young pause's promoted bytes.
    pub fn emit_pause(
        &self,
        duration: Nanos,
        gc: &mut GcState,
        sink: &mut impl Sink,
    ) -> Option<(Time, GcKind)> {
        let end = self.start.saturating_add(duration);
        let (kind, name, collector): (_, &[u8], _) = match self.resolve_pause_type(gc) {
            PauseType::Unspecified => (GcKind::Young, b"Young", None),
            PauseType::Full => (GcKind::Full, b"Full", None),
            PauseType::G1Young => (GcKind::Young, b"Young", Some(Collector::G1)),
            PauseType::G1Mixed => (GcKind::Mixed, b"Young", Some(Collector::G1)),
            PauseType::G1Remark => (GcKind::Cycle, b"Remark", Some(Collector::G1)),
            PauseType::G1Cleanup => (GcKind::Cycle, b"Cleanup", Some(Collector::G1)),
            PauseType::CmsInitialMark => (GcKind::Cycle, b"Initial Mark", Some(Collector::Cms)),
            PauseType::CmsRemark => (GcKind::Cycle, b"Remark", Some(Collector::Cms)),
        };
        if let Some(collector) = collector {
            gc.set_collector(collector, sink);
        }
        if self.has_concurrent_mode_failure {
            sink.handle_event(Event::Failure(end, Failure::ConcurrentMode));
        }
        let mut record = ParsedPause::new(kind, name, end, duration);
        record.pause.cause = self.cause.as_bytes();
        record.pause.has_start_line = true;
        record.nested_kind = self.nested_kind;
        record.starts_cycle = self.starts_cycle;
        record.failure = self.failure;
        record.heap = self.heap;
        if let Some(heap) = self.heap {
            self.record_generations(heap, gc);
        } else if self.is_followed_by_g1_table() {
            // The table repeats the time of the sections of `-XX:+PrintReferenceGC`.
            gc.evidence.discard_subphases();
        }
        gc.record_pause(&mut record, sink);
        if record.get_most_severe_kind() == GcKind::Young
            && let Some((young, heap)) = self.young.zip(self.heap)
        {
            // What left the young generation but not the heap was promoted.
            sink.handle_event(Event::Promoted(
                young.get_freed_bytes().saturating_sub(heap.get_freed_bytes()),
            ));
        }
        self.heap.is_none().then_some((end, kind))
    }

    /// Returns the type of the complete record.
    ///
    /// Without `-XX:+PrintGCDetails`, JDK 7 logs both pauses of a CMS cycle as `[GC 20386K(96704K), 0.001 secs]`.
    ///
    /// Such a record is Remark if a cycle is open, and otherwise Initial Mark.
    #[inline]
    fn resolve_pause_type(&self, gc: &GcState) -> PauseType {
        let is_cms_cycle_pause = self.pause_type == PauseType::Unspecified
            && self.cause.as_bytes().is_empty()
            && self.heap.is_none()
            && self.young.is_none()
            && self.nested_kind.is_none();
        if !is_cms_cycle_pause {
            self.pause_type
        } else if gc.is_cycle_open(None) {
            PauseType::CmsRemark
        } else {
            PauseType::CmsInitialMark
        }
    }

    pub fn to_record(&self) -> OpenPauseRecord {
        let sections = self.sections.iter().copied().map(BracketSection::to_record);
        OpenPauseRecord {
            start: self.start.into(),
            pause_type: self.pause_type.to_record(),
            cause: self.cause.to_record(),
            sections: sections.collect(),
            nested_kind: self.nested_kind,
            starts_cycle: self.starts_cycle,
            failure: self.failure,
            has_concurrent_mode_failure: self.has_concurrent_mode_failure,
            heap: self.heap.map(Into::into),
            young: self.young.map(Into::into),
        }
    }

    pub fn from_record(record: OpenPauseRecord) -> OpenRecord {
        let sections = record.sections.into_iter().map(BracketSection::from_record);
        OpenRecord {
            start: record.start.into(),
            pause_type: PauseType::from_record(record.pause_type),
            cause: InlineBytes::from_record(&record.cause),
            sections: sections.take(MAX_SECTION_DEPTH).collect(),
            nested_kind: record.nested_kind,
            starts_cycle: record.starts_cycle,
            failure: record.failure,
            has_concurrent_mode_failure: record.has_concurrent_mode_failure,
            heap: record.heap.map(Into::into),
            young: record.young.map(Into::into),
        }
    }
}
