//! The single pauses that the pages show, with their causes and call sites.
//!
//! A pause first stays in a queue of the latest ones, because ZGC can log its cause only at the end of its cycle. It
//! then moves to one of two lists that are downsampled separately, so that other pauses never displace an explicit one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::downsampling::{ChartPoint, DownsampledPoints};
use crate::analysis::formatting::{decode_log_text, format_pause_name};
use crate::event::{
    AttributedRequest, Cycle, ExplicitGcCause, GcKind, Generation, MILLISECOND, Nanos, Pause, Time,
};
use crate::sorting::CompactSort;

/// The length of the queue of the latest pauses.
const MAX_LATEST_PAUSES: usize = 32;
/// The number of explicit pauses that are all kept. Beyond it, the longest of each interval is.
const MAX_EXPLICIT_PAUSES: usize = 20_000;
/// The number of labels that are shared between pauses. Any further one is allocated for each pause.
const MAX_SHARED_LABELS: usize = 64;

/// What pauses with the same name and cause have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PauseLabel {
    pub kind: GcKind,
    /// Such as `Young` or `Final Mark`.
    pub name: String,
    /// The cause in the log's words. Empty if the log names none.
    pub cause: String,
    pub is_explicit: bool,
}

impl PauseLabel {
    fn new(kind: GcKind, name: String, cause: &[u8]) -> PauseLabel {
        let is_explicit = ExplicitGcCause::from_cause(cause).is_some();
        PauseLabel { kind, name, cause: decode_log_text(cause), is_explicit }
    }
}

/// One pause.
#[derive(Clone, Debug)]
pub struct ChartPause {
    /// The position of `end`.
    pub position: Nanos,
    pub end: Time,
    pub duration: Nanos,
    pub gc_id: Option<u32>,
    pub label: Arc<PauseLabel>,
}

/// A `System.gc()` request whose call JFR has recorded.
#[derive(Debug)]
struct AttributedCall {
    /// The request's start, as returned by [`get_clock_value`].
    start: Nanos,
    pause_time: Nanos,
    call_site: String,
}

/// The pauses that remain after downsampling.
#[derive(Debug, Default)]
pub struct RetainedPauses {
    /// Sorted by position.
    pub points: Vec<ChartPause>,
    /// The last pauses of the log, oldest first.
    pub latest: Vec<ChartPause>,
    /// The number of pauses before downsampling.
    pub total_count: u64,
    /// By the end of their request, as returned by [`get_clock_value`].
    calls: BTreeMap<Nanos, AttributedCall>,
}

impl RetainedPauses {
    /// Returns the call site of the `System.gc()` that caused the pause with `end`, `duration` and `cause`. Among the
    /// requests that enclose `end`, prefers one whose pause time equals `duration` to one with more.
    pub fn find_call_site(&self, end: Time, duration: Nanos, cause: &str) -> Option<&str> {
        ExplicitGcCause::from_cause(cause.as_bytes()).filter(|&cause| cause == ExplicitGcCause::SystemGc)?;
        let end = get_clock_value(end)?;
        // A request's timestamps are rounded to microseconds, and a log's to milliseconds.
        let later_calls = self.calls.range(end.saturating_sub(MILLISECOND)..).map(|(_, call)| call);
        let mut enclosing_calls = later_calls.take_while(|call| call.start <= end);
        let call = enclosing_calls.clone().find(|call| call.pause_time == duration);
        let call = call.or_else(|| enclosing_calls.find(|call| call.pause_time > duration))?;
        Some(&call.call_site)
    }
}

/// Returns the wall-clock time of `timestamp`, or else its uptime.
fn get_clock_value(timestamp: Time) -> Option<Nanos> {
    timestamp.get_wall_time().or(timestamp.get_uptime())
}

impl ChartPoint for ChartPause {
    fn get_position(&self) -> Nanos {
        self.position
    }

    /// Keeps the longer pause.
    fn merge_point(&mut self, other: &mut ChartPause) {
        if other.duration > self.duration {
            std::mem::swap(self, other);
        }
    }
}

/// A label, and the fields of a [`Pause`] that it was built from.
struct SharedLabel {
    name: Box<[u8]>,
    cause: Box<[u8]>,
    generation: Option<Generation>,
    label: Arc<PauseLabel>,
}

/// Builds [`RetainedPauses`].
pub(super) struct PauseSeries {
    latest: VecDeque<ChartPause>,
    explicit: DownsampledPoints<ChartPause>,
    others: DownsampledPoints<ChartPause>,
    labels: Vec<SharedLabel>,
    total_count: u64,
    calls: BTreeMap<Nanos, AttributedCall>,
}

impl PauseSeries {
    pub fn new(max_points: usize) -> PauseSeries {
        PauseSeries {
            latest: VecDeque::new(),
            explicit: DownsampledPoints::new(MAX_EXPLICIT_PAUSES),
            others: DownsampledPoints::new(max_points),
            labels: Vec::new(),
            total_count: 0,
            calls: BTreeMap::new(),
        }
    }

    /// Adds `pause`, whose end is at `position`, to the queue of the latest pauses. A full queue first moves its oldest
    /// pause to a downsampled list.
    pub fn record_pause(&mut self, pause: &Pause<'_>, position: Nanos) {
        if self.latest.len() == MAX_LATEST_PAUSES {
            self.dequeue_oldest_pause();
        }
        let label = self.get_or_create_label(pause);
        let Pause { end, duration, gc_id, .. } = *pause;
        self.latest.push_back(ChartPause { position, end, duration, gc_id, label });
        self.total_count += 1;
    }

    /// Gives the cause of `cycle` to those of its pauses that are still queued and have none.
    pub fn assign_cycle_cause(&mut self, cycle: &Cycle<'_>) {
        if cycle.cause.is_empty() || cycle.gc_id.is_none() {
            return;
        }
        for pause in self.latest.iter_mut().filter(|pause| pause.gc_id == cycle.gc_id) {
            if pause.label.kind == GcKind::Cycle && pause.label.cause.is_empty() {
                pause.label = Arc::new(PauseLabel::new(GcKind::Cycle, pause.label.name.clone(), cycle.cause));
            }
        }
    }

    /// Stores the call site of `request`. Beyond [`MAX_EXPLICIT_PAUSES`] requests, evicts the earliest.
    pub fn record_call_site(&mut self, request: &AttributedRequest<'_>) {
        let Some((start, end)) = get_clock_value(request.start).zip(get_clock_value(request.end)) else {
            return;
        };
        let call_site = request.caller.call_site.to_owned();
        self.calls.insert(end, AttributedCall { start, pause_time: request.pause_time, call_site });
        if self.calls.len() > MAX_EXPLICIT_PAUSES {
            self.calls.pop_first();
        }
    }

    /// Empties the queue into the two lists, downsamples each, and merges them by position.
    pub fn into_pauses(mut self) -> RetainedPauses {
        let latest = self.latest.iter().cloned().collect();
        while !self.latest.is_empty() {
            self.dequeue_oldest_pause();
        }
        let mut points = [self.others.into_points(), self.explicit.into_points()].concat();
        points.sort_compactly_by_key(|pause| pause.position);
        RetainedPauses { points, latest, total_count: self.total_count, calls: self.calls }
    }

    /// Moves the oldest queued pause to its list.
    fn dequeue_oldest_pause(&mut self) {
        if let Some(pause) = self.latest.pop_front() {
            let points = if pause.label.is_explicit { &mut self.explicit } else { &mut self.others };
            points.add_point(pause);
        }
    }

    /// Returns the shared label that matches `pause`, or else a new one, which is shared up to [`MAX_SHARED_LABELS`].
    fn get_or_create_label(&mut self, pause: &Pause<'_>) -> Arc<PauseLabel> {
        let is_match = |shared: &&SharedLabel| {
            shared.label.kind == pause.kind
                && shared.generation == pause.generation
                && *shared.name == *pause.name
                && *shared.cause == *pause.cause
        };
        if let Some(shared) = self.labels.iter().find(is_match) {
            return Arc::clone(&shared.label);
        }
        let label = Arc::new(PauseLabel::new(pause.kind, format_pause_name(pause), pause.cause));
        if self.labels.len() < MAX_SHARED_LABELS {
            self.labels.push(SharedLabel {
                name: pause.name.into(),
                cause: pause.cause.into(),
                generation: pause.generation,
                label: Arc::clone(&label),
            });
        }
        label
    }
}
