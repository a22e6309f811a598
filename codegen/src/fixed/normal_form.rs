//! The normal form of a forest, which the quantiser writes and every lowering starts from.
//!
//! Some code goes each way at every split, no split has two equal leaves, and a set that acts as a
//! threshold is one. Every event reaches a leaf of the same value as before.

use std::convert::Infallible;

use super::{Child, Codes, Forest, Growth, Range, Split, Test, Tree};

/// What a feature can be at some node.
#[derive(Clone)]
pub(crate) struct Domain {
    numbers: Codes,
    missing: bool,
}

impl Domain {
    /// The codes in `range`, and a reserved one.
    pub fn new(range: Range, missing: Option<i64>) -> Self {
        let numbers = Codes::of(range).without(&Codes::only(missing));
        Domain { numbers, missing: missing.is_some() }
    }

    /// That of each feature, where a reserved code can only occur within the feature's range.
    pub fn of_each(ranges: impl IntoIterator<Item = Range>, missing: &[Option<i64>]) -> Vec<Self> {
        let domain = |(range, code): (Range, &Option<i64>)| {
            Domain::new(range, code.filter(|&code| range.contains(code)))
        };
        ranges.into_iter().zip(missing).map(domain).collect()
    }
}

/// The forest in normal form, for features with these domains.
pub(crate) fn normal_form(forest: &Forest<i64>, domains: &[Domain]) -> Forest<i64> {
    let (features, mut domains) = (domains, domains.to_vec());
    let normal = |tree: &Tree<i64>| {
        let root = visit(tree, tree.root(), features, &mut domains);
        let Ok(normal) =
            Tree::grow(tree.output, tree.width, root, |node| Ok::<_, Infallible>(*node.0));
        normal
    };
    Forest { base: forest.base.clone(), trees: forest.trees.iter().map(normal).collect() }
}

struct Node(Box<Growth<i64, Node>>);

/// `features` has the domains at the root, and `here` those at `child`.
fn visit(tree: &Tree<i64>, child: Child, features: &[Domain], here: &mut [Domain]) -> Node {
    let split = match child {
        Child::Leaf(leaf) => return Node(Box::new(Growth::Leaf(tree.leaf(leaf).to_vec()))),
        Child::Split(index) => &tree.splits[index as usize],
    };
    let Split { feature, missing_left, .. } = *split;
    let (test, Domain { numbers, missing }) = (Codes::passing(&split.test), &here[feature]);
    let mut sides = [
        (split.left, Domain { numbers: numbers.and(&test), missing: *missing && missing_left }),
        (
            split.right,
            Domain { numbers: numbers.without(&test), missing: *missing && !missing_left },
        ),
    ];
    let [left, right] = sides.each_mut().map(|(child, side)| {
        (side.missing || side.numbers.hull().is_some()).then(|| {
            std::mem::swap(side, &mut here[feature]);
            let node = visit(tree, *child, features, here);
            std::mem::swap(side, &mut here[feature]);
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
    let [(_, passing), (_, failing)] = sides;
    let every_number = || Test::AtMost(features[feature].numbers.hull().map_or(0, |all| all.high));
    let (test, is_swapped) = match (passing.numbers.hull(), failing.numbers.hull()) {
        (None, _) => (every_number(), true),
        (_, None) => (every_number(), false),
        (Some(a), Some(b)) if a.high < b.low => {
            // The test's own threshold, rather than the last code here, may be shared by other trees.
            let own = test.intervals().find(|[_, high]| a.high <= *high);
            (Test::AtMost(own.map_or(a.high, |[_, high]| high)), false)
        }
        (Some(a), Some(b)) if b.high < a.low => (Test::AtMost(b.high), true),
        _ => (Test::Within(passing.numbers.intervals().collect()), false),
    };
    let (missing_left, left, right) =
        if is_swapped { (failing.missing, right, left) } else { (passing.missing, left, right) };
    Node(Box::new(Growth::Split { feature, test, missing_left, left, right }))
}
