//! Matrix products, convolutions, pools and normalisation. ONNX puts channels first.

use super::arithmetic::at_axis;
use super::layout::axes;
use super::node::Node;
use crate::Result;
use crate::import::net::{Net, Padding, Reduction, Slide, Tensor};

pub fn operate(net: &mut Net, node: &Node) -> Result<Option<Tensor>> {
    let x = node.operand(0)?;
    let image_axes: Vec<_> = (2..x.rank()).collect();
    Ok(Some(match node.op() {
        "MatMul" => product(net, x, node.operand(1)?)?,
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
        _ => return Ok(None),
    }))
}

fn product(net: &mut Net, left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let swap = |tensor: &Tensor| tensor.move_axis(-1, -2);
    match (right.is_constant(), right.rank()) {
        (true, 1) => {
            let sums = net.dense(left, &right.reshape(&[1, right.len()])?)?;
            sums.reshape(&sums.shape()[..sums.rank() - 1])
        }
        (true, _) => net.dense(left, &swap(right)?),
        (false, 1) => net.dense(right, left),
        (false, _) => swap(&net.dense(&swap(right)?, left)?),
    }
}

fn gemm(net: &mut Net, node: &Node) -> Result<Tensor> {
    let operand = |index, flag| {
        let tensor = node.operand(index)?;
        if node.flag(flag, false) { tensor.transpose(&[1, 0]) } else { Ok(tensor.clone()) }
    };
    let sums = product(net, &operand(0, "transA")?, &operand(1, "transB")?)?;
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

fn reduce(net: &mut Net, node: &Node, x: &Tensor, kind: Reduction) -> Result<Tensor> {
    let mut axes = axes(node, x.rank())?;
    if axes.is_empty() && !node.flag("noop_with_empty_axes", false) {
        axes = (0..x.rank()).collect();
    }
    net.reduce(x, &axes, node.flag("keepdims", true), kind)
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
