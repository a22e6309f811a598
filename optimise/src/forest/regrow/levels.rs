//! The few whole numbers that a tree's leaves hold.

use super::super::sums::Sums;
use super::shape::LEAVES;

/// The most bits of a level.
const MAX_BITS: u32 = u8::BITS;
/// The most that a scale may reach past its values.
const SPARE_BITS: u32 = 2;
/// Each leaf is fitted as if it had this much more weight that asks for 0.
const PRIOR_WEIGHT: f32 = 2.0;

/// The values that a tree can give: `zero + (level << exponent)`, for a level of `bits` bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Scale {
    pub bits: u32,
    pub exponent: u32,
    pub zero: i32,
}

/// A level for each leaf.
#[derive(Clone, Copy, Debug)]
pub(super) struct Levels {
    pub scale: Scale,
    pub levels: [u8; LEAVES],
}

impl Scale {
    /// The finest that reaches from `low` to `high`.
    pub fn covering(low: f64, high: f64) -> Self {
        let span = ((high - low) as u32).max(1).ilog2() + 1;
        Scale {
            bits: span.min(MAX_BITS),
            exponent: span.saturating_sub(MAX_BITS),
            zero: low as i32,
        }
    }

    pub fn unit(self) -> f64 {
        f64::from(1u32 << self.exponent)
    }

    fn top(self) -> f64 {
        f64::from((1u32 << self.bits) - 1)
    }

    /// The nearest level to each value.
    pub fn round(self, values: &[f64]) -> Levels {
        let (zero, per_unit, top) = (f64::from(self.zero), self.unit().recip(), self.top());
        let mut levels = [0; LEAVES];
        for (level, value) in levels.iter_mut().zip(values) {
            *level = ((value - zero) * per_unit + 0.5).clamp(0.0, top) as u8;
        }
        Levels { scale: self, levels }
    }

    /// How far a leaf's squared error falls at its best level, given its rows and the sum of their
    /// targets. It has no branch, so that loops over it vectorise.
    pub fn gain(self) -> impl Fn(f32, f32) -> f32 {
        /// Adding this leaves a small `f32` no bits after the point.
        const ROUNDER: f32 = (3 << 22) as f32;
        let (zero, unit, top) = (self.zero as f32, self.unit() as f32, self.top() as f32);
        let per_unit = unit.recip();
        move |rows, sum| {
            let exact = (sum / (rows + PRIOR_WEIGHT) - zero) * per_unit;
            let above = if exact > 0.0 { exact } else { 0.0 };
            let within = if above < top { above } else { top };
            let value = zero + (within + ROUNDER - ROUNDER) * unit;
            value * (sum + sum - rows * value)
        }
    }
}

impl Levels {
    /// The best one value for all leaves.
    pub fn constant(leaves: &[Sums]) -> Self {
        let zero = leaves.iter().copied().sum::<Sums>().mean().round() as i32;
        Scale { zero, ..Scale::default() }.round(&[])
    }

    pub fn values(&self) -> [i32; LEAVES] {
        self.levels.map(|level| self.scale.zero + (i32::from(level) << self.scale.exponent))
    }

    /// How far they lower the sum of squared errors.
    pub fn gain(&self, leaves: &[Sums]) -> f64 {
        leaves.iter().zip(self.values()).map(|(leaf, value)| leaf.gain(value.into())).sum()
    }

    /// The levels whose gain most exceeds the `charge` for their bits, on a scale that is next to
    /// `near`, or on any if that has no bits. `order` may move the leaves' weighted means first.
    pub fn fit(
        leaves: &[Sums],
        order: impl Fn(&mut [f64], &[f64]),
        near: Scale,
        charge: impl Fn(u32) -> f64,
    ) -> Self {
        let weights: Vec<f64> =
            leaves.iter().map(|leaf| leaf.weight + f64::from(PRIOR_WEIGHT)).collect();
        let mut means: Vec<f64> =
            leaves.iter().zip(&weights).map(|(leaf, weight)| leaf.sum / weight).collect();
        order(&mut means, &weights);
        let [low, high] =
            [f64::min, f64::max].map(|pick| means.iter().copied().fold(means[0], pick));
        let (widths, around) = match near.bits {
            0 => (1..=MAX_BITS, Scale::covering(low, high)),
            bits => ((bits - 1).max(1)..=(bits + 1).min(MAX_BITS), near),
        };
        // Leaves that are all alike gain the same on any scale, which must not let it grow without end.
        let needed = Scale::covering(low, high);
        let span = (around.bits + around.exponent).min(needed.bits + needed.exponent + SPARE_BITS);
        // The leaf with the most rows had best be exact.
        let fullest = leaves.iter().zip(&means).max_by(|a, b| a.0.weight.total_cmp(&b.0.weight));
        let anchor = fullest.map_or(0.0, |(_, mean)| *mean);
        let scales = widths.flat_map(|bits| {
            (span - 1..=span + 1).flat_map(move |span| {
                let scale = Scale { bits, exponent: span.saturating_sub(bits), zero: 0 };
                let (unit, range) = (scale.unit(), scale.unit() * scale.top());
                let starts = [low, high - range, anchor - range / 2.0, (low + high - range) / 2.0];
                let aligned = starts.map(|zero| anchor + ((zero - anchor) / unit).round() * unit);
                let zeros = aligned.into_iter().chain([near.zero.into(), starts[3]]);
                zeros.map(move |zero| Scale { zero: zero as i32, ..scale })
            })
        });
        let fitted = scales.map(|scale| {
            let levels = scale.round(&means).centred(leaves).scale.round(&means).centred(leaves);
            (levels.gain(leaves) - charge(scale.bits), levels)
        });
        fitted.max_by(|a, b| a.0.total_cmp(&b.0)).expect("some scale is tried").1
    }

    /// Moves the zero so that the mean error is none.
    fn centred(mut self, leaves: &[Sums]) -> Self {
        let left = leaves.iter().zip(self.values());
        let left =
            left.map(|(leaf, v)| Sums { sum: leaf.sum - leaf.weight * f64::from(v), ..*leaf });
        self.scale.zero += left.sum::<Sums>().mean().round() as i32;
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_stays_near_its_values_however_often_it_is_fitted() {
        let leaves = [Sums { weight: 16.0, sum: 800.0 }; 2];
        let refit = |near, _| Levels::fit(&leaves, |_, _| {}, near, |_| 0.0).scale;
        let scale = (0..100).fold(Scale::default(), refit);
        assert!(scale.unit() * scale.top() < 256.0, "{scale:?}");
    }
}
