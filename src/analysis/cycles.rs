//! Groups the pauses of concurrent cycles by cycle, for `report --cycles`.
//!
//! A cycle's pauses are logged before its end. [`CycleTracker`] holds them until then, and returns a
//! [`CompletedCycle`] for each cycle that ends.

use serde::{Deserialize, Serialize};

use super::formatting::{decode_log_text, format_pause_name};
use crate::event::{Cycle, Event, GcKind, Nanos, Time};

/// The limit of pauses whose cycle has not ended. A young and an old cycle that overlap have fewer
/// pauses than this, unless marking repeatedly fails to terminate.
const MAX_PENDING_PAUSES: usize = 64;

/// A concurrent cycle with its pauses. It is serializable so that it can be spooled to a temporary file.
#[derive(Debug, Serialize, Deserialize)]
pub struct CompletedCycle {
    /// `None` on JDK 8 and earlier, which do not log GC ids.
    pub gc_id: Option<u32>,
    pub start: Time,
    /// The trigger in the log's words. Empty if the log names none.
    pub cause: String,
    /// The wall time from start to end. `None` if the log does not show it.
    pub duration: Option<Nanos>,
    /// The total duration of the cycle's pauses. `None` if the log does not show them.
    pub pause_time: Option<Nanos>,
    /// The cycle's pauses, in the order of the log.
    pub pauses: Vec<CyclePause>,
}

/// One pause of a concurrent cycle, such as `Final Mark`.
#[derive(Debug, Serialize, Deserialize)]
pub struct CyclePause {
    pub name: String,
    pub duration: Nanos,
}

/// Collects the pauses of the cycles that are in progress.
#[derive(Debug, Default)]
pub struct CycleTracker {
    /// The pauses whose cycle has not ended, each with its GC id, oldest first.
    pending_pauses: Vec<(Option<u32>, CyclePause)>,
}

impl CycleTracker {
    /// Records `event`. If it is the end of a cycle, returns that cycle. A cycle's pause becomes pending, and evicts
    /// the oldest at `MAX_PENDING_PAUSES`. A `JvmStart` or `JvmAdded` discards all pending pauses.
    pub fn record_event(&mut self, event: &Event<'_>) -> Option<CompletedCycle> {
        match event {
            Event::JvmStart(_) | Event::JvmAdded { .. } => self.pending_pauses.clear(),
            Event::Pause(pause) if pause.kind == GcKind::Cycle => {
                if self.pending_pauses.len() == MAX_PENDING_PAUSES {
                    self.pending_pauses.remove(0);
                }
                let cycle_pause = CyclePause { name: format_pause_name(pause), duration: pause.duration };
                self.pending_pauses.push((pause.gc_id, cycle_pause));
            }
            Event::Cycle(cycle) => return Some(self.complete_cycle(cycle)),
            _ => {}
        }
        None
    }

    /// Removes the pending pauses with the GC id of `cycle`, and returns the cycle with them. The oldest are discarded
    /// while their total exceeds the cycle's pause time.
    fn complete_cycle(&mut self, cycle: &Cycle<'_>) -> CompletedCycle {
        let matching_pauses = self.pending_pauses.extract_if(.., |(gc_id, _)| *gc_id == cycle.gc_id);
        let mut pauses: Vec<CyclePause> = matching_pauses.map(|(_, pause)| pause).collect();
        // JDK 8 logs no GC ids, so the oldest pauses can belong to an earlier cycle that never ended.
        while sum_durations(&pauses) > cycle.pause_time.unwrap_or(0) {
            pauses.remove(0);
        }
        CompletedCycle {
            gc_id: cycle.gc_id,
            start: cycle.end.saturating_sub(cycle.duration.unwrap_or(0)),
            cause: decode_log_text(cycle.cause),
            duration: cycle.duration,
            pause_time: cycle.pause_time,
            pauses,
        }
    }
}

fn sum_durations(pauses: &[CyclePause]) -> Nanos {
    pauses.iter().map(|pause| pause.duration).fold(0, Nanos::saturating_add)
}
