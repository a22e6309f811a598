//! The step from raw scores to what the source framework predicts.

use serde::{Deserialize, Serialize};

use crate::Function;

/// What turns raw scores into predictions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Link {
    /// The scores are the predictions.
    Identity,
    /// `function(scale * score)` for each score; `scale` is positive.
    Each { function: Function, scale: f64 },
    /// The softmax over all scores.
    Softmax,
}

impl Link {
    /// The plain logistic link.
    pub const SIGMOID: Link = Link::Each { function: Function::Sigmoid, scale: 1.0 };

    /// Turns one event's raw scores into its predictions.
    pub fn apply(self, scores: &mut [f64]) {
        match self {
            Link::Identity => {}
            Link::Each { function, scale } => {
                scores.iter_mut().for_each(|score| *score = function.at(scale * *score));
            }
            Link::Softmax => {
                let highest = scores.iter().copied().fold(f64::MIN, f64::max);
                scores.iter_mut().for_each(|score| *score = libm::exp(*score - highest));
                let total: f64 = scores.iter().sum();
                scores.iter_mut().for_each(|score| *score /= total);
            }
        }
    }
}
