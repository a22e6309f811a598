//! The derivatives of a model's scores by every value in its graph.

use trigsmith_model::{Model, Op, Pooling, Window, repeating};

/// The derivatives of the scores' product with `seed` by each value of one event, given the values.
/// Rounding counts as no change. A graph with anything but a network's operations gives `None`.
pub(super) fn of(model: &Model, values: &[&[f64]], seed: Vec<f64>) -> Option<Vec<Vec<f64>>> {
    let mut slopes: Vec<Vec<f64>> = values.iter().map(|value| vec![0.0; value.len()]).collect();
    slopes[model.output().0] = seed;
    for (index, op) in model.ops.iter().enumerate().skip(1).rev() {
        let (before, rest) = slopes.split_at_mut(index);
        let own = &rest[0];
        let mut each = |input: usize, factor: &dyn Fn(usize) -> f64| {
            let pairs = before[input].iter_mut().zip(own).enumerate();
            pairs.for_each(|(element, (slope, own))| *slope += own * factor(element));
        };
        match op {
            Op::Fill { input, .. } | Op::Quantise { input, .. } => each(input.0, &|_| 1.0),
            Op::Affine { input, scale, .. } => each(input.0, &|i| *repeating(scale, i)),
            Op::Add { left, right } => [left, right].iter().for_each(|side| each(side.0, &|_| 1.0)),
            Op::Multiply { left, right } => {
                each(left.0, &|i| values[right.0][i]);
                each(right.0, &|i| values[left.0][i]);
            }
            Op::Apply { input, function } => {
                each(input.0, &|i| secant(|x| function.at(x), values[input.0][i], 1e-4));
            }
            Op::Table { input, tables } => each(input.0, &|i| {
                let table = repeating(tables, i);
                secant(|x| table.at(x), values[input.0][i], table.step)
            }),
            Op::Gather { input, indices } => {
                indices.iter().zip(own).for_each(|(&at, own)| before[input.0][at] += own);
            }
            Op::Concat { inputs } => {
                let mut own = own.iter();
                for input in inputs {
                    before[input.0].iter_mut().zip(&mut own).for_each(|(slope, own)| *slope += own);
                }
            }
            Op::Dense { input, weights, .. } => {
                let window = Window::new([1, 1], values[input.0].len(), [1, 1]);
                through_filters(&window, weights, own, &mut before[input.0]);
            }
            Op::Convolution { input, window, weights, .. } => {
                through_filters(window, weights, own, &mut before[input.0]);
            }
            Op::Pool { input, window, kind } => {
                for (result, own) in own.iter().enumerate() {
                    let (position, channel) = (result / window.channels, result % window.channels);
                    let taps =
                        window.taps(position).map(|(_, pixel)| pixel * window.channels + channel);
                    let counts = |at: &usize| {
                        *kind == Pooling::Sum || values[input.0][*at] == values[index][result]
                    };
                    let most = if *kind == Pooling::Sum { usize::MAX } else { 1 };
                    taps.filter(counts).take(most).for_each(|at| before[input.0][at] += own);
                }
            }
            _ => return None,
        }
    }
    Some(slopes)
}

fn secant(function: impl Fn(f64) -> f64, x: f64, step: f64) -> f64 {
    (function(x + step) - function(x - step)) / (2.0 * step)
}

fn through_filters(window: &Window, weights: &[f32], own: &[f64], slopes: &mut [f64]) {
    let (channels, filters) = (window.channels, weights.len() / window.filter_len());
    for (position, own) in own.chunks(filters).enumerate() {
        for (tap, pixel) in window.taps(position) {
            let slopes = &mut slopes[pixel * channels..][..channels];
            for (filter, own) in
                weights.chunks(window.filter_len()).zip(own).filter(|(_, own)| **own != 0.0)
            {
                let pairs = slopes.iter_mut().zip(&filter[tap * channels..]);
                pairs.for_each(|(slope, &weight)| *slope += own * f64::from(weight));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use trigsmith_model::{Function, Input, Task, Value};

    use super::*;

    #[test]
    fn slopes_match_finite_differences_in_a_graph_with_every_operation() {
        let noise = |count: usize| (1..=count).map(|i| libm::sin((i * i) as f64));
        let weights = |count| noise(count).map(|x| x as f32).collect();
        let mut model = Model::new("test", Task::Regression, vec![Input::default(); 12]);
        let window = Window { pad_before: [1, 1], ..Window::new([2, 3], 2, [2, 2]) };
        let input = model.push(Op::Convolution {
            input: Value::INPUTS,
            window,
            weights: weights(16),
            bias: vec![0.1; 2],
        });
        let curved = model.push(Op::Apply { input, function: Function::Tanh });
        let sum = model.push(Op::Add { left: curved, right: Value::INPUTS });
        let input = model.push(Op::Multiply { left: sum, right: curved });
        let pool = |kind| Op::Pool { input, window: Window::new([2, 3], 2, [2, 2]), kind };
        let inputs = [Pooling::Max, Pooling::Sum].map(|kind| model.push(pool(kind))).to_vec();
        let input = model.push(Op::Concat { inputs });
        let input = model.push(Op::Gather { input, indices: vec![7, 0, 0, 3, 5, 2] });
        let input = model.push(Op::Affine { input, scale: vec![2.0, -0.5], shift: vec![1.0] });
        model.push(Op::Dense { input, weights: weights(6), bias: vec![0.0] });

        let row: Vec<f64> = noise(12).collect();
        let trace = model.trace(&row);
        let slopes =
            of(&model, &trace.iter().map(Vec::as_slice).collect::<Vec<_>>(), vec![1.0]).unwrap();
        for (input, slope) in slopes[0].iter().enumerate() {
            let score = |x| model.scores(&[&row[..input], &[x], &row[input + 1..]].concat())[0];
            assert!((secant(score, row[input], 1e-6) - slope).abs() < 1e-5, "input {input}");
        }
    }
}
