//! What the search charges for the parts of a regrown forest, which is not quite what they cost.

use std::cell::OnceCell;

use trigsmith_cost::Prices;

use super::design::Design;
use super::grid::Cut;
use super::shape::{Shape, Signal};

/// Other trees make up for about half of one tree's rounding, which the search for that tree cannot
/// see. So it is charged this many times what its bits cost.
const BIT_MARKUP: f64 = 1.6;
/// The share of a comparator that a table is charged where just one other reads it. This draws
/// tables to the same cuts, until the last reader of one can let it go.
const SECOND_READER: f64 = 0.3;
/// The share that an input's only comparator is charged. It can be its port's top bit.
const ONLY_CUT: f64 = 0.3;

/// What the search charges for a tree's values.
pub(super) fn values_charge(prices: &Prices, bits: u32) -> f64 {
    BIT_MARKUP * prices.leaves(bits)
}

/// What the search charges one table for its shape, given what the other tables read.
pub(super) struct Charges<'a> {
    design: &'a Design,
    /// The signals that the design counts this table as reading.
    own: Vec<Signal>,
    by_grid: Vec<OnceCell<Vec<f64>>>,
}

impl<'a> Charges<'a> {
    pub fn new(design: &'a Design, own: &Shape) -> Self {
        Charges {
            design,
            own: own.signals(),
            by_grid: vec![OnceCell::new(); design.encoding.grids.len()],
        }
    }

    pub fn shape(&self, shape: &Shape) -> f64 {
        let signals = shape.signals();
        self.signals(&signals) + shape.price(self.design.prices(), signals.len())
    }

    /// The charge for a shape with each cut of `grid` in the fork whose right side starts at leaf
    /// `middle`.
    pub fn with_each_cut(&self, shape: &Shape, middle: usize, grid: usize) -> Vec<f64> {
        let others = shape.forks.iter().filter(|fork| fork.middle != middle);
        let signals = Shape { forks: others.copied().collect() }.signals();
        let shared = self.signals(&signals);
        let [known, new] =
            [0, 1].map(|more| shared + shape.price(self.design.prices(), signals.len() + more));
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
                (&self.design.encoding.grids[grid].cuts, self.design.readers[grid].clone());
            self.own.iter().filter(|signal| signal.grid == grid).for_each(|s| readers[s.cut] -= 1);
            let mut low_readers = vec![0; cuts.len()];
            cuts.iter().zip(&readers).for_each(|(cut, count)| low_readers[cut.low.0] += count);
            if *self.design.prices() != Prices::Mcu && readers.iter().all(|&count| count == 0) {
                return vec![self.design.prices().threshold(true) * ONLY_CUT; cuts.len()];
            }
            let share = |others: u32| match others {
                0 => 1.0,
                _ => 2.0 * SECOND_READER / f64::from(others + 1),
            };
            let low = |cut: &Cut| cut.low.1 * share(low_readers[cut.low.0]);
            cuts.iter()
                .zip(readers)
                .map(|(cut, others)| cut.price * share(others) + low(cut))
                .collect()
        })
    }
}
