//! Reads the calls and collections of one chunk, in the order in which they ended.
//!
//! Each JVM thread buffers its own events, so a file is ordered only from one flush to the next. [`ChunkReader`]
//! therefore scans events in batches that end at a flush, and sorts each batch. The reader's state can be rebuilt from
//! the file and a [`ChunkPosition`], so only that position is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::constant_pools::{CHECKPOINT_EVENT_TYPE_ID, resolve_stacks};
use super::decoder::RandomAccess;
use super::header::{ChunkHeader, HEADER_BYTES};
use super::metadata::read_schema;
use super::schema::{ChunkSchema, KnownField, KnownType};
use super::{DecodeError, RecordingItem};
use crate::callers::stack::CallStack;

/// A batch with this many events ends at the next JFR checkpoint event, which follows the events of a flush.
const SOFT_BATCH_LIMIT: usize = 1 << 15;
/// A batch with this many events ends immediately.
const HARD_BATCH_LIMIT: usize = 1 << 17;
/// The maximum number of stacks that are resolved together and cached.
const MAX_CACHED_STACKS: usize = 512;
/// The minimum length of one scan. Starting a scan costs as much as scanning a few kilobytes.
const MIN_SCAN_BYTES: usize = 4096;

/// The read position in a chunk. It is valid for every copy of that chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkPosition {
    /// The offset of the current batch.
    pub batch_start: u64,
    /// The end offset of the current batch. It is valid only if `yielded_count` is above zero.
    pub batch_end: u64,
    /// The number of the batch's events that have been returned.
    pub yielded_count: usize,
}

impl Default for ChunkPosition {
    fn default() -> Self {
        ChunkPosition::from_offset(HEADER_BYTES)
    }
}

impl ChunkPosition {
    /// Returns the position before the first event of the batch that starts at the offset `batch_start`.
    fn from_offset(batch_start: u64) -> ChunkPosition {
        ChunkPosition { batch_start, batch_end: 0, yielded_count: 0 }
    }

    /// Returns whether reading can continue in the chunk of `header`. An older copy can be too short for the batch.
    pub fn has_unread_events(&self, header: &ChunkHeader) -> bool {
        self.batch_start < header.size && self.batch_end <= header.size
    }
}

/// The type of a decoded event. A collection sorts before the call that waited for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum DecodedEventType {
    Collection,
    Call,
}

/// A `jdk.SystemGC` or `jdk.GarbageCollection` event. Events sort by their end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct DecodedEvent {
    end_ticks: u64,
    event_type: DecodedEventType,
    start_ticks: u64,
    /// The stack trace key of a call, or the GC id of a collection.
    key: u64,
}

/// The decoded events of a range of the chunk.
#[derive(Debug, Default)]
struct EventBatch {
    events: Vec<DecodedEvent>,
    /// The offset at which scanning continues, or zero before the first scan.
    scan_offset: u64,
    /// Whether `events` is complete and sorted.
    is_complete: bool,
    /// An error in scanning the batch or in resolving its stacks. It is returned after `events`.
    deferred_error: Option<DecodeError>,
}

/// Reads one chunk of the file `F`.
#[derive(Debug)]
pub struct ChunkReader<F> {
    file: F,
    header: ChunkHeader,
    schema: ChunkSchema,
    batch: EventBatch,
    /// The resolved stacks, by stack trace key.
    stack_cache: BTreeMap<u64, Arc<CallStack>>,
}

impl<F: RandomAccess> ChunkReader<F> {
    /// Reads the metadata of the chunk `header`. Fails with `MissingEventType` if it does not declare `jdk.SystemGC`.
    pub fn new(file: F, header: ChunkHeader) -> Result<Self, DecodeError> {
        let schema = read_schema(&mut header.create_decoder(&file), header.metadata_offset)?;
        if schema.find_type_id(KnownType::SystemGc).is_none() {
            return Err(DecodeError::MissingEventType);
        }
        Ok(ChunkReader { file, header, schema, batch: EventBatch::default(), stack_cache: BTreeMap::new() })
    }

    pub fn get_header(&self) -> &ChunkHeader {
        &self.header
    }

    /// Continues with the `header` of a later flush of the same chunk. Reads the metadata again if its offset has
    /// changed.
    pub fn update_header(&mut self, header: ChunkHeader) -> Result<(), DecodeError> {
        if header.metadata_offset != self.header.metadata_offset {
            self.schema = read_schema(&mut header.create_decoder(&self.file), header.metadata_offset)?;
        }
        self.header = header;
        Ok(())
    }

    /// Returns the item at `position`, and advances `position`.
    ///
    /// If the batch is incomplete, scans about `byte_budget` bytes instead, and subtracts them from `byte_budget`.
    /// The item is then `RecordingItem::NoEvent`, although no event is lost.
    pub fn read_next_item(
        &mut self,
        position: &mut ChunkPosition,
        byte_budget: &mut usize,
    ) -> Result<RecordingItem, DecodeError> {
        if !self.batch.is_complete {
            self.fill_batch(position, byte_budget);
            return Ok(RecordingItem::NoEvent);
        }
        let Some(&event) = self.batch.events.get(position.yielded_count) else {
            return self.finish_batch(position);
        };
        let span = self.header.convert_ticks(event.start_ticks, event.end_ticks);
        let item = match event.event_type {
            DecodedEventType::Call => {
                RecordingItem::Call(span, self.get_or_resolve_stack(event.key, position.yielded_count))
            }
            DecodedEventType::Collection => RecordingItem::Collection(span, event.key as u32),
        };
        position.batch_end = self.batch.scan_offset;
        position.yielded_count += 1;
        Ok(item)
    }

    /// Moves `position` past a batch whose events have all been returned.
    ///
    /// Returns the batch's error if it has one, `Flush` if it ends at the chunk's flushed size, and otherwise
    /// `NoEvent`.
    fn finish_batch(&mut self, position: &mut ChunkPosition) -> Result<RecordingItem, DecodeError> {
        let batch = std::mem::take(&mut self.batch);
        *position = ChunkPosition::from_offset(batch.scan_offset);
        match batch.deferred_error {
            Some(error) => Err(error),
            None if batch.scan_offset == self.header.size => {
                Ok(RecordingItem::Flush(self.header.get_flushed_span()))
            }
            None => Ok(RecordingItem::NoEvent),
        }
    }

    /// Scans about `byte_budget` more bytes of the batch at `position`, and sorts the batch when it is complete.
    ///
    /// Subtracts the scanned bytes from `byte_budget`. An error completes the batch, and is stored in its
    /// `deferred_error`.
    fn fill_batch(&mut self, position: &ChunkPosition, byte_budget: &mut usize) {
        let start_offset = self.batch.scan_offset.max(position.batch_start);
        self.batch.scan_offset = start_offset;
        // A batch that was partly returned before a restart must get the same events, even if the chunk has grown.
        let end_offset = if position.yielded_count > 0 { position.batch_end } else { self.header.size };
        let budget_offset = start_offset.saturating_add((*byte_budget).max(MIN_SCAN_BYTES) as u64);
        match self.scan_events(end_offset, budget_offset) {
            Ok(is_complete) => self.batch.is_complete = is_complete,
            Err(error) => {
                self.batch.deferred_error = Some(error);
                self.batch.is_complete = true;
            }
        }
        let scanned_bytes = usize::try_from(self.batch.scan_offset - start_offset).unwrap_or(usize::MAX);
        *byte_budget = byte_budget.saturating_sub(scanned_bytes);
        if self.batch.is_complete {
            self.batch.events.sort_unstable();
        }
    }

    /// Adds the events before `end_offset` to the batch. Returns false if the scan stopped early at `budget_offset`,
    /// and true if the batch is complete.
    ///
    /// Advances the batch's `scan_offset`. The batch is also complete at `SOFT_BATCH_LIMIT` or `HARD_BATCH_LIMIT`.
    fn scan_events(&mut self, end_offset: u64, budget_offset: u64) -> Result<bool, DecodeError> {
        let call_type_id = self.schema.find_type_id(KnownType::SystemGc);
        let collection_type_id = self.schema.find_type_id(KnownType::GarbageCollection);
        let mut decoder = self.header.create_decoder(&self.file);
        while self.batch.scan_offset < end_offset {
            if self.batch.scan_offset >= budget_offset {
                return Ok(false);
            }
            let event = decoder.enter_event(self.batch.scan_offset)?;
            let decoded_type = match Some(event.type_id) {
                type_id if type_id == call_type_id => Some((DecodedEventType::Call, KnownField::StackTrace)),
                type_id if type_id == collection_type_id => {
                    Some((DecodedEventType::Collection, KnownField::GcId))
                }
                _ => None,
            };
            if let Some((event_type, key_field)) = decoded_type {
                let layout = self.schema.get_layout(event.type_id)?;
                let fields = [KnownField::StartTime, KnownField::Duration, key_field];
                let [start_ticks, duration, key] =
                    self.schema.read_integer_fields(&mut decoder, layout, fields)?;
                // The tick counters of two cores can differ enough to make a duration negative.
                let duration = duration.cast_signed().max(0).cast_unsigned();
                let end_ticks = start_ticks.saturating_add(duration);
                self.batch.events.push(DecodedEvent { end_ticks, event_type, start_ticks, key });
            }
            self.batch.scan_offset = event.end;
            let batch_limit =
                if event.type_id == CHECKPOINT_EVENT_TYPE_ID { SOFT_BATCH_LIMIT } else { HARD_BATCH_LIMIT };
            if self.batch.events.len() >= batch_limit {
                break;
            }
        }
        Ok(true)
    }

    /// Returns the stack `stack_key` of the batch's call at `event_index`. It is empty if no constant pool has it.
    ///
    /// A cache miss also resolves and caches the stacks of the following calls.
    fn get_or_resolve_stack(&mut self, stack_key: u64, event_index: usize) -> Arc<CallStack> {
        if !self.stack_cache.contains_key(&stack_key) {
            self.fill_stack_cache(event_index);
        }
        self.stack_cache.get(&stack_key).cloned().unwrap_or_default()
    }

    /// Resolves the stacks of as many of the batch's calls from `start_index` on as the cache can hold. Resolving reads
    /// all constant pools, whatever the number of stacks.
    ///
    /// If resolving fails, caches empty stacks and stores the error in the batch's `deferred_error`.
    fn fill_stack_cache(&mut self, start_index: usize) {
        let mut stack_keys = BTreeSet::new();
        let events = self.batch.events.iter().skip(start_index);
        for call in events.filter(|event| event.event_type == DecodedEventType::Call) {
            stack_keys.insert(call.key);
            if stack_keys.len() == MAX_CACHED_STACKS {
                break;
            }
        }
        if self.stack_cache.len() + stack_keys.len() > MAX_CACHED_STACKS {
            self.stack_cache.retain(|key, _| stack_keys.contains(key));
        }
        stack_keys.retain(|key| !self.stack_cache.contains_key(key));
        let mut decoder = self.header.create_decoder(&self.file);
        let mut stacks =
            match resolve_stacks(&mut decoder, &self.schema, self.header.checkpoint_offset, &stack_keys) {
                Ok(stacks) => stacks,
                Err(error) => {
                    self.batch.deferred_error.get_or_insert(error);
                    BTreeMap::new()
                }
            };
        for key in stack_keys {
            self.stack_cache.insert(key, Arc::new(stacks.remove(&key).unwrap_or_default()));
        }
    }
}
