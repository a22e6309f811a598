//! What comes before a deep set (Zaheer and others, 2017): its particles, and which are there.
//!
//! A missing particle has 0 or a missing value in every feature. It adds the same constant to the
//! sum over the set wherever it stands, so the scores depend on the other particles alone.

use trigsmith_common::require;
use trigsmith_model::{Function, Model, Op, Window};

use super::Scaling;
use crate::{Result, Sample};

/// A particle counts as wholly there once its features are this many spreads from 0 in all. A
/// ramp, unlike a step, does not turn a port's rounding into a jump.
const PRESENT: f64 = 1.0 / 8.0;

/// Appends what prepares the particles to `model`, and gives the sample as that leaves it.
pub(super) fn prepare(sample: &Sample, particles: usize, model: &mut Model) -> Result<Sample> {
    let width = sample.width();
    require(particles > 0 && width.is_multiple_of(particles), || {
        format!("[[particles={particles}]] does not divide the events' {width} features")
    })?;
    let channels = width / particles;
    if (0..width).any(|feature| sample.has_missing(feature)) {
        model.accepts_missing = true;
        model.push(Op::Fill { input: model.output(), values: vec![0.0] });
    }
    let is_missing = |particle: &[f32]| particle.iter().all(|&x| x == 0.0 || x.is_nan());
    if sample.rows().any(|row| row.chunks(channels).any(is_missing)) {
        // One more feature says whether a particle is there, as 0 may be an ordinary value too.
        let (features, scaling) = (model.output(), Scaling::of_features(sample, channels));
        let weight = |(&spread, &mean): (&f64, &f64)| match spread.max(mean.abs()) {
            0.0 => 0.0,
            size => (1.0 / (PRESENT * size)) as f32,
        };
        let weights = scaling.spreads.iter().zip(&scaling.means).map(weight).collect();
        let input = model
            .push(Op::Apply { input: features, function: Function::LeakyRelu { slope: -1.0 } });
        let window = Window::new([1, particles], channels, [1, 1]);
        let input = model.push(Op::Convolution { input, window, weights, bias: vec![0.0] });
        let present =
            model.push(Op::Apply { input, function: Function::Clip { min: 0.0, max: 1.0 } });
        let input = model.push(Op::Concat { inputs: vec![features, present] });
        let of_particle = |at: usize| (at * channels..(at + 1) * channels).chain([width + at]);
        model.push(Op::Gather { input, indices: (0..particles).flat_map(of_particle).collect() });
    }
    Ok(if model.ops.len() == 1 { sample.clone() } else { sample.through(model) })
}
