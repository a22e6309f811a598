//! Statistics of scores. Weights may be negative; `None` gives every row a weight of one.

mod measures;
mod roc;

pub use measures::{accuracy, auc, kolmogorov_smirnov, rms};
pub use roc::{Roc, WorkingPoint};

/// Each row's weight.
fn each_weight(weights: Option<&[f64]>) -> impl Iterator<Item = f64> {
    (0..).map(move |row| weights.map_or(1.0, |weights| weights[row]))
}
