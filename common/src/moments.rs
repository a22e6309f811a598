//! The weighted mean and variance in one pass, by the updates of Welford (1962) and of Chan, Golub
//! and LeVeque (1979). A large offset does not swamp the variance, as it would in sums of squares.

/// The total weight, mean and variance of some values. Weights may not be negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The total weight.
    pub weight: f64,
    /// The mean, or 0 with no weight.
    pub mean: f64,
    /// The weighted squares of the values' distances from their mean.
    pub squared_deviations: f64,
}

impl Moments {
    /// Those of one value.
    #[inline]
    pub const fn of(x: f64, weight: f64) -> Self {
        Moments { weight, mean: x, squared_deviations: 0.0 }
    }

    /// Takes in one value.
    #[inline]
    pub fn add(&mut self, x: f64, weight: f64) {
        self.merge(&Moments::of(x, weight));
    }

    /// Takes in other values. Those without weight have no say, whatever they are.
    #[inline]
    pub fn merge(&mut self, other: &Moments) {
        if other.weight > 0.0 {
            let (weight, distance) = (self.weight + other.weight, other.mean - self.mean);
            let shift = distance * (other.weight / weight);
            self.squared_deviations += other.squared_deviations + distance * shift * self.weight;
            (self.mean, self.weight) = (self.mean + shift, weight);
        }
    }

    /// The same values, with `share` times their weights.
    pub fn scaled(&self, share: f64) -> Self {
        let (weight, squared_deviations) = (share * self.weight, share * self.squared_deviations);
        Moments { weight, squared_deviations, ..*self }
    }

    /// The standard deviation, or 0 with no weight.
    pub fn deviation(&self) -> f64 {
        if self.weight > 0.0 { (self.squared_deviations / self.weight).sqrt() } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_merge_to_the_whole_far_from_zero() {
        let (mut first, mut second) = (Moments::default(), Moments::default());
        first.add(1e9 + 1.0, 3.0);
        first.add(f64::NAN, 0.0);
        second.add(1e9 + 5.0, 1.0);
        first.merge(&second);
        assert_eq!((first.weight, first.mean, first.deviation()), (4.0, 1e9 + 2.0, 3f64.sqrt()));
    }
}
