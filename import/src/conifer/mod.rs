//! conifer's JSON, old and new: as its floating-point evaluator reads it, and as its firmware does.

mod firmware;

use std::collections::HashMap;

use serde::Deserialize;

use self::firmware::Precision;
use super::boundary::Set;
use super::errors::{At, entry};
use super::trees::{Grove, Node, index};
use super::{inputs, limits, python_json, unless_numbered};
use crate::Result;
use trigsmith_model::{Firmware, Forest, Model, Op, Task, Value};

/// The `feature` of a leaf.
const LEAF: i64 = -2;

#[derive(Deserialize)]
struct Document {
    n_classes: usize,
    n_features: usize,
    init_predict: Vec<f64>,
    norm: f64,
    splitting_convention: Option<String>,
    feature_map: Option<HashMap<String, usize>>,
    #[serde(default, alias = "Config")]
    config: serde_json::Value,
    /// A tree for each round and class.
    trees: Vec<Vec<Arrays>>,
}

#[derive(Deserialize)]
struct Arrays {
    feature: Vec<i64>,
    threshold: Vec<Option<f64>>,
    value: Vec<Option<f64>>,
    children_left: Vec<i64>,
    children_right: Vec<i64>,
    /// What each node multiplies the features by. Old files do without.
    weight: Option<Vec<Vec<f64>>>,
}

pub(super) fn read(bytes: &[u8], notes: &mut Vec<String>) -> Result<Model> {
    let file: Document = python_json::parse(bytes, "conifer model")?;
    limits::check_width(file.n_classes, "classes")?;
    let task = match file.n_classes {
        1 => Task::Regression,
        2 => Task::Binary,
        _ => Task::Multiclass,
    };
    let mut model = Model::new("conifer", task, inputs(file.n_features, file.names())?);
    let forest = file.forest(&|x| x, &|t| t, &|leaf| leaf * file.norm)?;
    model.push(Op::Forest { input: Value::INPUTS, forest });
    model.firmware = Precision::of(&file.config).transpose().map(|precision| {
        let ops = precision.and_then(|precision| precision.ops(&file, &model));
        ops.map_or_else(|cause| Firmware::Unsupported(cause.message().into()), Firmware::Ops)
    });
    if model.firmware.is_some() {
        notes.push("Its predictions are conifer's float sums. Compiling gives the bits of conifer's firmware.".into());
    }
    Ok(model)
}

type Cast<'a> = &'a dyn Fn(f64) -> f64;

impl Document {
    /// The trees, where inputs, thresholds and leaves are each cast before they are used.
    fn forest(&self, input: Cast, threshold: Cast, leaf: Cast) -> Result<Forest<f64>> {
        let outputs = if self.n_classes == 2 { 1 } else { self.n_classes };
        let strict = match self.splitting_convention.as_deref().unwrap_or("<=") {
            "<" => true,
            "<=" => false,
            other => unsupported!("the `splitting_convention` {other:?} is not supported"),
        };
        let passing = |cut: f64| {
            let cut = threshold(cut);
            Set::passing(|x| if strict { input(x) < cut } else { input(x) <= cut })
        };
        let base = (0..outputs).map(|k| Ok(leaf(*entry(&self.init_predict, k, "init_predict")?)));
        let mut grove = Grove::new(self.n_features, base.collect::<Result<_>>()?);
        for (round, trees) in self.trees.iter().enumerate() {
            if trees.len() != outputs {
                invalid!("round {round} has {} trees for {outputs} outputs", trees.len());
            }
            for (class, tree) in trees.iter().enumerate() {
                let added = grove.add((class, 1), 0, |id| tree.node(index(id)?, &passing, leaf));
                added.at(|| format!("round {round}, tree {class}"))?;
            }
        }
        Ok(grove.forest)
    }

    /// The feature names, if the file has one for every feature.
    fn names(&self) -> Vec<String> {
        let mut named: Vec<_> = self.feature_map.iter().flatten().collect();
        named.sort_by_key(|(_, index)| **index);
        if !named.iter().map(|(_, index)| **index).eq(0..self.n_features) {
            return vec![];
        }
        unless_numbered(named.into_iter().map(|(name, _)| name.clone()).collect(), &["f", "feat_"])
    }
}

impl Arrays {
    fn node(&self, at: usize, passing: &dyn Fn(f64) -> Set, leaf: Cast) -> Result<Node> {
        let feature = *entry(&self.feature, at, "feature")?;
        if feature == LEAF {
            let value = entry(&self.value, at, "value")?.unwrap_or(f64::NAN);
            return Ok(Node::Leaf(vec![leaf(value)]));
        }
        let feature = match &self.weight {
            Some(rows) => sole_feature(entry(rows, at, "weight")?)?,
            None => index(feature)?,
        };
        let Some(threshold) = *entry(&self.threshold, at, "threshold")? else {
            invalid!("its threshold is NaN");
        };
        Ok(Node::Split {
            feature,
            set: passing(threshold),
            missing_inside: false,
            inside: *entry(&self.children_left, at, "children_left")?,
            outside: *entry(&self.children_right, at, "children_right")?,
        })
    }
}

fn sole_feature(weights: &[f64]) -> Result<usize> {
    let mut used = weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0);
    match (used.next(), used.next()) {
        (Some((feature, 1.0)), None) => Ok(feature),
        _ => unsupported!("oblique splits are not supported: train with one feature per split"),
    }
}
