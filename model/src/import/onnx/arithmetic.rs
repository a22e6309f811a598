//! Element-wise operators and activations.

use super::constants::{BOOL, DOUBLE, FLOAT, is_real};
use super::node::Node;
use crate::import::net::{Net, Tensor};
use crate::{Function, Result};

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
        "Pow" => power(net, x, &second(node)?)?,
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
            let axis = x.axis(node.int("axis").unwrap_or(1))?;
            net.softmax(x, x.shape()[axis..].iter().product())?
        }
        "Softmax" => net.softmax(x, x.shape()[x.axis(node.int("axis").unwrap_or(-1))?])?,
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
        "Sqrt" => x.map(f64::sqrt)?,
        "Reciprocal" => x.map(f64::recip)?,
        "Floor" => x.map(f64::floor)?,
        "Ceil" => x.map(f64::ceil)?,
        "Not" => x.map(|a| f64::from(a == 0.0))?,
        "Equal" => x.zip(node.operand(1)?, |a, b| f64::from(a == b))?,
        "Less" => x.zip(node.operand(1)?, |a, b| f64::from(a < b))?,
        "Greater" => x.zip(node.operand(1)?, |a, b| f64::from(a > b))?,
        "ReduceProd" if x.rank() == 1 && !node.flag("noop_with_empty_axes", false) => {
            let rank = usize::from(node.flag("keepdims", true));
            Tensor::scalar(x.numbers()?.into_iter().product()).reshape(&vec![1; rank])?
        }
        "Where" => {
            let [test, yes, no] = Tensor::aligned([x, node.operand(1)?, node.operand(2)?])?;
            let choices = test.numbers()?.into_iter().zip(yes.cells().iter().zip(no.cells()));
            Tensor::new(
                test.shape(),
                choices.map(|(test, (yes, no))| if test == 0.0 { *no } else { *yes }),
            )?
        }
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
    if !divisor.is_constant() {
        unsupported!("division by a value that depends on the event is not supported");
    }
    match (is_real(node.types[0]), x.is_constant()) {
        (false, _) => x.zip(divisor, |a, b| (a / b).trunc()),
        (true, true) => x.zip(divisor, |a, b| a / b),
        (true, false) => net.multiply(x, &divisor.map(f64::recip)?),
    }
}

fn power(net: &mut Net, x: &Tensor, exponent: &Tensor) -> Result<Tensor> {
    if x.is_constant() {
        return x.zip(exponent, libm::pow);
    }
    match exponent.uniform() {
        Some(times @ (1.0 | 2.0 | 3.0 | 4.0)) => {
            (1..times as u8).try_fold(x.clone(), |product, _| net.multiply(&product, x))
        }
        _ => unsupported!("only whole powers from 1 to 4 are supported"),
    }
}

/// Casts between real types keep a value as it is, except that trees see the rounding to single.
fn cast(net: &mut Net, x: &Tensor, from: i32, to: i32) -> Result<Tensor> {
    match to {
        FLOAT if from == DOUBLE && !x.is_constant() => net.rescale(x, 1.0, 0.0),
        _ if is_real(to) || to == from => Ok(x.clone()),
        _ if !x.is_constant() => {
            unsupported!("a cast of activations to whole numbers is not supported")
        }
        BOOL => x.map(|number| f64::from(number != 0.0)),
        _ => x.map(f64::trunc),
    }
}
