//! Migrates state files of format version 1.
//!
//! Such a file has a header line, one line for each target, and a line with the CRC-32 of all lines before it. The
//! field names in this module are that format's keys.

pub mod callers;
pub mod parser;
pub mod stats;
mod target;

use std::io::BufRead;

use serde::Deserialize;

use self::target::{TargetV1, unescape_path};
use super::error::FormatError;
use super::lines::{LineReader, verify_checksum};
use super::schema::entry::{OwnerRecord, SavedTarget};
use super::schema::time::TimeRecord;

#[derive(Deserialize)]
struct HeaderV1 {
    listen_address: String,
    sources: Vec<String>,
}

#[derive(Deserialize)]
struct TrailerV1 {
    crc32: u32,
}

/// A timestamp in a log.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct TimeV1 {
    uptime: Option<u64>,
    wall: Option<u64>,
}

impl From<TimeV1> for TimeRecord {
    fn from(time: TimeV1) -> TimeRecord {
        TimeRecord(time.uptime, time.wall)
    }
}

/// Parses the header line, which `lines` has just read.
pub(super) fn parse_owner(lines: &LineReader<impl BufRead>) -> Result<OwnerRecord, FormatError> {
    let HeaderV1 { listen_address, sources } = lines.parse_line()?;
    Ok(OwnerRecord { listen_address, patterns: sources.iter().map(|source| unescape_path(source)).collect() })
}

/// Reads the rest of a file whose header line `lines` has just read.
pub(super) fn read_state(
    mut lines: LineReader<impl BufRead>,
) -> Result<(OwnerRecord, Vec<SavedTarget>), FormatError> {
    let owner = parse_owner(&lines)?;
    let mut targets = Vec::new();
    loop {
        let checksum = lines.checksum.clone();
        lines.read_line()?;
        if lines.is_at_end()? {
            verify_checksum(&checksum, lines.parse_line::<TrailerV1>()?.crc32)?;
            return Ok((owner, targets));
        }
        targets.push(lines.parse_line::<TargetV1>()?.into());
    }
}
