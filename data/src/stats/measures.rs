//! Single figures of merit for rows in memory. Each is `None` if the weights do not sum above zero.

use super::{Roc, Weights, each_weight};

/// The area under the ROC curve. A tie between signal and background counts a half.
pub fn auc(scores: &[f64], is_signal: &[bool], weights: Option<&[f64]>) -> Option<f64> {
    Roc::new(scores, is_signal, weights).auc()
}

/// The weighted fraction of rows whose predicted class is the true one.
pub fn accuracy<T: PartialEq>(
    predicted: &[T],
    truth: &[T],
    weights: Option<&[f64]>,
) -> Option<f64> {
    mean(predicted.iter().zip(truth).map(|(a, b)| f64::from(a == b)), weights)
}

/// The weighted root mean square of `predicted - truth`.
pub fn rms(predicted: &[f64], truth: &[f64], weights: Option<&[f64]>) -> Option<f64> {
    let squares = predicted.iter().zip(truth).map(|(a, b)| (a - b) * (a - b));
    mean(squares, weights).filter(|mean| *mean >= 0.0).map(f64::sqrt)
}

/// The two-sample Kolmogorov-Smirnov test: the largest distance between the cumulative
/// distributions, and the chance of one as large if both samples have the same source.
pub fn kolmogorov_smirnov(
    (first, first_weights): (&[f64], Option<&[f64]>),
    (second, second_weights): (&[f64], Option<&[f64]>),
) -> Option<(f64, f64)> {
    let first = first.iter().zip(each_weight(first_weights)).map(|(&x, w)| (x, true, w));
    let second = second.iter().zip(each_weight(second_weights)).map(|(&x, w)| (x, false, w));
    let [a, b] =
        [first.clone().map(|row| row.2).collect(), second.clone().map(|row| row.2).collect()]
            .map(|weights: Weights| weights.effective_count());
    let roc = Roc::from_rows(first.chain(second));
    let gaps = roc.has_both().then_some(roc.points())?.map(|p| (p.signal - p.background).abs());
    let distance = gaps.fold(0.0, f64::max);
    Some((distance, kolmogorov_tail(distance * (a * b / (a + b)).sqrt())))
}

/// The chance that Kolmogorov's distribution exceeds `x`.
fn kolmogorov_tail(x: f64) -> f64 {
    // The series converges slowly down here, where its sum is 1 to twelve places.
    if x < 0.2 {
        return 1.0;
    }
    let term = |k: i32| f64::from(k % 2 * 2 - 1) * libm::exp(-2.0 * f64::from(k * k) * x * x);
    (2.0 * (1..=40).map(term).sum::<f64>()).clamp(0.0, 1.0)
}

fn mean(values: impl Iterator<Item = f64>, weights: Option<&[f64]>) -> Option<f64> {
    let add = |(sum, total), (value, weight)| (sum + value * weight, total + weight);
    let (sum, total): (f64, f64) = values.zip(each_weight(weights)).fold((0.0, 0.0), add);
    (total > 0.0).then(|| sum / total)
}
