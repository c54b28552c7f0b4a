//! [`RecordTemplate`], which reads a JSON line that differs from an earlier one only in its strings and numbers.
//!
//! Nearly all lines of an export have the same keys in the same order. The JSON parser reads one of them, and the text
//! between its values is then only compared, which takes far fewer instructions. A line that matches is valid JSON
//! and gives the same fields as it would in the parser. Any other line is left to the parser.

use super::record::{FieldKey, RecordBuilder};
use crate::framing::byte_search::find_any;
use crate::short_text::is_same_text;

/// A record with more fields than this gets no template.
const MAX_FIELDS: usize = 256;

#[derive(Clone, Copy)]
enum ValueType {
    String,
    Number,
}

struct TemplateField {
    /// The text between the previous value and this one, with the quotes of both.
    prefix: Vec<u8>,
    value_type: ValueType,
    key: FieldKey,
}

/// A JSON object without its strings and numbers.
pub struct RecordTemplate {
    fields: Vec<TemplateField>,
    /// The text after the last value.
    suffix: Vec<u8>,
}

impl RecordTemplate {
    /// Returns the template of the valid JSON object in `line`, whose fields the parser has added to the empty `record`.
    /// Returns `None` unless each string and number has become one field, which those of most arrays do not.
    pub fn from_line(line: &[u8], record: &RecordBuilder<'_, '_>) -> Option<RecordTemplate> {
        let mut keys = record.list_keys().take(MAX_FIELDS);
        let mut fields = Vec::new();
        let mut prefix_start = 0;
        let mut index = 0;
        while let Some(&byte) = line.get(index) {
            let (value_type, value) = match byte {
                b'"' => (ValueType::String, index + 1..find_closing_quote(line, index + 1)?),
                b'-' | b'0'..=b'9' => (ValueType::Number, index..index + measure_number(&line[index..])),
                _ => {
                    index += 1;
                    continue;
                }
            };
            // This skips a closing quote, or the separator after a number.
            index = value.end + 1;
            let is_key = line.get(index..)?.trim_ascii_start().starts_with(b":");
            if !is_key {
                let prefix = line[prefix_start..value.start].to_vec();
                fields.push(TemplateField { prefix, value_type, key: keys.next()? });
                prefix_start = value.end;
            }
        }
        Some(RecordTemplate { fields, suffix: line[prefix_start..].to_vec() })
    }

    /// Adds the values of `line` to `record`. Returns `None` if `line` does not match, and can then have added some.
    pub fn push_fields(&self, line: &[u8], record: &mut RecordBuilder<'_, '_>) -> Option<()> {
        // The parser rejects control characters and replaces invalid UTF-8. `fold` is vectorized, unlike `all`.
        if !line.iter().fold(true, |is_printable, &byte| is_printable & (byte.cast_signed() >= 0x20)) {
            return None;
        }
        let mut rest = line;
        for field in &self.fields {
            let (prefix, value_text) = rest.split_at_checked(field.prefix.len())?;
            if !is_same_text(prefix, &field.prefix) {
                return None;
            }
            rest = match field.value_type {
                ValueType::String => record.push_json_string(field.key, value_text)?,
                ValueType::Number => push_number(field.key, value_text, record)?,
            };
        }
        is_same_text(rest, &self.suffix).then_some(())
    }
}

/// Returns the index of the quote that closes the JSON string whose content begins at `index` of `line`.
fn find_closing_quote(line: &[u8], mut index: usize) -> Option<usize> {
    loop {
        index = find_any(line, index, *b"\\\"")?;
        if line[index] == b'"' {
            return Some(index);
        }
        index += r#"\""#.len();
    }
}

/// Returns the length of the JSON number at the start of `text`.
fn measure_number(text: &[u8]) -> usize {
    text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')).count()
}

/// Adds the number at the start of `text` as a field, and returns the text after it. Returns `None` if it is malformed,
/// or is a negative integer, which is no field.
fn push_number<'t>(key: FieldKey, text: &'t [u8], record: &mut RecordBuilder<'_, '_>) -> Option<&'t [u8]> {
    let (digits, rest) = text.split_at(measure_number(text));
    let number: serde_json::Number = serde_json::from_slice(digits).ok()?;
    if number.is_u64() {
        record.push_field(key, digits).ok()?;
    } else {
        let float = number.as_f64().filter(|_| number.is_f64())?;
        record.push_field(key, zmij::Buffer::new().format(float).as_bytes()).ok()?;
    }
    Some(rest)
}
