//! Reads the first lines of a file, which identify it.

use memchr::memmem;

use super::context::LogSyntax;
use super::digest::Digest;
use super::log_file::LogFile;
use crate::event::FileHeadInfo;
use crate::fs_util::FileError;

/// How much of a file is searched for its first collection.
pub const MAX_HEAD_BYTES: usize = 32 << 10;
/// No text encoding has this many NUL bytes in a row, so they are a hole.
const HOLE_MARKER: [u8; 4] = [0; 4];

/// How much an [`Identity`] covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdentityKind {
    /// All whole lines so far, none of which ends a collection. It is extended as the file grows.
    Partial,
    /// The first [`MAX_HEAD_BYTES`], which end no collection. Another run can begin with the same bytes.
    Generic,
    /// The lines up to the end of the first collection. Only a copy begins with the same bytes.
    Unique,
}

/// The digest of a file's first lines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Identity {
    /// The offset of the first byte that is not NUL. JDK 8 keeps its write offset after `copytruncate`, so its
    /// file begins with a hole.
    pub start_offset: u64,
    pub digest: Digest,
    pub kind: IdentityKind,
    /// The CRC-32 of each of the first two lines that is whole. JDK 8's first line is the same in every run.
    pub line_checksums: [Option<u32>; 2],
}

impl Identity {
    pub fn get_end_offset(&self) -> u64 {
        self.start_offset.saturating_add(self.digest.length as u64)
    }

    /// Whether the first lines that both identities cover are equal.
    pub fn has_same_first_lines(&self, other: &Identity) -> bool {
        let mut pairs = self.line_checksums.into_iter().zip(other.line_checksums);
        pairs.all(|(left, right)| left.zip(right).is_none_or(|(left, right)| left == right))
    }

    /// Whether `file` has the bytes of this identity at `start_offset`.
    pub fn is_in_file(&self, file: &mut LogFile) -> Result<bool, FileError> {
        file.has_digest_at(self.start_offset, self.digest)
    }
}

/// What the first lines of a file show.
#[derive(Clone, Copy, Debug)]
pub struct FileHead {
    pub identity: Identity,
    pub info: FileHeadInfo,
    /// Whether the head is still within its first line.
    pub is_incomplete: bool,
}

impl FileHead {
    /// Reads the head of `file`. Returns `None` if the file is empty or has only NUL bytes.
    pub fn from_file(file: &mut LogFile, syntax: &LogSyntax) -> Result<Option<FileHead>, FileError> {
        let mut offset = file.find_first_data_block();
        loop {
            let bytes = file.read_range(offset, MAX_HEAD_BYTES)?;
            match bytes.iter().position(|&byte| byte != 0) {
                Some(0) => {
                    let head = FileHead::from_bytes(&bytes, offset, syntax);
                    // This fails if the head is short only because the compressor is still writing the file.
                    if file.is_compressed() && head.identity.kind == IdentityKind::Partial {
                        file.read_range(offset + bytes.len() as u64, 1)?;
                    }
                    return Ok(Some(head));
                }
                Some(hole_length) => offset += hole_length as u64,
                None if bytes.is_empty() => return Ok(None),
                None => offset += bytes.len() as u64,
            }
        }
    }

    /// Whether a file of `length` bytes with this head, whose identity is partial, lacks its last newline.
    pub fn ends_within_line(&self, length: u64) -> bool {
        self.is_incomplete || length > self.identity.get_end_offset()
    }

    /// Parses `bytes`, which begin at `start_offset`, up to any hole, and computes their identity.
    fn from_bytes(bytes: &[u8], start_offset: u64, syntax: &LogSyntax) -> FileHead {
        // If two JDK 8 JVMs write one file, one of them later fills the hole that the other has left.
        let bytes = &bytes[..memmem::find(bytes, &HOLE_MARKER).unwrap_or(bytes.len())];
        let info = (syntax.parse_file_head)(bytes);
        let whole_lines_length = memchr::memrchr(b'\n', bytes).map(|index| index + 1);
        let (length, kind) = match info.first_collection_end {
            Some(length) => (length, IdentityKind::Unique),
            None if bytes.len() == MAX_HEAD_BYTES => (bytes.len(), IdentityKind::Generic),
            None => (whole_lines_length.unwrap_or(bytes.len()), IdentityKind::Partial),
        };
        let covered_bytes = bytes.get(..length).unwrap_or(bytes);
        let digest = Digest::from_bytes(covered_bytes);
        let mut lines =
            covered_bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let line_checksums = std::array::from_fn(|_| lines.next().map(crc32fast::hash));
        let is_incomplete = whole_lines_length.is_none() && kind == IdentityKind::Partial;
        FileHead { identity: Identity { start_offset, digest, kind, line_checksums }, info, is_incomplete }
    }
}
