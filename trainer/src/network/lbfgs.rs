//! Limited-memory BFGS (L-BFGS) on all events at once, with the two-loop recursion and an Armijo
//! backtracking line search. It takes a linear model to its exact minimum.

use std::collections::VecDeque;

use ndarray::Array1;
use trigsmith_data::Progress;

use super::options::Options;
use super::problem::Problem;
use super::{DEFAULT_EPOCHS, diverged};
use crate::{Result, Sample};

/// How many past steps describe the curvature.
const HISTORY: usize = 20;
/// A step that has been halved this often gains nothing that 32-bit floats can show.
const HALVINGS: i32 = 12;
/// Nor does a step that promises less than this share of the loss.
const RESOLUTION: f64 = 1e-8;

/// A past step, and the change in the gradient over it.
type Curvature = (Array1<f64>, Array1<f64>);

pub(super) fn minimise(
    problem: &Problem,
    parameters: Vec<f32>,
    sample: &Sample,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Vec<f32>> {
    let events: Vec<u32> = (0..sample.len() as u32).collect();
    let mut shares = problem.shares(events.len());
    let narrow = |point: &Array1<f64>| point.iter().map(|&x| x as f32).collect::<Vec<f32>>();
    let widen = |values: &[f32]| values.iter().map(|&x| f64::from(x)).collect::<Array1<f64>>();
    let mut evaluate = |point: &Array1<f64>| {
        let parameters = narrow(point);
        let (loss, gradient) = problem.gradient(&parameters, sample, &events, &mut shares);
        (loss + problem.penalty(&parameters), widen(gradient))
    };

    let mut point = widen(&parameters);
    let (mut loss, mut gradient) = evaluate(&point);
    let first_loss = loss;
    let mut history = VecDeque::new();
    progress.start("Training", None);
    for epoch in 1..=options.epochs.unwrap_or(DEFAULT_EPOCHS) {
        let downhill = -newton_step(&history, gradient.clone());
        let slope = downhill.dot(&gradient);
        if -slope <= RESOLUTION * loss.abs() {
            break;
        }
        let found = (0..HALVINGS).map(|halvings| 0.5f64.powi(halvings)).find_map(|length| {
            let step = &downhill * length;
            let (next_loss, next_gradient) = evaluate(&(&point + &step));
            (next_loss < loss + 1e-4 * length * slope).then_some((step, next_loss, next_gradient))
        });
        let Some((step, next_loss, next_gradient)) = found else { break };
        point += &step;
        let change = &next_gradient - &gradient;
        if step.dot(&change) > 0.0 {
            history.push_front((step, change));
            history.truncate(HISTORY);
        }
        (loss, gradient) = (next_loss, next_gradient);
        if options.print_loss {
            progress.note(&format!("Epoch {epoch}: loss {loss:.5}."));
        }
        progress.advance(1)?;
    }
    if !loss.is_finite() || loss < -1e3 * first_loss.abs() {
        return Err(diverged(sample, "the loss has no minimum"));
    }
    Ok(narrow(&point))
}

/// The gradient times the inverse of the curvature that the history shows, newest step first.
fn newton_step(history: &VecDeque<Curvature>, mut vector: Array1<f64>) -> Array1<f64> {
    let mut shares = vec![];
    for (step, change) in history {
        let share = step.dot(&vector) / step.dot(change);
        vector.scaled_add(-share, change);
        shares.push(share);
    }
    if let Some((step, change)) = history.front() {
        vector *= step.dot(change) / change.dot(change);
    }
    for ((step, change), share) in history.iter().zip(shares).rev() {
        let correction = share - change.dot(&vector) / step.dot(change);
        vector.scaled_add(correction, step);
    }
    vector
}
