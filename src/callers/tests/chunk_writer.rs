//! Generates JFR chunks for tests. Type ids and field order differ from the JDK's, which the metadata allows.

use crate::event::{Nanos, SECOND};

/// The wall-clock timestamp at which the default JVM starts.
pub const JVM_START: Nanos = 1_800_000_000 * SECOND;

const TICKS_PER_NANOSECOND: u64 = 3;
const HEADER_BYTES: usize = 68;

const METADATA_ID: u64 = 0;
const CHECKPOINT_ID: u64 = 1;
const LONG_ID: u64 = 10;
const BOOLEAN_ID: u64 = 11;
const STRING_ID: u64 = 12;
const SYMBOL_ID: u64 = 20;
const CLASS_ID: u64 = 21;
const METHOD_ID: u64 = 22;
const FRAME_ID: u64 = 23;
const TRACE_ID: u64 = 24;
const SYSTEM_GC_ID: u64 = 30;
const COLLECTION_ID: u64 = 31;
const UNDECLARED_ID: u64 = 99;

/// The name and value of the attribute that says how a field is stored.
type StorageAttribute = (&'static str, &'static str);
const INLINE: StorageAttribute = ("label", "");
const POOL_KEY: StorageAttribute = ("constantPool", "true");
const ARRAY: StorageAttribute = ("dimension", "1");

/// The name, type id and storage of a field.
type FieldDeclaration = (&'static str, u64, StorageAttribute);

const TYPES: [(u64, &str, &[FieldDeclaration]); 10] = [
    (LONG_ID, "long", &[]),
    (BOOLEAN_ID, "boolean", &[]),
    (STRING_ID, "java.lang.String", &[]),
    (SYMBOL_ID, "jdk.types.Symbol", &[("string", STRING_ID, INLINE)]),
    (CLASS_ID, "java.lang.Class", &[("hidden", BOOLEAN_ID, INLINE), ("name", SYMBOL_ID, POOL_KEY)]),
    (METHOD_ID, "jdk.types.Method", &[("name", SYMBOL_ID, POOL_KEY), ("type", CLASS_ID, POOL_KEY)]),
    (FRAME_ID, "jdk.types.StackFrame", &[("lineNumber", LONG_ID, INLINE), ("method", METHOD_ID, POOL_KEY)]),
    (TRACE_ID, "jdk.types.StackTrace", &[("frames", FRAME_ID, ARRAY)]),
    (
        SYSTEM_GC_ID,
        "jdk.SystemGC",
        &[("startTime", LONG_ID, INLINE), ("stackTrace", TRACE_ID, POOL_KEY), ("duration", LONG_ID, INLINE)],
    ),
    (
        COLLECTION_ID,
        "jdk.GarbageCollection",
        &[("startTime", LONG_ID, INLINE), ("gcId", LONG_ID, INLINE), ("duration", LONG_ID, INLINE)],
    ),
];

/// Builds one chunk, which can be flushed any number of times. All times are uptimes unless stated otherwise.
pub struct ChunkWriter {
    bytes: Vec<u8>,
    /// The wall-clock timestamp of the JVM's start.
    jvm_start: Nanos,
    chunk_start: Nanos,
    /// The time up to which the next flush covers.
    pub chunk_end: Nanos,
    /// The offset of the last checkpoint event, or zero.
    checkpoint_offset: u64,
    /// The distinct callers. A caller's index plus one is the key of its stack trace, method and class.
    callers: Vec<String>,
    /// The number of `callers` that are already in a constant pool.
    flushed_caller_count: usize,
}

impl ChunkWriter {
    pub fn new(jvm_start: Nanos, chunk_start: Nanos) -> ChunkWriter {
        let mut writer = ChunkWriter {
            bytes: vec![0; HEADER_BYTES],
            jvm_start,
            chunk_start,
            chunk_end: chunk_start,
            checkpoint_offset: 0,
            callers: Vec::new(),
            flushed_caller_count: 0,
        };
        writer.add_event(METADATA_ID, &encode_metadata());
        writer
    }

    pub fn add_call(&mut self, caller: &str, start: Nanos, end: Nanos) {
        let index = self.callers.iter().position(|known| known == caller).unwrap_or_else(|| {
            self.callers.push(caller.into());
            self.callers.len() - 1
        });
        self.add_timed_event(SYSTEM_GC_ID, index as u64 + 1, start, end);
    }

    pub fn add_collection(&mut self, gc_id: u32, start: Nanos, end: Nanos) {
        self.add_timed_event(COLLECTION_ID, gc_id.into(), start, end);
    }

    /// Adds an event of `body_length` bytes whose type the metadata does not declare.
    pub fn add_undeclared_event(&mut self, body_length: usize) {
        self.add_event(UNDECLARED_ID, &vec![0xff; body_length]);
    }

    /// Returns the file's content after a flush that leaves the chunk open.
    pub fn flush_chunk(&mut self) -> Vec<u8> {
        self.flush_with_state(1)
    }

    /// Returns the file's content after the last flush.
    pub fn finish_chunk(&mut self) -> Vec<u8> {
        self.flush_with_state(0)
    }

    fn flush_with_state(&mut self, state: u8) -> Vec<u8> {
        self.add_checkpoint();
        let size = self.bytes.len() as u64;
        let metadata_offset = HEADER_BYTES as u64;
        let start_timestamp = self.jvm_start + self.chunk_start;
        let duration = self.chunk_end - self.chunk_start;
        let start_ticks = self.chunk_start * TICKS_PER_NANOSECOND;
        let frequency = SECOND * TICKS_PER_NANOSECOND;
        let fields = [
            size,
            self.checkpoint_offset,
            metadata_offset,
            start_timestamp,
            duration,
            start_ticks,
            frequency,
        ];
        let magic_and_version = b"FLR\0\0\x02\0\x01";
        let state_and_flags = [state, 0, 0, 1];
        let header =
            [magic_and_version, fields.map(u64::to_be_bytes).as_flattened(), &state_and_flags].concat();
        self.bytes[..HEADER_BYTES].copy_from_slice(&header);
        self.bytes.clone()
    }

    /// Adds a checkpoint event with four constant pools for each new caller.
    fn add_checkpoint(&mut self) {
        let offset = self.bytes.len() as u64;
        let delta_to_previous =
            if self.checkpoint_offset == 0 { 0 } else { self.checkpoint_offset.wrapping_sub(offset) };
        let pool_count = 4 * (self.callers.len() - self.flushed_caller_count) as u64;
        let mut body = encode_varints(&[0, 0, delta_to_previous, 0, pool_count]);
        for (caller, key) in self.callers.iter().zip(1..).skip(self.flushed_caller_count) {
            let (class_name, method_name) = caller.rsplit_once('.').unwrap();
            let method_name_key = 2 * key;
            let class_name_key = 2 * key + 1;
            let line_number = 7;
            // A pool is a type id, an entry count, and the key and fields of each entry.
            body.extend(encode_varints(&[TRACE_ID, 1, key, 1, line_number, key]));
            body.extend(encode_varints(&[METHOD_ID, 1, key, method_name_key, key]));
            body.extend(encode_varints(&[CLASS_ID, 1, key, 0, class_name_key]));
            body.extend(encode_varints(&[SYMBOL_ID, 2, method_name_key]));
            body.extend(encode_string(method_name));
            body.extend(encode_varints(&[class_name_key]));
            body.extend(encode_string(class_name));
        }
        self.add_event(CHECKPOINT_ID, &body);
        self.checkpoint_offset = offset;
        self.flushed_caller_count = self.callers.len();
    }

    fn add_timed_event(&mut self, type_id: u64, key: u64, start: Nanos, end: Nanos) {
        self.chunk_end = self.chunk_end.max(end);
        let fields = [start * TICKS_PER_NANOSECOND, key, (end - start) * TICKS_PER_NANOSECOND];
        self.add_event(type_id, &encode_varints(&fields));
    }

    fn add_event(&mut self, type_id: u64, body: &[u8]) {
        // The length is a varint that is padded to four bytes, as the JVM writes it.
        let length = 5 + body.len();
        self.bytes.extend(
            [length | 0x80, length >> 7 | 0x80, length >> 14 | 0x80, length >> 21].map(|bits| bits as u8),
        );
        self.bytes.push(type_id as u8);
        self.bytes.extend(body);
    }
}

/// Builds a finished chunk of the default JVM that starts at the uptime `start` and has `call_count` calls by `caller`.
pub fn build_finished_chunk(start: Nanos, caller: &str, call_count: u64) -> Vec<u8> {
    let mut writer = ChunkWriter::new(JVM_START, start);
    for index in 0..call_count {
        writer.add_call(caller, start + index, start + index + 1);
    }
    writer.finish_chunk()
}

fn encode_varints(values: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &(mut value) in values {
        for index in 0..9 {
            if value < 0x80 || index == 8 {
                bytes.push(value as u8);
                break;
            }
            bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
    }
    bytes
}

fn encode_string(text: &str) -> Vec<u8> {
    let utf8_tag = 3;
    [&encode_varints(&[utf8_tag, text.len() as u64]), text.as_bytes()].concat()
}

/// Encodes the body of a metadata event that declares [`TYPES`].
fn encode_metadata() -> Vec<u8> {
    let mut strings = Vec::new();
    let mut tree = Vec::new();
    let mut add_element = |tag: &str, attributes: &[(&str, &str)], child_count: usize| {
        let mut add_string = |text: &str| {
            strings.push(encode_string(text));
            strings.len() as u64 - 1
        };
        tree.extend([add_string(tag), attributes.len() as u64]);
        for (key, value) in attributes {
            tree.extend([add_string(key), add_string(value)]);
        }
        tree.push(child_count as u64);
    };
    add_element("root", &[], 1);
    add_element("metadata", &[], TYPES.len());
    for (type_id, type_name, fields) in TYPES {
        add_element("class", &[("name", type_name), ("id", &type_id.to_string())], fields.len());
        for &(field_name, field_type_id, storage) in fields {
            add_element("field", &[("name", field_name), ("class", &field_type_id.to_string()), storage], 0);
        }
    }
    [encode_varints(&[0, 0, 0, strings.len() as u64]), strings.concat(), encode_varints(&tree)].concat()
}
