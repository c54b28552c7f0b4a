//! Writes `report --format openmetrics`: the metrics of each JVM at many timestamps.
//!
//! OpenMetrics requires all series of a family to be contiguous, and all points of a series. Samples are
//! produced in the opposite order, one timestamp at a time for all series. [`MetricHistory`] therefore
//! stores the points of each series in its own spool stream until every log has been read.
//!
//! A *point* is the value of one series at one timestamp. It has one output line for a counter or gauge,
//! and several for a summary or histogram.

use std::fmt::NumBuffer;
use std::io::{self, Write};

use super::spool::{Spool, SpoolStream};
use crate::event::{MILLISECOND, Nanos, to_seconds};
use crate::metrics::{Family, JVM_FAMILIES, LabeledSnapshot, Value};

/// This family is omitted, because the bytes that were read have no timestamps in the log.
const OMITTED_FAMILY: &str = "gclog_read_bytes_total";
/// The size of a timestamp or a value in the spool.
const FIELD_BYTES: usize = 8;

/// The sampled metrics of one JVM. Append samples, call [`MetricHistory::finish_writing`], and then pass it
/// to [`write_openmetrics`].
pub struct MetricHistory {
    spool: Spool,
    /// The series of each family, in the order of [`JVM_FAMILIES`].
    series_by_family: Vec<Vec<SpooledSeries>>,
}

/// The points of one family with one set of label values.
struct SpooledSeries {
    /// The values of the family's own labels, which identify the series within its JVM.
    label_values: Vec<String>,
    /// The metric name and the labels of each line of a point, with the space that follows them.
    line_prefixes: Vec<String>,
    /// One record for each point: its Unix timestamp in milliseconds as a `u64`, and then an `f64` for each
    /// of `line_prefixes`. All are in native byte order.
    points: SpoolStream,
}

impl MetricHistory {
    /// Creates an empty history whose points are stored in `spool`.
    pub fn new(spool: &Spool) -> MetricHistory {
        let series_by_family = JVM_FAMILIES.iter().map(|_| Vec::new()).collect();
        MetricHistory { spool: spool.clone(), series_by_family }
    }

    /// Appends one point to each series of `labeled_snapshot`. `timestamp` is in nanoseconds since the Unix epoch, and
    /// must be at least 1 ms later than the previous one. Creates a series at its first point, and skips
    /// `OMITTED_FAMILY`.
    pub fn append_sample(&mut self, timestamp: Nanos, labeled_snapshot: &LabeledSnapshot) {
        for (family, family_series) in JVM_FAMILIES.iter().zip(&mut self.series_by_family) {
            if family.name == OMITTED_FAMILY {
                continue;
            }
            family.for_each_value(labeled_snapshot, &mut |label_values, value| {
                let series = match family_series.iter().position(|series| series.label_values == label_values)
                {
                    Some(index) => &mut family_series[index],
                    None => {
                        let labels = format_labels(labeled_snapshot, family, label_values);
                        family_series.push_mut(SpooledSeries {
                            label_values: label_values.iter().copied().map(str::to_owned).collect(),
                            line_prefixes: format_line_prefixes(family.name, &labels, value),
                            points: self.spool.create_stream(),
                        })
                    }
                };
                series.points.append_record(|buffer| encode_point(timestamp, value, buffer));
            });
        }
    }

    /// Makes all appended samples readable, or returns the first error that storing them caused.
    pub fn finish_writing(&mut self) -> io::Result<()> {
        self.series_by_family.iter_mut().flatten().try_for_each(|series| series.points.finish_writing())
    }
}

/// Formats the labels of `labeled_snapshot` and then those of `family` as `name="value",name="value"`.
fn format_labels(
    labeled_snapshot: &LabeledSnapshot,
    family: &Family<LabeledSnapshot>,
    label_values: &[&str],
) -> String {
    let subject_labels = labeled_snapshot.labels.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let family_labels = family.labels.iter().copied().zip(label_values.iter().copied());
    let pairs: Vec<String> = subject_labels
        .chain(family_labels)
        .map(|(name, value)| format!("{name}=\"{}\"", escape_string(value)))
        .collect();
    pairs.join(",")
}

/// Formats the start of each line of a point with the type of `value`, in the order of [`encode_point`].
fn format_line_prefixes(family_name: &str, labels: &str, value: Value<'_>) -> Vec<String> {
    let mut prefixes = Vec::new();
    match value {
        Value::Number(_) => return vec![format!("{family_name}{{{labels}}} ")],
        Value::Summary(_) => {}
        Value::Histogram(_, bounds) => {
            for &bound in bounds {
                prefixes.push(format!("{family_name}_bucket{{{labels},le=\"{}\"}} ", to_seconds(bound)));
            }
            prefixes.push(format!("{family_name}_bucket{{{labels},le=\"+Inf\"}} "));
        }
    }
    prefixes.push(format!("{family_name}_count{{{labels}}} "));
    prefixes.push(format!("{family_name}_sum{{{labels}}} "));
    prefixes
}

/// Appends one record of [`SpooledSeries::points`] to `buffer`.
fn encode_point(timestamp: Nanos, value: Value<'_>, buffer: &mut Vec<u8>) {
    buffer.extend((timestamp / MILLISECOND).to_ne_bytes());
    let mut append_number = |number: f64| buffer.extend(number.to_ne_bytes());
    let durations = match value {
        Value::Number(number) => return append_number(number),
        Value::Summary(durations) => durations,
        Value::Histogram(histogram, bounds) => {
            for cumulative_count in histogram.iter_cumulative_counts().take(bounds.len()) {
                append_number(cumulative_count as f64);
            }
            // The `+Inf` bucket contains every observation.
            append_number(histogram.summary.count as f64);
            &histogram.summary
        }
    };
    append_number(durations.count as f64);
    append_number(to_seconds(durations.sum));
}

/// Escapes `text` for a label value or a `HELP` line.
fn escape_string(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}

/// Writes the samples of all `histories` as one OpenMetrics document. A family without series is omitted.
pub fn write_openmetrics(histories: &[MetricHistory], output: &mut impl Write) -> io::Result<()> {
    for (index, family) in JVM_FAMILIES.iter().enumerate() {
        let mut family_series =
            histories.iter().flat_map(|history| &history.series_by_family[index]).peekable();
        if family_series.peek().is_none() {
            continue;
        }
        // In OpenMetrics, `_total` is a suffix of a counter's samples and not part of the family's name.
        let name = family.name.trim_suffix("_total");
        let metric_type = format!("{:?}", family.kind).to_lowercase();
        writeln!(output, "# HELP {name} {}", escape_string(family.help))?;
        writeln!(output, "# TYPE {name} {metric_type}")?;
        for series in family_series {
            write_series(series, output)?;
        }
    }
    writeln!(output, "# EOF")
}

/// Writes every line of every point of `series`.
fn write_series(series: &SpooledSeries, output: &mut impl Write) -> io::Result<()> {
    let mut lines: Vec<SampleLine> =
        series.line_prefixes.iter().map(|prefix| SampleLine::new(prefix)).collect();
    let fields_per_point = 1 + lines.len();
    let mut line_suffix = String::new();
    for block in series.points.read_blocks() {
        let block = block?;
        let (fields, _) = block.as_chunks::<FIELD_BYTES>();
        for point in fields.chunks_exact(fields_per_point) {
            format_line_suffix(u64::from_ne_bytes(point[0]), &mut line_suffix);
            for (line, &encoded_value) in lines.iter_mut().zip(&point[1..]) {
                line.set_value(encoded_value);
                output.write_all(line.text.as_bytes())?;
                output.write_all(line_suffix.as_bytes())?;
            }
        }
    }
    Ok(())
}

/// Replaces `suffix` with the end of a line: a space, `unix_millis` in seconds with three decimals, and a newline.
fn format_line_suffix(unix_millis: u64, suffix: &mut String) {
    let mut digits = NumBuffer::new();
    suffix.clear();
    suffix.push(' ');
    suffix.push_str((unix_millis / 1000).format_into(&mut digits));
    suffix.push('.');
    // Adding 1000 and skipping its leading digit pads the milliseconds with zeros.
    suffix.push_str(&(1000 + unix_millis % 1000).format_into(&mut digits)[1..]);
    suffix.push('\n');
}

/// One output line without its timestamp. Most values equal those of the previous point, so the value is
/// formatted again only if it has changed.
struct SampleLine {
    /// The prefix, followed by the formatted `encoded_value`.
    text: String,
    prefix_length: usize,
    encoded_value: Option<[u8; FIELD_BYTES]>,
}

impl SampleLine {
    fn new(prefix: &str) -> SampleLine {
        SampleLine { text: prefix.to_owned(), prefix_length: prefix.len(), encoded_value: None }
    }

    /// Replaces the value in `text` with the `f64` in `encoded_value`. An integer gets no decimal point.
    fn set_value(&mut self, encoded_value: [u8; FIELD_BYTES]) {
        if self.encoded_value == Some(encoded_value) {
            return;
        }
        self.encoded_value = Some(encoded_value);
        self.text.truncate(self.prefix_length);
        let value = f64::from_ne_bytes(encoded_value);
        let integer = value as i64;
        if integer as f64 == value {
            self.text.push_str(integer.format_into(&mut NumBuffer::new()));
        } else {
            self.text.push_str(zmij::Buffer::new().format(value));
        }
    }
}
