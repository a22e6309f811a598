//! Sums of trees, in the form that branches are written from.

use std::collections::BTreeMap;

/// A constant plus some trees. It wraps, as the register that it is made in does.
#[derive(Default)]
pub struct Sum {
    pub constant: i32,
    pub nodes: Vec<Node>,
}

pub struct Node {
    pub key: usize,
    /// In terms of the key as it is computed.
    pub thresholds: Vec<i32>,
    pub sides: [Sum; 2],
}

impl Sum {
    pub fn constant(value: i64) -> Sum {
        Sum { constant: value as i32, nodes: vec![] }
    }

    pub fn add(&mut self, other: Sum) {
        self.constant = self.constant.wrapping_add(other.constant);
        self.nodes.extend(other.nodes);
    }

    /// Lets trees that start with the same test make it once, and so on below.
    pub fn share_tests(&mut self) {
        let mut shared = BTreeMap::<_, [Sum; 2]>::new();
        for Node { key, thresholds, sides } in self.nodes.drain(..) {
            let sums = shared.entry((key, thresholds)).or_default();
            sums.iter_mut().zip(sides).for_each(|(sum, side)| sum.add(side));
        }
        for ((key, thresholds), mut sides) in shared {
            sides.iter_mut().for_each(Sum::share_tests);
            self.nodes.push(Node { key, thresholds, sides });
        }
    }

    /// The number of tests.
    pub fn size(&self) -> usize {
        self.nodes.iter().map(|node| 1 + node.sides.iter().map(Sum::size).sum::<usize>()).sum()
    }
}
