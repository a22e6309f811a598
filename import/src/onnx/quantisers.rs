//! QONNX's quantisers.

use super::node::Node;
use crate::Result;
use crate::net::{Net, Quantiser, Tensor};
use trigsmith_model::Rounding;

/// Weights are `f32`, which holds every code of this many bits.
const MAX_BITS: f64 = 24.0;

pub fn operate(net: &mut Net, node: &Node) -> Result<Option<Tensor>> {
    let (zeros, bits) = match node.op() {
        "Quant" | "IntQuant" => {
            (node.operand(2)?.clone(), node.scalar("bitwidth", 3)?.unwrap_or(0.0))
        }
        "BipolarQuant" => (Tensor::scalar(0.0), 1.0),
        _ => return Ok(None),
    };
    let (x, steps) = (node.operand(0)?, node.operand(1)?);
    // Wider biases are common, and harmless: they do not become weights.
    let most = if x.is_constant() && x.rank() < 2 { 32.0 } else { MAX_BITS };
    if bits.fract() != 0.0 || !(1.0..=most).contains(&bits) {
        unsupported!("a width of {bits} bits is not supported: it must be from 1 to {most}");
    }
    let quantiser = Quantiser {
        bits: bits as u32,
        signed: node.flag("signed", true),
        narrow: node.flag("narrow", true),
        rounding: rounding(node.text("rounding_mode").unwrap_or("ROUND"))?,
    };
    net.quantise(x, steps, &zeros, quantiser).map(Some)
}

fn rounding(mode: &str) -> Result<Rounding> {
    Ok(match mode.to_uppercase().as_str() {
        "ROUND" | "HALF_EVEN" => Rounding::HalfEven,
        "HALF_UP" => Rounding::HalfAwayFromZero,
        "HALF_DOWN" => Rounding::HalfTowardZero,
        "FLOOR" => Rounding::Floor,
        "CEIL" => Rounding::Ceil,
        "UP" => Rounding::AwayFromZero,
        "DOWN" | "ROUND_TO_ZERO" => Rounding::TowardZero,
        _ => unsupported!("the rounding mode {mode:?} is not supported"),
    })
}
