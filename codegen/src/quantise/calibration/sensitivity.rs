//! How much each value matters to the scores, by Hutchinson's estimator.
//!
//! Gradients of the scores, with a random sign on each, flow back through the model. Their mean
//! square is then the summed square of the true gradients, at the cost of one pass.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use trigsmith_model::{Model, Op, Value};

use super::thresholds::features;
use super::{Calibration, Weighted};

/// The least slope that an activation is given, so that a neuron that the rows never wake counts.
const LEAST_SLOPE: f64 = 0.15;

impl Calibration {
    /// Fills in the sensitivities, and what forests need of their features. `weights` are those of
    /// the traced events, of which the first `traced_typical` are typical.
    pub(super) fn propagate(
        &mut self,
        model: &Model,
        typical: &Weighted,
        weights: &[f64],
        traced_typical: usize,
        planned: f64,
    ) {
        let (widths, outputs) = (model.widths(), self.units.len());
        let mut gradients: Vec<Vec<f64>> = self.trace.iter().map(|v| vec![0.0; v.len()]).collect();
        let seeds = gradients[model.output().0].chunks_mut(outputs);
        for ((seeds, scores), weight) in
            seeds.zip(self.trace[model.output().0].chunks(outputs)).zip(weights)
        {
            // Signs follow from the score, so that they do not depend on the order of particles.
            let mut random = ChaCha8Rng::seed_from_u64((scores[0] as f32).to_bits().into());
            for (seed, unit) in seeds.iter_mut().zip(&self.units) {
                *seed = sign(&mut random) * (weight / outputs as f64).sqrt() / unit;
            }
        }

        let mut random = ChaCha8Rng::seed_from_u64(2);
        for (index, op) in model.ops.iter().enumerate().rev() {
            let (value, width) = (Value(index), widths[index]);
            let mut gradient = std::mem::take(&mut gradients[index]);
            let rows = if index == 0 {
                &typical.rows
            } else {
                &self.trace[index][..traced_typical * width]
            };
            if let Some(features) =
                features(model, value, rows, &typical.weights, &self.sensitivities)
            {
                self.features.insert(value, features);
                // A split has no gradient, so it is given the one that asks for the step it needs.
                for element in 0..width {
                    let Some(step) = self.split_step(value, element, planned) else { continue };
                    let size = (12.0 * self.value_share(value, planned)).sqrt() / step;
                    let column = gradient[element..].iter_mut().step_by(width);
                    column.for_each(|g| *g += size * sign(&mut random));
                }
            }
            gradient.iter_mut().filter(|g| !g.is_finite()).for_each(|g| *g = 0.0);
            self.sensitivities[index] = root_mean_squares(&gradient, width);
            for (place, operand) in op.operands().into_iter().enumerate() {
                let into = gradients[operand.0].par_chunks_mut(widths[operand.0]);
                into.zip(gradient.par_chunks(width)).enumerate().for_each(|(row, (into, from))| {
                    let at = |v: Value| &self.trace[v.0][row * widths[v.0]..][..widths[v.0]];
                    op.back_propagate(place, &at, LEAST_SLOPE, from, into);
                });
            }
            if matches!(op, Op::Dense { .. } | Op::Convolution { .. }) {
                self.gradients[index] = gradient;
            }
        }
    }
}

fn sign(random: &mut ChaCha8Rng) -> f64 {
    if random.random() { 1.0 } else { -1.0 }
}

fn root_mean_squares(rows: &[f64], width: usize) -> Vec<f64> {
    let mut squares = vec![0.0; width];
    for row in rows.chunks_exact(width) {
        squares.iter_mut().zip(row).for_each(|(sum, g)| *sum += g * g);
    }
    squares.into_iter().map(|sum| (sum / (rows.len() / width) as f64).sqrt()).collect()
}
