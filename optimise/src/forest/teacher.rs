//! The forest to follow, with many rows that it has scored.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use trigsmith_codegen::fixed::Program;
use trigsmith_cost::Prices;
use trigsmith_model::{Forest, Format, Model, Op, Task, Test, Tree, Value};
use trigsmith_trainer::random;

use super::monotonic;
use super::ports::{Feature, Threshold, unused};
use crate::input::InputQuantiser;
use crate::job::Job;
use crate::sample::{DistillationSet, draw_by_weight};

/// The rows to fit, real and synthetic, unless they would hold more values or scores than this.
const ROWS: usize = 1 << 16;
const MAX_VALUES: usize = 1 << 24;
/// The most rows that stand for an input's distribution.
const SAMPLE: usize = 1 << 14;
/// The most rows on each side of a threshold that it is tried on, and about the most in all.
const CROSSINGS_EACH: usize = 64;
const CROSSINGS: usize = 1 << 18;
/// The weight of the probes, where the rows weigh 1. Trees follow their teacher there with little help.
const PROBE_WEIGHT: f64 = 0.05;
/// The whole number that stands for a weight of 1.
pub(super) const FULL_WEIGHT: f64 = 16.0;

/// The port that an input has unless a better one is found.
#[derive(Clone, Copy)]
pub(crate) struct Port {
    pub format: Format,
    /// Whether it may have another.
    pub free: bool,
}

impl Port {
    /// For an input that has no port yet, unless one is declared.
    pub fn of(input: &InputQuantiser) -> Self {
        let format = input.declared.unwrap_or(unused(input.may_be_missing));
        Port { format, free: input.declared.is_none() }
    }
}

/// Each output is divided by a power of two, so that all are allowed about the same error.
pub(super) struct Teacher {
    /// The model without its forest.
    pub header: Model,
    pub forest: Forest<f64>,
    /// What each output was divided by.
    scales: Vec<f64>,
    /// For each input, the way that the scores must go with it, or 0.
    pub directions: Vec<i8>,
    /// In a random order, but for the first, which is real.
    pub rows: Vec<f64>,
    /// For each output, its score and its weight in each row.
    pub scores: Vec<Vec<f64>>,
    pub weights: Vec<Vec<u8>>,
    /// The weighted mean squared error of a row, summed over the outputs, at a score error of 1.
    variance: f64,
    /// The score error that ports and leaves are made fine enough for.
    pub tolerance: f64,
    pub features: Vec<Feature>,
    pub prices: Prices,
}

/// How many rows are fitted, for a model with so many inputs and outputs.
pub(crate) fn rows_to_fit(inputs: usize, outputs: usize) -> usize {
    ROWS.min(MAX_VALUES / inputs.max(outputs)).max(1)
}

impl Teacher {
    /// A job's model, on its rows, synthetic ones and probes.
    pub fn of(job: &Job, rounded: &Program) -> Option<Self> {
        let crate::Request { model, tolerance, prices, .. } = job.request;
        let count = rows_to_fit(model.inputs.len(), only_forest(model)?.base.len());
        let port = |(port, given): (&trigsmith_codegen::fixed::Port, &Option<Format>)| Port {
            format: port.format,
            free: given.is_none(),
        };
        let ports: Vec<Port> = rounded.inputs.iter().zip(&job.given).map(port).collect();
        let set = job.distillation_set(count, PROBE_WEIGHT);
        let mut teacher = Teacher::new(model, set, &ports, tolerance, prices)?;
        teacher.directions = monotonic::directions(model, &teacher.forest);
        Some(teacher)
    }

    /// Gives `None` if the model is not one forest on its inputs, or the set allows it no error.
    pub fn new(
        model: &Model,
        set: DistillationSet,
        ports: &[Port],
        tolerance: f64,
        prices: Prices,
    ) -> Option<Self> {
        let (mut forest, width, outputs) =
            (only_forest(model)?.clone(), ports.len(), set.units.len());
        let unit = set.units.iter().copied().fold(f64::MAX, f64::min);
        let scale = |own: &f64| {
            if model.task == Task::Multiclass {
                1.0
            } else {
                libm::exp2(libm::log2(own / unit).round())
            }
        };
        let scales: Vec<f64> = set.units.iter().map(scale).collect();
        forest.base.iter_mut().zip(&scales).for_each(|(base, scale)| *base /= scale);
        forest.trees = forest
            .trees
            .into_iter()
            .map(|tree| tree.map_leaves(|at, leaf| leaf / scales[at]))
            .collect();

        // A row that is too heavy for a byte is repeated.
        let copies = |event: usize| (set.weights[event] * FULL_WEIGHT / 128.0).ceil().max(1.0);
        let mut order: Vec<usize> =
            (0..set.weights.len()).flat_map(|e| vec![e; copies(e) as usize]).collect();
        if set.typical < order.len() {
            // The first rows alone may be used, and must hold their share of probes.
            order[1..].shuffle(&mut random::stream(0, 6));
        }
        let row = |event: usize| &set.rows[event * width..][..width];
        let of_output = |at: usize| {
            let precision = FULL_WEIGHT * (scales[at] * unit / set.units[at]).powi(2);
            let weight =
                |&e: &usize| (set.weights[e] * precision / copies(e)).round().max(1.0) as u8;
            let score = |&event: &usize| set.scores[event * outputs + at] / scales[at];
            (order.iter().map(score).collect(), order.iter().map(weight).collect())
        };
        let (scores, weights) = (0..outputs).map(of_output).unzip();
        let sample: Vec<&[f64]> =
            draw_by_weight(&set.weights, SAMPLE).into_iter().map(|e| row(e as usize)).collect();
        let feature =
            |(input, &port): (usize, &Port)| feature(model, &forest, &sample, input, port);
        unit.is_normal().then(|| Teacher {
            features: ports.par_iter().enumerate().map(feature).collect(),
            header: Model { ops: vec![Op::Inputs], ..model.clone() },
            forest: forest.clone(),
            scales,
            directions: vec![0; width],
            rows: order.iter().flat_map(|&event| row(event)).copied().collect(),
            scores,
            weights,
            variance: unit * unit * outputs as f64,
            tolerance,
            prices,
        })
    }

    /// One input's value in each row.
    pub fn column(&self, input: usize) -> impl Iterator<Item = f64> {
        self.rows.iter().skip(input).step_by(self.features.len()).copied()
    }

    /// The mean squared error that an event may have at a score `error`, summed over its outputs.
    pub fn budget(&self, error: f64) -> f64 {
        self.variance * error * error
    }

    /// The model with these ports and this forest. The part of the base that all outputs
    /// share becomes their ports' offset, which is free; the rest is rounded to `step`.
    pub fn assemble(&self, formats: Vec<Format>, mut forest: Forest<f64>, step: f64) -> Model {
        let shared = forest.base.iter().copied().fold(f64::INFINITY, f64::min);
        let is_alike = self.scales.iter().all(|&scale| scale == 1.0);
        let shifts = if is_alike { vec![shared; self.scales.len()] } else { forest.base.clone() };
        forest
            .base
            .iter_mut()
            .zip(&shifts)
            .for_each(|(base, shift)| *base = ((*base - shift) / step).round() * step);
        let mut model = self.header.clone();
        let input = model.push(Op::Quantise { input: Value::INPUTS, formats });
        let input = model.push(Op::Forest { input, forest });
        let shift = shifts.iter().zip(&self.scales).map(|(shift, scale)| shift * scale).collect();
        model.push(Op::Affine { input, scale: self.scales.clone(), shift });
        model
    }
}

fn only_forest(model: &Model) -> Option<&Forest<f64>> {
    match &model.ops[1..] {
        [Op::Forest { forest, .. }] => Some(forest),
        // Pinned ports are kept anyway, and the rows' scores show where a sum wraps.
        [Op::Quantise { .. }, Op::Forest { input: Value(1), forest }]
        | [
            Op::Quantise { .. },
            Op::Forest { input: Value(1), forest },
            Op::Wrap { input: Value(2), .. },
        ] => Some(forest),
        _ => None,
    }
}

/// The leaf that a row reaches, given its value of each input.
pub(super) fn reach(tree: &Tree<f64>, value: impl Fn(usize) -> f64) -> u32 {
    tree.reach(|input| Some(value(input)).filter(|x| !x.is_nan()))
}

/// Weighs each threshold on an input by moving the rows that are nearest to it across it.
fn feature(
    model: &Model,
    forest: &Forest<f64>,
    rows: &[&[f64]],
    input: usize,
    port: Port,
) -> Feature {
    let mut sample: Vec<&[f64]> =
        rows.iter().copied().filter(|row| row[input].is_finite()).collect();
    sample.sort_by(|a, b| a[input].total_cmp(&b[input]));
    let each = (CROSSINGS / forest.splits().count().max(1)).clamp(1, CROSSINGS_EACH);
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
