//! What least squares needs to know of the rows in a leaf.

use std::iter::Sum;
use std::ops::Add;

/// A number of rows, and the sum of their targets. A row with a weight counts as that many.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub rows: f64,
    pub sum: f64,
}

impl Tally {
    pub fn mean(self) -> f64 {
        self.sum / self.rows.max(1.0)
    }

    /// How far the sum of squared errors falls if the rows are given `value` in place of 0.
    pub fn gain(self, value: f64) -> f64 {
        value * (2.0 * self.sum - self.rows * value)
    }
}

impl Add for Tally {
    type Output = Tally;

    fn add(self, other: Tally) -> Tally {
        Tally { rows: self.rows + other.rows, sum: self.sum + other.sum }
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), Tally::add)
    }
}
