//! What the rows show of each value in a network: its range, and how much the scores depend on it.

use ndarray::Array2;
use rand::RngExt;
use rayon::prelude::*;
use trigsmith_model::{Model, Op, Value, Window};

use crate::network::imitation::multiplies;
use crate::random;

/// The rows that are surveyed: as many as these limits on multiplications and values allow.
const ROWS: [usize; 2] = [64, 8192];
const MULTIPLIES: usize = 1 << 30;
const VALUES: usize = 1 << 24;
/// A layer's inputs make up for each other's errors within blocks of this many.
const BLOCK: usize = 128;
/// The most patches of a convolution that its inputs' covariance is measured on.
const PATCHES: usize = 8192;

pub(super) struct Survey {
    /// For each value, its elements.
    pub values: Vec<Vec<Element>>,
    /// For each dense or convolution layer, the inputs of its filters.
    pub blocks: Vec<Vec<Block>>,
    /// The variance of the scores, summed over the outputs.
    pub variance: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Element {
    pub low: f64,
    pub high: f64,
    pub variance: f64,
    /// The mean squared score error for each unit of squared error in the element.
    pub sensitivity: f64,
}

/// Some of the inputs of a layer's filters.
pub(super) struct Block {
    /// Their places in a filter, channel by channel.
    pub inputs: Vec<usize>,
    pub means: Vec<f64>,
    pub covariance: Array2<f64>,
}

impl Survey {
    pub fn of(model: &Model, rows: &[f64]) -> Self {
        let widths = model.widths();
        let affordable =
            (MULTIPLIES / multiplies(model)).min(VALUES / widths.iter().sum::<usize>());
        let count = affordable.clamp(ROWS[0], ROWS[1]).min(rows.len() / widths[0]);
        let trace = model.trace(&rows[..count * widths[0]]);
        let slopes_of = |row: usize| {
            let values = |v: Value| &trace[v.0][row * widths[v.0]..][..widths[v.0]];
            // With random signs, the mean square of a derivative sums those of all the outputs.
            let mut random = random::stream(0, row as u64);
            let seed =
                (0..widths[model.output().0]).map(|_| if random.random() { 1.0 } else { -1.0 });
            model.slopes(&values, seed.collect())
        };
        let slopes: Vec<Vec<Vec<f64>>> = (0..count).into_par_iter().map(slopes_of).collect();

        let elements = |value: usize| {
            // All rows are at hand for the inputs' ranges, which must reach furthest into the tails.
            let all = if value == 0 { rows } else { &trace[value] };
            let element = |element: usize| {
                let squares = slopes.iter().map(|row| row[value][element].powi(2));
                Element::of(
                    all.iter().skip(element).step_by(widths[value]).copied(),
                    squares.sum::<f64>() / count as f64,
                )
            };
            (0..widths[value]).map(element).collect()
        };
        let values: Vec<Vec<Element>> = (0..widths.len()).into_par_iter().map(elements).collect();
        let blocks = model.ops.iter().map(|op| match op {
            Op::Dense { input, .. } => {
                blocks(&Window::new([1, 1], widths[input.0], [1, 1]), &trace[input.0])
            }
            Op::Convolution { input, window, .. } => blocks(window, &trace[input.0]),
            _ => vec![],
        });
        let variance = values[model.output().0].iter().map(|output| output.variance).sum();
        Survey { values, blocks: blocks.collect(), variance }
    }

    /// A value's elements, taken together for each of `channels` that they take in turn.
    pub fn channels(&self, value: usize, channels: usize) -> Vec<Element> {
        let elements = &self.values[value];
        let join = |a: Element, b: Element| Element {
            low: a.low.min(b.low),
            high: a.high.max(b.high),
            variance: a.variance.max(b.variance),
            sensitivity: a.sensitivity + b.sensitivity,
        };
        (0..channels)
            .filter_map(|first| elements[first..].iter().step_by(channels).copied().reduce(join))
            .collect()
    }
}

impl Element {
    fn of(values: impl ExactSizeIterator<Item = f64> + Clone, sensitivity: f64) -> Self {
        let count = values.len() as f64;
        let mean = values.clone().sum::<f64>() / count;
        Element {
            low: values.clone().fold(f64::MAX, f64::min),
            high: values.clone().fold(f64::MIN, f64::max),
            variance: values.map(|x| (x - mean).powi(2)).sum::<f64>() / count,
            sensitivity,
        }
    }
}

fn blocks(window: &Window, images: &[f64]) -> Vec<Block> {
    let (channels, len) = (window.channels, window.filter_len());
    let images = images.chunks(window.image[0] * window.image[1] * channels);
    let count = (images.len() * window.positions()).min(PATCHES).min((VALUES / len).max(ROWS[0]));
    // Each patch comes from the next image, at a random place.
    let mut random = random::stream(0, 0);
    let mut patches = Array2::zeros((len, count));
    for (patch, image) in images.cycle().take(count).enumerate() {
        for (tap, pixel) in window.taps(random.random_range(0..window.positions() as u32) as usize)
        {
            (0..channels)
                .for_each(|c| patches[[tap * channels + c, patch]] = image[pixel * channels + c]);
        }
    }
    let means: Vec<f64> =
        patches.rows().into_iter().map(|row| row.iter().sum::<f64>() / count as f64).collect();
    patches.rows_mut().into_iter().zip(&means).for_each(|(mut row, mean)| row -= *mean);

    let taps = len / channels;
    let by_channel: Vec<usize> = (0..len).map(|at| at % taps * channels + at / taps).collect();
    let block = |inputs: &[usize]| Block {
        inputs: inputs.to_vec(),
        means: inputs.iter().map(|&input| means[input]).collect(),
        covariance: Array2::from_shape_fn((inputs.len(), inputs.len()), |(a, b)| {
            patches.row(inputs[a]).dot(&patches.row(inputs[b])) / count as f64
        }),
    };
    by_channel
        .par_chunks(if taps <= BLOCK { BLOCK / taps * taps } else { BLOCK })
        .map(block)
        .collect()
}
