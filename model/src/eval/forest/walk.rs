//! Large trees: all events step down one level at a time, so that they wait for memory together.

use super::{features, finite};
use crate::{Forest, Split, Test, Tree};

pub(super) struct Walk {
    /// Each tree's splits, unless it has none or one of them tests a set.
    trees: Vec<Option<Vec<Node>>>,
}

struct Node {
    threshold: f64,
    feature: u32,
    missing_right: bool,
    /// A split's index, or `!leaf`.
    children: [i32; 2],
}

impl Walk {
    pub fn new(forest: &Forest<f64>) -> Self {
        let node = |split: &Split<f64>| {
            let Test::AtMost(threshold) = split.test else { return None };
            let children = [split.left.into(), split.right.into()];
            let (feature, missing_right) = (split.feature as u32, !split.missing_left);
            Some(Node { threshold, feature, missing_right, children })
        };
        let nodes = |tree: &Tree<f64>| {
            tree.splits.iter().map(node).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
        };
        Walk { trees: forest.trees.iter().map(nodes).collect() }
    }

    pub fn sums(&self, forest: &Forest<f64>, rows: &[f64], width: usize) -> Vec<f64> {
        let rows: Vec<f64> = rows.iter().map(|&x| finite(x)).collect();
        let events = rows.len() / width;
        let mut sums = forest.base.repeat(events);
        let (mut reached, mut walking) = (vec![0; events], vec![]);
        for (tree, nodes) in forest.trees.iter().zip(&self.trees) {
            match nodes {
                Some(nodes) => descend(nodes, &rows, width, &mut reached, &mut walking),
                None => reached.iter_mut().zip(rows.chunks_exact(width)).for_each(|(at, row)| {
                    *at = !tree.reach(features(row)) as i32;
                }),
            }
            for output in 0..tree.width {
                let sums = sums[tree.output + output..].iter_mut().step_by(forest.base.len());
                let value = |at: i32| tree.leaves[!at as usize * tree.width + output];
                sums.zip(&reached).for_each(|(sum, &at)| *sum += value(at));
            }
        }
        sums
    }
}

/// Takes every event to its leaf. Those that arrive leave the list, without a branch.
fn descend(nodes: &[Node], rows: &[f64], width: usize, at: &mut [i32], walking: &mut Vec<u32>) {
    at.fill(0);
    walking.extend(0..at.len() as u32);
    while !walking.is_empty() {
        let (list, mut kept) = (walking.as_mut_slice(), 0);
        for index in 0..list.len() {
            let event = list[index] as usize;
            let node = &nodes[at[event] as usize];
            let x = rows[event * width + node.feature as usize];
            let right = (x > node.threshold) | (x.is_nan() & node.missing_right);
            at[event] = node.children[usize::from(right)];
            list[kept] = event as u32;
            kept += usize::from(at[event] >= 0);
        }
        walking.truncate(kept);
    }
}
