//! Recognizes the files of OpenJ9's rotation, which differ only in a sequence number.
//!
//! OpenJ9 renames nothing, so no file has the log's own name. That name is a *sequence name* such as
//! `verbosegc.%seq.log`. Without `%seq`, OpenJ9 appends the number to the name that it was given.

use std::ffi::OsStr;
use std::io::Read;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

use crate::fs_util::{is_regular_file, open_regular_file};

/// Stands for the sequence number in the name of a log.
pub(super) const SEQUENCE_PLACEHOLDER: &[u8] = b"%seq";
/// OpenJ9 pads the number to three digits.
const FIRST_NUMBER: &[u8] = b"001";
const MAX_NUMBER_DIGITS: usize = 4;
/// The first bytes of each file that OpenJ9 writes.
const XML_MAGIC: [u8; 5] = *b"<?xml";

/// Returns the text with which the name of each file of the log `log_name` begins.
pub(super) fn get_common_prefix(log_name: &[u8]) -> &[u8] {
    log_name.split_once_str(SEQUENCE_PLACEHOLDER).map_or(log_name, |(prefix, _)| prefix)
}

/// Whether OpenJ9 gives the name `name` to a file of the log `log_name`.
pub(super) fn is_numbered_name(name: &[u8], log_name: &[u8]) -> bool {
    let prefix = get_common_prefix(log_name);
    let Some(rest) = name.strip_prefix(prefix) else { return false };
    if prefix.len() == log_name.len() {
        return matches!(rest, [b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9']);
    }
    let mut numbers = (FIRST_NUMBER.len()..=MAX_NUMBER_DIGITS).filter_map(|length| rest.get(..length));
    numbers.any(|number| {
        number.iter().all(u8::is_ascii_digit) && log_name.replace(SEQUENCE_PLACEHOLDER, number) == name
    })
}

/// Lists the sequence names of which `name` could be a file. Makes no system call.
pub fn list_sequence_names(name: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    list_number_ranges(name).map(|range| replace_range(name, range, SEQUENCE_PLACEHOLDER))
}

/// Returns the sequence name of the file `name` in `directory`, if its number is one of OpenJ9's although no pattern
/// says so.
///
/// Numbered names are also common for the logs of separate JVMs. A name therefore needs the word `verbose`, as in
/// OpenJ9's own defaults, or else a number between dots and a file that begins as XML does. A number without a leading
/// zero also needs a file with the number `001`.
pub(super) fn infer_sequence_name(name: &[u8], directory: &Path) -> Option<Vec<u8>> {
    let range = list_possible_sequence_numbers(name).find(|range| {
        let get_path =
            |number| directory.join(OsStr::from_bytes(&replace_range(name, range.clone(), number)));
        // A number without padding can be a process id.
        let is_sequence_number = name[range.start] == b'0' || is_regular_file(&get_path(FIRST_NUMBER));
        // A file is empty for a moment when the JVM begins it, and then one of the first two decides.
        let numbers = [&name[range.clone()], FIRST_NUMBER, b"002"];
        let is_xml = || numbers.into_iter().find_map(|number| starts_as_xml(&get_path(number))) == Some(true);
        is_sequence_number && (has_conventional_name(name) || is_xml())
    })?;
    Some(replace_range(name, range, SEQUENCE_PLACEHOLDER))
}

/// Lists the ranges of `name` that [`infer_sequence_name`] can take for OpenJ9's number. It accesses no file.
pub(super) fn list_possible_sequence_numbers(name: &[u8]) -> impl Iterator<Item = Range<usize>> {
    list_number_ranges(name).filter(|range| {
        let is_between_dots = name[..range.start].ends_with(b".") && name[range.end..].starts_with(b".");
        is_between_dots || has_conventional_name(name)
    })
}

/// Whether `name` has the word of OpenJ9's default names.
fn has_conventional_name(name: &[u8]) -> bool {
    name.contains_str("verbose")
}

/// Lists the ranges of `name` that are whole numbers of as many digits as [`FIRST_NUMBER`].
fn list_number_ranges(name: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    name.chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit()).filter_map(move |chunk| {
        end += chunk.len();
        (chunk.len() == FIRST_NUMBER.len() && chunk[0].is_ascii_digit()).then_some(end - chunk.len()..end)
    })
}

fn replace_range(name: &[u8], range: Range<usize>, replacement: &[u8]) -> Vec<u8> {
    [&name[..range.start], replacement, &name[range.end..]].concat()
}

/// Whether the file at `path` begins with [`XML_MAGIC`]. Returns `None` if it is shorter, or cannot be read.
fn starts_as_xml(path: &Path) -> Option<bool> {
    let (mut file, _) = open_regular_file(path).ok()?;
    let mut magic = [0; XML_MAGIC.len()];
    file.read_exact(&mut magic).ok()?;
    Some(magic == XML_MAGIC)
}
