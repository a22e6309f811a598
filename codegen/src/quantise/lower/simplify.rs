//! Changes to the fixed model that leave every answer as it is.

use std::convert::Infallible;

use crate::Result;
use crate::fixed::{Child, Growth, Op, Program, Range, Split, Test, Tree, Value};
use crate::quantise::grid::shortest_repeat;

/// A tree without the branches that no code reaches and the splits that decide nothing, and with a
/// threshold for each set that acts as one.
pub(super) fn simplified(tree: &Tree<i64>, ranges: &[Range], missing: &[Option<i64>]) -> Tree<i64> {
    let open = |feature: usize| {
        let (Range { low, high }, reserved) = (ranges[feature], missing[feature]);
        let at = |end| i64::from(reserved == Some(end));
        Possible { codes: vec![[low + at(low), high - at(high)]], missing: reserved.is_some() }
    };
    let root = visit(tree, tree.root(), &open, &mut vec![]);
    let Ok(simple) = Tree::grow(tree.output, tree.width, root, |node| Ok::<_, Infallible>(*node.0));
    simple
}

/// What a feature can still be at some node.
#[derive(Clone)]
struct Possible {
    codes: Vec<[i64; 2]>,
    missing: bool,
}

struct Node(Box<Growth<i64, Node>>);

fn visit(
    tree: &Tree<i64>,
    child: Child,
    open: &impl Fn(usize) -> Possible,
    path: &mut Vec<(usize, Possible)>,
) -> Node {
    let split = match child {
        Child::Leaf(leaf) => return Node(Box::new(Growth::Leaf(tree.leaf(leaf).to_vec()))),
        Child::Split(index) => &tree.splits[index as usize],
    };
    let Split { feature, missing_left, .. } = *split;
    let known = path.iter().rfind(|(tested, _)| *tested == feature);
    let possible = known.map_or_else(|| open(feature), |(_, possible)| possible.clone());
    let [passing, failing] = divide(&possible.codes, &split.test);
    let sides = [(split.left, &passing, missing_left), (split.right, &failing, !missing_left)];
    let [left, right] = sides.map(|(child, codes, takes_missing)| {
        let missing = possible.missing && takes_missing;
        (missing || !codes.is_empty()).then(|| {
            path.push((feature, Possible { codes: codes.clone(), missing }));
            let node = visit(tree, child, open, path);
            path.pop();
            node
        })
    });
    let (left, right) = match (left, right) {
        (Some(left), Some(right)) => (left, right),
        (left, right) => {
            return left.or(right).expect("some code reaches each node that is visited");
        }
    };
    if let (Growth::Leaf(a), Growth::Leaf(b)) = (&*left.0, &*right.0)
        && a == b
    {
        return left;
    }
    let missing_left = missing_left && possible.missing;
    let bounds = |codes: &[[i64; 2]]| Some([codes.first()?[0], codes.last()?[1]]);
    let [lowest, highest] = open(feature).codes[0];
    let (test, swap) = match (bounds(&passing), bounds(&failing)) {
        (None, _) => (Test::AtMost(highest), true),
        (_, None) => (Test::AtMost(highest), false),
        (Some([_, a]), Some([b, _])) if a < b => {
            (Test::AtMost(shared(&split.test, a, lowest)), false)
        }
        (Some([a, _]), Some([_, b])) if b < a => (Test::AtMost(b), true),
        _ => (Test::Within(passing), false),
    };
    Node(Box::new(if swap {
        Growth::Split {
            feature,
            test,
            missing_left: possible.missing && !missing_left,
            left: right,
            right: left,
        }
    } else {
        Growth::Split { feature, test, missing_left, left, right }
    }))
}

/// The end of the test's interval that holds `code`. It is a threshold that other trees may share.
fn shared(test: &Test<i64>, code: i64, lowest: i64) -> i64 {
    intervals(test, lowest).iter().find(|[_, high]| code <= *high).map_or(code, |[_, high]| *high)
}

fn intervals(test: &Test<i64>, lowest: i64) -> Vec<[i64; 2]> {
    match test {
        Test::AtMost(threshold) => vec![[lowest, *threshold]],
        Test::Within(intervals) => intervals.clone(),
    }
}

/// The parts of some intervals that pass a test, and the parts that fail it.
fn divide(codes: &[[i64; 2]], test: &Test<i64>) -> [Vec<[i64; 2]>; 2] {
    let (members, mut passing, mut failing) =
        (intervals(test, i64::MIN), Vec::<[i64; 2]>::new(), vec![]);
    for &[mut low, high] in codes {
        let first = members.partition_point(|[_, end]| *end < low);
        for &[from, to] in members[first..].iter().take_while(|[from, _]| *from <= high) {
            if from > low {
                failing.push([low, from - 1]);
            }
            match passing.last_mut() {
                Some([_, end]) if *end + 1 == from.max(low) => *end = to.min(high),
                _ => passing.push([from.max(low), to.min(high)]),
            }
            low = to + 1;
        }
        if low <= high {
            failing.push([low, high]);
        }
    }
    [passing, failing]
}

/// Moves the addend of each plain requantisation into the bias of the sum that only it reads.
pub(super) fn fold_addends(program: Program) -> Result<Program> {
    let widths: Vec<usize> =
        (0..program.ops.len()).map(|index| program.ranges(Value(index)).len()).collect();
    let mut graph = program.into_graph();
    let read: Vec<Value> = graph.ops.iter().flat_map(Op::operands).collect();
    for index in 1..graph.ops.len() {
        let (before, rest) = graph.ops.split_at_mut(index);
        let Op::Requantise { input, rescales } = &mut rest[0] else { continue };
        let alone = read.iter().filter(|value| *value == input).count() == 1;
        if !alone || rescales.iter().any(|rescale| rescale.multiplier != 1) {
            continue;
        }
        let bias = match &mut before[input.0] {
            Op::Matrix { bias, .. } | Op::Convolution { bias, .. } => bias,
            Op::Forest { forest, .. } => &mut forest.base,
            _ => continue,
        };
        if !bias.len().is_multiple_of(rescales.len()) {
            *bias = bias.iter().copied().cycle().take(widths[input.0]).collect();
        }
        bias.iter_mut()
            .zip(rescales.iter().cycle())
            .for_each(|(bias, rescale)| *bias += rescale.addend);
        rescales.iter_mut().for_each(|rescale| rescale.addend = 0);
        *rescales = shortest_repeat(std::mem::take(rescales));
    }
    Program::new(graph)
}
