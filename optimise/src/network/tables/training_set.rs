//! The events that a table network learns from, laid out so that a batch is one stretch of memory.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use trigsmith_codegen::quantise::InputRange;
use trigsmith_cost::Fabric;
use trigsmith_model::Model;
use trigsmith_trainer::network::{Objective, Scaling};
use trigsmith_trainer::{Sample, random};

use super::bundle::SEGMENTS;
use crate::input::InputQuantiser;
use crate::sample::DistillationSet;

/// The events in one step.
pub(super) const BATCH: usize = 256;
/// The octaves of high scores that are told apart.
pub(super) const OCTAVES: usize = 8;
/// A smaller sample is repeated in new orders, so that its batches vary.
const MIN_EVENTS: usize = 1 << 15;
/// More events or values than these would add time and nothing else.
const MAX_EVENTS: usize = 1 << 20;
const MAX_VALUES: usize = 1 << 25;

/// Events in a random order.
pub(crate) struct TrainingSet {
    /// The model that students are appended to: its inputs, and what its scores mean.
    pub(super) header: Model,
    /// One for each input, and for a student of probes then another for each: the first resolves
    /// typical values, and the second spans the input's range.
    pub(super) features: Vec<Feature>,
    /// Event after event, standardised if they are quantities.
    pub(super) targets: Vec<f32>,
    pub(super) outputs: usize,
    pub(super) weights: Vec<f32>,
    /// The weights of the loss that is steered, in which probes take no part.
    pub(super) loss_weights: Vec<f32>,
    /// If there are probes, for each target that is a high one: its octave among those of all
    /// outputs, and its distance from the median.
    pub(super) high: Vec<Option<(usize, f32)>>,
    /// The mean relative error of high targets that is let be.
    pub(super) free_bias: f32,
    pub(super) objective: Objective,
    pub(super) scaling: Scaling,
    pub(super) fabric: &'static Fabric,
}

/// One feature of every event.
pub(super) struct Feature {
    /// With the quantiser's fill in place of those that are missing.
    pub values: Vec<f32>,
    /// Where each value lies among the knots, from 0 to [`SEGMENTS`].
    pub places: Vec<f32>,
    /// Evenly spaced ranks of the values, from the lowest to the highest.
    pub quantiles: Vec<f32>,
    pub quantiser: InputQuantiser,
}

impl TrainingSet {
    /// If there are `probes`, the sample is that of this set, and they go over these ranges.
    pub fn new(
        header: Model,
        quantisers: &[InputQuantiser],
        sample: &Sample,
        probes: Option<(&DistillationSet, &[InputRange])>,
        (objective, scaling): (Objective, Scaling),
        fabric: &'static Fabric,
    ) -> Self {
        let mut random = random::stream(0, 2);
        let mut pass: Vec<usize> =
            (0..sample.len()).filter(|&e| sample.weights()[e] != 0.0).collect();
        let mut order = vec![];
        while order.len() < MIN_EVENTS {
            pass.shuffle(&mut random);
            order.extend(&pass);
        }
        order.truncate((MAX_VALUES / sample.width()).clamp(MIN_EVENTS, MAX_EVENTS));
        let (width, typical) =
            (sample.width(), probes.map_or(sample.len(), |(set, _)| set.typical));
        let ranges = probes.map_or(&[][..], |(_, ranges)| ranges);
        let feature = |index: usize| {
            let (input, fill) = (index % width, quantisers[index % width].fill as f32);
            let value = |&event: &usize| {
                Some(sample.row(event)[input]).filter(|x| !x.is_nan()).unwrap_or(fill)
            };
            let sorted = match index.checked_sub(width).map(|input| ranges[input].followed) {
                Some([low, high]) => {
                    let even = |rank| low + (high - low) * rank as f64 / Feature::QUANTILES as f64;
                    (0..=Feature::QUANTILES).map(|rank| even(rank) as f32).collect()
                }
                None => order.iter().filter(|&&event| event < typical).map(value).collect(),
            };
            Feature::new(order.iter().map(value).collect(), sorted, quantisers[input])
        };
        let features = (0..width + ranges.len()).into_par_iter().map(feature).collect();
        let outputs = sample.outputs();
        let targets = |&event: &usize| {
            scaling.standardise((0..outputs).map(move |o| sample.target(event, o)))
        };
        let targets = order.iter().flat_map(targets).collect();
        let weights: Vec<f32> = order.iter().map(|&event| sample.weights()[event]).collect();
        let (mut loss_weights, mut high) = (weights.clone(), vec![]);
        if let Some((set, _)) = probes {
            let share = typical as f64 / sample.len() as f64;
            let of_rows = |&event: &usize| {
                if event < typical { (set.weights[event] / share) as f32 } else { 0.0 }
            };
            loss_weights = order.iter().map(of_rows).collect();
            let of_score = |event: usize, output: usize| {
                let (octave, distance) = set.high[event.checked_sub(typical)? * outputs + output]?;
                Some((
                    output * OCTAVES + octave.min(OCTAVES - 1),
                    (distance / set.units[output]) as f32,
                ))
            };
            high =
                order.iter().flat_map(|&e| (0..outputs).map(move |at| of_score(e, at))).collect();
        }
        TrainingSet {
            header,
            features,
            targets,
            outputs,
            weights,
            loss_weights,
            high,
            free_bias: 0.0,
            objective,
            scaling,
            fabric,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len()
    }
}

impl Feature {
    const QUANTILES: usize = 4096;

    /// Its tables are to resolve values like those of `sorted`, which is sorted here.
    fn new(values: Vec<f32>, mut sorted: Vec<f32>, quantiser: InputQuantiser) -> Self {
        sorted.sort_unstable_by(f32::total_cmp);
        let at_rank = |rank| sorted[rank * (sorted.len() - 1) / Self::QUANTILES];
        let quantiles: Vec<f32> = (0..=Self::QUANTILES).map(at_rank).collect();
        let knots = knots(&quantiles);
        let places = values.iter().map(|&x| place(&knots, x)).collect();
        Feature { values, places, quantiles, quantiser }
    }
}

/// The values at which a feature's tables may bend. Their density goes as the cube root of the events',
/// so that they crowd where the events do and still reach into the tails.
fn knots(quantiles: &[f32]) -> Vec<f32> {
    let mut lengths = vec![0.0];
    for pair in quantiles.windows(2) {
        let gap = f64::from(pair[1]) - f64::from(pair[0]);
        lengths.push(lengths[lengths.len() - 1] + libm::pow(gap, 2.0 / 3.0));
    }
    let total = lengths[lengths.len() - 1];
    let knot = |index: usize| {
        let length = total * index as f64 / SEGMENTS as f64;
        let above = lengths.partition_point(|&l| l < length).clamp(1, lengths.len() - 1);
        let share =
            (length - lengths[above - 1]) / (lengths[above] - lengths[above - 1]).max(1e-300);
        quantiles[above - 1] * (1.0 - share as f32) + quantiles[above] * share as f32
    };
    (0..=SEGMENTS).map(knot).collect()
}

fn place(knots: &[f32], x: f32) -> f32 {
    let segment = knots[1..SEGMENTS].partition_point(|&knot| knot <= x);
    let share = (x - knots[segment]) / (knots[segment + 1] - knots[segment]);
    segment as f32 + if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
}
