//! HGQ2's layers (arXiv:2405.00645). Each quantises its input, computes as a layer of Keras's own does
//! on quantised weights, and may quantise its result.

mod attention;
mod quantiser;
mod tables;

use serde_json::Value as Json;

use self::quantiser::Quantiser;
use super::call::Call;
use super::config::Layer;
use super::graph::Builder;
use super::layers::{parameter_shape, present};
use super::operations::event_axes;
use super::weights::{Place, Weights};
use crate::Result;
use crate::errors::{At, entries, entry};
use crate::net::{Reduction, Tensor};

/// What the source adds to a variance when it folds batch norm into an einsum, whatever it is told.
const FOLDING_EPSILON: f32 = 1e-7;

/// The layers, besides pools, that quantise their one input and then compute.
const SINGLE: [&str; 9] = [
    "QDense",
    "QEinsumDense",
    "QEinsumDenseBatchnorm",
    "QConv1D",
    "QConv2D",
    "QBatchNormalization",
    "QSoftmax",
    "QSum",
    "QMeanPow2",
];

fn is_pool(class: &str) -> bool {
    class.ends_with("Pooling1D") || class.ends_with("Pooling2D")
}

pub fn owns(layer: Layer) -> bool {
    layer.module().starts_with("hgq.")
}

/// A layer that is being read.
struct Hgq<'b, 'a> {
    builder: &'b mut Builder<'a>,
    layer: Layer<'b>,
    path: &'b [Place<'b>],
}

impl<'a> Builder<'a> {
    /// `None` if the layer is of a kind that is not read.
    pub fn hgq_layer(
        &mut self,
        layer: Layer,
        path: &[Place],
        call: &Call,
    ) -> Result<Option<Tensor>> {
        self.has_quantisers = true;
        let mut hgq = Hgq { builder: self, layer, path };
        let output = match (layer.class(), call.inputs()) {
            ("Quantizer", [x]) => return hgq.quantise("", "config", x).map(Some),
            ("QUnaryFunctionLUT", [x]) => return hgq.function_table(x).map(Some),
            ("QMultiHeadAttention" | "QLinformerAttention", _) => Some(hgq.attention(call)?),
            ("QDenseT", [x]) => Some(hgq.dense_tables(x)?),
            (_, inputs) if !layer.get("iq_confs").is_null() => hgq.merge(inputs)?,
            (class, [x]) if SINGLE.contains(&class) || is_pool(class) => hgq.single(x)?,
            _ => None,
        };
        output.map(|output| hgq.quantise_if("enable_oq", "oq/", "oq_conf", &output)).transpose()
    }
}

impl Hgq<'_, '_> {
    /// The quantiser in a part of the layer, whose modes are in `config`.
    fn quantiser(&self, part: &str, config: &Json) -> Result<Quantiser> {
        let stored = || self.builder.store.weights_of_part(self.path, &format!("{part}quantizer/"));
        match (Quantiser::new(Layer(config), stored), part.trim_end_matches('/')) {
            (quantiser, "") => quantiser,
            (quantiser, name) => quantiser.at(|| format!("its quantiser {name:?}")),
        }
    }

    fn quantise(&mut self, part: &str, key: &str, x: &Tensor) -> Result<Tensor> {
        let quantiser = self.quantiser(part, self.layer.get(key))?;
        if quantiser.is_none() && x.is_constant() {
            self.builder.float_steps.push(format!("{:?}", self.layer.name()));
        }
        quantiser.apply(&mut self.builder.net, x)
    }

    fn quantise_if(&mut self, flag: &str, part: &str, key: &str, x: &Tensor) -> Result<Tensor> {
        if self.layer.flag(flag, false) { self.quantise(part, key, x) } else { Ok(x.clone()) }
    }

    /// The weights of a part, without the scalars that count its cost in training.
    fn stored(&self, part: &str) -> Result<Vec<Tensor>> {
        let mut stored = self.builder.store.weights_of_part(self.path, part)?;
        stored.retain(|weight| weight.rank() > 0);
        Ok(stored)
    }

    fn single(&mut self, x: &Tensor) -> Result<Option<Tensor>> {
        let (layer, mut plain) = (self.layer, self.layer.unquantised());
        let x = &self.quantise_if("enable_iq", "iq/", "iq_conf", x)?;
        let weights = match layer.class() {
            "QDense" | "QEinsumDense" | "QConv1D" | "QConv2D" => {
                let has_bias = layer.flag("use_bias", layer.text("bias_axes").is_some());
                entries(&self.stored("")?, 0, 1 + usize::from(has_bias), "weights")?.into()
            }
            "QEinsumDenseBatchnorm" => {
                plain["class_name"] = "EinsumDense".into();
                self.folded_after()?
            }
            "QBatchNormalization" => return self.batch_norm(x).map(Some),
            "QSoftmax" => {
                let (axes, scale) =
                    (event_axes(x, &layer.integers("axes"))?, layer.number("input_scaler"));
                return self
                    .softmax(["", ""], x, &axes, scale.unwrap_or(1.0), layer.flag("stable", true))
                    .map(Some);
            }
            "QSum" | "QMeanPow2" => {
                let (net, axes) = (&mut self.builder.net, event_axes(x, &layer.integers("axes"))?);
                let sum = net.reduce(x, &axes, layer.flag("keepdims", false), Reduction::Sum)?;
                let scale = layer.number("scale").unwrap_or(share_of(x.len() / sum.len()));
                return net.rescale(&sum, scale, 0.0).map(Some);
            }
            _ => {
                self.builder.note_if_float(layer, x);
                vec![]
            }
        };
        let quantisers = [("kq/", "kq_conf"), ("bq/", "bq_conf")];
        let weights =
            weights.iter().zip(quantisers).map(|(x, (part, key))| self.quantise(part, key, x));
        let weights = weights.collect::<Result<Vec<_>>>()?;
        self.builder.single(Layer(&plain), Weights::Given(&weights), x)
    }

    /// An einsum's kernel and bias, with the batch norm after it folded in, in single precision.
    fn folded_after(&self) -> Result<Vec<Tensor>> {
        let stored = self.stored("")?;
        let [kernel, bias, gamma, mean, variance] = &stored[..] else {
            unsupported!(
                "it must have a bias and a scale, and so 5 weight arrays, not {}",
                stored.len()
            );
        };
        let scale = norm_scale(gamma, variance, FOLDING_EPSILON)?;
        let text = self.layer.text("equation").unwrap_or("").replace(' ', "");
        let (_, letters) = text.split_once(',').unwrap_or_default();
        let (of_kernel, of_result) = letters.split_once("->").unwrap_or_default();
        let normalised = self.layer.text("bias_axes").unwrap_or("");
        let among = |term: &str| {
            String::from_iter(term.chars().filter(|&letter| normalised.contains(letter)))
        };
        if among(of_kernel) != among(of_result) || of_kernel.len() != kernel.rank() {
            unsupported!(
                "the axes that it normalises must be in the kernel, in the result's order"
            );
        }
        let size =
            |(letter, &size): (char, &usize)| if normalised.contains(letter) { size } else { 1 };
        let shape: Vec<usize> = of_kernel.chars().zip(kernel.shape()).map(size).collect();
        let shift = single(mean, &scale, |mean, scale| mean * scale)?.reshape(bias.shape())?;
        Ok(vec![
            single(kernel, &scale.reshape(&shape)?, |a, b| a * b)?,
            single(bias, &shift, |a, b| a - b)?,
        ])
    }

    fn batch_norm(&mut self, x: &Tensor) -> Result<Tensor> {
        let (stored, shape) = (self.stored("")?, parameter_shape(self.layer, x)?);
        let has = [self.layer.flag("scale", true), self.layer.flag("center", true), true, true];
        let [gamma, beta, mean, variance] = self.builder.weights(Weights::Given(&stored), has)?;
        // Without `center` the source adds 1, where Keras's own layer adds nothing.
        let [gamma, beta] = [gamma, beta].map(|stored| stored.unwrap_or(Tensor::scalar(1.0)));
        let epsilon = self.layer.number("epsilon").unwrap_or(1e-3) as f32;
        let scale = norm_scale(&gamma, &present(variance), epsilon)?;
        let shift = single(&beta, &single(&present(mean), &scale, |a, b| a * b)?, |a, b| a - b)?;
        let (scale, shift) =
            (self.quantise("kq/", "kq_conf", &scale)?, self.quantise("bq/", "bq_conf", &shift)?);
        self.builder.net.affine(x, &scale.reshape(&shape)?, &shift.reshape(&shape)?)
    }

    fn merge(&mut self, inputs: &[Tensor]) -> Result<Option<Tensor>> {
        let layer = self.layer;
        let configs = layer.get("iq_confs").as_array().map_or(&[][..], Vec::as_slice);
        let mut inputs = inputs.to_vec();
        for (at, x) in inputs.iter_mut().enumerate().filter(|_| layer.flag("enable_iq", true)) {
            let number = if at == 0 { String::new() } else { format!("_{at}") };
            let quantiser = self.quantiser(
                &format!("iq/quantizers/quantizer{number}/"),
                entry(configs, at, "iq_confs")?,
            )?;
            *x = quantiser.apply(&mut self.builder.net, x)?;
        }
        match (layer.class(), &inputs[..]) {
            ("QEinsum", [a, b]) => {
                self.builder.einsum(layer.text("equation").unwrap_or(""), a, b).map(Some)
            }
            ("QAveragePow2", _) => {
                let sum = self.builder.net.sum(&inputs)?;
                self.builder.net.rescale(&sum, share_of(inputs.len()), 0.0).map(Some)
            }
            _ => self.builder.merge_layer(Layer(&layer.unquantised()), &inputs),
        }
    }
}

/// The power of two that stands for one over a count.
fn share_of(count: usize) -> f64 {
    libm::exp2(-libm::log2(count as f64).round_ties_even())
}

/// Combines two constants in single precision.
fn single(a: &Tensor, b: &Tensor, combine: impl Fn(f32, f32) -> f32) -> Result<Tensor> {
    a.zip(b, |a, b| combine(a as f32, b as f32).into())
}

fn norm_scale(gamma: &Tensor, variance: &Tensor, epsilon: f32) -> Result<Tensor> {
    single(gamma, variance, |gamma, variance| gamma / (variance + epsilon).sqrt())
}
