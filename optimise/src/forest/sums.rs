//! The sufficient statistics of a leaf, for least squares.

use std::iter::Sum;
use std::ops::Add;

/// The weight of some rows, and the weighted sum of their targets.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub weight: f64,
    pub sum: f64,
}

impl Sums {
    pub fn of_row((&target, &weight): (&f64, &u8)) -> Self {
        Sums { weight: weight.into(), sum: f64::from(weight) * target }
    }

    pub fn mean(self) -> f64 {
        self.sum / self.weight.max(1.0)
    }

    /// How far the sum of squared errors falls if the rows are given `value` in place of 0.
    pub fn gain(self, value: f64) -> f64 {
        value * (2.0 * self.sum - self.weight * value)
    }
}

impl Add for Sums {
    type Output = Sums;

    fn add(self, other: Sums) -> Sums {
        Sums { weight: self.weight + other.weight, sum: self.sum + other.sum }
    }
}

impl Sum for Sums {
    fn sum<I: Iterator<Item = Sums>>(all: I) -> Sums {
        all.fold(Sums::default(), Sums::add)
    }
}
