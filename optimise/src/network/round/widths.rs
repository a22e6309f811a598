//! Chooses which values are rounded, and to what.

use trigsmith_codegen::quantise::Calibration;
use trigsmith_cost::Fabric;
use trigsmith_model::{Format, Function, Op, Pooling, Rounding};

use super::{Element, channels};
use crate::input::InputQuantiser;

/// How far past the rows and probes a format reaches, as a share of their range.
const HEADROOM: f64 = 0.05;
const MAX_BITS: u32 = 24;

/// How the operations after a value use it.
#[derive(Clone, Copy)]
struct Use {
    /// The LUTs for each bit of each element.
    per_bit: f64,
    /// How many formats it may have, as an image has one per channel.
    channels: usize,
    /// Whether some reader's size grows quickly with its width.
    wants_rounding: bool,
}

/// The LUTs for each bit of a value that has `fan_out` signed digits after it.
pub(super) fn per_bit(fabric: &Fabric, fan_out: f64) -> f64 {
    fabric.summed_bit * fan_out + 1.0
}

/// The step at which one more bit, of `per_bit` LUTs, is worth the noise that it removes.
fn step(element: &Element, per_bit: f64, multiplier: f64) -> f64 {
    let range = element.high - element.low;
    let free = (6.0 * multiplier * per_bit / (std::f64::consts::LN_2 * element.sensitivity)).sqrt();
    let step = free.min(range).max(range / f64::from(1 << (MAX_BITS - 2)));
    if step > 0.0 { step } else { 1.0 }
}

/// About how many bits an element gets.
pub(super) fn bits(element: &Element, per_bit: f64, multiplier: f64) -> f64 {
    libm::log2((element.high - element.low) / step(element, per_bit, multiplier) + 1.0) + 0.5
}

/// The formats of the values that are to be rounded. The inputs always are.
pub(super) fn choose(
    ops: &[Op],
    quantisers: &[InputQuantiser],
    calibration: &Calibration,
    fabric: &Fabric,
    multiplier: f64,
) -> Vec<Option<Vec<Format>>> {
    let widths: Vec<usize> = calibration.spreads.iter().map(Vec::len).collect();
    let uses = uses(ops, &widths, fabric);
    let free = InputQuantiser { declared: None, may_be_missing: false, fill: 0.0 };
    let mut is_narrow: Vec<bool> = vec![];
    let mut chosen = vec![];
    for (index, (op, used)) in ops.iter().zip(uses).enumerate() {
        let stays_narrow = keeps_width(op) && op.operands().iter().all(|value| is_narrow[value.0]);
        let was_narrow = stays_narrow || matches!(op, Op::Quantise { .. } | Op::Wrap { .. });
        let is_rounded = index == 0 || used.wants_rounding && !was_narrow;
        is_narrow.push(is_rounded || was_narrow);
        chosen.push(is_rounded.then(|| {
            let channels = channels(calibration, index, used.channels);
            let per_bit = used.per_bit * (widths[index] / used.channels) as f64;
            let format = |quantiser: &InputQuantiser, element| {
                format(quantiser, element, step(element, per_bit, multiplier))
            };
            match index {
                0 => quantisers
                    .iter()
                    .zip(channels.iter().cycle())
                    .map(|(i, e)| format(i, e))
                    .collect(),
                // Hardware rounds halves up for nothing, as the sum before holds the half.
                _ => channels
                    .iter()
                    .map(|e| Format { rounding: Rounding::HalfUp, ..format(&free, e) })
                    .collect(),
            }
        }));
    }
    chosen
}

/// A format with about this step that covers an element's range, and the headroom. Values that
/// start at zero, as a ReLU's do, stay there.
fn format(quantiser: &InputQuantiser, element: &Element, step: f64) -> Format {
    let step = quantiser.step_from(step / std::f64::consts::SQRT_2);
    let headroom = HEADROOM * (element.high - element.low);
    let start =
        if element.low >= 0.0 { (element.low - headroom).max(0.0) } else { element.low - headroom };
    let codes = ((element.high + headroom - start) / step).ceil() as i64;
    quantiser.format(Format::covering(0, codes, step, 0.0).bits, step, start)
}

/// Whether an operation's results are no wider than its operands.
fn keeps_width(op: &Op) -> bool {
    match op {
        Op::Gather { .. } | Op::Concat { .. } | Op::Affine { .. } => true,
        Op::Fill { .. } | Op::Clip { .. } => true,
        Op::Pool { kind, .. } => *kind == Pooling::Max,
        Op::Apply { function, .. } => *function == Function::Relu,
        _ => false,
    }
}

fn uses(ops: &[Op], widths: &[usize], fabric: &Fabric) -> Vec<Use> {
    let unused = |&channels: &usize| Use { per_bit: 0.0, channels, wants_rounding: false };
    let mut uses: Vec<Use> = widths.iter().map(unused).collect();
    for (index, op) in ops.iter().enumerate().rev() {
        for operand in op.operands() {
            let (own, elements) = (uses[index], widths[operand.0]);
            let passed_on = own.per_bit * widths[index] as f64 / elements as f64;
            let digits = |weights: &[f32], positions: usize| {
                let count = weights.iter().filter(|&&weight| weight != 0.0).count();
                per_bit(fabric, 1.3 * (positions * count) as f64 / elements as f64)
            };
            let (per_bit, channels, wants_rounding) = match op {
                Op::Dense { weights, .. } => (digits(weights, 1), elements, true),
                Op::Convolution { window, weights, .. } => {
                    (digits(weights, window.positions()), window.channels, true)
                }
                Op::Pool { window, kind, .. } => {
                    (passed_on + 1.5, window.channels, *kind == Pooling::Max)
                }
                Op::Apply { function: Function::Relu, .. } | Op::Add { .. } => {
                    (passed_on + 1.0, own.channels, false)
                }
                Op::Apply { .. } | Op::Multiply { .. } => (fabric.factor_bit(), own.channels, true),
                Op::Gather { .. } | Op::Concat { .. } if own.channels < widths[index] => {
                    (own.per_bit, 1, false)
                }
                Op::Gather { .. } | Op::Concat { .. } => (own.per_bit, elements, false),
                _ => (own.per_bit, own.channels, false),
            };
            let used = &mut uses[operand.0];
            used.per_bit += per_bit;
            used.channels = used.channels.min(channels);
            used.wants_rounding |= wants_rounding;
        }
    }
    uses
}
