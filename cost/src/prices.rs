//! What the parts of a model cost, as the optimisers see them.

use crate::{Fabric, mcu};

/// The one value that all of an optimiser's prices come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prices {
    /// In the sites of a fabric.
    Fpga(&'static Fabric),
    /// In [`mcu::Cost::price`]. Bit widths are nearly free.
    Mcu,
}

impl Prices {
    /// What is free is charged this, so that none of it is kept for nothing.
    const FREE_SPLIT: f64 = 0.05;
    const FREE_BIT: f64 = 0.1;

    /// The fabric whose comparators ports are placed for. A processor has no use for that, and
    /// takes the usual one.
    pub fn fabric(&self) -> &'static Fabric {
        match *self {
            Prices::Fpga(fabric) => fabric,
            Prices::Mcu => &Fabric::ULTRASCALE_PLUS,
        }
    }

    /// A tree's leaves of so many bits, and their share of the sum that they enter.
    pub fn leaves(&self, bits: u32) -> f64 {
        match self {
            _ if bits == 0 => 0.0,
            Prices::Fpga(f) => f64::from(bits) * f.table_bit[f.table_inputs] + f.summed_bit,
            Prices::Mcu => Self::FREE_BIT * f64::from(bits),
        }
    }

    /// Finding the leaf of a tree, from the results of its distinct `comparators`.
    pub fn tree(&self, depth: usize, splits: usize, comparators: usize) -> f64 {
        match self {
            Prices::Fpga(f) if comparators <= f.table_inputs => Self::FREE_SPLIT * splits as f64,
            Prices::Fpga(f) => f.merged_split * (splits + 1 - f.table_inputs) as f64,
            Prices::Mcu => mcu::tree(depth, splits).price(),
        }
    }

    /// A threshold, which is fine if it lies between the codes of its port's top bits.
    pub fn threshold(&self, is_fine: bool) -> f64 {
        match self {
            Prices::Fpga(fabric) if is_fine => fabric.fine_comparator(),
            Prices::Fpga(fabric) => fabric.comparator(fabric.table_inputs),
            Prices::Mcu => mcu::feature(17).price() - mcu::feature(16).price(),
        }
    }

    /// The comparison of so many low bits, which fine thresholds share.
    pub fn low_bits(&self, bits: u32) -> f64 {
        match self {
            Prices::Fpga(fabric) => fabric.comparator(bits as usize),
            Prices::Mcu => 0.0,
        }
    }

    /// What is saved, in a layer and the one before it, when no filter reads an input channel of
    /// so many `pixels`. On an FPGA its `weights` are priced digit by digit, and not here.
    pub fn channel(&self, weights: usize, positions: usize, pixels: usize) -> f64 {
        match self {
            Prices::Fpga(fabric) => fabric.neuron() * pixels as f64,
            Prices::Mcu => 2.0 * mcu::layer(weights, 1, positions).price(),
        }
    }
}
