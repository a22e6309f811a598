//! Dense layers and convolutions on 16-bit values and weights, two products to an instruction.
//!
//! One event has filters in its vector lanes, and a block has events. Both read the same weights.

use super::isa::{INTS, Isa};
use super::memory::{Line, Memory, Region, Store, cast_mut};
use super::number::{Code, Word};
use super::schedule::Step;
use super::slices::{part, part_mut, pieces};

/// The number of filters in a bank, whose weights are stored side by side.
pub const FILTERS: usize = INTS;

type Pairs = [[i16; 2]; INTS];

/// Applies filters at each position of an image. A dense layer has one position.
pub struct Dense<S: Store> {
    /// The image that is read, with its padding.
    pub input: Region,
    /// The image that is written. For one event it ends in a spare bank.
    pub output: Region,
    /// The number of events side by side: 1, or a multiple of [`INTS`].
    pub lanes: usize,
    /// The number of filters.
    pub filters: usize,
    /// Pair `p` is input element `p * pitch` and the next. For one event it is 1.
    pub pitch: usize,
    /// The first pair of each position.
    pub origins: S::List<u32>,
    /// The pairs that a filter reads, counted from there.
    pub taps: S::List<u32>,
    /// How many taps may be summed in 32 bits. If not all, `rules` must change nothing.
    pub run: usize,
    /// For each bank and tap, each filter's two weights.
    pub weights: S::List<Pairs>,
    /// For each bank, `[bias, shift, min, max]` of each filter.
    pub rules: S::List<[[i32; FILTERS]; 4]>,
}

impl<S: Store> Step<S::Word> for Dense<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, isa: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let (input, output, work) = memory.open(self.input.whole_vectors(), self.output)?;
        if self.lanes == 1 {
            self.event(isa, input, output, work)
        } else {
            self.block(isa, input, output, work)
        }
    }
}

impl<S: Store> Dense<S> {
    #[inline(always)]
    fn event<I: Isa>(
        &self,
        isa: I,
        input: &[S::Word],
        output: &mut [S::Word],
        work: &mut [Line],
    ) -> Option<()> {
        for (narrow, words) in cast_mut(work).iter_mut().zip(input.as_chunks().0) {
            *narrow = Word::narrow(isa, words);
        }
        let image = cast_mut::<i16>(work);
        let banks = self.rules.len();
        for (position, &origin) in self.origins.iter().enumerate() {
            let image = image.get(origin as usize..)?;
            let output = output.get_mut(position * self.filters..)?.as_chunks_mut().0;
            for four in 0..banks / 4 {
                self.event_tile::<I, 4>(isa, image, 4 * four, output)?;
            }
            if banks % 4 >= 2 {
                self.event_tile::<I, 2>(isa, image, banks / 4 * 4, output)?;
            }
            if banks % 2 == 1 {
                self.event_tile::<I, 1>(isa, image, banks - 1, output)?;
            }
        }
        Some(())
    }

    /// `N` banks at one position of one event.
    #[inline(always)]
    fn event_tile<I: Isa, const N: usize>(
        &self,
        isa: I,
        image: &[i16],
        bank: usize,
        output: &mut [[S::Word; INTS]],
    ) -> Option<()> {
        let rules: &[_; N] = self.rules.get(bank..)?.first_chunk()?;
        let output: &mut [_; N] = output.get_mut(bank..)?.first_chunk_mut()?;
        let run = self.run;
        for (index, taps) in pieces(&self.taps, run).enumerate() {
            let mut sums = [isa.splat_int(0); N];
            let mut weights: [&[Pairs]; N] = [&[]; N];
            for n in 0..N {
                sums[n] = isa.ints(&rules[n][0]);
                weights[n] =
                    part(&self.weights, (bank + n) * self.taps.len() + index * run, taps.len())?;
            }
            for (t, &tap) in taps.iter().enumerate() {
                let pair =
                    isa.splat_pair(image.get(tap as usize..tap as usize + 2)?.first_chunk()?);
                for n in 0..N {
                    sums[n] = isa.multiply_add(sums[n], pair, isa.pairs(weights[n].get(t)?));
                }
            }
            for n in 0..N {
                let [_, shift, min, max] = &rules[n];
                let result =
                    isa.shift_and_clamp(sums[n], [isa.ints(shift), isa.ints(min), isa.ints(max)]);
                put(&mut output[n], isa.store_ints(result), index > 0);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn block<I: Isa>(
        &self,
        isa: I,
        input: &[S::Word],
        output: &mut [S::Word],
        work: &mut [Line],
    ) -> Option<()> {
        let vectors = self.lanes / INTS;
        let elements = input.len().checked_div(self.lanes)?;
        let image = part_mut(cast_mut::<Pairs>(work), 0, elements.div_ceil(self.pitch.max(1)))?;
        let (input, output) = (input.as_chunks::<INTS>().0, output.as_chunks_mut().0);
        for vector in 0..vectors {
            for (pair, pairs) in image.iter_mut().enumerate() {
                let first = input.get(pair * self.pitch * vectors + vector)?;
                // Past the last element the weights are 0.
                let second = input.get((pair * self.pitch + 1) * vectors + vector).unwrap_or(first);
                *pairs = interleave(first, second);
            }
            for (position, &origin) in self.origins.iter().enumerate() {
                let image = image.get(origin as usize..)?;
                let output = output.get_mut(position * self.filters * vectors + vector..)?;
                for four in 0..self.filters / 4 {
                    self.block_tile::<I, 4>(isa, image, 4 * four, output)?;
                }
                for filter in self.filters / 4 * 4..self.filters {
                    self.block_tile::<I, 1>(isa, image, filter, output)?;
                }
            }
        }
        Some(())
    }

    /// `N` filters of one bank at one position of one vector of events.
    #[inline(always)]
    fn block_tile<I: Isa, const N: usize>(
        &self,
        isa: I,
        image: &[Pairs],
        filter: usize,
        output: &mut [[S::Word; INTS]],
    ) -> Option<()> {
        let (bank, first) = (filter / FILTERS, filter % FILTERS / N * N);
        let [bias, shift, min, max] = self.rules.get(bank)?;
        let weights = part(&self.weights, bank * self.taps.len(), self.taps.len())?;
        let run = self.run;
        for (index, (taps, weights)) in
            pieces(&self.taps, run).zip(pieces(weights, run)).enumerate()
        {
            let mut sums = [isa.splat_int(0); N];
            for (n, sum) in sums.iter_mut().enumerate() {
                *sum = isa.splat_int(*bias.get(first + n)?);
            }
            for (&tap, weights) in taps.iter().zip(weights) {
                let pairs = isa.pairs(image.get(tap as usize)?);
                for (n, sum) in sums.iter_mut().enumerate() {
                    *sum = isa.multiply_add(*sum, pairs, isa.splat_pair(weights.get(first + n)?));
                }
            }
            for (n, &sum) in sums.iter().enumerate() {
                let (shift, min, max) =
                    (shift.get(first + n)?, min.get(first + n)?, max.get(first + n)?);
                let result = isa.shift_and_clamp(
                    sum,
                    [isa.splat_int(*shift), isa.splat_int(*min), isa.splat_int(*max)],
                );
                put(
                    output.get_mut((filter + n) * (self.lanes / INTS))?,
                    isa.store_ints(result),
                    index > 0,
                );
            }
        }
        Some(())
    }
}

#[inline(always)]
fn interleave<W: Word>(first: &[W; INTS], second: &[W; INTS]) -> Pairs {
    let mut pairs = [[0; 2]; INTS];
    for ((pair, &first), &second) in pairs.iter_mut().zip(first).zip(second) {
        *pair = [i16::wrap(first.into()), i16::wrap(second.into())];
    }
    pairs
}

/// Stores the sums of the first run, or adds those of a later one.
#[inline(always)]
fn put<W: Word>(output: &mut [W; INTS], sums: [i32; INTS], adds: bool) {
    for (word, sum) in output.iter_mut().zip(sums) {
        *word = if adds { word.plus(sum.into()) } else { sum.into() };
    }
}
