//! Large trees: many events step down side by side, so that they wait for memory together.

use std::hint::select_unpredictable;

use super::{features, finite};
use crate::{Forest, Split, Test, Tree};

/// How far events step before those that have arrived are set aside.
const STRIDE: usize = 4;

pub(super) struct Walk {
    /// Each tree's splits, unless it has none or one of them tests a set.
    trees: Vec<Option<Vec<Node>>>,
}

struct Node {
    threshold: f64,
    /// Each feature is given twice: with missing values lowest, and with them highest.
    column: u32,
    /// A split's index, or `!leaf`.
    children: [i32; 2],
}

/// An event on its way down.
#[derive(Clone, Copy)]
struct Walker {
    event: u32,
    at: i32,
}

impl Walk {
    pub fn new(forest: &Forest<f64>) -> Self {
        let node = |split: &Split<f64>| Node {
            threshold: split.test.bounds()[0],
            column: 2 * split.feature as u32 + u32::from(!split.missing_left),
            children: [split.left.into(), split.right.into()],
        };
        let nodes = |tree: &Tree<f64>| {
            let plain = tree.splits.iter().all(|split| matches!(split.test, Test::AtMost(_)));
            (plain && !tree.splits.is_empty()).then(|| tree.splits.iter().map(node).collect())
        };
        Walk { trees: forest.trees.iter().map(nodes).collect() }
    }

    pub fn sums(&self, forest: &Forest<f64>, rows: &[f64], width: usize) -> Vec<f64> {
        let twice =
            |&x: &f64| if x.is_nan() { [-f64::INFINITY, f64::INFINITY] } else { [finite(x); 2] };
        let columns: Vec<[f64; 2]> = rows.iter().map(twice).collect();
        let events = rows.len() / width;
        let mut sums = forest.base.repeat(events);
        let (mut reached, mut walkers) = (vec![0; events], vec![]);
        for (tree, nodes) in forest.trees.iter().zip(&self.trees) {
            match nodes {
                Some(nodes) => {
                    descend(nodes, columns.as_flattened(), 2 * width, &mut reached, &mut walkers)
                }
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

/// Takes every event to its leaf, with no branch that depends on one event.
fn descend(
    nodes: &[Node],
    rows: &[f64],
    width: usize,
    reached: &mut [i32],
    walkers: &mut Vec<Walker>,
) {
    walkers.extend((0..reached.len() as u32).map(|event| Walker { event, at: 0 }));
    while !walkers.is_empty() {
        for _ in 0..STRIDE {
            for Walker { event, at } in walkers.iter_mut() {
                let node = &nodes[(*at).max(0) as usize];
                let x = rows[*event as usize * width + node.column as usize];
                let next = node.children[usize::from(x > node.threshold)];
                *at = select_unpredictable(*at < 0, *at, next);
            }
        }
        let (list, mut kept) = (walkers.as_mut_slice(), 0);
        for index in 0..list.len() {
            let walker = list[index];
            reached[walker.event as usize] = walker.at;
            list[kept] = walker;
            kept += usize::from(walker.at >= 0);
        }
        walkers.truncate(kept);
    }
}
