//! Parses the JDK 8 backport of Shenandoah, which logs the unified format's pauses and phases in brackets.

use super::record_start::split_single_line_record;
use super::{LegacyParser, TokenContext, timestamp};
use crate::event::{Collector, Event, Sink, Time};
use crate::framing::byte_search::find_text_after;
use crate::parser::duration::{MILLISECONDS, ends_with_duration};
use crate::parser::format::Discontinuity;
use crate::parser::gc_state::{GcState, is_shenandoah_trigger_reason};
use crate::parser::parsed_pause::ParsedPause;
use crate::parser::run_tracker::RunTracker;
use crate::parser::size::SizeChange;
use crate::parser::title::Title;

impl LegacyParser {
    /// Parses a record such as `[Pause Final Mark, 2.032 ms]` or `[Concurrent cleanup 86M->23M(10G), 1.147 ms]`, and
    /// emits its pause or phase. Sets the collector to Shenandoah, and begins a run at a JVM's first record.
    ///
    /// A `Pause` record without a duration is the start line of a pause, and only sets `is_shenandoah_paused`. A
    /// duration that cannot be parsed emits `UnrecognizedLine`. Metaspace sizes after the record are emitted too.
    #[inline(never)]
    pub(super) fn parse_shenandoah_record(
        &mut self,
        context: TokenContext<'_>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> Result<(), Discontinuity> {
        let Some((text, rest)) = split_single_line_record(context.after) else { return Ok(()) };
        // Without a header, a JVM's start shows only at its first record, which follows its first trigger.
        // The trigger is taken and restored so that it is kept if `parse_record_time` starts a new run.
        let trigger = if run.log_start.is_none() { run.gc.take_trigger() } else { None };
        // Shenandoah's timestamp is the end of the pause. That of the other collectors is its start.
        let end = self.parse_record_time(context, run, sink)?;
        if let Some(trigger) = trigger {
            run.gc.restore_trigger(trigger, end);
        }
        run.gc.set_collector(Collector::Shenandoah, sink);
        let has_start_line = std::mem::take(&mut self.is_shenandoah_paused);
        if let Some(sizes) = rest.strip_prefix(b", [Metaspace: ").and_then(SizeChange::parse_prefix) {
            sink.handle_event(Event::Metaspace(sizes.to_metaspace_usage()));
        }
        let Some((duration, [title @ .., b',', b' '])) = MILLISECONDS.parse_suffix(text, b" ms") else {
            if ends_with_duration(text, b" ms") {
                sink.handle_event(Event::UnrecognizedLine);
            } else {
                self.is_shenandoah_paused = text.starts_with(b"Pause ");
            }
            return Ok(());
        };
        if let Some(title) = title.strip_prefix(b"Pause ") {
            let mut record = ParsedPause::without_title(end, duration);
            record.parse_title(title);
            record.pause.has_start_line = has_start_line;
            run.record_pause_end(end);
            run.gc.record_pause(&mut record, sink);
        } else if let Some(title) = title.strip_prefix(b"Concurrent ") {
            run.gc.record_shenandoah_phase(None, Title::parse(title), end, duration, sink);
        }
        Ok(())
    }

    /// Parses `text` from outside any brackets: a trigger, the JVM's exit, pacing, or a degenerated GC's upgrade to a
    /// Full GC. A trigger ends the open cycles and becomes pending. The exit ends the open cycles and the run. Pacing
    /// emits `RelocationStall`. Does nothing under another collector.
    #[inline(always)] // Saves 1% of the instructions on the jdk7-parallel-minimal benchmark.
    pub(super) fn parse_shenandoah_message(&self, text: &[u8], run: &mut RunTracker, sink: &mut impl Sink) {
        if text.len() < "Trigger: ".len() || !run.gc.may_be_shenandoah() {
            return;
        }
        let message = timestamp::skip_prefix(text);
        if let Some(reason) = find_trigger_reason(message) {
            run.gc.parse_shenandoah_trigger(reason, self.latest_time, sink);
        } else if message.ends_with(b"Cancelling GC: Stopping VM") {
            run.gc.flush_pending_events(sink);
            run.record_exit_lines(Time::default(), sink);
        } else if let Some(duration) = run.gc.parse_shenandoah_pacing(message) {
            sink.handle_event(Event::RelocationStall(self.latest_time, duration));
        } else {
            run.gc.parse_shenandoah_upgrade(message);
        }
    }
}

/// Whether Shenandoah can have logged a record that follows the text `before`.
///
/// Under another collector, `[Pause consumer, 250 ms]` is the application's output unless it has a timestamp.
pub fn may_be_shenandoah_record(before: &[u8], gc: &GcState) -> bool {
    gc.may_be_shenandoah() || timestamp::ends_with_timestamp(before)
}

/// Returns the text after the word `Trigger` in `message`, if it is a reason that Shenandoah gives.
#[inline]
fn find_trigger_reason(message: &[u8]) -> Option<&[u8]> {
    find_text_after(message, b"Trigger").filter(|reason| is_shenandoah_trigger_reason(reason))
}
