//! Evaluation of dense, convolution and pooling layers for a block of events.

use crate::product::{LANES, Strided, accumulate};
use crate::{Pooling, Window};

/// How many rows go through one product, side by side in vector lanes.
const ROWS_AT_A_TIME: usize = 4 * LANES;

pub(super) fn dense(weights: &[f32], bias: &[f64], rows: &[f64]) -> Vec<f64> {
    let width = weights.len() / bias.len();
    let mut result = Vec::with_capacity(rows.len() / width * bias.len());
    let (mut inputs, mut sums) = (vec![], vec![]);
    for rows in rows.chunks(ROWS_AT_A_TIME * width) {
        let count = rows.len() / width;
        let lanes = count.next_multiple_of(LANES);
        inputs.resize(width * lanes, 0.0);
        for (lane, row) in rows.chunks_exact(width).enumerate() {
            inputs.chunks_exact_mut(lanes).zip(row).for_each(|(input, &x)| input[lane] = x);
        }
        sums.clear();
        sums.extend(bias.iter().flat_map(|&bias| std::iter::repeat_n(bias, lanes)));
        accumulate(&mut sums, Strided { values: weights, steps: [width, 1] }, &inputs, lanes);
        for lane in 0..count {
            result.extend(sums.chunks_exact(lanes).map(|sum| sum[lane]));
        }
    }
    result
}

pub(super) fn convolve(window: &Window, weights: &[f32], bias: &[f64], rows: &[f64]) -> Vec<f64> {
    let (channels, filter_len) = (window.channels, window.filter_len());
    let images = rows.chunks_exact(window.image[0] * window.image[1] * channels);
    let mut places = images.flat_map(|image| (0..window.positions()).map(move |at| (image, at)));
    let (mut patches, mut result) = (vec![], vec![]);
    loop {
        patches.clear();
        for (image, position) in places.by_ref().take(ROWS_AT_A_TIME) {
            let first = patches.len();
            patches.resize(first + filter_len, 0.0);
            window.taps(position).for_each(|(tap, pixel)| {
                let values = &image[pixel * channels..][..channels];
                patches[first + tap * channels..][..channels].copy_from_slice(values);
            });
        }
        if patches.is_empty() {
            return result;
        }
        result.extend(dense(weights, bias, &patches));
    }
}

pub(super) fn pool(window: &Window, kind: Pooling, rows: &[f64]) -> Vec<f64> {
    let channels = window.channels;
    let (start, reduce): (f64, fn(f64, f64) -> f64) = match kind {
        Pooling::Max => (f64::MIN, f64::max),
        Pooling::Sum => (0.0, |sum, x| sum + x),
    };
    let mut result = vec![];
    for image in rows.chunks_exact(window.image[0] * window.image[1] * channels) {
        for position in 0..window.positions() {
            let first = result.len();
            result.resize(first + channels, start);
            window.taps(position).for_each(|(_, pixel)| {
                for (reduced, &x) in result[first..].iter_mut().zip(&image[pixel * channels..]) {
                    *reduced = reduce(*reduced, x);
                }
            });
        }
    }
    result
}
