//! Sizes a design from its program alone, in one pass over the constants.

use super::matrix::{DSP_DIGITS, digits};
use super::{Multipliers, Options};
use crate::fixed::{Op, Program, Range, Value};
use crate::{Error, Result};

/// The largest FPGAs that triggers use, such as the VU13P, have 1.7 million LUTs and 12,288 DSPs.
const MAX_LUTS: u64 = 2_000_000;
const MAX_MULTIPLIERS: u64 = 12_288;

/// Each product is still written out under `--reuse`.
const MAX_PRODUCTS: u64 = 2_000_000;

/// After sharing, a large matrix takes about one LUT for this many bits that are summed.
const SUMMED_BITS_PER_LUT: u64 = 3;

/// How much there is to compute.
#[derive(Default)]
pub(super) struct Size {
    /// Products by constants other than 0, and those of them that a DSP block would take.
    pub products: u64,
    wide_products: u64,
    /// The bits that are summed for those products, and for everything else.
    product_bits: u64,
    other_bits: u64,
    /// The LUTs of trees, tables and saturation.
    logic: u64,
}

/// Refuses a design that is plainly too large for any FPGA. It takes no longer than reading it.
pub fn check_size(program: &Program, options: &Options) -> Result<()> {
    Size::of(program).check(options)
}

impl Size {
    pub fn of(program: &Program) -> Self {
        let mut size = Size::default();
        let total = |ranges: &[Range]| ranges.iter().map(|r| u64::from(r.bits())).sum::<u64>();
        let mean = |value: &Value| {
            total(program.ranges(*value)).div_ceil(program.ranges(*value).len() as u64)
        };
        for (index, op) in program.ops.iter().enumerate() {
            let results = program.ranges(Value(index));
            match op {
                Op::Inputs | Op::Gather { .. } | Op::Concat { .. } | Op::Wrap { .. } => {}
                Op::Matrix { input, weights, .. } => size.add_products(weights, 1, mean(input)),
                Op::Convolution { input, window, weights, .. } => {
                    size.add_products(weights, window.positions() as u64, mean(input));
                }
                Op::Forest { forest, .. } => {
                    for tree in &forest.trees {
                        let leaves = Range::of(tree.leaves.iter().copied());
                        let tables = tree.width * tree.splits.len().div_ceil(40);
                        size.other_bits += tables as u64 * u64::from(leaves.bits());
                        size.logic += tree.splits.len() as u64;
                    }
                }
                Op::Multiply { left, right } => {
                    size.other_bits += 2 * mean(left) * mean(right) * results.len() as u64;
                }
                Op::Pool { input, window, .. } => {
                    let taps = (window.kernel[0] * window.kernel[1] * results.len()) as u64;
                    size.other_bits = size.other_bits.saturating_add(taps * mean(input));
                }
                Op::Table { input, .. } => {
                    let codes = program.ranges(*input).iter().map(|r| r.high.abs_diff(r.low));
                    size.logic += total(results) + codes.sum::<u64>() / 16;
                }
                Op::Argmax { input } => size.logic += 2 * total(program.ranges(*input)),
                _ => size.logic += total(results),
            }
        }
        size
    }

    fn add_products(&mut self, weights: &[i32], uses: u64, input_bits: u64) {
        for count in weights.iter().map(|&weight| digits(weight.into())) {
            self.products += u64::from(count > 0) * uses;
            self.wide_products += u64::from(count >= DSP_DIGITS) * uses;
            self.product_bits += u64::from(count) * input_bits * uses;
        }
    }

    pub fn summed_bits(&self) -> u64 {
        self.product_bits.saturating_add(self.other_bits)
    }

    pub fn check(&self, options: &Options) -> Result<()> {
        let (products, reuse) = (self.products, u64::from(options.interval()));
        let summed = if reuse > 1 { self.other_bits } else { self.summed_bits() };
        let luts = self.logic + summed / SUMMED_BITS_PER_LUT;
        let multipliers = match options.multipliers {
            _ if reuse > 1 => products.div_ceil(reuse),
            Multipliers::Dsp => self.wide_products,
            Multipliers::Lut => 0,
        };
        let excess = if luts > MAX_LUTS {
            format!(
                "it needs about {:.1} million LUTs, and the largest have 1.7 million",
                luts as f64 / 1e6
            )
        } else if multipliers > MAX_MULTIPLIERS {
            format!("it needs {multipliers} multipliers, and the largest have {MAX_MULTIPLIERS}")
        } else if products > MAX_PRODUCTS {
            format!("it has {products} products for each event, and the limit is {MAX_PRODUCTS}")
        } else {
            return Ok(());
        };
        let reuse_helps = products <= MAX_PRODUCTS
            && self.logic + self.other_bits / SUMMED_BITS_PER_LUT <= MAX_LUTS;
        let needed = products.div_ceil(MAX_MULTIPLIERS).max(2);
        let way_out = match reuse_helps {
            true => format!(
                ", or share multipliers among its {products} products in HLS with [[reuse={needed}]] or more"
            ),
            false => String::new(),
        };
        Err(Error::invalid(format!(
            "the design is too large for any FPGA: {excess}. Train a smaller model, shrink this one with [[tolerance]]{way_out}"
        )))
    }
}
