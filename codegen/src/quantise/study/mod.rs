//! What the rows show about a float model: how its values spread, and how much each one matters.

mod sensitivity;
mod thresholds;

use std::collections::BTreeMap;

use rayon::prelude::*;
use trigsmith_model::{Model, Op, Value};

pub(super) use self::thresholds::{Feature, landmarks};
use super::rows::Rows;
use crate::{Error, Result};

/// The most rows, and the most numbers in all, of the trace that is kept.
const SAMPLE_ROWS: usize = 4096;
const SAMPLE_VALUES: usize = 1 << 22;
/// The share of the budget that goes to rounding inputs and activations, in a network. Widths up to
/// 16 bits cost a processor nothing, so most of it is left for the weights.
const VALUE_SHARE: f64 = 0.25;
/// The share that goes to events on the wrong side of a threshold. Those are rare and large, so
/// one of them can spoil a tail.
const SPLIT_SHARE: f64 = 0.04;

pub(super) struct Study {
    /// The float scores of the rows.
    pub scores: Vec<f64>,
    /// The squared error per event that the first attempt plans for.
    pub variance: f64,
    /// For each element of each value, how it spreads.
    pub spreads: Vec<Vec<Spread>>,
    /// For each element of each value, the RMS change of the scores per unit change of it.
    pub sensitivities: Vec<Vec<f64>>,
    /// Each value on some of the fitted rows.
    pub sample: Vec<Vec<f64>>,
    /// For each value that forests read, what they do with each element.
    pub features: BTreeMap<Value, Vec<Feature>>,
    /// Whether the rows are the user's, and enough to trust what they do not show.
    pub plentiful: bool,
    pub seeded: bool,
    layers: usize,
}

/// The finite values that one element took.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub low: f64,
    pub high: f64,
    pub mean: f64,
    /// Whether all were whole numbers.
    pub whole: bool,
    count: f64,
    squared_deviations: f64,
}

impl Spread {
    const EMPTY: Spread = Spread {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        mean: 0.0,
        whole: true,
        count: 0.0,
        squared_deviations: 0.0,
    };

    pub fn of(x: f64) -> Spread {
        Spread { low: x, high: x, mean: x, whole: x.fract() == 0.0, count: 1.0, ..Spread::EMPTY }
    }

    /// The spread of several elements together. With no values at all, it is that of one zero.
    pub fn pooled(spreads: impl IntoIterator<Item = Spread>) -> Spread {
        let mut all = Spread::EMPTY;
        spreads.into_iter().for_each(|spread| all.merge(&spread));
        if all.count == 0.0 { Spread::of(0.0) } else { all }
    }

    fn merge(&mut self, other: &Spread) {
        if other.count == 0.0 {
            return;
        }
        let (count, distance) = (self.count + other.count, other.mean - self.mean);
        let pull = distance * (other.count / count);
        self.squared_deviations += other.squared_deviations + distance * pull * self.count;
        (self.mean, self.count, self.whole) = (self.mean + pull, count, self.whole && other.whole);
        (self.low, self.high) = (self.low.min(other.low), self.high.max(other.high));
    }

    pub fn deviation(&self) -> f64 {
        (self.squared_deviations / self.count.max(1.0)).sqrt()
    }

    /// The range, with each end `factor` times as far from the mean.
    pub fn widened(&self, factor: f64) -> [f64; 2] {
        [self.low, self.high].map(|end| self.mean + factor * (end - self.mean))
    }
}

/// The value that the ports carry: the inputs, or the pinned formats that are their only use.
pub(super) fn port_value(model: &Model) -> Value {
    let mut readers =
        model.ops.iter().enumerate().filter(|(_, op)| op.operands().contains(&Value::INPUTS));
    match (readers.next(), readers.next()) {
        (Some((index, Op::Quantise { .. })), None) => Value(index),
        _ => Value::INPUTS,
    }
}

impl Study {
    /// Studies a model that is to have a score error of about `planned`.
    pub fn new(model: &Model, rows: &Rows, planned: f64) -> Result<Self> {
        let widths = model.widths();
        let (scores, mut spreads) = survey(model, &rows.values);
        if let Some(bad) = scores.iter().position(|score| !score.is_finite()) {
            let row = &rows.values[bad / model.outputs() * rows.width..][..rows.width.min(30)];
            return Err(Error(format!(
                "the float model has no finite score for the event {row:?}"
            )));
        }
        let variance = planned.powi(2) * score_variance(&spreads[model.output().0]);
        merge(&mut spreads, &survey(model, &rows.extremes).1);
        spreads.iter_mut().flatten().for_each(|spread| *spread = Spread::pooled([*spread]));

        let kept =
            (SAMPLE_VALUES / widths.iter().sum::<usize>()).clamp(16, SAMPLE_ROWS).min(rows.fitted);
        let is_layer = |op: &&Op| {
            matches!(
                op,
                Op::Dense { .. }
                    | Op::Convolution { .. }
                    | Op::Forest { .. }
                    | Op::Multiply { .. }
                    | Op::Add { .. }
                    | Op::Table { .. }
            )
        };
        let mut study = Study {
            scores,
            variance,
            spreads,
            sensitivities: vec![],
            sample: model.trace(&rows.values[..kept * rows.width]),
            features: BTreeMap::new(),
            plentiful: !rows.seeded && rows.len() >= 100,
            seeded: rows.seeded,
            layers: model.ops.iter().filter(is_layer).count().max(1),
        };
        sensitivity::propagate(model, rows, &mut study);
        Ok(study)
    }

    pub fn has_splits(&self) -> bool {
        !self.features.is_empty()
    }

    /// The step at which rounding some elements of a value uses their share of `variance`.
    pub fn step(&self, value: Value, elements: &[usize], variance: f64) -> f64 {
        let (sensitivities, spreads) = (&self.sensitivities[value.0], &self.spreads[value.0]);
        let share = VALUE_SHARE * variance / (self.layers * sensitivities.len()) as f64;
        let squared =
            elements.iter().map(|&i| sensitivities[i].powi(2)).sum::<f64>() / elements.len() as f64;
        // However little it matters, a value is rounded and not dropped.
        let deviation = Spread::pooled(elements.iter().map(|&i| spreads[i])).deviation();
        let coarsest = if deviation > 0.0 { deviation / 4.0 } else { 1.0 };
        (12.0 * share / squared).sqrt().min(coarsest)
    }

    /// The part of `variance` that one layer's weights or leaves may use.
    pub fn constant_share(&self, variance: f64) -> f64 {
        (1.0 - VALUE_SHARE) * variance / self.layers as f64
    }

    /// The step that the forests on a value need of one element, if they test it.
    pub fn split_step(&self, value: Value, element: usize, variance: f64) -> Option<f64> {
        let features = self.features.get(&value)?;
        let tested = features.iter().filter(|feature| feature.span().is_some()).count();
        features[element].step(SPLIT_SHARE * variance / tested as f64)
    }
}

/// The variance of the scores, summed over outputs. Scores that do not vary are given a little.
fn score_variance(outputs: &[Spread]) -> f64 {
    let variance: f64 = outputs.iter().map(|spread| spread.deviation().powi(2)).sum();
    let size = outputs.iter().map(|spread| spread.mean.abs()).fold(0.0, f64::max);
    match (variance > (1e-12 * size).powi(2), size > 0.0) {
        (true, _) => variance,
        (false, true) => (1e-4 * size).powi(2),
        (false, false) => 1e-6,
    }
}

/// The scores of some rows, and the spread of every value on them.
fn survey(model: &Model, rows: &[f64]) -> (Vec<f64>, Vec<Vec<Spread>>) {
    /// Fixed, so that sums do not depend on the number of threads.
    const PARTS: usize = 16;
    let (widths, width) = (model.widths(), model.inputs.len());
    let empty = || widths.iter().map(|&width| vec![Spread::EMPTY; width]).collect::<Vec<_>>();
    let survey_part = |part: &[f64]| {
        let (mut scores, mut spreads) = (vec![], empty());
        for block in part.chunks(model.block_rows() * width) {
            let mut trace = model.trace(block);
            for (values, spreads) in trace.iter().zip(&mut spreads) {
                for row in values.chunks_exact(spreads.len()) {
                    let finite = spreads.iter_mut().zip(row).filter(|(_, x)| x.is_finite());
                    finite.for_each(|(spread, &x)| spread.merge(&Spread::of(x)));
                }
            }
            scores.append(&mut trace[model.output().0]);
        }
        (scores, spreads)
    };
    let part_rows = (rows.len() / width).div_ceil(PARTS).max(1);
    let parts: Vec<_> = rows.par_chunks(part_rows * width).map(survey_part).collect();
    let (mut scores, mut spreads) = (vec![], empty());
    for (part_scores, part_spreads) in parts {
        scores.extend(part_scores);
        merge(&mut spreads, &part_spreads);
    }
    (scores, spreads)
}

fn merge(all: &mut [Vec<Spread>], more: &[Vec<Spread>]) {
    all.iter_mut().flatten().zip(more.iter().flatten()).for_each(|(all, more)| all.merge(more));
}
