//! [`FindingStats`], the statistics of pauses and safepoints that the rules of `findings` evaluate.
//!
//! The totals of [`crate::stats`] count each event by itself. These statistics apply a threshold to an
//! event or relate it to its neighbours, such as a failure to the pause that follows it. They depend on
//! the order that [`Event`] documents. The statistics of heap sizes are in [`HeapStats`].

use super::duration_stats::DurationStats;
use super::heap_stats::HeapStats;
use super::logged_options::LoggedOptions;
use super::overhead::OverheadTracker;
use super::pause_cause::{PauseCause, PauseOutline};
use super::signals::{Signal, SignalLog};
use crate::event::{Cpu, Event, Failure, GcKind, Heap, MILLISECOND, Nanos, Pause, SECOND, Safepoint, Time};

/// The duration from which a young or cycle pause is long. It is G1's default pause time goal.
pub const MIN_LONG_PAUSE: Nanos = 200 * MILLISECOND;
/// The shortest CPU time that is evaluated. HotSpot logs CPU times in steps of 10 ms.
const MIN_MEASURABLE_CPU_TIME: Nanos = 50 * MILLISECOND;
/// The shortest time to safepoint, or non-GC VM operation, that counts as slow. Both normally take well
/// under a millisecond.
const MIN_SLOW_SAFEPOINT_DURATION: Nanos = 20 * MILLISECOND;

/// The inputs of the findings, summed over all runs.
#[derive(Clone, Debug, Default)]
pub struct FindingStats {
    /// All pauses.
    pub pauses: DurationStats,
    /// The number of young and mixed pauses.
    pub young_pause_count: u64,
    /// The number of pauses of concurrent cycles.
    pub cycle_pause_count: u64,
    /// The pauses that explicit GC requests caused.
    pub explicit_pauses: DurationStats,
    /// Whether the log gives the capacity for class metadata. In a legacy log, only a permanent generation has one.
    pub has_metadata_capacity: bool,
    pub allocated_bytes: u64,
    pub signals: SignalLog,
    pub overhead: OverheadTracker,
    pub heap: HeapStats,
    /// The options of the current run.
    pub options: LoggedOptions,
    /// The latest pause, to which CPU times, subphases and heap sizes refer.
    latest_pause: PauseOutline,
    /// The signal that the latest pause's length gave, to which its subphases are added.
    long_pause_signal: Option<Signal>,
    /// A failure whose pause has not been classified yet.
    pending_failure: Option<Signal>,
    /// Whether the latest usage of the permanent generation or metaspace was its whole committed size.
    is_metadata_space_full: bool,
    /// The total duration of the pauses since the last safepoint ended, which the next safepoint
    /// encloses. `None` if there has been no such pause.
    pause_time_since_safepoint: Option<Nanos>,
}

impl FindingStats {
    /// Updates the statistics with `event`.
    #[inline(always)] // Part of a 2% saving on the text report of the jdk7-parallel-minimal benchmark.
    pub fn record_event(&mut self, event: &Event<'_>) {
        match *event {
            Event::Pause(ref pause) => self.record_pause(pause),
            Event::Heap(ref heap) => self.record_heap(heap),
            Event::Subphases(subphases) if let Some(signal) = self.long_pause_signal => {
                self.signals.record_subphases(signal, subphases);
            }
            Event::Cycle(ref cycle) => {
                self.heap.record_cycle_end();
                if PauseCause::from_cause(cycle.cause) == PauseCause::Metaspace {
                    self.signals.record_signal(Signal::MetaspaceCycle, cycle.end, 0);
                }
            }
            Event::Failure(timestamp, failure) => self.record_failure(timestamp, failure),
            Event::AllocationStall(end, duration) => {
                self.record_pressure(Signal::AllocationStall, end, duration);
                self.overhead.record_stall(end, duration);
            }
            Event::RelocationStall(end, duration) => {
                self.signals.record_signal(Signal::RelocationStall, end, duration);
            }
            Event::ExplicitGcRequested(timestamp, _) => {
                self.signals.record_signal(Signal::ExplicitGc, timestamp, 0);
            }
            Event::ExplicitGcPause(_, duration) => self.explicit_pauses.record_duration(duration),
            Event::Allocated(bytes) => self.allocated_bytes = self.allocated_bytes.saturating_add(bytes),
            Event::Cpu(cpu) if cpu.real >= MIN_MEASURABLE_CPU_TIME => self.record_cpu_times(cpu),
            Event::Safepoint(ref safepoint) => {
                if safepoint.duration >= MIN_SLOW_SAFEPOINT_DURATION {
                    self.record_slow_safepoint(safepoint);
                }
                self.pause_time_since_safepoint = None;
            }
            Event::Metaspace(usage) => {
                let used_bytes = usage.before.unwrap_or(0).max(usage.after);
                self.is_metadata_space_full =
                    usage.committed.is_some_and(|committed| used_bytes >= committed - committed / 50);
                self.has_metadata_capacity = usage.committed.is_some();
                self.heap.record_metaspace(used_bytes);
            }
            Event::JvmOption(option) => self.options.record_option(option),
            _ => self.heap.record_event(event),
        }
    }

    /// Resets the state that describes the current run.
    pub fn end_run(&mut self) {
        self.overhead.end_run();
        self.heap.end_run();
        self.options = LoggedOptions::default();
        self.latest_pause = PauseOutline::default();
        self.pending_failure = None;
        self.pause_time_since_safepoint = None;
    }

    /// Returns the part of `safepoint` that was not a GC pause, or `None` if its operation is a GC.
    ///
    /// Call this before recording `safepoint`, which resets the time of the pauses that it encloses.
    #[inline]
    pub fn get_non_gc_duration(&self, safepoint: &Safepoint<'_>) -> Option<Nanos> {
        if safepoint.operation.is_empty() {
            // JDK 8 does not name the operation. It was a GC if the safepoint encloses a pause.
            return self.pause_time_since_safepoint.is_none().then_some(safepoint.duration);
        }
        if safepoint.is_gc_operation() {
            return None;
        }
        // A non-GC operation can enclose a pause: a heap dump runs a collection first.
        Some(safepoint.duration.saturating_sub(self.pause_time_since_safepoint.unwrap_or(0)))
    }

    /// Records a signal that shows a lack of heap.
    fn record_pressure(&mut self, signal: Signal, end: Time, duration: Nanos) {
        self.signals.record_signal(signal, end, duration);
        self.heap.record_pressure();
    }

    /// Records a failure that occurs outside of a pause. Any other becomes pending for the pause that follows.
    #[cold]
    fn record_failure(&mut self, timestamp: Time, failure: Failure) {
        match failure {
            Failure::Evacuation => self.pending_failure = Some(Signal::EvacuationFailure),
            Failure::Promotion => self.pending_failure = Some(Signal::PromotionFailure),
            Failure::ConcurrentMode => self.pending_failure = Some(Signal::ConcurrentModeFailure),
            Failure::Degenerated => self.pending_failure = Some(Signal::DegeneratedGc),
            Failure::OutOfMemory => self.record_pressure(Signal::OutOfMemory, timestamp, 0),
            Failure::HeapExhausted => {
                self.record_pressure(Signal::HeapExhausted, timestamp, 0);
                self.heap.record_exhaustion();
            }
        }
    }

    /// Counts `pause`, makes it the latest pause, and adds it to the overhead unless it was requested. Records its
    /// signals unless its cause depends on the heap sizes that follow.
    #[inline]
    fn record_pause(&mut self, pause: &Pause<'_>) {
        self.pauses.record_duration(pause.duration);
        let earlier_pause_time = self.pause_time_since_safepoint.unwrap_or(0);
        self.pause_time_since_safepoint = Some(earlier_pause_time.saturating_add(pause.duration));
        self.young_pause_count += u64::from(matches!(pause.kind, GcKind::Young | GcKind::Mixed));
        self.cycle_pause_count += u64::from(pause.kind == GcKind::Cycle);
        self.long_pause_signal = None;
        self.latest_pause = PauseOutline::from_pause(pause);
        let cause = self.latest_pause.cause;
        if cause != PauseCause::Requested {
            self.overhead.record_pause(pause.end, pause.duration);
        }

        let is_routine = cause == PauseCause::Allocation
            && pause.kind != GcKind::Full
            && pause.duration < MIN_LONG_PAUSE
            && self.pending_failure.is_none();
        if !is_routine && cause != PauseCause::Unnamed {
            self.record_pause_signals();
        }
    }

    /// Records the signals of the latest pause, and consumes the pending failure.
    fn record_pause_signals(&mut self) {
        let PauseOutline { end, duration, kind, cause } = self.latest_pause;
        let failure = self.pending_failure.take();
        let cause_signal = match cause {
            // These pauses do not show a lack of heap, even if they interrupt a cycle.
            PauseCause::Requested | PauseCause::Maintenance | PauseCause::Unnamed => return,
            PauseCause::Metaspace | PauseCause::MetaspaceLastAttempt => Some(Signal::MetaspacePause),
            PauseCause::Humongous => Some(Signal::HumongousAllocation),
            PauseCause::Allocation | PauseCause::FailedAllocation => None,
        };
        if let Some(signal) = cause_signal {
            let occurrences = self.signals.record_signal(signal, end, duration);
            // The pauses of a cycle inherit its cause, but they are not additional collections.
            occurrences.durations.count -= u64::from(kind == GcKind::Cycle);
        }
        if cause == PauseCause::MetaspaceLastAttempt {
            self.signals.record_signal(Signal::MetaspaceExhausted, end, duration);
        }
        if kind == GcKind::Full && !self.latest_pause.is_full_gc_under_pressure() {
            return;
        }
        if kind == GcKind::Full {
            self.record_pressure(Signal::FullGc, end, duration);
        }
        if let Some(signal) = failure {
            return self.record_pressure(signal, end, duration);
        }
        self.long_pause_signal = match kind {
            _ if duration < MIN_LONG_PAUSE => None,
            GcKind::Young | GcKind::Mixed => Some(Signal::LongYoungPause),
            GcKind::Cycle => Some(Signal::LongCyclePause),
            GcKind::Degenerated | GcKind::Full => None,
        };
        if let Some(signal) = self.long_pause_signal {
            self.signals.record_signal(signal, end, duration);
        }
    }

    /// Records the heap's sizes, and an oversized allocation if they show one. If the latest pause is a Full GC whose
    /// line names no cause, infers that cause from the sizes and records the pause's signals.
    #[inline]
    fn record_heap(&mut self, heap: &Heap) {
        if self.latest_pause.cause == PauseCause::Unnamed {
            self.latest_pause.cause = match self.pending_failure {
                _ if self.is_metadata_space_full && !is_mostly_full(heap) => PauseCause::Metaspace,
                None if !is_mostly_full(heap) && self.heap.has_concurrent_collector() => {
                    PauseCause::Maintenance
                }
                _ => PauseCause::Allocation,
            };
            self.record_pause_signals();
        }
        if self.heap.is_oversized_allocation(heap, &self.latest_pause) {
            self.record_pressure(Signal::OversizedAllocation, heap.end, self.latest_pause.duration);
        }
        self.heap.record_collection(heap, &self.latest_pause);
    }

    /// Records the signals of the latest pause's CPU times.
    fn record_cpu_times(&mut self, cpu: Cpu) {
        let end = self.latest_pause.end;
        let cpu_time = cpu.user.saturating_add(cpu.system);
        let is_mostly_in_kernel = cpu.system > cpu.user && cpu.system >= MIN_MEASURABLE_CPU_TIME;
        if self.long_pause_signal == Some(Signal::LongYoungPause)
            && cpu_time < MIN_LONG_PAUSE.min(cpu.real / 2)
        {
            self.signals.record_signal(Signal::IdleYoungPause, end, cpu.real);
        }
        if cpu.real / 2 > cpu_time {
            self.signals.record_signal(Signal::CpuStarvation, end, cpu.real - cpu_time);
            // A throttled thread runs in user mode when it runs. One that waits for pages mostly runs in the kernel.
            if is_mostly_in_kernel && cpu.real >= SECOND {
                self.signals.record_signal(Signal::Paging, end, cpu.real - cpu_time);
            }
        }
        if is_mostly_in_kernel {
            // System time is summed over all GC threads, so it can exceed the pause.
            self.signals.record_signal(Signal::HighSystemTime, end, cpu.system.min(cpu.real));
        }
    }

    /// Records the time to safepoint and the non-GC operation's duration, each if it is at least
    /// `MIN_SLOW_SAFEPOINT_DURATION`.
    #[cold]
    fn record_slow_safepoint(&mut self, safepoint: &Safepoint<'_>) {
        let time_to_safepoint = safepoint.time_to_safepoint.unwrap_or(0);
        if time_to_safepoint >= MIN_SLOW_SAFEPOINT_DURATION {
            self.signals.record_signal(Signal::SlowTimeToSafepoint, safepoint.end, time_to_safepoint);
        }
        let non_gc_duration = self.get_non_gc_duration(safepoint).unwrap_or(0);
        let operation_duration = non_gc_duration.saturating_sub(time_to_safepoint);
        if operation_duration >= MIN_SLOW_SAFEPOINT_DURATION {
            self.signals.record_signal(Signal::SlowOperation, safepoint.end, operation_duration);
        }
    }
}

/// Whether the usage before the collection was at least 60% of the heap, or the heap's size is unknown. A full old
/// generation of the default size is two thirds of the heap.
fn is_mostly_full(heap: &Heap) -> bool {
    heap.committed.is_none_or(|committed| heap.before / 3 >= committed / 5)
}
