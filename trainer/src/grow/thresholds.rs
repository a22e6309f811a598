//! Where a feature may be cut.
//!
//! Any number near a quantile would serve, so each threshold is the one with the fewest binary
//! digits. Thresholds then share a coarse grid, and the firmware needs narrower inputs.

/// With one bin for missing values, a bin's number fits in a byte.
pub const MAX_THRESHOLDS: usize = 254;

/// How far a threshold may stray from its quantile, as a share of a bin.
const LEEWAY: f64 = 0.4;

/// Ascending thresholds for a feature with these values, none of which is missing.
pub fn thresholds(mut values: Vec<f32>) -> Vec<f32> {
    values.sort_unstable_by(f32::total_cmp);
    let gaps = values.windows(2).filter(|pair| pair[0] < pair[1]);
    if gaps.clone().nth(MAX_THRESHOLDS).is_none() {
        return gaps.map(|pair| mid_gap(pair[0], pair[1])).collect();
    }
    let per_bin = values.len() as f64 / (MAX_THRESHOLDS + 1) as f64;
    let mut found: Vec<f32> = vec![];
    for bin in 1..=MAX_THRESHOLDS {
        let [low, high] =
            [-LEEWAY, LEEWAY].map(|by| values[((bin as f64 + by) * per_bin) as usize]);
        if low < high {
            found.push(shortest_between(low.into(), high.into()).unwrap_or(high));
        } else {
            // A value that fills whole bins is set apart on one side, and next time on the other.
            let below = values[..values.partition_point(|&x| x < low)].last();
            let above = values.get(values.partition_point(|&x| x <= low));
            let sides = [below.map(|&x| mid_gap(x, low)), above.map(|&x| mid_gap(low, x))];
            let new = |side: &f32| found.last().is_none_or(|last| last < side);
            found.extend(sides.into_iter().flatten().find(new));
        }
    }
    found.sort_unstable_by(f32::total_cmp);
    found.dedup();
    found
}

/// A threshold well clear of two adjacent values.
fn mid_gap(low: f32, high: f32) -> f32 {
    let margin = (f64::from(high) - f64::from(low)) / 4.0;
    shortest_between(f64::from(low) + margin, f64::from(high) - margin).unwrap_or(high)
}

/// The multiple of the largest power of two that is strictly between two numbers, if an `f32` is.
fn shortest_between(low: f64, high: f64) -> Option<f32> {
    let mut step = libm::scalbn(2.0, libm::ilogb(high - low));
    loop {
        let multiple = ((low / step).floor() + 1.0) * step;
        if multiple < high {
            return Some(multiple as f32).filter(|&short| f64::from(short) == multiple);
        }
        step /= 2.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_values_are_cut_in_every_gap() {
        assert_eq!(thresholds(vec![3.0, 0.0, 1.0, 1.0, 100.0, -0.0]), [0.5, 2.0, 64.0]);
        assert_eq!(thresholds(vec![1.0, 1f32.next_up()]), [1f32.next_up()]);
        assert_eq!(thresholds(vec![f32::MIN, f32::MAX]), [0.0]);
        assert!(thresholds(vec![7.0; 500]).is_empty());
    }

    #[test]
    fn many_values_are_cut_on_a_coarse_grid() {
        let found = thresholds((0..10_000).map(|i| i as f32 * 0.0371).collect());
        assert_eq!(found.len(), MAX_THRESHOLDS);
        assert!(found.iter().all(|threshold| threshold.fract() == 0.0));
    }

    #[test]
    fn a_common_value_gets_a_bin_of_its_own() {
        let mut values: Vec<f32> = (-1000..=1000).map(|i| i as f32).collect();
        values.extend([5.0; 2000]);
        let found = thresholds(values);
        assert!(found.contains(&4.5) && found.contains(&5.5));
    }
}
