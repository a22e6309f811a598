//! What a model costs on a microcontroller.
//!
//! The figures follow the Cortex-M4 code that `--optimize speed` gives, as counted in QEMU. The
//! other cores take more instructions, in much the same proportions. Bit widths are nearly free.

use std::iter::Sum;
use std::ops::Add;

/// Time and space, both estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Instructions per event.
    pub instructions: f64,
    /// Code and constants.
    pub flash_bytes: f64,
}

impl Cost {
    /// One figure to minimise. An instruction is worth 32 bytes, so that time counts about twice as
    /// much as space in a typical forest.
    pub fn price(self) -> f64 {
        self.instructions + self.flash_bytes / 32.0
    }
}

/// A tree whose longest path has `depth` splits. Every event pays for that path.
pub fn tree(depth: usize, splits: usize) -> Cost {
    if splits == 0 {
        return Cost::default();
    }
    Cost { instructions: 2.0 * depth as f64 + 2.0, flash_bytes: 10.5 * splits as f64 + 5.0 }
}

/// Finding where one feature stands among its distinct `thresholds`.
pub fn feature(thresholds: usize) -> Cost {
    if thresholds == 0 {
        return Cost::default();
    }
    let steps = f64::from(thresholds.ilog2() + 1).min(4.0);
    Cost { instructions: 5.0 + 3.0 * steps, flash_bytes: 60.0 + 6.0 * thresholds as f64 }
}

/// A dense layer, or a convolution with `inputs` weights in each filter at so many `positions`,
/// with its activation. Zeros cost as much as other weights, so only whole neurons are worth dropping.
pub fn layer(inputs: usize, outputs: usize, positions: usize) -> Cost {
    let (pairs, outputs) = (inputs.div_ceil(2) as f64, outputs as f64);
    Cost {
        instructions: positions as f64 * (outputs * (1.28 * pairs + 2.5) + 5.0),
        flash_bytes: outputs * (9.0 * pairs + 12.0),
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost {
            instructions: self.instructions + other.instructions,
            flash_bytes: self.flash_bytes + other.flash_bytes,
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::default(), Cost::add)
    }
}
