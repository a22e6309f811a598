//! Builds trees from a file's numbered nodes, which may be in any order and may be wrong.

use std::collections::HashSet;

use super::boundary::Set;
use super::errors::At;
use super::limits::MAX_TREE_VALUES;
use crate::Result;
use trigsmith_model::{Forest, Growth, MAX_TREE_DEPTH, Tree};

/// What a file says about one node.
pub(super) enum Node {
    Leaf(Vec<f64>),
    /// Values in `set` go to the child `inside`; so do missing ones if `missing_inside`.
    Split {
        feature: usize,
        set: Set,
        missing_inside: bool,
        inside: i64,
        outside: i64,
    },
}

/// A forest that is being read.
pub(super) struct Grove {
    pub forest: Forest<f64>,
    features: usize,
    values: usize,
}

impl Grove {
    pub fn new(features: usize, base: Vec<f64>) -> Self {
        Grove { forest: Forest { base, trees: vec![] }, features, values: 0 }
    }

    /// Adds the tree below `root`, whose leaves add to `width` outputs from `output` on.
    /// Formats that number their leaves apart give leaf `n` the id `!n`.
    pub fn add(
        &mut self,
        (output, width): (usize, usize),
        root: i64,
        mut read: impl FnMut(i64) -> Result<Node>,
    ) -> Result<()> {
        let outputs = self.forest.base.len();
        if output.saturating_add(width) > outputs {
            invalid!("it adds to output {output}, and the model has {outputs}");
        }
        let mut seen = HashSet::new();
        let tree = Tree::grow(output, width, (root, 0), |(id, depth)| {
            let growth = read(id).and_then(|node| {
                if matches!(node, Node::Split { .. }) && !seen.insert(id) {
                    invalid!("it is reached twice, so the nodes form a cycle or are not a tree");
                }
                self.growth(node, depth)
            });
            growth.at(|| if id < 0 { format!("leaf {}", !id) } else { format!("node {id}") })
        })?;
        self.forest.trees.push(tree);
        Ok(())
    }

    fn growth(&mut self, node: Node, depth: usize) -> Result<Growth<f64, (i64, usize)>> {
        match node {
            Node::Leaf(values) => {
                if !values.iter().all(|value| value.abs() < f64::MAX) {
                    invalid!("its value is infinite or NaN");
                }
                self.count(values.len())?;
                Ok(Growth::Leaf(values))
            }
            Node::Split { feature, set, missing_inside, inside, outside } => {
                if feature >= self.features {
                    invalid!("it tests feature {feature}, and the model has {}", self.features);
                }
                if depth == MAX_TREE_DEPTH {
                    unsupported!("it is deeper than the limit of {MAX_TREE_DEPTH}");
                }
                let (test, swapped) = set.into_test();
                self.count(test.bounds().len() - 1)?;
                let (left, right) = if swapped { (outside, inside) } else { (inside, outside) };
                let (left, right) = ((left, depth + 1), (right, depth + 1));
                let missing_left = missing_inside != swapped;
                Ok(Growth::Split { feature, test, missing_left, left, right })
            }
        }
    }

    fn count(&mut self, values: usize) -> Result<()> {
        self.values += values;
        if self.values > MAX_TREE_VALUES {
            unsupported!("the trees hold more than the limit of {MAX_TREE_VALUES} values");
        }
        Ok(())
    }
}

/// A node's number as an index into the file's lists.
pub(super) fn index(id: i64) -> Result<usize> {
    match usize::try_from(id) {
        Ok(index) => Ok(index),
        Err(_) => invalid!("{id} cannot be an index"),
    }
}
