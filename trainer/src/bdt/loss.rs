//! The events' running scores and their loss: cross-entropy for classes, squared error otherwise.

use rayon::prelude::*;
use trigsmith_model::{Task, Tree};

use crate::Sample;

/// How many events a thread takes at a time.
const CHUNK: usize = 1 << 13;

/// The constant scores with the least loss.
pub fn base(sample: &Sample) -> Vec<f64> {
    let link = |mean: f64| {
        let share = mean.clamp(1e-9, 1.0 - 1e-9);
        match sample.task() {
            Task::Binary => libm::log(share / (1.0 - share)),
            Task::Multiclass => libm::log(share),
            Task::Regression => mean,
        }
    };
    sample.mean_targets().into_iter().map(link).collect()
}

/// The largest Newton step. Negative weights can all but cancel a leaf's curvature.
pub fn step_limit(sample: &Sample) -> f64 {
    let [low, high] = sample.target_range();
    match sample.task() {
        _ if sample.weights().iter().all(|&weight| weight >= 0.0) => f64::MAX,
        Task::Regression => high - low,
        Task::Binary | Task::Multiclass => 2.0,
    }
}

/// Every event's scores so far.
pub struct Scores<'a> {
    sample: &'a Sample,
    /// For each output, every event's score.
    scores: Vec<Vec<f32>>,
    /// With more than two classes, each event's log of the softmax's denominator.
    normalisers: Vec<f32>,
}

impl<'a> Scores<'a> {
    /// Starts every event at `base`.
    pub fn new(sample: &'a Sample, base: &[f64]) -> Self {
        let scores = base.iter().map(|&score| vec![score as f32; sample.len()]).collect();
        Scores { sample, scores, normalisers: vec![] }
    }

    /// Fixes the softmax, so that a round's trees all correct the same probabilities.
    pub fn start_round(&mut self) {
        if self.sample.task() == Task::Multiclass {
            let events = (0..self.sample.len()).into_par_iter().with_min_len(CHUNK / 8);
            self.normalisers = events.map(|event| self.normaliser(event)).collect();
        }
    }

    fn normaliser(&self, event: usize) -> f32 {
        let scores = self.scores.iter().map(|scores| scores[event]);
        let highest = scores.clone().fold(f32::MIN, f32::max);
        highest + libm::logf(scores.map(|score| exp(score - highest)).sum())
    }

    /// Writes each event's weighted curvature and negative gradient in one output.
    pub fn derive(&self, output: usize, gradients: &mut [[f32; 2]]) {
        gradients.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, gradients)| {
            let events = chunk * CHUNK..chunk * CHUNK + gradients.len();
            let scores = &self.scores[output][events.clone()];
            let weights = &self.sample.weights()[events.clone()];
            let targets = self.sample.targets_of(events.clone(), output);
            let rows = gradients.iter_mut().zip(scores).zip(targets.iter().zip(weights));
            match self.sample.task() {
                Task::Regression => rows.for_each(|((gradient, score), (target, &weight))| {
                    *gradient = [weight, weight * (target - score)];
                }),
                Task::Binary => rows.for_each(|((gradient, score), (target, weight))| {
                    let p = 1.0 / (1.0 + exp(-score));
                    *gradient = [weight * p * (1.0 - p), weight * (target - p)];
                }),
                // All classes step at once, which twice the curvature allows for.
                Task::Multiclass => rows.zip(&self.normalisers[events]).for_each(
                    |(((gradient, score), (target, weight)), normaliser)| {
                        let p = exp(score - normaliser).min(1.0);
                        *gradient = [weight * 2.0 * p * (1.0 - p), weight * (target - p)];
                    },
                ),
            }
        });
    }

    /// Adds a tree, given the leaf that each event reaches.
    pub fn add(&mut self, tree: &Tree<f64>, leaves: &[u32]) {
        let values: Vec<f32> = tree.leaves.iter().map(|&value| value as f32).collect();
        let chunks = self.scores[tree.output].par_chunks_mut(CHUNK).zip(leaves.par_chunks(CHUNK));
        chunks.for_each(|(scores, leaves)| {
            scores
                .iter_mut()
                .zip(leaves)
                .for_each(|(score, &leaf)| *score += values[leaf as usize]);
        });
    }

    /// The weighted loss of some events.
    pub fn loss(&self, events: &[u32]) -> f64 {
        let weighted = |&event: &u32| {
            f64::from(self.sample.weights()[event as usize]) * self.event_loss(event as usize)
        };
        let sums = events.par_chunks(CHUNK).map(|events| events.iter().map(weighted).sum::<f64>());
        sums.collect::<Vec<_>>().iter().sum()
    }

    fn event_loss(&self, event: usize) -> f64 {
        let pairs = self.scores.iter().enumerate().map(|(output, scores)| {
            (f64::from(scores[event]), f64::from(self.sample.target(event, output)))
        });
        let normaliser = match self.sample.task() {
            Task::Regression => return pairs.map(|(a, b)| (a - b) * (a - b)).sum(),
            Task::Multiclass => self.normaliser(event),
            Task::Binary => {
                let score = self.scores[0][event];
                score.max(0.0) + libm::log1pf(exp(-score.abs()))
            }
        };
        f64::from(normaliser) - pairs.map(|(score, target)| score * target).sum::<f64>()
    }
}

/// The exponential to about 1e-6, in plain arithmetic that vectorises and is the same everywhere.
#[inline(always)]
fn exp(x: f32) -> f32 {
    const ROUNDER: f32 = (3 << 22) as f32;
    let x = x.clamp(-60.0, 60.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}
