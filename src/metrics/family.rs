//! The declaration of a metric family, and the values that it yields.
//!
//! A [`Family`] holds a metric's name, type, labels and help text, and a function that passes the values of its input
//! to a [`SeriesSink`]. Values are borrowed from the input and do not depend on an exposition format.

use prometheus::proto::MetricType;

use crate::event::{Nanos, to_seconds};
use crate::stats::{DurationSummary, Histogram};

/// A metric family whose values come from an input of type `S`.
pub struct Family<S> {
    /// The metric name.
    pub name: &'static str,
    /// The metric type.
    pub kind: MetricType,
    /// The label names that the family adds to those of its input.
    pub labels: &'static [&'static str],
    /// The help text.
    pub help: &'static str,
    pub(super) collect: fn(&S, &mut SeriesSink<'_>),
}

/// The value of a family for one set of labels.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// A counter or a gauge.
    Number(f64),
    /// A summary without quantiles.
    Summary(&'a DurationSummary),
    /// A histogram, and the upper bounds of the classic buckets to export.
    Histogram(&'a Histogram, &'a [Nanos]),
}

impl<S> Family<S> {
    /// Calls `on_value` with each value of `input`, and its label values in the order of [`Family::labels`].
    pub fn for_each_value(&self, input: &S, on_value: &mut dyn FnMut(&[&str], Value<'_>)) {
        (self.collect)(input, &mut SeriesSink(on_value));
    }
}

/// Receives the values of one family.
pub(super) struct SeriesSink<'a>(&'a mut dyn FnMut(&[&str], Value<'_>));

impl SeriesSink<'_> {
    /// Adds a counter or a gauge.
    pub fn add_number(&mut self, label_values: &[&str], value: f64) {
        self.0(label_values, Value::Number(value));
    }

    /// Adds a count or a size without labels, unless `value` is `None`.
    pub fn add_integer(&mut self, value: impl Into<Option<u64>>) {
        if let Some(value) = value.into() {
            self.add_number(&[], value as f64);
        }
    }

    /// Adds a duration or a timestamp in seconds, without labels, unless `nanos` is `None`.
    pub fn add_seconds(&mut self, nanos: impl Into<Option<Nanos>>) {
        if let Some(nanos) = nanos.into() {
            self.add_number(&[], to_seconds(nanos));
        }
    }

    /// Adds a summary without quantiles.
    pub fn add_summary(&mut self, label_values: &[&str], summary: &DurationSummary) {
        self.0(label_values, Value::Summary(summary));
    }

    /// Adds a histogram with a classic bucket for each of `bounds`.
    pub fn add_histogram(&mut self, label_values: &[&str], histogram: &Histogram, bounds: &[Nanos]) {
        self.0(label_values, Value::Histogram(histogram, bounds));
    }
}

/// Declares a slice of families. Each entry is `TYPE "name" [label names] "help text" => collect function;`.
macro_rules! declare_families {
    ($($kind:ident $name:literal $labels:tt $help:literal => $collect:expr;)*) => {
        &[$(Family { name: $name, kind: $kind, labels: &$labels, help: $help, collect: $collect },)*]
    };
}
pub(super) use declare_families;
