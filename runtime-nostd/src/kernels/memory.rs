//! Where constants and values are kept.

use core::marker::PhantomData;
use core::ops::Deref;
use core::slice;

use super::isa::{BYTES, INTS};
use super::number::Word;

/// Numbers, and arrays of them.
///
/// # Safety
/// The type has no padding and no more alignment than a [`Line`], and any bits are a
/// valid value of it.
pub unsafe trait Plain: Copy + Send + Sync + 'static {}

macro_rules! plain {
    ($($number:ty)*) => {$(
        // SAFETY: that holds for primitive numbers.
        unsafe impl Plain for $number {}
    )*};
}

plain!(u8 i16 u32 i32 i64 f32 f64);

// SAFETY: an array adds no padding.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// Something that starts on a cache line, so that no vector of it straddles two.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Aligned<T>(pub T);

/// One cache line of scratch memory.
pub type Line = Aligned<[u8; BYTES]>;

/// Reads an array of numbers as a list of a table's entries.
pub const fn table<N: Plain, T: Plain>(numbers: &Aligned<N>) -> &[T] {
    let len = size_of::<N>() / size_of::<T>();
    // SAFETY: both types are `Plain`, the start is aligned, and the length rounds down.
    unsafe { slice::from_raw_parts((&raw const numbers.0).cast(), len) }
}

/// Reads lines of memory as a list of something else.
#[inline(always)]
pub fn cast<T: Plain>(lines: &[Line]) -> &[T] {
    let len = size_of_val(lines) / size_of::<T>();
    // SAFETY: both types take any bits, the start is aligned, and the length rounds down.
    unsafe { slice::from_raw_parts(lines.as_ptr().cast(), len) }
}

/// The same, to change.
#[inline(always)]
pub fn cast_mut<T: Plain>(lines: &mut [Line]) -> &mut [T] {
    let len = size_of_val(lines) / size_of::<T>();
    // SAFETY: both types take any bits, the start is aligned, and the length rounds down.
    unsafe { slice::from_raw_parts_mut(lines.as_mut_ptr().cast(), len) }
}

/// How a model keeps its tables, and which integer it computes in.
pub trait Store {
    /// The integer.
    type Word: Word;
    /// A table.
    type List<T: Plain>: Deref<Target = [T]> + Send + Sync;
}

/// Tables that are part of the program.
pub struct Static<W>(PhantomData<W>);

impl<W: Word> Store for Static<W> {
    type Word = W;
    type List<T: Plain> = &'static [T];
}

/// The words of scratch memory that hold one value.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// The first word.
    pub start: usize,
    /// The number of words.
    pub len: usize,
}

impl Region {
    /// The `len` words from `start`.
    #[inline(always)]
    pub const fn new(start: usize, len: usize) -> Self {
        Region { start, len }
    }

    /// With the spare words that every value has, up to the end of its last vector.
    #[inline(always)]
    pub const fn whole_vectors(self) -> Self {
        Region::new(self.start, self.len.next_multiple_of(INTS))
    }
}

/// The scratch memory of a schedule.
pub struct Memory<'a, W> {
    /// The values that pass from step to step.
    pub values: &'a mut [W],
    /// What a step needs only while it runs.
    pub work: &'a mut [Line],
}

impl<W> Memory<'_, W> {
    /// A value, to change.
    #[inline(always)]
    pub fn value(&mut self, region: Region) -> Option<&mut [W]> {
        self.values.get_mut(region.start..)?.get_mut(..region.len)
    }

    /// A step's input, its output and its working space.
    #[inline(always)]
    pub fn open(&mut self, input: Region, output: Region) -> Option<(&[W], &mut [W], &mut [Line])> {
        let ([input], output) = split(self.values, [input], output)?;
        Some((input, output, self.work))
    }
}

/// Several values to read, which may be the same, and another to write.
#[inline(always)]
pub fn split<W, const N: usize>(
    values: &mut [W],
    inputs: [Region; N],
    output: Region,
) -> Option<([&[W]; N], &mut [W])> {
    let (before, rest) = values.split_at_mut_checked(output.start)?;
    let (written, after) = rest.split_at_mut_checked(output.len)?;
    let mut read: [&[W]; N] = [&[]; N];
    for (read, input) in read.iter_mut().zip(inputs) {
        let onward = match input.start.checked_sub(output.start + output.len) {
            Some(start) => after.get(start..),
            None => before.get(input.start..),
        };
        *read = onward?.get(..input.len)?;
    }
    Some((read, written))
}
