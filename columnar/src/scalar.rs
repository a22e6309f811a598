//! Numbers as files store them.

use std::io::Read;

use trigsmith_common::Result;

/// A type of number.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "they are Rust's own names")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

/// The order of a number's bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Endian {
    /// The highest first.
    Big,
    /// The lowest first.
    Little,
}

impl Scalar {
    /// The integer of this many bytes.
    pub fn integer(size: usize, signed: bool) -> Option<Self> {
        let all = if signed {
            [Self::I8, Self::I16, Self::I32, Self::I64]
        } else {
            [Self::U8, Self::U16, Self::U32, Self::U64]
        };
        all.into_iter().find(|scalar| scalar.size() == size)
    }

    /// The float of this many bytes.
    pub fn float(size: usize) -> Option<Self> {
        [Self::F16, Self::F32, Self::F64].into_iter().find(|scalar| scalar.size() == size)
    }

    /// Its bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Such as `f32`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Appends the numbers that start every `stride` bytes.
    pub fn decode(self, bytes: &[u8], stride: usize, endian: Endian, out: &mut Vec<f64>) {
        let from = Strided { bytes, stride, endian };
        match self {
            Self::Bool => from.each(out, |[byte]| f64::from(byte != 0)),
            Self::I8 => from.each(out, |bytes| i8::from_le_bytes(bytes).into()),
            Self::I16 => from.each(out, |bytes| i16::from_le_bytes(bytes).into()),
            Self::I32 => from.each(out, |bytes| i32::from_le_bytes(bytes).into()),
            Self::I64 => from.each(out, |bytes| i64::from_le_bytes(bytes) as f64),
            Self::U8 => from.each(out, |[byte]| byte.into()),
            Self::U16 => from.each(out, |bytes| u16::from_le_bytes(bytes).into()),
            Self::U32 => from.each(out, |bytes| u32::from_le_bytes(bytes).into()),
            Self::U64 => from.each(out, |bytes| u64::from_le_bytes(bytes) as f64),
            Self::F16 => from.each(out, |bytes| half::f16::from_le_bytes(bytes).into()),
            Self::F32 => from.each(out, |bytes| f32::from_le_bytes(bytes).into()),
            Self::F64 => from.each(out, f64::from_le_bytes),
        }
    }

    /// Appends `count` numbers from a stream, using `scratch` for their bytes.
    pub fn read(
        self,
        (reader, endian): (&mut impl Read, Endian),
        count: usize,
        scratch: &mut Vec<u8>,
        out: &mut Vec<f64>,
    ) -> Result<()> {
        scratch.resize(count * self.size(), 0);
        reader.read_exact(scratch)?;
        self.decode(scratch, self.size(), endian, out);
        Ok(())
    }
}

struct Strided<'a> {
    bytes: &'a [u8],
    stride: usize,
    endian: Endian,
}

impl Strided<'_> {
    /// Converts each number from its little-endian bytes. The dense loops are vectorised.
    fn each<const N: usize>(self, out: &mut Vec<f64>, convert: impl Fn([u8; N]) -> f64) {
        let swapped = |mut bytes: [u8; N]| {
            bytes.reverse();
            convert(bytes)
        };
        let dense = self.bytes.as_chunks::<N>().0.iter().copied();
        let sparse = self.bytes.chunks(self.stride).filter_map(<[u8]>::first_chunk).copied();
        match (self.stride == N, self.endian) {
            (true, Endian::Little) => out.extend(dense.map(&convert)),
            (true, Endian::Big) => out.extend(dense.map(swapped)),
            (false, Endian::Little) => out.extend(sparse.map(&convert)),
            (false, Endian::Big) => out.extend(sparse.map(swapped)),
        }
    }
}

/// Numbers at the same place in each of a run of equal records.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Their type.
    pub scalar: Scalar,
    /// The order of their bytes.
    pub endian: Endian,
    /// The byte of a record at which they start.
    pub offset: usize,
    /// How many follow each other there.
    pub count: usize,
}

impl Field {
    /// Appends the field's numbers from records of `size` bytes.
    pub fn decode(self, records: &[u8], size: usize, out: &mut Vec<f64>) {
        let Self { scalar, endian, offset, count } = self;
        let length = count * scalar.size();
        if length == size {
            scalar.decode(records, scalar.size(), endian, out);
        } else if count == 1 {
            scalar.decode(&records[offset..], size, endian, out);
        } else {
            for record in records.chunks_exact(size) {
                scalar.decode(&record[offset..][..length], scalar.size(), endian, out);
            }
        }
    }
}

/// Reads `rows` records of `size` bytes, a few at a time, so that wide ones take little memory.
pub fn read_records(
    reader: &mut impl Read,
    (rows, size): (usize, usize),
    scratch: &mut Vec<u8>,
    mut each: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let batch = ((128 << 10) / size).max(1);
    for first in (0..rows).step_by(batch) {
        scratch.resize(batch.min(rows - first) * size, 0);
        reader.read_exact(scratch)?;
        each(scratch)?;
    }
    Ok(())
}
