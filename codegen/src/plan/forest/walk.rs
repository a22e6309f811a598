//! The tables of a walk.

use trigsmith_runtime_nostd::kernels::{Region, WALKERS, Walk, Word};

use super::shape::Shape;
use crate::fixed::Child;
use crate::plan::{Owned, index};

pub fn walk<W: Word>(
    shapes: &[&Shape],
    input: Region,
    output: Region,
    lanes: usize,
) -> Walk<Owned<W>> {
    let (mut trees, mut nodes, mut leaves) = (vec![], Nodes(vec![]), vec![]);
    for shape in shapes {
        let root = nodes.add_tree(shape, leaves.len());
        leaves.extend(shape.values().iter().copied().map(W::wrap));
        trees.push([root, shape.depth(), shape.output, shape.width()].map(index));
    }
    trees.sort_by_key(|&[_, depth, ..]| std::cmp::Reverse(depth));
    // The first node is a leaf.
    trees.resize(trees.len().next_multiple_of(WALKERS), [0; 4]);
    let trees = trees.as_chunks().0.to_vec().into();
    Walk { input, output, lanes, trees, nodes: nodes.0.into(), leaves: leaves.into() }
}

struct Nodes<W>(Vec<[W; 4]>);

impl<W: Word> Nodes<W> {
    fn push(&mut self, threshold: i64, feature: usize, [low, high]: [usize; 2]) -> usize {
        self.0.push([threshold, feature as i64, low as i64, high as i64].map(W::wrap));
        self.0.len() - 1
    }

    /// Adds a tree, children first, and gives its root.
    fn add_tree(&mut self, shape: &Shape, first_value: usize) -> usize {
        let first_leaf = self.0.len();
        for leaf in 0..shape.leaves() {
            self.push((first_value + leaf * shape.width()) as i64, 0, [first_leaf + leaf; 2]);
        }
        let mut entries = vec![0; shape.cuts.len()];
        for (number, cut) in shape.cuts.iter().enumerate().rev() {
            let sides = cut.sides.map(|side| match side {
                Child::Split(below) => entries[below as usize],
                Child::Leaf(leaf) => first_leaf + leaf as usize,
            });
            entries[number] = self.add_search(cut.feature, &cut.thresholds, sides);
        }
        entries[0]
    }

    /// Adds a binary search among thresholds that ends on alternate sides, and gives its start.
    fn add_search(
        &mut self,
        feature: usize,
        thresholds: &[i64],
        [low, other]: [usize; 2],
    ) -> usize {
        let middle = thresholds.len() / 2;
        let Some(&threshold) = thresholds.get(middle) else { return low };
        let below = self.add_search(feature, &thresholds[..middle], [low, other]);
        let sides = if middle % 2 == 1 { [low, other] } else { [other, low] };
        let above = self.add_search(feature, &thresholds[middle + 1..], sides);
        self.push(threshold, feature, [below, above])
    }
}
