//! Rounds a layer's weights to the fewest bits that keep its error within a budget.

use rayon::prelude::*;

use crate::quantise::grid::{exact_step, log2, power_above};
use crate::quantise::{Block, Rounder, round_weights};

/// The widths that are tried. Processors gain nothing from fewer than 8 bits.
const WIDTHS: std::ops::RangeInclusive<i32> = 8..=30;
/// Weights of one byte halve a processor's flash, so they may take this many times their share.
const BYTE_ALLOWANCE: f64 = 2.0;
/// The widest weights that count as pinned, in any model and in one that pins other formats.
const PINNED_BITS: [i32; 2] = [16, 22];
/// The widest that scaling may make them.
const SCALED_BITS: i32 = 30;
/// The share of each variance, and of the typical one, that is added for events unlike the sample.
const DAMPING: [f64; 2] = [0.03, 0.01];

pub(super) struct Layer<'a> {
    /// One row per filter.
    pub weights: &'a [f32],
    /// One per filter.
    pub bias: &'a [f64],
    /// For each column, the value of one input code; 0 if the input never changes.
    pub scales: Vec<f64>,
    /// For each filter, the factor that its sums are scaled by next.
    pub gains: Vec<f64>,
    /// Whether the sums may have any scale. If not, it is a power of two after the gain.
    pub any_scale: bool,
    /// Whether the user's model pins formats, so that wide weights are likely to be pinned too.
    pub is_of_pinned_source: bool,
}

pub(super) struct Rounded {
    pub codes: Vec<i32>,
    /// For each filter, the value of one code of its sum.
    pub scales: Vec<f64>,
    /// For each column, the mean input.
    pub means: Vec<f64>,
    /// The expected squared error of the scores.
    pub error: f64,
    pub exact: bool,
}

impl Layer<'_> {
    /// `blocks` is asked for only if the weights cannot be kept exactly.
    pub fn round<'b>(&self, allowed: f64, blocks: impl FnOnce() -> &'b [Block]) -> Rounded {
        let rows = self.weights.par_chunks(self.scales.len()).zip(&self.gains);
        let exact: Option<Vec<_>> = rows.map(|(row, &gain)| self.exact_row(row, gain)).collect();
        if let Some((codes, scales)) = exact.map(|rows| rows.into_iter().unzip::<_, _, Vec<_>, _>())
        {
            return Rounded {
                codes: codes.concat(),
                scales,
                means: vec![],
                error: 0.0,
                exact: true,
            };
        }
        let (blocks, mut bits) = (blocks(), *WIDTHS.start());
        loop {
            let rounded = self.rounded(bits, blocks);
            let limit = allowed * if bits == *WIDTHS.start() { BYTE_ALLOWANCE } else { 1.0 };
            if rounded.error <= limit || bits == *WIDTHS.end() {
                return rounded;
            }
            // Each bit quarters the squared error.
            bits = (bits + (log2(rounded.error / allowed) / 2).max(1)).min(*WIDTHS.end());
        }
    }

    /// The row without any error, if its weights are pinned and the inputs' scales allow it.
    fn exact_row(&self, row: &[f32], gain: f64) -> Option<(Vec<i32>, f64)> {
        exact_step(
            row.iter().map(|&weight| weight.into()),
            PINNED_BITS[usize::from(self.is_of_pinned_source)],
        )?;
        let used = row
            .iter()
            .zip(&self.scales)
            .filter(|(weight, scale)| **weight != 0.0 && **scale != 0.0);
        let unit = used.map(|(_, scale)| scale.abs()).reduce(f64::min).unwrap_or(1.0);
        let relative = || {
            row.iter().zip(&self.scales).map(|(&weight, scale)| f64::from(weight) * (scale / unit))
        };
        let step = exact_step(relative(), SCALED_BITS)?.copysign(gain);
        Some((relative().map(|weight| (weight / step) as i32).collect(), step * unit))
    }

    fn rounded(&self, bits: i32, blocks: &[Block]) -> Rounded {
        let (length, limit) = (self.scales.len(), 2f64.powi(bits - 1) - 1.0);
        let scale = |((row, bias), gain): ((&[f32], &f64), &f64)| {
            let per_code = row.iter().zip(&self.scales).map(|(&w, s)| (f64::from(w) * s).abs());
            // Weights that have decayed to nothing must not make the bias a huge integer.
            let least = (bias.abs() / 2f64.powi(bits + 20)).max(1e-100);
            let tightest = (per_code.fold(0.0, f64::max) / limit).max(least);
            if self.any_scale {
                tightest.copysign(*gain)
            } else {
                power_above(tightest * gain.abs()) / gain
            }
        };
        let rows = self.weights.chunks(length).zip(self.bias).zip(&self.gains);
        let scales: Vec<f64> = rows.map(scale).collect();
        let code = |place: usize, filter: usize, weight: f64| {
            (weight * self.scales[place] / scales[filter]).round().clamp(-limit, limit)
        };

        let (mut means, mut typical) = (vec![0.0; length], 0.0);
        for block in blocks {
            for (at, &place) in block.places.iter().enumerate() {
                let in_codes = block.covariance[[at, at]] / self.scales[place].powi(2);
                typical += if in_codes.is_finite() { in_codes / length as f64 } else { 0.0 };
                means[place] = block.means[at];
            }
        }
        let damping = |place: usize, variance: f64| {
            DAMPING[0] * variance + DAMPING[1] * typical.max(1.0) * self.scales[place].powi(2)
        };
        let choose = |rounder: &mut Rounder| {
            // An input that never changes is part of the bias, and must take on no error.
            let mut order = rounder.largest_first();
            order.sort_by_key(|&at| self.scales[rounder.place(at)] != 0.0);
            for at in order {
                let place = rounder.place(at);
                rounder.fix(at, |filter, weight, _| match self.weights[filter * length + place] {
                    _ if self.scales[place] == 0.0 => weight,
                    // A weight of 0 stays 0, so that sparse layers stay sparse.
                    0.0 => 0.0,
                    _ => code(place, filter, weight) * scales[filter] / self.scales[place],
                });
            }
        };
        let (weights, error) = round_weights(self.weights, blocks, damping, choose);
        let codes =
            weights.iter().enumerate().map(|(i, &w)| code(i % length, i / length, w) as i32);
        Rounded { codes: codes.collect(), scales, means, error, exact: false }
    }
}
