//! Evaluation of the float model in `f64`. Events are rows, one after another in one slice.

mod forest;
mod layers;
mod neighbours;

use std::borrow::{Borrow, Cow};

use rayon::prelude::*;

use crate::{Model, Op, Overflow, Value, repeating};

/// The most events, and the most values of one operation, that a thread holds at a time.
const BLOCK_ROWS: usize = 1024;
const BLOCK_VALUES: usize = 1 << 17;

/// A model, owned or borrowed, with what makes it fast. Keep one to score block after block.
pub struct Evaluator<M> {
    model: M,
    widths: Vec<usize>,
    prepared: Vec<Prepared>,
}

/// What an operation builds on first use.
#[derive(Default)]
struct Prepared {
    forest: forest::Prepared,
    neighbours: neighbours::Prepared,
}

impl<M: Borrow<Model> + Sync> Evaluator<M> {
    /// An evaluator for a model that has passed [`Model::check`].
    pub fn new(model: M) -> Self {
        let widths = model.borrow().widths();
        let prepared = widths.iter().map(|_| Prepared::default()).collect();
        Evaluator { model, widths, prepared }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        self.model.borrow()
    }

    /// The model as it was given.
    pub fn inner(&self) -> &M {
        &self.model
    }

    /// The raw scores of `rows`, on all cores.
    pub fn scores(&self, rows: &[f64]) -> Vec<f64> {
        self.finish_blocks(rows, |_| {})
    }

    /// What the source framework predicts for `rows`: the scores after the link.
    pub fn predict(&self, rows: &[f64]) -> Vec<f64> {
        let (link, outputs) = (&self.model().link, self.widths[self.widths.len() - 1]);
        self.finish_blocks(rows, |scores| scores.chunks_mut(outputs).for_each(|e| link.apply(e)))
    }

    /// Every operation's result for `rows`, on this thread.
    pub fn trace(&self, rows: &[f64]) -> Vec<Vec<f64>> {
        self.values(rows).into_iter().map(Cow::into_owned).collect()
    }

    fn values<'a>(&self, rows: &'a [f64]) -> Vec<Cow<'a, [f64]>> {
        let mut values = vec![Cow::Borrowed(rows)];
        for (op, prepared) in self.model().ops.iter().zip(&self.prepared).skip(1) {
            let result = evaluate(op, prepared, &values, &self.widths);
            values.push(result.into());
        }
        values
    }

    fn finish_blocks(&self, rows: &[f64], finish: impl Fn(&mut [f64]) + Sync) -> Vec<f64> {
        let score = |block: &[f64]| {
            let mut scores = self.values(block).swap_remove(self.widths.len() - 1).into_owned();
            finish(&mut scores);
            scores
        };
        let block_len = block_rows(&self.widths) * self.widths[0];
        if rows.len() <= block_len {
            return score(rows);
        }
        rows.par_chunks(block_len).map(score).collect::<Vec<_>>().concat()
    }
}

impl Model {
    /// [`Evaluator::scores`], for one call.
    pub fn scores(&self, rows: &[f64]) -> Vec<f64> {
        Evaluator::new(self).scores(rows)
    }

    /// [`Evaluator::predict`], for one call.
    pub fn predict(&self, rows: &[f64]) -> Vec<f64> {
        Evaluator::new(self).predict(rows)
    }

    /// [`Evaluator::trace`], for one call.
    pub fn trace(&self, rows: &[f64]) -> Vec<Vec<f64>> {
        Evaluator::new(self).trace(rows)
    }

    /// How many rows to give [`Model::trace`] at a time, so that its memory stays small.
    pub fn block_rows(&self) -> usize {
        block_rows(&self.widths())
    }
}

fn block_rows(widths: &[usize]) -> usize {
    (BLOCK_VALUES / widths.iter().max().unwrap_or(&1)).clamp(1, BLOCK_ROWS)
}

fn evaluate(op: &Op, prepared: &Prepared, values: &[Cow<[f64]>], widths: &[usize]) -> Vec<f64> {
    let rows = |value: &Value| values[value.0].chunks_exact(widths[value.0]);
    let each = |value: &Value, change: &dyn Fn(usize, f64) -> f64| {
        rows(value).flat_map(|row| row.iter().enumerate().map(|(i, &x)| change(i, x))).collect()
    };
    let pairs = |left: &Value, right: &Value| values[left.0].iter().zip(values[right.0].iter());
    match op {
        Op::Inputs => values[0].to_vec(),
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
        Op::Forest { input, forest } => {
            prepared.forest.sums(forest, &values[input.0], widths[input.0])
        }
        Op::Neighbours { input, neighbours } => {
            prepared.neighbours.means(neighbours, &values[input.0])
        }
        Op::Dense { input, weights, bias } => layers::dense(weights, bias, &values[input.0]),
        Op::Convolution { input, window, weights, bias } => {
            layers::convolve(window, weights, bias, &values[input.0])
        }
        Op::Pool { input, window, kind } => layers::pool(window, *kind, &values[input.0]),
        Op::Affine { input, scale, shift } => {
            each(input, &|i, x| x * repeating(scale, i) + repeating(shift, i))
        }
        Op::Clip { input, limits } => {
            each(input, &|i, x| x.clamp(repeating(limits, i)[0], repeating(limits, i)[1]))
        }
        Op::Add { left, right } => pairs(left, right).map(|(a, b)| a + b).collect(),
        Op::Multiply { left, right } => pairs(left, right).map(|(a, b)| a * b).collect(),
        Op::Apply { input, function } => values[input.0].iter().map(|&x| function.at(x)).collect(),
        Op::Table { input, tables } => each(input, &|i, x| repeating(tables, i).at(x)),
        Op::Quantise { input, formats } => each(input, &|i, x| {
            let format = repeating(formats, i);
            format.round(if *input == Value::INPUTS { format.receive(x) } else { x })
        }),
        Op::Wrap { input, formats } => each(input, &|i, x| {
            let format = repeating(formats, i);
            format.cast(if *input == Value::INPUTS { format.receive(x) } else { x }, Overflow::Wrap)
        }),
    }
}
