//! The forks of a small tree, in a form that is quick to edit and to run on many rows.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::ops::Range;

use trigsmith_cost::Prices;
use trigsmith_model::{Growth, Test, Tree};

use super::grid::Grid;

/// The most leaves in a tree.
pub(super) const LEAVES: usize = 32;

/// Whether one cut of a grid sends a row right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Signal {
    pub grid: usize,
    pub cut: usize,
}

/// A fork above the leaves from `first` to `end`. Where its signal is set, rows go on to those
/// from `middle`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fork {
    pub signal: Signal,
    pub first: usize,
    pub middle: usize,
    pub end: usize,
}

/// A tree without its values. Each fork comes before those below it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape {
    pub forks: Vec<Fork>,
}

impl Fork {
    pub fn side(&self, set: bool) -> Range<usize> {
        if set { self.middle..self.end } else { self.first..self.middle }
    }

    /// Whether both of its sides are leaves.
    pub fn is_twig(&self) -> bool {
        self.end - self.first == 2
    }
}

impl Shape {
    pub fn leaves(&self) -> usize {
        self.forks.len() + 1
    }

    /// The distinct signals.
    pub fn signals(&self) -> Vec<Signal> {
        let mut signals: Vec<Signal> = self.forks.iter().map(|fork| fork.signal).collect();
        signals.sort_unstable();
        signals.dedup();
        signals
    }

    /// The forks above a leaf, from the root down.
    pub fn path(&self, leaf: usize) -> impl Iterator<Item = usize> {
        (0..self.forks.len())
            .filter(move |&at| (self.forks[at].first..self.forks[at].end).contains(&leaf))
    }

    /// The forks on the longest path.
    pub fn depth(&self) -> usize {
        (0..self.leaves()).map(|leaf| self.path(leaf).count()).max().unwrap_or(0)
    }

    /// The cost of finding its leaf, given that many distinct `signals`.
    pub fn price(&self, prices: &Prices, signals: usize) -> f64 {
        // Only a processor pays for depth, which is slow to find.
        prices.tree(
            if *prices == Prices::Mcu { self.depth() } else { 0 },
            self.forks.len(),
            signals,
        )
    }

    /// The tree with these leaf values. `test` gives a signal's feature, test and side for a
    /// missing value.
    pub fn tree(
        &self,
        output: usize,
        values: &[f64],
        test: impl Fn(Signal) -> (usize, Test<f64>, bool),
    ) -> Tree<f64> {
        let Ok(tree) = Tree::grow(output, 1, 0..self.leaves(), |leaves: Range<usize>| {
            let fork = self.forks.iter().find(|fork| (fork.first..fork.end) == leaves);
            Ok::<_, Infallible>(fork.map_or(Growth::Leaf(vec![values[leaves.start]]), |fork| {
                let (feature, test, missing_left) = test(fork.signal);
                Growth::Split {
                    feature,
                    test,
                    missing_left,
                    left: fork.side(false),
                    right: fork.side(true),
                }
            }))
        });
        tree
    }

    /// The leaf that each of `rows` rows reaches, if it takes the wrong side of the forks `flipped`.
    pub fn reach(&self, grids: &[Grid], rows: usize, flipped: &[usize]) -> Vec<u8> {
        let mut leaves = vec![0; rows];
        for (index, fork) in self.forks.iter().enumerate() {
            let (first, middle, cut) = (fork.first as u8, fork.middle as u8, fork.signal.cut as u8);
            let flip = flipped.contains(&index);
            for (leaf, &bin) in leaves.iter_mut().zip(&grids[fork.signal.grid].bins) {
                let moves = (*leaf == first) & ((bin > cut) != flip);
                // A check for overflow would keep the tests' build from using vectors here.
                *leaf = leaf.wrapping_add(u8::from(moves).wrapping_neg() & (middle - first));
            }
        }
        leaves
    }

    /// Puts a fork in a leaf's place.
    pub fn split(&self, leaf: usize, signal: Signal) -> Shape {
        let mut shape = self.renumbered(|at| at + usize::from(at > leaf));
        shape.forks.push(Fork { signal, first: leaf, middle: leaf + 1, end: leaf + 2 });
        shape.forks.sort_by_key(|fork| (fork.first, Reverse(fork.end)));
        shape
    }

    /// Drops the leaves on one side of a fork. The other side takes the fork's place.
    pub fn without(&self, dropped: Range<usize>) -> Shape {
        let mut shape =
            self.renumbered(|at| at - (at.clamp(dropped.start, dropped.end) - dropped.start));
        shape.forks.retain(|fork| fork.first < fork.middle && fork.middle < fork.end);
        shape
    }

    fn renumbered(&self, number: impl Fn(usize) -> usize) -> Shape {
        let renumber = |fork: &Fork| {
            let [first, middle, end] = [fork.first, fork.middle, fork.end].map(&number);
            Fork { first, middle, end, ..*fork }
        };
        Shape { forks: self.forks.iter().map(renumber).collect() }
    }
}
