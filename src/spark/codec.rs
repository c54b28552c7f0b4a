//! Decompresses one file of an event log. The codec is detected from the first bytes, so a file can have any name.
//!
//! Spark's LZ4 and Snappy streams are the block containers of `lz4-java` and `snappy-java`, and not those codecs' frame
//! formats. This file parses the containers, and libraries decompress the blocks. zstd and gzip are standard.
//!
//! A truncated file yields all of its complete blocks, and then an error of the kind `UnexpectedEof`.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use twox_hash::XxHash32;

use crate::compression::Compression;

const BUFFER_BYTES: usize = 128 << 10;
/// The largest block of `lz4-java`. Spark's default is 32 KiB, for Snappy too.
const MAX_BLOCK_BYTES: usize = 32 << 20;

const LZF_MAGIC: &[u8] = b"ZV";
const LZ4_MAGIC: &[u8; 8] = b"LZ4Block";
const SNAPPY_MAGIC: &[u8; 8] = b"\x82SNAPPY\0";

const LZ4_METHOD_STORED: u8 = 1;
const LZ4_CHECKSUM_SEED: u32 = 0x9747_b28c;
/// `lz4-java` stores only these bits of the hash.
const LZ4_CHECKSUM_MASK: u32 = 0x0fff_ffff;
/// The magic and two version numbers.
const SNAPPY_HEADER_BYTES: usize = 16;

/// Returns the decompressed content of `input`. Fails if `input` cannot be read or uses LZF.
pub fn open_decoder(mut input: Box<dyn Read + Send>) -> io::Result<Box<dyn BufRead>> {
    let mut head = Vec::new();
    input.by_ref().take(LZ4_MAGIC.len() as u64).read_to_end(&mut head)?;
    let input = Box::new(BufReader::with_capacity(BUFFER_BYTES, Cursor::new(head.clone()).chain(input)));
    let decode_block = if let Some(compression) = Compression::from_magic(&head) {
        return Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, compression.create_decoder(input))));
    } else if head == LZ4_MAGIC {
        decode_lz4_block
    } else if head == SNAPPY_MAGIC {
        decode_snappy_block
    } else if head.starts_with(LZF_MAGIC) {
        let message =
            "the codec is lzf, expected zstd, lz4 or snappy; set spark.eventLog.compression.codec=zstd";
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    } else {
        return Ok(input);
    };
    Ok(Box::new(BlockReader {
        input,
        decode_block,
        compressed: Vec::new(),
        block: Vec::new(),
        consumed_length: 0,
    }))
}

/// Reads one block from its first argument into its third. The second is a buffer for the block's stored form.
type DecodeBlock = fn(&mut dyn BufRead, &mut Vec<u8>, &mut Vec<u8>) -> io::Result<()>;

/// Decompresses `input` one block at a time.
struct BlockReader {
    input: Box<dyn BufRead>,
    decode_block: DecodeBlock,
    compressed: Vec<u8>,
    block: Vec<u8>,
    /// The length of the part of `block` that has been consumed.
    consumed_length: usize,
}

impl BufRead for BlockReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.consumed_length >= self.block.len() && !self.input.fill_buf()?.is_empty() {
            self.block.clear();
            self.consumed_length = 0;
            (self.decode_block)(&mut self.input, &mut self.compressed, &mut self.block)
                .inspect_err(|_| self.block.clear())?;
        }
        Ok(&self.block[self.consumed_length..])
    }

    fn consume(&mut self, length: usize) {
        self.consumed_length += length;
    }
}

impl Read for BlockReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

/// Returns an `InvalidData` error that reports a corrupt file, with `reason`.
fn wrap_corruption(reason: impl ToString) -> io::Error {
    let message = format!("the file is corrupt ({}); copy it again, as binary data", reason.to_string());
    io::Error::new(ErrorKind::InvalidData, message)
}

fn read_array<const N: usize>(input: &mut dyn BufRead) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Sets the length of `buffer`. Fails if `length` exceeds [`MAX_BLOCK_BYTES`].
fn resize_block(buffer: &mut Vec<u8>, length: usize) -> io::Result<()> {
    if length > MAX_BLOCK_BYTES {
        return Err(wrap_corruption(format!(
            "a block has {length} bytes, expected at most {MAX_BLOCK_BYTES}"
        )));
    }
    buffer.resize(length, 0);
    Ok(())
}

/// Decodes a block: the magic, a method byte, the stored length, the original length, a checksum and the data.
fn decode_lz4_block(
    input: &mut dyn BufRead,
    compressed: &mut Vec<u8>,
    block: &mut Vec<u8>,
) -> io::Result<()> {
    if read_array(input)? != *LZ4_MAGIC {
        return Err(wrap_corruption("a block does not begin with LZ4Block"));
    }
    let [token] = read_array(input)?;
    resize_block(compressed, u32::from_le_bytes(read_array(input)?) as usize)?;
    resize_block(block, u32::from_le_bytes(read_array(input)?) as usize)?;
    let expected_checksum = u32::from_le_bytes(read_array(input)?);
    input.read_exact(compressed)?;
    if token >> 4 == LZ4_METHOD_STORED {
        std::mem::swap(block, compressed);
    } else {
        lz4_flex::block::decompress_into(compressed, block).map_err(wrap_corruption)?;
    }
    // The empty block that ends a stream has no checksum.
    if !block.is_empty()
        && XxHash32::oneshot(LZ4_CHECKSUM_SEED, block) & LZ4_CHECKSUM_MASK != expected_checksum
    {
        return Err(wrap_corruption("the checksum of an LZ4 block is wrong"));
    }
    Ok(())
}

/// Decodes a block that follows its big-endian length, or skips the header of a stream.
fn decode_snappy_block(
    input: &mut dyn BufRead,
    compressed: &mut Vec<u8>,
    block: &mut Vec<u8>,
) -> io::Result<()> {
    let length_bytes: [u8; 4] = read_array(input)?;
    if SNAPPY_MAGIC.starts_with(&length_bytes) {
        return input.read_exact(&mut [0; SNAPPY_HEADER_BYTES][length_bytes.len()..]);
    }
    resize_block(compressed, u32::from_be_bytes(length_bytes) as usize)?;
    input.read_exact(compressed)?;
    resize_block(block, snap::raw::decompress_len(compressed).map_err(wrap_corruption)?)?;
    snap::raw::Decoder::new().decompress(compressed, block).map_err(wrap_corruption)?;
    Ok(())
}
