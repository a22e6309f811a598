//! Multi-head attention over one axis (Vaswani and others, 2017).

use super::call::Call;
use super::config::Layer;
use super::graph::Builder;
use super::masks::{check_defined, given, masked};
use super::weights::Place;
use crate::Result;
use crate::errors::entry;
use crate::net::{Equation, Tensor};

/// The names of the projections, in the order in which Keras creates them.
const PARTS: [&str; 4] = ["query_dense/", "key_dense/", "value_dense/", "output_dense/"];

/// The equations of a projection into heads, of the scores, of the mix and of the output.
pub const INTO_HEADS: &str = "btc,chd->bthd";
pub const SCORES: &str = "bthd,bshd->bhts";
pub const MIX: &str = "bhts,bshd->bthd";
pub const OUT_OF_HEADS: &str = "bthd,hdc->btc";

/// A call's query, key and value.
pub fn operands(layer: Layer, call: &Call) -> Result<[Tensor; 3]> {
    layer.refuse(&["use_gate", "sliding_window"])?;
    if let Some(key) = ["use_causal_mask", "return_attention_scores"]
        .iter()
        .find(|key| call.keyword(key).is_some_and(|given| given.json == true))
    {
        unsupported!("its `{key}` is not supported");
    }
    let operand = |place, name| call.get(place, &[name]).and_then(|given| given.tensors.first());
    let (Some(query), Some(value)) = (operand(0, "query"), operand(1, "value")) else {
        invalid!("it needs a query and a value");
    };
    let all = [query, operand(2, "key").unwrap_or(value), value];
    if all.iter().any(|x| x.rank() != 3)
        || !matches!(layer.integers("attention_axes")[..], [] | [1])
        || call.get(3, &[]).is_some()
    {
        unsupported!(
            "only attention over the one axis of a sequence is supported, with masks given by name"
        );
    }
    Ok(all.map(Tensor::clone))
}

impl Builder<'_> {
    /// The sum of products that an equation gives.
    pub fn einsum(&mut self, equation: &str, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        self.net.einsum(&Equation::parse(equation, [left.rank(), right.rank()])?, left, right)
    }

    pub fn attention(&mut self, layer: Layer, path: &[Place], call: &Call) -> Result<Tensor> {
        let inputs = operands(layer, call)?;
        if inputs.iter().any(|x| self.attended.contains(x)) {
            unsupported!(
                "an earlier attention layer reads the same masked tensor, and Keras 3 then drops \
                 its mask: state the mask as `attention_mask` alone"
            );
        }
        self.attended.extend(inputs.iter().filter(|x| x.mask.is_some()).cloned());
        let each = 1 + usize::from(layer.flag("use_bias", true));
        let project = |this: &mut Self, at: usize, equation, x: &Tensor| {
            let weights = match [PARTS[at].into(), format!("_{}", PARTS[at])]
                .into_iter()
                .find(|part: &String| this.store.has_part(path, part))
            {
                Some(part) => this.store.weights_of_part(path, &part)?,
                None => this.store.weights(path)?.into_iter().skip(at * each).take(each).collect(),
            };
            let sums = this.einsum(equation, x, entry(&weights, 0, PARTS[at])?)?;
            this.bias(sums, weights.get(1).cloned())
        };
        let [query, key, value] = [0, 1, 2].map(|at| project(self, at, INTO_HEADS, &inputs[at]));
        let query = query?;
        let query = self.net.rescale(&query, 1.0 / (query.shape()[3] as f64).sqrt(), 0.0)?;
        let scores = self.einsum(SCORES, &query, &key?)?;

        let [of_query, of_key, of_value] = [("query_mask", 0), ("key_mask", 1), ("value_mask", 2)]
            .map(|(name, at)| given(call, name, Some(&inputs[at])));
        let of_pairs = given(call, "attention_mask", None)
            .map(|mask| if mask.rank() == 3 { mask.expand(1) } else { Ok(mask) });
        let of_key = of_key.filter(|mask| Some(mask) != of_value.as_ref());
        let mut masks = of_key
            .into_iter()
            .chain(of_value)
            .map(|mask| mask.reshape(&[1, 1, 1, mask.len()]))
            .chain(of_pairs);
        let shares = match masks.next().transpose()? {
            Some(first) => {
                let keep = masks.try_fold(first, |all, mask| self.net.multiply(&all, &mask?))?;
                self.net.masked_softmax(&scores, &keep, &[3])?
            }
            None => self.net.softmax(&scores, &[3])?,
        };
        let mixed = self.einsum(MIX, &shares, &value?)?;
        let output = project(self, 3, OUT_OF_HEADS, &mixed)?;
        match of_query {
            Some(keep) => Ok(masked(output, keep, true)),
            None => check_defined(&inputs[0]).map(|()| output),
        }
    }
}
