//! Feeds the bytes of a target's runs to their parsers, and its recordings to the attribution of callers.

use std::sync::Arc;

use super::Target;
use super::context::{PollContext, PollOptions, PollOutcome, ReadError};
use super::run::{History, Run, RunStatus};
use super::sink::RunSink;
use crate::callers::{Callers, InputState};
use crate::config::MetricsConfig;
use crate::event::{Event, Nanos, SECOND};
use crate::metrics;
use crate::parser::Parser;
use crate::sorting::CompactSort;
use crate::stats::{Aggregator, EventDating};
use crate::tail::{CHUNK_BYTES, PollReport, RunId, RunOrigin, TailEvent};

/// What opening and placing one file costs, in bytes of the budget.
const FILE_COST_BYTES: usize = 16 << 10;
/// How long the restoration of an archive without dates can take. Lines that are appended after that are counted.
const MAX_RESTORE_DURATION: Nanos = 10 * SECOND;

/// What the parser's sink needs to know about the bytes at hand.
#[derive(Clone, Copy)]
pub(super) struct FeedSettings<'a> {
    pub metrics_config: &'a MetricsConfig,
    /// The modification time of the bytes' file, if that says anything about its lines.
    pub modified: Option<Nanos>,
    pub is_live: bool,
}

impl FeedSettings<'_> {
    pub fn without_file(context: &PollContext) -> FeedSettings<'_> {
        FeedSettings { metrics_config: &context.metrics_config, modified: None, is_live: context.is_live() }
    }
}

impl Target {
    /// Performs the polls that are queued in the tailer, within the budget of `options`, and reads the recordings.
    /// Updates the lifecycle once no backlog remains.
    pub fn poll_logs(&mut self, context: &mut PollContext, options: &mut PollOptions<'_, '_>) -> PollOutcome {
        self.apply_settings(&context.metrics_config, options.now);
        let mut outcome = PollOutcome::default();
        let mut report = PollReport::default();
        let mut spent_bytes = 0;
        while !outcome.has_backlog
            && let Some(event) =
                self.tailer.poll_next(&mut context.buffer, &context.tail, options.now, &mut report)
        {
            spent_bytes += self.handle_tail_event(event, context, options, &mut outcome);
            outcome.has_backlog |= spent_bytes >= options.byte_budget;
        }
        self.polled_logs.append(&mut report.polled_logs);
        outcome.moved_files = report.moved_files;
        outcome.closed_file_count = report.closed_file_count;
        outcome.errors.extend(report.errors.into_iter().map(ReadError::Log));
        if outcome.has_backlog {
            self.tailer.enforce_open_file_limit(&context.tail);
            return outcome;
        }
        self.poll_callers(LogProgress::AtEnd, context, options, &mut outcome);
        if !outcome.has_backlog {
            outcome.polled_logs = std::mem::take(&mut self.polled_logs);
            self.update_lifecycle(&outcome.polled_logs, context, options);
        }
        outcome
    }

    /// Reads the next bytes of a log that is a stream instead of a file.
    pub fn read_stream_bytes(
        &mut self,
        bytes: &[u8],
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) -> PollOutcome {
        self.read_run_bytes(RunId::default(), bytes, context, options)
    }

    /// Reads the next bytes of `run_id`, which do not come from the tailer.
    pub(super) fn read_run_bytes(
        &mut self,
        run_id: RunId,
        bytes: &[u8],
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) -> PollOutcome {
        self.apply_settings(&context.metrics_config, options.now);
        let mut outcome = PollOutcome { byte_count: bytes.len(), ..PollOutcome::default() };
        self.feed_bytes(run_id, bytes, FeedSettings::without_file(context), options);
        self.poll_callers(LogProgress::Reading, context, options, &mut outcome);
        outcome
    }

    /// Ends finished logs: parses their unterminated last lines, and counts what was waiting for more lines. Then
    /// applies the backlog policy, and reads the recordings and profiles to their end.
    pub fn finish_logs(&mut self, context: &PollContext, options: &mut PollOptions<'_, '_>) -> PollOutcome {
        let mut run_ids: Vec<RunId> = self.runs.iter().map(|(run_id, _)| run_id).collect();
        run_ids.sort_compactly();
        for run_id in run_ids {
            let settings = FeedSettings::without_file(context);
            self.run_parser(run_id, settings, options, |parser, sink| parser.finish_log(sink));
            self.has_gc_lines |= self.runs.get(run_id).is_some_and(Run::has_gc_lines);
        }
        self.finish_backlog(context, options.now);
        let mut outcome = PollOutcome { has_backlog: true, ..PollOutcome::default() };
        while std::mem::take(&mut outcome.has_backlog) {
            self.poll_callers(LogProgress::AtEnd, context, options, &mut outcome);
        }
        if options.caller_inputs.is_some() {
            self.run_callers(context, options, |callers, mut sink| callers.flush_pending(&mut sink));
        }
        outcome
    }

    /// Applies new buckets and label limits, resetting the counters if a series would otherwise fall or jump.
    fn apply_settings(&mut self, metrics_config: &MetricsConfig, now: Nanos) {
        if self.totals.pause_bounds != metrics_config.pause_bounds {
            Arc::make_mut(&mut self.totals).set_pause_bounds(&metrics_config.pause_bounds);
            self.is_unsaved = true;
        }
        let limits = metrics::get_label_limits(metrics_config);
        let old_limits = self.label_limits.replace(limits);
        self.is_unsaved |= old_limits != Some(limits);
        if old_limits
            .is_some_and(|old| old != limits && metrics::is_folding_changed(&self.totals, old, limits))
        {
            self.discard_counters(now);
        }
    }

    /// Applies `event` to its run, and returns its cost in bytes of the budget.
    fn handle_tail_event(
        &mut self,
        event: TailEvent,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
        outcome: &mut PollOutcome,
    ) -> usize {
        match event {
            TailEvent::Data { run_id, range, modified } => {
                let bytes = &context.buffer[range];
                // A finished log can be a copy, whose modification time says nothing.
                let modified = context.is_live().then_some(modified);
                self.feed_bytes(
                    run_id,
                    bytes,
                    FeedSettings { modified, ..FeedSettings::without_file(context) },
                    options,
                );
                outcome.byte_count += bytes.len();
                self.poll_callers(LogProgress::Reading, context, options, outcome);
                return bytes.len();
            }
            TailEvent::Yield => return CHUNK_BYTES * 4,
            TailEvent::RunFound(run_id, origin) => {
                self.add_run(run_id, &origin, context, options);
                outcome.has_rotated = true;
            }
            TailEvent::FileChanged { run_id, begins_line } => {
                let settings = FeedSettings::without_file(context);
                self.run_parser(run_id, settings, options, |parser, sink| {
                    parser.begin_file(begins_line, sink)
                });
                outcome.has_rotated = true;
            }
            TailEvent::Replay(run_id, bytes) => {
                if let Some(run) = self.runs.get_transient_mut(run_id) {
                    run.parser.max_line_bytes = context.metrics_config.limits.max_line_bytes;
                    run.parser.replay_bytes(&bytes);
                }
            }
            TailEvent::FileRewritten(run_id) => self.runs.mark_unsaved(run_id),
            TailEvent::RunDiscarded(run_id) => self.runs.remove(run_id),
        }
        FILE_COST_BYTES
    }

    /// Creates the run `run_id`, whose first write time comes from its first timestamp or, for a live log, from its
    /// file's metadata. Unless it begins with history, it can end its predecessor and lower `counters_start`.
    fn add_run(
        &mut self,
        run_id: RunId,
        origin: &RunOrigin,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
    ) {
        let first_time = origin.head.position.time;
        let first_uptime = if origin.head.starts_jvm { Some(0) } else { first_time.get_uptime() };
        let unlogged_uptime =
            first_time.get_uptime().zip(first_uptime).map_or(0, |(logged, first)| logged - first);
        let file_time = origin.stat.modified.min(origin.stat.inode.created.unwrap_or(Nanos::MAX));
        let start_time = first_time.get_wall_time().map(|wall| wall.saturating_sub(unlogged_uptime));
        let run = Run {
            first_write_time: start_time.or(context.is_live().then_some(file_time)).unwrap_or(0),
            first_uptime: first_uptime.filter(|_| start_time.is_none()),
            found_time: options.now,
            ..Run::default()
        };
        let history = self.find_history(origin, options.now);
        if history.is_none() {
            let has_collected = origin.head.first_collection_end.is_some();
            self.end_predecessor(run_id, run.first_write_time, has_collected, context, options);
            self.lower_counters_start(run.first_write_time);
        }
        self.runs.update_run(run_id, |new_run| {
            *new_run = run;
            new_run.timeline.history = history;
        });
    }

    /// Returns which lines of a new run were logged before the newest line that had been counted when it appeared.
    /// Before the first catch-up has ended, uses `find_history_before_process` instead. Without dates, compares the
    /// file's modification time, and takes a late archive for history until `MAX_RESTORE_DURATION` after `now`.
    fn find_history(&self, origin: &RunOrigin, now: Nanos) -> Option<History> {
        let Some(history_end) = self.history_end else { return self.find_history_before_process(origin) };
        // Such a file is known not to have been written during the last moments before it appeared.
        let is_late = origin.was_unreadable || origin.is_late_archive;
        let end = match self.newest_counted_time {
            Some(newest_time) if is_late => newest_time.saturating_add(1),
            _ => history_end.min(now),
        };
        match origin.head.position.time.get_wall_time() {
            Some(first_time) => (first_time < end).then_some(History::LoggedBefore(end + 1)),
            None if origin.stat.modified < end => Some(History::ModifiedBefore(end)),
            None if origin.is_late_archive => Some(History::ModifiedBefore(now + MAX_RESTORE_DURATION)),
            None => self.find_overlap_history(now),
        }
    }

    /// Parses `bytes` for `run_id`. Unless they are history, also counts them and restarts the target's retention time.
    fn feed_bytes(
        &mut self,
        run_id: RunId,
        bytes: &[u8],
        settings: FeedSettings<'_>,
        options: &mut PollOptions<'_, '_>,
    ) {
        self.run_parser(run_id, settings, options, |parser, sink| parser.parse_chunk(bytes, sink));
        let (status, has_gc_lines, last_write_time, start_time) = self.runs.update_run(run_id, |run| {
            run.record_consumed_bytes(bytes, settings.modified);
            (
                run.get_status(),
                run.has_gc_lines(),
                run.last_write_time,
                estimate_start_time(run, settings.modified),
            )
        });
        self.report_run_progress(run_id);
        if status == RunStatus::Historical {
            return;
        }
        let totals = Arc::make_mut(&mut self.totals);
        totals.read_bytes = totals.read_bytes.saturating_add(bytes.len() as u64);
        self.has_gc_lines |= has_gc_lines;
        // A short run can start and end between two polls.
        self.lifecycle.restart_retention();
        if has_gc_lines {
            self.newest_counted_time = self.newest_counted_time.max(Some(last_write_time));
        }
        start_time.into_iter().for_each(|time| self.lower_counters_start(time));
        if self.has_caught_up() {
            self.tailer.record_activity(run_id, options.now);
        }
    }

    /// Calls `parse` with the parser of `run_id` and the sink for its events. Creates the run if it does not exist, and
    /// marks it and the target as unsaved.
    pub(super) fn run_parser(
        &mut self,
        run_id: RunId,
        settings: FeedSettings<'_>,
        options: &mut PollOptions<'_, '_>,
        parse: impl FnOnce(&mut Parser, &mut RunSink<'_, '_>),
    ) {
        let event_dating = EventDating {
            modified: settings.modified,
            is_modification_time_exact: self.lifecycle.is_reading_new_lines(),
            now: if settings.is_live { options.now } else { Nanos::MAX },
        };
        self.runs.update_run(run_id, |run| {
            let aggregator = Aggregator {
                totals: Arc::make_mut(&mut self.totals),
                sliding_max: &mut self.recent_pauses,
                gauges: Arc::make_mut(&mut run.gauges),
                max_label_values: settings.metrics_config.get_max_label_rows(),
                event_dating,
            };
            let mut sink = RunSink {
                aggregator,
                timeline: &mut run.timeline,
                inactive_gauges: &mut run.inactive_gauges,
                callers: options.caller_inputs.map(|_| &mut **self.callers.get_or_insert_default()),
                observer: options.observer.as_deref_mut(),
            };
            run.parser.max_line_bytes = settings.metrics_config.limits.max_line_bytes;
            parse(&mut run.parser, &mut sink);
            run.inactive_gauges.retain_jvms(|jvm_id| run.parser.list_jvm_ids().any(|id| id == jvm_id));
            if !run.parser.has_buffered_bytes() {
                run.replay_length = 0;
            }
        });
        self.is_unsaved = true;
    }

    /// Tells the tailer the position of the last event of `run_id`, and whether that run has ended.
    pub(super) fn report_run_progress(&mut self, run_id: RunId) {
        if let Some(run) = self.runs.get(run_id) {
            self.tailer.set_run_progress(run_id, run.get_progress());
        }
    }

    /// Reads the target's recordings and profiles, if any, and adds their backlog and errors to `outcome`.
    fn poll_callers(
        &mut self,
        log_progress: LogProgress,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
        outcome: &mut PollOutcome,
    ) {
        self.has_caller_inputs = options.caller_inputs.is_some();
        let Some(inputs) = options.caller_inputs else { return };
        let byte_budget = options.byte_budget;
        let log_state =
            if log_progress == LogProgress::AtEnd { InputState::CaughtUp } else { InputState::Behind };
        let progress = self.run_callers(context, options, |callers, mut sink| {
            callers.poll_inputs(inputs, log_state, byte_budget, &mut sink)
        });
        self.is_unsaved |= progress.is_state_changed;
        outcome.has_backlog |= progress.has_unread_data;
        outcome.errors.extend(progress.errors.into_iter().map(ReadError::Callers));
    }

    /// Calls `attribute` with the target's callers, and a sink that stores the clock offset, counts every other event,
    /// and passes each event to the observer.
    fn run_callers<T>(
        &mut self,
        context: &PollContext,
        options: &mut PollOptions<'_, '_>,
        attribute: impl FnOnce(&mut Callers, &mut dyn FnMut(Event<'_>)) -> T,
    ) -> T {
        attribute(self.callers.get_or_insert_default(), &mut |event| {
            match event {
                Event::ClockOffset(offset) => self.clock_offset = Some(offset),
                _ => Arc::make_mut(&mut self.totals)
                    .record_event(&event, context.metrics_config.get_max_label_rows()),
            }
            if let Some(observer) = &mut options.observer {
                observer(&event);
            }
        })
    }
}

/// Whether the logs have been read to their present end.
#[derive(Clone, Copy, PartialEq)]
enum LogProgress {
    Reading,
    AtEnd,
}

/// Returns an upper bound on when the first line of `run` was logged, from its latest event.
fn estimate_start_time(run: &Run, modified: Option<Nanos>) -> Option<Nanos> {
    let last_time = run.timeline.last_event_time;
    let elapsed =
        last_time.get_uptime().zip(run.first_uptime).map_or(0, |(last, first)| last.saturating_sub(first));
    last_time.get_wall_time().or(modified).map(|end| end.saturating_sub(elapsed))
}
