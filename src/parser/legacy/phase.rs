//! Parses the concurrent phases of G1 and CMS on JDK 7 and 8. Each has its own pair of brackets.

use super::{LegacyParser, TokenContext, split_at_closing_bracket};
use crate::event::{Collector, Event, Phase, Sink};
use crate::parser::duration::{SECONDS_3_DECIMALS, SECONDS_7_DECIMALS};
use crate::parser::run_tracker::RunTracker;
use crate::parser::title::Title;

impl LegacyParser {
    /// Parses a phase of `collector` from its name on. Returns the text after its `]`.
    ///
    /// G1 logs `mark-end, 0.01 secs]`. CMS logs `mark: 0.013/0.015 secs]`, which is CPU time and then wall time.
    ///
    /// Sets the collector, updates the latest time, and emits the phase, or `UnrecognizedLine` if it is malformed. G1's
    /// `mark-abort` ends the cycle. A start line and string deduplication emit no phase.
    #[inline(never)]
    pub(super) fn parse_phase<'a>(
        &mut self,
        collector: Collector,
        context: TokenContext<'a>,
        run: &mut RunTracker,
        sink: &mut impl Sink,
    ) -> &'a [u8] {
        let Some((text, rest)) = split_at_closing_bracket(context.after) else {
            sink.handle_event(Event::UnrecognizedLine);
            return context.after;
        };
        run.gc.set_collector(collector, sink);
        let name = Title::parse(text).name;
        let is_abort = name == b"mark-abort";
        let is_start_line = name.len() == text.len() && !is_abort;
        // String deduplication is not part of a cycle.
        if is_start_line || name == b"string-deduplication" {
            return rest;
        }
        let end = self.parse_token_time(context, run);
        run.latest_time = end;
        let format = if collector == Collector::Cms { SECONDS_3_DECIMALS } else { SECONDS_7_DECIMALS };
        // Early updates of JDK 7 end G1's phases with `sec`, or with no unit.
        match format.parse_suffix(text.trim_suffix(b" secs").trim_suffix(b" sec"), b"") {
            Some((duration, _)) => {
                let phase = Phase { end, duration, generation: None, name: name.trim_suffix(b"-end") };
                if collector == Collector::Cms {
                    self.expects_cpu_times = false;
                    run.gc.record_cms_phase(None, phase, sink);
                } else {
                    run.gc.record_g1_phase(None, phase, sink);
                }
            }
            None if is_abort => run.gc.end_g1_cycle(None, end, None, sink),
            None => sink.handle_event(Event::UnrecognizedLine),
        }
        rest
    }
}
