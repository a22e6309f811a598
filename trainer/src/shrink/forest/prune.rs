//! Cuts back a forest's own trees, and refits and rounds the leaves that are left.
//!
//! Each tree in turn is fitted to what the others leave unexplained, so later trees make up for the
//! pruning and rounding of earlier ones. The price of a split rises until the check fails.

use std::convert::Infallible;

use rayon::prelude::*;
use trigsmith_cost::{area, mcu};
use trigsmith_data::Cancelled;
use trigsmith_model::{Child, Forest, Format, Growth, Model, Tree};

use super::tally::Tally;
use super::teacher::{Teacher, reach};
use crate::shrink::{Job, Target};

/// The shares of the allowed squared error that go to coarser ports and to rounded leaves.
const PORT_SHARE: f64 = 0.15;
const ROUNDING_SHARE: f64 = 0.4;
/// How often all shares are halved, if the check fails before anything is pruned.
const ATTEMPTS: i32 = 3;
/// The most pairs of a row and a tree whose leaf is kept.
const MAX_REACHED: usize = 1 << 23;
/// Each leaf is fitted as if it had this many more rows that ask for no change.
const PRIOR_ROWS: f64 = 8.0;
/// The most rises of the price, and the factors of the first and of the last.
const ROUNDS: usize = 14;
const FIRST_RISE: f64 = 4.0;
const LAST_RISE: f64 = 1.1;

#[derive(Clone)]
struct Pruned<'a> {
    teacher: &'a Teacher,
    target: Target,
    ports: Vec<Format>,
    /// What the leaves are multiples of.
    step: f64,
    forest: Forest<f64>,
    /// For each tree, the leaf that each row reaches.
    reached: Vec<Vec<u32>>,
    /// For each output and row, what the forest leaves unexplained.
    errors: Vec<Vec<f64>>,
}

/// A node of a tree, with the best that can be done below it.
#[derive(Clone)]
struct Node {
    /// For each of a leaf's values.
    tallies: Vec<Tally>,
    /// The fall in squared error, less the price of the splits.
    worth: f64,
    splits: bool,
}

pub(super) fn shrink(job: &Job, teacher: &Teacher) -> Result<Option<Model>, Cancelled> {
    let mut starts =
        (0..ATTEMPTS).map(|attempt| Pruned::new(teacher, job.target, 0.25f64.powi(attempt)));
    let Some(mut best) = starts.find(|start| job.excess(&start.model()) <= 1.0) else {
        return Ok(None);
    };
    let splits = teacher.forest.splits().count().max(1);
    let mut price = teacher.budget() * best.errors[0].len() as f64 / splits as f64 / FIRST_RISE;
    let mut rise = FIRST_RISE;
    for _ in 0..ROUNDS {
        job.progress.advance(1)?;
        let mut next = best.clone();
        next.sweep(price * rise);
        next.sweep(0.0);
        if job.excess(&next.model()) <= 1.0 {
            (best, price) = (next, price * rise);
        } else if rise > LAST_RISE {
            rise = rise.sqrt();
        } else {
            break;
        }
    }
    Ok(Some(best.model()))
}

impl<'a> Pruned<'a> {
    /// The teacher on coarser ports and with rounded leaves, which take `share` of their shares.
    fn new(teacher: &'a Teacher, target: Target, share: f64) -> Self {
        let (forest, width) = (teacher.forest.clone(), teacher.features.len());
        let budget = share * teacher.budget();
        let each = PORT_SHARE * budget / width as f64;
        let ports: Vec<Format> = teacher.features.par_iter().map(|f| f.coarsened(each)).collect();
        let lanes: usize = forest.trees.iter().map(|tree| tree.width).sum();
        let step = (12.0 * ROUNDING_SHARE * budget / lanes.max(1) as f64).sqrt();
        let step = libm::exp2(libm::log2(step).floor());

        let count = teacher.scores[0].len().min(MAX_REACHED.div_ceil(lanes.max(1)));
        let round = |(&x, port): (&f64, &Format)| port.encode(x).map_or(x, |c| port.decode(c));
        let rows = teacher.rows[..count * width].iter().zip(ports.iter().cycle());
        let rows: Vec<f64> = rows.map(round).collect();
        let trace = |tree| rows.chunks_exact(width).map(|row| reach(tree, |at| row[at])).collect();
        let reached = forest.trees.par_iter().map(trace).collect();
        let errors = teacher.scores.iter().zip(&forest.base);
        let errors = errors.map(|(all, base)| all[..count].iter().map(|s| s - base).collect());
        let errors = errors.collect();
        let mut pruned = Pruned { teacher, target, ports, step, forest, reached, errors };
        (0..pruned.forest.trees.len()).for_each(|index| pruned.add(index, -1.0));
        pruned.sweep(0.0);
        pruned
    }

    fn model(&self) -> Model {
        let mut used = vec![false; self.ports.len()];
        self.forest.splits().for_each(|split| used[split.feature] = true);
        let ports = self.teacher.features.iter().zip(&self.ports).zip(used);
        let ports =
            ports.map(|((feature, port), used)| if used { *port } else { feature.unused() });
        self.teacher.assemble(ports.collect(), self.forest.clone(), self.step / 4.0)
    }

    /// Adds a tree's values, times `sign`, to the errors.
    fn add(&mut self, index: usize, sign: f64) {
        let tree = &self.forest.trees[index];
        for (lane, errors) in self.errors[tree.output..][..tree.width].iter_mut().enumerate() {
            for (error, &leaf) in errors.iter_mut().zip(&self.reached[index]) {
                *error += sign * tree.leaves[leaf as usize * tree.width + lane];
            }
        }
    }

    /// Refits each tree, without the splits that lower the squared error by less than their cost
    /// times `price`. A tree that has none left goes into the base.
    fn sweep(&mut self, price: f64) {
        for index in 0..self.forest.trees.len() {
            let leaves = self.leaves(index);
            self.add(index, 1.0);
            let (tree, renumbered) = self.cut_back(&self.forest.trees[index], leaves, price);
            self.reached[index].iter_mut().for_each(|leaf| *leaf = renumbered[*leaf as usize]);
            self.forest.trees[index] = tree;
            self.add(index, -1.0);
        }
        let mut kept = self.forest.trees.iter().map(|tree| !tree.splits.is_empty());
        self.reached.retain(|_| kept.next() == Some(true));
        for tree in self.forest.trees.extract_if(.., |tree| tree.splits.is_empty()) {
            let bases = self.forest.base[tree.output..].iter_mut();
            bases.zip(tree.leaves).for_each(|(base, value)| *base += value);
        }
        for (base, errors) in self.forest.base.iter_mut().zip(&mut self.errors) {
            let mean = errors.iter().sum::<f64>() / errors.len() as f64;
            errors.iter_mut().for_each(|error| *error -= mean);
            *base += mean;
        }
    }

    /// What each leaf of a tree should give. A tree that is monotonic must stay so, and is only
    /// fitted to itself.
    fn leaves(&self, index: usize) -> Vec<Node> {
        let tree = &self.forest.trees[index];
        let mut tallies = vec![Tally { rows: PRIOR_ROWS, sum: 0.0 }; tree.leaves.len()];
        for (lane, errors) in self.errors[tree.output..][..tree.width].iter().enumerate() {
            for (&sum, &leaf) in errors.iter().zip(&self.reached[index]) {
                let tally = &mut tallies[leaf as usize * tree.width + lane];
                *tally = *tally + Tally { rows: 1.0, sum };
            }
        }
        let refit = f64::from(self.teacher.header.monotonic.iter().all(|&way| way == 0));
        for (tally, value) in tallies.iter_mut().zip(&tree.leaves) {
            tally.sum = refit * tally.sum + tally.rows * value;
        }
        tallies.chunks(tree.width).map(|tallies| self.leaf(tallies.to_vec())).collect()
    }

    fn value(&self, tally: &Tally) -> f64 {
        (tally.mean() / self.step).round() * self.step
    }

    fn leaf(&self, tallies: Vec<Tally>) -> Node {
        let worth = tallies.iter().map(|tally| tally.gain(self.value(tally))).sum();
        Node { tallies, worth, splits: false }
    }

    /// The best part of a tree, and the new number of each of its old leaves.
    fn cut_back(
        &self,
        tree: &Tree<f64>,
        mut nodes: Vec<Node>,
        price: f64,
    ) -> (Tree<f64>, Vec<u32>) {
        // The nodes are the leaves, and then the splits from last to first.
        let place = |child| match child {
            Child::Leaf(leaf) => leaf as usize,
            Child::Split(index) => 2 * tree.splits.len() - index as usize,
        };
        let [split_cost, tree_cost] = costs(self.target, tree, self.step);
        for (index, split) in tree.splits.iter().enumerate().rev() {
            let [left, right] = [split.left, split.right].map(|child| &nodes[place(child)]);
            let sums = left.tallies.iter().zip(&right.tallies).map(|(&a, &b)| a + b);
            let merged = self.leaf(sums.collect());
            let cost = split_cost + if index == 0 { tree_cost } else { 0.0 };
            let worth = left.worth + right.worth - price * cost;
            nodes.push(if worth > merged.worth {
                Node { worth, splits: true, ..merged }
            } else {
                merged
            });
        }
        let (mut renumbered, mut count) = (vec![], 0);
        let Ok(pruned) = Tree::grow(tree.output, tree.width, tree.root(), |child| {
            let node = &nodes[place(child)];
            Ok::<_, Infallible>(match child {
                Child::Split(index) if node.splits => {
                    let trigsmith_model::Split { feature, test, missing_left, left, right } =
                        tree.splits[index as usize].clone();
                    Growth::Split { feature, test, missing_left, left, right }
                }
                _ => {
                    renumbered.resize(last_leaf(tree, child) + 1, count);
                    count += 1;
                    Growth::Leaf(node.tallies.iter().map(|tally| self.value(tally)).collect())
                }
            })
        });
        (pruned, renumbered)
    }
}

fn last_leaf(tree: &Tree<f64>, mut node: Child) -> usize {
    loop {
        match node {
            Child::Leaf(leaf) => return leaf as usize,
            Child::Split(index) => node = tree.splits[index as usize].right,
        }
    }
}

/// What each split of a tree costs, and what the tree costs besides.
fn costs(target: Target, tree: &Tree<f64>, step: f64) -> [f64; 2] {
    match target {
        Target::Fpga => {
            let largest = tree.leaves.iter().fold(step, |most, leaf| leaf.abs().max(most));
            let bits = ((2.0 * largest / step) as u64).ilog2();
            [1.0, tree.width as f64 * area::summed_table(bits)]
        }
        Target::Mcu => {
            let [one, two] = [1, 2].map(|splits| mcu::tree(tree.depth(), splits).price());
            [two - one, one]
        }
    }
}
