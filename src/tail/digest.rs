//! Checksums that recognize a file's content, so that no log text has to be stored.

/// The number of bytes before a read offset that a [`TailDigest`] covers.
pub const TAIL_DIGEST_BYTES: usize = 256;

/// The length and CRC-32 of some bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest {
    pub length: usize,
    pub crc32: u32,
}

impl Digest {
    pub fn from_bytes(bytes: &[u8]) -> Digest {
        Digest { length: bytes.len(), crc32: crc32fast::hash(bytes) }
    }

    /// Whether `bytes` begins with the bytes of this digest.
    pub fn is_prefix_of(self, bytes: &[u8]) -> bool {
        bytes.get(..self.length).is_some_and(|prefix| Digest::from_bytes(prefix) == self)
    }
}

/// The digest of the last bytes that were read from a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TailDigest {
    pub digest: Digest,
    /// The number of those bytes after their last newline. `None` if they have no newline.
    pub unterminated_length: Option<usize>,
    /// Covers those bytes from the start of their last whole line, if that is among them.
    pub last_line: Option<Digest>,
}

impl TailDigest {
    /// Digests the last [`TAIL_DIGEST_BYTES`] of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> TailDigest {
        let tail = &bytes[bytes.len().saturating_sub(TAIL_DIGEST_BYTES)..];
        let mut line_starts = memchr::memrchr_iter(b'\n', tail).map(|index| index + 1);
        let unterminated_length = line_starts.next().map(|start| tail.len() - start);
        let last_line = line_starts.next().map(|start| Digest::from_bytes(&tail[start..]));
        TailDigest { digest: Digest::from_bytes(tail), unterminated_length, last_line }
    }
}
