//! Resolves stack trace keys to stacks in a chunk's constant pools.
//!
//! A stack trace refers to methods, a method to its class, and both of those to symbols. Each level is one pass over
//! the pools that keeps only the entries to which the level above refers, so memory use does not grow with the pools.

use std::collections::{BTreeMap, BTreeSet};

use super::DecodeError;
use super::decoder::ChunkDecoder;
use super::schema::{ChunkSchema, KnownField, KnownType, TypeLayout, ValueEncoding};
use crate::callers::stack::{CallStack, MAX_FRAME_BYTES, MAX_STACK_DEPTH};
use crate::sorting::CollectMap;

/// The type id of checkpoint events, which hold the constant pools.
pub const CHECKPOINT_EVENT_TYPE_ID: u64 = 1;

/// The maximum number of pools in a chunk. A flush adds only a few, and only if it has new methods.
const MAX_POOLS: usize = 1 << 17;
/// The number of frames that are read of a stack trace. `Runtime.gc` and `System.gc` do not count towards its depth.
const MAX_TRACE_METHODS: usize = MAX_STACK_DEPTH + 2;

/// The byte range of a pool of methods, classes or symbols.
struct PoolLocation {
    type_id: u64,
    /// The offset of the pool's entry count.
    start: u64,
    /// The end of the checkpoint event that holds the pool.
    end: u64,
}

/// Reads entries from the pools of one chunk.
struct PoolReader<'a, 'b> {
    decoder: &'a mut ChunkDecoder<'b>,
    schema: &'a ChunkSchema,
    /// The pools that [`PoolReader::read_stack_traces`] has found, newest first.
    locations: Vec<PoolLocation>,
}

/// Returns the stacks that have the keys `stack_keys`, from the checkpoint event at `checkpoint_offset` and all earlier
/// ones. A key that no pool has is omitted.
pub fn resolve_stacks(
    decoder: &mut ChunkDecoder<'_>,
    schema: &ChunkSchema,
    checkpoint_offset: u64,
    stack_keys: &BTreeSet<u64>,
) -> Result<BTreeMap<u64, CallStack>, DecodeError> {
    let mut reader = PoolReader { decoder, schema, locations: Vec::new() };
    let traces = reader.read_stack_traces(checkpoint_offset, stack_keys)?;

    let method_keys = traces.values().flatten().copied().collect();
    let methods = reader.find_entries(KnownType::Method, &method_keys, |decoder, layout| {
        schema.read_integer_fields(decoder, layout, [KnownField::Type, KnownField::Name])
    })?;

    let class_keys = methods.values().map(|&[class_key, _]| class_key).collect();
    let class_names = reader.find_entries(KnownType::Class, &class_keys, |decoder, layout| {
        schema.read_integer_fields(decoder, layout, [KnownField::Name]).map(|[name_key]| name_key)
    })?;

    let symbol_keys =
        methods.values().map(|[_, name_key]| name_key).chain(class_names.values()).copied().collect();
    let symbols = reader.find_entries(KnownType::Symbol, &symbol_keys, |decoder, layout| {
        read_symbol(decoder, schema, layout)
    })?;

    let format_frame = |method_key: &u64| {
        let [class_key, name_key] = methods.get(method_key)?;
        Some(format!("{}.{}", symbols.get(class_names.get(class_key)?)?, symbols.get(name_key)?))
    };
    let build_stack = |method_keys: &[u64]| {
        let mut stack = CallStack::default();
        // The stack ends at an unresolved frame. Skipping that frame could report the next one as the caller.
        for frame in method_keys.iter().map_while(format_frame) {
            stack.push_frame(&frame);
        }
        stack
    };
    Ok(traces.iter().map(|(&stack_key, method_keys)| (stack_key, build_stack(method_keys))).collect_map())
}

impl PoolReader<'_, '_> {
    /// Returns the method keys of each stack trace in `stack_keys`, and fills `locations`.
    ///
    /// Each checkpoint event points to the previous one. This follows that chain from `newest_offset`.
    fn read_stack_traces(
        &mut self,
        newest_offset: u64,
        stack_keys: &BTreeSet<u64>,
    ) -> Result<BTreeMap<u64, Vec<u64>>, DecodeError> {
        let mut traces = BTreeMap::new();
        let mut offset = newest_offset;
        let mut successor_offset = u64::MAX;
        loop {
            let event = self.decoder.enter_event(offset)?;
            // Each event must end before its successor starts, so the loop terminates and reads no byte twice.
            if event.type_id != CHECKPOINT_EVENT_TYPE_ID || event.end > successor_offset {
                return Err(DecodeError::Corrupt("the chain of checkpoint events is invalid"));
            }
            let _start_ticks = self.decoder.read_varint()?;
            let _duration = self.decoder.read_varint()?;
            let delta_to_previous = self.decoder.read_varint()?;
            let _checkpoint_type = self.decoder.read_byte()?;
            for _ in 0..self.decoder.read_item_count()? {
                self.scan_pool(event.end, stack_keys, &mut traces)?;
            }
            if delta_to_previous == 0 {
                return Ok(traces);
            }
            successor_offset = offset;
            // The delta is negative, in two's complement.
            offset = offset.wrapping_add(delta_to_previous);
        }
    }

    /// Reads the next pool of the checkpoint event that ends at `event_end`. Adds its stack traces that are in
    /// `stack_keys` to `traces`, or records its location if a later pass needs it.
    fn scan_pool(
        &mut self,
        event_end: u64,
        stack_keys: &BTreeSet<u64>,
        traces: &mut BTreeMap<u64, Vec<u64>>,
    ) -> Result<(), DecodeError> {
        let schema = self.schema;
        let type_id = self.decoder.read_varint()?;
        let layout = schema.get_layout(type_id)?;
        if matches!(layout.known_type, Some(KnownType::Method | KnownType::Class | KnownType::Symbol)) {
            if self.locations.len() == MAX_POOLS {
                return Err(DecodeError::Corrupt("a chunk has too many constant pools"));
            }
            self.locations.push(PoolLocation { type_id, start: self.decoder.get_position(), end: event_end });
        }
        let selected_keys =
            if layout.known_type == Some(KnownType::StackTrace) { stack_keys } else { &BTreeSet::new() };
        read_pool_entries(self.decoder, schema, layout, selected_keys, traces, |decoder, layout| {
            read_method_keys(decoder, schema, layout)
        })
    }

    /// Returns the entries that have `keys` in the pools of `known_type`, each decoded by `read_entry`.
    fn find_entries<T>(
        &mut self,
        known_type: KnownType,
        keys: &BTreeSet<u64>,
        read_entry: impl Fn(&mut ChunkDecoder<'_>, &TypeLayout) -> Result<T, DecodeError>,
    ) -> Result<BTreeMap<u64, T>, DecodeError> {
        let mut entries = BTreeMap::new();
        // The oldest pools are read first, because the frames of a recurring caller are defined early in the chunk.
        for location in self.locations.iter().rev() {
            let layout = self.schema.get_layout(location.type_id)?;
            if layout.known_type == Some(known_type) && entries.len() < keys.len() {
                self.decoder.select_range(location.start, location.end)?;
                read_pool_entries(self.decoder, self.schema, layout, keys, &mut entries, &read_entry)?;
            }
        }
        Ok(entries)
    }
}

/// Reads one pool of values of `layout`. Decodes those that have `keys` into `entries`, and skips the others.
fn read_pool_entries<T>(
    decoder: &mut ChunkDecoder<'_>,
    schema: &ChunkSchema,
    layout: &TypeLayout,
    keys: &BTreeSet<u64>,
    entries: &mut BTreeMap<u64, T>,
    read_entry: impl Fn(&mut ChunkDecoder<'_>, &TypeLayout) -> Result<T, DecodeError>,
) -> Result<(), DecodeError> {
    for _ in 0..decoder.read_item_count()? {
        let key = decoder.read_varint()?;
        if keys.contains(&key) {
            entries.insert(key, read_entry(decoder, layout)?);
        } else {
            schema.skip_value(decoder, layout)?;
        }
    }
    Ok(())
}

/// Reads one stack trace, and returns the method keys of its first [`MAX_TRACE_METHODS`] frames.
fn read_method_keys(
    decoder: &mut ChunkDecoder<'_>,
    schema: &ChunkSchema,
    trace_layout: &TypeLayout,
) -> Result<Vec<u64>, DecodeError> {
    let mut method_keys = Vec::new();
    for field in &trace_layout.fields {
        let is_frame_array = field.known_field == Some(KnownField::Frames) && field.is_array;
        let frame_layout = match field.encoding {
            ValueEncoding::Struct(type_id) if is_frame_array => schema.get_layout(type_id)?,
            _ => {
                schema.skip_field(decoder, field)?;
                continue;
            }
        };
        for _ in 0..decoder.read_item_count()? {
            if method_keys.len() < MAX_TRACE_METHODS {
                method_keys.extend(schema.read_integer_fields(
                    decoder,
                    frame_layout,
                    [KnownField::Method],
                )?);
            } else {
                schema.skip_value(decoder, frame_layout)?;
            }
        }
    }
    Ok(method_keys)
}

/// Reads one symbol, and returns its text.
fn read_symbol(
    decoder: &mut ChunkDecoder<'_>,
    schema: &ChunkSchema,
    layout: &TypeLayout,
) -> Result<String, DecodeError> {
    let mut text = String::new();
    for field in &layout.fields {
        if field.known_field == Some(KnownField::String)
            && field.encoding == ValueEncoding::String
            && !field.is_array
        {
            text = decoder.read_string(MAX_FRAME_BYTES as u64)?;
        } else {
            schema.skip_field(decoder, field)?;
        }
    }
    Ok(text)
}
