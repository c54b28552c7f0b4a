//! Splits the output of `yarn logs` into the files of its containers.
//!
//! ```text
//! Container: container_1_0007_01_000002 on n0_8041
//! LogType:stdout
//! LogContents:
//! ...
//! End of LogType:stdout
//! ```
//!
//! Hadoop 2 names a container only before its first file, writes `Log Contents:`, and can omit the last line.
//! `LogLength` is not used, because an editor or a terminal can have changed the line terminators.

use std::io::BufRead;

use bstr::ByteSlice;

use super::Error;
use super::readers::{trim_terminator, visit_lines};
use super::rows::{OriginId, RowCollector, remove_rotation_suffix};

const CONTAINER_PREFIX: &[u8] = b"Container: container_";
const FILE_NAME_PREFIX: &[u8] = b"LogType:";

/// Whether `head` has the lines that name a container and one of its files.
pub fn is_yarn_output(head: &[u8]) -> bool {
    let has_line = |prefix: &[u8]| head.find_iter(prefix).any(|index| index == 0 || head[index - 1] == b'\n');
    has_line(CONTAINER_PREFIX) && has_line(FILE_NAME_PREFIX)
}

/// Adds each line of each file to `rows`. Its origin is its container and the name of its log.
pub fn collect_rows(reader: &mut dyn BufRead, rows: &mut RowCollector<'_>) -> Result<(), Error> {
    rows.always_name_origins();
    let mut container_id = Vec::new();
    let mut log_name = Vec::new();
    // `None` outside the contents of a file.
    let mut origin: Option<OriginId> = None;
    visit_lines(reader, &mut |line| {
        let line = trim_terminator(line);
        if line.starts_with(CONTAINER_PREFIX) {
            container_id = line.split_str(" ").nth(1).unwrap_or_default().to_vec();
            origin = None;
        } else if let Some(file_name) = line.strip_prefix(FILE_NAME_PREFIX) {
            log_name = remove_rotation_suffix(file_name.trim_ascii()).to_vec();
            origin = None;
        } else if line.starts_with(b"End of LogType:") {
            origin = None;
        } else if let Some(origin) = origin {
            rows.add_row(origin, b"", line)?;
        } else if matches!(line.trim_ascii_end(), b"LogContents:" | b"Log Contents:") {
            origin = Some(rows.find_origin(&[&container_id, &log_name])?);
        }
        Ok(())
    })
}
