//! Drops a layer's input channels and rounds its weights to few signed digits, one input at a time.
//! The inputs that are left make up for each error as well as their correlations let them (optimal
//! brain surgery; Hassibi and Stork, 1992), and the bias makes up for its mean.

use ndarray::{Array1, Array2};
use rayon::prelude::*;
use trigsmith_cost::{area, mcu};
use trigsmith_model::Op;

use super::survey::{Block, Element, Survey};
use super::widths;
use crate::shrink::Target;

/// The share of each variance that is added to it, lest chance correlations be trusted.
const DAMPING: f64 = 0.003;
/// No digit is smaller than this share of its filter's largest term, which bounds the sum's width.
const FINEST: f64 = 1.0 / 2048.0;

/// A dense or convolution layer, with what is known about it.
pub(super) struct Layer<'a> {
    weights: &'a mut [f32],
    bias: &'a mut [f64],
    positions: usize,
    inputs: Vec<Element>,
    outputs: Vec<Element>,
    blocks: &'a [Block],
    /// The number of multiplications for each of an input channel's elements.
    fan_out: f64,
    pixels: usize,
}

/// One block's weights while they are rounded.
struct Surgery<'a> {
    block: &'a Block,
    /// A row for each input, and a column for each filter.
    weights: Array2<f64>,
    /// The inverse covariance of the inputs whose weights are not yet final.
    inverse: Array2<f64>,
    open: Vec<usize>,
}

impl<'a> Layer<'a> {
    pub fn of(op: &'a mut Op, index: usize, survey: &'a Survey) -> Option<Self> {
        let (input, channels, positions, weights, bias) = match op {
            Op::Dense { input, weights, bias } => {
                (input, weights.len() / bias.len(), 1, weights, bias)
            }
            Op::Convolution { input, window, weights, bias } => {
                (input, window.channels, window.positions(), weights, bias)
            }
            _ => return None,
        };
        let elements = survey.values[input.0].len();
        Some(Layer {
            inputs: survey.channels(input.0, channels),
            outputs: survey.channels(index, bias.len()),
            blocks: &survey.blocks[index],
            fan_out: (positions * weights.len()) as f64 / elements as f64,
            pixels: elements / channels,
            weights,
            bias,
            positions,
        })
    }

    pub fn round(self, target: Target, worth: f64) {
        let len = self.weights.len() / self.bias.len();
        let spreads: Vec<f64> = self.inputs.iter().map(|input| input.variance.sqrt()).collect();
        let largest = |filter: &[f32]| {
            filter
                .iter()
                .zip(spreads.iter().cycle())
                .map(|(&w, spread)| f64::from(w.abs()) * spread)
                .fold(0.0, f64::max)
        };
        let floors: Vec<f64> =
            self.weights.chunks(len).map(|filter| FINEST * largest(filter)).collect();
        let operate = |block| {
            let mut surgery = Surgery::new(block, self.weights, len);
            self.drop_channels(&mut surgery, worth * self.channel_price(target));
            if target == Target::Fpga {
                self.round_digits(&mut surgery, &floors, worth);
            }
            surgery.weights
        };
        let rounded: Vec<Array2<f64>> = self.blocks.par_iter().map(operate).collect();
        for (block, rounded) in self.blocks.iter().zip(rounded) {
            for ((at, filter), &new) in rounded.indexed_iter() {
                let old = std::mem::replace(
                    &mut self.weights[filter * len + block.inputs[at]],
                    new as f32,
                );
                self.bias[filter] += (f64::from(old) - new) * block.means[at];
            }
        }
    }

    /// What is saved, here and in the layer before, when no filter reads an input channel.
    fn channel_price(&self, target: Target) -> f64 {
        let weights = self.weights.len() / self.inputs.len();
        match target {
            // Its digits are priced one by one, so this is only the channel's own sum and clamp.
            Target::Fpga => 20.0 * self.pixels as f64,
            Target::Mcu => 2.0 * mcu::layer(weights, 1, self.positions).price(),
        }
    }

    fn drop_channels(&self, surgery: &mut Surgery, allowed: f64) {
        let damage = |surgery: &Surgery, taps: &[usize]| -> f64 {
            let of_tap = |&at: &usize| {
                let weights = surgery.weights.row(at);
                let squares = weights.iter().zip(&self.outputs).map(|(w, o)| o.sensitivity * w * w);
                squares.sum::<f64>() / surgery.inverse[[at, at]]
            };
            taps.iter().map(of_tap).sum()
        };
        let taps = self.weights.len() / self.bias.len() / self.inputs.len();
        let places = surgery.open.clone();
        let mut channels: Vec<(f64, &[usize])> =
            places.chunks_exact(taps).map(|taps| (damage(surgery, taps), taps)).collect();
        channels.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, taps) in channels {
            if damage(surgery, taps) < allowed {
                taps.iter().for_each(|&at| surgery.fix(at, Array1::zeros(self.bias.len())));
            }
        }
    }

    fn round_digits(&self, surgery: &mut Surgery, floors: &[f64], worth: f64) {
        let mut order = surgery.open.clone();
        let energy = |at: usize| {
            surgery.block.covariance[[at, at]]
                * surgery.weights.row(at).dot(&surgery.weights.row(at))
        };
        order.sort_by_cached_key(|&at| std::cmp::Reverse(energy(at).to_bits()));
        for at in order {
            let input = &self.inputs[surgery.block.inputs[at] % self.inputs.len()];
            let bits =
                widths::bits(input, self.pixels as f64 * widths::per_bit(self.fan_out), worth);
            let digit_price = worth * self.positions as f64 * (area::SUMMED_BIT * bits + 0.5);
            let rounded = Array1::from_shape_fn(self.bias.len(), |filter| {
                let stiffness = self.outputs[filter].sensitivity / surgery.inverse[[at, at]];
                let finest = floors[filter] / input.variance.sqrt();
                few_digits(surgery.weights[[at, filter]], digit_price / stiffness, finest)
            });
            surgery.fix(at, rounded);
        }
    }
}

impl<'a> Surgery<'a> {
    fn new(block: &'a Block, weights: &[f32], len: usize) -> Self {
        let shape = (block.inputs.len(), weights.len() / len);
        let weights = Array2::from_shape_fn(shape, |(at, filter)| {
            f64::from(weights[filter * len + block.inputs[at]])
        });
        let mut inverse = block.covariance.clone();
        inverse.diag_mut().mapv_inplace(|variance| variance * (1.0 + DAMPING) + 1e-100);
        invert(&mut inverse);
        Surgery { block, weights, inverse, open: (0..shape.0).collect() }
    }

    /// Makes one input's weights final, and moves the open ones to make up for the change.
    fn fix(&mut self, at: usize, weights: Array1<f64>) {
        self.open.retain(|&other| other != at);
        let (error, pivot) = (&self.weights.row(at) - &weights, self.inverse.row(at).to_owned());
        self.weights.row_mut(at).assign(&weights);
        for &other in &self.open {
            let share = pivot[other] / pivot[at];
            self.weights.row_mut(other).scaled_add(-share, &error);
            self.inverse.row_mut(other).scaled_add(-share, &pivot);
        }
    }
}

/// Inverts a positive definite matrix by Gauss-Jordan elimination.
fn invert(matrix: &mut Array2<f64>) {
    for at in 0..matrix.nrows() {
        let scale = std::mem::replace(&mut matrix[[at, at]], 1.0);
        let pivot = &matrix.row(at) / scale;
        for mut row in matrix.rows_mut() {
            let share = std::mem::take(&mut row[at]);
            row.scaled_add(-share, &pivot);
        }
        matrix.row_mut(at).assign(&pivot);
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
