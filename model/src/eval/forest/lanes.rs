//! Small trees: every split is tested for many events at once, in vector lanes and without branches.
//! It is like a vectorised QuickScorer, with a leaf's number in place of a bit mask of leaves.
//!
//! A value becomes its rank among its feature's thresholds, which compares exactly as it does.

use std::collections::BTreeMap;

use fearless_simd::{Level, dispatch};

use super::finite;
use crate::{Child, Forest, Test, Tree};

const LANES: usize = 256;
/// Up to this many thresholds, comparing with all of them in lanes beats a binary search.
const FEW_THRESHOLDS: usize = 96;
/// How many trees are added in one pass over the sums.
const TOGETHER: usize = 4;
/// A leaf's number must fit in a byte.
const MAX_LEAVES: usize = 256;
/// Testing this many splits in lanes takes as long as one step of a walk.
const SPLITS_PER_STEP: usize = 32;

pub(super) struct Lanes {
    /// The features that are tested, each with its thresholds. Many are padded to a power of two.
    features: Vec<(usize, Vec<f64>)>,
    trees: Vec<LaneTree>,
    /// For each tree and each of its outputs, the leaves. Padded, so that any byte is an index.
    values: Vec<f64>,
}

struct LaneTree {
    steps: Vec<Step>,
    output: usize,
    /// Where the leaves of each of its outputs start.
    starts: Vec<usize>,
}

/// A split. Each event holds the leftmost leaf that it may still reach, and so is at this split
/// exactly when that is `first_leaf`.
struct Step {
    /// A feature has two columns of ranks: missing values are lowest in one and highest in the other.
    column: usize,
    rank: i16,
    first_leaf: i16,
    left_leaves: i16,
}

impl Lanes {
    /// Lays the forest out, unless it is not of the kind that this way suits.
    pub fn new(forest: &Forest<f64>) -> Option<Self> {
        let small = forest.trees.iter().all(|tree| tree.splits.len() < MAX_LEAVES);
        let steps = || forest.trees.iter().map(Tree::depth).sum::<usize>();
        if !small || forest.splits().count() > SPLITS_PER_STEP * steps() {
            return None;
        }
        let features = thresholds(forest)?;
        let mut values = vec![];
        let mut lay_out = |tree: &Tree<f64>| {
            let start_of = |output| {
                let start = values.len();
                values.extend(tree.leaves.iter().skip(output).step_by(tree.width));
                start
            };
            let starts = (0..tree.width).map(start_of).collect();
            LaneTree { steps: steps_of(tree, &features), output: tree.output, starts }
        };
        let trees = forest.trees.iter().map(&mut lay_out).collect();
        values.extend([0.0; MAX_LEAVES]);
        Some(Lanes { features, trees, values })
    }

    pub fn sums(&self, base: &[f64], rows: &[f64], width: usize) -> Vec<f64> {
        let mut result = Vec::with_capacity(rows.len() / width * base.len());
        let mut ranks = vec![[0; LANES]; 2 * self.features.len()];
        let mut sums = vec![[0.0; LANES]; base.len()];
        for rows in rows.chunks(LANES * width) {
            for ((feature, thresholds), columns) in
                self.features.iter().zip(ranks.as_chunks_mut().0)
            {
                rank(rows[*feature..].iter().step_by(width), thresholds, columns);
            }
            sums.iter_mut().zip(base).for_each(|(sums, &base)| sums.fill(base));
            let alike = |a: &LaneTree, b: &LaneTree| {
                (a.output, a.starts.len()) == (b.output, b.starts.len())
            };
            for run in self.trees.chunk_by(alike) {
                let (groups, rest) = run.as_chunks::<TOGETHER>();
                groups.iter().for_each(|trees| self.add(trees, &ranks, &mut sums));
                rest.iter()
                    .for_each(|tree| self.add(std::array::from_ref(tree), &ranks, &mut sums));
            }
            for lane in 0..rows.len() / width {
                result.extend(sums.iter().map(|sums| sums[lane]));
            }
        }
        result
    }

    /// Adds trees with the same outputs in order, with one load and store of each sum.
    fn add<const N: usize>(
        &self,
        trees: &[LaneTree; N],
        ranks: &[[i16; LANES]],
        sums: &mut [[f64; LANES]],
    ) {
        let leaves =
            trees.each_ref().map(|tree| dispatch!(Level::new(), _ => reach(&tree.steps, ranks)));
        for (lane, sums) in sums[trees[0].output..][..trees[0].starts.len()].iter_mut().enumerate()
        {
            let values =
                trees.each_ref().map(|tree| &self.values[tree.starts[lane]..][..MAX_LEAVES]);
            for (event, sum) in sums.iter_mut().enumerate() {
                *sum = (0..N)
                    .fold(*sum, |sum, at| sum + values[at][usize::from(leaves[at][event] as u8)]);
            }
        }
    }
}

/// The tested features in order, unless a split tests a set or a rank would not fit in a lane.
fn thresholds(forest: &Forest<f64>) -> Option<Vec<(usize, Vec<f64>)>> {
    let mut features: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for split in forest.splits() {
        let Test::AtMost(threshold) = split.test else { return None };
        features.entry(split.feature).or_default().push(threshold);
    }
    for list in features.values_mut() {
        list.sort_unstable_by(f64::total_cmp);
        list.dedup();
        i16::try_from(list.len()).ok()?;
        if list.len() > FEW_THRESHOLDS {
            list.resize((list.len() + 1).next_power_of_two(), f64::INFINITY);
        }
    }
    Some(features.into_iter().collect())
}

fn steps_of(tree: &Tree<f64>, features: &[(usize, Vec<f64>)]) -> Vec<Step> {
    let first_leaf = |mut node| loop {
        match node {
            Child::Leaf(leaf) => return leaf as i16,
            Child::Split(index) => node = tree.splits[index as usize].left,
        }
    };
    let step = |split: &crate::Split<f64>| {
        let place = features.partition_point(|(feature, _)| *feature < split.feature);
        Step {
            column: 2 * place + usize::from(!split.missing_left),
            rank: features[place].1.partition_point(|&other| other < split.test.bounds()[0]) as i16,
            first_leaf: first_leaf(split.left),
            left_leaves: first_leaf(split.right) - first_leaf(split.left),
        }
    };
    tree.splits.iter().map(step).collect()
}

/// Counts the thresholds below each value.
fn rank<'a>(
    values: impl Iterator<Item = &'a f64>,
    thresholds: &[f64],
    [low, high]: &mut [[i16; LANES]; 2],
) {
    let mut lanes = [0.0; LANES];
    lanes.iter_mut().zip(values).for_each(|(lane, &x)| *lane = x);
    dispatch!(Level::new(), _ => {
        lanes.iter_mut().for_each(|x| *x = finite(*x));
        if thresholds.len() <= FEW_THRESHOLDS {
            count(&lanes, thresholds, low);
        } else {
            search(&lanes, thresholds, low);
        }
        for lane in 0..LANES {
            high[lane] = low[lane] | (i16::from(lanes[lane].is_nan()) * i16::MAX);
        }
    });
}

#[inline(always)]
fn count(values: &[f64; LANES], thresholds: &[f64], ranks: &mut [i16; LANES]) {
    const ABREAST: usize = 32;
    for (values, ranks) in
        values.as_chunks::<ABREAST>().0.iter().zip(ranks.as_chunks_mut::<ABREAST>().0)
    {
        let mut below = [0.0; ABREAST];
        for &threshold in thresholds {
            // Counting in floats keeps the compiler from running the lanes along the thresholds.
            for lane in 0..ABREAST {
                below[lane] += if values[lane] > threshold { 1.0 } else { 0.0 };
            }
        }
        // Adding 2^52 leaves a small whole number in the low bits.
        for lane in 0..ABREAST {
            ranks[lane] = (below[lane] + (1u64 << 52) as f64).to_bits() as i16;
        }
    }
}

/// Binary searches that run side by side. Not inlined, as vector gathers would only slow them.
#[inline(never)]
fn search(values: &[f64; LANES], thresholds: &[f64], ranks: &mut [i16; LANES]) {
    const ABREAST: usize = 8;
    let Some(last) = thresholds.len().checked_sub(1) else { return };
    for (values, ranks) in values.as_chunks::<ABREAST>().0.iter().zip(ranks.as_chunks_mut().0) {
        let mut below = [0; ABREAST];
        let mut half = thresholds.len() / 2;
        while half > 0 {
            for (below, &x) in below.iter_mut().zip(values) {
                let above = x > thresholds[(*below + half - 1) & last];
                *below = std::hint::select_unpredictable(above, *below + half, *below);
            }
            half /= 2;
        }
        *ranks = below.map(|below| below as i16);
    }
}

#[inline(always)]
fn reach(steps: &[Step], ranks: &[[i16; LANES]]) -> [i16; LANES] {
    let mut leaves = [0; LANES];
    for step in steps {
        for (leaf, &rank) in leaves.iter_mut().zip(&ranks[step.column]) {
            let goes_right = (*leaf == step.first_leaf) & (rank > step.rank);
            *leaf += step.left_leaves & -i16::from(goes_right);
        }
    }
    leaves
}
