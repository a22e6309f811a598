//! Back-propagation through one operation of the float model, for one event.

use crate::{Function, Op, Pooling, Value, Window, repeating};

/// Gives one event's values.
type Values<'a, 'b> = &'b dyn Fn(Value) -> &'a [f64];

impl Op {
    /// Adds to the gradient at the operand in `place`, given that at the result. Rounding counts as
    /// no change, trees and neighbours as flat, and no activation as flatter than `least_slope`.
    pub fn back_propagate(
        &self,
        place: usize,
        values: Values,
        least_slope: f64,
        from: &[f64],
        into: &mut [f64],
    ) {
        let x = values(self.operands()[place]);
        let by_slope = |into: &mut [f64], slope: &dyn Fn(usize) -> f64| {
            add(into, from.iter().enumerate().map(|(i, g)| g * slope(i)));
        };
        match self {
            Op::Concat { inputs } => {
                let start: usize = inputs[..place].iter().map(|&input| values(input).len()).sum();
                add(into, from[start..].iter().copied());
            }
            Op::Multiply { left, right } => {
                let other = values(if place == 0 { *right } else { *left });
                by_slope(into, &|i| other[i]);
            }
            Op::Gather { indices, .. } => indices.iter().zip(from).for_each(|(&i, g)| into[i] += g),
            Op::Dense { weights, .. } => {
                through_filters(&Window::new([1, 1], x.len(), [1, 1]), weights, from, into)
            }
            Op::Convolution { window, weights, .. } => through_filters(window, weights, from, into),
            Op::Pool { window, kind, .. } => {
                let channels = window.channels;
                for (result, g) in from.iter().enumerate() {
                    let members = window
                        .taps(result / channels)
                        .map(|(_, at)| at * channels + result % channels);
                    match kind {
                        Pooling::Sum => members.for_each(|i| into[i] += g),
                        Pooling::Max => members
                            .max_by(|&a, &b| x[a].total_cmp(&x[b]))
                            .into_iter()
                            .for_each(|i| into[i] += g),
                    }
                }
            }
            Op::Affine { scale, .. } => by_slope(into, &|i| *repeating(scale, i)),
            Op::Clip { limits, .. } => by_slope(into, &|i| {
                let [low, high] = *repeating(limits, i);
                if (low..=high).contains(&x[i]) { 1.0 } else { least_slope }
            }),
            Op::Apply { function: Function::Truncate, .. } => by_slope(into, &|_| 1.0),
            Op::Apply { function: Function::Power { exponent }, .. } => {
                by_slope(into, &|i| exponent * libm::pow(x[i].abs().max(1e-6), exponent - 1.0))
            }
            Op::Apply { function, .. } => by_slope(into, &|i| {
                let slope = (function.at(x[i] + 1e-3) - function.at(x[i] - 1e-3)) / 2e-3;
                slope.abs().max(least_slope).copysign(slope)
            }),
            Op::Table { tables, .. } => by_slope(into, &|i| {
                let table = repeating(tables, i);
                (table.at(x[i] + table.step) - table.at(x[i] - table.step)) / (2.0 * table.step)
            }),
            Op::Fill { .. } | Op::Add { .. } | Op::Quantise { .. } | Op::Wrap { .. } => {
                by_slope(into, &|_| 1.0)
            }
            _ => {}
        }
    }
}

fn add(into: &mut [f64], terms: impl Iterator<Item = f64>) {
    into.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

fn through_filters(window: &Window, weights: &[f32], from: &[f64], into: &mut [f64]) {
    let (channels, filters) = (window.channels, weights.len() / window.filter_len());
    for (position, gradients) in from.chunks_exact(filters).enumerate() {
        for (tap, pixel) in window.taps(position) {
            for (filter, g) in
                weights.chunks_exact(window.filter_len()).zip(gradients).filter(|(_, g)| **g != 0.0)
            {
                let terms = filter[tap * channels..].iter().map(|&weight| f64::from(weight) * g);
                add(&mut into[pixel * channels..][..channels], terms);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Input, Model, Task};

    #[test]
    fn gradients_match_finite_differences_in_a_graph_with_every_operation() {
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
        let mut slopes: Vec<Vec<f64>> = trace.iter().map(|value| vec![0.0; value.len()]).collect();
        slopes[model.output().0].fill(1.0);
        for (index, op) in model.ops.iter().enumerate().rev() {
            let (before, rest) = slopes.split_at_mut(index);
            for (place, operand) in op.operands().into_iter().enumerate() {
                op.back_propagate(place, &|v| &trace[v.0], 0.0, &rest[0], &mut before[operand.0]);
            }
        }
        for (input, slope) in slopes[0].iter().enumerate() {
            let score = |x| model.scores(&[&row[..input], &[x], &row[input + 1..]].concat())[0];
            let difference = (score(row[input] + 1e-6) - score(row[input] - 1e-6)) / 2e-6;
            assert!((difference - slope).abs() < 1e-5, "input {input}");
        }
    }
}
