//! Matrix products, convolutions, pools and normalisation. ONNX puts channels first.

use super::arithmetic::at_axis;
use super::layout::axes;
use super::node::Node;
use crate::Result;
use crate::net::{Equation, Net, Padding, Reduction, Slide, Tensor};

pub fn operate(net: &mut Net, node: &Node) -> Result<Option<Tensor>> {
    let x = node.operand(0)?;
    let image_axes: Vec<_> = (2..x.rank()).collect();
    Ok(Some(match node.op() {
        "MatMul" => net.matmul(x, node.operand(1)?)?,
        "Einsum" => {
            let (text, other) = (node.text("equation").unwrap_or(""), node.operand(1)?);
            net.einsum(&Equation::parse(text, [x.rank(), other.rank()])?, x, other)?
        }
        "ReduceProd" => multiply_along(net, node, x)?,
        "Gemm" => gemm(net, node)?,
        "Conv" => convolve(net, node, x)?,
        "MaxPool" => pool(net, node, x, Reduction::Max)?,
        "AveragePool" if node.flag("count_include_pad", false) => {
            pool(net, node, x, Reduction::PaddedMean)?
        }
        "AveragePool" => pool(net, node, x, Reduction::Mean)?,
        "GlobalMaxPool" => net.reduce(x, &image_axes, true, Reduction::Max)?,
        "GlobalAveragePool" => net.reduce(x, &image_axes, true, Reduction::Mean)?,
        "ReduceMax" => reduce(net, node, x, Reduction::Max)?,
        "ReduceMean" => reduce(net, node, x, Reduction::Mean)?,
        "ReduceSum" => reduce(net, node, x, Reduction::Sum)?,
        "ReduceSumSquare" => {
            let squares = net.multiply(x, x)?;
            reduce(net, node, &squares, Reduction::Sum)?
        }
        "BatchNormalization" => batch_norm(net, node, x)?,
        "LayerNormalization" => {
            let axes: Vec<_> = (x.axis(node.int("axis").unwrap_or(-1))?..x.rank()).collect();
            let normal = net.layer_norm(x, &axes, node.float("epsilon").unwrap_or(1e-5))?;
            net.affine(&normal, node.operand(1)?, node.optional(2).unwrap_or(&Tensor::scalar(0.0)))?
        }
        _ => return Ok(None),
    }))
}

fn multiply_along(net: &mut Net, node: &Node, x: &Tensor) -> Result<Tensor> {
    let mut product = x.clone();
    for axis in reduced_axes(node, x)?.into_iter().rev() {
        let factors = (0..product.shape()[axis] as i64).map(|at| product.select(axis, at..=at));
        let mut shape = product.shape().to_vec();
        shape.splice(axis..=axis, node.flag("keepdims", true).then_some(1));
        let factors = factors.collect::<Result<Vec<_>>>()?;
        let whole = factors.iter().try_fold(Tensor::scalar(1.0), |a, b| net.multiply(&a, b))?;
        product = whole.reshape(&shape)?;
    }
    Ok(product)
}

fn gemm(net: &mut Net, node: &Node) -> Result<Tensor> {
    let operand = |index, flag| {
        let tensor = node.operand(index)?;
        if node.flag(flag, false) { tensor.transpose(&[1, 0]) } else { Ok(tensor.clone()) }
    };
    let sums = net.matmul(&operand(0, "transA")?, &operand(1, "transB")?)?;
    let sums = net.rescale(&sums, node.float("alpha").unwrap_or(1.0), 0.0)?;
    let Some(bias) = node.optional(2) else { return Ok(sums) };
    let bias = net.rescale(bias, node.float("beta").unwrap_or(1.0), 0.0)?;
    net.add(&sums, &bias)
}

fn convolve(net: &mut Net, node: &Node, x: &Tensor) -> Result<Tensor> {
    let (image, filters) = (x.move_axis(1, -1)?, node.operand(1)?);
    let (channels, depth) = (x.shape()[1], filters.shape()[filters.axis(1)?]);
    let groups = node.int("group").unwrap_or(1);
    if depth.saturating_mul(groups as usize) != channels {
        invalid!("{groups} groups of {depth} channels do not fit its input's {channels}");
    }
    let slide = slide(node, filters.shape()[2..].into())?;
    let mut sums = net.convolve(&image, &filters.move_axis(1, -1)?, &slide)?;
    if let Some(bias) = node.optional(2) {
        sums = net.add(&sums, bias)?;
    }
    sums.move_axis(-1, 1)
}

fn pool(net: &mut Net, node: &Node, x: &Tensor, mut kind: Reduction) -> Result<Tensor> {
    let mut slide = slide(node, sizes(node, "kernel_shape", 0, 0))?;
    if let (Padding::Stated(amounts), true) = (&slide.padding, node.flag("ceil_mode", false)) {
        if kind == Reduction::PaddedMean {
            if amounts.iter().any(|&amount| amount > 0) {
                unsupported!("`ceil_mode` with `count_include_pad` and padding is not supported");
            }
            kind = Reduction::Mean;
        }
        slide.padding = Padding::RoundedUp(amounts.clone());
    }
    net.pool(&x.move_axis(1, -1)?, &slide, kind)?.move_axis(-1, 1)
}

/// A list of sizes, or `len` times `default`.
fn sizes(node: &Node, name: &str, default: usize, len: usize) -> Vec<usize> {
    match node.ints(name) {
        [] => vec![default; len],
        listed => listed.iter().map(|&size| size as usize).collect(),
    }
}

fn slide(node: &Node, kernel: Vec<usize>) -> Result<Slide> {
    let axes = kernel.len();
    let padding = match node.text("auto_pad").unwrap_or("") {
        "" | "NOTSET" => Padding::Stated(sizes(node, "pads", 0, 2 * axes)),
        "VALID" => Padding::Stated(vec![0; 2 * axes]),
        "SAME_UPPER" => Padding::Same { early: false },
        "SAME_LOWER" => Padding::Same { early: true },
        other => unsupported!("`auto_pad` {other:?} is not supported"),
    };
    let (stride, dilation) = (sizes(node, "strides", 1, axes), sizes(node, "dilations", 1, axes));
    Ok(Slide { kernel, stride, dilation, padding })
}

fn reduced_axes(node: &Node, x: &Tensor) -> Result<Vec<usize>> {
    let axes = axes(node, x.rank())?;
    let is_all = axes.is_empty() && !node.flag("noop_with_empty_axes", false);
    Ok(if is_all { (0..x.rank()).collect() } else { axes })
}

fn reduce(net: &mut Net, node: &Node, x: &Tensor, kind: Reduction) -> Result<Tensor> {
    net.reduce(x, &reduced_axes(node, x)?, node.flag("keepdims", true), kind)
}

fn batch_norm(net: &mut Net, node: &Node, x: &Tensor) -> Result<Tensor> {
    if node.flag("training_mode", false) || node.proto.output.iter().skip(1).any(|o| !o.is_empty())
    {
        unsupported!("it is in training mode: export the model in evaluation mode");
    }
    let channels = x.shape()[x.axis(1)?];
    let parameter = |index| {
        let tensor = node.operand(index)?;
        if tensor.shape().first() != Some(&channels) {
            invalid!(
                "its parameters have shape {:?}, but its input of shape {:?} has the channel \
                 count {channels}: the export is broken",
                tensor.shape(),
                x.shape()
            );
        }
        at_axis(tensor, x, 1)
    };
    let parameters = [parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?];
    net.batch_norm(x, &parameters, node.float("epsilon").unwrap_or(1e-5))
}
