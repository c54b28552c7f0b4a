//! Converts a received message to series, as a Prometheus-compatible receiver does.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value::StringValue;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point::Value::AsDouble;
use opentelemetry_proto::tonic::metrics::v1::{DataPointFlags, HistogramDataPoint, Metric, NumberDataPoint};

use crate::receiver::ReceivedRequest;
use crate::support::Metrics;

/// One sample, with its series in the notation of the text format.
pub struct Sample {
    pub series: String,
    pub value: f64,
    pub start_time: u64,
    pub time: u64,
    pub is_stale_marker: bool,
}

/// Returns the function that creates a sample of `$point` from a suffix of the name, a bucket's bound and a value.
macro_rules! create_sample_builder {
    ($metric:expr, $point:expr) => {
        |suffix: &str, bound: Option<&str>, value: f64| Sample {
            series: format_series(&format!("{}{suffix}", $metric.name), &$point.attributes, bound),
            value,
            start_time: $point.start_time_unix_nano,
            time: $point.time_unix_nano,
            is_stale_marker: $point.flags == DataPointFlags::NoRecordedValueMask as u32,
        }
    };
}

impl ReceivedRequest {
    pub fn list_metrics(&self) -> &[Metric] {
        let [resource_metrics] = &self.message.resource_metrics[..] else { panic!("expected one resource") };
        let [scope_metrics] = &resource_metrics.scope_metrics[..] else { panic!("expected one scope") };
        &scope_metrics.metrics
    }

    pub fn get_resource_attributes(&self) -> BTreeMap<&str, &str> {
        to_label_map(&self.message.resource_metrics[0].resource.as_ref().unwrap().attributes)
    }

    /// Lists the samples of everything but exponential histograms.
    pub fn list_samples(&self) -> Vec<Sample> {
        let mut samples = Vec::new();
        for metric in self.list_metrics() {
            match metric.data.as_ref().unwrap() {
                Data::Gauge(data) => {
                    samples.extend(data.data_points.iter().map(|point| convert_number(metric, point)))
                }
                Data::Sum(data) => {
                    samples.extend(data.data_points.iter().map(|point| convert_number(metric, point)))
                }
                Data::Histogram(data) => {
                    samples
                        .extend(data.data_points.iter().flat_map(|point| convert_histogram(metric, point)));
                }
                Data::Summary(data) => {
                    for point in &data.data_points {
                        let build_sample = create_sample_builder!(metric, point);
                        samples.push(build_sample("_sum", None, point.sum));
                        samples.push(build_sample("_count", None, point.count as f64));
                    }
                }
                Data::ExponentialHistogram(_) => {}
            }
        }
        samples
    }

    /// Returns the samples that are no stale markers. Panics if a series appears twice.
    pub fn to_metrics(&self) -> Metrics {
        let samples = self.list_samples().into_iter().filter(|sample| !sample.is_stale_marker);
        Metrics::parse(
            &samples.map(|sample| format!("{} {}\n", sample.series, sample.value)).collect::<String>(),
        )
    }

    pub fn list_stale_series(&self) -> Vec<String> {
        self.list_samples()
            .into_iter()
            .filter(|sample| sample.is_stale_marker)
            .map(|sample| sample.series)
            .collect()
    }

    pub fn get_timestamp(&self) -> u64 {
        self.list_samples()[0].time
    }
}

fn convert_number(metric: &Metric, point: &NumberDataPoint) -> Sample {
    let Some(AsDouble(value)) = point.value else { panic!("{} has no value", metric.name) };
    create_sample_builder!(metric, point)("", None, value)
}

fn convert_histogram(metric: &Metric, point: &HistogramDataPoint) -> Vec<Sample> {
    assert_eq!(point.bucket_counts.len(), point.explicit_bounds.len() + 1);
    let build_sample = create_sample_builder!(metric, point);
    let mut samples = vec![
        build_sample("_sum", None, point.sum.unwrap()),
        build_sample("_count", None, point.count as f64),
    ];
    let bounds = point.explicit_bounds.iter().map(f64::to_string).chain(["+Inf".to_owned()]);
    let mut cumulative_count = 0;
    for (bound, count) in bounds.zip(&point.bucket_counts) {
        cumulative_count += count;
        samples.push(build_sample("_bucket", Some(&bound), cumulative_count as f64));
    }
    samples
}

fn to_label_map(attributes: &[KeyValue]) -> BTreeMap<&str, &str> {
    let mut labels = BTreeMap::new();
    for attribute in attributes {
        let Some(StringValue(value)) = &attribute.value.as_ref().unwrap().value else {
            panic!("expected text")
        };
        assert_eq!(
            labels.insert(attribute.key.as_str(), value.as_str()),
            None,
            "{} appears twice",
            attribute.key
        );
    }
    labels
}

fn format_series(name: &str, attributes: &[KeyValue], bound: Option<&str>) -> String {
    let labels = to_label_map(attributes).into_iter().chain(bound.map(|bound| ("le", bound)));
    let labels: Vec<String> = labels.map(|(name, value)| format!("{name}={value:?}")).collect();
    if labels.is_empty() { name.to_owned() } else { format!("{name}{{{}}}", labels.join(",")) }
}
