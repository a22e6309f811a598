//! Decision trees, over real numbers in the float model and over codes in the fixed one.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Trees whose leaves are summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forest<T> {
    /// Where each output's sum starts.
    pub base: Vec<T>,
    /// The trees.
    pub trees: Vec<Tree<T>>,
}

/// One tree. Splits come before their children, and leaves are numbered from left to right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tree<T> {
    /// The first output that a leaf adds to.
    pub output: usize,
    /// How many adjacent outputs a leaf adds to.
    pub width: usize,
    /// The splits. A tree with none is a single leaf.
    pub splits: Vec<Split<T>>,
    /// `width` values for each leaf.
    pub leaves: Vec<T>,
}

/// A branch on one feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Split<T> {
    /// The element of the forest's input that is tested.
    pub feature: usize,
    /// The values that go left.
    pub test: Test<T>,
    /// Whether a missing value goes left.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub missing_left: bool,
    /// Where the values that pass go.
    pub left: Child,
    /// Where the others go.
    pub right: Child,
}

/// A set of values. Importers reduce every framework's comparisons to these two.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test<T> {
    /// The values up to and including a threshold.
    AtMost(T),
    /// The values in any of these closed intervals, which ascend and do not overlap.
    Within(Vec<[T; 2]>),
}

/// A node of a tree. In files, leaf `n` is written `-1 - n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "i32", into = "i32")]
pub enum Child {
    /// An index into the splits.
    Split(u32),
    /// A leaf's number.
    Leaf(u32),
}

impl From<i32> for Child {
    fn from(code: i32) -> Self {
        if code < 0 { Child::Leaf(!code as u32) } else { Child::Split(code as u32) }
    }
}

impl From<Child> for i32 {
    fn from(child: Child) -> Self {
        match child {
            Child::Split(index) => index as i32,
            Child::Leaf(index) => !(index as i32),
        }
    }
}

/// What [`Tree::grow`] is to put at a node. `S` is whatever the caller needs to describe a node.
#[expect(missing_docs, reason = "the fields are those of `Split`")]
pub enum Growth<T, S> {
    /// A leaf with these values.
    Leaf(Vec<T>),
    /// A split, and the descriptions of its children.
    Split { feature: usize, test: Test<T>, missing_left: bool, left: S, right: S },
}

impl<T: PartialOrd + Copy> Test<T> {
    /// Whether `x` is in the set.
    pub fn holds(&self, x: T) -> bool {
        match self {
            Test::AtMost(threshold) => x <= *threshold,
            Test::Within(intervals) => {
                let started = intervals.partition_point(|[low, _]| *low <= x);
                started > 0 && x <= intervals[started - 1][1]
            }
        }
    }

    /// The threshold, or the ends of the intervals.
    pub fn bounds(&self) -> &[T] {
        match self {
            Test::AtMost(threshold) => std::slice::from_ref(threshold),
            Test::Within(intervals) => intervals.as_flattened(),
        }
    }
}

impl<T: PartialOrd + Copy> Split<T> {
    /// The child that a value goes to; `None` is a missing value.
    pub fn child(&self, x: Option<T>) -> Child {
        let goes_left = x.map_or(self.missing_left, |x| self.test.holds(x));
        if goes_left { self.left } else { self.right }
    }
}

impl<T> Tree<T> {
    /// Builds a tree from the root down, left first, asking `describe` what each node is.
    pub fn grow<S, E>(
        output: usize,
        width: usize,
        root: S,
        mut describe: impl FnMut(S) -> Result<Growth<T, S>, E>,
    ) -> Result<Self, E> {
        let mut tree = Tree { output, width, splits: vec![], leaves: vec![] };
        let mut leaves = 0;
        let mut pending = vec![(root, None)];
        while let Some((node, parent)) = pending.pop() {
            let child = match describe(node)? {
                Growth::Leaf(values) => {
                    tree.leaves.extend(values);
                    leaves += 1;
                    Child::Leaf(leaves - 1)
                }
                Growth::Split { feature, test, missing_left, left, right } => {
                    let index = tree.splits.len();
                    pending.push((right, Some((index, false))));
                    pending.push((left, Some((index, true))));
                    let (left, right) = (Child::Leaf(0), Child::Leaf(0));
                    tree.splits.push(Split { feature, test, missing_left, left, right });
                    Child::Split(index as u32)
                }
            };
            match parent {
                Some((index, true)) => tree.splits[index].left = child,
                Some((index, false)) => tree.splits[index].right = child,
                None => {}
            }
        }
        Ok(tree)
    }

    /// The node that every event starts at.
    pub fn root(&self) -> Child {
        if self.splits.is_empty() { Child::Leaf(0) } else { Child::Split(0) }
    }

    /// A leaf's values.
    pub fn leaf(&self, leaf: u32) -> &[T] {
        &self.leaves[leaf as usize * self.width..][..self.width]
    }

    /// The number of splits on the longest path.
    pub fn depth(&self) -> usize {
        let mut depths = vec![0; self.splits.len()];
        for (index, split) in self.splits.iter().enumerate().rev() {
            let depth_of = |child| match child {
                Child::Split(below) => depths[below as usize],
                Child::Leaf(_) => 0,
            };
            depths[index] = 1 + usize::max(depth_of(split.left), depth_of(split.right));
        }
        depths.first().copied().unwrap_or(0)
    }

    /// The same tree with other leaf values. `convert` is given each value's output too.
    pub fn map_leaves(mut self, mut convert: impl FnMut(usize, &T) -> T) -> Self {
        for (index, value) in self.leaves.iter_mut().enumerate() {
            *value = convert(self.output + index % self.width, value);
        }
        self
    }
}

impl<T: PartialOrd + Copy> Tree<T> {
    /// The leaf that an event reaches. `feature` gives `None` for a missing value.
    pub fn reach(&self, feature: impl Fn(usize) -> Option<T>) -> u32 {
        let mut node = self.root();
        loop {
            match node {
                Child::Leaf(leaf) => return leaf,
                Child::Split(index) => {
                    let split = &self.splits[index as usize];
                    node = split.child(feature(split.feature));
                }
            }
        }
    }
}

impl<T> Forest<T> {
    /// Every split of every tree.
    pub fn splits(&self) -> impl Iterator<Item = &Split<T>> {
        self.trees.iter().flat_map(|tree| &tree.splits)
    }
}

impl<T: PartialOrd + Copy + AddAssign> Forest<T> {
    /// One event's sums. `feature` gives `None` for a missing value.
    pub fn sum(&self, feature: impl Fn(usize) -> Option<T>) -> Vec<T> {
        let mut sums = self.base.clone();
        for tree in &self.trees {
            let values = tree.leaf(tree.reach(&feature));
            for (sum, value) in sums[tree.output..].iter_mut().zip(values) {
                *sum += *value;
            }
        }
        sums
    }
}
