//! Evaluation of a forest for a block of events.

use crate::Forest;

pub(super) fn sums(forest: &Forest<f64>, rows: &[f64], width: usize) -> Vec<f64> {
    // Files cannot hold infinite thresholds, so the largest finite numbers stand for them.
    let present = |x: f64| (!x.is_nan()).then(|| x.clamp(f64::MIN, f64::MAX));
    rows.chunks_exact(width).flat_map(|row| forest.sum(|feature| present(row[feature]))).collect()
}
