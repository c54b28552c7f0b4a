//! Adapters of [`Read`] that bound, decode or split a stream.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{BUFFER_BYTES, ByteStream, Error, Limit};
use crate::framing::encoding::TextDecoder;

/// The size limit of one line, CSV record or JSON string, which has to fit in memory.
pub const MAX_ROW_BYTES: u64 = 32 << 20;

/// The number of bytes that a [`BoundedReader`] may still read. Its owner renews it while a library has the reader.
#[derive(Clone)]
pub struct ReadAllowance(Arc<AtomicU64>);

impl ReadAllowance {
    pub fn new(byte_count: u64) -> ReadAllowance {
        ReadAllowance(Arc::new(AtomicU64::new(byte_count)))
    }

    pub fn set_bytes(&self, byte_count: u64) {
        self.0.store(byte_count, Ordering::Relaxed);
    }
}

/// Fails with `limit` once more bytes have been read than `allowance` has.
pub struct BoundedReader<R> {
    pub source: R,
    pub allowance: ReadAllowance,
    pub limit: Limit,
}

impl<R> BoundedReader<R> {
    /// Allows [`MAX_ROW_BYTES`]. Renew the returned allowance after each row.
    pub fn for_rows(source: R) -> (BoundedReader<R>, ReadAllowance) {
        let allowance = ReadAllowance::new(MAX_ROW_BYTES);
        (
            BoundedReader { source, allowance: allowance.clone(), limit: Limit::RowBytes(MAX_ROW_BYTES) },
            allowance,
        )
    }
}

impl<R: Read> Read for BoundedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        let remaining_bytes = self.allowance.0.load(Ordering::Relaxed).checked_sub(length as u64);
        self.allowance.set_bytes(remaining_bytes.ok_or_else(|| io::Error::other(self.limit))?);
        Ok(length)
    }
}

/// Returns its error once, and then the end of the stream. It defers an error until earlier bytes have been read.
pub struct FailingReader(pub Option<io::Error>);

impl Read for FailingReader {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// Converts UTF-16 with a byte-order mark to UTF-8.
pub struct Utf16Reader {
    source: ByteStream,
    decoder: TextDecoder,
    decoded_text: Cursor<Vec<u8>>,
}

impl Utf16Reader {
    pub fn new(source: ByteStream) -> Utf16Reader {
        Utf16Reader { source, decoder: TextDecoder::default(), decoded_text: Cursor::default() }
    }
}

impl Read for Utf16Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded_text.fill_buf()?.is_empty() {
            let mut chunk = vec![0; BUFFER_BYTES];
            let length = self.source.read(&mut chunk)?;
            if length == 0 {
                break;
            }
            self.decoded_text = Cursor::new(self.decoder.decode_chunk(&chunk[..length]).into_owned());
        }
        self.decoded_text.read(buffer)
    }
}

/// Reads until `block` is full, `source` ends or a read fails. Returns the number of bytes, and the error after them.
pub fn fill_block(source: &mut dyn Read, block: &mut [u8]) -> (usize, io::Result<()>) {
    let mut length = 0;
    while length < block.len() {
        match source.read(&mut block[length..]) {
            Ok(0) => break,
            Ok(byte_count) => length += byte_count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (length, Err(error)),
        }
    }
    (length, Ok(()))
}

/// Calls `visit` for each line of `reader`, with its terminator. Fails if a line exceeds [`MAX_ROW_BYTES`].
pub fn visit_lines(
    reader: &mut dyn BufRead,
    visit: &mut dyn FnMut(&[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut partial_line = Vec::new();
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return if partial_line.is_empty() { Ok(()) } else { visit(&partial_line) };
        }
        let mut line_start = 0;
        for line_end in memchr::memchr_iter(b'\n', chunk) {
            let piece = &chunk[line_start..=line_end];
            if partial_line.is_empty() {
                visit(piece)?;
            } else {
                partial_line.extend_from_slice(piece);
                visit(&partial_line)?;
                partial_line.clear();
            }
            line_start = line_end + 1;
        }
        partial_line.extend_from_slice(&chunk[line_start..]);
        if partial_line.len() as u64 > MAX_ROW_BYTES {
            return Err(Limit::RowBytes(MAX_ROW_BYTES).into());
        }
        let length = chunk.len();
        reader.consume(length);
    }
}

/// Removes a final `\n` or `\r\n`.
pub fn trim_terminator(line: &[u8]) -> &[u8] {
    line.trim_suffix(b"\n").trim_suffix(b"\r")
}
