//! Element-wise operators and activations.

use super::constants::{BOOL, DOUBLE, FLOAT, is_real};
use super::idioms::{FALLING_SIGMOID, NORMALISE};
use super::node::Node;
use crate::Result;
use crate::net::{Net, Tensor};
use trigsmith_model::Function;

pub fn operate(net: &mut Net, node: &Node) -> Result<Option<Tensor>> {
    let x = node.operand(0)?;
    if let Some(function) = function(node)? {
        return net.apply(x, function).map(Some);
    }
    let float = |name, default| node.float(name).unwrap_or(default);
    let mut fold =
        |sign| node.all_operands()[1..].iter().try_fold(x.clone(), |a, b| net.extreme(&a, b, sign));
    Ok(Some(match node.op() {
        "Max" => fold(1.0)?,
        "Min" => fold(-1.0)?,
        "Add" => net.add(x, &second(node)?)?,
        "Sub" => net.subtract(x, &second(node)?)?,
        "Mul" => net.multiply(x, &second(node)?)?,
        "Div" => divide(net, node, x, &second(node)?)?,
        "Pow" => net.power(x, &second(node)?)?,
        "Not" => net.not(x)?,
        "Where" => net.choose(x, node.operand(1)?, node.operand(2)?)?,
        "Equal" | "Greater" | "Less" | "GreaterOrEqual" | "LessOrEqual" | "And" | "Or" | "Xor" => {
            let name = node.op().replace("OrEqual", "Equal").to_lowercase();
            return net.logic(&name, x, node.operand(1)?);
        }
        FALLING_SIGMOID => {
            let score = net.rescale(x, -1.0, 0.0)?;
            net.apply(&score, Function::Sigmoid)?
        }
        NORMALISE => net.normalise(x)?,
        "Neg" => net.rescale(x, -1.0, 0.0)?,
        "Sum" => net.sum(&node.all_operands())?,
        "Mean" => {
            let sum = net.sum(&node.all_operands())?;
            net.rescale(&sum, 1.0 / node.operands.len() as f64, 0.0)?
        }
        "Clip" => {
            let min = node.scalar("min", 1)?.unwrap_or(f64::MIN);
            net.clip(x, min, node.scalar("max", 2)?.unwrap_or(f64::MAX))?
        }
        "Selu" => net.selu(x, node.float("alpha"), node.float("gamma"))?,
        "PRelu" if node.context.opset < 7 => {
            net.parametric_relu(x, &at_axis(node.operand(1)?, x, 1)?)?
        }
        "PRelu" => net.parametric_relu(x, node.operand(1)?)?,
        "HardSigmoid" => net.hard_sigmoid(x, float("alpha", 0.2), float("beta", 0.5))?,
        "HardSwish" => net.hard_swish(x)?,
        "Softmax" if node.context.opset < 13 => {
            net.softmax(x, &Vec::from_iter(x.axis(node.int("axis").unwrap_or(1))?..x.rank()))?
        }
        "Softmax" => net.softmax(x, &[x.axis(node.int("axis").unwrap_or(-1))?])?,
        "Cast" | "CastLike" => cast(net, x, node.types[0], super::result_type(node))?,
        _ if node.operands.iter().flatten().all(Tensor::is_constant) => {
            return on_constants(node, x);
        }
        _ => return Ok(None),
    }))
}

fn function(node: &Node) -> Result<Option<Function>> {
    Ok(Some(match node.op() {
        "Relu" => Function::Relu,
        "LeakyRelu" => Function::LeakyRelu { slope: node.float("alpha").unwrap_or(0.01) },
        "Abs" => Function::LeakyRelu { slope: -1.0 },
        "Elu" => Function::Elu { alpha: node.float("alpha").unwrap_or(1.0) },
        "Celu" if node.float("alpha").is_none_or(|a| a == 1.0) => Function::Elu { alpha: 1.0 },
        "Swish" if node.float("alpha").is_none_or(|a| a == 1.0) => Function::Silu,
        "Sigmoid" => Function::Sigmoid,
        "Tanh" => Function::Tanh,
        "Softplus" => Function::Softplus,
        "Softsign" => Function::Softsign,
        "Exp" => Function::Exp,
        "Sqrt" => Function::Power { exponent: 0.5 },
        "Reciprocal" => Function::Power { exponent: -1.0 },
        "Gelu" => match node.text("approximate").unwrap_or("none") {
            "none" => Function::Gelu,
            "tanh" => Function::GeluTanh,
            other => unsupported!("the approximation {other:?} is not supported"),
        },
        _ => return Ok(None),
    }))
}

/// Operators that have no fixed-point form, but that exporters leave in constant expressions.
fn on_constants(node: &Node, x: &Tensor) -> Result<Option<Tensor>> {
    Ok(Some(match node.op() {
        "Log" => x.map(libm::log)?,
        "Floor" => x.map(f64::floor)?,
        "Ceil" => x.map(f64::ceil)?,
        "ArgMax" if x.shape()[x.axis(node.int("axis").unwrap_or(0))?] == x.len() => {
            let (numbers, last) = (x.numbers()?, node.flag("select_last_index", false));
            let beats = |i: usize, best: usize| {
                numbers[i] > numbers[best] || last && numbers[i] == numbers[best]
            };
            let best = (0..x.len()).fold(0, |best, i| if beats(i, best) { i } else { best });
            let rank = x.rank() - usize::from(!node.flag("keepdims", true));
            Tensor::scalar(best as f64).reshape(&vec![1; rank])?
        }
        _ => return Ok(None),
    }))
}

/// The second operand. Before opset 7 it could be lined up with any axis of the first.
fn second(node: &Node) -> Result<Tensor> {
    match node.int("axis") {
        Some(axis) => at_axis(node.operand(1)?, node.operand(0)?, axis),
        None => node.operand(1).cloned(),
    }
}

/// Reshapes `tensor` so that its first axis broadcasts along `axis` of `x`.
pub fn at_axis(tensor: &Tensor, x: &Tensor, axis: i64) -> Result<Tensor> {
    let mut shape = tensor.shape().to_vec();
    shape.resize(shape.len().max(x.rank() - x.axis(axis)?), 1);
    tensor.reshape(&shape)
}

fn divide(net: &mut Net, node: &Node, x: &Tensor, divisor: &Tensor) -> Result<Tensor> {
    if is_real(node.types[0]) {
        net.divide(x, divisor)
    } else {
        x.zip(divisor, |a, b| (a / b).trunc())
    }
}

/// Casts between real types keep a value as it is, except that trees see the rounding to single.
fn cast(net: &mut Net, x: &Tensor, from: i32, to: i32) -> Result<Tensor> {
    match to {
        FLOAT if from == DOUBLE && !x.is_constant() => net.rescale(x, 1.0, 0.0),
        _ if is_real(to) || to == from => Ok(x.clone()),
        _ if from == BOOL => Ok(x.clone()),
        BOOL => net.differs(x, &Tensor::scalar(0.0)),
        _ if is_real(from) => net.apply(x, Function::Truncate),
        _ => Ok(x.clone()),
    }
}
