//! LightGBM's text format.

mod frame;

use std::collections::HashMap;
use std::str::FromStr;

use super::boundary::Set;
use super::categories::Columns;
use super::errors::{At, because, entries, entry, parse};
use super::trees::{Grove, Node, index};
use super::{inputs, limits, outputs, unless_numbered};
use crate::Result;
use trigsmith_model::{Function, Link, Model, Op, Task, Value};

/// LightGBM reads a value as 0 if its magnitude is at most this.
const ZERO: f64 = 1e-35f32 as f64;

/// The `key=value` lines of the header or of one tree.
struct Block<'a>(HashMap<&'a str, &'a str>);

impl<'a> Block<'a> {
    fn new(text: &'a str) -> Self {
        Block(text.lines().map(|line| line.split_once('=').unwrap_or((line, ""))).collect())
    }

    fn number<T: FromStr>(&self, key: &str) -> Result<T> {
        match self.0.get(key) {
            Some(text) => parse(text, key),
            None => invalid!("`{key}` is missing"),
        }
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.0.get(key).copied().unwrap_or("").split_ascii_whitespace()
    }

    fn list<T: FromStr>(&self, key: &str) -> Result<Vec<T>> {
        self.words(key).map(|word| parse(word, key)).collect()
    }
}

pub(super) fn read(bytes: &[u8], notes: &mut Vec<String>) -> Result<Model> {
    let text = str::from_utf8(bytes).map_err(because("a LightGBM model must be UTF-8 text"))?;
    // Editors and other systems change the ends of lines.
    let lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    let text = lines.collect::<Vec<_>>().join("\n");
    // Before version 2.2 no line ended the trees.
    let ends = ["\nend of trees", "\nfeature importances:"];
    let Some((body, trailer)) = ends.iter().find_map(|end| text.split_once(end)) else {
        invalid!(
            "the LightGBM model has no line `end of trees`: it is cut off, or an editor has changed it"
        );
    };
    if trailer.contains("\nparameters:") && !trailer.contains("\nend of parameters") {
        invalid!("the LightGBM model is cut off: the line `end of parameters` is missing");
    }
    let mut blocks = body.split("\nTree=");
    let header = Block::new(blocks.next().unwrap_or(""));
    let blocks: Vec<_> = blocks.collect();
    let outputs = header.number("num_tree_per_iteration")?;
    limits::check_width(outputs, "outputs")?;
    let listed = header.words("tree_sizes").count();
    if ![0, blocks.len()].contains(&listed) || blocks.len() % outputs != 0 {
        invalid!("it has {} trees, which does not agree with its header", blocks.len());
    }

    let features = header.number::<usize>("max_feature_idx")?.saturating_add(1);
    let names = header.words("feature_names").map(String::from).collect();
    let mut columns = Columns::new(inputs(features, unless_numbered(names, &["Column_"]))?);
    frame::store_categories(&mut columns, &header, trailer, notes)?;

    let averaged = header.0.contains_key("average_output");
    let divisor = if averaged { (blocks.len() / outputs) as f64 } else { 1.0 };
    let mut grove = Grove::new(features, vec![0.0; outputs]);
    for (number, block) in blocks.iter().enumerate() {
        let added = Arrays::read(&Block::new(block)).and_then(|tree| {
            let root = if tree.leaves.len() == 1 { -1 } else { 0 };
            grove.add((number % outputs, 1), root, |id| tree.node(id, divisor, &mut columns))
        });
        added.at(|| format!("tree {number}"))?;
    }
    let mut model = Model::new("LightGBM", Task::Regression, columns.inputs);
    model.accepts_missing = true;
    model.monotonic = header.list("monotone_constraints")?;
    model.push(Op::Forest { input: Value::INPUTS, forest: grove.forest });
    set_objective(&mut model, &header.words("objective").collect::<Vec<_>>())?;
    Ok(model)
}

fn set_objective(model: &mut Model, words: &[&str]) -> Result<()> {
    let each = |function| Link::Each { function, scale: 1.0 };
    let slope = words.iter().find_map(|word| word.strip_prefix("sigmoid:"));
    let scale = parse(slope.unwrap_or("1"), "sigmoid")?;
    let sigmoid = Link::Each { function: Function::Sigmoid, scale };
    (model.task, model.link) = match words.first().copied().unwrap_or("custom") {
        "binary" => (Task::Binary, sigmoid),
        "cross_entropy" | "xentropy" => (Task::Binary, Link::SIGMOID),
        "cross_entropy_lambda" | "xentlambda" => (Task::Binary, each(Function::Softplus)),
        "multiclass" => (Task::Multiclass, Link::Softmax),
        "multiclassova" => (Task::Multiclass, sigmoid),
        "poisson" | "gamma" | "tweedie" => (Task::Regression, each(Function::Exp)),
        "regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape"
            if words.contains(&"sqrt") =>
        {
            (Task::Regression, each(Function::SignedSquare))
        }
        "regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape" | "lambdarank"
        | "rank_xendcg" | "custom" => (Task::Regression, Link::Identity),
        other => unsupported!("the LightGBM objective `{other}` is not one that trigsmith knows"),
    };
    if model.link == Link::Softmax {
        outputs::as_competing_classes(model);
    }
    Ok(())
}

/// One tree. A child `c` below 0 is the leaf `!c`.
struct Arrays {
    features: Vec<usize>,
    thresholds: Vec<f64>,
    decisions: Vec<u8>,
    left: Vec<i64>,
    right: Vec<i64>,
    leaves: Vec<f64>,
    category_starts: Vec<usize>,
    category_bits: Vec<u32>,
}

impl Arrays {
    fn read(block: &Block) -> Result<Self> {
        if block.words("is_linear").any(|flag| flag != "0") {
            unsupported!("linear trees are not supported: train with `linear_tree=false`");
        }
        let leaves = block.list("leaf_value")?;
        if leaves.len() != block.number::<usize>("num_leaves")? {
            invalid!("`leaf_value` has {} entries, which is not `num_leaves`", leaves.len());
        }
        Ok(Arrays {
            features: block.list("split_feature")?,
            thresholds: block.list("threshold")?,
            decisions: block.list("decision_type")?,
            left: block.list("left_child")?,
            right: block.list("right_child")?,
            leaves,
            category_starts: block.list("cat_boundaries")?,
            category_bits: block.list("cat_threshold")?,
        })
    }

    fn node(&self, id: i64, divisor: f64, columns: &mut Columns) -> Result<Node> {
        if id < 0 {
            return Ok(Node::Leaf(vec![entry(&self.leaves, index(!id)?, "leaf_value")? / divisor]));
        }
        let at = index(id)?;
        let feature = *entry(&self.features, at, "split_feature")?;
        let threshold = *entry(&self.thresholds, at, "threshold")?;
        let decision = *entry(&self.decisions, at, "decision_type")?;
        let (set, missing_inside) = if decision & 1 == 0 {
            let (codes, missing_inside) = numeric(threshold, decision)?;
            (columns.ordered(feature, codes, missing_inside)?, missing_inside)
        } else {
            (columns.members(feature, self.codes(threshold as usize)?, f64::trunc)?, false)
        };
        let inside = *entry(&self.left, at, "left_child")?;
        let outside = *entry(&self.right, at, "right_child")?;
        Ok(Node::Split { feature, set, missing_inside, inside, outside })
    }

    fn codes(&self, number: usize) -> Result<impl Iterator<Item = usize>> {
        let ends = entries(&self.category_starts, number, 2, "cat_boundaries")?;
        let len = ends[1].saturating_sub(ends[0]);
        let words = entries(&self.category_bits, ends[0], len, "cat_threshold")?;
        Ok((0..32 * len).filter(|code| words[code / 32] >> (code % 32) & 1 == 1))
    }
}

/// The values that go left at a numeric split, and whether NaN does.
fn numeric(threshold: f64, decision: u8) -> Result<(Set, bool)> {
    if threshold.is_nan() {
        invalid!("its threshold is NaN");
    }
    let seen = |x: f64| if x.abs() <= ZERO { 0.0 } else { x };
    let set = Set::passing(|x| seen(x) <= threshold);
    let default_left = decision & 2 != 0;
    Ok(match decision >> 2 {
        0 => (set, 0.0 <= threshold),
        1 if default_left => (Set::union([set, Set::between(seen, 0.0, 0.0)]), true),
        1 => (set.without(Set::between(seen, 0.0, 0.0)), false),
        2 => (set, default_left),
        _ => unsupported!("`decision_type` {decision} is not one that trigsmith knows"),
    })
}
