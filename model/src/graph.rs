//! The model and its operations.

use serde::{Deserialize, Serialize};

use crate::{Firmware, Forest, Format, Function, Link, Neighbours, Window};

/// A trained model. Each operation gives one flat vector per event, and the last gives the raw
/// scores. Images are stored row by row with the channels last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// What made the model, for people to read, such as "XGBoost 3.2".
    pub origin: String,
    /// What the scores mean.
    pub task: Task,
    /// The class labels, in order, where they are known. A binary model lists the signal second.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
    /// The features, in order.
    pub inputs: Vec<Input>,
    /// Whether the source defines what a missing value (NaN) does. If not, one is an error.
    pub accepts_missing: bool,
    /// The number that stood for a missing value in the training data, such as -999.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_marker: Option<f64>,
    /// For each input, 1 if training made the scores only rise with it, -1 if only fall, or 0.
    /// Every tree keeps to that on its own, so rounding its leaves does too. May be empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub monotonic: Vec<i8>,
    /// The names that the source gave its outputs. May be empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub output_names: Vec<String>,
    /// What turns raw scores into the source framework's predictions.
    pub link: Link,
    /// The operations. The first is [`Op::Inputs`], and each uses only those before it.
    pub ops: Vec<Op>,
    /// What the source's firmware computes, where its own predictions are something else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub firmware: Option<Firmware>,
}

/// What a model's scores mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// One score, which is higher for signal.
    Binary,
    /// One score per class; the highest wins.
    Multiclass,
    /// Quantities, or scores whose meaning the source does not give.
    Regression,
}

/// One feature.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// The column's name. Either all of a model's inputs have one, or none has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The source's name for an input that need not be a column's, such as `tracks[2]`. Either all
    /// of a model's inputs have one, or none has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Whether the model drops the fraction first, so that a port need not carry it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub integer: bool,
    /// Whether the values are whole numbers that stand for categories.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub categorical: bool,
}

/// The vector that an operation gives, named by that operation's place in the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Value(pub usize);

impl Value {
    /// The event itself.
    pub const INPUTS: Value = Value(0);
}

/// An operation of the float model. A list that is said to repeat is read with [`repeating`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant's text explains its fields")]
pub enum Op {
    /// The event's features.
    Inputs,
    /// Picks, repeats or reorders elements.
    Gather { input: Value, indices: Vec<usize> },
    /// Joins vectors end to end.
    Concat { inputs: Vec<Value> },
    /// Replaces NaN with a value; `values` repeats.
    Fill { input: Value, values: Vec<f64> },
    /// Sums the leaves that the input reaches.
    Forest { input: Value, forest: Forest<f64> },
    /// Averages the targets of the nearest stored events. It has no fixed-point form.
    Neighbours { input: Value, neighbours: Neighbours },
    /// `weights · x + bias`, with `weights` laid out as `[output][input]`.
    Dense { input: Value, weights: Vec<f32>, bias: Vec<f64> },
    /// Slides one filter per `bias` over an image padded with zeros. `weights` is laid out as
    /// `[filter][row][column][channel]`.
    Convolution { input: Value, window: Window, weights: Vec<f32>, bias: Vec<f64> },
    /// Reduces each window of each channel. Padding takes no part.
    Pool { input: Value, window: Window, kind: Pooling },
    /// `x * scale + shift`; both lists repeat.
    Affine { input: Value, scale: Vec<f64>, shift: Vec<f64> },
    /// Keeps each element between its two limits; `limits` repeats.
    Clip { input: Value, limits: Vec<[f64; 2]> },
    /// The element-wise sum.
    Add { left: Value, right: Value },
    /// The element-wise product.
    Multiply { left: Value, right: Value },
    /// Applies a function to each element.
    Apply { input: Value, function: Function },
    /// Looks each element up in its table; `tables` repeats.
    Table { input: Value, tables: Vec<Lookup> },
    /// Rounds and saturates each element to a pinned format; `formats` repeats. NaN passes
    /// through. Where this is the only use of the inputs, its formats are the model's ports.
    Quantise { input: Value, formats: Vec<Format> },
    /// The same, but a value that is past its format loses its high bits.
    Wrap { input: Value, formats: Vec<Format> },
}

/// How a pooling window is reduced. An average is a sum followed by [`Op::Affine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The largest value.
    Max,
    /// The sum.
    Sum,
}

/// A function given by its values on an even grid. An argument takes the nearest point's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    /// The argument of the first value.
    pub first: f64,
    /// The distance between arguments.
    pub step: f64,
    /// The function's values.
    pub values: Vec<f64>,
}

impl Lookup {
    /// The function's value at `x`.
    pub fn at(&self, x: f64) -> f64 {
        let index = ((x - self.first) / self.step).round_ties_even() as usize;
        self.values[index.min(self.values.len() - 1)]
    }
}

/// The entry for an element in a list that repeats: one entry serves a whole vector, and one per
/// channel serves an image. The list's length divides the vector's.
pub fn repeating<T>(list: &[T], element: usize) -> &T {
    &list[element % list.len()]
}

/// The shortest list that gives `list` when it is [`repeating`].
pub fn shortest_repeat<T: PartialEq>(mut list: Vec<T>) -> Vec<T> {
    let length = list.len();
    let repeats = |&period: &usize| {
        length.is_multiple_of(period) && list[period..] == list[..length - period]
    };
    list.truncate((1..length).find(repeats).unwrap_or(length));
    list
}

impl Op {
    /// The values that the operation reads.
    pub fn operands(&self) -> Vec<Value> {
        match self {
            Op::Inputs => vec![],
            Op::Concat { inputs } => inputs.clone(),
            Op::Add { left, right } | Op::Multiply { left, right } => vec![*left, *right],
            Op::Gather { input, .. }
            | Op::Fill { input, .. }
            | Op::Forest { input, .. }
            | Op::Neighbours { input, .. }
            | Op::Dense { input, .. }
            | Op::Convolution { input, .. }
            | Op::Pool { input, .. }
            | Op::Affine { input, .. }
            | Op::Clip { input, .. }
            | Op::Apply { input, .. }
            | Op::Table { input, .. }
            | Op::Wrap { input, .. }
            | Op::Quantise { input, .. } => vec![*input],
        }
    }

    /// The same, to point them elsewhere.
    pub fn operands_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Op::Inputs => vec![],
            Op::Concat { inputs } => inputs.iter_mut().collect(),
            Op::Add { left, right } | Op::Multiply { left, right } => vec![left, right],
            Op::Gather { input, .. }
            | Op::Fill { input, .. }
            | Op::Forest { input, .. }
            | Op::Dense { input, .. }
            | Op::Convolution { input, .. }
            | Op::Pool { input, .. }
            | Op::Affine { input, .. }
            | Op::Apply { input, .. }
            | Op::Clip { input, .. }
            | Op::Table { input, .. }
            | Op::Neighbours { input, .. }
            | Op::Wrap { input, .. }
            | Op::Quantise { input, .. } => vec![input],
        }
    }

    /// The length of the operation's result, given those of the values before it.
    pub fn width(&self, inputs: usize, widths: &[usize]) -> usize {
        match self {
            Op::Inputs => inputs,
            Op::Gather { indices, .. } => indices.len(),
            Op::Concat { inputs } => inputs.iter().map(|value| widths[value.0]).sum(),
            Op::Forest { forest, .. } => forest.base.len(),
            Op::Neighbours { neighbours, .. } => neighbours.outputs,
            Op::Dense { bias, .. } => bias.len(),
            Op::Convolution { window, bias, .. } => window.positions() * bias.len(),
            Op::Pool { window, .. } => window.positions() * window.channels,
            _ => widths[self.operands()[0].0],
        }
    }
}

impl Model {
    /// A model that gives its inputs back, with no link. Build on it with [`Model::push`].
    pub fn new(origin: impl Into<String>, task: Task, inputs: Vec<Input>) -> Self {
        Model {
            origin: origin.into(),
            task,
            classes: vec![],
            inputs,
            accepts_missing: false,
            missing_marker: None,
            monotonic: vec![],
            output_names: vec![],
            link: Link::Identity,
            ops: vec![Op::Inputs],
            firmware: None,
        }
    }

    /// Appends an operation, which becomes the model's output.
    pub fn push(&mut self, op: Op) -> Value {
        self.ops.push(op);
        self.output()
    }

    /// The raw scores.
    pub fn output(&self) -> Value {
        Value(self.ops.len() - 1)
    }

    /// The length of each value.
    pub fn widths(&self) -> Vec<usize> {
        let mut widths = Vec::with_capacity(self.ops.len());
        for op in &self.ops {
            widths.push(op.width(self.inputs.len(), &widths));
        }
        widths
    }

    /// The number of raw scores.
    pub fn outputs(&self) -> usize {
        self.widths()[self.output().0]
    }

    /// The operations that read a value, each with its own.
    pub fn readers(&self, value: Value) -> impl Iterator<Item = (Value, &Op)> {
        let ops = self.ops.iter().enumerate().map(|(index, op)| (Value(index), op));
        ops.filter(move |(_, op)| op.operands().contains(&value))
    }

    /// The value that the ports carry: the inputs, or the pinned formats that are their only use.
    pub fn port_value(&self) -> Value {
        match self.readers(Value::INPUTS).collect::<Vec<_>>()[..] {
            [(value, Op::Quantise { .. })] => value,
            _ => Value::INPUTS,
        }
    }

    /// Whether trees read the ports, and nothing else does.
    pub fn reads_only_by_trees(&self) -> bool {
        let ports = self.port_value();
        ports != self.output() && self.readers(ports).all(|(_, op)| matches!(op, Op::Forest { .. }))
    }

    /// Roughly the multiplications and tests that one event takes.
    pub fn work(&self) -> usize {
        let cost = |(op, width): (&Op, usize)| match op {
            Op::Dense { weights, .. } => weights.len(),
            Op::Convolution { weights, window, .. } => 4 * weights.len() * window.positions(),
            Op::Forest { forest, .. } => forest.trees.iter().map(|t| 20 * (t.depth() + 1)).sum(),
            _ => 20 * width,
        };
        self.ops.iter().zip(self.widths()).map(cost).sum()
    }

    /// The feature names, if the model has them.
    pub fn feature_names(&self) -> Option<Vec<String>> {
        self.inputs.iter().map(|input| input.name.clone()).collect()
    }

    /// The inputs' labels, if the model has them.
    pub fn labels(&self) -> Option<Vec<String>> {
        self.inputs.iter().map(|input| input.label.clone()).collect()
    }

    /// The names of the input ports: the feature names or labels, or else `x0`, `x1` and so on.
    pub fn port_names(&self) -> Vec<String> {
        let numbered = || (0..self.inputs.len()).map(|i| format!("x{i}")).collect();
        self.feature_names().or_else(|| self.labels()).unwrap_or_else(numbered)
    }

    /// The names of the output ports: the source's, or else `out0`, `out1` and so on.
    pub fn output_port_names(&self) -> Vec<String> {
        let name = |i| self.output_names.get(i).cloned().unwrap_or_else(|| format!("out{i}"));
        (0..self.outputs()).map(name).collect()
    }
}
