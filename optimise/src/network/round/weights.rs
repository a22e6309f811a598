//! Drops a layer's input channels and rounds its weights to few signed digits (CSD). The
//! quantiser's rounder makes up for each error, and the bias for its mean.

use trigsmith_codegen::quantise::{Calibration, Rounder, round_weights};
use trigsmith_cost::Prices;
use trigsmith_model::{Op, Value, Window};

use super::{channels, widths};

/// The share of each variance that is added to it, lest chance correlations be trusted.
const DAMPING: f64 = 0.003;
/// No digit is smaller than this share of its filter's largest term, which bounds the sum's width.
const FINEST: f64 = 1.0 / 2048.0;

/// Rounds the operation `node`, if it is a dense or convolution layer.
pub(super) fn round(
    op: &mut Op,
    node: Value,
    calibration: &Calibration,
    prices: &Prices,
    multiplier: f64,
) {
    let (input, window, weights, bias) = match op {
        Op::Dense { input, weights, bias } => {
            (*input, Window::new([1, 1], weights.len() / bias.len(), [1, 1]), weights, bias)
        }
        Op::Convolution { input, window, weights, bias } => (*input, window.clone(), weights, bias),
        _ => return,
    };
    let inputs = channels(calibration, input.0, window.channels);
    let (len, positions, pixels) =
        (window.filter_len(), window.positions(), window.image[0] * window.image[1]);
    let largest_term = |filter: &[f32]| {
        let terms = filter
            .iter()
            .zip(inputs.iter().cycle())
            .map(|(&w, x)| f64::from(w.abs()) * x.variance.sqrt());
        terms.fold(0.0, f64::max)
    };
    let floors: Vec<f64> =
        weights.chunks(len).map(|filter| FINEST * largest_term(filter)).collect();
    let per_channel = weights.len() / inputs.len();

    let drop_channels = |rounder: &mut Rounder| {
        let damage = |rounder: &Rounder, taps: &[usize]| {
            taps.iter().map(|&at| rounder.saliency(at)).sum::<f64>()
        };
        let open = rounder.open().to_vec();
        let mut channels: Vec<_> = open
            .chunks_exact(len / inputs.len())
            .map(|taps| (damage(rounder, taps), taps))
            .collect();
        channels.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, taps) in channels {
            if damage(rounder, taps) < multiplier * prices.channel(per_channel, positions, pixels) {
                taps.iter().for_each(|&at| rounder.fix(at, |_, _, _| 0.0));
            }
        }
    };
    let choose = |rounder: &mut Rounder| {
        drop_channels(rounder);
        let Prices::Fpga(fabric) = prices else { return };
        let per_bit = pixels as f64
            * widths::per_bit(fabric, (positions * per_channel) as f64 / pixels as f64);
        for at in rounder.largest_first() {
            let input = &inputs[rounder.place(at) % inputs.len()];
            let luts = positions as f64
                * (fabric.summed_bit * widths::bits(input, per_bit, multiplier) + 0.5);
            rounder.fix(at, |filter, weight, curvature| {
                few_digits(
                    weight,
                    multiplier * luts / curvature,
                    floors[filter] / input.variance.sqrt(),
                )
            });
        }
    };
    let blocks = calibration.blocks(node, input, &window);
    let (rounded, _) = round_weights(weights, blocks, |_, variance| DAMPING * variance, choose);
    for (&place, mean) in blocks.iter().flat_map(|block| block.places.iter().zip(&block.means)) {
        for (at, bias) in (place..).step_by(len).zip(bias.iter_mut()) {
            *bias += (f64::from(weights[at]) - rounded[at]) * mean;
            weights[at] = rounded[at] as f32;
        }
    }
}

/// A sum of signed powers of two near `weight`, each of which lowers the squared error by `price`.
fn few_digits(weight: f64, price: f64, finest: f64) -> f64 {
    let mut left = weight;
    loop {
        // The nearest power of two has the exponent of 4/3 of the number.
        let digit = f64::from_bits((left * (4.0 / 3.0)).to_bits() & (0xfff << 52));
        if left * left - (left - digit).powi(2) > price && digit.abs() >= finest {
            left -= digit;
        } else {
            return weight - left;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_takes_digits_while_they_pay() {
        let at_price = |price| few_digits(-7.25, price, 0.0);
        assert_eq!([60.0, 1.0, 0.1, 0.01].map(at_price), [0.0, -8.0, -7.0, -7.25]);
        assert_eq!(few_digits(-7.25, 0.0, 0.5), -7.0);
    }
}
