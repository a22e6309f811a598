//! The layers that are tables: HGQ-LUT's, with one for each pair of an input and an output, and
//! functions of one number.

use serde_json::Value as Json;
use trigsmith_model::Function;

use super::Hgq;
use crate::Result;
use crate::errors::{entries, entry};
use crate::keras::config::Layer;
use crate::net::{Reduction, Tensor};

/// One layer of every pair's small network: `[pair][input][output]` weights, and their biases.
struct Stage {
    weights: Vec<f32>,
    biases: Vec<f32>,
    outputs: usize,
}

impl Hgq<'_, '_> {
    pub fn function_table(&mut self, x: &Tensor) -> Result<Tensor> {
        let function = function(self.layer.get("activation"))?;
        let side = |flag, part, key| match self.layer.flag(flag, true) {
            true => self.quantiser(part, self.layer.get(key)),
            false => Ok(super::Quantiser::NONE),
        };
        let (input, output) =
            (side("enable_iq", "iq/", "iq_conf")?, side("enable_oq", "oq/", "oq_conf")?);
        input.tabulate(&mut self.builder.net, x, &output, |_, x| function(x))
    }

    pub fn dense_tables(&mut self, x: &Tensor) -> Result<Tensor> {
        let layer = self.layer;
        if !layer.flag("enable_iq", true) {
            unsupported!("a table needs a quantiser on each side");
        }
        let (inputs, outputs) = (x.shape()[x.axis(-1)?], layer.sizes("n_out", 1)?[0]);
        let spread = x.expand(-1)?.stretch(x.rank(), outputs)?;
        let pairs = inputs * outputs;
        let (stages, between) = (self.stages(pairs)?, function(layer.get("subnn_activation"))?);
        let normalise = self.normaliser(inputs, outputs)?;
        let entry = |cell: usize, x: f32| {
            let (pair, mut values) = (cell % pairs, vec![x]);
            for (depth, Stage { weights, biases, outputs }) in stages.iter().enumerate() {
                let weights = &weights[pair * values.len() * outputs..];
                let sum = |at: usize| {
                    let terms = values.iter().zip(weights[at..].iter().step_by(*outputs));
                    terms.map(|(x, weight)| x * weight).sum::<f32>() + biases[pair * outputs + at]
                };
                let is_last = depth + 1 == stages.len();
                values = (0..*outputs)
                    .map(sum)
                    .map(|sum| if is_last { sum } else { between(sum) })
                    .collect();
            }
            normalise(pair % outputs, values[0])
        };
        let (input, output) = (
            self.quantiser("iq/", layer.get("iq_conf"))?,
            self.quantiser("toq/", layer.get("toq_conf"))?,
        );
        let net = &mut self.builder.net;
        let entries = input.tabulate(net, &spread, &output, entry)?;
        let sums = net.reduce(&entries, &[x.rank() - 1], false, Reduction::Sum)?;
        self.builder.activation(&name(layer.get("activation"))?.into(), &sums)
    }

    fn stages(&self, pairs: usize) -> Result<Vec<Stage>> {
        let (mut stages, mut inputs) = (vec![], 1);
        for depth in 0..=self.layer.sizes("n_hl", 1)?[0] {
            let number = if depth == 0 { String::new() } else { format!("_{depth}") };
            let stored = self.stored(&format!("module/layers/einsum_dense{number}/"))?;
            let weights = singles(entry(&stored, 0, "weights")?)?;
            let outputs = weights.len() / (pairs * inputs).max(1);
            let biases = stored.get(1).map_or(Ok(vec![0.0; pairs * outputs]), singles)?;
            if outputs == 0
                || weights.len() != pairs * inputs * outputs
                || biases.len() != pairs * outputs
            {
                invalid!("the weights of its tables do not fit {pairs} pairs");
            }
            stages.push(Stage { weights, biases, outputs });
            inputs = outputs;
        }
        Ok(stages)
    }

    /// What batch norm makes of an entry for an output.
    fn normaliser(
        &self,
        inputs: usize,
        outputs: usize,
    ) -> Result<impl Fn(usize, f32) -> f32 + use<>> {
        let (layer, mut parameters) = (self.layer, vec![]);
        if layer.flag("batch_norm", false) {
            let mut stored = self.stored("bn_module/")?.into_iter();
            for (is_stored, default) in [
                (layer.flag("bn_scale", true), 1.0),
                (layer.flag("bn_center", true), 0.0),
                (true, 0.0),
                (true, 1.0),
            ] {
                let values = if is_stored {
                    stored.next().as_ref().map_or(Ok(vec![]), singles)?
                } else {
                    vec![default; outputs]
                };
                parameters.push(entries(&values, 0, outputs, "bn_module")?.to_vec());
            }
        }
        let epsilon = layer.number("bn_epsilon").unwrap_or(1e-3) as f32;
        Ok(move |at: usize, x: f32| match &parameters[..] {
            [gamma, beta, mean, variance] => {
                let scale = gamma[at] / (variance[at] + epsilon).sqrt();
                (x * scale + (beta[at] - mean[at] * scale)) / (inputs as f32).sqrt()
            }
            _ => x,
        })
    }
}

fn singles(x: &Tensor) -> Result<Vec<f32>> {
    Ok(x.numbers()?.into_iter().map(|x| x as f32).collect())
}

/// These layers store one of Keras's activations as a function of no module.
fn name(setting: &Json) -> Result<&str> {
    let stored = setting["config"].as_str().filter(|_| Layer(setting).class() == "function");
    match setting.as_str().or(stored) {
        Some(name) => Ok(name),
        None => unsupported!("its activation is the user's own code, which is never run"),
    }
}

fn function(setting: &Json) -> Result<impl Fn(f32) -> f32 + use<>> {
    let name = name(setting)?;
    let function = match name {
        "linear" => Function::LeakyRelu { slope: 1.0 },
        _ => crate::keras::activations::function(name)?,
    };
    Ok(move |x: f32| function.at(x.into()) as f32)
}
