//! What ONNX-ML's models make of their scores.

use crate::Result;
use crate::net::{Net, Tensor};
use trigsmith_model::Function;

/// The background's and the signal's probability, from the signal's score.
pub fn both_probabilities(net: &mut Net, score: &Tensor) -> Result<Tensor> {
    let signal = net.apply(score, Function::Sigmoid)?;
    Tensor::concat(&[net.rescale(&signal, -1.0, 1.0)?, signal], -1)
}

pub fn post_transform(net: &mut Net, scores: &Tensor, name: &str) -> Result<Tensor> {
    match name {
        "NONE" => Ok(scores.clone()),
        "LOGISTIC" => net.apply(scores, Function::Sigmoid),
        "SOFTMAX" => net.softmax(scores, &[scores.axis(-1)?]),
        _ => unsupported!("the `post_transform` {name:?} is not supported"),
    }
}
