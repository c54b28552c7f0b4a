//! Parses Prometheus's text exposition format into [`Metrics`], and selects series from it.

use std::collections::BTreeMap;

/// The value of each series, by its text `name{labels}`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metrics(pub BTreeMap<String, f64>);

impl Metrics {
    /// Parses `text`, and panics if a series appears twice.
    pub fn parse(text: &str) -> Metrics {
        let mut series = BTreeMap::new();
        for (name, value) in
            text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '))
        {
            assert_eq!(series.insert(name.to_owned(), value.parse().unwrap()), None, "{name} appears twice");
        }
        Metrics(series)
    }

    /// Returns the series that match `selector`, such as `name` or `name{kind="full",cause="other"}`.
    pub fn select(&self, selector: &str) -> impl Iterator<Item = (&str, f64)> {
        let (name, expected_labels) =
            selector.trim_end_matches('}').split_once('{').unwrap_or((selector, ""));
        self.0.iter().map(|(series, value)| (series.as_str(), *value)).filter(move |(series, _)| {
            let (series_name, labels) = series.split_once('{').unwrap_or((series, ""));
            let has_label = |label: &str| labels.starts_with(label) || labels.contains(&format!(",{label}"));
            series_name == name && expected_labels.split(',').all(has_label)
        })
    }

    /// Returns the sum of the series that match `selector`, or `None` if none matches.
    pub fn get(&self, selector: &str) -> Option<f64> {
        self.select(selector).map(|(_, value)| value).reduce(|sum, value| sum + value)
    }

    /// Returns the sum of the series that match `selector`, and panics if none matches.
    #[track_caller]
    pub fn sum(&self, selector: &str) -> f64 {
        self.get(selector).unwrap_or_else(|| panic!("no series matches {selector}"))
    }

    pub fn get_pause_count(&self) -> Option<f64> {
        self.get("gclog_pause_seconds_count")
    }

    /// Returns the counters that depend only on a log's lines, summed over the `jvm` label.
    ///
    /// `gclog_read_bytes_total` is omitted, because it also depends on how the lines are stored.
    pub fn read_counters(&self) -> BTreeMap<String, f64> {
        let mut counters = BTreeMap::new();
        for (series, value) in &self.0 {
            let name = series.split('{').next().unwrap();
            let is_counter =
                ["_total", "_count", "_sum", "_bucket"].iter().any(|suffix| name.ends_with(suffix));
            if let Some((before, rest)) =
                series.split_once("jvm=\"").filter(|_| is_counter && name != "gclog_read_bytes_total")
            {
                *counters.entry(format!("{before}{}", rest.split_once('"').unwrap().1)).or_default() += value;
            }
        }
        counters
    }
}
