//! What can be told from the graph's wiring alone.

use std::collections::{HashMap, HashSet};

use super::constants::{decode, is_real};
use super::proto::{Attribute, GraphProto, NodeProto};
use crate::Result;
use crate::import::folder::Folder;

/// The names of the outputs that hold scores, and not labels.
pub fn score_outputs(graph: &GraphProto) -> Result<Vec<&str>> {
    let scores = graph.output.iter().filter(|o| o.tensor().is_none_or(|t| is_real(t.elem_type)));
    let names: Vec<_> = scores.map(|output| output.name.as_str()).collect();
    if names.is_empty() {
        unsupported!("it gives labels and no scores: export it with its probabilities or scores");
    }
    Ok(names)
}

/// The nodes that `outputs` depend on, in order, with their numbers.
pub fn needed_nodes<'a>(graph: &'a GraphProto, outputs: &[&str]) -> Vec<(usize, &'a NodeProto)> {
    let mut wanted: HashSet<_> = outputs.iter().copied().collect();
    let mut nodes = vec![];
    for (index, node) in graph.node.iter().enumerate().rev() {
        if node.output.iter().any(|name| !name.is_empty() && wanted.contains(name.as_str())) {
            wanted.extend(node.input.iter().map(String::as_str));
            nodes.push((index, node));
        }
    }
    nodes.reverse();
    nodes
}

/// The class labels of the last node that lists any.
pub fn class_labels(graph: &GraphProto, folder: Folder) -> Vec<String> {
    let listed = |node: &NodeProto| {
        let list = node.attribute.iter().find(|a| a.name.starts_with("classlabels_"))?;
        Some(list.ints.iter().map(i64::to_string).chain(list.texts.iter().cloned()).collect())
    };
    let stored: HashMap<_, _> = graph.initializer.iter().map(|t| (&t.name, t)).collect();
    let looked_up = |node: &NodeProto| {
        let table = node.input.first().filter(|_| node.op_type == "ArrayFeatureExtractor")?;
        let table = stored.get(table)?;
        let numbers = decode(table, folder).and_then(|table| table.numbers()).unwrap_or_default();
        Some(numbers.iter().map(f64::to_string).chain(table.string_data.iter().cloned()).collect())
    };
    graph
        .node
        .iter()
        .rev()
        .find_map(|node| listed(node).or_else(|| looked_up(node)))
        .unwrap_or_default()
}

/// Replaces `Exp`, `ReduceSum` and `Div`, as skl2onnx spells a softmax, with one node.
pub fn respell_softmax(graph: &mut GraphProto) {
    let outputs = graph.node.iter().filter_map(|node| Some((node.output.first()?.as_str(), node)));
    let makers = Makers(outputs.collect());
    let found =
        graph.node.iter().enumerate().filter_map(|(i, node)| Some((i, makers.logits(node)?)));
    for (index, logits) in found.collect::<Vec<_>>() {
        let node = &mut graph.node[index];
        (node.op_type, node.input) = ("Softmax".into(), vec![logits]);
        node.attribute = vec![Attribute { name: "axis".into(), int: -1, ..Attribute::default() }];
    }
}

/// The node that gives each name.
struct Makers<'a>(HashMap<&'a str, &'a NodeProto>);

impl<'a> Makers<'a> {
    /// Operand `index` of the `op` node that gives `name`.
    fn operand(&self, name: &str, op: &str, index: usize) -> Option<&'a str> {
        Some(self.0.get(name).filter(|node| node.op_type == op)?.input.get(index)?)
    }

    fn logits(&self, node: &NodeProto) -> Option<String> {
        let ("Div", [powers, total]) = (node.op_type.as_str(), &node.input[..]) else {
            return None;
        };
        let total = self.unguarded(total).unwrap_or(total);
        let total = self.operand(total, "Reshape", 0).unwrap_or(total);
        if self.operand(total, "ReduceSum", 0)? != powers {
            return None;
        }
        let logits = self.operand(powers, "Exp", 0)?;
        let highest = self.operand(logits, "Sub", 1).and_then(|n| self.operand(n, "ReduceMax", 0));
        let unshifted = self.operand(logits, "Sub", 0).filter(|&name| Some(name) == highest);
        Some(unshifted.unwrap_or(logits).into())
    }

    /// The `total` of `total + (total == 0)`, which guards against a division by zero.
    fn unguarded(&self, name: &str) -> Option<&'a str> {
        let is_zero = self.operand(self.operand(name, "Add", 1)?, "Cast", 0)?;
        let total = self.operand(self.operand(is_zero, "Equal", 0)?, "Cast", 0)?;
        (self.operand(name, "Add", 0)? == total).then_some(total)
    }
}
