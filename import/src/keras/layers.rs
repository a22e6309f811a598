//! The layers that are not about images or activations.

use super::call::Call;
use super::config::Layer;
use super::graph::Builder;
use super::operations::event_axes;
use super::weights::Place;
use crate::Result;
use crate::errors::entry;
use crate::net::{Equation, Tensor};

/// The layers that do nothing once training is over.
const INERT: [&str; 9] = [
    "InputLayer",
    "Identity",
    "Dropout",
    "AlphaDropout",
    "GaussianDropout",
    "GaussianNoise",
    "SpatialDropout1D",
    "SpatialDropout2D",
    "ActivityRegularization",
];

/// The smallest spread that `Normalization` divides by.
const MIN_SPREAD: f64 = 1e-7;

/// The layers that treat each place along the other axes alike, and so need no loop over them.
const POINTWISE: [&str; 6] = ["Dense", "Activation", "ReLU", "LeakyReLU", "ELU", "Dropout"];

impl<'a> Builder<'a> {
    /// Calls the last layer of `path`.
    pub fn layer(&mut self, path: &[Place<'a>], call: &Call) -> Result<Vec<Tensor>> {
        let layer = path[path.len() - 1].layer;
        if call.keyword("mask").is_some_and(|mask| !mask.tensors.is_empty()) {
            unsupported!("it is given a mask, which is not supported: multiply by the mask");
        }
        let output = match call.inputs() {
            _ if !layer.is_builtin() => None,
            _ if layer.module().contains(".ops") || layer.class().ends_with("OpLambda") => {
                return self.operation(layer, call);
            }
            [x] if layer.class() == "TimeDistributed" => Some(self.each_step(layer, path, x)?),
            [x] => self.single(layer, path, x)?,
            inputs => self.merge(layer.class(), layer.number("axis"), inputs)?,
        };
        match (output, layer.class().as_bytes()) {
            (Some(output), _) => Ok(vec![output]),
            (None, [b'Q', b'A'..=b'Z', ..]) => {
                unsupported!(
                    "QKeras and HGQ layers are not read: export QONNX, which keeps their quantisers"
                )
            }
            (None, class) if class == b"Lambda" || !layer.is_builtin() => {
                unsupported!(
                    "it is the user's own code, which is never run: export the model as ONNX"
                )
            }
            (None, _) => unsupported!("this kind of layer is not supported: try an ONNX export"),
        }
    }

    fn each_step(&mut self, wrapper: Layer<'a>, path: &[Place<'a>], x: &Tensor) -> Result<Tensor> {
        let place = Place { layer: Layer(wrapper.get("layer")), number: None };
        let mut call = |x: Tensor| {
            Ok(entry(&self.call(place, &Call::on(vec![x]), path)?, 0, "outputs")?.clone())
        };
        let is_pointwise =
            |layer: Layer| POINTWISE.contains(&layer.class()) || layer.class() == "InputLayer";
        if is_pointwise(place.layer)
            || place.layer.class() == "Sequential" && place.layer.layers().all(is_pointwise)
        {
            return call(x.clone());
        }
        let steps = 0..x.shape()[x.axis(1)?] as i64;
        let step =
            |at| call(x.select(1, at..=at)?.reshape(&[&[1], &x.shape()[2..]].concat())?)?.expand(1);
        Tensor::concat(&steps.map(step).collect::<Result<Vec<_>>>()?, 1)
    }

    fn einsum_dense(&mut self, layer: Layer, path: &[Place], x: &Tensor) -> Result<Tensor> {
        let [kernel, bias] = self.weights(path, [true, layer.text("bias_axes").is_some()])?;
        let (kernel, text) = (present(kernel), layer.text("equation").unwrap_or(""));
        let sums =
            self.net.einsum(&Equation::parse(text, [x.rank(), kernel.rank()])?, x, &kernel)?;
        let sums = self.bias(sums, bias)?;
        self.activation(layer.get("activation"), &sums)
    }

    /// The layer's weights: one for each of `wanted` that is true.
    pub fn weights<const N: usize>(
        &mut self,
        path: &[Place],
        wanted: [bool; N],
    ) -> Result<[Option<Tensor>; N]> {
        let (stored, count) = (self.store.weights(path)?, wanted.iter().filter(|&&w| w).count());
        if stored.len() != count {
            invalid!(
                "its settings call for {count} weight arrays, and the file has {}",
                stored.len()
            );
        }
        self.net.budget.spend(stored.iter().map(Tensor::len).sum())?;
        let mut stored = stored.into_iter();
        Ok(wanted.map(|is_wanted| is_wanted.then(|| stored.next()).flatten()))
    }

    /// What ends a dense or convolution layer.
    pub fn bias(&mut self, sums: Tensor, bias: Option<Tensor>) -> Result<Tensor> {
        match bias {
            Some(bias) => self.net.add(&sums, &bias.broadcast(sums.shape())?),
            None => Ok(sums),
        }
    }

    fn single(&mut self, layer: Layer, path: &[Place], x: &Tensor) -> Result<Option<Tensor>> {
        Ok(Some(match layer.class() {
            class if INERT.contains(&class) => x.clone(),
            "Dense" => {
                let [kernel, bias] = self.weights(path, [true, layer.flag("use_bias", true)])?;
                let sums = self.net.dense(x, &present(kernel).transpose(&[1, 0])?)?;
                let sums = self.bias(sums, bias)?;
                self.activation(layer.get("activation"), &sums)?
            }
            "EinsumDense" => self.einsum_dense(layer, path, x)?,
            "RepeatVector" => x.expand(1)?.stretch(1, layer.sizes("n", 1)?[0])?,
            "BatchNormalization" | "BatchNormalizationV1" => self.batch_norm(layer, path, x)?,
            "Normalization" => self.normalise(layer, path, x)?,
            "Rescaling" => self.net.affine(
                x,
                &layer.constant("scale", 1.0)?,
                &layer.constant("offset", 0.0)?,
            )?,
            "PReLU" => {
                let [slopes] = self.weights(path, [true])?;
                self.net.parametric_relu(x, &present(slopes))?
            }
            "Flatten" if layer.text("data_format") == Some("channels_first") => {
                x.move_axis(1, -1)?.reshape(&[1, x.len()])?
            }
            "Flatten" => x.reshape(&[1, x.len()])?,
            "Reshape" => x.reshape_open(&[vec![1], layer.integers("target_shape")].concat())?,
            "Permute" => {
                x.transpose(&[vec![0], layer.sizes("dims", x.rank().saturating_sub(1))?].concat())?
            }
            _ => match self.activation_layer(layer, x)? {
                Some(output) => output,
                None => return self.image_layer(layer, path, x),
            },
        }))
    }

    pub fn merge(
        &mut self,
        class: &str,
        axis: Option<f64>,
        inputs: &[Tensor],
    ) -> Result<Option<Tensor>> {
        let [first, rest @ ..] = inputs else { invalid!("it has no input") };
        let (net, first) = (&mut self.net, first.clone());
        Ok(Some(match (class, rest) {
            ("Add", _) => net.sum(inputs)?,
            ("Subtract", [second]) => net.subtract(&first, second)?,
            ("Multiply", _) => rest.iter().try_fold(first, |a, b| net.multiply(&a, b))?,
            ("Maximum", _) => rest.iter().try_fold(first, |a, b| net.extreme(&a, b, 1.0))?,
            ("Minimum", _) => rest.iter().try_fold(first, |a, b| net.extreme(&a, b, -1.0))?,
            ("Average", _) => {
                let sum = net.sum(inputs)?;
                net.rescale(&sum, 1.0 / inputs.len() as f64, 0.0)?
            }
            ("Concatenate", _) => Tensor::concat(
                inputs,
                event_axes(&first, &[axis.unwrap_or(-1.0) as i64])?[0] as i64,
            )?,
            _ => return Ok(None),
        }))
    }

    fn batch_norm(&mut self, layer: Layer, path: &[Place], x: &Tensor) -> Result<Tensor> {
        let shape = parameter_shape(layer, x)?;
        let stored = self
            .weights(path, [layer.flag("scale", true), layer.flag("center", true), true, true])?;
        let [gamma, beta, mean, variance] =
            stored.map(|tensor| tensor.map(|t| t.reshape(&shape)).transpose());
        let (gamma, beta) =
            (gamma?.unwrap_or(Tensor::scalar(1.0)), beta?.unwrap_or(Tensor::scalar(0.0)));
        let parameters = [gamma, beta, present(mean?), present(variance?)];
        self.net.batch_norm(x, &parameters, layer.number("epsilon").unwrap_or(1e-3))
    }

    fn normalise(&mut self, layer: Layer, path: &[Place], x: &Tensor) -> Result<Tensor> {
        let shape = parameter_shape(layer, x)?;
        let [mean, variance] = if layer.get("mean").is_null() {
            let [mean, variance, _count] = self.weights(path, [true; 3])?;
            [mean, variance].map(present)
        } else {
            ["mean", "variance"].map(|key| Tensor::of(layer.numbers(key)))
        };
        let shaped = |t: Tensor| if t.len() == 1 { t.reshape(&[]) } else { t.reshape(&shape) };
        let (mean, spread) = (shaped(mean)?, shaped(variance)?.map(|v| v.sqrt().max(MIN_SPREAD))?);
        if layer.flag("invert", false) {
            return self.net.affine(x, &spread, &mean);
        }
        self.net.affine(
            x,
            &spread.map(f64::recip)?,
            &mean.zip(&spread, |mean, spread| -mean / spread)?,
        )
    }
}

/// The shape of parameters that vary along the layer's `axis` alone.
fn parameter_shape(layer: Layer, x: &Tensor) -> Result<Vec<usize>> {
    let mut shape = vec![1; x.rank()];
    for axis in layer.integers("axis") {
        shape[x.axis(axis)?] = x.shape()[x.axis(axis)?];
    }
    Ok(shape)
}

/// A weight that was asked for with `true`.
pub fn present(weight: Option<Tensor>) -> Tensor {
    weight.expect("the number of weights was checked")
}
