//! XGBoost's JSON and UBJSON files.

mod schema;
mod tree;
mod ubjson;

use self::schema::{Document, Encoding, Ensemble, Learner, Parameters};
use super::categories::{Columns, Stored};
use super::errors::{At, entry, parse};
use super::trees::Grove;
use super::{inputs, limits, outputs, python_json};
use crate::Result;
use trigsmith_model::{Function, Link, Model, Op, Task, Value};

/// From version 3.2 on, no base score is nearer to 0 or 1 than this.
const LEAST_PROBABILITY: f32 = 1e-6;

pub(super) fn read_ubjson(bytes: &[u8], notes: &mut Vec<String>) -> Result<Model> {
    read_json(&ubjson::to_json(bytes)?, notes)
}

pub(super) fn read_json(bytes: &[u8], notes: &mut Vec<String>) -> Result<Model> {
    let Document { learner, version } = python_json::parse(bytes, "XGBoost model")?;
    let parameters = &learner.learner_model_param;
    let features = count(parameters, "num_feature")?;
    let outputs = count(parameters, "num_class")?.max(count(parameters, "num_target")?).max(1);
    limits::check_width(outputs, "outputs")?;

    let release: Vec<_> = version.iter().take(3).map(u32::to_string).collect();
    let inputs = inputs(features, learner.feature_names.clone())?;
    let objective = learner.objective.name.as_str();
    let (task, link) = meaning(objective)?;
    let task = if task == Task::Binary && outputs > 1 { Task::Regression } else { task };
    let mut model = Model::new(format!("XGBoost {}", release.join(".")), task, inputs);
    (model.link, model.accepts_missing) = (link, true);

    let base = base_margins(parameters, &model.link, outputs, &version)?;
    if objective == "reg:quantileerror" && outputs > 1 && version >= vec![3, 4] {
        model.link = Link::Sort;
    }
    match learner.gradient_booster.name.as_str() {
        "gbtree" | "dart" => push_trees(&mut model, &learner, base, notes)?,
        "gblinear" => push_linear(&mut model, &learner.gradient_booster.model.weights, base)?,
        other => unsupported!("the XGBoost booster `{other}` is not one that trigsmith knows"),
    }
    if task == Task::Multiclass {
        outputs::as_competing_classes(&mut model);
    }
    if objective == "multi:softmax" {
        notes.push(
            "With multi:softmax XGBoost gives only the winning class; the outputs here are the \
             margins that decide it."
                .into(),
        );
    }
    if objective == "binary:logitraw" && version < vec![1, 4] {
        notes.push(
            "The base score of binary:logitraw is added as it is, as current XGBoost does; \
             XGBoost 1.2 added its logit, which shifts every score."
                .into(),
        );
    }
    Ok(model)
}

/// A whole-number parameter, which is 0 if absent.
fn count(parameters: &Parameters, key: &str) -> Result<usize> {
    parameters.get(key).map_or(Ok(0), |text| parse(text, key))
}

fn meaning(objective: &str) -> Result<(Task, Link)> {
    let each = |function| Link::Each { function, scale: 1.0 };
    Ok(match objective {
        "binary:logistic" => (Task::Binary, Link::SIGMOID),
        "binary:logitraw" => (Task::Binary, Link::Identity),
        "binary:hinge" => (Task::Binary, each(Function::Step)),
        "multi:softprob" => (Task::Multiclass, Link::Softmax),
        "multi:softmax" => (Task::Multiclass, Link::Identity),
        "reg:logistic" => (Task::Regression, Link::SIGMOID),
        "count:poisson" | "reg:gamma" | "reg:tweedie" | "survival:cox" | "survival:aft" => {
            (Task::Regression, each(Function::Exp))
        }
        "reg:squarederror"
        | "reg:linear"
        | "reg:squaredlogerror"
        | "reg:pseudohubererror"
        | "reg:absoluteerror"
        | "reg:quantileerror"
        | "rank:pairwise"
        | "rank:ndcg"
        | "rank:map" => (Task::Regression, Link::Identity),
        other => unsupported!("the XGBoost objective `{other}` is not one that trigsmith knows"),
    })
}

/// Where the sums start. The file stores this after the link, except for the softmax.
fn base_margins(
    parameters: &Parameters,
    link: &Link,
    outputs: usize,
    version: &[u32],
) -> Result<Vec<f64>> {
    let Some(text) = parameters.get("base_score") else { invalid!("`base_score` is missing") };
    let margin = |word| {
        let score: f32 = parse(word, "base_score")?;
        let margin = match link {
            Link::Each { function: Function::Sigmoid, .. } => {
                let is_limited = version >= &[3, 2][..] && (0.0..=1.0).contains(&score);
                let least = if is_limited { LEAST_PROBABILITY } else { f32::MIN };
                -libm::logf(1.0 / score.max(least).min(1.0 - least) - 1.0)
            }
            Link::Each { function: Function::Exp, .. } => libm::logf(score),
            _ => score,
        };
        if !margin.is_finite() {
            invalid!("`base_score` is {score}, which the objective cannot give");
        }
        Ok(f64::from(margin))
    };
    let margins: Vec<_> =
        text.trim_matches(['[', ']']).split(',').map(margin).collect::<Result<_>>()?;
    match margins[..] {
        [all] => Ok(vec![all; outputs]),
        _ if margins.len() == outputs => Ok(margins),
        _ => invalid!("`base_score` has {} entries for {outputs} outputs", margins.len()),
    }
}

fn push_trees(
    model: &mut Model,
    learner: &Learner,
    base: Vec<f64>,
    notes: &mut Vec<String>,
) -> Result<()> {
    let booster = &learner.gradient_booster;
    let ensemble = &booster.gbtree.as_deref().unwrap_or(booster).model;
    let (stored, declared) =
        (ensemble.trees.len(), count(&ensemble.gbtree_model_param, "num_trees")?);
    if stored != declared {
        invalid!("it has {stored} trees, and `num_trees` says {declared}");
    }
    let mut kept = stored;
    if let Some(best) = learner.attributes.get("best_iteration") {
        let best: u32 = parse(best, "best_iteration")?;
        kept = trees_in(best as usize + 1, ensemble, learner, base.len())?.min(stored);
        if kept < stored {
            notes.push(format!(
                "Training stopped early, so the model ends at its best iteration ({best}), as \
                 XGBoost's scikit-learn classes do: {kept} of the {stored} trees are used."
            ));
        }
    }
    let weights = booster.weight_drop.as_ref().or(ensemble.weight_drop.as_ref());
    let mut grove = Grove::new(model.inputs.len(), base);
    let mut columns = Columns::new(std::mem::take(&mut model.inputs));
    for (feature, encoding) in ensemble.cats.enc.iter().enumerate() {
        columns.store(feature, categories(encoding), notes)?;
    }
    for (number, arrays) in ensemble.trees[..kept].iter().enumerate() {
        let output = *entry(&ensemble.tree_info, number, "tree_info")?;
        let weight = *weights.map_or(Ok(&1.0), |list| entry(list, number, "weight_drop"))?;
        tree::add(&mut grove, arrays, output, weight, &mut columns)
            .at(|| format!("tree {number}"))?;
    }
    model.inputs = columns.inputs;
    model.push(Op::Forest { input: Value::INPUTS, forest: grove.forest });
    Ok(())
}

fn categories(Encoding { offsets, values, kind }: &Encoding) -> Stored {
    if offsets.is_empty() {
        // Unsigned values are stored as signed ones with the same bits.
        let bits = [(10, 8), (12, 16), (14, 32), (16, 64)].into_iter().find(|(tag, _)| tag == kind);
        let wrap = bits.map_or(0.0, |(_, bits)| libm::ldexp(1.0, bits));
        return Stored::Numbers(
            values.iter().map(|&x| if x < 0.0 { x + wrap } else { x }).collect(),
        );
    }
    let text = |ends: &[usize]| {
        let bytes =
            values.get(ends[0]..ends[1]).unwrap_or_default().iter().map(|&byte| byte as i64 as u8);
        String::from_utf8_lossy(&bytes.take(40).collect::<Vec<_>>()).into_owned()
    };
    Stored::Text(offsets.windows(2).map(text).collect())
}

/// The number of trees in the first `rounds` iterations.
fn trees_in(
    rounds: usize,
    ensemble: &Ensemble,
    learner: &Learner,
    outputs: usize,
) -> Result<usize> {
    if let Some(all) = ensemble.iteration_indptr.last() {
        return Ok(*ensemble.iteration_indptr.get(rounds).unwrap_or(all));
    }
    // The oldest files show their parallel trees only in `best_ntree_limit`.
    let parallel = match count(&ensemble.gbtree_model_param, "num_parallel_tree")? {
        0 => (count(&learner.attributes, "best_ntree_limit")? / rounds).max(1),
        stated => stated,
    };
    Ok(rounds.saturating_mul(parallel).saturating_mul(outputs))
}

/// `gblinear` stores a row of coefficients per feature and then the biases, and skips what is missing.
fn push_linear(model: &mut Model, stored: &[f32], base: Vec<f64>) -> Result<()> {
    let (features, outputs) = (model.inputs.len(), base.len());
    if stored.len() != (features + 1) * outputs {
        invalid!("it has {} weights for {features} features and {outputs} outputs", stored.len());
    }
    let (rows, biases) = stored.split_at(features * outputs);
    let weights = (0..outputs).flat_map(|k| rows[k..].iter().step_by(outputs).copied()).collect();
    // Unlike the trees, it starts every output at the first base score.
    let bias = biases.iter().map(|&bias| base[0] + f64::from(bias)).collect();
    let input = model.push(Op::Fill { input: Value::INPUTS, values: vec![0.0] });
    model.push(Op::Dense { input, weights, bias });
    Ok(())
}
