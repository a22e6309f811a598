//! Sums whose result does not depend on the order of their terms.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// A sum of floats without rounding. Each limb takes the terms of 32 exponents, as an integer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ExactSum {
    limbs: Vec<i128>,
}

impl ExactSum {
    pub fn add(&mut self, term: f64) {
        let (bits, hidden_bit) = (term.to_bits(), 1 << 52);
        let (exponent, fraction) = ((bits >> 52 & 0x7ff) as usize, bits % hidden_bit);
        let mantissa = if exponent == 0 { fraction << 1 } else { fraction | hidden_bit };
        let magnitude = i128::from(mantissa) << (exponent % 32);
        self.reach(exponent / 32 + 1);
        self.limbs[exponent / 32] += if term < 0.0 { -magnitude } else { magnitude };
    }

    pub fn value(&self) -> f64 {
        let limbs = self.limbs.iter().zip(0..self.limbs.len() as i32).rev();
        limbs.fold(0.0, |sum, (&limb, at)| sum + libm::scalbn(limb as f64, 32 * at - 1075))
    }

    fn reach(&mut self, limbs: usize) {
        if self.limbs.len() < limbs {
            self.limbs.resize(limbs, 0);
        }
    }
}

impl AddAssign<&Self> for ExactSum {
    fn add_assign(&mut self, other: &Self) {
        self.reach(other.limbs.len());
        self.limbs.iter_mut().zip(&other.limbs).for_each(|(limb, more)| *limb += more);
    }
}

/// Some events, with the sum of their weights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    /// The number of events.
    pub count: u64,
    /// Those of weight one, which are so common that they stay out of the sums.
    ones: u64,
    sum: ExactSum,
    squares: ExactSum,
}

impl Weights {
    /// Counts an event.
    pub fn add(&mut self, weight: f64) {
        self.count += 1;
        if weight == 1.0 {
            self.ones += 1;
        } else {
            self.sum.add(weight);
            self.squares.add(weight * weight);
        }
    }

    /// So many events, whose weights are like these on average.
    pub(super) fn alike(&self, count: u64) -> Self {
        let mut alike = Self { count, ..Self::default() };
        alike.sum.add(self.sum() / self.count as f64 * count as f64);
        alike.squares.add(self.squares() / self.count as f64 * count as f64);
        alike
    }

    /// The sum of the weights.
    pub fn sum(&self) -> f64 {
        self.ones as f64 + self.sum.value()
    }

    /// The sum of their squares, which is the variance of their sum.
    pub fn squares(&self) -> f64 {
        self.ones as f64 + self.squares.value()
    }

    /// The number of unweighted events that would measure as well.
    pub fn effective_count(&self) -> f64 {
        if self.sum() > 0.0 { self.sum() / self.squares() * self.sum() } else { 0.0 }
    }
}

impl AddAssign<&Self> for Weights {
    fn add_assign(&mut self, other: &Self) {
        self.count += other.count;
        self.ones += other.ones;
        self.sum += &other.sum;
        self.squares += &other.squares;
    }
}

impl FromIterator<f64> for Weights {
    fn from_iter<I: IntoIterator<Item = f64>>(weights: I) -> Self {
        let mut all = Self::default();
        weights.into_iter().for_each(|weight| all.add(weight));
        all
    }
}

/// Merges two lists of sums, place by place.
pub(super) fn merge_each<T: for<'a> AddAssign<&'a T>>(own: &mut [T], other: &[T]) {
    own.iter_mut().zip(other).for_each(|(own, other)| *own += other);
}
