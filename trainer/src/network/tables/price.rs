//! What a table costs in LUTs, as a smooth function that training can follow.

/// The LUTs for each output bit of a table that `index_bits` bits select from, with the adder that
/// takes it. Up to five bits fit in the adder's own LUT; Yosys splits many LUTs of six; each bit
/// past that doubles the table.
pub(super) fn per_bit(index_bits: u32) -> f32 {
    match index_bits {
        0..=5 => 1.1 + 0.02 * (index_bits as f32 - 5.0),
        6 => 2.1,
        7 => 4.0,
        _ => 7.0,
    }
}

/// The LUTs for the carries that a table adds to its sum.
const PER_TABLE: f32 = 1.0;

/// The width of a table whose values span `levels` units.
pub(super) fn bits(levels: f32) -> f32 {
    libm::log2f(1.0 + levels)
}

pub(super) fn table(per_bit: f32, levels: f32) -> f32 {
    per_bit * bits(levels) + PER_TABLE * levels / (1.0 + levels)
}

/// The derivative of [`table`] by the logarithm of `levels`.
#[inline(always)]
pub(super) fn table_slope(per_bit: f32, levels: f32) -> f32 {
    (per_bit * std::f32::consts::LOG2_E + PER_TABLE / (1.0 + levels)) * levels / (1.0 + levels)
}
