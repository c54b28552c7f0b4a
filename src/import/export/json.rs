//! Finds the records in JSON lines and in JSON documents of any size and shape, without building a tree.
//!
//! | JSON | Meaning | Example |
//! |---|---|---|
//! | An object or array that is a top-level value or an element | A record | `hits.hits[]` of Elasticsearch |
//! | An object that is a member | Further fields of its record | `_source` |
//! | An element with just a name and a `value` | One field of the enclosing record | CloudWatch Logs Insights |
//! | An array of strings that is a member | Its first element or, if it has GC text, one record for each | `fields` |
//! | A member `columns` | The names of the fields of later arrays that are records | Azure Monitor |
//! | A text field that holds a JSON object | Further fields of its record | Fluent Bit's output in CloudWatch |

use std::io::{BufRead, BufReader};

use bstr::ByteSlice;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, IgnoredAny};

use super::field_role::FieldRole;
use super::json_visitor::{ValueContext, ValueVisitor};
use super::record::{FieldKey, RecordBuilder};
use super::template::RecordTemplate;
use crate::framing::has_docker_layout;
use crate::import::gc_text::is_gc_text;
use crate::import::readers::{BoundedReader, MAX_ROW_BYTES, ReadAllowance, trim_terminator, visit_lines};
use crate::import::rows::RowCollector;
use crate::import::{BUFFER_BYTES, Error};

/// How many times a record can be encoded as a string inside another one.
const MAX_EMBEDDING_DEPTH: usize = 3;
/// How many of a record's fields have their keys cached.
const MAX_CACHED_KEYS: usize = 256;
/// The length at which a key is cut off.
const MAX_KEY_BYTES: usize = 128;
/// The least number of lines between two attempts to build a template, which are in vain if the keys keep changing.
const TEMPLATE_INTERVAL_LINES: u64 = 64;
/// How many lines of other text can precede JSON lines, such as a title or a client's status messages.
const MAX_PREAMBLE_LINES: usize = 4;

/// How the values of a JSON file are separated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonLayout {
    /// Each line is a value, or other text.
    Lines,
    /// Values span lines, or are longer than the head.
    Documents,
}

impl JsonLayout {
    /// Returns the layout of the file that begins with `head`. Returns `None` if it is not JSON, or if the parser reads
    /// it as it is: Docker's own format, and an application's JSON output with GC lines in between.
    pub fn from_head(head: &[u8]) -> Option<JsonLayout> {
        let text = head.trim_ascii_start();
        if !is_like_record(text) {
            return None;
        }
        let first_line = ByteSlice::lines(text).next()?;
        let is_docker_log = has_docker_layout(first_line) && text.contains_str(br#"\n","stream":""#);
        if is_docker_log {
            return None;
        }
        if serde_json::from_slice::<IgnoredAny>(first_line).is_ok() {
            let has_raw_gc_line =
                ByteSlice::lines(text).any(|line| !is_like_record(line) && is_gc_text(line));
            return (!has_raw_gc_line).then_some(JsonLayout::Lines);
        }
        let result = IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(text));
        result.err().is_none_or(|error| error.is_eof()).then_some(JsonLayout::Documents)
    }

    /// Whether `head` has JSON lines with GC text after at most `MAX_PREAMBLE_LINES` lines without any.
    pub fn has_lines_after_preamble(head: &[u8]) -> bool {
        let lines = head.lines_with_terminator().take(MAX_PREAMBLE_LINES);
        let preamble_length: usize =
            lines.take_while(|line| !is_like_record(line) && !is_gc_text(line)).map(<[u8]>::len).sum();
        let records = &head[preamble_length..];
        JsonLayout::from_head(records) == Some(JsonLayout::Lines) && is_gc_text(records)
    }

    /// Adds the rows of the JSON text in `reader` to `rows`. Fails at malformed JSON with GC text, but in JSON lines
    /// only after the remaining lines have been read.
    pub fn collect_rows(self, reader: &mut dyn BufRead, rows: &mut RowCollector<'_>) -> Result<(), Error> {
        let mut walker = JsonWalker::new(RecordBuilder::new(rows));
        match self {
            JsonLayout::Lines => walker.walk_lines(reader),
            JsonLayout::Documents => walker.walk_documents(reader),
        }
    }
}

/// Whether `text` begins like a JSON object with a member, or like an array of strings, objects or arrays.
fn is_like_record(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b'{', rest @ ..] => rest.trim_ascii_start().starts_with(b"\""),
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [b'{' | b'[' | b'"', ..]),
        _ => false,
    }
}

/// The state of the traversal of one file.
pub struct JsonWalker<'r, 'a> {
    pub record: RecordBuilder<'r, 'a>,
    /// The keys of the current value and its ancestors, each after a `.`.
    pub path: Vec<u8>,
    /// The path and the key of the latest field at each index. Most records have the same fields as the previous one.
    cached_keys: Vec<(Vec<u8>, FieldKey)>,
    /// The shape of an earlier JSON line.
    template: Option<RecordTemplate>,
    /// The roles that the latest `columns` member gives the elements of an array that is a record.
    pub column_roles: Vec<FieldRole>,
    embedding_depth: usize,
    /// Renewed at each value of a document.
    allowance: Option<ReadAllowance>,
    /// The error that has aborted the traversal, which serde cannot carry.
    failure: Option<Error>,
}

impl<'r, 'a> JsonWalker<'r, 'a> {
    pub fn new(record: RecordBuilder<'r, 'a>) -> JsonWalker<'r, 'a> {
        JsonWalker {
            record,
            path: Vec::new(),
            cached_keys: Vec::new(),
            template: None,
            column_roles: Vec::new(),
            embedding_depth: 0,
            allowance: None,
            failure: None,
        }
    }

    /// Traverses each line that begins like a record, and adds any other line as a row without an origin. After the
    /// last line, fails for the first malformed line with GC text.
    fn walk_lines(&mut self, reader: &mut dyn BufRead) -> Result<(), Error> {
        let mut line_number = 0_u64;
        let mut next_template_line_number = 0;
        let mut first_error = None;
        visit_lines(reader, &mut |line| {
            line_number += 1;
            if !is_like_record(line) {
                let origin = self.record.rows.find_origin(&[])?;
                return self.record.rows.add_row(origin, b"", trim_terminator(line));
            }
            let line = line.trim_ascii_end();
            if let Some(template) = &self.template {
                if template.push_fields(line, &mut self.record).is_some() {
                    return self.finish_record(0);
                }
                self.record.truncate_fields(0);
            }
            let result = if line_number >= next_template_line_number && line.starts_with(b"{") {
                next_template_line_number = line_number + TEMPLATE_INTERVAL_LINES;
                self.walk_template_line(line)?
            } else {
                self.walk_text(line, ValueContext::Root)?
            };
            if let Err(error) = result
                && first_error.is_none()
                && is_gc_text(line)
            {
                first_error =
                    Some(format!("line {line_number} is not valid JSON, at column {}", error.column()));
            }
            self.record.truncate_fields(0);
            Ok(())
        })?;
        first_error.map_or(Ok(()), |message| Err(Error::from_message(message)))
    }

    /// Traverses the object in `line` as [`Self::walk_text`] does, and replaces `template` with that of `line`.
    fn walk_template_line(&mut self, line: &[u8]) -> Result<serde_json::Result<()>, Error> {
        // The fields of a member remain in `record`.
        let result = self.walk_text(line, ValueContext::Member)?;
        if result.is_ok() {
            self.template = RecordTemplate::from_line(line, &self.record);
            self.finish_record(0)?;
        }
        Ok(result)
    }

    /// Traverses the consecutive top-level values of `reader`. Fails at the first syntax error, read error or exceeded
    /// limit.
    fn walk_documents(&mut self, reader: &mut dyn BufRead) -> Result<(), Error> {
        let (reader, allowance) = BoundedReader::for_rows(reader);
        self.allowance = Some(allowance);
        let mut deserializer =
            serde_json::Deserializer::from_reader(BufReader::with_capacity(BUFFER_BYTES, reader));
        loop {
            let result = match deserializer.end() {
                Ok(()) => return Ok(()),
                Err(error) if error.is_io() => Err(error),
                Err(_) => {
                    ValueVisitor { walker: self, context: ValueContext::Root }.deserialize(&mut deserializer)
                }
            };
            match (result, self.failure.take()) {
                (_, Some(failure)) => return Err(failure),
                (Err(error), None) if error.is_io() => return Err(std::io::Error::from(error).into()),
                (Err(error), None) => return Err(Error::from_message(format!("invalid JSON: {error}"))),
                (Ok(_), None) => self.record.truncate_fields(0),
            }
        }
    }

    /// Traverses the one value in `text`, with invalid UTF-8 replaced. The inner result has a syntax error, and the
    /// outer one any other error.
    fn walk_text(&mut self, text: &[u8], context: ValueContext) -> Result<serde_json::Result<()>, Error> {
        let path_length = self.path.len();
        let text = str::from_utf8(text).map_or_else(|_| text.to_str_lossy(), Into::into);
        let result = ValueVisitor { walker: self, context }
            .deserialize(&mut serde_json::Deserializer::from_str(&text));
        self.path.truncate(path_length);
        self.failure.take().map_or(Ok(result.map(|_| ())), Err)
    }

    /// Emits the record whose fields begin at `first_index`, if it has text, and removes those fields. A text field
    /// that holds a JSON object is traversed for further fields and the text, up to `MAX_EMBEDDING_DEPTH` times.
    pub fn finish_record(&mut self, first_index: usize) -> Result<(), Error> {
        let outer_depth = self.embedding_depth;
        let mut text_index = self.record.find_text_field(first_index);
        while let Some(index) = text_index
            && self.embedding_depth < MAX_EMBEDDING_DEPTH
            && let text @ [b'{', ..] = self.record.get_value(index)
            && is_like_record(text)
        {
            self.embedding_depth += 1;
            let embedded_index = self.record.count_fields();
            let text = text.to_vec();
            if self.walk_text(&text, ValueContext::Member)?.is_err() {
                break;
            }
            text_index = self.record.find_text_field(embedded_index);
        }
        self.embedding_depth = outer_depth;
        if let Some(index) = text_index {
            self.record.emit_row(first_index, index)?;
        }
        self.record.truncate_fields(first_index);
        Ok(())
    }

    /// Allows the next value of a document to be as long as a row.
    pub fn renew_allowance(&self) {
        if let Some(allowance) = &self.allowance {
            allowance.set_bytes(MAX_ROW_BYTES);
        }
    }

    /// Adds a field with the current path.
    pub fn push_named_field(&mut self, value: &[u8]) -> Result<(), Error> {
        let index = self.record.count_fields();
        let key = match self.cached_keys.get(index) {
            Some((path, key)) if *path == self.path => *key,
            _ => {
                let key =
                    FieldKey { id: crc32fast::hash(&self.path), role: FieldRole::from_path(&self.path) };
                if index < MAX_CACHED_KEYS {
                    self.cached_keys.resize(self.cached_keys.len().max(index + 1), (vec![0], key));
                    self.cached_keys[index] = (self.path.clone(), key);
                }
                key
            }
        };
        Ok(self.record.push_field(key, value)?)
    }

    /// Replaces the two fields from `first_index` on, a name and a value, with one field of that name.
    pub fn merge_name_and_value(&mut self, first_index: usize) -> Result<(), Error> {
        let path_length = self.path.len();
        let value = self.record.get_value(first_index + 1).to_vec();
        append_key(&mut self.path, self.record.get_value(first_index));
        self.record.truncate_fields(first_index);
        let result = self.push_named_field(&value);
        self.path.truncate(path_length);
        result
    }

    /// Stores the error of `result` in `failure`, and returns an error that aborts the traversal.
    pub fn abort_on_error<E: de::Error>(&mut self, result: Result<(), Error>) -> Result<(), E> {
        result.map_err(|error| {
            self.failure = Some(error);
            E::custom("aborted")
        })
    }
}

/// Appends `key` to `path`.
pub fn append_key(path: &mut Vec<u8>, key: &[u8]) {
    path.push(b'.');
    path.extend_from_slice(&key[..key.len().min(MAX_KEY_BYTES)]);
}
