//! The latest values of one run.
//!
//! [`Gauges`] keeps the last value of each quantity that the log shows. The start of a JVM resets all of them.

use super::capabilities::LogCapabilities;
use crate::event::{Collector, Event, HeapSpace, Nanos, Time};
use crate::state::schema::stats::GaugesRecord;

/// The maximum length of a JDK version or OpenJ9 build id, which becomes a label value.
const MAX_VERSION_BYTES: usize = 64;

/// The latest value of each quantity, or `None` if it has not been logged. Sizes are in bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gauges {
    /// The collector.
    pub collector: Option<Collector>,
    /// The JDK version. It is empty if it has not been logged.
    pub version: String,
    /// The number of CPUs that the JVM may use.
    pub processors: Option<u32>,
    /// The memory that the JVM may use.
    pub memory: Option<u64>,
    /// The heap usage before the last collection.
    pub heap_before: Option<u64>,
    /// The heap usage after the last collection.
    pub heap_after: Option<u64>,
    /// The committed size of the heap.
    pub heap_committed: Option<u64>,
    /// The maximum heap size.
    pub heap_max: Option<u64>,
    /// The heap usage after the last collection that covered the old generation.
    pub heap_live: Option<u64>,
    /// The usage of each space after the last collection that logged it, indexed by [`HeapSpace`].
    pub heap_spaces: [Option<u64>; HeapSpace::ALL.len()],
    /// The metaspace usage.
    pub metaspace: Option<u64>,
    /// What the run's logging flags enable.
    pub capabilities: LogCapabilities,
    /// The timestamp of the last event, since the Unix epoch.
    pub last_event: Option<Nanos>,
}

impl Gauges {
    /// Updates the capabilities and the gauges that `event` shows. A JVM's start resets all of them.
    ///
    /// A start, pause, phase, cycle, safepoint or stall sets `last_event` to its wall-clock timestamp or, if it has
    /// none, to the `modification_time` of its file.
    #[inline(always)] // Saves 10% of the instructions on the jdk17-g1-minimal benchmark.
    pub fn record_event(&mut self, event: &Event<'_>, modification_time: Option<Nanos>) {
        self.capabilities.record_event(event, self.collector);
        let mut record_timestamp = |time: Time| self.last_event = time.get_wall_time().or(modification_time);
        match *event {
            Event::JvmStart(time) => {
                *self = Gauges { last_event: time.get_wall_time().or(modification_time), ..Gauges::default() }
            }
            Event::Pause(pause) => record_timestamp(pause.end),
            Event::Phase(phase) => record_timestamp(phase.end),
            Event::Cycle(cycle) => record_timestamp(cycle.end),
            Event::Safepoint(safepoint) => record_timestamp(safepoint.end),
            Event::AllocationStall(time, _) | Event::RelocationStall(time, _) => record_timestamp(time),
            Event::Collector(collector) => self.collector = Some(collector),
            Event::Version(version) => {
                self.version =
                    String::from_utf8_lossy(&version[..version.len().min(MAX_VERSION_BYTES)]).into_owned()
            }
            Event::Processors(count) => self.processors = Some(count),
            Event::Memory(bytes) => self.memory = Some(bytes),
            Event::HeapMax(bytes) => self.heap_max = Some(bytes),
            Event::HeapCommitted(bytes) => self.heap_committed = Some(bytes),
            Event::HeapLive(bytes) => self.heap_live = Some(bytes),
            Event::HeapSpace(usage) => self.heap_spaces[usage.space as usize] = Some(usage.after),
            Event::HeapSpaceUsed(space, bytes) => self.heap_spaces[space as usize] = Some(bytes),
            Event::Metaspace(usage) => self.metaspace = Some(usage.after),
            Event::Heap(heap) => {
                self.heap_before = Some(heap.before);
                self.heap_after = Some(heap.after);
                self.heap_committed = heap.committed.or(self.heap_committed);
                self.heap_live = heap.is_live_set.then_some(heap.after).or(self.heap_live);
            }
            _ => {}
        }
    }

    /// Yields the usage of each space that the log has shown.
    pub fn list_heap_spaces(&self) -> impl Iterator<Item = (HeapSpace, u64)> {
        HeapSpace::ALL.into_iter().zip(self.heap_spaces).filter_map(|(space, bytes)| Some((space, bytes?)))
    }

    /// Converts to the form in the state file.
    pub fn to_record(&self) -> GaugesRecord {
        GaugesRecord {
            jdk_version: (!self.version.is_empty()).then(|| self.version.clone()),
            collector: self.collector,
            processor_count: self.processors,
            memory_bytes: self.memory,
            heap_before_bytes: self.heap_before,
            heap_after_bytes: self.heap_after,
            heap_committed_bytes: self.heap_committed,
            heap_max_bytes: self.heap_max,
            heap_live_bytes: self.heap_live,
            heap_space_bytes: self.list_heap_spaces().collect(),
            metaspace_bytes: self.metaspace,
            last_event_timestamp: self.last_event,
            capabilities: self.capabilities.to_record(),
        }
    }

    /// Restores from the state file.
    pub fn from_record(record: GaugesRecord) -> Gauges {
        let mut heap_spaces = [None; HeapSpace::ALL.len()];
        for (space, bytes) in record.heap_space_bytes {
            heap_spaces[space as usize] = Some(bytes);
        }
        Gauges {
            heap_spaces,
            version: record.jdk_version.unwrap_or_default(),
            collector: record.collector,
            processors: record.processor_count,
            memory: record.memory_bytes,
            heap_before: record.heap_before_bytes,
            heap_after: record.heap_after_bytes,
            heap_committed: record.heap_committed_bytes,
            heap_max: record.heap_max_bytes,
            heap_live: record.heap_live_bytes,
            metaspace: record.metaspace_bytes,
            last_event: record.last_event_timestamp,
            capabilities: LogCapabilities::from_record(record.capabilities),
        }
    }
}
