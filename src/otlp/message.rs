//! [`MessageBuilder`]: collects the series of targets and of the exporter in one `ExportMetricsServiceRequest`.
//!
//! A message has one resource, and each family once. Every label is an attribute of its data point, because receivers
//! do not turn a resource's attributes into labels by default. A series that the previous snapshot had and the current
//! one lacks gets a *stale marker*: its last point with the flag `NO_RECORDED_VALUE`.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::{DataPointFlags, Metric, ResourceMetrics, ScopeMetrics};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prometheus::proto::MetricType;
use prost::Message;

use super::data_point::{PointHeader, append_point, create_data};
use crate::config::OtlpConfig;
use crate::event::Nanos;
use crate::metrics::{EXPORTER_FAMILIES, ExporterHealth, Family, JVM_FAMILIES, LabeledSnapshot, Value};
use crate::platform::collect_process_metrics;

const SERVICE_NAME: &str = env!("CARGO_PKG_NAME");

/// What identifies this process in its messages.
pub struct ExporterIdentity {
    /// The default of `service.instance.id`.
    pub instance_id: String,
    /// The time from which the exporter's own counters count.
    pub start_time: Nanos,
}

/// What the series of one target, or those of the exporter, have in common.
#[derive(Clone, Copy)]
struct SeriesContext<'a> {
    labels: &'a [(String, String)],
    /// `None` if the start is unknown.
    start_time: Option<Nanos>,
}

/// One request's message, while it is being filled.
pub struct MessageBuilder<'a> {
    config: &'a OtlpConfig,
    identity: &'a ExporterIdentity,
    /// The timestamp of every point.
    time: Nanos,
    metrics: Vec<Metric>,
    point_bytes: usize,
}

impl<'a> MessageBuilder<'a> {
    pub fn new(config: &'a OtlpConfig, identity: &'a ExporterIdentity, time: Nanos) -> MessageBuilder<'a> {
        MessageBuilder { config, identity, time, metrics: Vec::new(), point_bytes: 0 }
    }

    /// Returns the encoded size of the points so far.
    pub fn get_point_bytes(&self) -> usize {
        self.point_bytes
    }

    /// Adds the series of `current`, and stale markers for those that only `previous` has. Both have the same labels.
    pub fn add_target(&mut self, current: Option<&LabeledSnapshot>, previous: Option<&LabeledSnapshot>) {
        let Some(target) = current.or(previous) else { return };
        let context = SeriesContext { labels: &target.labels, start_time: target.snapshot.counters_start };
        for family in JVM_FAMILIES {
            self.add_family(family, context, current, previous);
        }
    }

    /// Adds the series of `current` and of the process, and stale markers for those that only `previous` has.
    pub fn add_exporter(&mut self, current: &ExporterHealth, previous: Option<&ExporterHealth>) {
        let context = SeriesContext { labels: &[], start_time: Some(self.identity.start_time) };
        for family in EXPORTER_FAMILIES {
            self.add_family(family, context, Some(current), previous);
        }
        for family in collect_process_metrics() {
            for metric in &family.metric {
                let number = metric.counter.as_ref().map_or(metric.gauge.value(), |counter| counter.value());
                let header = self.build_header(context, &[], &[], DataPointFlags::DoNotUse);
                self.add_point(family.name(), family.help(), family.type_(), header, Value::Number(number));
            }
        }
    }

    pub fn encode_message(self) -> Vec<u8> {
        // VictoriaMetrics makes the scope's version a label, so an upgrade would begin new series.
        let scope = InstrumentationScope { name: SERVICE_NAME.to_owned(), ..InstrumentationScope::default() };
        let resource_metrics = ResourceMetrics {
            resource: Some(build_resource(&self.config.resource_attributes, &self.identity.instance_id)),
            scope_metrics: vec![ScopeMetrics {
                scope: Some(scope),
                metrics: self.metrics,
                ..Default::default()
            }],
            ..ResourceMetrics::default()
        };
        ExportMetricsServiceRequest { resource_metrics: vec![resource_metrics] }.encode_to_vec()
    }

    fn add_family<S>(
        &mut self,
        family: &Family<S>,
        context: SeriesContext<'_>,
        current: Option<&S>,
        previous: Option<&S>,
    ) {
        let mut added_label_values: Vec<Vec<String>> = Vec::new();
        for (input, flags) in
            [(current, DataPointFlags::DoNotUse), (previous, DataPointFlags::NoRecordedValueMask)]
        {
            let Some(input) = input else { continue };
            family.for_each_value(input, &mut |label_values, value| {
                if flags == DataPointFlags::DoNotUse {
                    added_label_values.push(label_values.iter().copied().map(str::to_owned).collect());
                } else if added_label_values.iter().any(|added| added == label_values) {
                    return;
                }
                let header = self.build_header(context, family.labels, label_values, flags);
                self.add_point(family.name, family.help, family.kind, header, value);
            });
        }
    }

    /// Builds a point's header. Its attributes are the target's labels, the family's, and those of the configured
    /// labels that neither has.
    fn build_header(
        &self,
        context: SeriesContext<'_>,
        label_names: &[&str],
        label_values: &[&str],
        flags: DataPointFlags,
    ) -> PointHeader {
        let mut attributes =
            Vec::with_capacity(context.labels.len() + label_names.len() + self.config.labels.len());
        attributes.extend(context.labels.iter().map(|(name, value)| build_attribute(name, value)));
        attributes
            .extend(label_names.iter().zip(label_values).map(|(name, value)| build_attribute(name, value)));
        for (name, value) in &self.config.labels {
            if attributes.iter().all(|attribute| attribute.key != *name) {
                attributes.push(build_attribute(name, value));
            }
        }
        // A start time that equals the point's time says that the start is unknown.
        let start_time = context.start_time.map_or(self.time, |start_time| start_time.min(self.time));
        PointHeader { attributes, start_time, time: self.time, flags: flags as u32 }
    }

    /// Appends a point to the metric `name`, which is created at its first point.
    fn add_point(
        &mut self,
        name: &str,
        help: &str,
        metric_type: MetricType,
        header: PointHeader,
        value: Value<'_>,
    ) {
        let metric = match self.metrics.iter().position(|metric| metric.name == name) {
            Some(index) => &mut self.metrics[index],
            None => self.metrics.push_mut(Metric {
                name: name.to_owned(),
                description: help.to_owned(),
                unit: get_unit(name).to_owned(),
                metadata: Vec::new(),
                data: Some(create_data(metric_type, self.config.histogram_form)),
            }),
        };
        if let Some(data) = &mut metric.data {
            self.point_bytes += append_point(data, header, value);
        }
    }
}

/// Returns the unit that the metric's `name` ends in, or none. A receiver appends any other unit to the name, and turns
/// the unit `1` into `_ratio`.
fn get_unit(name: &str) -> &'static str {
    match name.trim_suffix("_total").rsplit('_').next() {
        Some("seconds") => "s",
        Some("bytes") => "By",
        _ => "",
    }
}

/// Builds the resource from the `configured` attributes and the defaults.
///
/// Prometheus derives the labels `job` and `instance` from the service's attributes. VictoriaMetrics only copies
/// attributes, so the resource also has those two labels, with the same values.
fn build_resource(configured: &BTreeMap<String, String>, default_instance_id: &str) -> Resource {
    let service_name = configured.get("service.name").map_or(SERVICE_NAME, String::as_str);
    let instance_id = configured.get("service.instance.id").map_or(default_instance_id, String::as_str);
    let job = match configured.get("service.namespace") {
        Some(namespace) => format!("{namespace}/{service_name}"),
        None => service_name.to_owned(),
    };
    let defaults = [
        ("service.name", service_name),
        ("service.instance.id", instance_id),
        ("job", &job),
        ("instance", instance_id),
    ];
    let mut attributes: Vec<_> =
        configured.iter().map(|(name, value)| build_attribute(name, value)).collect();
    for (name, value) in defaults.into_iter().filter(|(name, _)| !configured.contains_key(*name)) {
        attributes.push(build_attribute(name, value));
    }
    Resource { attributes, ..Resource::default() }
}

fn build_attribute(name: &str, value: &str) -> KeyValue {
    let value = AnyValue { value: Some(any_value::Value::StringValue(value.to_owned())) };
    KeyValue { key: name.to_owned(), value: Some(value), ..KeyValue::default() }
}
