//! The scales that QKeras fits to each output channel of a kernel. They are not in its files.

use crate::Result;
use crate::keras::config::Layer;
use crate::net::{Cell, Tensor};

/// What Keras adds before it divides or takes a logarithm.
pub const EPSILON: f64 = 1e-7;
/// How often a scale and its codes are fitted to each other.
const ROUNDS: f64 = 5.0;

pub fn sign(x: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x.signum() }
}

/// The weights, as codes times each channel's scale. Each entry of a vector is a channel, and starts
/// from the largest of them all.
pub fn fitted(quantiser: Layer, alpha: &str, x: &Tensor) -> Result<Tensor> {
    let is_power = match alpha {
        _ if !x.is_constant() || x.rank() == 0 => {
            unsupported!(
                "an `alpha` of {alpha:?} is supported on weights alone, as it depends on all that it is given"
            )
        }
        "auto_po2" => true,
        "auto" => false,
        _ => unsupported!("the `alpha` {alpha:?} is not supported"),
    };
    let (numbers, channels) = (x.numbers()?, x.shape()[x.rank() - 1]);
    let mut cells = x.cells().to_vec();
    let largest_of = |all: &[f64]| all.iter().fold(0.0, |most, weight| weight.abs().max(most));
    let shared = (x.rank() == 1).then(|| largest_of(&numbers));
    for channel in 0..channels {
        let weights: Vec<f64> = numbers[channel..].iter().step_by(channels).copied().collect();
        let largest = shared.unwrap_or_else(|| largest_of(&weights));
        let (codes, step) = fit(quantiser, is_power, &weights, largest);
        if !step.is_finite() {
            invalid!("a weight is infinite or NaN");
        }
        for (cell, code) in cells[channel..].iter_mut().step_by(channels).zip(codes) {
            *cell = Cell::Coded { code: code as i32, step: if step > 0.0 { step } else { 1.0 } };
        }
    }
    Tensor::new(x.shape(), cells)
}

/// One channel's codes and scale.
fn fit(quantiser: Layer, is_power: bool, weights: &[f64], largest: f64) -> (Vec<f64>, f64) {
    let unit = libm::exp2(quantiser.number("integer").unwrap_or(0.0));
    let weights: Vec<f64> = weights.iter().map(|weight| weight / unit).collect();
    let largest = largest / unit;
    let tidy = |scale: f64| match is_power {
        true => libm::exp2(libm::log2(scale + EPSILON).round_ties_even()),
        false => f64::from(scale as f32),
    };
    let top = libm::exp2(quantiser.number("bits").unwrap_or(8.0).min(31.0) - 1.0) - 1.0;
    let low = if quantiser.flag("use_01", false) { 0.0 } else { -1.0 };
    let code = |weight: f64, scale: f64| match quantiser.class() {
        "binary" if weight >= 0.0 => 1.0,
        "binary" => low,
        "ternary" => sign(weight) * f64::from(weight.abs() > scale / 2.0),
        _ => sign(weight) * (weight.abs() / scale + 0.5).floor().min(top),
    };
    let codes_for = |scale: f64| Vec::from_iter(weights.iter().map(|&weight| code(weight, scale)));
    let (first, rounds) = match quantiser.class() {
        "binary" => (1.0, 1.0),
        "ternary" => (2.0 * largest / 3.0, quantiser.number("number_of_unrolls").unwrap_or(ROUNDS)),
        _ => (largest / top, if is_power { ROUNDS } else { 0.0 }),
    };
    let mut scale = tidy(first);
    let mut codes = codes_for(scale);
    for _ in 0..rounds.min(100.0) as usize {
        codes = codes_for(scale);
        let mean = |other: &[f64]| {
            codes.iter().zip(other).map(|(a, b)| a * b).sum::<f64>() / codes.len() as f64
        };
        scale = tidy(mean(&weights) / (mean(&codes) + EPSILON));
    }
    (codes, scale * unit)
}
