//! [`RecordBuilder`], which converts the fields of an export's records to rows.
//!
//! The field with the log's text is found by its content. Once a key has held GC text, it holds the text of every
//! record, because many lines of a GC log cannot be recognized on their own.

use std::ops::Range;

use super::field_role::{FILE_KIND, FieldRole, ORIGIN_KIND_COUNT, STREAM_KIND};
use crate::framing::unescape_json_string;
use crate::import::gc_text::is_gc_text;
use crate::import::html::decode_references;
use crate::import::readers::MAX_ROW_BYTES;
use crate::import::rows::{OriginId, RowCollector, remove_rotation_suffix};
use crate::import::{Error, Limit};
use crate::short_text::is_same_text;

/// How many different keys can hold the log's text.
const MAX_TEXT_KEYS: usize = 16;
/// The length of a date, and of the seconds since the epoch.
const MIN_TIMESTAMP_BYTES: usize = 10;

/// Identifies a field within the records of one export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldKey {
    /// The index of a column, or the hash of a JSON path.
    pub id: u32,
    pub role: FieldRole,
}

struct Field {
    key: FieldKey,
    /// Its value in `RecordBuilder::values`.
    value: Range<usize>,
}

/// A stack of fields. A record is the fields from some index on, and inherits the origin from the fields below those.
pub struct RecordBuilder<'r, 'a> {
    pub rows: &'r mut RowCollector<'a>,
    fields: Vec<Field>,
    values: Vec<u8>,
    /// The ids of the keys that have held GC text.
    text_key_ids: Vec<u32>,
    /// The origin of the latest row, which most rows share.
    latest_origin: Option<OriginId>,
    /// The values that `latest_origin` was found by, with the rotation suffix of a file's name.
    latest_origin_values: [Vec<u8>; ORIGIN_KIND_COUNT],
}

impl<'r, 'a> RecordBuilder<'r, 'a> {
    pub fn new(rows: &'r mut RowCollector<'a>) -> RecordBuilder<'r, 'a> {
        RecordBuilder {
            rows,
            fields: Vec::new(),
            values: Vec::new(),
            text_key_ids: Vec::new(),
            latest_origin: None,
            latest_origin_values: Default::default(),
        }
    }

    pub fn count_fields(&self) -> usize {
        self.fields.len()
    }

    /// Adds a field. Fails if the stack exceeds the size limit of a row.
    pub fn push_field(&mut self, key: FieldKey, value: &[u8]) -> Result<(), Limit> {
        let start = self.values.len();
        if (start + value.len() + size_of_val(self.fields.as_slice())) as u64 > MAX_ROW_BYTES {
            return Err(Limit::RowBytes(MAX_ROW_BYTES));
        }
        self.values.extend_from_slice(value);
        self.fields.push(Field { key, value: start..self.values.len() });
        Ok(())
    }

    /// Adds a field with the content of the JSON string whose opening quote precedes `text`. Returns the text from the
    /// closing quote on, or `None` if [`unescape_json_string`] does. The field is then incomplete.
    #[inline]
    pub fn push_json_string<'t>(&mut self, key: FieldKey, text: &'t [u8]) -> Option<&'t [u8]> {
        let start = self.values.len();
        let rest = unescape_json_string(text, &mut self.values);
        self.fields.push(Field { key, value: start..self.values.len() });
        rest
    }

    pub fn list_keys(&self) -> impl Iterator<Item = FieldKey> {
        self.fields.iter().map(|field| field.key)
    }

    /// Removes the fields from `index` on.
    pub fn truncate_fields(&mut self, index: usize) {
        if let Some(field) = self.fields.get(index) {
            self.values.truncate(field.value.start);
            self.fields.truncate(index);
        }
    }

    pub fn set_key(&mut self, index: usize, key: FieldKey) {
        self.fields[index].key = key;
    }

    /// Records that the key with `id` holds the log's text, unless `MAX_TEXT_KEYS` are known.
    pub fn add_text_key(&mut self, id: u32) {
        if self.text_key_ids.len() < MAX_TEXT_KEYS {
            self.text_key_ids.push(id);
        }
    }

    pub fn get_value(&self, index: usize) -> &[u8] {
        &self.values[self.fields[index].value.clone()]
    }

    /// Returns the index of the field with the log's text in the record that begins at `first_index`: one with a known
    /// text key, or else the longest with GC text, whose key is added to `text_key_ids`. While no text key is known,
    /// falls back to the first field with a usual name for text, or else the longest one that is no timestamp.
    pub fn find_text_field(&mut self, first_index: usize) -> Option<usize> {
        let indices = first_index..self.fields.len();
        let find_key = |id: &u32| indices.clone().find(|&index| self.fields[index].key.id == *id);
        if let Some(index) = self.text_key_ids.iter().find_map(find_key) {
            return Some(index);
        }
        // Of equal fields, the first is chosen.
        let get_length = |index: &usize| self.fields[*index].value.len();
        let gc_indices = indices.clone().rev().filter(|&index| is_gc_text(self.get_value(index)));
        let Some(index) = gc_indices.max_by_key(get_length) else {
            let named_index = indices.clone().find(|&index| self.fields[index].key.role == FieldRole::Text);
            let other_indices = indices.rev().filter(|&index| !is_like_timestamp(self.get_value(index)));
            return named_index
                .or(other_indices.max_by_key(get_length))
                .filter(|_| self.text_key_ids.is_empty());
        };
        self.add_text_key(self.fields[index].key.id);
        Some(index)
    }

    /// Adds a row with the text of the field `text_index`, and the first timestamp from `first_index` on. Of several
    /// values for one kind of origin, the first is used. Decodes the HTML character references in the text, and removes
    /// the rotation suffix from a file's name.
    pub fn emit_row(&mut self, first_index: usize, text_index: usize) -> Result<(), Error> {
        let mut origin_values: [&[u8]; ORIGIN_KIND_COUNT] = Default::default();
        let mut timestamp: &[u8] = b"";
        for (index, field) in self.fields.iter().enumerate().filter(|(index, _)| *index != text_index) {
            let value = &self.values[field.value.clone()];
            let can_be_timestamp = timestamp.is_empty() && index >= first_index;
            match field.key.role {
                FieldRole::Origin(STREAM_KIND) if matches!(value, b"stdout" | b"stderr") => {}
                FieldRole::Origin(kind) if origin_values[kind].is_empty() => origin_values[kind] = value,
                FieldRole::Timestamp if can_be_timestamp => timestamp = value,
                FieldRole::Unnamed if can_be_timestamp && is_like_timestamp(value) => timestamp = value,
                _ => {}
            }
        }
        let is_same_value = |(value, latest): (&&[u8], &Vec<u8>)| is_same_text(value, latest);
        let origin = match self.latest_origin {
            Some(origin) if origin_values.iter().zip(&self.latest_origin_values).all(is_same_value) => origin,
            _ => {
                for (value, latest) in origin_values.iter().zip(&mut self.latest_origin_values) {
                    (*value).clone_into(latest);
                }
                origin_values[FILE_KIND] = remove_rotation_suffix(origin_values[FILE_KIND]);
                *self.latest_origin.insert(self.rows.find_origin(&origin_values)?)
            }
        };
        let text = decode_references(&self.values[self.fields[text_index].value.clone()]);
        self.rows.add_row(origin, timestamp, &text)
    }
}

/// Whether `value` begins like an ISO 8601 date, or like the time since the epoch.
pub fn is_like_timestamp(value: &[u8]) -> bool {
    value.first_chunk::<MIN_TIMESTAMP_BYTES>().is_some_and(|start| match start {
        [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _] => true,
        _ => start[0] == b'1' && start.iter().all(u8::is_ascii_digit),
    })
}
