//! The passes over all rows, where the time goes.

use std::ops::Range;

use super::super::sums::Sums;
use super::grid::Grid;
use super::levels::Scale;
use super::shape::LEAVES;

/// A sums as one integer, with the weight in its low bits, so that a row takes one addition.
pub(super) type Packed = i64;
const COUNT_BITS: u32 = 24;

/// The sums of each row alone.
pub(super) fn pack(targets: &[i32], weights: &[u8]) -> Vec<Packed> {
    let row = |(&target, &weight): (&i32, &u8)| {
        (i64::from(target * i32::from(weight)) << COUNT_BITS) + i64::from(weight)
    };
    targets.iter().zip(weights).map(row).collect()
}

fn unpack(packed: Packed) -> (i64, i64) {
    (packed & ((1 << COUNT_BITS) - 1), packed >> COUNT_BITS)
}

/// Adds to each row the value of its leaf.
pub(super) fn add_values(rows: &mut [i32], leaves: &[u8], values: [i32; LEAVES]) {
    for (row, &leaf) in rows.iter_mut().zip(leaves) {
        *row += values[usize::from(leaf) % LEAVES];
    }
}

/// The sums of the `targets` in each of `count` leaves.
pub(super) fn sums(leaves: &[u8], count: usize, targets: &[Packed]) -> Vec<Sums> {
    let mut packed = [0; LEAVES];
    for (&leaf, &target) in leaves.iter().zip(targets) {
        packed[usize::from(leaf) % LEAVES] += target;
    }
    let leaf_sums = packed.into_iter().take(count).map(unpack);
    leaf_sums.map(|(rows, sum)| Sums { weight: rows as f64, sum: sum as f64 }).collect()
}

/// For each bin of a grid and each leaf, the sums of the rows.
pub(super) struct Histogram(Vec<[i64; LEAVES]>);

impl Histogram {
    pub fn new(grid: &Grid, leaves: &[u8], targets: &[Packed]) -> Self {
        let mut packed = vec![[0; LEAVES]; grid.cuts.len() + 1];
        for ((&leaf, &bin), &target) in leaves.iter().zip(&grid.bins).zip(targets) {
            packed[usize::from(bin)][usize::from(leaf) % LEAVES] += target;
        }
        Histogram(packed)
    }

    /// The gain of the rows in `leaves` if they are parted at each cut, and last if they are not.
    pub fn gains(&self, leaves: Range<usize>, scale: Scale) -> Vec<f32> {
        let mut running = 0;
        let accumulate = |bin: &[i64; LEAVES]| {
            running += bin[leaves.clone()].iter().sum::<i64>();
            let (rows, sum) = unpack(running);
            (rows as f32, sum as f32)
        };
        let (rows, sums): (Vec<f32>, Vec<f32>) = self.0.iter().map(accumulate).unzip();
        let (all_rows, all_sum, gain) = (rows[rows.len() - 1], sums[sums.len() - 1], scale.gain());
        let both = |(&rows, &sum)| gain(rows, sum) + gain(all_rows - rows, all_sum - sum);
        rows.iter().zip(&sums).map(both).collect()
    }
}

/// For each leaf and bin, how much the squared error grows if the rows there go to their `others`
/// leaves. Each leaf's rows are binned by its entry in `columns`.
pub(super) fn harm(
    [leaves, others]: [&[u8]; 2],
    columns: [&[u8]; LEAVES],
    values: [i32; LEAVES],
    targets: &[Packed],
) -> Vec<[i64; 256]> {
    let (mut harm, values) = (vec![[0; 256]; LEAVES], values.map(i64::from));
    for (row, ((&leaf, &other), &target)) in leaves.iter().zip(others).zip(targets).enumerate() {
        let leaf = usize::from(leaf) % LEAVES;
        let (now, then) = (values[leaf], values[usize::from(other) % LEAVES]);
        let bin = usize::from(columns[leaf][row]);
        let (weight, sum) = unpack(target);
        harm[leaf][bin] += (now - then) * (2 * sum - weight * (now + then));
    }
    harm
}
