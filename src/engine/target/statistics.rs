//! An immutable copy of a target's values, from which a snapshot for any later time can be computed.

use std::sync::Arc;

use super::Target;
use super::run::{PauseState, RunStatus};
use crate::discovery::{ProcessLog, ProcessStatus};
use crate::event::{ExplicitGcCause, Nanos, SECOND};
use crate::stats::{Gauges, SlidingMax, Snapshot, Totals};

/// A JVM that was killed in a pause can look like one that is still in it, but not for longer than this.
const MAX_CURRENT_PAUSE: Nanos = 600 * SECOND;

/// A target's values at one time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TargetStatistics {
    totals: Arc<Totals>,
    gauges: Arc<Gauges>,
    recent_pauses: SlidingMax,
    /// When the pause in progress began.
    pub(crate) pause_start: Option<Nanos>,
    has_ended: bool,
    clock_offset: Option<i64>,
    requests_without_caller: Option<u64>,
    counters_start: Option<Nanos>,
}

impl Target {
    /// Returns its present values. The gauges are those of the current run or, for a discovered JVM that runs without a
    /// log, only show that no pauses are logged.
    pub fn get_statistics(&self) -> TargetStatistics {
        let run = self.get_current_run();
        let running_run = run.filter(|run| run.get_status() == RunStatus::Running);
        let request_count = self.totals.explicit_gcs[ExplicitGcCause::SystemGc as usize].count;
        let mut gauges = run.map_or_default(|run| Arc::clone(&run.gauges));
        if let Some(ProcessStatus::Running { log: ProcessLog::Missing, .. }) = self.get_process_status() {
            // The last run's values are not those of this JVM.
            let mut empty_gauges = Gauges::default();
            empty_gauges.capabilities.pauses = Some(false);
            empty_gauges.capabilities.pause_starts = Some(false);
            gauges = Arc::new(empty_gauges);
        }
        TargetStatistics {
            totals: Arc::clone(&self.totals),
            gauges,
            recent_pauses: self.recent_pauses.clone(),
            pause_start: match running_run.map(|run| run.timeline.pause) {
                Some(PauseState::PausedSince(start)) => Some(start),
                _ => None,
            },
            has_ended: self.has_ended(),
            requests_without_caller: self
                .has_caller_inputs
                .then(|| self.totals.callers.count_requests_without_caller(request_count)),
            clock_offset: self.clock_offset,
            counters_start: self.counters_start,
        }
    }
}

impl TargetStatistics {
    /// Returns the snapshot at the wall-clock time `now`. A pause that began `MAX_CURRENT_PAUSE` or more before `now`
    /// is not shown as current.
    pub fn to_snapshot(&self, now: Nanos) -> Snapshot {
        let pause_age =
            self.pause_start.map(|start| now.saturating_sub(start)).filter(|age| *age < MAX_CURRENT_PAUSE);
        let shows_pause_starts = self.gauges.capabilities.pause_starts != Some(false);
        Snapshot {
            totals: Arc::clone(&self.totals),
            gauges: Arc::clone(&self.gauges),
            recent_max_pause: self.recent_pauses.get_max_duration(now),
            current_pause: pause_age.or(shows_pause_starts.then_some(0)),
            clock_offset: self.clock_offset,
            counters_start: self.counters_start,
            has_ended: self.has_ended,
            requests_without_caller: self.requests_without_caller,
            thresholds: Arc::default(),
        }
    }
}
