//! Dense layers and convolutions on 16-bit values and weights, two products to an instruction.
//!
//! One event has filters in its vector lanes, and a block has events. Both read the same weights.

use super::isa::{INTS, Isa};
use super::memory::{Line, Memory, Region, Store, cast_mut};
use super::number::Word;
use super::schedule::Step;
use super::slices::{part, pieces, rows, take};

/// The number of filters in a bank, whose weights are stored side by side.
pub const FILTERS: usize = INTS;

type Rule = [[i32; FILTERS]; 4];
type Pairs = [[i16; 2]; INTS];
type Vector<S> = [<S as Store>::Word; INTS];

/// Applies filters at each position of an image. A dense layer has one position.
///
/// A filter reads *spans* of adjacent elements. Where one overruns, the weights are 0.
pub struct Dense<S: Store> {
    /// The image that is read, with its padding.
    pub input: Region,
    /// The image that is written. For one event it ends in a whole bank.
    pub output: Region,
    /// The number of events side by side: 1, or a multiple of [`INTS`].
    pub lanes: usize,
    /// The number of filters.
    pub filters: usize,
    /// The first element of each position.
    pub origins: S::List<u32>,
    /// The first element of each span, counted from there.
    pub spans: S::List<u32>,
    /// The pairs of elements in a span.
    pub pairs: usize,
    /// Whether any span starts on an odd element.
    pub odd: bool,
    /// How many spans may be summed in 32 bits. If not all, `rules` must change nothing.
    pub run: usize,
    /// For each bank, span and pair, each filter's two weights.
    pub weights: S::List<Pairs>,
    /// For each position, its first rule. Those that meet the padding can have biases of their own.
    pub variants: S::List<u32>,
    /// For each variant and bank, `[bias, shift, min, max]` of each filter.
    pub rules: S::List<Rule>,
}

impl<S: Store> Step<S::Word> for Dense<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, isa: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let (input, output, work) = memory.open(self.input.whole_vectors(), self.output)?;
        if self.lanes == 1 {
            self.event(isa, input.as_chunks().0, output, work)
        } else {
            self.block(isa, input.as_chunks().0, output.as_chunks_mut().0, work)
        }
    }
}

impl<S: Store> Dense<S> {
    #[inline(always)]
    fn rules_at(&self, position: usize) -> Option<&[Rule]> {
        let banks = self.filters.div_ceil(FILTERS);
        let first = if self.rules.len() == banks { 0 } else { *self.variants.get(position)? };
        part(&self.rules, first as usize, banks)
    }

    #[inline(always)]
    fn bank(&self, bank: usize) -> Option<&[Pairs]> {
        let len = self.spans.len() * self.pairs;
        part(&self.weights, bank * len, len)
    }

    #[inline(always)]
    fn event<I: Isa>(
        &self,
        isa: I,
        input: &[Vector<S>],
        output: &mut [S::Word],
        work: &mut [Line],
    ) -> Option<()> {
        for (narrow, words) in cast_mut(work).iter_mut().zip(input) {
            *narrow = Word::narrow(isa, words);
        }
        let (image, banks) = (cast_mut::<i16>(work), self.filters.div_ceil(FILTERS));
        for (position, &origin) in self.origins.iter().enumerate() {
            let (image, rules) = (image.get(origin as usize..)?, self.rules_at(position)?);
            let output = output.get_mut(position * self.filters..)?.as_chunks_mut().0;
            for four in 0..banks / 4 {
                self.event_tile::<I, 4>(isa, image, rules, 4 * four, output)?;
            }
            if banks % 4 >= 2 {
                self.event_tile::<I, 2>(isa, image, rules, banks / 4 * 4, output)?;
            }
            if banks % 2 == 1 {
                self.event_tile::<I, 1>(isa, image, rules, banks - 1, output)?;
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
        rules: &[Rule],
        first: usize,
        output: &mut [Vector<S>],
    ) -> Option<()> {
        let rules: &[_; N] = rules.get(first..)?.first_chunk()?;
        let output: &mut [_; N] = output.get_mut(first..)?.first_chunk_mut()?;
        let mut done = 0;
        for run in pieces(&self.spans, self.run) {
            let (mut sums, adds) = ([isa.splat_int(0); N], done > 0);
            for n in 0..N {
                sums[n] = isa.ints(&rules[n][0]);
            }
            for &start in run {
                let mut weights: [&[Pairs]; N] = [&[]; N];
                for (n, weights) in weights.iter_mut().enumerate() {
                    *weights = part(self.bank(first + n)?, done, self.pairs)?;
                }
                let pairs = part(image.get(start as usize..)?.as_chunks().0, 0, self.pairs)?;
                for (place, pair) in pairs.iter().enumerate() {
                    let pair = isa.splat_pair(pair);
                    for n in 0..N {
                        sums[n] =
                            isa.multiply_add(sums[n], pair, isa.pairs(weights[n].get(place)?));
                    }
                }
                done += self.pairs;
            }
            for n in 0..N {
                let [_, shift, min, max] = &rules[n];
                let rule = [isa.ints(shift), isa.ints(min), isa.ints(max)];
                put(&mut output[n], isa.store_ints(isa.shift_and_clamp(sums[n], rule)), adds);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn block<I: Isa>(
        &self,
        isa: I,
        input: &[Vector<S>],
        output: &mut [Vector<S>],
        work: &mut [Line],
    ) -> Option<()> {
        let (vectors, image) = (self.lanes / INTS, cast_mut::<Pairs>(work));
        for vector in 0..vectors {
            self.pair_up(isa, input.get(vector..)?, image);
            for (position, &origin) in self.origins.iter().enumerate() {
                let image = image.get(origin as usize >> self.sparsity()..)?;
                let rules = self.rules_at(position)?;
                let output = output.get_mut(position * self.filters * vectors + vector..)?;
                for four in 0..self.filters / 4 {
                    self.block_tile::<I, 4>(isa, image, rules, 4 * four, output)?;
                }
                for filter in self.filters / 4 * 4..self.filters {
                    self.block_tile::<I, 1>(isa, image, rules, filter, output)?;
                }
            }
        }
        Some(())
    }

    /// 1 if a block pairs only the even elements with their next, and 0 if it pairs all.
    #[inline(always)]
    fn sparsity(&self) -> usize {
        usize::from(!self.odd)
    }

    /// Narrows one vector of events.
    #[inline(always)]
    fn pair_up<I: Isa>(&self, isa: I, input: &[Vector<S>], image: &mut [Pairs]) {
        let vectors = self.lanes / INTS;
        for (place, pairs) in image.iter_mut().enumerate() {
            let at = (place << self.sparsity()) * vectors;
            let Some(first) = input.get(at) else { return };
            let second = input.get(at + vectors).unwrap_or(first);
            *pairs = Word::pair_up(isa, first, second);
        }
    }

    /// `N` filters of one bank at one position of one vector of events.
    #[inline(always)]
    fn block_tile<I: Isa, const N: usize>(
        &self,
        isa: I,
        image: &[Pairs],
        rules: &[Rule],
        filter: usize,
        output: &mut [Vector<S>],
    ) -> Option<()> {
        let (first, stride) = (filter % FILTERS / N * N, 2 >> self.sparsity());
        let [bias, shift, min, max] = rules.get(filter / FILTERS)?;
        let mut weights = self.bank(filter / FILTERS)?;
        for (index, run) in pieces(&self.spans, self.run).enumerate() {
            let mut sums = [isa.splat_int(0); N];
            for (n, sum) in sums.iter_mut().enumerate() {
                *sum = isa.splat_int(*bias.get(first + n)?);
            }
            for &start in run {
                let span = part(image, start as usize >> self.sparsity(), self.pairs * stride)?;
                for (weights, pairs) in
                    take(&mut weights, self.pairs)?.iter().zip(rows(span, stride))
                {
                    let pairs = isa.pairs(pairs.first()?);
                    for (n, sum) in sums.iter_mut().enumerate() {
                        *sum =
                            isa.multiply_add(*sum, pairs, isa.splat_pair(weights.get(first + n)?));
                    }
                }
            }
            for (n, &sum) in sums.iter().enumerate() {
                let (shift, min, max) =
                    (shift.get(first + n)?, min.get(first + n)?, max.get(first + n)?);
                let rule = [isa.splat_int(*shift), isa.splat_int(*min), isa.splat_int(*max)];
                let output = output.get_mut((filter + n) * (self.lanes / INTS))?;
                put(output, isa.store_ints(isa.shift_and_clamp(sum, rule)), index > 0);
            }
        }
        Some(())
    }
}

/// Stores the sums of the first run, or adds those of a later one.
#[inline(always)]
fn put<W: Word>(output: &mut [W; INTS], sums: [i32; INTS], adds: bool) {
    for i in 0..INTS {
        output[i] = if adds { output[i].plus(sums[i].into()) } else { sums[i].into() };
    }
}
