//! Moves scales into the weights beside them, so that what is rounded is what hardware multiplies by.

use trigsmith_model::{Model, Op, Value, repeating};

/// The same function of inputs that are not missing. An operation that is folded away is left as
/// an [`Op::Affine`] that scales by 1, so every value keeps its name.
pub(super) fn simplify(model: &Model) -> Model {
    let mut model = model.clone();
    if let Some(op @ Op::Fill { .. }) = model.ops.get_mut(1) {
        *op = Op::Affine { input: Value::INPUTS, scale: vec![1.0], shift: vec![0.0] };
    }
    let readers = |ops: &[Op], value: Value| -> Vec<usize> {
        (0..ops.len()).filter(|&index| ops[index].operands().contains(&value)).collect()
    };
    for index in 1..model.ops.len() {
        let Op::Affine { input, scale, shift } = model.ops[index].clone() else { continue };
        let is_only_reader = readers(&model.ops, input) == [index];
        let shift = if is_only_reader && fold_after(&mut model.ops[input.0], &scale, &shift) {
            vec![0.0]
        } else if let [reader] = readers(&model.ops, Value(index))[..]
            && let Some(left) = fold_before(&mut model.ops[reader], &scale, &shift)
        {
            left
        } else {
            continue;
        };
        model.ops[index] = Op::Affine { input, scale: vec![1.0], shift };
    }
    model
}

/// Makes a layer give `result * scale + shift`, if it can.
fn fold_after(op: &mut Op, scale: &[f64], shift: &[f64]) -> bool {
    let (Op::Dense { weights, bias, .. } | Op::Convolution { weights, bias, .. }) = op else {
        return false;
    };
    if bias.len() % scale.len() != 0 || bias.len() % shift.len() != 0 {
        return false;
    }
    let inputs = weights.len() / bias.len();
    for (output, (weights, bias)) in weights.chunks_mut(inputs).zip(bias).enumerate() {
        let scale = repeating(scale, output);
        weights.iter_mut().for_each(|weight| *weight = (f64::from(*weight) * scale) as f32);
        *bias = *bias * scale + repeating(shift, output);
    }
    true
}

/// Makes a layer take `x + left` in place of `x * scale + shift`, if it can, and gives `left`. The
/// shift stays outside, as a convolution's padding comes after it.
fn fold_before(op: &mut Op, scale: &[f64], shift: &[f64]) -> Option<Vec<f64>> {
    let (channels, weights) = match op {
        Op::Dense { weights, bias, .. } => (weights.len() / bias.len(), weights),
        Op::Convolution { window, weights, .. } => (window.channels, weights),
        _ => return None,
    };
    let left = (0..channels).map(|channel| {
        match (*repeating(shift, channel), repeating(scale, channel)) {
            (0.0, _) => 0.0,
            (shift, scale) => shift / scale,
        }
    });
    let left: Vec<f64> = left.collect();
    if channels % scale.len() != 0
        || channels % shift.len() != 0
        || left.iter().any(|x| !x.is_finite())
    {
        return None;
    }
    weights
        .iter_mut()
        .zip(scale.iter().cycle())
        .for_each(|(w, scale)| *w = (f64::from(*w) * scale) as f32);
    Some(left)
}
