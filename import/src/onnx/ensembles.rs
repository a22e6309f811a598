//! ONNX-ML's tree ensembles, as onnxruntime evaluates them.

use std::collections::{BTreeMap, HashMap};

use super::links::{both_probabilities, post_transform};
use super::node::Node;
use crate::Result;
use crate::boundary::Set;
use crate::errors::{At, entry};
use crate::limits::check_width;
use crate::net::{Feature, Net, Tensor, wrap};
use crate::trees::{self, Grove, index};

/// The comparisons, in the order in which `TreeEnsemble` numbers them.
const MODES: [&str; 7] = [
    "BRANCH_LEQ",
    "BRANCH_LT",
    "BRANCH_GTE",
    "BRANCH_GT",
    "BRANCH_EQ",
    "BRANCH_NEQ",
    "BRANCH_MEMBER",
];

/// The lists that describe the splits of both generations of the operator.
struct Splits<'a> {
    features: &'a [Feature],
    feature_ids: &'a [i64],
    missing_true: &'a [i64],
}

impl<'a> Splits<'a> {
    fn new(node: &'a Node, features: &'a [Feature]) -> Self {
        let missing_true = node.ints("nodes_missing_value_tracks_true");
        Splits { features, feature_ids: node.ints("nodes_featureids"), missing_true }
    }

    /// Split number `at`, which compares with one of `values` or, for a set, with all of them.
    fn read(
        &self,
        at: usize,
        mode: &str,
        values: &[f64],
        [inside, outside]: [i64; 2],
    ) -> Result<trees::Node> {
        let id = index(*entry(self.feature_ids, at, "nodes_featureids")?)?;
        let Some(feature) = self.features.get(id) else {
            invalid!("it tests feature {id}, and its input has {}", self.features.len());
        };
        let threshold = values.first().copied().unwrap_or(f64::NAN);
        let members =
            || Set::union(values.iter().map(|&v| Set::between(|x| feature.seen(x), v, v)));
        let passes = |seen: f64| match mode {
            "BRANCH_LEQ" => seen <= threshold,
            "BRANCH_LT" => seen < threshold,
            "BRANCH_GTE" => seen >= threshold,
            "BRANCH_GT" => seen > threshold,
            _ => values.contains(&seen) != (mode == "BRANCH_NEQ"),
        };
        let set = match mode {
            "BRANCH_LEQ" | "BRANCH_LT" | "BRANCH_GTE" | "BRANCH_GT" => {
                Set::passing(|x| passes(feature.seen(x)))
            }
            "BRANCH_EQ" | "BRANCH_MEMBER" => members(),
            "BRANCH_NEQ" => members().complement(),
            _ => unsupported!("the mode {mode:?} is not supported"),
        };
        // An imputer may have replaced the NaN by the time that it gets here.
        let missing = feature.seen(f64::NAN);
        let tracks_true = self.missing_true.get(at).is_some_and(|&flag| flag != 0);
        let missing_inside = passes(missing) || missing.is_nan() && tracks_true;
        Ok(trees::Node::Split { feature: feature.index, set, missing_inside, inside, outside })
    }
}

/// One tree of the older operators.
#[derive(Default)]
struct Listed {
    /// Where in the lists each node is.
    places: HashMap<i64, usize>,
    /// The outputs and weights of each leaf.
    weights: HashMap<i64, Vec<(usize, f64)>>,
}

/// `TreeEnsembleClassifier` and `TreeEnsembleRegressor`, whose nodes have tree and node ids.
pub fn by_ids(net: &mut Net, node: &Node, x: &Tensor) -> Result<Tensor> {
    let is_classifier = node.op() == "TreeEnsembleClassifier";
    let prefix = if is_classifier { "class" } else { "target" };
    let labels = node.proto.attribute.iter().filter(|a| a.name.starts_with("classlabels_"));
    let labels = labels.map(|list| list.ints.len() + list.texts.len()).sum();
    let outputs = if is_classifier { labels } else { node.int("n_targets").unwrap_or(1) as usize };
    let (ids, mut base) = (node.ints(&format!("{prefix}_ids")), node.reals("base_values")?);
    let is_binary = is_classifier && outputs == 2 && !(ids.contains(&0) && ids.contains(&1));
    if is_binary && (ids.contains(&1) || base.len() > 1) {
        unsupported!(
            "two classes that share one sum must use class id 0 and one base value at most"
        );
    }
    let sums = if is_binary { 1 } else { outputs };
    check_width(sums, "outputs")?;
    if base.is_empty() {
        base = vec![0.0; sums];
    } else if base.len() != sums {
        invalid!("it has {} `base_values` for {sums} outputs", base.len());
    }
    let weights = node.reals(&format!("{prefix}_weights"))?;
    let listed = list_trees(node, prefix, &weights)?;
    let share = share(node.text("aggregate_function").unwrap_or("SUM"), listed.len())?;
    let thresholds = node.reals("nodes_values")?;
    let scores = net.forest(x, |features, width| {
        let (mut grove, splits) = (Grove::new(width, base), Splits::new(node, features));
        for (id, tree) in &listed {
            add_listed(&mut grove, tree, node, (&splits, &thresholds), share)
                .at(|| format!("tree {id}"))?;
        }
        Ok(grove.forest)
    })?;
    match (is_binary, node.text("post_transform").unwrap_or("NONE")) {
        (true, "LOGISTIC") => both_probabilities(net, &scores),
        (true, "NONE" | "SOFTMAX") => {
            let total = f64::from(weights.iter().all(|&weight| weight >= 0.0));
            net.affine(&scores, &Tensor::of([-1.0, 1.0]), &Tensor::of([total, 0.0]))
        }
        (_, transform) => post_transform(net, &scores, transform),
    }
}

/// What each tree counts for.
fn share(aggregate: &str, trees: usize) -> Result<f64> {
    match aggregate {
        "SUM" => Ok(1.0),
        "AVERAGE" => Ok(1.0 / trees as f64),
        _ => unsupported!("the `aggregate_function` {aggregate} is not supported"),
    }
}

fn list_trees(node: &Node, prefix: &str, weights: &[f64]) -> Result<BTreeMap<i64, Listed>> {
    let mut trees: BTreeMap<i64, Listed> = BTreeMap::new();
    let node_ids = node.ints("nodes_nodeids");
    for (at, &tree) in node.ints("nodes_treeids").iter().enumerate() {
        let id = *entry(node_ids, at, "nodes_nodeids")?;
        if trees.entry(tree).or_default().places.insert(id, at).is_some() {
            invalid!("tree {tree} has two nodes numbered {id}");
        }
    }
    let [tree_ids, leaf_ids, outputs] =
        ["treeids", "nodeids", "ids"].map(|list| node.ints(&format!("{prefix}_{list}")));
    if [tree_ids, leaf_ids, outputs].iter().any(|list| list.len() != weights.len()) {
        invalid!("its `{prefix}_` lists differ in length");
    }
    for (at, &weight) in weights.iter().enumerate() {
        let Some(tree) =
            trees.get_mut(&tree_ids[at]).filter(|t| t.places.contains_key(&leaf_ids[at]))
        else {
            invalid!(
                "a weight is for node {} of tree {}, which is absent",
                leaf_ids[at],
                tree_ids[at]
            );
        };
        tree.weights.entry(leaf_ids[at]).or_default().push((index(outputs[at])?, weight));
    }
    Ok(trees)
}

fn add_listed(
    grove: &mut Grove,
    tree: &Listed,
    node: &Node,
    (splits, thresholds): (&Splits, &[f64]),
    share: f64,
) -> Result<()> {
    let modes = node.proto.attribute("nodes_modes").map_or(&[][..], |modes| &modes.texts);
    let (yes, no) = (node.ints("nodes_truenodeids"), node.ints("nodes_falsenodeids"));
    let outputs = || tree.weights.values().flatten().map(|(output, _)| *output);
    let first = outputs().min().unwrap_or(0);
    let width = outputs().max().unwrap_or(0) + 1 - first;
    // A tree starts at the first of its nodes that is listed.
    let root = tree.places.iter().min_by_key(|(_, at)| **at).map_or(0, |(id, _)| *id);
    grove.add((first, width), root, |id| {
        let Some(&at) = tree.places.get(&id) else { invalid!("it is not listed") };
        let mode = entry(modes, at, "nodes_modes")?;
        if mode == "LEAF" {
            let mut values = vec![0.0; width];
            for (output, weight) in tree.weights.get(&id).into_iter().flatten() {
                values[output - first] += weight * share;
            }
            return Ok(trees::Node::Leaf(values));
        }
        let mut children =
            [*entry(yes, at, "nodes_truenodeids")?, *entry(no, at, "nodes_falsenodeids")?];
        let mut values = vec![*entry(thresholds, at, "nodes_values")?];
        // A set of categories is written as a chain of equalities that share their true child.
        let continues = |&&next: &&usize| {
            let has_same = |list: &[i64]| list.get(next) == list.get(at);
            [at, next].iter().all(|&at| modes.get(at).is_some_and(|mode| mode == "BRANCH_EQ"))
                && [yes, splits.feature_ids, splits.missing_true].into_iter().all(has_same)
        };
        while let Some(&next) = tree.places.get(&children[1]).filter(continues) {
            values.push(*entry(thresholds, next, "nodes_values")?);
            children[1] = *entry(no, next, "nodes_falsenodeids")?;
            if values.len() > tree.places.len() {
                invalid!("its equalities form a cycle");
            }
        }
        splits.read(at, mode, &values, children)
    })
}

/// `TreeEnsemble`, which lists splits and leaves apart. Here leaf `n` has the id `!n`.
pub fn by_roots(net: &mut Net, node: &Node, x: &Tensor) -> Result<Tensor> {
    let aggregate = index(node.int("aggregate_function").unwrap_or(1))?;
    let roots = node.ints("tree_roots");
    let share = share(
        entry(&["AVERAGE", "SUM", "MIN", "MAX"], aggregate, "aggregate functions")?,
        roots.len(),
    )?;
    if node.flag("post_transform", false) {
        unsupported!(
            "onnxruntime and the ONNX standard number its `post_transform` differently: use a \
             Sigmoid or Softmax node, or export with ai.onnx.ml opset 3"
        );
    }
    let outputs = node.int("n_targets").unwrap_or(1) as usize;
    check_width(outputs, "outputs")?;
    let (thresholds, weights) = (node.reals("nodes_splits")?, node.reals("leaf_weights")?);
    let (modes, members) = (node.reals("nodes_modes")?, node.reals("membership_values")?);
    let is_set = |at: &usize| MODES.get(modes[*at] as usize) == Some(&"BRANCH_MEMBER");
    let sets: HashMap<_, _> =
        (0..modes.len()).filter(is_set).zip(members.split(|x| x.is_nan())).collect();
    let child = |at, side: &str| -> Result<i64> {
        let (ids, flags) = (format!("nodes_{side}nodeids"), format!("nodes_{side}leafs"));
        let id = index(*entry(node.ints(&ids), at, &ids)?)? as i64;
        Ok(if *entry(node.ints(&flags), at, &flags)? == 0 { id } else { !id })
    };
    net.forest(x, |features, width| {
        let (mut grove, splits) =
            (Grove::new(width, vec![0.0; outputs]), Splits::new(node, features));
        for (number, &root) in roots.iter().enumerate() {
            let read = |id: i64| {
                if id < 0 {
                    let target =
                        *entry(node.ints("leaf_targetids"), index(!id)?, "leaf_targetids")?;
                    let weight = entry(&weights, index(!id)?, "leaf_weights")? * share;
                    let mut values = vec![0.0; outputs];
                    values[wrap(target, outputs, "output")?] = weight;
                    return Ok(trees::Node::Leaf(values));
                }
                let at = index(id)?;
                let mode = entry(&MODES, *entry(&modes, at, "nodes_modes")? as usize, "modes")?;
                let threshold = [*entry(&thresholds, at, "nodes_splits")?];
                let values = sets.get(&at).copied().unwrap_or(&threshold);
                splits.read(at, mode, values, [child(at, "true")?, child(at, "false")?])
            };
            grove.add((0, outputs), root, read).at(|| format!("tree {number}"))?;
        }
        Ok(grove.forest)
    })
}
