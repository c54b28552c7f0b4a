//! [`SignalLog`]: how often, for how long and when each [`Signal`] of a problem occurred.
//!
//! A signal takes memory only once it has occurred, so the log of a healthy JVM is an array of null pointers.

use strum::EnumCount;

use super::duration_stats::DurationStats;
use crate::event::{Nanos, SubphaseDurations, Time};

/// A kind of event that can show a problem. Each variant says which duration is recorded for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub enum Signal {
    /// The pause of a Full GC that a lack of heap caused.
    FullGc,
    /// The pause in which G1 had no region for surviving objects.
    EvacuationFailure,
    /// The pause in which the old generation had no space for promoted objects.
    PromotionFailure,
    /// The pause that interrupted a CMS cycle.
    ConcurrentModeFailure,
    /// The pause that completed a Shenandoah cycle.
    DegeneratedGc,
    /// An allocation that ZGC failed. It has no duration.
    OutOfMemory,
    /// A collection that left the heap full. It has no duration.
    HeapExhausted,
    /// The pause of a last attempt to satisfy one allocation in a heap that had much free space.
    OversizedAllocation,
    /// The time for which ZGC stalled one thread's allocation.
    AllocationStall,
    /// The time for which ZGC's relocation or Shenandoah's pacer delayed threads.
    RelocationStall,
    /// A pause that a humongous allocation caused.
    HumongousAllocation,
    /// A pause that metaspace or the permanent generation caused.
    MetaspacePause,
    /// A concurrent cycle that metaspace caused. It has no duration.
    MetaspaceCycle,
    /// The pause of a last attempt to free metaspace.
    MetaspaceExhausted,
    /// An explicit GC request. It has no duration.
    ExplicitGc,
    /// A long young or mixed pause without a failure.
    LongYoungPause,
    /// A long young pause that used less CPU time than a long pause lasts, so that its work did not make it long.
    IdleYoungPause,
    /// A long pause of a concurrent cycle.
    LongCyclePause,
    /// The real time minus the CPU time of a pause whose real time is more than twice its CPU time.
    CpuStarvation,
    /// The same, for such a pause whose CPU times are typical of page faults.
    Paging,
    /// The system time, capped at the real time, of a pause with more system time than user time.
    HighSystemTime,
    /// A long time to safepoint.
    SlowTimeToSafepoint,
    /// A long VM operation other than GC.
    SlowOperation,
}

/// The interval from the start of one event to the end of a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeRange {
    pub start: Time,
    pub end: Time,
}

/// All occurrences of one signal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Occurrences {
    pub durations: DurationStats,
    /// From the first occurrence to the last.
    pub range: TimeRange,
    /// What the pauses were spent on. It is recorded for long pauses only.
    pub subphases: SubphaseDurations,
}

/// The occurrences of every signal, over all runs.
#[derive(Clone, Debug, Default)]
pub struct SignalLog([Option<Box<Occurrences>>; Signal::COUNT]);

impl SignalLog {
    /// Records an occurrence of `signal` that took `duration` and ended at `end`. Returns its updated occurrences.
    pub fn record_signal(&mut self, signal: Signal, end: Time, duration: Nanos) -> &mut Occurrences {
        let occurrences = self.0[signal as usize].get_or_insert_with(|| {
            let range = TimeRange { start: end.saturating_sub(duration), end };
            Box::new(Occurrences { range, ..Occurrences::default() })
        });
        occurrences.durations.record_duration(duration);
        occurrences.range.end = end;
        occurrences
    }

    /// Adds `subphases` to those of `signal`, if that has occurred.
    pub fn record_subphases(&mut self, signal: Signal, subphases: &SubphaseDurations) {
        let Some(occurrences) = &mut self.0[signal as usize] else { return };
        for (subphase, duration) in subphases.iter() {
            occurrences.subphases.add_duration(subphase, duration);
        }
    }

    /// Returns the occurrences of `signal`, or `None` if there has been none.
    pub fn get_occurrences(&self, signal: Signal) -> Option<&Occurrences> {
        self.0[signal as usize].as_deref()
    }

    /// Returns the durations of `signal`. They are all zero if it has not occurred.
    pub fn get_durations(&self, signal: Signal) -> DurationStats {
        self.get_occurrences(signal).map_or_default(|occurrences| occurrences.durations)
    }
}
