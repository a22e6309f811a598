//! Reduces every kind of split to cuts on a key.
//!
//! A key is a feature whose missing code has been moved below all its values, or above them all. A
//! split then changes side at each of its cuts: a threshold has one, and a set has several.

use std::collections::BTreeMap;

use super::Feature;
use crate::fixed::{Child, Codes, Forest, Range, Split};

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

/// A forest in normal form, on keys.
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
        let rightward =
            Codes::going_right(split, key.feature.admission.missing.map(|_| key.missing));
        let mut sides = [split.left, split.right];
        sides.rotate_left(rightward.contains(key.domain.low).into());
        Fork { key: number, cuts: rightward.cuts(key.domain), sides }
    }
}
