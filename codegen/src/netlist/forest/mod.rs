//! Forests. Each tree becomes a small table on shared comparators, and the tables are summed.

mod address;
mod slots;

use super::bit::Bit;
use super::build::{Builder, Cutting};
use super::sum::Terms;
use super::word::Word;
use crate::fixed::{Child, Codes, Domain, Forest, Range, Split, Tree, normal_form};

/// The most leaves that one table can tell apart, less one for "the event went elsewhere".
const PIECE_LEAVES: usize = (1 << trigsmith_cost::area::LUT_INPUTS) - 1;

/// A tree whose tests have become wires.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Decision {
    Leaf(Vec<i64>),
    /// The second branch is taken if the wire is set, which is never an inverted one.
    Fork(Bit, Box<[Decision; 2]>),
}

/// The walk down one tree.
struct Walk<'a> {
    builder: &'a mut Builder,
    inputs: &'a [Word],
    missing: &'a [Option<i64>],
    /// How each input is compared.
    cuttings: Vec<Cutting>,
    /// The bits that are set on the way to the present node.
    path: Vec<Bit>,
    /// The parts that were cut off the tree. It is their sum, with what remains.
    pieces: Vec<Decision>,
}

/// For each output, the terms of its sum and their range.
pub(super) fn lower(
    builder: &mut Builder,
    forest: &Forest<i64>,
    inputs: &[Word],
    missing: &[Option<i64>],
) -> Vec<(Terms, Range)> {
    let start = |&base: &i64| (Terms::constant(base), Range::point(base));
    let mut sums: Vec<_> = forest.base.iter().map(start).collect();
    let domains = Domain::of_each(inputs.iter().map(|word| word.range), missing);
    let (forest, mut thresholds) = (normal_form(forest, &domains), vec![vec![]; inputs.len()]);
    for split in forest.splits() {
        thresholds[split.feature].extend(steps(split, inputs, missing).0);
    }
    let cutting = |(word, mut thresholds): (&Word, Vec<i64>)| {
        thresholds.sort_unstable();
        thresholds.dedup();
        builder.best_cutting(word, &thresholds)
    };
    let cuttings = inputs.iter().zip(thresholds).map(cutting).collect();
    let mut walk = Walk { builder, inputs, missing, cuttings, path: vec![], pieces: vec![] };
    for tree in &forest.trees {
        let sums = &mut sums[tree.output..][..tree.width];
        let rest = walk.descend(tree, tree.root());
        for piece in walk.pieces.drain(..).chain([rest]) {
            let functions = address::functions(walk.builder, &piece);
            sums.iter_mut().zip(functions).for_each(|(sum, function)| sum.0.add_function(function));
        }
        for (lane, (_, range)) in sums.iter_mut().enumerate() {
            let leaves = Range::of(tree.leaves[lane..].iter().step_by(tree.width).copied());
            *range = Range::new(range.low + leaves.low, range.high + leaves.high);
        }
    }
    sums
}

/// The codes at which a split changes sides, and whether the lowest code goes right.
fn steps(split: &Split<i64>, inputs: &[Word], missing: &[Option<i64>]) -> (Vec<i64>, bool) {
    let (range, rightward) =
        (inputs[split.feature].range, Codes::going_right(split, missing[split.feature]));
    (rightward.cuts(range).iter().map(|cut| cut + 1).collect(), rightward.contains(range.low))
}

impl Walk<'_> {
    /// A subtree, cut down to at most [`PIECE_LEAVES`] leaves.
    fn descend(&mut self, tree: &Tree<i64>, node: Child) -> Decision {
        let split = match node {
            Child::Split(index) => &tree.splits[index as usize],
            Child::Leaf(leaf) => return Decision::Leaf(tree.leaf(leaf).to_vec()),
        };
        let word = &self.inputs[split.feature];
        let (steps, starts_right) = steps(split, self.inputs, self.missing);
        let is_past = self.builder.past_odd_number(word, &steps, self.cuttings[split.feature]);
        let goes_right = is_past.flipped_if(starts_right);
        let mut branches = [(0, split.left), (1, split.right)].map(|(side, child)| {
            self.path.push(goes_right.flipped_if(side == 0));
            let branch = self.descend(tree, child);
            self.path.pop();
            branch
        });
        while branches[0].leaves().len() + branches[1].leaves().len() > PIECE_LEAVES {
            let side = usize::from(branches[1].leaves().len() > branches[0].leaves().len());
            self.cut_off(&mut branches[side], goes_right.flipped_if(side == 0), tree.width);
        }
        Decision::fork(goes_right, branches)
    }

    /// Makes a branch a piece of its own, and leaves zeros in its place.
    fn cut_off(&mut self, branch: &mut Decision, taken: Bit, width: usize) {
        let zeros = Decision::Leaf(vec![0; width]);
        let arrives = self.builder.all(&[&self.path[..], &[taken]].concat());
        let piece = std::mem::replace(branch, zeros.clone());
        self.pieces.push(Decision::fork(arrives, [zeros, piece]));
    }
}

impl Decision {
    fn fork(condition: Bit, [clear, set]: [Decision; 2]) -> Decision {
        match condition {
            Bit::Constant(false) => clear,
            _ if condition == Bit::ONE || clear == set => set,
            _ if condition.is_inverted() => Decision::Fork(!condition, Box::new([set, clear])),
            _ => Decision::Fork(condition, Box::new([clear, set])),
        }
    }

    /// Every node, each before those below it.
    fn nodes(&self) -> Vec<&Decision> {
        let (mut nodes, mut pending) = (vec![], vec![self]);
        while let Some(node) = pending.pop() {
            nodes.push(node);
            if let Decision::Fork(_, branches) = node {
                pending.extend(branches.iter().rev());
            }
        }
        nodes
    }

    fn leaves(&self) -> Vec<&[i64]> {
        let values = self.nodes().into_iter().filter_map(|node| match node {
            Decision::Leaf(values) => Some(&values[..]),
            Decision::Fork(..) => None,
        });
        values.collect()
    }

    fn conditions(&self) -> Vec<Bit> {
        let conditions = self.nodes().into_iter().filter_map(|node| match node {
            Decision::Leaf(_) => None,
            Decision::Fork(condition, _) => Some(*condition),
        });
        conditions.collect()
    }

    /// The leaf that is reached when each condition is as `is_set` says.
    fn reach(&self, is_set: impl Fn(Bit) -> bool) -> &[i64] {
        match self {
            Decision::Leaf(values) => values,
            Decision::Fork(bit, branches) => branches[usize::from(is_set(*bit))].reach(is_set),
        }
    }
}
