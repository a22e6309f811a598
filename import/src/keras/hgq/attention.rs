//! HGQ2's attention and Linformer, and the softmax of two tables that they use.

use super::Hgq;
use crate::Result;
use crate::errors::entry;
use crate::keras::attention::{INTO_HEADS, MIX, OUT_OF_HEADS, SCORES, operands};
use crate::keras::call::Call;
use crate::net::{Reduction, Tensor};

/// What the source adds to a sum before it takes the inverse.
const EPSILON: f32 = 1e-7;

impl Hgq<'_, '_> {
    pub fn attention(&mut self, call: &Call) -> Result<Tensor> {
        let layer = self.layer;
        let is_mask = |key: &Option<&str>| key.is_some_and(|key| key.ends_with("_mask"));
        if call.0.iter().any(|(key, given)| is_mask(key) && !given.tensors.is_empty()) {
            unsupported!("a mask is not supported here");
        }
        if layer.text("fuse").is_some_and(|parts| parts != "none") {
            unsupported!("a `fuse` other than \"none\" is not supported");
        }
        if !layer.flag("stable_softmax", true) {
            unsupported!("a `stable_softmax` of false is not supported: its scores have no format");
        }
        let [query, mut key, mut value] = operands(layer, call)?;
        if layer.class() == "QLinformerAttention" {
            layer.refuse(&["share_kv_proj"])?;
            if let Some(mode) = layer.text("lin_kv_proj_mode").filter(|&mode| mode != "dense") {
                unsupported!("the `lin_kv_proj_mode` {mode:?} is not supported");
            }
            key = self.project("_lin_k_proj/", ["lin_kv", "qkvo"], "bnc,nk->bkc", &key)?;
            value = self.project("_lin_v_proj/", ["lin_kv", "qkvo"], "bnc,nk->bkc", &value)?;
        }
        let [query, key, value] =
            [("query_dense/", query), ("key_dense/", key), ("value_dense/", value)].map(
                |(part, x)| {
                    let heads = self.project(part, ["qkvo"; 2], INTO_HEADS, &x)?;
                    self.quantise(&format!("{part}oq/"), "qkvo_oq_conf", &heads)
                },
            );
        let query = query?;
        let scores = self.builder.einsum(SCORES, &query, &key?)?;
        let scale = 1.0 / (query.shape()[3] as f64).sqrt();
        let shares = self.softmax(["_softmax/", "softmax_"], &scores, &[3], scale, true)?;
        let shares = self.quantise("_softmax/oq/", "softmax_oq_conf", &shares)?;
        let mixed = self.builder.einsum(MIX, &shares, &value?)?;
        self.project("output_dense/", ["qkvo"; 2], OUT_OF_HEADS, &mixed)
    }

    /// An einsum in a part of the layer. Its quantisers' settings start with the first of `stems`
    /// that the layer has.
    fn project(
        &mut self,
        part: &str,
        stems: [&str; 2],
        equation: &str,
        x: &Tensor,
    ) -> Result<Tensor> {
        let (layer, stored) = (self.layer, self.stored(part)?);
        let has = |name: &str| {
            self.builder.store.has_part(self.path, &format!("{part}{name}/quantizer/"))
        };
        let (has_input, has_bias) = (has("iq"), has("bq"));
        let mut quantise = |name: &str, x: &Tensor| {
            let [own, shared] = stems.map(|stem| format!("{stem}_{name}_conf"));
            self.quantise(
                &format!("{part}{name}/"),
                if layer.get(&own).is_null() { &shared } else { &own },
                x,
            )
        };
        let x = if has_input { quantise("iq", x)? } else { x.clone() };
        let kernel = quantise("kq", entry(&stored, 0, part)?)?;
        let bias = has_bias.then(|| quantise("bq", entry(&stored, 1, part)?)).transpose()?;
        let sums = self.builder.einsum(equation, &x, &kernel)?;
        self.builder.bias(sums, bias)
    }

    /// The tables are in a `part` of the layer, and their settings start with `stem`. A softmax
    /// that `is_stable` looks up how far each score is behind the highest.
    pub fn softmax(
        &mut self,
        [part, stem]: [&str; 2],
        x: &Tensor,
        axes: &[usize],
        scale: f64,
        is_stable: bool,
    ) -> Result<Tensor> {
        let [exp_in, exp_out, inverse_in, inverse_out] =
            [("exp", "iq"), ("exp", "oq"), ("inv", "iq"), ("inv", "oq")].map(|(table, side)| {
                self.quantiser(
                    &format!("{part}{table}_table/{side}/"),
                    self.layer.get(&format!("{stem}{table}_{side}_conf")),
                )
            });
        // Any other has no quantiser at its first table, which takes the layer's own input.
        let exp_in = match (is_stable, self.layer.flag("enable_iq", false)) {
            (true, _) => exp_in,
            (false, true) => self.quantiser("iq/", self.layer.get("iq_conf")),
            (false, false) => unsupported!("a softmax that is not `stable` needs `enable_iq`"),
        };
        let net = &mut self.builder.net;
        let (arguments, scale) = if is_stable {
            let highest = net.reduce(x, axes, true, Reduction::Max)?;
            let behind = net.subtract(&highest, x)?;
            (net.clip(&behind, 0.0, f64::MAX)?, -scale as f32)
        } else {
            (x.clone(), scale as f32)
        };
        let powers = exp_in?.tabulate(net, &arguments, &exp_out?, |_, x| libm::expf(x * scale))?;
        let total = net.reduce(&powers, axes, true, Reduction::Sum)?;
        let inverse =
            inverse_in?.tabulate(net, &total, &inverse_out?, |_, x| 1.0 / (x + EPSILON))?;
        net.multiply(&powers, &inverse)
    }
}
