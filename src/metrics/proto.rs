//! Converts a [`Value`] to the `Metric` message that the `prometheus` crate's encoders take.
//!
//! That crate's schema has no created timestamps, so they are written as unknown fields.

use prometheus::proto::{Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricType, Summary};
use protobuf::{Message, UnknownFields};

use super::family::Value;
use super::native::add_native_buckets;
use crate::event::{Nanos, SECOND, to_seconds};

// The field numbers of `created_timestamp` in the package `io.prometheus.client`.
const COUNTER_CREATED_FIELD: u32 = 3;
const SUMMARY_CREATED_FIELD: u32 = 4;
const HISTOGRAM_CREATED_FIELD: u32 = 15;
// The field numbers of `google.protobuf.Timestamp`.
const TIMESTAMP_SECONDS_FIELD: u32 = 1;
const TIMESTAMP_NANOS_FIELD: u32 = 2;

/// Builds the part of a message that both exposition formats have.
pub fn build_metric<'a>(
    metric_type: MetricType,
    labels: impl Iterator<Item = (&'a str, &'a str)>,
    value: Value<'_>,
) -> Metric {
    let build_label = |(name, value): (&str, &str)| LabelPair {
        name: Some(name.into()),
        value: Some(value.into()),
        ..LabelPair::default()
    };
    let mut labels: Vec<LabelPair> = labels.map(build_label).collect();
    labels.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    let mut metric = Metric::from_label(labels);
    match value {
        Value::Number(number) if metric_type == MetricType::COUNTER => {
            metric.set_counter(Counter { value: Some(number), ..Counter::default() })
        }
        Value::Number(number) => metric.set_gauge(Gauge { value: Some(number), ..Gauge::default() }),
        Value::Summary(summary) => metric.set_summary(Summary {
            sample_count: Some(summary.count),
            sample_sum: Some(to_seconds(summary.sum)),
            ..Summary::default()
        }),
        Value::Histogram(histogram, bounds) => {
            let build_bucket = |(&bound, count)| Bucket {
                cumulative_count: Some(count),
                upper_bound: Some(to_seconds(bound)),
                ..Bucket::default()
            };
            metric.set_histogram(Histogram {
                sample_count: Some(histogram.summary.count),
                sample_sum: Some(to_seconds(histogram.summary.sum)),
                bucket: bounds.iter().zip(histogram.iter_cumulative_counts()).map(build_bucket).collect(),
                ..Histogram::default()
            });
        }
    }
    metric
}

/// Adds what only the protobuf format carries to the `metric` of `value`: native buckets and the created timestamp.
pub fn add_protobuf_fields(metric: &mut Metric, value: Value<'_>, created_timestamp: Option<Nanos>) {
    if let Value::Histogram(histogram, _) = value {
        add_native_buckets(histogram, metric.histogram.mut_or_insert_default());
    }
    let Some(timestamp) = created_timestamp else { return };
    if let Some(counter) = metric.counter.as_mut() {
        add_timestamp_field(counter, COUNTER_CREATED_FIELD, timestamp);
    } else if let Some(summary) = metric.summary.as_mut() {
        add_timestamp_field(summary, SUMMARY_CREATED_FIELD, timestamp);
    } else if let Some(histogram) = metric.histogram.as_mut() {
        add_timestamp_field(histogram, HISTOGRAM_CREATED_FIELD, timestamp);
    }
}

fn add_timestamp_field(message: &mut impl Message, field_number: u32, timestamp: Nanos) {
    let mut fields = UnknownFields::new();
    fields.add_varint(TIMESTAMP_SECONDS_FIELD, timestamp / SECOND);
    fields.add_varint(TIMESTAMP_NANOS_FIELD, timestamp % SECOND);
    message.mut_unknown_fields().add_length_delimited(field_number, fields.write_to_bytes());
}
