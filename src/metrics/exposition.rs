//! Encodes the metrics of many targets as a sequence of byte batches.
//!
//! An [`Exposition`] encodes on demand, so a response is never in memory as a whole. Each family appears once. The
//! text format holds about one batch at a time. The protobuf format holds the bytes of one family, because a family is
//! one message that begins with its length.

use std::collections::VecDeque;

use prometheus::proto::{Metric, MetricFamily};
use prometheus::{Encoder, ProtobufEncoder, TextEncoder};
use protobuf::{CodedOutputStream, Message};

use super::exporter::{EXPORTER_FAMILIES, ExporterHealth};
use super::family::Family;
use super::jvm::{JVM_FAMILIES, LabeledSnapshot};
use super::proto::{add_protobuf_fields, build_metric};
use crate::event::Nanos;
use crate::platform::collect_process_metrics;

/// A batch is complete when it has at least this many bytes.
const MIN_BATCH_BYTES: usize = 32 << 10;
/// `Metric` messages are built for further targets until there are this many, and are then encoded together.
const MIN_GROUP_METRICS: usize = 16;

/// An exposition format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Prometheus's text format.
    Text,
    /// Length-delimited protobuf, which also carries native histograms and created timestamps.
    Protobuf,
}

impl<S> Family<S> {
    /// Appends a message for each value of `input` to `metrics`.
    fn append_metrics(
        &self,
        metrics: &mut Vec<Metric>,
        input: &S,
        target_labels: &[(String, String)],
        created_timestamp: Option<Nanos>,
        encoding: Encoding,
    ) {
        self.for_each_value(input, &mut |label_values, value| {
            let target_labels = target_labels.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            let family_labels = self.labels.iter().copied().zip(label_values.iter().copied());
            let mut metric = build_metric(self.kind, target_labels.chain(family_labels), value);
            if encoding == Encoding::Protobuf {
                add_protobuf_fields(&mut metric, value, created_timestamp);
            }
            metrics.push(metric);
        });
    }

    fn build_message(&self, metrics: Vec<Metric>) -> MetricFamily {
        MetricFamily {
            name: Some(self.name.into()),
            help: Some(self.help.into()),
            type_: Some(self.kind.into()),
            metric: metrics,
            ..MetricFamily::default()
        }
    }
}

/// An iterator over the batches of bytes of one scrape.
pub struct Exposition {
    encoding: Encoding,
    targets: Vec<LabeledSnapshot>,
    /// The exporter's own families, which are encoded last.
    exporter_families: Vec<MetricFamily>,
    /// The index in [`JVM_FAMILIES`] of the family to encode next.
    family_index: usize,
    /// The index of the next target of that family.
    target_index: usize,
    /// The bytes that are encoded and not yet returned. Only the last batch can be incomplete.
    batches: VecDeque<Vec<u8>>,
}

impl Exposition {
    /// Prepares the metrics of `targets`, followed by those of `health` and of the process.
    ///
    /// If `health` is `None`, the exporter's only metric is `gclog_exporter_build_info`.
    pub fn new(
        encoding: Encoding,
        targets: Vec<LabeledSnapshot>,
        health: Option<&ExporterHealth>,
    ) -> Exposition {
        let build_family = |family: &Family<ExporterHealth>, health: &ExporterHealth| {
            let mut metrics = Vec::new();
            family.append_metrics(&mut metrics, health, &[], None, encoding);
            family.build_message(metrics)
        };
        let exporter_families = match health {
            Some(health) => {
                let families = EXPORTER_FAMILIES.iter().map(|family| build_family(family, health));
                families.chain(collect_process_metrics()).collect()
            }
            None => vec![build_family(&EXPORTER_FAMILIES[0], &ExporterHealth::default())],
        };
        Exposition {
            encoding,
            targets,
            exporter_families,
            family_index: 0,
            target_index: 0,
            batches: VecDeque::new(),
        }
    }

    /// Builds the messages of `family` for the next few targets. The result is empty after the last target.
    fn build_next_group(&mut self, family: &Family<LabeledSnapshot>) -> Vec<Metric> {
        let mut metrics = Vec::new();
        while metrics.len() < MIN_GROUP_METRICS
            && let Some(target) = self.targets.get(self.target_index)
        {
            let created_timestamp = target.snapshot.counters_start;
            family.append_metrics(&mut metrics, target, &target.labels, created_timestamp, self.encoding);
            self.target_index += 1;
        }
        metrics
    }

    /// Encodes `family` for the next few targets in the text format.
    fn encode_text_group(&mut self, family: &Family<LabeledSnapshot>) {
        let is_first_group = self.target_index == 0;
        let message = family.build_message(self.build_next_group(family));
        let text = encode_family(message, Encoding::Text);
        // The encoder starts with the `# HELP` and `# TYPE` lines, which the format allows once for each family.
        let samples_start = memchr::memchr_iter(b'\n', &text).nth(1).map_or(0, |index| index + 1);
        self.append_bytes(if is_first_group { &text } else { &text[samples_start..] });
    }

    /// Encodes `family` for all targets as one length-delimited message, unless it has no series.
    ///
    /// Concatenated protobuf messages parse as their merge, so the family's header and each group of metrics are
    /// encoded separately. The bytes take far less memory than the `Metric` structs.
    fn encode_protobuf_family(&mut self, family: &Family<LabeledSnapshot>) -> protobuf::Result<()> {
        let mut groups = Vec::new();
        while let metrics = self.build_next_group(family)
            && !metrics.is_empty()
        {
            groups.push(MetricFamily { metric: metrics, ..MetricFamily::default() }.write_to_bytes()?);
        }
        if groups.is_empty() {
            return Ok(());
        }
        let header = family.build_message(Vec::new()).write_to_bytes()?;
        let message_length = header.len() + groups.iter().map(Vec::len).sum::<usize>();
        self.append_bytes(&encode_varint(message_length as u64)?);
        self.append_bytes(&header);
        for group in groups {
            self.append_bytes(&group);
        }
        Ok(())
    }

    fn append_bytes(&mut self, bytes: &[u8]) {
        match self.batches.back_mut() {
            Some(batch) if batch.len() < MIN_BATCH_BYTES => batch.extend_from_slice(bytes),
            _ if bytes.is_empty() => {}
            _ => self.batches.push_back(bytes.to_vec()),
        }
    }
}

impl Iterator for Exposition {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        while self.batches.front().is_none_or(|batch| batch.len() < MIN_BATCH_BYTES) {
            let Some(family) = JVM_FAMILIES.get(self.family_index) else {
                for message in std::mem::take(&mut self.exporter_families) {
                    self.append_bytes(&encode_family(message, self.encoding));
                }
                break;
            };
            match self.encoding {
                Encoding::Text => self.encode_text_group(family),
                // Encoding into memory fails only for a group of 2 GiB, and the family is then omitted.
                Encoding::Protobuf => _ = self.encode_protobuf_family(family),
            }
            if self.target_index == self.targets.len() {
                self.family_index += 1;
                self.target_index = 0;
            }
        }
        self.batches.pop_front()
    }
}

/// Encodes a whole family. The result is empty if `message` has no series, the only case in which an encoder fails.
fn encode_family(message: MetricFamily, encoding: Encoding) -> Vec<u8> {
    let mut bytes = Vec::new();
    _ = match encoding {
        Encoding::Text => TextEncoder::new().encode(&[message], &mut bytes),
        Encoding::Protobuf => ProtobufEncoder::new().encode(&[message], &mut bytes),
    };
    bytes
}

fn encode_varint(value: u64) -> protobuf::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut stream = CodedOutputStream::vec(&mut bytes);
    stream.write_raw_varint64(value)?;
    stream.flush()?;
    drop(stream);
    Ok(bytes)
}
