//! [`RowCollector`], which turns the rows of an export into one chronological text for each origin.
//!
//! An *origin* is the values that identify a JVM, such as its host and its pod. Rows are buffered in a *batch* of
//! bounded size. Each origin's part of a batch is put in order, and stored as one block. If the newest row comes first,
//! the blocks are reversed at the end.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::gc_text::is_gc_text;
use super::row_order::{GroupOrder, GroupSplitter, OrderEvidence, Row};
use super::spool::{StoredText, TextSpool};
use super::{Error, Limit};
use crate::discovery::{escape_non_utf8, list_base_names};
use crate::sorting::CompactSort;

/// The size from which a batch ends with its current group.
const BATCH_BYTES: usize = 1 << 20;
/// The size at which a batch ends even within a group.
const MAX_BATCH_BYTES: usize = 8 << 20;
/// The size limit of an export whose rows are in no order, which is sorted as one batch.
const MAX_UNSORTED_BYTES: usize = 64 << 20;
const MAX_ORIGINS: usize = 20_000;
/// The length at which each value of an origin is cut off.
const MAX_ORIGIN_VALUE_BYTES: usize = 256;
/// Separates the values of an origin in its key.
const VALUE_SEPARATOR: u8 = 0;

/// The index of an origin in its [`RowCollector`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct OriginId(usize);

#[derive(Default)]
struct OriginRows {
    /// Its values, each followed by [`VALUE_SEPARATOR`].
    key: Vec<u8>,
    text: StoredText,
    has_gc_text: bool,
}

/// A row of the batch. Its timestamp begins at `start` of the batch's bytes, and ends where its text begins.
struct BufferedRow {
    origin: OriginId,
    start: usize,
    text: Range<usize>,
}

/// Collects the rows of one export.
pub struct RowCollector<'a> {
    spool: &'a TextSpool,
    origins: Vec<OriginRows>,
    origin_ids: HashMap<Vec<u8>, OriginId>,
    /// The buffer in which [`Self::find_origin`] builds a key.
    origin_key: Vec<u8>,
    /// Whether a name has an origin's first value even if all origins share that.
    is_first_value_named: bool,
    batch_bytes: Vec<u8>,
    batch_rows: Vec<BufferedRow>,
    /// The buffer in which [`Self::store_batch`] joins rows.
    block: Vec<u8>,
    evidence: OrderEvidence,
    /// `None` until a batch has shown it. It does not change afterwards.
    group_order: Option<GroupOrder>,
}

/// Returns the name of the log that the file `name` belongs to, so that rotated files have one origin.
pub fn remove_rotation_suffix(name: &[u8]) -> &[u8] {
    list_base_names(name).last().map_or(name, |base| base.name)
}

impl<'a> RowCollector<'a> {
    pub fn new(spool: &'a TextSpool) -> RowCollector<'a> {
        RowCollector {
            spool,
            origins: Vec::new(),
            origin_ids: HashMap::new(),
            origin_key: Vec::new(),
            is_first_value_named: false,
            batch_bytes: Vec::new(),
            batch_rows: Vec::new(),
            block: Vec::new(),
            evidence: OrderEvidence::default(),
            group_order: None,
        }
    }

    /// Names each text after the first value of its origin, even if there is only one text.
    pub fn always_name_origins(&mut self) {
        self.is_first_value_named = true;
    }

    /// Returns the id of the origin with `values`, and adds it if it is new. Fails if there would be more than
    /// `MAX_ORIGINS`.
    pub fn find_origin(&mut self, values: &[&[u8]]) -> Result<OriginId, Limit> {
        self.origin_key.clear();
        for value in values {
            self.origin_key.extend_from_slice(&value[..value.len().min(MAX_ORIGIN_VALUE_BYTES)]);
            self.origin_key.push(VALUE_SEPARATOR);
        }
        if let Some(&id) = self.origin_ids.get(&self.origin_key) {
            return Ok(id);
        }
        if self.origins.len() == MAX_ORIGINS {
            return Err(Limit::OriginCount(MAX_ORIGINS));
        }
        let id = OriginId(self.origins.len());
        self.origins.push(OriginRows { key: self.origin_key.clone(), ..OriginRows::default() });
        self.origin_ids.insert(self.origin_key.clone(), id);
        Ok(id)
    }

    /// Adds the next row of the export. `timestamp` is that of the log store, or empty. `text` can have several lines.
    /// Ignores an empty `text`. First stores the batch if that is full. Unsorted rows stay in one batch, and fail above
    /// `MAX_UNSORTED_BYTES`.
    pub fn add_row(&mut self, origin: OriginId, timestamp: &[u8], text: &[u8]) -> Result<(), Error> {
        if text.is_empty() {
            return Ok(());
        }
        let batch_size = self.batch_bytes.len() + size_of_val(self.batch_rows.as_slice());
        if batch_size >= BATCH_BYTES {
            if self.group_order == Some(GroupOrder::Unsorted) {
                if batch_size > MAX_UNSORTED_BYTES {
                    return Err(Limit::UnsortedBytes(MAX_UNSORTED_BYTES).into());
                }
            } else if batch_size >= MAX_BATCH_BYTES || self.begins_group(Row { timestamp, text }) {
                self.examine_batch();
                if self.group_order != Some(GroupOrder::Unsorted) {
                    self.store_batch()?;
                }
            }
        }
        let start = self.batch_bytes.len();
        self.batch_bytes.extend_from_slice(timestamp);
        self.batch_bytes.extend_from_slice(text);
        if !text.ends_with(b"\n") {
            self.batch_bytes.push(b'\n');
        }
        self.batch_rows.push(BufferedRow {
            origin,
            start,
            text: start + timestamp.len()..self.batch_bytes.len(),
        });
        Ok(())
    }

    /// Whether `row` begins another group than that of the batch's last row.
    fn begins_group(&self, row: Row<'_>) -> bool {
        let mut splitter = GroupSplitter::default();
        // The rows of a group that follow its first one can lack a timestamp.
        for previous_row in &self.batch_rows[self.batch_rows.len().saturating_sub(2)..] {
            splitter.begins_group(&previous_row.resolve_bytes(&self.batch_bytes));
        }
        splitter.begins_group(&row)
    }

    /// Sorts the batch by origin, and adds its votes to the evidence. Sets `group_order` if that is still unknown.
    fn examine_batch(&mut self) {
        self.batch_rows.sort_by_key(|row| row.origin);
        for buffered_rows in self.batch_rows.chunk_by(|left, right| left.origin == right.origin) {
            self.evidence.record_rows(buffered_rows.iter().map(|row| row.resolve_bytes(&self.batch_bytes)));
        }
        self.group_order = self.group_order.or(self.evidence.get_group_order());
    }

    /// Stores each origin's rows of the examined batch in chronological order, and empties the batch.
    fn store_batch(&mut self) -> Result<(), Error> {
        for buffered_rows in self.batch_rows.chunk_by(|left, right| left.origin == right.origin) {
            let mut rows: Vec<Row<'_>> =
                buffered_rows.iter().map(|row| row.resolve_bytes(&self.batch_bytes)).collect();
            self.evidence.restore_order(self.group_order.unwrap_or(GroupOrder::OldestFirst), &mut rows);
            let block = &mut self.block;
            block.clear();
            rows.iter().for_each(|row| block.extend_from_slice(row.text));
            let origin = &mut self.origins[buffered_rows[0].origin.0];
            origin.has_gc_text = origin.has_gc_text || is_gc_text(block);
            self.spool.append_block(block, &mut origin.text)?;
        }
        self.batch_bytes.clear();
        self.batch_rows.clear();
        Ok(())
    }

    /// Stores the last batch, and returns the name and the text of each origin that has GC text, in the order of the
    /// names. A name has the values in which those origins differ. If no origin has GC text, returns the last origin's
    /// text without a name.
    pub fn into_texts(mut self) -> Result<Vec<(String, StoredText)>, Error> {
        self.examine_batch();
        self.store_batch()?;
        if self.group_order == Some(GroupOrder::NewestFirst) {
            self.origins.iter_mut().for_each(|origin| origin.text.reverse_blocks());
        }
        if !self.origins.iter().any(|origin| origin.has_gc_text) {
            return Ok(vec![(String::new(), self.origins.pop().unwrap_or_default().text)]);
        }
        self.origins.retain(|origin| origin.has_gc_text);
        let names = name_origins(&self.origins, usize::from(self.is_first_value_named));
        let mut texts: Vec<_> =
            names.into_iter().zip(self.origins.into_iter().map(|origin| origin.text)).collect();
        texts.sort_compactly_by(|(left_name, _), (right_name, _)| left_name.cmp(right_name));
        Ok(texts)
    }
}

impl BufferedRow {
    fn resolve_bytes<'a>(&self, batch_bytes: &'a [u8]) -> Row<'a> {
        Row { timestamp: &batch_bytes[self.start..self.text.start], text: &batch_bytes[self.text.clone()] }
    }
}

/// Returns a name for each of `origins`: its first `min_value_count` values, and each further value that distinguishes
/// origins whose names are equal so far. The values are joined with `/`.
fn name_origins(origins: &[OriginRows], min_value_count: usize) -> Vec<String> {
    let values: Vec<Vec<&[u8]>> =
        origins.iter().map(|origin| origin.key.split_str(&[VALUE_SEPARATOR]).collect()).collect();
    let mut names: Vec<Vec<&[u8]>> = vec![Vec::new(); origins.len()];
    for index in 0..values.iter().map(Vec::len).max().unwrap_or(0) {
        let get_value = |origin_index: usize| values[origin_index].get(index).copied().unwrap_or_default();
        let mut values_by_name = HashMap::new();
        let is_distinctive = names.iter().enumerate().any(|(origin_index, name)| {
            *values_by_name.entry(name).or_insert(get_value(origin_index)) != get_value(origin_index)
        });
        if is_distinctive || index < min_value_count {
            names.iter_mut().enumerate().for_each(|(origin_index, name)| name.push(get_value(origin_index)));
        }
    }
    let join_values = |name: Vec<&[u8]>| {
        let parts = name.into_iter().map(|value| value.trim_prefix(b"/")).filter(|value| !value.is_empty());
        escape_non_utf8(&bstr::join("/", parts))
    };
    names.into_iter().map(join_values).collect()
}
