//! Fractions, means and spreads, with their uncertainty. A fraction has Wilson's score interval.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::sums::{ExactSum, Weights, merge_each};

/// A figure with its 68% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// Events that passed a test, and those that failed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fraction {
    /// Those that passed.
    pub passed: Weights,
    /// Those that failed.
    pub failed: Weights,
}

/// Weighted sums of a quantity's powers. Unlike a running mean and variance, they take negative
/// weights and merge to the same bits in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PowerSums {
    /// The events.
    pub weights: Weights,
    powers: [ExactSum; 2],
    /// With the weights squared. These give the uncertainties, as weight and value may go together.
    squared: [ExactSum; 4],
}

impl Estimate {
    fn around(value: f64, error: f64) -> Option<Self> {
        (value + error).is_finite().then_some(Self {
            value,
            low: value - error,
            high: value + error,
        })
    }
}

impl Fraction {
    /// Counts an event.
    pub fn add(&mut self, passes: bool, weight: f64) {
        if passes { &mut self.passed } else { &mut self.failed }.add(weight);
    }

    /// All the events.
    pub fn all(&self) -> Weights {
        let mut all = self.passed.clone();
        all += &self.failed;
        all
    }

    /// The weighted fraction that passed, unless the weights do not sum above zero.
    ///
    /// The interval is Wilson's, for the unweighted sample that has the same variance.
    pub fn estimate(&self) -> Option<Estimate> {
        let all = self.all();
        let total = Some(all.sum()).filter(|total| *total > 0.0)?;
        let value = self.passed.sum() / total;
        // Negative weights can take the fraction past 0 or 1.
        let p = value.clamp(0.0, 1.0);
        let spread = self.passed.squares() * (1.0 - p).powi(2) + self.failed.squares() * p * p;
        let count = match p * (1.0 - p) {
            0.0 => all.effective_count(),
            binomial => binomial * total * total / spread,
        };
        let centre = (p * count + 0.5) / (count + 1.0);
        let reach = (p * (1.0 - p) * count + 0.25).sqrt() / (count + 1.0);
        Some(Estimate { value, low: value.min(centre - reach), high: value.max(centre + reach) })
    }
}

impl AddAssign<&Self> for Fraction {
    fn add_assign(&mut self, other: &Self) {
        self.passed += &other.passed;
        self.failed += &other.failed;
    }
}

impl PowerSums {
    /// Counts an event's value.
    pub fn add(&mut self, value: f64, weight: f64) {
        self.weights.add(weight);
        for (sums, mut term) in
            [(&mut self.powers[..], weight), (&mut self.squared, weight * weight)]
        {
            for sum in sums {
                term *= value;
                sum.add(term);
            }
        }
    }

    /// The weighted mean and standard deviation, if there are events enough for them.
    pub fn mean_and_spread(&self) -> Option<[Estimate; 2]> {
        let count = Some(self.weights.effective_count()).filter(|count| *count > 1.0)?;
        let total = self.weights.sum();
        let [m1, m2] = self.powers.each_ref().map(|sum| sum.value() / total);
        let variance = (m2 - m1 * m1).max(0.0);
        let (s0, [s1, s2, s3, s4]) =
            (1.0 / count, self.squared.each_ref().map(|sum| sum.value() / total / total));
        // The same sums about the mean.
        let second = (s2 - 2.0 * s1 * m1 + s0 * m1 * m1).max(0.0);
        let fourth =
            s4 - 4.0 * s3 * m1 + 6.0 * s2 * m1 * m1 - 4.0 * s1 * m1.powi(3) + s0 * m1.powi(4);
        let of_variance = (fourth - 2.0 * variance * second + s0 * variance * variance).max(0.0);
        let spread_error =
            if variance == 0.0 { 0.0 } else { (of_variance / (4.0 * variance)).sqrt() };
        let mean = Estimate::around(m1, (second * count / (count - 1.0)).sqrt())?;
        Some([mean, Estimate::around(variance.sqrt(), spread_error)?])
    }
}

impl AddAssign<&Self> for PowerSums {
    fn add_assign(&mut self, other: &Self) {
        self.weights += &other.weights;
        merge_each(&mut self.powers, &other.powers);
        merge_each(&mut self.squared, &other.squared);
    }
}
