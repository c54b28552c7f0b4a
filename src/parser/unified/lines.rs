//! Implements [`FormatParser`] for [`UnifiedParser`]: decides which lines are the JVM's, and finds their messages.
//!
//! A line with the layout of the previous one needs no search. Any other is searched for a message whose decorators
//! have at least the log's grade, so an application's output between the JVM's lines gives no event.

use super::decorators::{Decorators, strip_line_prefix};
use super::duplicates::MessageCopy;
use super::header::UnifiedHeaderLine;
use super::line_search::{
    DecoratorGrade, DecoratorLayout, find_appended_line, is_jvm_message, list_message_candidates, split_gc_id,
};
use super::{UnifiedParser, emit_missed_collections, parse_line_time};
use crate::event::{Event, Sink, Time};
use crate::framing::Line;
use crate::parser::format::{Evidence, FormatParser, LineOutcome};
use crate::parser::run_tracker::RunTracker;
use crate::parser::safepoint::STOPPED_PREFIX;
use crate::state::schema::parser::{ParserRecord, omit_default};

/// The search for a line's decorators skips at most this many bracketed fields of its prefix.
const MAX_PREFIX_FIELDS: usize = 16;
/// A message with a GC id that is this close to the highest one is the JVM's, whatever its text.
const MAX_NEAR_ID_DISTANCE: u32 = 64;

impl FormatParser for UnifiedParser {
    fn detect_evidence(line: Line<'_>) -> Option<Evidence> {
        list_message_candidates(line.text).find_map(|(decorator_text, message)| {
            let grade = DecoratorGrade::from_decorators(decorator_text);
            let evidence =
                if grade == DecoratorGrade::Distinctive { Evidence::Distinctive } else { Evidence::Message };
            is_jvm_message(message, grade).then_some(evidence)
        })
    }

    fn get_required_evidence(&self) -> Evidence {
        if !self.is_confirmed() {
            Evidence::Fragment
        } else if self.decorator_grade == DecoratorGrade::Absent {
            Evidence::Message
        } else {
            Evidence::Distinctive
        }
    }

    fn is_confirmed(&self) -> bool {
        self.unconfirmed_collector.is_none()
    }

    /// Tests `line` for the JVM's exit, and parses its message. Searches the line if it lacks the known layout or can
    /// have an appended line, or if the duplicate filter is active. Otherwise it is never `Unrelated`.
    #[inline(always)] // Saves 3% of the instructions on the jdk11-g1-detailed benchmark.
    fn parse_line(&mut self, line: Line<'_>, run: &mut RunTracker, sink: &mut impl Sink) -> LineOutcome {
        if run.heap_summary.is_candidate(line.text) {
            self.detect_exit(line, run, sink);
        }
        let Some((decorator_text, message)) = self.layout.split_line(line.text) else {
            return self.search_line(line, run, sink);
        };
        if self.duplicates.is_active() || self.layout.may_have_appended_line(message) {
            return self.search_line(line, run, sink);
        }
        let decorators = Decorators { text: decorator_text, container_timestamp: line.container_timestamp };
        match self.parse_message(&decorators, message, run, sink) {
            LineOutcome::Unrelated => LineOutcome::Parsed,
            outcome => outcome,
        }
    }

    fn is_paused(&self) -> bool {
        self.nesting.is_paused()
    }

    /// The highest GC id need not be that of the latest line.
    fn get_last_gc_id(&self) -> Option<u32> {
        self.gc_ids.get_highest_id()
    }

    fn flush_pending_events(&mut self, run: &mut RunTracker, sink: &mut impl Sink) {
        // The outer collection of a nested pause is unfinished, not missing from the log.
        let outer_gc_id = self.nesting.get_outer_gc_id();
        self.nesting.flush_inner_pause(&mut run.gc, sink);
        emit_missed_collections(self.gc_ids.expire_pending_ids_except(outer_gc_id), run, sink);
    }

    fn finish_log(&mut self, run: &mut RunTracker, sink: &mut impl Sink) {
        self.nesting.flush_inner_pause(&mut run.gc, sink);
        emit_missed_collections(self.gc_ids.expire_pending_ids(), run, sink);
    }

    fn write_record(&self, record: &mut ParserRecord) {
        record.unified = omit_default(self.to_record());
    }

    fn take_from_record(record: &mut ParserRecord) -> UnifiedParser {
        UnifiedParser::from_record(record.unified.take().unwrap_or_default())
    }
}

impl UnifiedParser {
    /// Passes `line` to the heap summary detector if it has the log's decorators. Ends the run if the JVM is exiting.
    #[cold]
    fn detect_exit(&self, line: Line<'_>, run: &mut RunTracker, sink: &mut impl Sink) {
        let mut ends = memchr::memmem::find_iter(line.text, b"] ").take(MAX_PREFIX_FIELDS);
        let decorator_text = ends.find_map(|index| {
            let text = &line.text[..=index];
            (DecoratorGrade::from_decorators(text) >= self.decorator_grade).then_some(text)
        });
        let is_own_line = decorator_text.is_some() || self.decorator_grade == DecoratorGrade::Absent;
        if is_own_line && self.is_confirmed() && run.heap_summary.detect_exit(line.text) {
            let decorators = Decorators {
                text: decorator_text.unwrap_or_default(),
                container_timestamp: line.container_timestamp,
            };
            let time = parse_line_time(&decorators, run);
            run.record_exit_lines(time, sink);
        }
    }

    /// Searches all of `line` for the first message that is the JVM's, and parses it. Records that message's
    /// decorators. Returns `Unrelated` if there is none.
    #[cold]
    #[inline(never)]
    fn search_line(&mut self, line: Line<'_>, run: &mut RunTracker, sink: &mut impl Sink) -> LineOutcome {
        for (decorator_text, message) in list_message_candidates(line.text) {
            let grade = DecoratorGrade::from_decorators(decorator_text);
            if grade < self.decorator_grade || !self.can_be_own_message(message, grade) {
                continue;
            }
            if (run.is_first_line || !self.is_confirmed())
                && !self.try_confirm_format(message, grade, run, sink)
            {
                continue;
            }
            let decorators =
                Decorators { text: decorator_text, container_timestamp: line.container_timestamp };
            let outcome = self.parse_found_message(&decorators, message, run, sink);
            if outcome == LineOutcome::Parsed {
                self.record_decorators(decorator_text, message, grade);
            }
            if outcome != LineOutcome::Unrelated {
                return outcome;
            }
        }
        LineOutcome::Unrelated
    }

    /// Returns whether `message`, with decorators of the given `grade`, proves that a JVM writes to the log.
    ///
    /// Any program can print `Using Parallel`. Without distinctive decorators, that line's events are therefore held
    /// until a message follows that only a JVM logs.
    #[cold]
    fn try_confirm_format(
        &mut self,
        message: &[u8],
        grade: DecoratorGrade,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> bool {
        let is_distinctive = grade == DecoratorGrade::Distinctive;
        match UnifiedHeaderLine::parse(message) {
            Some(UnifiedHeaderLine::Collector(collector)) if !is_distinctive => {
                self.unconfirmed_collector = Some(collector);
                return false;
            }
            Some(
                UnifiedHeaderLine::Version(_)
                | UnifiedHeaderLine::MaxHeap(_)
                | UnifiedHeaderLine::Processors(_),
            ) => {}
            _ if !is_jvm_message(message, grade) => return false,
            _ => {}
        }
        if let Some(collector) = self.unconfirmed_collector.take().filter(|_| !is_distinctive) {
            self.record_header_line(UnifiedHeaderLine::Collector(collector), Time::default(), run, sink);
        }
        true
    }

    /// Whether `message` has no GC id, has one within `MAX_NEAR_ID_DISTANCE` of the highest, or is one that only a JVM
    /// logs. An application's `GC(991234) swept` must not count as a gap in the GC ids.
    fn can_be_own_message(&self, message: &[u8], grade: DecoratorGrade) -> bool {
        let Some((gc_id, _)) = split_gc_id(message) else { return true };
        let is_near =
            self.gc_ids.get_highest_id().is_some_and(|id| id.abs_diff(gc_id) <= MAX_NEAR_ID_DISTANCE);
        is_near || is_jvm_message(message, grade)
    }

    /// Parses a `message` that a search has found. Skips the second copy of a message, and records a first copy. If
    /// another line is appended to it, returns `Cut`, after parsing its own part if that ends with `ms`, and otherwise
    /// emitting `UnrecognizedLine`.
    fn parse_found_message(
        &mut self,
        decorators: &Decorators<'_>,
        message: &[u8],
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> LineOutcome {
        let can_have_duration = split_gc_id(message).is_some()
            || message.starts_with(b"Safepoint \"")
            || message.starts_with(STOPPED_PREFIX);
        if can_have_duration && let Some(index) = find_appended_line(message, self.decorator_grade) {
            let (own_part, appended_line) = message.split_at(index);
            if own_part.ends_with(b"ms") {
                // Only the newline is missing.
                self.parse_message(decorators, own_part, run, sink);
            } else {
                sink.handle_event(Event::UnrecognizedLine);
            }
            return LineOutcome::Cut { appended_length: appended_line.len() };
        }
        if !self.duplicates.is_active() {
            return self.parse_message(decorators, message, run, sink);
        }
        let time = parse_line_time(&Decorators { text: decorators.text, container_timestamp: &[] }, run);
        let copy = MessageCopy::new(decorators.text, message, time);
        if self.duplicates.remove_first_copy(copy) {
            return LineOutcome::Parsed;
        }
        let outcome = self.parse_message(decorators, message, run, sink);
        if outcome == LineOutcome::Parsed {
            self.duplicates.add_first_copy(copy);
        }
        outcome
    }

    /// Records the `decorator_text` of a `message` that was the JVM's: its `grade`, and its layout if it has no prefix.
    fn record_decorators(&mut self, decorator_text: &[u8], message: &[u8], grade: DecoratorGrade) {
        if grade > self.decorator_grade && is_jvm_message(message, grade) {
            self.decorator_grade = grade;
        }
        if grade == DecoratorGrade::Distinctive
            && strip_line_prefix(decorator_text).len() == decorator_text.len()
            && let Some(layout) = DecoratorLayout::from_decorators(decorator_text)
        {
            self.layout = layout;
        }
    }
}
