//! Drops what the output does not need, and joins operations that exporters split.

use trigsmith_model::{Function, Model, Op, Value, repeating, shortest_repeat};

/// The model that ends at `output`.
pub fn tidy(model: Model, output: Value) -> Model {
    let mut model = without_dead(model, output);
    let (uses, widths) = (count_uses(&model.ops), model.widths());
    // What each value is now called, and whether anything but the next step in its chain reads it.
    let mut names: Vec<_> = (0..model.ops.len()).map(Value).collect();
    let mut shared: Vec<_> = uses.iter().map(|&uses| uses > 1).collect();
    for index in 1..model.ops.len() {
        let (before, rest) = model.ops.split_at_mut(index);
        let op = &mut rest[0];
        op.operands_mut().into_iter().for_each(|value| *value = names[value.0]);
        if let Some(silu) = as_silu(op, before) {
            *op = silu;
        }
        if let Op::Affine { input, .. } | Op::Gather { input, .. } = *op
            && (does_nothing(op)
                || !shared[input.0] && absorb(&mut before[input.0], op, widths[index]))
        {
            names[index] = input;
            shared[input.0] |= shared[index];
        }
    }
    let output = names[model.output().0];
    without_dead(model, output)
}

fn does_nothing(op: &Op) -> bool {
    matches!(op, Op::Affine { scale, shift, .. } if *scale == [1.0] && *shift == [0.0])
}

/// Makes `op` do the work of `next` too, if that leaves each weight as it is.
fn absorb(op: &mut Op, next: &Op, width: usize) -> bool {
    match (op, next) {
        (
            Op::Dense { bias, .. } | Op::Convolution { bias, .. },
            Op::Affine { scale, shift, .. },
        ) if *scale == [1.0] && bias.len() % shift.len() == 0 => {
            bias.iter_mut().enumerate().for_each(|(i, bias)| *bias += repeating(shift, i));
        }
        (
            Op::Affine { scale: inner_scale, shift: inner_shift, .. },
            Op::Affine { scale, shift, .. },
        ) => {
            let scaled = |list: &[f64], i| repeating(list, i) * repeating(scale, i);
            *inner_scale = shortest_repeat((0..width).map(|i| scaled(inner_scale, i)).collect());
            *inner_shift = shortest_repeat(
                (0..width).map(|i| scaled(inner_shift, i) + repeating(shift, i)).collect(),
            );
        }
        (Op::Dense { weights, bias, .. }, Op::Gather { indices, .. }) if width <= bias.len() => {
            let inputs = weights.len() / bias.len();
            *weights = indices
                .iter()
                .flat_map(|row| &weights[row * inputs..][..inputs])
                .copied()
                .collect();
            *bias = indices.iter().map(|&row| bias[row]).collect();
        }
        _ => return false,
    }
    true
}

fn as_silu(op: &Op, before: &[Op]) -> Option<Op> {
    let &Op::Multiply { left, right } = op else { return None };
    let gates = |&(input, gate): &(Value, Value)| {
        before[gate.0] == Op::Apply { input, function: Function::Sigmoid }
    };
    let (input, _) = [(left, right), (right, left)].into_iter().find(gates)?;
    Some(Op::Apply { input, function: Function::Silu })
}

/// How many operations that the last one needs read each value.
fn count_uses(ops: &[Op]) -> Vec<usize> {
    let mut uses = vec![0; ops.len()];
    uses[ops.len() - 1] = 1;
    for (index, op) in ops.iter().enumerate().rev() {
        if uses[index] > 0 {
            op.operands().iter().for_each(|value| uses[value.0] += 1);
        }
    }
    uses
}

fn without_dead(mut model: Model, output: Value) -> Model {
    model.ops.truncate(output.0 + 1);
    let uses = count_uses(&model.ops);
    let mut names = vec![];
    for (mut op, uses) in std::mem::take(&mut model.ops).into_iter().zip(uses) {
        names.push(Value(model.ops.len()));
        if uses > 0 {
            op.operands_mut().into_iter().for_each(|value| *value = names[value.0]);
            model.ops.push(op);
        }
    }
    model
}
