//! How the inputs of a layer's filters vary together, where the scores depend on the layer.

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use trigsmith_model::Window;

/// A layer's inputs make up for each other's errors within blocks of this many.
const BLOCK: usize = 128;
/// The most patches, and the most values in all, that a covariance is measured on.
const PATCHES: usize = 8192;
const VALUES: usize = 1 << 24;
/// With fewer patches than this for each input of a block, correlations are mostly chance.
const PATCHES_PER_INPUT: usize = 3;

/// The share of a weight's importance that is its filter's mean, as few events may show its own.
const POOLED: f64 = 0.25;

/// Some of the inputs of a layer's filters.
pub struct Block {
    /// Their places in a filter, channel by channel.
    pub places: Vec<usize>,
    /// Their means.
    pub means: Vec<f64>,
    pub(in crate::quantise) covariance: Array2<f64>,
    /// For each input and filter, the squared score error for each unit of variance that an error
    /// in that weight adds to the filter's sum.
    pub(in crate::quantise) importances: Array2<f64>,
}

/// `gradients` has those of the scores by each result of the layer in each image. Unless `correlated`, the inputs count
/// as independent.
pub(super) fn blocks(
    window: &Window,
    images: &[f64],
    gradients: &[f64],
    correlated: bool,
) -> Vec<Block> {
    let (channels, len, positions) = (window.channels, window.filter_len(), window.positions());
    let images: Vec<&[f64]> = images.chunks(window.image[0] * window.image[1] * channels).collect();
    let filters = gradients.len() / images.len() / positions;
    let count = (images.len() * positions).min(PATCHES.min(VALUES / len).max(images.len()));
    // Each patch comes from the next image, at a random place.
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let (mut patches, mut shares) = (Array2::zeros((len, count)), ndarray::Array1::zeros(count));
    let mut squares = Array2::zeros((filters, count));
    for (patch, image) in (0..images.len()).cycle().take(count).enumerate() {
        let position = random.random_range(0..positions as u32) as usize;
        let own = &gradients[(image * positions + position) * filters..][..filters];
        squares.column_mut(patch).iter_mut().zip(own).for_each(|(square, g)| *square = g * g);
        shares[patch] = squares.column(patch).sum() + f64::MIN_POSITIVE;
        for (tap, pixel) in window.taps(position) {
            for (channel, &x) in images[image][pixel * channels..][..channels].iter().enumerate() {
                patches[[tap * channels + channel, patch]] = x;
            }
        }
    }
    shares /= shares.sum();
    let means_of_squares: Vec<f64> =
        squares.rows().into_iter().map(|row| row.sum() / count as f64).collect();
    squares /= &(&shares * count as f64);
    let means: Vec<f64> = patches.rows().into_iter().map(|row| row.dot(&shares)).collect();
    let roots = shares.mapv(f64::sqrt);
    for (mut row, mean) in patches.rows_mut().into_iter().zip(&means) {
        row.zip_mut_with(&roots, |x, root| *x = (*x - mean) * root);
    }

    let taps = len / channels;
    let by_channel: Vec<usize> = (0..len).map(|at| at % taps * channels + at / taps).collect();
    let block = |places: &[usize]| {
        let correlated = correlated && count >= PATCHES_PER_INPUT * places.len();
        let mut covariance = Array2::zeros((places.len(), places.len()));
        for a in 0..places.len() {
            for b in if correlated { 0..=a } else { a..=a } {
                let entry = patches.row(places[a]).dot(&patches.row(places[b]));
                (covariance[[a, b]], covariance[[b, a]]) = (entry, entry);
            }
        }
        // An input and a filter may matter in the same few events, which a product of two means misses.
        let mut importances = Array2::zeros((places.len(), filters));
        for (at, mut importances) in importances.rows_mut().into_iter().enumerate() {
            let parts = patches.row(places[at]).mapv(|x| x * x / covariance[[at, at]]);
            for (filter, importance) in importances.iter_mut().enumerate() {
                let (own, mean) = (parts.dot(&squares.row(filter)), means_of_squares[filter]);
                let mixed =
                    if own.is_finite() { (1.0 - POOLED) * own + POOLED * mean } else { mean };
                *importance = positions as f64 * mixed;
            }
        }
        let means = places.iter().map(|&place| means[place]).collect();
        Block { places: places.to_vec(), means, covariance, importances }
    };
    let size = if taps <= BLOCK { BLOCK / taps * taps } else { BLOCK };
    by_channel.par_chunks(size).map(block).collect()
}
