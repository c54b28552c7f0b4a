//! The details that explain a pause or a heap: subphases, spaces, metaspace and the collector's settings.
//!
//! Only some logging options give them. A value that the log does not give has no event, or is `None`.
//!
//! *Evidence* here means these details. It is unrelated to the evidence for a log format.

use strum::EnumCount;

use super::{HeapSpace, Nanos, Subphase};

/// The elapsed time that one pause spent in each [`Subphase`]. A subphase that the log does not show has 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SubphaseDurations([Nanos; Subphase::COUNT]);

impl SubphaseDurations {
    /// Returns the time spent in `subphase`.
    #[inline]
    pub fn get_duration(&self, subphase: Subphase) -> Nanos {
        self.0[subphase as usize]
    }

    /// Sets the time spent in `subphase`.
    #[inline]
    pub fn set_duration(&mut self, subphase: Subphase, duration: Nanos) {
        self.0[subphase as usize] = duration;
    }

    /// Adds `duration` to the time spent in `subphase`.
    #[inline]
    pub fn add_duration(&mut self, subphase: Subphase, duration: Nanos) {
        let total = &mut self.0[subphase as usize];
        *total = total.saturating_add(duration);
    }

    /// Adds each duration of `other`.
    #[inline]
    pub fn merge_from(&mut self, other: &SubphaseDurations) {
        for (total, duration) in self.0.iter_mut().zip(other.0) {
            *total = total.saturating_add(duration);
        }
    }

    /// Returns the time spent in all subphases.
    #[inline]
    pub fn get_total(&self) -> Nanos {
        self.0.iter().fold(0, |total, &duration| total.saturating_add(duration))
    }

    /// Yields each subphase whose duration is not 0.
    pub fn iter(&self) -> impl Iterator<Item = (Subphase, Nanos)> {
        Subphase::ALL.into_iter().zip(self.0).filter(|&(_, duration)| duration > 0)
    }
}

impl FromIterator<(Subphase, Nanos)> for SubphaseDurations {
    fn from_iter<I: IntoIterator<Item = (Subphase, Nanos)>>(entries: I) -> SubphaseDurations {
        let mut durations = SubphaseDurations::default();
        for (subphase, duration) in entries {
            durations.add_duration(subphase, duration);
        }
        durations
    }
}

/// The usage of one space of the heap before and after a collection, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpaceUsage {
    /// The space.
    pub space: HeapSpace,
    /// The usage before the collection.
    pub before: u64,
    /// The usage after the collection.
    pub after: u64,
    /// The capacity after the collection. Under G1 it is the target size, which only the young spaces have.
    pub capacity: Option<u64>,
}

/// The usage of metaspace, or of JDK 7's permanent generation, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MetaspaceUsage {
    /// The usage before the collection. ZGC does not log it.
    pub before: Option<u64>,
    /// The usage after the collection.
    pub after: u64,
    /// The committed size. JDK 8 to 13 log the reserved address space instead, which gives `None`.
    pub committed: Option<u64>,
}

/// A value with which the collector is configured, by an option or by the JVM's ergonomics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GcSetting {
    /// The initial heap size, in bytes.
    InitialHeap(u64),
    /// The size of a region under G1 or Shenandoah, in bytes.
    RegionSize(u64),
    /// The number of threads that work in a pause.
    ParallelWorkers(u32),
    /// The number of threads that work in a concurrent phase.
    ConcurrentWorkers(u32),
    /// `-XX:MaxGCPauseMillis`.
    PauseGoal(Nanos),
    /// `-XX:MaxTenuringThreshold`.
    MaxTenuringThreshold(u32),
}
