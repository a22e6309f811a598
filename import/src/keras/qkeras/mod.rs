//! QKeras's layers, for Keras 2 and 3, and pruning wrappers. Each is a layer of Keras's own, on
//! weights that have been through their quantisers.

mod quantiser;
mod scales;

use serde_json::Value as Json;

pub use self::quantiser::Quantiser;
use super::config::Layer;
use super::graph::Builder;
use super::weights::{Place, Weights};
use crate::Result;
use crate::errors::At;
use crate::net::Tensor;

/// What HDF5 files of Keras 3 put before the name of a class.
const PACKAGE: &str = "qkeras>";

/// Whether a layer is QKeras's. HDF5 files record no module, so there it goes by its settings.
pub fn owns(layer: Layer) -> bool {
    let mut keys = layer.0["config"].as_object().into_iter().flat_map(|config| config.keys());
    let looks_so = layer.class() == "QActivation" || keys.any(|key| key.ends_with("_quantizer"));
    layer.module().starts_with("qkeras")
        || layer.class().starts_with(PACKAGE)
        || layer.is_builtin() && layer.class().starts_with('Q') && looks_so
}

/// For each weight of a layer, the name of its quantiser and whether it is a kernel.
fn quantised_weights(layer: Layer) -> Option<Vec<(&'static str, bool)>> {
    let bias = layer.flag("use_bias", true).then_some(("bias", false));
    let kernels: &[&str] = match layer.class() {
        "QDense" | "QConv1D" | "QConv2D" => &["kernel"],
        "QDepthwiseConv2D" => &["depthwise"],
        "QSeparableConv1D" | "QSeparableConv2D" => &["depthwise", "pointwise"],
        "QBatchNormalization" => {
            let has = [layer.flag("scale", true), layer.flag("center", true), true, true];
            let names = ["gamma", "beta", "mean", "variance"].into_iter().zip(has);
            return Some(names.filter(|(_, has)| *has).map(|(name, _)| (name, false)).collect());
        }
        _ => return None,
    };
    Some(kernels.iter().map(|&name| (name, true)).chain(bias).collect())
}

impl Builder<'_> {
    /// `None` if the layer is of a kind that is not read.
    pub fn qkeras_layer(
        &mut self,
        layer: Layer,
        weights: Weights,
        x: &Tensor,
    ) -> Result<Option<Tensor>> {
        self.has_quantisers = true;
        layer.refuse(&["inverse_quantizer", "mask"])?;
        if !layer.get("kernel_pruner").is_null() {
            unsupported!("a `kernel_pruner` is not supported");
        }
        let class = layer.class().trim_start_matches(PACKAGE);
        let layer = Layer(&serde_json::json!({ "class_name": class, "config": layer.0["config"] }));
        let mut plain = layer.unquantised();
        match layer.class() {
            "QActivation" => return self.activation(layer.get("activation"), x).map(Some),
            "QAveragePooling2D" | "QGlobalAveragePooling2D" => {
                plain["config"]["activation"] = Json::Null;
                return self.average(layer, Layer(&plain), x).map(Some);
            }
            _ => {}
        }
        let Some(names) = quantised_weights(layer) else { return Ok(None) };
        let (mut stored, mut is_float) =
            (weights.read(self.store)?, layer.class() == "QBatchNormalization");
        for (tensor, (name, is_kernel)) in stored.iter_mut().zip(names) {
            let key = format!("{name}_quantizer");
            match Quantiser::required(layer.get(&key), is_kernel).at(|| &key)? {
                Some(quantiser) => *tensor = quantiser.apply(&mut self.net, tensor).at(|| &key)?,
                None => is_float = true,
            }
        }
        if is_float {
            self.note_if_float(layer, x);
        }
        self.single(Layer(&plain), Weights::Given(&stored), x)
    }

    /// A mean whose share of each pixel is quantised.
    fn average(&mut self, layer: Layer, plain: Layer, x: &Tensor) -> Result<Tensor> {
        let Some(mut mean) = self.image_layer(plain, Weights::Given(&[]), x)? else {
            invalid!("it is no pool")
        };
        match Quantiser::required(layer.get("average_quantizer"), false)? {
            Some(quantiser) => {
                let area = match layer.class() {
                    "QAveragePooling2D" => {
                        layer.sizes("pool_size", 2)?.iter().map(|&size| size as f64).product()
                    }
                    _ => (x.len() / mean.len()) as f64,
                };
                let share = quantiser.apply(&mut self.net, &Tensor::scalar(1.0 / area))?;
                let sum = self.net.rescale(&mean, area, 0.0)?;
                mean = self.net.multiply(&sum, &share)?;
            }
            None => self.note_if_float(layer, x),
        }
        self.activation(layer.get("activation"), &mean)
    }

    /// A pruning wrapper keeps a mask and a threshold for its layer's kernel, and then a count of steps.
    pub fn pruned(&mut self, wrapper: Layer, path: &[Place], x: &Tensor) -> Result<Option<Tensor>> {
        let (layer, mut stored) = (Layer(wrapper.get("layer")), self.store.weights(path)?);
        stored.pop();
        if let [kernel, .., mask, threshold] = &mut stored[..]
            && threshold.rank() == 0
            && mask.shape() == kernel.shape()
        {
            *kernel = kernel.zip(mask, |weight, kept| weight * kept)?;
            stored.truncate(stored.len() - 2);
        }
        if owns(layer) {
            return self.qkeras_layer(layer, Weights::Given(&stored), x);
        }
        self.note_if_float(layer, x);
        if layer.is_builtin() { self.single(layer, Weights::Given(&stored), x) } else { Ok(None) }
    }
}
