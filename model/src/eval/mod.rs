//! Evaluation of the float model in `f64`. Events are rows, one after another in one slice.

mod forest;
mod layers;

use rayon::prelude::*;

use crate::{Model, Op, Value, repeating};

/// The most events, and the most values of one operation, that a thread holds at a time.
const BLOCK_ROWS: usize = 1024;
const BLOCK_VALUES: usize = 1 << 17;

impl Model {
    /// The raw scores of `rows`, on all cores.
    pub fn scores(&self, rows: &[f64]) -> Vec<f64> {
        let blocks = rows.par_chunks(self.block_rows() * self.inputs.len());
        blocks.flat_map_iter(|block| self.trace(block).swap_remove(self.output().0)).collect()
    }

    /// What the source framework predicts for `rows`: the scores after the link.
    pub fn predict(&self, rows: &[f64]) -> Vec<f64> {
        let mut scores = self.scores(rows);
        scores.par_chunks_mut(self.outputs()).for_each(|event| self.link.apply(event));
        scores
    }

    /// How many rows to give [`Model::trace`] at a time, so that its memory stays small.
    pub fn block_rows(&self) -> usize {
        let widest = self.widths().into_iter().max().unwrap_or(1);
        (BLOCK_VALUES / widest).clamp(1, BLOCK_ROWS)
    }

    /// Every operation's result for `rows`, on this thread.
    pub fn trace(&self, rows: &[f64]) -> Vec<Vec<f64>> {
        let widths = self.widths();
        let mut values: Vec<Vec<f64>> = vec![rows.to_vec()];
        for op in &self.ops[1..] {
            let result = evaluate(op, &values, &widths);
            values.push(result);
        }
        values
    }
}

fn evaluate(op: &Op, values: &[Vec<f64>], widths: &[usize]) -> Vec<f64> {
    let rows = |value: &Value| values[value.0].chunks_exact(widths[value.0]);
    let each = |value: &Value, change: &dyn Fn(usize, f64) -> f64| {
        rows(value).flat_map(|row| row.iter().enumerate().map(|(i, &x)| change(i, x))).collect()
    };
    let pairs = |left: &Value, right: &Value| values[left.0].iter().zip(&values[right.0]);
    match op {
        Op::Inputs => values[0].clone(),
        Op::Gather { input, indices } => {
            rows(input).flat_map(|row| indices.iter().map(|&index| row[index])).collect()
        }
        Op::Concat { inputs } => (0..values[0].len() / widths[0])
            .flat_map(|event| {
                inputs.iter().flat_map(move |v| &values[v.0][event * widths[v.0]..][..widths[v.0]])
            })
            .copied()
            .collect(),
        Op::Fill { input, values } => {
            each(input, &|i, x| if x.is_nan() { *repeating(values, i) } else { x })
        }
        Op::Forest { input, forest } => forest::sums(forest, &values[input.0], widths[input.0]),
        Op::Dense { input, weights, bias } => layers::dense(weights, bias, &values[input.0]),
        Op::Convolution { input, window, weights, bias } => {
            layers::convolve(window, weights, bias, &values[input.0])
        }
        Op::Pool { input, window, kind } => layers::pool(window, *kind, &values[input.0]),
        Op::Affine { input, scale, shift } => {
            each(input, &|i, x| x * repeating(scale, i) + repeating(shift, i))
        }
        Op::Add { left, right } => pairs(left, right).map(|(a, b)| a + b).collect(),
        Op::Multiply { left, right } => pairs(left, right).map(|(a, b)| a * b).collect(),
        Op::Apply { input, function } => values[input.0].iter().map(|&x| function.at(x)).collect(),
        Op::Table { input, tables } => each(input, &|i, x| repeating(tables, i).at(x)),
        Op::Quantise { input, formats } => each(input, &|i, x| {
            let format = repeating(formats, i);
            format.encode(x).map_or(f64::NAN, |code| format.decode(code))
        }),
    }
}
