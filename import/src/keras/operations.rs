//! Functions that are applied straight to tensors, such as `x / 2`, `x[:, :3]` or `ops.sum(x, 1)`.

use serde_json::Value as Json;

use super::call::{Call, constant};
use super::config::{Layer, numbers};
use super::graph::Builder;
use crate::Result;
use crate::net::{Equation, Reduction, Tensor};
use trigsmith_model::Function;

/// The keywords of a second operand.
const SECOND: &[&str] = &["y", "x2", "b"];

/// One call of a function. Keras 3 keeps its settings in its configuration, and Keras 2 among its
/// arguments.
struct Operation<'a> {
    layer: Layer<'a>,
    call: &'a Call<'a>,
}

impl Operation<'_> {
    fn setting(&self, keywords: &[&str]) -> &Json {
        let given = keywords.iter().map(|&key| self.layer.get(key));
        let passed = keywords.iter().filter_map(|key| Some(self.call.keyword(key)?.json));
        given.chain(passed).find(|json| !json.is_null()).unwrap_or(&Json::Null)
    }

    fn integers(&self, keywords: &[&str]) -> Vec<i64> {
        numbers(self.setting(keywords)).into_iter().map(|number| number as i64).collect()
    }

    fn axis(&self) -> i64 {
        self.integers(&["axis"]).first().copied().unwrap_or(0)
    }
}

/// Some axes of a tensor, none of which may be that of the events.
pub fn event_axes(x: &Tensor, axes: &[i64]) -> Result<Vec<usize>> {
    let axes = axes.iter().map(|&axis| x.axis(axis)).collect::<Result<Vec<_>>>()?;
    if axes.is_empty() || axes.contains(&0) {
        unsupported!("it works across the events of a batch, and firmware sees one at a time");
    }
    Ok(axes)
}

impl Builder<'_> {
    pub fn operation(&mut self, layer: Layer, call: &Call) -> Result<Vec<Tensor>> {
        let function = layer.text("function").and_then(|path| path.rsplit('.').next());
        let name = function.unwrap_or(layer.class()).to_lowercase();
        let name =
            ["reduce_", "logical", "_"].iter().fold(name, |name, part| name.replace(part, ""));
        let operation = Operation { layer, call };
        if name == "split" {
            return split(&operation);
        }
        let result = match call.inputs() {
            inputs @ [_, ..] if ["concat", "concatenate"].contains(&&*name) => {
                self.merge("Concatenate", Some(operation.axis() as f64), inputs)?
            }
            inputs @ [_, ..] if name == "stack" => {
                let expanded = inputs.iter().map(|x| x.expand(operation.axis()));
                let expanded = expanded.collect::<Result<Vec<_>>>()?;
                self.merge("Concatenate", Some(operation.axis() as f64), &expanded)?
            }
            _ => self.function(&name, &operation, &call.operand(0, &["x", "x1", "condition"])?)?,
        };
        match result {
            Some(result) if result.shape().first() == Some(&1) => Ok(vec![result]),
            Some(_) => unsupported!("it moves the axis of the events"),
            None => unsupported!("the function {name:?} is not supported: try an ONNX export"),
        }
    }

    fn function(
        &mut self,
        name: &str,
        operation: &Operation,
        x: &Tensor,
    ) -> Result<Option<Tensor>> {
        let (net, call) = (&mut self.net, operation.call);
        let second = || call.operand(1, SECOND);
        let limit = |keys, open| numbers(operation.setting(keys)).first().copied().unwrap_or(open);
        Ok(Some(match name {
            "add" => net.add(x, &second()?)?,
            "subtract" => net.subtract(x, &second()?)?,
            "multiply" => net.multiply(x, &second()?)?,
            "truedivide" | "truediv" | "divide" => net.divide(x, &second()?)?,
            "maximum" => net.extreme(x, &second()?, 1.0)?,
            "minimum" => net.extreme(x, &second()?, -1.0)?,
            "power" | "pow" => net.power(x, &second()?)?,
            "matmul"
                if !["transpose_a", "transpose_b"]
                    .iter()
                    .any(|k| operation.setting(&[k]) == true) =>
            {
                net.matmul(x, &second()?)?
            }
            "einsum" if call.get(2, &[]).is_none() => {
                let (text, other) = (operation.setting(&["subscripts"]).as_str(), second()?);
                net.einsum(
                    &Equation::parse(text.unwrap_or(""), [x.rank(), other.rank()])?,
                    x,
                    &other,
                )?
            }
            "square" => net.multiply(x, x)?,
            "negative" => net.rescale(x, -1.0, 0.0)?,
            "abs" | "absolute" => net.apply(x, Function::LeakyRelu { slope: -1.0 })?,
            "sqrt" => net.apply(x, Function::Power { exponent: 0.5 })?,
            "exp" => net.apply(x, Function::Exp)?,
            "clip" | "clipbyvalue" => {
                let ends = [&["x_min", "clip_value_min"], &["x_max", "clip_value_max"]];
                let [min, max] = ends.map(|keys| constant(operation.setting(keys)));
                net.clamp(x, &min?, &max?)?
            }
            "leakyrelu" => net.apply(
                x,
                Function::LeakyRelu { slope: limit(&["negative_slope", "alpha"], 0.2) },
            )?,
            "relu" | "relu6" | "sigmoid" | "tanh" | "softplus" | "softsign" | "silu" | "selu"
                if call.0.len() == 1 =>
            {
                self.activation(&name.into(), x)?
            }
            "softmax" => net.softmax(x, &event_axes(x, &[limit(&["axis"], -1.0) as i64])?)?,
            "sum" | "mean" | "max" | "amax" | "any" | "min" | "amin" | "all" => {
                return reduce(self, name, operation, x).map(Some);
            }
            "not" => net.not(x)?,
            "where" => net.choose(x, &call.operand(1, &["x", "x1"])?, &call.operand(2, SECOND)?)?,
            "cast" => match operation.setting(&["dtype"]).as_str().unwrap_or("") {
                "bool" => net.differs(x, &Tensor::scalar(0.0))?,
                "float32" | "float64" => x.clone(),
                "int32" | "int64" => net.apply(x, Function::Truncate)?,
                other => unsupported!("a cast to {other:?} is not supported"),
            },
            "eq" | "ne" => {
                return net.logic(
                    if name == "eq" { "equal" } else { "notequal" },
                    x,
                    &call.operand(1, &["other"])?,
                );
            }
            _ if call.get(1, SECOND).is_some() && name != "getitem" => {
                return net.logic(name, x, &second()?);
            }
            _ => return rearrange(name, operation, x),
        }))
    }
}

fn reduce(builder: &mut Builder, name: &str, operation: &Operation, x: &Tensor) -> Result<Tensor> {
    if !operation.setting(&["initial"]).is_null() {
        unsupported!("its `initial` is not supported");
    }
    let (net, axes) = (&mut builder.net, event_axes(x, &operation.integers(&["axis"]))?);
    let sign = if ["min", "amin", "all"].contains(&name) { -1.0 } else { 1.0 };
    let kind = match name {
        "sum" => Reduction::Sum,
        "mean" => Reduction::Mean,
        _ => Reduction::Max,
    };
    let x = if ["any", "all"].contains(&name) {
        net.differs(x, &Tensor::scalar(0.0))?
    } else {
        x.clone()
    };
    let x = net.rescale(&x, sign, 0.0)?;
    let reduced = net.reduce(&x, &axes, operation.setting(&["keepdims"]) == true, kind)?;
    net.rescale(&reduced, sign, 0.0)
}

fn rearrange(name: &str, operation: &Operation, x: &Tensor) -> Result<Option<Tensor>> {
    Ok(Some(match name {
        "getitem" => match operation.call.get(1, &["key", "slice_spec"]) {
            Some(key) if key.tensors.is_empty() => index(x, key.json)?,
            _ => unsupported!("an index that depends on the event is not supported"),
        },
        "reshape" => x.reshape_open(&operation.integers(&["newshape", "shape"]))?,
        "expanddims" => x.expand(operation.axis())?,
        "squeeze" => {
            let axes = event_axes(x, &operation.integers(&["axis"]))?;
            let kept = (0..x.rank()).filter(|axis| !axes.contains(axis));
            x.reshape(&kept.map(|axis| x.shape()[axis]).collect::<Vec<_>>())?
        }
        "transpose" => {
            let order = operation.integers(&["axes", "perm"]).into_iter().map(|axis| x.axis(axis));
            match order.collect::<Result<Vec<_>>>()? {
                order if order.first() == Some(&0) => x.transpose(&order)?,
                _ => unsupported!("it moves the axis of the events"),
            }
        }
        _ => return Ok(None),
    }))
}

fn split(operation: &Operation) -> Result<Vec<Tensor>> {
    let (x, setting) = (operation.call.operand(0, &["x"])?, &["indices_or_sections"]);
    let axis = event_axes(&x, &[operation.axis()])?[0];
    let size = x.shape()[axis] as i64;
    let cuts = match (operation.setting(setting).as_i64(), operation.integers(setting)) {
        (Some(parts @ 1..), _) if size % parts == 0 => {
            (1..parts).map(|at| at * size / parts).collect()
        }
        (None, cuts) if !cuts.is_empty() => cuts,
        _ => unsupported!("this kind of split is not supported: use slices"),
    };
    let ends = [vec![0], cuts, vec![size]].concat();
    ends.windows(2).map(|pair| x.slice(axis, [pair[0], pair[1], 1])).collect()
}

/// NumPy's basic indexing: slices, whole numbers, `None` and `...`.
fn index(x: &Tensor, key: &Json) -> Result<Tensor> {
    let listed = [key, &key["items"], &key["config"]["value"]].into_iter().find_map(Json::as_array);
    let parts = listed.map_or(std::slice::from_ref(key), Vec::as_slice);
    let is_ellipsis = |part: &Json| part["class_name"] == "__ellipsis__";
    let taken = parts.iter().filter(|part| !part.is_null() && !is_ellipsis(part)).count();
    let (mut result, mut axis) = (x.clone(), 0);
    for part in parts {
        let bounds = if part["class_name"] == "__slice__" { &part["config"] } else { part };
        if is_ellipsis(part) {
            axis += x.rank().saturating_sub(taken);
        } else if part.is_null() {
            (result, axis) = (result.expand(axis as i64)?, axis + 1);
        } else if let Some(at) = part.as_i64() {
            event_axes(&result, &[axis as i64])?;
            let shape = [&result.shape()[..axis], &result.shape()[axis + 1..]].concat();
            result = result.select(axis, at..=at)?.reshape(&shape)?;
        } else if bounds.get("stop").is_some() {
            let [start, end, step] = ["start", "stop", "step"].map(|key| bounds[key].as_i64());
            let step = step.unwrap_or(1);
            let open = if step > 0 { [0, i64::MAX] } else { [i64::MAX, i64::MIN] };
            if (start, end, step) != (None, None, 1) {
                let bounds = [start.unwrap_or(open[0]), end.unwrap_or(open[1]), step];
                result = result.slice(event_axes(&result, &[axis as i64])?[0], bounds)?;
            }
            axis += 1;
        } else {
            unsupported!("only slices, whole numbers, None and ... can be an index");
        }
    }
    Ok(result)
}
