//! Encodes native histograms.
//!
//! The `prometheus` crate's schema predates them, so they are written as unknown protobuf fields.

use prometheus::proto;
use protobuf::{Message, UnknownFields};

use crate::stats::{Histogram, NATIVE_SCHEMA};

// The field numbers of `io.prometheus.client.Histogram`.
const SCHEMA_FIELD: u32 = 5;
const ZERO_THRESHOLD_FIELD: u32 = 6;
const ZERO_COUNT_FIELD: u32 = 7;
const POSITIVE_SPAN_FIELD: u32 = 12;
const POSITIVE_DELTA_FIELD: u32 = 13;
// The field numbers of `io.prometheus.client.BucketSpan`.
const SPAN_OFFSET_FIELD: u32 = 1;
const SPAN_LENGTH_FIELD: u32 = 2;

/// A range of consecutive native buckets.
struct BucketSpan {
    /// The gap after the previous span, or for the first span its first bucket index.
    offset: i64,
    length: u64,
}

/// Adds the native buckets of `histogram` to `message`, which has its classic form.
pub fn add_native_buckets(histogram: &Histogram, message: &mut proto::Histogram) {
    let fields = message.mut_unknown_fields();
    let mut spans: Vec<BucketSpan> = Vec::new();
    let mut next_index = 0;
    let mut previous_count = 0u64;
    let mut nonzero_count = 0u64;
    for (index, count) in histogram.iter_native_buckets() {
        let offset = i64::from(index) - next_index;
        match spans.last_mut() {
            Some(span) if offset == 0 => span.length += 1,
            _ => spans.push(BucketSpan { offset, length: 1 }),
        }
        let delta = count.wrapping_sub(previous_count).cast_signed();
        fields.add_varint(POSITIVE_DELTA_FIELD, encode_zigzag(delta));
        next_index = i64::from(index) + 1;
        previous_count = count;
        nonzero_count = nonzero_count.wrapping_add(count);
    }
    // Prometheus parses an empty histogram without a span as a classic one.
    if spans.is_empty() {
        spans.push(BucketSpan { offset: 0, length: 0 });
    }
    for span in spans {
        let mut span_fields = UnknownFields::new();
        span_fields.add_varint(SPAN_OFFSET_FIELD, encode_zigzag(span.offset));
        span_fields.add_varint(SPAN_LENGTH_FIELD, span.length);
        fields.add_length_delimited(POSITIVE_SPAN_FIELD, span_fields.write_to_bytes());
    }
    fields.add_varint(SCHEMA_FIELD, encode_zigzag(NATIVE_SCHEMA.into()));
    // With a zero threshold of 0, Prometheus 2 parses an empty histogram and the rest of its family as classic.
    fields.add_fixed64(ZERO_THRESHOLD_FIELD, 2f64.powi(-128).to_bits());
    fields.add_varint(ZERO_COUNT_FIELD, histogram.summary.count.saturating_sub(nonzero_count));
}

/// Returns the varint that represents `value` in a field of type `sint32` or `sint64`.
fn encode_zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)).cast_unsigned()
}
