//! ROOT's compression: chunks of up to 16 MiB, each with a header of nine bytes.

use std::io::{self, BufReader, Read};

use trigsmith_columnar::damaged;
use trigsmith_columnar::span::{Span, drain, read_whole};
use trigsmith_common::Result;

/// The dictionary of the highest xz level is 64 MiB.
const XZ_MEMORY_KIB: u32 = 128 << 10;

/// The unpacked bytes of a record, as a stream. A writer may put a whole column into one record,
/// so none is held in memory.
pub(super) struct Unpacker {
    /// The chunks that have not been started.
    chunks: Span,
    current: Box<dyn Read + Send>,
    left_in_chunk: u64,
    left: u64,
}

impl Unpacker {
    /// A record that is `length` bytes long once unpacked.
    pub fn new(stored: Span, length: u64) -> Self {
        let left_in_chunk = if stored.len() == length { length } else { 0 };
        Self { chunks: stored.clone(), current: Box::new(stored), left_in_chunk, left: length }
    }

    /// The whole record, in memory.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let length = self.left;
        read_whole(self, length)
    }

    /// For reading a few bytes at a time.
    pub fn buffered(self) -> BufReader<Self> {
        BufReader::with_capacity(self.left.min(8 << 10) as usize, self)
    }

    fn start_chunk(&mut self) -> io::Result<()> {
        let mut header = [0; 9];
        self.chunks.read_exact(&mut header)?;
        let size = |at: usize| {
            u64::from(u32::from_le_bytes([header[at], header[at + 1], header[at + 2], 0]))
        };
        let (packed, unpacked) = (size(3), size(6));
        if unpacked == 0 || unpacked > self.left {
            return Err(io::Error::other("its size is wrong"));
        }
        let chunk = self.chunks.part(0, packed)?.buffered();
        self.chunks = self.chunks.after(packed)?;
        self.current = match &header[..2] {
            b"ZL" => Box::new(flate2::bufread::ZlibDecoder::new(chunk)),
            b"ZS" => Box::new(zstd::Decoder::with_buffer(chunk)?),
            b"XZ" => Box::new(lzma_rust2::XzReader::new_mem_limit(chunk, false, XZ_MEMORY_KIB)),
            b"L4" => Box::new(io::Cursor::new(unpack_lz4(chunk, unpacked as usize)?)),
            _ => return Err(io::Error::other("it is not zlib, zstd, LZMA or LZ4")),
        };
        self.left_in_chunk = unpacked;
        Ok(())
    }

    fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left_in_chunk == 0 {
            self.start_chunk()?;
        }
        let length = self.left_in_chunk.min(buffer.len() as u64);
        self.current.read_exact(&mut buffer[..length as usize])?;
        self.left_in_chunk -= length;
        self.left -= length;
        if self.left_in_chunk == 0 && drain(&mut self.current.by_ref().take(1))? > 0 {
            return Err(io::Error::other("its size is wrong"));
        }
        Ok(length as usize)
    }
}

impl Read for Unpacker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let explain = |error| io::Error::other(damaged(&format!("a compressed record: {error}")));
        self.read_some(buffer).map_err(explain)
    }
}

/// An LZ4 block follows its own checksum.
fn unpack_lz4(mut chunk: impl Read, length: usize) -> io::Result<Vec<u8>> {
    let (mut checksum, mut block) = ([0; 8], Vec::new());
    chunk.read_exact(&mut checksum)?;
    chunk.read_to_end(&mut block)?;
    if twox_hash::XxHash64::oneshot(0, &block) != u64::from_be_bytes(checksum) {
        return Err(io::Error::other("its checksum is wrong"));
    }
    lz4_flex::block::decompress(&block, length).map_err(io::Error::other)
}
