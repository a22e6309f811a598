//! Finds the inputs that a forest is monotonic in, and keeps a tree so by pooling adjacent violators.
//!
//! A tree rises with an input if, at each split on it, no leaf on the left is above one on the right
//! that the same values of the other inputs can reach.

use std::ops::Range;

use trigsmith_model::{Child, Forest, Model, Test, Tree};

/// For each input, 1 if the forest only rises with it, -1 if it only falls, or 0: as the model's
/// file says, or as every tree alone shows.
pub(super) fn directions(model: &Model, forest: &Forest<f64>) -> Vec<i8> {
    let mut is_ordered = vec![true; model.inputs.len()];
    for split in forest.splits() {
        is_ordered[split.feature] &= matches!(split.test, Test::AtMost(_));
    }
    let mut open: Vec<[bool; 2]> = is_ordered.iter().map(|&ordered| [ordered; 2]).collect();
    for tree in &forest.trees {
        let layout = Layout::of(tree);
        for (index, split) in tree.splits.iter().enumerate() {
            for (open, direction) in open[split.feature].iter_mut().zip([1, -1]) {
                *open = *open && layout.violation(tree, index, direction).is_none();
            }
        }
    }
    let direction = |input: usize| match (model.monotonic.get(input), open[input]) {
        (Some(&stated), _) if stated != 0 && is_ordered[input] => stated,
        (_, [true, _]) => 1,
        (_, [_, falls]) => -i8::from(falls),
    };
    (0..open.len()).map(direction).collect()
}

/// Moves a tree's leaves as little as keeps it to `directions`. Each value has one of `weights`.
pub(super) fn enforce(tree: &mut Tree<f64>, weights: &[f64], directions: &[i8]) {
    let splits = tree.splits.iter().map(|split| directions[split.feature]).enumerate();
    let constrained: Vec<(usize, i8)> = splits.filter(|(_, direction)| *direction != 0).collect();
    if constrained.is_empty() {
        return;
    }
    let (layout, mut pools) = (Layout::of(tree), (0..weights.len()).collect::<Vec<_>>());
    // Deeper splits come last, and their violators are the more nearly adjacent.
    while let Some([a, b]) =
        constrained.iter().rev().find_map(|&(at, way)| layout.violation(tree, at, way))
    {
        let members: Vec<usize> =
            (0..pools.len()).filter(|&at| [pools[a], pools[b]].contains(&pools[at])).collect();
        let sum = |term: &dyn Fn(usize) -> f64| {
            members.iter().map(|&at| weights[at] * term(at)).sum::<f64>()
        };
        let mean = sum(&|at| tree.leaves[at]) / sum(&|_| 1.0);
        members.iter().for_each(|&at| (pools[at], tree.leaves[at]) = (members[0], mean));
    }
}

/// Where a tree's leaves lie.
struct Layout {
    /// For each split, the leaves on its left and on its right.
    sides: Vec<[Range<usize>; 2]>,
    /// For each leaf, the thresholds on its path: the split, and whether the leaf is on its left.
    paths: Vec<Vec<(usize, bool)>>,
}

impl Layout {
    fn of(tree: &Tree<f64>) -> Self {
        let mut sides = vec![[0..0, 0..0]; tree.splits.len()];
        let mut paths = vec![vec![]; tree.splits.len() + 1];
        for (index, split) in tree.splits.iter().enumerate().rev() {
            sides[index] = [split.left, split.right].map(|child| match child {
                Child::Leaf(leaf) => leaf as usize..leaf as usize + 1,
                Child::Split(below) => sides[below as usize][0].start..sides[below as usize][1].end,
            });
            for (side, is_left) in sides[index].iter().zip([true, false]) {
                paths[side.clone()].iter_mut().for_each(|path| path.push((index, is_left)));
            }
        }
        Layout { sides, paths }
    }

    /// Two values, one on each side of a split, that go against `direction`.
    fn violation(&self, tree: &Tree<f64>, split: usize, direction: i8) -> Option<[usize; 2]> {
        let [left, right] = &self.sides[split];
        (0..tree.width).find_map(|lane| {
            let value = |leaf: usize| f64::from(direction) * tree.leaves[leaf * tree.width + lane];
            let lowest = right.clone().map(value).fold(f64::MAX, f64::min);
            let mut pairs = left
                .clone()
                .filter(|&a| value(a) > lowest)
                .flat_map(|a| right.clone().map(move |b| [a, b]));
            let pair =
                pairs.find(|&[a, b]| value(a) > value(b) && self.meet(tree, [a, b], split))?;
            Some(pair.map(|leaf| leaf * tree.width + lane))
        })
    }

    /// Whether some event may reach both leaves, by changing only the input of `split`.
    fn meet(&self, tree: &Tree<f64>, [a, b]: [usize; 2], split: usize) -> bool {
        let excludes = |&(first, first_left): &(usize, bool),
                        &(second, second_left): &(usize, bool)| {
            let [below, above] = if first_left { [first, second] } else { [second, first] }
                .map(|at| &tree.splits[at]);
            let (Test::AtMost(top), Test::AtMost(bottom)) = (&below.test, &above.test) else {
                return false;
            };
            let shares_missing = below.missing_left && !above.missing_left;
            first_left != second_left
                && below.feature == above.feature
                && top <= bottom
                && !shares_missing
                && below.feature != tree.splits[split].feature
        };
        !self.paths[a]
            .iter()
            .any(|first| self.paths[b].iter().any(|second| excludes(first, second)))
    }
}
