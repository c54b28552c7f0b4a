//! A bounded map from label values to counters.
//!
//! Label values come from logs, so their number and length are limited. The rows of a [`LabelMap`] are never removed or
//! reordered, which lets the metrics decide by position which rows get their own series.

use std::sync::Arc;

use heck::ToSnakeCase;

use super::string_pool::intern_string;
use crate::short_text::is_same_text;
use crate::state::schema::stats::LabelMapRecord;

/// The label value that collects the observations for which a map has no free row.
pub const OTHER: &str = "other";
/// The maximum length of a label value that is derived from a log.
const MAX_LABEL_BYTES: usize = 64;
/// The maximum length of the text that a row caches.
const MAX_CACHED_TEXT_BYTES: usize = 256;

/// One label value and its counters.
#[derive(Clone, Debug)]
pub struct LabelRow<G, V> {
    /// A second label, from a closed set. Each group has its own [`OTHER`] row.
    pub group: G,
    /// The label value.
    pub label: Arc<str>,
    /// The log's spelling of `label`, which finds the row without a conversion. It is not saved in the state file.
    cached_text: Option<Arc<[u8]>>,
    /// The counters.
    pub value: V,
}

/// Ignores `cached_text`, so that a restored row equals the saved one.
impl<G: PartialEq, V: PartialEq> PartialEq for LabelRow<G, V> {
    fn eq(&self, other: &Self) -> bool {
        self.group == other.group && self.label == other.label && self.value == other.value
    }
}

/// Values of type `V` by group `G` and label value, in insertion order.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelMap<G, V> {
    rows: Vec<LabelRow<G, V>>,
    /// The number of observations that were counted as [`OTHER`] because the map was full.
    overflow_count: u64,
}

impl<G, V> Default for LabelMap<G, V> {
    fn default() -> Self {
        LabelMap { rows: Vec::new(), overflow_count: 0 }
    }
}

impl<G: Clone + PartialEq, V: Default> LabelMap<G, V> {
    /// Returns the value for `group` and the log's `text`, whose label value `build_label` computes. A new label value
    /// gets a row with the default value.
    ///
    /// If the label value is new and the map has `get_max_rows()` rows, increments `overflow_count` and returns the
    /// value of the group's [`OTHER`] row instead. Neither function is called if a row has cached `text`.
    #[inline(always)] // Saves 2% of the instructions on the jdk17-g1-minimal benchmark.
    pub fn get_or_insert(
        &mut self,
        group: G,
        text: &[u8],
        get_max_rows: impl FnOnce() -> usize,
        build_label: impl FnOnce() -> String,
    ) -> &mut V {
        for (index, row) in self.rows.iter().enumerate() {
            if let Some(cached_text) = &row.cached_text
                && is_same_text(cached_text, text)
                && row.group == group
            {
                return &mut self.rows[index].value;
            }
        }
        let index = self.resolve_label(group, text, get_max_rows(), build_label());
        &mut self.rows[index].value
    }

    /// Returns the index of the row for `group` and `label`, which it appends if necessary, and caches `text` in it.
    ///
    /// If `label` is new and the map has `max_rows` rows, increments `overflow_count`, caches nothing, and returns the
    /// index of the group's [`OTHER`] row.
    #[cold]
    fn resolve_label(&mut self, group: G, text: &[u8], max_rows: usize, label: String) -> usize {
        let index = match self.find_row(&group, &label) {
            Some(index) => index,
            None if self.rows.len() < max_rows => self.append_row(group, &label),
            None => {
                self.overflow_count = self.overflow_count.wrapping_add(1);
                return self.find_row(&group, OTHER).unwrap_or_else(|| self.append_row(group, OTHER));
            }
        };
        if text.len() <= MAX_CACHED_TEXT_BYTES {
            let share_text =
                || str::from_utf8(text).map_or_else(|_| text.into(), |text| intern_string(text).into());
            self.rows[index].cached_text.get_or_insert_with(share_text);
        }
        index
    }

    fn find_row(&self, group: &G, label: &str) -> Option<usize> {
        self.rows.iter().position(|row| *row.label == *label && row.group == *group)
    }

    /// Appends a row with the default value, and returns its index.
    fn append_row(&mut self, group: G, label: &str) -> usize {
        self.rows.reserve_exact(1);
        self.rows.push(LabelRow {
            group,
            label: intern_string(label),
            cached_text: None,
            value: V::default(),
        });
        self.rows.len() - 1
    }

    /// Returns the rows in insertion order.
    pub fn get_rows(&self) -> &[LabelRow<G, V>] {
        &self.rows
    }

    /// Returns the number of observations that were counted as [`OTHER`] because the map was full.
    pub fn get_overflow_count(&self) -> u64 {
        self.overflow_count
    }

    /// Converts to the form in the state file, which is `None` for an empty map.
    pub(super) fn to_record<R>(&self, convert_value: impl Fn(&V) -> R) -> Option<LabelMapRecord<G, R>> {
        if self.rows.is_empty() {
            return None;
        }
        let rows = self
            .rows
            .iter()
            .map(|row| (row.group.clone(), String::from(&*row.label), convert_value(&row.value)));
        Some(LabelMapRecord { rows: rows.collect(), overflow_count: self.overflow_count })
    }

    /// Restores from the state file.
    pub(super) fn from_record<R>(
        record: Option<LabelMapRecord<G, R>>,
        restore_value: impl Fn(R) -> V,
    ) -> Self {
        let Some(record) = record else { return LabelMap::default() };
        let restore_row = |(group, label, value): (G, String, R)| LabelRow {
            group,
            label: intern_string(&label),
            cached_text: None,
            value: restore_value(value),
        };
        LabelMap {
            rows: record.rows.into_iter().map(restore_row).collect(),
            overflow_count: record.overflow_count,
        }
    }
}

/// Converts a name in a log to a label value: `G1 Evacuation Pause` and `G1EvacuationPause` both give
/// `g1_evacuation_pause`. A name without letters or digits gives `unknown`.
pub fn build_label_value(text: &[u8]) -> String {
    let to_ascii = |&byte: &u8| if byte.is_ascii() { char::from(byte) } else { ' ' };
    let ascii_text: String = text.iter().take(MAX_LABEL_BYTES).map(to_ascii).collect();
    let mut label = ascii_text.to_snake_case();
    label.truncate(MAX_LABEL_BYTES);
    if label.is_empty() { "unknown".to_owned() } else { label }
}
