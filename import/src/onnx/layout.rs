//! Operators that make constants, or move elements without changing them.

use super::constants::decode;
use super::node::Node;
use super::proto::Attribute;
use crate::Result;
use crate::errors::entry;
use crate::limits::count_values;
use crate::net::{Net, Tensor, common_shape, wrap};

pub fn operate(net: &mut Net, node: &Node) -> Result<Option<Tensor>> {
    if node.op() == "Constant" {
        return constant(node).map(Some);
    }
    let x = node.operand(0)?;
    let sizes = |operand| -> Result<Vec<usize>> {
        Ok(node.operand(operand)?.numbers()?.into_iter().map(|size| size as usize).collect())
    };
    Ok(Some(match node.op() {
        "Dropout" if node.scalar("training_mode", 2)?.is_some_and(|mode| mode != 0.0) => {
            unsupported!("it is in training mode: export the model in evaluation mode")
        }
        "Identity" | "Dropout" => x.clone(),
        "ConstantOfShape" => Tensor::scalar(node.reals("value")?.first().copied().unwrap_or(0.0))
            .broadcast(&sizes(0)?)?,
        "Shape" => {
            let (start, end) =
                (node.int("start").unwrap_or(0), node.int("end").unwrap_or(i64::MAX));
            Tensor::of(x.shape().iter().map(|&size| size as f64)).slice(0, [start, end, 1])?
        }
        "Size" => Tensor::scalar(x.len() as f64),
        "Reshape" => reshape(node, x)?,
        "Flatten" => {
            let axis = node.int("axis").unwrap_or(1);
            let axis = if axis == x.rank() as i64 { x.rank() } else { x.axis(axis)? };
            let (outer, inner) = x.shape().split_at(axis);
            x.reshape(&[outer.iter().product(), inner.iter().product()])?
        }
        "Squeeze" => squeeze(node, x)?,
        "Unsqueeze" => unsqueeze(node, x)?,
        "Transpose" => match node.ints("perm") {
            [] => x.transpose(&(0..x.rank()).rev().collect::<Vec<_>>())?,
            order => x.transpose(&order.iter().map(|&axis| axis as usize).collect::<Vec<_>>())?,
        },
        "Concat" => Tensor::concat(&node.all_operands(), node.int("axis").unwrap_or(1))?,
        "Gather" => match (x.axis(node.int("axis").unwrap_or(0))?, node.operand(1)?) {
            (0, ids) if x.is_constant() && !ids.is_constant() => net.embed(ids, x)?,
            (axis, indices) => gather(x, axis, indices)?,
        },
        "Slice" => slice(node, x)?,
        "Expand" => x.broadcast(&common_shape([x.shape(), &sizes(1)?]))?,
        "Tile" => sizes(1)?.into_iter().enumerate().try_fold(x.clone(), |x, (axis, times)| {
            let size = x.shape()[x.axis(axis as i64)?];
            x.select(axis, (0..count_values(&[size, times])?).map(|i| (i % size.max(1)) as i64))
        })?,
        "Resize" | "Upsample" => enlarge(node, x)?,
        "Pad" => pad(node, x)?,
        _ => return Ok(None),
    }))
}

fn constant(node: &Node) -> Result<Tensor> {
    let Some(value) = node.proto.attribute.first() else { invalid!("it has no value") };
    Ok(match (value.name.as_str(), value) {
        ("value", Attribute { tensor: Some(tensor), .. }) => decode(tensor, node.context.folder)?,
        ("value_float", _) => Tensor::scalar(value.float.into()),
        ("value_int", _) => Tensor::scalar(value.int as f64),
        ("value_floats", _) => Tensor::of(node.reals("value_floats")?),
        ("value_ints", _) => Tensor::of(value.ints.iter().map(|&int| int as f64)),
        (other, _) => unsupported!("a constant given as {other:?} is not supported"),
    })
}

fn reshape(node: &Node, x: &Tensor) -> Result<Tensor> {
    let mut sizes = node.setting("shape", 1)?;
    if sizes.first() == Some(&node.context.batch) && !x.is_constant() {
        sizes[0] = 1;
    }
    for (axis, size) in sizes.iter_mut().enumerate() {
        if *size == 0 && !node.flag("allowzero", false) {
            *size = x.shape()[x.axis(axis as i64)?] as i64;
        }
    }
    x.reshape_open(&sizes)
}

pub fn axes(node: &Node, rank: usize) -> Result<Vec<usize>> {
    let mut axes = node
        .setting("axes", 1)?
        .into_iter()
        .map(|axis| wrap(axis, rank, "axis"))
        .collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

fn squeeze(node: &Node, x: &Tensor) -> Result<Tensor> {
    let axes = axes(node, x.rank())?;
    let goes = |axis| if axes.is_empty() { x.shape()[axis] == 1 } else { axes.contains(&axis) };
    let kept = (0..x.rank()).filter(|&axis| !goes(axis));
    x.reshape(&kept.map(|axis| x.shape()[axis]).collect::<Vec<_>>())
}

fn unsqueeze(node: &Node, x: &Tensor) -> Result<Tensor> {
    let mut shape = x.shape().to_vec();
    for axis in axes(node, x.rank() + node.setting("axes", 1)?.len())? {
        shape.insert(axis.min(shape.len()), 1);
    }
    x.reshape(&shape)
}

pub fn gather(x: &Tensor, axis: usize, indices: &Tensor) -> Result<Tensor> {
    let picked = x.select(axis, indices.numbers()?.into_iter().map(|index| index as i64))?;
    picked.reshape(&[&x.shape()[..axis], indices.shape(), &x.shape()[axis + 1..]].concat())
}

fn slice(node: &Node, x: &Tensor) -> Result<Tensor> {
    let (starts, ends) = (node.setting("starts", 1)?, node.setting("ends", 2)?);
    let (axes, steps) = (node.setting("axes", 3)?, node.setting("steps", 4)?);
    if starts.len() > x.rank() {
        invalid!("it slices {} axes of {}", starts.len(), x.rank());
    }
    starts.iter().enumerate().try_fold(x.clone(), |x, (i, &start)| {
        let axis = x.axis(axes.get(i).copied().unwrap_or(i as i64))?;
        x.slice(axis, [start, *entry(&ends, i, "ends")?, steps.get(i).copied().unwrap_or(1)])
    })
}

pub fn split(node: &Node) -> Result<Vec<Tensor>> {
    let x = node.operand(0)?;
    let axis = x.axis(node.int("axis").unwrap_or(0))?;
    let (sizes, parts) = (node.setting("split", 1)?, node.proto.output.len());
    count_values(&[parts, x.shape()[axis]])?;
    let mut end = 0i64;
    let part = |index: usize| {
        let start = end;
        let even = x.shape()[axis].div_ceil(parts) as i64;
        end = start.saturating_add(sizes.get(index).map_or(even, |&size| size.max(0)));
        x.slice(axis, [start, end, 1])
    };
    (0..parts).map(part).collect()
}

/// Resizing by whole factors, with a rule that comes down to repeating each pixel.
fn enlarge(node: &Node, x: &Tensor) -> Result<Tensor> {
    let is_old = node.context.opset < 11;
    let rule = (
        node.text("mode").unwrap_or("nearest"),
        node.text("coordinate_transformation_mode").unwrap_or(if is_old {
            "asymmetric"
        } else {
            "half_pixel"
        }),
        node.text("nearest_mode").unwrap_or(if is_old { "floor" } else { "round_prefer_floor" }),
    );
    let repeats = matches!(
        rule,
        ("nearest", "asymmetric" | "tf_half_pixel_for_nn", "floor")
            | (
                "nearest",
                "half_pixel" | "pytorch_half_pixel",
                "round_prefer_floor" | "round_prefer_ceil"
            )
    );
    let factors = match (node.optional(3), node.optional(if is_old { 1 } else { 2 })) {
        (Some(sizes), _) => sizes
            .zip(&Tensor::of(x.shape().iter().map(|&n| n as f64)), |new, old| new / old)?
            .numbers()?,
        (None, Some(scales)) => scales.numbers()?,
        (None, None) => node.reals("scales")?,
    };
    let are_whole = factors.len() == x.rank() && factors.iter().all(|factor| factor.fract() == 0.0);
    if !repeats
        || !are_whole
        || !node.ints("axes").is_empty()
        || node.text("keep_aspect_ratio_policy").is_some_and(|p| p != "stretch")
    {
        unsupported!("only enlarging to the nearest pixel, by whole factors, is supported");
    }
    // Axis 0 is left alone, as the stated sizes may include the exporter's batch size.
    (1..x.rank()).try_fold(x.clone(), |x, axis| x.stretch(axis, factors[axis] as usize))
}

fn pad(node: &Node, x: &Tensor) -> Result<Tensor> {
    let (amounts, mut axes) = (node.setting("pads", 1)?, node.setting("axes", 3)?);
    if axes.is_empty() {
        axes = (0..x.rank() as i64).collect();
    }
    if amounts.len() != 2 * axes.len() || axes.len() > x.rank() {
        invalid!("it has {} `pads` for {} axes", amounts.len(), axes.len());
    }
    let number = node.scalar("value", 2)?.unwrap_or(0.0);
    axes.iter().enumerate().try_fold(x.clone(), |x, (i, &axis)| {
        let (axis, before, after) = (x.axis(axis)?, amounts[i], amounts[axes.len() + i]);
        let size = x.shape()[axis] as i64;
        if before < 0 || after < 0 {
            unsupported!("negative `pads` are not supported: use a Slice");
        }
        let padded = x.pad(axis, [before as usize, after as usize], number)?;
        let places = -before..size + after;
        match node.text("mode").unwrap_or("constant") {
            "constant" => Ok(padded),
            "edge" => x.select(axis, places.map(|i| i.min(size - 1).max(0))),
            "wrap" => x.select(axis, places.map(|i| i.rem_euclid(size.max(1)))),
            "reflect" if before.max(after) < size => {
                x.select(axis, places.map(|i| size - 1 - (size - 1 - i.abs()).abs()))
            }
            mode => {
                unsupported!("padding by {before} and {after} in mode {mode:?} is not supported")
            }
        }
    })
}
