//! Finds the functions that exporters spell with several nodes, and gives each its one node.

use std::collections::HashMap;
use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::constants::decode;
use super::proto::{Attribute, GraphProto, NodeProto, TensorProto};
use crate::folder::Folder;

/// From here on a softplus equals its argument in single precision.
const SOFTPLUS_IS_LINEAR: f64 = 17.0;

/// The names of the functions that ONNX has no operator for: `1 / (1 + exp(x))`, and `x / sum(|x|)`
/// along the last axis.
pub const FALLING_SIGMOID: &str = "falling sigmoid";
pub const NORMALISE: &str = "normalise";

pub fn respell(graph: &mut GraphProto) {
    let makers = graph.node.iter().filter_map(|node| Some((node.output.first()?.as_str(), node)));
    let stored = graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor));
    let is_classifier = graph.node.iter().any(|node| node.op_type == "ArgMax");
    let wiring = Wiring { makers: makers.collect(), stored: stored.collect(), is_classifier };
    let recognise = |node: &NodeProto| {
        let as_op = |op, operand: Option<&str>| Some((op, operand?.to_string()));
        match node.op_type.as_str() {
            "Div" => as_op("Softmax", wiring.softmax(node))
                .or_else(|| as_op("Softsign", wiring.softsign(node)))
                .or_else(|| as_op(FALLING_SIGMOID, wiring.falling_sigmoid(node)))
                .or_else(|| as_op(NORMALISE, wiring.normalised(node))),
            "Exp" => as_op("Softmax", wiring.softmax_by_logarithm(node)),
            "Where" => as_op("Identity", wiring.softplus(node)),
            "Mul" => as_op("Gelu", wiring.gelu(node.output.first()?)),
            _ => None,
        }
    };
    let found: Vec<_> = graph.node.iter().map(recognise).collect();
    for (node, found) in graph.node.iter_mut().zip(found) {
        if let Some((op, operand)) = found {
            (node.op_type, node.input) = (op.into(), vec![operand]);
            node.attribute =
                vec![Attribute { name: "axis".into(), int: -1, ..Attribute::default() }];
        }
    }
}

struct Wiring<'a> {
    /// The node that gives each name.
    makers: HashMap<&'a str, &'a NodeProto>,
    stored: HashMap<&'a str, &'a TensorProto>,
    /// Whether it picks a label, so that its scores have two axes.
    is_classifier: bool,
}

impl<'a> Wiring<'a> {
    /// Operand `index` of the `op` node that gives `name`.
    fn operand(&self, name: &str, op: &str, index: usize) -> Option<&'a str> {
        Some(self.makers.get(name).filter(|node| node.op_type == op)?.input.get(index)?)
    }

    /// The value of a constant with one element.
    fn number(&self, name: &str) -> Option<f64> {
        let made = || {
            self.makers
                .get(name)
                .filter(|n| n.op_type == "Constant")?
                .attribute("value")?
                .tensor
                .as_deref()
        };
        let tensor = self.stored.get(name).copied().or_else(made)?;
        tensor
            .dims
            .iter()
            .all(|&size| size == 1)
            .then(|| decode(tensor, Folder(None)).ok()?.uniform())?
    }

    /// The other operand of an `op` node of which one is close to `constant`.
    fn beside(&self, name: &str, op: &str, constant: f64) -> Option<&'a str> {
        let is_constant = |name| self.number(name).is_some_and(|x| (x - constant).abs() < 1e-6);
        match (self.operand(name, op, 0)?, self.operand(name, op, 1)?) {
            (other, number) if is_constant(number) => Some(other),
            (number, other) if is_constant(number) && op != "Div" => Some(other),
            _ => None,
        }
    }

    /// `exp(x - max) / sum(exp(x - max))`, with or without the `max`, from skl2onnx.
    fn softmax(&self, node: &NodeProto) -> Option<&'a str> {
        let [powers, total] = &node.input[..] else { return None };
        let total = self.unguarded(total).unwrap_or(total);
        let total = self.operand(total, "Reshape", 0).unwrap_or(total);
        if self.operand(total, "ReduceSum", 0)? != powers || !self.is_along_classes(total) {
            return None;
        }
        let logits = self.operand(powers, "Exp", 0)?;
        let highest = self.operand(logits, "Sub", 1).filter(|name| self.is_along_classes(name));
        let highest = highest.and_then(|name| self.operand(name, "ReduceMax", 0));
        Some(self.operand(logits, "Sub", 0).filter(|&x| Some(x) == highest).unwrap_or(logits))
    }

    /// `exp(x - log(sum(exp(x))))`, from skl2onnx.
    fn softmax_by_logarithm(&self, node: &NodeProto) -> Option<&'a str> {
        let shifted = node.input.first()?;
        let (logits, total) = (self.operand(shifted, "Sub", 0)?, self.operand(shifted, "Sub", 1)?);
        let total = self.operand(total, "Reshape", 0).unwrap_or(total);
        (self.operand(total, "ReduceLogSumExp", 0)? == logits && self.is_along_classes(total))
            .then_some(logits)
    }

    /// Whether the reduction that gives `name` leaves the batch axis alone, and no other.
    fn is_along_classes(&self, name: &str) -> bool {
        self.makers.get(name).is_some_and(|node| {
            match (node.input.get(1), node.attribute("axes")) {
                (Some(axes), _) => self.number(axes).is_some_and(|axis| axis.abs() == 1.0),
                (None, axes) => axes.is_some_and(|axes| matches!(axes.ints[..], [1 | -1])),
            }
        })
    }

    /// The `total` of `total + (total == 0)`, which guards against a division by zero.
    fn unguarded(&self, name: &str) -> Option<&'a str> {
        let is_zero = self.operand(self.operand(name, "Add", 1)?, "Cast", 0)?;
        let total = self.operand(self.beside(is_zero, "Equal", 0.0)?, "Cast", 0)?;
        (self.operand(name, "Add", 0)? == total).then_some(total)
    }

    /// `x / (1 + |x|)`, from PyTorch.
    fn softsign(&self, node: &NodeProto) -> Option<&'a str> {
        let [x, divisor] = &node.input[..] else { return None };
        self.operand(self.beside(divisor, "Add", 1.0)?, "Abs", 0).filter(|inner| inner == x)
    }

    fn falling_sigmoid(&self, node: &NodeProto) -> Option<&'a str> {
        let [one, divisor] = &node.input[..] else { return None };
        self.operand(self.beside(divisor, "Add", 1.0)?, "Exp", 0)
            .filter(|_| self.number(one) == Some(1.0))
    }

    fn normalised(&self, node: &NodeProto) -> Option<&'a str> {
        let [x, total] = &node.input[..] else { return None };
        let sizes = self.operand(total, "ReduceSum", 0).filter(|_| self.is_along_classes(total))?;
        let inner = self.operand(sizes, "Abs", 0).filter(|inner| inner == x)?;
        self.operand(inner, "Sigmoid", 0).and(Some(inner)).filter(|_| self.is_classifier)
    }

    /// The second case of `x if bx > 20 else softplus(bx) / b`, from PyTorch. It serves for both.
    fn softplus(&self, node: &NodeProto) -> Option<&'a str> {
        let [test, large, _] = &node.input[..] else { return None };
        let small = self.operand(node.output.first()?, "Where", 2)?;
        let beta = self.operand(small, "Div", 1).map_or(Some(1.0), |beta| self.number(beta))?;
        let scaled = self.operand(self.operand(small, "Div", 0).unwrap_or(small), "Softplus", 0)?;
        let x = self.beside(scaled, "Mul", beta).or((beta == 1.0).then_some(scaled))?;
        let threshold = self.number(self.operand(test, "Greater", 1)?)?;
        let is_same =
            self.operand(test, "Greater", 0)? == scaled && [x, scaled].contains(&&**large);
        (is_same && (large == x || beta == 1.0) && threshold >= SOFTPLUS_IS_LINEAR).then_some(small)
    }

    /// `x * (1 + erf(x / sqrt(2))) / 2`, with the half on the product or on either factor.
    fn gelu(&self, name: &'a str) -> Option<&'a str> {
        let halved =
            |name: &'a str| self.beside(name, "Mul", 0.5).map_or((name, 0), |whole| (whole, 1));
        let (product, outer) = halved(name);
        let [a, b] =
            [self.operand(product, "Mul", 0)?, self.operand(product, "Mul", 1)?].map(halved);
        let gated = |gate| {
            let scaled = self.operand(self.beside(gate, "Add", 1.0)?, "Erf", 0)?;
            self.beside(scaled, "Div", SQRT_2).or_else(|| self.beside(scaled, "Mul", FRAC_1_SQRT_2))
        };
        let found =
            [(a.0, b.0), (b.0, a.0)].into_iter().find(|&(x, gate)| gated(gate) == Some(x))?;
        (outer + a.1 + b.1 == 1).then_some(found.0)
    }
}
