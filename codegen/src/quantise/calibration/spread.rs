//! The range, mean and variance of every value of a model.

use rayon::prelude::*;
use trigsmith_common::Moments;
use trigsmith_model::Model;

use crate::quantise::grid::lowest_bit;

/// The finite values that one element took.
#[derive(Clone, Copy)]
pub struct Spread {
    /// The lowest.
    pub low: f64,
    /// The highest.
    pub high: f64,
    /// The largest power of two that divides them all.
    pub grid: f64,
    moments: Moments,
}

impl Spread {
    const EMPTY: Spread = Spread {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        grid: f64::INFINITY,
        moments: Moments::of(0.0, 0.0),
    };

    fn of(x: f64) -> Spread {
        Spread { low: x, high: x, grid: lowest_bit(x), moments: Moments::of(x, 1.0) }
    }

    /// The spread of several elements together. With no values at all, it is that of one zero.
    pub fn pooled(spreads: impl IntoIterator<Item = Spread>) -> Spread {
        let mut all = Spread::EMPTY;
        spreads.into_iter().for_each(|spread| all.merge(&spread));
        if all.moments.weight == 0.0 { Spread::of(0.0) } else { all }
    }

    fn merge(&mut self, other: &Spread) {
        self.moments.merge(&other.moments);
        self.grid = self.grid.min(other.grid);
        (self.low, self.high) = (self.low.min(other.low), self.high.max(other.high));
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        self.moments.mean
    }

    /// The standard deviation.
    pub fn deviation(&self) -> f64 {
        self.moments.deviation()
    }

    /// The range, with each end `factor` times as far from the mean.
    pub fn widened(&self, factor: f64) -> [f64; 2] {
        [self.low, self.high].map(|end| self.mean() + factor * (end - self.mean()))
    }
}

/// For each element of each value, how it spreads over some rows.
pub(super) fn spreads(model: &Model, rows: &[f64]) -> Vec<Vec<Spread>> {
    /// Fixed, so that sums do not depend on the number of threads.
    const PARTS: usize = 16;
    let (widths, width) = (model.widths(), model.inputs.len());
    let empty = || widths.iter().map(|&width| vec![Spread::EMPTY; width]).collect::<Vec<_>>();
    let evaluator = trigsmith_model::Evaluator::new(model);
    let of_part = |part: &[f64]| {
        let mut spreads = empty();
        for block in part.chunks(model.block_rows() * width) {
            for (values, spreads) in evaluator.trace(block).iter().zip(&mut spreads) {
                for row in values.chunks_exact(spreads.len()) {
                    let finite = spreads.iter_mut().zip(row).filter(|(_, x)| x.is_finite());
                    finite.for_each(|(spread, &x)| spread.merge(&Spread::of(x)));
                }
            }
        }
        spreads
    };
    let part_rows = (rows.len() / width).div_ceil(PARTS).max(1);
    let mut all = empty();
    for part in rows.par_chunks(part_rows * width).map(of_part).collect::<Vec<_>>() {
        all.iter_mut().flatten().zip(part.iter().flatten()).for_each(|(all, more)| all.merge(more));
    }
    all
}
