//! Training on mini-batches, which slows down and then stops as held-out events cease to gain.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use trigsmith_data::Progress;

use super::options::{Optimizer, Options};
use super::problem::Problem;
use super::update::{Moments, flush};
use super::{DEFAULT_EPOCHS, diverged};
use crate::{Result, Sample, random};

/// The rate falls after this many epochs, and at least this many steps, without a gain.
const PATIENCE: [usize; 2] = [4, 400];
/// How many times the rate is divided by three before training stops.
const SLOWDOWNS: usize = 2;
/// A smaller relative gain in the held-out loss does not count.
const LEAST_GAIN: f64 = 1e-4;
/// How many parameters one thread updates at a time.
const STRETCH: usize = 1 << 17;

/// Minimises the loss from `parameters` on, and gives those that did best on held-out events.
pub(super) fn minimise(
    problem: &Problem,
    parameters: Vec<f32>,
    sample: &Sample,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Vec<f32>> {
    let (fitted, held) = sample.hold_out(options.validation.unwrap_or(0.1), options.seed);
    let held = Some(held).filter(|held| held.weights().iter().any(|&weight| weight != 0.0));
    let batch =
        options.batch_size.unwrap_or((sample.len() / 100).next_power_of_two().clamp(32, 512));
    let epochs = options.epochs.unwrap_or(DEFAULT_EPOCHS);
    let steps = fitted.len().div_ceil(batch);
    let mut shares = problem.shares(batch.min(fitted.len()));
    let mut judges = problem.shares(held.as_ref().unwrap_or(&fitted).len());
    let mut judge = |parameters: &[f32]| {
        problem.loss(parameters, held.as_ref().unwrap_or(&fitted), &mut judges)
    };

    let first_loss = judge(&parameters);
    let mut best = Best { parameters: parameters.clone(), loss: first_loss, epoch: 0 };
    let mut walker = Walker::new(parameters, problem, options);
    let mut order: Vec<u32> = (0..fitted.len() as u32).collect();
    let mut random = random::stream(options.seed, 1);
    let (mut last_gain, mut slowdowns) = (0, 0);
    progress.start("Training", Some((epochs * steps) as u64));
    for epoch in 1..=epochs {
        order.shuffle(&mut random);
        let mut sum = 0.0;
        for events in order.chunks(order.len().div_ceil(steps)) {
            let (loss, gradient) =
                problem.gradient(&walker.parameters, &fitted, events, &mut shares);
            if !loss.is_finite() {
                return Err(diverged(sample, &format!("the loss overflowed in epoch {epoch}")));
            }
            sum += loss * events.len() as f64;
            walker.step(gradient);
            progress.advance(1)?;
        }
        let loss = judge(&walker.average);
        if options.print_loss {
            let mean = sum / order.len() as f64;
            let held = held.as_ref().map_or(String::new(), |_| format!(", held out {loss:.5}"));
            progress.note(&format!("Epoch {epoch}: loss {mean:.5}{held}."));
        }
        if loss < best.loss - LEAST_GAIN * best.loss.abs() {
            last_gain = epoch;
        }
        if loss < best.loss {
            best = Best { parameters: walker.average.clone(), loss, epoch };
        }
        if epoch - last_gain >= PATIENCE[0].max(PATIENCE[1].div_ceil(steps)) && held.is_some() {
            if slowdowns == SLOWDOWNS {
                break;
            }
            (last_gain, slowdowns, walker.rate) = (epoch, slowdowns + 1, walker.rate / 3.0);
        }
    }
    let last_loss = judge(&walker.average);
    best.accept([first_loss, last_loss], sample, progress)
}

struct Best {
    parameters: Vec<f32>,
    loss: f64,
    epoch: usize,
}

impl Best {
    fn accept(
        self,
        [first, last]: [f64; 2],
        sample: &Sample,
        progress: &dyn Progress,
    ) -> Result<Vec<f32>> {
        let Best { parameters, loss, epoch } = self;
        if !last.is_finite() || (epoch == 0 && last > 100.0 * first.abs().max(1.0)) {
            return Err(diverged(sample, &format!("the loss rose from {first:.4} to {last:.3e}")));
        }
        progress.note(&match epoch {
            0 => "No epoch lowered the loss, so the model has learned nothing: try a lower \
                  [[learning_rate]], or more events."
                .into(),
            _ => format!("The loss fell from {first:.4} to {loss:.4}, in epoch {epoch}."),
        });
        Ok(parameters)
    }
}

/// The parameters as they move, and their recent average, which has less of the batches' noise.
struct Walker {
    parameters: Vec<f32>,
    average: Vec<f32>,
    moments: Vec<Moments>,
    is_adam: bool,
    rate: f32,
    steps: usize,
}

impl Walker {
    fn new(parameters: Vec<f32>, problem: &Problem, options: &Options) -> Self {
        let is_adam = options.optimizer != Some(Optimizer::Sgd);
        let for_adam = (0.04 / (problem.widest_fan_in() as f64).sqrt()).min(0.01);
        let rate = options.learning_rate.unwrap_or(if is_adam { for_adam } else { 0.02 }) as f32;
        let moments = parameters.chunks(STRETCH).map(|part| Moments::new(part.len())).collect();
        Walker { average: parameters.clone(), parameters, moments, is_adam, rate, steps: 0 }
    }

    fn step(&mut self, gradient: &[f32]) {
        let share = 1.0 / (1 + self.steps / 10).min(200) as f32;
        self.steps += 1;
        let update = if self.is_adam { Moments::adam } else { Moments::descend };
        let values =
            self.parameters.par_chunks_mut(STRETCH).zip(self.average.par_chunks_mut(STRETCH));
        let stretches = values.zip(gradient.par_chunks(STRETCH)).zip(&mut self.moments);
        stretches.for_each(|(((parameters, average), gradient), moments)| {
            update(moments, parameters, gradient, self.rate);
            let pairs = average.iter_mut().zip(parameters);
            pairs.for_each(|(mean, value)| *mean = flush(*mean + share * (*value - *mean)));
        });
    }
}
