//! Recognizes and decompresses gzip, xz and zstd data.
//!
//! A decoder reads all concatenated members or frames, verifies their checksums, and returns the bytes before a
//! damaged part before it returns the error. Its memory is bounded by [`MAX_WINDOW_BYTES`].
//!
//! | Kind of error | Meaning |
//! |---|---|
//! | `UnexpectedEof` | The data is truncated, or is still being written |
//! | [`WINDOW_TOO_LARGE`] | The data needs a window above the limit |

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use flate2::bufread::GzDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// The number of leading bytes that [`Compression::from_magic`] needs.
pub const MAGIC_BYTES: usize = 6;
/// The file name extensions of the supported formats.
pub const COMPRESSED_EXTENSIONS: [&str; 4] = ["gz", "xz", "zst", "zstd"];
/// The largest window of a decoder. `xz -9` needs this much, and `zstd -19` needs 8 MiB.
pub const MAX_WINDOW_BYTES: u32 = 64 << 20;
/// The kind of the error for data that needs a window above [`MAX_WINDOW_BYTES`].
pub const WINDOW_TOO_LARGE: ErrorKind = ErrorKind::OutOfMemory;

/// The memory that the xz decoder may use in addition to its window.
const XZ_OVERHEAD_BYTES: u32 = 1 << 20;
/// An empty zstd block that ends its frame, and the space for the frame's checksum.
const ZSTD_FINAL_BLOCK: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// RFC 1952.
    Gzip,
    /// The `.xz` format.
    Xz,
    /// RFC 8878.
    Zstd,
}

impl Compression {
    /// Returns the format of the data that begins with `head`, or `None` if that is not compressed.
    pub fn from_magic(head: &[u8]) -> Option<Compression> {
        match head {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
            // `pzstd` begins with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Compression::Zstd),
            _ => None,
        }
    }

    /// Returns a reader of the decompressed bytes of `source`.
    pub fn create_decoder(self, source: Box<dyn BufRead + Send>) -> Box<dyn Read + Send> {
        match self {
            Compression::Gzip => Box::new(GzipDecoder { member: Some(GzDecoder::new(source)) }),
            Compression::Xz => {
                let allow_multiple_streams = true;
                let memory_limit_kib = (MAX_WINDOW_BYTES + XZ_OVERHEAD_BYTES) >> 10;
                Box::new(XzDecoder(XzReader::new_mem_limit(source, allow_multiple_streams, memory_limit_kib)))
            }
            Compression::Zstd => {
                let mut frame = FrameDecoder::new();
                frame.set_max_window_size(MAX_WINDOW_BYTES.into());
                Box::new(ZstdDecoder { source, frame, state: ZstdState::BetweenFrames })
            }
        }
    }
}

/// Returns a reader of the content of `source`, and its compression. Blocks until the first bytes have arrived.
pub fn decompress_stream(
    mut source: Box<dyn Read + Send>,
) -> io::Result<(Box<dyn Read + Send>, Option<Compression>)> {
    let mut magic = Vec::with_capacity(MAGIC_BYTES);
    (&mut source).take(MAGIC_BYTES as u64).read_to_end(&mut magic)?;
    let compression = Compression::from_magic(&magic);
    let source = Cursor::new(magic).chain(source);
    Ok(match compression {
        Some(format) => (format.create_decoder(Box::new(BufReader::new(source))), compression),
        None => (Box::new(source), None),
    })
}

fn create_window_error() -> io::Error {
    let limit_mib = MAX_WINDOW_BYTES >> 20;
    io::Error::new(WINDOW_TOO_LARGE, format!("its window exceeds the limit of {limit_mib} MiB"))
}

/// Decodes gzip members, and ignores the zeros with which tapes and block devices pad them.
struct GzipDecoder {
    /// `None` after the last member.
    member: Option<GzDecoder<Box<dyn BufRead + Send>>>,
}

impl Read for GzipDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let has_next_member = skip_zeros(member.get_mut())?;
            let finished_member = self.member.take().filter(|_| has_next_member);
            self.member = finished_member.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Consumes the leading zeros of `source`. Returns whether another byte follows them.
fn skip_zeros(source: &mut dyn BufRead) -> io::Result<bool> {
    loop {
        let bytes = source.fill_buf()?;
        let zero_count = bytes.iter().take_while(|&&byte| byte == 0).count();
        if zero_count == 0 {
            return Ok(!bytes.is_empty());
        }
        source.consume(zero_count);
    }
}

/// Decodes xz streams, and reports an excessive window as the zstd decoder does.
struct XzDecoder(XzReader<Box<dyn BufRead + Send>>);

impl Read for XzDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.0.read(buffer);
        result.map_err(|error| if error.kind() == WINDOW_TOO_LARGE { create_window_error() } else { error })
    }
}

/// Decodes zstd frames, and skips the skippable ones.
struct ZstdDecoder {
    source: Box<dyn BufRead + Send>,
    frame: FrameDecoder,
    state: ZstdState,
}

enum ZstdState {
    BetweenFrames,
    InFrame,
    /// The frame is damaged. The error is returned once the bytes before the damage have been read.
    Failed(ErrorKind, String),
}

impl Read for ZstdDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            match &self.state {
                ZstdState::Failed(kind, message) => return Err(io::Error::new(*kind, message.as_str())),
                ZstdState::InFrame => self.decode_block()?,
                ZstdState::BetweenFrames if skip_zeros(&mut self.source)? => self.begin_frame()?,
                ZstdState::BetweenFrames => return Ok(0),
            }
        }
        self.frame.read(buffer)
    }
}

impl ZstdDecoder {
    /// Reads the header of the next frame, or all of a skippable frame. Fails if the window is too large. Any other
    /// invalid header sets the state to `Failed`.
    fn begin_frame(&mut self) -> io::Result<()> {
        match self.frame.reset(&mut self.source) {
            Ok(()) => self.state = ZstdState::InFrame,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length, ..
            })) => {
                io::copy(&mut (&mut self.source).take(length.into()), &mut io::sink())?;
            }
            Err(FrameDecoderError::WindowSizeTooBig { .. }) => return Err(create_window_error()),
            Err(error) => self.record_failure(&error)?,
        }
        Ok(())
    }

    /// Decodes the frame's next block. After the last block has been collected, verifies the frame's checksum. A
    /// damaged block or a wrong checksum sets the state to `Failed`.
    fn decode_block(&mut self) -> io::Result<()> {
        if self.frame.is_finished() {
            let stored_checksum = self.frame.get_checksum_from_data();
            self.state =
                if stored_checksum.is_none() || stored_checksum == self.frame.get_calculated_checksum() {
                    ZstdState::BetweenFrames
                } else {
                    ZstdState::Failed(ErrorKind::InvalidData, "a zstd frame has a wrong checksum".to_owned())
                };
        } else if let Err(error) =
            self.frame.decode_blocks(&mut self.source, BlockDecodingStrategy::UptoBlocks(1))
        {
            self.record_failure(&error)?;
            // The library withholds a whole window of decoded bytes until its frame has ended.
            _ = self.frame.decode_blocks(&ZSTD_FINAL_BLOCK[..], BlockDecodingStrategy::All);
        }
        Ok(())
    }

    /// Sets the state to `Failed`: with `UnexpectedEof` if `source` has ended, and otherwise with `error` as
    /// `InvalidData`.
    fn record_failure(&mut self, error: &FrameDecoderError) -> io::Result<()> {
        self.state = if self.source.fill_buf()?.is_empty() {
            ZstdState::Failed(ErrorKind::UnexpectedEof, "the zstd data is truncated".to_owned())
        } else {
            ZstdState::Failed(ErrorKind::InvalidData, error.to_string())
        };
        Ok(())
    }
}
