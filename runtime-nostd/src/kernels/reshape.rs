//! Steps that move elements, or reduce several to one.

use core::hint::select_unpredictable;

use super::isa::Isa;
use super::memory::{Memory, Region, Store, cast_mut};
use super::number::Word;
use super::schedule::Step;
use super::slices::{part, part_mut, rows, rows_mut, take};

/// Copies spans of one value into another.
pub struct Gather<S: Store> {
    /// The value that is read.
    pub input: Region,
    /// The value that is written.
    pub output: Region,
    /// Whether what no span covers is set to 0.
    pub pads: bool,
    /// `[from, to, len]`, in words.
    pub spans: S::List<[u32; 3]>,
}

impl<S: Store> Step<S::Word> for Gather<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let (input, output, _) = memory.open(self.input, self.output)?;
        if self.pads {
            output.fill(0.into());
        }
        for &[from, to, len] in self.spans.iter() {
            let (from, to, len) = (from as usize, to as usize, len as usize);
            if len == 1 {
                *output.get_mut(to)? = *input.get(from)?;
            } else {
                part_mut(output, to, len)?.copy_from_slice(part(input, from, len)?);
            }
        }
        Some(())
    }
}

/// Takes the largest or the sum of each window of pixels.
pub struct Pool<S: Store> {
    /// The image that is read.
    pub input: Region,
    /// The image that is written.
    pub output: Region,
    /// The words in one pixel.
    pub pixel: usize,
    /// Whether it takes the sum.
    pub sums: bool,
    /// The number of pixels in each window.
    pub counts: S::List<u32>,
    /// The first word of each of those pixels.
    pub members: S::List<u32>,
}

impl<S: Store> Step<S::Word> for Pool<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let (input, output, _) = memory.open(self.input, self.output)?;
        let (mut members, pixel) = (&*self.members, self.pixel);
        for (output, &count) in rows_mut(output, pixel).zip(self.counts.iter()) {
            let (&first, rest) = take(&mut members, count as usize)?.split_first()?;
            output.copy_from_slice(part(input, first as usize, output.len())?);
            for &member in rest {
                for (y, &x) in output.iter_mut().zip(part(input, member as usize, pixel)?) {
                    *y = if self.sums { x.plus(*y) } else { x.max(*y) };
                }
            }
        }
        Some(())
    }
}

/// Finds the first of the largest elements.
pub struct Argmax {
    /// The value that is read.
    pub input: Region,
    /// Its index, in each lane.
    pub output: Region,
}

impl<W: Word> Step<W> for Argmax {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<W>) -> Option<()> {
        let (input, output, work) = memory.open(self.input, self.output)?;
        let lanes = output.len();
        let largest = part_mut(cast_mut::<W>(work), 0, lanes)?;
        largest.copy_from_slice(part(input, 0, lanes)?);
        output.fill(0.into());
        for (index, element) in rows(input, lanes).enumerate().skip(1) {
            for ((winner, largest), &x) in output.iter_mut().zip(&mut *largest).zip(element) {
                *winner = select_unpredictable(x > *largest, (index as i32).into(), *winner);
                *largest = x.max(*largest);
            }
        }
        Some(())
    }
}
