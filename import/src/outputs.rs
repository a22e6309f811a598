//! Brings a classifier's outputs to our convention: two classes have one score, the signal's.

use trigsmith_model::{Forest, Link, Model, Op, Task, Tree};

/// Marks the model as a classifier with one score per class. Two scores become their difference,
/// and a softmax over them the sigmoid of that.
pub(super) fn as_competing_classes(model: &mut Model) {
    model.task = Task::Multiclass;
    if model.outputs() == 2 {
        combine(model, [-1.0, 1.0]);
        model.task = Task::Binary;
        if model.link == Link::Softmax {
            model.link = Link::SIGMOID;
        }
    }
}

/// Keeps the second of two scores.
pub(super) fn keep_signal(model: &mut Model) {
    combine(model, [0.0, 1.0]);
}

/// Replaces the model's two outputs with their weighted sum.
fn combine(model: &mut Model, factors: [f64; 2]) {
    let sum = |first: usize, values: &[f64]| -> f64 {
        values.iter().zip(&factors[first..]).map(|(value, factor)| value * factor).sum()
    };
    let input = model.output();
    match &mut model.ops[input.0] {
        Op::Forest { forest: Forest { base, trees }, .. } => {
            *base = vec![sum(0, base)];
            for Tree { output, width, leaves, .. } in trees.iter_mut() {
                *leaves = leaves.chunks(*width).map(|leaf| sum(*output, leaf)).collect();
                (*output, *width) = (0, 1);
            }
            trees.retain(|tree| tree.leaves.iter().any(|&leaf| leaf != 0.0));
        }
        Op::Dense { weights, bias, .. } => {
            let (first, second) = weights.split_at(weights.len() / 2);
            let pairs = first.iter().zip(second);
            *weights = pairs.map(|(&a, &b)| sum(0, &[a.into(), b.into()]) as f32).collect();
            *bias = vec![sum(0, bias)];
        }
        _ => {
            let weights = factors.map(|factor| factor as f32).into();
            model.push(Op::Dense { input, weights, bias: vec![0.0] });
        }
    }
}
