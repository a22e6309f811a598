//! Cuts back a forest's own trees, and refits and rounds the leaves that are left.
//!
//! Each tree in turn is fitted to what the others leave unexplained, so later trees make up for the
//! pruning and rounding of earlier ones. This is cost-complexity pruning (Breiman and others, 1984)
//! with backfitting.

use std::convert::Infallible;
use std::sync::Arc;

use rayon::prelude::*;
use trigsmith_cost::Prices;
use trigsmith_model::{Child, Forest, Format, Growth, Model, Tree};

use super::monotonic;
use super::sums::Sums;
use super::teacher::{FULL_WEIGHT, Teacher, reach};
use crate::Result;
use crate::controller::{Fitted, Optimiser};

/// The shares of the allowed squared error that go to coarser ports and to rounded leaves.
const PORT_SHARE: f64 = 0.2;
const ROUNDING_SHARE: f64 = 0.5;
/// The most pairs of a row and a tree whose leaf is kept.
const MAX_REACHED: usize = 1 << 23;
/// Each leaf is fitted as if it had this much more weight that asks for no change.
const PRIOR_WEIGHT: f64 = 8.0 * FULL_WEIGHT;
/// The Lagrange multiplier rises in these steps, so that the trees which stay take over gradually.
const RISES: [f64; 4] = [0.125, 0.5, 1.0, 0.0];

/// The optimiser.
pub(super) struct Pruner(pub Arc<Teacher>);

struct Pruned<'a> {
    teacher: &'a Teacher,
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
    leaf_sums: Vec<Sums>,
    /// The fall in squared error, less the price of the splits.
    profit: f64,
    splits: bool,
}

impl Optimiser for Pruner {
    fn fit(&mut self, aim: f64) -> Result<Fitted> {
        let teacher = &*self.0;
        // Past the tolerance the ports and leaves stay as they are, and only more is cut.
        let mut pruned = Pruned::new(teacher, teacher.budget(aim.min(teacher.tolerance)));
        let allowed = teacher.budget(aim) * (aim / teacher.tolerance).powi(2);
        let weight = FULL_WEIGHT * pruned.errors[0].len() as f64;
        let multiplier = allowed * weight / teacher.forest.splits().count().max(1) as f64;
        RISES.iter().for_each(|rise| pruned.sweep(rise * multiplier));
        Ok(pruned.model().into())
    }
}

impl<'a> Pruned<'a> {
    /// The teacher on coarser ports and with rounded leaves, which take their shares of `budget`.
    fn new(teacher: &'a Teacher, budget: f64) -> Self {
        let (forest, width) = (teacher.forest.clone(), teacher.features.len());
        let each = PORT_SHARE * budget / width as f64;
        let ports: Vec<Format> = teacher.features.par_iter().map(|f| f.coarsened(each)).collect();
        let lanes: usize = forest.trees.iter().map(|tree| tree.width).sum();
        let step = (12.0 * ROUNDING_SHARE * budget / lanes.max(1) as f64).sqrt();
        let step = libm::exp2(libm::log2(step).floor());

        let count = teacher.scores[0].len().min(MAX_REACHED.div_ceil(lanes.max(1)));
        let round = |(&x, port): (&f64, &Format)| port.round(x);
        let rows = teacher.rows[..count * width].iter().zip(ports.iter().cycle());
        let rows: Vec<f64> = rows.map(round).collect();
        let trace = |tree| rows.chunks_exact(width).map(|row| reach(tree, |at| row[at])).collect();
        let reached = forest.trees.par_iter().map(trace).collect();
        let errors = teacher.scores.iter().zip(&forest.base);
        let errors = errors.map(|(all, base)| all[..count].iter().map(|s| s - base).collect());
        let errors = errors.collect();
        let mut pruned = Pruned { teacher, ports, step, forest, reached, errors };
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
    /// times `multiplier`. A tree that has none left goes into the base.
    fn sweep(&mut self, multiplier: f64) {
        for index in 0..self.forest.trees.len() {
            let leaves = self.leaves(index);
            self.add(index, 1.0);
            let (tree, renumbered) = self.cut_back(&self.forest.trees[index], leaves, multiplier);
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
        let outputs = self.errors.iter_mut().zip(&self.teacher.weights);
        for (base, (errors, weights)) in self.forest.base.iter_mut().zip(outputs) {
            let mean = errors.iter().zip(weights).map(Sums::of_row).sum::<Sums>().mean();
            errors.iter_mut().for_each(|error| *error -= mean);
            *base += mean;
        }
    }

    /// What each leaf of a tree should give.
    fn leaves(&self, index: usize) -> Vec<Node> {
        let tree = &self.forest.trees[index];
        let mut leaf_sums = vec![Sums { weight: PRIOR_WEIGHT, sum: 0.0 }; tree.leaves.len()];
        for (lane, output) in (tree.output..).take(tree.width).enumerate() {
            let rows = self.errors[output].iter().zip(&self.teacher.weights[output]);
            for (row, &leaf) in rows.zip(&self.reached[index]) {
                let sums = &mut leaf_sums[leaf as usize * tree.width + lane];
                *sums = *sums + Sums::of_row(row);
            }
        }
        leaf_sums
            .iter_mut()
            .zip(&tree.leaves)
            .for_each(|(sums, value)| sums.sum += sums.weight * value);
        leaf_sums.chunks(tree.width).map(|leaf_sums| self.leaf(leaf_sums.to_vec())).collect()
    }

    fn round(&self, value: f64) -> f64 {
        (value / self.step).round() * self.step
    }

    fn leaf(&self, leaf_sums: Vec<Sums>) -> Node {
        let profit = leaf_sums.iter().map(|sums| sums.gain(self.round(sums.mean()))).sum();
        Node { leaf_sums, profit, splits: false }
    }

    /// The best part of a tree, and the new number of each of its old leaves.
    fn cut_back(
        &self,
        tree: &Tree<f64>,
        mut nodes: Vec<Node>,
        multiplier: f64,
    ) -> (Tree<f64>, Vec<u32>) {
        // The nodes are the leaves, and then the splits from last to first.
        let place = |child| match child {
            Child::Leaf(leaf) => leaf as usize,
            Child::Split(index) => 2 * tree.splits.len() - index as usize,
        };
        let [split_cost, tree_cost] = costs(&self.teacher.prices, tree, self.step);
        for (index, split) in tree.splits.iter().enumerate().rev() {
            let [left, right] = [split.left, split.right].map(|child| &nodes[place(child)]);
            let sums = left.leaf_sums.iter().zip(&right.leaf_sums).map(|(&a, &b)| a + b);
            let merged = self.leaf(sums.collect());
            let cost = split_cost + if index == 0 { tree_cost } else { 0.0 };
            let profit = left.profit + right.profit - multiplier * cost;
            nodes.push(if profit > merged.profit {
                Node { profit, splits: true, ..merged }
            } else {
                merged
            });
        }
        let (mut renumbered, mut weights, mut count) = (vec![], vec![], 0);
        let Ok(mut pruned) = Tree::grow(tree.output, tree.width, tree.root(), |child| {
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
                    weights.extend(node.leaf_sums.iter().map(|sums| sums.weight));
                    Growth::Leaf(node.leaf_sums.iter().map(|sums| sums.mean()).collect())
                }
            })
        });
        monotonic::enforce(&mut pruned, &weights, &self.teacher.directions);
        (pruned.map_leaves(|_, &mean| self.round(mean)), renumbered)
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
fn costs(prices: &Prices, tree: &Tree<f64>, step: f64) -> [f64; 2] {
    let largest = tree.leaves.iter().fold(step, |most, leaf| leaf.abs().max(most));
    let leaves = tree.width as f64 * prices.leaves(((2.0 * largest / step) as u64).ilog2());
    let [one, two] = [1, 2].map(|splits| prices.tree(tree.depth(), splits, 1));
    [two - one + prices.threshold(true), one + leaves]
}
