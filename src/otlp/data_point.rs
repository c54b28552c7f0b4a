//! Converts a metric's type and values to OTLP's data and data points.
//!
//! Counters are cumulative monotonic sums, and summaries have no quantiles. A histogram has either its classic buckets
//! or its native ones.

use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::metrics::v1::exponential_histogram_data_point::Buckets;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::{
    self as proto, AggregationTemporality, ExponentialHistogramDataPoint, HistogramDataPoint,
    NumberDataPoint, SummaryDataPoint, number_data_point,
};
use prometheus::proto::MetricType;
use prost::Message;

use crate::config::HistogramForm;
use crate::event::{Nanos, to_seconds};
use crate::metrics::Value;
use crate::stats::{Histogram, NATIVE_SCHEMA};

/// The fields that every kind of data point has.
pub struct PointHeader {
    pub attributes: Vec<KeyValue>,
    /// The time from which a cumulative value counts. A gauge omits it.
    pub start_time: Nanos,
    pub time: Nanos,
    pub flags: u32,
}

/// Returns the data of a metric of `metric_type`, without points.
pub fn create_data(metric_type: MetricType, histogram_form: HistogramForm) -> Data {
    let aggregation_temporality = AggregationTemporality::Cumulative.into();
    match (metric_type, histogram_form) {
        (MetricType::COUNTER, _) => {
            Data::Sum(proto::Sum { data_points: Vec::new(), aggregation_temporality, is_monotonic: true })
        }
        (MetricType::SUMMARY, _) => Data::Summary(proto::Summary::default()),
        (MetricType::HISTOGRAM, HistogramForm::Explicit) => {
            Data::Histogram(proto::Histogram { data_points: Vec::new(), aggregation_temporality })
        }
        (MetricType::HISTOGRAM, HistogramForm::Exponential) => {
            Data::ExponentialHistogram(proto::ExponentialHistogram {
                data_points: Vec::new(),
                aggregation_temporality,
            })
        }
        _ => Data::Gauge(proto::Gauge::default()),
    }
}

/// Appends a point with `value` to `data`, which is of the same family. Returns the point's encoded size in bytes.
pub fn append_point(data: &mut Data, header: PointHeader, value: Value<'_>) -> usize {
    match (data, value) {
        (Data::Gauge(gauge), Value::Number(number)) => {
            let point = build_number_point(PointHeader { start_time: 0, ..header }, number);
            gauge.data_points.push_mut(point).encoded_len()
        }
        (Data::Sum(sum), Value::Number(number)) => {
            sum.data_points.push_mut(build_number_point(header, number)).encoded_len()
        }
        (Data::Summary(data), Value::Summary(summary)) => {
            let point = SummaryDataPoint {
                attributes: header.attributes,
                start_time_unix_nano: header.start_time,
                time_unix_nano: header.time,
                flags: header.flags,
                count: summary.count,
                sum: to_seconds(summary.sum),
                quantile_values: Vec::new(),
            };
            data.data_points.push_mut(point).encoded_len()
        }
        (Data::Histogram(data), Value::Histogram(histogram, bounds)) => {
            data.data_points.push_mut(build_explicit_point(header, histogram, bounds)).encoded_len()
        }
        (Data::ExponentialHistogram(data), Value::Histogram(histogram, _)) => {
            data.data_points.push_mut(build_exponential_point(header, histogram)).encoded_len()
        }
        // A family yields only values of its own type.
        _ => 0,
    }
}

fn build_number_point(header: PointHeader, number: f64) -> NumberDataPoint {
    NumberDataPoint {
        attributes: header.attributes,
        start_time_unix_nano: header.start_time,
        time_unix_nano: header.time,
        flags: header.flags,
        value: Some(number_data_point::Value::AsDouble(number)),
        exemplars: Vec::new(),
    }
}

/// OTLP's counts are not cumulative, and the last one is for the values above all `bounds`.
fn build_explicit_point(header: PointHeader, histogram: &Histogram, bounds: &[Nanos]) -> HistogramDataPoint {
    let summary = histogram.summary;
    let mut bucket_counts = Vec::with_capacity(bounds.len() + 1);
    let mut previous_total = 0;
    for total in histogram.iter_cumulative_counts().take(bounds.len()).chain([summary.count]) {
        bucket_counts.push(total.saturating_sub(previous_total));
        previous_total = total;
    }
    HistogramDataPoint {
        attributes: header.attributes,
        start_time_unix_nano: header.start_time,
        time_unix_nano: header.time,
        flags: header.flags,
        count: summary.count,
        sum: Some(to_seconds(summary.sum)),
        bucket_counts,
        explicit_bounds: bounds.iter().copied().map(to_seconds).collect(),
        ..HistogramDataPoint::default()
    }
}

/// OTLP's counts are dense. Its bucket `i` begins at `base^i`, where Prometheus's ends, so its indices are lower by 1.
fn build_exponential_point(header: PointHeader, histogram: &Histogram) -> ExponentialHistogramDataPoint {
    let summary = histogram.summary;
    let first_index = histogram.iter_native_buckets().next().map_or(1, |(index, _)| index);
    let mut bucket_counts = Vec::new();
    let mut zero_count = summary.count;
    for (index, count) in histogram.iter_native_buckets() {
        bucket_counts.resize(index.abs_diff(first_index).into(), 0);
        bucket_counts.push(count);
        zero_count = zero_count.saturating_sub(count);
    }
    ExponentialHistogramDataPoint {
        attributes: header.attributes,
        start_time_unix_nano: header.start_time,
        time_unix_nano: header.time,
        flags: header.flags,
        count: summary.count,
        sum: Some(to_seconds(summary.sum)),
        scale: NATIVE_SCHEMA,
        zero_count,
        positive: Some(Buckets { offset: i32::from(first_index) - 1, bucket_counts }),
        ..ExponentialHistogramDataPoint::default()
    }
}
