//! Products in DSP blocks. Each block's own adder takes the result of the one before, so that only
//! the last of a cascade enters a sum in LUTs.

use super::Cell;
use super::lower::{Lowering, Products};
use super::sum::Terms;
use super::word::Word;
use crate::fixed::Range;

/// An operand with fewer bits than this is not worth a DSP block.
const FEWEST_BITS: u32 = 5;
/// Each block of a cascade takes a clock. Four products of 45 bits fit in a block's 48.
const CASCADE: usize = 4;

impl Lowering {
    /// Whether a product is to be made in DSP blocks.
    pub fn suits_dsp(&self, a: &Word, b: &Word) -> bool {
        self.style.products != Products::Shifts && a.range.bits().min(b.range.bits()) >= FEWEST_BITS
    }

    /// The sum of some products.
    pub fn dsp_sum(&mut self, factors: &[[Word; 2]]) -> Terms {
        let mut pieces = vec![];
        factors
            .iter()
            .for_each(|pair| split(pair.clone(), 0, self.style.fabric.multiplier, &mut pieces));
        pieces.sort_by_key(|(shift, _)| *shift);
        let constant =
            |(shift, [a, b]): (u32, [Word; 2])| (a.range.low * b.range.low).unbounded_shl(shift);
        let is_fixed = |pair: &[Word; 2]| pair.iter().all(|word| word.range.low == word.range.high);
        let fixed = pieces.extract_if(.., |(_, pair)| is_fixed(pair)).map(constant);
        let mut terms = Terms::constant(fixed.fold(0, i64::wrapping_add));
        for cascade in pieces.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.chunks(CASCADE)) {
            let sum =
                cascade.iter().fold(Word::constant(0), |sum, (_, pair)| self.block(pair, &sum));
            terms.add_shifted(&(&sum).into(), cascade[0].0, false);
        }
        terms
    }

    fn block(&mut self, [a, b]: &[Word; 2], sum: &Word) -> Word {
        let product = a.range.times(b.range);
        let range = Range::new(product.low + sum.range.low, product.high + sum.range.high);
        let (left, right) = (a.signed_bits(), b.signed_bits());
        let addend = if sum.range == Range::point(0) { vec![] } else { sum.signed_bits() };
        let width = range.bits().max((left.len() + right.len()).max(addend.len()) as u32);
        Word::new(self.builder.node(width, Cell::Multiply { left, right, addend }), range)
    }
}

/// Cuts a product, shifted left, into those whose factors have at most `limits` signed bits.
fn split(mut pair: [Word; 2], shift: u32, limits: [u32; 2], pieces: &mut Vec<(u32, [Word; 2])>) {
    let width = |word: &Word| word.signed_bits().len() as u32;
    pair.sort_by_key(|word| std::cmp::Reverse(width(word)));
    let Some(wide) = (0..2).find(|&side| width(&pair[side]) > limits[side]) else {
        return pieces.extend(
            pair.iter().all(|word| word.range != Range::point(0)).then_some((shift, pair)),
        );
    };
    let (cut, Word { range, .. }) = (limits[wide] - 1, &pair[wide]);
    let mut low = pair[wide].signed_bits();
    let high =
        Word::new(low.split_off(cut as usize), Range::new(range.low >> cut, range.high >> cut));
    let low = match range.low == range.high {
        true => Word::constant(range.low & ((1 << cut) - 1)),
        false => Word::new(low, Range::new(0, (1 << cut) - 1)),
    };
    split([low, pair[1 - wide].clone()], shift, limits, pieces);
    split([high, pair[1 - wide].clone()], shift + cut, limits, pieces);
}
