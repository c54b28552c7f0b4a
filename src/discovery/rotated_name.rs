//! Parses the suffixes that rotation appends to a log's file name.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::compression::COMPRESSED_EXTENSIONS;
use crate::fs_util::is_regular_file;

use super::sequence_name::{infer_sequence_name, is_numbered_name, list_possible_sequence_numbers};

/// The longest chain of suffixes is `.0.current` + `.1` + `-20270104` + `.gz`.
const MAX_SUFFIX_COUNT: usize = 4;
/// HotSpot keeps at most 1,000 archives, so a longer number is more likely a process id.
const MAX_ARCHIVE_NUMBER_DIGITS: usize = 3;
/// The length of the shortest date, `20270104`.
const MIN_DATE_LENGTH: usize = 8;

/// What a file's name says about its role in a rotation set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// The name that the JVM was given.
    Base,
    /// JDK 8's `gc.log.3.current`, which is being written or was left by a JVM that has exited.
    Current,
    /// OpenJ9's `gc.log.001` or `verbosegc.001.log`. The JVM writes such files in turn, and truncates each in place.
    Numbered,
    /// Any other name that rotation gives.
    Archive,
}

impl FileRole {
    /// Whether a file has this name only until it is rotated.
    pub fn is_active(self) -> bool {
        matches!(self, FileRole::Base | FileRole::Current)
    }

    /// Whether a JVM opens a file under this name.
    pub fn is_opened_by_jvm(self) -> bool {
        self != FileRole::Archive
    }

    /// Returns the role of the file `name` in the log `base_name`, or `None` if it is not part of that log.
    pub fn from_name(name: &[u8], base_name: &[u8]) -> Option<FileRole> {
        if name == base_name {
            Some(FileRole::Base)
        } else if is_numbered_name(name, base_name) {
            Some(FileRole::Numbered)
        } else if !list_base_names(name)
            .any(|base| base.name == base_name || is_numbered_name(base.name, base_name))
        {
            None
        } else if name.ends_with(b".current") {
            Some(FileRole::Current)
        } else {
            Some(FileRole::Archive)
        }
    }
}

/// A file name without one or more of its rotation suffixes.
#[derive(Clone, Copy)]
pub struct BaseName<'a> {
    /// The remaining name.
    pub name: &'a [u8],
    /// Whether the removed text can also be part of a log's own name, as in `gc-2027-01-04` and `gc-10.4.0.7`.
    is_ambiguous: bool,
}

impl BaseName<'_> {
    /// Whether this is the name of a log in `directory`. An ambiguous name must end with `.log` or exist as a file.
    pub(super) fn is_log_in(&self, directory: &Path) -> bool {
        !self.is_ambiguous
            || self.name.ends_with(b".log")
            || is_regular_file(&directory.join(OsStr::from_bytes(self.name)))
    }
}

/// Lists the logs of which the file `name` could be an archive, longest name first.
pub fn list_base_names(name: &[u8]) -> impl Iterator<Item = BaseName<'_>> {
    let first = remove_suffix(BaseName { name, is_ambiguous: false });
    std::iter::successors(first, |base| remove_suffix(*base)).take(MAX_SUFFIX_COUNT)
}

/// Whether [`find_log_path`] can return another path than `path`. It examines only the file's name.
pub fn may_be_rotated_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    list_base_names(name).next().is_some() || list_possible_sequence_numbers(name).next().is_some()
}

/// Returns the path of the log that the file at `path` belongs to. That is `path` itself if it is not an archive, a
/// numbered file or a `.current` file. Can access the file system for an ambiguous name.
pub fn find_log_path(path: &Path) -> PathBuf {
    let directory = path.parent().unwrap_or(path);
    let name = path.file_name().unwrap_or_default().as_bytes();
    let base = list_base_names(name).filter(|base| base.is_log_in(directory)).last();
    let log_name = base.map_or(name, |base| base.name);
    match infer_sequence_name(log_name, directory) {
        Some(sequence_name) => path.with_file_name(OsStr::from_bytes(&sequence_name)),
        None if base.is_some() => path.with_file_name(OsStr::from_bytes(log_name)),
        None => path.to_owned(),
    }
}

/// Removes the last rotation suffix: a compression extension, `.current` with its number, a number or a date. A date,
/// or a number after a digit, makes the result ambiguous. Returns `None` if there is no suffix or nothing remains.
fn remove_suffix(BaseName { name, is_ambiguous }: BaseName<'_>) -> Option<BaseName<'_>> {
    let shorter = if let Some(name) = remove_compression_extension(name) {
        BaseName { name, is_ambiguous }
    } else if let Some(name) = name.strip_suffix(b".current") {
        BaseName { name: remove_number(name).unwrap_or(name), is_ambiguous }
    } else if let Some(name) = remove_number(name) {
        let follows_digit = name.last().is_some_and(u8::is_ascii_digit);
        BaseName { name, is_ambiguous: is_ambiguous || follows_digit }
    } else {
        BaseName { name: remove_date(name)?, is_ambiguous: true }
    };
    (!shorter.name.is_empty()).then_some(shorter)
}

fn remove_compression_extension(name: &[u8]) -> Option<&[u8]> {
    COMPRESSED_EXTENSIONS
        .iter()
        .find_map(|extension| name.strip_suffix(extension.as_bytes())?.strip_suffix(b"."))
}

/// Removes a final `.N` of at most `MAX_ARCHIVE_NUMBER_DIGITS` digits. Returns `None` if there is none.
fn remove_number(name: &[u8]) -> Option<&[u8]> {
    let digit_count = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let base = name[..name.len() - digit_count].strip_suffix(b".")?;
    (1..=MAX_ARCHIVE_NUMBER_DIGITS).contains(&digit_count).then_some(base)
}

/// Removes logrotate's `-20270104` or `-2027-01-04-1798910059`, the kubelet's `.20270104-171403`, or Spark's
/// `--2027-01-03--08-00`.
fn remove_date(name: &[u8]) -> Option<&[u8]> {
    let is_date_byte = |byte: &&u8| byte.is_ascii_digit() || b".-_T:".contains(byte);
    let max_length = name.iter().rev().take_while(is_date_byte).count();
    (name.len() - max_length..name.len()).find_map(|start| {
        let ([b'-', b'-', date @ ..] | [b'.' | b'-' | b'_', date @ ..]) = &name[start..] else { return None };
        (date.len() >= MIN_DATE_LENGTH && date.starts_with(b"20")).then_some(&name[..start])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_role(suffix: &str) -> Option<FileRole> {
        FileRole::from_name(format!("gc.log{suffix}").as_bytes(), b"gc.log")
    }

    #[test]
    fn suffixes_of_every_rotation_scheme_are_archives() {
        for suffix in [
            ".0",
            ".07",
            ".1.gz",
            ".gz",
            ".1.xz",
            ".1.zst",
            "-20270104",
            "-20270104.gz",
            ".20270104-171403",
            ".0-2027-01-04",
            "--2027-01-03--08-00",
            "--2027-01-03--08-00-59.gz",
        ] {
            assert_eq!(get_role(suffix), Some(FileRole::Archive), "{suffix}");
        }
        assert_eq!(get_role(".3.current"), Some(FileRole::Current));
    }

    #[test]
    fn other_suffixes_are_not_part_of_the_log() {
        for suffix in [".bak", ".12345", ".20270104-171403.tmp", "2", "-1", ".1.bz2"] {
            assert_eq!(get_role(suffix), None, "{suffix}");
        }
    }

    #[test]
    fn number_after_a_digit_is_a_suffix_only_before_current() {
        let find = |name: &str| find_log_path(&Path::new("/nonexistent").join(name));
        assert!(find("gc-10.4.0.7").ends_with("gc-10.4.0.7"));
        assert!(find("gc-10.4.0.7.2.current").ends_with("gc-10.4.0.7"));
        assert!(find("gc.log.0.1").ends_with("gc.log"));
    }
}
