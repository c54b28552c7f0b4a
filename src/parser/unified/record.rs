//! Converts a [`UnifiedParser`] to and from its record in the state file. Its caches are not saved.

use arrayvec::ArrayVec;

use super::UnifiedParser;
use super::details::PauseDetails;
use super::duplicates::DuplicateFilter;
use super::gc_ids::GcIdTracker;
use super::header::UniqueHeaderLine;
use super::line_search::{DecoratorGrade, DecoratorLayout};
use super::nesting::PauseNesting;
use super::title_cache::TitleCache;
use crate::parser::inline_bytes::InlineBytes;
use crate::state::schema::parser::omit_default;
use crate::state::schema::unified::UnifiedRecord;

impl UnifiedParser {
    pub(super) fn to_record(&self) -> UnifiedRecord {
        UnifiedRecord {
            decorator_grade: self.decorator_grade.to_record(),
            decorator_layout: omit_default(self.layout.to_record()),
            unconfirmed_collector: self.unconfirmed_collector,
            duplicates: omit_default(self.duplicates.to_record()),
            header_lines: self.header_lines.iter().map(|line| line.to_record()).collect(),
            highest_gc_id: self.gc_ids.get_highest_id(),
            pending_gc_ids: self.gc_ids.get_pending_ids().to_vec(),
            nesting: self.nesting.to_record(),
            region_bytes: self.details.region_bytes,
            old_growth_bytes: self.details.old_growth_bytes,
            cpu_times_gc_id: self.details.cpu_times_gc_id,
            safepoint_operation: omit_default(self.safepoint_operation.to_record()),
        }
    }

    pub(super) fn from_record(record: UnifiedRecord) -> UnifiedParser {
        let mut header_lines = ArrayVec::new();
        for line in record.header_lines.into_iter().map(UniqueHeaderLine::from_record) {
            if !header_lines.contains(&line) {
                header_lines.push(line);
            }
        }
        UnifiedParser {
            decorator_grade: DecoratorGrade::from_record(record.decorator_grade),
            layout: record.decorator_layout.map_or_default(DecoratorLayout::from_record),
            unconfirmed_collector: record.unconfirmed_collector,
            duplicates: DuplicateFilter::from_record(record.duplicates.unwrap_or_default()),
            gc_ids: GcIdTracker::new(record.highest_gc_id, &record.pending_gc_ids),
            nesting: PauseNesting::from_record(record.nesting),
            details: PauseDetails {
                region_bytes: record.region_bytes,
                old_growth_bytes: record.old_growth_bytes,
                cpu_times_gc_id: record.cpu_times_gc_id,
            },
            title_cache: TitleCache::default(),
            safepoint_operation: record
                .safepoint_operation
                .as_deref()
                .map_or_default(InlineBytes::from_record),
            header_lines,
        }
    }
}
