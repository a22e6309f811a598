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

/// One score's gradient and Hessian, as the error and the weight of a square.
#[derive(Clone, Copy, Default)]
pub(super) struct Gradient {
    pub error: f32,
    pub weight: u8,
    pub loss: f32,
}

impl Gradient {
    /// `predicted` and `target` are probabilities, or quantities in a regression.
    pub fn new(task: Task, predicted: f32, target: f32) -> Self {
        let gap = target - predicted;
        let surprise = |truth: f32, p: f32| -truth * libm::logf(p.max(SUREST));
        let loss = match task {
            Task::Regression => return Gradient { error: gap, weight: 1, loss: gap * gap },
            Task::Binary => surprise(target, predicted) + surprise(1.0 - target, 1.0 - predicted),
            Task::Multiclass => surprise(target, predicted),
        };
        let distance = libm::logf(odds(target) / odds(predicted));
        let slope =
            if distance.abs() < NEAR { predicted * (1.0 - predicted) } else { gap / distance };
        let weight = (FULL_WEIGHT * slope).round().max(LEAST_WEIGHT);
        Gradient { error: FULL_WEIGHT * gap / weight, weight: weight as u8, loss }
    }
}

fn odds(probability: f32) -> f32 {
    let p = probability.clamp(SUREST, 1.0 - SUREST);
    p / (1.0 - p)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_squares_have_the_slope_of_the_cross_entropy_by_finite_differences() {
        for (score, target) in [(0.3, 0.9), (-2.0, 0.0), (4.0, 0.2), (0.0, 0.501)] {
            let at = |s: f32| Gradient::new(Task::Binary, 1.0 / (1.0 + libm::expf(-s)), target);
            let difference = (at(score + 0.01).loss - at(score - 0.01).loss) / 0.02;
            let slope = -at(score).error * f32::from(at(score).weight) / FULL_WEIGHT;
            assert!((difference - slope).abs() < 1e-3, "{difference} against {slope}");
        }
    }
}
