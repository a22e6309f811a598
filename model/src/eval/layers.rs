//! Evaluation of dense, convolution and pooling layers for a block of events.

use crate::{Pooling, Window};

pub(super) fn dense(weights: &[f32], bias: &[f64], rows: &[f64]) -> Vec<f64> {
    let width = weights.len() / bias.len();
    rows.chunks_exact(width)
        .flat_map(|row| weights.chunks_exact(width).zip(bias).map(|(w, bias)| bias + dot(w, row)))
        .collect()
}

pub(super) fn convolve(window: &Window, weights: &[f32], bias: &[f64], rows: &[f64]) -> Vec<f64> {
    let channels = window.channels;
    let mut patches = vec![0.0; window.positions() * window.filter_len()];
    let mut result = vec![];
    for image in rows.chunks_exact(window.image[0] * window.image[1] * channels) {
        for (position, patch) in patches.chunks_exact_mut(window.filter_len()).enumerate() {
            for (tap, pixel) in window.taps(position) {
                let values = &image[pixel * channels..][..channels];
                patch[tap * channels..][..channels].copy_from_slice(values);
            }
        }
        result.extend(dense(weights, bias, &patches));
    }
    result
}

pub(super) fn pool(window: &Window, kind: Pooling, rows: &[f64]) -> Vec<f64> {
    let channels = window.channels;
    let mut result = vec![];
    for image in rows.chunks_exact(window.image[0] * window.image[1] * channels) {
        for position in 0..window.positions() {
            result.extend((0..channels).map(|channel| {
                let values = window.taps(position).map(|(_, at)| image[at * channels + channel]);
                match kind {
                    Pooling::Max => values.fold(f64::MIN, f64::max),
                    Pooling::Sum => values.sum(),
                }
            }));
        }
    }
    result
}

/// Sums in a fixed order that vectorises, so the result is the same on every processor.
fn dot(weights: &[f32], values: &[f64]) -> f64 {
    let (weight_chunks, weights_left) = weights.as_chunks::<8>();
    let (value_chunks, values_left) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for (weights, values) in weight_chunks.iter().zip(value_chunks) {
        for lane in 0..8 {
            lanes[lane] += f64::from(weights[lane]) * values[lane];
        }
    }
    let rest = weights_left.iter().zip(values_left).map(|(&w, x)| f64::from(w) * x);
    lanes.into_iter().chain(rest).sum()
}
