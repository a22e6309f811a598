//! What the parts of a model cost, as the optimisers see them.

use crate::{area, mcu};

/// The one value that all of an optimiser's prices come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prices {
    /// In the LUTs of a fabric.
    Fpga(Fabric),
    /// In [`mcu::Cost::price`]. Bit widths are nearly free.
    Mcu,
}

/// A family of FPGAs. All figures are LUTs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fabric {
    /// The inputs of one LUT.
    pub lut_inputs: usize,
    /// The inputs that a position of an adder has left to compute an addend with.
    pub addend_inputs: usize,
    /// Each bit that enters a long sum.
    pub summed_bit: f64,
    /// Each bit of a table with so many index bits, with the adder that takes it.
    pub table_bit: [f64; 9],
    /// Each split of a tree that has too many comparators to be one table.
    pub merged_split: f64,
    /// One more bit on a factor, or on the argument of a function.
    pub factor_bit: f64,
    /// A neuron's own sum and clamp.
    pub neuron: f64,
}

impl Fabric {
    /// UltraScale+, as Yosys maps it. Up to five index bits fit in an adder's own LUT; Yosys splits
    /// many LUTs of six; each bit past that doubles a table. Multiplexers merge three to a LUT.
    pub const ULTRASCALE: Fabric = Fabric {
        lut_inputs: area::LUT_INPUTS,
        addend_inputs: area::ADDEND_INPUTS,
        summed_bit: area::SUMMED_BIT,
        table_bit: [1.05, 1.07, 1.09, 1.11, 1.13, 1.15, 2.2, 4.2, 7.3],
        merged_split: 0.55,
        factor_bit: 12.0,
        neuron: 20.0,
    };

    /// One bit of logic that reads each of its inputs once, such as a comparison with a constant.
    pub fn logic(&self, inputs: usize) -> u64 {
        inputs.saturating_sub(1).div_ceil(self.lut_inputs - 1) as u64
    }
}

impl Prices {
    /// What is free is charged this, so that none of it is kept for nothing.
    const FREE_SPLIT: f64 = 0.05;
    const FREE_BIT: f64 = 0.1;

    /// The fabric whose comparators ports are placed for. A processor has no use for that, and
    /// takes the usual one.
    pub fn fabric(&self) -> &Fabric {
        match self {
            Prices::Fpga(fabric) => fabric,
            Prices::Mcu => &Fabric::ULTRASCALE,
        }
    }

    /// A tree's leaves of so many bits, and their share of the sum that they enter.
    pub fn leaves(&self, bits: u32) -> f64 {
        match self {
            _ if bits == 0 => 0.0,
            Prices::Fpga(f) => f64::from(bits) * f.table_bit[f.addend_inputs] + f.summed_bit,
            Prices::Mcu => Self::FREE_BIT * f64::from(bits),
        }
    }

    /// Finding the leaf of a tree, from the results of its distinct `comparators`.
    pub fn tree(&self, depth: usize, splits: usize, comparators: usize) -> f64 {
        match self {
            Prices::Fpga(f) if comparators <= f.addend_inputs => Self::FREE_SPLIT * splits as f64,
            Prices::Fpga(f) => f.merged_split * (splits + 1 - f.addend_inputs) as f64,
            Prices::Mcu => mcu::tree(depth, splits).price(),
        }
    }

    /// A threshold, and each LUT that compares its low bits.
    pub fn threshold(&self) -> [f64; 2] {
        match self {
            Prices::Fpga(_) => [1.0, 1.0],
            Prices::Mcu => [mcu::feature(17).price() - mcu::feature(16).price(), 0.0],
        }
    }

    /// What is saved, in a layer and the one before it, when no filter reads an input channel of
    /// so many `pixels`. On an FPGA its `weights` are priced digit by digit, and not here.
    pub fn channel(&self, weights: usize, positions: usize, pixels: usize) -> f64 {
        match self {
            Prices::Fpga(fabric) => fabric.neuron * pixels as f64,
            Prices::Mcu => 2.0 * mcu::layer(weights, 1, positions).price(),
        }
    }
}
