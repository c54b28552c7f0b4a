//! Detects an exhausted heap: a collection of the whole heap that left it full.
//!
//! [`ExhaustionDetector`] emits [`Failure::HeapExhausted`], and remembers the latest one for the run's exit reason.
//! An alert pages on this failure, so a collection counts only if the heap is full and cannot grow.

use crate::event::{Collector, Event, Failure, Nanos, SECOND, Sink, Time};
use crate::parser::size::SizeChange;
use crate::state::schema::gc_state::{ExhaustionRecord, HeapFailureRecord};

/// A heap is full if at least this share of its capacity cannot be allocated from.
const FULL_PERCENT: u64 = 95;
/// The same for Shenandoah, which reserves 5% for evacuation, and for ZGC after an `Out Of Memory` line.
const NEARLY_FULL_PERCENT: u64 = 90;
/// Where the log omits the old generation, a heap that is full except for a survivor space has at least this share.
const FULL_EXCEPT_SURVIVOR_PERCENT: u64 = 80;
/// Eden is at least half of the young generation's logged capacity. The margin is for sizes rounded to megabytes.
const FULL_EDEN_PERCENT: u64 = 40;
/// The logged capacity omits one survivor space, which is at most a third of the heap.
const MIN_GROWN_CAPACITY_PERCENT: u64 = 66;
/// A collection made no progress if it freed less than this share of the heap's capacity.
const MIN_FREED_PERCENT: u64 = 2;
/// A failure is the exit reason if the run ends within this time after it.
const MAX_TIME_TO_EXIT: Nanos = 60 * SECOND;
/// The same limit as a number of collections, for a log without clocks.
const MAX_COLLECTIONS_TO_EXIT: u32 = 10;

/// The latest [`Failure::HeapExhausted`] of a run.
#[derive(Clone, Copy, Debug)]
struct HeapFailure {
    time: Time,
    later_collection_count: u32,
}

/// The state of heap exhaustion detection for one run.
#[derive(Clone, Debug, Default)]
pub struct ExhaustionDetector {
    /// The maximum heap size, if the log has named it.
    max_heap_bytes: Option<u64>,
    /// The old generation's sizes in the current pause.
    old_generation: Option<SizeChange>,
    /// Whether a failed allocation caused the latest Full GC.
    is_allocation_failure: bool,
    /// Whether a young collection has run since the previous Full GC.
    has_young_collection: bool,
    /// The heap's capacity after the previous Full GC, if that left the heap full or nearly full.
    previous_full_capacity: Option<u64>,
    /// What ZGC has reclaimed since the end of its previous whole-heap cycle. `None` without the heap tables.
    zgc_reclaimed_bytes: Option<u64>,
    /// Whether ZGC's latest whole-heap cycle left the heap nearly full and has not counted as a failure.
    is_zgc_nearly_full: bool,
    latest_failure: Option<HeapFailure>,
}

impl ExhaustionDetector {
    /// Records and emits the maximum heap size.
    pub fn record_max_heap(&mut self, bytes: u64, sink: &mut impl Sink) {
        self.max_heap_bytes = Some(bytes);
        sink.handle_event(Event::HeapMax(bytes));
    }

    /// Records the old generation's sizes in the current pause.
    pub fn record_old_generation(&mut self, sizes: SizeChange) {
        self.old_generation = Some(sizes);
    }

    /// Sets `is_allocation_failure` from the `cause` of a Full GC, whose sizes follow. An empty cause counts as one.
    pub fn record_full_gc_cause(&mut self, cause: &[u8]) {
        // JDK 7 and Shenandoah log no cause on the pause's line.
        self.is_allocation_failure = matches!(cause, b"" | b"Allocation Failure" | b"Ergonomics")
            || cause.starts_with(b"G1 ") && cause != b"G1 Periodic Collection"
            || cause.starts_with(b"GCLocker");
    }

    /// Counts a collection that did not cover the whole heap, sets `has_young_collection`, and clears `old_generation`.
    #[inline]
    pub fn record_partial_collection(&mut self) {
        self.has_young_collection = true;
        self.old_generation = None;
        self.count_collection();
    }

    /// Records the heap's sizes around a Full GC that ended at `end`, and emits a failure if it left the heap full and
    /// unable to grow.
    ///
    /// Updates `previous_full_capacity`, and clears `has_young_collection` and `old_generation`.
    pub fn record_full_gc(
        &mut self,
        end: Time,
        heap: SizeChange,
        collector: Option<Collector>,
        sink: &mut impl Sink,
    ) {
        self.count_collection();
        // Native Image logs no capacity, and can use all of its maximum.
        let native_capacity = self.max_heap_bytes.filter(|_| collector == Some(Collector::NativeSerial));
        let heap = SizeChange { capacity: heap.capacity.or(native_capacity), ..heap };
        let full_capacity = heap.capacity.filter(|&capacity| self.is_heap_full(heap, capacity, collector));
        if full_capacity.is_some_and(|capacity| !self.can_heap_grow(capacity, collector)) {
            self.emit_failure(end, sink);
        }
        let is_nearly_full =
            |&capacity: &u64| is_at_least_percent(heap.after, FULL_EXCEPT_SURVIVOR_PERCENT, capacity);
        self.previous_full_capacity = full_capacity.or(heap.capacity.filter(is_nearly_full));
        self.has_young_collection = false;
        self.old_generation = None;
    }

    /// Whether a Full GC with the sizes `heap` left almost none of `capacity` usable for allocation.
    fn is_heap_full(&self, heap: SizeChange, capacity: u64, collector: Option<Collector>) -> bool {
        let is_shenandoah = collector == Some(Collector::Shenandoah);
        let full_percent = if is_shenandoah { NEARLY_FULL_PERCENT } else { FULL_PERCENT };
        if is_at_least_percent(heap.after, full_percent, capacity) {
            return true;
        }
        // The capacity includes a survivor space that allocation cannot use, so Parallel fails at 88% of it.
        // After a failed allocation with no young collection in between, eden was full before the collection.
        // The usable space is then what the collection freed, plus what is free in the old generation.
        if !self.is_allocation_failure || self.has_young_collection {
            return false;
        }
        let Some(SizeChange { after: old_used_bytes, capacity: Some(old_capacity), .. }) =
            self.old_generation
        else {
            return is_at_least_percent(heap.after, FULL_EXCEPT_SURVIVOR_PERCENT, capacity)
                && !is_at_least_percent(heap.get_freed_bytes(), MIN_FREED_PERCENT, capacity);
        };
        let usable_bytes = heap.get_freed_bytes().saturating_add(old_capacity.saturating_sub(old_used_bytes));
        let young_used_bytes = heap.after.saturating_sub(old_used_bytes);
        is_at_least_percent(capacity.saturating_sub(usable_bytes), FULL_PERCENT, capacity)
            && is_at_least_percent(young_used_bytes, FULL_EDEN_PERCENT, capacity.saturating_sub(old_capacity))
    }

    /// Whether a full heap of `capacity` bytes may still be expanded.
    fn can_heap_grow(&self, capacity: u64, collector: Option<Collector>) -> bool {
        match (self.max_heap_bytes, collector) {
            (Some(max), _) if is_at_least_percent(capacity, FULL_PERCENT, max) => false,
            (Some(max), _) if !is_at_least_percent(capacity, MIN_GROWN_CAPACITY_PERCENT, max) => true,
            // G1 expands the heap to its maximum before a failed allocation causes a Full GC.
            (None, Some(Collector::G1)) => !self.is_allocation_failure,
            // The other collectors resize later, so only the next Full GC shows whether the heap grew.
            _ => {
                !self.is_allocation_failure
                    || self.previous_full_capacity.is_none_or(|previous| previous < capacity)
            }
        }
    }

    /// Adds the `bytes` of a `Reclaimed:` row of ZGC's heap tables to `zgc_reclaimed_bytes`.
    pub fn record_zgc_reclaimed(&mut self, bytes: u64) {
        self.zgc_reclaimed_bytes = Some(self.zgc_reclaimed_bytes.unwrap_or(0).saturating_add(bytes));
    }

    /// Records a ZGC cycle of the whole heap that left `used_percent` of the maximum heap in use. Updates
    /// `is_zgc_nearly_full`, and clears `zgc_reclaimed_bytes`.
    ///
    /// Emits a failure if the heap is full and less than `MIN_FREED_PERCENT` of it was reclaimed. The application
    /// allocates during a cycle, so a full heap alone does not show that the cycle freed nothing.
    #[inline]
    pub fn record_zgc_cycle(&mut self, end: Time, used_percent: u64, sink: &mut impl Sink) {
        self.count_collection();
        self.is_zgc_nearly_full = used_percent >= NEARLY_FULL_PERCENT;
        let reclaimed_bytes = self.zgc_reclaimed_bytes.take();
        if used_percent >= FULL_PERCENT
            && let Some((reclaimed_bytes, max)) = reclaimed_bytes.zip(self.max_heap_bytes)
            && !is_at_least_percent(reclaimed_bytes, MIN_FREED_PERCENT, max)
        {
            self.emit_failure(end, sink);
        }
    }

    /// Emits a failure for ZGC's `Out Of Memory` line if `is_zgc_nearly_full` is set. The line proves that the latest
    /// cycle did not free enough.
    pub fn record_zgc_out_of_memory(&mut self, time: Time, sink: &mut impl Sink) {
        if self.is_zgc_nearly_full {
            self.emit_failure(time, sink);
        }
    }

    /// Increments the number of collections since the latest failure, if there is one.
    #[inline]
    fn count_collection(&mut self) {
        if let Some(failure) = &mut self.latest_failure {
            failure.later_collection_count = failure.later_collection_count.saturating_add(1);
        }
    }

    /// Emits [`Failure::HeapExhausted`], stores it as the latest failure, and clears `is_zgc_nearly_full`.
    #[cold]
    fn emit_failure(&mut self, time: Time, sink: &mut impl Sink) {
        self.is_zgc_nearly_full = false;
        self.latest_failure = Some(HeapFailure { time, later_collection_count: 0 });
        sink.handle_event(Event::Failure(time, Failure::HeapExhausted));
    }

    /// Whether the heap was exhausted shortly before `end`, or by the run's last collection.
    ///
    /// Later collections may have freed the heap: a task that fails with `OutOfMemoryError` releases its data.
    pub fn was_exhausted_before(&self, end: Time) -> bool {
        self.latest_failure.is_some_and(|failure| match end.duration_since(failure.time) {
            Some(elapsed) => elapsed <= MAX_TIME_TO_EXIT || failure.later_collection_count == 0,
            None => failure.later_collection_count <= MAX_COLLECTIONS_TO_EXIT,
        })
    }

    pub fn to_record(&self) -> ExhaustionRecord {
        ExhaustionRecord {
            max_heap_bytes: self.max_heap_bytes,
            old_generation: self.old_generation.map(Into::into),
            is_allocation_failure: self.is_allocation_failure,
            has_young_collection: self.has_young_collection,
            previous_full_capacity: self.previous_full_capacity,
            zgc_reclaimed_bytes: self.zgc_reclaimed_bytes,
            is_zgc_nearly_full: self.is_zgc_nearly_full,
            latest_failure: self.latest_failure.map(|failure| HeapFailureRecord {
                time: failure.time.into(),
                later_collection_count: failure.later_collection_count,
            }),
        }
    }

    pub fn from_record(record: ExhaustionRecord) -> ExhaustionDetector {
        ExhaustionDetector {
            max_heap_bytes: record.max_heap_bytes,
            old_generation: record.old_generation.map(Into::into),
            is_allocation_failure: record.is_allocation_failure,
            has_young_collection: record.has_young_collection,
            previous_full_capacity: record.previous_full_capacity,
            zgc_reclaimed_bytes: record.zgc_reclaimed_bytes,
            is_zgc_nearly_full: record.is_zgc_nearly_full,
            latest_failure: record.latest_failure.map(|failure| HeapFailure {
                time: failure.time.into(),
                later_collection_count: failure.later_collection_count,
            }),
        }
    }
}

/// Whether `part` is at least `percent` of a `total` that is not zero.
fn is_at_least_percent(part: u64, percent: u64, total: u64) -> bool {
    total > 0 && u128::from(part) * 100 >= u128::from(total) * u128::from(percent)
}
