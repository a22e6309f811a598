//! The learned scaling of features and targets, which the model stores so that users give raw values.

use trigsmith_common::Moments;
use trigsmith_model::{Model, Op, repeating};

use crate::Sample;

/// The mean and spread of each channel. Values take the channels in turn, so an image's pixels
/// share them and a convolution sees the same units everywhere.
pub struct Scaling {
    /// One for each channel.
    pub means: Vec<f64>,
    /// One for each channel; 0 if it never varies.
    pub spreads: Vec<f64>,
    has_missing: bool,
}

impl Scaling {
    /// Leaves values as they are.
    pub fn none() -> Self {
        Scaling { means: vec![0.0], spreads: vec![1.0], has_missing: false }
    }

    /// That of a sample's features.
    pub fn of_features(sample: &Sample, channels: usize) -> Self {
        Scaling::of(channels, sample.weights(), |event| sample.row(event).iter().copied())
    }

    /// That of a sample's targets.
    pub fn of_targets(sample: &Sample, channels: usize) -> Self {
        let targets = |event| (0..sample.outputs()).map(move |output| sample.target(event, output));
        Scaling::of(channels, sample.weights(), targets)
    }

    fn of<R: Iterator<Item = f32>>(
        channels: usize,
        weights: &[f32],
        row: impl Fn(usize) -> R,
    ) -> Self {
        let (mut all, mut has_missing) = (vec![Moments::default(); channels], false);
        for (event, weight) in weights.iter().map(|weight| f64::from(weight.abs())).enumerate() {
            for (x, channel) in row(event).zip((0..channels).cycle()) {
                has_missing |= x.is_nan();
                all[channel].add(x.into(), if x.is_nan() { 0.0 } else { weight });
            }
        }
        let spread = |all: &Moments| {
            let is_constant = all.deviation() <= 1e-9 * all.mean.abs();
            (all.mean, if is_constant { 0.0 } else { all.deviation() })
        };
        let (means, spreads) = all.iter().map(spread).unzip();
        Scaling { means, spreads, has_missing }
    }

    /// The mean and spread of the value at an index.
    pub fn of_value(&self, index: usize) -> (f64, f64) {
        (*repeating(&self.means, index), *repeating(&self.spreads, index))
    }

    /// Centres and scales one event's values. One that is missing, or never varies, becomes 0.
    pub fn standardise<'a>(
        &'a self,
        values: impl Iterator<Item = f32> + 'a,
    ) -> impl Iterator<Item = f32> + 'a {
        values.enumerate().map(|(index, x)| self.standardiser(index)(x))
    }

    /// The same for the values at one index, of any events.
    pub fn standardiser(&self, index: usize) -> impl Fn(f32) -> f32 + use<> {
        let (mean, spread) = self.of_value(index);
        move |x| {
            let standard = ((f64::from(x) - mean) / spread) as f32;
            if x.is_nan() || spread == 0.0 { 0.0 } else { standard }
        }
    }

    /// Appends [`Scaling::standardise`] to a model.
    pub fn export(&self, model: &mut Model) {
        if self.has_missing {
            model.accepts_missing = true;
            model.push(Op::Fill { input: model.output(), values: self.means.clone() });
        }
        let inverse = |&spread: &f64| if spread == 0.0 { 0.0 } else { 1.0 / spread };
        let scale: Vec<f64> = self.spreads.iter().map(inverse).collect();
        let shift = self.means.iter().zip(&scale).map(|(mean, scale)| -mean * scale).collect();
        model.push(Op::Affine { input: model.output(), scale, shift });
    }

    /// Appends the way back from standardised values to a model.
    pub fn export_inverse(&self, model: &mut Model) {
        if self.means != [0.0] || self.spreads != [1.0] {
            let (scale, shift) = (self.spreads.clone(), self.means.clone());
            model.push(Op::Affine { input: model.output(), scale, shift });
        }
    }
}
