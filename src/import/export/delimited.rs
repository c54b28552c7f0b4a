//! Reads CSV and TSV, with or without a header.
//!
//! GC logs have commas too. A file is therefore delimited only if most of its records have the same number of fields,
//! if no delimiter is inside brackets, and if the parser finds at least as much in one column as in the whole lines.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, Read};

use bstr::ByteSlice;
use csv::ByteRecord;

use super::field_role::FieldRole;
use super::json::JsonWalker;
use super::record::{FieldKey, RecordBuilder, is_like_timestamp};
use crate::framing::byte_search::find_all;
use crate::import::gc_text::{count_measurements, is_gc_text, parse_position};
use crate::import::html::decode_references;
use crate::import::readers::{BoundedReader, MAX_ROW_BYTES};
use crate::import::rows::RowCollector;
use crate::import::{BUFFER_BYTES, Error};
use crate::parser::PositionParser;

const DELIMITERS: [u8; 3] = *b"\t;,";
/// The share of the records that must have the usual number of fields. The others are titles, or lack quotes.
const MIN_REGULAR_PERCENT: usize = 60;

/// The share of the records in which a field other than the text can have an unmatched bracket.
const MAX_CUT_PERCENT: usize = 10;

/// The columns of a delimited file.
#[derive(Clone, Debug)]
pub struct DelimitedLayout {
    delimiter: u8,
    /// One role for each column.
    roles: Vec<FieldRole>,
    /// The number of records before the first row: titles and the header.
    skipped_record_count: usize,
    /// The column with the log's text, if the head shows it.
    text_column: Option<usize>,
}

fn create_csv_reader(source: &mut dyn Read, delimiter: u8) -> csv::Reader<&mut dyn Read> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(BUFFER_BYTES)
        .from_reader(source)
}

impl DelimitedLayout {
    /// Returns the layout of the file that begins with the whole lines in `head`, or `None` if it is not delimited.
    pub fn from_head(head: &[u8]) -> Option<DelimitedLayout> {
        DELIMITERS.into_iter().find_map(|delimiter| DelimitedLayout::from_delimiter(head, delimiter))
    }

    /// Returns the layout of `head` with `delimiter`, or `None` if it fails the tests in the module comment. The text
    /// column has GC text, preferably under a usual name, and otherwise the most of it. With a header, none is
    /// required. Without a header, the origin column is inferred from the uptimes.
    fn from_delimiter(head: &[u8], delimiter: u8) -> Option<DelimitedLayout> {
        if !can_be_delimited(head, delimiter) {
            return None;
        }
        let records: Vec<ByteRecord> =
            create_csv_reader(&mut &*head, delimiter).into_byte_records().map_while(Result::ok).collect();
        let header_index =
            records.iter().take_while(|record| !is_gc_text(record.as_slice())).position(is_header);
        let mut layout = DelimitedLayout {
            delimiter,
            roles: match header_index {
                Some(index) => records[index].iter().map(FieldRole::from_path).collect(),
                None => vec![FieldRole::Unnamed; find_usual_field_count(&records)?],
            },
            skipped_record_count: header_index.map_or(0, |index| index + 1),
            text_column: None,
        };
        let column_count = layout.roles.len();
        let rows = &records[layout.skipped_record_count..];
        let is_regular = |row: &&ByteRecord| {
            row.len() == column_count || header_index.is_some() && row.len() > column_count
        };
        let regular_rows: Vec<&ByteRecord> = rows.iter().filter(is_regular).collect();
        let is_other_delimiter = column_count == 1 && delimiter != b',';
        if is_other_delimiter || regular_rows.len() * 100 < rows.len() * MIN_REGULAR_PERCENT {
            return None;
        }
        let count_gc_bytes = |column: &usize| -> usize {
            regular_rows
                .iter()
                .map(|row| &row[*column])
                .filter(|text| is_gc_text(text))
                .map(<[u8]>::len)
                .sum()
        };
        let gc_columns = (0..column_count).rev().filter(|column| count_gc_bytes(column) > 0);
        layout.text_column = gc_columns
            .max_by_key(|column| (layout.roles[*column] == FieldRole::Text, count_gc_bytes(column)));
        let Some(text_column) = layout.text_column else { return header_index.map(|_| layout) };
        let cut_row_count =
            regular_rows.iter().filter(|row| is_cut_within_brackets(row, text_column, column_count)).count();
        if cut_row_count * 100 > regular_rows.len() * MAX_CUT_PERCENT {
            return None;
        }
        if header_index.is_some() {
            return Some(layout);
        }
        let column_text =
            bstr::join("\n", regular_rows.iter().map(|row| decode_references(&row[text_column])));
        let gc_text = regular_rows.iter().map(|row| &row[text_column]).rfind(|text| is_gc_text(text))?;
        let quoted_start = [b"\"", gc_text.split_str("\"").next().unwrap_or_default()].concat();
        let is_quoted = quoted_start.len() > 1 && head.contains_str(quoted_start);
        let min_count = count_measurements(head).max(usize::from(!is_quoted));
        if count_measurements(&column_text) < min_count || column_count == 1 && !is_quoted {
            return None;
        }
        if let Some(column) = find_origin_column(&regular_rows, text_column) {
            layout.roles[column] = FieldRole::Origin(0);
        }
        Some(layout)
    }

    /// Adds the rows of the delimited text in `source` to `rows`.
    pub fn collect_rows(&self, source: &mut dyn BufRead, rows: &mut RowCollector<'_>) -> Result<(), Error> {
        let (mut source, allowance) = BoundedReader::for_rows(source);
        let mut reader = create_csv_reader(&mut source, self.delimiter);
        // A column can hold the log's text as a JSON record.
        let mut walker = JsonWalker::new(RecordBuilder::new(rows));
        if let Some(column) = self.text_column {
            walker.record.add_text_key(column as u32);
        }
        let mut record = ByteRecord::new();
        let mut record_count = 0;
        while reader.read_byte_record(&mut record).map_err(convert_error)? {
            allowance.set_bytes(MAX_ROW_BYTES);
            record_count += 1;
            if record_count > self.skipped_record_count {
                self.push_fields(&record, &mut walker.record)?;
                walker.finish_record(0)?;
            }
        }
        Ok(())
    }

    /// Adds the fields of `record` to `builder`. Surplus fields are parts of a text that lacks its quotes, and a record
    /// with too few fields to have a text column is all text.
    fn push_fields(&self, record: &ByteRecord, builder: &mut RecordBuilder<'_, '_>) -> Result<(), Error> {
        let join_fields = |fields: &mut dyn Iterator<Item = &[u8]>| bstr::join([self.delimiter], fields);
        let mut fields = record.iter();
        if let Some(column) = self.text_column.filter(|column| record.len() <= *column) {
            let key = FieldKey { id: column as u32, role: FieldRole::Other };
            return Ok(builder.push_field(key, &join_fields(&mut fields))?);
        }
        let surplus_count = record.len().saturating_sub(self.roles.len());
        for (column, &role) in self.roles.iter().enumerate() {
            let key = FieldKey { id: column as u32, role };
            if surplus_count > 0 && Some(column) == self.text_column {
                builder.push_field(key, &join_fields(&mut fields.by_ref().take(surplus_count + 1)))?;
            } else if let Some(value) = fields.next() {
                builder.push_field(key, value)?;
            }
        }
        Ok(())
    }
}

/// Whether a field of `head` is quoted, or most lines have a separator. This is a quick test that most plain logs fail.
fn can_be_delimited(head: &[u8], delimiter: u8) -> bool {
    if find_all(head, *b"\"").any(|index| index == 0 || [delimiter, b'\n'].contains(&head[index - 1])) {
        return true;
    }
    if head.find_byte(delimiter).is_none() {
        return false;
    }
    let mut line_count = 0;
    let mut separated_line_count = 0;
    for line in ByteSlice::lines(head) {
        line_count += 1;
        separated_line_count += usize::from(has_separator(line, delimiter));
    }
    separated_line_count * 100 >= line_count * MIN_REGULAR_PERCENT
}

/// Whether `line` has a `delimiter` that is neither followed by a space nor within brackets, as that of `[gc,start]` is.
fn has_separator(line: &[u8], delimiter: u8) -> bool {
    let mut is_bracket_open = false;
    // Whether the open bracket is followed by a delimiter, which is a separator unless that bracket is closed.
    let mut has_pending_delimiter = false;
    for index in find_all(line, [delimiter, b'[', b']']) {
        match line[index] {
            b'[' if has_pending_delimiter => return true,
            b'[' => is_bracket_open = true,
            b']' => {
                is_bracket_open = false;
                has_pending_delimiter = false;
            }
            _ if line.get(index + 1) == Some(&b' ') => {}
            _ if is_bracket_open => has_pending_delimiter = true,
            _ => return true,
        }
    }
    has_pending_delimiter
}

/// Whether a field of `row` outside its text has an unmatched bracket, as when `[gc,start]` is taken for two fields.
fn is_cut_within_brackets(row: &ByteRecord, text_column: usize, column_count: usize) -> bool {
    let text_fields = text_column..=text_column + (row.len() - column_count);
    let mut other_fields = row.iter().enumerate().filter(|(index, _)| !text_fields.contains(index));
    other_fields.any(|(_, field)| field.find_iter("[").count() != field.find_iter("]").count())
}

/// Whether `record` has the names of columns, of which at least one is known.
fn is_header(record: &ByteRecord) -> bool {
    record.len() > 1
        && record.iter().any(|name| FieldRole::from_path(name) != FieldRole::Other)
        && !record.iter().any(|name| is_like_timestamp(name) || name.contains(&b'['))
}

/// Returns the number of fields that the most records have.
fn find_usual_field_count(records: &[ByteRecord]) -> Option<usize> {
    let mut record_counts = BTreeMap::new();
    records.iter().for_each(|record| *record_counts.entry(record.len()).or_insert(0_usize) += 1);
    record_counts
        .into_iter()
        .max_by_key(|(_, record_count)| *record_count)
        .map(|(field_count, _)| field_count)
}

/// Returns the unnamed column that separates JVMs: the uptime goes back and forth in `rows`, but has one direction
/// among the rows of each of that column's values.
fn find_origin_column(rows: &[&ByteRecord], text_column: usize) -> Option<usize> {
    let mut parser = PositionParser::default();
    let mut parse_uptime =
        |row: &ByteRecord| parse_position(&row[text_column], &mut parser).time.get_uptime();
    let timed_rows: Vec<(&ByteRecord, u64)> =
        rows.iter().filter_map(|row| Some((*row, parse_uptime(row)?))).collect();
    let is_monotonic =
        |uptimes: &Vec<u64>| uptimes.is_sorted() || uptimes.is_sorted_by(|earlier, later| earlier >= later);
    if is_monotonic(&timed_rows.iter().map(|(_, uptime)| *uptime).collect()) {
        return None;
    }
    (0..rows.first()?.len()).filter(|&column| column != text_column).find(|&column| {
        let mut uptimes_by_value: HashMap<&[u8], Vec<u64>> = HashMap::new();
        timed_rows
            .iter()
            .for_each(|(row, uptime)| uptimes_by_value.entry(&row[column]).or_default().push(*uptime));
        // A timestamp or a row number also separates the rows, but into parts that are too short to have a direction.
        !is_like_timestamp(&rows[0][column])
            && uptimes_by_value.len() * 3 <= timed_rows.len()
            && uptimes_by_value.values().all(is_monotonic)
    })
}

/// Converts the error of a flexible reader of bytes, which can only be that of its source.
fn convert_error(error: csv::Error) -> Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        kind => Error::from_message(format!("invalid CSV: {kind:?}")),
    }
}
