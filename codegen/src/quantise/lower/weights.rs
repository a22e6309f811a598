//! Rounds a layer's weights to the fewest bits that keep its error within a budget.
//!
//! Inputs that vary together let one weight make up for the rounding of another. With the inputs'
//! covariance factored as `L D Lᵀ`, a row's squared error is a sum of squares with one new weight in
//! each, so the weights are rounded in turn, each to cancel its own square.

use rayon::prelude::*;

use crate::quantise::grid::{exact_step, power_above};

/// The widths that are tried. Processors gain nothing from fewer than 8 bits.
const WIDTHS: std::ops::RangeInclusive<i32> = 8..=30;
/// The widest weights that count as pinned, and the widest that scaling may make them.
const PINNED_BITS: i32 = 16;
const SCALED_BITS: i32 = 30;
/// The most inputs whose covariance is used, and the patches that each one needs.
const LARGEST_COVARIANCE: usize = 512;
const PATCHES_PER_INPUT: usize = 3;
/// The share of each variance, and of the typical one, that is added for events unlike the sample.
const DAMPING: [f64; 2] = [0.03, 0.01];

pub(super) struct Layer<'a> {
    /// One row per filter.
    pub weights: &'a [f32],
    /// One per filter.
    pub bias: &'a [f64],
    /// For each column, the value of one input code; 0 if the input never changes.
    pub scales: Vec<f64>,
    /// Typical input codes, one row per patch.
    pub patches: Vec<f64>,
    /// For each filter, the squared sensitivity of the scores to it.
    pub importances: Vec<f64>,
    /// For each filter, the factor that its sums are scaled by next.
    pub gains: Vec<f64>,
    /// Whether the sums may have any scale. If not, it is a power of two after the gain.
    pub any_scale: bool,
}

pub(super) struct Rounded {
    pub codes: Vec<i32>,
    /// For each filter, the value of one code of its sum.
    pub scales: Vec<f64>,
    /// For each column, the mean input code.
    pub means: Vec<f64>,
    /// The expected squared error of the scores.
    pub error: f64,
    pub exact: bool,
}

/// The covariance of the input codes, as `L D Lᵀ`.
struct Covariance {
    /// The part of each column of `L` below the diagonal; empty where inputs count as independent.
    below: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
}

impl Layer<'_> {
    pub fn round(&self, allowed: f64) -> Rounded {
        let length = self.scales.len();
        let rows = || self.weights.par_chunks(length).enumerate();
        let join = |rows: Vec<(Vec<i32>, f64, f64)>, means: Vec<f64>, exact| Rounded {
            scales: rows.iter().map(|row| row.1).collect(),
            error: rows
                .iter()
                .zip(&self.importances)
                .map(|(row, importance)| row.2 * importance)
                .sum(),
            codes: rows.into_iter().flat_map(|row| row.0).collect(),
            means,
            exact,
        };
        if let Some(rows) =
            rows().map(|(filter, row)| self.exact_row(row, self.gains[filter])).collect()
        {
            return join(rows, vec![0.0; length], true);
        }
        let count = (self.patches.len() / length) as f64;
        let mean =
            |column: usize| self.patches[column..].iter().step_by(length).sum::<f64>() / count;
        let means: Vec<f64> = (0..length).map(mean).collect();
        let covariance = Covariance::of(&self.patches, &means);
        let mut bits = *WIDTHS.start();
        loop {
            let rows = rows().map(|(filter, row)| self.rounded_row(row, filter, bits, &covariance));
            let rounded = join(rows.collect(), means.clone(), false);
            if rounded.error <= allowed || bits == *WIDTHS.end() {
                return rounded;
            }
            // Each bit quarters the squared error.
            let more = (crate::quantise::grid::log2(rounded.error / allowed) / 2).max(1);
            bits = (bits + more).min(*WIDTHS.end());
        }
    }

    /// The row without any error, if its weights are pinned and the inputs' scales allow it.
    fn exact_row(&self, row: &[f32], gain: f64) -> Option<(Vec<i32>, f64, f64)> {
        exact_step(row.iter().map(|&weight| weight.into()), PINNED_BITS)?;
        let used = row
            .iter()
            .zip(&self.scales)
            .filter(|(weight, scale)| **weight != 0.0 && **scale != 0.0);
        let unit = used.map(|(_, scale)| scale.abs()).reduce(f64::min).unwrap_or(1.0);
        let relative = || {
            row.iter().zip(&self.scales).map(|(&weight, scale)| f64::from(weight) * (scale / unit))
        };
        let step = exact_step(relative(), SCALED_BITS)?.copysign(gain);
        Some((relative().map(|weight| (weight / step) as i32).collect(), step * unit, 0.0))
    }

    /// The row's codes, its scale, and the variance of the error in its sum.
    fn rounded_row(
        &self,
        row: &[f32],
        filter: usize,
        bits: i32,
        covariance: &Covariance,
    ) -> (Vec<i32>, f64, f64) {
        let per_code = |column: usize| f64::from(row[column]) * self.scales[column];
        let largest = (0..row.len()).map(|column| per_code(column).abs()).fold(0.0, f64::max);
        let limit = 2f64.powi(bits - 1) - 1.0;
        // Weights that have decayed to nothing must not make the bias a huge integer.
        let tightest =
            (largest / limit).max(self.bias[filter].abs() / 2f64.powi(bits + 20)).max(1e-100);
        let gain = self.gains[filter];
        let scale = if self.any_scale {
            tightest.copysign(gain)
        } else {
            power_above(tightest * gain.abs()) / gain
        };

        let (mut codes, mut errors, mut variance) = (vec![0; row.len()], vec![0.0; row.len()], 0.0);
        for column in (0..row.len()).rev() {
            let exact = per_code(column) / scale;
            let owed: f64 = covariance.below[column]
                .iter()
                .zip(&errors[column + 1..])
                .map(|(l, e)| l * e)
                .sum();
            // A weight of 0 stays 0, so that sparse layers stay sparse.
            let code = if exact == 0.0 { 0.0 } else { (exact - owed).round().clamp(-limit, limit) };
            (codes[column], errors[column]) = (code as i32, code - exact);
            variance += covariance.diagonal[column] * (code - exact + owed).powi(2);
        }
        (codes, scale, variance * scale * scale)
    }
}

impl Covariance {
    fn of(patches: &[f64], means: &[f64]) -> Covariance {
        let (length, count) = (means.len(), patches.len() / means.len());
        let centred = |column: usize| {
            patches[column..].iter().step_by(length).map(|x| x - means[column]).collect()
        };
        let columns: Vec<Vec<f64>> = (0..length).into_par_iter().map(centred).collect();
        let entry = |a: usize, b: usize| {
            columns[a].iter().zip(&columns[b]).map(|(x, y)| x * y).sum::<f64>() / count as f64
        };
        let variances: Vec<f64> = (0..length).map(|column| entry(column, column)).collect();
        let typical = (variances.iter().sum::<f64>() / length as f64).max(1.0);
        let mut diagonal: Vec<f64> =
            variances.iter().map(|v| v + DAMPING[0] * v + DAMPING[1] * typical).collect();
        if length > LARGEST_COVARIANCE || count < PATCHES_PER_INPUT * length {
            return Covariance { below: vec![vec![]; length], diagonal };
        }
        let column = |column: usize| (column + 1..length).map(|row| entry(row, column)).collect();
        let mut below: Vec<Vec<f64>> = (0..length).into_par_iter().map(column).collect();
        for column in 0..length {
            let (done, rest) = below.split_at_mut(column + 1);
            let (own, pivot) = (&mut done[column], diagonal[column]);
            for (offset, later) in rest.iter_mut().enumerate() {
                let factor = own[offset] / pivot;
                diagonal[column + 1 + offset] -= factor * own[offset];
                later
                    .iter_mut()
                    .zip(&own[offset + 1..])
                    .for_each(|(entry, own)| *entry -= factor * own);
            }
            own.iter_mut().for_each(|entry| *entry /= pivot);
        }
        Covariance { below, diagonal }
    }
}
