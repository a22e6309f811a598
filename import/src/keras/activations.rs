//! Activations, by name and as layers.

use serde_json::Value as Json;

use super::config::Layer;
use super::graph::Builder;
use super::operations::event_axes;
use super::qkeras::Quantiser;
use crate::Result;
use crate::net::Tensor;
use trigsmith_model::Function;

impl Builder<'_> {
    /// Applies a layer's `activation` setting, which is a name or a layer.
    pub fn activation(&mut self, setting: &Json, x: &Tensor) -> Result<Tensor> {
        if let Some(quantiser) = Quantiser::of(setting, false)? {
            self.has_quantisers = true;
            return quantiser.apply(&mut self.net, x);
        }
        if !Layer(setting).is_builtin() {
            let name = setting["config"].as_str().unwrap_or(Layer(setting).class());
            unsupported!(
                "the activation {name:?} is the user's own code, which is never run: export the model as ONNX"
            );
        }
        let Some(name) = setting.as_str().or(setting["config"].as_str()) else {
            return match self.activation_layer(Layer(setting), x)? {
                Some(output) => Ok(output),
                None if setting.is_null() => Ok(x.clone()),
                None => {
                    unsupported!("the activation {:?} is not supported", Layer(setting).class())
                }
            };
        };
        let function = match name {
            "linear" => return Ok(x.clone()),
            "softmax" => return self.net.softmax(x, &[x.axis(-1)?]),
            "selu" => return self.net.selu(x, None, None),
            "hard_sigmoid" if self.is_keras_2 => return self.net.hard_sigmoid(x, 0.2, 0.5),
            "hard_sigmoid" => return self.net.hard_sigmoid(x, 1.0 / 6.0, 0.5),
            "hard_silu" | "hard_swish" => return self.net.hard_swish(x),
            _ => function(name)?,
        };
        self.net.apply(x, function)
    }

    /// `None` if the layer is not an activation.
    pub fn activation_layer(&mut self, layer: Layer, x: &Tensor) -> Result<Option<Tensor>> {
        let slope = layer.number("negative_slope").or(layer.number("alpha"));
        Ok(Some(match layer.class() {
            "Activation" => self.activation(layer.get("activation"), x)?,
            "LeakyReLU" => {
                self.net.apply(x, Function::LeakyRelu { slope: slope.unwrap_or(0.3) })?
            }
            "ELU" => self.net.apply(x, Function::Elu { alpha: slope.unwrap_or(1.0) })?,
            "Softmax" => self.net.softmax(x, &event_axes(x, &layer.integers("axis"))?)?,
            "ReLU" if layer.number("threshold").is_some_and(|threshold| threshold != 0.0) => {
                unsupported!("a `threshold` other than 0 is not supported")
            }
            "ReLU" => match (slope.filter(|&slope| slope != 0.0), layer.number("max_value")) {
                (None, max) => self.net.clip(x, 0.0, max.unwrap_or(f64::MAX))?,
                (Some(slope), None) => self.net.apply(x, Function::LeakyRelu { slope })?,
                (Some(slope), Some(max)) => {
                    let leaky = self.net.apply(x, Function::LeakyRelu { slope })?;
                    self.net.clip(&leaky, f64::MIN, max)?
                }
            },
            _ => return Ok(None),
        }))
    }
}

/// The activation of this name, if it is a function of one number.
pub fn function(name: &str) -> Result<Function> {
    Ok(match name {
        "relu" => Function::Relu,
        "relu6" => Function::Clip { min: 0.0, max: 6.0 },
        "hard_tanh" => Function::Clip { min: -1.0, max: 1.0 },
        "leaky_relu" => Function::LeakyRelu { slope: 0.2 },
        "elu" | "celu" => Function::Elu { alpha: 1.0 },
        "sigmoid" => Function::Sigmoid,
        "tanh" => Function::Tanh,
        "softplus" => Function::Softplus,
        "softsign" => Function::Softsign,
        "silu" | "swish" => Function::Silu,
        "gelu" => Function::Gelu,
        "exponential" => Function::Exp,
        _ => unsupported!("the activation {name:?} is not supported"),
    })
}
