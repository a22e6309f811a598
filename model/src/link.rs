//! The step from raw scores to what the source framework predicts.

use serde::{Deserialize, Serialize};

use crate::Function;

/// What turns raw scores into predictions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Link {
    /// The scores are the predictions.
    Identity,
    /// `function(scale * score)` for each score; `scale` is positive.
    Each { function: Function, scale: f64 },
    /// The softmax over all scores.
    Softmax,
    /// The scores in ascending order, so that quantiles do not cross.
    Sort,
    /// A link for each run of scores, in order.
    Heads(Vec<Head>),
}

/// Some adjacent scores that have a link of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Head {
    /// How many they are.
    pub outputs: usize,
    /// Their link.
    pub link: Link,
}

impl Link {
    /// The plain logistic link.
    pub const SIGMOID: Link = Link::Each { function: Function::Sigmoid, scale: 1.0 };

    /// Turns one event's raw scores into its predictions.
    pub fn apply(&self, scores: &mut [f64]) {
        match self {
            Link::Identity => {}
            Link::Sort => scores.sort_by(f64::total_cmp),
            Link::Heads(heads) => {
                heads.iter().fold(0, |first, Head { outputs, link }| {
                    link.apply(&mut scores[first..][..*outputs]);
                    first + outputs
                });
            }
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
