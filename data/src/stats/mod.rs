//! Statistics of scores. Weights may be negative; `None` gives every row a weight of one.
//!
//! [`Roc`] and the single measures take rows in memory. A [`Study`] takes any number of events in
//! blocks, through sufficient statistics that merge exactly.

mod curves;
mod detail;
mod distribution;
mod estimate;
mod measures;
mod rate;
mod roc;
mod spectrum;
mod study;
mod sums;

pub use curves::{Axis, Curves};
pub use detail::Detail;
pub use estimate::{Estimate, Fraction, PowerSums};
pub use measures::{accuracy, auc, kolmogorov_smirnov, rms};
pub use rate::Rate;
pub use roc::{Roc, WorkingPoint};
pub use study::{Findings, Goal, Scored, Statistics, Study};
pub use sums::Weights;

/// Each row's weight.
fn each_weight(weights: Option<&[f64]>) -> impl Iterator<Item = f64> + Clone {
    (0..).map(move |row| weights.map_or(1.0, |weights| weights[row]))
}
