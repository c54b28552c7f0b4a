//! Converts a target and its runs to and from the records of the state file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Target;
use super::inactive_gauges::InactiveGauges;
use super::lifecycle::{BacklogPolicy, Lifecycle};
use super::run::{History, PauseState, Run, RunTimeline, get_max_replay_length};
use crate::callers::Callers;
use crate::config::MetricsConfig;
use crate::metrics::is_version_1_folding_changed;
use crate::parser::Parser;
use crate::state::schema::callers::CallersRecord;
use crate::state::schema::entry::{RecordChange, RecordKey};
use crate::state::schema::target::{
    BacklogPolicyRecord, CheckpointRecord, HistoryRecord, RunCursorRecord, TargetRecord, TargetRunRecord,
};
use crate::stats::{Gauges, SlidingMax, Totals};
use crate::tail::{RunId, Tailer, TargetId};

impl Target {
    /// Restores a target. Its logs have to be read to their end again before it is shown. Its backlog policy becomes
    /// `Discard` if it was migrated from version 1 and the present limits fold other label values.
    pub fn from_records(
        id: TargetId,
        record: TargetRecord,
        runs: BTreeMap<u64, Box<TargetRunRecord>>,
        checkpoints: BTreeMap<u64, CheckpointRecord>,
        metrics_config: &MetricsConfig,
    ) -> Target {
        let mut totals = Totals::from_record(record.totals);
        // Apart from a migrated target, only one that has counted nothing has no `label_limits`.
        let is_folding_changed =
            record.label_limits.is_none() && is_version_1_folding_changed(&totals, metrics_config);
        let policy = match record.backlog_policy {
            _ if is_folding_changed => BacklogPolicy::Discard,
            BacklogPolicyRecord::Count => BacklogPolicy::Count,
            BacklogPolicyRecord::CountIfStartIsPresent => BacklogPolicy::CountIfStartIsPresent,
            BacklogPolicyRecord::CountIfFilesArePresent => BacklogPolicy::CountIfFilesArePresent,
            BacklogPolicyRecord::Discard => BacklogPolicy::Discard,
        };
        // Equal bounds are shared among all targets.
        if totals.pause_bounds == metrics_config.pause_bounds {
            totals.pause_bounds = Arc::clone(&metrics_config.pause_bounds);
        }
        let mut target = Target {
            tailer: Tailer::new(id, Vec::new()),
            totals: Arc::new(totals),
            recent_pauses: SlidingMax::from_record(record.recent_pauses),
            callers: (record.callers != CallersRecord::default())
                .then(|| Box::new(Callers::from_record(record.callers))),
            clock_offset: record.clock_offset,
            label_limits: record.label_limits,
            lifecycle: Lifecycle::CatchingUp { policy, first_shown_as_ended: record.first_shown_as_ended },
            counters_start: record.counters_start,
            newest_counted_time: record.newest_counted_time,
            history_end: record.history_end,
            ..Target::default()
        };
        target.tailer.restore_checkpoints(checkpoints);
        for (run_id, record) in runs {
            let (run, cursor) = Run::from_record(*record);
            let replay_length =
                run.replay_length.min(get_max_replay_length(metrics_config.limits.max_line_bytes));
            target.has_gc_lines |= run.has_gc_lines();
            target.tailer.restore_run(RunId(run_id), cursor, run.get_progress(), replay_length);
            target.runs.insert_saved_run(RunId(run_id), Box::new(run));
        }
        target
    }

    /// Whether [`Target::take_changes`] would produce a change.
    pub fn has_unsaved_changes(&self) -> bool {
        self.is_unsaved || self.runs.has_unsaved_changes() || self.tailer.has_unsaved_changes()
    }

    /// Makes the next [`Target::take_changes`] produce every record.
    pub fn mark_all_unsaved(&mut self) {
        self.is_unsaved = true;
        self.runs.mark_all_unsaved();
        self.tailer.mark_all_unsaved();
    }

    /// Calls `save_change` for each record that has changed since the last call.
    pub fn take_changes(&mut self, mut save_change: impl FnMut(RecordChange)) {
        if std::mem::take(&mut self.is_unsaved) {
            self.recent_pauses.shrink_to_fit();
            save_change(RecordChange::Target(Box::new(self.to_record())));
        }
        for run_id in self.runs.take_unsaved_ids() {
            save_change(match self.runs.get(run_id).zip(self.tailer.get_run_record(run_id)) {
                Some((run, cursor)) => RecordChange::Run(run_id.0, Box::new(run.to_record(cursor))),
                None => RecordChange::Remove(RecordKey::Run(run_id.0)),
            });
        }
        self.tailer.take_changes().for_each(save_change);
    }

    fn to_record(&self) -> TargetRecord {
        TargetRecord {
            totals: self.totals.to_record(),
            recent_pauses: self.recent_pauses.to_record(),
            callers: self.callers.as_deref().map_or_default(Callers::to_record),
            clock_offset: self.clock_offset,
            label_limits: self.label_limits,
            backlog_policy: match self.get_backlog_policy().unwrap_or_default() {
                BacklogPolicy::Count | BacklogPolicy::CountAsNew => BacklogPolicyRecord::Count,
                BacklogPolicy::CountIfStartIsPresent => BacklogPolicyRecord::CountIfStartIsPresent,
                BacklogPolicy::CountIfFilesArePresent => BacklogPolicyRecord::CountIfFilesArePresent,
                BacklogPolicy::Discard => BacklogPolicyRecord::Discard,
            },
            counters_start: self.counters_start,
            newest_counted_time: self.newest_counted_time,
            history_end: self.history_end,
            first_shown_as_ended: self.lifecycle.get_first_shown_as_ended(),
        }
    }
}

impl Run {
    fn to_record(&self, cursor: RunCursorRecord) -> TargetRunRecord {
        TargetRunRecord {
            cursor,
            parser: self.parser.to_record(),
            gauges: self.gauges.to_record(),
            inactive_gauges: self.inactive_gauges.to_record(),
            replay_length: self.replay_length,
            last_event_time: self.timeline.last_event_time.into(),
            first_write_time: self.first_write_time,
            last_write_time: self.last_write_time,
            history: self.timeline.history.map(|history| match history {
                History::LoggedBefore(end) => HistoryRecord::LoggedBefore(end),
                History::ModifiedBefore(end) => HistoryRecord::ModifiedBefore(end),
            }),
            has_collected: self.timeline.has_collected,
            has_restarted: self.timeline.has_restarted,
            has_exit_lines: self.has_exit_lines,
            pause_start: match self.timeline.pause {
                PauseState::PausedSince(start) => Some(start),
                PauseState::NotPaused | PauseState::Unknown => None,
            },
            non_gc_bytes: self.non_gc_bytes,
        }
    }

    fn from_record(record: TargetRunRecord) -> (Run, RunCursorRecord) {
        let timeline = RunTimeline {
            last_event_time: record.last_event_time.into(),
            has_collected: record.has_collected,
            has_restarted: record.has_restarted,
            pause: record.pause_start.map_or(PauseState::NotPaused, PauseState::PausedSince),
            history: record.history.map(|history| match history {
                HistoryRecord::LoggedBefore(end) => History::LoggedBefore(end),
                HistoryRecord::ModifiedBefore(end) => History::ModifiedBefore(end),
            }),
        };
        let parser = Parser::from_record(record.parser);
        let active_jvm = parser.list_jvm_ids().next().unwrap_or_default();
        let run = Run {
            parser,
            inactive_gauges: InactiveGauges::from_record(active_jvm, record.inactive_gauges),
            gauges: Arc::new(Gauges::from_record(record.gauges)),
            timeline,
            first_write_time: record.first_write_time,
            last_write_time: record.last_write_time,
            has_exit_lines: record.has_exit_lines,
            replay_length: record.replay_length,
            non_gc_bytes: record.non_gc_bytes,
            ..Run::default()
        };
        (run, record.cursor)
    }
}
