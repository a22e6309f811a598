//! How much each value matters to the scores.
//!
//! Gradients of the scores, with a random sign on each, flow back through the model. Their mean
//! square is then the summed square of the true gradients, at the cost of one pass.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use trigsmith_model::{Model, Op, Pooling, Value, Window, repeating};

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
        let mut start = 0;
        for (place, operand) in op.operands().into_iter().enumerate() {
            let operand_width = widths[operand.0];
            let at = |value: Value, row: usize| {
                &study.sample[value.0][row * widths[value.0]..][..widths[value.0]]
            };
            let rows =
                gradients[operand.0].par_chunks_mut(operand_width).zip(gradient.par_chunks(width));
            rows.enumerate().for_each(|(row, (into, from))| match op {
                Op::Concat { .. } => add(into, from[start..].iter().copied()),
                Op::Multiply { .. } => {
                    let other = at(op.operands()[1 - place], row);
                    add(into, from.iter().zip(other).map(|(g, x)| g * x));
                }
                _ => pull_back(op, at(operand, row), from, into),
            });
            start += operand_width;
        }
    }
}

fn root_mean_squares(rows: &[f64], width: usize) -> Vec<f64> {
    let mut squares = vec![0.0; width];
    for row in rows.chunks_exact(width) {
        add(&mut squares, row.iter().map(|g| if g.is_finite() { g * g } else { 0.0 }));
    }
    squares.into_iter().map(|sum| (sum / (rows.len() / width) as f64).sqrt()).collect()
}

fn add(into: &mut [f64], terms: impl Iterator<Item = f64>) {
    into.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// Adds to one event's gradient at an operation's input `x`, given the gradient at its result.
fn pull_back(op: &Op, x: &[f64], from: &[f64], into: &mut [f64]) {
    let by_slope = |into: &mut [f64], slope: &dyn Fn(usize) -> f64| {
        add(into, from.iter().enumerate().map(|(i, g)| g * slope(i)));
    };
    match op {
        Op::Gather { indices, .. } => indices.iter().zip(from).for_each(|(&i, g)| into[i] += g),
        Op::Dense { weights, .. } => {
            through_filters(&Window::new([1, 1], x.len(), [1, 1]), weights, from, into)
        }
        Op::Convolution { window, weights, .. } => through_filters(window, weights, from, into),
        Op::Pool { window, kind, .. } => {
            let channels = window.channels;
            for (result, g) in from.iter().enumerate() {
                let members =
                    window.taps(result / channels).map(|(_, at)| at * channels + result % channels);
                match kind {
                    Pooling::Sum => members.for_each(|i| into[i] += g),
                    Pooling::Max => members
                        .max_by(|&a, &b| x[a].total_cmp(&x[b]))
                        .into_iter()
                        .for_each(|i| into[i] += g),
                }
            }
        }
        Op::Affine { scale, .. } => by_slope(into, &|i| *repeating(scale, i)),
        Op::Apply { function, .. } => by_slope(into, &|i| {
            let slope = (function.at(x[i] + 1e-3) - function.at(x[i] - 1e-3)) / 2e-3;
            slope.abs().max(LEAST_SLOPE).copysign(slope)
        }),
        Op::Table { tables, .. } => by_slope(into, &|i| {
            let table = repeating(tables, i);
            (table.at(x[i] + table.step) - table.at(x[i] - table.step)) / (2.0 * table.step)
        }),
        Op::Fill { .. } | Op::Add { .. } | Op::Quantise { .. } => by_slope(into, &|_| 1.0),
        _ => {}
    }
}

fn through_filters(window: &Window, weights: &[f32], from: &[f64], into: &mut [f64]) {
    let (channels, filters) = (window.channels, weights.len() / window.filter_len());
    for (position, gradients) in from.chunks_exact(filters).enumerate() {
        for (tap, pixel) in window.taps(position) {
            for (filter, g) in weights.chunks_exact(window.filter_len()).zip(gradients) {
                let terms = filter[tap * channels..].iter().map(|&weight| f64::from(weight) * g);
                add(&mut into[pixel * channels..][..channels], terms);
            }
        }
    }
}
