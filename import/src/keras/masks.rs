//! The masks that Keras hands from layer to layer, for sets with missing particles.

use std::rc::Rc;

use super::call::Call;
use super::config::Layer;
use super::graph::Builder;
use super::layers::INERT;
use super::operations::event_axes;
use crate::Result;
use crate::net::{Mask, Reduction, Tensor};

/// The layers that hand their input's mask on, besides the inert ones, and those that ignore it.
const KEEPING: [&str; 11] = [
    "Dense",
    "Activation",
    "ReLU",
    "LeakyReLU",
    "ELU",
    "PReLU",
    "Softmax",
    "BatchNormalization",
    "LayerNormalization",
    "TimeDistributed",
    "QActivation",
];
const IGNORING: [&str; 4] = ["Flatten", "Reshape", "Conv1D", "GlobalMaxPooling1D"];

/// Refuses a tensor whose hidden values would be seen, if those are not known.
pub fn check_defined(x: &Tensor) -> Result<()> {
    if x.mask.as_ref().is_some_and(|mask| mask.hides_unknown) {
        unsupported!(
            "it shows what attention gives for a masked step, which differs between releases of \
             Keras: pool with GlobalAveragePooling1D"
        );
    }
    Ok(())
}

/// The mask that a call is given under a keyword, or else the one that `x` carries.
pub fn given(call: &Call, keyword: &str, x: Option<&Tensor>) -> Option<Tensor> {
    let stated = call.keyword(keyword).and_then(|mask| mask.tensors.first().cloned());
    stated.or_else(|| Some(x?.mask.as_ref()?.keep.clone()))
}

impl Builder<'_> {
    /// A layer of one input that makes or uses a mask, or else `None`.
    pub fn masked_layer(&mut self, layer: Layer, call: &Call) -> Result<Option<Tensor>> {
        let x = &call.inputs()[0];
        Ok(Some(match (layer.class(), given(call, "mask", Some(x))) {
            ("Masking", _) => {
                let differs = self.net.differs(x, &layer.constant("mask_value", 0.0)?)?;
                let keep =
                    self.net.reduce(&differs, &event_axes(x, &[-1])?, false, Reduction::Max)?;
                masked(self.net.multiply(x, &keep.expand(-1)?)?, keep, false)
            }
            ("GlobalAveragePooling1D", Some(keep)) => {
                if layer.text("data_format") == Some("channels_first") || x.rank() != 3 {
                    unsupported!("a mask needs a set with its channels last");
                }
                let (keep, keeps_axis) = (keep.expand(-1)?, layer.flag("keepdims", false));
                let kept = self.net.multiply(x, &keep)?;
                let sum = self.net.reduce(&kept, &[1], keeps_axis, Reduction::Sum)?;
                let count = self.net.reduce(&keep, &[1], keeps_axis, Reduction::Sum)?;
                // An empty set has the mean 0, where Keras gives NaN.
                let count = self.net.clip(&count, 1.0, x.shape()[1] as f64)?;
                self.net.divide(&sum, &count)?
            }
            ("Softmax", Some(keep)) if keep.rank() == x.rank() => {
                self.net.masked_softmax(x, &keep, &event_axes(x, &layer.integers("axis"))?)?
            }
            ("Softmax", Some(_)) => unsupported!("its mask must have an entry for each score"),
            _ => return Ok(None),
        }))
    }

    /// A layer's outputs, with the mask that Keras gives them.
    pub fn with_masks(
        &mut self,
        layer: Layer,
        call: &Call,
        mut outputs: Vec<Tensor>,
    ) -> Result<Vec<Tensor>> {
        let (class, inputs) = (layer.class(), call.inputs());
        let is_operation = layer.module().contains(".ops");
        let all = || call.0.iter().flat_map(|(_, argument)| &argument.tensors);
        let masks: Vec<_> = all().filter_map(|x| x.mask.as_ref()).collect();
        let is_stated = call.keyword("mask").is_some_and(|mask| !mask.tensors.is_empty());
        let mask = match (class, masks.first()) {
            ("Masking" | "MultiHeadAttention" | "GlobalAveragePooling1D", _) => return Ok(outputs),
            ("Embedding", _) if layer.flag("mask_zero", false) => {
                let keep = self.net.differs(&inputs[0], &Tensor::scalar(0.0))?;
                Some(Rc::new(Mask { keep, hides_unknown: false }))
            }
            _ if KEEPING.contains(&class) || INERT.contains(&class) => {
                inputs.first().and_then(|x| x.mask.clone())
            }
            (_, None) if !is_stated => None,
            // Releases join unlike masks in unlike ways.
            ("Add", Some(first))
                if masks.len() == inputs.len()
                    && masks.iter().all(|mask| mask.keep == first.keep) =>
            {
                masks.iter().max_by_key(|mask| mask.hides_unknown).map(|&mask| Rc::clone(mask))
            }
            _ if IGNORING.contains(&class) || is_operation => {
                all().try_for_each(check_defined).map(|()| None)?
            }
            _ => unsupported!(
                "it is given a mask, which is not supported here: multiply by the mask"
            ),
        };
        outputs.iter_mut().for_each(|output| output.mask.clone_from(&mask));
        Ok(outputs)
    }
}

/// A tensor with a mask.
pub fn masked(mut x: Tensor, keep: Tensor, hides_unknown: bool) -> Tensor {
    x.mask = Some(Rc::new(Mask { keep, hides_unknown }));
    x
}
