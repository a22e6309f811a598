//! Builds a model from tensor operations, for the formats that describe networks.
//!
//! Each value of the model keeps the order that its operation gives, and a [`Tensor`] remembers
//! where each of its elements lies. An operation reorders its operand only if it has to.

mod chain;
mod einsum;
mod elementwise;
mod finish;
mod forests;
mod layers;
mod logic;
mod ports;
mod quantisers;
mod softmax;
mod tensor;
mod tidy;

use std::collections::{HashMap, HashSet};

pub use self::chain::chain;
pub use self::einsum::Equation;
pub use self::forests::Feature;
pub use self::layers::{Padding, Reduction, Slide};
pub use self::ports::pin_ports;
pub use self::quantisers::Quantiser;
pub use self::tensor::{Cell, Mask, Tensor, common_shape, wrap};
use super::limits::{self, Budget, count_values};
use crate::Result;
use trigsmith_model::{Function, Model, Op, Task, Value};

/// A model that is being built.
pub struct Net {
    model: Model,
    widths: Vec<usize>,
    /// Whether the source computes the next operations in single precision.
    pub single: bool,
    /// What `single` was for each value.
    rounded: Vec<bool>,
    /// The softmaxes that have been spelt out, by their scores.
    softmaxes: HashMap<Value, Value>,
    pub budget: Budget,
}

impl Net {
    /// A net whose inputs are those of tensors of these `shapes`, one after another.
    pub fn new(origin: &str, shapes: &[Vec<usize>], single: bool) -> Result<(Net, Vec<Tensor>)> {
        let sizes = shapes.iter().map(|shape| count_values(shape)).collect::<Result<Vec<_>>>()?;
        let width = sizes.iter().sum();
        let model = Model::new(origin, Task::Regression, super::inputs(width, vec![])?);
        let mut cells = (0..).map(|index| Cell::Live(Value::INPUTS, index));
        let tensors = shapes.iter().zip(sizes);
        let tensors = tensors.map(|(shape, size)| Tensor::new(shape, cells.by_ref().take(size)));
        Ok((Net::after(model, single), tensors.collect::<Result<_>>()?))
    }

    fn after(model: Model, single: bool) -> Net {
        let (widths, rounded) = (model.widths(), vec![single; model.ops.len()]);
        Net { model, widths, single, rounded, softmaxes: HashMap::new(), budget: Budget::default() }
    }

    /// Labels the inputs, given each input tensor's name.
    pub fn label_inputs(&mut self, names: &[&str], tensors: &[Tensor]) {
        let labels = self.model.inputs.iter_mut().zip(element_names(names, tensors));
        labels.for_each(|(input, label)| input.label = Some(label));
    }

    /// An input tensor that the source casts to whole numbers.
    pub fn integer_input(&mut self, x: &Tensor) -> Result<Tensor> {
        for cell in x.cells() {
            if let Cell::Live(Value::INPUTS, index) = cell {
                self.model.inputs[*index as usize].integer = true;
            }
        }
        let is_whole = |cell: &Cell| matches!(cell, Cell::Live(value, _) if matches!(self.model.ops[value.0], Op::Apply { function: Function::Truncate, .. }));
        if x.cells().iter().all(is_whole) {
            Ok(x.clone())
        } else {
            self.apply(x, Function::Truncate)
        }
    }

    fn push(&mut self, op: Op) -> Result<Value> {
        let width = op.width(self.widths[0], &self.widths);
        limits::check_width(width, "values in one layer")?;
        self.budget.spend(width)?;
        self.widths.push(width);
        self.rounded.push(self.single);
        Ok(self.model.push(op))
    }

    /// Appends an operation, and gives its result the `shape`.
    fn push_shaped(&mut self, op: Op, shape: &[usize]) -> Result<Tensor> {
        let value = self.push(op)?;
        placed(value, 0..self.widths[value.0], shape)
    }

    /// A value that holds every cell, and where in it each one is.
    fn locate(&mut self, cells: &[Cell]) -> Result<(Value, Vec<usize>)> {
        limits::check_width(cells.len(), "values in one layer")?;
        let constants: Vec<_> = cells.iter().filter_map(|cell| cell.constant()).collect();
        let (mut literals, mut literals_used) = (Value::INPUTS, 0);
        if !constants.is_empty() {
            let indices = vec![0; constants.len()];
            let input = self.push(Op::Gather { input: Value::INPUTS, indices })?;
            literals = self.push(Op::Affine { input, scale: vec![0.0], shift: constants })?;
        }
        let (mut inputs, mut starts, mut width) = (vec![], HashMap::new(), 0);
        let mut places = vec![];
        for cell in cells {
            let (value, index) = match *cell {
                Cell::Live(value, index) => (value, index as usize),
                Cell::Softmax(scores, index) => (self.softmax_value(scores)?, index as usize),
                Cell::Constant(_) | Cell::Coded { .. } => {
                    literals_used += 1;
                    (literals, literals_used - 1)
                }
            };
            let start = *starts.entry(value).or_insert_with(|| {
                inputs.push(value);
                width += self.widths[value.0];
                width - self.widths[value.0]
            });
            places.push(start + index);
        }
        let value = if inputs.len() == 1 { inputs[0] } else { self.push(Op::Concat { inputs })? };
        Ok((value, places))
    }

    /// A value that is exactly these cells, in this order.
    fn ordered(&mut self, cells: &[Cell]) -> Result<Value> {
        let (input, indices) = self.locate(cells)?;
        if indices.iter().copied().eq(0..self.widths[input.0]) {
            return Ok(input);
        }
        self.push(Op::Gather { input, indices })
    }

    /// A value that is exactly these cells in whichever order is cheapest, and where each one is.
    fn unordered(&mut self, cells: &[Cell]) -> Result<(Value, Vec<usize>)> {
        let (input, indices) = self.locate(cells)?;
        let mut sorted = indices.clone();
        sorted.sort_unstable();
        if sorted.into_iter().eq(0..self.widths[input.0]) {
            return Ok((input, indices));
        }
        Ok((self.push(Op::Gather { input, indices })?, (0..cells.len()).collect()))
    }
}

/// A name for each element of some named tensors, or none if two would be the same.
fn element_names(names: &[&str], tensors: &[Tensor]) -> Vec<String> {
    let elements = |(name, x): (&&str, &Tensor)| match x.len() {
        1 => vec![name.to_string()],
        count => (0..count).map(|index| format!("{name}[{index}]")).collect(),
    };
    let all: Vec<String> = names.iter().zip(tensors).flat_map(elements).collect();
    if all.iter().collect::<HashSet<_>>().len() == all.len() { all } else { vec![] }
}

/// The tensor whose cells are at these `places` in `value`.
fn placed(
    value: Value,
    places: impl IntoIterator<Item = usize>,
    shape: &[usize],
) -> Result<Tensor> {
    Tensor::new(shape, places.into_iter().map(|place| Cell::Live(value, place as u32)))
}

/// Moves each item to its place.
fn scatter<T: Copy>(items: &[T], places: &[usize]) -> Vec<T> {
    let mut result = items.to_vec();
    for (&item, &place) in items.iter().zip(places) {
        result[place] = item;
    }
    result
}
