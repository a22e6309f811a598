//! The forest to follow, with many rows that it has scored.

use rayon::prelude::*;
use trigsmith_model::{Forest, Format, Model, Op, Test, Tree, Value};

use super::ports::{Feature, Threshold, unused};
use crate::shrink::Job;

/// The rows to fit, real and synthetic, unless they would hold more values or scores than this.
const ROWS: usize = 1 << 16;
const MAX_VALUES: usize = 1 << 22;
/// The most rows that stand for an input's distribution.
const SAMPLE: usize = 1 << 14;
/// The most rows on each side of a threshold that it is tried on, and about the most in all.
const PROBES_EACH: usize = 64;
const PROBES: usize = 1 << 18;

/// The port that an input has unless a better one is found.
#[derive(Clone, Copy)]
pub(crate) struct Port {
    pub format: Format,
    /// Whether it may have another.
    pub free: bool,
}

impl Port {
    /// For an input that has no port yet.
    pub fn free(may_be_missing: bool) -> Self {
        Port { format: unused(may_be_missing), free: true }
    }
}

pub(super) struct Teacher {
    /// The model without its forest.
    pub header: Model,
    pub forest: Forest<f64>,
    pub rows: Vec<f64>,
    /// For each output, its score in each row.
    pub scores: Vec<Vec<f64>>,
    /// The RMS error that the tolerance allows each output.
    pub allowed: f64,
    pub features: Vec<Feature>,
}

/// How many rows are fitted, for a model with so many inputs and outputs.
pub(crate) fn rows_to_fit(inputs: usize, outputs: usize) -> usize {
    ROWS.min(MAX_VALUES / inputs.max(outputs)).max(1)
}

impl Teacher {
    /// A job's model, on its rows and synthetic ones.
    pub fn of(job: &Job) -> Option<Self> {
        let width = job.model.inputs.len();
        let count = rows_to_fit(width, only_forest(job.model)?.base.len());
        let mut rows = job.rows[..job.rows.len().min(count * width)].to_vec();
        if rows.len() < count * width {
            rows.extend(job.synthetic(count - rows.len() / width, 0));
        }
        let ports = job.ports.iter().zip(job.declared);
        let ports: Vec<Port> =
            ports.map(|(&format, declared)| Port { format, free: !declared }).collect();
        Teacher::new(job.model, rows, &ports, job.tolerance)
    }

    /// Gives `None` if the model is not one forest on its inputs, or its scores do not vary.
    pub fn new(model: &Model, rows: Vec<f64>, ports: &[Port], tolerance: f64) -> Option<Self> {
        let forest = only_forest(model)?.clone();
        let (count, outputs) = (rows.len() / ports.len(), forest.base.len());
        let by_row = model.scores(&rows);
        let scores: Vec<Vec<f64>> = (0..outputs)
            .map(|output| by_row.iter().skip(output).step_by(outputs).copied().collect())
            .collect();
        let deviations = scores.iter().map(|scores| {
            let mean = scores.iter().sum::<f64>() / count as f64;
            scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>()
        });
        let allowed = tolerance * (deviations.sum::<f64>() / by_row.len() as f64).sqrt();
        let features = ports.par_iter().enumerate();
        let features =
            features.map(|(input, &port)| study(model, &forest, &rows, input, port)).collect();
        let header = Model { ops: vec![Op::Inputs], ..model.clone() };
        allowed.is_normal().then_some(Teacher { header, forest, rows, scores, allowed, features })
    }

    /// One input's value in each row.
    pub fn column(&self, input: usize) -> impl Iterator<Item = f64> {
        self.rows.iter().skip(input).step_by(self.features.len()).copied()
    }

    /// The mean squared error that an event may have, summed over its outputs.
    pub fn budget(&self) -> f64 {
        self.allowed.powi(2) * self.scores.len() as f64
    }

    /// The model with these ports and this forest. The part of the base that all outputs
    /// share becomes their ports' offset, which is free; the rest is rounded to `step`.
    pub fn assemble(&self, formats: Vec<Format>, mut forest: Forest<f64>, step: f64) -> Model {
        let shift = forest.base.iter().copied().fold(f64::INFINITY, f64::min);
        forest.base.iter_mut().for_each(|base| *base = ((*base - shift) / step).round() * step);
        let mut model = self.header.clone();
        let input = model.push(Op::Quantise { input: Value::INPUTS, formats });
        let input = model.push(Op::Forest { input, forest });
        model.push(Op::Affine { input, scale: vec![1.0], shift: vec![shift] });
        model
    }
}

fn only_forest(model: &Model) -> Option<&Forest<f64>> {
    let [Op::Inputs, Op::Forest { forest, .. }] = &model.ops[..] else { return None };
    Some(forest)
}

/// The leaf that a row reaches, given its value of each input.
pub(super) fn reach(tree: &Tree<f64>, value: impl Fn(usize) -> f64) -> u32 {
    tree.reach(|input| Some(value(input)).filter(|x| !x.is_nan()))
}

/// Weighs each threshold on an input by moving the rows that are nearest to it across it.
fn study(model: &Model, forest: &Forest<f64>, rows: &[f64], input: usize, port: Port) -> Feature {
    let sample = rows.chunks_exact(model.inputs.len()).take(SAMPLE);
    let mut sample: Vec<&[f64]> = sample.filter(|row| row[input].is_finite()).collect();
    sample.sort_by(|a, b| a[input].total_cmp(&b[input]));
    let each = (PROBES / forest.splits().count().max(1)).clamp(1, PROBES_EACH);
    let mut thresholds = vec![];
    let mut free = port.free && !model.inputs[input].categorical;
    for tree in &forest.trees {
        for split in tree.splits.iter().filter(|split| split.feature == input) {
            let Test::AtMost(at) = split.test else {
                free = false;
                continue;
            };
            let rank = sample.partition_point(|row| row[input] <= at);
            let near = &sample[rank.saturating_sub(each)..sample.len().min(rank + each)];
            let jumps: f64 = near.iter().map(|row| jump(tree, row, input, at)).sum();
            thresholds.push(Threshold { at, weight: jumps / near.len().max(1) as f64 });
        }
    }
    let values = sample.iter().map(|row| row[input]).collect();
    Feature::new(port.format, free, values, thresholds)
}

/// The squared change in a tree's values as one input of a row crosses a threshold.
fn jump(tree: &Tree<f64>, row: &[f64], input: usize, threshold: f64) -> f64 {
    let [below, above] = [threshold, threshold.next_up()]
        .map(|moved| tree.leaf(reach(tree, |at| if at == input { moved } else { row[at] })));
    below.iter().zip(above).map(|(a, b)| (a - b).powi(2)).sum()
}
