//! Tables. A large one of a smooth function is cut into a coarse table, a multiple of the low
//! bits, and a narrow table of what is left: lossless differential table compression.

use trigsmith_cost::area::LUT_INPUTS;

use super::bit::{self, Bit};
use super::build::{Builder, Function};
use super::lower::{Lowering, Sum};
use super::sum::Terms;
use super::word::Word;
use crate::fixed::{Range, Table};

/// A table with more address bits than this is left whole, for synthesis to make a memory of.
const MOST_CUT_BITS: usize = 12;
/// The parts must cost at most this share of the whole, whose high bits are often cheaper than priced.
const WORTH_CUTTING: f64 = 0.8;

impl Lowering {
    /// The lowest bits of a word are enough to tell its codes apart. A small table is not made
    /// yet, as the adder that takes it may have room for it.
    pub fn table(&mut self, word: &Word, table: &Table) -> Sum {
        let Range { low, high } = word.range;
        let width = bit::width_of(high.abs_diff(low));
        let function = Function::new(word.resized(width), |address| {
            let above_lowest = address.wrapping_sub(low as u64) & bit::mask(width);
            table.at(high.min(low + above_lowest as i64))
        });
        let function = function.simplified();
        let range = function.range();
        if range.low == range.high {
            return Sum::from(&Word::constant(range.low));
        }
        let mut terms = Terms::default();
        for part in cheapest_parts(function, &self.builder) {
            if part.inputs.len() <= LUT_INPUTS {
                terms.add_function(part);
            } else {
                let range = part.range();
                terms
                    .add(&Terms::from(&Word::new(self.builder.lookup(&part, range.bits()), range)));
            }
        }
        Sum { terms, range }
    }
}

/// Functions whose sum is this one.
fn cheapest_parts(function: Function, builder: &Builder) -> Vec<Function> {
    let (fabric, inputs) = (builder.fabric, function.inputs.len());
    if !(fabric.table_inputs + 1..=MOST_CUT_BITS).contains(&inputs) || function.range().bits() > 32
    {
        return vec![function];
    }
    let cost = |part: &Function| match part.span() {
        _ if part.inputs.len() <= LUT_INPUTS => builder.summed_cost(part),
        (low, shift, width) => {
            let values: Vec<u64> =
                part.values.iter().map(|value| value.abs_diff(low) >> shift).collect();
            fabric.table(&values, width) + f64::from(width) * fabric.summed_bit
        }
    };
    let mut best = (cost(&function) * WORTH_CUTTING, vec![function.clone()]);
    for low_bits in [fabric.table_inputs, LUT_INPUTS].map(|top| inputs.saturating_sub(top)) {
        for slope in slopes(&function, low_bits) {
            let parts = cut(&function, low_bits, slope);
            let total = parts.iter().map(cost).sum::<f64>();
            if total < best.0 {
                best = (total, parts);
            }
        }
    }
    best.1
}

/// The rises over a run of `low_bits` that are worth taking out: none, and halfway between the
/// least and the most, as a power of two.
fn slopes(function: &Function, low_bits: usize) -> Vec<i64> {
    let rises =
        Range::of(function.values.chunks(1 << low_bits).map(|run| run[run.len() - 1] - run[0]));
    let middle = rises.low.midpoint(rises.high);
    let powers =
        [1, 2].map(|factor| middle.signum() * (factor << middle.unsigned_abs().max(1).ilog2()));
    [0].into_iter()
        .chain(powers.into_iter().filter(|&slope| slope != 0 && low_bits <= LUT_INPUTS))
        .collect()
}

/// The function as a ramp on its low bits, the least of each run without that, and the rest.
fn cut(function: &Function, low_bits: usize, rise: i64) -> Vec<Function> {
    let (low, top): (&[Bit], &[Bit]) = function.inputs.split_at(low_bits);
    let ramp = Function::new(low.to_vec(), |at| (rise * at as i64) >> low_bits);
    let level = |at: usize| function.values[at] - ramp.values[at % ramp.values.len()];
    let run = |at: u64| (at as usize) << low_bits..(at as usize + 1) << low_bits;
    let coarse = Function::new(top.to_vec(), |at| run(at).map(level).min().unwrap_or(0));
    let rest = Function::new(function.inputs.clone(), |at| {
        level(at as usize) - coarse.values[at as usize >> low_bits]
    });
    [ramp, coarse, rest].map(Function::simplified).into()
}
