//! Takes numbers and names off the front of a file's description of itself.

use trigsmith_columnar::damaged;
use trigsmith_columnar::scalar::Endian;
use trigsmith_common::Result;

/// A place in some bytes. Nothing is read past their end.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    pub position: usize,
    end: usize,
    endian: Endian,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], endian: Endian) -> Self {
        Self { bytes, position: 0, end: bytes.len(), endian }
    }

    pub fn left(&self) -> usize {
        self.end - self.position
    }

    /// A cursor at any place in the whole of the bytes.
    pub fn jump(&self, position: usize) -> Result<Self> {
        let mut cursor = Self::new(self.bytes, self.endian);
        cursor.take(position)?;
        Ok(cursor)
    }

    /// Takes the next `length` bytes as a cursor of their own.
    pub fn part(&mut self, length: usize) -> Result<Self> {
        let start = *self;
        self.take(length)?;
        Ok(Self { end: self.position, ..start })
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let taken = self.bytes[self.position..self.end].get(..length);
        let taken = taken.ok_or_else(|| damaged("a record is too short"))?;
        self.position += length;
        Ok(taken)
    }

    /// An unsigned number of up to eight bytes.
    pub fn number(&mut self, size: usize) -> Result<u64> {
        let bytes = self.take(size)?.iter();
        let push = |number, byte: &u8| number << 8 | u64::from(*byte);
        Ok(if self.endian == Endian::Big { bytes.fold(0, push) } else { bytes.rfold(0, push) })
    }

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.number(1)? as u8)
    }

    pub fn u16(&mut self) -> Result<u16> {
        Ok(self.number(2)? as u16)
    }

    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.number(4)? as u32)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.number(8)
    }

    /// A name of `length` bytes.
    pub fn name(&mut self, length: usize) -> Result<String> {
        let bytes = self.take(length)?;
        // Only titles are ever longer, and nothing needs them.
        Ok(String::from_utf8_lossy(&bytes[..length.min(1024)]).into_owned())
    }

    /// A `TString`: a length of one byte, or 255 and then one of four.
    pub fn string(&mut self) -> Result<String> {
        let length = match self.u8()? {
            255 => self.u32()? as usize,
            short => short.into(),
        };
        self.name(length)
    }
}
