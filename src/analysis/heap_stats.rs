//! [`HeapStats`]: the sizes from which the live set, its growth and the right heap size are derived.
//!
//! The usage after any collection is an upper bound of the live set. It is a *sample* of the live set only if the
//! collection covered the old generation. A sample is exact after a Full GC. After a concurrent cycle it includes what
//! was allocated during the cycle. ZGC can also log the bytes that it has marked, which exclude that allocation.

use super::live_set_growth::{LiveSetGrowth, LiveSetHistory, SampleSource};
use super::pause_cause::{PauseCause, PauseOutline};
use crate::event::{Collector, Event, GcKind, GcSetting, Generation, Heap, HeapSpace, Time};

/// Sizes are logged in whole mebibytes, so a smaller difference is no evidence of allocation.
const SIZE_RESOLUTION_BYTES: u64 = 1 << 20;

/// The heap's statistics over all runs. Sizes are in bytes, and zero if the log has not shown them.
#[derive(Clone, Debug, Default)]
pub struct HeapStats {
    /// The highest usage after any collection.
    pub peak_after_bytes: u64,
    /// The highest usage after a Full GC that a lack of heap caused.
    pub peak_after_full_gc_bytes: u64,
    /// The highest usage of metaspace or the permanent generation.
    pub peak_metaspace_bytes: u64,
    /// The total by which young collections increased the usage after a collection, which estimates promotion.
    pub retained_bytes: u64,
    /// The highest sample of the live set.
    peak_sample_bytes: u64,
    /// The value of `peak_after_bytes` at the latest sample.
    sampled_peak_after_bytes: u64,
    /// The largest heap of the earlier runs that lacked heap.
    earlier_pressured_heap_bytes: u64,
    /// The largest growth of the live set that an earlier run, or this one before its heap was exhausted, has shown.
    earlier_growth: Option<Box<LiveSetGrowth>>,
    pub run: RunHeapStats,
}

/// The heap's statistics in the current run.
#[derive(Clone, Debug, Default)]
pub struct RunHeapStats {
    /// The highest committed size. If the log has none, the highest usage.
    pub peak_committed_bytes: u64,
    /// The highest capacity of the young generation.
    pub peak_young_capacity_bytes: u64,
    /// The size of a G1 or Shenandoah region.
    pub region_bytes: u64,
    /// The committed size at the first collection that logged one.
    first_committed_bytes: Option<u64>,
    max_bytes: u64,
    collector: Option<Collector>,
    pressure: Pressure,
    history: LiveSetHistory,
    marked_live_set: MarkedLiveSet,
    g1_sample: G1Sample,
    /// The lowest usage after a pause of the open cycle. G1's Remark frees the regions that are all garbage.
    lowest_cycle_bytes: Option<u64>,
    /// The end of the latest collection, and the usage after it.
    latest_collection: (Time, u64),
    /// Whether a failed allocation has caused a Full GC, and nothing has been allocated since.
    is_allocation_pending: bool,
}

/// The worst lack of heap that a run has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Pressure {
    #[default]
    Absent,
    Present,
    Exhausted,
}

/// G1 frees the garbage that a cycle has found in several mixed collections, or in none if there is little. The sample
/// of a cycle is therefore the lowest usage from its own pauses to its last mixed collection.
#[derive(Clone, Copy, Debug, Default)]
enum G1Sample {
    #[default]
    NotOpen,
    /// A cycle has ended. The value is the lowest usage after its own pauses and any collection since.
    BeforeMixed(u64),
    /// Mixed collections have begun. The value is as before.
    InMixed(u64),
}

/// The live set according to the `Live:` rows of ZGC's tables.
#[derive(Clone, Debug, Default)]
struct MarkedLiveSet {
    /// What the latest major cycle has marked in the young generation.
    young_bytes: Option<u64>,
    /// The total of the whole-heap cycle in progress. Its end line gives the sample's time.
    pending_bytes: Option<u64>,
    history: LiveSetHistory,
}

impl MarkedLiveSet {
    /// Records the marked `bytes` of `generation`. A major cycle collects the young generation before the old one.
    fn record_generation(&mut self, generation: Option<Generation>, bytes: u64) {
        match generation {
            Some(Generation::Young) => self.young_bytes = Some(bytes),
            Some(Generation::Old) => {
                self.pending_bytes = self.young_bytes.map(|young_bytes| young_bytes.saturating_add(bytes));
            }
            None => self.pending_bytes = Some(bytes),
        }
    }

    /// Moves `pending_bytes`, if there are any, into the history as the sample of the cycle that ended at `end`.
    fn record_cycle_end(&mut self, end: Time) {
        if let Some(bytes) = self.pending_bytes.take() {
            self.history.record_sample(end, bytes, SampleSource::Cycle);
        }
    }
}

impl HeapStats {
    /// Records the sizes and settings that `event` has, other than those of [`Event::Heap`] and metaspace.
    #[inline]
    pub fn record_event(&mut self, event: &Event<'_>) {
        let run = &mut self.run;
        match *event {
            Event::Collector(collector) => run.collector = Some(collector),
            Event::HeapMax(bytes) => run.max_bytes = bytes,
            Event::HeapCommitted(bytes) => run.peak_committed_bytes = run.peak_committed_bytes.max(bytes),
            Event::HeapLive(bytes) => self.record_sample(bytes, SampleSource::Cycle),
            Event::MarkedLive(generation, bytes) => run.marked_live_set.record_generation(generation, bytes),
            Event::HeapSpace(usage) if usage.space == HeapSpace::Young => {
                run.peak_young_capacity_bytes =
                    run.peak_young_capacity_bytes.max(usage.capacity.unwrap_or(0));
            }
            Event::Setting(GcSetting::RegionSize(bytes)) => run.region_bytes = bytes,
            _ => {}
        }
    }

    pub fn record_metaspace(&mut self, used_bytes: u64) {
        self.peak_metaspace_bytes = self.peak_metaspace_bytes.max(used_bytes);
    }

    /// Updates the peaks, the estimate of promotion, the pending allocation and G1's open sample with the sizes of a
    /// collection. Records a sample of the live set if the collection gives or completes one. `pause` is the latest
    /// pause before it.
    #[inline]
    pub fn record_collection(&mut self, heap: &Heap, pause: &PauseOutline) {
        let previous_after = self.run.latest_collection.1;
        self.run.peak_committed_bytes =
            self.run.peak_committed_bytes.max(heap.committed.unwrap_or(heap.before));
        self.run.first_committed_bytes = self.run.first_committed_bytes.or(heap.committed);
        self.peak_after_bytes = self.peak_after_bytes.max(heap.after);
        if pause.kind == GcKind::Young && previous_after > 0 {
            self.retained_bytes =
                self.retained_bytes.saturating_add(heap.after.saturating_sub(previous_after));
        }
        self.run.is_allocation_pending = match pause.kind {
            GcKind::Full => matches!(pause.cause, PauseCause::FailedAllocation | PauseCause::Humongous),
            _ => self.run.is_allocation_pending && !self.has_allocated_before(heap),
        };
        if pause.is_full_gc_under_pressure() {
            self.peak_after_full_gc_bytes = self.peak_after_full_gc_bytes.max(heap.after);
        }

        if pause.kind == GcKind::Cycle {
            self.run.lowest_cycle_bytes =
                Some(heap.after.min(self.run.lowest_cycle_bytes.unwrap_or(u64::MAX)));
        }
        let is_g1_mixed = pause.kind == GcKind::Mixed && self.run.collector == Some(Collector::G1);
        match self.run.g1_sample {
            G1Sample::NotOpen if is_g1_mixed => self.run.g1_sample = G1Sample::InMixed(heap.after),
            G1Sample::BeforeMixed(bytes) | G1Sample::InMixed(bytes) if is_g1_mixed => {
                self.run.g1_sample = G1Sample::InMixed(bytes.min(heap.after));
            }
            G1Sample::BeforeMixed(bytes) => self.run.g1_sample = G1Sample::BeforeMixed(bytes.min(heap.after)),
            G1Sample::InMixed(_) if pause.kind == GcKind::Young => self.close_g1_sample(),
            _ => {}
        }
        self.run.latest_collection = (heap.end, heap.after);
        if heap.is_live_set && !is_g1_mixed {
            self.run.g1_sample = G1Sample::NotOpen;
            let source = if pause.kind == GcKind::Full { SampleSource::FullGc } else { SampleSource::Cycle };
            self.record_sample(heap.after, source);
            self.run.marked_live_set.record_cycle_end(heap.end);
        }
    }

    /// Whether `heap` belongs to a second Full GC for the same allocation although at least 30% of the heap is free.
    ///
    /// HotSpot makes that attempt just before it throws `OutOfMemoryError`. Call this before recording `heap`.
    #[inline]
    pub fn is_oversized_allocation(&self, heap: &Heap, pause: &PauseOutline) -> bool {
        self.run.is_allocation_pending
            && pause.is_full_gc_under_pressure()
            && !self.has_allocated_before(heap)
            && heap.after / 7 < self.run.get_heap_bytes() / 10
            // If it frees much, it has cleared soft references, and the allocation may have succeeded.
            && heap.after >= heap.before / 2
    }

    /// Whether the usage rose between the latest collection and the one of `heap`.
    fn has_allocated_before(&self, heap: &Heap) -> bool {
        heap.before > self.run.latest_collection.1.saturating_add(SIZE_RESOLUTION_BYTES)
    }

    /// Records the end of a concurrent cycle, which under G1 closes one sample and opens the next.
    pub fn record_cycle_end(&mut self) {
        if self.run.collector == Some(Collector::G1) {
            self.close_g1_sample();
            if let bytes @ 1.. = self.run.lowest_cycle_bytes.take().unwrap_or(self.run.latest_collection.1) {
                self.run.g1_sample = G1Sample::BeforeMixed(bytes);
            }
        }
    }

    /// Records G1's open sample, if there is one, and resets it to `NotOpen`.
    fn close_g1_sample(&mut self) {
        if let G1Sample::BeforeMixed(bytes) | G1Sample::InMixed(bytes) =
            std::mem::take(&mut self.run.g1_sample)
        {
            self.record_sample(bytes, SampleSource::Cycle);
        }
    }

    /// Records a sample of the live set at the time of the latest collection.
    fn record_sample(&mut self, live_bytes: u64, source: SampleSource) {
        self.peak_sample_bytes = self.peak_sample_bytes.max(live_bytes);
        self.sampled_peak_after_bytes = self.peak_after_bytes;
        self.run.history.record_sample(self.run.latest_collection.0, live_bytes, source);
    }

    /// Records that the current run has lacked heap.
    pub fn record_pressure(&mut self) {
        self.run.pressure = self.run.pressure.max(Pressure::Present);
    }

    /// Records that a collection left the heap full. The first time in a run, this keeps the growth up to here, because
    /// an `OutOfMemoryError` can release the leaked objects.
    pub fn record_exhaustion(&mut self) {
        if self.run.pressure != Pressure::Exhausted {
            self.run.pressure = Pressure::Exhausted;
            self.earlier_growth = self.find_largest_growth().map(Box::new);
        }
    }

    /// Keeps the largest growth and the largest heap under pressure, and resets the current run's statistics.
    pub fn end_run(&mut self) {
        self.earlier_growth = self.find_largest_growth().map(Box::new);
        self.earlier_pressured_heap_bytes = self.get_pressured_heap_bytes();
        self.run = RunHeapStats::default();
    }

    /// Whether the collector frees the old generation without Full GCs.
    pub fn has_concurrent_collector(&self) -> bool {
        self.run.collector.is_some_and(|collector| !super::jdk::needs_full_gcs(collector))
    }

    /// Returns the largest sustained growth of the live set within a single run. Prefers ZGC's marked bytes to
    /// the usage.
    pub fn find_largest_growth(&self) -> Option<LiveSetGrowth> {
        let marked_history = &self.run.marked_live_set.history;
        let history = if marked_history.is_empty() { &self.run.history } else { marked_history };
        let current_growth = history.detect_growth(self.run.get_heap_bytes(), self.run.latest_collection.0);
        let candidates = current_growth.into_iter().chain(self.earlier_growth.as_deref().copied());
        candidates.max_by_key(|growth| growth.final_bytes.saturating_sub(growth.initial_bytes))
    }

    /// Returns the highest usage after a Full GC under pressure, or else the highest sample of the live set. Returns
    /// `None` if no collection has covered the old generation.
    pub fn get_peak_live_bytes(&self) -> Option<u64> {
        // When cycles fall behind, their samples are mostly garbage, and only a Full GC gives the live set.
        [self.peak_after_full_gc_bytes, self.peak_sample_bytes].into_iter().find(|&bytes| bytes > 0)
    }

    /// Returns the live set without floating garbage: the peak after a Full GC under pressure, or else the lowest
    /// sample in the second half of the current run, or else the peak of the earlier runs.
    pub fn get_settled_live_bytes(&self) -> Option<u64> {
        match self.peak_after_full_gc_bytes {
            0 => self.run.history.find_recent_minimum().or(self.get_peak_live_bytes()),
            bytes => Some(bytes),
        }
    }

    /// Returns a size that the live set is known not to have exceeded, or `None` if no collection has sizes.
    ///
    /// That is the peak live set, unless the old generation has grown well beyond what any collection has examined. It
    /// is then the highest usage after any collection.
    pub fn get_live_upper_bound(&self) -> Option<u64> {
        let is_sample_current = self.sampled_peak_after_bytes >= self.peak_after_bytes / 5 * 4;
        let peak_live_bytes = self.get_peak_live_bytes().filter(|_| is_sample_current);
        peak_live_bytes.or((self.peak_after_bytes > 0).then_some(self.peak_after_bytes))
    }

    /// Returns the largest committed size of any run that lacked heap, or zero if there was no such run. A run that
    /// exhausted its heap counts with its maximum size.
    pub fn get_pressured_heap_bytes(&self) -> u64 {
        let current_bytes = match self.run.pressure {
            Pressure::Absent => 0,
            Pressure::Present => self.run.peak_committed_bytes,
            Pressure::Exhausted => self.run.get_heap_bytes(),
        };
        current_bytes.max(self.earlier_pressured_heap_bytes)
    }
}

impl RunHeapStats {
    /// Whether the log shows that the heap has kept its size, apart from the resizing of survivor spaces.
    pub fn has_constant_size(&self) -> bool {
        self.first_committed_bytes >= Some(self.peak_committed_bytes / 4 * 3)
    }

    /// Returns the maximum heap size if the log names it, and otherwise the largest size that the heap has had.
    pub fn get_heap_bytes(&self) -> u64 {
        self.max_bytes.max(self.peak_committed_bytes)
    }
}
