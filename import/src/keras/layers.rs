//! The layers that are not about images or activations.

use super::call::Call;
use super::config::Layer;
use super::graph::Builder;
use super::operations::event_axes;
use super::weights::{Place, Weights};
use super::{hgq, qkeras};
use crate::Result;
use crate::errors::entry;
use crate::net::{Equation, Tensor};

/// The layers that do nothing once training is over.
pub const INERT: [&str; 9] = [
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
        let output = match call.inputs() {
            _ if hgq::owns(layer) => self.hgq_layer(layer, path, call)?,
            [x] if layer.class() == "PruneLowMagnitude" => self.pruned(layer, path, x)?,
            [x] if qkeras::owns(layer) => self.qkeras_layer(layer, Weights::Stored(path), x)?,
            _ if !layer.is_builtin() => None,
            _ if layer.module().contains(".ops") || layer.class().ends_with("OpLambda") => {
                return self.operation(layer, call);
            }
            _ if layer.class() == "MultiHeadAttention" => Some(self.attention(layer, path, call)?),
            [x] if layer.class() == "TimeDistributed" => Some(self.each_step(layer, path, x)?),
            [x] => {
                self.note_if_float(layer, x);
                match self.masked_layer(layer, call)? {
                    Some(output) => Some(output),
                    None => self.single(layer, Weights::Stored(path), x)?,
                }
            }
            inputs => self.merge_layer(layer, inputs)?,
        };
        let is_known = layer.is_builtin() || hgq::owns(layer) || qkeras::owns(layer);
        match output {
            Some(output) => Ok(vec![output]),
            None if layer.class() == "Lambda" || !is_known => {
                unsupported!(
                    "it is the user's own code, which is never run: export the model as ONNX"
                )
            }
            None => unsupported!("this kind of layer is not supported: try an ONNX export"),
        }
    }

    /// Remembers a layer that works in floating point, in case the model has quantisers.
    pub fn note_if_float(&mut self, layer: Layer, x: &Tensor) {
        let parts = ["Dense", "Conv", "Normalization", "Embedding", "Rescaling"];
        let terms = match layer.integers("pool_size")[..] {
            [] => x.len() / x.shape().last().map_or(1, |&channels| channels.max(1)),
            ref sizes => {
                sizes.iter().fold(1usize, |terms, &size| terms.saturating_mul(size as usize))
            }
        };
        let divides = layer.class().contains("AveragePooling") && !terms.is_power_of_two();
        if divides || parts.iter().any(|part| layer.class().contains(part)) {
            self.float_steps.push(format!("{:?}", layer.name()));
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

    fn einsum_dense(&mut self, layer: Layer, weights: Weights, x: &Tensor) -> Result<Tensor> {
        let [kernel, bias] = self.weights(weights, [true, layer.text("bias_axes").is_some()])?;
        let (kernel, text) = (present(kernel), layer.text("equation").unwrap_or(""));
        let sums =
            self.net.einsum(&Equation::parse(text, [x.rank(), kernel.rank()])?, x, &kernel)?;
        let sums = self.bias(sums, bias)?;
        self.activation(layer.get("activation"), &sums)
    }

    /// The layer's weights: one for each of `wanted` that is true.
    pub fn weights<const N: usize>(
        &mut self,
        weights: Weights,
        wanted: [bool; N],
    ) -> Result<[Option<Tensor>; N]> {
        let (stored, count) = (weights.read(self.store)?, wanted.iter().filter(|&&w| w).count());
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

    /// A layer of one input, or `None` if it is of no known kind.
    pub fn single(&mut self, layer: Layer, weights: Weights, x: &Tensor) -> Result<Option<Tensor>> {
        Ok(Some(match layer.class() {
            class if INERT.contains(&class) => x.clone(),
            "Dense" => {
                let [kernel, bias] = self.weights(weights, [true, layer.flag("use_bias", true)])?;
                let sums = self.net.dense(x, &present(kernel).transpose(&[1, 0])?)?;
                let sums = self.bias(sums, bias)?;
                self.activation(layer.get("activation"), &sums)?
            }
            "EinsumDense" => self.einsum_dense(layer, weights, x)?,
            "Embedding" => {
                let [rows] = self.weights(weights, [true])?;
                self.net.embed(x, &present(rows))?
            }
            "LayerNormalization" => self.layer_norm(layer, weights, x)?,
            "RepeatVector" => x.expand(1)?.stretch(1, layer.sizes("n", 1)?[0])?,
            "BatchNormalization" | "BatchNormalizationV1" => self.batch_norm(layer, weights, x)?,
            "Normalization" => self.normalise(layer, weights, x)?,
            "Rescaling" => self.net.affine(
                x,
                &layer.constant("scale", 1.0)?,
                &layer.constant("offset", 0.0)?,
            )?,
            "PReLU" => {
                let [slopes] = self.weights(weights, [true])?;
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
                None => return self.image_layer(layer, weights, x),
            },
        }))
    }

    /// A layer of several inputs, or `None` if it is of no known kind.
    pub fn merge_layer(&mut self, layer: Layer, inputs: &[Tensor]) -> Result<Option<Tensor>> {
        let ("Dot", [left, right]) = (layer.class(), inputs) else {
            return self.merge(layer.class(), layer.number("axis"), inputs);
        };
        if layer.flag("normalize", false) {
            unsupported!("its `normalize` is not supported");
        }
        let axes = layer.sizes("axes", 2)?;
        let letters = |x: &Tensor, axis: usize, free: &str| -> Result<Vec<char>> {
            let mut letters: Vec<char> = "b".chars().chain(free.chars()).take(x.rank()).collect();
            letters[event_axes(x, &[axis as i64])?[0]] = 'k';
            Ok(letters)
        };
        let (a, b) = (letters(left, axes[0], "cdefghi")?, letters(right, axes[1], "lmnopqr")?);
        let result = a.iter().chain(&b[1..]).copied().filter(|&letter| letter != 'k').collect();
        let products = self.net.einsum(&Equation([a, b, result]), left, right)?;
        if products.rank() == 1 { products.expand(1) } else { Ok(products) }.map(Some)
    }

    fn layer_norm(&mut self, layer: Layer, weights: Weights, x: &Tensor) -> Result<Tensor> {
        if layer.flag("rms_scaling", false) {
            unsupported!("its `rms_scaling` is not supported");
        }
        let (shape, axes) = (parameter_shape(layer, x)?, event_axes(x, &layer.integers("axis"))?);
        let [gamma, beta] =
            self.weights(weights, [layer.flag("scale", true), layer.flag("center", true)])?;
        let shaped =
            |t: Option<Tensor>, or| t.map_or(Ok(Tensor::scalar(or)), |t| t.reshape(&shape));
        let normal = self.net.layer_norm(x, &axes, layer.number("epsilon").unwrap_or(1e-3))?;
        self.net.affine(&normal, &shaped(gamma, 1.0)?, &shaped(beta, 0.0)?)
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

    fn batch_norm(&mut self, layer: Layer, weights: Weights, x: &Tensor) -> Result<Tensor> {
        let shape = parameter_shape(layer, x)?;
        let stored = self.weights(
            weights,
            [layer.flag("scale", true), layer.flag("center", true), true, true],
        )?;
        let [gamma, beta, mean, variance] =
            stored.map(|tensor| tensor.map(|t| t.reshape(&shape)).transpose());
        let (gamma, beta) =
            (gamma?.unwrap_or(Tensor::scalar(1.0)), beta?.unwrap_or(Tensor::scalar(0.0)));
        let parameters = [gamma, beta, present(mean?), present(variance?)];
        self.net.batch_norm(x, &parameters, layer.number("epsilon").unwrap_or(1e-3))
    }

    fn normalise(&mut self, layer: Layer, weights: Weights, x: &Tensor) -> Result<Tensor> {
        let shape = parameter_shape(layer, x)?;
        let [mean, variance] = if layer.get("mean").is_null() {
            let [mean, variance, _count] = self.weights(weights, [true; 3])?;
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
pub fn parameter_shape(layer: Layer, x: &Tensor) -> Result<Vec<usize>> {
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
