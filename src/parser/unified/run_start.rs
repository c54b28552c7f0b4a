//! Applies the header lines of a unified log to its run: they begin it, and give its collector, version and sizes.
//!
//! A header that repeats is reported as a [`Discontinuity`], because another JVM has then started.

use super::UnifiedParser;
use super::header::UnifiedHeaderLine;
use crate::event::{Event, GcSetting, Sink, Time};
use crate::parser::format::{Discontinuity, LineOutcome};
use crate::parser::run_tracker::RunTracker;

impl UnifiedParser {
    /// Whether the run has logged a header line, and no collection.
    pub(super) fn is_in_header(&self) -> bool {
        !self.header_lines.is_empty() && self.gc_ids.get_highest_id().is_none()
    }

    /// Emits what a header line says. The first unique line begins the run, and is a discontinuity if that has begun.
    /// Skips a second output's copy of a unique line, and `Memory:` outside the header.
    #[cold]
    pub(super) fn record_header_line(
        &mut self,
        line: UnifiedHeaderLine<'_>,
        time: Time,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> LineOutcome {
        let is_in_header = self.is_in_header();
        if let Some(unique_line) = line.as_unique_line() {
            let fingerprint = unique_line as u64;
            if run.end.is_none() && self.duplicates.record_unique_message(fingerprint, time) {
                return LineOutcome::Parsed;
            }
            // Two JVMs that start together can mix their headers, so a repetition alone shows no start.
            let is_repeated = self.header_lines.contains(&unique_line);
            let names_other_collector = matches!(line, UnifiedHeaderLine::Collector(collector) if run.gc.get_collector() != Some(collector));
            let begins_header = !is_in_header
                || self.header_lines.first() == Some(&unique_line)
                || is_repeated && (names_other_collector || run.has_start_time_shifted(time));
            if begins_header && run.log_start.is_some() {
                return LineOutcome::Discontinuous(Discontinuity::HEADER);
            }
            if begins_header {
                run.start_run(time, sink);
            }
            if !is_repeated {
                self.header_lines.push(unique_line);
            }
            run.has_header = true;
        } else {
            self.duplicates.record_other_message();
        }
        match line {
            UnifiedHeaderLine::Collector(collector) => run.gc.set_collector(collector, sink),
            UnifiedHeaderLine::Version(version) => sink.handle_event(Event::Version(version)),
            UnifiedHeaderLine::Processors(count) => sink.handle_event(Event::Processors(count)),
            UnifiedHeaderLine::Memory(bytes) if is_in_header => sink.handle_event(Event::Memory(bytes)),
            UnifiedHeaderLine::MaxHeap(bytes) => run.gc.exhaustion.record_max_heap(bytes, sink),
            UnifiedHeaderLine::RegionSize(bytes) => {
                self.details.region_bytes = Some(bytes);
                sink.handle_event(Event::Setting(GcSetting::RegionSize(bytes)));
            }
            // Outside the header, `Memory:` is probably the application's.
            UnifiedHeaderLine::Memory(_) | UnifiedHeaderLine::Initializing => {}
        }
        LineOutcome::Parsed
    }
}
