//! What training minimises.

use trigsmith_model::{Link, Task};

use super::options::{Loss, Options, Output};
use super::scaling::Scaling;
use crate::{Result, Sample};
use trigsmith_common::require;

/// How scores become predictions, and how those are compared with the targets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Objective {
    pub(crate) output: Output,
    pub(crate) loss: Loss,
}

impl Objective {
    /// Half the squared distance between the scores and the targets.
    pub const SQUARES: Objective = Objective { output: Output::Identity, loss: Loss::Quadratic };

    /// What the options ask for, and else the usual choice for the sample's task.
    pub fn chosen(sample: &Sample, options: &Options) -> Result<Self> {
        let output = options.output.unwrap_or(match sample.task() {
            Task::Binary => Output::Logistic,
            Task::Multiclass => Output::Softmax,
            Task::Regression => Output::Identity,
        });
        let unbounded = output == Output::Identity;
        let loss =
            options.loss.unwrap_or(if unbounded { Loss::Quadratic } else { Loss::CrossEntropy });
        require(!unbounded || loss == Loss::Quadratic, || {
            "[[loss=cross-entropy]] needs probabilities: give [[output_function=logistic]] or softmax".into()
        })?;
        require(output != Output::Softmax || sample.outputs() > 1, || {
            "[[output_function=softmax]] needs several scores, and this model has one: use logistic"
                .into()
        })?;
        let is_probability = |event| {
            (0..sample.outputs()).all(|output| (0.0..=1.0).contains(&sample.target(event, output)))
        };
        require(unbounded || (0..sample.len()).all(is_probability), || {
            "a logistic or softmax output needs targets from 0 to 1: use [[output_function=identity]]".into()
        })?;
        Ok(Objective { output, loss })
    }

    /// How the targets are scaled for training, where `channels` of them have units of their own.
    pub fn scaling(self, sample: &Sample, channels: usize) -> Scaling {
        match self.output {
            Output::Identity => Scaling::of_targets(sample, channels),
            Output::Logistic | Output::Softmax => Scaling::none(),
        }
    }

    /// What turns the scores into predictions.
    pub fn link(self) -> Link {
        match self.output {
            Output::Identity => Link::Identity,
            Output::Logistic => Link::SIGMOID,
            Output::Softmax => Link::Softmax,
        }
    }

    /// Gives one event's loss, and replaces each of its scores with the loss's derivative by it.
    pub fn differentiate(self, scores: &mut [f32], targets: &[f32]) -> f32 {
        let entropy = self.predict(scores, targets);
        if self.loss == Loss::CrossEntropy {
            let total = if self.output == Output::Softmax { targets.iter().sum() } else { 1.0 };
            scores.iter_mut().zip(targets).for_each(|(p, target)| *p = *p * total - target);
            return entropy;
        }
        let pairs = || scores.iter().zip(targets);
        let squares: f32 = pairs().map(|(p, target)| (p - target) * (p - target)).sum();
        let shared: f32 = pairs().map(|(p, target)| p * (p - target)).sum();
        for (p, target) in scores.iter_mut().zip(targets) {
            *p = match self.output {
                Output::Identity => *p - target,
                Output::Logistic => (*p - target) * *p * (1.0 - *p),
                Output::Softmax => *p * (*p - target - shared),
            };
        }
        0.5 * squares
    }

    /// Replaces each score with the second derivative by it of its output's usual loss.
    pub fn curvatures(self, scores: &mut [f32]) {
        self.predict(scores, &vec![0.0; scores.len()]);
        for p in scores {
            *p = if self.output == Output::Identity { 1.0 } else { *p * (1.0 - *p) };
        }
    }

    /// Turns scores into predictions, and gives their cross-entropy where there is one.
    fn predict(self, scores: &mut [f32], targets: &[f32]) -> f32 {
        let mut entropy = 0.0;
        match self.output {
            Output::Identity => {}
            Output::Logistic => {
                for (score, target) in scores.iter_mut().zip(targets) {
                    let odds = libm::expf(-score.abs());
                    entropy += score.max(0.0) - *score * target + libm::logf(1.0 + odds);
                    *score = if *score > 0.0 { 1.0 } else { odds } / (1.0 + odds);
                }
            }
            Output::Softmax => {
                let highest = scores.iter().copied().fold(f32::MIN, f32::max);
                for (score, target) in scores.iter_mut().zip(targets) {
                    entropy += target * (highest - *score);
                    *score = libm::expf(*score - highest);
                }
                let total: f32 = scores.iter().sum();
                scores.iter_mut().for_each(|score| *score /= total);
                entropy += targets.iter().sum::<f32>() * libm::logf(total);
            }
        }
        entropy
    }
}
