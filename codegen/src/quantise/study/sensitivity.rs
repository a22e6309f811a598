//! How much each value matters to the scores.
//!
//! Gradients of the scores, with a random sign on each, flow back through the model. Their mean
//! square is then the summed square of the true gradients, at the cost of one pass.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use trigsmith_model::{Model, Value};

use super::thresholds::features;
use super::{Rows, Study};

const ROWS: usize = 256;
/// The least slope that an activation is given, so that a neuron that the rows never wake counts.
const LEAST_SLOPE: f64 = 0.15;

/// Fills in the study's sensitivities, and what its forests need of their features.
pub(super) fn propagate(model: &Model, rows: &Rows, study: &mut Study) {
    let (widths, mut rng) = (model.widths(), ChaCha8Rng::seed_from_u64(2));
    let mut sign = || if rng.random() { 1.0 } else { -1.0 };
    let count = (study.sample[0].len() / rows.width).min(ROWS);
    let mut gradients: Vec<Vec<f64>> =
        widths.iter().map(|width| vec![0.0; count * width]).collect();
    gradients[model.output().0].fill_with(&mut sign);
    study.sensitivities = widths.iter().map(|&width| vec![0.0; width]).collect();

    for (index, op) in model.ops.iter().enumerate().rev() {
        let (value, width) = (Value(index), widths[index]);
        let mut gradient = std::mem::take(&mut gradients[index]);
        if let Some(features) = features(model, value, rows, study) {
            study.features.insert(value, features);
            // A split has no gradient, so it is given the one that asks for the step it needs.
            for element in 0..width {
                let Some(step) = study.split_step(value, element, study.variance) else { continue };
                let share = super::VALUE_SHARE * study.variance / (study.layers * width) as f64;
                let size = (12.0 * share).sqrt() / step;
                gradient[element..].iter_mut().step_by(width).for_each(|g| *g += size * sign());
            }
        }
        study.sensitivities[index] = root_mean_squares(&gradient, width);
        for (place, operand) in op.operands().into_iter().enumerate() {
            let into = gradients[operand.0].par_chunks_mut(widths[operand.0]);
            into.zip(gradient.par_chunks(width)).enumerate().for_each(|(row, (into, from))| {
                let at = |v: Value| &study.sample[v.0][row * widths[v.0]..][..widths[v.0]];
                op.pull_back(place, &at, LEAST_SLOPE, from, into);
            });
        }
    }
}

fn root_mean_squares(rows: &[f64], width: usize) -> Vec<f64> {
    let mut squares = vec![0.0; width];
    for row in rows.chunks_exact(width) {
        let finite = squares.iter_mut().zip(row).filter(|(_, g)| g.is_finite());
        finite.for_each(|(sum, g)| *sum += g * g);
    }
    squares.into_iter().map(|sum| (sum / (rows.len() / width) as f64).sqrt()).collect()
}
