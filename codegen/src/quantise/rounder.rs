//! Rounds a layer's weights with error compensation: optimal brain surgery (Hassibi and Stork,
//! 1992), applied to all filters at once as in GPTQ (arXiv:2210.17323).
//!
//! The weights of one input at a time become final. Those of the inputs that are left then move to
//! make up for the error, as far as their correlations let them. What a weight is rounded to is the
//! caller's choice: a number of bits, a few signed digits, or zero.

use ndarray::{Array1, Array2, ArrayView1};
use rayon::prelude::*;
use trigsmith_common::Cholesky;

use super::Block;

/// One block's weights while they are rounded. Inputs are counted within the block.
pub struct Rounder<'a> {
    block: &'a Block,
    /// A row for each input, and a column for each filter.
    weights: Array2<f64>,
    /// The inverse covariance of the inputs whose weights are not yet final.
    inverse: Array2<f64>,
    open: Vec<usize>,
    /// The squared score error of the weights that are.
    error: f64,
}

/// Lets `choose` fix weights in each block. Gives the new weights, filter by filter, and the squared
/// score error that they cause. `damping` adds to the variance of the input at a
/// place in the filter, lest chance correlations be trusted.
pub fn round_weights(
    weights: &[f32],
    blocks: &[Block],
    damping: impl Fn(usize, f64) -> f64 + Sync,
    choose: impl Fn(&mut Rounder) + Sync,
) -> (Vec<f64>, f64) {
    let len: usize = blocks.iter().map(|block| block.places.len()).sum();
    let filters = weights.len() / len;
    let round = |block: &Block| {
        let count = block.places.len();
        let weight = |(at, filter): (usize, usize)| weights[filter * len + block.places[at]].into();
        let entry = |i: usize, j: usize| match block.covariance[[i, j]] {
            variance if i == j => variance + damping(block.places[i], variance) + 1e-100,
            covariance => covariance,
        };
        // Values too large to square leave nothing to trust, and each weight is rounded alone.
        let inverse = Cholesky::new(count, entry, 0.0).map_or(Array2::eye(count), |factor| {
            Array2::from_shape_vec((count, count), factor.inverse()).expect("it is square")
        });
        let weights = Array2::from_shape_fn((count, filters), weight);
        let mut rounder =
            Rounder { block, weights, inverse, open: (0..count).collect(), error: 0.0 };
        choose(&mut rounder);
        (rounder.weights, rounder.error)
    };
    let (mut all, mut error) = (vec![0.0; weights.len()], 0.0);
    let rounded: Vec<_> = blocks.par_iter().map(round).collect();
    for (block, (weights, more)) in blocks.iter().zip(rounded) {
        weights.indexed_iter().for_each(|((at, f), &w)| all[f * len + block.places[at]] = w);
        error += more;
    }
    (all, error)
}

impl Rounder<'_> {
    /// The inputs whose weights are not yet final, channel by channel.
    pub fn open(&self) -> &[usize] {
        &self.open
    }

    /// The same, in the order to round them: those that add most to the sums come first, while
    /// most others can still make up for them.
    pub fn largest_first(&self) -> Vec<usize> {
        let energy = |at| self.block.covariance[[at, at]] * self.weights(at).dot(&self.weights(at));
        let mut order = self.open.clone();
        order.sort_by_cached_key(|&at| std::cmp::Reverse(energy(at).to_bits()));
        order
    }

    /// Where an input is in a filter.
    pub fn place(&self, at: usize) -> usize {
        self.block.places[at]
    }

    fn weights(&self, at: usize) -> ArrayView1<'_, f64> {
        self.weights.row(at)
    }

    /// The squared score error of changing an input's weights by these amounts.
    fn damage(&self, at: usize, changes: ArrayView1<f64>) -> f64 {
        (&changes * &changes).dot(&self.block.importances.row(at)) / self.inverse[[at, at]]
    }

    /// That of dropping them.
    pub fn saliency(&self, at: usize) -> f64 {
        self.damage(at, self.weights(at))
    }

    /// Makes an input's weights final. `round` is given each filter, its weight, and the squared
    /// score error for each squared change of that.
    pub fn fix(&mut self, at: usize, round: impl Fn(usize, f64, f64) -> f64) {
        let pivot = self.inverse.row(at).to_owned();
        let round =
            |f| round(f, self.weights[[at, f]], self.block.importances[[at, f]] / pivot[at]);
        let rounded = Array1::from_shape_fn(self.weights.ncols(), round);
        let error = &self.weights(at) - &rounded;
        self.error += self.damage(at, error.view());
        self.weights.row_mut(at).assign(&rounded);
        self.open.retain(|&other| other != at);
        for &other in self.open.iter().filter(|&&other| pivot[other] != 0.0) {
            let share = pivot[other] / pivot[at];
            self.weights.row_mut(other).scaled_add(-share, &error);
            self.inverse.row_mut(other).scaled_add(-share, &pivot);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correlated_input_takes_over_the_weight_that_is_dropped() {
        let covariance = ndarray::array![[4.0, 1.8], [1.8, 1.0]];
        let blocks = [Block {
            places: vec![0, 1],
            means: vec![0.0; 2],
            covariance,
            importances: Array2::ones((2, 1)),
        }];
        let drop_first = |rounder: &mut Rounder| rounder.fix(0, |_, _, _| 0.0);
        let (weights, error) = round_weights(&[0.5, 1.0], &blocks, |_, _| 0.0, drop_first);
        // The regression of the first input on the second has a slope of 1.8, and leaves 0.76.
        assert!((weights[1] - 1.9).abs() < 1e-12 && (error - 0.25 * 0.76).abs() < 1e-12);
    }
}
