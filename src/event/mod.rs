//! The events that the parsers of GC logs and recordings emit.
//!
//! A parser passes each [`Event`] to a [`Sink`]. This module imports no other, so producers and consumers of events
//! do not depend on each other. Names and causes are the JVM's own text, borrowed from the read buffer. They are bytes
//! because a log has no declared encoding.

mod caller;
mod evidence;
mod file_position;
mod labels;
mod time;

pub use self::caller::{AttributedRequest, CallTime, Caller, RecordedCalls, find_call_site};
pub use self::evidence::{GcSetting, MetaspaceUsage, SpaceUsage, SubphaseDurations};
pub use self::file_position::{CircularLogPosition, FileHeadInfo, LogClosure, LogPosition, NewLineRange};
pub use self::labels::{
    Collector, ExitReason, ExplicitGcCause, Failure, GcKind, Generation, HeapSpace, Subphase,
};
pub use self::time::{MILLISECOND, Nanos, SECOND, Time, to_seconds};

/// A stop-the-world GC pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pause<'a> {
    /// The end timestamp.
    pub end: Time,
    /// The duration that the collector logged.
    pub duration: Nanos,
    /// The most severe kind among the collections in the pause.
    pub kind: GcKind,
    /// The generation, for generational ZGC only.
    pub generation: Option<Generation>,
    /// The name, such as `Final Mark`. It distinguishes the pauses of kind [`GcKind::Cycle`].
    pub name: &'a [u8],
    /// The cause of the pause's collection or cycle. It is empty if the log has not shown one yet.
    pub cause: &'a [u8],
    /// The GC id. `None` on JDK 8.
    pub gc_id: Option<u32>,
    /// Whether the log has a line for the pause's start.
    pub has_start_line: bool,
}

/// A top-level concurrent phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Phase<'a> {
    /// The end timestamp.
    pub end: Time,
    /// The elapsed time from start to end.
    pub duration: Nanos,
    /// The generation, if phases with the same name can run at the same time.
    pub generation: Option<Generation>,
    /// The name, such as `Mark From Roots`, without the word "Concurrent".
    pub name: &'a [u8],
}

/// A finished or aborted concurrent cycle. Its pauses have its GC id, and are emitted before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cycle<'a> {
    /// The end timestamp.
    pub end: Time,
    /// The elapsed time from start to end. `None` if the log has only the cycle's end, without a duration.
    pub duration: Option<Nanos>,
    /// The total duration of the cycle's own pauses. `None` if the log does not show them.
    pub pause_time: Option<Nanos>,
    /// The cause. It is empty if the log does not show one.
    pub cause: &'a [u8],
    /// The GC id. `None` on JDK 8.
    pub gc_id: Option<u32>,
}

/// All collections that one explicit GC request started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExplicitGcRequest {
    /// The cause of the request.
    pub cause: ExplicitGcCause,
    /// The start of its first collection.
    pub start: Time,
    /// The end of its last collection.
    pub end: Time,
    /// The GC ids of its first and last collection. Unrelated collections can have ids between them.
    pub gc_ids: Option<(u32, u32)>,
    /// The total duration of its pauses.
    pub pause_time: Nanos,
}

/// A stop of all application threads, for a GC pause or any other VM operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Safepoint<'a> {
    /// The end timestamp.
    pub end: Time,
    /// The VM operation. It is empty if the log does not name it.
    pub operation: &'a [u8],
    /// The total duration, which includes `time_to_safepoint`.
    pub duration: Nanos,
    /// The time to safepoint: how long the last thread took to stop. JDK 7 does not log it.
    pub time_to_safepoint: Option<Nanos>,
}

impl Safepoint<'_> {
    /// The operation of OpenJ9's exclusive sections. OpenJ9 logs only these stops, and not the VM's others.
    pub const EXCLUSIVE_SECTION_OPERATION: &'static [u8] = b"Exclusive GC Access";

    /// Whether `operation` is one of a collector, such as `G1CollectForAllocation`. False if it is not named.
    pub fn is_gc_operation(&self) -> bool {
        const GC_OPERATION_PREFIXES: [&[u8]; 10] =
            [b"G1", b"Z", b"X", b"Shenandoah", b"Gen", b"Parallel", b"Serial", b"CMS", b"CGC", b"Collect"];
        GC_OPERATION_PREFIXES.iter().any(|prefix| self.operation.starts_with(prefix))
            || self.operation == Safepoint::EXCLUSIVE_SECTION_OPERATION
    }
}

/// The heap usage before and after a collection, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heap {
    /// The end timestamp of the collection.
    pub end: Time,
    /// The usage before the collection.
    pub before: u64,
    /// The usage after the collection.
    pub after: u64,
    /// The committed size of the heap.
    pub committed: Option<u64>,
    /// Whether the collection covered the old generation, so that `after` is the live set.
    pub is_live_set: bool,
}

/// The CPU time that the last pause used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// The time in user mode, summed over all threads.
    pub user: Nanos,
    /// The time in kernel mode, summed over all threads.
    pub system: Nanos,
    /// The elapsed time.
    pub real: Nanos,
}

/// Numbers the JVMs that write to one log, from 0 in the order in which they appear.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JvmId(pub u32);

/// One fact from a GC log or a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// A JVM started. The following events belong to its run, in which uptime and GC ids restart.
    JvmStart(Time),
    /// A run ended. The timestamp is that of its last line.
    JvmExit(Time, ExitReason),
    /// The following events belong to a JVM that has not logged before. The log's first JVM has the id 0, and has this
    /// event only if its stream has a name.
    JvmAdded {
        /// Its id.
        id: JvmId,
        /// The name of its stream, such as a Compose service's. It can be empty.
        stream_name: &'a [u8],
    },
    /// The following events belong to this JVM, which has logged before.
    JvmSwitch(JvmId),
    /// The collector. It is emitted as soon as a line identifies it.
    Collector(Collector),
    /// The JDK's version, such as `17.0.18` or `1.8.0_472`.
    Version(&'a [u8]),
    /// The number of CPUs that the JVM may use.
    Processors(u32),
    /// The memory that the JVM may use, in bytes: its container's limit, or the machine's.
    Memory(u64),
    /// The maximum heap size, in bytes.
    HeapMax(u64),
    /// A setting of the collector. It can be emitted more than once in a run.
    Setting(GcSetting),
    /// One GC-related option of the JVM, such as `-Xmx4g` or `-XX:+UseG1GC`. JDK 8 lists the options in their `-XX:`
    /// form, together with some that its ergonomics chose, and repeats them in each rotated file. No other option is
    /// emitted, because a command line can hold secrets.
    JvmOption(&'a [u8]),
    /// A pause ended.
    Pause(Pause<'a>),
    /// What the latest [`Event::Pause`] was spent on. The durations sum to that of the pause.
    Subphases(&'a SubphaseDurations),
    /// A concurrent phase ended.
    Phase(Phase<'a>),
    /// A concurrent cycle ended.
    Cycle(Cycle<'a>),
    /// A collection ended. There is one for each cycle, and one for each GC within a pause.
    Collection {
        /// The end timestamp.
        end: Time,
        /// The kind of the collection.
        kind: GcKind,
        /// The cause. It is empty if the log does not show one.
        cause: &'a [u8],
    },
    /// An explicit GC was requested. It is emitted once per request, before its [`Event::ExplicitGcPause`] events.
    ExplicitGcRequested(Time, ExplicitGcCause),
    /// An explicit GC request caused a pause of this duration.
    ExplicitGcPause(ExplicitGcCause, Nanos),
    /// The last collection that a request started has ended.
    ExplicitGcCompleted(ExplicitGcRequest),
    /// A safepoint ended.
    Safepoint(Safepoint<'a>),
    /// An allocation under ZGC stalled for this duration.
    AllocationStall(Time, Nanos),
    /// A thread waited this long for ZGC to relocate an object, or Shenandoah's pacer delayed threads for this long.
    RelocationStall(Time, Nanos),
    /// The collector failed to free memory in time. It is emitted before the pause in which it happened, except that
    /// [`Failure::HeapExhausted`] is emitted after the collection's [`Event::Heap`].
    Failure(Time, Failure),
    /// The heap usage before and after a collection. It is emitted after that collection's pause.
    Heap(Heap),
    /// The usage of one space in the collection of the latest [`Event::Heap`].
    HeapSpace(SpaceUsage),
    /// The usage of one space after a collection, in bytes, if the log does not give the usage before it.
    HeapSpaceUsed(HeapSpace, u64),
    /// The age at which the young collection in progress decided to promote objects. It precedes that pause.
    TenuringThreshold {
        /// The new threshold. It is below `max` if the survivor space is too small for the surviving objects.
        current: u32,
        /// `-XX:MaxTenuringThreshold`.
        max: u32,
    },
    /// The committed size of the heap in bytes, if it is logged separately from the usage.
    HeapCommitted(u64),
    /// A later line showed that the usage after the last [`Event::Heap`], this many bytes, is the live set.
    HeapLive(u64),
    /// The bytes that a whole-heap cycle of ZGC has marked as live in one generation, or in a heap without generations.
    /// It precedes the cycle's [`Event::Heap`].
    MarkedLive(Option<Generation>, u64),
    /// The usage of metaspace, or of JDK 7's permanent generation. It can precede or follow its pause.
    Metaspace(MetaspaceUsage),
    /// The number of bytes allocated since the previous event of this type.
    Allocated(u64),
    /// The number of bytes that a collection moved to the old generation.
    Promoted(u64),
    /// The CPU time of the last pause.
    Cpu(Cpu),
    /// This number of GC ids is missing from the log.
    MissedCollections(u32),
    /// A line resembles a pause or phase, but could not be parsed.
    UnrecognizedLine,
    /// A line or record was dropped because it exceeds the length limit.
    OverlongLine,
    /// JFR or a profiler recorded calls of `System.gc()`.
    ExplicitGcCalls(&'a RecordedCalls<'a>),
    /// A request's pause time is attributed to a caller. It is emitted after that request's events and after the
    /// call's [`Event::ExplicitGcCalls`], and can follow any number of later events.
    CallerPause(&'a AttributedRequest<'a>),
    /// The log's clock minus JFR's, in nanoseconds.
    ClockOffset(i64),
}

impl Event<'_> {
    /// Whether the following events belong to a run that has had none. A run can have both of these events.
    #[inline]
    pub fn begins_run(&self) -> bool {
        matches!(self, Event::JvmStart(_) | Event::JvmAdded { .. })
    }

    /// Whether the event gives a value that is constant during its run, and so applies to any part of that run.
    pub fn is_run_constant(&self) -> bool {
        matches!(
            self,
            Event::Collector(_)
                | Event::Version(_)
                | Event::Processors(_)
                | Event::Memory(_)
                | Event::HeapMax(_)
                | Event::Setting(_)
                | Event::JvmOption(_)
        )
    }
}

/// Receives events in the order in which they are parsed.
pub trait Sink {
    /// Handles one event.
    fn handle_event(&mut self, event: Event<'_>);
}

impl<F: FnMut(Event<'_>)> Sink for F {
    fn handle_event(&mut self, event: Event<'_>) {
        self(event);
    }
}
