//! A class's mean and covariance, and the matrix that whitens it.

use super::Units;
use crate::Sample;

/// A variance below this, in units of a feature's overall variance, counts as none.
const NO_VARIANCE: f64 = 1e-10;

/// The weighted moments of a class.
pub struct Moments {
    pub weight: f64,
    pub mean: Vec<f64>,
    /// Row after row. Only the lower triangle is filled.
    covariance: Vec<f64>,
}

impl Moments {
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
        Moments { weight, mean, covariance }
    }

    /// The covariance within classes.
    pub fn pooled(classes: &[Moments]) -> Self {
        let weight: f64 = classes.iter().map(|class| class.weight).sum();
        let entry = |at| classes.iter().map(|c| c.weight * c.covariance[at]).sum::<f64>() / weight;
        let covariance = (0..classes[0].covariance.len()).map(|at: usize| entry(at)).collect();
        Moments { weight, mean: vec![0.0; classes[0].mean.len()], covariance }
    }
}

/// The lower triangular matrix that takes a Gaussian's events to uncorrelated ones of variance 1.
pub struct Whitener {
    rows: Vec<Vec<f64>>,
}

impl Whitener {
    /// Whitens one feature after another, by taking from it what the earlier ones explain. If that
    /// leaves nothing, the error lists it with those that explain it.
    pub fn new(moments: &Moments, regularisation: f64) -> Result<Self, Vec<usize>> {
        let size = moments.mean.len();
        let mut rows: Vec<Vec<f64>> = vec![];
        for (feature, covariances) in moments.covariance.chunks_exact(size).enumerate() {
            let mut variance = (1.0 - regularisation) * covariances[feature] + regularisation;
            let mut row = vec![0.0; size];
            row[feature] = 1.0;
            for earlier in &rows {
                let overlap = (1.0 - regularisation) * dot(&earlier[..feature], covariances);
                variance -= overlap * overlap;
                row.iter_mut().zip(earlier).for_each(|(x, other)| *x -= overlap * other);
            }
            if variance.is_nan() || variance < NO_VARIANCE {
                return Err((0..size).filter(|&other| row[other].abs() > 1e-4).collect());
            }
            rows.push(row.iter().map(|x| x / variance.sqrt()).collect());
        }
        Ok(Whitener { rows })
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.rows.iter().map(Vec::as_slice)
    }

    pub fn log_determinant(&self) -> f64 {
        self.rows().enumerate().map(|(index, row)| libm::log(row[index])).sum()
    }

    /// The inverse of the covariance, times `vector`.
    pub fn solve(&self, vector: &[f64]) -> Vec<f64> {
        let white: Vec<f64> = self.rows().map(|row| dot(row, vector)).collect();
        (0..white.len()).map(|i| self.rows().zip(&white).map(|(row, x)| row[i] * x).sum()).collect()
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
