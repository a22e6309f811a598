//! Lowers the float graph to the fixed one, operation by operation.
//!
//! Each float value becomes a [`Signal`]: a vector of codes, and the scale and shift of each. Scaling and
//! clipping only change those parameters, so scalers, batch norm and ReLU cost nothing: they are folded
//! into the next weights or the next requantisation.

mod elementwise;
mod fold;
mod forest;
mod linear;
mod outputs;
mod pinned;
mod regrid;
mod signal;
mod tables;
mod weights;

use trigsmith_model::{Function, Model, Op, Window, repeating};

pub(super) use self::regrid::conversion;
use self::signal::{Quantisation, Signal};
use super::{Calibration, Request};
use crate::fixed::{self, Builder, Port, Program, Range, Value};
use crate::{Error, Result};

struct Lowering<'a> {
    request: Request<'a>,
    model: &'a Model,
    calibration: &'a Calibration,
    builder: Builder,
    /// One for each float value so far.
    signals: Vec<Signal>,
    /// The squared error that earlier layers' weights were allowed and did not use.
    unspent: f64,
    /// Whether the user's model pins formats, so that exact values are to stay exact.
    is_of_pinned_source: bool,
}

/// The fixed model on these ports, and a bound on each output's error if the input codes are exact.
pub(super) fn lower(request: Request, ports: Vec<Port>) -> Result<(Program, Vec<f64>)> {
    let Request { model, calibration, declared, .. } = request;
    let elements = ports.iter().map(|port| Quantisation::of(&port.format)).collect();
    let is_of_pinned_source = request.source.pins_formats();
    let mut grids = ports.iter().zip(&calibration.spreads[0]);
    let holds_rows =
        calibration.plentiful && grids.all(|(port, rows)| rows.grid >= port.format.step);
    let pinned = model.port_value() != Value::INPUTS
        || is_of_pinned_source && holds_rows
        || declared.inputs.iter().all(|port| port.format.is_some());
    let builder = Builder::new(ports);
    let mut lowering = Lowering {
        request,
        model,
        calibration,
        builder,
        signals: vec![],
        unspent: 0.0,
        is_of_pinned_source,
    };
    lowering.builder.mark_missing(model.missing_marker);
    let inputs = lowering.limit_inputs(Signal { value: Value::INPUTS, elements, pinned })?;
    lowering.signals.push(inputs);
    for (index, op) in model.ops.iter().enumerate().skip(1) {
        let in_place = |error: Error| error.at(format!("operation {index} of the model"));
        let signal = lowering.op(Value(index), op).map_err(in_place)?;
        lowering.signals.push(signal);
    }
    let (program, bounds) = lowering.finish()?;
    Ok((fold::fold_addends(program)?, bounds))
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
            Op::Fill { input: Value::INPUTS, values } => {
                self.fill(node, Value::INPUTS, values).and_then(|x| self.limit_inputs(x))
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
            Op::Clip { input, limits } => Ok(self.signals[input.0].clone().map(|i, element| {
                let [min, max] = *repeating(limits, i);
                element.clip(min, max)
            })),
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
                    Function::Truncate => self.truncate(*input),
                    function => self.tabulate(node, *input, function),
                }
            }
            Op::Table { input, tables } => self.look_up(node, *input, tables),
            Op::Wrap { input, formats } => self.wrap(*input, formats),
            Op::Neighbours { .. } => Err(super::no_neighbours()),
            Op::Quantise { input, formats } => {
                let pinned = self.quantise(*input, formats)?;
                let is_same =
                    |op: &Op| matches!(op, Op::Quantise { formats: f, .. } if f == formats);
                if !self.request.source.ops.iter().any(is_same) {
                    self.count_clamps(&self.signals[input.0].clone(), &pinned);
                }
                Ok(pinned)
            }
        }
    }

    fn ranges(&self, signal: &Signal) -> &[Range] {
        self.builder.ranges(signal.value)
    }

    /// The power of two at which to round one element of a float value.
    fn step_for(&self, node: Value, elements: &[usize]) -> f64 {
        let error = self.request.error;
        let splits = elements.iter().filter_map(|&i| self.calibration.split_step(node, i, error));
        super::grid::power_below(
            splits.fold(self.calibration.step(node, elements, error), f64::min),
        )
    }

    /// The factor by which an element is scaled before anything else reads it.
    fn gain(&self, node: Value, element: usize) -> f64 {
        match self.model.readers(node).collect::<Vec<_>>()[..] {
            [(next, Op::Affine { scale, .. })] if *repeating(scale, element) != 0.0 => {
                repeating(scale, element) * self.gain(next, element)
            }
            _ => 1.0,
        }
    }
}
