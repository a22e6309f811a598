//! The layers that work on 1D and 2D images.

use super::config::Layer;
use super::graph::Builder;
use super::layers::present;
use super::weights::Weights;
use crate::Result;
use crate::net::{Padding, Reduction, Slide, Tensor};

impl Builder<'_> {
    /// `None` if the layer is not one for images.
    pub fn image_layer(
        &mut self,
        layer: Layer,
        weights: Weights,
        x: &Tensor,
    ) -> Result<Option<Tensor>> {
        let (kind, axes) =
            match layer.class().split_at_checked(layer.class().len().saturating_sub(2)) {
                Some((kind, "1D")) => (kind, 1),
                Some((kind, "2D")) => (kind, 2),
                _ => return Ok(None),
            };
        if x.rank() != axes + 2 {
            invalid!("its input of shape {:?} is not a {axes}D image", x.shape());
        }
        let channels_at = if layer.text("data_format") == Some("channels_first") { 1 } else { -1 };
        let x = x.move_axis(channels_at, -1)?;
        let (image_axes, keep): (Vec<_>, _) = ((1..=axes).collect(), layer.flag("keepdims", false));
        let output = match kind {
            "Conv" | "DepthwiseConv" | "SeparableConv" => {
                self.convolve(layer, kind, weights, &x)?
            }
            "MaxPooling" => self.net.pool(&x, &slide(layer, "pool_size", axes)?, Reduction::Max)?,
            "AveragePooling" => {
                self.net.pool(&x, &slide(layer, "pool_size", axes)?, Reduction::Mean)?
            }
            "GlobalMaxPooling" => self.net.reduce(&x, &image_axes, keep, Reduction::Max)?,
            "GlobalAveragePooling" => self.net.reduce(&x, &image_axes, keep, Reduction::Mean)?,
            "ZeroPadding" | "Cropping" | "UpSampling" => {
                image_axes.iter().try_fold(x, |x, &axis| resize(layer, kind, &x, axis))?
            }
            _ => return Ok(None),
        };
        self.activation(layer.get("activation"), &output.move_axis(-1, channels_at)?).map(Some)
    }

    fn convolve(
        &mut self,
        layer: Layer,
        kind: &str,
        weights: Weights,
        x: &Tensor,
    ) -> Result<Tensor> {
        let slide = slide(layer, "kernel_size", x.rank() - 2)?;
        let wanted = [true, kind == "SeparableConv", layer.flag("use_bias", true)];
        let [kernel, pointwise, bias] = self.weights(weights, wanted)?;
        let mut kernel = present(kernel);
        if kind != "Conv" {
            // A depthwise kernel is a grouped one, with a group for each channel.
            let taps = slide.kernel.iter().map(|&size| size as i64);
            kernel = kernel.reshape_open(&taps.chain([1, -1]).collect::<Vec<_>>())?;
        }
        let mut sums = self.net.convolve(x, &kernel.move_axis(-1, 0)?, &slide)?;
        if let Some(pointwise) = pointwise {
            let channels = sums.shape()[sums.rank() - 1] as i64;
            sums = self
                .net
                .dense(&sums, &pointwise.reshape_open(&[channels, -1])?.transpose(&[1, 0])?)?;
        }
        self.bias(sums, bias)
    }
}

fn slide(layer: Layer, size_key: &str, axes: usize) -> Result<Slide> {
    let kernel = layer.sizes(size_key, axes)?;
    let optional =
        |key, default| if layer.get(key).is_null() { Ok(default) } else { layer.sizes(key, axes) };
    let (stride, dilation) =
        (optional("strides", kernel.clone())?, optional("dilation_rate", vec![1; axes])?);
    let padding = match layer.text("padding").unwrap_or("valid") {
        "valid" => Padding::Stated(vec![0; 2 * axes]),
        "same" => Padding::Same { early: false },
        "causal" => {
            Padding::Stated(vec![kernel[0].saturating_sub(1).saturating_mul(dilation[0]), 0])
        }
        other => unsupported!("the `padding` {other:?} is not supported"),
    };
    Ok(Slide { kernel, stride, dilation, padding })
}

/// Pads, crops or enlarges one axis of an image.
fn resize(layer: Layer, kind: &str, x: &Tensor, axis: usize) -> Result<Tensor> {
    let (axes, size) = (x.rank() - 2, x.shape()[axis]);
    let ends = |key| layer.sizes(key, 2 * axes).map(|all| [all[2 * axis - 2], all[2 * axis - 1]]);
    match (kind, layer.text("interpolation").unwrap_or("nearest")) {
        ("ZeroPadding", _) => x.pad(axis, ends("padding")?, 0.0),
        ("Cropping", _) => {
            let [before, after] = ends("cropping")?;
            x.select(axis, (before..size.saturating_sub(after)).map(|index| index as i64))
        }
        (_, "nearest") => x.stretch(axis, layer.sizes("size", axes)?[axis - 1]),
        (_, other) => unsupported!("the `interpolation` {other:?} is not supported"),
    }
}
