//! Parts of a file, which threads can read side by side.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use crate::limits;
use trigsmith_common::Result;
use trigsmith_common::ensure;

/// A range of a file's bytes. Reading takes them off its front.
#[derive(Clone)]
pub struct Span {
    file: Arc<File>,
    start: u64,
    end: u64,
}

impl Span {
    /// A whole file.
    pub fn new(file: File) -> Result<Self> {
        let end = file.metadata()?.len();
        Ok(Self { file: Arc::new(file), start: 0, end })
    }

    /// The bytes that are left.
    #[expect(clippy::len_without_is_empty, reason = "no reader asks")]
    pub fn len(&self) -> u64 {
        self.end - self.start
    }

    /// A part of this range. One that runs past the end means that the file is cut off.
    pub fn part(&self, offset: u64, length: u64) -> io::Result<Self> {
        if offset.checked_add(length).is_none_or(|end| end > self.len()) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let start = self.start + offset;
        Ok(Self { file: self.file.clone(), start, end: start + length })
    }

    /// Everything from `offset` on.
    pub fn after(&self, offset: u64) -> io::Result<Self> {
        self.part(offset, self.len().saturating_sub(offset))
    }

    /// A reader with a buffer no larger than the range.
    pub fn buffered(self) -> BufReader<Self> {
        BufReader::with_capacity(self.len().min(32 << 10) as usize, self)
    }

    /// The whole range, if that is within the limit.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let length = self.len();
        read_whole(self, length)
    }
}

impl Read for Span {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.len().min(buffer.len() as u64);
        read_at(&self.file, &mut buffer[..length as usize], self.start)?;
        self.start += length;
        Ok(length as usize)
    }
}

/// Fills a buffer from a place in a file, which other threads may be reading too.
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    cfg_select! {
        unix => std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset),
        _ => {
            static POSITION: std::sync::Mutex<()> = std::sync::Mutex::new(());
            let (_turn, mut file) = (POSITION.lock(), file);
            io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
            file.read_exact(buffer)
        }
    }
}

/// Reads exactly `length` bytes into memory, if that is within the limit.
pub fn read_whole(mut reader: impl Read, length: u64) -> Result<Vec<u8>> {
    let limit = limits::UNPACKED_BYTES;
    ensure!(length <= limit, "a part of {length} bytes is over the limit of {} MiB", limit >> 20);
    let mut bytes = vec![0; length as usize];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Reads to the end, which is when a decompressor tests its checksum.
pub fn drain(reader: &mut impl Read) -> io::Result<u64> {
    io::copy(reader, &mut io::sink())
}
