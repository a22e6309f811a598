//! What the parts of a regrown forest cost on each target.

use std::cell::OnceCell;

use trigsmith_cost::{area, mcu};

use super::design::Design;
use super::shape::{Shape, Signal};
use crate::shrink::Target;

/// What each fork costs in a tree that has too many signals to be one table. Multiplexers then
/// merge the signals, three to a LUT at best.
const MERGED_FORK: f64 = 0.55;
/// Other forks are free, but are charged this, so that none is kept for nothing.
const FREE_FORK: f64 = 0.05;
/// Other trees make up for about half of one tree's rounding, which the search for that tree cannot
/// see. So it is charged this many times what its bits cost.
const BIT_MARKUP: f64 = 2.0;
/// Bits are free on a microcontroller, but are charged this, so that the sums stay narrow.
const MCU_BIT: f64 = 0.1;
/// The share of a comparator that a table is charged where just one other reads it. This draws
/// tables to the same cuts, until the last reader of one can let it go.
const SECOND_READER: f64 = 0.3;
/// The share that an input's only comparator is charged. It can be its port's top bit.
const ONLY_CUT: f64 = 0.3;

/// The cost of a tree's values.
pub(super) fn values(target: Target, bits: u32) -> f64 {
    match target {
        _ if bits == 0 => 0.0,
        Target::Fpga => area::summed_table(bits),
        Target::Mcu => MCU_BIT * f64::from(bits),
    }
}

/// What the search charges for them.
pub(super) fn values_charge(target: Target, bits: u32) -> f64 {
    BIT_MARKUP * values(target, bits)
}

/// The cost of finding a shape's leaf, given that many distinct `signals`.
pub(super) fn forks(target: Target, shape: &Shape, signals: usize) -> f64 {
    let forks = shape.forks.len();
    match target {
        Target::Mcu => mcu::tree(shape.depth(), forks).price(),
        Target::Fpga if signals <= area::ADDEND_INPUTS => FREE_FORK * forks as f64,
        Target::Fpga => MERGED_FORK * (forks + 1 - area::ADDEND_INPUTS) as f64,
    }
}

/// The cost of a threshold, and of a LUT that compares its low bits.
pub(super) fn cut(target: Target) -> [f64; 2] {
    match target {
        Target::Fpga => [1.0, 1.0],
        Target::Mcu => [mcu::feature(17).price() - mcu::feature(16).price(), 0.0],
    }
}

/// What the search charges one table for its shape, given what the other tables read.
pub(super) struct Charges<'a> {
    design: &'a Design<'a>,
    /// The signals that the design counts this table as reading.
    own: Vec<Signal>,
    by_grid: Vec<OnceCell<Vec<f64>>>,
}

impl<'a> Charges<'a> {
    pub fn new(design: &'a Design, own: &Shape) -> Self {
        Charges { design, own: own.signals(), by_grid: vec![OnceCell::new(); design.grids.len()] }
    }

    pub fn shape(&self, shape: &Shape) -> f64 {
        let signals = shape.signals();
        self.signals(&signals) + forks(self.design.target, shape, signals.len())
    }

    /// The charge for a shape with each cut of `grid` in the fork whose right side starts at leaf
    /// `middle`.
    pub fn with_each_cut(&self, shape: &Shape, middle: usize, grid: usize) -> Vec<f64> {
        let others = shape.forks.iter().filter(|fork| fork.middle != middle);
        let signals = Shape { forks: others.copied().collect() }.signals();
        let shared = self.signals(&signals);
        let [known, new] =
            [0, 1].map(|more| shared + forks(self.design.target, shape, signals.len() + more));
        let mut charges: Vec<f64> = self.cuts(grid).iter().map(|charge| new + charge).collect();
        signals.iter().filter(|signal| signal.grid == grid).for_each(|s| charges[s.cut] = known);
        charges
    }

    fn signals(&self, signals: &[Signal]) -> f64 {
        signals.iter().map(|signal| self.cuts(signal.grid)[signal.cut]).sum()
    }

    fn cuts(&self, grid: usize) -> &[f64] {
        self.by_grid[grid].get_or_init(|| {
            let (cuts, mut readers) =
                (&self.design.grids[grid].cuts, self.design.readers[grid].clone());
            self.own.iter().filter(|signal| signal.grid == grid).for_each(|s| readers[s.cut] -= 1);
            let mut low_readers = vec![0; cuts.len()];
            cuts.iter().zip(&readers).for_each(|(cut, count)| low_readers[cut.low.0] += count);
            let [top, low] = cut(self.design.target);
            if self.design.target == Target::Fpga && readers.iter().all(|&count| count == 0) {
                return vec![top * ONLY_CUT; cuts.len()];
            }
            let share = |others: u32| match others {
                0 => 1.0,
                _ => 2.0 * SECOND_READER / f64::from(others + 1),
            };
            let lows = cuts.iter().map(|cut| low * cut.low.1 * share(low_readers[cut.low.0]));
            lows.zip(readers).map(|(low, others)| top * share(others) + low).collect()
        })
    }
}
