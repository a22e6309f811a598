//! Fits float models to events.
//!
//! Each method is a module with its `Options` and a function
//! `fit(&Sample, &Options, &dyn Progress) -> Result<Model>`.

pub mod adaboost;
pub mod bdt;
pub mod forest;
mod grow;
pub mod knn;
pub mod network;
pub mod qda;
pub mod quality;
pub mod random;
mod sample;

pub use sample::{Sample, Targets};
pub use trigsmith_common::{Error, Result};

/// Where the first of the highest scores is.
fn highest(scores: &[f64]) -> usize {
    (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
}
