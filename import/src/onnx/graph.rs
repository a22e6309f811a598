//! What can be told from the graph's wiring alone.

use std::collections::{HashMap, HashSet};

use super::constants::{decode, is_real};
use super::proto::{GraphProto, NodeProto};
use crate::Result;
use crate::folder::Folder;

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

/// Why the scores cannot be read, if the graph is of an estimator that is known to be so.
pub fn obstacle(graph: &GraphProto, scores: &[&str]) -> Option<&'static str> {
    let nodes = needed_nodes(graph, scores);
    let has = |op: &str| nodes.iter().any(|(_, node)| node.op_type == op);
    match has("TreeEnsembleRegressor") {
        true if has("TopK") && has("CumSum") => {
            Some("it takes a weighted median of trees, as AdaBoostRegressor does, and not a sum")
        }
        true if has("LabelEncoder") && has("Log") => {
            Some("it works out path lengths from the numbers of leaves, as IsolationForest does")
        }
        _ => None,
    }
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
