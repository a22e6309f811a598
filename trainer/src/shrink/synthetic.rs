//! New rows like the real ones: each is a real row with some features taken from its neighbours.
//!
//! Every value is one that occurred, so whole numbers, categories and missing values stay what
//! they are, and near neighbours keep the correlations.

use rand::RngExt;
use rayon::prelude::*;

use crate::random;

const NEIGHBOURS: usize = 8;
/// Neighbours are looked for within groups of at most this many rows, so that time stays linear.
const GROUP: usize = 512;
/// The chance that a feature is taken from a neighbour.
const SWAP: f64 = 0.5;

/// Some rows near each row.
pub(crate) struct Neighbours {
    width: usize,
    near: Vec<[u32; NEIGHBOURS]>,
}

impl Neighbours {
    pub fn among(rows: &[f64], width: usize) -> Self {
        let columns: Vec<Vec<f32>> =
            (0..width).into_par_iter().map(|feature| ranks(rows, width, feature)).collect();
        let mut order: Vec<u32> = (0..(rows.len() / width) as u32).collect();
        let mut found = search(&columns, &mut order);
        found.sort_unstable();
        Neighbours { width, near: found.into_iter().map(|(_, near)| near).collect() }
    }

    /// `count` new rows, made from each of `rows` in turn.
    pub fn cross(&self, rows: &[f64], count: usize, seed: u64) -> Vec<f64> {
        let mut made = vec![0.0; count * self.width];
        made.par_chunks_mut(rows.len()).enumerate().for_each(|(pass, block)| {
            let mut random = random::stream(seed, pass as u64 + 1);
            for (row, new) in block.chunks_exact_mut(self.width).enumerate() {
                for (feature, value) in new.iter_mut().enumerate() {
                    let neighbour = self.near[row][random.random_range(0..NEIGHBOURS)] as usize;
                    let source = if random.random_bool(SWAP) { neighbour } else { row };
                    *value = rows[source * self.width + feature];
                }
            }
        });
        made
    }
}

/// A feature's values as ranks, so that no unit or outlier rules the distances.
fn ranks(rows: &[f64], width: usize, feature: usize) -> Vec<f32> {
    let column = || rows.iter().skip(feature).step_by(width);
    let mut sorted: Vec<f64> = column().copied().collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let middle_rank = |x: &f64| {
        let below = sorted.partition_point(|y| y.total_cmp(x).is_lt());
        (below + sorted.partition_point(|y| y.total_cmp(x).is_le())) as f32
    };
    column().map(middle_rank).collect()
}

/// Halves the rows along their most spread feature until the groups are small.
fn search(columns: &[Vec<f32>], group: &mut [u32]) -> Vec<(u32, [u32; NEIGHBOURS])> {
    let values: Vec<Vec<f32>> =
        columns.iter().map(|all| group.iter().map(|&row| all[row as usize]).collect()).collect();
    if group.len() <= GROUP {
        return (0..group.len()).map(|at| (group[at], nearest(&values, at, group))).collect();
    }
    let spreads = values.into_iter().map(|column| {
        let mean = column.iter().sum::<f32>() / column.len() as f32;
        column.iter().map(|x| (x - mean).abs()).sum::<f32>()
    });
    let widest = spreads.zip(columns).max_by(|a, b| a.0.total_cmp(&b.0)).expect("a feature").1;
    group.sort_by(|&a, &b| widest[a as usize].total_cmp(&widest[b as usize]));
    let (low, high) = group.split_at_mut(group.len() / 2);
    let (low, high) = rayon::join(|| search(columns, low), || search(columns, high));
    [low, high].concat()
}

fn nearest(columns: &[Vec<f32>], at: usize, group: &[u32]) -> [u32; NEIGHBOURS] {
    let mut distances = vec![0.0f32; group.len()];
    for column in columns {
        let own = column[at];
        distances.iter_mut().zip(column).for_each(|(sum, x)| *sum += (x - own) * (x - own));
    }
    distances[at] = f32::INFINITY;
    // The bits of non-negative floats are in the same order as their values.
    let mut others: Vec<(u32, u32)> =
        distances.iter().map(|distance| distance.to_bits()).zip(group.iter().copied()).collect();
    others.select_nth_unstable(NEIGHBOURS);
    others[..NEIGHBOURS].sort_unstable();
    std::array::from_fn(|index| others[index].1)
}
