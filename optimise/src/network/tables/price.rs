//! What a table costs in LUTs, as a smooth function that training can follow.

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slope_matches_finite_differences() {
        for levels in [0.2, 1.0, 7.0, 300.0] {
            let at = |change: f32| table(2.2, levels * libm::expf(change));
            let difference = (at(0.01) - at(-0.01)) / 0.02;
            assert!((difference - table_slope(2.2, levels)).abs() < 1e-3, "{levels}");
        }
    }
}
