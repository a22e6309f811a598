//! A classifier's loss as weighted squares.
//!
//! A score's error is its distance from the score that is taught, and its weight the slope of the
//! probability between the two. The squares then have the gradient of the cross-entropy, so logic
//! goes where it changes decisions, and no error grows without bound as a Newton step's would.

use trigsmith_model::Task;

/// The weight of a slope of 1. The steepest, 1/4, then fills a byte.
const FULL_WEIGHT: f32 = 1020.0;
/// With less, a tree that only sure events need would seem free to drop.
const LEAST_WEIGHT: f32 = 4.0;
/// No probability is taken to be nearer to 0 or 1 than this.
const SUREST: f32 = 1e-6;
/// Nearer than this, the slope between two scores is that at one of them.
const NEAR: f32 = 0.01;

/// What one event asks of one of its scores.
#[derive(Clone, Copy, Default)]
pub(super) struct Pull {
    pub error: f32,
    pub weight: u8,
    pub loss: f32,
}

impl Pull {
    /// `predicted` and `target` are probabilities, or quantities in a regression.
    pub fn new(task: Task, predicted: f32, target: f32) -> Self {
        let gap = target - predicted;
        let surprise = |truth: f32, p: f32| -truth * libm::logf(p.max(SUREST));
        let loss = match task {
            Task::Regression => return Pull { error: gap, weight: 1, loss: gap * gap },
            Task::Binary => surprise(target, predicted) + surprise(1.0 - target, 1.0 - predicted),
            Task::Multiclass => surprise(target, predicted),
        };
        let distance = libm::logf(odds(target) / odds(predicted));
        let slope =
            if distance.abs() < NEAR { predicted * (1.0 - predicted) } else { gap / distance };
        let weight = (FULL_WEIGHT * slope).round().max(LEAST_WEIGHT);
        Pull { error: FULL_WEIGHT * gap / weight, weight: weight as u8, loss }
    }
}

fn odds(probability: f32) -> f32 {
    let p = probability.clamp(SUREST, 1.0 - SUREST);
    p / (1.0 - p)
}
