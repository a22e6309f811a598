//! Delays in picoseconds, each with its share of wiring.
//!
//! They are round figures for a mid-grade UltraScale+ device, not fitted to a vendor's tool.

use crate::area::LUT_INPUTS;

/// What a register takes from each clock period: its output delay, its set-up time and skew.
pub const REGISTER: u32 = 450;

/// One LUT, and the wire to it.
const LUT: u32 = 500;

/// One level of a netlist's logic. Synthesis regroups such levels into half as many again, and
/// duplicates much of their logic if they are on the slowest path.
pub const LOGIC: u32 = LUT * 3 / 2;

/// A DSP block with no registers inside it, or two that are cascaded for a wide product.
pub const MULTIPLIER: u32 = 3_300;

/// An adder: a LUT, the way on to the carry chain and off it, and the chain.
pub fn adder(width: u32) -> u32 {
    LUT + 180 + 10 * width
}

/// The LUTs one after another in a table with this many address bits.
pub fn table_levels(inputs: usize) -> u32 {
    1 + inputs.saturating_sub(LUT_INPUTS).div_ceil(2) as u32
}
