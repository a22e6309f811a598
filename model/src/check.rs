//! The rules that every model keeps, so that no later stage has to doubt them.

use std::collections::HashSet;

use crate::{Child, Error, Firmware, Forest, Link, Model, Op, Result, Task, Test, Tree, Value};

/// The most elements that one value may have.
pub const MAX_WIDTH: usize = 1 << 22;
/// The most splits that a tree may have on one path.
pub const MAX_TREE_DEPTH: usize = 1000;

type Verdict = std::result::Result<(), String>;

fn require(holds: bool, complaint: &str) -> Verdict {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

/// A model that has passed [`Model::check`], and cannot be changed. It reads as that [`Model`].
#[derive(Clone, Debug, PartialEq)]
pub struct CheckedModel(Model);

impl CheckedModel {
    /// Checks a model.
    pub fn new(model: Model) -> Result<Self> {
        model.check().map(|()| CheckedModel(model))
    }

    /// The model, to change and check again.
    pub fn into_model(self) -> Model {
        self.0
    }
}

impl std::ops::Deref for CheckedModel {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.0
    }
}

impl std::borrow::Borrow<Model> for CheckedModel {
    fn borrow(&self) -> &Model {
        &self.0
    }
}

impl Model {
    /// Checks that the operations fit together and that every number is finite.
    pub fn check(&self) -> Result<()> {
        self.check_header().map_err(Error::invalid)?;
        let mut widths = vec![self.inputs.len()];
        for (index, op) in self.ops.iter().enumerate().skip(1) {
            let invalid = |cause| Error::invalid(format!("operation {index}: {cause}"));
            check_op(op, &widths).map_err(invalid)?;
            let width = op.width(self.inputs.len(), &widths);
            if !(1..=MAX_WIDTH).contains(&width) {
                return Err(invalid(format!("it gives {width} values; 1 to {MAX_WIDTH} may be")));
            }
            widths.push(width);
        }
        let outputs = self.outputs();
        if let Some(Firmware::Ops(_)) = self.firmware {
            let firmware = self.clone().as_firmware()?;
            firmware.check().map_err(|error| error.at("its firmware"))?;
            require(firmware.outputs() == outputs, "its firmware has other outputs")?;
        }
        let names: HashSet<&String> = self.output_names.iter().collect();
        require(self.task != Task::Binary || outputs == 1, "a binary model has one output")
            .and(check_link(&self.link, outputs))
            .and(require(
                names.len() == self.output_names.len() && [0, outputs].contains(&names.len()),
                "`output_names` must give each output a name of its own",
            ))
            .map_err(Error::invalid)
    }

    fn check_header(&self) -> Verdict {
        require(self.ops.first() == Some(&Op::Inputs), "the first operation must be the inputs")?;
        if !(1..=MAX_WIDTH).contains(&self.inputs.len()) {
            return Err(format!("it has {} inputs; 1 to {MAX_WIDTH} may be", self.inputs.len()));
        }
        let mut names = HashSet::new();
        for name in self.inputs.iter().filter_map(|input| input.name.as_ref()) {
            if !names.insert(name) {
                return Err(format!("two inputs are named {name:?}"));
            }
        }
        require([0, self.inputs.len()].contains(&names.len()), "only some inputs have names")?;
        let labels: HashSet<_> = self.inputs.iter().flat_map(|input| &input.label).collect();
        require([0, self.inputs.len()].contains(&labels.len()), "inputs lack or share labels")?;
        let directions = [0, self.inputs.len()].contains(&self.monotonic.len())
            && self.monotonic.iter().all(|direction| (-1..=1).contains(direction));
        require(directions, "`monotonic` must give -1, 0 or 1 for each input")
    }
}

fn check_link(link: &Link, outputs: usize) -> Verdict {
    match link {
        Link::Each { function, scale } => require(
            function.is_sound() && scale.is_finite() && *scale > 0.0,
            "the link's scale must be a positive number",
        ),
        Link::Heads(heads) => {
            let total = heads.iter().fold(0, |sum, head| head.outputs.saturating_add(sum));
            let is_whole = total == outputs && heads.iter().all(|head| head.outputs > 0);
            require(is_whole, "the link's heads must share out the outputs")?;
            heads.iter().try_for_each(|head| check_link(&head.link, head.outputs))
        }
        Link::Identity | Link::Softmax | Link::Sort => Ok(()),
    }
}

fn check_op(op: &Op, widths: &[usize]) -> Verdict {
    let known = op.operands().iter().all(|value| value.0 < widths.len());
    require(known, "it reads a value that does not come before it")?;
    let width = |value: &Value| widths[value.0];
    let repeats = |len: usize, value: &Value| {
        require(len > 0 && width(value) % len == 0, "a list's length does not divide its input's")
    };
    match op {
        Op::Inputs => Err("only the first operation may be the inputs".into()),
        Op::Concat { .. } => Ok(()),
        Op::Gather { input, indices } => {
            require(indices.iter().all(|&i| i < width(input)), "an index is past its input's end")
        }
        Op::Fill { input, values } => repeats(values.len(), input).and(finite(values)),
        Op::Forest { input, forest } => {
            forest.check(width(input))?;
            finite(&forest.base)?;
            forest.trees.iter().enumerate().try_for_each(|(index, tree)| {
                let thresholds = tree.splits.iter().flat_map(|split| split.test.bounds());
                finite(thresholds.chain(&tree.leaves)).map_err(|e| format!("tree {index}: {e}"))
            })
        }
        Op::Neighbours { input, neighbours } => neighbours.check(width(input)),
        Op::Dense { input, weights, bias } => check_weights(weights, bias, width(input)),
        Op::Convolution { input, window, weights, bias } => {
            window.check(width(input))?;
            check_weights(weights, bias, window.filter_len())
        }
        Op::Pool { input, window, .. } => {
            window.check(width(input))?;
            require(!window.has_empty_position(), "a pooling window holds nothing but padding")
        }
        Op::Affine { input, scale, shift } => {
            repeats(scale.len(), input)?;
            repeats(shift.len(), input)?;
            finite(scale.iter().chain(shift))
        }
        Op::Clip { input, limits } => {
            repeats(limits.len(), input)?;
            require(limits.iter().all(|[low, high]| low <= high), "its limits are out of order")?;
            finite(limits.as_flattened())
        }
        Op::Add { left, right } | Op::Multiply { left, right } => {
            require(width(left) == width(right), "its two inputs differ in length")
        }
        Op::Apply { function, .. } => {
            require(function.is_sound(), "the function's parameters are not finite and in order")
        }
        Op::Table { input, tables } => {
            repeats(tables.len(), input)?;
            tables.iter().try_for_each(|table| {
                require(table.step > 0.0 && !table.values.is_empty(), "a table is empty")?;
                finite(table.values.iter().chain([&table.first, &table.step]))
            })
        }
        Op::Wrap { formats, .. } if formats.iter().any(|format| format.missing.is_some()) => {
            Err("a format that wraps has no code for a missing value".into())
        }
        Op::Quantise { input, formats } | Op::Wrap { input, formats } => {
            repeats(formats.len(), input)?;
            formats.iter().try_for_each(|format| format.check())
        }
    }
}

fn check_weights(weights: &[f32], bias: &[f64], per_output: usize) -> Verdict {
    if weights.len() != bias.len() * per_output {
        let (found, outputs) = (weights.len(), bias.len());
        return Err(format!("it has {found} weights for {outputs} outputs of {per_output} inputs"));
    }
    require(weights.iter().all(|weight| weight.is_finite()), "a weight is infinite or NaN")?;
    finite(bias)
}

fn finite<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> Verdict {
    require(numbers.into_iter().all(|x| x.is_finite()), "a number is infinite or NaN")
}

impl<T: PartialOrd> Forest<T> {
    /// Says what is wrong, unless each tree is a proper tree over `features` features.
    pub fn check(&self, features: usize) -> Verdict {
        self.trees.iter().enumerate().try_for_each(|(index, tree)| {
            check_tree(tree, features, self.base.len()).map_err(|e| format!("tree {index}: {e}"))
        })
    }
}

fn check_tree<T: PartialOrd>(tree: &Tree<T>, features: usize, outputs: usize) -> Verdict {
    let fits = tree.width > 0 && tree.output.saturating_add(tree.width) <= outputs;
    require(fits, "it adds to an output that the model does not have")?;
    let leaves = tree.splits.len() + 1;
    require(tree.leaves.len() == leaves * tree.width, "its leaves do not match its splits")?;

    let (mut next_split, mut next_leaf) = (0, 0);
    let mut pending = vec![(tree.root(), 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > MAX_TREE_DEPTH {
            return Err(format!("it is deeper than the limit of {MAX_TREE_DEPTH}"));
        }
        match node {
            Child::Leaf(leaf) if leaf as usize == next_leaf => next_leaf += 1,
            Child::Split(index) if index as usize == next_split && next_split < leaves - 1 => {
                let split = &tree.splits[next_split];
                if split.feature >= features {
                    return Err(format!("it tests feature {}, of {features}", split.feature));
                }
                if let Test::Within(intervals) = &split.test {
                    let ordered = intervals.iter().all(|[low, high]| low <= high)
                        && intervals.windows(2).all(|pair| pair[0][1] < pair[1][0]);
                    require(ordered, "a split's intervals overlap or are out of order")?;
                }
                pending.extend([(split.right, depth + 1), (split.left, depth + 1)]);
                next_split += 1;
            }
            _ => return Err("its nodes are not a tree listed from the root, left first".into()),
        }
    }
    require(next_leaf == leaves, "some of its nodes cannot be reached")
}
