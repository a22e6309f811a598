//! Lowers the float graph to the fixed one, operation by operation.
//!
//! Each float value becomes a [`Signal`]: a vector of codes, and what each code means. Scaling and
//! clipping only change the meaning, so scalers, batch norm and ReLU cost nothing: they are folded
//! into the next weights or the next requantisation.

mod elementwise;
mod forest;
mod linear;
mod outputs;
mod pinned;
mod regrid;
mod signal;
mod simplify;
mod tables;
mod weights;

use trigsmith_model::{Function, Model, Op, Window, repeating};

pub(super) use self::regrid::Headroom;
use self::signal::{Meaning, Signal};
use super::study::{Study, port_value};
use super::{Budget, Request};
use crate::fixed::{self, Builder, Port, Program, Range, Value};
use crate::{Error, Result};

struct Lowering<'a> {
    model: &'a Model,
    study: &'a Study,
    budget: Budget,
    builder: Builder,
    /// One for each float value so far.
    signals: Vec<Signal>,
    /// For each input, whether its codes stand for cells of values and not for points.
    cells: Vec<bool>,
    /// The error that earlier layers' weights were allowed and did not use.
    unspent: f64,
}

/// The fixed model on these ports, and a bound on each output's error if the input codes are exact.
pub(super) fn lower(
    request: &Request,
    study: &Study,
    ports: Vec<Port>,
    budget: Budget,
) -> Result<(Program, Vec<f64>)> {
    let (model, declared) = (request.model, &request.declared.inputs);
    let elements = ports.iter().map(|port| Meaning::of(&port.format)).collect();
    let pinned = port_value(model) != Value::INPUTS || declared.iter().all(Option::is_some);
    let mut lowering = Lowering {
        model,
        study,
        budget,
        builder: Builder::new(ports),
        signals: vec![Signal { value: Value::INPUTS, elements, pinned }],
        cells: declared.iter().map(|format| format.is_none() || budget.declared_cells).collect(),
        unspent: 0.0,
    };
    lowering.builder.mark_missing(model.missing_marker);
    for (index, op) in model.ops.iter().enumerate().skip(1) {
        let in_place = |error| Error(format!("operation {index} of the model: {error}"));
        let signal = lowering.op(Value(index), op).map_err(in_place)?;
        lowering.signals.push(signal);
    }
    let (program, bounds) = lowering.finish(&request.declared.outputs)?;
    Ok((simplify::fold_addends(program)?, bounds))
}

impl Lowering<'_> {
    fn op(&mut self, node: Value, op: &Op) -> Result<Signal> {
        match op {
            Op::Inputs => Ok(self.signals[0].clone()),
            Op::Gather { input, indices } => {
                let signal = self.signals[input.0].clone();
                let elements = indices.iter().map(|&index| signal.elements[index]).collect();
                let value = self
                    .builder
                    .push(fixed::Op::Gather { input: signal.value, indices: indices.clone() })?;
                Ok(Signal { value, elements, ..signal })
            }
            Op::Concat { inputs } => {
                let parts: Vec<&Signal> =
                    inputs.iter().map(|input| &self.signals[input.0]).collect();
                let inputs = parts.iter().map(|part| part.value).collect();
                Ok(Signal {
                    value: self.builder.push(fixed::Op::Concat { inputs })?,
                    elements: parts.iter().flat_map(|part| part.elements.clone()).collect(),
                    pinned: parts.iter().all(|part| part.pinned),
                })
            }
            Op::Fill { input, values } => self.fill(node, *input, values),
            Op::Forest { input, forest } => self.forest(node, *input, forest),
            Op::Dense { input, weights, bias } => {
                let window = Window::new([1, 1], weights.len() / bias.len(), [1, 1]);
                self.filters(node, *input, &window, weights, bias)
            }
            Op::Convolution { input, window, weights, bias } => {
                self.filters(node, *input, window, weights, bias)
            }
            Op::Pool { input, window, kind } => self.pool(*input, window, *kind),
            Op::Affine { input, scale, shift } => Ok(self.signals[input.0]
                .clone()
                .map(|i, element| element.affine(*repeating(scale, i), *repeating(shift, i)))),
            Op::Add { left, right } => {
                let [left, right] = [left, right].map(|value| self.signals[value.0].clone());
                self.add(node, left, right)
            }
            Op::Multiply { left, right } => self.multiply(*left, *right),
            Op::Apply { input, function } => {
                let clip = |min, max| {
                    self.signals[input.0].clone().map(|_, element| element.clip(min, max))
                };
                match *function {
                    Function::Relu => Ok(clip(0.0, f64::INFINITY)),
                    Function::Clip { min, max } => Ok(clip(min, max)),
                    Function::LeakyRelu { slope } => self.leaky_relu(node, *input, slope),
                    Function::Step => self.step(*input),
                    function => self.tabulate(node, *input, function),
                }
            }
            Op::Table { input, tables } => self.look_up(node, *input, tables),
            Op::Neighbours { .. } => Err(super::no_neighbours()),
            Op::Quantise { input, formats } => self.quantise(*input, formats),
        }
    }

    fn ranges(&self, signal: &Signal) -> &[Range] {
        self.builder.ranges(signal.value)
    }

    /// The power of two at which to round one element of a float value.
    fn step_for(&self, node: Value, elements: &[usize]) -> f64 {
        let variance = self.budget.variance;
        let splits = elements.iter().filter_map(|&i| self.study.split_step(node, i, variance));
        super::grid::power_below(splits.fold(self.study.step(node, elements, variance), f64::min))
    }

    /// The operations that read a float value.
    fn readers(&self, node: Value) -> impl Iterator<Item = (Value, &Op)> {
        let ops = self.model.ops.iter().enumerate().map(|(index, op)| (Value(index), op));
        ops.filter(move |(_, op)| op.operands().contains(&node))
    }

    /// The factor by which an element is scaled before anything else reads it.
    fn gain(&self, node: Value, element: usize) -> f64 {
        match self.readers(node).collect::<Vec<_>>()[..] {
            [(next, Op::Affine { scale, .. })] if *repeating(scale, element) != 0.0 => {
                repeating(scale, element) * self.gain(next, element)
            }
            _ => 1.0,
        }
    }
}
