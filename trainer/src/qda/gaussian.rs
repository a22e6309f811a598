//! A class's mean and covariance, and the matrix that whitens it.

use trigsmith_common::Cholesky;

use super::Units;
use crate::Sample;

/// A variance below this, in units of a feature's overall variance, counts as none.
const NO_VARIANCE: f64 = 1e-10;

/// The weighted moments of a class.
pub struct Gaussian {
    pub weight: f64,
    pub mean: Vec<f64>,
    /// Row after row. Only the lower triangle is filled.
    covariance: Vec<f64>,
}

impl Gaussian {
    pub fn of(sample: &Sample, class: usize, units: &Units) -> Self {
        let size = units.features.len();
        let (mut weight, mut mean, mut products) = (0.0, vec![0.0; size], vec![0.0; size * size]);
        let mut x = vec![0.0; size];
        for (event, row) in sample.rows().enumerate() {
            let share = f64::from(sample.weights()[event] * sample.membership(event, class));
            if share == 0.0 {
                continue;
            }
            weight += share;
            for (i, sums) in products.chunks_exact_mut(size).enumerate() {
                x[i] = (f64::from(row[units.features[i]]) - units.means[i]) * units.scales[i];
                let weighted = share * x[i];
                mean[i] += weighted;
                sums.iter_mut().zip(&x[..=i]).for_each(|(sum, other)| *sum += weighted * other);
            }
        }
        mean.iter_mut().for_each(|sum| *sum /= weight);
        let central = |(at, sum): (usize, &f64)| sum / weight - mean[at / size] * mean[at % size];
        let covariance = products.iter().enumerate().map(central).collect();
        Gaussian { weight, mean, covariance }
    }

    /// The matrix that takes the events to uncorrelated ones of variance 1. If a feature has no
    /// variance of its own, the error lists it with those that explain it.
    pub fn whitener(&self, regularisation: f64) -> Result<Cholesky, Vec<usize>> {
        let size = self.mean.len();
        let entry = |i: usize, j: usize| {
            (1.0 - regularisation) * self.covariance[i * size + j]
                + regularisation * f64::from(i == j)
        };
        Cholesky::new(size, entry, NO_VARIANCE)
    }

    /// The covariance within classes.
    pub fn pooled(classes: &[Gaussian]) -> Self {
        let weight: f64 = classes.iter().map(|class| class.weight).sum();
        let entry = |at| classes.iter().map(|c| c.weight * c.covariance[at]).sum::<f64>() / weight;
        let covariance = (0..classes[0].covariance.len()).map(|at: usize| entry(at)).collect();
        Gaussian { weight, mean: vec![0.0; classes[0].mean.len()], covariance }
    }
}
