//! Reduces every kind of split to cuts on a key.
//!
//! A key is a feature whose missing code has been moved below all its values, or above them all. A
//! split then changes side at each of its cuts: a threshold has one, and a set has several.

use std::collections::BTreeMap;

use super::Feature;
use crate::fixed::{Child, Forest, Range, Split, Test};

pub struct Key {
    /// Its feature's place among the forest's inputs.
    pub input: usize,
    pub feature: Feature,
    /// Its values, the missing one included.
    pub domain: Range,
    /// What the missing code becomes.
    pub missing: i64,
    /// Every cut that is made on it, ascending. A cut at `c` parts `c` from `c + 1`.
    pub cuts: Vec<i64>,
}

/// A split on a key.
pub struct Fork {
    pub key: usize,
    pub cuts: Vec<i64>,
    /// Where values go that have passed an even, and an odd, number of cuts.
    pub sides: [Child; 2],
}

/// A forest on keys.
pub struct Keyed {
    /// The most used come first.
    pub keys: Vec<Key>,
    /// For each tree, a fork in the place of each split.
    pub trees: Vec<Vec<Fork>>,
}

impl Keyed {
    pub fn new(forest: &Forest<i64>, features: &[Feature]) -> Self {
        let identity = |split: &Split<i64>| {
            let has_missing = features[split.feature].admission.missing.is_some();
            (split.feature, has_missing && split.missing_left)
        };
        let mut uses = BTreeMap::<_, usize>::new();
        forest.splits().for_each(|split| *uses.entry(identity(split)).or_default() += 1);
        let mut order: Vec<_> = uses.keys().copied().collect();
        order.sort_by_key(|identity| std::cmp::Reverse(uses[identity]));
        let numbers: BTreeMap<_, _> = order.iter().copied().zip(0..).collect();
        let mut keys: Vec<_> =
            order.iter().map(|&(input, low)| Key::new(input, features[input], low)).collect();

        let mut fork = |split: &Split<i64>| {
            let key = numbers[&identity(split)];
            let fork = Fork::new(split, key, &keys[key]);
            keys[key].cuts.extend(&fork.cuts);
            fork
        };
        let trees = forest.trees.iter().map(|t| t.splits.iter().map(&mut fork).collect()).collect();
        for key in &mut keys {
            key.cuts.sort_unstable();
            key.cuts.dedup();
        }
        Keyed { keys, trees }
    }

    /// The cuts of all forks together.
    pub fn comparisons(&self) -> usize {
        self.trees.iter().flatten().map(|fork| fork.cuts.len()).sum()
    }
}

impl Key {
    fn new(input: usize, feature: Feature, missing_is_low: bool) -> Self {
        let ordinary = feature.admission.ordinary;
        let missing = if missing_is_low { ordinary.low - 1 } else { ordinary.high + 1 };
        let moved = feature.admission.missing.map(|_| Range::point(missing));
        let domain = Range::hull(moved.into_iter().chain([ordinary]));
        Key { input, feature, domain, missing, cuts: vec![] }
    }
}

impl Fork {
    fn new(split: &Split<i64>, number: usize, key: &Key) -> Self {
        let ordinary = key.feature.admission.ordinary;
        let intervals = match &split.test {
            Test::AtMost(threshold) => &[[ordinary.low, *threshold]][..],
            Test::Within(intervals) => intervals,
        };
        let clip = |&[low, high]: &[i64; 2]| [low.max(ordinary.low), high.min(ordinary.high)];
        let missing = (key.domain.low < ordinary.low).then_some([key.missing; 2]);
        let left = missing.into_iter().chain(intervals.iter().map(clip));
        let mut cuts = vec![];
        for [low, high] in left.filter(|[low, high]| low <= high) {
            if cuts.pop_if(|last| *last == low - 1).is_none() {
                cuts.push(low - 1);
            }
            cuts.push(high);
        }
        let starts_left = cuts.first().is_some_and(|&first| first < key.domain.low);
        cuts.retain(|cut| (key.domain.low..key.domain.high).contains(cut));
        let sides = if starts_left { [split.left, split.right] } else { [split.right, split.left] };
        Fork { key: number, cuts, sides }
    }
}

/// The first node at or below `child` that has a choice to make.
pub fn resolve(forks: &[Fork], mut child: Child) -> Child {
    while let Child::Split(index) = child
        && forks[index as usize].cuts.is_empty()
    {
        child = forks[index as usize].sides[0];
    }
    child
}
