//! Powers of two, and the grids that numbers lie on.

/// The largest power of two that is at most `x`, kept well inside the range of `f64`.
pub(super) fn power_below(x: f64) -> f64 {
    f64::from_bits(x.clamp(1e-150, 1e150).to_bits() >> 52 << 52)
}

/// The smallest power of two that is at least `x`.
pub(super) fn power_above(x: f64) -> f64 {
    let below = power_below(x);
    if below < x { 2.0 * below } else { below }
}

/// The exponent of [`power_below`].
pub(super) fn log2(x: f64) -> i32 {
    (power_below(x).to_bits() >> 52) as i32 - 1023
}

pub(super) fn is_power(x: f64) -> bool {
    power_below(x) == x
}

pub(super) fn is_whole(x: f64) -> bool {
    x.fract() == 0.0
}

/// The largest power of two that divides `x`. For zero it is infinite.
pub(super) fn lowest_bit(x: f64) -> f64 {
    let low_bit = (1u64 << x.to_bits().trailing_zeros().min(52)) as f64 * f64::EPSILON;
    if x == 0.0 { f64::INFINITY } else { power_below(x.abs()) * low_bit }
}

/// The largest power of two that divides every number, if that leaves each within `bits` bits.
/// Zeros alone give 1.
pub(super) fn exact_step(numbers: impl IntoIterator<Item = f64>, bits: i32) -> Option<f64> {
    let (mut step, mut largest) = (f64::INFINITY, 0.0f64);
    for x in numbers.into_iter().filter(|&x| x != 0.0) {
        step = step.min(lowest_bit(x));
        largest = largest.max(x.abs());
        if largest / step >= 2f64.powi(bits) {
            return None;
        }
    }
    Some(if step.is_finite() { step } else { 1.0 })
}

/// The least factor on a step that keeps `reach` steps within 16 bits, which vector units and
/// microcontrollers multiply quickly. Only a little precision is given up for that.
pub(super) fn coarsening_to_narrow(reach: f64) -> Option<f64> {
    [1.0, 2.0, 4.0].into_iter().find(|factor| reach / factor < f64::from(i16::MAX) - 4.0)
}

/// The first code from `low` to `high` that fails a test which only lower codes pass, or else
/// `high + 1`.
pub(super) fn first_failing(low: i64, high: i64, passes: impl Fn(i64) -> bool) -> i64 {
    let (mut low, mut end) = (low, high + 1);
    while low < end {
        let middle = low.midpoint(end).min(end - 1);
        if passes(middle) { low = middle + 1 } else { end = middle }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixed::shortest_repeat;

    #[test]
    fn grids_are_found_exactly() {
        assert_eq!((power_below(0.3), power_above(0.3), log2(0.3)), (0.25, 0.5, -2));
        assert_eq!(exact_step([0.75, -6.0, 0.0], 8), Some(0.25));
        assert_eq!(exact_step([0.1], 24), None);
        assert_eq!(first_failing(-9, 9, |code| code < -4), -4);
        assert_eq!(first_failing(-9, -1, |_| true), 0);
        assert_eq!(shortest_repeat(vec![1, 2, 1, 2]), [1, 2]);
    }
}
