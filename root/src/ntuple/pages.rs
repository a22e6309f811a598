//! Decodes the pages of an RNTuple's columns.

use std::io::{self, Read};

use crate::compression::Unpacker;
use trigsmith_columnar::damaged;
use trigsmith_columnar::scalar::{Endian, Scalar};
use trigsmith_columnar::span::Span;
use trigsmith_common::Result;
use trigsmith_common::ensure;

#[derive(Clone, Copy)]
pub(super) struct Page {
    pub elements: usize,
    pub has_checksum: bool,
    pub position: u64,
    pub stored: u64,
}

/// How a column's elements are stored.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    pub scalar: Scalar,
    /// Whether the elements are where lists end.
    pub is_index: bool,
    packing: Packing,
}

#[derive(Clone, Copy)]
enum Packing {
    Plain,
    /// All the first bytes, then all the second bytes, and so on. Signed numbers are zigzagged,
    /// and an index is the difference from the one before.
    Split,
    Bit,
    /// The top bits of an `f32`.
    Truncated(usize),
    /// Even steps over a range.
    Quantised(usize, [f64; 2]),
}

/// The elements of one column in one cluster.
pub(super) struct Elements {
    file: Span,
    encoding: Encoding,
    pages: std::vec::IntoIter<Page>,
    current: Current,
    /// The elements that the current page has left.
    left: usize,
    scratch: Vec<u8>,
}

/// A plain page is streamed, as a writer may put a whole column into one.
enum Current {
    Stream(Box<dyn Read + Send>),
    Packed { bytes: Vec<u8>, elements: usize, last_index: f64 },
}

impl Encoding {
    /// From a column's type, unless that is not a number.
    pub fn new(code: u16, bits: usize, range: [f64; 2]) -> Option<Self> {
        use Scalar::{Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        const WIDE: [Scalar; 11] = [I16, U16, I32, U32, I64, U64, F16, F32, F64, U32, U64];
        let (scalar, packing) = match code {
            0x00 => (Bool, Packing::Bit),
            0x01 | 0x04 => (U8, Packing::Plain),
            0x02 | 0x03 => (I8, Packing::Plain),
            0x05..=0x0f => (WIDE[usize::from(code - 0x05)], Packing::Plain),
            0x11..=0x1b => (WIDE[usize::from(code - 0x11)], Packing::Split),
            0x1c if (10..=31).contains(&bits) => (F32, Packing::Truncated(bits)),
            0x1d if (1..=32).contains(&bits) => (F32, Packing::Quantised(bits, range)),
            _ => return None,
        };
        Some(Self { scalar, is_index: matches!(code, 0x0e | 0x0f | 0x1a | 0x1b), packing })
    }

    /// The same encoding for a field of `double`, whose quantised values are not rounded to `f32`.
    pub fn for_double(self) -> Self {
        match self.packing {
            Packing::Quantised(..) => Self { scalar: Scalar::F64, ..self },
            _ => self,
        }
    }

    fn bits(self) -> usize {
        match self.packing {
            Packing::Plain | Packing::Split => 8 * self.scalar.size(),
            Packing::Bit => 1,
            Packing::Truncated(bits) | Packing::Quantised(bits, _) => bits,
        }
    }
}

impl Elements {
    pub fn new(file: Span, encoding: Encoding, pages: Vec<Page>) -> Self {
        let (pages, current) = (pages.into_iter(), Current::Stream(Box::new(io::empty())));
        Self { file, encoding, pages, current, left: 0, scratch: Vec::new() }
    }

    pub fn is_finished(&self) -> bool {
        self.left == 0 && self.pages.as_slice().iter().all(|page| page.elements == 0)
    }

    /// Appends the next `count` elements.
    pub fn read(&mut self, mut count: usize, out: &mut Vec<f64>) -> Result<()> {
        while count > 0 {
            if self.left == 0 {
                self.open_page()?;
                continue;
            }
            let some = count.min(self.left);
            self.read_from_page(some, out)?;
            (count, self.left) = (count - some, self.left - some);
        }
        Ok(())
    }

    fn open_page(&mut self) -> Result<()> {
        let page = self.pages.next().ok_or_else(|| damaged("a column is short of elements"))?;
        if page.has_checksum {
            let bytes = self.file.part(page.position, page.stored + 8)?.bytes()?;
            let (body, sum) = bytes.split_at(page.stored as usize);
            let is_sound = twox_hash::XxHash3_64::oneshot(body).to_le_bytes() == sum;
            ensure!(is_sound, "{}", damaged("a page's checksum"));
        }
        let length = (page.elements as u64 * self.encoding.bits() as u64).div_ceil(8);
        let stream = Unpacker::new(self.file.part(page.position, page.stored)?, length);
        self.current = match self.encoding.packing {
            Packing::Plain => Current::Stream(Box::new(stream)),
            _ => {
                Current::Packed { bytes: stream.bytes()?, elements: page.elements, last_index: 0.0 }
            }
        };
        self.left = page.elements;
        Ok(())
    }

    fn read_from_page(&mut self, count: usize, out: &mut Vec<f64>) -> Result<()> {
        let Encoding { scalar, is_index, packing } = self.encoding;
        let (bytes, elements, last_index) = match &mut self.current {
            Current::Stream(stream) => {
                return scalar.read((stream, Endian::Little), count, &mut self.scratch, out);
            }
            Current::Packed { bytes, elements, last_index } => (&*bytes, *elements, last_index),
        };
        let range = elements - self.left..elements - self.left + count;
        let codes = range.clone().map(|element| bits_at(bytes, element, self.encoding.bits()));
        match packing {
            Packing::Bit => out.extend(codes.map(f64::from)),
            Packing::Truncated(bits) => {
                out.extend(codes.map(|code| f64::from(f32::from_bits(code << (32 - bits)))))
            }
            Packing::Quantised(bits, [low, high]) => {
                let values = codes
                    .map(|code| low + f64::from(code) * (high - low) / ((1u64 << bits) - 1) as f64);
                out.extend(
                    values.map(|x| if scalar == Scalar::F32 { f64::from(x as f32) } else { x }),
                );
            }
            Packing::Plain | Packing::Split => {
                unsplit(bytes, scalar, range, &mut self.scratch);
                let start = out.len();
                scalar.decode(&self.scratch, scalar.size(), Endian::Little, out);
                for value in out[start..].iter_mut().filter(|_| is_index) {
                    *last_index += *value;
                    *value = *last_index;
                }
            }
        }
        Ok(())
    }
}

/// The `element`th field of `bits` bits, counting from the lowest bit of the first byte.
fn bits_at(bytes: &[u8], element: usize, bits: usize) -> u32 {
    let first = element * bits;
    let word =
        bytes[first / 8..].iter().take(5).rfold(0, |word, &byte| word << 8 | u64::from(byte));
    (word >> (first % 8) & ((1 << bits) - 1)) as u32
}

/// Gathers the bytes of some elements of a split page into plain numbers.
fn unsplit(page: &[u8], scalar: Scalar, range: std::ops::Range<usize>, out: &mut Vec<u8>) {
    let zigzag = matches!(scalar, Scalar::I16 | Scalar::I32 | Scalar::I64);
    match scalar.size() {
        2 => unsplit_sized::<2>(page, zigzag, range, out),
        4 => unsplit_sized::<4>(page, zigzag, range, out),
        _ => unsplit_sized::<8>(page, zigzag, range, out),
    }
}

fn unsplit_sized<const N: usize>(
    page: &[u8],
    zigzag: bool,
    range: std::ops::Range<usize>,
    out: &mut Vec<u8>,
) {
    let planes: [_; N] = std::array::from_fn(|at| &page[at * (page.len() / N)..][range.clone()]);
    out.resize(N * range.len(), 0);
    let numbers = out.as_chunks_mut::<N>().0;
    for (element, number) in numbers.iter_mut().enumerate() {
        *number = std::array::from_fn(|at| planes[at][element]);
    }
    for number in numbers.iter_mut().filter(|_| zigzag) {
        let code = number.iter().rfold(0, |code, &byte| code << 8 | u64::from(byte));
        number.copy_from_slice(&(code >> 1 ^ (code & 1).wrapping_neg()).to_le_bytes()[..N]);
    }
}
