//! [`PauseCause`], which groups the JVM's causes by what they show, and [`PauseOutline`], a pause without its text.

use crate::event::{ExplicitGcCause, GcKind, Nanos, Pause, Time};

/// What the cause of a pause or cycle shows about the JVM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PauseCause {
    /// Ordinary allocation, or a heuristic of the collector that anticipates it.
    #[default]
    Allocation,
    /// A Full GC after one particular allocation had failed.
    FailedAllocation,
    /// The allocation of an object of at least half a G1 region.
    Humongous,
    /// Class metadata reached its threshold.
    Metaspace,
    /// Class metadata could not be allocated even after a collection.
    MetaspaceLastAttempt,
    /// An explicit GC request.
    Requested,
    /// The JVM collected for a purpose of its own, such as a CRaC checkpoint, whatever the heap's usage.
    Maintenance,
    /// A Full GC whose line names no cause, as on JDK 7. The sizes of its spaces decide.
    Unnamed,
}

impl PauseCause {
    /// Classifies a `cause` as the log spells it.
    #[inline]
    pub fn from_cause(cause: &[u8]) -> PauseCause {
        match cause {
            b"G1 Humongous Allocation" => PauseCause::Humongous,
            b"Metadata GC Threshold" | b"Permanent Generation Full" => PauseCause::Metaspace,
            b"Metadata GC Clear Soft References" | b"Last ditch collection" => {
                PauseCause::MetaspaceLastAttempt
            }
            _ if ExplicitGcCause::from_cause(cause).is_some() => PauseCause::Requested,
            _ => PauseCause::Allocation,
        }
    }

    /// Classifies the cause of a Full GC, for which more causes are distinguished than for other pauses.
    fn from_full_gc(pause: &Pause<'_>) -> PauseCause {
        const MAINTENANCE_PREFIXES: [&[u8]; 11] = [
            b"FullGCAlot",
            b"WhiteBox",
            b"CodeCache",
            b"G1 Periodic",
            b"Full GC for -Xshare",
            b"Update Alloc",
            // OpenJ9.
            b"vm idle",
            b"prepare for checkpoint",
            b"complete concurrent cycle",
            b"native out of memory",
            // Native Image.
            b"Hinted GC",
        ];
        match pause.cause {
            b"" if pause.gc_id.is_none() => PauseCause::Unnamed,
            b"Allocation Failure" | b"G1 Compaction Pause" => PauseCause::FailedAllocation,
            cause if MAINTENANCE_PREFIXES.iter().any(|prefix| cause.starts_with(prefix)) => {
                PauseCause::Maintenance
            }
            cause => PauseCause::from_cause(cause),
        }
    }
}

/// The values of a pause that later events refer to.
#[derive(Clone, Copy, Debug)]
pub struct PauseOutline {
    pub end: Time,
    pub duration: Nanos,
    pub kind: GcKind,
    pub cause: PauseCause,
}

impl Default for PauseOutline {
    /// Stands for the absence of a pause, as before the heap sizes of a ZGC cycle whose pauses are not logged.
    fn default() -> PauseOutline {
        PauseOutline { end: Time::default(), duration: 0, kind: GcKind::Cycle, cause: PauseCause::Allocation }
    }
}

impl PauseOutline {
    #[inline]
    pub fn from_pause(pause: &Pause<'_>) -> PauseOutline {
        let cause = match pause.kind {
            GcKind::Full => PauseCause::from_full_gc(pause),
            _ => PauseCause::from_cause(pause.cause),
        };
        PauseOutline { end: pause.end, duration: pause.duration, kind: pause.kind, cause }
    }

    /// Whether this is a Full GC that a lack of heap caused.
    #[inline]
    pub fn is_full_gc_under_pressure(&self) -> bool {
        self.kind == GcKind::Full
            && matches!(
                self.cause,
                PauseCause::Allocation | PauseCause::FailedAllocation | PauseCause::Humongous
            )
    }
}
